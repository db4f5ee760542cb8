//! mini-swe-agent's `.traj.json` files, versions 1 and 2.

use crate::format::*;

pub const FORMAT: &str = "mini_swe_agent";

const FENCES: &[&str] = &["```mswea_bash_command", "```bash"];
const REFUSAL: &str = "Please always provide EXACTLY ONE";

#[derive(Default)]
pub struct Mini;

impl Format for Mini {
    fn recognises(record: Json<'_>) -> bool {
        let info = record.get("info");
        record.get("trajectory_format").raw().starts_with(b"mini-swe-agent")
            || info.get("mini_version").exists()
            || info.get("model_stats").exists() && record.get("messages").is_list()
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let (json, info) = (record.json, record.json.get("info"));
        let messages: Vec<_> = json.get("messages").items().collect();
        let mut run = conversation(&messages, &|i| record.place.within("messages", i), found);
        run.set_task(json.get("instance_id").label().or(Some(run.name.clone())));
        run.model = info.at("config.model.model_name").label().or(run.model);
        run.exit_status = info.get("exit_status").label().or(run.exit_status);
        run.cost_usd = info.at("model_stats.instance_cost").float().or(run.cost_usd);
        found.runs.push(run);
    }
}

/// Whether a bare list of messages is this agent's.
pub fn wrote(messages: &[Json<'_>]) -> bool {
    let is_result = |message: &Json<'_>| {
        let content = message.get("content");
        content.first().get("text").or(content).raw().starts_with(b"<returncode>")
    };
    messages.iter().any(|message| is_result(message) || message.at("extra.actions").is_list())
}

pub fn conversation(messages: &[Json<'_>], place: &dyn Fn(usize) -> Place, found: &Found) -> Run {
    let mut run = found.new_run(FORMAT, "mini-swe-agent");
    let uses_tools = messages.iter().any(|message| message.get("tool_calls").first().exists());
    for (index, &message) in messages.iter().enumerate() {
        let (role, extra) = (message.get("role"), message.get("extra"));
        if role.is("exit") {
            run.exit_status = extra.get("exit_status").label();
        } else if role.is("assistant") || extra.get("actions").is_list() {
            // A reply of the Responses API is saved whole, in place of a message.
            let response = extra.get("response").or(message);
            run.note_model(response.get("model"));
            run.totals = run.totals.plus(Tokens::of_usage(response.get("usage")));
            add_cost(&mut run.cost_usd, extra.get("cost").float());
            let next = messages.get(index + 1).copied().unwrap_or_default();
            let commands = commands(message, next, uses_tools);
            let share = extra.get("cost").float().map(|cost| cost / commands.len() as f64);
            for (id, command) in commands {
                let call = run.call_with(id, "bash", command, place(index));
                (call.timestamp, call.cost_usd) = (extra.get("timestamp").time(), share);
            }
        } else if let Some(call) = run.answer(message.any(&["tool_call_id", "call_id"]).raw()) {
            let text = message.any(&["content", "output"]).content();
            let written = text.split_once("<returncode>").filter(|(before, _)| before.len() < 500);
            let code = extra.get("returncode").int();
            let code = code.or(written.and_then(|(_, rest)| leading_int(rest.as_bytes())));
            let timed_out = code.is_none() && text.starts_with("The last command <command>");
            call.settle(Some(timed_out || code.is_some_and(|code| code != 0)), code, &*text);
            call.ended_at(extra.get("timestamp").time());
        }
    }
    run
}

/// A reply's commands, with their ids. Version 2 saves them three times over.
fn commands<'a>(
    reply: Json<'a>,
    next: Json<'_>,
    uses_tools: bool,
) -> Vec<(&'a [u8], Arguments<'a>)> {
    let actions = reply.at("extra.actions");
    if actions.first().exists() {
        let command = |action: Json<'_>| Arguments::command(action.get("command").string());
        return actions.items().map(|a| (a.get("tool_call_id").raw(), command(a))).collect();
    }
    if uses_tools {
        let command = |call: Json<'a>| Arguments::of("bash", call.at("function.arguments"), false);
        return reply.get("tool_calls").items().map(|c| (c.get("id").raw(), command(c))).collect();
    }
    let (text, answer) = (reply.get("content").content(), next.get("content").content());
    let blocks = FENCES.iter().map(|fence| fenced(&text, fence)).find(|blocks| !blocks.is_empty());
    let was_run = answer.starts_with("<returncode>");
    match blocks.as_deref() {
        Some([command]) if !answer.starts_with(REFUSAL) => {
            vec![(b"", Arguments::command(*command))]
        }
        Some([command, ..]) if was_run => vec![(b"", Arguments::command(*command))],
        _ => Vec::new(),
    }
}

fn fenced<'a>(mut text: &'a str, fence: &str) -> Vec<&'a str> {
    let mut blocks = Vec::new();
    while let Some((_, rest)) = text.split_once(fence) {
        text = rest.trim_start_matches([' ', '\t', '\r']);
        if text.starts_with('\n') {
            let Some((block, rest)) = text.split_once("\n```") else { break };
            blocks.push(block.trim());
            text = rest;
        }
    }
    blocks
}
