//! OpenHands' one terminal. A command that outlasts its call is answered with the exit code -1, and
//! the rest comes with later calls that send an empty command, or keys.

use hashbrown::HashMap;
use markov_calls::Outcome;

use crate::format::*;
use crate::running::{Ending, Printed, settle_poll};

#[derive(Default)]
pub struct Terminal {
    /// By the call's position in the run: whether the poll sends Ctrl-C or the like.
    polls: HashMap<usize, bool>,
    running: Option<Running>,
}

struct Running {
    call: usize,
    printed: Printed,
    /// What it comes to if it does not end well.
    outcome: Outcome,
}

/// The answer to a call of the terminal.
pub struct Pane<'a> {
    pub code: Option<i64>,
    /// The terminal itself complains.
    pub is_error: bool,
    /// The terminal's remark after the output.
    pub suffix: Json<'a>,
    pub output: Json<'a>,
    pub time: Option<i64>,
}

impl Terminal {
    /// Notes the call that is to come next.
    pub fn note(&mut self, run: &Run, arguments: Json<'_>) {
        let [command, is_input, reset] = arguments.pick(["command", "is_input", "reset"]);
        let is_key = command.is_any(&["C-c", "C-z", "ctrl+c"]);
        let is_input = is_input.is_true() || is_input.is("true") || command.is("C-d");
        if (is_key || is_input || command.is("")) && !reset.is_true() {
            self.polls.insert(run.calls.len(), is_key);
        }
    }

    pub fn answer(&mut self, run: &mut Run, index: usize, screen: &Pane<'_>) {
        let Pane { code, output, time, .. } = *screen;
        let (call, poll) = (&mut run.calls[index], self.polls.remove(&index));
        let suffix = if code == Some(-1) { screen.suffix.string() } else { "".into() };
        if suffix.contains("is NOT executed") {
            // The output is that of the command that is in its way.
            let complaint = "The command was not executed: the previous one is still running.";
            call.settle(Some(true), code, complaint);
            call.output_chars = call.output_chars.map(|_| output.content_chars() as u32);
            self.running.iter_mut().for_each(|running| running.printed.add(&output.content()));
            return;
        }
        if screen.is_error || code.is_none() {
            let failed = screen.is_error || code.is_some_and(|code| code != 0);
            return call.settle(Some(failed), code, output);
        }
        let goes_on = code == Some(-1) && !suffix.contains("command completed");
        let Some((interrupts, running)) = poll.zip(self.running.as_mut()) else {
            let stopped = Ending { outcome: Outcome::Timeout, code };
            if goes_on { stopped } else { Ending::of_code(code) }.settle(call, output);
            self.finish(run);
            if goes_on {
                let outcome =
                    if suffix.contains("timed out") { Outcome::Timeout } else { Outcome::Failed };
                let running = Running { call: index, printed: Printed::default(), outcome };
                self.running.insert(running).printed.add(&output.content());
            }
            return;
        };
        settle_poll(call, output);
        running.printed.add(&output.content());
        running.outcome = match running.outcome {
            Outcome::Timeout if interrupts || goes_on => Outcome::Timeout,
            _ if interrupts => Outcome::Cancelled,
            Outcome::Timeout => Outcome::Failed,
            other => other,
        };
        let call = &mut run.calls[running.call];
        call.ended_at(time);
        if !goes_on {
            let outcome = if code == Some(0) { Outcome::Ok } else { running.outcome };
            running.printed.settle(call, Ending { outcome, code });
            self.running = None;
        }
    }

    /// Gives up on a command whose end was never seen.
    pub fn finish(&mut self, run: &mut Run) {
        if let Some(Running { call, printed, outcome }) = self.running.take() {
            let outcome = if outcome == Outcome::Cancelled { outcome } else { Outcome::Timeout };
            printed.settle(&mut run.calls[call], Ending { outcome, code: Some(-1) });
        }
    }
}
