//! Outcomes read from tables, with every row that is not used accounted for.

use std::collections::BTreeMap;

use arrow_array::{RecordBatch, RecordBatchReader};
use hashbrown::{HashMap, HashSet};
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use super::columns::{self, Columns};
use super::{Outcome, delegations, quoted, refuse};
use markov_base::Result;
use markov_tables::cells::yes_or_no;
use markov_tables::columns::same_spelling;

/// Marks a request that belongs to no destination, and should fall back.
const OUT_OF_SCOPE: &str = "out_of_scope";

/// How to read a table.
pub struct Reading {
    pub columns: Vec<(String, Option<String>)>,
    /// Stands in for a missing `reviewed` column.
    pub reviewed: Option<bool>,
}

/// A row as its table gives it.
#[derive(Default)]
pub struct Row {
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

pub struct Example {
    pub destination: String,
    pub text: Option<String>,
    pub category: Option<String>,
    pub previous: Option<String>,
    /// Numbered from 0. A row that names none is a conversation of its own.
    pub conversation: u32,
    pub is_alone: bool,
    pub count: u64,
    pub reviewed: bool,
    pub in_scope: bool,
}

impl Example {
    pub fn outcome(&self) -> Outcome<'_> {
        Outcome {
            destination: &self.destination,
            category: self.category.as_deref(),
            previous: self.previous.as_deref(),
            text: self.text.as_deref(),
            count: self.count,
            reviewed: self.reviewed,
        }
    }
}

#[derive(Default, Serialize)]
pub struct Report {
    reviewed: u64,
    history: u64,
    out_of_scope: u64,
    has_text: bool,
    columns: BTreeMap<String, String>,
    warnings: Vec<String>,
}

#[derive(Default)]
pub struct Examples {
    pub(super) rows: Vec<Example>,
    conversations: u32,
    named_conversations: HashMap<String, u32>,
    report: Report,
}

