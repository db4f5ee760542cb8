//! Says what was taken from the files around the traces, and how to choose otherwise.

use std::collections::{BTreeMap, BTreeSet};

use markov_traces::{Taken, Takings};

const MOST_NAMED: usize = 5;

fn runs(count: usize) -> String {
    format!("{count} run{}", if count == 1 { "" } else { "s" })
}

fn some_of(names: impl ExactSizeIterator<Item = impl ToString>) -> String {
    let more = names.len().saturating_sub(MOST_NAMED);
    let named = Vec::from_iter(names.take(MOST_NAMED).map(|name| name.to_string())).join(", ");
    if more > 0 { format!("{named} and {more} more") } else { named }
}

pub fn of_takings(takings: &Takings) -> Vec<String> {
    let (mut fields, mut notes) = (BTreeMap::<_, (usize, Vec<_>)>::new(), Vec::new());
    for (taken, &count) in takings {
        match taken {
            Taken::Field { column, field, file } => {
                let (total, origins) = fields.entry(column).or_default();
                *total += count;
                origins.push(format!("`{field}` in {file}"));
            }
            Taken::Spelling { kept, other } => notes.push(format!(
                "The model `{other}` of {} was taken for `{kept}`. NAME=PATH or --by folder keeps \
                 them apart.",
                runs(count)
            )),
            Taken::Bystander => notes.push(format!(
                "{count} trace(s) of a simulated user or a judge are not counted as runs."
            )),
        }
    }
    let of_field = |(column, (count, origins)): (&&str, (usize, Vec<String>))| {
        format!(
            "Took `{column}` for {} from {}. --column {column}=FIELD takes another field, and \
             --column {column}= none.",
            runs(count),
            some_of(origins.iter())
        )
    };
    fields.into_iter().map(of_field).chain(notes).collect()
}

pub fn of_tasks(count: usize, tasks: &BTreeSet<&str>) -> String {
    format!(
        "Took `task_id` for {} from the folders that repeat across variants: {}. --column task_id= turns \
         that off.",
        runs(count),
        some_of(tasks.iter())
    )
}

pub fn of_pooled(arms: &BTreeSet<&str>) -> String {
    format!(
        "The folders {} look like the variants of an experiment, since they hold runs of the same \
         tasks, but are pooled as one. Compare them with --by folder (by=\"folder\" in \
         Python).",
        some_of(arms.iter())
    )
}
