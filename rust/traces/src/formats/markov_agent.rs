//! The runs that `markov` and `markov-fast team` save.

use markov_calls::Outcome;

use crate::format::*;
use crate::turn::TurnKind;

pub const FORMAT: &str = "markov_agent";
const VERSION: i64 = 1;

#[derive(Debug, thiserror::Error)]
#[error("a markov run that is not version {VERSION}; upgrade markov_fast")]
struct OtherVersion;

impl Facts for OtherVersion {}

#[derive(Default)]
pub struct Agent {
    /// `None` in a run of a version that cannot be read.
    run: Option<Run>,
    /// What the model calls since the last step cost.
    step_cost: Option<f64>,
    has_unpriced_call: bool,
    model: Option<Box<str>>,
    /// The last model call has led to no step yet. If another follows, its answer was refused.
    is_undecided: bool,
    is_team: bool,
    /// In a team, where the turns of the coordinator start. It is asked before each request.
    coordination: Option<usize>,
}

impl Format for Agent {
    fn recognises(record: Json<'_>) -> bool {
        record.get("type").is(FORMAT)
    }

    fn has_other_records(&self) -> bool {
        true
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let json = record.json;
        if Self::recognises(json) {
            return self.begin(record, found);
        }
        let Some(run) = &mut self.run else { return };
        let time = json.get("time").time();
        match &*json.get("type").string() {
            "request" => {
                // What follows `@` is the server's address, which makes no other variant.
                self.model = json.get("model").string().split('@').next().map(Into::into);
                run.model = run.model.take().or(self.model.as_deref().map(Into::into));
                (run.exit_status, self.is_undecided) = (None, false);
                let (text, first) = (json.get("text").string(), self.coordination.take());
                // A specialist that hands over writes the next request itself.
                if !(self.is_team && text.contains("\n\n(From ") && !run.moments.is_empty()) {
                    run.prompt(None, b"", time, &*text);
                    let prompt = run.moments.last().map(|prompt| prompt.key);
                    let first = first.unwrap_or(run.turns.len());
                    run.turns[first..].iter_mut().for_each(|turn| turn.prompt = prompt);
                }
            }
            "model_call" => {
                if std::mem::replace(&mut self.is_undecided, true) {
                    reject_last_turn(run);
                }
                let (usage, cost) = (json.get("usage"), json.at("usage.cost_usd").float());
                let turn = run.turn(None, b"");
                (turn.tokens, turn.cost_usd, turn.timestamp) =
                    (Tokens::of_usage(usage), cost, time);
                match self.coordination {
                    Some(_) => turn.kind = TurnKind::Advisor,
                    None => turn.model.clone_from(&self.model),
                }
                add_cost(&mut run.cost_usd, cost);
                add_cost(&mut self.step_cost, cost);
                self.has_unpriced_call |= cost.is_none();
            }
            "step" => {
                let (command, cost) = (json.get("command"), self.step_cost.take());
                if let Some(turn) = run.current_turn() {
                    turn.add_to_reply(command.or(json.get("reply")));
                }
                (run.exit_status, self.is_undecided) = (None, false);
                if command.is_text() {
                    let script = Arguments::command(command.string());
                    let call = run.call_with(b"", "bash", script, record.place.clone());
                    (call.timestamp, call.cost_usd, call.is_error) = (time, cost, None);
                }
                run.end_turn();
            }
            "result" => {
                if let Some(call) = run.answer(b"") {
                    settle(call, json.get("result"));
                }
            }
            "end" => {
                let status = json.get("status");
                if std::mem::take(&mut self.is_undecided) && status.is("invalid_answers") {
                    reject_last_turn(run);
                } else if status.is("cancelled") {
                    run.interruption(b"", time);
                }
                run.exit_status = status.label();
                self.coordination = self.is_team.then_some(run.turns.len());
            }
            _ => {}
        }
    }

    fn finish(&mut self, found: &mut Found) {
        let Self { run, has_unpriced_call, .. } = std::mem::take(self);
        if let Some(mut run) = run {
            run.cost_usd = run.cost_usd.filter(|_| !has_unpriced_call);
            found.runs.push(run);
        }
    }
}

impl Agent {
    fn begin(&mut self, header: &Record<'_>, found: &mut Found) {
        self.finish(found);
        if header.json.get("version").int() == Some(VERSION) {
            let run = self.run.insert(found.new_run(FORMAT, "markov"));
            let [id, time, folder, team] = header.json.pick(["id", "time", "working_dir", "team"]);
            run.set_session(id.label());
            (run.started, run.project) = (time.time(), folder.label());
            run.tells_interruptions = true;
            (self.is_team, self.coordination) = (team.exists(), team.exists().then_some(0));
        } else {
            found.skip(Some(&header.place), OtherVersion);
        }
    }
}

/// The run does not keep the complaint.
fn reject_last_turn(run: &mut Run) {
    if let Some(turn) = run.turns.last_mut() {
        turn.kind = TurnKind::Rejected;
    }
}

/// A command without an exit code has a note that says why.
fn settle(call: &mut Call, result: Json<'_>) {
    let [code, output, note, seconds] = result.pick(["exit_code", "output", "note", "seconds"]);
    let (code, said) = (code.int(), if output.is("") { note } else { output });
    let note = note.string();
    let stopped = match note.split_once(": ").unwrap_or_default() {
        ("not run", "the user declined this command") => Some(Outcome::Refused),
        ("interrupted", _) | (_, "Cancelled.") => Some(Outcome::Cancelled),
        ("not run", why) if why.starts_with("Stopped at") => Some(Outcome::Cancelled),
        ("killed", _) => Some(Outcome::Timeout),
        _ => None,
    };
    match stopped {
        Some(outcome) => call.settle_as(outcome, code, said),
        None => call.settle(Some(code != Some(0)), code, said),
    }
    call.duration_ms = seconds.float().map(|seconds| seconds * 1e3);
}
