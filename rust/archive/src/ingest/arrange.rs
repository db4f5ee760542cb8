//! Finds the order that puts each lane's events side by side and in sequence, within one share.

use markov_base::ahead;
use markov_base::memory::reserved;
use markov_tables::cells::OrderKind;

use super::dealt::{Flaw, Hand};
use super::segment::Segment;
use super::track::{Reached, Track, follow};

const HOLE: u32 = u32::MAX;
const LISTED: u32 = 1 << 31;

/// How many events a lane has, and the range of their order values.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Extent {
    least_order: i64,
    greatest_order: i64,
    len: u32,
    first_arrival: u32,
    order_kind: Option<OrderKind>,
    is_in_order: bool,
}

impl Extent {
    const EMPTY: Self = Self {
        least_order: i64::MAX,
        greatest_order: i64::MIN,
        len: 0,
        first_arrival: HOLE,
        order_kind: None,
        is_in_order: true,
    };

    fn is_dense(&self) -> bool {
        self.len == 0 || self.greatest_order.abs_diff(self.least_order) == u64::from(self.len) - 1
    }
}

impl Track for Extent {
    #[inline(always)]
    fn reached(&self) -> Reached {
        let Self { order_kind, greatest_order, is_in_order, .. } = *self;
        Reached { order_kind, greatest_order, is_in_order }
    }
}

/// A segment, as kept. With [`LISTED`] set in `len`, `first` is a position in the list of values.
#[repr(C, packed(4))]
struct Stretch {
    first: i64,
    lane: u32,
    len: u32,
    arrival: u32,
}

/// A segment of one row with a small order value. Its row is one of its chunk.
struct Single {
    lane: u32,
    order: u16,
    row: u16,
}

/// A seq that a lane has twice, and the arrival of the second.
pub struct Repeat {
    pub lane: u32,
    pub seq: i64,
    pub arrival: u32,
}

/// Every event's lane, order value and arrival, which is its number in the whole input.
#[derive(Default)]
pub struct Arrived {
    /// By lane.
    extents: Vec<Extent>,
    /// Whether any lane's events are apart or out of order.
    is_scattered: bool,
    stretches: Vec<Stretch>,
    listed_order: Vec<i64>,
    singles: Vec<Single>,
    /// For each chunk of singles, the position of its first and the arrival of its first row.
    bases: Vec<(usize, u32)>,
    expected: usize,
}

/// The arrivals of a share's events, lane after lane, and where each lane starts and the last ends.
pub struct Arranged(Vec<u32>, Vec<u32>);

impl Arranged {
    #[inline]
    pub fn of(&self, lane: u32) -> &[u32] {
        &self.0[self.1[lane as usize] as usize..self.1[lane as usize + 1] as usize]
    }
}

impl Arrived {
    pub fn expecting(events: usize) -> Self {
        Self { expected: events, ..Self::default() }
    }

    /// The share has `count` lanes by now.
    pub fn add(&mut self, hand: &Hand<'_>, lanes: &[u32], count: usize) -> Result<(), Flaw> {
        let (chunk, first_arrival) = (hand.chunk, hand.before.events as u32);
        let kind = chunk.order_kind.unwrap_or(OrderKind::Rows);
        let may_be_single = chunk.segments.len() * 2 > chunk.rows;
        self.extents.resize(count, Extent::EMPTY);
        let mut is_scattered = false;
        follow(&mut self.extents, hand, lanes, |_, extent, segment, is_in_order| {
            let arrival = first_arrival + segment.start;
            extent.first_arrival = extent.first_arrival.min(arrival);
            is_scattered |= !is_in_order | (arrival != extent.first_arrival + extent.len);
            extent.least_order = extent.least_order.min(segment.first);
            extent.greatest_order = extent.greatest_order.max(segment.last);
            (extent.order_kind, extent.is_in_order) = (Some(kind), is_in_order);
            extent.len += segment.len;
            Ok(())
        })?;
        self.is_scattered |= is_scattered;
        if may_be_single && kind != OrderKind::Rows && self.add_singles(hand, lanes) {
            return Ok(());
        }
        for (at, (segment, &lane)) in hand.segments.iter().zip(lanes).enumerate() {
            let (Segment { mut first, mut len, .. }, arrival) =
                (*segment, first_arrival + segment.start);
            if kind == OrderKind::Rows {
                first = arrival.into();
            } else if !segment.is_consecutive(kind) {
                (first, len) = (self.listed_order.len() as i64, len | LISTED);
                self.listed_order.extend_from_slice(hand.order_of(at));
            }
            self.stretches.push(Stretch { first, lane, len, arrival });
        }
        Ok(())
    }

