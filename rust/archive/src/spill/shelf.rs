//! A stretch of a temporary file, which is written once and then read as memory.
//!
//! The file never has a name, so nothing else can change or shorten it, and it goes when its last
//! buffer does, however the process ends.

use std::fs::{File, OpenOptions};
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::ptr::{NonNull, null_mut, with_exposed_provenance_mut};
use std::sync::Arc;

use arrow_buffer::Buffer;

/// Of the disk, for everyone else.
const LEFT_FREE: u128 = 1 << 30;
const ALIGNMENT: usize = 8;

pub struct Shelf {
    file: File,
    mapping: Arc<Mapping>,
    used: usize,
}

struct Mapping {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: the mapping is read-only, and belongs to no thread.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Drop for Mapping {
    fn drop(&mut self) {
        let (address, len) = (self.start.as_ptr().expose_provenance(), self.len);
        // SAFETY: this is the range that `mmap` gave, and each buffer in it holds the mapping.
        let unmap = move || unsafe { libc::munmap(with_exposed_provenance_mut(address), len) };
        // This removes the file, which waits for the disk if its pages are being written out.
        if std::thread::Builder::new().spawn(unmap).is_err() {
            unmap();
        }
    }
}

impl Shelf {
    /// `None` if the folder cannot hold such a file, or is short of room.
    pub fn new(folder: &Path, len: usize) -> Option<Self> {
        let mut options = OpenOptions::new();
        options.read(true).write(true).mode(0o600).custom_flags(libc::O_TMPFILE | libc::O_EXCL);
        let file = options.open(folder).ok()?;
        let (descriptor, size) = (file.as_raw_fd(), len.try_into().ok()?);
        // SAFETY: the descriptor is open, and the call touches no memory.
        let reserve = || unsafe { libc::fallocate(descriptor, 0, 0, size) } == 0;
        if free_bytes(&file)? < LEFT_FREE + len as u128 || !may_write(len) || !reserve() {
            return None;
        }
        // SAFETY: a new mapping, at an address of the system's choice, of bytes that the file has.
        let start = unsafe {
            libc::mmap(null_mut(), len, libc::PROT_READ, libc::MAP_SHARED, descriptor, 0)
        };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)?;
        Some(Self { file, mapping: Arc::new(Mapping { start, len }), used: 0 })
    }

    pub fn has_room_for(&self, len: usize) -> bool {
        self.used.next_multiple_of(ALIGNMENT) + len <= self.mapping.len
    }

    /// A copy of the bytes. `None` if they do not fit, or cannot be written.
    pub fn put(&mut self, bytes: &[u8]) -> Option<Buffer> {
        let at = self.has_room_for(bytes.len()).then(|| self.used.next_multiple_of(ALIGNMENT))?;
        self.file.write_all_at(bytes, at as u64).ok()?;
        self.used = at + bytes.len();
        // SAFETY: the range lies in the mapping, which the buffer keeps alive. It was just written,
        // and since `used` only grows, it is never written again or cut off.
        Some(unsafe {
            let start = self.mapping.start.add(at);
            Buffer::from_custom_allocation(start, bytes.len(), self.mapping.clone())
        })
    }
}

impl Drop for Shelf {
    fn drop(&mut self) {
        _ = self.file.set_len(self.used as u64);
    }
}

fn free_bytes(file: &File) -> Option<u128> {
    let mut facts = MaybeUninit::<libc::statvfs>::uninit();
    // SAFETY: the descriptor is open, and a call that succeeds has filled in `facts`.
    let facts = unsafe {
        (libc::fstatvfs(file.as_raw_fd(), facts.as_mut_ptr()) == 0).then(|| facts.assume_init())?
    };
    Some(u128::from(facts.f_bavail) * u128::from(facts.f_frsize))
}

/// A file that passes `ulimit -f` draws a signal.
fn may_write(len: usize) -> bool {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call writes only to `limit`.
    let is_known = unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &raw mut limit) } == 0;
    is_known && u128::from(limit.rlim_cur) >= len as u128
}
