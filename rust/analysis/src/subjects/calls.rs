//! What the search for subjects asks of a call, by its position among the events.

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use markov_archive::{
    CallTargets, CallTexts, Column, Events, TargetScratch, Turns, UNKNOWN, flags,
};
use markov_base::parallel::lock;
use markov_base::{Result, Workers};
use markov_calls::Outcome;
use markov_tables::text_column::TextColumn;

use crate::loops::role;
use crate::view::{RUNS_AHEAD, RunRef, View, fetch};

pub struct Calls<'a> {
    pub view: &'a View,
    pub program_names: &'a [String],
    /// The code that the rarest programs share, where there are very many.
    pub pooled: Option<u32>,
    pub turns: Option<&'a Turns>,
    targets: CallTargets<'a>,
    /// Paths are asked for seldom, and a scratch is slow to make.
    scratch: Mutex<TargetScratch>,
    events: &'a Events,
    programs: &'a [u32],
    outcomes: &'a [Option<Outcome>],
    turn_numbers: &'a [u32],
    errors: CallTexts<'a>,
    inputs: CallTexts<'a>,
    projects: OnceLock<Option<TextColumn>>,
}

impl<'a> Calls<'a> {
    /// `None` if the calls' text was not kept.
    pub fn of(view: &'a View, workers: &Workers<'_>) -> Result<Option<Self>> {
        let parts = (view.details(), view.namer(), view.programs(workers)?);
        let (Some(details), Some(namer), Some(programs)) = parts else {
            return Ok(None);
        };
        Ok(Some(Self {
            view,
            program_names: &programs.names,
            pooled: programs.pooled,
            turns: view.turns()?,
            targets: details.targets(namer),
            scratch: Mutex::default(),
            events: &view.archive().events,
            programs: &programs.codes,
            outcomes: view.outcomes().unwrap_or_default(),
            turn_numbers: details.turn_numbers().unwrap_or_default(),
            errors: details.text_of(Column::ErrorSignature),
            inputs: details.text_of(Column::ToolInput),
            projects: OnceLock::new(),
        }))
    }

    /// Each of these runs with its events. A variant's runs are scattered, so they are fetched ahead.
    #[inline]
    pub fn spans(&self, part: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        part.clone().zip(self.view.runs_in(part)).map(|(at, run)| {
            if let Some(ahead) = self.view.run(at + RUNS_AHEAD) {
                ahead.fetch_states();
                fetch(&self.events.flags, ahead.span().start);
                fetch(self.programs, ahead.span().start);
            }
            (at, run.span())
        })
    }

    #[inline]
    pub fn program(&self, at: usize) -> u32 {
        self.programs[at]
    }

    #[inline]
    pub fn programs(&self, span: Range<usize>) -> &[u32] {
        &self.programs[span]
    }

    /// Whether it is for notes that the agent makes to itself, which tell it nothing.
    pub fn is_musing(&self, program: u32) -> bool {
        let name = self.program_names[program as usize].to_ascii_lowercase();
        name.contains("think") || name.contains("todo")
    }

    pub fn name(&self, program: u32) -> String {
        self.program_names[program as usize].clone()
    }

    #[inline]
    pub fn state(&self, at: usize) -> u16 {
        self.events.states[at]
    }

    #[inline]
    pub fn has_role(&self, at: usize, roles: u8) -> bool {
        self.view.roles()[usize::from(self.state(at))] & roles != 0
    }

    #[inline]
    pub fn has_flag(&self, at: usize, flag: u8) -> bool {
        self.events.flags.get(at).is_some_and(|flags| flags & flag != 0)
    }

    #[inline]
    pub fn outcome(&self, at: usize) -> Option<Outcome> {
        self.outcomes.get(at).copied().flatten()
    }

    #[inline]
    pub fn is_empty(&self, at: usize) -> bool {
        self.outcome(at) == Some(Outcome::Empty)
    }

    /// Whether it did anything but succeed.
    #[inline(always)]
    pub fn is_amiss(&self, at: usize) -> bool {
        self.has_flag(at, flags::ERROR | flags::EXCUSED)
            || (self.has_flag(at, flags::CHECK_FAILED) && self.shows_own_failure(at))
            || self.outcome(at).is_some_and(|outcome| outcome != Outcome::Ok)
    }

    /// False only if none of these calls is. It looks at many at a time.
    #[inline]
    pub fn may_be_amiss(&self, span: Range<usize>) -> bool {
        let flags = self.events.flags.get(span).unwrap_or_default();
        let telling = flags::ERROR | flags::EXCUSED | flags::CHECK_FAILED;
        !self.outcomes.is_empty() || flags.iter().fold(0, |any, bits| any | bits) & telling != 0
    }

    /// Of a call whose output shows a failure. That of a read may be any file's, but some tools
    /// answer with an error and do not flag it.
    fn shows_own_failure(&self, at: usize) -> bool {
        self.has_role(at, role::CHECK)
            || (!self.has_role(at, u8::MAX) && self.error(at).starts_with("Error: "))
    }

    /// A refusal is no failure, and neither is a search that finds nothing.
    #[inline]
    pub fn has_failed(&self, at: usize) -> bool {
        self.is_amiss(at)
            && !self.has_flag(at, flags::EXCUSED)
            && matches!(
                self.outcome(at),
                None | Some(Outcome::Ok | Outcome::Failed | Outcome::Timeout)
            )
    }

    /// Whether it set out to change the work, as tidying up does not.
    #[inline]
    pub fn is_edit(&self, at: usize) -> bool {
        self.has_role(at, role::CHANGE) & !self.has_flag(at, flags::HOUSEKEEPING)
    }

    #[inline]
    pub fn has_changed(&self, at: usize) -> bool {
        self.is_edit(at) && !self.is_amiss(at)
    }

    pub fn has_signatures(&self) -> bool {
        !self.events.signatures.is_empty()
    }

    /// Zero if it has none.
    #[inline]
    pub fn signature(&self, at: usize) -> u32 {
        self.events.signatures.get(at).copied().unwrap_or(0)
    }

    /// Zero if unknown.
    #[inline]
    pub fn hash(&self, at: usize) -> u32 {
        self.events.calls.get(at).copied().unwrap_or(0)
    }

    #[inline]
    pub fn turn(&self, at: usize) -> Option<u32> {
        self.turn_numbers.get(at).copied().filter(|&turn| turn != UNKNOWN)
    }

    /// Where turns are not recorded, each call is taken for one.
    #[inline]
    pub fn share_a_turn(&self, first: usize, second: usize) -> bool {
        self.turn(first).is_some_and(|turn| self.turn(second) == Some(turn))
    }

    pub fn error(&self, at: usize) -> String {
        self.errors.string(at)
    }

    pub fn input(&self, at: usize) -> String {
        self.inputs.string(at)
    }

    pub fn path(&self, at: usize) -> Option<String> {
        self.targets.of(at, &mut lock(&self.scratch)).path
    }

    /// The same for everyone who has the project, wherever they keep it.
    pub fn path_in_project(&self, run: RunRef<'_>, at: usize) -> Option<String> {
        let read = || TextColumn::new(&self.view.archive().run_column("project").ok()??).ok();
        let project = self.projects.get_or_init(read).as_ref().and_then(|it| it.string(run.row()));
        let path = self.path(at)?;
        let inside = project.and_then(|project| {
            path.strip_prefix(project.trim_end_matches(['/', '\\']))?.strip_prefix(['/', '\\'])
        });
        Some(inside.unwrap_or(&path).trim_start_matches("./").to_owned())
    }
}
