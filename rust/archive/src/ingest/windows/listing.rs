//! The rows of the runs tables, sorted into sections by the stretches that they describe.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt32Array};
use arrow_buffer::Buffer;
use arrow_schema::{ArrowError, DataType};
use markov_base::{Facts, Fault, Kind, Result, Workers, message};
use markov_sources::Holds;
use markov_tables::{Batch, packed};
use serde::{Deserialize, Serialize};

use super::stash::Stash;
use crate::ingest::feed::Rows;
use crate::ingest::plan::Plan;
use crate::runs::STARTED_AT;
use crate::spill::Spill;

/// How many stretches a section has. No window has stretches of two.
pub const SECTION: usize = 1 << 14;
const SORTED_BYTES: usize = 16 << 20;
const TAG: &str = "listed rows";

#[derive(Debug, thiserror::Error)]
#[error("the tables changed while they were being read.")]
pub struct Changed;

impl Facts for Changed {}

/// Some rows of one runs table, in its order.
#[derive(Serialize, Deserialize)]
pub struct Listed {
    pub feed: usize,
    pub rows: Vec<u64>,
    owners: Vec<u32>,
    columns: Vec<Cells>,
}

#[derive(Serialize, Deserialize)]
struct Cells(#[serde(with = "packed")] ArrayRef);

impl Listed {
    pub fn batch(&self, rows: Range<usize>) -> Batch {
        let columns = self.columns.iter().map(|it| it.0.slice(rows.start, rows.len()));
        Batch { rows: rows.len(), columns: columns.collect() }
    }

    fn picked(&self, picks: &[u32]) -> Result<Self> {
        let positions = UInt32Array::from(picks.to_vec());
        let pick = |it: &Cells| arrow_select::take::take(&it.0, &positions, None).map(Cells);
        Ok(Self {
            feed: self.feed,
            rows: picks.iter().map(|&at| self.rows[at as usize]).collect(),
            owners: picks.iter().map(|&at| self.owners[at as usize]).collect(),
            columns: self.columns.iter().map(pick).collect::<Result<_, _>>().map_err(failed)?,
        })
    }
}

pub struct Listing<'a> {
    stash: Stash<'a>,
    /// The section that was asked for last.
    open: (Option<usize>, Vec<Listed>),
    /// Whether every row states when its run started, and how many stretches have a row.
    pub states_every_start: bool,
    pub owners: usize,
}

impl<'a> Listing<'a> {
    pub fn of(
        plan: &Plan<'_>,
        owners: Vec<u32>,
        spill: &'a Spill,
        workers: &Workers<'_>,
    ) -> Result<Self> {
        let mut listing = Self {
            stash: Stash::new(spill),
            open: (None, vec![]),
            states_every_start: true,
            owners: 0,
        };
        let mut is_owner = vec![false; owners.iter().max().map_or(0, |&most| most as usize + 1)];
        owners.iter().for_each(|&owner| is_owner[owner as usize] = true);
        listing.owners = is_owner.into_iter().filter(|&it| it).count();
        let mut owners = &owners[..];
        let feeds = plan.feeds.iter().enumerate();
        for (number, feed) in feeds.filter(|(_, feed)| feed.input.holds == Holds::Runs) {
            let started = feed.kept.iter().find(|(name, _)| name == STARTED_AT);
            let (mut held, mut bytes, mut first_row) = (Vec::<Batch>::new(), 0, 0);
            for part in feed.input.table.parts(&feed.read)? {
                for batch in part?.batches {
                    let batch = plain(batch?)?;
                    let rows = Rows { feed, batch: &batch, first_row };
                    listing.states_every_start &= batch.rows == 0
                        || started.is_some_and(|&(_, at)| rows.array(at).logical_null_count() == 0);
                    if bytes >= SORTED_BYTES || held.first().is_some_and(|it| differ(it, &batch)) {
                        listing.add(number, &mut first_row, held.split_off(0), &mut owners)?;
                        bytes = 0;
                    }
                    bytes += size(&batch) + batch.rows * 16;
                    held.push(batch);
                    workers.checkpoint()?;
                }
            }
            listing.add(number, &mut first_row, held, &mut owners)?;
        }
        Ok(listing)
    }

    fn add(
        &mut self,
        feed: usize,
        first_row: &mut u64,
        batches: Vec<Batch>,
        owners: &mut &[u32],
    ) -> Result<()> {
        let count: usize = batches.iter().map(|batch| batch.rows).sum();
        let column = |at: usize| {
            let arrays = Vec::from_iter(batches.iter().map(|batch| batch.columns[at].as_ref()));
            arrow_select::concat::concat(&arrays).map(Cells).map_err(failed)
        };
        let width = batches.first().map_or(0, |batch| batch.columns.len());
        let all = Listed {
            feed,
            rows: (*first_row..).take(count).collect(),
            owners: owners.split_off(..count).ok_or(Changed)?.to_vec(),
            columns: (0..width).map(column).collect::<Result<_>>()?,
        };
        drop(batches);
        *first_row += count as u64;
        let section = |&at: &u32| all.owners[at as usize] as usize / SECTION;
        let mut order = Vec::from_iter(0..count as u32);
        order.sort_by_key(section);
        for picks in order.chunk_by(|a, b| section(a) == section(b)) {
            let bytes = message::encode(TAG, &all.picked(picks)?)?;
            self.stash.put(section(&picks[0]), Buffer::from(&bytes[..]));
        }
        Ok(())
    }

    /// The rows of these stretches, which are of one section. Sections must be asked for in order.
    pub fn rows_of(&mut self, stretches: &Range<usize>) -> Result<Vec<Listed>> {
        let section = stretches.start / SECTION;
        if self.open.0 != Some(section) {
            let decoded = self.stash.take(section).into_iter().map(|it| message::decode(TAG, &it));
            self.open = (Some(section), decoded.collect::<Option<_>>().ok_or(Changed)?);
        }
        let own = self.open.1.iter().map(|listed| {
            let is_own = |&at: &u32| stretches.contains(&(listed.owners[at as usize] as usize));
            (listed, Vec::from_iter((0..listed.owners.len() as u32).filter(is_own)))
        });
        own.filter(|it| !it.1.is_empty()).map(|(listed, picks)| listed.picked(&picks)).collect()
    }
}

pub fn size(batch: &Batch) -> usize {
    let size = |column: &ArrayRef| match column.data_type() {
        DataType::Utf8View => column.as_string_view().total_buffer_bytes_used() + 16 * batch.rows,
        _ => column.to_data().get_slice_memory_size().unwrap_or(0),
    };
    batch.columns.iter().map(size).sum()
}

fn differ(a: &Batch, b: &Batch) -> bool {
    a.columns.iter().zip(&b.columns).any(|(a, b)| a.data_type() != b.data_type())
}

/// Dictionaries of several batches may not fit one type of key.
fn plain(Batch { rows, columns }: Batch) -> Result<Batch> {
    let plain = |column: ArrayRef| match column.data_type() {
        DataType::Dictionary(_, values) => arrow_cast::cast(&column, values).map_err(failed),
        _ => Ok(column),
    };
    Ok(Batch { rows, columns: columns.into_iter().map(plain).collect::<Result<_>>()? })
}

pub fn failed(cause: ArrowError) -> Fault {
    Fault::new(Kind::Input, cause)
}
