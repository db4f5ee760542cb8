//! Long rows in Arrow. Of an uncompressed batch, however large, only a few rows are read at once.

use std::iter;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, LargeBinaryArray, LargeListArray, NullArray, RecordBatch, StructArray,
    make_array,
};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field, Schema};
use markov_base::{Fault, Kind, Result};
use markov_storage::Location;

use super::stretch::{Batches, STRETCH_BYTES, Stretch, Wants, joined, wanted_leaves};
use crate::ipc::IpcTable;
use crate::ipc_message::{BadArrow, Message};
use crate::table::{Table, slices};
use crate::table_file::TableFile;

/// Of rows that are in memory already.
const HANDFUL: usize = 32;
/// The general reader walks all of a file's messages for each stretch.
const MOST_STRETCHES: u64 = 256;

pub struct InArrow {
    path: Location,
    table: IpcTable,
    /// Each with the place of its message.
    batches: Vec<(Stretch, u64)>,
    /// Whether rows can be found without reading their whole batch.
    is_sliced: bool,
}

fn can_be_sliced(kind: &DataType) -> bool {
    use DataType::*;
    match kind {
        Null | Boolean | Utf8 | LargeUtf8 | Binary | LargeBinary => true,
        List(item) | LargeList(item) => can_be_sliced(item.data_type()),
        Struct(members) => members.iter().all(|member| can_be_sliced(member.data_type())),
        number => number.primitive_width().is_some(),
    }
}

fn batch_of(columns: impl IntoIterator<Item = (impl AsRef<str>, ArrayRef)>) -> Result<RecordBatch> {
    RecordBatch::try_from_iter(columns).map_err(|error| Fault::new(Kind::Input, error))
}

/// The columns of any table that hold something wanted, a few rows at a time.
pub fn batches_of<'a>(table: &'a dyn Table, columns: &'a [usize], rows: Range<u64>) -> Batches<'a> {
    let parts = table.parts(columns).unwrap_or_else(|fault| Box::new(iter::once(Err(fault))));
    let parts =
        parts.filter(move |part| part.as_ref().map_or(true, |it| rows.contains(&it.first_row)));
    Box::new(parts.flat_map(move |part| -> Batches<'a> {
        let (mut next, batches) = match part {
            Ok(part) => (part.first_row, part.batches),
            Err(fault) => return Box::new(iter::once(Err(fault))),
        };
        let handfuls = batches.flat_map(|batch| match batch {
            Ok(batch) => slices(batch.rows, batch.columns, HANDFUL).map(Ok).collect(),
            Err(fault) => vec![Err(fault)],
        });
        Box::new(handfuls.map(move |batch| {
            let (batch, first) = (batch?, next);
            next += batch.rows as u64;
            let names = columns.iter().map(|&at| table.schema().field(at).name());
            Ok((first, batch_of(names.zip(batch.columns))?))
        }))
    }))
}

impl InArrow {
    pub fn open(file: &TableFile) -> Result<Self> {
        let (table, mut batches, mut next) = (IpcTable::open(file)?, Vec::new(), 0u64);
        // Slices are many small reads, which only a disk serves well.
        let mut is_sliced = file.path().store().is_none()
            && table.schema().fields().iter().all(|field| can_be_sliced(field.data_type()));
        for &start in &table.messages {
            let message = Message::expect(file, start)?;
            let Some(batch) = message.header(file)?.header_as_record_batch() else { continue };
            let first = next;
            next = next.saturating_add(batch.length().max(0) as u64);
            batches.push((
                Stretch { rows: first..next, bytes: message.body.end - message.body.start },
                start,
            ));
            is_sliced &= batch.compression().is_none();
        }
        Ok(Self { path: file.path().clone(), table, batches, is_sliced })
    }

    pub fn schema(&self) -> &Schema {
        self.table.schema()
    }

    pub fn stretches(&self) -> Vec<Stretch> {
        let batches = self.batches.iter().map(|batch| batch.0.clone());
        if !self.is_sliced {
            let bytes: u64 = batches.clone().map(|batch| batch.bytes).sum();
            return joined(batches, STRETCH_BYTES.max(bytes / MOST_STRETCHES));
        }
        let cut = |Stretch { rows, bytes }| {
            let count = bytes.div_ceil(STRETCH_BYTES).max(1);
            let step = (rows.end - rows.start).div_ceil(count).max(1);
            let piece = move |at: u64| Stretch {
                rows: at..rows.end.min(at.saturating_add(step)),
                bytes: bytes / count,
            };
            (rows.start..rows.end).step_by(step as usize).map(piece)
        };
        joined(batches.flat_map(cut), STRETCH_BYTES / 2)
    }

