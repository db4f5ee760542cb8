//! Where events go once they have their lanes.

use markov_base::{Result, Workers};
use markov_classify::vocabulary::Vocabulary;

use super::dealt::{Dealt, Flaw, Hand};
use super::glossary::Glossary;
use super::label::Label;
use super::plan::Plan;
use super::remarks::Remarks;
use super::roster::{Placing, Roster};
use crate::groups::Groups;

/// The most events that room is made for at once. A damaged header may claim any number.
pub const MOST_EXPECTED: u64 = 1 << 28;

/// One is made for each share.
pub trait Sink: Sized + Send {
    /// What the clerk keeps, of all shares together.
    type Common: Send;
    type Output;

    /// For a share that expects about this many events.
    fn new(events: usize) -> Self;

    fn file(common: &mut Self::Common, plan: &Plan<'_>, chunk: &Dealt);

    fn take(&mut self, roster: &Roster<'_>, hand: &Hand<'_>, placing: &Placing)
    -> Result<(), Flaw>;

    fn close(
        common: Self::Common,
        sinks: Vec<Self>,
        closing: &Closing<'_>,
        remarks: &mut Remarks,
    ) -> Result<Self::Output>;
}

/// What a reading has come to, beside its sinks.
pub struct Closing<'a> {
    pub plan: &'a Plan<'a>,
    /// By share.
    pub rosters: &'a [Roster<'a>],
    pub glossary: &'a Glossary,
    pub vocabulary: &'a Vocabulary,
    pub workers: &'a Workers<'a>,
}

impl Closing<'_> {
    /// By the numbers that [`Roster::group_of`] gives.
    pub fn group_names(&self) -> Vec<String> {
        if let Some(groups) = self.plan.groups {
            return groups.names.clone();
        }
        let Some(label) = self.plan.aim.group else { return vec![Groups::EVERYTHING.to_owned()] };
        Groups::names(&self.glossary.names(label), label == Label::VARIANT)
    }
}

/// The states of the result and, for each code of the vocabulary, its position among them.
///
/// A taxonomy's own states come first, even those that never occur; others follow by name.
pub fn order_states(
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
