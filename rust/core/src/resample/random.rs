//! Seeded random numbers that are the same on every machine.

/// The wyrand generator: a counter, scrambled by one wide multiplication.
pub struct Random(u64);

impl Random {
    /// The stream of one replicate.
    pub fn new(seed: u64, replicate: u64) -> Self {
        Self(scrambled(scrambled(seed).wrapping_add(replicate)))
    }

    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x2d35_8dcc_aa6c_78a5);
        let (high, low) = wide_product(self.0, self.0 ^ 0x8bb8_4b93_962e_acc9);
        high ^ low
    }

    /// Two numbers under `bound`: the first digits of a random fraction in that base. No pair's
    /// chance is out by more than 2⁻⁶⁴.
    #[inline]
    pub fn two_below(&mut self, bound: usize) -> [usize; 2] {
        let (first, rest) = wide_product(self.bits(), bound as u64);
        [first as usize, wide_product(rest, bound as u64).0 as usize]
    }
}

#[inline]
fn wide_product(a: u64, b: u64) -> (u64, u64) {
    let product = u128::from(a) * u128::from(b);
    ((product >> 64) as u64, product as u64)
}

/// SplitMix64's step, which sends neighbouring seeds far apart.
fn scrambled(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}
