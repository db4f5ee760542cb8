//! Bytes and text from a file on disk or an object in a store.

mod fetch;
pub mod lfs;
mod location;
mod opened;
pub mod stream;
pub mod text;

pub use location::{Location, Store, real_path, url};
pub use opened::Opened;
