//! Moves a large table's text from the heap to temporary files, which the system may page out.
//!
//! Most of that text is never looked at again. The table's own file cannot serve in their place,
//! since it may be changed or removed while the archive lives.

#[cfg_attr(not(target_os = "linux"), path = "no_shelf.rs")]
mod shelf;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::types::ByteArrayType;
use arrow_array::{Array, ArrayRef, GenericByteArray};
use arrow_buffer::{ArrowNativeType, Buffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::DataType;
use markov_base::parallel::lock;

use self::shelf::Shelf;

const ON_HEAP: usize = 64 << 20;
const SHELF: usize = 32 << 20;

/// Of one table.
pub struct Spill {
    folder: PathBuf,
    on_heap: usize,
    shelf_len: usize,
    bytes_seen: AtomicUsize,
    rows_seen: AtomicU64,
    has_failed: AtomicBool,
    /// A thread takes one while it writes, since the writers of one file would take turns.
    open: Mutex<Vec<Shelf>>,
}

impl Default for Spill {
    fn default() -> Self {
        Self {
            folder: std::env::temp_dir(),
            on_heap: ON_HEAP,
            shelf_len: SHELF,
            bytes_seen: AtomicUsize::new(0),
            rows_seen: AtomicU64::new(0),
            has_failed: AtomicBool::new(false),
            open: Mutex::default(),
        }
    }
}

impl Spill {
    /// An equal array. It is the same one if it is no text, or the disk will not take it.
    pub fn kept(&self, array: ArrayRef) -> ArrayRef {
        let moved = match array.data_type() {
            DataType::Binary => self.moved(array.as_binary::<i32>()),
            DataType::LargeBinary => self.moved(array.as_binary::<i64>()),
            DataType::Utf8 => self.moved(array.as_string::<i32>()),
            DataType::LargeUtf8 => self.moved(array.as_string::<i64>()),
            _ => None,
        };
        moved.unwrap_or(array)
    }

    /// Closes the files after the table's last row, so that many tables do not hold many open.
    pub fn passed(&self, rows: usize, of_all: Option<u64>) {
        let seen = self.rows_seen.fetch_add(rows as u64, Relaxed) + rows as u64;
        if Some(seen) == of_all {
            lock(&self.open).clear();
        }
    }

    fn moved<T: ByteArrayType>(&self, array: &GenericByteArray<T>) -> Option<ArrayRef> {
        let offsets = array.offsets();
        let (first, last) = (offsets[0], offsets[array.len()]);
        let text = &array.value_data()[first.as_usize()..last.as_usize()];
        let size = text.len() + size_of_val(&offsets[..]);
        let is_large = self.bytes_seen.fetch_add(size, Relaxed) >= self.on_heap;
        if !is_large || text.is_empty() || self.has_failed.load(Relaxed) {
            return None;
        }
        let from_zero = match first.as_usize() {
            0 => offsets.inner().clone(),
            _ => ScalarBuffer::from_iter(offsets.iter().map(|&offset| offset - first)),
        };
        let (offsets, text) = (self.put(from_zero.inner())?, self.put(text)?);
        // SAFETY: these are the bytes of a valid array's rows, and its offsets less the first.
        // Checking them again would bring them back into memory.
        Some(Arc::new(unsafe {
            let offsets = OffsetBuffer::new_unchecked(offsets.into());
            GenericByteArray::<T>::new_unchecked(offsets, text, array.nulls().cloned())
        }))
    }

    fn put(&self, bytes: &[u8]) -> Option<Buffer> {
        let taken = lock(&self.open).pop();
        let fresh = || Shelf::new(&self.folder, self.shelf_len.max(bytes.len()));
        let shelf = taken.filter(|it| it.has_room_for(bytes.len())).or_else(fresh);
        let Some((buffer, shelf)) = shelf.and_then(|mut it| Some((it.put(bytes)?, it))) else {
            self.has_failed.store(true, Relaxed);
            return None;
        };
        lock(&self.open).push(shelf);
        Some(buffer)
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::StringArray;
    use proptest::prelude::*;

    use super::*;

    fn eager(folder: PathBuf) -> Spill {
        Spill { folder, on_heap: 0, shelf_len: 200, ..Spill::default() }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]

        #[test]
        fn text_reads_as_before_once_its_files_are_closed(
            batches in prop::collection::vec(
                (prop::collection::vec(prop::option::of(".{0,40}"), 0..12), 0..4_usize, 0..4_usize),
                1..8,
            )
        ) {
            use DataType::*;
            let spill = eager(std::env::temp_dir());
            let arrays = Vec::from_iter(batches.into_iter().map(|(rows, skipped, kind)| {
                let kind = &[Binary, LargeBinary, Utf8, LargeUtf8][kind];
                let whole = arrow_cast::cast(&StringArray::from(rows), kind).unwrap();
                let skipped = skipped.min(whole.len());
                whole.slice(skipped, whole.len() - skipped)
            }));
            let kept = Vec::from_iter(arrays.iter().map(|array| spill.kept(array.clone())));
            drop(spill);
            for array in &kept {
                array.to_data().validate_full().unwrap();
            }
            prop_assert_eq!(kept, arrays);
        }
    }

    #[test]
    fn text_stays_where_it_is_without_a_folder() {
        let array: ArrayRef = Arc::new(StringArray::from(vec!["ls"]));
        let kept = eager(std::env::temp_dir().join("no such folder")).kept(array.clone());
        assert!(Arc::ptr_eq(&kept, &array));
    }
}
