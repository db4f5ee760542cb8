//! The programs and errors in calls, and which of them are common enough to follow.

use std::cmp::Reverse;

use hashbrown::HashMap;
use markov_archive::{CallTexts, Column, flags};
use markov_base::{Result, Workers};
use markov_classify::{Classifier, Scratch};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::loops::role;
use crate::view::View;

/// Topics counted at a time. Whatever is common outlasts the rare ones that make room for others.
const MOST_COUNTED: usize = 50_000;
/// No change in fewer runs could stand out from chance.
const LEAST_RUNS: u32 = 4;
/// Parts of a command that only dress it, and so join no pair.
const DRESSING: [&str; 3] = ["print", "redirect", "append"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Program,
    /// Two programs, one after the other in one command.
    Together,
    Error,
    /// A program that failed with no signature.
    Failure,
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["program", "together", "error", "failure"][self as usize]
    }

    fn most_followed(self) -> usize {
        [96, 48, 96, 24][self as usize]
    }

    pub fn is_error(self) -> bool {
        self >= Self::Error
    }

    pub fn key(self, name: &[u8]) -> u64 {
        xxh3_64_with_seed(name, self as u64)
    }
}

pub struct Topic {
    pub kind: Kind,
    pub name: Vec<u8>,
    /// In the sample.
    pub runs: u32,
    pub calls: u64,
    last_run: u32,
}

/// Reads calls by their position among the events.
pub struct CallReader<'a> {
    view: &'a View,
    texts: Option<([CallTexts<'a>; 3], &'a Classifier)>,
}

#[derive(Default)]
pub struct Buffers {
    classifier: Scratch,
    texts: [Vec<u8>; 2],
    previous: Vec<u8>,
}

impl<'a> CallReader<'a> {
    pub fn new(view: &'a View) -> Self {
        let columns = [Column::ToolName, Column::ToolInput, Column::ErrorSignature];
        let texts = view.details().map(|details| columns.map(|column| details.text_of(column)));
        Self { view, texts: texts.zip(view.namer()) }
    }

    /// `None` if the source does not say. A refusal is no failure of the agent's.
    pub fn has_failed(&self, position: usize) -> Option<bool> {
        let events = &self.view.archive().events;
        let bits = *events.flags.get(position)?;
        let is_check = self.view.roles()[usize::from(events.states[position])] & role::CHECK != 0;
        let has = |flag: u8| bits & flag != 0;
        let has_failed = has(flags::ERROR) || is_check && has(flags::CHECK_FAILED);
        (has(flags::ERROR_KNOWN) || is_check && has(flags::CHECK_KNOWN))
            .then_some(has_failed && !has(flags::EXCUSED))
    }

    /// Equal for calls that run the same programs.
    pub fn key(&self, position: usize, buffers: &mut Buffers) -> Option<u64> {
        let (([tools, inputs, _], _), spare) = (self.texts.as_ref()?, &mut buffers.texts[0]);
        let tool = xxh3_64_with_seed(tools.get(position, spare), 0);
        Some(xxh3_64_with_seed(inputs.get(position, spare), tool))
    }

    pub fn programs(&self, at: usize, buffers: &mut Buffers, mut visit: impl FnMut(Kind, &[u8])) {
        let Some(([tools, inputs, _], namer)) = &self.texts else { return };
        let Buffers { classifier, texts: [tool, input], previous } = buffers;
        previous.clear();
        namer.deeds(tools.get(at, tool), inputs.get(at, input), classifier, |program, action| {
            if program.is_empty() || program == &previous[..] || DRESSING.contains(&action) {
                return;
            }
            visit(Kind::Program, program);
            if !previous.is_empty() {
                previous.extend(b" && ".iter().chain(program));
                visit(Kind::Together, previous);
            }
            program.clone_into(previous);
        });
    }

    /// Of a call that has failed.
    pub fn error(&self, at: usize, buffers: &mut Buffers, visit: impl FnOnce(Kind, &[u8])) {
        let Some(([tools, inputs, signatures], namer)) = &self.texts else { return };
        let Buffers { classifier, texts: [tool, input], previous: spare } = buffers;
        let signature = signatures.get(at, spare);
        if !signature.is_empty() {
            return visit(Kind::Error, signature);
        }
        let program = namer.target(tools.get(at, tool), inputs.get(at, input), classifier).program;
        if !program.is_empty() {
            visit(Kind::Failure, program.as_bytes());
        }
    }
}

/// Those in the most runs of the sample, kind by kind. Dates play no part in the choice.
pub fn commonest(view: &View, sample: &[u32], workers: &Workers<'_>) -> Result<Vec<Topic>> {
    let (reader, mut buffers) = (CallReader::new(view), Buffers::default());
    let mut counted = HashMap::<u64, Topic>::new();
    for (run, last_run) in sample.iter().filter_map(|&at| view.run(at as usize)).zip(1..) {
        let mut count = |kind: Kind, name: &[u8]| {
            if counted.len() >= MOST_COUNTED {
                forget_the_rarer_half(&mut counted);
            }
            let new = || Topic { kind, name: name.into(), runs: 0, calls: 0, last_run: 0 };
            let topic = counted.entry(kind.key(name)).or_insert_with(new);
            topic.runs += u32::from(topic.last_run != last_run);
            (topic.calls, topic.last_run) = (topic.calls + 1, last_run);
        };
        for position in run.span() {
            reader.programs(position, &mut buffers, &mut count);
            if reader.has_failed(position) == Some(true) {
                reader.error(position, &mut buffers, &mut count);
            }
        }
        workers.checkpoint()?;
    }
    let mut topics: Vec<_> = counted.into_values().filter(|it| it.runs >= LEAST_RUNS).collect();
    topics.sort_unstable_by(|a, b| (a.kind, b.runs, &a.name).cmp(&(b.kind, a.runs, &b.name)));
    let mut taken = [0; 4];
    topics.retain(|topic| {
        taken[topic.kind as usize] += 1;
        taken[topic.kind as usize] <= topic.kind.most_followed()
    });
    Ok(topics)
}

fn forget_the_rarer_half(counted: &mut HashMap<u64, Topic>) {
    let mut ranks: Vec<_> = counted.iter().map(|(&key, it)| (Reverse(it.runs), key)).collect();
    let limit = *ranks.select_nth_unstable(MOST_COUNTED / 2).1;
    counted.retain(|&key, topic| (Reverse(topic.runs), key) < limit);
}
