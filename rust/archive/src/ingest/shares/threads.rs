//! Counts on this process's threads, each of which both sorts parts and works on shares.

use std::iter;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use markov_base::Result;
use markov_base::parallel::lock;

use super::lot::Lot;
use super::naming::Sorting;
use super::rules::Rules;
use super::share::Share;
use super::sorter::Sorter;
use super::summary::Summary;
use crate::count::Tally;
use crate::ingest::census::Census;
use crate::ingest::decoder::ReadPass;
use crate::ingest::facts::limits;
use crate::ingest::glossary::Glossary;
use crate::ingest::label::Label;
use crate::ingest::plan::Plan;
use crate::ingest::post::Post;

/// Few enough entries that they are still in the cache when their share takes them.
const ROUND: usize = 1 << 15;
/// Shuffled rows touch every run, so here it pays more to use a share for long once it is fetched.
const PILED_ROUND: usize = 1 << 19;
/// The longer a thread's stretch of interleaved rows, the more of each run it joins by itself.
const STITCHED_PARTS: usize = 8;

pub fn count_on_threads(plan: &Plan<'_>, rules: &Rules, how: ReadPass<'_>) -> Result<Summary> {
    let (workers, glossary) = (how.workers, &Glossary::default());
    let post = Post::new(rules.shares, if rules.piles { PILED_ROUND } else { ROUND });
    // Each is made by the thread that first needs it.
    let shares = Vec::from_iter((0..rules.shares).map(|_| Mutex::new(None)));
    let empty_inboxes = |tally: &mut Tally| {
        // A share that another thread holds is left for the next round.
        let free = shares.iter().enumerate().filter_map(|(n, it)| Some((n, it.try_lock().ok()?)));
        for (number, mut share) in free {
            post.collect(number, |lot| {
                share.get_or_insert_with(|| Share::new(rules)).take(lot, tally)
            })?;
        }
        Ok(())
    };
    let (mut parts, at_once) = (plan.parts(0..plan.feeds.len()), AtomicUsize::new(1));
    let stretches = iter::from_fn(|| {
        Some(Vec::from_iter(parts.by_ref().take(at_once.load(Relaxed)))).filter(|it| !it.is_empty())
    });
    let (_, sorters) =
        workers.map_with(stretches.enumerate(), Sorter::default, |sorter, (at, parts)| {
            let mut send = |lots: &mut [Lot], is_last, tally: &mut Tally| {
                let is_due = post.send(at, lots, is_last, workers)?;
                if is_due { empty_inboxes(tally) } else { Ok(()) }
            };
            post.attend(at, || {
                for (number, part) in parts {
                    let with = Sorting { number, feed: &plan.feeds[number], how, rules, glossary };
                    sorter.sort(part?, with, &mut send)?;
                }
                at_once.store(if sorter.is_stitching() { STITCHED_PARTS } else { 1 }, Relaxed);
                sorter.send(true, &mut send)
            })
        })?;

    let limits = limits(&glossary.names(Label::EXIT_STATUS));
    let (censuses, tallies) =
        workers.map_with(0..rules.shares, Tally::default, |tally, number| {
            let mut share = lock(&shares[number]).take().unwrap_or_else(|| Share::new(rules));
            post.collect(number, |lot| share.take(lot, tally))?;
            share.close(&limits, tally)
        })?;
    let (mut tally, mut census) = (Tally::default(), Census::default());
    tallies.iter().chain(sorters.iter().map(|it| &it.tally)).for_each(|it| tally.merge(it));
    censuses.into_iter().chain(sorters.iter().map(Sorter::census)).for_each(|it| census.add(it));
    Ok(Summary::new(&tally, census, rules, glossary, how.classification.vocabulary()))
}
