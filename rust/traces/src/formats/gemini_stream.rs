//! `gemini --output-format stream-json`.

use super::gemini_text;
use crate::format::*;

pub const FORMAT: &str = "gemini_cli_stream";

#[derive(Default)]
pub struct GeminiStream {
    run: Option<Run>,
    /// The stream marks no reply's end: one lasts until a result or a prompt.
    is_in_reply: bool,
    /// An `error` event stopped the run, which may still close with `success`.
    has_failed: bool,
}

impl Format for GeminiStream {
    fn recognises(record: Json<'_>) -> bool {
        let [kind, session, call, time] =
            record.pick(["type", "session_id", "tool_id", "timestamp"]);
        let is_start = kind.is("init") && session.is_text();
        time.is_text() && (is_start || kind.is_any(&["tool_use", "tool_result"]) && call.is_text())
    }

    fn has_other_records(&self) -> bool {
        true
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let json = record.json;
        let [kind, session, id, time] = json.pick(["type", "session_id", "tool_id", "timestamp"]);
        let time = time.time();
        found.runs.extend(self.run.take_if(|run| kind.is("init") && !session.is(&run.name)));
        let run = self.run.get_or_insert_with(|| found.new_run(FORMAT, "gemini-cli"));
        run.started = run.started.or(time);
        let is_reply = kind.is("tool_use") || json.get("role").is("assistant");
        if is_reply && !self.is_in_reply {
            run.turn(None, b"").timestamp = time;
            (run.exit_status, self.has_failed) = (None, false);
        }
        self.is_in_reply = is_reply || self.is_in_reply && kind.is("error");
        if let Some(turn) = run.current_turn().filter(|_| is_reply) {
            turn.add_to_reply(json.any(&["content", "parameters"]));
        }
        if kind.is("init") {
            run.set_session(session.label());
            run.note_model(json.get("model"));
            self.has_failed = false;
        } else if kind.is("message") && json.get("role").is("user") {
            run.prompt(None, b"", time, json.get("content"));
        } else if kind.is("tool_use") {
            let (tool, place) = (json.get("tool_name").string(), record.place.clone());
            run.call(id.raw(), &tool, json.get("parameters"), place).timestamp = time;
        } else if kind.is("tool_result") {
            if let Some(call) = run.answer(id.raw()) {
                let error = json.at("error.message");
                let status =
                    if error.exists() { "error".into() } else { json.get("status").string() };
                gemini_text::settle(call, &status, &error.or(json.get("output")).string());
                call.ended_at(time);
            }
        } else if kind.is("error") {
            self.has_failed |= json.get("severity").is("error");
        } else if kind.is("result") {
            close(run, json, self.has_failed);
        }
    }

    fn finish(&mut self, found: &mut Found) {
        found.runs.extend(self.run.take());
    }
}

fn close(run: &mut Run, result: Json<'_>, has_failed: bool) {
    let [status, error, stats] = result.pick(["status", "error", "stats"]);
    // The CLI's own reasons to stop, such as a limit on turns, get the same words in front.
    let is_outage = gemini_text::is_api_error(&error.get("message").string())
        && !error.get("type").raw().starts_with(b"Fatal");
    let failure = if is_outage { Some("api_error") } else { has_failed.then_some("error") };
    run.exit_status = failure.map(Into::into).or(status.label());
    let tokens = Tokens::of(stats, "input_tokens", "output_tokens");
    run.totals = run.totals.plus(Tokens { cache_read: stats.get("cached").int(), ..tokens });
}
