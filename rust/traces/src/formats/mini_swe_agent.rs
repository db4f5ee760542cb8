//! mini-swe-agent's `.traj.json` files, versions 1 and 2.

use markov_calls::Outcome;

use super::benchmark::repository_of;
use super::chat::value::Value;
use crate::format::*;
use crate::signs::Output;
use crate::turn::Turn;

pub const FORMAT: &str = "mini_swe_agent";
const AGENT: &str = "mini-swe-agent";

const FENCES: &[&str] = &["```mswea_bash_command", "```bash"];
pub const FORMAT_ERROR: &str = "Please always provide EXACTLY ONE";
/// Version 1 has only these words for what the user did. Version 2 keeps them.
const INTERRUPTED: &str = "Interrupted by user: ";
const NO_COMMENT: &str = "Temporary interruption caught.";
const NEW_TASK: &str = "The user added a new task: ";
const DECLINED: [&str; 2] = ["Command not executed.", "Commands not executed."];

#[derive(Default)]
pub struct Mini;

impl Format for Mini {
    fn recognises(record: Json<'_>) -> bool {
        let info = record.get("info");
        record.get("trajectory_format").raw().starts_with(b"mini-swe-agent")
            // A data set's row has that mark too, and describes its run itself.
            && (info.exists() || !record.get("instance_id").exists())
            || info.get("mini_version").exists()
            || info.get("model_stats").exists() && record.get("messages").is_list()
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let (json, info) = (record.json, record.json.get("info"));
        let messages: Vec<_> = json.get("messages").items().collect();
        let mut run = conversation(&messages, &|i| record.place.within("messages", i), found);
        run.set_task(json.get("instance_id").label().or(Some(run.name.clone())));
        let (config, patch) = (info.get("config"), info.get("submission"));
        run.model = config.at("model.model_name").label().or(run.model);
        run.exit_status = info.get("exit_status").label().or(run.exit_status);
        run.cost_usd = info.at("model_stats.instance_cost").float().or(run.cost_usd);
        run.agent_version = info.get("mini_version").label();
        run.project = repository_of(&run.name).or_else(|| config.at("environment.cwd").label());
        if patch.is_text() && run.exit_status.is_some() {
            run.submission.has_patch = Some(is_patch(patch));
        }
        // On the user's own machine the edits stay in place, and nothing is handed in.
        if config.get("environment_type").raw().ends_with(b"LocalEnvironment") {
            run.submission.has_patch = run.submission.has_patch.filter(|&has_patch| has_patch);
        }
        found.runs.push(run);
    }
}

/// A submission is whatever the last command printed or, in version 1, an exception's message.
fn is_patch(submission: Json<'_>) -> bool {
    ["diff --git ", r"\n+++ "]
        .iter()
        .any(|sign| memchr::memmem::find(submission.raw(), sign.as_bytes()).is_some())
}

