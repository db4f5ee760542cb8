//! Gives runs that share an id, a variant and a task ids of their own, as `seed=1/r1`. A table
//! that is written of them then has the same runs.

use hashbrown::{HashMap, HashSet};
use markov_tables::labels::Strings;

use super::reuse::{Distinction, Reuse};
use crate::ingest::label::Label;

impl Reuse {
    /// `label(row, label)` is that run's text; empty where it has none.
    pub fn rename<'a>(
        &self,
        ids: Strings,
        label: impl Fn(usize, Label) -> &'a [u8],
        warnings: &mut Vec<String>,
    ) -> Strings {
        if self.distinctions.is_empty() {
            return ids;
        }
        let key = |row| (ids.get(row), label(row, Label::VARIANT), label(row, Label::TASK));
        let mut is_shared = HashMap::with_capacity(ids.len());
        for row in 0..ids.len() {
            is_shared.entry(key(row)).and_modify(|it| *it = true).or_insert(false);
        }
        if is_shared.len() == ids.len() {
            drop(is_shared);
            return ids;
        }
        warnings.extend(self.doubt.clone());
        let (mut renamed, mut given) = (Strings::default(), HashSet::new());
        for row in 0..ids.len() {
            let (id, variant, task) = key(row);
            if !is_shared[&(id, variant, task)] {
                renamed.push(id);
                continue;
            }
            let base = self.prefix(|it| label(row, it)) + &ids.string(row);
            let mut name = base.clone();
            for number in 2.. {
                let is_taken = is_shared.get(&(name.as_bytes(), variant, task)) == Some(&false);
                if !is_taken && given.insert((name.clone(), variant, task)) {
                    break;
                }
                name = format!("{base}#{number}");
            }
            renamed.push(name.as_bytes());
        }
        renamed
    }

    fn prefix<'a>(&self, text: impl Fn(Label) -> &'a [u8]) -> String {
        let part = |Distinction { label, key, .. }: &Distinction| match (
            key,
            String::from_utf8_lossy(text(*label)),
        ) {
            (_, value) if value.is_empty() => String::new(),
            (Some(key), value) => format!("{key}={value}/"),
            (None, value) => format!("{value}/"),
        };
        // A compared folder may be a `key=value` folder too.
        let mut seen = HashSet::new();
        self.distinctions.iter().map(part).filter(|part| seen.insert(part.clone())).collect()
    }
}
