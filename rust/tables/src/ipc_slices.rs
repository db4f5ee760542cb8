//! Reads an uncompressed IPC batch a few thousand rows at a time, into the same memory.
//!
//! Copying from the page cache is twice as fast when the destination stays in the core's cache,
//! and memory stays small however large the batch is.

use std::mem::take;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow_array::types::ArrowDictionaryKeyType;
use arrow_array::{
    Array, ArrayRef, BinaryArray, BooleanArray, DictionaryArray, GenericBinaryArray,
    OffsetSizeTrait, PrimitiveArray, downcast_integer, make_array,
};
use arrow_buffer::{
    ArrowNativeType, BooleanBuffer, Buffer, MutableBuffer, NullBuffer, OffsetBuffer, ScalarBuffer,
};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType};
use markov_base::Result;
use markov_base::parallel::lock;
use markov_base::vector::holds_for_all;

use crate::ipc_message::{BadArrow, ColumnBuffers};
use crate::table::{BATCH_ROWS, Batch};
use crate::table_file::TableFile;

/// A column whose rows can be found without reading the rows before them.
pub struct FlatColumn {
    shape: Shape,
    validity: Option<u64>,
    /// Where the bits, numbers, keys or offsets start.
    values: u64,
}

enum Shape {
    Bits,
    Numbers(DataType, usize),
    Keys(DataType, usize, ArrayRef),
    Bytes(Range<u64>),
    LargeBytes(Range<u64>),
}

impl FlatColumn {
    /// `None` for other types and for a layout that is too short: the general decoder judges those.
    pub fn new(
        data_type: &DataType,
        rows: usize,
        layout: &ColumnBuffers,
        dictionary: Option<&ArrayRef>,
    ) -> Option<Self> {
        let bytes = || layout.buffers.get(2).cloned();
        let shape = match data_type {
            DataType::Boolean => Shape::Bits,
            DataType::Utf8 | DataType::Binary => Shape::Bytes(bytes()?),
            DataType::LargeUtf8 | DataType::LargeBinary => Shape::LargeBytes(bytes()?),
            DataType::Dictionary(key, _) => {
                Shape::Keys(key.as_ref().clone(), key.primitive_width()?, dictionary?.clone())
            }
            number => Shape::Numbers(number.clone(), number.primitive_width()?),
        };
        let needed = match shape {
            Shape::Bits => rows.div_ceil(8),
            Shape::Numbers(_, width) | Shape::Keys(_, width, _) => rows.checked_mul(width)?,
            Shape::Bytes(_) => (rows + 1).checked_mul(4)?,
            Shape::LargeBytes(_) => (rows + 1).checked_mul(8)?,
        };
        let start_if_holding = |buffer: usize, len: usize| {
            let range = layout.buffers.get(buffer)?;
            (range.end - range.start >= len as u64).then_some(range.start)
        };
        let validity =
            if layout.has_nulls { Some(start_if_holding(0, rows.div_ceil(8))?) } else { None };
        let values = start_if_holding(1, needed)?;
        (layout.rows == rows as i64).then_some(Self { shape, validity, values })
    }
}

/// Columns of a few bytes a row are read this many batches at once, since each read has its cost.
const NARROW_BATCHES: usize = 4;

/// The memory of slices that are done, for the next ones of the same columns.
pub type Spares = Arc<Mutex<Vec<[Vec<Buffer>; 2]>>>;

pub struct Slices {
    columns: Arc<[FlatColumn]>,
    /// Starts at a multiple of eight, so that bitmaps are read from a byte's edge.
    unread: Range<usize>,
    of_text: Reader,
    of_narrow: Reader,
    /// Some rows of every column but those of text.
    held: (Range<usize>, Vec<Option<ArrayRef>>),
    spares: Spares,
}

struct Reader {
    file: Arc<TableFile>,
    /// The last batch's buffers, in the order they were filled; reused unless someone kept them.
    spent: std::vec::IntoIter<Buffer>,
    lent: Vec<Buffer>,
}

impl Slices {
    pub fn new(
        file: &Arc<TableFile>,
        columns: &Arc<[FlatColumn]>,
        rows: Range<usize>,
        spares: &Spares,
    ) -> Self {
        let reader = || Reader { file: file.clone(), spent: Vec::new().into_iter(), lent: vec![] };
        let (columns, held, spares) = (columns.clone(), (0..0, Vec::new()), spares.clone());
        Self { columns, unread: rows, of_text: reader(), of_narrow: reader(), held, spares }
    }

    fn batch(&mut self, rows: &Range<usize>) -> Result<Batch> {
        let Self { columns, of_text, of_narrow, held: (held_rows, held), .. } = self;
        if held.is_empty() {
            [of_text.lent, of_narrow.lent] = lock(&self.spares).pop().unwrap_or_default();
        }
        if rows.end > held_rows.end {
            let ahead = rows.start..self.unread.end.min(rows.start + NARROW_BATCHES * BATCH_ROWS);
            held.clear();
            of_narrow.start_batch();
            let read = |column: &FlatColumn| match column.shape {
                Shape::Bytes(_) | Shape::LargeBytes(_) => Ok(None),
                _ => of_narrow.column(column, &ahead).map(Some),
            };
            (*held, *held_rows) = (columns.iter().map(read).collect::<Result<_>>()?, ahead);
        }
        of_text.start_batch();
        let columns = columns.iter().zip(held).map(|(column, held)| match held {
            Some(array) => Ok(array.slice(rows.start - held_rows.start, rows.len())),
            None => of_text.column(column, rows),
        });
        Ok(Batch { rows: rows.len(), columns: columns.collect::<Result<_>>()? })
    }
}

