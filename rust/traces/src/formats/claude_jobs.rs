//! Claude Code's background work. Such a call is answered at once, and how it ended comes later:
//! in a notification, or in the result of another call that asks.

use hashbrown::{HashMap, HashSet};
use markov_calls::Outcome;

use crate::format::*;

const POLLS: &[&str] = &["TaskOutput", "BashOutput", "AgentOutputTool"];
const NOTIFICATIONS: &[&str] =
    &["<task-notification>", "<bash-notification>", "<agent-notification>"];

/// Calls are known by their index in the run.
#[derive(Default)]
pub struct Jobs {
    /// The hash of each call's id. Few runs ever need them in `by_id`.
    ids: Vec<u64>,
    by_id: HashMap<u64, usize>,
    indexed: usize,
    by_task: HashMap<u64, usize>,
    /// For a call that asks after a task: the call that started it.
    polls: HashMap<usize, usize>,
    /// For work that is over: whether its own output was seen.
    ended: HashMap<usize, bool>,
}

/// What is said of one task.
pub struct Report<'a> {
    pub status: &'a str,
    pub summary: &'a str,
    pub time: Option<i64>,
}

impl Report<'_> {
    /// Returns whether the task is over.
    fn settle(&self, call: &mut Call, code: Option<i64>, output: Option<&str>) -> bool {
        // The model was given the output by another call, which has its size.
        let (text, given) = (output.unwrap_or(self.summary), call.output_chars);
        match self.status {
            "failed" => call.settle_as(Outcome::Failed, code, text),
            "killed" | "stopped" => call.settle_as(Outcome::Cancelled, code, text),
            "completed" if output.is_some() || code > Some(0) => {
                call.settle(Some(false), code, text);
            }
            "completed" => call.exit_code = code.map(|_| 0),
            _ => return false,
        }
        call.output_chars = given;
        true
    }
}

impl Jobs {
    /// To be told of every call of the run, in order.
    pub fn called(&mut self, id: &[u8], tool: Json<'_>, input: Json<'_>) {
        if !self.by_task.is_empty() && tool.is_any(POLLS) {
            let task = input.any(&["task_id", "bash_id", "shell_id", "agentId"]).raw();
            self.polls.extend(self.by_task.get(&hash(&[task])).map(|&job| (self.ids.len(), job)));
        }
        self.ids.push(hash(&[id]));
    }

    /// To be told of every result that is no error.
    pub fn answered(&mut self, run: &mut Run, call: usize, content: Json<'_>, time: Option<i64>) {
        let text = content.first().get("text").or(content);
        if let Some(task) = task_started_by(text.raw()) {
            self.by_task.insert(hash(&[task]), call);
        } else if let Some(job) = self.polls.remove(&call) {
            self.polled(run, job, &text.string(), time);
            // A failed check in the output is the job's, not the poll's.
            if let Some(signs) = run.calls.get_mut(call).and_then(|call| call.signs.as_mut()) {
                (signs.check_failed, signs.signature) = (false, None);
            }
        }
    }

    pub fn started(&mut self, task: &[u8], call_id: &[u8]) {
        if let Some(call) = self.latest(call_id) {
            self.by_task.insert(hash(&[task]), call);
        }
    }

    /// The latest call with this id.
    pub fn latest(&mut self, id: &[u8]) -> Option<usize> {
        self.by_id.extend(self.ids[self.indexed..].iter().copied().zip(self.indexed..));
        self.indexed = self.ids.len();
        self.by_id.get(&hash(&[id])).copied().filter(|_| !id.is_empty())
    }

    /// Reads the notifications in a text that the user did not write.
    pub fn read_notifications(&mut self, run: &mut Run, text: &str, time: Option<i64>) {
        for note in NOTIFICATIONS.iter().flat_map(|tag| text.split(tag).skip(1)) {
            let field = |name| tagged(note, name).unwrap_or_default();
            let task = ["task-id", "shell-id", "agent-id"].iter().find_map(|it| tagged(note, it));
            let report = Report { status: field("status"), summary: field("summary"), time };
            let call_id = field("tool-use-id").as_bytes();
            self.notified(run, task.unwrap_or_default().as_bytes(), call_id, &report);
        }
    }

