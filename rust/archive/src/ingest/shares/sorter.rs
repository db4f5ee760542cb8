//! Decodes batches, and deals their rows out to the shares.

use markov_base::memory::prefetch;
use markov_base::vector::holds_for_all;
use markov_base::{Result, ensure};
use markov_tables::cells::OrderKind;
use markov_tables::columns::Column;
use markov_tables::labels::NO_LABEL;
use markov_tables::text_column::TextColumn;
use markov_tables::{Batch, Part};

use super::lot::{Brief, Entry, Lot, Role, Tail};
use super::naming::{MOST_TAGGED, Naming, Sorting, Texts};
use super::rules::{Rules, Setback};
use super::stitcher::Stitcher;
use crate::count::{Tally, greatest};
use crate::events::Events;
use crate::ingest::census::Census;
use crate::ingest::chunk::id_text;
use crate::ingest::cutter::Cutter;
use crate::ingest::decoder::EventDecoder;
use crate::ingest::feed::{Feed, Rows};
use crate::ingest::index::{Keyed, Words, share_of};
use crate::ingest::label::Label;
use crate::ingest::picks::Picks;
use crate::ingest::post::Mail;
use crate::ingest::segment::are_mixed;

/// The weight at which the lots of a long part are sent on.
const FULL: usize = 1 << 16;
/// A place is the number of a feed above these bits, and a row within them.
const ROW_BITS: u32 = 40;

/// What an entry of the lots stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Row,
    Segment,
    /// A run's rows among those of other runs.
    Stitched,
}

/// `send(lots, is_last, tally)` must leave the lots empty.
pub trait Sender: FnMut(&mut [Lot], bool, &mut Tally) -> Result<()> {}

impl<F: FnMut(&mut [Lot], bool, &mut Tally) -> Result<()>> Sender for F {}

/// One thread's working memory, and what it has counted.
#[derive(Default)]
pub struct Sorter {
    pub tally: Tally,
    steps: u64,
    subagent_steps: u64,
    lots: Vec<Lot>,
    /// With the number of their feed; `None` while the lots are empty.
    unit: Option<(Unit, usize)>,
    cutter: Cutter,
    decoder: EventDecoder,
    events: Events,
    naming: Naming,
    stitcher: Stitcher,
    briefs: Vec<Brief>,
    picks: Picks,
}

impl Sorter {
    /// A part must follow the one before, unless the lots were sent since. Some may be left to send.
    pub fn sort(
        &mut self,
        part: Part<'_>,
        with: Sorting<'_>,
        send: &mut impl Sender,
    ) -> Result<()> {
        self.lots.resize_with(with.rules.shares, Lot::default);
        let mut first_row = part.first_row;
        for batch in part.batches {
            let batch = batch?;
            if batch.rows == 0 {
                continue;
            }
            let is_full = |(unit, feed)| {
                feed != with.number
                    || self.lots.iter().map(Lot::weight).sum::<usize>() >= FULL
                    || unit == Unit::Stitched && !self.stitcher.has_room_for(batch.rows)
            };
            if self.unit.is_some_and(is_full) {
                self.send(false, send)?;
            }
            self.push(&batch, first_row, with)?;
            first_row += batch.rows as u64;
            with.how.workers.advance(batch.rows as u64);
            with.how.workers.checkpoint()?;
        }
        Ok(())
    }

    pub fn send(&mut self, is_last: bool, send: &mut impl Sender) -> Result<()> {
        self.stitcher.close(&mut self.lots);
        self.unit = None;
        send(&mut self.lots, is_last, &mut self.tally)
    }

    /// Whether it gains from long stretches of the input.
    pub fn is_stitching(&self) -> bool {
        matches!(self.unit, Some((Unit::Stitched, _)))
    }

    pub fn census(&self) -> Census {
        Census { steps: self.steps, subagent_steps: self.subagent_steps, ..Census::default() }
    }

