//! Finds the tool event and the approval that belong to a call in an Inspect transcript.

use std::collections::VecDeque;

use hashbrown::HashMap;

use crate::format::*;

/// Events of one kind by the id of their call, each with its position. Ids may recur.
type ByCall<'a> = HashMap<&'a [u8], VecDeque<(usize, Json<'a>)>>;

/// What a list of events holds about calls, less what has been read.
#[derive(Default)]
pub struct Unread<'a> {
    runs: ByCall<'a>,
    decisions: ByCall<'a>,
}

impl<'a> Unread<'a> {
    pub fn of(events: Json<'a>) -> Self {
        let mut unread = Self::default();
        for (index, event) in events.items().enumerate() {
            let (queues, id) = match event.get("event").raw() {
                b"tool" => (&mut unread.runs, call_id(event)),
                b"approval" if !event.get("decision").is("escalate") => {
                    (&mut unread.decisions, event.at("call.id").raw())
                }
                _ => continue,
            };
            queues.entry(id).or_default().push_back((index, event));
        }
        unread
    }

    /// The next tool event with this id, if `wanted` takes it.
    pub fn run(
        &mut self,
        id: &[u8],
        wanted: impl Fn(usize, Json<'a>) -> bool,
    ) -> Option<(usize, Json<'a>)> {
        let queue = self.runs.get_mut(id)?;
        queue.front().is_some_and(|it| wanted(it.0, it.1)).then(|| queue.pop_front())?
    }

    /// The approval of a call whose tool event, if it has one, is at `position`.
    pub fn decision(&mut self, id: &[u8], position: Option<usize>) -> Json<'a> {
        let recurs = self.runs.get(id).is_some_and(|later| !later.is_empty());
        let Some(queue) = self.decisions.get_mut(id) else { return Json::default() };
        let is_due = queue.front().is_some_and(|it| !recurs || Some(it.0) < position);
        is_due.then(|| queue.pop_front()).flatten().unwrap_or_default().1
    }
}

pub fn call_id<'a>(tool_event: Json<'a>) -> &'a [u8] {
    tool_event.at("metadata.bridge.proposal_id").or(tool_event.get("id")).raw()
}

pub fn as_approved<'a>(made: Json<'a>, decision: Json<'a>) -> Json<'a> {
    if decision.get("decision").is("modify") { decision.get("modified").or(made) } else { made }
}

pub fn is_refusal(decision: Json<'_>) -> bool {
    decision.get("decision").is_any(&["reject", "terminate"])
}