    pub fn notified(&mut self, run: &mut Run, task: &[u8], call_id: &[u8], report: &Report<'_>) {
        let job = self.by_task.get(&hash(&[task])).copied().or_else(|| self.latest(call_id));
        let code = report.summary.rsplit_once("exit code ");
        let code = code.and_then(|(_, rest)| leading_int(rest.as_bytes()));
        match job {
            Some(job) if self.ended.contains_key(&job) => {}
            Some(job) => self.end(run, job, report, code, None),
            None => {
                self.late(run, call_id, report.time, |call| _ = report.settle(call, code, None))
            }
        }
    }

    /// Keeps a result whose call is not in this file, as it may be in an earlier slice.
    pub fn late(
        &mut self,
        run: &mut Run,
        id: &[u8],
        time: Option<i64>,
        settle: impl Fn(&mut Call),
    ) {
        if id.is_empty() || self.latest(id).is_some() {
            return;
        }
        let arguments = Arguments::command(String::from_utf8_lossy(id));
        settle(run.call_with(id, "", arguments, Place::Line(0)));
        run.answer(id);
        let result = run.calls.pop().map(|it| Call { key: hash(&[id]), timestamp: time, ..it });
        run.links.late_results.extend(result);
    }

    /// Notes the calls whose end a later slice may have.
    pub fn finish(&self, run: &mut Run) {
        let running = self.by_task.values().filter(|job| !self.ended.contains_key(*job));
        let running: HashSet<usize> = running.copied().collect();
        for (index, (call, &id)) in run.calls.iter().zip(&self.ids).enumerate() {
            if call.outcome == Some(Outcome::Unanswered) || running.contains(&index) {
                run.links.open_calls.push((id, call.key));
            }
        }
    }

    fn polled(&mut self, run: &mut Run, job: usize, text: &str, time: Option<i64>) {
        let start = ["<output>", "<stdout>", "<stderr>"].iter().find_map(|tag| text.find(tag));
        let (head, output) = text.split_at(start.unwrap_or(text.len()));
        let is_agent = tagged(head, "task_type").is_some_and(|kind| kind.ends_with("agent"));
        let output = Some(output).filter(|output| !output.is_empty() && !is_agent);
        let seen = self.ended.get(&job);
        if seen.is_none() || seen == Some(&false) && output.is_some() {
            let status = tagged(head, "status").unwrap_or_default();
            let code = tagged(head, "exit_code").and_then(|code| code.parse().ok());
            let output = output.map(|it| it.split("\n<timestamp>").next().unwrap_or(it));
            self.end(run, job, &Report { status, summary: status, time }, code, output);
        }
    }

    fn end(
        &mut self,
        run: &mut Run,
        job: usize,
        report: &Report<'_>,
        code: Option<i64>,
        output: Option<&str>,
    ) {
        let Some(call) = run.calls.get_mut(job) else { return };
        if !report.settle(call, code, output) {
            return;
        }
        if self.ended.insert(job, output.is_some()).is_none() && report.time.is_some() {
            call.ended_at(report.time);
        }
    }
}

/// The id in the answer to a call that goes on in the background.
fn task_started_by(answer: &[u8]) -> Option<&[u8]> {
    if !answer.starts_with(b"Command ") && !answer.starts_with(b"Async agent launched") {
        return None;
    }
    let head = &answer[..answer.len().min(400)];
    let find = |label: &&str| {
        memchr::memmem::find(head, label.as_bytes()).map(|at| &head[at + label.len()..])
    };
    let rest = ["with ID: ", "background (ID: ", "agentId: "].iter().find_map(find)?;
    rest.split(|byte| !byte.is_ascii_alphanumeric() && !b"_-".contains(byte)).next()
}

fn tagged<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let inside = text.split_once(&format!("<{name}>"))?.1;
    Some(inside.split_once(&format!("</{name}>"))?.0.trim())
}
