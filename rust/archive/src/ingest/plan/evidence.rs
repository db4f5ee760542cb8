//! Whether an id that is in two folders is one run that carries on, or two.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use markov_base::{Result, quote};
use markov_tables::cells::{self, OrderKind};
use markov_tables::clocks::since_1970;
use markov_tables::columns::Column;
use markov_tables::text_column::TextColumn;

use super::glance::first_rows;
use crate::ingest::feed::{Feed, Rows};

/// How much is looked at: folders, and the tables and rows of each.
const FOLDERS: usize = 8;
const TABLES: usize = 4;
const ROWS: usize = 8192;
/// Where folders are named as repeats, a longer pause than this is the wait for the next repeat.
const LONGEST_PAUSE: i64 = 600_000_000_000;
const IDENTITY: [Column; 4] = [Column::RunId, Column::Variant, Column::TaskId, Column::AgentId];

pub enum Evidence {
    /// No id was seen in two folders.
    Lacking,
    CarriesOn,
    /// With the id, quoted.
    StartsAgain(String),
}

type Identity = [Option<String>; IDENTITY.len()];

/// The order values of one id's rows in one folder. Empty where there are none.
type Stretch = Vec<i64>;

pub fn weigh(folders: &[Vec<&Feed<'_>>], are_repeats: bool) -> Result<Evidence> {
    let mut runs = HashMap::<Identity, BTreeMap<usize, Stretch>>::new();
    let folders = &folders[..folders.len().min(FOLDERS)];
    for (folder, feeds) in folders.iter().enumerate() {
        let mut left = ROWS;
        for feed in feeds.iter().take(TABLES) {
            for (identity, order) in rows_of(feed, left)? {
                runs.entry(identity).or_default().entry(folder).or_default().extend(order);
                left = left.saturating_sub(1);
            }
        }
    }
    runs.retain(|_, stretches| stretches.len() > 1);
    let mut feeds = folders.iter().flatten();
    let order = feeds.next().and_then(|feed| feed.order);
    let order = order.filter(|_| feeds.all(|feed| feed.order == order));
    let carries_on = |stretches: &BTreeMap<usize, Stretch>| match order {
        Some(Column::Seq) => share_no_step(stretches.values()),
        Some(_) => follow_each_other(stretches.values(), are_repeats),
        None => false,
    };
    let again = runs.iter().filter(|(_, stretches)| !carries_on(stretches)).map(|run| &run.0[0]);
    Ok(match again.min() {
        Some(id) => Evidence::StartsAgain(quote(id.as_deref().unwrap_or_default())),
        None if runs.is_empty() => Evidence::Lacking,
        None => Evidence::CarriesOn,
    })
}

fn share_no_step<'a>(stretches: impl Iterator<Item = &'a Stretch>) -> bool {
    let mut folders = HashMap::new();
    let mut steps = stretches.enumerate().flat_map(|(at, it)| it.iter().map(move |seq| (at, seq)));
    steps.all(|(folder, seq)| *folders.entry(seq).or_insert(folder) == folder)
}

fn follow_each_other<'a>(stretches: impl Iterator<Item = &'a Stretch>, are_repeats: bool) -> bool {
    let span = |times: &Stretch| Some((*times.iter().min()?, *times.iter().max()?));
    let Some(mut spans) = stretches.map(span).collect::<Option<Vec<_>>>() else { return false };
    spans.sort_unstable();
    spans.windows(2).all(|pair| {
        let pause = pair[1].0.saturating_sub(pair[0].1);
        pause >= 0 && pair[0].0 < pair[1].0 && !(are_repeats && pause > LONGEST_PAUSE)
    })
}

fn rows_of(feed: &Feed<'_>, most: usize) -> Result<Vec<(Identity, Option<i64>)>> {
    let mut narrow = feed.on(feed.input);
    let columns = IDENTITY.into_iter().chain(feed.order);
    narrow.read = columns.filter_map(|column| feed.mapping.position(column)).collect();
    narrow.read.retain(|&at| !feed.input.is_constant(at));
    narrow.read.sort_unstable();
    narrow.read.dedup();
    let mut found = Vec::new();
    for batch in if most > 0 { first_rows(&narrow, most)? } else { Vec::new() } {
        let rows = Rows { feed: &narrow, batch: &batch, first_row: 0 };
        let texts = IDENTITY.map(|column| rows.column(column, TextColumn::new).ok().flatten());
        let order = order_of(&rows);
        found.extend((0..batch.rows).map(|row| {
            let identity = texts.each_ref().map(|text| text.as_ref()?.string(row));
            (identity, order.get(row).copied().flatten())
        }));
    }
    Ok(found)
}

fn order_of(rows: &Rows<'_>) -> Vec<Option<i64>> {
    let read = |column| {
        rows.column(column, |array| {
            let mut steps = Vec::new();
            Ok(match column == Column::Seq && cells::seq(array, &mut steps)? == OrderKind::Seq {
                true => steps.into_iter().map(Some).collect(),
                false => since_1970(array),
            })
        })
    };
    rows.feed.order.and_then(|column| read(column).ok().flatten()).unwrap_or_default()
}
