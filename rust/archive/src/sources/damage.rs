//! Leaves out a file whose damage shows only once its rows are decoded.

use std::sync::{Arc, OnceLock};

use arrow_schema::Schema;

use super::{Inputs, Skipped};
use markov_base::Result;
use markov_tables::{Lazy, Part, Table};

/// The message of the first error in decoding a table.
pub type Damage = Arc<OnceLock<String>>;

pub struct Watched {
    table: Box<dyn Table>,
    damage: Damage,
}

impl Watched {
    pub fn new(table: Box<dyn Table>) -> (Self, Damage) {
        let damage = Damage::default();
        (Self { table, damage: damage.clone() }, damage)
    }

    fn noted<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|error| _ = self.damage.set(error.to_string()))
    }
}

impl Table for Watched {
    fn name(&self) -> &str {
        self.table.name()
    }

    fn schema(&self) -> &Schema {
        self.table.schema()
    }

    fn rows(&self) -> Option<u64> {
        self.table.rows()
    }

    fn parts<'a>(&'a self, columns: &'a [usize]) -> Result<Lazy<'a, Part<'a>>> {
        Ok(Box::new(self.noted(self.table.parts(columns))?.map(|part| {
            let Part { first_row, batches } = self.noted(part)?;
            Ok(Part { first_row, batches: Box::new(batches.map(|batch| self.noted(batch))) })
        })))
    }

    fn warnings(&self) -> Vec<String> {
        self.table.warnings()
    }
}

impl Inputs {
    /// Runs `work`, and again without any damaged files that stopped it, while events remain.
    pub fn read<T>(mut self, work: impl Fn(&Self) -> Result<T>) -> Result<T> {
        loop {
            let error = match work(&self) {
                Err(error) if error.is_in_the_data() => error,
                done => return done,
            };
            let (damaged, sound): (Vec<_>, Vec<_>) =
                self.tables.into_iter().partition(|input| input.damage().is_some());
            let has_events = sound.iter().any(|input| input.holds.is_events());
            let can_repeat = sound.iter().all(|input| input.table.can_be_read_again());
            if damaged.is_empty() || !has_events || !can_repeat {
                return Err(error);
            }
            for input in &damaged {
                let message = input.damage().unwrap_or_default();
                self.report.skipped.push(Skipped::of_message(input.table.name(), message));
                input.kind().into_iter().for_each(|kind| self.report.remove_file(kind));
            }
            self.tables = sound;
        }
    }
}
