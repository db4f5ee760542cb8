//! Tables that an engine's workers open for themselves, so that the driver sees only headers.

use arrow_schema::Schema;
use serde::{Deserialize, Serialize};

use super::damage::Watched;
use super::text::{self, TextTable};
use super::walk::Found;
use super::{Holds, Input, Skipped};
use crate::engine::{Address, Engine, Site, Task, shards_of_files, spread};
use markov_base::{Fault, Result, Workers};
use markov_tables::columns::Overrides;
use markov_tables::{Lazy, Part, Places, Table, open_columnar};

/// How to open a table again.
pub struct Recipe {
    file: Found,
    /// For a text file: how its columns were read, and which of its tables this is.
    text: Option<(Overrides, usize)>,
}

/// A [`Found`] on its way to a worker.
#[derive(Serialize, Deserialize)]
pub struct SentFile {
    pub address: Address,
    is_named: bool,
    depth: usize,
    constants: Vec<(String, Option<String>)>,
}

/// An [`Input`] on its way to a worker.
#[derive(Serialize, Deserialize)]
pub struct SentInput {
    pub file: SentFile,
    text: Option<(Overrides, usize)>,
    holds: Holds,
    constants: Vec<(String, Option<String>)>,
    variant: Option<String>,
    shape: (Vec<String>, Option<u64>),
}

/// What the driver knows of a text table.
#[derive(Serialize, Deserialize)]
pub struct Header {
    name: String,
    #[serde(with = "markov_tables::packed")]
    schema: Schema,
    rows: Option<u64>,
    warnings: Vec<String>,
    places: Places,
}

#[derive(Serialize, Deserialize)]
pub struct ReadHeaders {
    files: Vec<SentFile>,
    columns: Overrides,
}

fn shape(table: &dyn Table) -> (Vec<String>, Option<u64>) {
    (table.schema().fields().iter().map(|field| field.name().clone()).collect(), table.rows())
}

fn changed(file: &Found) -> Fault {
    Fault::untyped_input(format!(
        "{}: the file changed while it was being read, or is another file on another node.",
        file.path.display()
    ))
}

impl SentFile {
    fn of(file: &Found) -> Self {
        let Found { ref path, is_named, depth, ref constants, .. } = *file;
        Self { address: Address::of(path), is_named, depth, constants: constants.clone() }
    }

    fn at(&self, site: &Site<'_>) -> Result<Found> {
        let path = self.address.at(site)?;
        Ok(Found::elsewhere(path, self.is_named, self.depth, self.constants.clone()))
    }
}

impl Recipe {
    pub fn columnar(file: &Found) -> Self {
        Self { file: file.clone(), text: None }
    }

    pub fn text(file: &Found, columns: &Overrides, position: usize) -> Self {
        Self { file: file.clone(), text: Some((columns.clone(), position)) }
    }

    fn open(&self, workers: &Workers<'_>) -> Result<Box<dyn Table>> {
        let table = match &self.text {
            None => open_columnar(&self.file.path)?,
            Some((columns, position)) => {
                let tables = text::open(&self.file, columns, workers)?;
                tables.into_iter().nth(*position).map(|text| text.table)
            }
        };
        table.ok_or_else(|| changed(&self.file))
    }
}

impl Input {
    pub fn can_be_sent(&self) -> bool {
        self.recipe.is_some()
    }

    /// Whether some of its rows can be read without the others.
    pub fn can_be_split(&self) -> bool {
        self.recipe.as_ref().is_some_and(|recipe| recipe.text.is_none())
    }

    pub(crate) fn to_send(&self) -> Option<SentInput> {
        let recipe = self.recipe.as_ref()?;
        Some(SentInput {
            file: SentFile::of(&recipe.file),
            text: recipe.text.clone(),
            holds: self.holds,
            constants: self.constants.clone(),
            variant: self.variant.clone(),
            shape: shape(&*self.table),
        })
    }
}

impl SentInput {
    pub fn open(&self, site: &Site<'_>) -> Result<Input> {
        let recipe = Recipe { file: self.file.at(site)?, text: self.text.clone() };
        let mut input = Input::new(recipe.open(site.workers)?, self.holds, Vec::new(), None);
        if shape(&*input.table) != self.shape {
            return Err(changed(&recipe.file));
        }
        if recipe.text.is_none() {
            let (table, damage) = Watched::new(input.table);
            (input.table, input.damage) = (Box::new(table), Some(damage));
        }
        Ok(Input { constants: self.constants.clone(), variant: self.variant.clone(), ..input })
    }
}

impl Task for ReadHeaders {
    const NAME: &str = "headers";
    /// For each file, the fields of each [`TextTable`].
    type Answer = Vec<Result<Vec<(Header, Option<String>, Vec<Skipped>)>, String>>;

    fn run(self, site: &Site<'_>) -> Result<Self::Answer> {
        let headers = |sent: &SentFile| {
            let (file, address) = (sent.at(site)?, &sent.address);
            let header = |TextTable { table, member, mut faults }| {
                faults.iter_mut().for_each(|fault| fault.file = address.as_given(&fault.file));
                let header = Header {
                    name: address.as_given(table.name()),
                    schema: table.schema().clone(),
                    rows: table.rows(),
                    warnings: table.warnings().iter().map(|text| address.as_given(text)).collect(),
                    places: table.places(),
                };
                (header, member, faults)
            };
            let tables = address.fault(text::open(&file, &self.columns, site.workers))?;
            Ok(tables.map(|tables| tables.into_iter().map(header).collect()))
        };
        self.files.iter().map(headers).collect()
    }
}

/// As [`text::open`] for each file, but the rows stay where they are.
pub fn open_text(
    engine: &dyn Engine,
    files: &[&Found],
    columns: &Overrides,
    workers: &Workers<'_>,
) -> Result<Vec<Result<Vec<TextTable>>>> {
    let shards = shards_of_files(engine, files, |file| text::bytes_in(file), workers)?;
    let tasks = shards.into_iter().map(|shard| {
        let files = shard.iter().map(|(file, _)| SentFile::of(file)).collect();
        ((), ReadHeaders { files, columns: columns.clone() })
    });
    let table =
        |(header, member, faults)| TextTable { table: Box::<Header>::new(header), member, faults };
    let mut opened = Vec::new();
    spread(engine, tasks, workers, |(), answers| {
        for headers in answers {
            opened.push(
                headers
                    .map(|all| all.into_iter().map(table).collect())
                    .map_err(Fault::untyped_input),
            );
        }
        Ok(())
    })?;
    Ok(opened)
}

impl Table for Header {
    fn name(&self) -> &str {
        &self.name
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> Option<u64> {
        self.rows
    }

    fn parts<'a>(&'a self, _: &'a [usize]) -> Result<Lazy<'a, Part<'a>>> {
        Err(Fault::untyped_input(format!(
            "{}: only the engine's workers read this table.",
            self.name
        )))
    }

    fn places(&self) -> Places {
        self.places.clone()
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}
