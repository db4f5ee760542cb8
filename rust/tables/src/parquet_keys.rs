//! Reads a flat Parquet column whose pages all hold dictionary keys, straight from those pages.
//!
//! Text stays as keys, so that a run's id is looked at once however many rows it has.

use std::sync::Arc;

use arrow_array::types::UInt32Type;
use arrow_array::{ArrayRef, Int32Array, Int64Array, StringArray};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::DataType;
use bytes::Bytes;
use markov_base::vector::{holds_for_all, vectorised};
use parquet::basic::{Encoding, Type};
use parquet::column::page::{Page, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;

use crate::hybrid::{Hybrid, SLACK};
use crate::ipc_slices::dictionary;

enum Values {
    Text(ArrayRef),
    Narrow(Vec<i32>, Option<Counting>),
    Wide(Vec<i64>),
}

/// A dictionary that counts up by one but for a few jumps, as that of a seq does. Each has the first
/// key that it applies to.
type Counting = [(i32, i32); 4];

pub struct KeyedColumn {
    pages: Box<dyn PageReader>,
    values: Values,
    is_optional: bool,
    /// Of the current page: its unread rows, which of them have a value unless all do, and the keys.
    left: usize,
    levels: Option<Hybrid>,
    keys: Hybrid,
    /// The last batch's memory, which is used again unless someone kept it.
    lent: Option<ScalarBuffer<u32>>,
}

fn misfit() -> ParquetError {
    ParquetError::General("a page does not hold what its header says".into())
}

pub fn is_dictionary(encoding: Encoding) -> bool {
    matches!(encoding, Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY)
}

impl KeyedColumn {
    /// `wanted` is the type of the column's field.
    pub fn suits(chunk: &ColumnChunkMetaData, wanted: &DataType) -> bool {
        let stored = match wanted {
            DataType::Int32 => Type::INT32,
            DataType::Int64 => Type::INT64,
            DataType::Dictionary(_, text) if **text == DataType::Utf8 => Type::BYTE_ARRAY,
            _ => return false,
        };
        #[expect(deprecated, reason = "old files have their nulls in it")]
        let is_old = chunk.encodings().any(|encoding| encoding == Encoding::BIT_PACKED);
        let pages = chunk.page_encoding_stats_mask();
        chunk.column_type() == stored
            && chunk.column_descr().max_rep_level() == 0
            && chunk.dictionary_page_offset().is_some()
            && pages.is_some_and(|pages| pages.encodings().all(is_dictionary))
            && !is_old
    }

    pub fn new(chunk: &ColumnChunkMetaData, mut pages: Box<dyn PageReader>) -> Result<Self> {
        let Some(Page::DictionaryPage { buf, num_values, .. }) = pages.get_next_page()? else {
            return Err(misfit());
        };
        let count = num_values as usize;
        let values = match chunk.column_type() {
            Type::INT32 => {
                let values = numbers(&buf, count, i32::from_le_bytes)?;
                let counting = counting(&values);
                Values::Narrow(values, counting)
            }
            Type::INT64 => Values::Wide(numbers(&buf, count, i64::from_le_bytes)?),
            _ => Values::Text(texts(&buf, count)?),
        };
        let is_optional = chunk.column_descr().max_def_level() > 0;
        let (left, levels, keys, lent) = Default::default();
        Ok(Self { pages, values, is_optional, left, levels, keys, lent })
    }

    pub fn read(&mut self, rows: usize) -> Result<ArrayRef> {
        let spare = self.lent.take().and_then(|lent| lent.into_inner().into_vec().ok());
        let (mut keys, mut levels, mut filled) = (spare.unwrap_or_default(), Vec::new(), 0);
        keys.resize(rows + SLACK, 0);
        while filled < rows {
            if self.left == 0 {
                let page = self.pages.get_next_page()?;
                page.and_then(|page| self.start(page)).ok_or_else(misfit)?;
            }
            let end = rows.min(filled + self.left);
            self.read_from_page(&mut keys[..end + SLACK], filled, &mut levels)
                .ok_or_else(misfit)?;
            (self.left, filled) = (self.left - (end - filled), end);
        }
        let nulls = (!levels.is_empty()).then(|| {
            let is_valid = |row: usize| levels.get(row) != Some(&0);
            NullBuffer::new(BooleanBuffer::collect_bool(rows, is_valid))
        });
        let (own, is_blank) =
            (&mut keys[..rows], nulls.as_ref().is_some_and(|it| it.null_count() == rows));
        let check = |keys: &[u32], count: usize| {
            let count = count as u32;
            let all_fit = is_blank || holds_for_all(keys, keys, |key, _| key < count);
            all_fit.then_some(()).ok_or_else(misfit)
        };
        if let Values::Narrow(values, counting) = &self.values {
            check(own, values.len())?;
            look_up(own, values, counting.as_ref());
        }
        let keys = self.lent.insert(keys.into()).slice(0, rows);
        Ok(match &self.values {
            Values::Text(text) => dictionary::<UInt32Type>(keys, nulls, text.clone())?,
            Values::Narrow(..) => Arc::new(Int32Array::new(keys.into_inner().into(), nulls)),
            Values::Wide(values) => {
                check(&keys, values.len())?;
                let value = |&key: &u32| values.get(key as usize).copied().unwrap_or_default();
                Arc::new(Int64Array::new(Vec::from_iter(keys.iter().map(value)).into(), nulls))
            }
        })
    }

    pub fn is_spent(&mut self) -> bool {
        self.left == 0 && matches!(self.pages.get_next_page(), Ok(None))
    }

    /// Fills `keys` from `first` on. `levels` stay short of them for as long as all rows have a value.
    fn read_from_page(
        &mut self,
        keys: &mut [u32],
        first: usize,
        levels: &mut Vec<u32>,
    ) -> Option<()> {
        let Some(source) = &mut self.levels else { return self.keys.read(&mut keys[first..]) };
        levels.resize(keys.len(), 1);
        source.read(&mut levels[first..])?;
        levels.truncate(keys.len() - SLACK);
        let levels = &levels[first..];
        let mut found = vec![0; levels.iter().filter(|&&level| level != 0).count() + SLACK];
        self.keys.read(&mut found)?;
        let mut found = found.into_iter();
        for (key, &level) in keys[first..].iter_mut().zip(levels) {
            *key = if level == 0 { 0 } else { found.next().unwrap_or(0) };
        }
        Some(())
    }

    fn start(&mut self, page: Page) -> Option<()> {
        let levels = match &page {
            _ if !is_dictionary(page.encoding()) => return None,
            Page::DataPage { buf, .. } if self.is_optional => {
                4..4 + u32::from_le_bytes(*buf.first_chunk()?) as usize
            }
            Page::DataPage { .. } => 0..0,
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
                let start = *rep_levels_byte_len as usize;
                start..start + *def_levels_byte_len as usize
            }
            Page::DictionaryPage { .. } => return None,
        };
        let bytes = page.buffer();
        // A page of nulls alone may have nothing after them.
        self.keys = match bytes.get(levels.end..)?.first() {
            Some(&width) => Hybrid::new(bytes.slice(levels.end + 1..), width)?,
            None => Hybrid::default(),
        };
        self.left = page.num_values() as usize;
        let levels = || Hybrid::new(bytes.slice(levels.clone()), 1);
        self.levels =
            if self.is_optional && !levels()?.starts_with(1, self.left) { levels() } else { None };
        Some(())
    }
}

