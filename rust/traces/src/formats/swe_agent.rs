//! SWE-agent's `.traj` files.

use std::path::Path;

use markov_calls::Outcome;

use super::benchmark::repository_of;
use crate::format::*;
use crate::turn::TurnKind;

pub const FORMAT: &str = "swe_agent";

/// The agent's own tools that print files, and not what a program said.
const VIEWERS: &[&str] =
    &["open", "goto", "scroll_up", "scroll_down", "search_file", "search_dir", "find_file"];
const EDITORS: &[&str] = &["create", "edit", "insert", "str_replace_editor"];
const REJECTIONS: &[&str] = &[
    "Your proposed edit has introduced",
    "No replacement was performed",
    "Your edit was not applied",
    "File already exists at",
    "The path ",
    "The parent directory ",
    "Parameter `",
    "Invalid `",
    "usage: str_replace_editor",
];
/// How the agent's own tools start to say that they were called wrongly, and did nothing.
const COMPLAINTS: &[&str] = &[
    "Usage: ",
    "usage: ",
    "Error: ",
    "No file open",
    "goto allows only",
    "Search text must not be empty",
    "Your search and replace strings are the same",
    "The `view_range` parameter",
    "Unrecognized command",
    "No edit history",
    "Ran into ",
];
/// How their first line ends when a path is wrong.
const MISSING: &[&str] = &[" not found", "No such file or directory", "or directory)"];
/// Version 0 appends these to what the command had printed.
const TIMED_OUT: &str = "EXECUTION TIMED OUT";
const CRASHED: &str = ". RESTARTING PROCESS.";

#[derive(Default)]
pub struct SweAgent;

impl Format for SweAgent {
    fn recognises(record: Json<'_>) -> bool {
        let is_attempt = |json: Json<'_>| {
            let steps = json.get("trajectory");
            let is_empty = steps.is_list() && !steps.first().exists();
            steps.first().get("action").is_text()
                && !steps.first().any(&["source", "role"]).exists()
                || is_empty && json.any(&["environment", "history", "info"]).exists()
        };
        is_attempt(record) || is_attempt(record.get("attempts").first())
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let (json, mut run) = (record.json, found.new_run(FORMAT, "swe-agent"));
        run.set_task(json.get("instance_id").label().or(Some(run.name.clone())));
        run.project = repository_of(&run.name);
        let attempts = json.get("attempts");
        if attempts.first().is_object() {
            let series = join_series(&mut run, folder(&found.path));
            for (number, json) in attempts.items().enumerate() {
                let place = record.place.within("attempts", number);
                attempt(&mut run, json, &place, Some((series, number)));
            }
            // The chosen attempt is repeated at the top, with the totals of the whole loop.
            let (tokens, cost) = spending(json);
            (run.totals, run.cost_usd) = (tokens.or(run.totals), cost.or(run.cost_usd));
            ending(&mut run, json.get("info"));
        } else if let Some(number) = attempt_number(folder(&found.path)) {
            let series = join_series(&mut run, folder(folder(&found.path)));
            (run.links.segment, run.links.is_fork) = (number.saturating_add(1), true);
            attempt(&mut run, json, &record.place, Some((series, number)));
        } else {
            attempt(&mut run, json, &record.place, None);
        }
        found.runs.push(run);
    }
}

/// A retry loop saves all attempts in `TASK/TASK.traj`, and each in `TASK/attempt_N/TASK.traj`.
fn attempt_number(folder: &Path) -> Option<usize> {
    folder.file_name()?.to_str()?.strip_prefix("attempt_")?.parse().ok()
}

/// Names the attempts at one task that are saved under `home`.
fn join_series(run: &mut Run, home: &Path) -> u64 {
    let series = hash(&[home.as_os_str().as_encoded_bytes(), run.name.as_bytes()]);
    // Elsewhere, folders with such names may be a person's repeats of a whole experiment.
    if home.ends_with(&run.name) {
        run.links.session = Some(format!("{series:032x}"));
    }
    series
}

fn spending(json: Json<'_>) -> (Tokens, Option<f64>) {
    let stats = json.at("info.model_stats");
    (Tokens::of(stats, "tokens_sent", "tokens_received"), stats.get("instance_cost").float())
}