/// Whether a bare list of messages is this agent's.
pub fn wrote(messages: &[Json<'_>]) -> bool {
    messages.iter().any(|message| {
        is_result(message.get("content").opening()) || message.at("extra.actions").is_list()
    })
}

pub fn is_result(opening: &[u8]) -> bool {
    opening.starts_with(b"<returncode>")
}

/// Makes the run this agent's.
pub fn sign(run: &mut Run) {
    (run.format, run.agent) = (FORMAT.into(), Some(AGENT.into()));
    // The agent never shortens its context.
    (run.tells_interruptions, run.tells_compactions) = (true, true);
}

pub fn conversation(messages: &[Json<'_>], place: &dyn Fn(usize) -> Place, found: &Found) -> Run {
    let mut run = found.new_run(FORMAT, AGENT);
    sign(&mut run);
    let uses_tools = messages.iter().any(|message| message.get("tool_calls").first().exists());
    // The calls of the last reply that the harness says it did not run, without saying why.
    let mut skipped = Vec::new();
    for (index, &message) in messages.iter().enumerate() {
        let [role, extra, content] = message.pick(["role", "extra", "content"]);
        let [actions, interrupt] = extra.pick(["actions", "interrupt_type"]);
        if role.is("exit") {
            run.exit_status = extra.get("exit_status").label();
            run.submission.has_patch = Some(is_patch(extra.get("submission")));
            if extra.get("exit_status").is("Submitted") {
                submitted(&mut run, &skipped, content);
            }
        } else if interrupt.is("FormatError") {
            reply(&mut run, message, extra.get("response")).reject(content);
        } else if role.is("user") && actions.is_list() {
            // The user typed this command.
        } else if role.is("assistant") || actions.is_list() {
            skipped.clear();
            let next = messages.get(index + 1).copied().unwrap_or_default();
            let commands = commands(message, next, uses_tools);
            // A reply of the Responses API is saved whole, in place of a message.
            let turn = reply(&mut run, message, extra.get("response").or(message));
            // Version 1 keeps a reply that it refuses, and says why in the next message.
            if commands.is_empty() && !actions.exists() && !uses_tools && is_complaint(next) {
                turn.reject(next.get("content"));
            }
            let (time, share) = (turn.timestamp, turn.cost_usd.map(|c| c / commands.len() as f64));
            for (id, command) in commands {
                let call = run.call_with(id, "bash", command, place(index));
                (call.timestamp, call.cost_usd) = (time, share);
            }
        } else if role.is("user") && run.turns.is_empty() && !interrupt.exists() {
            if !extra.get("returncode").exists() {
                run.prompt(None, b"", saved_at(message), content);
            }
        } else {
            let text = content.or(message.get("output")).content();
            if !(role.is("user") && from_user(&mut run, message, &text, &mut skipped)) {
                skipped.extend(result(&mut run, message, &text));
            }
        }
    }
    run
}

fn saved_at(message: Json<'_>) -> Option<i64> {
    message.at("extra.timestamp").or(message.get("timestamp")).time()
}

fn is_complaint(message: Json<'_>) -> bool {
    let text = message.get("content").content();
    message.get("role").is("user") && return_code(&text).is_none() && !is_timeout(&text)
}

fn reply<'r>(run: &'r mut Run, message: Json<'_>, response: Json<'_>) -> &'r mut Turn {
    let [model, usage, choices, output] = response.pick(["model", "usage", "choices", "output"]);
    let cost = message.at("extra.cost").or(usage.get("cost")).float();
    let time = saved_at(message).or_else(|| response.any(&["created", "created_at"]).time());
    run.note_model(model);
    add_cost(&mut run.cost_usd, cost);
    let detailed = run.keeps_details();
    let turn = run.turn(None, b"");
    (turn.tokens, turn.cost_usd, turn.timestamp) = (Tokens::of_usage(usage), cost, time);
    if detailed {
        turn.model = model.label().map(Into::into);
        let sent = choices.first().get("message");
        let said = if message.get("role").is("assistant") { message } else { sent };
        let text = said.get("content").or(message.at("extra.model_response"));
        let reasoning = sent.or(said).any(&["reasoning_content", "reasoning"]);
        let calls = said.get("tool_calls").items().map(|call| call.at("function.arguments"));
        let items = output.items().map(|item| item.any(&["arguments", "content", "summary"]));
        let parts = [text, reasoning].into_iter().chain(calls).chain(items);
        parts.filter(|part| part.exists()).for_each(|part| turn.add_to_reply(part));
    }
    turn
}

/// The command that ends a run gets no result of its own: what it printed is the submission.
fn submitted(run: &mut Run, skipped: &[usize], output: Json<'_>) {
    let turn = run.turns.last().map(|turn| turn.key);
    let first = skipped.first().copied().or(run.calls.len().checked_sub(1));
    if let Some(call) = first.map(|index| &mut run.calls[index])
        && call.turn == turn
        && (!skipped.is_empty() || call.outcome == Some(Outcome::Unanswered))
    {
        call.settle(Some(false), None, output);
    }
}

