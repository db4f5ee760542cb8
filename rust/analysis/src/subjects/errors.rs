//! Errors that recur, paths and commands that do not exist, and tools that often go wrong.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hashbrown::HashSet;
use markov_base::{Result, Workers};

use super::calls::Calls;
use super::census::{Census, Tally};
use super::episode::{self, Episode, Way, recur};
use super::missing::{Missing, is_test_verdict, names_a_path};
use super::recovery;
use super::topic::{self, Candidate, Story, Topic};
use super::troubles::follow;
use crate::loops::role;

/// Of a tool, the calls that must go wrong, and their least share: of edits, of other failures
/// and of empty searches. A rejected edit is never of use, while an empty search can be an answer.
const FEWEST_CALLS: u64 = 10;
const LEAST_SHARES: [f64; 3] = [0.05, 0.2, 0.35];
/// How many of each kind a comparison tests.
const TESTED_ERRORS: usize = 20;
const TESTED_TOOLS: usize = 5;

type Episodes = BTreeMap<Topic, Vec<Episode>>;

/// In the order in which they claim steps.
pub fn find(calls: &Calls<'_>, census: &Census, workers: &Workers<'_>) -> Result<Vec<Candidate>> {
    let tools = census.programs.iter().flat_map(troubled).collect();
    let mut found = candidates(calls, census, &tools, workers)?;
    found.sort_by_cached_key(|it| (precedence(calls, it), Reverse(it.wasted()), it.topic));
    Ok(found)
}

/// Of errors, and of these tools, each of which is given with its number of calls.
fn candidates(
    calls: &Calls<'_>,
    census: &Census,
    tools: &BTreeMap<Topic, u64>,
    workers: &Workers<'_>,
) -> Result<Vec<Candidate>> {
    let episodes = collect(calls, census, &tools.keys().copied().collect(), workers)?;
    let found = workers.map(episodes, |(topic, episodes)| {
        Ok(match topic {
            _ if !recur(calls.view, &episodes) => Vec::new(),
            Topic::Error(signature) => of_error(calls, signature, episodes),
            _ => of_tool(calls, topic, tools[&topic], episodes).into_iter().collect(),
        })
    })?;
    Ok(found.into_iter().flatten().collect())
}

/// The more specific comes first. But a tool that fails in many ways is one finding, not many.
fn precedence(calls: &Calls<'_>, candidate: &Candidate) -> u8 {
    match candidate.topic {
        Topic::Path(..) => 0,
        Topic::Error(_) if candidate.story.missing.is_some() => 1,
        Topic::Failing(_) => {
            let signatures =
                candidate.episodes.iter().map(|it| calls.signature(it.position(calls.view)));
            let usual = episode::commonest(signatures.filter(|&it| it != 0)).map_or(0, |it| it.1);
            if 2 * usual < candidate.episodes.len() { 2 } else { 4 }
        }
        Topic::Error(_) => 3,
        _ => 4,
    }
}

pub fn commonest(calls: &Calls<'_>, census: &Census, workers: &Workers<'_>) -> Result<Vec<Topic>> {
    let found = candidates(calls, census, &BTreeMap::new(), workers)?;
    let errors = found.iter().map(|it| (it.story.times, it.topic)).collect();
    let of_tools = |count: fn(&Tally) -> u64, topic: fn(u32) -> Topic| {
        let counted = census.programs.iter().map(|(code, tally)| (count(tally), topic(*code)));
        most(counted.filter(|it| it.0 >= FEWEST_CALLS).collect(), TESTED_TOOLS)
    };
    let failing = of_tools(|it| it.failed - it.failed_checks, Topic::Failing);
    Ok([most(errors, TESTED_ERRORS), failing, of_tools(|it| it.empty, Topic::Empty)].concat())
}

