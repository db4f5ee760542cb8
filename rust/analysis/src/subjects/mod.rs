//! Findings that name an error, a tool or a routine.
//!
//! A census picks a bounded number of candidates, and only their episodes are collected.

mod calls;
mod census;
mod claims;
mod episode;
mod errors;
mod missing;
mod recovery;
mod refusals;
mod routines;
mod topic;
mod troubles;

use markov_base::{Result, Workers};

use self::calls::Calls;
use self::census::Census;
pub use self::census::ToolUse;
use self::claims::Claims;
pub use self::claims::{Named, Subjects};
pub use self::episode::Episode;
pub use self::topic::Topic;
use crate::view::View;

const MOST_NAMED: usize = 20;

impl View {
    pub fn subjects(&self, workers: &Workers<'_>) -> Result<Subjects> {
        let mut claims = Claims::new(self);
        let Some(calls) = Calls::of(self, workers)? else {
            return claims.close(Vec::new(), Vec::new(), workers);
        };
        let census = Census::of(&calls, workers)?;
        let mut candidates = refusals::find(&calls, workers)?;
        candidates.extend(errors::find(&calls, &census, workers)?);
        candidates.extend(routines::find(&calls, &census, workers)?);
        let mut named = Vec::new();
        for candidate in candidates {
            workers.checkpoint()?;
            if named.len() < MOST_NAMED {
                named.extend(claims.settle(&calls, candidate));
            }
        }
        claims.close(census.table(&calls), named, workers)
    }

    /// The commonest topics of each kind, however runs are divided into variants. Tests of these
    /// are not biased by having been chosen.
    pub fn common_topics(&self, workers: &Workers<'_>) -> Result<Vec<Topic>> {
        let Some(calls) = Calls::of(self, workers)? else { return Ok(Vec::new()) };
        let census = Census::of(&calls, workers)?;
        let refusals = refusals::find(&calls, workers)?.into_iter().map(|it| it.topic);
        let mut topics: Vec<_> = refusals.collect();
        topics.extend(errors::commonest(&calls, &census, workers)?);
        topics.extend(routines::commonest(&calls, &census, workers)?);
        Ok(topics)
    }

    /// How often each run meets a topic.
    pub fn occurrences(&self, topic: Topic, workers: &Workers<'_>) -> Result<Vec<u32>> {
        let Some(calls) = Calls::of(self, workers)? else { return Ok(vec![0; self.rows().len()]) };
        self.of_each_run(workers, |run| {
            let count = |is_it: &dyn Fn(usize) -> bool| run.span().filter(|&at| is_it(at)).count();
            let has_error = |at, wanted| calls.signature(at) == wanted && calls.has_failed(at);
            (match topic {
                Topic::Refusal(complaint) => refusals::count(&calls, run, complaint),
                Topic::Error(signature) => count(&|at| has_error(at, signature)),
                Topic::Path(signature, path) => count(&|at| {
                    has_error(at, signature)
                        && calls.path_in_project(run, at).is_some_and(|it| topic::key(&it) == path)
                }),
                Topic::Failing(it) => count(&|at| calls.program(at) == it && calls.has_failed(at)),
                Topic::Empty(it) => count(&|at| calls.program(at) == it && calls.is_empty(at)),
                Topic::Routine(first, second) => count(&|at| {
                    routines::leads_on(&calls, at, run.span().end)
                        && (calls.program(at), calls.program(at + 1)) == (first, second)
                }),
            }) as u32
        })
    }
}
