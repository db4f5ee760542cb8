//! The columns of a table of outcomes.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::Schema;
use markov_base::{Facts, Fault, Place, Result, quote};

use crate::Places;
use crate::cells::BadCell;
use crate::columns::same_spelling;

/// Our own name first, then other usual ones, best first.
const SPELLINGS: [&[&str]; 9] = [
    &["destination", "specialist", "agent", "route", "subagent_type", "label", "target"],
    &["text", "request", "utterance", "query", "prompt", "message", "question", "input"],
    &["category", "intent"],
    &["previous_destination", "previous", "previous_agent", "prev_agent", "last_agent"],
    &["dialogue_id", "conversation_id", "dialog_id", "session_id", "thread_id", "run_id"],
    &["turn", "turn_id", "turn_index", "seq", "step"],
    &["count"],
    &["reviewed"],
    &["decided_by"],
];

#[derive(Debug, thiserror::Error)]
enum BadColumn {
    #[error("columns: {} is not one of ours, which are: {}.", quote(.0), ours().join(", "))]
    NotOurs(String),
    #[error(
        "no column for {wanted} among {}. A router learns from `destination` with `text` or \
         `category`; map other headers with the columns option, as in destination=team.",
        if .headers.is_empty() { "none".to_owned() } else { quoted(.headers) }
    )]
    Missing { wanted: Wanted, headers: Vec<String> },
    #[error(
        "{}column {} {problem}.",
        .place.as_ref().map_or(String::new(), |place| format!("{place}, ")),
        quote(.header)
    )]
    Cell { place: Option<Place>, header: String, problem: Fault },
}

#[derive(Debug, thiserror::Error)]
pub enum Wanted {
    #[error("the destination")]
    Destination,
    #[error("the text or the category")]
    Request,
    #[error("{}", quote(.0))]
    Header(String),
}

impl Facts for BadColumn {}

fn ours() -> [&'static str; 9] {
    SPELLINGS.map(|spellings| spellings[0])
}

fn quoted(headers: &[String]) -> String {
    headers.iter().take(30).map(quote).collect::<Vec<_>>().join(", ")
}

/// The header that each of our names stands for in one table.
pub struct Headers<'a> {
    pub origin: &'a str,
    found: Vec<(&'static str, usize)>,
    headers: Vec<String>,
    pub places: Places,
}

impl<'a> Headers<'a> {
    /// `chosen` maps our names to headers, or to `None` to leave a column unread.
    pub fn new(
        origin: &'a str,
        schema: &Schema,
        chosen: &[(String, Option<String>)],
    ) -> Result<Self> {
        let headers: Vec<_> = schema.fields().iter().map(|field| field.name().clone()).collect();
        let mut columns =
            Self { origin, found: Vec::new(), headers, places: Places::noted(schema) };
        for (name, header) in chosen {
            let own = ours().into_iter().find(|own| own == name);
            let own = own.ok_or_else(|| BadColumn::NotOurs(name.clone()))?;
            if let Some(header) = header {
                let missing = || columns.lacks(Wanted::Header(header.clone()));
                let at = columns.find(header).ok_or_else(missing)?;
                columns.found.push((own, at));
            }
        }
        for spellings in SPELLINGS.iter().filter(|it| chosen.iter().all(|own| own.0 != it[0])) {
            let is_free = |at: &usize| columns.found.iter().all(|taken| taken.1 != *at);
            let at = spellings.iter().filter_map(|it| columns.find(it)).find(is_free);
            columns.found.extend(at.map(|at| (spellings[0], at)));
        }
        // In a log of decisions, `count` is a decision's evidence, not a row's weight.
        if columns.find("denominator").is_some() {
            columns.found.retain(|column| column.0 != "count");
        }
        Ok(columns)
    }

    pub fn find(&self, header: &str) -> Option<usize> {
        let exact = self.headers.iter().position(|known| known == header);
        exact.or_else(|| self.headers.iter().position(|known| same_spelling(known, header)))
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.found.iter().find(|column| column.0 == name).map(|column| column.1)
    }

    pub fn has(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    /// Our names that stand for another header.
    pub fn renamed(&self) -> impl Iterator<Item = (String, String)> {
        let pairs = self.found.iter().map(|&(name, at)| (name, &self.headers[at]));
        pairs.filter(|(name, header)| name != header).map(|(a, b)| (a.to_owned(), b.clone()))
    }

    pub fn lacks(&self, wanted: Wanted) -> Fault {
        BadColumn::Missing { wanted, headers: self.headers.clone() }.in_file(self.origin)
    }

    /// `first_row` is the number of rows before the batch that the cell is in.
    fn fault(&self, at: usize, first_row: usize, BadCell { row, problem }: BadCell) -> Fault {
        let place = row.map(|row| self.places.of((first_row + row) as u64));
        BadColumn::Cell { place, header: self.headers[at].clone(), problem }.in_file(self.origin)
    }

    /// Reads one column of all batches. A missing one holds the default in every row.
    pub fn read<T: Default>(
        &self,
        at: Option<usize>,
        batches: &[RecordBatch],
        parse: impl Fn(&ArrayRef) -> Result<Vec<T>, BadCell>,
    ) -> Result<Vec<T>> {
        let mut cells = Vec::new();
        for batch in batches {
            let done = cells.len();
            match at {
                Some(at) => {
                    cells.extend(parse(batch.column(at)).map_err(|it| self.fault(at, done, it))?);
                }
                None => cells.resize_with(done + batch.num_rows(), T::default),
            }
        }
        Ok(cells)
    }
}
