//! The calls and results of an ATIF step. The standard has no error flag, but a conversion keeps
//! the agent's own words, which are read as in that agent's own files.

use markov_calls::Outcome;

use super::claude_jobs::Jobs;
use super::claude_text::{self, Said};
use super::codex_calls::CodexCalls;
use super::codex_rollout::is_injected;
use super::terminus::Screen;
use crate::format::*;

pub enum Results {
    Claude(Box<Jobs>),
    Codex(Box<CodexCalls>),
    Terminus(Screen),
    Other,
}

impl Results {
    pub fn of(run: &mut Run) -> Self {
        let results = match run.agent.as_deref().unwrap_or_default() {
            "claude-code" => Self::Claude(Box::default()),
            "codex" => Self::Codex(Box::default()),
            name if name.starts_with("terminus") => Self::Terminus(Screen::default()),
            _ => Self::Other,
        };
        run.tells_interruptions = matches!(results, Self::Claude(_) | Self::Codex(_));
        run.tells_compactions = matches!(results, Self::Claude(_) | Self::Terminus(_));
        results
    }

    pub fn splits_replies(&self) -> bool {
        matches!(self, Self::Claude(_))
    }

    /// Reads a message in the user's role, which may report on earlier calls.
    pub fn said(&mut self, run: &mut Run, message: Json<'_>, time: Option<i64>) -> Said {
        let text = message.first().get("text").or(message).raw();
        match self {
            Self::Claude(jobs) => {
                let said = claude_text::said(message);
                if said == Said::Injected {
                    jobs.read_notifications(run, &message.content(), time);
                }
                said
            }
            Self::Codex(_) if text.starts_with(b"<turn_aborted>") => Said::Interruption,
            Self::Codex(_) if is_injected(text) => Said::Injected,
            _ => Said::Prompt,
        }
    }

    pub fn read(&mut self, run: &mut Run, step: Json<'_>, place: impl Fn() -> Place) {
        let (made, first) = (step.get("tool_calls"), run.calls.len());
        made.items().for_each(|made| self.call(run, made, place()));
        let (last, has_one) =
            (made.items().last().unwrap_or_default(), run.calls.len() == first + 1);
        let results = step.at("observation.results");
        if let Self::Terminus(screen) = self {
            return screen.read(run, first, results);
        }
        for result in results.items() {
            // A result that names no call is what all the step's calls led to.
            let named = result.get("source_call_id");
            if !named.exists() {
                run.calls[first..].iter_mut().rev().skip(1).take(64).for_each(forget_wait);
            }
            let id = named.or(last.get("tool_call_id"));
            let Some(index) = id.exists().then(|| run.waiting(id.raw())).flatten() else {
                continue;
            };
            // Older conversions have a step for each call, and describe the result there.
            let of_step = if has_one { step.get("extra") } else { Json::default() };
            self.settle(run, (id.raw(), index), result, result.get("extra").or(of_step), step);
        }
    }

    fn call(&mut self, run: &mut Run, made: Json<'_>, place: Place) {
        let [id, tool, arguments] = made.pick(["tool_call_id", "function_name", "arguments"]);
        match self {
            Self::Claude(jobs) => {
                jobs.called(id.raw(), tool, arguments);
                run.call(id.raw(), &tool.string(), arguments, place);
            }
            Self::Codex(calls) => {
                // A script is no object, so the converter puts it into one.
                let is_script = tool.is("exec") && arguments.get("input").is_text();
                let item = if is_script { arguments } else { made };
                calls.call(run, id.raw(), &tool.string(), item, place);
            }
            _ => run.call(id.raw(), &tool.string(), arguments, place).is_error = None,
        }
    }

    fn settle(
        &mut self,
        run: &mut Run,
        (id, index): (&[u8], usize),
        result: Json<'_>,
        extra: Json<'_>,
        step: Json<'_>,
    ) {
        let content = result.get("content");
        let flag = extra.any(&["tool_result_is_error", "is_error"]);
        let says_so = extra.get("error").exists() || extra.get("status").is("error");
        let flag = flag.or(step.at("extra.tool_result_is_error")).bool();
        let failed = flag.or(says_so.then_some(true));
        match self {
            Self::Claude(jobs) => {
                // The converter adds to the content what the model was not given.
                let given = extra.at("tool_result_metadata.raw_tool_result.content").or(content);
                run.answer(id);
                claude_text::settle(&mut run.calls[index], failed == Some(true), given);
                if failed != Some(true) {
                    jobs.answered(run, index, given, None);
                }
            }
            Self::Codex(calls) if failed.is_none() => {
                let details = step.at("extra.tool_call_details").members().take(64);
                let details = details.filter(|it| it.0.raw() == id).map(|it| it.1.get("metadata"));
                let metadata = details.last().unwrap_or(extra.get("tool_metadata"));
                if let Some(code) = metadata.get("exit_code").int() {
                    run.answer(id);
                    run.calls[index].settle(Some(code != 0), Some(code), content);
                } else if content.exists() {
                    calls.answer(run, id, content, None);
                }
            }
            _ => {
                let code = content.raw().strip_prefix(b"Exit code ").and_then(leading_int);
                run.answer(id);
                run.calls[index].settle(failed, code.filter(|_| failed == Some(true)), content);
            }
        }
    }

    pub fn finish(self, run: &mut Run) {
        match self {
            Self::Codex(calls) => calls.finish(run),
            Self::Terminus(mut screen) => screen.finish(run),
            _ => {}
        }
    }
}

fn forget_wait(call: &mut Call) {
    if call.outcome == Some(Outcome::Unanswered) {
        call.outcome = None;
    }
}
