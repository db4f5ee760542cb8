//! One of the further columns of the runs, without the cost of the whole table.

use arrow_array::ArrayRef;
use markov_tables::cells;
use markov_tables::labels::Labeler;
use markov_tables::text_column::TextColumn;

use crate::archive::Archive;
use crate::runs::Labels;
use crate::starts::instants;

/// Each gives `None` if no table has the column, or if it holds something of another kind.
impl Archive {
    /// NaN where unknown. True is 1.
    pub fn stated_numbers(&self, name: &str) -> Option<Vec<f64>> {
        let mut numbers = Vec::new();
        cells::numbers(&self.stated(name)?, &mut numbers).ok().map(|()| numbers)
    }

    pub fn stated_labels(&self, name: &str) -> Option<Labels> {
        let (mut labeler, mut of_run) = (Labeler::default(), Vec::new());
        labeler.label(&TextColumn::new(&self.stated(name)?).ok()?, 0..self.runs.len(), &mut of_run);
        Some(Labels { names: labeler.names().clone(), of_run })
    }

    pub fn stated_times(&self, name: &str) -> Option<Vec<Option<i64>>> {
        self.stated(name).as_ref().map(instants)
    }

    fn stated(&self, name: &str) -> Option<ArrayRef> {
        self.run_column(name).ok().flatten()
    }
}
