//! The calls of a Codex rollout. A result that comes with a later poll goes to the call that
//! started the work.

use hashbrown::HashMap;
use markov_calls::Outcome;

use super::codex_answer::{Answer, AnswerPart, ending_of};
use super::codex_script::{Nested, Script};
use crate::format::*;
use crate::running::{Ending, Printed, settle_poll};

/// Whenever one of these has run, its answer has a head or is JSON.
const HEADED_TOOLS: &[&str] = &[
    "exec_command",
    "write_stdin",
    "shell",
    "shell_command",
    "local_shell",
    "container.exec",
    "apply_patch",
    "exec",
];
/// A longer script is not searched for the commands that events name.
const SEARCHED_BYTES: usize = 1 << 14;

#[derive(Default)]
pub struct CodexCalls {
    /// Codex's own files have a head on every command's answer. A converted one may not.
    pub expects_heads: bool,
    /// These two are by the call's position in the run.
    work: HashMap<usize, Work>,
    waits: HashMap<usize, String>,
    /// The call that started each of these.
    sessions: HashMap<i64, usize>,
    cells: HashMap<String, usize>,
    ids: HashMap<u64, usize>,
    last_script: Option<usize>,
}

/// A call that has more to it than one answer.
#[derive(Default)]
struct Work {
    printed: Printed,
    ending: Ending,
    /// How many of its commands are still running, and one more for a script that is.
    running: usize,
    nested: Vec<Nested>,
    results_seen: usize,
    last_session: Option<i64>,
    has_own_output: bool,
    was_interrupted: bool,
    /// An MCP tool's error flag, which its answer lacks.
    has_failed: bool,
    /// What an event says of a command's end, which no poll may ever fetch.
    unfetched: Option<(i64, String)>,
}

/// The whole name of an MCP tool. Without its server it could pass for another.
pub fn tool_name(namespace: &str, name: &str) -> String {
    match (namespace.starts_with("mcp__") || namespace == "web") && !name.starts_with("mcp__") {
        true => format!("{}__{}", namespace.trim_end_matches('_'), name.trim_start_matches('_')),
        false => name.into(),
    }
}

