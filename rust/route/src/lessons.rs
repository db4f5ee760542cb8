//! All the counts from one kind of teacher: reviewers, or the coordinator.

use hashbrown::HashMap;

use crate::features::{TextFeatures, with_features};
use crate::outcome::RouteOutcome;
use crate::shelves::Shelves;
use crate::votes::{FIRST_TURN, Transitions, Votes};
use crate::words::{WordCounts, owner_of, table_of};

#[derive(Clone, Default)]
pub struct Lessons {
    pub categories: HashMap<String, Transitions>,
    pub texts: Transitions,
    pub words: WordCounts,
    pub shelves: Shelves,
    /// The sum of all categories.
    pub categorised: Votes,
}

impl Lessons {
    #[inline]
    pub fn has_seen(&self, destination: u32) -> bool {
        self.categorised.get(destination) > 0 || self.texts.all.get(destination) > 0
    }

    /// No count is larger than this.
    pub fn size(&self) -> u64 {
        self.categorised.total().max(self.texts.all.total())
    }

    /// Whether there are counts enough for the record to have been learned `count` times.
    pub fn holds(&self, outcome: &RouteOutcome<'_>, number: u32, count: u32) -> bool {
        let is_in = |table: &Transitions| table.get(outcome.after(), number) >= count;
        let has_words = |it: &TextFeatures| self.words.holds(it, outcome.table(number), count);
        outcome.category.is_none_or(|category| self.categories.get(category).is_some_and(is_in))
            && outcome.text.is_none_or(|text| is_in(&self.texts) && with_features(text, has_words))
    }

    /// Counts all of an outcome but the words of its text.
    pub fn change_tables(&mut self, outcome: &RouteOutcome<'_>, number: u32, by: i64) {
        if let Some(category) = outcome.category {
            self.change_category(category, outcome.after(), number, by);
        }
        if outcome.text.is_some() {
            self.texts.change(outcome.after(), number, by);
        }
    }

    pub fn change(&mut self, outcome: &RouteOutcome<'_>, number: u32, by: i64) {
        self.change_tables(outcome, number, by);
        if let Some(text) = outcome.text {
            let (table, count) = (outcome.table(number), by.unsigned_abs() as u32);
            with_features(text, |it| self.words.change_text(it, table, by));
            if by < 0 {
                self.shelves.remove(table, text, count);
            } else if let Some(vector) = outcome.vector {
                self.shelves.add(table, text, vector, count);
            }
        }
    }

    pub fn change_category(&mut self, category: &str, previous: &str, destination: u32, by: i64) {
        self.categorised.change(destination, by);
        let table = self.categories.entry_ref(category).or_default();
        table.change(previous, destination, by);
        if table.all.is_empty() {
            self.categories.remove(category);
        }
    }

    /// Adds other counts, renumbered, and as first turns unless `keep_previous`.
    pub fn absorb(&mut self, other: &Self, renumber: impl Fn(u32) -> u32, keep_previous: bool) {
        let kept = |previous| if keep_previous { previous } else { FIRST_TURN };
        for (category, table) in &other.categories {
            for (previous, id, count) in table.entries() {
                self.change_category(category, kept(previous), renumber(id), count.into());
            }
        }
        for (previous, id, count) in other.texts.entries() {
            self.texts.change(kept(previous), renumber(id), count.into());
        }
        let moved = |table| {
            let (id, stays) = owner_of(table);
            table_of(renumber(id), stays && keep_previous)
        };
        for entry in other.words.entries.values() {
            for &(table, count) in entry.tables.entries() {
                self.words.add(entry.kind, &entry.text, moved(table), count);
            }
        }
        for (table, text, example) in other.shelves.iter() {
            self.shelves.add(moved(table), text, &example.vector, example.count);
        }
    }
}
