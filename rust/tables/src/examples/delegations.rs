//! Finds the calls in which an agent handed work to a named sub-agent.

use arrow_array::RecordBatch;
use markov_base::{Facts, Result, ensure};
use serde_json::Value;

use super::example_columns::Headers;
use super::given::{GivenRow, texts};
use crate::columns::same_spelling;

/// Tools whose arguments name the sub-agent, and the one that each starts when they name none.
const DELEGATING_TOOLS: [(&str, Option<&str>); 7] = [
    ("Task", Some("general-purpose")),
    ("Agent", Some("general-purpose")),
    ("spawn_agent", Some("default")),
    ("delegate", None),
    ("delegate_to_agent", None),
    ("transfer_to_agent", None),
    ("delegate_work_to_coworker", None),
];
/// Tools whose own name ends in the sub-agent's.
const HAND_OFF_PREFIXES: [&str; 3] = ["transfer_to_", "handoff_to_", "delegate_to_"];
const AGENT_KEYS: [&str; 5] = ["subagent_type", "agent_type", "agent_name", "agent", "coworker"];
const REQUEST_KEYS: [&str; 8] =
    ["description", "prompt", "message", "task", "objective", "request", "summary", "input"];

#[derive(Debug, thiserror::Error)]
#[error(
    "no delegations to learn from. Looked for calls to {} and transfer_to_*.",
    DELEGATING_TOOLS.map(|tool| tool.0).join(", ")
)]
struct NoDelegations;

impl Facts for NoDelegations {}

/// `None` for any other call. A delegation whose arguments were cut has an empty row.
fn delegation(tool: &str, input: &str) -> Option<GivenRow> {
    let known = DELEGATING_TOOLS.iter().find(|known| same_spelling(known.0, tool));
    let suffix = HAND_OFF_PREFIXES.iter().find_map(|prefix| tool.strip_prefix(prefix));
    let default = known.map(|known| known.1).or(suffix.map(Some))?;
    let Ok(Value::Object(arguments)) = serde_json::from_str(input) else {
        return Some(GivenRow::default());
    };
    let value = |key: &&str| arguments.get(*key)?.as_str().filter(|it| !it.trim().is_empty());
    let request: Vec<_> = REQUEST_KEYS.iter().filter_map(value).collect();
    Some(GivenRow {
        destination: AGENT_KEYS.iter().find_map(value).or(default).map(str::to_owned),
        text: (!request.is_empty()).then(|| request.join("\n")),
        ..GivenRow::default()
    })
}

/// Each agent of each run is one conversation.
pub fn rows(
    columns: &Headers<'_>,
    batches: &[RecordBatch],
    warnings: &mut Vec<String>,
) -> Result<Vec<GivenRow>> {
    let origin = columns.origin;
    let read = |header| columns.read(columns.find(header), batches, texts);
    let keys = [read("variant")?, read("task_id")?, read("run_id")?, read("agent_id")?];
    let calls = read("tool_name")?.into_iter().zip(read("tool_input")?).enumerate();
    let found = calls.filter_map(|(position, (tool, input))| {
        let row = delegation(&tool?, input.as_deref().unwrap_or_default())?;
        let key = keys.each_ref().map(|column| column[position].as_deref().unwrap_or_default());
        Some(GivenRow { position, conversation: Some(key.join("\0")), ..row })
    });
    let mut rows: Vec<_> = found.collect();
    ensure!(!rows.is_empty(), NoDelegations.in_file(origin));
    let all = rows.len();
    rows.retain(|row| row.destination.is_some());
    if rows.len() < all {
        warnings.push(format!(
            "{origin}: skipped {} of {all} delegation(s), whose recorded arguments are cut short \
             or name no sub-agent.",
            all - rows.len()
        ));
    }
    Ok(rows)
}
