//! Bytes and text from a file on disk or an object in a store.

mod compressed;
mod fetch;
pub mod lfs;
mod location;
mod opened;
pub mod stream;
pub mod text;

pub use compressed::Corrupt;
pub use location::{Location, Store, real_path, url};
pub use opened::Opened;
