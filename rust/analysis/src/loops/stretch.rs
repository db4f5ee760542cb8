//! Some successive steps of a run: one from a live agent, up to 64 from an archive.

use markov_archive::flags;

use super::bits::before;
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
/// branch for each step would cost more than all the rest.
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
    /// Those that changed the work: a rejected edit does not, nor does tidying up.
    pub changes: u64,
    pub polls: u64,
    pub failed: u64,
    /// Those of which it is known whether they failed.
    pub judged: u64,
    pub with_call: u64,
    pub with_output: u64,
}

impl<'a> Stretch<'a> {
    #[inline]
    pub fn new(of: &'a StepColumns, first: u32, len: u32) -> Self {
        let all = before(len);
        let (checks, attempts) =
            (plane(&of.roles, role::CHECK) & all, plane(&of.roles, role::CHANGE) & all);
        let errors = plane(&of.flags, flags::ERROR) & all;
        Self {
            of,
            first,
            len,
            explores: plane(&of.roles, role::EXPLORE) & all,
            searches: plane(&of.roles, role::SEARCH) & all,
            consults: plane(&of.roles, role::KNOWLEDGE) & all,
            checks,
            attempts,
            changes: attempts & !errors & !plane(&of.flags, flags::HOUSEKEEPING),
            polls: plane(&of.flags, flags::POLLING) & all,
            failed: errors | (checks & plane(&of.flags, flags::CHECK_FAILED)),
            judged: (plane(&of.flags, flags::ERROR_KNOWN) & all)
                | (checks & plane(&of.flags, flags::CHECK_KNOWN)),
            with_call: places(|at| of.calls[at] != 0) & all,
            with_output: places(|at| of.outputs[at] != 0) & all,
        }
    }
}

/// The places of the bytes that have one bit set.
#[inline(always)]
fn plane(bytes: &[u8; LONGEST], bit: u8) -> u64 {
    let mut plane = 0;
    for (at, &word) in bytes.as_chunks().0.iter().enumerate() {
        let ones = (u64::from_le_bytes(word) >> bit.trailing_zeros()) & 0x0101_0101_0101_0101;
        // The product gathers the lowest bit of each byte in the top byte.
        plane |= (ones.wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * at);
    }
    plane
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
