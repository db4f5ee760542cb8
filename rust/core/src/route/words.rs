//! Feature counts in two tables a destination: turns that enter it, and turns that stay with it.

use hashbrown::HashMap;

use super::features::{Features, Kind};
use super::tally::Tally;

pub fn table_of(destination: u32, stays: bool) -> u32 {
    2 * destination + u32::from(stays)
}

/// The inverse of [`table_of`].
pub fn owner_of(table: u32) -> (u32, bool) {
    (table / 2, table % 2 == 1)
}

#[derive(Clone)]
pub struct Entry {
    pub kind: Kind,
    pub text: Box<str>,
    /// How many texts of each table hold the feature.
    pub tables: Tally,
}

#[derive(Clone, Default)]
pub struct WordCounts {
    pub entries: HashMap<u64, Entry>,
    /// The sum of each table's counts.
    pub sizes: Vec<u64>,
}

impl WordCounts {
    pub fn holds(&self, features: &Features, table: u32, count: u32) -> bool {
        features.all().iter().all(|feature| {
            self.entries.get(&feature.key).is_some_and(|entry| entry.tables.get(table) >= count)
        })
    }

    pub fn change_text(&mut self, features: &Features, table: u32, by: i64) {
        for feature in features.all() {
            self.change(feature.key, || (feature.kind, features.text(feature)), table, by);
        }
    }

    pub fn add(&mut self, kind: Kind, text: &str, table: u32, count: u32) {
        self.change(kind.key(text), || (kind, text), table, count.into());
    }

    fn change<'a>(&mut self, key: u64, name: impl Fn() -> (Kind, &'a str), table: u32, by: i64) {
        let entry = self.entries.entry(key).or_insert_with(|| {
            let (kind, text) = name();
            Entry { kind, text: text.into(), tables: Tally::default() }
        });
        entry.tables.change(table, by);
        if entry.tables.is_empty() {
            self.entries.remove(&key);
        }
        let table = table as usize;
        if self.sizes.len() <= table {
            self.sizes.resize(table + 1, 0);
        }
        self.sizes[table] = self.sizes[table].saturating_add_signed(by);
    }

    /// The table that speaks for a destination: the one asked for, else its other one.
    pub fn table_for(&self, destination: u32, stays: bool) -> Option<u32> {
        let is_used = |table: &u32| self.sizes.get(*table as usize).is_some_and(|&size| size > 0);
        [stays, !stays].map(|stays| table_of(destination, stays)).into_iter().find(is_used)
    }
}
