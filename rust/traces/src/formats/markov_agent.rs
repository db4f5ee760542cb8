//! The runs that `markov` and `markov-fast team` save.

use crate::format::*;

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
        match &*json.get("type").string() {
            "request" => {
                // What follows `@` is the server's address, which makes no other variant.
                let model = json.get("model").string();
                run.model = run.model.take().or(model.split('@').next().map(str::to_owned));
                run.exit_status = None;
            }
            "model_call" => {
                let (usage, cost) = (json.get("usage"), json.at("usage.cost_usd").float());
                run.totals = run.totals.plus(Tokens::of_usage(usage));
                add_cost(&mut run.cost_usd, cost);
                add_cost(&mut self.step_cost, cost);
                self.has_unpriced_call |= cost.is_none();
            }
            "step" => {
                let (command, cost) = (json.get("command"), self.step_cost.take());
                run.exit_status = None;
                if command.is_text() {
                    let (time, script) = (json.get("time"), Arguments::command(command.string()));
                    let call = run.call_with(b"", "bash", script, record.place.clone());
                    (call.timestamp, call.cost_usd, call.is_error) = (time.time(), cost, None);
                }
            }
            "result" => {
                let fields = ["exit_code", "output", "note", "seconds"];
                let [code, output, note, seconds] = json.get("result").pick(fields);
                if let Some(call) = run.answer(b"") {
                    let said = if output.is("") { note } else { output };
                    call.settle(Some(code.int() != Some(0)), code.int(), said);
                    call.duration_ms = seconds.float().map(|seconds| seconds * 1e3);
                }
            }
            "end" => run.exit_status = json.get("status").label(),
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
            run.set_session(header.json.get("id").label());
        } else {
            found.skip(Some(&header.place), OtherVersion);
        }
    }
}
