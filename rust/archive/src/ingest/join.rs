//! How the key of a run, in one table, becomes the key that the runs tables have it under.

use super::feed::Feed;
use super::label::Label;
use super::plan::Plan;

pub struct Join {
    /// False where the runs tables have no ids.
    pub keeps_key: bool,
    pub dropped: Vec<Label>,
    pub added: Vec<Label>,
}

impl Join {
    /// `None` if the key stays as it is.
    pub fn of(feed: &Feed<'_>, plan: &Plan<'_>) -> Option<Self> {
        plan.runs_tables().next()?;
        let (own, joined) = (&feed.key, &plan.joins_on);
        if !plan.aim.joins_on_id {
            return Some(Self { keeps_key: false, dropped: Vec::new(), added: joined.clone() });
        }
        let only_in = |these: &[Label], those: &[Label]| {
            Vec::from_iter(these.iter().copied().filter(|label| !those.contains(label)))
        };
        let (dropped, added) = (only_in(own, joined), only_in(joined, own));
        (dropped.len() + added.len() > 0).then_some(Self { keeps_key: true, dropped, added })
    }

    /// Whether all rows of a run give the same key, so that they can be split by it.
    pub fn is_steady(plan: &Plan<'_>) -> bool {
        let tells_all = |feed: &Feed<'_>| plan.joins_on.iter().all(|it| feed.key.contains(it));
        plan.runs_tables().next().is_none() || plan.feeds.iter().all(tells_all)
    }
}
