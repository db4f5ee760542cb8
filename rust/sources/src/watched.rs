//! Notices damage that shows only once a table's rows are decoded.

use std::sync::{Arc, OnceLock};

use arrow_schema::Schema;
use markov_base::{Fault, Result};
use markov_tables::{Lazy, Part, Table};

pub type FirstFault = Arc<OnceLock<Fault>>;

pub struct Watched {
    table: Box<dyn Table>,
    damage: FirstFault,
}

impl Watched {
    pub fn new(table: Box<dyn Table>) -> (Self, FirstFault) {
        let damage = FirstFault::default();
        (Self { table, damage: damage.clone() }, damage)
    }

    fn noted<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|error| _ = self.damage.set(error.clone()))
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
