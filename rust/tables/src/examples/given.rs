//! The rows of a table of outcomes, as it gives them.

use arrow_array::{ArrayRef, RecordBatch};
use hashbrown::HashSet;
use markov_base::{Facts, Result, ensure, quote};

use super::example_columns::{Headers, Wanted};
use crate::cells::{self, BadCell, yes_or_no};
use crate::text_column::TextColumn;

/// Of the log of decisions that `markov-fast team` writes.
const LOG_VERSION: u64 = 1;

#[derive(Default)]
pub struct GivenRow {
    pub position: usize,
    pub destination: Option<String>,
    pub text: Option<String>,
    pub category: Option<String>,
    pub previous: Option<String>,
    pub conversation: Option<String>,
    pub turn: Option<f64>,
    pub count: Option<u64>,
    pub reviewed: Option<bool>,
    pub decided_by: Option<String>,
}

#[derive(Debug, thiserror::Error)]
enum BadCount {
    #[error("is empty, but must hold a count")]
    Empty,
    #[error("holds {0}, which may or may not mean thousands. Use digits only")]
    Ambiguous(String),
    #[error("holds {}, not a count", quote(.0))]
    Other(String),
}

#[derive(Debug, thiserror::Error)]
#[error(
    "a team's decision log of version {0}, newer than the {LOG_VERSION} that this release reads. \
     Upgrade markov_fast."
)]
struct NewerLog(u64);

impl Facts for BadCount {}
impl Facts for NewerLog {}

/// In any other table, `version` is the user's own column.
pub fn check_version(columns: &Headers<'_>, batches: &[RecordBatch]) -> Result<()> {
    if ["decided_by", "suggested"].iter().any(|header| columns.find(header).is_none()) {
        return Ok(());
    }
    let versions = columns.read(columns.find("version"), batches, texts)?;
    match versions.iter().flatten().filter_map(|word| word.parse().ok()).max() {
        Some(newest) if newest > LOG_VERSION => Err(NewerLog(newest).in_file(columns.origin)),
        _ => Ok(()),
    }
}

pub fn table_rows(columns: &Headers<'_>, batches: &[RecordBatch]) -> Result<Vec<GivenRow>> {
    ensure!(columns.has("text") || columns.has("category"), columns.lacks(Wanted::Request));
    let total = batches.iter().map(RecordBatch::num_rows).sum();
    let mut rows: Vec<_> =
        (0..total).map(|position| GivenRow { position, ..GivenRow::default() }).collect();
    macro_rules! fill {
        ($field:ident, $name:literal, $parse:ident) => {
            let cells = columns.read(columns.position($name), batches, $parse)?;
            rows.iter_mut().zip(cells).for_each(|(row, cell)| row.$field = cell);
        };
    }
    fill!(destination, "destination", texts);
    fill!(text, "text", texts);
    fill!(category, "category", texts);
    fill!(previous, "previous_destination", texts);
    fill!(conversation, "dialogue_id", texts);
    fill!(count, "count", counts);
    fill!(reviewed, "reviewed", flags);
    fill!(decided_by, "decided_by", texts);
    if columns.has("dialogue_id") {
        fill!(turn, "turn", numbers);
    }
    Ok(rows)
}

/// Reads `NA`, `null` and the like as no previous destination, unless one is really called that.
pub fn clear_missing_previous(rows: &mut [GivenRow]) {
    let (names, previous): (HashSet<_>, Vec<_>) =
        rows.iter_mut().map(|row| (row.destination.as_deref(), &mut row.previous)).unzip();
    for cell in previous {
        cell.take_if(|it| {
            !names.contains(&Some(&**it)) && matches!(yes_or_no(it.as_bytes()), Ok(None))
        });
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

fn numbers(array: &ArrayRef) -> Result<Vec<Option<f64>>, BadCell> {
    let mut numbers = Vec::new();
    cells::numbers(array, &mut numbers)?;
    Ok(numbers.into_iter().map(|number| Some(number).filter(|it| !it.is_nan())).collect())
}

/// A whole number, perhaps with its thousands set apart.
fn count(word: &str) -> Result<u64, BadCount> {
    const SEPARATORS: [char; 6] = [',', '.', '\'', ' ', '\u{a0}', '\u{202f}'];
    let groups: Vec<&str> = word.split(SEPARATORS).collect();
    let is_grouped = groups[0].len() <= 3
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|it| it.len() == 3 && it.bytes().all(|b| b.is_ascii_digit()));
    let is_ambiguous = is_grouped && groups.len() == 2 && word.ends_with(".000");
    ensure!(!is_ambiguous, BadCount::Ambiguous(word.to_owned()));
    let digits = if is_grouped { groups.concat() } else { word.to_owned() };
    match digits.parse::<f64>() {
        Ok(number) if number >= 0.0 && number.fract() == 0.0 => Ok(number as u64),
        _ => Err(BadCount::Other(word.to_owned())),
    }
}

fn counts(array: &ArrayRef) -> Result<Vec<Option<u64>>, BadCell> {
    let is_typed = array.data_type().is_numeric();
    let whole = |(row, word): (usize, Option<String>)| {
        let read = match word {
            None => Err(BadCount::Empty),
            // The point of a stored number is a decimal point.
            Some(word) if is_typed && word.parse::<f64>().is_ok_and(|it| it.fract() != 0.0) => {
                Err(BadCount::Other(word))
            }
            Some(word) => count(&word),
        };
        read.map(Some).map_err(|problem| BadCell::at(row, problem))
    };
    texts(array)?.into_iter().enumerate().map(whole).collect()
}

/// A blank is a no.
fn flags(array: &ArrayRef) -> Result<Vec<Option<bool>>, BadCell> {
    let flag = |(row, word): (usize, Option<String>)| {
        let flag = yes_or_no(word.unwrap_or_default().as_bytes());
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
