//! OpenTelemetry spans, in the GenAI and OpenInference conventions and in three envelopes.
//!
//! A trace is a run, and its spans may be in any order and in many files, so runs are put
//! together only after all files are read.

use std::path::Path;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::prelude::*;

pub const OTLP: &str = "otlp";
pub const JAEGER: &str = "jaeger";
pub const FLAT: &str = "flat_spans";

const ARGUMENTS: &[&str] = &[
    "gen_ai.tool.call.arguments",
    "input.value",
    "gcp.vertex.agent.tool_call_args",
    "tool_arguments",
    "traceloop.entity.input",
];
const RESULTS: &[&str] = &[
    "gen_ai.tool.call.result",
    "output.value",
    "gcp.vertex.agent.tool_response",
    "tool_response",
    "traceloop.entity.output",
];
const MODELS: &[&str] = &["gen_ai.request.model", "gen_ai.response.model", "llm.model_name"];
const INPUT_TOKENS: &[&str] =
    &["gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"];
const OUTPUT_TOKENS: &[&str] =
    &["gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"];
/// Deeper than any real trace; it ends the walk up a ring of parents.
const MAX_ANCESTORS: usize = 256;

#[derive(Serialize, Deserialize)]
pub struct Span {
    format: std::borrow::Cow<'static, str>,
    #[serde(with = "markov_base::message::path")]
    file: Arc<Path>,
    trace: String,
    id: String,
    parent: String,
    start: Option<i64>,
    end: Option<i64>,
    /// Exports also hold traces with no model or tool in them, such as health checks.
    is_agent_work: bool,
    agent: Option<String>,
    service: Option<String>,
    model: Option<String>,
    tokens: Tokens,
    pub call: Option<Box<Call>>,
}

#[derive(Default)]
pub struct Otlp;

fn resources(record: Json<'_>) -> Json<'_> {
    let record = record.get("trace").or(record.get("result")).or(record);
    record.any(&["resourceSpans", "resource_spans", "batches"])
}

fn scopes(resource: Json<'_>) -> Json<'_> {
    resource.any(&["scopeSpans", "scope_spans", "instrumentationLibrarySpans"])
}

impl Format for Otlp {
    fn recognises(record: Json<'_>) -> bool {
        let first = resources(record).first();
        record.get("resourceSpans").is_list() || scopes(first).or(first.get("resource")).exists()
    }

    /// A collector writes metrics and logs into the same file.
    fn has_other_records(&self) -> bool {
        true
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let spans = resources(record.json).items().flat_map(|resource| {
            let service = attribute(resource.at("resource.attributes"), &["service.name"]);
            let spans = scopes(resource).items().flat_map(|scope| scope.get("spans").items());
            spans.map(move |span| (span, service))
        });
        for (index, (span, service)) in spans.enumerate() {
            add(OTLP, span, service, || record.place.within("spans", index), found);
        }
    }
}

#[derive(Default)]
pub struct Jaeger;

impl Format for Jaeger {
    fn recognises(record: Json<'_>) -> bool {
        record.get("data").first().or(record).get("spans").first().get("spanID").exists()
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let traces = record.json.get("data").items().chain([record.json]);
        let spans = traces.flat_map(|trace| trace.get("spans").items().map(move |s| (trace, s)));
        for (index, (trace, span)) in spans.enumerate() {
            let process = trace.get("processes").get(&span.get("processID").string());
            let service = process.get("serviceName");
            add(JAEGER, span, service, || record.place.within("spans", index), found);
        }
    }
}

#[derive(Default)]
pub struct Flat;

fn is_flat_span(json: Json<'_>) -> bool {
    let ids = json.get("context").or(json);
    let has = |keys: &[&str]| ids.any(keys).exists();
    has(&["trace_id", "traceId"])
        && has(&["span_id", "spanId"])
        && json.members().any(|(key, _)| key.is("attributes"))
        && !json.any(&["tool_name", "state"]).exists()
}

impl Format for Flat {
    fn recognises(record: Json<'_>) -> bool {
        is_flat_span(record) || is_flat_span(record.any(&["spans", "data"]).first())
    }

    fn has_other_records(&self) -> bool {
        true
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let service = |span| attribute(Json::at(span, "resource.attributes"), &["service.name"]);
        let list = record.json.any(&["spans", "data"]);
        for (index, span) in list.items().enumerate() {
            add(FLAT, span, service(span), || record.place.within("spans", index), found);
        }
        if !list.is_list() {
            add(FLAT, record.json, service(record.json), || record.place.clone(), found);
        }
    }
}

/// The first of `keys` that is set, in a list of typed pairs, a flat object or a nested one.
fn attribute<'a>(attributes: Json<'a>, keys: &[&str]) -> Json<'a> {
    let find = |key: &&str| {
        let Some(pair) = attributes.items().find(|pair| pair.get("key").is(key)) else {
            return attributes.get(key).or(attributes.at(key));
        };
        let value = pair.get("value");
        value.members().next().map_or(value, |(_, typed)| typed)
    };
    keys.iter().map(find).find(|value| value.exists()).unwrap_or_default()
}

