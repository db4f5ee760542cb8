//! A decoded chunk with its segments dealt out to the shares, which all read it and change nothing.

use std::collections::VecDeque;
use std::mem::swap;
use std::sync::{Arc, Mutex};

use markov_base::{Fault, Result, quote};
use markov_sources::Holds;
use markov_tables::cells::{BadCell, OrderKind};
use markov_tables::labels::{NO_LABEL, Strings};

use super::chunk::{Chunk, Counted};
use super::feed::Feed;
use super::glossary::Glossary;
use super::index::{Fingerprint, Keyed, Words};
use super::join::Join;
use super::label::{Label, Slots};
use super::picks::Picks;
use super::plan::Plan;
use super::segment::Segment;
use crate::count::greatest;
use crate::events::Events;
use crate::kept::Piece;

/// Most fields are those of a [`Chunk`].
#[derive(Default)]
pub struct Dealt {
    pub feed: usize,
    pub first_row: u64,
    pub rows: usize,
    pub order_kind: Option<OrderKind>,
    /// These are in the order of the picks, so that a share reads only its own.
    pub segments: Vec<Segment>,
    keys: Vec<Words>,
    /// Empty where they equal the keys.
    join_keys: Vec<Fingerprint>,
    pub ids: Strings,
    pub ids_are_ascii: bool,
    /// By segment, in the glossary's numbers.
    pub labels: Slots<Vec<u32>>,
    pub numbers: Slots<Vec<f64>>,
    listed_order: Vec<i64>,
    /// By segment, where its order values would start among those; empty if there are none.
    listed_starts: Vec<u32>,
    pub events: Events,
    /// Of those and of the rims.
    pub greatest_state: u16,
    /// Its groups are the glossary's.
    pub counted: Option<Counted>,
    /// For the clerk to take away.
    pub kept: Mutex<Vec<Piece>>,
    picks: Picks,
}

impl Dealt {
    fn sort(&mut self, chunk: &Chunk, shares: usize) {
        let keys = if self.join_keys.is_empty() { &chunk.keys } else { &self.join_keys };
        self.picks.deal(keys.iter().map(Keyed::words), shares);
        let picks = self.picks.all.iter().map(|&at| at as usize);
        let (segments, keys) = (&chunk.segments[..], &chunk.keys[..]);
        self.segments.clear();
        self.segments.extend(picks.clone().map(|at| segments[at]));
        self.keys.clear();
        self.keys.extend(picks.map(|at| keys[at].words()));

        self.listed_starts.clear();
        let Some(kind) = self.order_kind.filter(|_| !self.listed_order.is_empty()) else { return };
        let mut start = 0;
        for segment in segments {
            self.listed_starts.push(start);
            start += if segment.is_consecutive(kind) { 0 } else { segment.len };
        }
    }
}

/// One thread's working memory.
#[derive(Default)]
pub struct Dealer {
    /// The glossary's number for each of the chunk's own.
    numbers: Slots<Vec<u32>>,
    /// Their memory is used again once every share is done with them.
    sent: VecDeque<Arc<Dealt>>,
}

/// What all the chunks of one reading are dealt with.
#[derive(Clone, Copy)]
pub struct Dealing<'a> {
    pub plan: &'a Plan<'a>,
    pub glossary: &'a Glossary,
    pub shares: usize,
}

impl Dealer {
    /// For a chunk that has numbered its labels anew.
    pub fn forget_labels(&mut self) {
        self.numbers.0.iter_mut().for_each(Vec::clear);
    }

    /// Takes what the chunk holds, which is of the part and the feed of these numbers.
    pub fn deal(
        &mut self,
        chunk: &mut Chunk,
        (part, number): (usize, usize),
        Dealing { plan, glossary, shares }: Dealing<'_>,
    ) -> Result<Arc<Dealt>> {
        let (feed, mut dealt) = (&plan.feeds[number], self.spare());
        dealt.labels.0.iter_mut().for_each(Vec::clear);
        for &(label, position) in feed.labels.iter().filter(|_| feed.input.holds != Holds::Turns) {
            let (column, numbers) = (&chunk.labels[label], &mut self.numbers[label]);
            glossary.translate_in(part, label, column.labeler.names(), numbers).map_err(|bad| {
                let segment = column.by_segment.iter().position(|&it| it as usize == numbers.len());
                feed.bad_cell(position, chunk.row_of(segment.unwrap_or(0)), BadCell::at(0, bad))
            })?;
            let numbers = &numbers[..];
            dealt.labels[label].extend(column.by_segment.iter().map(|&own| numbers[own as usize]));
        }
        dealt.counted = chunk.counted.take();
        if let Some((counted, label)) = dealt.counted.as_mut().zip(plan.aim.group) {
            for ((group, ..), _) in &mut counted.within {
                *group = self.numbers[label].get(*group as usize).copied().unwrap_or(NO_LABEL);
            }
        }
        dealt.join_keys.clear();
        if let Some(join) = Join::of(feed, plan) {
            chunk.join_keys(&join, &mut dealt.join_keys);
        }
        (dealt.feed, dealt.first_row, dealt.rows) = (number, chunk.first_row, chunk.rows);
        (dealt.order_kind, dealt.kept) = (chunk.order_kind, Mutex::new(chunk.kept.split_off(0)));
        swap(&mut dealt.ids, &mut chunk.ids);
        dealt.ids_are_ascii = dealt.ids.is_ascii();
        swap(&mut dealt.numbers, &mut chunk.numbers);
        swap(&mut dealt.listed_order, &mut chunk.listed_order);
        swap(&mut dealt.events, &mut chunk.events);
        let rims = dealt.counted.iter().flat_map(|counted| &counted.rims);
        dealt.greatest_state = rims.map(|rim| rim.0).fold(greatest(&dealt.events.states), u16::max);
        dealt.sort(chunk, shares);
        let dealt = Arc::new(dealt);
        self.sent.push_back(dealt.clone());
        Ok(dealt)
    }

