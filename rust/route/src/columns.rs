//! The columns of a table of outcomes.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::Schema;

use super::{quoted, refuse};
use markov_base::{Fault, Result};
use markov_tables::Places;
use markov_tables::cells::{self, BadCell};
use markov_tables::columns::same_spelling;
use markov_tables::text_column::TextColumn;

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

/// The header that each of our names stands for in one table.
pub struct Columns<'a> {
    origin: &'a str,
    found: Vec<(&'static str, usize)>,
    headers: Vec<String>,
    pub places: Places,
}

impl<'a> Columns<'a> {
    /// `chosen` maps our names to headers, or to `None` to leave a column unread.
    pub fn new(
        origin: &'a str,
        schema: &Schema,
        chosen: &[(String, Option<String>)],
    ) -> Result<Self> {
        let headers: Vec<_> = schema.fields().iter().map(|field| field.name().clone()).collect();
        let mut columns =
            Self { origin, found: Vec::new(), headers, places: Places::noted(schema) };
        let ours = SPELLINGS.map(|spellings| spellings[0]);
        for (name, header) in chosen {
            let Some(own) = ours.into_iter().find(|own| own == name) else {
                let (name, ours) = (quoted(name), ours.join(", "));
                return refuse(format!("columns: {name} is not one of ours, which are: {ours}."));
            };
            if let Some(header) = header {
                let at = columns.find(header).ok_or_else(|| columns.lacks(&quoted(header)))?;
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

    pub fn lacks(&self, what: &str) -> Fault {
        let headers: Vec<_> = self.headers.iter().take(30).map(|it| quoted(it)).collect();
        Fault::untyped_input(format!(
            "{}: no column for {what} among {}. A router learns from `destination` with `text` or \
             `category`; map other headers with the columns option, as in destination=team.",
            self.origin,
            if headers.is_empty() { "none".to_owned() } else { headers.join(", ") }
        ))
    }

    /// `first_row` is the number of rows before the batch that `bad` is about.
    pub fn fault(&self, at: usize, first_row: usize, bad: BadCell) -> Fault {
        let place = |row| format!("{}, ", self.places.of((first_row + row) as u64));
        let row = bad.row.map_or_else(String::new, place);
        let header = quoted(&self.headers[at]);
        Fault::untyped_input(format!("{}: {row}column {header} {}.", self.origin, bad.problem))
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

/// Trimmed, with `None` for a blank.
pub fn texts(array: &ArrayRef) -> Result<Vec<Option<String>>, BadCell> {
    let (text, mut spare) = (TextColumn::new(array)?, Vec::new());
    let cell = |row| {
        let cell = String::from_utf8_lossy(text.get(row, &mut spare)?);
        Some(cell.trim()).filter(|cell| !cell.is_empty()).map(str::to_owned)
    };
    Ok((0..text.rows()).map(cell).collect())
}

pub fn numbers(array: &ArrayRef) -> Result<Vec<Option<f64>>, BadCell> {
    let mut numbers = Vec::new();
    cells::numbers(array, &mut numbers)?;
    Ok(numbers.into_iter().map(|number| Some(number).filter(|it| !it.is_nan())).collect())
}

/// A whole number, perhaps with its thousands set apart.
fn count(word: &str) -> Result<u64, String> {
    const SEPARATORS: [char; 6] = [',', '.', '\'', ' ', '\u{a0}', '\u{202f}'];
    let groups: Vec<&str> = word.split(SEPARATORS).collect();
    let is_grouped = groups[0].len() <= 3
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|it| it.len() == 3 && it.bytes().all(|b| b.is_ascii_digit()));
    if is_grouped && groups.len() == 2 && word.ends_with(".000") {
        return Err(format!("holds {word}, which may or may not mean thousands. Use digits only"));
    }
    let digits = if is_grouped { groups.concat() } else { word.to_owned() };
    match digits.parse::<f64>() {
        Ok(number) if number >= 0.0 && number.fract() == 0.0 => Ok(number as u64),
        _ => Err(format!("holds {}, not a count", quoted(word))),
    }
}

pub fn counts(array: &ArrayRef) -> Result<Vec<Option<u64>>, BadCell> {
    let is_typed = array.data_type().is_numeric();
    let whole = |(row, word): (usize, Option<String>)| {
        let read = match word {
            None => Err("is empty, but must hold a count".to_owned()),
            // The point of a stored number is a decimal point.
            Some(word) if is_typed && word.parse::<f64>().is_ok_and(|it| it.fract() != 0.0) => {
                Err(format!("holds {}, not a count", quoted(&word)))
            }
            Some(word) => count(&word),
        };
        read.map(Some).map_err(|problem| BadCell::at(row, Fault::untyped_input(problem)))
    };
    texts(array)?.into_iter().enumerate().map(whole).collect()
}

/// A blank is a no.
pub fn flags(array: &ArrayRef) -> Result<Vec<Option<bool>>, BadCell> {
    let flag = |(row, word): (usize, Option<String>)| {
        let flag = cells::yes_or_no(word.unwrap_or_default().as_bytes());
        flag.map(|flag| flag.or(Some(false))).map_err(|problem| BadCell::at(row, problem))
    };
    texts(array)?.into_iter().enumerate().map(flag).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_read_as_people_write_them() {
        for word in ["1200", "1200.0", "1,200", "1.200", "1\u{a0}200", "1.2e3"] {
            assert_eq!(count(word).ok(), Some(1200), "{word}");
        }
        for word in ["1.000", "1.5", "0.500", "1,20", "-2", "inf", "many"] {
            assert!(count(word).is_err(), "{word}");
        }
    }
}
