//! An archive as bytes, which is how it is pickled.

use super::{Archive, End, Events, Groups, Labels, Runs, Subagent};
use crate::wire::{self, wire_enum, wire_struct};
use crate::{Error, Result};

/// Raise the number whenever the fields of anything in an archive change.
const TAG: &str = "markov_fast.archive 1";

wire_struct!(Archive { states, events, runs, groups, details });
wire_struct!(Events { states, flags, calls, outputs, signatures });
wire_struct!(Groups { names, of_run });
wire_struct!(Labels { names, of_run });
wire_struct!(Subagent { run, name, span });
wire_enum!(End { 0: Success, 1: Failure, 2: Limit, 3: Unknown });
wire_struct!(Runs {
    ids,
    spans,
    subagents,
    variants,
    tasks,
    exit_statuses,
    ends,
    limited,
    scores,
    costs,
    input_tokens,
    output_tokens,
    by,
    others
});

impl Archive {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        wire::encode(TAG, self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        wire::decode(TAG, bytes).ok_or_else(|| {
            Error::Input(
                "this pickled archive is damaged, or from another version of markov_fast. Load \
                 its sources again, and use convert to keep an archive."
                    .into(),
            )
        })
    }
}
