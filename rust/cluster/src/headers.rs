//! Workers open text tables for themselves, so that the driver sees only their headers.

use arrow_schema::Schema;
use markov_base::{Facts, Fault, Result, Workers};
use markov_sources::Listed;
use markov_sources::text_tables::{self, TextOpener, TextTable};
use markov_tables::columns::Overrides;
use markov_tables::{Lazy, Part, Places, Table, packed};
use serde::{Deserialize, Serialize};

use crate::address::SentFile;
use crate::engine::Cluster;
use crate::task::{ClusterProblem, Site, Task, of_one_file};

#[derive(Serialize, Deserialize)]
pub struct TableHeader {
    name: String,
    #[serde(with = "packed")]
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

impl Task for ReadHeaders {
    const NAME: &str = "headers";
    /// For each file, the fields of each [`TextTable`].
    type Answer = Vec<Result<Vec<(TableHeader, Option<String>, Vec<Fault>)>>>;

    fn run(self, site: &Site<'_>) -> Result<Self::Answer> {
        let header = |TextTable { table, member, faults }| {
            let (name, schema, rows) = (table.name().into(), table.schema().clone(), table.rows());
            let (warnings, places) = (table.warnings(), table.places());
            (TableHeader { name, schema, rows, warnings, places }, member, faults)
        };
        let headers = |file: &SentFile| {
            let tables = text_tables::open(&file.at(site)?, &self.columns, site.workers);
            of_one_file(tables.map(|tables| tables.into_iter().map(header).collect()))
        };
        self.files.iter().map(headers).collect()
    }
}

impl TextOpener for Cluster<'_> {
    fn open_all(
        &self,
        files: &[&Listed],
        columns: &Overrides,
        workers: &Workers<'_>,
    ) -> Result<Vec<Result<Vec<TextTable>>>> {
        let shards = self.shards_of_files(files, |file| file.path.size().unwrap_or(0), workers)?;
        let tasks = shards.into_iter().map(|shard| {
            let files = shard.iter().map(|(file, _)| SentFile::of(file)).collect();
            ((), ReadHeaders { files, columns: columns.clone() })
        });
        let table = |(header, member, faults)| TextTable {
            table: Box::<TableHeader>::new(header),
            member,
            faults,
        };
        let mut opened = Vec::new();
        self.spread(tasks, workers, |(), answers| {
            opened.extend(answers.into_iter().map(|it| Ok(it?.into_iter().map(table).collect())));
            Ok(())
        })?;
        Ok(opened)
    }
}

impl Table for TableHeader {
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
        Err(ClusterProblem::OnlyHeader.in_file(&self.name))
    }

    fn places(&self) -> Places {
        self.places.clone()
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}