impl CodexCalls {
    /// `kind` is the item's type without `_call`, which names a built-in tool.
    pub fn call<'r>(
        &mut self,
        run: &'r mut Run,
        id: &[u8],
        kind: &str,
        item: Json<'_>,
        place: Place,
    ) -> &'r mut Call {
        let [name, namespace, arguments, input, action] =
            item.pick(["name", "namespace", "arguments", "input", "action"]);
        let (arguments, index) = (arguments.or(input).or(action), run.calls.len());
        let tool = tool_name(&namespace.string(), name.label().as_deref().unwrap_or(kind));
        match tool.strip_prefix("functions.").unwrap_or(&tool) {
            "exec" if arguments.is_text() => {
                let source = arguments.string();
                let Script { input, nested } = Script::read(&source);
                self.work.insert(index, Work { nested, ..Work::default() });
                self.last_script = Some(index);
                if let Some(input) = input {
                    let hash = Some(hash(&[source.as_bytes()]));
                    let arguments = Arguments { hash, ..Arguments::command(input) };
                    return run.call_with(id, &tool, arguments, place);
                }
            }
            "write_stdin" | "wait" => {
                let document = Document::parse(arguments.string().as_bytes());
                let given = document.as_ref().map(Document::root).unwrap_or_default();
                let [session, keys, cell] = given.pick(["session_id", "chars", "cell_id"]);
                self.waits.extend(cell.label().map(|cell| (index, cell)));
                if let session @ Some(_) = session.int() {
                    let interrupts = keys.string().contains('\u{3}');
                    let nested = vec![Nested::Poll { session, interrupts }];
                    self.work.insert(index, Work { nested, ..Work::default() });
                }
            }
            _ => {}
        }
        let call = run.call(id, &tool, arguments, place);
        // The provider runs these, and no answer follows.
        if matches!(kind, "web_search" | "image_generation") {
            let failed = item.get("status").is("failed");
            call.is_error = Some(failed);
            call.outcome = Some(if failed { Outcome::Failed } else { Outcome::Ok });
        }
        call
    }

    pub fn answer(&mut self, run: &mut Run, id: &[u8], output: Json<'_>, time: Option<i64>) {
        let keeps_details = run.keeps_details();
        let Some((index, call)) = run.waiting(id).zip(run.answer(id)) else { return };
        let given = output.get("content").or(output);
        let text = given.content();
        let is_headed = HEADED_TOOLS.iter().any(|tool| tool.as_bytes() == call.tool());
        let script = Answer::of_script(&text);
        let cell = self.waits.remove(&index).filter(|_| script.is_some());
        let owner = cell.and_then(|cell| self.cells.remove(&cell)).unwrap_or(index);
        let needs_head = self.expects_heads && is_headed && given.is_text();
        let mut answer = script.unwrap_or_else(|| Answer::of_tool(&text, needs_head));
        if output.get("success").bool() == Some(false) {
            answer.ending = answer.ending.and(Outcome::Failed.into());
        }
        call.ended_at(time);
        let is_whole = owner == index && answer.cell.is_none() && !self.work.contains_key(&index);
        if let ([part @ AnswerPart { session: None, .. }], true) = (&answer.parts[..], is_whole) {
            answer.ending.and(part.ending()).settle(call, &*part.text);
        } else {
            self.share_out(run, index, owner, &answer, time);
            if self.work.contains_key(&index) {
                self.ids.insert(hash(&[id]), index);
            }
        }
        run.calls[index].output_chars = keeps_details.then(|| given.content_chars() as u32);
    }

    /// Gives each part of the answer to the call whose work it is. `owner` is the call itself or,
    /// for a wait, the script.
    fn share_out(
        &mut self,
        run: &mut Run,
        index: usize,
        owner: usize,
        answer: &Answer<'_>,
        time: Option<i64>,
    ) {
        let mut touched = vec![owner];
        let work = self.work.entry(owner).or_default();
        work.running = work.running.saturating_sub(usize::from(owner != index));
        work.ending = work.ending.and(answer.ending);
        if let Some(cell) = answer.cell {
            work.running += 1;
            self.cells.insert(cell.into(), owner);
        }
        for part in &answer.parts {
            // What is not a result, in an answer that went wrong, says why.
            let is_complaint = !answer.ending.is_ok() && !part.is_result();
            let polled = if is_complaint { None } else { self.polled(owner, part) };
            touched.push(self.add(owner, polled, part));
        }
        let work = &self.work[&owner];
        let only_polled = touched.len() > 1 && !work.has_own_output && work.ending.is_ok();
        let is_poll = owner != index || only_polled;
        touched.sort_unstable();
        touched.dedup();
        for at in touched {
            run.calls[at].ended_at(time);
            if self.work.get(&at).is_some_and(|work| work.running == 0) {
                self.close(run, at);
            }
        }
        if is_poll {
            let texts: Vec<_> = answer.parts.iter().map(|part| &*part.text).collect();
            settle_poll(&mut run.calls[index], &*texts.join("\n"));
        }
    }

    /// The running session that a part of `owner`'s output comes from, and whether it got Ctrl-C.
    /// Results are taken to be printed in the order of the calls, and a loop to repeat the last.
    fn polled(&mut self, owner: usize, part: &AnswerPart<'_>) -> Option<(i64, bool)> {
        let work = self.work.get_mut(&owner)?;
        let nested = work.nested.get(work.results_seen).or(work.nested.last()).copied();
        work.results_seen += usize::from(part.is_result());
        let Nested::Poll { session, interrupts } = nested? else { return None };
        let only_one =
            || (self.sessions.len() == 1).then(|| self.sessions.keys().next().copied())?;
        let session = part.session.or(session).or(work.last_session).or_else(only_one)?;
        self.sessions.contains_key(&session).then_some((session, interrupts))
    }

    /// Returns the call that got the part.
    fn add(&mut self, owner: usize, polled: Option<(i64, bool)>, part: &AnswerPart<'_>) -> usize {
        let starter = polled.and_then(|(session, _)| self.sessions.get(&session).copied());
        let work = self.work.entry(starter.unwrap_or(owner)).or_default();
        let mut ending = part.ending();
        work.printed.add(&part.text);
        if let Some((session, interrupts)) = polled {
            work.was_interrupted |= interrupts;
            if part.code.is_some() {
                self.sessions.remove(&session);
                work.running = work.running.saturating_sub(1);
            }
            if work.was_interrupted && !ending.is_ok() {
                ending.outcome = Outcome::Cancelled;
            }
        } else {
            work.has_own_output = true;
            if let Some(session) = part.session {
                work.last_session = Some(session);
                work.running += usize::from(self.sessions.insert(session, owner) != Some(owner));
            }
        }
        work.ending = work.ending.and(ending);
        starter.unwrap_or(owner)
    }

    /// An event, or a finished item, that tells how a call ended where its answer may not.
    pub fn note_end(&mut self, run: &Run, end: Json<'_>) {
        let [id, item_id, status, code, result] =
            end.pick(["call_id", "id", "status", "exit_code", "result"]);
        let (id, code) = (id.or(item_id).raw(), code.int());
        let output = || end.get("aggregated_output").string();
        let failed = status.is("failed")
            || result.get("Err").exists()
            || result.get("Ok").or(result).get("isError").is_true();
        if let Some(index) = run.waiting(id) {
            if status.is("declined") {
                self.work.entry(index).or_default().ending = Outcome::Refused.into();
            } else if failed && result.or(end.get("server")).exists() {
                self.work.entry(index).or_default().has_failed = true;
            }
        } else if let Some(index) = self.ids.remove(&hash(&[id])) {
            // Codex gives -1 to what it kills when it ends.
            if let Some((work, code)) = self.work.get_mut(&index).zip(code.filter(|&it| it >= 0)) {
                work.unfetched = Some((code, output().into_owned()));
            }
        } else if let Some(index) = self.last_script.filter(|_| code > Some(0))
            && let Some(work) = self.work.get_mut(&index)
            && run.calls[index].input().len() <= SEARCHED_BYTES
        {
            // A script may print a command's output without its exit code.
            let command = end.get("command").items().last().unwrap_or_default().string();
            let found = memchr::memmem::find(run.calls[index].input(), command.as_bytes());
            if !command.is_empty() && found.is_some() {
                work.ending = work.ending.and(ending_of(code, &output()));
            }
        }
    }

    fn close(&mut self, run: &mut Run, index: usize) {
        let Some(mut work) = self.work.remove(&index) else { return };
        if let Some((code, output)) = work.unfetched.filter(|_| work.running > 0) {
            work.printed.add(&output);
            work.ending = work.ending.and(ending_of(Some(code), &output));
        } else if work.running > 0 {
            work.ending = work.ending.and(Outcome::Unanswered.into());
        } else if work.has_failed {
            work.ending = work.ending.and(Outcome::Failed.into());
        }
        work.printed.settle(&mut run.calls[index], work.ending);
    }

    /// Settles what was still running when the file ended.
    pub fn finish(mut self, run: &mut Run) {
        let running = self.work.iter().filter(|(_, work)| work.running > 0);
        for index in Vec::from_iter(running.map(|(&index, _)| index)) {
            self.close(run, index);
        }
    }
}
