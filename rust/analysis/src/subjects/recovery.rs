//! What worked most often after a call went wrong.

use serde::Serialize;

use super::calls::Calls;
use super::episode::{Episode, Way, commonest, sample};

pub const SAMPLE: usize = 200;
const LOOK_BACK: usize = 4;

#[derive(Serialize)]
pub struct Recovery {
    way: &'static str,
    program: Option<String>,
    /// The episodes that ended so, and all of them.
    times: usize,
    out_of: usize,
    /// From the first failure, over the episodes that recovered in any way.
    mean_steps: f64,
    /// The inputs of one such episode. Where another program helped, the second is its.
    failed_call: String,
    working_call: String,
}

/// `None` if the agent never recovered.
pub fn sum_up(calls: &Calls<'_>, episodes: &[Episode]) -> Option<Recovery> {
    let recovered = episodes.iter().copied().filter(|it| it.way.name().is_some());
    let (way, times) = commonest(recovered.clone().map(|it| it.way))?;
    let steps: u64 = recovered.clone().map(|it| u64::from(it.last - it.first)).sum();

    let alike = sample(calls.view, recovered.clone().filter(|it| it.way == way), SAMPLE);
    let pairs = alike.iter().map(|it| {
        let failed = it.position(calls.view);
        let worked = failed + (it.last - it.first) as usize;
        let is_help = |&at: &usize| way == Way::After(calls.program(at)) && !calls.is_amiss(at);
        (failed, (failed..worked).rfind(is_help).unwrap_or(worked))
    });
    // The call that worked most often is the one to pass on, and the shortest is the clearest.
    let (usual, count) = commonest(pairs.clone().map(|it| calls.hash(it.1)))?;
    let usual_pairs = pairs.filter(|it| count == 1 || calls.hash(it.1) == usual);
    let texts = usual_pairs.map(|(failed, worked)| (calls.input(failed), calls.input(worked)));
    let (failed_call, working_call) = texts.min_by_key(|it| it.0.len() + it.1.len())?;
    Some(Recovery {
        way: way.name()?,
        program: match way {
            Way::Instead(program) | Way::After(program) => Some(calls.name(program)),
            _ => None,
        },
        times,
        out_of: episodes.len(),
        mean_steps: steps as f64 / recovered.count() as f64,
        failed_call,
        working_call,
    })
}

/// Whether the change that follows is as a rule to the very script that failed. Then the script
/// was at fault, and not the work that it was to check.
pub fn is_own_script(calls: &Calls<'_>, episodes: &[Episode]) -> bool {
    let changed =
        sample(calls.view, episodes.iter().copied().filter(|it| it.way.is_cure()), SAMPLE);
    let is_rewritten = |episode: &&Episode| {
        let Way::Changed { step, .. } = episode.way else { return false };
        // Some editors act on the file that was opened last.
        let start = episode.in_view(calls.view).span().start;
        let mut latest = (start..=start + step as usize).rev().take(LOOK_BACK);
        let path = latest.find_map(|at| calls.path(at)).unwrap_or_default();
        let file = path.rsplit(['/', '\\']).next().unwrap_or_default();
        !file.is_empty() && calls.input(episode.position(calls.view)).contains(file)
    };
    5 * changed.iter().filter(is_rewritten).count() > 3 * changed.len()
}
