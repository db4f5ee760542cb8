//! One live session, as a hook carries it from each of its processes to the next.

use markov_archive::flags;
use markov_base::{Result, message};
use markov_calls::{Outcome, call_hash, known_hash, outputs};
use markov_classify::{Classifier, Scratch};
use markov_traces::Call;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::watch::{Step, Watch};
use crate::loops::stretch::StepColumns;
use crate::loops::{LoopKind, Roles};

/// A state with any other tag is taken for none. Hashes of calls may change between releases.
const TAG: &str = concat!("guard 1 of ", env!("CARGO_PKG_VERSION"));
/// A longer name is left out whole, since a secret that is cut cannot be masked.
const LONGEST_NAME: usize = 200;

/// The steps since the last prompt, and each one's program and path. No command or output is kept.
type State = (Vec<Step>, Vec<String>);

/// A call that has ended, classified.
pub struct Arrival {
    step: Step,
    name: String,
    tool: String,
    input: String,
    error: Option<String>,
}

/// What to tell the agent.
#[derive(Serialize)]
pub struct Notice {
    pub kind: &'static str,
    /// Of a failure loop its laps, and otherwise how often this call has been made.
    pub times: usize,
    pub tool: String,
    pub input: String,
    pub has_failed: bool,
    pub error: Option<String>,
    /// The changes made in a failure loop, or the calls between repeats, each with its count.
    pub tried: Vec<(String, usize)>,
}

impl Arrival {
    pub fn new(call: &Call, classifier: &Classifier, roles: &Roles) -> Result<Self> {
        let (tool, input, scratch) = (call.tool(), call.input(), &mut Scratch::default());
        let reason = classifier.reason(tool, input, scratch, false)?;
        let target = classifier.target(tool, input, scratch);
        let words = [Some(target.program), target.path].into_iter().flatten();
        let name = Vec::from_iter(words.filter(|word| word.len() <= LONGEST_NAME)).join(" ");
        let signs = call.signs.as_ref();
        let error = signs.and_then(|signs| signs.signature.clone());
        let answers = [
            (flags::ERROR_KNOWN, call.is_error.is_some()),
            (flags::ERROR, call.is_error == Some(true)),
            (flags::CHECK_KNOWN, signs.is_some()),
            (flags::CHECK_FAILED, signs.is_some_and(|signs| signs.check_failed)),
            (flags::EXCUSED, call.outcome.is_some_and(Outcome::is_excused)),
        ];
        let step = Step {
            state: xxh3_64(reason.state.as_bytes()) as u16,
            roles: roles.of(&reason.state),
            flags: answers.iter().fold(reason.traits, |all, &(bit, is)| all | (bit * u8::from(is))),
            call: call_hash(tool)(input),
            output: signs.map_or(0, |signs| outputs::key(signs.hash.to_string().as_bytes())),
            signature: error.as_ref().map_or(0, |error| known_hash(xxh3_64(error.as_bytes()))),
        };
        let [tool, input] = [tool, input].map(|text| String::from_utf8_lossy(text).into_owned());
        Ok(Self { step, name, tool, input, error })
    }

    /// The session's next state, and a warning if one is due. A damaged state counts as empty.
    pub fn after(&self, state: &[u8]) -> Result<(Vec<u8>, Option<Notice>)> {
        let (known, mut names): State = message::decode(TAG, state).unwrap_or_default();
        let mut watch = Watch::default();
        watch.restart(&known);
        let lap = watch.observe(self.step).filter(|lap| lap.is_spoken());
        let steps = watch.steps();
        names.push(self.name.clone());
        let names = &names[names.len().saturating_sub(steps.len())..];
        let notice = lap.map(|lap| {
            let since = steps.len() - lap.steps as usize;
            self.notice(lap.kind, lap.laps, &steps[since..], &names[since..])
        });
        Ok((message::encode(TAG, &(steps, names))?, notice))
    }

    fn notice(&self, kind: LoopKind, laps: u32, steps: &[Step], names: &[String]) -> Notice {
        let (mut columns, is_repair) = (StepColumns::default(), kind == LoopKind::Failure);
        let mut tried: Vec<(String, usize)> = Vec::new();
        for (&step, name) in steps.iter().zip(names) {
            let is_tried = match is_repair {
                true => step.alone(&mut columns, 0).changes != 0,
                false => step != self.step,
            };
            if is_tried && !name.is_empty() {
                match tried.iter_mut().find(|(known, _)| known == name) {
                    Some((_, count)) => *count += 1,
                    None => tried.push((name.clone(), 1)),
                }
            }
        }
        let repeats = steps.iter().filter(|&&step| step == self.step).count();
        let has_failed = self.step.alone(&mut columns, 0).failed != 0;
        Notice {
            kind: kind.name(),
            times: if is_repair { laps as usize } else { repeats },
            tool: self.tool.clone(),
            input: self.input.clone(),
            has_failed,
            error: self.error.clone().filter(|_| has_failed),
            tried,
        }
    }
}
