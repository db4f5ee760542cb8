//! Follows a conversation whose calls are written out in the replies, and whose results come back
//! as the user's messages.

use std::ops::Range;

use super::brief::{Add, Depth};
use super::message::Role;
use super::value::Value;
use super::{commands, harness, tags};
use crate::format::*;
use crate::formats::mini_swe_agent as mini;
use crate::formats::terminus::Screen;
use crate::run::TraceOptions;

const MINI_PROMPTS: &[&str] =
    &["SUBMIT_FINAL_OUTPUT", "MINI_SWE_AGENT_FINAL_OUTPUT", "exactly ONE bash code block"];
const SWE_AGENT_PROMPTS: &[&str] = &["SETTING: You are an autonomous programmer", "\nbash-$"];
/// How harnesses start to say that they could not use a reply.
const COMPLAINTS: &[&str] = &[
    mini::FORMAT_ERROR,
    "Your output was not formatted correctly",
    "Your action could not be parsed",
    "Your last output did not use any tool calls",
    "Your last output included multiple tool calls",
    "Previous response had parsing errors",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    /// `<function=bash>`, `<tool_call>` and the like.
    Tags,
    /// The last fenced block is a command, as SWE-agent reads it.
    Fenced,
    Mini,
    /// The reply is a JSON object with keystrokes.
    Terminus,
}

#[derive(Clone, Copy)]
pub struct Setting {
    pub options: TraceOptions,
    /// The conversation is an attempt at a benchmark's task, and so no chat about code.
    pub is_on_task: bool,
}

pub struct Script {
    style: Style,
    options: TraceOptions,
    /// The last reply's calls that have no result yet.
    waiting: Range<usize>,
    /// Nothing has answered the last reply.
    is_open: bool,
    /// The harness may have refused it for its several commands.
    is_doubtful: bool,
    screen: Screen,
}

/// A block of code in a reply is a command only if something shows that it was run.
fn style_of<'a, V: Value<'a>>(
    messages: impl Iterator<Item = (Role, V)> + Clone,
    is_on_task: bool,
) -> Option<Style> {
    let (mut replies, mut ending_in_commands, mut follows_fence) = (0, 0, false);
    for (role, content) in messages.clone().skip_while(|it| it.0 != Role::Assistant) {
        if role == Role::Assistant {
            let text = content.content();
            if tags::has_call(&text) {
                return Some(Style::Tags);
            } else if commands::plan(&text).is_some() {
                return Some(Style::Terminus);
            }
            (replies, follows_fence) = (replies + 1, text.contains("```"));
            ending_in_commands += usize::from(commands::ends_reply(&text));
        } else if follows_fence && mini::is_result(content.opening()) {
            return Some(Style::Mini);
        } else if follows_fence && harness::is_swe_agents(&content.content()) {
            return Some(Style::Fenced);
        }
    }
    let mut prompts = messages.take_while(|it| it.0 != Role::Assistant).map(|it| it.1.content());
    let stated = prompts.find_map(|text| {
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        has(MINI_PROMPTS).then_some(Style::Mini).or(has(SWE_AGENT_PROMPTS).then_some(Style::Fenced))
    });
    let is_habit = is_on_task && ending_in_commands >= 2 && 2 * ending_in_commands > replies;
    stated.or(is_habit.then_some(Style::Fenced))
}

/// Whether the answer to a reply, which starts so, shows that its calls were not made.
pub fn refuses(opening: &[u8], is_doubtful: bool) -> bool {
    let complains = |start: &&str| {
        opening.first() == start.as_bytes().first() && opening.starts_with(start.as_bytes())
    };
    COMPLAINTS.iter().any(complains) || is_doubtful && !mini::is_result(opening)
}

