//! Sorts the positions of keys by the shares that they fall to.

use markov_base::ahead;

use super::index::{Words, share_of};

/// More than this, and writing to all of them at once no longer stays in the cache.
pub const MOST_SHARES: usize = 256;

#[derive(Default)]
pub struct Picks {
    /// Share after share, each one's ascending.
    pub all: Vec<u32>,
    /// Where each share's start, and the last one's end.
    bounds: Vec<usize>,
    owners: Vec<u8>,
    places: Vec<u32>,
}

impl Picks {
    #[inline]
    pub fn deal(&mut self, keys: impl Iterator<Item = Words>, shares: usize) {
        self.owners.clear();
        self.owners.extend(keys.map(|key| share_of(key, shares) as u8));
        self.sort(shares);
    }

    #[inline]
    pub fn range(&self, share: usize) -> std::ops::Range<usize> {
        self.bounds[share]..self.bounds[share + 1]
    }

    #[inline]
    pub fn of(&self, share: usize) -> &[u32] {
        &self.all[self.range(share)]
    }

    fn sort(&mut self, shares: usize) {
        let (mut counts, mut starts) = ([0; MOST_SHARES], [0; MOST_SHARES]);
        self.places.resize(self.owners.len(), 0);
        self.all.resize(self.owners.len(), 0);
        let (places, all) = (&mut self.places[..], &mut self.all[..]);
        ahead::for_each(&self.owners, |at, share| {
            places[at] = counts[usize::from(share)];
            counts[usize::from(share)] += 1;
        });
        self.bounds.clear();
        self.bounds.push(0);
        for share in 0..shares {
            starts[share] = self.bounds[share] as u32;
            self.bounds.push(self.bounds[share] + counts[share] as usize);
        }
        let owners = places.iter_mut().zip(&self.owners);
        owners.for_each(|(place, &share)| *place += starts[usize::from(share)]);
        ahead::for_each(places, |at, place| all[place as usize] = at as u32);
    }
}
