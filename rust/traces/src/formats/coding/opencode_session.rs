//! One session of opencode, whether its messages come from an export, a database or folders.

use markov_calls::Outcome::{self, Cancelled, Refused, Timeout};

use super::ending::{Answer, Phrases};
use super::neighbours::folders;
use super::session;
use super::text::text_of;
use crate::format::*;
use crate::turn::TurnKind;

pub const FORMAT: &str = "opencode";

const ERRORS: Phrases = &[
    ("The user rejected permission", Refused),
    ("The user has specified a rule which prevents", Refused),
    ("The user dismissed this question", Refused),
    ("Tool execution aborted", Cancelled),
    ("Tool execution interrupted", Cancelled),
    ("The operation was aborted", Cancelled),
    ("Request timed out", Timeout),
];
/// A command that was stopped has the status `completed`, and no exit code.
const STOPS: Phrases = &[
    ("terminated command after exceeding timeout", Timeout),
    ("(Command timed out after", Timeout),
    ("Command exceeded timeout", Timeout),
    ("User aborted the command", Cancelled),
    ("(Command was aborted)", Cancelled),
];
const USERS_COMMAND: &str = "The following tool was executed by the user";

pub type Parts<'a> = [(Place, Json<'a>)];

pub struct Session {
    pub run: Run,
    /// The sessions of the sub-agents that its calls started.
    pub children: Vec<String>,
    /// The next reply only holds a command that the user ran.
    awaits_users_command: bool,
}

impl Session {
    pub fn new(found: &Found) -> Self {
        let is_kilo = stem(&found.path).starts_with("kilo")
            || folders(found).iter().take(4).any(|name| name == "kilo");
        let run = session::begin(found, FORMAT, if is_kilo { "kilo" } else { "opencode" });
        Self { run, children: Vec::new(), awaits_users_command: false }
    }

    /// From the session's `info`.
    pub fn describe(&mut self, info: Json<'_>) {
        self.run.set_session(info.get("id").label());
        self.run.links.parent = info.get("parentID").label();
        self.run.project = info.get("directory").or(info.at("location.directory")).label();
        self.run.agent_version = info.get("version").label();
        self.run.started = info.at("time.created").time();
    }

