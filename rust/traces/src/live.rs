//! One call of a running agent, reduced as a saved call is.

use super::arguments::Arguments;
use super::json::Document;
use super::outcome::Outcome;
use super::run::hash;

/// A hash of the call, and what its output shows. `input` is text, or arguments as JSON.
pub fn reduce(
    tool: &str,
    input: &str,
    output: Option<&str>,
    is_error: bool,
) -> (u64, Option<Outcome>) {
    let document = Document::parse(input.as_bytes());
    let with = match &document {
        Some(document) => Arguments::of(tool, document.root(), true),
        None => Arguments::command(input),
    };
    let call = hash(&[tool.as_bytes(), with.input.as_bytes()]);
    let arguments = with.hash.unwrap_or(call);
    match output {
        // The lesser arguments, such as which lines to read, otherwise count through the outcome.
        None => (hash(&[tool.as_bytes(), &arguments.to_le_bytes()]), None),
        Some(output) if with.on_file => {
            (call, Some(Outcome::of_file_tool(arguments, output.into(), is_error)))
        }
        Some(output) => (call, Some(Outcome::of_call(arguments, output.into(), is_error, None))),
    }
}
