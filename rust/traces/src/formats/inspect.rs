//! Inspect logs. A `.json` log is one record; an `.eval` log is a header, then a record a sample.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::format::*;

pub const FORMAT: &str = "inspect";

/// What the header says about every sample.
#[derive(Default)]
pub struct Inspect {
    id: Option<String>,
    task: Option<String>,
    model: Option<String>,
}

fn is_sample(json: Json<'_>) -> bool {
    json.get("epoch").exists() && json.get("id").exists() && json.get("messages").is_list()
}

impl Format for Inspect {
    fn recognises(record: Json<'_>) -> bool {
        let eval = record.get("eval");
        eval.get("task").is_text() && eval.get("model").exists()
            || is_sample(record) && record.get("events").is_list()
    }

    fn has_other_records(&self) -> bool {
        true
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let (json, eval) = (record.json, record.json.get("eval"));
        if !eval.exists() {
            return found.runs.push(self.sample(json, &record.place, found));
        }
        self.id = eval.any(&["eval_id", "task_id", "run_id"]).label();
        (self.task, self.model) = (eval.get("task").label(), eval.get("model").label());
        for (index, sample) in json.get("samples").items().enumerate() {
            found.runs.push(self.sample(sample, &record.place.within("samples", index), found));
        }
    }
}

impl Inspect {
    fn sample(&self, sample: Json<'_>, place: &Place, found: &Found) -> Run {
        let mut run = found.new_run(FORMAT, "inspect");
        let id = sample.get("id").string();
        let task = self.task.as_ref().map_or(id.to_string(), |task| format!("{task}/{id}"));
        run.name = format!("{task}/{}", sample.get("epoch").string());
        // A retried evaluation copies its finished samples into the new log, under their uuids.
        let in_eval = self.id.as_ref().map(|eval| format!("{eval}/{}", run.name));
        run.links.session = sample.get("uuid").label().map(|id| id + &run.name).or(in_eval);
        (run.task, run.model) = (Some(task), self.model.clone());
        let first_score = sample.get("scores").members().next().unwrap_or_default().1;
        run.set_score(score(first_score.or(sample.get("score")).get("value")));
        let limit = sample.at("limit.type").label().map(|kind| format!("{kind}_limit"));
        run.exit_status = limit.or(sample.get("error").exists().then(|| "error".into()));
        for (_, usage) in sample.get("model_usage").members() {
            // Providers differ on whether input includes the cache; the total always does.
            let Tokens { input, output, .. } = Tokens::of_usage(usage);
            let total = usage.get("total_tokens").int().zip(output);
            let input = total.map(|(total, output)| total.saturating_sub(output)).max(input);
            run.totals = run.totals.plus(Tokens::new(input, output));
            add_cost(&mut run.cost_usd, usage.get("total_cost").float());
        }
        let attachments = sample.get("attachments").or(sample.at("transcript.content")).members();
        let mut transcript = Transcript {
            attachments: attachments.map(|(key, text)| (key.raw(), text)).collect(),
            spans: HashMap::new(),
        };
        transcript.events(
            &mut run,
            sample.get("events").or(sample.at("transcript.events")),
            place,
            None,
        );
        // An agent that runs its own tools, behind a bridge, leaves only messages.
        if run.calls.is_empty() {
            transcript.messages(&mut run, sample.get("messages"), place);
        }
        run
    }
}

fn score(value: Json<'_>) -> Option<f64> {
    match &*value.string().to_lowercase() {
        "c" | "true" | "yes" => Some(1.0),
        "p" => Some(0.5),
        "i" | "n" | "false" | "no" => Some(0.0),
        _ => value.float(),
    }
}

/// What a span of the transcript lies inside.
#[derive(Clone, Default)]
struct Scope {
    in_tool: bool,
    in_scorer: bool,
    subagent: Option<Arc<str>>,
}

struct Transcript<'a> {
    attachments: HashMap<&'a [u8], Json<'a>>,
    spans: HashMap<&'a [u8], Scope>,
}

impl<'a> Transcript<'a> {
    fn events(&mut self, run: &mut Run, events: Json<'a>, place: &Place, agent: Option<Arc<str>>) {
        for (index, event) in events.items().enumerate() {
            let (kind, id) = (event.get("event"), event.get("id"));
            let scope = |key| self.spans.get(event.get(key).raw()).cloned().unwrap_or_default();
            if kind.is("span_begin") {
                let (mut scope, kind) = (scope("parent_id"), event.get("type"));
                if scope.in_tool && kind.is_any(&["agent", "subtask"]) {
                    scope.subagent = Some(id.string().into());
                }
                scope.in_tool |= kind.is_any(&["tool", "handoff"]);
                scope.in_scorer |= kind.is_any(&["scorer", "scorers"]);
                self.spans.insert(id.raw(), scope);
            } else if kind.is("tool") && !scope("span_id").in_scorer {
                let place = place.within("events", index);
                let subagent = agent.clone().or(scope("span_id").subagent);
                let call = self.call(run, event, place.clone());
                (call.agent, call.timestamp) = (subagent, event.get("timestamp").time());
                self.settle(call, event, "result");
                call.ended_at(event.get("completed").time());
                // Older logs nest a sub-agent's events inside the call that started it.
                self.events(run, event.get("events"), &place, Some(id.string().into()));
            }
        }
    }

    fn messages(&self, run: &mut Run, messages: Json<'a>, place: &Place) {
        for (index, message) in messages.items().enumerate() {
            for made in message.get("tool_calls").items() {
                self.call(run, made, place.within("messages", index));
            }
            if message.get("role").is("tool")
                && let Some(call) = run.answer(message.get("tool_call_id").raw())
            {
                self.settle(call, message, "content");
            }
        }
    }

    fn call<'r>(&self, run: &'r mut Run, made: Json<'a>, place: Place) -> &'r mut Call {
        let tool = made.get("function").string();
        let mut arguments = Arguments::of(&tool, made.get("arguments"), true);
        for (_, value) in made.get("arguments").members() {
            if let Some(text) = self.attachment(value) {
                // Inside compact JSON the text keeps its escapes.
                let is_json = arguments.input.starts_with('{');
                let text =
                    if is_json { String::from_utf8_lossy(text.raw()) } else { text.string() };
                arguments.input = arguments.input.replacen(&*value.string(), &text, 1).into();
            }
        }
        run.call_with(made.get("id").raw(), &tool, arguments, place)
    }

    fn settle(&self, call: &mut Call, holder: Json<'a>, key: &str) {
        let error = holder.get("error");
        let output = error.get("message").or(error).or(holder.get(key));
        let resolved = |part: Json<'a>| self.attachment(part).unwrap_or(part);
        if !output.is_list() {
            return call.settle(Some(error.exists()), None, resolved(output));
        }
        let blocks = output.items().map(|block| resolved(block.get("text").or(block)).string());
        call.settle(Some(error.exists()), None, &*blocks.collect::<Vec<_>>().join("\n"));
    }

    /// Long strings are stored once, and referred to.
    fn attachment(&self, value: Json<'a>) -> Option<Json<'a>> {
        let key = value.raw().strip_prefix(b"attachment://").or(value.raw().strip_prefix(b"tc://"));
        self.attachments.get(key?).copied()
    }
}
