//! What Codex's answer to a call says: exit codes, sessions that still run, and refusals.

use std::borrow::Cow;

use markov_calls::Outcome;
use markov_json::Tape;

use crate::format::*;
use crate::running::Ending;

const HEADS: &[&str] = &["Chunk ID", "Wall time", "Exit code", "Process ", "Command: "];

/// How the answer starts when Codex speaks in place of the tool.
const COMPLAINTS: &[&str] = &[
    "apply_patch verification failed",
    "apply_patch handler received",
    "exec_command failed",
    "write_stdin failed",
    "execution error: ",
    "failed to parse function arguments",
    "failed in sandbox",
    "sandbox error",
    "unsupported call: ",
    "unsupported custom tool call: ",
    "tool call error: ",
    "exec command rejected",
    "patch rejected",
    "approval policy is ",
    "Command blocked by ",
    "Tool call blocked by ",
    "This action was rejected",
];
const REFUSALS: &[&str] = &[
    "rejected",
    "Rejected(",
    "approval policy is ",
    "blocked by ",
    "failed in sandbox",
    "SandboxDenied",
    "Sandbox(Denied",
];

/// One command's result, or some text that a script printed.
#[derive(Default)]
pub struct AnswerPart<'a> {
    pub code: Option<i64>,
    /// Of a command that is still running.
    pub session: Option<i64>,
    pub text: Cow<'a, str>,
}

impl<'a> AnswerPart<'a> {
    fn plain(text: &'a str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The head has the exit code, and a chunk id and timings that never repeat.
    fn headed(text: &'a str) -> Option<Self> {
        HEADS.iter().find(|head| text.starts_with(**head))?;
        let (head, body) = text.split_once("Output:").unwrap_or((text, ""));
        let code = int_after(head, "Process exited with code ").or(int_after(head, "Exit code: "));
        let session = code.is_none().then(|| int_after(head, "running with session ID ")).flatten();
        Some(Self { code, session, text: body.trim_start_matches('\n').into() })
    }

    /// Older versions wrap the output in JSON, and scripts print a command's result so.
    fn wrapped(json: Json<'_>) -> Option<Self> {
        let [code, metadata, session, output] =
            json.pick(["exit_code", "metadata", "session_id", "output"]);
        let code = metadata.get("exit_code").or(code).int();
        let session = session.int().filter(|_| code.is_none() && output.exists());
        let part = || Self { code, session, text: output.string().into_owned().into() };
        code.or(session).map(|_| part())
    }

    pub fn is_result(&self) -> bool {
        self.code.or(self.session).is_some()
    }

    pub fn ending(&self) -> Ending {
        ending_of(self.code, &self.text)
    }
}

pub fn ending_of(code: Option<i64>, output: &str) -> Ending {
    match code.is_some_and(|code| code != 0) && output.starts_with("command timed out after") {
        true => Ending { outcome: Outcome::Timeout, code },
        false => Ending::of_code(code),
    }
}

#[derive(Default)]
pub struct Answer<'a> {
    /// Of the call itself, whatever its commands returned.
    pub ending: Ending,
    pub parts: Vec<AnswerPart<'a>>,
    /// Of a script that is still running.
    pub cell: Option<&'a str>,
}

impl<'a> Answer<'a> {
    /// `needs_head` is for a tool whose answer has one whenever it ran.
    pub fn of_tool(text: &'a str, needs_head: bool) -> Self {
        let headed = AnswerPart::headed(text);
        let has_head = headed.is_some();
        let mut part = headed.unwrap_or_else(|| AnswerPart::plain(text));
        let document = (!part.is_result()).then(|| Document::parse(part.text.as_bytes())).flatten();
        if let Some(wrapped) = document.as_ref().and_then(|it| AnswerPart::wrapped(it.root())) {
            part = wrapped;
        }
        let mut outcome = Outcome::Ok;
        if !part.is_result() {
            let is_bare = !has_head && document.is_none() && !text.is_empty();
            let is_patched = text.starts_with("Success") || text.starts_with("Done!");
            let said = if part.text.is_empty() { text } else { &part.text };
            outcome = complaint(said, needs_head && is_bare && !is_patched);
            if outcome != Outcome::Ok && part.text.is_empty() {
                part.text = text.lines().last().unwrap_or(text).into();
            }
        }
        Self { ending: outcome.into(), parts: vec![part], cell: None }
    }