fn table_rows(columns: &Columns<'_>, batches: &[RecordBatch]) -> Result<Vec<Row>> {
    if !columns.has("text") && !columns.has("category") {
        return Err(columns.lacks("the text or the category"));
    }
    let total = batches.iter().map(RecordBatch::num_rows).sum();
    let mut rows: Vec<_> = (0..total).map(|position| Row { position, ..Row::default() }).collect();
    macro_rules! fill {
        ($field:ident, $name:literal, $parse:ident) => {
            let cells = columns.read(columns.position($name), batches, columns::$parse)?;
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
fn clear_missing_previous(rows: &mut [Row]) {
    let names: HashSet<_> = rows.iter().filter_map(|row| row.destination.as_ref()).collect();
    let is_missing =
        |name: &String| !names.contains(name) && yes_or_no(name.as_bytes()).ok() == Some(None);
    let missing: Vec<_> =
        rows.iter().map(|it| it.previous.as_ref().is_some_and(is_missing)).collect();
    drop(names);
    rows.iter_mut().zip(missing).filter(|it| it.1).for_each(|(row, _)| row.previous = None);
}

fn is_out_of_scope(destination: &str) -> bool {
    destination.starts_with(['o', 'O']) && same_spelling(destination, OUT_OF_SCOPE)
}

/// Warns of two names that are probably one, typed in two ways.
fn look_alikes<'a>(names: impl Iterator<Item = &'a str>, kind: &str) -> Option<String> {
    let plain = |name: &str| name.nfkc().collect::<String>().trim_end_matches('.').to_lowercase();
    let names: HashSet<&str> = names.collect();
    let mut names: Vec<(String, &str)> = names.into_iter().map(|it| (plain(it), it)).collect();
    names.sort();
    let pair = names.windows(2).find(|pair| pair[0].0 == pair[1].0)?;
    let (a, b) = (quoted(pair[0].1), quoted(pair[1].1));
    Some(format!("{a} and {b} differ only in case or form, and count as two {kind}."))
}

impl Examples {
    /// Adds a table of outcomes, or the delegations in a table of events.
    pub fn add(
        &mut self,
        origin: &str,
        table: impl RecordBatchReader,
        reading: &Reading,
    ) -> Result<()> {
        let schema = table.schema();
        let batches = table.collect::<Result<Vec<_>, _>>();
        let batches = batches.or_else(|cause| refuse(format!("{origin}: {cause}")))?;
        let columns = Columns::new(origin, &schema, &reading.columns)?;
        let is_chosen = |name: &str| reading.columns.iter().any(|chosen| chosen.0 == name);
        let is_events = columns.find("tool_name").is_some()
            && columns.find("destination").is_none()
            && !is_chosen("destination");
        let mut rows = if is_events {
            delegations::rows(origin, &columns, &batches, &mut self.report.warnings)?
        } else if columns.has("destination") {
            self.report.columns.extend(columns.renamed());
            table_rows(&columns, &batches)?
        } else {
            return Err(columns.lacks("the destination"));
        };
        clear_missing_previous(&mut rows);
        let is_log = is_events || columns.has("decided_by");
        let infers_previous = is_events
            || !(columns.has("previous_destination") || is_chosen("previous_destination"));
        for (why, rows) in self.take(rows, reading.reviewed.unwrap_or(!is_log), infers_previous) {
            let first = columns.places.of(rows.iter().min().map_or(0, |&row| row as u64));
            let warning = format!("{origin}: skipped {} row(s), from {first}: {why}.", rows.len());
            self.report.warnings.push(warning);
        }
        Ok(())
    }

    fn conversation(&mut self, name: Option<&str>) -> u32 {
        let next = self.conversations;
        let number =
            name.map_or(next, |it| *self.named_conversations.entry_ref(it).or_insert(next));
        self.conversations += u32::from(number == next);
        number
    }

    /// Returns the positions of the rows that are not used, by the reason.
    fn take(
        &mut self,
        rows: Vec<Row>,
        are_reviewed: bool,
        infers_previous: bool,
    ) -> BTreeMap<&'static str, Vec<usize>> {
        let numbered = |row: Row| (self.conversation(row.conversation.as_deref()), row);
        let mut rows: Vec<_> = rows.into_iter().map(numbered).collect();
        rows.sort_by_key(|row| row.0);
        for turns in rows.chunk_by_mut(|a, b| a.0 == b.0) {
            // One turn without a number leaves the order of the rows as the only one.
            if turns.iter().all(|it| it.1.turn.is_some()) {
                turns.sort_by(|a, b| a.1.turn.unwrap_or(0.0).total_cmp(&b.1.turn.unwrap_or(0.0)));
            }
        }
        let mut skipped: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        let mut last: Option<(u32, String)> = None;
        for (conversation, mut row) in rows {
            let mut skip = |why| skipped.entry(why).or_default().push(row.position);
            let Some(destination) = row.destination else {
                skip("no destination");
                continue;
            };
            let in_scope = !is_out_of_scope(&destination);
            if infers_previous && row.conversation.is_some() {
                row.previous = last.clone().filter(|it| it.0 == conversation).map(|it| it.1);
                if in_scope {
                    last = Some((conversation, destination.clone()));
                }
            }
            let is_own = row.decided_by.is_some_and(|it| it.eq_ignore_ascii_case("router"));
            if is_own && row.reviewed != Some(true) {
                skip("decided by a router and not reviewed");
            } else if row.text.is_none() && row.category.is_none() {
                skip("neither text nor category");
            } else {
                self.push(Example {
                    destination,
                    text: row.text,
                    category: row.category,
                    previous: row.previous,
                    conversation,
                    is_alone: row.conversation.is_none(),
                    count: row.count.unwrap_or(1),
                    reviewed: row.reviewed.unwrap_or(are_reviewed),
                    in_scope,
                });
            }
        }
        skipped
    }

    fn push(&mut self, example: Example) {
        let total = match (example.in_scope, example.reviewed) {
            (false, _) => &mut self.report.out_of_scope,
            (true, true) => &mut self.report.reviewed,
            (true, false) => &mut self.report.history,
        };
        *total = total.saturating_add(example.count);
        self.report.has_text |= example.text.is_some();
        self.rows.push(example);
    }

    /// Call once, after the last table.
    pub fn finish(&mut self) -> Result<()> {
        if self.rows.is_empty() {
            let why = self.report.warnings.join(" ");
            return refuse(format!("there are no outcomes to use. {why}").trim_end());
        }
        let agents = self.outcomes().flat_map(|it| [Some(it.destination), it.previous]).flatten();
        let categories = self.outcomes().filter_map(|it| it.category);
        let warnings = [look_alikes(agents, "destinations"), look_alikes(categories, "categories")];
        self.report.warnings.extend(warnings.into_iter().flatten());
        Ok(())
    }

    pub fn report(&self) -> &Report {
        &self.report
    }

    pub fn texts(&self) -> Vec<Option<&str>> {
        self.rows.iter().map(|row| row.text.as_deref()).collect()
    }

    pub(super) fn outcomes(&self) -> impl Iterator<Item = Outcome<'_>> {
        self.rows.iter().filter(|row| row.in_scope).map(Example::outcome)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_typed_in_two_ways_are_noticed() {
        for other in ["CAFÉ", "cafe\u{301}", "café.", "ｃａｆé"] {
            assert!(look_alikes(["café", other].into_iter(), "names").is_some(), "{other}");
        }
        assert_eq!(look_alikes(["C", "C++", "C#", "C"].into_iter(), "names"), None);
    }

    #[test]
    fn a_missing_turn_leaves_the_rows_in_order() {
        let row = |destination: &str, turn| Row {
            destination: Some(destination.to_owned()),
            text: Some("hello".to_owned()),
            conversation: Some("1".to_owned()),
            turn,
            ..Row::default()
        };
        let mut examples = Examples::default();
        examples.take(vec![row("A", None), row("B", Some(1.0))], true, true);
        let previous: Vec<_> = examples.outcomes().map(|outcome| outcome.previous).collect();
        assert_eq!(previous, [None, Some("A")]);
    }
}