pub fn most(mut counted: Vec<(u64, Topic)>, most: usize) -> Vec<Topic> {
    counted.sort_unstable_by_key(|&(count, topic)| (Reverse(count), topic));
    counted.into_iter().take(most).map(|it| it.1).collect()
}

/// A check that fails is doing its job, so it is never a tool in trouble.
fn troubled((program, tally): &(u32, Tally)) -> impl Iterator<Item = (Topic, u64)> {
    let [of_edits, of_others, of_searches] = LEAST_SHARES;
    let of_failures = if 2 * tally.failed_changes > tally.failed { of_edits } else { of_others };
    let kinds = [
        (Topic::Failing(*program), tally.failed - tally.failed_checks, of_failures),
        (Topic::Empty(*program), tally.empty, of_searches),
    ];
    let calls = tally.calls;
    let is_often =
        move |count, share| count >= FEWEST_CALLS && count as f64 >= share * calls as f64;
    kinds.into_iter().filter(move |it| is_often(it.1, it.2)).map(move |it| (it.0, calls))
}

/// The episodes of these tools, and of every error that may recur.
fn collect(
    calls: &Calls<'_>,
    census: &Census,
    tools: &HashSet<Topic>,
    workers: &Workers<'_>,
) -> Result<Episodes> {
    if tools.is_empty() && !calls.has_signatures() {
        return Ok(Episodes::new());
    }
    let topics_at = |at: usize| {
        let (signature, program) = (calls.signature(at), calls.program(at));
        let has_failed = calls.has_failed(at);
        let is_fault = has_failed && !calls.has_role(at, role::CHECK);
        let tool = if is_fault { Topic::Failing(program) } else { Topic::Empty(program) };
        [
            (has_failed && census.may_recur(signature)).then_some(Topic::Error(signature)),
            ((is_fault || calls.is_empty(at)) && tools.contains(&tool)).then_some(tool),
        ]
    };
    let parts = workers.map(calls.view.parts(), |part| {
        let (mut found, mut open) = (Episodes::new(), Vec::<(Topic, usize)>::new());
        for (run, span) in calls.spans(part) {
            open.clear();
            for at in span.clone().filter(|&at| calls.is_amiss(at)) {
                open.retain(|it| it.1 >= at);
                for topic in topics_at(at).into_iter().flatten() {
                    if open.iter().all(|it| it.0 != topic) {
                        let is_again =
                            |at| calls.is_amiss(at) && topics_at(at).contains(&Some(topic));
                        let episode = follow(calls, (run, &span), at, is_again);
                        open.push((topic, span.start + episode.last as usize));
                        found.entry(topic).or_default().push(episode);
                    }
                }
            }
        }
        Ok(found)
    })?;
    let mut all = Episodes::new();
    for (topic, episodes) in parts.into_iter().flatten() {
        all.entry(topic).or_default().extend(episodes);
    }
    Ok(all)
}

fn of_error(calls: &Calls<'_>, signature: u32, mut episodes: Vec<Episode>) -> Vec<Candidate> {
    let error = calls.error(episodes[0].position(calls.view));
    let missing = Missing::of(&error);
    if error.is_empty() || (missing.is_none() && is_test_verdict(&error)) {
        return Vec::new();
    }
    if recovery::is_own_script(calls, &episodes) {
        for episode in &mut episodes {
            if let Way::Changed { step, is_tried_again: true } = episode.way {
                episode.wasted |= 1 << (step - episode.first);
                episode.way = Way::Rewritten;
            }
        }
    }
    if !drop_cures(&mut episodes, missing.is_some()) {
        return Vec::new();
    }
    // What the agent deletes twice is not a path that it was told of.
    let is_change = is_change(calls, &episodes);
    let candidate = |topic, path: Option<String>, episodes: Vec<Episode>| {
        let programs = episodes.iter().map(|it| calls.program(it.position(calls.view)));
        let programs =
            episode::commonest(programs).map(|it| calls.name(it.0)).into_iter().collect();
        let is_named = !is_change && (path.is_some() || names_a_path(&error));
        let (error, recovery) = (Some(error.clone()), recovery::sum_up(calls, &episodes));
        let story = Story {
            error,
            path,
            missing,
            is_named,
            programs,
            is_change,
            recovery,
            ..Story::default()
        };
        Candidate::new(topic, story, episodes)
    };
    let mut found = Vec::new();
    if missing == Some(Missing::Path) && !is_change {
        for (path, episodes) in take_paths(calls, &mut episodes) {
            let topic = Topic::Path(signature, topic::key(&path));
            found.push(candidate(topic, Some(path), episodes));
        }
    }
    if recur(calls.view, &episodes) {
        found.push(candidate(Topic::Error(signature), None, episodes));
    }
    found
}

