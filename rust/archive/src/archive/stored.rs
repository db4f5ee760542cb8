//! An archive as bytes, which is how it is pickled.

use super::Archive;
use markov_base::{Fault, Result};

/// Raise the number whenever the fields of anything in an archive change.
const TAG: &str = "markov_fast.archive 2";

impl Archive {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        markov_base::message::encode(TAG, self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        markov_base::message::decode(TAG, bytes).ok_or_else(|| {
            Fault::untyped_input(
                "this pickled archive is damaged, or from another version of markov_fast. Load \
                 its sources again, and use convert to keep an archive."
                    .into(),
            )
        })
    }
}
