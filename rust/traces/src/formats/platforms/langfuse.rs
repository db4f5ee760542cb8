//! Langfuse: a downloaded trace, what its API and SDKs return, and the rows of a bulk export.

use super::encoded::Decoded;
use super::step::Step;
use super::{has_key, is_event_row, task_in};
use crate::format::*;
use crate::formats::span_attributes::{Attributes, Fact, Resource};
use crate::formats::usage::with_cache;
use crate::spans::{About, Span, SpanRole};

pub const FORMAT: &str = "langfuse";

/// What holds traces, observations or scores.
const LISTS: [&str; 4] = ["observations", "scores", "data", "traces"];

#[derive(Default)]
pub struct Langfuse;

fn trace_of(row: Json<'_>) -> Json<'_> {
    row.any(&["traceId", "trace_id"])
}

fn role_of(kind: Json<'_>) -> Option<SpanRole> {
    Some(match kind.raw() {
        b"GENERATION" => SpanRole::Model,
        b"TOOL" => SpanRole::Tool,
        b"AGENT" => SpanRole::Agent,
        b"EMBEDDING" => SpanRole::Retrieval,
        b"EVALUATOR" => SpanRole::Grader,
        b"GUARDRAIL" => SpanRole::Guard,
        b"SPAN" | b"EVENT" | b"CHAIN" | b"RETRIEVER" => SpanRole::Other,
        _ => return None,
    })
}

fn is_observation(row: Json<'_>) -> bool {
    let own = ["level", "parentObservationId", "parent_observation_id"];
    role_of(row.get("type")).is_some()
        && row.any(&["startTime", "start_time"]).exists()
        && has_key(row, &own)
        && !is_event_row(row)
}

fn is_trace(row: Json<'_>) -> bool {
    row.get("timestamp").exists()
        && row.get("id").is_text()
        && (has_key(row, &["htmlPath", "html_path"])
            || has_key(row, &["bookmarked"]) && has_key(row, &["release"]))
}

fn is_score(row: Json<'_>) -> bool {
    let [source, name] = row.pick(["source", "name"]);
    source.is_any(&["API", "EVAL", "ANNOTATION"])
        && name.is_text()
        && row.any(&["dataType", "data_type"]).is_text()
}

impl Format for Langfuse {
    fn recognises(record: Json<'_>) -> bool {
        let is_row = |row: Json<'_>| is_observation(row) || is_trace(row) || is_score(row);
        let holds = |row: Json<'_>| is_row(row) || is_observation(row.get("observations").first());
        holds(record)
            || holds(record.get("trace"))
            || holds(record.any(&["data", "traces"]).first())
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        walk(record.json, &record.place, None, found);
    }
}

fn walk(row: Json<'_>, place: &Place, trace: Option<&str>, found: &mut Found) {
    let own = trace_of(row).label();
    let named = own.as_deref().or(trace).map_or_else(|| stem(&found.path), str::to_owned);
    if is_observation(row) {
        return observation(row, named, place, found);
    }
    if is_score(row) {
        return score(row, named, found);
    }
    let head = row.get("trace").or(row);
    let id = head.get("id").label();
    if let Some(id) = id.clone() {
        let metadata = Decoded::of(head.get("metadata"));
        let about = About {
            started: head.get("timestamp").time(),
            task: task_in(metadata.value()),
            version: head.any(&["release", "version"]).label(),
            ..About::default()
        };
        found.spans.push(about.into_span(FORMAT, &found.path, id));
    }
    for key in LISTS {
        // A download may list the observations inside the trace too, without their inputs.
        let list = if row.get(key).first().exists() { row.get(key) } else { head.get(key) };
        for (index, inner) in list.items().enumerate().filter(|(_, inner)| inner.is_object()) {
            walk(inner, &place.within(key, index), id.as_deref(), found);
        }
    }
}

fn score(row: Json<'_>, trace: String, found: &mut Found) {
    if row.any(&["observationId", "observation_id"]).raw().is_empty() {
        let [name, value] = row.pick(["name", "value"]);
        let value = match row.any(&["dataType", "data_type"]).raw() {
            b"NUMERIC" => value,
            _ => row.any(&["stringValue", "string_value"]).or(value),
        };
        let about =
            About { ratings: Vec::from_iter(About::rating(name, value)), ..About::default() };
        found.spans.push(about.into_span(FORMAT, &found.path, trace));
    }
}

fn observation(row: Json<'_>, trace: String, place: &Place, found: &mut Found) {
    let metadata = Decoded::of(row.get("metadata"));
    let metadata = metadata.value();
    // What came by OpenTelemetry keeps its attributes.
    let [attributes, resource] =
        metadata.pick(["attributes", "resourceAttributes"]).map(Decoded::of);
    let (facts, service) = (Attributes::of(attributes.value()), Resource::of(resource.value()));
    let role = match (role_of(row.get("type")), facts.role(facts[Fact::Kind])) {
        // Langfuse traces its own judges too.
        _ if row.get("environment").is("langfuse-llm-as-a-judge") => SpanRole::Grader,
        (Some(SpanRole::Tool), _) if facts.is_merged_tools() => SpanRole::Other,
        (_, SpanRole::Wrapper) => SpanRole::Wrapper,
        (Some(SpanRole::Other), told @ (SpanRole::Tool | SpanRole::Agent)) => told,
        (Some(SpanRole::Other), _) if facts.names_a_tool() => SpanRole::Tool,
        (role, _) => role.unwrap_or(SpanRole::Other),
    };
    let name = facts[Fact::Tool].or(row.get("name"));
    let name = if role == SpanRole::Tool { name } else { row.get("name") }.string();
    let name = ["running tool: ", "execute_tool "]
        .iter()
        .find_map(|it| name.strip_prefix(it))
        .unwrap_or(&name);
    let parent = row.any(&["parentObservationId", "parent_observation_id"]).string();
    let failed = row.get("level").is("ERROR");
    let item = row.any(&["experiment_item_id", "experimentItemId"]).label();
    let about = About {
        task: task_in(metadata).or(item),
        exit_status: (failed && role != SpanRole::Tool).then(|| "error".into()),
        started: row.any(&["startTime", "start_time"]).time(),
        version: row.get("release").label(),
        ..About::default()
    };
    let span = Span {
        start: about.started,
        end: row.any(&["endTime", "end_time"]).time(),
        about: parent.is_empty().then(|| Box::new(about)),
        parent: parent.into(),
        role,
        agent: facts[Fact::Agent].label(),
        service: service.named(),
        version: service.version.label(),
        project: facts[Fact::Project].or(service.project).label(),
        model: row.any(&["model", "providedModelName", "provided_model_name"]).label(),
        tokens: tokens(row),
        cost_usd: cost(row),
        ..Span::new(FORMAT, found.path.clone(), trace, row.get("id").string().into())
    };
    let error = failed.then(|| row.any(&["statusMessage", "status_message"]).string().into());
    // Newer versions of the LangChain handler keep a tool's arguments as they were, too.
    let given = Some(metadata.get("inputs")).filter(|it| role == SpanRole::Tool && it.is_object());
    let input = given.unwrap_or(row.get("input")).or(facts[Fact::Arguments]);
    let output = row.get("output").or(facts[Fact::Result]).or(facts[Fact::EncodedResult]);
    Step { span, name, input, output, error, place: place.clone() }.add(found);
}

/// Zero stands for a model without a price.
fn cost(row: Json<'_>) -> Option<f64> {
    let details = Decoded::of(row.any(&["costDetails", "cost_details"]));
    let total = ["calculatedTotalCost", "calculated_total_cost", "totalCost", "total_cost"];
    let stated = [details.value().get("total"), row.any(&total)].into_iter();
    stated.filter_map(Json::float).find(|&cost| cost > 0.0)
}

/// The details should not overlap. Where an integration's do, the total shows it.
fn tokens(row: Json<'_>) -> Tokens {
    let details = Decoded::of(row.any(&["usageDetails", "usage_details"]));
    let usage =
        if details.value().members().next().is_some() { details.value() } else { row.get("usage") };
    let sum = |is_wanted: &dyn Fn(&str) -> bool| {
        let named = usage.members().filter(|(key, _)| {
            let key = key.string().to_lowercase();
            is_wanted(&key) && !["cost", "ephemeral"].iter().any(|word| key.contains(word))
        });
        named.filter_map(|(_, count)| count.int()).reduce(i64::saturating_add)
    };
    let has = |key: &str, words: &[&str]| words.iter().any(|word| key.contains(word));
    let is_written = |key: &str| key.contains("cache") && has(key, &["creation", "write"]);
    let (cache_read, cache_write) =
        (sum(&|it| it.contains("cache") && !is_written(it)), sum(&is_written));
    // OpenInference's details are parts of its counts.
    let is_apart = |key: &str| !key.contains("_details.");
    let mut input = sum(&|key| is_apart(key) && has(key, &["input", "prompt", "cache"]));
    let outputs = ["output", "completion", "reasoning", "thoughts"];
    let mut output = sum(&|key| is_apart(key) && has(key, &outputs));
    let plain = |keys: &[&str]| usage.any(keys).int();
    let (plain_input, plain_output) = (
        plain(&["input", "input_tokens", "prompt_tokens", "promptTokens"]),
        plain(&["output", "output_tokens", "completion_tokens", "completionTokens"]),
    );
    if let (Some(total), Some(read), Some(written)) = (plain(&["total"]), plain_input, plain_output)
        && total >= read.saturating_add(written)
    {
        output = output.min(Some(total.saturating_sub(read)));
        input = input.min(Some(total.saturating_sub(output.unwrap_or(0))));
    }
    let unit = usage.get("unit").or(row.get("unit"));
    let tokens = match input.max(output) > Some(0) && (unit.is("TOKENS") || !unit.exists()) {
        true => Tokens { cache_read, cache_write, ..Tokens::new(input, output) },
        false => Tokens::default(),
    };
    with_cache(tokens)
}
