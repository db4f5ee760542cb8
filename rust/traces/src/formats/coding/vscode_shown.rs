//! The calls as VS Code showed them. A request that was cut short, or answered by another
//! extension, has no other record of them.

use markov_calls::Outcome;

use super::text::{between, call_of_text, object};
use crate::format::*;

/// The names of Copilot's tools in the editor, after `copilot_`, and for the model.
const TOOLS: &[(&str, &str)] = &[
    ("readFile", "read_file"),
    ("listDirectory", "list_dir"),
    ("findFiles", "file_search"),
    ("findTextInFiles", "grep_search"),
    ("findTestFiles", "test_search"),
    ("searchCodebase", "semantic_search"),
    ("searchWorkspaceSymbols", "search_workspace_symbols"),
    ("listCodeUsages", "list_code_usages"),
    ("insertEdit", "insert_edit_into_file"),
    ("replaceString", "replace_string_in_file"),
    ("multiReplaceString", "multi_replace_string_in_file"),
    ("applyPatch", "apply_patch"),
    ("createFile", "create_file"),
    ("createDirectory", "create_directory"),
    ("editNotebook", "edit_notebook_file"),
    ("runNotebookCell", "run_notebook_cell"),
    ("getErrors", "get_errors"),
    ("getChangedFiles", "get_changed_files"),
    ("runInTerminal", "run_in_terminal"),
    ("getTerminalOutput", "get_terminal_output"),
    ("runTests", "run_tests"),
    ("runTests1", "run_tests"),
    ("testFailure", "test_failure"),
    ("fetchWebPage", "fetch_webpage"),
    ("githubRepo", "github_repo"),
    ("think", "think"),
    ("memory", "memory"),
];
/// Of `isConfirmed.type`.
const DENIED: i64 = 0;
const SKIPPED: i64 = 5;

/// Not the steps that a tool takes inside, nor a sub-agent's.
fn is_call(part: Json<'_>) -> bool {
    part.get("kind").is("toolInvocationSerialized")
        && !part.get("toolId").raw().ends_with(b"_internal")
        && !part.get("subAgentInvocationId").is_text()
        && !part.get("fromSubAgent").is_true()
}

fn command_of(part: Json<'_>) -> Json<'_> {
    let terminal = part.get("toolSpecificData");
    terminal.at("commandLine.original").or(terminal.get("command"))
}

/// The commands of a response, with their exit codes. A result states one only if it is not 0.
pub fn commands(response: Json<'_>) -> Vec<(String, Option<i64>)> {
    let calls = response.items().filter(|&part| is_call(part) && command_of(part).is_text());
    calls.map(|part| (command_of(part).string().into(), exit_code(part))).collect()
}

fn exit_code(part: Json<'_>) -> Option<i64> {
    part.at("toolSpecificData.terminalCommandState.exitCode").int()
}

/// The screen does not tell one reply from the next, so these belong to no turn.
pub fn read(run: &mut Run, response: Json<'_>, is_cancelled: bool, place: &Place) {
    run.end_turn();
    let parts = Vec::from_iter(response.items());
    for (index, &part) in parts.iter().enumerate().filter(|(_, part)| is_call(**part)) {
        let (id, name) = (part.get("toolCallId").raw(), part.get("toolId").string());
        let known = TOOLS.iter().find(|it| name.strip_prefix("copilot_") == Some(it.0));
        let mut changes = parts[index + 1..].iter().take_while(|&&next| !is_call(next));
        let edit = changes.find(|next| next.get("kind").is("textEditGroup"));
        let arguments = arguments(part, edit.copied().unwrap_or_default());
        let tool = known.map_or(&*name, |it| it.1);
        let call = call_of_text(run, id, tool, &arguments, place.within("response", index));
        settle(call, part, is_cancelled);
    }
}

/// As much of them as the screen has.
fn arguments(part: Json<'_>, edit: Json<'_>) -> String {
    let message = part.get("invocationMessage");
    let linked = message.get("uris").members().next().unwrap_or_default().1;
    let file = linked.or(edit.get("uri")).any(&["fsPath", "path"]);
    let given = part.at("toolSpecificData.rawInput").or(part.at("resultDetails.input"));
    let words = message.get("value").or(message).string();
    if command_of(part).is_text() {
        object([("command", &*command_of(part).string())])
    } else if given.exists() {
        given.string().into()
    } else if let Some(query) = between(&words, "`", "`").filter(|_| !linked.exists()) {
        object([("query", query)])
    } else {
        object(file.is_text().then_some(("filePath", &*file.string())))
    }
}

fn settle(call: &mut Call, part: Json<'_>, is_cancelled: bool) {
    let (answer, code) = (part.get("isConfirmed"), exit_code(part));
    let is_denied = answer.bool() == Some(false) || answer.get("type").int() == Some(DENIED);
    let printed = part.at("toolSpecificData.terminalCommandOutput.text");
    if is_denied && is_cancelled {
        call.settle_as(Outcome::Cancelled, None, "");
    } else if is_denied || answer.get("type").int() == Some(SKIPPED) {
        call.settle_as(Outcome::Refused, None, "");
    } else if printed.is_text() {
        call.settle(code.map(|code| code != 0), code, printed);
    } else {
        let is_flagged = part.at("resultDetails.isError").is_true();
        call.is_error = is_flagged.then_some(true).or(code.map(|code| code != 0));
        call.outcome = call.is_error.map(Outcome::of_error);
        call.exit_code = code.and_then(|code| code.try_into().ok());
    }
}
