//! What some sorters and shares have counted. It grows with neither runs nor events.

use markov_base::Result;
use markov_classify::vocabulary::Vocabulary;
use markov_tables::labels::Strings;
use serde::{Deserialize, Serialize};

use super::rules::Rules;
use super::share::ASIDE;
use crate::count::{Counts, Tally, Transition};
use crate::groups::Groups;
use crate::ingest::census::Census;
use crate::ingest::glossary::Glossary;
use crate::ingest::label::Label;
use crate::ingest::plan::Plan;
use crate::ingest::sink::order_states;

#[derive(Serialize, Deserialize)]
pub struct Summary {
    cells: Vec<(Transition, u64)>,
    /// What the numbers in those cells stand for.
    groups: Strings,
    states: Vec<String>,
    census: Census,
}

impl Summary {
    pub(super) fn new(
        tally: &Tally,
        census: Census,
        rules: &Rules,
        glossary: &Glossary,
        vocabulary: &Vocabulary,
    ) -> Self {
        let groups = rules.group.map(|label| glossary.names(label)).unwrap_or_default();
        let mut summed = Tally::default();
        summed.merge(tally);
        Self { cells: summed.cells().collect(), groups, states: vocabulary.names(), census }
    }

    pub(in crate::ingest) fn total(
        summaries: Vec<Self>,
        plan: &Plan<'_>,
        vocabulary: &Vocabulary,
    ) -> Result<(Counts, Census)> {
        let (glossary, mut tally, mut total) = <(Glossary, Tally, Census)>::default();
        let mut seen = vec![false; usize::from(u16::MAX) + 1];
        for Self { cells, groups, states, census } in summaries {
            let (codes, mut numbers) = (vocabulary.codes(&states)?, Vec::new());
            match plan.aim.group {
                Some(label) => glossary.translate(label, &groups, &mut numbers)?,
                None => numbers.push(0),
            }
            // START and the ends are the same everywhere.
            let ours = |state: u16| codes.get(usize::from(state)).copied().unwrap_or(state);
            for ((group, from, to), count) in cells {
                seen[usize::from(ours(to))] = true;
                if group != ASIDE {
                    tally.add((numbers[group as usize], ours(from), ours(to)), count);
                }
            }
            total.add(census);
        }
        let groups = match plan.aim.group {
            Some(label) => Groups::names(&glossary.names(label), label == Label::VARIANT),
            None => vec![Groups::EVERYTHING.to_owned()],
        };
        let (states, codes) = order_states(plan, vocabulary, &seen);
        Ok((tally.into_counts(states, &codes, &groups), total))
    }
}
