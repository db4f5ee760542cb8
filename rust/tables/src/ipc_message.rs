//! One Arrow IPC message: its header, and where each column's buffers lie in the file.

use std::ops::Range;

use arrow_buffer::Buffer;
use arrow_ipc::{MetadataVersion, RecordBatch};
use arrow_schema::{DataType, Schema, UnionMode};
use markov_base::Result;

use crate::table_file::TableFile;

pub const CONTINUATION: [u8; 4] = [0xff; 4];
/// Neither LZ4 nor Zstandard can shrink anything further, so a buffer that claims to is damaged.
const MAX_COMPRESSION_RATIO: u64 = 1 << 16;
const MAX_BUFFER_BYTES: u64 = 1 << 33;

#[derive(Debug, thiserror::Error)]
pub enum BadArrow {
    #[error("its Arrow footer is missing")]
    NoFooter,
    #[error("it has no schema")]
    NoSchema,
    #[error("no message at byte {0}")]
    NoMessage(u64),
    #[error("no batch at byte {0}")]
    NoBatch(u64),
    #[error("data follows the end marker at byte {0}")]
    PastTheEnd(u64),
    #[error("a header is unreadable")]
    Header,
    #[error("negative length")]
    NegativeLength,
    #[error("a buffer lies outside its batch")]
    StrayBuffer,
    #[error("a compressed buffer claims an impossible size")]
    HugeBuffer,
    #[error("a batch does not fit the schema")]
    Misfit,
    #[error("a text column has impossible offsets")]
    Offsets,
}

pub struct Message {
    header: Vec<u8>,
    pub body: Range<u64>,
}

/// One column of one batch. Ranges are positions in the file, checked to lie within the message.
pub struct ColumnBuffers {
    pub rows: i64,
    pub has_nulls: bool,
    pub buffers: Vec<Range<u64>>,
}

impl Message {
    /// `None` at the marker that ends a stream.
    pub fn read(file: &TableFile, start: u64) -> Result<Option<Self>> {
        let mut word = [0; 4];
        let mut at = start;
        for _ in 0..2 {
            file.check_range(at, 4)?;
            file.read_into(at, &mut word)?;
            at += 4;
            if word != CONTINUATION {
                break;
            }
        }
        let len = u32::from_le_bytes(word) as usize;
        if len == 0 {
            return Ok(None);
        }
        let mut message = Self { header: file.read(at, len)?, body: 0..0 };
        let (body_start, body_len) = (at + len as u64, message.header(file)?.bodyLength());
        file.check_range(body_start, body_len as usize)?;
        message.body = body_start..body_start + body_len as u64;
        Ok(Some(message))
    }

    pub fn expect(file: &TableFile, start: u64) -> Result<Self> {
        Self::read(file, start)?.ok_or_else(|| file.damaged(BadArrow::NoMessage(start)))
    }

    pub fn header(&self, file: &TableFile) -> Result<arrow_ipc::Message<'_>> {
        arrow_ipc::root_as_message(&self.header).map_err(|_| file.damaged(BadArrow::Header))
    }

    pub fn buffers(&self, file: &TableFile, batch: &RecordBatch<'_>) -> Result<Vec<Range<u64>>> {
        let locate = |buffer: &arrow_ipc::Buffer| {
            let start = self.body.start.checked_add(u64::try_from(buffer.offset()).ok()?)?;
            let end = start.checked_add(u64::try_from(buffer.length()).ok()?)?;
            (end <= self.body.end).then_some(start..end)
        };
        let buffers: Option<_> = batch.buffers().into_iter().flatten().map(locate).collect();
        buffers.ok_or_else(|| file.damaged(BadArrow::StrayBuffer))
    }

    /// The body with only the `needed` buffers filled in; untouched pages cost no memory.
    pub fn body(
        &self,
        file: &TableFile,
        batch: &RecordBatch<'_>,
        needed: &[Range<u64>],
    ) -> Result<Buffer> {
        let within = |at: u64| (at - self.body.start) as usize;
        let mut body = vec![0; within(self.body.end)];
        for range in needed {
            let bytes = &mut body[within(range.start)..within(range.end)];
            file.read_into(range.start, bytes)?;
            if let (Some(_), Some(prefix)) = (batch.compression(), bytes.first_chunk()) {
                let most = (bytes.len() as u64 * MAX_COMPRESSION_RATIO).min(MAX_BUFFER_BYTES);
                if i64::from_le_bytes(*prefix) > most as i64 {
                    return Err(file.damaged(BadArrow::HugeBuffer));
                }
            }
        }
        Ok(Buffer::from_vec(body))
    }

    /// The layout of every column of `schema`.
    pub fn layouts(
        &self,
        file: &TableFile,
        schema: &Schema,
        batch: &RecordBatch<'_>,
        version: MetadataVersion,
    ) -> Result<Vec<ColumnBuffers>> {
        let buffers = self.buffers(file, batch)?;
        let nodes: Vec<_> = batch.nodes().into_iter().flatten().collect();
        let variadic = batch.variadicBufferCounts().into_iter().flatten();
        let mut walk = BufferCount { nodes: 0, buffers: 0, variadic, version };
        let layouts = schema.fields().iter().map(|field| {
            let (node, first_buffer) = (nodes.get(walk.nodes)?, walk.buffers);
            walk.pass(field.data_type())?;
            let buffers = buffers.get(first_buffer..walk.buffers)?.to_vec();
            Some(ColumnBuffers { rows: node.length(), has_nulls: node.null_count() != 0, buffers })
        });
        layouts.collect::<Option<_>>().ok_or_else(|| file.damaged(BadArrow::Misfit))
    }
}

/// Counts the nodes and buffers that the format gives each type, depth first.
struct BufferCount<V> {
    nodes: usize,
    buffers: usize,
    variadic: V,
    version: MetadataVersion,
}

impl<V: Iterator<Item = i64>> BufferCount<V> {
    fn pass(&mut self, data_type: &DataType) -> Option<()> {
        use DataType::*;
        let (buffers, children) = match data_type {
            Null => (0, vec![]),
            Utf8 | Binary | LargeUtf8 | LargeBinary => (3, vec![]),
            Utf8View | BinaryView => {
                (2 + u32::try_from(self.variadic.next()?).ok()? as usize, vec![])
            }
            List(item) | LargeList(item) | Map(item, _) => (2, vec![item]),
            ListView(item) | LargeListView(item) => (3, vec![item]),
            FixedSizeList(item, _) => (1, vec![item]),
            Struct(fields) => (1, fields.iter().collect()),
            RunEndEncoded(ends, values) => (0, vec![ends, values]),
            Union(fields, mode) => {
                let validity = usize::from(self.version < MetadataVersion::V5);
                let offsets = usize::from(*mode == UnionMode::Dense);
                (validity + 1 + offsets, fields.iter().map(|(_, field)| field).collect())
            }
            _ => (2, vec![]),
        };
        self.nodes += 1;
        self.buffers += buffers;
        children.into_iter().try_for_each(|child| self.pass(child.data_type()))
    }
}
