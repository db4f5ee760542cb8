//! NeMo Gym's rollouts: each a request to the Responses API, all that followed, and its reward.

use super::task_in;
use crate::format::*;
use crate::formats::conversation::Conversation;
use crate::formats::{benchmark, mini_swe_agent, responses_items, usage, verdict_file};

pub const FORMAT: &str = "openai_responses";
const REQUEST: &str = "responses_create_params";

#[derive(Default)]
pub struct Rollouts;

impl Format for Rollouts {
    fn recognises(record: Json<'_>) -> bool {
        record.get(REQUEST).is_object() && record.get("response").is_object()
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let json = record.json;
        let [request, response] = json.pick([REQUEST, "response"]);
        let mut run = found.new_run(FORMAT, &json.at("agent_ref.name").string());
        run.note_model(response.get("model").or(request.get("model")));
        // Calls in the request are part of the task. Some agents repeat it in the response.
        let (input, items) = (request.get("input"), response.get("output"));
        let is_users = |item: &Json<'_>| item.get("role").is("user");
        let asked = input.items().filter(is_users).last().map(|message| message.get("content"));
        let prompt = asked.or(input.is_text().then_some(input));
        let prompt = prompt.unwrap_or(request.at("metadata.problem_statement"));
        let is_given = |item: &Json<'_>| item.get("role").is_any(&["system", "developer", "user"]);
        let is_repeated = items.items().take_while(is_given).any(|item| is_users(&item));
        if prompt.exists() && !is_repeated {
            run.prompt(None, b"", None, prompt);
        }
        let mut conversation = Conversation::new(&mut run, false);
        for (index, item) in items.items().enumerate() {
            let is_settled =
                responses_items::is_output(item) && settle_command(conversation.run, item);
            // An empty item ends the reply as the result would.
            let item = if is_settled { Json::default() } else { item };
            conversation.read(item, &|| record.place.within("response.output", index));
        }
        describe(&mut run, json);
        found.runs.push(run);
    }
}

/// The API has no error flag, but some agents' shells write their exit code.
fn settle_command(run: &mut Run, item: Json<'_>) -> bool {
    let output = item.get("output");
    let written = output.raw();
    if written.starts_with(b"<returncode>") || written.starts_with(b"<exception>") {
        mini_swe_agent::result(run, item, &output.string());
        return true;
    }
    let digits = written.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let (before, code) = written.split_at(written.len() - digits);
    if let Some(code) = leading_int(code).filter(|_| before.ends_with(b"Command exited with code "))
        && let Some(call) = run.answer(item.get("call_id").raw())
    {
        call.settle(Some(code != 0), Some(code), output);
        return true;
    }
    false
}

fn describe(run: &mut Run, record: Json<'_>) {
    let [request, response, about] = record.pick([REQUEST, "response", "metadata"]);
    let named = [record, about, request.get("metadata")].into_iter().find_map(task_in);
    run.set_task(named.or_else(|| record.get("_ng_task_index").label()));
    if let Some(rollout) = record.get("_ng_rollout_index").label() {
        run.name = format!("{}/{rollout}", run.name);
    }
    run.project = run.task.as_deref().and_then(benchmark::repository_of);
    run.started = response.get("created_at").time();
    run.set_score(record.get("reward").float());
    let stop = response.at("incomplete_details.reason").or(response.at("error.code")).label();
    run.exit_status = record.get("agent_timed_out").is_true().then(|| "timeout".into()).or(stop);
    let report = about.get("eval_report").members().next().unwrap_or_default().1;
    let [reported, stated] = [report, record].map(|it| verdict_file::task_result(it).submission);
    run.submission = reported.or(stated);
    // An agent that counts nothing writes zeros.
    let tokens = usage::tokens_of(response.get("usage"));
    if tokens.input.max(tokens.output) > Some(0) {
        match &mut run.turns[..] {
            [only] => only.tokens = tokens,
            _ => run.totals = tokens,
        }
    }
}
