//! OpenTelemetry spans, in the GenAI and OpenInference conventions and in three envelopes.

use crate::format::*;
use crate::spans::Span;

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
        tokens: Tokens::new(get(INPUT_TOKENS).int(), get(OUTPUT_TOKENS).int()),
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
