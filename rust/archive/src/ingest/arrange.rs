//! Finds the order that puts each lane's events side by side and in sequence.

use std::sync::atomic::{AtomicU16, AtomicU32, Ordering::Relaxed};

use markov_base::memory::{collected, filled, prefetch};
use markov_base::{Fault, Result, Workers};
use markov_tables::cells::OrderKind;

use super::chunk::Chunk;
use super::order::Track;
use super::segment::Segment;
use crate::count::START;

const HOLE: u32 = u32::MAX;
const LISTED: u32 = 1 << 31;
const LANES_A_TASK: usize = 4096;

/// How many events a lane has, and the range of their order values.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Extent {
    least_order: i64,
    greatest_order: i64,
    len: u32,
    /// `None` until it has an event.
    order_kind: Option<OrderKind>,
}

impl Extent {
    pub const EMPTY: Self =
        Self { least_order: i64::MAX, greatest_order: i64::MIN, len: 0, order_kind: None };
}

impl Track for Extent {
    #[inline(always)]
    fn reached(&self) -> (Option<OrderKind>, i64) {
        (self.order_kind, self.greatest_order)
    }

    #[inline(always)]
    fn extend(&mut self, segment: &Segment, kind: Option<OrderKind>) {
        self.least_order = self.least_order.min(segment.first);
        self.greatest_order = self.greatest_order.max(segment.last);
        self.order_kind = kind;
        self.len += segment.len;
    }
}

/// A segment, as kept. With [`LISTED`] set in `len`, `first` is a position in the block's list.
struct KeptSegment {
    first: i64,
    lane: u32,
    len: u32,
}

/// The lane and order value of each event of one chunk.
pub struct Block {
    first_arrival: u32,
    stretches: Vec<KeptSegment>,
    listed_order: Vec<i64>,
    /// In place of the two above, where that is smaller.
    singles: Vec<(u32, i32)>,
}

impl Block {
    pub fn new(chunk: &Chunk, lanes: &[u32], first_arrival: u32) -> Self {
        match chunk.mixed.is_empty() {
            true => Self::of(chunk.segments.iter().copied(), chunk, lanes, first_arrival),
            false => Self::of(chunk.mixed.segments(), chunk, lanes, first_arrival),
        }
    }

    fn of(
        segments: impl Iterator<Item = Segment> + Clone,
        chunk: &Chunk,
        lanes: &[u32],
        first_arrival: u32,
    ) -> Self {
        let kind = chunk.order_kind.unwrap_or(OrderKind::Rows);
        let (mut stretches, mut singles) = (Vec::new(), Vec::new());
        let fits = |s: Segment| i32::try_from(s.first).is_ok() & i32::try_from(s.last).is_ok();
        let are_short = lanes.len() * 2 > chunk.rows
            && chunk.listed_order.is_empty()
            && segments.clone().all(fits);
        let (segments, mut listed) = (segments.zip(lanes), 0);
        if are_short && lanes.len() == chunk.rows {
            singles.extend(segments.map(|(segment, &lane)| (lane, segment.first as i32)));
        } else if are_short {
            singles.reserve_exact(chunk.rows);
            for (segment, &lane) in segments {
                singles.push((lane, segment.first as i32));
                singles.extend(
                    (1..segment.len).map(|step| (lane, segment.first as i32 + step as i32)),
                );
            }
        } else {
            stretches.extend(segments.map(|(segment, &lane)| {
                if segment.is_consecutive(kind) {
                    return KeptSegment { first: segment.first, lane, len: segment.len };
                }
                let first = listed;
                listed += i64::from(segment.len);
                KeptSegment { first, lane, len: segment.len | LISTED }
            }));
        }
        Self { first_arrival, stretches, singles, listed_order: chunk.listed_order.clone() }
    }

    fn lanes(&self) -> impl Iterator<Item = u32> {
        self.stretches.iter().map(|s| s.lane).chain(self.singles.iter().map(|single| single.0))
    }

    /// Calls `visit(lane, order, arrival)` for each event.
    #[inline]
    fn for_each(&self, mut visit: impl FnMut(usize, i64, u32)) {
        let mut arrival = self.first_arrival;
        for &(lane, order) in &self.singles {
            visit(lane as usize, i64::from(order), arrival);
            arrival += 1;
        }
        for stretch in &self.stretches {
            for step in 0..stretch.len & !LISTED {
                let at = stretch.first + i64::from(step);
                let order =
                    if stretch.len & LISTED == 0 { at } else { self.listed_order[at as usize] };
                visit(stretch.lane as usize, order, arrival);
                arrival += 1;
            }
        }
    }
}

/// Every event's lane and order value.
pub struct Arrived {
    blocks: Vec<Block>,
    extents: Vec<Extent>,
    /// Where each lane starts, and where the last one ends.
    starts: Vec<u32>,
}

