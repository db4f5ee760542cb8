//! Notices damage that shows only once a table's rows are decoded.

use std::sync::{Arc, Mutex, OnceLock};

use arrow_schema::Schema;
use markov_base::parallel::lock;
use markov_base::{Fault, Result, Workers};
use markov_tables::{Lazy, Part, Table};

pub type FirstFault = Arc<Watch>;

#[derive(Default)]
pub struct Watch {
    fault: OnceLock<Fault>,
    /// The columns that the latest reading is after.
    wanted: Mutex<Option<Vec<usize>>>,
}

impl Watch {
    pub fn get(&self) -> Option<&Fault> {
        self.fault.get()
    }

    pub fn set(&self, fault: Fault) {
        _ = self.fault.set(fault);
    }

    pub fn want(&self, columns: &[usize]) {
        *lock(&self.wanted) = Some(columns.to_vec());
    }

    /// Decodes what is wanted of the table that this watches, only to see whether that can be done.
    pub fn try_out(&self, table: &dyn Table, workers: &Workers<'_>) -> Result<()> {
        let Some(columns) = lock(&self.wanted).clone() else { return Ok(()) };
        let tried = table.parts(&columns).and_then(|mut parts| {
            parts.try_for_each(|part| {
                part?.batches.try_for_each(|it| it.and_then(|_| workers.checkpoint()))
            })
        });
        tried.or_else(|fault| if fault.is_in_the_data() { Ok(()) } else { Err(fault) })
    }
}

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
        result.inspect_err(|error| self.damage.set(error.clone()))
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