    /// A message of version 1, which has its parts apart.
    pub fn message(&mut self, info: Json<'_>, parts: &Parts<'_>) {
        let is_users_command = std::mem::take(&mut self.awaits_users_command);
        if info.get("role").is("user") {
            self.prompt(info, parts);
        } else if info.get("role").is("assistant") && !is_users_command {
            // Early versions put all the steps that answer a prompt into one message.
            let ends_step = |part: &(Place, Json<'_>)| part.1.get("type").is("step-finish");
            if parts.iter().filter(|part| ends_step(part)).count() < 2 {
                self.reply(info, info, parts);
            } else {
                for step in parts.split_inclusive(ends_step) {
                    self.reply(info, step[step.len() - 1].1, step);
                }
            }
            self.conclude(info);
        }
    }

    /// A message of version 2, whose `kind` is beside it in the database.
    pub fn flat_message(&mut self, kind: &[u8], message: Json<'_>, place: &Place) {
        let created = message.at("time.created");
        match kind {
            b"user" => self.run.prompt(None, created.raw(), created.time(), message.get("text")),
            b"assistant" => {
                let parts = message.get("content").items().enumerate();
                let parts = Vec::from_iter(parts.map(|(at, it)| (place.within("content", at), it)));
                self.reply(message, message, &parts);
                self.conclude(message);
            }
            b"compaction" if !message.get("status").is_any(&["running", "failed"]) => {
                self.reply(message, message, &[]);
                self.compaction(message);
            }
            _ => {}
        }
    }

    fn prompt(&mut self, info: Json<'_>, parts: &Parts<'_>) {
        let parts = || parts.iter().map(|part| part.1);
        self.awaits_users_command = parts().any(|part| part.get("text").is(USERS_COMMAND));
        let own =
            parts().filter(|it| !it.get("synthetic").is_true() && !it.get("ignored").is_true());
        let own = own.filter(|part| part.get("type").is_any(&["text", "subtask"]));
        let texts = Vec::from_iter(own.map(|part| part.any(&["text", "prompt"]).string()));
        if !texts.is_empty() {
            let created = info.at("time.created");
            self.run.prompt(None, created.raw(), created.time(), &*texts.join("\n"));
        }
    }

    /// `bill` has the tokens and the cost.
    fn reply(&mut self, info: Json<'_>, bill: Json<'_>, parts: &Parts<'_>) {
        let (run, created) = (&mut self.run, info.at("time.created"));
        let tokens = tokens(bill.get("tokens"), !info.get("role").exists());
        let parts = || {
            let is_said = |it: Json<'_>| it.get("type").is_any(&["text", "reasoning", "tool"]);
            parts.iter().filter(move |part| is_said(part.1))
        };
        run.project = run.project.take().or_else(|| info.at("path.cwd").label());
        if parts().next().is_none() && tokens == Tokens::default() {
            return run.end_turn();
        }
        // A fork gives its copies new ids, and keeps their times and their order.
        let id = [created.raw(), &run.turns.len().to_le_bytes()].concat();
        let model = info.get("modelID").or(info.get("model").any(&["id", "modelID"])).label();
        let turn = session::reply(run, None, &id, created.time(), model);
        (turn.tokens, turn.cost_usd) = (tokens, session::paid(bill.get("cost")));
        let said = parts().map(|part| part.1.get("text").or(part.1.at("state.input")));
        said.filter(|part| !part.raw().is_empty()).for_each(|part| turn.add_to_reply(part));
        for (place, part) in parts().filter(|part| part.1.get("type").is("tool")) {
            call(run, *part, created, place.clone());
            if part.get("name").is("subagent") {
                let told = part.get("state").any(&["metadata", "structured"]);
                self.children.extend(told.get("sessionID").label());
            }
        }
    }

    fn conclude(&mut self, info: Json<'_>) {
        let (error, time) = (info.get("error"), info.get("time").any(&["completed", "created"]));
        if error.any(&["name", "type"]).is_any(&["MessageAbortedError", "aborted"]) {
            self.run.interruption(time.raw(), time.time());
        } else if error.exists() {
            session::api_error(&mut self.run);
        } else if info.get("summary").is_true() {
            self.compaction(info);
        }
    }

    fn compaction(&mut self, info: Json<'_>) {
        if let Some(turn) = self.run.current_turn() {
            turn.kind = TurnKind::Compaction;
        }
        let created = info.at("time.created");
        self.run.compaction(None, created.raw(), created.time());
    }
}

/// Reasoning was once part of `output`. The versions that leave it out have a `total`, or are flat.
fn tokens(usage: Json<'_>, is_flat: bool) -> Tokens {
    let [input, output, cache, total] = usage.pick(["input", "output", "cache", "total"]);
    let mut tokens = session::uncached([input, cache.get("read"), cache.get("write"), output]);
    let by_total = total.int().zip(tokens.input).map(|(total, input)| total.saturating_sub(input));
    let by_parts = usage.total(["output", "reasoning"]).filter(|_| is_flat);
    tokens.output = tokens.output.max(by_total.or(by_parts));
    session::reported(tokens)
}

fn call(run: &mut Run, part: Json<'_>, created: Json<'_>, place: Place) {
    let (id, tool) = (part.any(&["callID", "id"]), part.any(&["tool", "name"]).string());
    let state = part.get("state");
    let times = state.get("time").or(part.get("time"));
    let began = times.any(&["start", "ran", "created"]).or(created);
    let call = run.call(id.raw(), &tool, state.get("input"), place);
    session::stamp(call, began.time(), created.raw());
    let [status, error] = state.pick(["status", "error"]);
    let output = match status.raw() {
        b"error" => error.get("message").or(error),
        b"completed" => state.any(&["output", "content"]),
        _ => return,
    };
    let text = text_of(output);
    let mut answer = Answer::new(&text);
    let is_shell = matches!(&*tool, "bash" | "shell");
    if is_shell {
        answer = answer.with_last_line(&["Command exited with"]);
    }
    let stated = state.any(&["metadata", "structured"]).any(&["exit", "exitCode"]);
    answer.code = stated.int().or(answer.code);
    let ending = match error.get("type").raw() {
        b"permission.rejected" => Some(Refused),
        b"aborted" => Some(Cancelled),
        _ if status.is("error") => answer.says(ERRORS),
        _ => is_shell.then(|| answer.says(STOPS)).flatten(),
    };
    answer.settle_as(call, Some(status.is("error") || answer.exited_badly()), ending);
    // A call that names no tool, or does not fit it, is handed to this one.
    if tool == "invalid" {
        call.conclude(Outcome::Failed, &*text);
    }
    call.ended_at(times.any(&["end", "completed"]).time());
}
