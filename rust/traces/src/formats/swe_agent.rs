//! SWE-agent's `.traj` files.

use crate::format::*;

pub const FORMAT: &str = "swe_agent";

/// The agent's own tools that print files, and not what a program said.
const VIEWERS: &[&str] =
    &["open", "goto", "scroll_up", "scroll_down", "search_file", "search_dir", "find_file"];
const EDITORS: &[&str] = &["create", "edit", "insert", "str_replace_editor"];
const REJECTIONS: &[&str] = &[
    "Your proposed edit has introduced",
    "No replacement was performed",
    "Your edit was not applied",
    "File already exists at",
    "The path ",
    "The parent directory ",
    "Parameter `",
    "Invalid `",
    "usage: str_replace_editor",
];

#[derive(Default)]
pub struct SweAgent;

impl Format for SweAgent {
    fn recognises(record: Json<'_>) -> bool {
        let steps = record.get("trajectory");
        let is_empty = steps.is_list() && !steps.first().exists();
        steps.first().get("action").is_text() && !steps.first().get("source").exists()
            || is_empty && record.any(&["environment", "history", "info"]).exists()
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let (json, mut run) = (record.json, found.new_run(FORMAT, "swe-agent"));
        run.set_task(json.get("instance_id").label().or(Some(run.name.clone())));
        let config = Document::parse(json.get("replay_config").string().as_bytes());
        let model = config.as_ref().map(|config| config.root().at("agent.model"));
        run.note_model(model.unwrap_or_default().any(&["name", "model_name"]));
        let stats = json.at("info.model_stats");
        run.exit_status = json.at("info.exit_status").label();
        run.cost_usd = stats.get("instance_cost").float();
        run.totals = Tokens::of(stats, "tokens_sent", "tokens_received");
        for (index, step) in json.get("trajectory").items().enumerate() {
            let action = step.get("action").string();
            // The harness writes the last step of a run that it stops: no action, or the reason.
            let Some(tool) = action.split_whitespace().next() else { continue };
            if tool.starts_with("exit_") && action.trim() == tool {
                run.exit_status.get_or_insert_with(|| tool.to_owned());
                continue;
            }
            let on_file = VIEWERS.contains(&tool) || EDITORS.contains(&tool);
            let arguments = Arguments { on_file, ..Arguments::command(action.trim()) };
            let call =
                run.call_with(b"", tool, arguments, record.place.within("trajectory", index));
            call.duration_ms = step.get("execution_time").float().map(|seconds| seconds * 1e3);
            call.is_error = None;
            let observation = step.get("observation");
            if observation.exists() {
                let rejected = || {
                    let text = observation.string();
                    REJECTIONS.iter().any(|start| text.trim_start().starts_with(start))
                };
                call.settle(EDITORS.contains(&tool).then(rejected), None, observation);
            }
        }
        found.runs.push(run);
    }
}
