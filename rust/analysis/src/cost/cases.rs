//! The places in one run where money could have been saved, and how much.

use markov_archive::CallPrograms;
use markov_classify::Scratch;

use crate::ledger::{Ledger, RunAccount, Source, TurnCost};
use crate::loops::role;
use crate::view::{RunRef, View};

const LARGE_TOKENS: f64 = 4000.0;
/// What a narrower call is taken to return.
const NARROW_TOKENS: f64 = 2000.0;
/// What a session that starts anew is taken to need of the last one.
const SUMMARY_TOKENS: f64 = 5000.0;
const MINUTE: i64 = 60_000_000_000;
const LIST_TOOLS: [&str; 12] = [
    "TodoWrite",
    "TodoRead",
    "TaskCreate",
    "TaskUpdate",
    "update_plan",
    "write_todos",
    "todowrite",
    "todoread",
    "todo_write",
    "task_tracker",
    "task_tracking",
    "TaskTrackerTool",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum WasteKind {
    RepeatedRead,
    LargeReads,
    LargeOutput,
    ListKeeping,
    MissAfterPause,
    MissAfterSwitch,
    OtherMiss,
    NoCache,
}

impl WasteKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::RepeatedRead => "repeated_read",
            Self::LargeReads => "large_reads",
            Self::LargeOutput => "large_output",
            Self::ListKeeping => "list_keeping",
            Self::MissAfterPause => "cache_miss_after_pause",
            Self::MissAfterSwitch => "cache_miss_after_switch",
            Self::OtherMiss => "cache_miss",
            Self::NoCache => "no_cache",
        }
    }
}

#[derive(Clone)]
pub struct Case {
    pub kind: WasteKind,
    pub row: usize,
    /// The call or, for a turn, the first call from it on, or else the last.
    pub step: Option<usize>,
    pub tokens: f64,
    pub usd: f64,
    /// NaN where no change is sure to help.
    pub saving_usd: f64,
    pub(super) program: String,
    /// The last part of the project's folder, and the path within it.
    file: Option<(String, String)>,
}

impl Case {
    pub(super) fn file(&self) -> Option<(&str, &str)> {
        self.file.as_ref().map(|(project, path)| (project.as_str(), path.as_str()))
    }
}

pub struct Finder<'a> {
    pub cases: Vec<Case>,
    pub hour_cache_saving_usd: f64,
    view: &'a View,
    ledger: &'a Ledger,
    programs: Option<&'a CallPrograms>,
    scratch: Scratch,
}

impl<'a> Finder<'a> {
    pub fn new(view: &'a View, ledger: &'a Ledger, programs: Option<&'a CallPrograms>) -> Self {
        let (cases, hour_cache_saving_usd, scratch) = Default::default();
        Self { cases, hour_cache_saving_usd, view, ledger, programs, scratch }
    }

    pub fn search(&mut self, run: RunRef<'_>, project: Option<&str>) {
        let account = &self.ledger.runs[run.row()];
        if !account.turns.is_empty() {
            self.large_results(run, account, project);
            self.list_keeping(run, account);
            self.misses(run, account);
            self.no_cache(run, account);
        }
    }

    fn add(
        &mut self,
        kind: WasteKind,
        run: RunRef<'_>,
        step: Option<usize>,
        figures: [f64; 3],
    ) -> &mut Case {
        let ([tokens, usd, saving_usd], at) = (figures, self.cases.len());
        let (row, program, file) = (run.row(), String::new(), None);
        self.cases.push(Case { kind, row, step, tokens, usd, saving_usd, program, file });
        &mut self.cases[at]
    }

    /// A narrower call saves most of the result, and may take a turn more to find what to ask for.
    fn large_results(&mut self, run: RunRef<'_>, account: &RunAccount, project: Option<&str>) {
        for (step, cost) in account.steps.iter().enumerate() {
            let tokens = f64::from(cost.result_tokens);
            let Some(turn) = cost.turn.filter(|_| tokens >= LARGE_TOKENS) else { continue };
            let call = run.calls(step..step + 1).and_then(|mut calls| calls.next());
            let Some((call, namer)) = call.zip(self.view.namer()) else { continue };
            let target =
                namer.target(call.tool.as_bytes(), call.input.as_bytes(), &mut self.scratch);
            let changes = self.view.roles()[usize::from(run.states()[step])] & role::CHANGE != 0;
            let path = target.path.filter(|_| !target.is_search && !changes);
            let turn = &account.turns[turn as usize];
            let saving = cost.result_usd * (1.0 - NARROW_TOKENS / tokens) - reread(turn);
            let kind = if path.is_some() { WasteKind::LargeReads } else { WasteKind::LargeOutput };
            let case = self.add(kind, run, Some(step), [tokens, cost.result_usd, saving.max(0.0)]);
            (case.program, case.file) = (target.program, path.map(|path| located(&path, project)));
        }
    }

