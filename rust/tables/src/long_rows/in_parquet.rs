//! Long rows in Parquet. Their text stays in the pages that it was decompressed into.

use std::iter;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Fields, Schema};
use markov_base::Result;
use markov_storage::Location;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::ConvertedType;
use parquet::errors::ParquetError;
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::pages::Group;
use super::stretch::{Batches, STRETCH_BYTES, Stretch, Wants, joined, wanted_leaves};
use crate::parquet::Ranges;
use crate::table_file::TableFile;

pub struct InParquet {
    path: Location,
    footer: ArrowReaderMetadata,
    groups: Vec<Stretch>,
}

fn with_views(field: &FieldRef) -> FieldRef {
    use DataType::*;
    let kind = match field.data_type() {
        Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary => BinaryView,
        Dictionary(_, values) if values.is_string() => BinaryView,
        Struct(members) => Struct(members.iter().map(with_views).collect()),
        List(item) => List(with_views(item)),
        LargeList(item) => LargeList(with_views(item)),
        FixedSizeList(item, size) => FixedSizeList(with_views(item), *size),
        ListView(item) => ListView(with_views(item)),
        LargeListView(item) => LargeListView(with_views(item)),
        Map(entries, is_sorted) => Map(with_views(entries), *is_sorted),
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(kind))
}

/// Most text is never looked at, so its UTF-8 is checked only where it is.
fn without_text(stored: &TypePtr) -> Result<TypePtr, ParquetError> {
    let (info, name) = (stored.get_basic_info(), stored.name());
    if stored.is_group() {
        let fields = stored.get_fields().iter().map(without_text).collect::<Result<_, _>>()?;
        return Ok(Arc::new(Type::GroupType { basic_info: info.clone(), fields }));
    }
    if !matches!(info.converted_type(), ConvertedType::UTF8 | ConvertedType::JSON) {
        return Ok(stored.clone());
    }
    let bytes = Type::primitive_type_builder(name, stored.get_physical_type());
    Ok(Arc::new(bytes.with_repetition(info.repetition()).build()?))
}

impl InParquet {
    pub fn open(file: TableFile) -> Result<Self> {
        let (path, footer) = (file.path().clone(), Ranges(Arc::new(file)).footer()?);
        let groups = footer.metadata().row_groups().iter().scan(0u64, |next, group| {
            let first =
                std::mem::replace(next, next.saturating_add(group.num_rows().max(0) as u64));
            Some(Stretch { rows: first..*next, bytes: group.total_byte_size().max(0) as u64 })
        });
        Ok(Self { path, groups: groups.collect(), footer })
    }

    pub fn schema(&self) -> &Schema {
        self.footer.schema()
    }

    pub fn stretches(&self) -> Vec<Stretch> {
        joined(self.groups.iter().cloned(), STRETCH_BYTES)
    }

    pub fn batches<'a>(&'a self, rows: Range<u64>, wants: Wants<'a>) -> Batches<'a> {
        let leaves = self.schema().fields().iter().flat_map(|field| wanted_leaves(field, wants));
        let leaves = Vec::from_iter(leaves.enumerate().filter(|it| it.1).map(|it| it.0));
        let groups = (0..self.groups.len()).filter(move |&at| self.groups[at].overlaps(&rows));
        Box::new(groups.flat_map(move |group| self.batches_in(group, &leaves)))
    }

    fn batches_in(&self, number: usize, leaves: &[usize]) -> Batches<'_> {
        let group = &self.groups[number];
        let opened = TableFile::open(&self.path).and_then(|file| {
            let file = Arc::new(file);
            file.decode(|| self.reader(&file, number, leaves))
        });
        let (file, mut reader) = match opened {
            Ok(opened) => opened,
            Err(fault) => {
                return Box::new(iter::once(Err(group.lost_from(group.rows.start, fault))));
            }
        };
        let mut next = group.rows.start;
        Box::new(iter::from_fn(move || {
            let first = Some(next).filter(|&next| next < group.rows.end)?;
            let incomplete = || ParquetError::General(format!("row group {number} is incomplete"));
            let batch = file.decode(|| reader.next().transpose()?.ok_or_else(incomplete));
            next = batch.as_ref().map_or(u64::MAX, |batch| first + batch.num_rows() as u64);
            Some(batch.map(|batch| (first, batch)).map_err(|fault| group.lost_from(first, fault)))
        }))
    }

    fn reader(
        &self,
        file: &Arc<TableFile>,
        number: usize,
        leaves: &[usize],
    ) -> Result<(Arc<TableFile>, ParquetRecordBatchReader), ParquetError> {
        let (metadata, stored) = (self.footer.metadata(), self.footer.parquet_schema());
        let chunks = || leaves.iter().map(|&leaf| metadata.row_group(number).column(leaf));
        let ranges =
            chunks().map(|chunk| chunk.byte_range()).map(|(at, len)| at..at.saturating_add(len));
        let file = file.expecting(ranges);
        let bytes =
            chunks().fold(0u64, |sum, it| sum.saturating_add(it.uncompressed_size() as u64));
        let batch_rows = Stretch { bytes, ..self.groups[number].clone() }.batch_rows();
        let hint = Fields::from_iter(self.schema().fields().iter().map(with_views));
        let stored = &SchemaDescriptor::new(without_text(&stored.root_schema_ptr())?);
        let mask = ProjectionMask::leaves(stored, leaves.iter().copied());
        let levels = parquet_to_arrow_field_levels(stored, mask, Some(&hint))?;
        let group = Group { file: Ranges(file.clone()), metadata, number };
        Ok((
            file,
            ParquetRecordBatchReader::try_new_with_row_groups(&levels, &group, batch_rows, None)?,
        ))
    }
}
