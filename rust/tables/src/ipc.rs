//! Arrow IPC, as a file or a stream: finds the messages and reads only the buffers needed.

use std::collections::HashMap;
use std::iter;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_ipc::MessageHeader;
use arrow_schema::{Field, Schema, SchemaRef};
use markov_base::{Facts, Result};
use markov_storage::Location;

use crate::ipc_message::{BadArrow, Message};
use crate::ipc_slices::{FlatColumn, Slices, Spares};
use crate::table::{BATCH_ROWS, Batch, Lazy, PART_ROWS, Part, Table, slices};
use crate::table_file::TableFile;

pub const MAGIC: &[u8] = b"ARROW1";

type Dictionaries = HashMap<i64, ArrayRef>;

#[derive(Debug, thiserror::Error)]
#[error("the byte order is foreign. Save it as Parquet.")]
struct ForeignByteOrder;

impl Facts for ForeignByteOrder {}

pub struct IpcTable {
    path: Location,
    name: String,
    schema: SchemaRef,
    /// Where each dictionary and record batch starts, in the order they apply.
    pub messages: Vec<u64>,
    rows: u64,
    lacks_end_marker: bool,
}

impl IpcTable {
    pub fn open(file: &TableFile) -> Result<Self> {
        let (schema, messages, lacks_end_marker) = match file.read(0, 4)? != MAGIC[..4] {
            true => walk_stream(file)?,
            false => read_footer(file).map(|(schema, messages)| (schema, messages, false))?,
        };
        let mut rows = 0u64;
        for &start in &messages {
            let message = Message::expect(file, start)?;
            let batch = message.header(file)?.header_as_record_batch();
            rows = rows.saturating_add(batch.map_or(0, |batch| batch.length() as u64));
        }
        Ok(Self {
            path: file.path().clone(),
            name: file.path().display().to_string(),
            schema: Arc::new(schema),
            messages,
            rows,
            lacks_end_marker,
        })
    }

    /// The parts of one message; a dictionary has none, but changes `dictionaries`.
    fn parts_at<'a>(
        &'a self,
        file: &Arc<TableFile>,
        start: u64,
        columns: &'a [usize],
        dictionaries: &mut Arc<Dictionaries>,
        next_row: &mut u64,
        spares: &Spares,
    ) -> Result<Vec<Part<'a>>> {
        let message = Message::expect(file, start)?;
        let header = message.header(file)?;
        if let Some(dictionary) = header.header_as_dictionary_batch() {
            let is_needed =
                |&column: &usize| uses_dictionary(self.schema.field(column), dictionary.id());
            if let Some(data) = dictionary.data().filter(|_| columns.iter().any(is_needed)) {
                let body = message.body(file, &data, &message.buffers(file, &data)?)?;
                let (known, version) = (Arc::make_mut(dictionaries), header.version());
                file.decode(|| {
                    arrow_ipc::reader::read_dictionary(
                        &body,
                        dictionary,
                        &self.schema,
                        known,
                        &version,
                    )
                })?;
            }
            return Ok(Vec::new());
        }
        let batch = header.header_as_record_batch();
        let batch = batch.ok_or_else(|| file.damaged(BadArrow::NoBatch(start)))?;
        let rows =
            usize::try_from(batch.length()).map_err(|_| file.damaged(BadArrow::NegativeLength))?;
        let layouts = message.layouts(file, &self.schema, &batch, header.version())?;
        let first_row = *next_row;
        *next_row = next_row.saturating_add(rows as u64);

        let flatten = |&column: &usize| {
            let field = self.schema.field(column);
            let values = dictionary_id(field).and_then(|id| dictionaries.get(&id));
            FlatColumn::new(field.data_type(), rows, &layouts[column], values)
        };
        let flat: Option<Arc<[FlatColumn]>> = columns.iter().map(flatten).collect();
        // Slices are many small reads, which only a disk serves well.
        let is_sliced = batch.compression().is_none() && self.path.store().is_none();
        if let Some(flat) = flat.filter(|flat| is_sliced && !flat.is_empty()) {
            let part = |start: usize| Part {
                first_row: first_row + start as u64,
                batches: Box::new(Slices::new(
                    file,
                    &flat,
                    start..rows.min(start + PART_ROWS),
                    spares,
                )),
            };
            return Ok((0..rows).step_by(PART_ROWS).map(part).collect());
        }

        let needed: Vec<_> = columns.iter().flat_map(|&c| layouts[c].buffers.clone()).collect();
        let (file, dictionaries) = (file.expecting(needed.iter().cloned()), dictionaries.clone());
        let decode = move || self.decode(&file, &message, &needed, columns, &dictionaries);
        let batches = iter::once_with(decode).flat_map(|decoded| match decoded {
            Ok(whole) => slices(whole.rows, whole.columns, BATCH_ROWS).map(Ok).collect(),
            Err(error) => vec![Err(error)],
        });
        Ok(vec![Part { first_row, batches: Box::new(batches) }])
    }

    fn decode(
        &self,
        file: &TableFile,
        message: &Message,
        needed: &[Range<u64>],
        columns: &[usize],
        dictionaries: &Dictionaries,
    ) -> Result<Batch> {
        let header = message.header(file)?;
        let batch =
            header.header_as_record_batch().ok_or_else(|| file.damaged(BadArrow::Header))?;
        let body = message.body(file, &batch, needed)?;
        let (schema, version) = (self.schema.clone(), header.version());
        let decoded = file.decode(|| {
            arrow_ipc::reader::read_record_batch(
                &body,
                batch,
                schema,
                dictionaries,
                Some(columns),
                &version,
            )
        })?;
        Ok(Batch { rows: decoded.num_rows(), columns: decoded.into_parts().1 })
    }
}

