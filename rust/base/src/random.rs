//! Seeded chance. Each stream has its own generator, so the thread count never changes a result.

use rand_core::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use xxhash_rust::xxh3::xxh3_64_with_seed;

#[inline]
pub fn generator(seed: u64, stream: u64) -> Pcg64Mcg {
    Pcg64Mcg::seed_from_u64(xxh3_64_with_seed(&stream.to_le_bytes(), seed))
}

/// Uniform to within `limit` parts in 2^64.
#[inline]
pub fn below(random: &mut Pcg64Mcg, limit: usize) -> usize {
    ((u128::from(random.next_u64()) * limit as u128) >> 64) as usize
}

/// The numbers below `count`, in a random order.
pub fn shuffled(count: u32, seed: u64) -> Vec<u32> {
    let (mut random, mut numbers) = (generator(seed, u64::MAX), Vec::from_iter(0..count));
    (1..numbers.len()).rev().for_each(|last| numbers.swap(last, below(&mut random, last + 1)));
    numbers
}
