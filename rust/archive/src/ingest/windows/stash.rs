//! Sets things aside by bucket, in temporary files once there are many.

use std::mem::take;
use std::sync::Arc;

use arrow_array::LargeBinaryArray;
use arrow_array::cast::AsArray;
use arrow_buffer::{Buffer, OffsetBuffer};

use crate::ingest::index::{Words, share_of};
use crate::spill::Spill;

/// Of [`Keys`]. One at a time is in memory.
const BUCKETS: usize = 256;
const BLOCK_ENTRIES: usize = 1024;

pub struct Stash<'a> {
    spill: &'a Spill,
    buckets: Vec<Vec<Buffer>>,
}

impl<'a> Stash<'a> {
    pub fn new(spill: &'a Spill) -> Self {
        Self { spill, buckets: Vec::new() }
    }

    pub fn put(&mut self, bucket: usize, bytes: Buffer) {
        let cell = LargeBinaryArray::new(OffsetBuffer::from_lengths([bytes.len()]), bytes, None);
        let kept = self.spill.kept(Arc::new(cell));
        self.buckets.resize_with(self.buckets.len().max(bucket + 1), Vec::new);
        self.buckets[bucket].push(kept.as_binary::<i64>().values().clone());
    }

    /// In the order they were put.
    pub fn take(&mut self, bucket: usize) -> Vec<Buffer> {
        self.buckets.get_mut(bucket).map(take).unwrap_or_default()
    }
}

/// A key's words, and two that go with it.
pub type Entry = [u32; 5];

/// Brings the entries of equal keys together.
pub struct Keys<'a> {
    stash: Stash<'a>,
    open: Vec<Vec<Entry>>,
}

impl<'a> Keys<'a> {
    pub fn new(spill: &'a Spill) -> Self {
        Self { stash: Stash::new(spill), open: vec![Vec::new(); BUCKETS] }
    }

    pub fn add(&mut self, key: Words, with: [u32; 2]) {
        let bucket = share_of(key, BUCKETS);
        let open = &mut self.open[bucket];
        open.push([key[0], key[1], key[2], with[0], with[1]]);
        if open.len() == BLOCK_ENTRIES {
            self.stash.put(bucket, Buffer::from_slice_ref(open.as_flattened()));
            open.clear();
        }
    }

    /// Visits each key's entries, sorted, for as long as `visit` says yes. Tells whether it always did.
    pub fn all(mut self, mut visit: impl FnMut(&[Entry]) -> bool) -> bool {
        self.open.into_iter().enumerate().all(|(bucket, mut entries)| {
            for block in self.stash.take(bucket) {
                entries.extend_from_slice(block.typed_data::<u32>().as_chunks().0);
            }
            entries.sort_unstable();
            entries.chunk_by(|a, b| a[..3] == b[..3]).all(&mut visit)
        })
    }
}
