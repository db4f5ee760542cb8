//! Serves the pages of one row group to Parquet's reader, and decompresses those in Snappy itself.
//!
//! That is most of the time that it takes to read long text.

use std::iter;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use markov_base::parallel::lock;
use parquet::arrow::arrow_reader::RowGroups;
use parquet::basic::Compression;
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use super::snappy;
use crate::parquet::Ranges;

pub struct Group<'a> {
    pub file: Ranges,
    pub metadata: &'a ParquetMetaData,
    pub number: usize,
}

impl RowGroups for Group<'_> {
    fn num_rows(&self) -> usize {
        self.metadata.row_group(self.number).num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        let chunk = self.metadata.row_group(self.number).column(leaf);
        let pages = |chunk| {
            SerializedPageReader::new(Arc::new(self.file.clone()), chunk, self.num_rows(), None)
        };
        let pages: Box<dyn PageReader> = if chunk.compression() == Compression::SNAPPY {
            let as_stored =
                chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED).build()?;
            Box::new(SnappyPages { stored: pages(&as_stored)?, spare: Arc::default() })
        } else {
            Box::new(pages(chunk)?)
        };
        Ok(Box::new(OneChunk(Some(pages))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(iter::once(self.metadata.row_group(self.number)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.metadata
    }
}

struct OneChunk(Option<Box<dyn PageReader>>);

impl Iterator for OneChunk {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for OneChunk {}

type Spare = Arc<Mutex<Vec<Vec<u8>>>>;

/// A page's memory, which is used again once no text points into it. New memory is slow to touch.
struct Lent {
    bytes: Vec<u8>,
    length: usize,
    home: Spare,
}

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        lock(&self.home).push(std::mem::take(&mut self.bytes));
    }
}

struct SnappyPages {
    stored: SerializedPageReader<Ranges>,
    spare: Spare,
}

impl PageReader for SnappyPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(mut page) = self.stored.get_next_page()? else { return Ok(None) };
        let (bytes, levels) = match &mut page {
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
            Page::DataPageV2 { is_compressed: false, .. } => return Ok(Some(page)),
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
                (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)
            }
        };
        let mut memory = lock(&self.spare).pop().unwrap_or_default();
        let length = bytes
            .split_at_checked(levels)
            .and_then(|(levels, compressed)| snappy::decompress(levels, compressed, &mut memory));
        let length =
            length.ok_or_else(|| ParquetError::General("a page is not valid Snappy".into()))?;
        *bytes = Bytes::from_owner(Lent { bytes: memory, length, home: self.spare.clone() });
        Ok(Some(page))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.stored.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.stored.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.stored.at_record_boundary()
    }
}

impl Iterator for SnappyPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