fn add(
    format: &'static str,
    json: Json<'_>,
    service: Json<'_>,
    place: impl Fn() -> Place,
    found: &mut Found,
) {
    let (ids, attributes) = (json.get("context").or(json), json.any(&["attributes", "tags"]));
    let get = |keys: &[&str]| attribute(attributes, keys);
    let operation = get(&["gen_ai.operation.name"]);
    let kind = get(&["openinference.span.kind"]).or(json.get("span_kind"));
    let parent = json.any(&["parentSpanId", "parent_span_id", "parent_id", "parentSpanID"]);
    let (start, end) = times(format, json);
    let mut span = Span {
        format: format.into(),
        file: found.path.clone(),
        trace: ids.any(&["traceId", "trace_id", "traceID"]).label().unwrap_or(stem(&found.path)),
        id: ids.any(&["spanId", "span_id", "spanID"]).string().into(),
        parent: parent.or(json.get("references").first().get("spanID")).string().into(),
        start,
        end,
        is_agent_work: operation.or(kind).or(get(MODELS)).exists(),
        agent: get(&["gen_ai.agent.name", "agent.name"]).label(),
        service: service.label().filter(|name| !name.starts_with("unknown_service")),
        model: get(MODELS).label(),
        tokens: Tokens { input: get(INPUT_TOKENS).int(), output: get(OUTPUT_TOKENS).int() },
        call: None,
    };
    if operation.is("execute_tool") || kind.is("TOOL") {
        let name = get(&["gen_ai.tool.name", "tool.name"]).or(json.any(&["name", "operationName"]));
        let (name, mut run) = (name.string(), found.new_run(format, ""));
        let name = name.strip_prefix("execute_tool ").unwrap_or(&name);
        let call = run.call(span.id.as_bytes(), name, get(ARGUMENTS), place());
        let status = json.get("status");
        let code = status.any(&["code", "status_code"]).or(json.get("status_code")).or(status);
        let code = code.or(get(&["otel.status_code"]));
        let failed = code.int() == Some(2)
            || code.string().to_uppercase().ends_with("ERROR")
            || get(&["error"]).string() == "true"
            || get(&["error.type"]).exists();
        let complaint = status.any(&["message", "description"]).or(get(&["error.type"]));
        let output = if failed && !complaint.raw().is_empty() { complaint } else { get(RESULTS) };
        if output.exists() || failed {
            call.settle(Some(failed), None, output);
        }
        call.timestamp = start;
        call.ended_at(end);
        span.call = run.calls.pop().map(Box::new);
    }
    found.spans.push(span);
}

fn times(format: &str, span: Json<'_>) -> (Option<i64>, Option<i64>) {
    if format == JAEGER {
        let nanoseconds = |key| span.get(key).int()?.checked_mul(1000);
        let start = nanoseconds("startTime");
        return (start, start.zip(nanoseconds("duration")).and_then(|(a, b)| a.checked_add(b)));
    }
    let time = |exact: &[&str], other: &[&str]| span.any(exact).int().or(span.any(other).time());
    (
        time(&["startTimeUnixNano", "start_time_unix_nano"], &["start_time", "startTime"]),
        time(&["endTimeUnixNano", "end_time_unix_nano"], &["end_time", "endTime"]),
    )
}

pub fn into_runs(spans: Vec<Span>) -> Vec<Run> {
    let (mut traces, mut known) = (Vec::<Vec<Span>>::new(), HashMap::new());
    let mut seen = HashSet::new();
    for span in spans {
        if span.id.is_empty() || seen.insert(hash(&[span.trace.as_bytes(), span.id.as_bytes()])) {
            let index = *known.entry_ref(&span.trace).or_insert(traces.len());
            traces.resize_with(traces.len().max(index + 1), Vec::new);
            traces[index].push(span);
        }
    }
    traces.retain(|spans| spans.iter().any(|span| span.is_agent_work));
    traces.into_iter().map(into_run).collect()
}

fn into_run(mut spans: Vec<Span>) -> Run {
    let mut run = Run::new(spans[0].format.clone(), "", spans[0].file.clone(), false);
    run.set_session(Some(spans[0].trace.clone()));
    spans.sort_by_key(|span| span.start);
    let work = || spans.iter().filter(|span| span.is_agent_work);
    run.agent = work().find_map(|span| span.agent.clone());
    run.agent = run.agent.or_else(|| work().find_map(|span| span.service.clone()));
    run.model = work().find_map(|span| span.model.clone());

    let by_id: HashMap<_, _> = spans.iter().enumerate().map(|(i, span)| (&*span.id, i)).collect();
    let parent = |&index: &usize| {
        by_id.get(&*spans[index].parent).copied().filter(|_| !spans[index].parent.is_empty())
    };
    let ancestors = |index| std::iter::successors(parent(&index), parent).take(MAX_ANCESTORS);

    // Agents and stacked instrumentations repeat the usage of the spans inside them.
    let counted = (0..spans.len()).filter(|&index| spans[index].tokens != Tokens::default());
    let outer: HashSet<_> = counted.clone().flat_map(ancestors).collect();
    let mut replies: Vec<_> = counted.filter(|i| !outer.contains(i)).map(|i| &spans[i]).collect();
    replies.dedup_by(|b, a| a.tokens == b.tokens && b.start < a.end);
    run.totals = replies.iter().fold(Tokens::default(), |sum, span| sum.plus(span.tokens));

    // A call made inside another call is a sub-agent's.
    let caller = |index| ancestors(index).find(|&above| spans[above].call.is_some());
    let agents: Vec<Option<Arc<str>>> = (0..spans.len())
        .map(|index| spans[index].call.as_ref().and(caller(index)).map(|i| (*spans[i].id).into()))
        .collect();
    drop(by_id);
    for (span, agent) in spans.into_iter().zip(agents) {
        if let Some(mut call) = span.call {
            (call.agent, call.file) = (agent, span.file);
            run.calls.push(*call);
        }
    }
    run
}
