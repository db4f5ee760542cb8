//! The time that each call had to itself, summed by program. Times are in milliseconds.

use super::timeline::Parts;

/// Whoever lets a call wait for longer has gone away.
pub const LONGEST_ATTENDED: i64 = 3_600_000;
/// A brief call was waiting if it took this many times its program's median, of enough calls.
const OUTLYING: i64 = 10;
const ENOUGH_CALLS: usize = 5;
/// A program can be quick if a tenth of its calls take no longer.
const QUICK: i64 = 1_000;

#[derive(Default)]
pub struct ProgramTime {
    pub name: String,
    /// Those whose duration is known.
    pub calls: usize,
    /// Those of them whose time is in `running` or `unplaced`.
    pub ran: usize,
    pub running: i64,
    /// In runs that have durations but no clock, and so no wall time.
    pub unplaced: i64,
    pub waiting: i64,
    pub waits: usize,
    /// Of the calls that did not wait: the median and the longest.
    pub median: Option<i64>,
    pub longest: Option<LongestCall>,
}

pub struct LongestCall {
    pub time: i64,
    pub run: usize,
    /// From 0; `None` for a sub-agent's.
    pub step: Option<usize>,
    pub input: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Running,
    /// Waiting, if its program is much quicker as a rule.
    Doubtful,
    /// Waiting, unless its program is never quick.
    Likely,
    Waiting,
    /// It has a duration but no time.
    Unplaced,
    /// Nobody would have let it run so long.
    Left,
}

/// One call's own time. The order of the fields is that in which they are sorted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spell {
    pub program: u32,
    pub time: i64,
    pub run: u32,
    pub position: u32,
    pub usage: Use,
}

/// `spells` are those of one program, the shortest first.
pub fn summed(
    name: String,
    spells: &[Spell],
    parts: &mut Parts,
    describe: impl Fn(&Spell) -> Option<LongestCall>,
) -> ProgramTime {
    let usual = (spells.len() >= ENOUGH_CALLS).then(|| spells[spells.len() / 2].time);
    let is_outlying = |time| usual.is_some_and(|usual| time > OUTLYING * usual);
    let can_be_quick = usual.is_none() || spells[spells.len() / 10].time <= QUICK;
    let has_waited = |spell: &Spell| match spell.usage {
        Use::Likely => can_be_quick || is_outlying(spell.time),
        Use::Doubtful => is_outlying(spell.time),
        usage => usage == Use::Waiting,
    };
    let mut program = ProgramTime { name, calls: spells.len(), ..ProgramTime::default() };
    let mut ran = Vec::new();
    for spell in spells {
        match spell.usage {
            Use::Left => parts.unexplained += spell.time,
            _ if has_waited(spell) => {
                program.waiting += spell.time.min(LONGEST_ATTENDED);
                parts.away += (spell.time - LONGEST_ATTENDED).max(0);
                program.waits += 1;
            }
            usage => {
                let is_placed = usage != Use::Unplaced;
                *(if is_placed { &mut program.running } else { &mut program.unplaced }) +=
                    spell.time;
                ran.push(spell);
            }
        }
    }
    let middle = |last: usize| (ran[last / 2].time + ran[last.div_ceil(2)].time) / 2;
    program.ran = ran.len();
    program.median = ran.len().checked_sub(1).map(middle);
    program.longest = ran.last().and_then(|it| describe(it));
    program
}