    fn spare(&mut self) -> Dealt {
        let is_free = self.sent.front().is_some_and(|oldest| Arc::strong_count(oldest) == 1);
        is_free.then(|| Arc::into_inner(self.sent.pop_front()?)).flatten().unwrap_or_default()
    }
}

/// What came before a chunk. Every share sees every chunk, and so can count this itself.
#[derive(Clone, Copy, Default)]
pub struct Before {
    pub chunks: u64,
    /// Rows, by what their tables hold.
    pub events: u64,
    pub listed: u64,
    pub traced_runs: u64,
    pub turns: u64,
}

impl Before {
    pub fn add(&mut self, holds: Holds, rows: usize) {
        self.chunks += 1;
        *match holds {
            Holds::Events | Holds::TraceEvents => &mut self.events,
            Holds::Runs => &mut self.listed,
            Holds::TraceRuns => &mut self.traced_runs,
            Holds::Turns => &mut self.turns,
        } += rows as u64;
    }
}

/// The checks that a chunk goes through, in their order. Each takes all segments before the next.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    Size,
    Opening,
    /// Of the feed's column at this position.
    Label(usize),
    Describing,
    Regrouping,
    Order,
}

/// The first fault of one share. That of the least rank is the first of the whole input.
pub struct Flaw {
    pub rank: (u64, Check, u32),
    pub fault: Fault,
}

/// One share's segments of one chunk. Its methods know a segment by its position among these.
pub struct Hand<'a> {
    pub chunk: &'a Dealt,
    pub segments: &'a [Segment],
    pub keys: &'a [Words],
    /// The position of each among all of the chunk's.
    pub picks: &'a [u32],
    pub feed: &'a Feed<'a>,
    pub glossary: &'a Glossary,
    pub before: Before,
}

impl<'a> Hand<'a> {
    pub fn new(chunk: &'a Dealt, share: usize, before: Before, dealing: Dealing<'a>) -> Self {
        let (own, Dealing { plan, glossary, .. }) = (chunk.picks.range(share), dealing);
        let (segments, keys) = (&chunk.segments[own.clone()], &chunk.keys[own]);
        let (picks, feed) = (chunk.picks.of(share), &plan.feeds[chunk.feed]);
        Self { chunk, segments, keys, picks, feed, glossary, before }
    }

    #[inline]
    pub fn id(&self, at: usize) -> &'a [u8] {
        self.chunk.ids.get(self.picks[at] as usize)
    }

    #[inline]
    pub fn label(&self, label: Label, at: usize) -> u32 {
        self.chunk.labels[label].get(self.picks[at] as usize).copied().unwrap_or(NO_LABEL)
    }

    #[inline]
    pub fn join_key(&self, at: usize) -> Words {
        self.chunk.join_keys.get(self.picks[at] as usize).map_or(self.keys[at], Keyed::words)
    }

    /// Of a segment that is not consecutive.
    pub fn order_of(&self, at: usize) -> &'a [i64] {
        let start = self.chunk.listed_starts[self.picks[at] as usize] as usize;
        &self.chunk.listed_order[start..][..self.segments[at].len as usize]
    }

    /// It rises through the input. Within a chunk, main agents come before sub-agents.
    #[inline]
    pub fn place(&self, at: usize, is_subagent: bool) -> u64 {
        self.before.chunks << 33 | u64::from(is_subagent) << 32 | u64::from(self.picks[at])
    }

    pub fn row_of(&self, at: usize) -> u64 {
        self.chunk.first_row + u64::from(self.segments[at].start)
    }

    /// What faults call the run of a segment.
    pub fn run_name(&self, at: usize) -> String {
        match self.id(at) {
            [] => {
                let task = self.glossary.name(Label::TASK, self.label(Label::TASK, at));
                format!("task {}", quote(task))
            }
            id => format!("run {}", quote(id)),
        }
    }

    pub fn flaw(&self, check: Check, at: usize, fault: impl Into<Fault>) -> Flaw {
        let segment = self.picks.get(at).copied().unwrap_or(0);
        Flaw { rank: (self.before.chunks, check, segment), fault: fault.into() }
    }

    /// A flaw that is said to be in the segment's first row.
    #[cold]
    pub fn flaw_at(&self, check: Check, at: usize, fault: impl Into<Fault>) -> Flaw {
        self.flaw(check, at, self.feed.at(self.row_of(at), fault))
    }
}
