//! Wall time, split into the model, each program, waiting for approval, and the user being away.

use std::ops::Range;

use hashbrown::HashMap;
use markov_archive::{CallPrograms, End, Turns, UNKNOWN};
use markov_base::{Result, Workers};
use markov_calls::Outcome;

use super::spells::{LONGEST_ATTENDED, LongestCall, ProgramTime, Spell, Use, summed};
use super::timeline::{Mark, Parts, Timeline};
use super::waiting::{Buffers, Natures, PATIENCE, Pace, asks_the_user};
use crate::view::{RunRef, View};

const NANOSECONDS: i64 = 1_000_000;
/// No sum of these overflows. A longer duration is a mistake.
const LONGEST_CALL: f64 = 1e10;

/// In milliseconds. With the programs' `running` and `waiting`, the parts sum to `wall`.
#[derive(Default)]
pub struct TimeSpent {
    pub parts: Parts,
    pub timed_runs: usize,
    pub programs: Vec<ProgramTime>,
}

/// By agent and turn.
type Replies<'a> = HashMap<(Option<&'a str>, u32), i64>;

struct Clock<'a> {
    view: &'a View,
    times: Option<&'a [Option<i64>]>,
    durations: Option<&'a [f64]>,
    turn_numbers: Option<&'a [u32]>,
    outcomes: Option<&'a [Option<Outcome>]>,
    turns: Option<&'a Turns>,
    programs: &'a CallPrograms,
    natures: Natures<'a>,
}

impl View {
    /// `None` if the calls' details were not kept.
    pub fn time_spent(&self, workers: &Workers<'_>) -> Result<Option<TimeSpent>> {
        let Some((details, namer)) = self.details().zip(self.namer()) else { return Ok(None) };
        let clock = Clock {
            view: self,
            times: details.times(),
            durations: details.durations_ms(),
            turn_numbers: details.turn_numbers(),
            outcomes: self.outcomes(),
            turns: self.turns()?,
            programs: details.programs(namer, workers)?,
            natures: Natures::new(details, namer),
        };
        let runs = self.rows().len();
        let parts = (0..runs).step_by(64).map(|first| first..runs.min(first + 64));
        let measure = |tally: &mut Tally, part: Range<usize>| {
            self.runs_in(part.clone()).zip(part).for_each(|(run, at)| clock.add(run, at, tally));
            Ok(())
        };
        let (mut spent, mut spells) = (TimeSpent::default(), Vec::new());
        for tally in workers.map_with(parts, Tally::default, measure)?.1 {
            spent.parts += tally.parts;
            spent.timed_runs += tally.timed_runs;
            spells.extend(tally.spells);
        }
        spells.sort_unstable();
        for own in spells.chunk_by(|a, b| a.program == b.program) {
            let name = clock.programs.names[own[0].program as usize].clone();
            spent.programs.push(summed(name, own, &mut spent.parts, |it| clock.described(it)));
        }
        Ok(Some(spent))
    }
}

#[derive(Default)]
struct Tally {
    parts: Parts,
    timed_runs: usize,
    spells: Vec<Spell>,
    timeline: Timeline,
    buffers: Buffers,
}

