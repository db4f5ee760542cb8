//! Parquet files: one part a row group.

use std::io::{self, BufReader, Read};
use std::iter;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema, SchemaRef};
use bytes::Bytes;
use markov_base::Result;
use markov_storage::Location;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::column::page::PageReader;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use crate::parquet_keys::{KeyedColumn, is_dictionary};
use crate::table::{BATCH_ROWS, Batch, Lazy, Part, Table};
use crate::table_file::TableFile;

#[derive(Debug, thiserror::Error)]
enum BadParquet {
    #[error("its Parquet footer is missing")]
    NoFooter,
    #[error("its columns changed while it was being read")]
    Changed,
}

/// Holds no descriptor and no footer between reads: a folder may have more files than either fits.
pub struct ParquetTable {
    path: Location,
    name: String,
    schema: SchemaRef,
    rows: u64,
}

impl ParquetTable {
    pub fn open(file: &TableFile) -> Result<Self> {
        let footer = Ranges(Arc::new(TableFile::open(file.path())?)).footer()?;
        let groups = footer.metadata().row_groups();
        Ok(Self {
            path: file.path().clone(),
            name: file.path().display().to_string(),
            schema: footer.schema().clone(),
            rows: groups.iter().fold(0, |rows, g| rows.saturating_add(g.num_rows() as u64)),
        })
    }
}

impl Table for ParquetTable {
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
        let file = Ranges(Arc::new(TableFile::open(&self.path)?));
        let footer = file.footer()?;
        if footer.schema() != &self.schema {
            return Err(file.0.damaged(BadParquet::Changed));
        }
        let mut next_row = 0u64;
        Ok(Box::new((0..footer.metadata().num_row_groups()).map(move |group| {
            let rows = footer.metadata().row_group(group).num_rows() as u64;
            let first_row = next_row;
            next_row = next_row.saturating_add(rows);
            let batches = read_group(file.clone(), footer.clone(), group, columns);
            Ok(Part { first_row, batches })
        })))
    }
}

fn read_group(
    file: Ranges,
    footer: ArrowReaderMetadata,
    group: usize,
    columns: &[usize],
) -> Lazy<'_, Batch> {
    let mut reader: Option<GroupReader> = None;
    Box::new(iter::from_fn(move || {
        let next = file.0.decode(|| match &mut reader {
            Some(reader) => reader.next(),
            None => reader.insert(GroupReader::open(&file, &footer, group, columns)?).next(),
        });
        next.transpose()
    }))
}

struct GroupReader {
    group: usize,
    unread: i64,
    /// For each column asked for; `None` if it is among the `others`.
    keyed: Vec<Option<KeyedColumn>>,
    others: Option<ParquetRecordBatchReader>,
}

impl GroupReader {
    const ROWS: usize = 2 * BATCH_ROWS;

    fn open(
        file: &Ranges,
        footer: &ArrowReaderMetadata,
        group: usize,
        columns: &[usize],
    ) -> Result<Self, ParquetError> {
        let (leaves, stored) = (footer.parquet_schema(), footer.metadata().row_group(group));
        let schema = cheapest_schema(footer.schema(), footer.metadata(), group);
        let chunks = stored.columns().iter().enumerate();
        let chunks = chunks.map(|(leaf, chunk)| (leaves.get_column_root_idx(leaf), chunk));
        let chunks: Vec<_> = chunks.filter(|(root, _)| columns.contains(root)).collect();
        let needed = chunks.iter().map(|(_, chunk)| {
            let (start, len) = chunk.byte_range();
            start..start.saturating_add(len)
        });
        let (file, unread) = (Ranges(file.0.expecting(needed)), stored.num_rows());
        let keyed = |&column: &usize| {
            let suits = |(root, chunk): &&(usize, &ColumnChunkMetaData)| {
                *root == column && KeyedColumn::suits(chunk, schema.field(column).data_type())
            };
            let Some(&(_, chunk)) = chunks.iter().find(suits).filter(|_| unread > 0) else {
                return Ok(None);
            };
            KeyedColumn::new(chunk, file.pages(chunk, unread as usize)?).map(Some)
        };
        let keyed = columns.iter().map(keyed).collect::<Result<Vec<_>, ParquetError>>()?;
        let others = columns.iter().zip(&keyed).filter(|it| it.1.is_none()).map(|it| *it.0);
        let others: Vec<_> = others.collect();
        if others.is_empty() && !columns.is_empty() {
            return Ok(Self { group, unread, keyed, others: None });
        }
        let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
        let footer = ArrowReaderMetadata::try_new(footer.metadata().clone(), options)
            .unwrap_or_else(|_| footer.clone());
        let others = ParquetRecordBatchReaderBuilder::new_with_metadata(file, footer)
            .with_row_groups(vec![group])
            .with_projection(ProjectionMask::roots(leaves, others))
            .with_batch_size(Self::ROWS)
            .build()?;
        Ok(Self { group, unread, keyed, others: Some(others) })
    }

