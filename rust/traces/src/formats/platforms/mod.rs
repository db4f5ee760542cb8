//! What tracing platforms export, and what agent frameworks and their benchmarks save.

mod encoded;
mod exchange;
pub mod google_adk;
pub mod langchain;
pub mod langfuse;
pub mod langsmith;
pub mod listed;
pub mod mlflow;
pub mod nemo_gym;
mod parts;
pub mod pydantic_ai;
pub mod python_literal;
mod returned;
mod step;
pub mod tau2;

use crate::format::*;

/// Whether the object has one of these members, even as a null.
fn has_key(object: Json<'_>, keys: &[&str]) -> bool {
    object.members().any(|(key, _)| key.is_any(keys))
}

/// A table of events may have a format's names among its columns.
fn is_event_row(record: Json<'_>) -> bool {
    record.any(&["tool_name", "state"]).exists()
}

/// How people label a run with its task.
fn task_in(labels: Json<'_>) -> Option<String> {
    labels.any(&["task_id", "instance_id", "taskId"]).label()
}
