//! How reading is handed to other processes.

use markov_base::{Result, Workers};
use markov_storage::Location;

use crate::found::Found;
use crate::rows::{Portion, Stretch, Wishes};
use crate::run::TraceOptions;

/// Reads files in place of this process's threads, and leaves a mark on each call.
pub trait GroupReader {
    /// What `read_group` gives for each group.
    fn read_groups(
        &self,
        groups: &[&[&Location]],
        are_pieces: bool,
        options: TraceOptions,
        workers: &Workers<'_>,
    ) -> Result<Vec<Found>>;

    /// What `rows::read_text`, or the reader of tables, gives for each.
    fn read_stretches(
        &self,
        stretches: &[Stretch<'_>],
        wishes: &Wishes,
        workers: &Workers<'_>,
    ) -> Result<Vec<Portion>>;

    /// Takes over marks that refer to `names`.
    fn adopt(&self, portion: &mut Portion, names: &[String]) -> Result<()>;

    fn mark_names(&self) -> Vec<String>;
}
