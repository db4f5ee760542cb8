//! Decodes batches, and deals their rows out to the shares.

use std::cell::Cell;

use markov_base::memory::prefetch;
use markov_base::{Result, ensure};
use markov_tables::cells::OrderKind;
use markov_tables::columns::Column;
use markov_tables::labels::NO_LABEL;
use markov_tables::text_column::TextColumn;
use markov_tables::{Batch, Part};

use super::glossary::Glossary;
use super::lot::{Entry, Lot, Role, Tail};
use super::rules::{Rules, Setback};
use crate::count::{Tally, greatest};
use crate::events::Events;
use crate::ingest::census::Census;
use crate::ingest::chunk::id_text;
use crate::ingest::cutter::Cutter;
use crate::ingest::decoder::{EventDecoder, ReadPass};
use crate::ingest::feed::{Feed, Rows};
use crate::ingest::index::{Fingerprint, Keyed, Words};
use crate::ingest::label::{Label, LabelColumn, Slots};
use crate::ingest::segment::are_mixed;

/// The weight at which the lots of a long part are sent on.
const FULL: usize = 1 << 16;
/// A place is the number of a feed above these bits, and a row within them.
const ROW_BITS: u32 = 40;

/// What one table is sorted with.
#[derive(Clone, Copy)]
pub struct Sorting<'a> {
    pub number: usize,
    pub feed: &'a Feed<'a>,
    pub how: ReadPass<'a>,
    pub rules: &'a Rules,
    pub glossary: &'a Glossary,
}

/// One thread's working memory, and what it has counted.
#[derive(Default)]
pub struct Sorter {
    pub tally: Tally,
    steps: u64,
    subagent_steps: u64,
    lots: Vec<Lot>,
    /// Whether the lots have an entry for every row; `None` while they are empty.
    are_single: Option<bool>,
    cutter: Cutter,
    decoder: EventDecoder,
    events: Events,
    columns: Slots<LabelColumn>,
    /// The glossary's number for each label of those columns.
    numbers: Slots<Vec<u32>>,
    /// These are by entry of one batch.
    keys: Vec<Fingerprint>,
    rests: Vec<u32>,
    groups: Vec<u32>,
    roles: Vec<Role>,
}

impl Sorter {
    /// Calls `send(lots, is_last, tally)`, which must leave the lots empty. The last call is sure.
    pub fn sort(
        &mut self,
        part: Part<'_>,
        with: Sorting<'_>,
        mut send: impl FnMut(&mut [Lot], bool, &mut Tally) -> Result<()>,
    ) -> Result<()> {
        self.lots.resize_with(with.rules.shares, Lot::default);
        let mut first_row = part.first_row;
        for batch in part.batches {
            let batch = batch?;
            if batch.rows == 0 {
                continue;
            }
            if self.lots.iter().map(Lot::weight).sum::<usize>() >= FULL {
                self.are_single = None;
                send(&mut self.lots, false, &mut self.tally)?;
            }
            self.push(&batch, first_row, with)?;
            first_row += batch.rows as u64;
            with.how.workers.advance(batch.rows as u64);
            with.how.workers.checkpoint()?;
        }
        self.are_single = None;
        send(&mut self.lots, true, &mut self.tally)
    }

    pub fn census(&self) -> Census {
        Census { steps: self.steps, subagent_steps: self.subagent_steps, ..Census::default() }
    }

