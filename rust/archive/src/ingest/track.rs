//! The one check that a lane's events arrive in their order.

use markov_base::memory::prefetch;
use markov_base::quote;
use markov_tables::cells::OrderKind;

use super::dealt::{Check, Flaw, Hand};
use super::refusal::Refusal;
use super::segment::Segment;

/// How far a lane's events have got.
#[derive(Clone, Copy)]
pub struct Reached {
    /// `None` until it has an event.
    pub order_kind: Option<OrderKind>,
    pub greatest_order: i64,
    /// Once it is not, only sorting finds repeats, however rows were cut into segments.
    pub is_in_order: bool,
}

/// What a sink keeps for each lane. It is one record, so that a segment misses the cache once.
pub trait Track {
    fn reached(&self) -> Reached;
}

/// Calls `extend(at, track, segment, is_in_order)` for each of the hand's segments, unless it
/// repeats the greatest seq of its lane so far or is ordered another way. Rows that only their
/// place orders get that as their order value.
#[inline(always)]
pub fn follow<T: Track>(
    tracks: &mut [T],
    hand: &Hand<'_>,
    lanes: &[u32],
    mut extend: impl FnMut(usize, &mut T, &Segment, bool) -> Result<(), Flaw>,
) -> Result<(), Flaw> {
    let (kind, first_arrival) = (hand.chunk.order_kind, hand.before.events as i64);
    for (at, (&segment, &lane)) in hand.segments.iter().zip(lanes).enumerate() {
        prefetch(tracks, lanes.get(at + 16).map_or(0, |&later| later as usize));
        prefetch(hand.segments, at + 32);
        let (track, mut segment) = (&mut tracks[lane as usize], segment);
        if kind == Some(OrderKind::Rows) {
            segment.first = first_arrival + i64::from(segment.start);
            segment.last = segment.first + i64::from(segment.len) - 1;
        }
        let Reached { order_kind, greatest_order, is_in_order } = track.reached();
        let repeats =
            (kind == Some(OrderKind::Seq)) & is_in_order & (segment.first == greatest_order);
        if ((order_kind != kind) | repeats) & order_kind.is_some() {
            return Err(clash(hand, at, order_kind == kind));
        }
        extend(at, track, &segment, is_in_order & (segment.first >= greatest_order))?;
    }
    Ok(())
}

#[cold]
fn clash(hand: &Hand<'_>, at: usize, is_repeat: bool) -> Flaw {
    let (run, seq) = (quote(hand.id(at)), hand.segments[at].first);
    let refusal =
        if is_repeat { Refusal::RepeatedSeq { run, seq } } else { Refusal::TwoOrders { run } };
    hand.flaw_at(Check::Order, at, refusal)
}