    pub fn batches<'a>(&'a self, rows: Range<u64>, wants: Wants<'a>) -> Batches<'a> {
        let bounds = rows.clone();
        let batches = self.batches.iter().filter(move |batch| batch.0.overlaps(&bounds));
        Box::new(batches.flat_map(move |(batch, start)| -> Batches<'a> {
            let rows = batch.rows.start.max(rows.start)..batch.rows.end.min(rows.end);
            let read = match self.is_sliced {
                true => self.slices(batch, *start, rows.clone(), wants),
                false => self.whole(batch, wants),
            };
            let lost = Stretch { rows, bytes: 0 };
            read.unwrap_or_else(|fault| {
                Box::new(iter::once(Err(lost.lost_from(lost.rows.start, fault))))
            })
        }))
    }

    fn whole(&self, batch: &Stretch, wants: Wants<'_>) -> Result<Batches<'_>> {
        let is_wanted = |&at: &usize| wanted_leaves(self.schema().field(at), wants).contains(&true);
        let columns = Vec::from_iter((0..self.schema().fields().len()).filter(is_wanted));
        let all =
            batches_of(&self.table, &columns, batch.rows.clone()).collect::<Result<Vec<_>>>()?;
        Ok(Box::new(all.into_iter().map(Ok)))
    }

    fn slices<'a>(
        &'a self,
        batch: &'a Stretch,
        start: u64,
        rows: Range<u64>,
        wants: Wants<'a>,
    ) -> Result<Batches<'a>> {
        let file = TableFile::open(&self.path)?;
        let message = Message::expect(&file, start)?;
        let header = message.header(&file)?.header_as_record_batch();
        let buffers =
            message.buffers(&file, &header.ok_or_else(|| file.damaged(BadArrow::Header))?)?;
        let fields = self.schema().fields();
        let leaves = Vec::from_iter(fields.iter().flat_map(|field| wanted_leaves(field, wants)));
        let step = batch.batch_rows();
        let (mut unread, at) =
            (Stretch { rows, bytes: 0 }, move |row: u64| (row - batch.rows.start) as usize);
        Ok(Box::new(iter::from_fn(move || {
            let first = Some(unread.rows.start).filter(|_| !unread.rows.is_empty())?;
            let end = unread.rows.end.min(first.saturating_add(step as u64));
            let mut slicer = Slicer { file: &file, buffers: buffers.iter(), leaves: &leaves };
            let read = slicer.members(fields, &(at(first)..at(end))).and_then(batch_of);
            unread.rows.start = if read.is_ok() { end } else { u64::MAX };
            Some(read.map(|batch| (first, batch)).map_err(|fault| unread.lost_from(first, fault)))
        })))
    }
}

/// Walks a batch's buffers in their order, and reads what some rows have in those that are wanted.
struct Slicer<'a> {
    file: &'a TableFile,
    buffers: std::slice::Iter<'a, Range<u64>>,
    leaves: &'a [bool],
}