    fn push(&mut self, batch: &Batch, first_row: u64, with: Sorting<'_>) -> Result<()> {
        let Sorting { feed, rules, .. } = with;
        let (rows, is_events) = (Rows { feed, batch, first_row }, feed.input.holds.is_events());
        let ids = rows.column(Column::RunId, id_text)?.ok_or(Setback::Irregular)?;
        let labels = feed.labels.iter().map(|&(_, position)| rows.read(position, TextColumn::new));
        let labels = labels.collect::<Result<Vec<_>>>()?;
        let kind = self.cutter.read_order(&rows)?;
        let first_place = ((with.number as i64) << ROW_BITS) + first_row as i64;
        if kind == OrderKind::Rows {
            self.cutter.order.extend(first_place..first_place + batch.rows as i64);
        }
        if is_events && !rules.piles && self.are_single != Some(true) {
            self.cutter.cut(batch.rows, kind, labels.iter().chain([&ids]));
        }
        if self.are_single.is_none() {
            let are_mixed = are_mixed(batch.rows, self.cutter.starts.len());
            self.are_single = Some(!is_events || rules.piles || are_mixed);
            for lot in &mut self.lots {
                lot.order_kind = is_events.then_some(kind);
                lot.labels.extend(describing(feed).map(|label| (label, Vec::new())));
            }
        }
        ensure!(self.lots[0].order_kind == is_events.then_some(kind), Setback::Irregular);
        if self.are_single == Some(true) {
            self.cutter.cut_every_row(batch.rows);
        }
        self.events.clear();
        if is_events {
            self.decoder.decode(&rows, with.how, &mut self.events)?;
            self.steps += batch.rows as u64;
        } else {
            self.events.states.resize(batch.rows, 0);
        }
        self.hash_ids(&ids)?;
        self.read_labels(&labels, with)?;
        self.deal_entries();
        self.deal_details(&ids, first_place, with);
        if feed.labels.iter().any(|&(label, _)| label == Label::AGENT) {
            self.deal_asides(rules);
        }
        Ok(())
    }

    fn hash_ids(&mut self, ids: &TextColumn) -> Result<()> {
        let are_sound = Cell::new(true);
        self.keys.clear();
        if self.are_single == Some(true) {
            ids.extend_mapped(
                &mut self.keys,
                #[inline(always)]
                |id| checked_hash(id, &are_sound),
            );
        } else {
            let (starts, mut spare) = (self.cutter.starts.iter(), Vec::new());
            let hash = |&row: &usize| {
                checked_hash(ids.get(row, &mut spare).unwrap_or_default(), &are_sound)
            };
            self.keys.extend(starts.map(hash));
        }
        ensure!(are_sound.get(), Setback::Irregular);
        Ok(())
    }