impl Arrived {
    pub fn new(mut blocks: Vec<Block>, extents: Vec<Extent>) -> Self {
        blocks.sort_by_key(|block| block.first_arrival);
        let mut starts = vec![0];
        extents.iter().for_each(|extent| starts.push(starts[starts.len() - 1] + extent.len));
        Self { blocks, extents, starts }
    }

    pub fn into_starts(self) -> Vec<u32> {
        self.starts
    }

    /// For each position, the event that belongs there; `None` if they are in place. States that
    /// are `alone`, with nothing else to move, may be put in place here.
    /// `repeated(lane, seq, arrival)` gives the fault for a seq that a lane has twice.
    pub fn arrange(
        &self,
        in_order: bool,
        alone: Option<&mut Vec<u16>>,
        repeated: impl Fn(usize, i64, u32) -> Fault + Sync,
        workers: &Workers<'_>,
    ) -> Result<Option<Vec<u32>>> {
        if in_order && self.blocks.iter().flat_map(Block::lanes).is_sorted() {
            return Ok(None);
        }
        let (blocks, events) = (&self.blocks, self.starts[self.extents.len()] as usize);
        match (self.shifts(), alone) {
            (None, _) => {}
            (Some(shifts), Some(states)) => {
                let places = collected((0..events).map(|_| AtomicU16::new(START)));
                let put = |place: &AtomicU16, from| place.store(states[from as usize], Relaxed);
                scatter(blocks, &shifts, &places, put, workers)?;
                let placed: Vec<_> = places.into_iter().map(AtomicU16::into_inner).collect();
                if !placed.contains(&START) {
                    *states = placed;
                    return Ok(None);
                }
            }
            (Some(shifts), None) => {
                let places = collected((0..events).map(|_| AtomicU32::new(HOLE)));
                let put = |place: &AtomicU32, from| place.store(from, Relaxed);
                scatter(blocks, &shifts, &places, put, workers)?;
                let placed: Vec<_> = places.into_iter().map(AtomicU32::into_inner).collect();
                if !placed.contains(&HOLE) {
                    return Ok(Some(placed));
                }
            }
        }
        // Two events in one place leave another place empty, and sorting finds out which they are.
        self.sort(repeated, workers).map(Some)
    }

    /// Where no lane has a gap, an event's place is its order value plus its lane's shift.
    fn shifts(&self) -> Option<Vec<u32>> {
        let is_dense = |extent: &Extent| {
            extent.len == 0
                || extent.greatest_order.abs_diff(extent.least_order) == u64::from(extent.len) - 1
        };
        let shift = |(&start, it): (&u32, &Extent)| start.wrapping_sub(it.least_order as u32);
        let are_dense = self.extents.iter().all(is_dense);
        are_dense.then(|| self.starts.iter().zip(&self.extents).map(shift).collect())
    }

    fn sort(
        &self,
        repeated: impl Fn(usize, i64, u32) -> Fault + Sync,
        workers: &Workers<'_>,
    ) -> Result<Vec<u32>> {
        let Self { blocks, extents, starts } = self;
        let mut events = filled((0, 0), starts[extents.len()] as usize);
        let mut next = starts.to_vec();
        for block in blocks {
            block.for_each(|lane, order, arrival| {
                events[next[lane] as usize] = (order, arrival);
                next[lane] += 1;
            });
            workers.checkpoint()?;
        }
        let mut rest = &mut events[..];
        let tasks = (0..extents.len()).step_by(LANES_A_TASK).map(|first| {
            let lanes = first..extents.len().min(first + LANES_A_TASK);
            let len = (starts[lanes.end] - starts[first]) as usize;
            (lanes, rest.split_off_mut(..len).unwrap_or_default())
        });
        workers.map(tasks, |(lanes, mut events)| {
            for lane in lanes {
                let own = events.split_off_mut(..extents[lane].len as usize).unwrap_or_default();
                own.sort_unstable();
                if extents[lane].order_kind == Some(OrderKind::Seq)
                    && let Some(pair) = own.windows(2).find(|pair| pair[0].0 == pair[1].0)
                {
                    return Err(repeated(lane, pair[1].0, pair[1].1));
                }
            }
            Ok(())
        })?;
        Ok(events.iter().map(|&(_, arrival)| arrival).collect())
    }
}

/// Calls `put(place, arrival)` for each event. Places are found first, so that they can be fetched.
fn scatter<T: Sync>(
    blocks: &[Block],
    shifts: &[u32],
    places: &[T],
    put: impl Fn(&T, u32) + Sync,
    workers: &Workers<'_>,
) -> Result<()> {
    workers.map_with(blocks.iter(), Vec::new, |found: &mut Vec<u32>, block| {
        found.clear();
        block.for_each(|lane, order, _| found.push(shifts[lane].wrapping_add(order as u32)));
        for (at, &place) in found.iter().enumerate() {
            prefetch(places, found.get(at + 24).map_or(0, |&later| later as usize));
            put(&places[place as usize], block.first_arrival + at as u32);
        }
        Ok(())
    })?;
    Ok(())
}