/// Takes a message in which the user broke in, declined a command or gave a new task.
pub fn from_user(run: &mut Run, message: Json<'_>, text: &str, skipped: &mut Vec<usize>) -> bool {
    let mut stop = |run: &mut Run, outcome| {
        skipped.extend(run.waiting(b""));
        run.answer(b"");
        skipped.drain(..).for_each(|index| run.calls[index].settle_as(outcome, None, text));
    };
    if let Some(comment) = text.strip_prefix(INTERRUPTED) {
        stop(run, Outcome::Cancelled);
        run.interruption(b"", saved_at(message));
        if comment != NO_COMMENT {
            run.prompt(None, b"", saved_at(message), comment);
        }
    } else if DECLINED.iter().any(|start| text.starts_with(start)) {
        stop(run, Outcome::Refused);
    } else if let Some(task) = text.strip_prefix(NEW_TASK) {
        submitted(run, skipped, Json::default());
        run.answer(b"");
        run.prompt(None, b"", saved_at(message), task);
    } else {
        return false;
    }
    true
}

fn return_code(text: &str) -> Option<i64> {
    let head = &text.as_bytes()[..text.len().min(512)];
    let tag = memchr::memmem::find(head, b"<returncode>");
    // Without a template, version 1 prints a Python dictionary.
    let plain = || text.strip_prefix("Observation: {")?.rsplit_once("'returncode': ");
    let rest = tag.map(|at| &text[at + "<returncode>".len()..]).or_else(|| Some(plain()?.1));
    leading_int(rest?.as_bytes())
}

fn is_timeout(text: &str) -> bool {
    text.starts_with("The last command <command>")
}

/// Settles the call that the message answers, and returns its index if it was not run.
pub fn result(run: &mut Run, message: Json<'_>, text: &str) -> Option<usize> {
    let id = message.any(&["tool_call_id", "call_id"]).raw();
    let (index, detailed) = (run.waiting(id)?, run.keeps_details());
    let call = run.answer(id)?;
    let [code, raw, exception] =
        message.get("extra").pick(["returncode", "raw_output", "exception_info"]);
    let code = code.int().or_else(|| return_code(text));
    if exception.is("action was not executed") {
        call.settle_as(Outcome::Cancelled, None, exception);
        return Some(index);
    }
    // One template writes JSON, in which no line of a test report starts a line.
    let is_escaped = text.starts_with('{') && !raw.raw().is_empty();
    let output = if is_escaped { Output::Json(raw) } else { Output::Text(text) };
    if code.is_none() && is_timeout(text) || exception.string().contains("timed out") {
        call.settle_as(Outcome::Timeout, code, output);
    } else {
        call.settle(Some(code.is_some_and(|code| code != 0)), code, output);
    }
    if detailed && is_escaped {
        call.output_chars = Some(Output::Text(text).chars());
    }
    let printed = || {
        let tagged = || text.strip_suffix("</output>")?.split_once("<output>");
        if raw.is_text() { Some(Output::Json(raw)) } else { tagged().map(|it| Output::Text(it.1)) }
    };
    if call.wants_outcome()
        && matches!(code, Some(0 | 1))
        && printed().is_some_and(Output::shows_nothing)
    {
        call.conclude(Outcome::Empty, output);
    }
    call.ended_at(saved_at(message));
    None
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
    match blocks(&text)[..] {
        [command] if !answer.starts_with(FORMAT_ERROR) => vec![(b"", Arguments::command(command))],
        [command, ..] if is_result(answer.as_bytes()) => vec![(b"", Arguments::command(command))],
        _ => Vec::new(),
    }
}

/// The commands that a reply writes out. The harness runs them only if there is just one.
pub fn blocks(text: &str) -> Vec<&str> {
    let blocks = FENCES.iter().map(|fence| fenced(text, fence)).find(|blocks| !blocks.is_empty());
    let tagged = || Some(text.split_once("<bash_code>")?.1.split_once("</bash_code>")?.0.trim());
    blocks.unwrap_or_else(|| Vec::from_iter(tagged()))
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