    fn read_labels(&mut self, texts: &[TextColumn], with: Sorting<'_>) -> Result<()> {
        let Self { keys, rests, groups, roles, .. } = self;
        let role = if with.feed.input.holds.is_events() { Role::Step } else { Role::Mention };
        refill(rests, keys.len(), 0);
        refill(groups, keys.len(), NO_LABEL);
        refill(roles, keys.len(), role);
        for (&(label, _), text) in with.feed.labels.iter().zip(texts) {
            let (column, numbers) = (&mut self.columns[label], &mut self.numbers[label]);
            let LabelColumn { labeler, by_segment, .. } = column;
            by_segment.clear();
            match self.are_single {
                Some(true) => labeler.label_all(text, by_segment),
                _ => labeler.label(text, self.cutter.starts.iter().copied(), by_segment),
            }
            column.take_in_new_labels(label);
            with.glossary.translate(label, column.labeler.names(), numbers)?;
            let (own, hashes, numbers) =
                (&column.by_segment[..], &column.fingerprints[..], &numbers[..]);
            let is_key = with.feed.key.contains(&label);
            if is_key && with.rules.joins_on.as_ref().is_none_or(|on| on.contains(&label)) {
                column.add_to_keys(own, keys);
            } else if is_key {
                for (rest, &own) in rests.iter_mut().zip(own) {
                    *rest = rest.wrapping_add(hashes[own as usize].0 as u32);
                }
            }
            if Some(label) == with.rules.group {
                groups.iter_mut().zip(own).for_each(|(group, &own)| *group = numbers[own as usize]);
            }
            if label == Label::AGENT {
                let of_agents = roles.iter_mut().zip(own).filter(|&(_, &own)| own != NO_LABEL);
                of_agents.for_each(|(role, _)| *role = Role::Mention);
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn deal_entries(&mut self) {
        let (lots, count) = (&mut self.lots[..], self.keys.len());
        let (order, states) = (&self.cutter.order[..], &self.events.states[..]);
        let (rests, groups) = (&self.rests[..count], &self.groups[..count]);
        let (starts, roles) = (&self.cutter.starts[..count], &self.roles[..count]);
        for (at, key) in self.keys.iter().map(Keyed::words).enumerate() {
            let (order, state) = (order[starts[at]], states[starts[at]]);
            let (rest, group, role) = (rests[at], groups[at], roles[at]);
            let entries = &mut lot_of(lots, key).entries;
            // The processor does not foresee writes to so many places.
            prefetch(entries, entries.len() + 8);
            entries.push(Entry { key, rest, order, group, state, role });
        }
    }

    /// All that lies beside the entries. Counts within segments, if their rows tell the group.
    #[inline(never)]
    fn deal_details(&mut self, ids: &TextColumn, first_place: i64, with: Sorting<'_>) {
        let (lots, keys) = (&mut self.lots[..], self.keys.iter().map(Keyed::words));
        if self.are_single == Some(false) {
            let (states, greatest) = (&self.events.states[..], greatest(&self.events.states));
            for (at, (key, rows)) in keys.clone().zip(self.cutter.segments()).enumerate() {
                let (lot, last) = (lot_of(lots, key), rows.end - 1);
                let (later, mut uncounted) = (&states[rows.start + 1..rows.end], 0);
                if self.roles[at] == Role::Step && with.how.aim.rows_tell_groups {
                    self.tally.add_path(greatest, self.groups[at], states[rows.start], later);
                } else if self.roles[at] == Role::Step {
                    lot.states.extend_from_slice(later);
                    uncounted = later.len() as u32;
                }
                let (order, state) = (self.cutter.order[last], states[last]);
                lot.tails.push(Tail { order, uncounted, state });
            }
        }
        for (position, label) in describing(with.feed).enumerate() {
            for (key, &own) in keys.clone().zip(&self.columns[label].by_segment) {
                lot_of(lots, key).labels[position].1.push(self.numbers[label][own as usize]);
            }
        }
        if with.rules.names && with.feed.input.holds.is_events() {
            let mut spare = Vec::new();
            for (key, &row) in keys.zip(&self.cutter.starts) {
                let lot = lot_of(lots, key);
                lot.ids.push(ids.get(row, &mut spare).unwrap_or_default());
                lot.places.push(first_place + row as i64);
            }
        }
    }

    /// A sub-agent's steps are not counted, but their order is checked like any other.
    fn deal_asides(&mut self, rules: &Rules) {
        let (agents, order) = (&self.columns[Label::AGENT], &self.cutter.order);
        for (at, rows) in self.cutter.segments().enumerate() {
            let agent = agents.by_segment[at];
            if agent == NO_LABEL {
                continue;
            }
            self.subagent_steps += rows.len() as u64;
            let key = self.keys[at].and(agents.fingerprints[agent as usize]).words();
            let (lot, state) = (lot_of(&mut self.lots, key), self.events.states[rows.start]);
            let (rest, group, role) = (self.rests[at], NO_LABEL, Role::Aside);
            lot.entries.push(Entry { key, rest, order: order[rows.start], group, state, role });
            if self.are_single == Some(false) {
                lot.tails.push(Tail { order: order[rows.end - 1], uncounted: 0, state });
            }
            lot.labels.iter_mut().for_each(|(_, labels)| labels.push(NO_LABEL));
            if rules.names {
                lot.ids.push(b"");
                lot.places.push(0);
            }
        }
    }
}

fn describing(feed: &Feed<'_>) -> impl Iterator<Item = Label> {
    let labels = feed.labels.iter().map(|&(label, _)| label);
    labels.filter(|label| *label != Label::AGENT && !feed.key.contains(label))
}

/// By the one word of a key that has no say in its place in an index.
#[inline(always)]
fn lot_of(lots: &mut [Lot], key: Words) -> &mut Lot {
    let share = (u64::from(key[2]) * lots.len() as u64) >> 32;
    &mut lots[share as usize]
}

/// Clears `are_sound` for an id that is empty or no text.
#[inline(always)]
fn checked_hash(id: &[u8], are_sound: &Cell<bool>) -> Fingerprint {
    if !is_plain_uuid(id) && (id.is_empty() || !id.is_ascii() && str::from_utf8(id).is_err()) {
        are_sound.set(false);
    }
    Fingerprint::of_id(id)
}

#[inline(always)]
fn is_plain_uuid(id: &[u8]) -> bool {
    let word = |at: usize| id[at..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes));
    id.len() == 36
        && (word(0) | word(8) | word(16) | word(24) | word(28)) & 0x8080_8080_8080_8080 == 0
}

fn refill<T: Clone>(values: &mut Vec<T>, len: usize, value: T) {
    values.clear();
    values.resize(len, value);
}