fn numbers<T, const N: usize>(
    bytes: &[u8],
    count: usize,
    read: fn([u8; N]) -> T,
) -> Result<Vec<T>> {
    Ok(bytes.as_chunks().0.get(..count).ok_or_else(misfit)?.iter().copied().map(read).collect())
}

fn texts(page: &Bytes, count: usize) -> Result<ArrayRef> {
    let (mut rest, mut text) = (&page[..], Vec::with_capacity(page.len()));
    let mut ends = Vec::with_capacity(count.min(page.len()) + 1);
    ends.push(0);
    for _ in 0..count {
        let (len, after) = rest.split_first_chunk().ok_or_else(misfit)?;
        let value;
        (value, rest) =
            after.split_at_checked(u32::from_le_bytes(*len) as usize).ok_or_else(misfit)?;
        text.extend_from_slice(value);
        ends.push(text.len() as i32);
    }
    Ok(Arc::new(StringArray::try_new(OffsetBuffer::new(ends.into()), text.into(), None)?))
}

fn counting(values: &[i32]) -> Option<Counting> {
    let (mut jumps, mut shift) = (Counting::default(), 0);
    let mut free = jumps.iter_mut();
    for (&value, key) in values.iter().zip(0..) {
        let jump = value.wrapping_sub(key).wrapping_sub(shift);
        if jump != 0 {
            (*free.next()?, shift) = ((key, jump), shift.wrapping_add(jump));
        }
    }
    Some(jumps)
}

/// Replaces each key with the bits of its value.
fn look_up(keys: &mut [u32], values: &[i32], counting: Option<&Counting>) {
    let Some(&jumps) = counting else {
        let value = |key: u32| values.get(key as usize).copied().unwrap_or_default();
        return keys.iter_mut().for_each(|key| *key = value(*key) as u32);
    };
    vectorised(
        #[inline(always)]
        || {
            for key in keys {
                let own = *key as i32;
                let jump = |(first, jump): (i32, i32)| if own < first { 0 } else { jump };
                *key = jumps.map(jump).into_iter().fold(own, i32::wrapping_add) as u32;
            }
        },
    );
}
