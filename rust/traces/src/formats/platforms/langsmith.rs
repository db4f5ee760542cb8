//! LangSmith's runs, each of which is a span: exported whole, nested, or as a start and a patch.

use hashbrown::{HashMap, HashSet};

use super::encoded::Decoded;
use super::step::Step;
use super::{has_key, is_event_row, langchain, task_in};
use crate::damage::Damage;
use crate::format::*;
use crate::spans::{About, Span, SpanRole};

pub const FORMAT: &str = "langsmith";

const LISTS: [&str; 6] = ["runs", "spans", "post", "patch", "child_runs", "children"];

#[derive(Default)]
pub struct LangSmith {
    /// The runs that have not ended, with the positions of their spans.
    open: HashMap<u64, (Document, Place, usize)>,
    /// Patches that came before their runs.
    early: HashMap<u64, (Document, Place)>,
    seen: HashSet<u64>,
}

fn role_of(kind: Json<'_>) -> Option<SpanRole> {
    Some(match kind.raw() {
        b"llm" => SpanRole::Model,
        b"tool" => SpanRole::Tool,
        b"embedding" => SpanRole::Retrieval,
        b"chain" | b"retriever" | b"prompt" | b"parser" => SpanRole::Other,
        _ => return None,
    })
}

fn id_of(run: Json<'_>) -> Json<'_> {
    run.any(&["id", "run_id"])
}

fn is_start(run: Json<'_>) -> bool {
    role_of(run.get("run_type")).is_some()
        && id_of(run).is_text()
        && has_key(run, &["dotted_order", "parent_run_id", "child_runs", "inputs"])
        && !is_event_row(run)
}

fn is_run(run: Json<'_>) -> bool {
    let is_patch = run.get("operation").is("patch") || run.get("dotted_order").is_text();
    is_start(run) || is_patch && run.get("id").is_text() && !is_event_row(run)
}

impl Format for LangSmith {
    fn recognises(record: Json<'_>) -> bool {
        let is_of_trace = record.any(&["trace_id", "dotted_order"]).exists();
        is_start(record)
            || is_of_trace && is_run(record)
            || record.pick(LISTS).into_iter().any(|list| is_run(list.first()))
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        self.walk(record.json, &record.place, None, found);
    }

    fn finish(&mut self, found: &mut Found) {
        let mut places = Vec::from_iter(self.early.drain().map(|(_, (_, place))| place));
        places.sort_by_cached_key(|place| (place.to_string().len(), place.to_string()));
        places.iter().for_each(|place| found.skip(Some(place), Damage::PatchWithoutStart));
    }
}

/// The trace and the parent of a nested run, which older exports do not repeat in it.
type Above<'a> = Option<(&'a str, &'a str)>;

impl LangSmith {
    fn walk(&mut self, run: Json<'_>, place: &Place, above: Above<'_>, found: &mut Found) {
        let (id, trace) = (id_of(run).string(), trace_of(run, above, found));
        let key = hash(&[id.as_bytes()]);
        let copy = || Document::parse(run.raw());
        if is_start(run) && self.seen.insert(key) {
            let early = self.early.remove(&key);
            let patch = early.as_ref().map(|it| it.0.root()).unwrap_or_default();
            add(run, patch, place, above, found);
            if !patch.or(run).any(&["outputs", "error"]).exists() {
                self.open
                    .extend(copy().map(|it| (key, (it, place.clone(), found.spans.len() - 1))));
            }
        } else if is_run(run) && !self.seen.contains(&key) {
            self.early.extend(copy().map(|it| (key, (it, place.clone()))));
        } else if run.any(&["end_time", "outputs", "error"]).exists()
            && let Some((start, place, position)) = self.open.remove(&key)
        {
            add(start.root(), run, &place, above, found);
            found.spans.swap_remove(position);
        }
        let above = is_start(run).then_some((&*trace, &*id));
        for (key, list) in LISTS.into_iter().zip(run.pick(LISTS)) {
            for (index, inner) in list.items().enumerate() {
                self.walk(inner, &place.within(key, index), above, found);
            }
        }
    }
}

fn trace_of(run: Json<'_>, above: Above<'_>, found: &Found) -> String {
    let order = run.get("dotted_order").string();
    let root = || Some(order.split('.').next()?.split_once('Z')?.1.to_owned());
    let stated = run.get("trace_id").label().or_else(root).or(above.map(|it| it.0.to_owned()));
    let is_tree = run.any(&["child_runs", "children"]).first().exists();
    stated.or_else(|| id_of(run).label().filter(|_| is_tree)).unwrap_or_else(|| stem(&found.path))
}

fn add(start: Json<'_>, patch: Json<'_>, place: &Place, above: Above<'_>, found: &mut Found) {
    let get = |key| patch.get(key).or(start.get(key));
    let extras = [patch, start].map(|run| Decoded::of(run.get("extra")));
    let labels = extras.each_ref().map(|extra| extra.value().get("metadata"));
    let label = |key| labels[0].get(key).or(labels[1].get(key));
    let parent = get("parent_run_id").label().or(above.map(|it| it.1.to_owned()));
    let output = Decoded::of(get("outputs"));
    let error = get("error").label().or_else(|| get("status").is("error").then(String::new));
    // LangGraph pauses and hands over by raising these.
    let is_signal =
        |it: &String| ["GraphInterrupt", "ParentCommand"].iter().any(|s| it.starts_with(s));
    let error = error.filter(|error| !is_signal(error));
    let role = match role_of(get("run_type")).unwrap_or(SpanRole::Other) {
        _ if label("reference_run_id").exists() => SpanRole::Grader,
        SpanRole::Other if parent.is_none() => SpanRole::Wrapper,
        role => role,
    };
    let ratings = Decoded::of(get("feedback_stats"));
    let about = parent.is_none().then(|| About {
        task: labels.into_iter().find_map(task_in).or(get("reference_example_id").label()),
        exit_status: get("status").label().or(error.is_some().then(|| "error".into())),
        ratings: ratings.value().members().filter_map(rating).collect(),
        ..About::default()
    });
    let mut span = Span {
        parent: parent.unwrap_or_default(),
        start: get("start_time").time(),
        end: get("end_time").time(),
        role,
        agent: label("lc_agent_name").label(),
        version: label("revision_id").label(),
        about: about.map(Box::new),
        ..Span::new(
            FORMAT,
            found.path.clone(),
            trace_of(start, above, found),
            id_of(start).string().into(),
        )
    };
    // Every other run only sums those inside it. The root's sum serves where they are missing.
    if role != SpanRole::Other && role != SpanRole::Tool {
        let usage = output.value().get("usage_metadata").or(label("usage_metadata"));
        let cost = get("total_cost").or(get("costs").get("total_cost")).or(usage.get("total_cost"));
        let counts =
            get("token_usage").or(if patch.get("prompt_tokens").exists() { patch } else { start });
        span.tokens = langchain::tokens_of(usage).or(counted(counts));
        span.cost_usd = cost.float().filter(|&cost| cost > 0.0);
        let settings = extras[1].value().get("invocation_params");
        span.model = label("ls_model_name").or(settings.any(&["model", "model_name"])).label();
    }
    let (name, input, output) = (&*get("name").string(), get("inputs"), output.value());
    Step { span, name, input, output, error, place: place.clone() }.add(found);
}

/// As the server counted. It writes zeros for what it does not know.
fn counted(run: Json<'_>) -> Tokens {
    let details = Decoded::of(run.get("prompt_token_details"));
    let [read, written] = details.value().pick(["cache_read", "cache_creation"]).map(Json::int);
    let tokens = Tokens::of(run, "prompt_tokens", "completion_tokens");
    match tokens.input.max(tokens.output) > Some(0) {
        true => Tokens { cache_read: read, cache_write: written, ..tokens },
        false => Tokens::default(),
    }
}

/// Feedback is summed up: numbers by their mean, and words by how often each was given.
fn rating((name, summary): (Json<'_>, Json<'_>)) -> Option<(String, String)> {
    let mut words = summary.get("values").members().map(|(word, _)| word);
    let word = words.next().filter(|_| words.next().is_none()).unwrap_or_default();
    let (name, value) = About::rating(name, summary.get("avg").or(word))?;
    // LangSmith keeps an evaluator's true and false as numbers.
    let flag = summary.get("avg").float().filter(|&mean| mean == 0.0 || mean == 1.0);
    let flag = flag.filter(|_| name == "correctness").map(|mean| (mean == 1.0).to_string());
    Some((name, flag.unwrap_or(value)))
}