    fn push(&mut self, batch: &Batch, first_row: u64, with: Sorting<'_>) -> Result<()> {
        let Sorting { feed, rules, .. } = with;
        let (rows, is_events) = (Rows { feed, batch, first_row }, feed.input.holds.is_events());
        let ids = rows.column(Column::RunId, id_text)?.ok_or(Setback::Irregular)?;
        let labels = feed.labels.iter().map(|&(_, position)| rows.read(position, TextColumn::new));
        let texts = Texts { ids, labels: labels.collect::<Result<_>>()? };
        let kind = self.cutter.read_order(&rows)?;
        let first_place = ((with.number as i64) << ROW_BITS) + first_row as i64;
        if kind == OrderKind::Rows {
            self.cutter.order.extend(first_place..first_place + batch.rows as i64);
        }
        if is_events && !rules.piles && self.unit.is_none_or(|it| it.0 == Unit::Segment) {
            self.cutter.cut(batch.rows, kind, texts.labels.iter().chain([&texts.ids]));
        }
        let unit = self.unit.map_or_else(|| self.start_lots(batch.rows, kind, with), |it| it.0);
        ensure!(self.lots[0].order_kind == is_events.then_some(kind), Setback::Irregular);
        self.events.clear();
        if is_events {
            self.decoder.decode(&rows, with.how, &mut self.events)?;
            self.steps += batch.rows as u64;
        } else {
            self.events.states.resize(batch.rows, 0);
        }
        match unit {
            Unit::Row => self.cutter.cut_every_row(batch.rows),
            Unit::Segment => {}
            Unit::Stitched => {
                self.stitcher.meet(self.naming.identify(&texts, feed), &mut self.cutter.starts);
            }
        }
        self.naming.name(&texts, (unit != Unit::Row).then_some(&self.cutter.starts), with)?;
        if !(kind == OrderKind::Seq && rules.has_briefs() && is_bare(feed) && self.deal_briefs()) {
            self.deal_entries();
            match unit {
                Unit::Row => {}
                Unit::Segment => self.deal_tails(with),
                Unit::Stitched => self.stitch(kind)?,
            }
            self.deal_details(&texts.ids, first_place, with);
        }
        if feed.labels.iter().any(|&(label, _)| label == Label::AGENT) {
            self.deal_asides(unit, rules);
        }
        self.cutter.let_go();
        Ok(())
    }

    /// Goes by the first batch, which has been cut unless its rows are dealt singly anyway.
    fn start_lots(&mut self, rows: usize, kind: OrderKind, with: Sorting<'_>) -> Unit {
        let (feed, is_events) = (with.feed, with.feed.input.holds.is_events());
        let can_stitch = with.how.aim.rows_tell_groups
            && is_bare(feed)
            && feed.labels.len() <= MOST_TAGGED
            && !self.stitcher.is_futile;
        let unit = match are_mixed(rows, self.cutter.starts.len()) {
            _ if !is_events || with.rules.piles => Unit::Row,
            true if can_stitch && self.stitcher.has_room_for(rows) => Unit::Stitched,
            true => Unit::Row,
            false => Unit::Segment,
        };
        for lot in &mut self.lots {
            (lot.order_kind, lot.is_mixed) = (is_events.then_some(kind), unit != Unit::Segment);
            lot.labels.extend(describing(feed).map(|label| (label, Vec::new())));
        }
        self.unit = Some((unit, with.number));
        unit
    }

    /// False, and does nothing, unless every row fits a brief.
    #[inline(never)]
    fn deal_briefs(&mut self) -> bool {
        let (Naming { keys, rests, groups, .. }, states) = (&self.naming, &self.events.states);
        let (order, lots) = (self.cutter.widened(), &mut self.lots[..]);
        if greatest(states) > u8::MAX.into()
            || !holds_for_all(groups, groups, |group, _| u8::try_from(group).is_ok())
            || !holds_for_all(order, order, |order, _| u16::try_from(order).is_ok())
        {
            return false;
        }
        let rows = keys.iter().zip(rests).zip(groups).zip(order).zip(states);
        self.briefs.clear();
        self.briefs.extend(rows.map(|((((key, &rest), &group), &order), &state)| {
            let (key, order, state, group) = (key.words(), order as u16, state as u8, group as u8);
            Brief { key, rest, order, state, group }
        }));
        self.picks.deal(self.briefs.iter().map(|brief| brief.key), lots.len());
        for (share, lot) in lots.iter_mut().enumerate() {
            let briefs = &self.briefs[..];
            lot.briefs.extend(self.picks.of(share).iter().map(|&row| briefs[row as usize]));
        }
        true
    }

