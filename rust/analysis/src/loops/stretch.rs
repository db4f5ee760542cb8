//! Some successive steps of a run: one from a live agent, up to 64 from an archive.

use markov_archive::flags;
use markov_calls::outputs::{NOTHING, OPEN_ENDED};

use super::bits::{before, each};
use super::roles::role;

pub const LONGEST: usize = 64;

/// A hash of zero is unknown. Places past the stretch's length may hold anything.
pub struct StepColumns {
    pub states: [u16; LONGEST],
    pub roles: [u8; LONGEST],
    pub flags: [u8; LONGEST],
    pub calls: [u32; LONGEST],
    pub outputs: [u32; LONGEST],
    pub signatures: [u32; LONGEST],
}

impl Default for StepColumns {
    fn default() -> Self {
        Self {
            states: [0; LONGEST],
            roles: [0; LONGEST],
            flags: [0; LONGEST],
            calls: [0; LONGEST],
            outputs: [0; LONGEST],
            signatures: [0; LONGEST],
        }
    }
}

/// The steps with each quality, as bits. Which kind of step comes next cannot be predicted, so a
/// branch for each step would cost more than all the rest. A call that was refused or
/// cancelled never ran, so it has no role and has not failed.
#[derive(Clone, Copy)]
pub struct Stretch<'a> {
    pub of: &'a StepColumns,
    /// The number in the run of the first step.
    pub first: u32,
    pub len: u32,
    pub explores: u64,
    pub searches: u64,
    pub consults: u64,
    pub checks: u64,
    /// Every step with the role `change`.
    pub attempts: u64,
    /// Those that changed the work: a rejected edit does not, nor does tidying up, prose or a
    /// line for debugging.
    pub changes: u64,
    pub polls: u64,
    /// A search that finds nothing has not, whatever its exit code.
    pub failed: u64,
    /// Searches and explorations that failed or found nothing.
    pub misses: u64,
    /// Scripts that printed something, and neither passed nor failed.
    pub open_ended: u64,
    /// The first steps after the user has written.
    pub prompts: u64,
    pub excused: u64,
    /// Those of which it is known whether they failed.
    pub judged: u64,
    pub with_call: u64,
    pub with_output: u64,
}

impl<'a> Stretch<'a> {
    #[inline]
    pub fn new(of: &'a StepColumns, first: u32, len: u32) -> Self {
        let all = before(len);
        let flag = |bit| plane(&of.flags, bit) & all;
        // Only traces have these, so a table does not pay for them.
        let traced = [flags::EXCUSED, flags::AFTER_PROMPT, flags::CHECK_KNOWN, flags::CHECK_FAILED];
        let is_traced =
            of.flags.iter().fold(0, |any, bits| any | bits) & traced.iter().sum::<u8>() != 0;
        let [excused, prompts, searched, shows_failure] =
            if is_traced { traced.map(flag) } else { [0; 4] };
        let made = all & !excused;
        let of_role = |bit| plane(&of.roles, bit) & made;
        let (explores, searches) = (of_role(role::EXPLORE), of_role(role::SEARCH));
        let (checks, attempts) = (of_role(role::CHECK), of_role(role::CHANGE));
        let with_output = places(|at| of.outputs[at] != 0) & all;
        let looks = (explores | searches) & !(checks | attempts);
        // The two bits of a mark are both set for an aside.
        let [low, high] = match is_traced {
            true => [OPEN_ENDED, NOTHING].map(|bit| places(|at| of.outputs[at] & bit != 0)),
            false => [0; 2],
        };
        let (errors, empty) = (flag(flags::ERROR) & made, looks & high & !low);
        let failed = (errors & !empty) | (checks & shows_failure);
        Self {
            of,
            first,
            len,
            explores,
            searches,
            consults: of_role(role::KNOWLEDGE),
            checks,
            attempts,
            changes: attempts & !errors & !flag(flags::HOUSEKEEPING) & !(low & high),
            polls: flag(flags::POLLING) & made,
            failed,
            misses: (looks & failed) | (searches & empty),
            open_ended: checks & !failed & low & !high,
            prompts,
            excused,
            judged: flag(flags::ERROR_KNOWN) | (checks & searched),
            with_call: places(|at| of.calls[at] != 0) & all,
            with_output,
        }
    }

    /// Cuts it before each prompt. `visit` is told whether a part starts with one.
    #[inline(always)]
    pub fn each_part(&self, mut visit: impl FnMut(&Self, bool)) {
        if self.prompts == 0 {
            return visit(self, false);
        }
        let mut start = 0;
        for end in each(self.prompts & !1).chain([self.len]) {
            visit(&self.only(before(end) & !before(start)), self.prompts >> start & 1 != 0);
            start = end;
        }
    }

    /// The other steps lose their roles.
    fn only(&self, kept: u64) -> Self {
        Self {
            explores: self.explores & kept,
            searches: self.searches & kept,
            consults: self.consults & kept,
            checks: self.checks & kept,
            attempts: self.attempts & kept,
            changes: self.changes & kept,
            ..*self
        }
    }
}

/// The places of the bytes that have one bit set.
#[inline(always)]
fn plane(bytes: &[u8; LONGEST], bit: u8) -> u64 {
    let sixteens = bytes.as_chunks().0.iter().enumerate();
    sixteens.fold(0, |plane, (at, bytes)| plane | u64::from(of_sixteen(bytes, bit)) << (16 * at))
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn of_sixteen(bytes: &[u8; 16], bit: u8) -> u16 {
    use std::arch::x86_64::{_mm_cvtsi32_si128, _mm_loadu_si128, _mm_movemask_epi8, _mm_sll_epi16};

    // SAFETY: every x86-64 processor has SSE2, and the unaligned load reads exactly `bytes`.
    unsafe {
        let to_top = _mm_cvtsi32_si128(bit.leading_zeros() as i32);
        _mm_movemask_epi8(_mm_sll_epi16(_mm_loadu_si128(bytes.as_ptr().cast()), to_top)) as u16
    }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn of_sixteen(bytes: &[u8; 16], bit: u8) -> u16 {
    let of_eight = |word: &[u8; 8]| {
        let ones = (u64::from_le_bytes(*word) >> bit.trailing_zeros()) & 0x0101_0101_0101_0101;
        // The product gathers the lowest bit of each byte in the top byte.
        (ones.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u16
    };
    bytes.as_chunks().0.iter().rfold(0, |places, word| places << 8 | of_eight(word))
}

/// The places that pass a test.
#[inline(always)]
pub fn places(passes: impl Fn(usize) -> bool) -> u64 {
    let mut bytes = [0; LONGEST];
    for (at, byte) in bytes.iter_mut().enumerate() {
        *byte = u8::from(passes(at));
    }
    plane(&bytes, 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plane_has_the_places_of_a_bit() {
        for start in 0..=u8::MAX {
            let bytes = std::array::from_fn(|at| start.wrapping_add((at * at * 37 + at) as u8));
            for place in 0..8 {
                let set = (0..LONGEST).filter(|&at| bytes[at] >> place & 1 == 1);
                assert_eq!(plane(&bytes, 1 << place), set.map(|at| 1 << at).sum::<u64>());
            }
        }
    }
}
