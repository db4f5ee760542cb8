//! Puts one run together from its copies, slices and continuations, which come in order.

use hashbrown::{HashMap, HashSet};
use markov_calls::{Outcome, hash};

use crate::call::Call;
use crate::run::Run;
use crate::tokens::{Tokens, add_cost};
use crate::turn::{Happening, Moment, Turn};

pub struct Joining {
    pub run: Run,
    /// By key: where the calls are that have it.
    calls: HashMap<u64, Vec<usize>>,
    /// The fingerprints of the calls, for those that have one.
    prints: HashMap<u64, usize>,
    /// By [`identity`]: where a turn is, and what a moment's key has become.
    turns: HashMap<u64, usize>,
    moments: HashMap<u64, u64>,
    /// As in [`Links::open_calls`](crate::run::Links::open_calls).
    open_calls: HashMap<u64, u64>,
    of_turns: Tokens,
    last_prompt: Option<u64>,
    last_time: Option<i64>,
    is_out_of_order: bool,
}

/// What a part has in common with the run so far, and what it adds.
#[derive(Default)]
struct Overlap {
    repeats: bool,
    repeated_tokens: Tokens,
    repeated_cost: Option<f64>,
    adds: bool,
}

impl Joining {
    pub fn new(mut run: Run) -> Self {
        let calls = std::mem::take(&mut run.calls);
        let (turns, moments) = (std::mem::take(&mut run.turns), std::mem::take(&mut run.moments));
        let segment = run.links.segment;
        let mut joining = Self {
            open_calls: run.links.open_calls.drain(..).collect(),
            run,
            calls: HashMap::new(),
            prints: HashMap::new(),
            turns: HashMap::new(),
            moments: HashMap::new(),
            of_turns: Tokens::default(),
            last_prompt: None,
            last_time: None,
            is_out_of_order: false,
        };
        joining.last_time = times(&calls, &turns, &moments).max();
        moments.into_iter().for_each(|it| joining.push_moment(moment_identity(&it, segment), it));
        turns.into_iter().for_each(|it| joining.push_turn(turn_identity(&it, segment), it));
        calls.into_iter().for_each(|call| joining.push_call(call));
        joining
    }

    /// Adds whatever `part` has besides.
    pub fn absorb(&mut self, mut part: Run) {
        if part.links.trial.is_none() && self.holds(&part) {
            part.links.segment = self.run.links.segment;
        }
        let states_totals = [self.run.totals, part.totals] != [Tokens::default(); 2];
        let tokens = states_totals.then(|| (self.tokens(), part.tokens()));
        let is_next_segment = part.links.segment > self.run.links.segment;
        let had_calls = !part.calls.is_empty();
        let end = times(&part.calls, &part.turns, &part.moments).max();
        let ends_earlier = !is_next_segment && end.is_some() && end < self.last_time;

        self.take_late_results(&mut part);
        let mut overlap = Overlap::default();
        self.drop_known_calls(&mut part, is_next_segment, &mut overlap);
        let is_sequel = is_next_segment || had_calls && !overlap.repeats;
        self.append(&mut part, is_sequel, &mut overlap);
        self.last_time = self.last_time.max(end);

        let run = &mut self.run;
        let is_all_new = !overlap.repeats;
        if is_sequel || overlap.adds {
            // A part's figures cover what it repeats. Where that has none, the larger are taken.
            if let Some((before, stated)) = tokens {
                let can_add = is_all_new || overlap.repeated_tokens != Tokens::default();
                run.totals = match can_add && !part.links.totals_are_cumulative {
                    true => before.plus(stated.minus(overlap.repeated_tokens)),
                    false => std::cmp::max_by_key(before, stated, |tokens| tokens.input),
                };
            }
            run.besides = match is_all_new {
                true => run.besides.plus(part.besides),
                false => run.besides.max(part.besides),
            };
            match overlap.repeated_cost.or(is_all_new.then_some(0.0)) {
                Some(paid) => add_cost(&mut run.cost_usd, part.cost_usd.map(|it| it - paid)),
                None if part.cost_usd > run.cost_usd => run.cost_usd = part.cost_usd,
                None => {}
            }
            run.links.segment = part.links.segment;
        } else if tokens.is_some_and(|(before, _)| before == Tokens::default()) {
            run.totals = part.totals;
        }
        // How an earlier part ended is not how the run did.
        let status = part.exit_status.take();
        let tells_more = status.is_some() && (is_sequel || is_all_new && run.exit_status.is_none());
        if !ends_earlier && (overlap.adds || tells_more) {
            run.exit_status = status;
        }
        run.tells_interruptions |= part.tells_interruptions;
        run.tells_compactions |= part.tells_compactions;
        run.links.is_fork |= part.links.is_fork;
        fill_facts(run, part);
    }

    pub fn finish(mut self) -> Run {
        if self.is_out_of_order && self.run.links.segment == 0 {
            order_by_time(&mut self.run);
        }
        self.run
    }

