//! OpenTelemetry spans, in three envelopes.

use markov_calls::Outcome;

use super::span_attributes::{Attributes, Fact, Resource};
use crate::format::*;
use crate::spans::{Span, SpanRole};

pub const OTLP: &str = "otlp";
pub const JAEGER: &str = "jaeger";
pub const FLAT: &str = "flat_spans";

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
            let service = Resource::of(resource.at("resource.attributes"));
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
            let service =
                Resource { name: process.get("serviceName"), ..Resource::of(process.get("tags")) };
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
        let service = |span| Resource::of(Json::at(span, "resource.attributes"));
        let list = record.json.any(&["spans", "data"]);
        for (index, span) in list.items().enumerate() {
            add(FLAT, span, service(span), || record.place.within("spans", index), found);
        }
        if !list.is_list() {
            add(FLAT, record.json, service(record.json), || record.place.clone(), found);
        }
    }
}

fn add(
    format: &'static str,
    json: Json<'_>,
    service: Resource<'_>,
    place: impl Fn() -> Place,
    found: &mut Found,
) {
    let (ids, name) = (json.get("context").or(json), json.any(&["name", "operationName"]));
    let facts = Attributes::of(json.any(&["attributes", "tags"]));
    let kind = facts[Fact::Kind].or(json.get("span_kind"));
    let parent = json.any(&["parentSpanId", "parent_span_id", "parent_id", "parentSpanID"]);
    let ((start, end), role) = (times(format, json), facts.role(kind));
    let is_agent_work =
        role != SpanRole::Other || facts[Fact::Operation].or(kind).or(facts[Fact::Model]).exists();
    let measured = found.options.details && role == SpanRole::Model;
    let trace = ids.any(&["traceId", "trace_id", "traceID"]).label().unwrap_or(stem(&found.path));
    let id = ids.any(&["spanId", "span_id", "spanID"]).string().into();
    let mut span = Span {
        parent: parent.or(json.get("references").first().get("spanID")).string().into(),
        name: hash(&[name.raw()]),
        start,
        end,
        is_agent_work,
        role,
        agent: facts[Fact::Agent].label(),
        service: service.named(),
        version: facts[Fact::Version].or(service.version).label(),
        project: facts[Fact::Project].or(service.project).label(),
        model: facts[Fact::Model].label(),
        tokens: facts.tokens(),
        cost_usd: facts.cost(),
        prompt: measured.then(|| facts.prompt(found.options.words)).flatten(),
        reply_chars: measured.then(|| facts.reply_chars()).flatten(),
        ..Span::new(format, found.path.clone(), trace, id)
    };
    if role == SpanRole::Tool {
        let (name, mut run) = (facts[Fact::Tool].or(name).string(), found.new_run(format, ""));
        let name = name.strip_prefix("execute_tool ").unwrap_or(&name);
        let call = run.call(span.id.as_bytes(), name, facts[Fact::Arguments], place());
        settle(call, json, &facts);
        call.timestamp = start;
        call.ended_at(end);
        span.call = run.calls.pop().map(Box::new);
    }
    found.spans.push(span);
}

fn settle(call: &mut Call, span: Json<'_>, facts: &Attributes<'_>) {
    let (status, error) = (span.get("status"), facts[Fact::ErrorType]);
    let code = status.any(&["code", "status_code"]).or(span.get("status_code")).or(status);
    let code = code.or(facts[Fact::Status]);
    let failed = code.int() == Some(2)
        || code.string().to_uppercase().ends_with("ERROR")
        || facts[Fact::Failed].string() == "true"
        || error.exists();
    let (complaint, result) =
        (status.any(&["message", "description"]).or(error), facts[Fact::Result]);
    if failed {
        call.settle(Some(true), None, if complaint.raw().is_empty() { result } else { complaint });
        let error = error.string().to_lowercase();
        call.outcome = Some(match () {
            () if error.contains("timeout") => Outcome::Timeout,
            () if error.contains("cancel") || error == "aborterror" => Outcome::Cancelled,
            () => Outcome::Failed,
        });
    } else if result.exists() {
        call.settle(Some(false), None, result);
    } else if facts[Fact::EncodedResult].exists() {
        settle_encoded(call, facts[Fact::EncodedResult]);
    } else {
        call.outcome = Some(Outcome::Ok);
    }
}

/// The AI SDK writes whatever a tool returns as JSON, in which a report has no lines.
fn settle_encoded(call: &mut Call, result: Json<'_>) {
    let list = Document::parse(format!("[{}]", result.string()).as_bytes());
    let value = list.as_ref().map_or(result, |list| list.root().first());
    let streams = value.pick(["stdout", "stderr"]);
    if !streams[0].is_text() {
        return call.settle(Some(false), None, value);
    }
    call.settle(Some(false), value.get("exitCode").int(), &*streams.map(Json::string).join("\n"));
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
