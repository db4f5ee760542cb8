//! The events that `codex exec --json` prints.
//!
//! What they call a turn is all the work on one prompt. They do not mark the model's replies.

use hashbrown::HashMap;
use markov_calls::Outcome;

use super::codex_answer::{complaint, ending_of};
use super::codex_calls::tool_name;
use super::codex_replies::tokens_of;
use crate::format::*;
use crate::running::{Ending, restate};

pub const FORMAT: &str = "codex_exec";

#[derive(Default)]
pub struct Exec {
    run: Option<Run>,
    /// The calls of the items that have not ended. Ids start anew when a thread is resumed.
    open: HashMap<u64, usize>,
}

impl Format for Exec {
    fn recognises(record: Json<'_>) -> bool {
        let kinds = ["thread.started", "turn.started", "item.started", "item.completed"];
        record.get("type").is_any(&kinds)
    }

    fn has_other_records(&self) -> bool {
        true
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let (kind, thread) = (record.json.get("type").string(), record.json.get("thread_id"));
        if kind == "thread.started" {
            found.runs.extend(self.run.take_if(|run| !thread.is(&run.name)));
            self.open = HashMap::new();
        }
        let run = self.run.get_or_insert_with(|| found.new_run(FORMAT, "codex"));
        match &*kind {
            "thread.started" => run.set_session(thread.label()),
            "turn.started" => {
                run.prompt(None, b"", None, "");
                run.exit_status = None;
            }
            "turn.completed" | "turn.failed" => {
                // The thread's running total, whatever the name of the event suggests.
                run.totals = tokens_of(record.json.get("usage")).or(run.totals);
                run.links.totals_are_cumulative = true;
                run.exit_status = Some(kind.into_owned());
            }
            "error" if run.exit_status.is_none() => run.exit_status = Some(kind.into_owned()),
            "item.started" | "item.updated" | "item.completed" => {
                // Codex reports an error also when it goes on to try again.
                run.exit_status.take_if(|status| status == "error");
                item(run, &mut self.open, &kind, record);
            }
            _ => {}
        }
    }

    fn finish(&mut self, found: &mut Found) {
        found.runs.extend(self.run.take());
    }
}

fn item(run: &mut Run, open: &mut HashMap<u64, usize>, stage: &str, record: &Record<'_>) {
    let (item, place) = (record.json.get("item"), record.place.clone());
    let (id, kind) = (item.get("id").raw(), item.any(&["type", "item_type"]));
    let (key, completed) = (hash(&[id]), stage == "item.completed");
    // The list is one item for a whole turn, and each change to it is a call.
    let is_plan = kind.is("todo_list");
    let index = match open.get(&key).copied().filter(|_| completed || !is_plan) {
        // A search starts without its query.
        Some(index) if kind.is("web_search") && call(run, kind, item, place.clone()) => {
            restate(run, id, index);
            index
        }
        Some(index) => index,
        None if call(run, kind, item, place) => run.calls.len() - 1,
        None => return,
    };
    let (call, status) = (&mut run.calls[index], item.get("status"));
    // A command that outlives its turn is listed as completed, but still in progress.
    let has_ended = completed && !status.is("in_progress");
    if has_ended {
        open.remove(&key);
    } else {
        open.insert(key, index);
    }
    let output = item.get("aggregated_output").or(item.at("error.message"));
    let output = output.or(item.at("result.content"));
    if has_ended || is_plan {
        let ending = ending(status, item.get("exit_code").int(), output);
        ending.settle(call, output);
        // What is not recorded was not therefore empty.
        if !output.exists() {
            (call.outcome, call.output_chars) = (Some(ending.outcome), None);
        }
    } else if completed {
        Ending::from(Outcome::Unanswered).settle(call, output);
    }
}

/// Items are named after the tool that makes them, so that they classify as in a rollout. False
/// for one that is no call.
fn call(run: &mut Run, kind: Json<'_>, item: Json<'_>, place: Place) -> bool {
    let id = item.get("id").raw();
    match kind.raw() {
        b"command_execution" => {
            let command = item.get("command").string();
            let script = Arguments::command(unwrapped(&command).unwrap_or(command.to_string()));
            run.call_with(id, "exec_command", script, place)
        }
        b"file_change" => {
            let paths = item.get("changes").items().map(|change| change.get("path").string());
            let paths = Arguments::command(paths.collect::<Vec<_>>().join(" "));
            // What was changed is not recorded, so no two changes may pass for the same.
            run.call_with(id, "apply_patch", Arguments { hash: Some(hash(&[id])), ..paths }, place)
        }
        b"mcp_tool_call" | b"collab_tool_call" => {
            let server = item.get("server").label().map(|server| format!("mcp__{server}"));
            let tool = tool_name(&server.unwrap_or_default(), &item.get("tool").string());
            run.call(id, &tool, item.any(&["arguments", "prompt"]), place)
        }
        b"web_search" => run.call(id, "web_search", item.get("query"), place),
        b"todo_list" => run.call(id, "update_plan", item.get("items"), place),
        _ => return false,
    };
    true
}

fn ending(status: Json<'_>, code: Option<i64>, output: Json<'_>) -> Ending {
    match code {
        _ if status.is("declined") => Ending { outcome: Outcome::Refused, code },
        Some(1..) => ending_of(code, &output.string()),
        // Codex gives -1 to a command that it could not run, and its complaint as the output.
        _ if status.is("failed") || code.is_some_and(|code| code < 0) => {
            Ending { outcome: complaint(&output.string(), true), code }
        }
        _ => Ending::of_code(code),
    }
}

/// The script of `bash -lc 'SCRIPT'`, with the shell's quoting undone.
fn unwrapped(command: &str) -> Option<String> {
    let (shell, rest) = command.split_once(' ')?;
    let word = rest.strip_prefix("-lc ").or(rest.strip_prefix("-c "))?;
    let (mut script, mut quote, mut characters) = (String::new(), None, word.chars().peekable());
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None, '\\') => script.extend(characters.next()),
            (Some('"'), '\\') => {
                script.push(characters.next_if(|next| "\"\\$`".contains(*next)).unwrap_or('\\'));
            }
            _ => script.push(character),
        }
    }
    shell.ends_with("sh").then_some(script)
}
