//! Some traces have spans only for the model, or do not say which spans are tools. Their calls
//! are in the replies, and their results in the requests that follow.

use std::collections::VecDeque;

use hashbrown::HashMap;
use markov_calls::Outcome;

use super::span::{Span, SpanRole};

/// Makes tools' spans of the calls that were asked for, unless there are any. `spans` are in order.
pub fn resolve(mut spans: Vec<Span>) -> Vec<Span> {
    let has = |role| spans.iter().any(|span| span.role == role);
    if has(SpanRole::Asked) && !has(SpanRole::Tool) {
        add_results(&mut spans);
        add_namesakes(&mut spans);
        for span in spans.iter_mut().filter(|span| span.role == SpanRole::Asked) {
            span.role = SpanRole::Tool;
            span.call.iter_mut().for_each(|call| call.timestamp = span.start);
        }
    }
    spans.retain(|span| match span.role {
        SpanRole::Tool => span.call.is_some(),
        role => !matches!(role, SpanRole::Asked | SpanRole::Answered),
    });
    spans
}

fn add_results(spans: &mut [Span]) {
    let mut waiting = HashMap::<u64, usize>::new();
    for index in 0..spans.len() {
        let role = spans[index].role;
        let Some(call) = spans[index].call.as_deref_mut() else { continue };
        if role == SpanRole::Asked {
            waiting.insert(call.key, index);
            if call.outcome == Some(Outcome::Unanswered) {
                call.leave_unknown();
            }
        } else if let Some(asked) = waiting.remove(&call.key) {
            let answered = spans[index].call.take();
            let earlier = std::mem::replace(&mut spans[asked].call, answered);
            if let Some((call, earlier)) = spans[asked].call.as_mut().zip(earlier) {
                call.place = earlier.place;
            }
        }
    }
}

/// A plain span that is named as a tool is its call, and knows its times and how it ended.
fn add_namesakes(spans: &mut [Span]) {
    let mut waiting = HashMap::<u64, VecDeque<usize>>::new();
    for (index, span) in spans.iter().enumerate().filter(|it| it.1.role == SpanRole::Asked) {
        waiting.entry(span.name).or_default().push_back(index);
    }
    for index in 0..spans.len() {
        let queue = waiting.get_mut(&spans[index].name);
        let queue = queue.filter(|_| spans[index].role == SpanRole::Other);
        let Some(asked) = queue.and_then(VecDeque::pop_front) else { continue };
        let Some(mut call) = spans[asked].call.take() else { continue };
        let span = &mut spans[index];
        call.timestamp = span.start;
        call.ended_at(span.end);
        if span.has_failed {
            (call.is_error, call.outcome) = (Some(true), Some(Outcome::Failed));
        } else if span.end.is_some() {
            call.is_error = call.is_error.or(Some(false));
            call.outcome = call.outcome.or(Some(Outcome::Ok));
        }
        (span.role, span.call) = (SpanRole::Tool, Some(call));
    }
}
