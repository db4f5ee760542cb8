//! Cline's `ui_messages.json`: what the user was shown. It has the times, the tokens and the cost.

use super::session;
use super::text::{call_of_text, object};
use crate::format::*;

/// The names of tools on the screen, and for the model.
const TOOLS: &[(&str, &str)] = &[
    ("readFile", "read_file"),
    ("editedExistingFile", "replace_in_file"),
    ("newFileCreated", "write_to_file"),
    ("appliedDiff", "apply_diff"),
    ("insertContent", "insert_content"),
    ("searchAndReplace", "search_and_replace"),
    ("fileDeleted", "delete_file"),
    ("listFilesTopLevel", "list_files"),
    ("listFilesRecursive", "list_files"),
    ("listCodeDefinitionNames", "list_code_definition_names"),
    ("searchFiles", "search_files"),
    ("codebaseSearch", "codebase_search"),
    ("webFetch", "web_fetch"),
    ("webSearch", "web_search"),
    ("useSkill", "use_skill"),
    ("summarizeTask", "summarize_task"),
    ("updateTodoList", "update_todo_list"),
    ("switchMode", "switch_mode"),
    ("newTask", "new_task"),
    ("finishTask", "attempt_completion"),
    ("fetchInstructions", "fetch_instructions"),
    ("runSlashCommand", "run_slash_command"),
];
/// The messages that stand for a call by themselves, with the name of what their text is.
const CALLS: &[(&str, &str, &str)] = &[
    ("command", "execute_command", "command"),
    ("completion_result", "attempt_completion", "result"),
    ("followup", "ask_followup_question", "question"),
    ("plan_mode_respond", "plan_mode_respond", "response"),
    ("use_mcp_server", "use_mcp_tool", "request"),
    ("browser_action_launch", "browser_action", "url"),
    ("browser_action", "browser_action", "action"),
    ("new_task", "new_task", "context"),
];

pub fn is_shown(record: Json<'_>) -> bool {
    let kind = record.get("type");
    kind.is_any(&["say", "ask"])
        && record.get(&kind.string()).is_text()
        && record.get("ts").exists()
}

/// One request to the model.
pub struct Bill {
    pub time: Option<i64>,
    /// The position in the conversation of the last message before it.
    pub after: Option<i64>,
    pub tokens: Tokens,
    pub cost: Option<f64>,
    /// False for the sum of requests that were undone, and the like.
    pub has_reply: bool,
    /// Its position among the messages shown.
    position: usize,
}

/// Whether Roo Code, or a fork of it, wrote them.
pub fn is_roos(shown: &[Json<'_>]) -> bool {
    let names_protocol = |it: &Json<'_>| {
        it.get("say").is("api_req_started")
            && memchr::memmem::find(it.get("text").raw(), b"\\\"apiProtocol\\\"").is_some()
    };
    shown.iter().any(names_protocol)
}

pub fn bills(shown: &[Json<'_>], is_roo: bool) -> Vec<Bill> {
    let mut bills = Vec::<Bill>::new();
    for (position, message) in shown.iter().enumerate() {
        let [kind, text, time] = message.pick(["say", "text", "ts"]);
        let has_reply = kind.is_any(&["api_req_started", "api_req_finished"]);
        if !has_reply && !kind.is_any(&["deleted_api_reqs", "subagent_usage", "condense_context"]) {
            continue;
        }
        let inner = Document::parse(text.string().as_bytes());
        let usage = inner.as_ref().map_or(message.get("contextCondense"), Document::root);
        let keys = ["tokensIn", "cacheReads", "cacheWrites", "tokensOut"];
        let tokens = session::reported(session::uncached(usage.pick(keys)));
        let (cost, after) =
            (session::paid(usage.get("cost")), message.get("conversationHistoryIndex"));
        if tokens != Tokens::default() || cost.is_some() {
            bills.push(Bill {
                time: time.time(),
                after: after.int(),
                tokens,
                cost,
                has_reply,
                position,
            });
        }
    }
    // Later versions of Roo Code count the cache within the input, and then it is never the larger.
    let cached = |it: &Bill| {
        it.tokens.cache_read.unwrap_or(0).saturating_add(it.tokens.cache_write.unwrap_or(0))
    };
    let stated = |it: &Bill| it.tokens.input.map(|input| input.saturating_sub(cached(it)));
    if is_roo && bills.iter().all(|bill| stated(bill).is_none_or(|input| input >= cached(bill))) {
        bills.iter_mut().for_each(|bill| bill.tokens.input = stated(bill));
    }
    bills
}

/// For a task whose conversation is not there. The screen does not say how a call ended.
pub fn read_alone(run: &mut Run, shown: &[Json<'_>], bills: &mut Vec<Bill>) {
    let mut requests =
        Vec::from_iter(bills.extract_if(.., |bill| bill.has_reply)).into_iter().peekable();
    for (position, message) in shown.iter().enumerate() {
        let [text, time] = message.pick(["text", "ts"]);
        let (kind, id, time) = (message.any(&["say", "ask"]), time.raw(), time.time());
        if let Some(bill) = requests.next_if(|bill| bill.position == position) {
            let turn = session::reply(run, None, id, time, message.at("modelInfo.modelId").label());
            (turn.tokens, turn.cost_usd) = (bill.tokens, bill.cost);
        } else if kind.is("api_req_started") {
            run.end_turn();
        } else if kind.is_any(&["task", "user_feedback"]) || position == 0 && kind.is("text") {
            run.prompt(None, id, time, text);
        } else if kind.is("condense_context") {
            run.compaction(None, id, time);
        } else if kind.is_any(&["text", "reasoning"]) {
            run.current_turn().into_iter().for_each(|turn| turn.add_to_reply(text));
        } else if !message.get("partial").is_true()
            && let Some((tool, arguments)) = call_in(kind, &text.string())
        {
            let call = call_of_text(run, id, &tool, &arguments, Place::Index(position as u64));
            call.timestamp = time;
            call.leave_unknown();
        }
    }
}

/// The tool, and its arguments as JSON.
fn call_in(kind: Json<'_>, text: &str) -> Option<(String, String)> {
    if kind.is("tool") {
        let shown = Document::parse(text.as_bytes())?.root().get("tool").label()?;
        let known = TOOLS.iter().find(|(name, _)| *name == shown);
        return Some((known.map_or(shown, |it| it.1.into()), text.into()));
    }
    let (_, tool, name) = CALLS.iter().find(|it| kind.is(it.0)).filter(|_| !text.is_empty())?;
    // Cline marks a command that needs approval.
    Some(((*tool).into(), object([(*name, text.trim_end_matches("REQ_APP"))])))
}
