//! Where the system has no nameless files, text stays on the heap.

use std::path::Path;

use arrow_buffer::Buffer;

pub enum Shelf {}

impl Shelf {
    pub fn new(_: &Path, _: usize) -> Option<Self> {
        None
    }

    pub fn has_room_for(&self, _: usize) -> bool {
        match *self {}
    }

    pub fn put(&mut self, _: &[u8]) -> Option<Buffer> {
        match *self {}
    }
}