impl Script {
    /// `None` if the replies hold no calls.
    pub fn of<'a, V: Value<'a>>(
        messages: impl Iterator<Item = (Role, V)> + Clone,
        Setting { options, is_on_task }: Setting,
    ) -> Option<Self> {
        let (style, screen) = (style_of(messages, is_on_task)?, Screen::default());
        Some(Self { style, options, waiting: 0..0, is_open: false, is_doubtful: false, screen })
    }

    pub fn is_mini(&self) -> bool {
        self.style == Style::Mini
    }

    /// Returns whether the harness may have refused the reply for its several commands.
    pub fn calls_in(&self, text: &str, depth: Depth, add: Add<'_>) -> bool {
        match self.style {
            Style::Tags => tags::calls(text, depth, add),
            Style::Fenced => commands::last_block(text, add),
            Style::Terminus => commands::keystrokes(text, depth == Depth::Hash, add),
            Style::Mini => {
                let blocks = mini::blocks(text);
                blocks.iter().take(1).for_each(|&command| add("bash", Arguments::command(command)));
                return blocks.len() > 1;
            }
        }
        false
    }

    /// The reply's turn has been named.
    pub fn reply(&mut self, run: &mut Run, text: &str, place: &dyn Fn() -> Place) {
        self.leave_unanswered(run);
        let (first, is_mini) = (run.calls.len(), self.is_mini());
        let depth = if self.options.outputs { Depth::Hash } else { Depth::Input };
        self.is_doubtful = self.calls_in(text, depth, &mut |tool, with| {
            run.call_with(b"", tool, with, place()).is_error = is_mini.then_some(false);
        });
        (self.waiting, self.is_open) = (first..run.calls.len(), true);
    }

    /// Takes a message from the user or a tool, unless it is a prompt.
    pub fn answer<'a>(&mut self, run: &mut Run, content: impl Value<'a>) -> bool {
        let follows_reply = std::mem::take(&mut self.is_open);
        let is_doubtful = std::mem::take(&mut self.is_doubtful);
        let is_refused = follows_reply && refuses(content.opening(), is_doubtful);
        if is_refused {
            self.take_back(run);
        }
        if !self.options.outputs && !self.options.details {
            return true;
        }
        let text = content.content();
        if self.is_mini() && mini::from_user(run, Json::default(), &text, &mut Vec::new()) {
            self.waiting = 0..0;
            return true;
        }
        if self.waiting.is_empty() {
            // These harnesses answer every reply, and tags may have been too broken to read.
            let is_harness = follows_reply && (self.style != Style::Tags || harness::wrote(&text));
            if let Some(turn) = run.current_turn().filter(|_| is_refused || is_harness) {
                match self.style == Style::Terminus && !is_refused {
                    true => self.screen.read_text(run, run.calls.len(), &text),
                    false => turn.reject(&*text),
                }
            }
            return is_refused || is_harness || harness::wrote(&text);
        }
        match self.style {
            Style::Mini => _ = mini::result(run, Json::default(), &text),
            Style::Terminus => self.screen.read_text(run, self.waiting.start, &text),
            Style::Tags | Style::Fenced => {
                for (result, index) in harness::results(&text).zip(&mut self.waiting) {
                    harness::settle(
                        &mut run.calls[index],
                        result,
                        None,
                        self.style == Style::Fenced,
                    );
                }
                return true;
            }
        }
        self.waiting = 0..0;
        true
    }

    pub fn finish(&mut self, run: &mut Run) {
        self.leave_unanswered(run);
        self.screen.finish(run);
        if self.is_mini() {
            mini::sign(run);
        }
    }

    fn leave_unanswered(&mut self, run: &mut Run) {
        if std::mem::take(&mut self.is_doubtful) {
            self.take_back(run);
        }
    }

    /// The last reply's calls were never made.
    fn take_back(&mut self, run: &mut Run) {
        for _ in self.waiting.clone() {
            run.answer(b"");
            run.calls.pop();
        }
        (self.waiting, self.is_doubtful) = (0..0, false);
    }
}
