//! The outcomes that a router learns from, read from tables, with every unused row accounted for.

mod delegations;
mod example_columns;
mod given;

use std::collections::BTreeMap;

use arrow_array::RecordBatchReader;
use hashbrown::{HashMap, HashSet};
use markov_base::{Facts, Fault, Kind, Result, ensure, quote};
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use self::example_columns::{Headers, Wanted};
use self::given::{GivenRow, check_version, clear_missing_previous, table_rows};
use crate::columns::same_spelling;

/// Marks a request that belongs to no destination, and should fall back.
const OUT_OF_SCOPE: &str = "out_of_scope";

/// With the warnings that say why.
#[derive(Debug, thiserror::Error)]
#[error("there are no outcomes to use.{}", String::from_iter(.0.iter().flat_map(|it| [" ", it])))]
struct NoOutcomes(Vec<String>);

impl Facts for NoOutcomes {}

pub struct ExampleRow {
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

#[derive(Default, Serialize)]
pub struct ExampleTotals {
    reviewed: u64,
    history: u64,
    out_of_scope: u64,
    has_text: bool,
    columns: BTreeMap<String, String>,
    warnings: Vec<String>,
}

#[derive(Default)]
pub struct Examples {
    pub rows: Vec<ExampleRow>,
    conversations: u32,
    named_conversations: HashMap<String, u32>,
    pub intake: ExampleTotals,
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
    let (a, b) = (quote(pair[0].1), quote(pair[1].1));
    Some(format!("{a} and {b} differ only in case or form, and count as two {kind}."))
}

impl Examples {
    /// Adds a table of outcomes, or the delegations in a table of events.
    /// `reviewed` stands in for a missing column of that name.
    pub fn add(
        &mut self,
        origin: &str,
        table: impl RecordBatchReader,
        chosen: &[(String, Option<String>)],
        reviewed: Option<bool>,
    ) -> Result<()> {
        let schema = table.schema();
        let batches = table.collect::<Result<Vec<_>, _>>();
        let batches = batches.map_err(|cause| Fault::new(Kind::Input, cause).in_file(origin))?;
        let columns = Headers::new(origin, &schema, chosen)?;
        check_version(&columns, &batches)?;
        let is_chosen = |name: &str| chosen.iter().any(|choice| choice.0 == name);
        let is_events = columns.find("tool_name").is_some()
            && columns.find("destination").is_none()
            && !is_chosen("destination");
        let mut rows = if is_events {
            delegations::rows(&columns, &batches, &mut self.intake.warnings)?
        } else if columns.has("destination") {
            self.intake.columns.extend(columns.renamed());
            table_rows(&columns, &batches)?
        } else {
            return Err(columns.lacks(Wanted::Destination));
        };
        clear_missing_previous(&mut rows);
        let is_log = is_events || columns.has("decided_by");
        let infers_previous = is_events
            || !(columns.has("previous_destination") || is_chosen("previous_destination"));
        for (why, rows) in self.take(rows, reviewed.unwrap_or(!is_log), infers_previous) {
            let first = columns.places.of(rows.iter().min().map_or(0, |&row| row as u64));
            let warning = format!("{origin}: skipped {} row(s), from {first}: {why}.", rows.len());
            self.intake.warnings.push(warning);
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
        rows: Vec<GivenRow>,
        are_reviewed: bool,
        infers_previous: bool,
    ) -> BTreeMap<&'static str, Vec<usize>> {
        let numbered = |row: GivenRow| (self.conversation(row.conversation.as_deref()), row);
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
                self.push(ExampleRow {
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

    fn push(&mut self, example: ExampleRow) {
        let total = match (example.in_scope, example.reviewed) {
            (false, _) => &mut self.intake.out_of_scope,
            (true, true) => &mut self.intake.reviewed,
            (true, false) => &mut self.intake.history,
        };
        *total = total.saturating_add(example.count);
        self.intake.has_text |= example.text.is_some();
        self.rows.push(example);
    }

    /// Call once, after the last table.
    pub fn finish(&mut self) -> Result<()> {
        ensure!(!self.rows.is_empty(), NoOutcomes(self.intake.warnings.clone()));
        let used = || self.rows.iter().filter(|row| row.in_scope);
        let agents =
            used().flat_map(|it| [Some(&*it.destination), it.previous.as_deref()]).flatten();
        let categories = used().filter_map(|it| it.category.as_deref());
        let warnings = [look_alikes(agents, "destinations"), look_alikes(categories, "categories")];
        self.intake.warnings.extend(warnings.into_iter().flatten());
        Ok(())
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
        let row = |destination: &str, turn| GivenRow {
            destination: Some(destination.to_owned()),
            text: Some("hello".to_owned()),
            conversation: Some("1".to_owned()),
            turn,
            ..GivenRow::default()
        };
        let mut examples = Examples::default();
        examples.take(vec![row("A", None), row("B", Some(1.0))], true, true);
        let previous: Vec<_> = examples.rows.iter().map(|row| row.previous.as_deref()).collect();
        assert_eq!(previous, [None, Some("A")]);
    }
}
