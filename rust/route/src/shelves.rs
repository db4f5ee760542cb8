//! Learned texts with their vectors, in the same tables as the word counts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hashbrown::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use crate::features::with_features;
use crate::outcome::RouteOutcome;
use crate::vector::Vector;

/// By then the counts have taken over, and more examples would only slow fitting and routing.
const MOST_AT_ONCE: usize = 20_000;

#[derive(Clone)]
pub struct Example {
    pub vector: Vector,
    /// How often it was learned. It is one example all the same.
    pub count: u32,
}

#[derive(Clone, Default)]
pub struct Shelf {
    pub examples: BTreeMap<Arc<str>, Example>,
    pub sum: Vec<i64>,
}

impl Shelf {
    fn add_to_sum(&mut self, vector: &Vector, sign: i64) {
        self.sum.resize(vector.parts().len(), 0);
        for (sum, &part) in self.sum.iter_mut().zip(vector.parts()) {
            *sum += sign * i64::from(part);
        }
    }

    /// The counts cannot tell apart texts with the same words, so forgetting one forgets the other.
    fn same_as(&self, text: &str) -> Option<Arc<str>> {
        let keys = |text: &str| -> BTreeSet<u64> {
            with_features(text, |features| features.found.iter().map(|it| it.key).collect())
        };
        let exact = self.examples.get_key_value(text).map(|it| it.0);
        let alike = || {
            let sought = keys(text);
            self.examples.keys().find(|held| keys(held) == sought)
        };
        exact.or_else(alike).cloned()
    }
}

/// By table.
#[derive(Clone, Default)]
pub struct Shelves(pub Vec<Shelf>);

impl Shelves {
    pub fn add(&mut self, table: u32, text: &str, vector: &Vector, count: u32) {
        self.0.resize_with(self.0.len().max(table as usize + 1), Shelf::default);
        let shelf = &mut self.0[table as usize];
        if let Some(example) = shelf.examples.get_mut(text) {
            example.count = example.count.saturating_add(count);
        } else if count > 0 {
            shelf.examples.insert(text.into(), Example { vector: vector.clone(), count });
            shelf.add_to_sum(vector, 1);
        }
    }

    pub fn remove(&mut self, table: u32, text: &str, mut count: u32) {
        let Some(shelf) = self.0.get_mut(table as usize) else { return };
        while count > 0 {
            let Some(held) = shelf.same_as(text) else { return };
            let Some(example) = shelf.examples.get_mut(&held) else { return };
            let taken = count.min(example.count);
            example.count -= taken;
            count -= taken;
            if example.count == 0 {
                let vector = example.vector.clone();
                shelf.examples.remove(&held);
                shelf.add_to_sum(&vector, -1);
            }
        }
    }

    /// Each table, text and example.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &str, &Example)> {
        (0..).zip(&self.0).flat_map(|(table, shelf)| {
            shelf.examples.iter().map(move |(text, example)| (table, &**text, example))
        })
    }

    pub fn size(&self) -> usize {
        self.0.iter().map(|shelf| shelf.examples.len()).sum()
    }
}

/// Teacher, destination, whether the turn stays with it, and text.
pub type Place<'a> = (bool, &'a str, bool, &'a str);

pub fn place_of<'a>(outcome: &RouteOutcome<'a>) -> Option<Place<'a>> {
    let stays = outcome.previous == Some(outcome.destination);
    Some((outcome.reviewed, outcome.destination, stays, outcome.text?))
}

/// The outcomes to keep as examples: all, or an equal share of each table, whatever their order.
pub fn sample<'a>(outcomes: impl Iterator<Item = RouteOutcome<'a>>) -> Vec<Place<'a>> {
    let places: HashSet<_> =
        outcomes.filter(|it| it.count > 0).filter_map(|it| place_of(&it)).collect();
    let mut tables: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for place @ (reviewed, destination, stays, text) in places {
        let table = tables.entry((reviewed, destination, stays)).or_default();
        table.push((xxh3_64(text.as_bytes()), place));
    }
    let mut ranked = Vec::new();
    for mut table in tables.into_values() {
        table.sort_unstable();
        ranked.extend(table.into_iter().enumerate());
    }
    ranked.sort_unstable();
    ranked.into_iter().take(MOST_AT_ONCE).map(|(_, (_, place))| place).collect()
}
