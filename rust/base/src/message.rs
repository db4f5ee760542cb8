//! Values as bytes for another process, through `postcard`: tasks, answers and pickled archives.
//!
//! Fields follow each other without names, so both sides must agree on the layout. A message
//! therefore starts with a tag that names its version, and ends with a checksum.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_64;

use crate::fault::{Facts, Result};

#[derive(Debug, thiserror::Error)]
#[error("a column cannot be sent: {0}")]
struct Unsendable(postcard::Error);

impl Facts for Unsendable {}

/// Fails only for an Arrow column that has no stored form.
pub fn encode(tag: &str, value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = postcard::to_allocvec(&(tag, value)).map_err(Unsendable)?;
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    Ok(bytes)
}

pub fn tag(bytes: &[u8]) -> Option<&str> {
    postcard::from_bytes(bytes).ok()
}

pub fn decode<T: DeserializeOwned>(tag: &str, bytes: &[u8]) -> Option<T> {
    let (bytes, checksum) = bytes.split_last_chunk()?;
    let (found, value): (&str, _) = postcard::take_from_bytes(bytes).ok()?;
    let is_sound = found == tag && xxh3_64(bytes).to_le_bytes() == *checksum;
    is_sound.then(|| postcard::from_bytes(value).ok())?
}

/// For `#[serde(with)]`: a long list of numbers, copied as one block.
pub mod block {
    use bytemuck::Pod;

    use super::*;

    pub fn serialize<T: Pod, S: Serializer>(values: &[T], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(bytemuck::cast_slice(values))
    }

    pub fn deserialize<'de, T: Pod, D: Deserializer<'de>>(from: D) -> Result<Vec<T>, D::Error> {
        <&[u8]>::deserialize(from).map(bytemuck::pod_collect_to_vec)
    }
}

/// For `#[serde(with)]`: a path, which need not be UTF-8.
pub mod path {
    use super::*;

    pub fn serialize<S: Serializer>(path: impl AsRef<Path>, to: S) -> Result<S::Ok, S::Error> {
        path.as_ref().as_os_str().serialize(to)
    }

    pub fn deserialize<'de, P: From<PathBuf>, D: Deserializer<'de>>(
        from: D,
    ) -> Result<P, D::Error> {
        OsString::deserialize(from).map(|path| PathBuf::from(path).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Sample(#[serde(with = "block")] Vec<u16>, Option<String>);

    #[test]
    fn another_tag_a_cut_and_a_changed_byte_are_refused() {
        let sample = Sample(vec![7, 258], Some("é".into()));
        let bytes = encode("t", &sample).unwrap();
        assert_eq!(decode("t", &bytes), Some(sample));
        assert_eq!(decode::<Sample>("u", &bytes), None);
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            assert_eq!(decode::<Sample>("t", &changed), None);
            assert_eq!(decode::<Sample>("t", &bytes[..at]), None);
        }
    }
}
