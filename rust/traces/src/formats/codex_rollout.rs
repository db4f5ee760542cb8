//! Codex rollouts, the files under `~/.codex/sessions`.

use crate::format::*;

pub const FORMAT: &str = "codex_rollout";

const REFUSALS: &[&str] =
    &["apply_patch verification failed", "exec_command failed", "Script failed"];

#[derive(Default)]
pub struct Rollout {
    run: Option<Run>,
    /// The running total of input and output tokens last seen.
    total: Option<(i64, i64)>,
}

impl Format for Rollout {
    fn recognises(record: Json<'_>) -> bool {
        let kinds = ["session_meta", "response_item", "event_msg", "turn_context"];
        record.get("type").is_any(&kinds) && record.get("payload").is_object()
            || is_bare_header(record)
            || record.get("record_type").is("state")
    }

    fn has_other_records(&self) -> bool {
        true
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let [kind, payload, timestamp] = record.json.pick(["type", "payload", "timestamp"]);
        // The first versions wrote the payloads bare.
        let payload = payload.or(record.json);
        let is_header = kind.is("session_meta") || is_bare_header(record.json);
        // A fork repeats its parent's header. In other files, a new one starts a joined file.
        let is_another = |run: &mut Run| {
            let differs = run.links.session.as_ref().is_some_and(|id| !payload.get("id").is(id));
            is_header && differs && !(run.links.is_fork && run.calls.is_empty())
        };
        if let Some(done) = self.run.take_if(is_another) {
            found.runs.push(done);
            *self = Self::default();
        }
        let run = self.run.get_or_insert_with(|| found.new_run(FORMAT, "codex"));
        if is_header {
            if run.links.session.is_none() {
                header(run, payload, timestamp);
            }
        } else if kind.is("turn_context") {
            run.note_model(payload.get("model"));
        } else if !kind.is("event_msg") {
            item(run, payload, timestamp.time(), &record.place);
        } else if payload.get("type").is("token_count") {
            if let Some((key, tokens)) = reply(payload.get("info"), &mut self.total) {
                run.turn(None, &key.to_le_bytes()).tokens = tokens;
            }
        } else if payload.get("type").is_any(&["task_complete", "turn_aborted"]) {
            run.exit_status = payload.get("type").label();
        } else if payload.get("type").is("task_started") {
            run.exit_status = None;
        }
    }

    fn finish(&mut self, found: &mut Found) {
        found.runs.extend(self.run.take());
    }
}

fn is_bare_header(record: Json<'_>) -> bool {
    let keys = ["id", "timestamp", "instructions", "git"];
    record.members().count() >= 3 && record.members().all(|(key, _)| key.is_any(&keys))
}

fn header(run: &mut Run, meta: Json<'_>, timestamp: Json<'_>) {
    run.set_session(meta.get("id").label());
    let spawner = meta.at("source.subagent.thread_spawn.parent_thread_id");
    run.links.parent = spawner.or(meta.get("parent_thread_id")).label();
    run.links.is_fork = meta.get("forked_from_id").exists() || run.links.parent.is_some();
    run.links.started = timestamp.time();
    // Forks of one session are known by their lineage, even where call ids are not random.
    run.links.lineage = meta.any(&["forked_from_id", "id"]).label();
}

/// The tokens since the count before, under a key by which a fork's copy of them is known.
fn reply(info: Json<'_>, before: &mut Option<(i64, i64)>) -> Option<(u64, Tokens)> {
    let total = Tokens::of_usage(info.get("total_token_usage"));
    let (input, output) = total.input.zip(total.output)?;
    let tokens = match before.replace((input, output)) {
        Some(before) if before.0 <= input && before.1 <= output => Tokens {
            input: Some(input.saturating_sub(before.0)),
            output: Some(output.saturating_sub(before.1)),
            ..Tokens::default()
        },
        // A sub-agent's total starts from its parent's, and a resumed session's may start anew.
        _ => Tokens::of_usage(info.get("last_token_usage")).or(total),
    };
    Some((hash(&[&input.to_le_bytes(), &output.to_le_bytes()]), tokens))
}

