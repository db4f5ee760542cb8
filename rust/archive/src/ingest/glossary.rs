//! The numbers for labels that all threads of one process share.

use std::sync::Mutex;

use markov_base::Result;
use markov_base::gauge::alone;
use markov_base::parallel::lock;
use markov_tables::cells::verdict;
use markov_tables::labels::{Interner, Strings};

use super::label::{Label, Slots};
use super::refusal::BadLabel;

const VERDICTS: [&str; 2] = ["false", "true"];

/// The numbers depend on which thread came first, so they must not reach a result.
pub struct Glossary(Mutex<Slots<Names>>);

#[derive(Default)]
struct Names {
    known: Interner,
    /// By number: the first part that has the name, from one, and that part's own number for it.
    firsts: Vec<(usize, usize)>,
}

impl Default for Glossary {
    /// Verdicts have the same numbers everywhere.
    fn default() -> Self {
        let mut names = Slots::<Names>::default();
        for word in VERDICTS {
            names[Label::PASSED].known.label(word.as_bytes());
        }
        for Names { known, firsts } in &mut names.0 {
            firsts.extend((0..known.names().len()).map(|number| (0, number)));
        }
        Self(Mutex::new(names))
    }
}

impl Glossary {
    /// Extends `numbers` to have ours for each of `names`, as far as the first that is no such label.
    pub fn translate(&self, label: Label, names: &Strings, numbers: &mut Vec<u32>) -> Result<()> {
        self.translate_in(0, label, names, numbers)
    }

    /// As [`Self::translate`], for names that a thread first saw in the part of this number.
    pub fn translate_in(
        &self,
        part: usize,
        label: Label,
        names: &Strings,
        numbers: &mut Vec<u32>,
    ) -> Result<()> {
        if numbers.len() >= names.len() {
            return Ok(());
        }
        alone(|| {
            let Names { known, firsts } = &mut lock(&self.0)[label];
            for own in numbers.len()..names.len() {
                let number = known.label(canonical(label, names.get(own))?.as_bytes());
                match firsts.get_mut(number as usize) {
                    Some(first) => *first = (part + 1, own).min(*first),
                    None => firsts.push((part + 1, own)),
                }
                numbers.push(number);
            }
            Ok(())
        })
    }

    pub fn names(&self, label: Label) -> Strings {
        lock(&self.0)[label].known.names().clone()
    }

    pub fn name(&self, label: Label, number: u32) -> String {
        lock(&self.0)[label].known.names().string(number as usize)
    }

    /// The names in the order of the input, and the position among them of each of our numbers.
    pub fn in_order(&self, label: Label) -> (Strings, Vec<u32>) {
        let Names { known, firsts } = &lock(&self.0)[label];
        let mut order = Vec::from_iter(0..firsts.len());
        order.sort_by_key(|&number| firsts[number]);
        let (mut names, mut positions) = (Strings::default(), vec![0; order.len()]);
        for (number, position) in order.into_iter().zip(0..) {
            names.push(known.names().get(number));
            positions[number] = position;
        }
        (names, positions)
    }
}

/// The name under which a label's text is numbered.
fn canonical(label: Label, text: &[u8]) -> Result<&str> {
    match label {
        Label::PASSED => verdict(text).map(|v| v.map_or("", |v| VERDICTS[usize::from(v)])),
        _ => str::from_utf8(text).map_err(|_| BadLabel::NotUtf8.into()),
    }
}