    /// False, and does nothing, unless every segment is a [`Single`].
    fn add_singles(&mut self, hand: &Hand<'_>, lanes: &[u32]) -> bool {
        let fits = |it: &Segment| (it.len == 1) & u16::try_from(it.first).is_ok();
        if hand.chunk.rows > u16::MAX.into()
            || !hand.segments.iter().fold(true, |all, it| all & fits(it))
        {
            return false;
        }
        if self.singles.capacity() == 0 {
            self.singles = reserved(self.expected);
        }
        self.bases.push((self.singles.len(), hand.before.events as u32));
        let single = |(it, &lane): (&Segment, &u32)| Single {
            lane,
            order: it.first as u16,
            row: it.start as u16,
        };
        self.singles.extend(hand.segments.iter().zip(lanes).map(single));
        true
    }

    #[inline]
    pub fn len_of(&self, lane: u32) -> u32 {
        self.extents.get(lane as usize).map_or(0, |extent| extent.len)
    }

    /// Whether every event arrived at its position, if each lane has this `start`.
    pub fn is_in_place(&self, start: impl Fn(u32) -> u32) -> bool {
        let is_there = |(it, lane): (&Extent, u32)| it.len == 0 || it.first_arrival == start(lane);
        !self.is_scattered && self.extents.iter().zip(0..).all(is_there)
    }

    /// The share has `count` lanes. Fails with the first lane that has a repeat, and its least.
    pub fn arrange(mut self, count: usize) -> Result<Arranged, Repeat> {
        self.extents.resize(count, Extent::EMPTY);
        let mut starts = vec![0];
        self.extents.iter().for_each(|extent| starts.push(starts[starts.len() - 1] + extent.len));
        // Two events in one place leave another place empty, and sorting finds out which they are.
        let arrivals = self.scatter(&starts).map_or_else(|| self.sort(&starts), Ok)?;
        Ok(Arranged(arrivals, starts))
    }

    /// Calls `visit(lane, order, arrival)` for each event.
    #[inline(always)]
    fn for_each(&self, mut visit: impl FnMut(usize, i64, u32)) {
        for (singles, base) in self.singles() {
            singles
                .iter()
                .for_each(|it| visit(it.lane as usize, it.order.into(), base + u32::from(it.row)));
        }
        self.for_each_of_stretches(visit);
    }

    fn singles(&self) -> impl Iterator<Item = (&[Single], u32)> {
        let ends = self.bases.iter().skip(1).map(|it| it.0).chain([self.singles.len()]);
        self.bases.iter().zip(ends).map(|(&(first, base), end)| (&self.singles[first..end], base))
    }

    #[inline(always)]
    fn for_each_of_stretches(&self, mut visit: impl FnMut(usize, i64, u32)) {
        for &Stretch { first, lane, len, arrival } in &self.stretches {
            for step in 0..len & !LISTED {
                let at = first + i64::from(step);
                let order = if len & LISTED == 0 { at } else { self.listed_order[at as usize] };
                visit(lane as usize, order, arrival + step);
            }
        }
    }

    /// Where no lane has a gap, an event's place is its order value plus its lane's shift.
    fn scatter(&self, starts: &[u32]) -> Option<Vec<u32>> {
        if !self.extents.iter().all(Extent::is_dense) {
            return None;
        }
        let shift = |(&start, it): (&u32, &Extent)| start.wrapping_sub(it.least_order as u32);
        let shifts = Vec::from_iter(starts.iter().zip(&self.extents).map(shift));
        let mut places = vec![HOLE; starts[self.extents.len()] as usize];
        for (singles, base) in self.singles() {
            let place = |it: &Single| shifts[it.lane as usize].wrapping_add(it.order.into());
            ahead::in_two_steps(singles, place, |it, at| {
                places[at as usize] = base + u32::from(it.row)
            });
        }
        self.for_each_of_stretches(|lane, order, arrival| {
            places[shifts[lane].wrapping_add(order as u32) as usize] = arrival;
        });
        (!places.contains(&HOLE)).then_some(places)
    }

    fn sort(&self, starts: &[u32]) -> Result<Vec<u32>, Repeat> {
        let mut events = vec![(0, 0); starts[self.extents.len()] as usize];
        let mut next = starts.to_vec();
        self.for_each(|lane, order, arrival| {
            events[next[lane] as usize] = (order, arrival);
            next[lane] += 1;
        });
        for ((span, extent), lane) in starts.windows(2).zip(&self.extents).zip(0..) {
            let own = &mut events[span[0] as usize..span[1] as usize];
            own.sort_unstable();
            if extent.order_kind == Some(OrderKind::Seq)
                && let Some(pair) = own.windows(2).find(|pair| pair[0].0 == pair[1].0)
            {
                return Err(Repeat { lane, seq: pair[1].0, arrival: pair[1].1 });
            }
        }
        Ok(events.iter().map(|&(_, arrival)| arrival).collect())
    }
}
