//! Has any thread decode any part, and any thread hand a share its chunks, in the order of the input.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use markov_base::gauge::alone;
use markov_base::parallel::lock;
use markov_base::{Fault, Result};
use markov_tables::Part;

use super::chunk::Chunk;
use super::dealt::{Before, Dealer, Dealing, Dealt, Flaw, Hand};
use super::decoder::ReadPass;
use super::parcel::Delivery;
use super::post::{Mail, Post};

/// What a segment weighs, with its id, keys and labels.
const SEGMENT_WEIGHT: usize = 4;
/// Few enough segments that they are still in the cache when their shares take them.
const ROUND: usize = SEGMENT_WEIGHT << 15;
/// Enough that a share's visit is worth fetching it.
const ROUND_A_SHARE: usize = SEGMENT_WEIGHT << 10;

pub type Parts<'a> = Box<dyn Iterator<Item = (usize, Result<Part<'a>>)> + Send + 'a>;

/// What one share does with its segments.
pub trait Taker: Send {
    fn take(&mut self, hand: &Hand<'_>) -> Result<(), Flaw>;
}

/// A chunk, and the part of its weight that falls to one reader.
#[derive(Clone, Default)]
struct Notice(Option<Arc<Dealt>>, usize);

impl Mail for Notice {
    fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    fn weight(&self) -> usize {
        self.1
    }

    fn clear(&mut self) {
        self.0 = None;
    }
}

struct Seat<T> {
    taker: T,
    before: Before,
    flaw: Option<Flaw>,
}

/// It sees every chunk in order, for what belongs to no run, and must be brief.
pub type Clerk<'a> = &'a mut (dyn FnMut(&Dealt) + Send);

pub struct Conveyor<'a, T> {
    dealing: Dealing<'a>,
    how: ReadPass<'a>,
    post: Post<Notice>,
    seats: Vec<Mutex<Seat<T>>>,
    clerk: Mutex<Clerk<'a>>,
    parts_sent: usize,
}

impl<'a, T: Taker> Conveyor<'a, T> {
    pub fn new(dealing: Dealing<'a>, how: ReadPass<'a>, takers: Vec<T>, clerk: Clerk<'a>) -> Self {
        let seat = |taker| Mutex::new(Seat { taker, before: Before::default(), flaw: None });
        // The user's function must not hear of calls past the first fault.
        let round = if how.classification.classifier().calls_back() {
            0
        } else {
            ROUND.max(ROUND_A_SHARE * takers.len())
        };
        let (post, seats) = (Post::new(takers.len() + 1, round), takers.into_iter().map(seat));
        Self { dealing, how, post, seats: seats.collect(), clerk: clerk.into(), parts_sent: 0 }
    }

    /// Each part comes with the number of its feed.
    pub fn decode(&mut self, parts: Parts<'_>) -> Result<()> {
        self.parts_sent += self.spread(parts, |(chunk, dealer), at, (number, part)| {
            chunk.decode(part?, &self.dealing.plan.feeds[number], self.how, |chunk| {
                self.send(at, Some(dealer.deal(chunk, (at, number), self.dealing)?))
            })
        })?;
        Ok(())
    }

    pub fn receive(&mut self, Delivery { states, parcels }: Delivery) -> Result<()> {
        let codes = self.how.classification.vocabulary().codes(&states)?;
        self.parts_sent += self.spread(parcels, |(chunk, dealer), at, (number, parcel)| {
            parcel.unpack(&self.dealing.plan.feeds[number], &codes, chunk);
            self.how.workers.advance(chunk.rows as u64);
            dealer.forget_labels();
            self.send(at, Some(dealer.deal(chunk, (at, number), self.dealing)?))
        })?;
        Ok(())
    }

    /// `sent` is how sending ended. Shares get only what came before its fault, so theirs is first.
    pub fn finish(self, sent: Result<()>) -> Result<Vec<T>> {
        let served = self.how.workers.map(0..=self.seats.len(), |reader| {
            self.serve(reader);
            Ok(())
        });
        if let Err(interruption) = served {
            return Err(sent.err().filter(|it| !it.is_stopped()).unwrap_or(interruption));
        }
        let (takers, flaws): (Vec<_>, Vec<_>) = (self.seats.into_iter())
            .map(|seat| seat.into_inner().unwrap_or_else(PoisonError::into_inner))
            .map(|seat| (seat.taker, seat.flaw))
            .unzip();
        match flaws.into_iter().flatten().min_by_key(|flaw| flaw.rank) {
            Some(flaw) => Err(flaw.fault),
            None => sent.map(|()| takers),
        }
    }

    /// Calls `work(memory, number, part)` for each part, and tells how many there were.
    fn spread<P: Send>(
        &self,
        parts: impl IntoIterator<Item = P, IntoIter: Send>,
        work: impl Fn(&mut (Chunk, Dealer), usize, P) -> Result<()> + Sync,
    ) -> Result<usize> {
        let parts = parts.into_iter().zip(self.parts_sent..);
        let (done, _) =
            self.how.workers.map_with(parts, Default::default, |memory, (part, at)| {
                self.post.attend(at, || work(memory, at, part).and_then(|()| self.send(at, None)))
            })?;
        Ok(done.len())
    }

    /// `None` ends a part.
    fn send(&self, part: usize, chunk: Option<Arc<Dealt>>) -> Result<()> {
        let (is_last, readers) = (chunk.is_none(), self.seats.len() + 1);
        let weight =
            chunk.as_ref().map_or(0, |it| it.segments.len() * SEGMENT_WEIGHT + it.rows / 8);
        let mut notices = vec![Notice(chunk, weight / readers + 1); readers];
        let is_due = self.post.send(part, &mut notices, is_last, self.how.workers)?;
        let are_sound = !is_due || (0..readers).all(|reader| self.serve(reader));
        if are_sound { Ok(()) } else { Err(Fault::stopped()) }
    }

    /// Empties the inbox of a share, or of the clerk after them. One that another thread holds is
    /// left for the next round. False once the share has a flaw.
    fn serve(&self, reader: usize) -> bool {
        let chunks = |take: &mut dyn FnMut(&Dealt)| {
            _ = self.post.collect(reader, |Notice(chunk, _)| {
                chunk.iter().for_each(|chunk| take(chunk));
                Ok(())
            });
        };
        let Some(seat) = self.seats.get(reader) else {
            self.hold(&self.clerk, reader)
                .into_iter()
                .for_each(|mut clerk| alone(|| chunks(&mut **clerk)));
            return true;
        };
        let Some(mut seat) = self.hold(seat, reader) else { return true };
        let Seat { taker, before, flaw } = &mut *seat;
        chunks(&mut |chunk| {
            let hand = Hand::new(chunk, reader, *before, self.dealing);
            if flaw.is_none() {
                *flaw = taker.take(&hand).err();
            }
            before.add(hand.feed.input.holds, chunk.rows);
        });
        flaw.is_none()
    }

    /// Waits for another thread only if so much is left for this reader that memory would grow.
    fn hold<'m, H>(&self, held: &'m Mutex<H>, reader: usize) -> Option<MutexGuard<'m, H>> {
        held.try_lock().ok().or_else(|| self.post.is_behind(reader).then(|| lock(held)))
    }
}