impl Table for IpcTable {
    fn name(&self) -> &str {
        &self.name
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> Option<u64> {
        Some(self.rows)
    }

    fn parts<'a>(&'a self, columns: &'a [usize]) -> Result<Lazy<'a, Part<'a>>> {
        let file = Arc::new(TableFile::open(&self.path)?);
        let (mut dictionaries, mut next_row, spares) = (Arc::default(), 0, Spares::default());
        Ok(Box::new(self.messages.iter().flat_map(move |&start| {
            match self.parts_at(&file, start, columns, &mut dictionaries, &mut next_row, &spares) {
                Ok(parts) => parts.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            }
        })))
    }

    fn warnings(&self) -> Vec<String> {
        let warning = || {
            format!(
                "{}: the Arrow stream has no end marker, so it may have been cut short after row {}.",
                self.name, self.rows
            )
        };
        self.lacks_end_marker.then(warning).into_iter().collect()
    }
}

/// Before Arrow 0.15 a stream had no marker: it starts with the length of its schema, and then
/// a small offset. No text starts so, which spares other files a second read.
pub fn may_be_legacy_stream(head: &[u8]) -> bool {
    matches!(head, [length, _, _, 0, 4..=u8::MAX, 0, 0, 0] if length % 4 == 0)
}

pub fn starts_with_schema(file: &TableFile) -> bool {
    Message::expect(file, 0)
        .is_ok_and(|m| m.header(file).is_ok_and(|h| h.header_type() == MessageHeader::Schema))
}

fn walk_stream(file: &TableFile) -> Result<(Schema, Vec<u64>, bool)> {
    let first = Message::expect(file, 0)?;
    let schema = to_schema(file, first.header(file)?.header_as_schema())?;
    let (mut messages, mut start) = (Vec::new(), first.body.end);
    while start < file.len() {
        let Some(message) = Message::read(file, start)? else {
            if start + 8 < file.len() {
                return Err(file.damaged(BadArrow::PastTheEnd(start)));
            }
            return Ok((schema, messages, false));
        };
        messages.push(start);
        start = message.body.end;
    }
    Ok((schema, messages, true))
}

fn read_footer(file: &TableFile) -> Result<(Schema, Vec<u64>)> {
    let missing = || file.damaged(BadArrow::NoFooter);
    let trailer_start = file.len().checked_sub(10).ok_or_else(missing)?;
    let mut trailer = [0; 10];
    file.read_into(trailer_start, &mut trailer)?;
    let len = arrow_ipc::reader::read_footer_length(trailer).map_err(|_| missing())?;
    let bytes = file.read(trailer_start.checked_sub(len as u64).ok_or_else(missing)?, len)?;
    let footer = arrow_ipc::root_as_footer(&bytes).map_err(|_| missing())?;
    let blocks = footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
    Ok((to_schema(file, footer.schema())?, blocks.map(|block| block.offset() as u64).collect()))
}

fn to_schema(file: &TableFile, schema: Option<arrow_ipc::Schema<'_>>) -> Result<Schema> {
    let schema = schema.ok_or_else(|| file.damaged(BadArrow::NoSchema))?;
    if !schema.endianness().equals_to_target_endianness() {
        return Err(ForeignByteOrder.in_file(&**file.path()));
    }
    file.decode(|| arrow_ipc::convert::try_fb_to_schema(schema))
}

#[expect(deprecated, reason = "the IPC format has no other link from a field to its dictionary")]
fn dictionary_id(field: &Field) -> Option<i64> {
    field.dict_id()
}

fn uses_dictionary(field: &Field, id: i64) -> bool {
    dictionary_id(field) == Some(id) || field.data_type().is_nested()
}
