//! Sets of steps within a stretch, as bits: the lowest is the earliest step.

/// The places in a set, earliest first.
#[inline]
pub fn each(mut set: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let place = (set != 0).then(|| set.trailing_zeros());
        set &= set.wrapping_sub(1);
        place
    })
}

/// The places before `place`, which may be 64.
#[inline]
pub fn before(place: u32) -> u64 {
    !u64::MAX.unbounded_shl(place)
}

/// Of a set of steps that grows a stretch at a time, the latest.
#[derive(Clone, Copy, Default)]
pub struct Latest(u32);

impl Latest {
    /// One past the latest step, or 0, if `set` were added for a stretch that begins at `first`.
    #[inline]
    pub fn with(self, set: u64, first: u32) -> u32 {
        if set == 0 { self.0 } else { first + 64 - set.leading_zeros() }
    }

    #[inline]
    pub fn add(&mut self, set: u64, first: u32) {
        self.0 = self.with(set, first);
    }
}

/// Finds what comes next after a lead, across stretches.
#[derive(Clone, Copy, Default)]
pub struct Follower {
    /// The latest stop so far was a lead.
    pub is_waiting: bool,
}

impl Follower {
    /// The `stops` for which the stop before is one of the `leads`. Leads are stops too.
    #[inline]
    pub fn follow(&mut self, leads: u64, stops: u64) -> u64 {
        // Adding one after a lead carries through the steps that are no stops, up to the next.
        let followers = (leads << 1 | u64::from(self.is_waiting)).wrapping_add(!stops) & stops;
        self.is_waiting = if stops == 0 { self.is_waiting } else { leads > stops & !leads };
        followers
    }
}
