//! The calls that Cline's models write into their replies as XML.

use super::text::{between, object};

/// Of Cline, Roo Code and Kilo Code. Any other tag is the model's own prose.
#[rustfmt::skip]
const TOOLS: &[&str] = &[
    "execute_command", "read_file", "write_to_file", "replace_in_file", "search_files",
    "list_files", "list_code_definition_names", "browser_action", "use_mcp_tool",
    "access_mcp_resource", "load_mcp_documentation", "ask_followup_question", "attempt_completion",
    "plan_mode_respond", "plan_mode_response", "act_mode_respond", "new_task", "new_rule",
    "condense", "summarize_task", "report_bug", "web_fetch", "web_search", "apply_patch",
    "generate_explanation", "use_skill", "use_subagents", "apply_diff", "insert_content",
    "search_and_replace", "search_replace", "edit_file", "fast_edit_file", "delete_file",
    "codebase_search", "switch_mode", "fetch_instructions", "update_todo_list", "run_slash_command",
    "generate_image", "read_command_output", "inspect_site",
];

/// The first call in `text`: its tool, its arguments as JSON, and what follows.
/// A call that is not closed was cut off, and not run.
pub fn next_call(text: &str) -> Option<(&str, String, &str)> {
    let mut unclosed = Vec::new();
    text.match_indices('<').find_map(|(at, _)| {
        let (tool, inside) = opening(&text[at..])?;
        if !TOOLS.contains(&tool) || unclosed.contains(&tool) {
            return None;
        }
        let Some((body, rest)) = inside.split_once(&format!("</{tool}>")) else {
            unclosed.push(tool);
            return None;
        };
        // The model may have named the tool before it used it.
        let again = format!("<{tool}>");
        let is_mention = !body.trim_start().starts_with('<') && body.contains(&again);
        (!is_mention).then(|| (tool, arguments(body), rest))
    })
}

/// The name of the tag that `text` starts with, and what follows it.
fn opening(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('<')?;
    let length = text.bytes().take_while(|it| it.is_ascii_lowercase() || *it == b'_').count();
    Some((&text[..length], text[length..].strip_prefix('>')?))
}

fn arguments(mut body: &str) -> String {
    let mut members = Vec::new();
    while let Some((name, inside)) = body.find('<').and_then(|at| opening(&body[at..])) {
        let close = format!("</{name}>");
        // A file's text may hold any tag.
        let ends =
            if name == "content" { inside.rsplit_once(&close) } else { inside.split_once(&close) };
        let (value, rest) = ends.unwrap_or((inside, ""));
        // Roo Code lists files, each with its path, under one name.
        let path = between(value, "<path>", "</path>").filter(|_| name == "args");
        members.extend(path.map(|path| ("path", path)).into_iter().chain([(name, value.trim())]));
        body = rest;
    }
    object(members)
}