fn ending(run: &mut Run, info: Json<'_>) {
    let (status, patch) = (info.get("exit_status").label(), info.get("submission"));
    if status.is_some() || patch.exists() {
        run.submission.has_patch = Some(!patch.string().trim().is_empty());
    }
    run.exit_status = status.or(run.exit_status.take());
}

/// `retry` is the series that it belongs to, and its number there.
fn attempt(run: &mut Run, json: Json<'_>, place: &Place, retry: Option<(u64, usize)>) {
    setting(run, json);
    let (tokens, cost) = spending(json);
    run.totals = run.totals.plus(tokens);
    add_cost(&mut run.cost_usd, cost);
    ending(run, json.get("info"));
    // Later attempts serve the first one's prompt.
    if run.keeps_details() && retry.is_none_or(|(_, number)| number == 0) {
        let is_task = |it: &Json<'_>| it.get("role").is("user") && !it.get("is_demo").is_true();
        if let Some(task) = json.get("history").items().find(is_task) {
            run.prompt(None, b"task", None, task.get("content"));
        }
    }
    let mut steps = json.get("trajectory").items().enumerate().peekable();
    while let Some((index, step)) = steps.next() {
        let next = steps.peek().map(|next| next.1).unwrap_or_default();
        let id = retry.map(|(series, number)| format!("{series}/{number}/{index}"));
        let id = id.unwrap_or_default();
        let action = step.get("action").string();
        let tool = action.split_whitespace().next().unwrap_or_default();
        let is_exit = is_exit(action.trim());
        if run.keeps_details() && (!is_exit || tool == "exit_format") {
            reply(run, id.as_bytes(), step, next, tool);
        }
        if is_exit {
            run.exit_status.get_or_insert_with(|| tool.to_owned());
        } else if !tool.is_empty() {
            let place = place.within("trajectory", index);
            let call = run.call_with(id.as_bytes(), tool, arguments(tool, action.trim()), place);
            call.origin = retry.map(|_| call.key);
            settle(call, tool, step, next);
            let observation = step.get("observation");
            if call.wants_outcome()
                && call.is_error != Some(true)
                && observation.exists()
                && let Some(outcome) = outcome(tool, observation.raw(), r"\n")
            {
                call.conclude(outcome, observation);
            }
        }
    }
}

/// The harness writes the last step of a run that it stops: no action, or the reason.
pub fn is_exit(action: &str) -> bool {
    action.starts_with("exit_") && !action.contains(char::is_whitespace)
}

pub fn arguments(tool: &str, action: &str) -> Arguments<'static> {
    let on_file = VIEWERS.contains(&tool) || EDITORS.contains(&tool);
    Arguments { on_file, ..Arguments::command(action) }
}

pub fn is_rejection(output: &str) -> bool {
    REJECTIONS.iter().any(|start| output.trim_start().starts_with(start))
}

pub fn is_editor(tool: &str) -> bool {
    EDITORS.contains(&tool)
}

/// The model, the version and the repository.
fn setting(run: &mut Run, json: Json<'_>) {
    let saved = json.get("replay_config");
    let parsed = saved.is_text().then(|| Document::parse(saved.string().as_bytes())).flatten();
    let config = parsed.as_ref().map_or(saved, Document::root);
    let agent = config.at("agent.agent_configs").first().or(config.get("agent"));
    run.note_model(agent.get("model").any(&["name", "model_name"]));
    run.agent_version = json.at("info.swe_agent_version").label();
    if run.project.is_none() {
        let state = json.get("trajectory").first().get("state");
        let parsed = state.is_text().then(|| Document::parse(state.string().as_bytes())).flatten();
        let folder = parsed.as_ref().map_or(state, Document::root).get("working_dir");
        let task = config.at("problem_statement.id").string();
        let named = config.at("env.repo").any(&["github_url", "path"]);
        run.project = repository_of(&task).or_else(|| named.or(folder).label());
    }
}

