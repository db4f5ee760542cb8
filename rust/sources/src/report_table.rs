//! A SWE-bench report that the user gave as the runs table.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, StringArray};
use markov_base::{Fault, Kind, Result, Workers};
use markov_tables::columns::Column;
use markov_tables::{MemoryTable, Table};
use markov_traces as traces;

use crate::input::Input;
use crate::role::Holds;
use crate::walk::Listed;

/// `None` for any other file. `sources` give the tasks that a list of passes leaves out.
pub fn report_table(
    file: &Listed,
    sources: &[Input],
    workers: &Workers<'_>,
) -> Result<Option<Box<dyn Table>>> {
    let Some((passed, others_failed)) = traces::task_verdicts(&file.path, workers)? else {
        return Ok(None);
    };
    let mut tasks = Vec::new();
    for input in sources.iter().filter(|input| input.holds == Holds::TraceRuns) {
        tasks.extend(input.texts(Column::TaskId)?.into_iter().flatten());
    }
    let rows: BTreeMap<_, _> = match tasks.is_empty() {
        true => passed.into_iter().collect(),
        false => (tasks.into_iter())
            .filter_map(|task| {
                let verdict = passed.get(&task).copied().or(others_failed.then_some(false))?;
                Some((task, verdict))
            })
            .collect(),
    };
    let columns: [(_, ArrayRef); 2] = [
        (Column::TaskId.name(), Arc::new(StringArray::from_iter_values(rows.keys()))),
        (Column::Passed.name(), Arc::new(rows.values().copied().collect::<BooleanArray>())),
    ];
    let batch = RecordBatch::try_from_iter(columns).map_err(|e| Fault::new(Kind::Input, e))?;
    Ok(Some(Box::new(MemoryTable::new(
        file.path.display().to_string(),
        batch.schema(),
        vec![batch],
    ))))
}
