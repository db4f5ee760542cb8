//! Says what a shell command does: `syntax` splits it, and `judge` looks each part up in `programs`.

mod compiler;
mod invocation;
mod judge;
mod program;
mod program_name;
mod programs;
mod recent;
mod recorder;
mod special;
mod syntax;
mod tasks;
mod windows;
mod windows_shells;
mod witness;

use judge::{Judge, Whereabouts};
pub use programs::Programs;
use recent::{Fingerprint, Recent};
pub use recorder::Sighting;
use recorder::{Recorder, Testimony};
use syntax::Level;

use crate::meanings::{Meaning, Meanings, PathMatchers};
use crate::program_codes::ProgramCodes;
use crate::sorting::sort_by_shape;

/// Commands nested deeper than this, by `$(...)` or `sh -c`, are not read.
const MAX_DEPTH: usize = 6;

#[derive(Default)]
pub struct ShellBuffers {
    command: Vec<u8>,
    paths: Whereabouts,
    recent: Recent<Meaning>,
    /// With the code of the program, if the command names one.
    recent_named: Recent<(Meaning, Option<u32>)>,
    batch: Batch,
    pub codes: ProgramCodes,
    testimony: Testimony,
    levels: [Level; MAX_DEPTH],
}

#[derive(Default)]
struct Batch {
    /// By call.
    fingerprints: Vec<Fingerprint>,
    unseen: Vec<u32>,
    /// The calls that are no repeats, with like ones together.
    sorted: Vec<u32>,
}

impl Batch {
    /// Gives `peeked` what is remembered in each call's slot, and whether that is the call's own.
    /// No branch asks whether a command is a repeat: the processor could not guess the answer.
    #[inline]
    fn sift<T: Copy>(
        &mut self,
        (calls, inputs): (&[u32], &[&[u8]]),
        (recent, blank): (&Recent<T>, T),
        mut peeked: impl FnMut(u32, T, bool),
    ) {
        self.fingerprints.resize(inputs.len(), Fingerprint::default());
        self.unseen.resize(calls.len(), 0);
        let mut count = 0;
        for &call in calls {
            let fingerprint = Fingerprint::of(inputs[call as usize]);
            let (found, is_own) = recent.peek(fingerprint).unwrap_or((blank, false));
            peeked(call, found, is_own);
            (self.fingerprints[call as usize], self.unseen[count]) = (fingerprint, call);
            count += usize::from(!is_own);
        }
        sort_by_shape(&self.unseen[..count], inputs, &mut self.sorted);
    }
}

impl ShellBuffers {
    /// Codes last at least until this is called again.
    pub fn limit_codes(&mut self) {
        if self.codes.is_full() {
            (self.codes, self.recent_named) = Default::default();
        }
    }

    #[inline]
    fn judge(
        &mut self,
        input: &[u8],
        fingerprint: Fingerprint,
        programs: &Programs,
        meanings: &Meanings,
        matchers: &mut PathMatchers,
    ) -> Meaning {
        let Self { command, paths, recent, levels, .. } = self;
        recent.get_or(fingerprint, || {
            let mut judge = Judge::new(programs, meanings, matchers, paths, ());
            syntax::read(markov_calls::loose::command(input, command), levels, &mut judge);
            judge.verdict()
        })
    }

    #[inline]
    fn judge_and_name(
        &mut self,
        input: &[u8],
        fingerprint: Fingerprint,
        programs: &Programs,
        meanings: &Meanings,
        matchers: &mut PathMatchers,
    ) -> (Meaning, Option<u32>) {
        let Self { command, paths, recent_named, codes, levels, testimony, .. } = self;
        recent_named.get_or(fingerprint, || {
            let recorder = Recorder::<false>::new(programs, meanings, testimony);
            let mut judge = Judge::new(programs, meanings, matchers, paths, recorder);
            syntax::read(markov_calls::loose::command(input, command), levels, &mut judge);
            let (meaning, name) = (judge.verdict(), &testimony.deciding.program);
            (meaning, (!name.is_empty()).then(|| codes.code(name)))
        })
    }
}

/// The meaning of the strongest part of `input`.
pub fn judge(
    input: &[u8],
    programs: &Programs,
    meanings: &Meanings,
    matchers: &mut PathMatchers,
    buffers: &mut ShellBuffers,
) -> Meaning {
    buffers.judge(input, Fingerprint::of(input), programs, meanings, matchers)
}

/// As [`judge`] for each of `calls`, and with `names` as [`judge_and_name`], where a command names a
/// program. The last meaning that a call is `given` is its own.
pub fn judge_all(
    (calls, inputs): (&[u32], &[&[u8]]),
    (programs, meanings): (&Programs, &Meanings),
    matchers: &mut PathMatchers,
    buffers: &mut ShellBuffers,
    mut names: Option<&mut [u32]>,
    mut given: impl FnMut(u32, Meaning),
) {
    let (ShellBuffers { recent, recent_named, batch, .. }, blank) =
        (&mut *buffers, meanings.fallback());
    match &mut names {
        None => batch.sift((calls, inputs), (recent, blank), |call, found, _| given(call, found)),
        Some(names) => {
            batch.sift((calls, inputs), (recent_named, (blank, None)), |call, found, is_own| {
                given(call, found.0);
                let name = &mut names[call as usize];
                *name = std::hint::select_unpredictable(is_own, found.1.unwrap_or(*name), *name);
            });
        }
    }
    for at in 0..buffers.batch.sorted.len() {
        let call = buffers.batch.sorted[at] as usize;
        let (input, fingerprint) = (inputs[call], buffers.batch.fingerprints[call]);
        let meaning = if let Some(names) = &mut names {
            let (meaning, name) =
                buffers.judge_and_name(input, fingerprint, programs, meanings, matchers);
            names[call] = name.unwrap_or(names[call]);
            meaning
        } else {
            buffers.judge(input, fingerprint, programs, meanings, matchers)
        };
        given(call as u32, meaning);
    }
}

/// As [`judge`], with the code of that part's program.
pub fn judge_and_name(
    input: &[u8],
    programs: &Programs,
    meanings: &Meanings,
    matchers: &mut PathMatchers,
    buffers: &mut ShellBuffers,
) -> (Meaning, Option<u32>) {
    buffers.judge_and_name(input, Fingerprint::of(input), programs, meanings, matchers)
}

/// As [`judge`], and says which part that is.
pub fn witness<'b>(
    input: &[u8],
    programs: &Programs,
    meanings: &Meanings,
    matchers: &mut PathMatchers,
    buffers: &'b mut ShellBuffers,
) -> (Meaning, &'b Testimony) {
    let ShellBuffers { command, paths, levels, testimony, .. } = buffers;
    let recorder = Recorder::<true>::new(programs, meanings, testimony);
    let mut judge = Judge::new(programs, meanings, matchers, paths, recorder);
    syntax::read(markov_calls::loose::command(input, command), levels, &mut judge);
    (judge.verdict(), testimony)
}

pub fn starts_with_word(input: &[u8], word: &[u8]) -> bool {
    !word.is_empty()
        && input.strip_prefix(word).is_some_and(|it| it.first().is_none_or(u8::is_ascii_whitespace))
}
