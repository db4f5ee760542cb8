//! The one check that a lane's events arrive in their order.

use markov_base::memory::prefetch;
use markov_base::{Fault, quote};
use markov_tables::cells::OrderKind;

use super::chunk::Chunk;
use super::feed::Feed;
use super::refusal::Refusal;
use super::segment::Segment;

/// What a sink keeps for each lane. It is one record, so that a segment misses the cache once.
pub trait Track {
    /// How its events are ordered, once it has any, and the greatest value so far.
    fn reached(&self) -> (Option<OrderKind>, i64);

    fn extend(&mut self, segment: &Segment, kind: Option<OrderKind>);
}

/// A segment that repeats the greatest seq of its lane so far, or is ordered another way.
pub struct Clash {
    /// Its position among the chunk's lanes.
    pub at: usize,
    segment: Segment,
    is_repeat: bool,
}

impl Clash {
    pub fn fault(&self, feed: &Feed<'_>, chunk: &Chunk, id: &[u8]) -> Fault {
        let (run, seq) = (quote(id), self.segment.first);
        let refusal = if self.is_repeat {
            Refusal::RepeatedSeq { run, seq }
        } else {
            Refusal::TwoOrders { run }
        };
        feed.at(chunk.first_row + u64::from(self.segment.start), refusal)
    }
}

/// Extends each segment's track, calls `visit(position, track, segment)`, and tells whether all is
/// still in order. Once it is not, only sorting finds repeats, however rows were cut into segments.
pub fn follow<T: Track>(
    tracks: &mut [T],
    chunk: &Chunk,
    lanes: &[u32],
    in_order: bool,
    visit: impl FnMut(usize, &mut T, &Segment),
) -> Result<bool, Clash> {
    let kind = chunk.order_kind;
    match chunk.mixed.is_empty() {
        true => follow_each(tracks, chunk.segments.iter().copied(), lanes, kind, in_order, visit),
        false => follow_each(tracks, chunk.mixed.segments(), lanes, kind, in_order, visit),
    }
}

#[inline(never)]
fn follow_each<T: Track>(
    tracks: &mut [T],
    segments: impl Iterator<Item = Segment>,
    lanes: &[u32],
    kind: Option<OrderKind>,
    mut in_order: bool,
    mut visit: impl FnMut(usize, &mut T, &Segment),
) -> Result<bool, Clash> {
    for (at, (segment, &lane)) in segments.zip(lanes).enumerate() {
        prefetch(tracks, lanes.get(at + 32).map_or(0, |&later| later as usize));
        let track = &mut tracks[lane as usize];
        let (known_kind, greatest) = track.reached();
        let repeats = (kind == Some(OrderKind::Seq)) & in_order & (segment.first == greatest);
        if ((known_kind != kind) | repeats) & known_kind.is_some() {
            return Err(Clash { at, segment, is_repeat: known_kind == kind });
        }
        in_order &= segment.first >= greatest;
        track.extend(&segment, kind);
        visit(at, track, &segment);
    }
    Ok(in_order)
}
