//! Reads a flat Parquet column whose pages all hold dictionary keys, straight from those pages.
//!
//! Text stays as keys, so that a run's id is looked at once however many rows it has.

use std::sync::Arc;

use arrow_array::types::{Int32Type, Int64Type, UInt32Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, PrimitiveArray, StringArray};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use bytes::Bytes;
use markov_base::vector::holds_for_all;
use parquet::basic::{Encoding, Type};
use parquet::column::page::{Page, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;

use crate::hybrid::Hybrid;
use crate::ipc_slices::dictionary;

enum Values {
    Text(ArrayRef),
    Narrow(Vec<i32>),
    Wide(Vec<i64>),
}

pub struct KeyedColumn {
    pages: Box<dyn PageReader>,
    values: Values,
    is_optional: bool,
    /// Of the current page: its unread rows, which of them have a value unless all do, and the keys.
    left: usize,
    levels: Option<Hybrid>,
    keys: Hybrid,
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
            Type::INT32 => Values::Narrow(numbers(&buf, count, i32::from_le_bytes)?),
            Type::INT64 => Values::Wide(numbers(&buf, count, i64::from_le_bytes)?),
            _ => Values::Text(texts(&buf, count)?),
        };
        let is_optional = chunk.column_descr().max_def_level() > 0;
        Ok(Self { pages, values, is_optional, left: 0, levels: None, keys: Hybrid::default() })
    }

    pub fn read(&mut self, rows: usize) -> Result<ArrayRef> {
        let (mut keys, mut levels) = (Vec::new(), Vec::new());
        while keys.len() < rows {
            if self.left == 0 {
                let page = self.pages.get_next_page()?;
                page.and_then(|page| self.start(page)).ok_or_else(misfit)?;
            }
            let count = self.left.min(rows - keys.len());
            self.read_from_page(count, &mut keys, &mut levels).ok_or_else(misfit)?;
            self.left -= count;
        }
        let nulls = (!levels.is_empty()).then(|| {
            let is_valid = |row: usize| levels.get(row) != Some(&0);
            NullBuffer::new(BooleanBuffer::collect_bool(rows, is_valid))
        });
        match &self.values {
            Values::Text(text) => Ok(dictionary::<UInt32Type>(keys.into(), nulls, text.clone())?),
            Values::Narrow(values) => looked_up::<Int32Type>(keys, nulls, values),
            Values::Wide(values) => looked_up::<Int64Type>(keys, nulls, values),
        }
    }

    pub fn is_spent(&mut self) -> bool {
        self.left == 0 && matches!(self.pages.get_next_page(), Ok(None))
    }

    /// `levels` stay short of `keys` for as long as all rows have a value.
    fn read_from_page(
        &mut self,
        count: usize,
        keys: &mut Vec<u32>,
        levels: &mut Vec<u32>,
    ) -> Option<()> {
        let Some(source) = &mut self.levels else { return self.keys.read(count, keys) };
        let first = keys.len();
        levels.resize(first, 1);
        source.read(count, levels)?;
        let (levels, mut found) = (&levels[first..], Vec::new());
        self.keys.read(levels.iter().filter(|&&level| level != 0).count(), &mut found)?;
        let mut found = found.into_iter();
        keys.extend(levels.iter().map(|&it| if it == 0 { 0 } else { found.next().unwrap_or(0) }));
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

fn looked_up<T: ArrowPrimitiveType>(
    keys: Vec<u32>,
    nulls: Option<NullBuffer>,
    values: &[T::Native],
) -> Result<ArrayRef> {
    let count = values.len() as u32;
    let are_all_null = nulls.as_ref().is_some_and(|nulls| nulls.null_count() == nulls.len());
    if !are_all_null && !holds_for_all(&keys, &keys, |key, _| key < count) {
        return Err(misfit());
    }
    let value = |key: u32| values.get(key as usize).copied().unwrap_or_default();
    let values: Vec<_> = keys.into_iter().map(value).collect();
    Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), nulls)))
}