    fn next(&mut self) -> Result<Option<Batch>, ParquetError> {
        let (rows, others) = match &mut self.others {
            None => ((self.unread as usize).min(Self::ROWS), Vec::new()),
            Some(reader) => match reader.next().transpose()? {
                Some(batch) => (batch.num_rows(), batch.into_parts().1),
                None => (0, Vec::new()),
            },
        };
        let short = || ParquetError::General(format!("row group {} is incomplete", self.group));
        if rows == 0 {
            let is_whole =
                self.unread == 0 && self.keyed.iter_mut().flatten().all(KeyedColumn::is_spent);
            return if is_whole { Ok(None) } else { Err(short()) };
        }
        self.unread -= rows as i64;
        let mut others = others.into_iter();
        let columns = self.keyed.iter_mut().map(|keyed| match keyed {
            Some(keyed) => keyed.read(rows),
            None => others.next().ok_or_else(short),
        });
        Ok(Some(Batch { rows, columns: columns.collect::<Result<_, _>>()? }))
    }
}

/// Asks for text in the form it is stored in, so that no string is copied or hashed to decode it.
fn cheapest_schema(schema: &Schema, metadata: &ParquetMetaData, group: usize) -> Schema {
    let leaves = metadata.file_metadata().schema_descr();
    let mut fields: Vec<Field> = schema.fields().iter().map(|f| f.as_ref().clone()).collect();
    for (leaf, chunk) in metadata.row_group(group).columns().iter().enumerate() {
        let field = &mut fields[leaves.get_column_root_idx(leaf)];
        let stored = match field.data_type() {
            DataType::Dictionary(_, values) => values,
            plain => plain,
        };
        if stored.is_string() {
            field.set_data_type(match is_all_dictionary(chunk) {
                true => DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8)),
                false => DataType::Utf8View,
            });
        }
    }
    Schema::new(fields)
}

/// A writer gives a dictionary up when it grows too large. Guessing wrong costs only time.
fn is_all_dictionary(chunk: &ColumnChunkMetaData) -> bool {
    match chunk.page_encoding_stats_mask() {
        Some(pages) => pages.encodings().all(is_dictionary),
        None => chunk.encodings().any(is_dictionary),
    }
}

/// A file that threads read at once; the library's own reader shares one cursor among them.
#[derive(Clone)]
pub struct Ranges(pub Arc<TableFile>);

impl Ranges {
    /// A small column is read at once, and not with two calls for each page.
    fn pages(
        &self,
        chunk: &ColumnChunkMetaData,
        rows: usize,
    ) -> Result<Box<dyn PageReader>, ParquetError> {
        const SMALL: u64 = 256 << 10;
        let (start, len) = chunk.byte_range();
        if len > SMALL {
            return Ok(Box::new(SerializedPageReader::new(
                Arc::new(self.clone()),
                chunk,
                rows,
                None,
            )?));
        }
        let held = Held { start, bytes: self.get_bytes(start, len as usize)? };
        Ok(Box::new(SerializedPageReader::new(Arc::new(held), chunk, rows, None)?))
    }

    pub fn footer(&self) -> Result<ArrowReaderMetadata> {
        if self.0.read(self.0.len() - 4, 4)? != b"PAR1" {
            return Err(self.0.damaged(BadParquet::NoFooter));
        }
        self.0.decode(|| ArrowReaderMetadata::load(self, ArrowReaderOptions::new()))
    }
}

impl Length for Ranges {
    fn len(&self) -> u64 {
        self.0.len()
    }
}

impl ChunkReader for Ranges {
    type T = BufReader<RangeReader>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::with_capacity(1024, RangeReader { file: self.0.clone(), at: start }))
    }

    fn get_bytes(&self, start: u64, len: usize) -> Result<Bytes, ParquetError> {
        let past_the_end = |_| ParquetError::EOF(format!("cannot read {len} bytes at {start}"));
        self.0.read(start, len).map(Bytes::from).map_err(past_the_end)
    }
}

pub struct RangeReader {
    file: Arc<TableFile>,
    at: u64,
}

impl Read for RangeReader {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let len = self.file.len().saturating_sub(self.at).min(bytes.len() as u64) as usize;
        let read = self.file.read_into(self.at, &mut bytes[..len]);
        read.map_err(|_| io::Error::other(format!("cannot read byte {}", self.at)))?;
        self.at += len as u64;
        Ok(len)
    }
}

/// The bytes of a file from `start` on, as far as they are needed.
struct Held {
    start: u64,
    bytes: Bytes,
}

impl Length for Held {
    fn len(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl ChunkReader for Held {
    type T = <Bytes as ChunkReader>::T;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        self.bytes.get_read(start.wrapping_sub(self.start))
    }

    fn get_bytes(&self, start: u64, len: usize) -> Result<Bytes, ParquetError> {
        self.bytes.get_bytes(start.wrapping_sub(self.start), len)
    }
}
