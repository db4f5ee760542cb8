//! The events that `codex exec --json` prints.

use crate::format::*;

pub const FORMAT: &str = "codex_exec";

#[derive(Default)]
pub struct Exec {
    run: Option<Run>,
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
        }
        let run = self.run.get_or_insert_with(|| found.new_run(FORMAT, "codex"));
        match &*kind {
            "thread.started" => run.set_session(thread.label()),
            "turn.completed" | "turn.failed" => {
                // The thread's running total, whatever the name of the event suggests.
                run.totals = Tokens::of_usage(record.json.get("usage")).or(run.totals);
                run.links.totals_are_cumulative = true;
                run.exit_status = Some(kind.into_owned());
            }
            "item.started" | "item.completed" => {
                item(run, record.json.get("item"), kind == "item.completed", &record.place);
            }
            // The list is one item for a whole turn, and each change to it is a call.
            "item.updated" if record.json.at("item.type").is("todo_list") => {
                item(run, record.json.get("item"), false, &record.place);
            }
            _ => {}
        }
    }

    fn finish(&mut self, found: &mut Found) {
        found.runs.extend(self.run.take());
    }
}

/// Items are named after the tool that makes them, so that they classify as in a rollout.
fn item(run: &mut Run, item: Json<'_>, completed: bool, place: &Place) {
    let (id, place) = (item.get("id").raw(), place.clone());
    if !completed || run.waiting(id).is_none() {
        match &*item.any(&["type", "item_type"]).string() {
            "command_execution" => {
                let command = item.get("command").string();
                let script = Arguments::command(unwrapped(&command).unwrap_or(command.to_string()));
                run.call_with(id, "exec_command", script, place)
            }
            "file_change" => {
                let paths = item.get("changes").items().map(|change| change.get("path").string());
                let paths = Arguments::command(paths.collect::<Vec<_>>().join(" "));
                // What was changed is not recorded, so no two changes may pass for the same.
                run.call_with(
                    id,
                    "apply_patch",
                    Arguments { hash: Some(hash(&[id])), ..paths },
                    place,
                )
            }
            "mcp_tool_call" | "collab_tool_call" => {
                run.call(id, &item.get("tool").string(), item.any(&["arguments", "prompt"]), place)
            }
            "web_search" => run.call(id, "web_search", item.get("query"), place),
            "todo_list" => run.call(id, "update_plan", item.get("items"), place),
            _ => return,
        };
    }
    if let Some(call) = completed.then(|| run.answer(id)).flatten() {
        let code = item.get("exit_code").int();
        let failed = item.get("status").is_any(&["failed", "declined"]) || code.unwrap_or(0) != 0;
        let output = item.get("aggregated_output").or(item.at("error.message"));
        call.settle(Some(failed), code, output.or(item.at("result.content")));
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
