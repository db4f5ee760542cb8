//! Terminus types into a terminal, and is shown the screen once after all of a reply's keystrokes.

use crate::format::*;
use crate::running::Printed;

const TYPING: &[u8] = b"bash_command";
/// Shown in place of what is new when nothing is, or when the two cannot be told apart.
const WHOLE_SCREEN: &str = "Current Terminal Screen:";

/// The command typed last, which may go on printing while the agent waits.
#[derive(Default)]
pub struct Screen {
    command: Option<usize>,
    printed: Printed,
    has_grown: bool,
}

fn keystrokes(call: &Call) -> &[u8] {
    if call.tool() == TYPING { call.input().trim_ascii() } else { b"" }
}

/// How a command shows after the prompt. A long one is wrapped, so its start must do.
fn echo(call: &Call) -> String {
    let keys = keystrokes(call);
    let start = keys[..keys.len().min(60)].utf8_chunks().next().map_or("", |it| it.valid());
    format!(" {}", start.lines().next().unwrap_or_default())
}

fn is_after_prompt(screen: &str, at: usize) -> bool {
    screen[..at].ends_with(['#', '$'])
}

impl Screen {
    /// The step's calls are the run's from `first` on.
    pub fn read(&mut self, run: &mut Run, first: usize, results: Json<'_>) {
        let shown: Vec<_> = results.items().map(|result| result.get("content").content()).collect();
        if !shown.is_empty() {
            self.read_text(run, first, &shown.join("\n"));
        }
    }

    pub fn read_text(&mut self, run: &mut Run, first: usize, screen: &str) {
        let is_typed = |&index: &usize| !keystrokes(&run.calls[index]).is_empty();
        let typed: Vec<_> = (first..run.calls.len()).filter(is_typed).collect();
        run.calls[first..].iter_mut().for_each(Call::leave_unknown);
        if let Some((&last, earlier)) = typed.split_last() {
            self.finish(run);
            let mut rest = screen;
            for (&index, &next) in earlier.iter().zip(&typed[1..]) {
                // The command's own echo comes first, and may look like the next one's.
                let own = echo(&run.calls[index]);
                let start = rest.match_indices(&own).find(|it| is_after_prompt(rest, it.0));
                let Some(start) = start.map(|it| it.0 + own.len()) else { break };
                let next = echo(&run.calls[next]);
                let mut ends = rest[start..].match_indices(&next).map(|it| start + it.0);
                let Some(end) = ends.find(|&at| is_after_prompt(rest, at)) else { break };
                let end = rest[start..end].rfind('\n').map_or(end - 1, |at| start + at);
                run.calls[index].settle(None, None, &rest[..end]);
                rest = &rest[end..];
            }
            run.calls[last].settle(None, None, rest);
            self.command = Some(last);
            self.printed.add(rest);
            return;
        }
        if let Some(wait) = run.calls[first..].last_mut() {
            wait.settle(None, None, screen);
            if let Some(signs) = &mut wait.signs {
                (signs.check_failed, signs.signature) = (false, None);
            }
        }
        if let Some(command) = self.command.filter(|_| screen.contains("Terminal ")) {
            let own = echo(&run.calls[command]);
            let mut echoes = screen.rmatch_indices(&own).map(|it| it.0);
            let start = echoes.find(|&at| is_after_prompt(screen, at));
            let start = start.filter(|_| screen.contains(WHOLE_SCREEN));
            self.printed.add(&screen[start.unwrap_or(0)..]);
            self.has_grown = true;
        }
    }

    /// Gives the last command all that it has printed.
    pub fn finish(&mut self, run: &mut Run) {
        let Self { command, printed, has_grown } = std::mem::take(self);
        if let Some(call) = command.filter(|_| has_grown).map(|index| &mut run.calls[index]) {
            printed.settle(call, Default::default());
            call.leave_unknown();
        }
    }
}