    #[inline(never)]
    fn deal_entries(&mut self) {
        let (Naming { keys, rests, groups, roles, .. }, cutter) = (&self.naming, &self.cutter);
        let (lots, states) = (&mut self.lots[..], &self.events.states[..]);
        let entries = keys.iter().zip(rests).zip(groups).zip(roles).zip(&cutter.starts);
        for ((((key, &rest), &group), &role), &row) in entries {
            let (key, order, state) = (key.words(), cutter.order_at(row), states[row]);
            let entries = &mut lot_of(lots, key).entries;
            // The processor does not foresee writes to so many places.
            prefetch(entries, entries.len() + 8);
            entries.push(Entry { key, rest, order, group, state, role });
        }
    }

    /// Also counts within segments, if their rows tell the group.
    #[inline(never)]
    fn deal_tails(&mut self, with: Sorting<'_>) {
        let (Naming { keys, groups, roles, .. }, lots) = (&self.naming, &mut self.lots[..]);
        let (states, greatest) = (&self.events.states[..], greatest(&self.events.states));
        for (at, (key, rows)) in keys.iter().zip(self.cutter.segments()).enumerate() {
            let (lot, last, mut uncounted) = (lot_of(lots, key.words()), rows.end - 1, 0);
            if roles[at] == Role::Step && with.how.aim.rows_tell_groups {
                self.tally.add_within(greatest, groups[at], &states[rows]);
            } else if roles[at] == Role::Step {
                lot.states.extend_from_slice(&states[rows.start + 1..rows.end]);
                uncounted = rows.len() as u32 - 1;
            }
            let (order, state) = (self.cutter.order_at(last), states[last]);
            prefetch(&lot.tails, lot.tails.len() + 8);
            lot.tails.push(Tail { order, uncounted, state });
        }
    }

    fn stitch(&mut self, kind: OrderKind) -> Result<(), Setback> {
        for (key, &group) in self.naming.keys.iter().zip(&self.naming.groups) {
            let share = share_of(key.words(), self.lots.len());
            let tails = &mut self.lots[share].tails;
            self.stitcher.open(group, share, tails.len());
            tails.push(Tail::default());
        }
        let rows = (self.cutter.widened(), &self.events.states[..]);
        self.stitcher.follow(rows, kind != OrderKind::Seq, &mut self.tally)
    }

    /// The labels and names beside the entries.
    #[inline(never)]
    fn deal_details(&mut self, ids: &TextColumn, first_place: i64, with: Sorting<'_>) {
        let (Naming { keys, columns, numbers, .. }, lots) = (&self.naming, &mut self.lots[..]);
        let keys = keys.iter().map(Keyed::words);
        for (position, label) in describing(with.feed).enumerate() {
            for (key, &own) in keys.clone().zip(&columns[label].by_segment) {
                lot_of(lots, key).labels[position].1.push(numbers[label][own as usize]);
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
    fn deal_asides(&mut self, unit: Unit, rules: &Rules) {
        let (Naming { keys, rests, columns, .. }, cutter) = (&self.naming, &self.cutter);
        let agents = &columns[Label::AGENT];
        for (at, rows) in cutter.segments().enumerate() {
            let agent = agents.by_segment[at];
            if agent == NO_LABEL {
                continue;
            }
            self.subagent_steps += rows.len() as u64;
            let key = keys[at].and(agents.fingerprints[agent as usize]).words();
            let (lot, state) = (lot_of(&mut self.lots, key), self.events.states[rows.start]);
            let (rest, order) = (rests[at], cutter.order_at(rows.start));
            lot.entries.push(Entry { key, rest, order, group: NO_LABEL, state, role: Role::Aside });
            if unit == Unit::Segment {
                lot.tails.push(Tail { order: cutter.order_at(rows.end - 1), uncounted: 0, state });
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

/// Whether a row of events says no more of its run than which one it is.
fn is_bare(feed: &Feed<'_>) -> bool {
    feed.labels.iter().all(|(label, _)| feed.key.contains(label))
}

#[inline(always)]
fn lot_of(lots: &mut [Lot], key: Words) -> &mut Lot {
    &mut lots[share_of(key, lots.len())]
}
