//! Whether an id that is in two folders is one run that carries on, or two.

use hashbrown::HashMap;
use markov_base::{Result, quote};
use markov_tables::cells::{self, OrderKind};
use markov_tables::clocks::since_1970;
use markov_tables::columns::Column;
use markov_tables::text_column::TextColumn;

use super::glance::first_rows;
use crate::ingest::feed::{Feed, Rows};

/// Where folders are named as repeats, a longer pause than this is the wait for the next repeat.
const LONGEST_PAUSE: i64 = 600_000_000_000;
const IDENTITY: [Column; 4] = [Column::RunId, Column::Variant, Column::TaskId, Column::AgentId];
/// Ends each part of an identity, since no text holds it.
const END: u8 = 0xFF;

/// How much is looked at. The folders share the tables and rows evenly.
pub struct Reach {
    folders: usize,
    tables: usize,
    rows: usize,
}

pub const GLANCE: Reach = Reach { folders: 8, tables: 32, rows: 1 << 16 };
pub const SEARCH: Reach = Reach { folders: 128, tables: 512, rows: 1 << 19 };

pub enum Evidence {
    /// No id was seen in two folders.
    Lacking,
    CarriesOn,
    /// With the id, quoted.
    StartsAgain(String),
}

/// The rows that were looked at.
#[derive(Default)]
pub struct Sample {
    /// Whether there are others.
    pub is_partial: bool,
    order: Option<Column>,
    numbers: HashMap<Vec<u8>, u32>,
    rows: Vec<Row>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    identity: u32,
    folder: u32,
    order: Option<i64>,
}

impl Sample {
    pub fn of(folders: &[Vec<&Feed<'_>>], reach: &Reach) -> Result<Self> {
        let seen = &folders[..folders.len().min(reach.folders)];
        let mut feeds = seen.iter().flatten();
        let order = feeds.next().and_then(|feed| feed.order);
        let order = order.filter(|_| feeds.all(|feed| feed.order == order));
        let mut sample = Self { is_partial: seen.len() < folders.len(), order, ..Self::default() };
        for (folder, feeds) in (0..).zip(seen) {
            let (tables, end) = (reach.tables / seen.len(), reach.rows / seen.len());
            let end = sample.rows.len() + end;
            for feed in feeds.iter().take(tables) {
                sample.add(feed, folder, end.saturating_sub(sample.rows.len()))?;
            }
            sample.is_partial |= feeds.len() > tables || sample.rows.len() >= end;
        }
        sample.rows.sort_unstable();
        Ok(sample)
    }

    pub fn weigh(&self, are_repeats: bool) -> Evidence {
        let runs = self.rows.chunk_by(|a, b| a.identity == b.identity);
        let mut shared = runs.filter(|run| run[0].folder != run[run.len() - 1].folder).peekable();
        if shared.peek().is_none() {
            return Evidence::Lacking;
        }
        let starts_again = |run: &&[Row]| match self.order {
            Some(Column::Seq) => share_a_step(run),
            Some(_) => !follow_each_other(run, are_repeats),
            None => true,
        };
        let Some(run) = shared.find(starts_again) else { return Evidence::CarriesOn };
        let identity = self.numbers.iter().find(|it| *it.1 == run[0].identity);
        let id = identity.and_then(|it| it.0.split(|&byte| byte == END).next());
        Evidence::StartsAgain(quote(id.unwrap_or_default()))
    }

    fn add(&mut self, feed: &Feed<'_>, folder: u32, most: usize) -> Result<()> {
        if most == 0 {
            return Ok(());
        }
        let mut narrow = feed.on(feed.input);
        let columns = IDENTITY.into_iter().chain(feed.order);
        narrow.read = columns.filter_map(|column| feed.mapping.position(column)).collect();
        narrow.read.retain(|&at| !feed.input.is_constant(at));
        narrow.read.sort_unstable();
        narrow.read.dedup();
        let batches = first_rows(&narrow, most)?;
        // A fault in the data hides the table from this look.
        self.is_partial |= batches.is_empty() && feed.input.table.rows() != Some(0);
        let (mut key, mut spare) = (Vec::new(), Vec::new());
        for batch in &batches {
            let rows = Rows { feed: &narrow, batch, first_row: 0 };
            let texts = IDENTITY.map(|column| rows.column(column, TextColumn::new).ok().flatten());
            let order = order_of(&rows);
            for row in 0..batch.rows {
                key.clear();
                for text in &texts {
                    if let Some(part) = text.as_ref().and_then(|it| it.get(row, &mut spare)) {
                        key.extend_from_slice(part);
                    }
                    key.push(END);
                }
                let next = self.numbers.len() as u32;
                let identity = *self.numbers.entry_ref(key.as_slice()).or_insert(next);
                self.rows.push(Row { identity, folder, order: order.get(row).copied().flatten() });
            }
        }
        Ok(())
    }
}

fn share_a_step(run: &[Row]) -> bool {
    let mut folders = HashMap::new();
    let mut steps = run.iter().filter_map(|row| Some((row.order?, row.folder)));
    steps.any(|(seq, folder)| *folders.entry(seq).or_insert(folder) != folder)
}

fn follow_each_other(run: &[Row], are_repeats: bool) -> bool {
    let span = |rows: &[Row]| Some((rows.iter().find_map(|it| it.order)?, rows.last()?.order?));
    let spans = run.chunk_by(|a, b| a.folder == b.folder).map(span);
    let Some(mut spans) = spans.collect::<Option<Vec<_>>>() else { return false };
    spans.sort_unstable();
    spans.windows(2).all(|pair| {
        let pause = pair[1].0.saturating_sub(pair[0].1);
        pause >= 0 && pair[0].0 < pair[1].0 && !(are_repeats && pause > LONGEST_PAUSE)
    })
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