    /// Whether the part is a copy of some of the run, as when one file has all attempts.
    fn holds(&self, part: &Run) -> bool {
        let is_known = |turn: &Turn| {
            let known = self.turns.get(&turn_identity(turn, self.run.links.segment));
            known.is_some_and(|&index| self.run.turns[index].tokens == turn.tokens)
        };
        match part.calls.is_empty() {
            true => !part.turns.is_empty() && part.turns.iter().all(is_known),
            false => part.calls.iter().all(|call| self.calls.contains_key(&call.key)),
        }
    }

    /// As [`Run::tokens`], without adding up all turns again for each part.
    fn tokens(&self) -> Tokens {
        self.run.totals.or(self.of_turns.plus(self.run.besides))
    }

    /// A session may be cut between a call and its result.
    fn take_late_results(&mut self, part: &mut Run) {
        for result in part.links.late_results.drain(..) {
            let places = self.open_calls.get(&result.key).and_then(|key| self.calls.get(key));
            let Some(&index) = places.and_then(|places| places.last()) else { continue };
            let call = &mut self.run.calls[index];
            if is_news(call, &result) {
                (call.is_error, call.exit_code) = (result.is_error, result.exit_code);
                (call.outcome, call.signs) = (result.outcome, result.signs);
                call.output_chars = call.output_chars.or(result.output_chars);
                call.ended_at(result.timestamp);
            }
        }
        self.open_calls.extend(part.links.open_calls.drain(..));
    }

    /// A later segment may number its calls anew, so there an equal key does not make a repeat.
    fn drop_known_calls(&mut self, part: &mut Run, is_next_segment: bool, overlap: &mut Overlap) {
        let mut used = HashMap::<u64, usize>::new();
        for call in std::mem::take(&mut part.calls) {
            let count = used.entry(call.key).or_default();
            let known = match is_next_segment || call.origin.is_some() {
                true => fingerprint(&call).and_then(|print| self.prints.get(&print)),
                false => self.calls.get(&call.key).and_then(|known| known.get(*count)),
            };
            let Some(known) = known.map(|&index| &mut self.run.calls[index]) else {
                part.calls.push(call);
                continue;
            };
            (*count, overlap.repeats) = (*count + 1, true);
            if is_news(known, &call) {
                *known = Call { turn: known.turn, prompt: known.prompt, ..call };
            }
        }
    }

    /// Moves the part's new moments, turns and calls to the run, under keys that it does not use.
    fn append(&mut self, part: &mut Run, is_sequel: bool, overlap: &mut Overlap) {
        let (segment, inherited) = (part.links.segment, self.last_prompt);
        let sizes = |run: &Run| (run.calls.len(), run.turns.len(), run.moments.len());
        let before = sizes(&self.run);
        let mut prompts = HashMap::new();
        for mut moment in std::mem::take(&mut part.moments) {
            let identity = moment_identity(&moment, segment);
            let known = self.moments.get(&identity).copied();
            let known = known.filter(|_| !is_sequel || moment.timestamp.is_some());
            let key = known.unwrap_or_else(|| unused_key(moment.key, self.run.moments.len()));
            prompts.insert(std::mem::replace(&mut moment.key, key), key);
            // What comes before the slice's first turn interrupts the last turn before the slice.
            let is_early = part.turns.first().is_none_or(|turn| moment.timestamp < turn.timestamp);
            if moment.what == Happening::Interruption
                && known.is_none()
                && is_early
                && moment.timestamp >= self.last_time
                && let Some(turn) = self.run.turns.last_mut().filter(|turn| turn.agent.is_none())
            {
                turn.is_interrupted = true;
            }
            if known.is_none() {
                self.push_moment(identity, moment);
            }
        }
        // A slice that starts in the middle of the work goes on with the prompt before it.
        let prompt = |key: Option<u64>| key.and_then(|it| prompts.get(&it).copied()).or(inherited);

        let with_new_calls: HashSet<_> = part.calls.iter().filter_map(|call| call.turn).collect();
        let mut turns = HashMap::new();
        for mut turn in std::mem::take(&mut part.turns) {
            let (identity, old_key) = (turn_identity(&turn, segment), turn.key);
            let may_repeat = turn.is_recognisable
                || !is_sequel
                || turn.timestamp.is_some() && !with_new_calls.contains(&old_key);
            if let Some(&index) = self.turns.get(&identity).filter(|_| may_repeat) {
                let known = &mut self.run.turns[index];
                turns.insert(old_key, known.key);
                overlap.repeats = true;
                overlap.repeated_tokens = overlap.repeated_tokens.plus(turn.tokens);
                add_cost(&mut overlap.repeated_cost, turn.cost_usd);
                self.of_turns = self.of_turns.plus(turn.tokens.minus(known.tokens));
                complete(known, &turn);
                continue;
            }
            if !turn.is_recognisable {
                turn.key = unused_key(old_key, self.run.turns.len());
            }
            turns.insert(old_key, turn.key);
            turn.prompt = prompt(turn.prompt);
            turn.model = turn.model.or_else(|| part.model.as_deref().map(Into::into));
            self.push_turn(identity, turn);
        }
        for mut call in std::mem::take(&mut part.calls) {
            call.turn = call.turn.and_then(|key| turns.get(&key).copied());
            call.prompt = prompt(call.prompt);
            self.push_call(call);
        }
        let run = &self.run;
        let added = times(&run.calls[before.0..], &run.turns[before.1..], &run.moments[before.2..]);
        self.is_out_of_order |= added.min().is_some_and(|first| Some(first) < self.last_time);
        overlap.adds = sizes(run) != before;
    }

