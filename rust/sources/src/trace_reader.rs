//! Hands the files of one variant to the reader of traces.

use markov_base::{Result, Workers};
use markov_tables::columns::{Column, Overrides};
use markov_traces::rows::{Job, Portion};
use markov_traces::{self as traces, Field, Fields, GroupReader, Traces};

use crate::walk::Listed;

pub struct TraceReader<'a> {
    pub job: Job<'a>,
    pub reader: Option<&'a dyn GroupReader>,
    /// The tables of trajectories, which have been read.
    pub tables: Vec<(&'a Listed, Portion)>,
}

impl TraceReader<'_> {
    pub fn read(&mut self, files: &[&Listed], workers: &Workers<'_>) -> Result<Traces> {
        let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
        let singled_out = files.iter().filter(|file| file.is_singled_out);
        let singled_out = singled_out.map(|file| (&*file.path, file.is_named)).collect();
        let variant = files.first().map(|file| &file.variant);
        let tables = self.tables.extract_if(.., |(file, _)| Some(&file.variant) == variant);
        let tables = tables.map(|(file, rows)| (&*file.path, rows)).collect();
        traces::read(&paths, tables, &singled_out, self.job, self.reader, workers)
    }
}

pub fn fields(columns: &Overrides) -> Fields {
    let field = |column| match columns.headers().find(|(chosen, _)| *chosen == column) {
        Some((_, name)) => Field::Named(name.into()),
        None if columns.ignores(column) => Field::Unread,
        None => Field::Usual,
    };
    let [passed, score, task] = [Column::Passed, Column::Score, Column::TaskId].map(field);
    Fields { passed, score, task }
}
