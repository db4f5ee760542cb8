//! The items of OpenAI's Responses API that are calls, or their outputs.

use markov_calls::Outcome;

use crate::format::*;

/// How the Agents SDK answers for a tool that raised an exception.
const TOOL_ERROR: &[u8] = b"An error occurred while running the tool";

pub fn is_call(item: Json<'_>) -> bool {
    item.get("type").raw().ends_with(b"_call") && !item.get("role").exists()
}

/// Whether a list of items may start with this one, as the Agents SDK's new items do.
pub fn opens_a_list(item: Json<'_>) -> bool {
    let [kind, call, name, summary] = item.pick(["type", "call_id", "name", "summary"]);
    (kind.is_any(&["function_call", "custom_tool_call"]) && call.is_text() && name.is_text()
        || kind.is("reasoning") && summary.is_list())
        && !item.any(&["run_id", "state"]).exists()
}

pub fn is_output(item: Json<'_>) -> bool {
    let kind = item.get("type");
    kind.raw().ends_with(b"_call_output") || kind.is("tool_search_output")
}

/// Whether the model wrote this item, which has no role.
pub fn is_part_of_reply(item: Json<'_>) -> bool {
    is_call(item) || item.get("type").is_any(&["reasoning", "mcp_approval_request"])
}

pub fn arguments(item: Json<'_>) -> Json<'_> {
    let keys = ["arguments", "input", "args", "action", "actions", "operation", "code", "queries"];
    item.any(&keys).or(item.get("revised_prompt"))
}

pub fn call<'a>(run: &'a mut Run, item: Json<'_>, place: Place) -> &'a mut Call {
    let [kind, name, call_id, id, status, error] =
        item.pick(["type", "name", "call_id", "id", "status", "error"]);
    let (id, kind, arguments) = (call_id.or(id).raw(), kind.string(), arguments(item));
    let tool = name.label().unwrap_or_else(|| kind.trim_end_matches("_call").to_owned());
    let commands = arguments.get("commands");
    let call = if commands.is_list() && !name.exists() {
        run.call_with(id, &tool, Arguments::command(commands.content()), place)
    } else {
        run.call(id, &tool, arguments, place)
    };
    call.is_error = None;
    // The provider runs a tool whose call has no `call_id`. In the others, `status` is about
    // writing the call.
    let is_hosted = !call_id.exists() && !matches!(&*kind, "function_call" | "custom_tool_call");
    let output = error.or(item.any(&["output", "outputs", "results"]));
    let failed = status.is("failed") || error.exists();
    if failed || is_hosted && (status.is("completed") || output.exists()) {
        let logs = Vec::from_iter(output.items().map(|it| it.any(&["logs", "text"]).string()));
        match output.is_list() {
            true => call.settle(Some(failed), None, &*logs.join("\n")),
            false => call.settle(Some(failed), None, output),
        }
        forget_unsaved(call, output);
    } else if is_hosted && status.is("incomplete") {
        call.settle_as(Outcome::Cancelled, None, "");
    }
    call
}

pub fn output(run: &mut Run, item: Json<'_>) {
    let Some(call) = run.answer(item.any(&["call_id", "id"]).raw()) else { return };
    let [kind, status, output] = item.pick(["type", "status", "output"]);
    let output = output.or(item.any(&["content", "tools"]));
    if kind.is("shell_call_output") && output.is_list() {
        return settle_commands(call, output, status.is("failed"));
    }
    let wrapped = kind.is("local_shell_call_output").then(|| output.string());
    let wrapped = wrapped.and_then(|text| Document::parse(text.as_bytes()));
    let wrapped = wrapped.as_ref().map(Document::root).unwrap_or_default();
    if let Some(code) = wrapped.at("metadata.exit_code").or(wrapped.get("exit_code")).int() {
        return call.settle(Some(code != 0), Some(code), wrapped.get("output"));
    }
    let failed = status.is("failed") || output.raw().starts_with(TOOL_ERROR);
    // Only a patch's status says that it worked.
    let is_known = failed || kind.is("apply_patch_call_output") && status.is("completed");
    let flag = item.get("is_error").bool().or(is_known.then_some(failed));
    call.settle(flag.or(call.is_error), None, output);
    forget_unsaved(call, output);
}

/// An output that the item leaves out was not therefore empty.
fn forget_unsaved(call: &mut Call, output: Json<'_>) {
    if !output.exists() {
        call.output_chars = None;
        call.outcome =
            call.is_error.map(|failed| if failed { Outcome::Failed } else { Outcome::Ok });
    }
}

/// One result for each of the call's commands. The first that failed speaks for the call.
fn settle_commands(call: &mut Call, results: Json<'_>, has_failed: bool) {
    let streams = results.items().flat_map(|result| result.pick(["stdout", "stderr"]));
    let text = Vec::from_iter(streams.map(Json::string).filter(|it| !it.is_empty())).join("\n");
    let codes = || results.items().filter_map(|result| result.at("outcome.exit_code").int());
    let code = codes().find(|&code| code != 0).or(codes().next());
    if results.items().any(|result| result.at("outcome.type").is("timeout")) {
        call.settle_as(Outcome::Timeout, code.filter(|&code| code != 0), &*text);
    } else {
        call.settle(has_failed.then_some(true).or(code.map(|code| code != 0)), code, &*text);
    }
}
