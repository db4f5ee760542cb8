//! Agent Journal 1.x: a folder for each run, with `run.json`, `events.jsonl` and `analysis.jsonl`.

use std::path::Path;
use std::sync::Arc;

use hashbrown::HashMap;
use markov_calls::Outcome;

use crate::format::*;

pub const FORMAT: &str = "agent_journal";
pub const TRACE: &str = "agent_journal_trace";

const STATUSES: &[&str] = &["INIT", "RUNNING", "FINISHED", "FAILED", "CRASHED"];

#[derive(Debug, thiserror::Error)]
#[error("written by Agent Journal 2 or later; only 1.x is read")]
struct LaterJournal;

impl Facts for LaterJournal {}

#[derive(Default)]
pub struct Journal {
    run: Option<Run>,
    /// The id of each call, and the cost attributed to each id.
    ids: Vec<Option<String>>,
    costs: HashMap<String, f64>,
    /// The id of the reply that made each call, where a model call lists its replies.
    replies: HashMap<String, Arc<str>>,
    /// The last model call ended in an error, which leaves the run's status at FINISHED.
    has_failed: bool,
    is_later_version: bool,
}

fn is_run_file(record: Json<'_>) -> bool {
    record.get("status").is_any(STATUSES)
        && record.get("id").exists()
        && record.any(&["config", "startTime", "experimentId"]).exists()
        && !record.any(&["run_id", "tool_name"]).exists()
}

/// Version 2 writes Open Cybersecurity Schema Framework events.
fn is_later_version(record: Json<'_>) -> bool {
    let product = record.at("metadata.product.name").string().to_lowercase();
    record.get("class_uid").exists() && product.contains("journal")
        || record.get("@type").is("header") && record.get("schemaVersion").int() > Some(1)
}

impl Format for Journal {
    fn recognises(record: Json<'_>) -> bool {
        let kind = record.get("@type");
        kind.is_any(&["tool_call", "llm_call", "step_cost"])
            || kind.is("header") && record.get("schemaVersion").exists()
            || is_run_file(record)
            || is_later_version(record)
    }

    fn has_other_records(&self) -> bool {
        true
    }

    fn run_folder<'a>(&self, file: &'a Path) -> Option<&'a Path> {
        matches!(&*stem(file), "run" | "events" | "analysis").then(|| folder(file))
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let json = record.json;
        if !self.is_later_version && is_later_version(json) {
            self.is_later_version = true;
            found.skip(None, LaterJournal);
        }
        let home = self.run_folder(&found.path).map(stem).filter(|name| !name.is_empty());
        let run = self.run.get_or_insert_with(|| {
            let mut run = found.new_run(FORMAT, "");
            run.name = home.unwrap_or(run.name);
            run
        });
        match &*json.get("@type").string() {
            "tool_call" => {
                run.file = found.path.clone();
                let (id, tool) = (json.get("id"), json.get("toolName").string());
                let listed = id.label().and_then(|id| self.replies.remove(&id));
                if let Some(reply) = json.get("turnId").label().map(Arc::from).or(listed) {
                    run.turn(None, reply.as_bytes());
                }
                let call = run.call(id.raw(), &tool, json.get("input"), record.place.clone());
                let failed = json.get("success").bool().map(|success| !success);
                settle(call, failed, json.any(&["errorMessage", "error", "output"]));
                call.timestamp = json.get("timestamp").time();
                call.duration_ms = milliseconds(json);
                self.ids.push(id.label());
            }
            "llm_call" => {
                self.has_failed = json.at("metadata.isError").is_true();
                model_call(run, json, &mut self.replies);
            }
            "custom" if json.get("name").is("prompt") => {
                run.prompt(None, b"", json.get("timestamp").time(), json.at("attributes.text"));
            }
            "step_cost" => {
                let cost = json.get("attributedCostUsd").float();
                self.costs.extend(json.get("stepId").label().zip(cost));
            }
            "" if is_run_file(json) => {
                let config = json.get("config");
                run.set_session(json.get("id").label());
                run.variant = config.get("variant").label();
                run.task = config.any(&["itemSlug", "itemId"]).label();
                run.model = config.get("model").label().or(run.model.take());
                run.started = json.get("startTime").time();
                // The journal is written before judging: FINISHED is no pass.
                run.exit_status = json.get("status").label();
            }
            _ => {}
        }
    }

    fn finish(&mut self, found: &mut Found) {
        let Some(mut run) = self.run.take().filter(|_| !self.is_later_version) else { return };
        for (call, id) in run.calls.iter_mut().zip(&self.ids) {
            call.cost_usd = id.as_ref().and_then(|id| self.costs.get(id)).copied();
        }
        if self.has_failed && run.exit_status.as_ref().is_none_or(|status| status == "FINISHED") {
            run.exit_status = Some("error".into());
        }
        found.runs.push(run);
    }
}

/// A call may have an error flag and no output.
fn settle(call: &mut Call, failed: Option<bool>, output: Json<'_>) {
    if output.exists() {
        call.settle(failed, None, output);
    } else {
        call.is_error = failed;
        call.outcome = failed.map(|failed| if failed { Outcome::Failed } else { Outcome::Ok });
    }
}

/// The journal writes -1 for what it did not measure.
fn milliseconds(record: Json<'_>) -> Option<f64> {
    record.get("durationMs").float().filter(|&duration| duration >= 0.0)
}

