//! Facts of runs that only the events state, read because a filter or a crossing asks for them.

use std::collections::BTreeSet;

use arrow_schema::DataType;
use markov_base::{Facts, Result, ensure};
use markov_sources::Holds;
use markov_tables::columns::{Column, TRACED};

use super::feed::{Feed, Keep};
use super::label::Label;
use crate::runs::{STARTED_AT, is_computed};

#[derive(Debug, thiserror::Error)]
#[error("where and by can take at most {} columns from the events.", Label::MOST_ASKED)]
struct TooManyAsked;

impl Facts for TooManyAsked {}

/// One of the user's columns of events, read as a label of their runs.
pub struct Asked {
    pub header: String,
    pub label: Label,
    /// The type that every table gives it, if they agree.
    pub declared: Option<DataType>,
}

/// Has the feeds read the columns of these names. Any that no table of events has is passed over.
pub fn ask(feeds: &mut [Feed<'_>], names: &[String], keep: Keep) -> Result<Vec<Asked>> {
    let own = |name: &String| {
        let mut events = feeds.iter().filter(|feed| feed.input.holds.is_events());
        events.find_map(|feed| Some(feed.mapping.headers()[own_column(feed, name)?].clone()))
    };
    let headers: BTreeSet<_> = names.iter().filter_map(own).collect();
    ensure!(headers.len() <= Label::MOST_ASKED, TooManyAsked);
    let mut asked = Vec::new();
    for (header, label) in headers.into_iter().zip(Label::asked()) {
        let mut types = Vec::new();
        for feed in feeds.iter_mut() {
            let Some(position) = own_column(feed, &header) else { continue };
            feed.labels.push((label, position));
            types.push(feed.type_at(position));
            also_read(feed, position);
        }
        types.retain(|declared| !declared.is_null());
        types.dedup();
        asked.push(Asked { header, label, declared: types.pop().filter(|_| types.is_empty()) });
    }
    // With details, every timestamp is kept anyway.
    if keep < Keep::Details && names.iter().any(|name| name == STARTED_AT) {
        for feed in feeds.iter_mut().filter(|feed| feed.input.holds.is_events()) {
            let Some(position) = feed.mapping.position(Column::Timestamp) else { continue };
            feed.numbers.push((Column::Timestamp, position));
            also_read(feed, position);
        }
    }
    Ok(asked)
}

/// The headers that [`ask`] would find.
pub fn askable(feeds: &[Feed<'_>]) -> Vec<String> {
    let events = feeds.iter().filter(|feed| feed.input.holds.is_events());
    let own = events.flat_map(|feed| {
        feed.mapping.headers().iter().filter(|header| own_column(feed, header).is_some())
    });
    own.cloned().collect::<BTreeSet<_>>().into_iter().collect()
}

fn own_column(feed: &Feed<'_>, name: &str) -> Option<usize> {
    let position = feed.mapping.find(name)?;
    let header = feed.mapping.headers()[position].as_str();
    let is_ours = match feed.input.holds {
        Holds::Turns => true,
        Holds::TraceEvents if !feed.input.is_converted() => true,
        _ => feed.input.is_converted() && TRACED.iter().any(|traced| traced.0 == header),
    };
    let is_read = feed.mapping.column_at(position).is_some() || Column::named(header).is_some();
    (!is_ours && !is_read && !is_computed(header)).then_some(position)
}

fn also_read(feed: &mut Feed<'_>, position: usize) {
    if let Err(place) = feed.read.binary_search(&position)
        && !feed.input.is_constant(position)
    {
        feed.read.insert(place, position);
    }
}