/// What the harness told the model last before this step. Version 1 saves the whole request.
fn last_told(step: Json<'_>) -> Json<'_> {
    let last = step.get("query").items().last().unwrap_or_default();
    if last.get("role").is("user") { last.get("content") } else { Json::default() }
}

fn reply(run: &mut Run, id: &[u8], step: Json<'_>, next: Json<'_>, tool: &str) {
    let [response, thought, action] = step.pick(["response", "thought", "action"]);
    let is_harness = !response.exists() || response.raw().starts_with(b"Exit");
    if tool.is_empty() && !next.exists() && is_harness {
        return;
    }
    let turn = run.turn(None, id);
    turn.is_recognisable = !id.is_empty();
    if response.exists() {
        turn.add_to_reply(response);
        // With function calling, the action is no part of the text.
        if response.raw() == thought.raw() && tool != "exit_format" {
            turn.add_to_reply(action);
        }
    }
    match tool {
        "exit_format" => turn.reject(thought),
        "" if last_told(next).exists() => turn.reject(last_told(next)),
        "" => turn.kind = TurnKind::Rejected,
        _ => {}
    }
}

fn settle(call: &mut Call, tool: &str, step: Json<'_>, next: Json<'_>) {
    let [observation, seconds, state] = step.pick(["observation", "execution_time", "state"]);
    call.duration_ms = seconds.float().map(|seconds| seconds * 1e3);
    call.is_error = None;
    // Version 1 saves a command that it would not run with every other member at its default.
    let has_no_state = state.is_object() && state.members().next().is_none();
    if observation.is("") && call.duration_ms == Some(0.0) && has_no_state && next.exists() {
        let reason = last_told(next).content();
        let is_malformed = reason.starts_with("Your bash command contained syntax errors");
        let outcome = if is_malformed { Outcome::Failed } else { Outcome::Refused };
        call.settle_as(outcome, None, &*reason);
    } else if observation.exists() {
        let rejected = is_editor(tool).then(|| is_rejection(&observation.string()));
        call.settle(rejected, None, observation);
        set_prose_aside(call, tool, observation.raw());
    }
}

/// These commands name no file, so only their answer tells what they edited.
pub fn set_prose_aside(call: &mut Call, tool: &str, written: &[u8]) {
    if let Some(signs) = &mut call.signs
        && matches!(tool, "edit" | "insert")
        && shows_prose(written)
    {
        signs.set_aside();
    }
}

/// Whether the editor's window is on a document.
fn shows_prose(written: &[u8]) -> bool {
    let Some(at) = memchr::memmem::find(written, b"[File: ") else { return false };
    let path = written[at..].split(|&byte| byte == b' ').nth(1).unwrap_or_default();
    let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    let is_in_docs = memchr::memmem::find(path, b"/doc").is_some();
    name.ends_with(b".md")
        || name.ends_with(b".rst")
        || is_in_docs && name.ends_with(b".txt")
        || name.iter().all(u8::is_ascii_uppercase)
}

/// No exit code is saved, so of a shell command only an abrupt end is known. `written` may have
/// JSON's escapes, as `newline` then does: only its two ends matter, and decoding would be slow.
pub fn outcome(tool: &str, written: &[u8], newline: &str) -> Option<Outcome> {
    const END_BYTES: usize = 400;
    let has = |text: &[u8], words: &str| memchr::memmem::find(text, words.as_bytes()).is_some();
    let is_late = written.starts_with(b"The command '") && has(written, "was cancelled because");
    let tail = &written[written.len().saturating_sub(END_BYTES)..];
    let stopped = memchr::memmem::rfind(tail, TIMED_OUT.as_bytes());
    if is_late || stopped.is_some_and(|at| at == 0 || tail[..at].ends_with(newline.as_bytes())) {
        return Some(Outcome::Timeout);
    }
    if written.ends_with(CRASHED.as_bytes()) {
        return Some(Outcome::Failed);
    }
    if !VIEWERS.contains(&tool) && !EDITORS.contains(&tool) {
        return (tool == "submit").then_some(Outcome::Ok);
    }
    let head = String::from_utf8_lossy(&written[..written.len().min(END_BYTES)]);
    let mut lines = head.split(newline).map(|line| line.trim_end_matches(r"\r").trim());
    let line = lines.find(|line| !line.is_empty()).unwrap_or_default();
    let complains = COMPLAINTS.iter().any(|start| line.starts_with(start))
        || MISSING.iter().any(|end| line.ends_with(end));
    Some(match complains {
        _ if line.starts_with("No matches found") => Outcome::Empty,
        true => Outcome::Failed,
        false => Outcome::Ok,
    })
}
