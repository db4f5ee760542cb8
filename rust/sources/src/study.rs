//! Tells the runs table from the tables that lie beside it, and look like one.
//!
//! A study may also save a row for each criterion of a run, and a row for each batch of runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_schema::DataType;
use hashbrown::{HashMap, HashSet};
use markov_base::{Fault, Kind, Result, Workers};
use markov_tables::MemoryTable;
use markov_tables::columns::{Column, Overrides};

use crate::account::Account;
use crate::input::Input;
use crate::role::Holds;
use crate::walk::Listed;
use crate::whole::in_one_batch;

const OF_CRITERIA: [&str; 5] =
    ["criterion_name", "criterion", "judge_name", "check_name", "rubric_item"];
const OF_BATCHES: [&str; 2] = ["pass_rate", "item_count"];

struct Survey {
    /// Its position among the tables.
    at: usize,
    headers: Vec<String>,
    has_verdicts: bool,
    has_tasks: bool,
    /// It has several rows for one run, or may have.
    is_finer: bool,
    /// Its headers say that it sums up runs.
    is_summary: bool,
    /// Some run id goes with several tasks.
    shares_ids: bool,
}

impl Survey {
    fn of(at: usize, input: &Input, columns: &Overrides) -> Result<Self> {
        let mapping = input.mapping(columns);
        let has_any = |names: &[&str]| names.iter().any(|name| mapping.find(name).is_some());
        let (mut rows, mut runs) = (0, HashSet::new());
        input.each_key(columns, |key| {
            rows += 1;
            runs.insert(key.map(|part| part.map(str::to_owned)));
        })?;
        let ids: HashSet<_> = runs.iter().map(|[id, variant, _]| (id, variant)).collect();
        Ok(Self {
            at,
            headers: input.shape().0,
            has_verdicts: mapping.has(Column::Passed),
            has_tasks: mapping.has(Column::TaskId),
            is_finer: runs.len() < rows || has_any(&OF_CRITERIA),
            is_summary: has_any(&OF_BATCHES),
            shares_ids: mapping.has(Column::RunId) && ids.len() < runs.len(),
        })
    }
}

/// Leaves out such tables where another in their folder has a verdict for each run, and says so.
pub fn sort_out(
    tables: &mut Vec<(&Listed, Input)>,
    columns: &Overrides,
    account: &mut Account,
    workers: &Workers<'_>,
) -> Result<()> {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for (at, (file, _)) in tables.iter().enumerate().filter(|it| it.1.1.holds == Holds::Runs) {
        folders.entry((file.path.parent(), file.variant.clone())).or_default().push(at);
    }
    let (mut left_out, mut widened) = (Vec::new(), Vec::new());
    for beside in folders.into_values() {
        let input = |at: usize| &tables[at].1;
        if beside.iter().all(|&at| input(at).shape().0 == input(beside[0]).shape().0) {
            continue;
        }
        let surveys = match workers.map(beside, |at| Survey::of(at, input(at), columns)) {
            // Damage is listed when the table is read.
            Err(fault) if fault.is_in_the_data() => continue,
            surveys => surveys?,
        };
        let Some(main) = surveys.iter().find(|it| it.has_verdicts && !it.is_finer) else {
            continue;
        };
        for other in surveys.iter().filter(|other| other.headers != main.headers) {
            let is_coarser =
                main.has_tasks && !other.has_tasks && (main.shares_ids || other.is_summary);
            let [name, source] = [other, main].map(|it| input(it.at).table.name());
            if is_coarser && !other.has_verdicts {
                account.notes.push(format!("{name} has a row for each batch of runs. Only its text, such as the model, is added to {source}."));
                widened.push((main.at, other.at));
            } else if other.is_finer {
                account.notes.push(format!("{name} has several rows for a run, so it is no runs table. The verdicts are those of {source}."));
            } else {
                continue;
            }
            left_out.push(other.at);
        }
    }
    for (main, batches) in widened {
        if let Some(wider) = with_text_of(&tables[main].1, &tables[batches].1, columns, workers)? {
            tables[main].1 = wider;
        }
    }
    let mut positions = 0..;
    tables.retain(|_| positions.next().is_some_and(|at| !left_out.contains(&at)));
    Ok(())
}

/// `runs` with the columns of text that only `batches` has. `None` if there are none.
fn with_text_of(
    runs: &Input,
    batches: &Input,
    columns: &Overrides,
    workers: &Workers<'_>,
) -> Result<Option<Input>> {
    let (own, theirs) = (runs.mapping(columns), batches.mapping(columns));
    let fields = batches.table.schema().fields().iter().enumerate();
    let added = Vec::from_iter(fields.filter(|(at, field)| {
        let is_free = theirs.column_at(*at).is_none_or(|it| it == Column::Variant && !own.has(it));
        let is_text =
            field.data_type().is_string() || matches!(field.data_type(), DataType::Dictionary(..));
        is_free && is_text && own.find(field.name()).is_none()
    }));
    if added.is_empty() {
        return Ok(None);
    }
    let by_variant = own.has(Column::Variant) && theirs.has(Column::Variant);
    let batch_of = |[id, variant, _]: [Option<&str>; 3]| {
        [id, variant.filter(|_| by_variant)].map(|it| it.map(str::to_owned))
    };
    let (mut rows, mut next, mut matches) = (HashMap::new(), 0.., Vec::new());
    batches.each_key(columns, |key| _ = rows.insert(batch_of(key), next.next()))?;
    runs.each_key(columns, |key| matches.push(rows.get(&batch_of(key)).copied().flatten()))?;

    let table = in_one_batch(&*runs.table, workers)?;
    let names = table.schema_ref().fields().iter().map(|field| field.name());
    let mut all: Vec<(_, ArrayRef)> = names.zip(table.columns().to_vec()).collect();
    for (at, field) in added {
        let texts = batches.texts_at(at)?;
        let values = matches.iter().map(|&row: &Option<usize>| texts[row?].as_deref());
        all.push((field.name(), Arc::new(StringArray::from_iter(values))));
    }
    let wider = RecordBatch::try_from_iter(all).map_err(|error| Fault::new(Kind::Input, error))?;
    let table = MemoryTable::new(runs.table.name(), wider.schema(), vec![wider]);
    Ok(Some(Input::new(Box::new(table), Holds::Runs, runs.constants.clone(), runs.variant.clone())))
}