fn item(run: &mut Run, item: Json<'_>, time: Option<i64>, place: &Place) {
    let [kind, name, id] = item.pick(["type", "name", "call_id"]);
    let (kind, id) = (kind.string(), id.or(item.get("id")).raw());
    if let Some(builtin) = kind.strip_suffix("_call") {
        let tool = name.label().unwrap_or_else(|| builtin.to_owned());
        let arguments = item.any(&["arguments", "input", "action"]);
        let is_script = matches!(&*tool, "exec" | "functions.exec") && arguments.is_text();
        let lineage = run.links.lineage.as_deref().unwrap_or_default();
        let scope = if id.len() >= RANDOM_ID_BYTES { 0 } else { hash(&[lineage.as_bytes()]) };
        let recognisable = id.len() >= RANDOM_ID_BYTES || !lineage.is_empty() && !id.is_empty();
        let call = match is_script.then(|| commands_in_script(&arguments.string())).flatten() {
            Some(commands) => run.call_with(id, &tool, commands, place.clone()),
            None => run.call(id, &tool, arguments, place.clone()),
        };
        (call.timestamp, call.origin) = (time, recognisable.then_some(call.key ^ scope));
    } else if kind.ends_with("_output")
        && let Some(call) = run.answer(id)
    {
        settle(call, item.get("output"));
        call.ended_at(time);
    }
}

fn settle(call: &mut Call, output: Json<'_>) {
    let text = output.get("content").or(output).content();
    // The head has the exit code, and a chunk id and timings that never repeat. A script's output
    // can hold a second one, of the command that it ran.
    let (mut body, mut code) = (&*text, None);
    let heads = ["Chunk ID", "Wall time", "Exit code", "Process ", "Script ", "Command: "];
    while code.is_none() && heads.iter().any(|head| body.starts_with(head)) {
        let (head, rest) = body.split_once("Output:").unwrap_or((body, ""));
        code = int_after(head, "Process exited with code ").or(int_after(head, "Exit code: "));
        body = rest.trim_start_matches('\n');
    }
    // Older versions wrap the output in JSON, and scripts print a command's result so.
    let wrapped = code.is_none().then(|| Document::parse(body.as_bytes())).flatten();
    let wrapped = wrapped.as_ref().map(Document::root).unwrap_or_default();
    if let Some(code) = wrapped.at("metadata.exit_code").or(wrapped.get("exit_code")).int() {
        return call.settle(Some(code != 0), Some(code), wrapped.get("output"));
    }
    let refused = REFUSALS.iter().any(|start| text.starts_with(start));
    let failed = refused || code.is_some_and(|code| code != 0);
    call.settle(Some(failed || output.get("success").bool() == Some(false)), code, body);
}

/// Newer versions call tools from JavaScript: `await tools.exec_command({cmd: "ls"})`. The commands
/// that are written out, one a line, or else the patch; `None` for a script with neither.
fn commands_in_script(script: &str) -> Option<Arguments<'static>> {
    let commands = script.split("tools.").skip(1).filter_map(|call| {
        let arguments = call.strip_prefix("exec_command").or(call.strip_prefix("shell_command"))?;
        let key = ["cmd", "command"].iter().filter_map(|key| arguments.find(key)).min()?;
        string_literal(arguments[key..].split_once(':')?.1.trim_start())
    });
    let patch = || {
        let start = script.find("*** Begin Patch").filter(|_| script.contains("tools.apply_patch"));
        string_literal(script.get(script[..start?].rfind(['"', '\'', '`'])?..)?)
    };
    let input = commands.reduce(|all, command| all + "\n" + &command).or_else(patch)?;
    Some(Arguments { hash: Some(hash(&[script.as_bytes()])), ..Arguments::command(input) })
}

/// The value of the JavaScript string that `source` starts with.
fn string_literal(source: &str) -> Option<String> {
    let mut characters = source.chars();
    let quote = characters.next().filter(|quote| matches!(quote, '"' | '\'' | '`'))?;
    let mut value = String::new();
    loop {
        value.push(match characters.next()? {
            '\\' => match characters.next()? {
                'n' => '\n',
                't' => '\t',
                other => other,
            },
            end if end == quote => return Some(value),
            other => other,
        });
    }
}