    /// The list could have been updated in the same turn as other work, which saves reading the
    /// context once. What the update says is still paid for.
    fn list_keeping(&mut self, run: RunRef<'_>, account: &RunAccount) {
        let Some(programs) = self.programs else { return };
        let program =
            |step: usize| &programs.names[programs.codes[run.span().start + step] as usize];
        let mut first = 0;
        for steps in account.steps.chunk_by(|a, b| a.turn == b.turn) {
            let own = first..first + steps.len();
            first = own.end;
            let is_list = own.clone().all(|step| LIST_TOOLS.contains(&program(step).as_str()));
            if let Some(turn) = steps[0].turn.filter(|_| is_list) {
                let turn = &account.turns[turn as usize];
                let usd =
                    reread(turn) + steps.iter().map(|it| it.reply_usd + it.result_usd).sum::<f64>();
                let figures = [turn.used.input(), usd, reread(turn)];
                let case = self.add(WasteKind::ListKeeping, run, Some(own.start), figures);
                case.program.clone_from(program(own.start));
            }
        }
    }

    fn misses(&mut self, run: RunRef<'_>, account: &RunAccount) {
        let model = |turn: &TurnCost| &self.ledger.tariffs[turn.tariff as usize].0;
        let (mut lifetime, mut step) = (5 * MINUTE, 0);
        for (number, turn) in account.turns.iter().enumerate() {
            let hour_premium = turn.rates.written_1h - turn.rates.written;
            self.hour_cache_saving_usd -= turn.used.written * hour_premium;
            if turn.missed_usd > 0.0 {
                let before = &account.turns[number - 1];
                let pause =
                    turn.time.zip(before.time).map_or(0, |(now, then)| now.saturating_sub(then));
                let (kind, saving) = if model(turn) != model(before) {
                    (WasteKind::MissAfterSwitch, fresh_start_saving(turn))
                } else if pause > lifetime {
                    (WasteKind::MissAfterPause, fresh_start_saving(turn))
                } else {
                    (WasteKind::OtherMiss, f64::NAN)
                };
                if kind == WasteKind::MissAfterPause
                    && pause <= 60 * MINUTE
                    && turn.used.written > 0.0
                {
                    self.hour_cache_saving_usd +=
                        turn.missed_usd + turn.missed_tokens * hour_premium;
                }
                let last = account.steps.len().checked_sub(1);
                while Some(step) < last && account.steps[step].turn < Some(number as u32) {
                    step += 1;
                }
                self.add(
                    kind,
                    run,
                    last.map(|_| step),
                    [turn.missed_tokens, turn.missed_usd, saving],
                );
            }
            if turn.used.written + turn.used.written_1h > 0.0 {
                lifetime = if turn.used.written_1h > turn.used.written { 60 } else { 5 } * MINUTE;
            }
        }
    }

    /// Only where the trace says that nothing was read from a cache, and the model has one.
    fn no_cache(&mut self, run: RunRef<'_>, account: &RunAccount) {
        let is_unused = account.turns.iter().all(|turn| turn.used.input() == turn.used.fresh);
        if !is_unused || !account.states_cache_reads || account.gaps.is_divided_by_guess {
            return;
        }
        let [mut tokens, mut usd, mut saving] = [0.0; 3];
        for (number, turn) in account.turns.iter().enumerate() {
            let before = number.checked_sub(1).map(|before| &account.turns[before]);
            let before = before.filter(|before| before.context == turn.context);
            let old = before.map_or(0.0, |before| before.used.fresh.min(turn.used.fresh));
            let rates = turn.rates;
            (tokens, usd) = (tokens + old, usd + old * rates.fresh);
            saving += old * (rates.fresh - rates.read);
            saving -= (turn.used.fresh - old) * (rates.written - rates.fresh);
        }
        if saving > 0.0 && tokens >= LARGE_TOKENS {
            self.add(WasteKind::NoCache, run, None, [tokens, usd, saving]);
        }
    }
}

/// What it costs to be given this turn's context once more.
fn reread(turn: &TurnCost) -> f64 {
    turn.used.input() * turn.carry_rate
}

/// Had the context been summarised beforehand, only the prefix and the summary would have missed.
fn fresh_start_saving(turn: &TurnCost) -> f64 {
    let prefix = (f64::from(turn.held[Source::Prefix as usize]) - turn.used.read).max(0.0);
    let spared = 1.0 - (prefix + SUMMARY_TOKENS) / turn.missed_tokens;
    (turn.missed_usd * spared - SUMMARY_TOKENS * turn.rates.output - reread(turn)).max(0.0)
}

/// Each member of a team keeps the project in a folder of their own, mostly of one name, and may
/// have worktrees of it inside that.
fn located(path: &str, project: Option<&str>) -> (String, String) {
    const SEPARATORS: [char; 2] = ['/', '\\'];
    let project = project.unwrap_or_default().trim_end_matches(SEPARATORS);
    let inside = path.strip_prefix(project).filter(|_| !project.is_empty());
    let path = inside.and_then(|rest| rest.strip_prefix(SEPARATORS)).unwrap_or(path);
    let checkouts = ["/.claude/worktrees/", "/.worktrees/"];
    let main = checkouts.iter().find_map(|it| project.split_once(it)).map_or(project, |it| it.0);
    let name = main.rsplit(SEPARATORS).next().unwrap_or_default();
    (name.to_owned(), path.trim_start_matches("./").to_owned())
}