/// Takes out the episodes in which a check did its job, and says whether that is the exception.
/// A change after which the call is not tried again tells nothing, unless something is missing.
fn drop_cures(episodes: &mut Vec<Episode>, is_missing: bool) -> bool {
    let met = episodes.len();
    episodes.retain(|it| !it.way.is_cure());
    let is_telling = |it: &&Episode| is_missing || !matches!(it.way, Way::Changed { .. });
    let uncured = episodes.iter().filter(is_telling).count();
    uncured >= episode::FEWEST_RUNS && 2 * uncured >= 3 * (met - episodes.len())
}

fn is_change(calls: &Calls<'_>, episodes: &[Episode]) -> bool {
    let changes =
        episodes.iter().filter(|it| calls.has_role(it.position(calls.view), role::CHANGE));
    2 * changes.count() > episodes.len()
}

/// Takes out the episodes of each path that recurs.
fn take_paths(calls: &Calls<'_>, episodes: &mut Vec<Episode>) -> Vec<(String, Vec<Episode>)> {
    let mut by_path = BTreeMap::<_, Vec<_>>::new();
    for episode in episodes.drain(..) {
        let (run, at) = (episode.in_view(calls.view), episode.position(calls.view));
        by_path.entry(calls.path_in_project(run, at)).or_default().push(episode);
    }
    let mut recurring = Vec::new();
    for (path, of_path) in by_path {
        match path.filter(|_| recur(calls.view, &of_path)) {
            Some(path) => recurring.push((path, of_path)),
            None => episodes.extend(of_path),
        }
    }
    episodes.sort_unstable_by_key(|it| (it.run, it.first));
    recurring
}

fn of_tool(
    calls: &Calls<'_>,
    topic: Topic,
    all_calls: u64,
    mut episodes: Vec<Episode>,
) -> Option<Candidate> {
    let times = episodes.iter().map(|it| u64::from(it.failures.count_ones())).sum();
    drop_cures(&mut episodes, false).then_some(())?;
    let errors = episode::sample(calls.view, episodes.iter().copied(), recovery::SAMPLE);
    let errors: Vec<_> = errors.iter().map(|it| calls.error(it.position(calls.view))).collect();
    let usual = episode::commonest(errors.iter().map(|it| gist(it)).filter(|it| !it.is_empty()));
    let usual = usual.filter(|it| it.1 >= episode::FEWEST_RUNS);
    let story = Story {
        error: usual.map(|it| it.0.to_owned()),
        error_share: usual.map(|it| it.1 as f64 / errors.len() as f64),
        programs: vec![calls.name(calls.program(episodes[0].position(calls.view)))],
        is_change: is_change(calls, &episodes),
        out_of: Some(all_calls),
        recovery: recovery::sum_up(calls, &episodes),
        ..Story::default()
    };
    let mut candidate = Candidate::new(topic, story, episodes);
    candidate.story.times = times;
    Some(candidate)
}

/// A tool's own sentence, without the details that it goes on to give.
fn gist(error: &str) -> &str {
    error.split_once(": ").map(|it| it.0).filter(|it| it.matches(' ').count() >= 3).unwrap_or(error)
}
