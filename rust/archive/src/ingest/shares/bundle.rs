//! Lots on their way from the process that sorted them to the one that has their share.

use std::mem::take;
use std::ops::Range;

use markov_base::{Result, Workers};
use markov_classify::vocabulary::Vocabulary;
use markov_tables::labels::Strings;
use serde::{Deserialize, Serialize};

use super::lot::{Lot, Role};
use super::naming::Sorting;
use super::rules::Rules;
use super::share::Share;
use super::sorter::Sorter;
use super::summary::Summary;
use crate::count::Tally;
use crate::ingest::decoder::ReadPass;
use crate::ingest::facts::limits;
use crate::ingest::feed::Feed;
use crate::ingest::glossary::Glossary;
use crate::ingest::label::{Label, Slots};
use crate::ingest::post::Mail;

/// One share's lots, in order, with what their numbers stand for.
#[derive(Serialize, Deserialize)]
pub struct Bundle {
    lots: Vec<Lot>,
    labels: Vec<(Label, Strings)>,
    states: Vec<String>,
}

/// Sorts consecutive stretches of the input into a bundle for each share.
pub struct Scatter<'a> {
    rules: &'a Rules,
    how: ReadPass<'a>,
    glossary: Glossary,
    sorter: Sorter,
    lots: Vec<Vec<Lot>>,
}

impl<'a> Scatter<'a> {
    pub fn new(rules: &'a Rules, how: ReadPass<'a>) -> Self {
        let lots = (0..rules.shares).map(|_| Vec::new()).collect();
        Self { rules, how, glossary: Glossary::default(), sorter: Sorter::default(), lots }
    }

    /// Adds the parts that start within `rows` of the plan's feed of this number.
    pub fn add(&mut self, number: usize, feed: &Feed<'_>, rows: &Range<u64>) -> Result<()> {
        let with =
            Sorting { number, feed, how: self.how, rules: self.rules, glossary: &self.glossary };
        let mut send = |lots: &mut [Lot], _, _: &mut Tally| {
            let sorted = self.lots.iter_mut().zip(lots.iter_mut().map(take));
            sorted.filter(|(_, lot)| !lot.is_empty()).for_each(|(to, lot)| to.push(lot));
            Ok(())
        };
        feed.for_each_part(rows, |part| self.sorter.sort(part, with, &mut send))?;
        self.sorter.send(true, &mut send)
    }

    pub fn finish(self) -> (Summary, Vec<Bundle>) {
        let Self { rules, how, ref glossary, sorter, lots } = self;
        let vocabulary = how.classification.vocabulary();
        let summary = Summary::new(&sorter.tally, sorter.census(), rules, glossary, vocabulary);
        let bundle = |lots: Vec<Lot>| {
            let mut labels = Vec::from_iter(rules.group);
            for (label, _) in lots.iter().flat_map(|lot| &lot.labels) {
                labels.extend((!labels.contains(label)).then_some(label));
            }
            let labels = labels.into_iter().map(|label| (label, glossary.names(label))).collect();
            Bundle { lots, labels, states: vocabulary.names() }
        };
        (summary, lots.into_iter().map(bundle).collect())
    }
}

/// Counts one share, from all its bundles in the order of the input.
pub fn gather(
    rules: &Rules,
    bundles: impl Iterator<Item = Result<Bundle>>,
    workers: &Workers<'_>,
) -> Result<Summary> {
    let (glossary, vocabulary) = (Glossary::default(), Vocabulary::new(&[])?);
    let (mut share, mut tally) = (Share::new(rules), Tally::default());
    for bundle in bundles {
        let Bundle { lots, labels, states } = bundle?;
        let (codes, mut numbers) = (vocabulary.codes(&states)?, Slots::<Vec<u32>>::default());
        for (label, names) in &labels {
            glossary.translate(*label, names, &mut numbers[*label])?;
        }
        for mut lot in lots {
            renumber(&mut lot, &codes, &numbers, rules.group);
            share.take(&lot, &mut tally)?;
            workers.checkpoint()?;
        }
    }
    let census = share.close(&limits(&glossary.names(Label::EXIT_STATUS)), &mut tally)?;
    Ok(Summary::new(&tally, census, rules, &glossary, &vocabulary))
}

fn renumber(lot: &mut Lot, codes: &[u16], numbers: &Slots<Vec<u32>>, group: Option<Label>) {
    if let Some(label) = group {
        lot.entries.iter_mut().for_each(|entry| entry.group = numbers[label][entry.group as usize]);
    }
    for (label, values) in &mut lot.labels {
        values.iter_mut().for_each(|value| *value = numbers[*label][*value as usize]);
    }
    let steps = lot.entries.iter_mut().filter(|entry| entry.role != Role::Mention);
    let tails = lot.tails.iter_mut().map(|tail| &mut tail.state);
    for state in steps.map(|entry| &mut entry.state).chain(tails).chain(&mut lot.states) {
        *state = codes[usize::from(*state)];
    }
}