    fn push_moment(&mut self, identity: u64, moment: Moment) {
        self.moments.insert(identity, moment.key);
        if moment.what == Happening::Prompt {
            self.last_prompt = Some(moment.key);
        }
        self.run.moments.push(moment);
    }

    fn push_turn(&mut self, identity: u64, turn: Turn) {
        self.turns.insert(identity, self.run.turns.len());
        self.of_turns = self.of_turns.plus(turn.tokens);
        self.run.turns.push(turn);
    }

    fn push_call(&mut self, call: Call) {
        let index = self.run.calls.len();
        self.calls.entry(call.key).or_default().push(index);
        self.prints.extend(fingerprint(&call).map(|print| (print, index)));
        self.run.calls.push(call);
    }
}

fn times<'a>(
    calls: &'a [Call],
    turns: &'a [Turn],
    moments: &'a [Moment],
) -> impl Iterator<Item = i64> + 'a {
    let of_turns = turns.iter().map(|turn| turn.timestamp);
    let of_moments = moments.iter().map(|moment| moment.timestamp);
    calls.iter().map(|call| call.timestamp).chain(of_turns).chain(of_moments).flatten()
}

/// Whether another record of a call has its end: a result, or that background work failed.
fn is_news(known: &Call, other: &Call) -> bool {
    let is_open = |call: &Call| call.outcome == Some(Outcome::Unanswered);
    is_open(known) && !is_open(other)
        || known.is_error == Some(false) && other.is_error == Some(true)
}

/// Unlike the key, it differs when a command is run again under the same id.
fn fingerprint(call: &Call) -> Option<u64> {
    call.origin.or_else(|| call.timestamp.map(|time| identity(call.key, Some(time), 0)))
}

/// A key may be a mere position in its file, so the time, or else the segment, has to agree too.
fn identity(key: u64, time: Option<i64>, segment: usize) -> u64 {
    hash(&[&key.to_le_bytes(), &time.unwrap_or(segment as i64).to_le_bytes()])
}

fn turn_identity(turn: &Turn, segment: usize) -> u64 {
    if turn.is_recognisable { turn.key } else { identity(turn.key, turn.timestamp, segment) }
}

fn moment_identity(moment: &Moment, segment: usize) -> u64 {
    identity(moment.key.rotate_left(2) ^ moment.what as u64, moment.timestamp, segment)
}

/// For an item that is to stand at `position` in a run that has keys of its own.
pub fn unused_key(key: u64, position: usize) -> u64 {
    hash(&[&key.to_le_bytes(), &position.to_le_bytes(), b"moved"])
}

/// One record of a turn may have been saved before the turn was over.
pub fn complete(turn: &mut Turn, other: &Turn) {
    turn.tokens = turn.tokens.max(other.tokens);
    turn.cost_usd = turn.cost_usd.or(other.cost_usd);
    turn.prompt_chars = turn.prompt_chars.or(other.prompt_chars);
    turn.reply_chars = turn.reply_chars.max(other.reply_chars);
    turn.is_interrupted |= other.is_interrupted;
    turn.follows_compaction |= other.follows_compaction;
}

/// Only where all have a time. Equal times keep their order.
pub fn order_by_time(run: &mut Run) {
    fn sort<T>(items: &mut [T], time: impl Fn(&T) -> Option<i64>) {
        if items.iter().all(|item| time(item).is_some()) {
            items.sort_by_key(time);
        }
    }
    sort(&mut run.calls, |call| call.timestamp);
    sort(&mut run.turns, |turn| turn.timestamp);
    sort(&mut run.moments, |moment| moment.timestamp);
}

/// Takes from another format's record of the run what this one lacks.
pub fn fill_gaps(run: &mut Run, mut other: Run) {
    if run.tokens() == Tokens::default() {
        run.totals = other.tokens();
    }
    run.exit_status = run.exit_status.take().or(other.exit_status.take());
    fill_facts(run, other);
}

fn fill_facts(run: &mut Run, other: Run) {
    if run.links.trial.is_none() && other.links.trial.is_some() {
        (run.links.trial, run.name) = (other.links.trial, other.name);
    }
    run.started = run.started.into_iter().chain(other.started).min();
    run.project = run.project.take().or(other.project);
    run.agent_version = run.agent_version.take().or(other.agent_version);
    run.submission = run.submission.or(other.submission);
    run.model = run.model.take().or(other.model);
    run.task = run.task.take().or(other.task);
    run.passed = run.passed.or(other.passed);
    run.score = run.score.or(other.score);
    run.cost_usd = run.cost_usd.or(other.cost_usd);
}