impl Clock<'_> {
    fn add(&self, run: RunRef<'_>, at: usize, tally: &mut Tally) {
        let Tally { parts, timed_runs, spells, timeline, buffers } = tally;
        let subagents = &self.view.archive().runs.subagents;
        let own = &subagents[subagents.partition_point(|it| (it.run as usize) < run.row())..];
        let own = own.iter().take_while(|it| it.run as usize == run.row());
        let own = own.map(|it| (Some(&*it.name), it.span.start as usize..it.span.end as usize));
        let (replies, delegated, prompts) = self.mark_turns(run, timeline);
        let spell = |position: usize, time, usage| {
            let program = self.programs.codes[position];
            Spell { program, time, run: at as u32, position: position as u32, usage }
        };
        for (agent, span) in std::iter::once((None, run.span())).chain(own) {
            for position in span.clone() {
                let (start, duration) = match (self.time(position), self.duration(position)) {
                    (Some(start), Some(duration)) => (start, duration),
                    (None, Some(duration)) => {
                        spells.push(spell(position, duration, Use::Unplaced));
                        continue;
                    }
                    (Some(time), None) => {
                        let has_ended = self.outcome(position) != Some(Outcome::Unanswered);
                        timeline.mark(time, if has_ended { Mark::Unmeasured } else { Mark::Reply });
                        continue;
                    }
                    (None, None) => continue,
                };
                let end = start + duration;
                let next_reply = self.turn(position).and_then(|it| replies.get(&(agent, it + 1)));
                let in_background =
                    next_reply.is_some_and(|&next| start < next && next + 1000 < end);
                let first_inside = delegated.get(delegated.partition_point(|&it| it <= start));
                let delegates = agent.is_none()
                    && first_inside.is_some_and(|&reply| reply <= end)
                    && self.natures.may_delegate(position, buffers);
                timeline.mark(start, Mark::Reply);
                if delegates {
                    timeline.mark(end, Mark::Reply);
                } else if !in_background {
                    timeline.call(position, self.ready(position..span.end, start, end), end);
                }
            }
        }
        let (before, may_be_attended) = (parts.wall, run.end() == End::Unknown);
        let first = spells.len();
        timeline.divide(parts, |position, time| {
            let usage = self.usage(position, time, may_be_attended, buffers);
            spells.push(spell(position, time, usage));
        });
        // One sure wait shows that this run asks for approval, and one prompt that nobody is there.
        let asks = spells[first..].iter().any(|it| it.usage == Use::Waiting);
        for spell in spells[first..].iter_mut().filter(|it| it.usage == Use::Doubtful) {
            match (asks, prompts) {
                (true, _) => spell.usage = Use::Likely,
                (false, 0 | 1) => spell.usage = Use::Running,
                _ => {}
            }
        }
        *timed_runs += usize::from(parts.wall > before);
    }

    /// Returns the time of each agent's each turn, those of sub-agents' turns in order, and the
    /// number of prompts.
    fn mark_turns(&self, run: RunRef<'_>, timeline: &mut Timeline) -> (Replies<'_>, Vec<i64>, u32) {
        let (mut replies, mut delegated, mut prompt) = (HashMap::new(), Vec::new(), None);
        let mut prompts = 0;
        for turn in self.turns.into_iter().flat_map(|turns| turns.of_run(run.row())) {
            let Some(time) = turn.time().map(|time| time / NANOSECONDS) else { continue };
            let agent = if turn.is_main() { None } else { turn.text("agent_id") };
            timeline.mark(time, Mark::Reply);
            replies.insert((agent, turn.number() as u32), time);
            if agent.is_some() {
                delegated.push(time);
            } else if std::mem::replace(&mut prompt, turn.whole("prompt")) != prompt {
                let written = turn.instant("prompted_at").map(|time| time / NANOSECONDS);
                timeline.mark(written.unwrap_or(time), Mark::Prompt);
                prompts += 1;
            }
        }
        delegated.sort_unstable();
        (replies, delegated, prompts)
    }

    /// A call is logged as soon as the model has written it, and may have to wait for the rest of
    /// the reply. `rest` starts with the call.
    fn ready(&self, rest: Range<usize>, start: i64, end: i64) -> i64 {
        let turn = self.turn(rest.start);
        let siblings = rest.take(64).take_while(|&at| turn.is_some() && self.turn(at) == turn);
        siblings.filter_map(|at| self.time(at)).filter(|&time| time < end).fold(start, i64::max)
    }

    fn usage(&self, position: usize, time: i64, is_attended: bool, buffers: &mut Buffers) -> Use {
        let program = &self.programs.names[self.programs.codes[position] as usize];
        match self.outcome(position) {
            _ if asks_the_user(program) => Use::Waiting,
            _ if time <= PATIENCE => Use::Running,
            Some(Outcome::Refused) => Use::Waiting,
            Some(Outcome::Timeout) => Use::Running,
            // Of a table's calls it is not known that a person could have been asked.
            _ if !is_attended || self.turn(position).is_none() => Use::Running,
            _ => match self.natures.pace(position, buffers) {
                Pace::Instant => Use::Waiting,
                Pace::Quick => Use::Likely,
                Pace::Brief => Use::Doubtful,
                Pace::Any if time > LONGEST_ATTENDED => Use::Left,
                Pace::Any => Use::Running,
            },
        }
    }

    fn time(&self, position: usize) -> Option<i64> {
        self.times?[position].map(|time| time / NANOSECONDS)
    }

    fn duration(&self, position: usize) -> Option<i64> {
        let duration = self.durations?[position];
        (0.0..LONGEST_CALL).contains(&duration).then(|| duration.round() as i64)
    }

    fn turn(&self, position: usize) -> Option<u32> {
        Some(self.turn_numbers?[position]).filter(|&turn| turn != UNKNOWN)
    }

    fn outcome(&self, position: usize) -> Option<Outcome> {
        self.outcomes?[position]
    }

    fn described(&self, spell: &Spell) -> Option<LongestCall> {
        let (run, position) = (spell.run as usize, spell.position as usize);
        let span = self.view.run(run)?.span();
        let step = span.contains(&position).then(|| position - span.start);
        Some(LongestCall { time: spell.time, run, step, input: self.natures.input(position) })
    }
}