impl Drop for Slices {
    fn drop(&mut self) {
        if !self.held.1.is_empty() {
            self.held.1.clear();
            lock(&self.spares).push([take(&mut self.of_text.lent), take(&mut self.of_narrow.lent)]);
        }
    }
}

impl Reader {
    fn start_batch(&mut self) {
        self.spent = take(&mut self.lent).into_iter();
    }

    fn fill(&mut self, start: u64, len: usize) -> Result<MutableBuffer> {
        let spare = self.spent.next().and_then(|buffer| buffer.into_mutable().ok());
        let mut buffer = spare.unwrap_or_else(|| MutableBuffer::new(len));
        buffer.resize(len, 0);
        self.file.read_into(start, buffer.as_slice_mut())?;
        Ok(buffer)
    }

    fn lend(&mut self, buffer: MutableBuffer) -> Buffer {
        let buffer = Buffer::from(buffer);
        self.lent.push(buffer.clone());
        buffer
    }

    fn fixed(&mut self, start: u64, width: usize, rows: &Range<usize>) -> Result<Buffer> {
        let buffer = self.fill(start + (rows.start * width) as u64, rows.len() * width)?;
        Ok(self.lend(buffer))
    }

    fn bits(&mut self, start: u64, rows: &Range<usize>) -> Result<BooleanBuffer> {
        let bytes = self.fixed(start, 1, &(rows.start / 8..rows.end.div_ceil(8)))?;
        Ok(BooleanBuffer::new(bytes, 0, rows.len()))
    }

    fn bytes<O: OffsetSizeTrait>(
        &mut self,
        offsets_start: u64,
        data: &Range<u64>,
        rows: &Range<usize>,
        nulls: Option<NullBuffer>,
    ) -> Result<GenericBinaryArray<O>> {
        let width = size_of::<O>();
        let mut buffer =
            self.fill(offsets_start + (rows.start * width) as u64, (rows.len() + 1) * width)?;
        let offsets = buffer.typed_data_mut::<O>();
        let (first, last) = (offsets[0], offsets[rows.len()]);
        let rising = holds_for_all(offsets, &offsets[1..], |a, b| a <= b);
        if !rising || first < O::zero() || last.as_usize() as u64 > data.end - data.start {
            return Err(self.file.damaged(BadArrow::Offsets));
        }
        offsets.iter_mut().for_each(|offset| *offset = *offset - first);
        // SAFETY: there is at least one offset, and they were just seen to rise from zero.
        let offsets = unsafe { OffsetBuffer::new_unchecked(self.lend(buffer).into()) };
        let values = self.fixed(data.start, 1, &(first.as_usize()..last.as_usize()))?;
        self.file.decode(|| GenericBinaryArray::try_new(offsets, values, nulls))
    }

    fn column(&mut self, column: &FlatColumn, rows: &Range<usize>) -> Result<ArrayRef> {
        let validity = column.validity.map(|start| self.bits(start, rows)).transpose()?;
        let nulls = validity.map(NullBuffer::new);
        Ok(match &column.shape {
            Shape::Bits => Arc::new(BooleanArray::new(self.bits(column.values, rows)?, nulls)),
            Shape::Bytes(data) => {
                Arc::<BinaryArray>::new(self.bytes(column.values, data, rows, nulls)?)
            }
            Shape::LargeBytes(data) => {
                Arc::new(self.bytes::<i64>(column.values, data, rows, nulls)?)
            }
            Shape::Numbers(data_type, width) => {
                let values = self.fixed(column.values, *width, rows)?;
                let array = ArrayData::builder(data_type.clone()).len(rows.len()).nulls(nulls);
                make_array(self.file.decode(|| array.add_buffer(values).build())?)
            }
            Shape::Keys(key_type, width, values) => {
                let keys = self.fixed(column.values, *width, rows)?;
                macro_rules! build {
                    ($key:ty) => {
                        dictionary::<$key>(keys.into(), nulls, values.clone())
                    };
                }
                self.file.decode(|| {
                    downcast_integer! {
                        key_type => (build),
                        _ => Err(ArrowError::IpcError("dictionary keys are not integers".into())),
                    }
                })?
            }
        })
    }
}

pub fn dictionary<K: ArrowDictionaryKeyType>(
    keys: ScalarBuffer<K::Native>,
    nulls: Option<NullBuffer>,
    values: ArrayRef,
) -> Result<ArrayRef, ArrowError> {
    let zero = K::Native::usize_as(0);
    let in_range = K::Native::from_usize(values.len())
        .is_some_and(|len| holds_for_all(&keys, &keys, |key, _| (zero <= key) & (key < len)));
    let keys = PrimitiveArray::<K>::new(keys, nulls);
    Ok(Arc::new(match in_range {
        // SAFETY: every key was just seen to be a position in `values`. The library's own check
        // is not vectorised, and would cost as much as reading the file.
        true => unsafe { DictionaryArray::new_unchecked(keys, values) },
        false => DictionaryArray::try_new(keys, values)?,
    }))
}

impl Iterator for Slices {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        let rows = self.unread.start..self.unread.end.min(self.unread.start + BATCH_ROWS);
        if rows.is_empty() {
            return None;
        }
        self.unread.start = rows.end;
        Some(self.batch(&rows))
    }
}