/// The cache is counted apart from the input, and thinking apart from the output.
fn journal_tokens(usage: Json<'_>) -> Tokens {
    let count = |names: &[&str]| usage.any(names).int().filter(|&count| count >= 0);
    let sum = |parts: &[Option<i64>]| parts.iter().flatten().copied().reduce(i64::saturating_add);
    let cache_read = count(&["cacheReadTokens", "cacheReadInputTokens"]);
    let cache_write = count(&["cacheCreationTokens", "cacheCreationInputTokens"]);
    Tokens {
        input: sum(&[count(&["inputTokens"]), cache_read, cache_write]),
        output: sum(&[count(&["outputTokens"]), count(&["thinkingTokens"])]),
        cache_read,
        cache_write,
        ..Tokens::default()
    }
}

/// One reply or, from a recorder of Claude Code, all the replies to one prompt.
fn model_call(run: &mut Run, json: Json<'_>, replies: &mut HashMap<String, Arc<str>>) {
    let [model, usage, costs, metadata] = json.pick(["model", "tokenUsage", "cost", "metadata"]);
    let tokens = journal_tokens(usage);
    run.note_model(model);
    run.totals = run.totals.plus(tokens);
    let parts =
        ["inputCostUsd", "outputCostUsd", "thinkingCostUsd"].map(|it| costs.get(it).float());
    let savings = costs.get("cacheSavingsUsd").float().map(|it| -it);
    let cost = parts.into_iter().flatten().chain(savings).reduce(|a, b| a + b);
    add_cost(&mut run.cost_usd, cost);
    if !run.keeps_details() {
        return;
    }
    let listed = metadata.get("turns");
    for reply in listed.items() {
        let id = Arc::<str>::from(reply.get("messageId").string());
        let turn = run.turn(None, id.as_bytes());
        turn.tokens = journal_tokens(reply);
        turn.model = reply.get("model").label().map(Into::into);
        let calls = reply.get("toolUseIds").items().filter_map(Json::label);
        replies.extend(calls.filter(|_| !id.is_empty()).map(|call| (call, id.clone())));
    }
    if listed.first().exists() || metadata.get("numTurns").int() > Some(1) {
        return run.end_turn();
    }
    let turn = run.turn(None, b"");
    (turn.tokens, turn.cost_usd) = (tokens, cost);
    (turn.timestamp, turn.model) = (json.get("timestamp").time(), model.label().map(Into::into));
}

/// The older kind of file from the same tools: one run, typed by `type`.
#[derive(Default)]
pub struct Trace {
    run: Option<Run>,
    /// Without any, the file does not say how its calls ended.
    has_results: bool,
    /// The position of each call by its id, and of each turn among the closing `step_cost` lines.
    calls: HashMap<u64, usize>,
    turns: HashMap<u64, usize>,
}

impl Format for Trace {
    fn recognises(record: Json<'_>) -> bool {
        let kind = record.get("type");
        let is_call = kind.is("tool_use") && record.get("name").is_text();
        let is_header = kind.is("header") && record.get("contentMode").is_text();
        (is_call || is_header || kind.is("result") && record.get("costUsd").exists())
            && !record.get("run_id").exists()
    }

    fn has_other_records(&self) -> bool {
        true
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let (json, run) = (record.json, self.run.get_or_insert_with(|| found.new_run(TRACE, "")));
        let [kind, id, reply] = json.pick(["type", "id", "turnId"]);
        let time = json.any(&["ts", "timestamp"]).time();
        run.started = run.started.or(time);
        match kind.raw() {
            b"tool_use" => {
                run.end_turn();
                if reply.exists() {
                    let turn = run.turn(None, reply.raw());
                    turn.timestamp = turn.timestamp.or(time);
                }
                self.calls.insert(hash(&[id.raw()]), run.calls.len());
                let (tool, place) = (json.get("name").string(), record.place.clone());
                run.call(id.raw(), &tool, json.get("input"), place).timestamp = time;
            }
            b"tool_result" => {
                self.has_results = true;
                let keeps_details = run.keeps_details();
                let Some(call) = run.answer(id.raw()) else { return };
                settle(call, json.get("isError").bool(), json.get("content"));
                let length = json.get("contentLength").int().and_then(|it| it.try_into().ok());
                call.output_chars = length.filter(|_| keeps_details).or(call.output_chars);
                call.ended_at(time);
                call.duration_ms = milliseconds(json).or(call.duration_ms);
            }
            b"step_cost" => {
                if let Some(&call) = self.calls.get(&hash(&[json.get("stepId").raw()])) {
                    run.calls[call].cost_usd = json.get("attributedCostUsd").float();
                }
                if reply.exists() {
                    // Each step has the tokens of its whole turn.
                    let (turn, next) = (run.turn(None, reply.raw()), self.turns.len());
                    turn.tokens = journal_tokens(json);
                    self.turns.entry(turn.key).or_insert(next);
                }
            }
            b"result" => {
                run.cost_usd = json.get("costUsd").float();
                run.totals =
                    Tokens { output: json.get("outputTokens").int(), ..journal_tokens(json) };
                // Claude Code's subtype is `success` also when a failed request ended the run.
                let (status, failed) = (json.get("subtype").label(), json.get("isError").is_true());
                let status = status.filter(|status| !failed || status != "success");
                run.exit_status = status.or(failed.then(|| "error".into()));
            }
            _ => {}
        }
    }

    fn finish(&mut self, found: &mut Found) {
        let Some(mut run) = self.run.take() else { return };
        if !self.has_results {
            run.calls.iter_mut().for_each(Call::leave_unknown);
        }
        run.turns.sort_by_key(|turn| self.turns.get(&turn.key).copied().unwrap_or(usize::MAX));
        found.runs.push(run);
    }
}
