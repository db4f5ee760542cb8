//! Where events go once they have their lanes.

use markov_base::{Result, Workers};
use markov_classify::vocabulary::Vocabulary;

use super::chunk::Chunk;
use super::plan::Plan;
use super::roster::{Placing, Roster};

pub trait Sink: Send {
    /// What one thread makes of its chunks.
    type Share: Default + Send;
    type Output;

    /// Takes a chunk of the plan's feed of this number. Chunks take turns, so this must be brief.
    fn take(
        &mut self,
        roster: &Roster<'_>,
        feed: usize,
        chunk: &mut Chunk,
        placing: &Placing,
        share: &mut Self::Share,
    ) -> Result<()>;

    /// The work on a chunk of events that can wait until the next chunk has its turn.
    fn digest(share: &mut Self::Share, chunk: &Chunk, lanes: &[u32]);

    fn close(
        self,
        shares: Vec<Self::Share>,
        roster: &Roster<'_>,
        vocabulary: &Vocabulary,
        warnings: &mut Vec<String>,
        workers: &Workers<'_>,
    ) -> Result<Self::Output>;
}

/// The states of the result and, for each code of the vocabulary, its position among them.
///
/// A taxonomy's own states come first, even those that never occur; others follow by name.
pub fn order_states(
    roster: &Roster<'_>,
    vocabulary: &Vocabulary,
    seen: &[bool],
) -> (Vec<String>, Vec<u16>) {
    order_states_of(roster.plan, vocabulary, seen)
}

/// As [`order_states`], where there is no roster.
pub fn order_states_of(
    plan: &Plan<'_>,
    vocabulary: &Vocabulary,
    seen: &[bool],
) -> (Vec<String>, Vec<u16>) {
    let (names, declared) = (vocabulary.names(), vocabulary.declared());
    let classified = plan.classifies();
    let is_listed =
        |&code: &usize| seen.get(code) == Some(&true) || (classified && code < declared);
    let mut order: Vec<_> = (0..names.len()).filter(is_listed).collect();
    order.sort_by_key(|&code| (code.min(declared), &names[code]));
    let mut codes = vec![0; names.len()];
    order.iter().zip(0..).for_each(|(&code, position)| codes[code] = position);
    (order.iter().map(|&code| names[code].clone()).collect(), codes)
}
