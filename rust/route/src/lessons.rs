//! All the counts from one kind of teacher: reviewers, or the coordinator.

use hashbrown::HashMap;

use crate::features::TextFeatures;
use crate::votes::{FIRST_TURN, Transitions, Votes};
use crate::words::{WordCounts, owner_of, table_of};

/// An outcome, with its destination numbered and its text cut.
pub struct Lesson<'a> {
    pub destination: u32,
    pub previous: &'a str,
    pub stays: bool,
    pub category: Option<&'a str>,
    pub features: Option<&'a TextFeatures>,
}

#[derive(Clone, Default)]
pub struct Lessons {
    pub categories: HashMap<String, Transitions>,
    pub texts: Transitions,
    pub words: WordCounts,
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
    pub fn holds(&self, lesson: &Lesson<'_>, count: u32) -> bool {
        let is_in = |table: &Transitions| table.get(lesson.previous, lesson.destination) >= count;
        let table = table_of(lesson.destination, lesson.stays);
        lesson.category.is_none_or(|category| self.categories.get(category).is_some_and(is_in))
            && lesson
                .features
                .is_none_or(|it| is_in(&self.texts) && self.words.holds(it, table, count))
    }

    pub fn change(&mut self, lesson: &Lesson<'_>, by: i64) {
        if let Some(category) = lesson.category {
            self.change_category(category, lesson.previous, lesson.destination, by);
        }
        if let Some(features) = lesson.features {
            self.texts.change(lesson.previous, lesson.destination, by);
            self.words.change_text(features, table_of(lesson.destination, lesson.stays), by);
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
        for entry in other.words.entries.values() {
            for &(table, count) in entry.tables.entries() {
                let (id, stays) = owner_of(table);
                let table = table_of(renumber(id), stays && keep_previous);
                self.words.add(entry.kind, &entry.text, table, count);
            }
        }
    }
}
