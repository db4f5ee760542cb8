//! MLflow's traces, in versions 2 and 3 of their schema. Each attribute is JSON inside a string.

use hashbrown::HashSet;

use super::encoded::Decoded;
use super::step::Step;
use super::task_in;
use crate::format::*;
use crate::formats::usage;
use crate::spans::{About, Span, SpanRole};

pub const FORMAT: &str = "mlflow";

const TYPE: &str = "mlflow.spanType";
const TRACE: &str = "mlflow.traceRequestId";

/// Of the spans of one trace.
type Names<'a> = HashSet<&'a [u8]>;

#[derive(Default)]
pub struct Mlflow;

fn is_span(span: Json<'_>) -> bool {
    let attributes = span.get("attributes");
    attributes.any(&[TYPE, TRACE]).exists()
        || attributes.is_text() && attributes.string().contains(TRACE)
}

fn spans_of(trace: Json<'_>) -> Json<'_> {
    trace.at("data.spans").or(trace.get("spans"))
}

fn is_trace(trace: Json<'_>) -> bool {
    let info = trace.get("info");
    is_span(spans_of(trace).first())
        || info.get("trace_location").is_object()
        || info.get("request_metadata").is_object() && info.get("request_id").is_text()
}

impl Format for Mlflow {
    fn recognises(record: Json<'_>) -> bool {
        is_span(record)
            || is_trace(record.get("trace").or(record))
            || is_trace(record)
            || is_trace(record.get("traces").first())
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let (json, place) = (record.json, &record.place);
        if is_span(json) {
            return span(json, None, &Names::new(), place.clone(), found);
        }
        for (index, inner) in json.get("traces").items().enumerate() {
            trace(inner, &place.within("traces", index), found);
        }
        // A row of `search_traces` has the whole trace as text, beside its parts.
        let whole = Decoded::of(json.get("trace"));
        trace(if is_trace(whole.value()) { whole.value() } else { json }, place, found);
    }
}

fn trace(json: Json<'_>, place: &Place, found: &mut Found) {
    let info = json.get("info").or(json);
    let (metadata, tags) = (info.any(&["trace_metadata", "request_metadata"]), info.get("tags"));
    // MLflow traces its own judges too.
    if tags.get("mlflow.trace.sourceScorer").exists() {
        return;
    }
    let id = info.any(&["trace_id", "request_id"]).label();
    let names = spans_of(json).items().map(|span| span.get("name").raw()).collect();
    for (index, inner) in spans_of(json).items().enumerate() {
        span(inner, id.clone(), &names, place.within("spans", index), found);
    }
    let [used, cost] =
        metadata.pick(["mlflow.trace.tokenUsage", "mlflow.trace.cost"]).map(Decoded::of);
    let standing =
        info.get("assessments").items().filter(|it| it.get("valid").bool() != Some(false));
    let rating =
        |it: Json<'_>| About::rating(it.any(&["assessment_name", "name"]), it.at("feedback.value"));
    let about = About {
        started: info.any(&["request_time", "timestamp_ms"]).time(),
        task: [tags, metadata].into_iter().find_map(task_in),
        version: metadata.get("mlflow.source.git.commit").label(),
        project: metadata.get("mlflow.source.git.repoURL").label(),
        exit_status: info.any(&["state", "status"]).label(),
        totals: tokens(used.value()),
        cost_usd: cost.value().get("total_cost").float(),
        ratings: standing.filter_map(rating).collect(),
    };
    found.spans.extend(id.map(|id| about.into_span(FORMAT, &found.path, id)));
}

fn tokens(used: Json<'_>) -> Tokens {
    usage::with_cache(Tokens {
        cache_read: used.get("cache_read_input_tokens").int(),
        cache_write: used.get("cache_creation_input_tokens").int(),
        ..Tokens::of(used, "input_tokens", "output_tokens")
    })
}

fn span(json: Json<'_>, trace: Option<String>, names: &Names<'_>, place: Place, found: &mut Found) {
    let attributes = Decoded::of(json.get("attributes"));
    let attributes = attributes.value();
    let [kind, own_trace, model, used, cost] = attributes
        .pick([TYPE, TRACE, "mlflow.llm.model", "mlflow.chat.tokenUsage", "mlflow.llm.cost"])
        .map(Decoded::of);
    let role = match kind.value().raw() {
        b"LLM" | b"CHAT_MODEL" => SpanRole::Model,
        b"TOOL" => SpanRole::Tool,
        b"AGENT" => SpanRole::Agent,
        b"EMBEDDING" | b"RERANKER" => SpanRole::Retrieval,
        b"GUARDRAIL" => SpanRole::Guard,
        b"EVALUATOR" => SpanRole::Grader,
        _ => SpanRole::Other,
    };
    let ids = json.get("context").or(json);
    let trace = trace.or(own_trace.value().label()).or(ids.get("trace_id").label());
    let time = |keys: &[&str]| json.any(keys).time();
    let span = Span {
        parent: json.any(&["parent_span_id", "parent_id"]).string().into(),
        start: time(&["start_time_unix_nano", "start_time_ns", "start_time"]),
        end: time(&["end_time_unix_nano", "end_time_ns", "end_time"]),
        role,
        // Any span whose input has a `model` is given one.
        model: model.value().label().filter(|_| role == SpanRole::Model),
        tokens: tokens(used.value()),
        cost_usd: cost.value().get("total_cost").float(),
        ..Span::new(
            FORMAT,
            found.path.clone(),
            trace.unwrap_or_else(|| stem(&found.path)),
            ids.get("span_id").string().into(),
        )
    };
    let [input, output] = attributes.pick(["mlflow.spanInputs", "mlflow.spanOutputs"]);
    let decoded = Decoded::of(if role == SpanRole::Tool { input } else { Json::default() });
    // For pydantic-ai, the span is named after the method that runs every tool.
    let made = decoded.value().any(&["call", "message"]);
    let (name, input) = match made.get("tool_name") {
        tool if tool.is_text() => (tool, made.get("args")),
        _ => (json.get("name"), decoded.value().or(input)),
    };
    let name = name.string();
    Step { span, name: unnumbered(&name, names), input, output, error: error(json), place }
        .add(found);
}

/// Older versions tell spans of one name apart, as `search_1` and `search_2`.
fn unnumbered<'a>(name: &'a str, names: &Names<'_>) -> &'a str {
    let has = |base, ending| names.contains(format!("{base}{ending}").as_bytes());
    match name.rsplit_once('_').filter(|(_, number)| number.parse::<u32>().is_ok()) {
        Some((base, _)) if has(base, "_1") && has(base, "_2") && !has(base, "") => base,
        _ => name,
    }
}

fn error(span: Json<'_>) -> Option<String> {
    let status = span.get("status");
    let code = status.any(&["code", "status_code"]).or(span.get("status_code"));
    let raised = span.get("events").items().find(|event| event.get("name").is("exception"));
    let raised = raised.map(|event| {
        let [kind, text] = event.get("attributes").pick(["exception.type", "exception.message"]);
        format!("{}: {}", kind.string(), text.string())
    });
    let message = status.any(&["message", "description"]).or(span.get("status_message"));
    code.raw().ends_with(b"ERROR").then(|| raised.or(message.label()).unwrap_or_default())
}