    /// `None` unless `text` starts as a script's answer does.
    pub fn of_script(text: &'a str) -> Option<Self> {
        let (head, body) = text.split_once("Output:").unwrap_or((text, ""));
        let status = head.strip_prefix("Script ")?.lines().next()?;
        let outcome = match status.split(' ').next()? {
            "completed" | "running" => Outcome::Ok,
            "terminated" => Outcome::Cancelled,
            "failed" => {
                complaint(body.rsplit_once("Script error:").map_or("", |it| it.1.trim()), true)
            }
            _ => return None,
        };
        let cell = status.strip_prefix("running with cell ID ").map(str::trim);
        Some(Self { ending: outcome.into(), parts: printed(body.trim_start_matches('\n')), cell })
    }
}

/// How a call ended whose answer has no exit code.
pub fn complaint(text: &str, has_failed: bool) -> Outcome {
    let mut lines = text.lines().skip_while(|line| line.starts_with("Wall time"));
    let line = lines.next().unwrap_or_default();
    // Newer versions give an MCP tool's answer as a list of blocks.
    let line = line.strip_prefix(r#"[{"type":"text","text":""#).unwrap_or(line);
    let starts = |words: &[&str]| words.iter().any(|word| line.starts_with(word));
    // A message that names the command has its reason after it.
    let reason = line.rsplit_once("`: ").map_or(line, |(_, reason)| reason);
    if line == "aborted" || starts(&["aborted by user", "user cancelled MCP tool call"]) {
        Outcome::Cancelled
    } else if starts(&["user rejected MCP tool call"]) {
        Outcome::Refused
    } else if !has_failed && !starts(COMPLAINTS) {
        Outcome::Ok
    } else if starts(&["command timed out"]) || reason.contains("Sandbox(Timeout") {
        Outcome::Timeout
    } else if starts(&["apply_patch verification"]) || reason.contains("Failed to create unified") {
        Outcome::Failed
    } else if starts(&["Command blocked"]) || REFUSALS.iter().any(|word| reason.contains(word)) {
        Outcome::Refused
    } else {
        Outcome::Failed
    }
}

/// Splits what a script printed into the results of its commands, and the text around them.
fn printed(body: &str) -> Vec<AnswerPart<'_>> {
    let mut starts = vec![0];
    let mut at = 0;
    for line in body.split_inclusive('\n') {
        let is_json = line.starts_with('{') || line.starts_with("[{") || line.trim_end() == "[";
        let is_head = line.starts_with("Chunk ID: ")
            || line.starts_with("Exit code: ") && body[at + line.len()..].starts_with("Wall time");
        let labelled = || line.find(r#"{"chunk_id""#).filter(|_| !line.starts_with(' '));
        starts.extend(if is_json || is_head { Some(at) } else { labelled().map(|it| at + it) });
        at += line.len();
    }
    starts.push(body.len());
    starts.dedup();
    let (mut parts, mut tape) = (Vec::new(), Tape::default());
    for piece in starts.windows(2).map(|ends| &body[ends[0]..ends[1]]) {
        let mut rest = piece;
        if piece.starts_with(['{', '[']) {
            // A result that was cut short still has its exit code, which comes before its output.
            let (extent, before) = (tape.parse(piece.as_bytes()), parts.len());
            results_in(tape.root(piece.as_bytes()), piece.len() == body.len(), &mut parts);
            if let Some(extent) = extent.ok().filter(|_| parts.len() > before) {
                rest = piece.get(extent.bytes..).unwrap_or_default().trim_start();
            }
        }
        if !rest.is_empty() {
            let headed = AnswerPart::headed(rest).filter(AnswerPart::is_result);
            parts.push(headed.unwrap_or_else(|| AnswerPart::plain(rest)));
        }
    }
    parts
}

/// Unless it is the whole output, an `exit_code` alone may be data, as in a file that was read.
fn results_in(json: Json<'_>, is_whole: bool, parts: &mut Vec<AnswerPart<'_>>) {
    let is_result = is_whole || json.any(&["output", "chunk_id", "wall_time_seconds"]).exists();
    match is_result.then(|| AnswerPart::wrapped(json)).flatten() {
        Some(part) => parts.push(part),
        None => {
            let inner = json.items().chain(json.members().map(|(_, value)| value));
            inner.for_each(|value| results_in(value, false, parts));
        }
    }
}
