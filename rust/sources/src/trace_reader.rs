//! Hands the files of one variant to the reader of traces.

use markov_base::{Result, Workers};
use markov_tables::columns::{Column, Overrides};
use markov_traces::{self as traces, Field, Fields, GroupReader, TraceOptions, Traces};

use crate::walk::Listed;

pub struct TraceReader<'a> {
    pub options: TraceOptions,
    pub columns: &'a Overrides,
    pub reader: Option<&'a dyn GroupReader>,
}

impl TraceReader<'_> {
    pub fn read(&mut self, files: &[&Listed], workers: &Workers<'_>) -> Result<Traces> {
        let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
        let singled_out = files.iter().filter(|file| file.is_singled_out);
        let singled_out = singled_out.map(|file| (&*file.path, file.is_named)).collect();
        let around = traces::Surroundings { fields: fields(self.columns), singled_out };
        traces::read(&paths, &around, self.options, self.reader, workers)
    }
}

fn fields(columns: &Overrides) -> Fields {
    let field = |column| match columns.headers().find(|(chosen, _)| *chosen == column) {
        Some((_, name)) => Field::Named(name.into()),
        None if columns.ignores(column) => Field::Unread,
        None => Field::Usual,
    };
    let [passed, score, task] = [Column::Passed, Column::Score, Column::TaskId].map(field);
    Fields { passed, score, task }
}