impl<'a> Slicer<'a> {
    fn members<'f>(
        &mut self,
        fields: &'f [Arc<Field>],
        rows: &Range<usize>,
    ) -> Result<Vec<(&'f String, ArrayRef)>> {
        let mut members = Vec::new();
        for field in fields {
            members.extend(self.array(field.data_type(), rows)?.map(|array| (field.name(), array)));
        }
        Ok(members)
    }

    /// `None` if nothing in it is wanted.
    fn array(&mut self, kind: &DataType, rows: &Range<usize>) -> Result<Option<ArrayRef>> {
        use DataType::*;
        let is_wanted = matches!(kind, List(_) | LargeList(_) | Struct(_))
            || self.leaves.split_off_first().is_some_and(|&is_wanted| is_wanted);
        if *kind == Null {
            return Ok(is_wanted.then(|| Arc::new(NullArray::new(rows.len())) as _));
        }
        let (validity, file) = (self.buffer()?, self.file);
        let nulls = |slicer: &Self| {
            (!validity.is_empty())
                .then(|| slicer.bits(validity, rows).map(NullBuffer::new))
                .transpose()
        };
        if let Struct(fields) = kind {
            let members = self.members(fields, rows)?;
            let field = |(name, array): (&String, ArrayRef)| {
                (Field::new(name, array.data_type().clone(), true), array)
            };
            let (fields, arrays): (Vec<_>, Vec<_>) = members.into_iter().map(field).unzip();
            if arrays.is_empty() {
                return Ok(None);
            }
            let nulls = nulls(self)?;
            return Ok(Some(Arc::new(
                file.decode(|| StructArray::try_new(fields.into(), arrays, nulls))?,
            )));
        }
        let values = self.buffer()?;
        let text = matches!(kind, Utf8 | LargeUtf8 | Binary | LargeBinary)
            .then(|| self.buffer())
            .transpose()?;
        if !is_wanted {
            return Ok(None);
        }
        let (nulls, width) =
            (nulls(self)?, if matches!(kind, List(_) | Utf8 | Binary) { 4 } else { 8 });
        Ok(Some(match (kind, text) {
            (_, Some(text)) => {
                let (offsets, bytes) = self.offsets(values, width, rows)?;
                let bytes = self.read(text, bytes)?;
                Arc::new(file.decode(|| LargeBinaryArray::try_new(offsets, bytes, nulls))?)
            }
            (List(item) | LargeList(item), _) => {
                let (offsets, items) = self.offsets(values, width, rows)?;
                let Some(items) = self.array(item.data_type(), &items)? else { return Ok(None) };
                let item = Arc::new(Field::new("item", items.data_type().clone(), true));
                Arc::new(file.decode(|| LargeListArray::try_new(item, offsets, items, nulls))?)
            }
            (Boolean, _) => Arc::new(BooleanArray::new(self.bits(values, rows)?, nulls)),
            (number, _) => {
                let width = number.primitive_width().unwrap_or(0);
                let values = self.read(
                    values,
                    rows.start.saturating_mul(width)..rows.end.saturating_mul(width),
                )?;
                let array = ArrayData::builder(number.clone()).len(rows.len()).nulls(nulls);
                make_array(file.decode(|| array.add_buffer(values).align_buffers(true).build())?)
            }
        }))
    }

    fn buffer(&mut self) -> Result<&'a Range<u64>> {
        self.buffers.next().ok_or_else(|| self.file.damaged(BadArrow::Misfit))
    }

    fn read(&self, buffer: &Range<u64>, bytes: Range<usize>) -> Result<Buffer> {
        if bytes.end as u64 > buffer.end - buffer.start {
            return Err(self.file.damaged(BadArrow::Misfit));
        }
        Ok(Buffer::from_vec(self.file.read(buffer.start + bytes.start as u64, bytes.len())?))
    }

    fn bits(&self, buffer: &Range<u64>, rows: &Range<usize>) -> Result<BooleanBuffer> {
        let bytes = self.read(buffer, rows.start / 8..rows.end.div_ceil(8))?;
        Ok(BooleanBuffer::new(bytes, rows.start % 8, rows.len()))
    }

    /// From zero, and the items that they stand for.
    fn offsets(
        &self,
        buffer: &Range<u64>,
        width: usize,
        rows: &Range<usize>,
    ) -> Result<(OffsetBuffer<i64>, Range<usize>)> {
        if rows.is_empty() {
            return Ok((OffsetBuffer::new_empty(), 0..0));
        }
        let bytes = self.read(
            buffer,
            rows.start.saturating_mul(width)..rows.end.saturating_add(1).saturating_mul(width),
        )?;
        let mut offsets: Vec<i64> = match width {
            4 => bytes.as_chunks().0.iter().map(|&it| i32::from_le_bytes(it).into()).collect(),
            _ => bytes.as_chunks().0.iter().map(|&it| i64::from_le_bytes(it)).collect(),
        };
        let (first, last) = (offsets[0], offsets[rows.len()]);
        if first < 0 || !offsets.is_sorted() {
            return Err(self.file.damaged(BadArrow::Offsets));
        }
        offsets.iter_mut().for_each(|offset| *offset -= first);
        Ok((OffsetBuffer::new(offsets.into()), first as usize..last as usize))
    }
}
