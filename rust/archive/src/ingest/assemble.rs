//! Closes a full ledger: into an archive, or into counts.

use std::sync::Arc;

use arrow_array::new_empty_array;

use super::arrange::arrange;
use super::ledger::Ledger;
use super::plan::{Label, Source};
use super::{Keep, Options};
use crate::archive::kept::{Kept, Piece};
use crate::archive::{Archive, Details, Groups, Labels, Runs, Subagent};
use crate::count::{Counts, START, Tally};
use crate::sources::{Holds, Inputs, Report};
use markov_base::{Result, Workers};
use markov_classify::Classification;
use markov_tables::columns::Column;
use markov_tables::labels::{NO_LABEL, Strings};

pub fn counts(
    ledger: &Ledger<'_>,
    mut tally: Tally,
    inputs: &Inputs,
    classification: &Classification<'_>,
) -> (Counts, Report) {
    let mut last_states = vec![START; ledger.facts.len()];
    for lane in ledger.lanes.iter().filter(|lane| !lane.is_subagent) {
        last_states[lane.run as usize] = lane.last_state;
    }
    let (group, ending) = (ledger.plan.group, ledger.facts.endings());
    for run in ledger.runs() {
        let group = group.map_or(NO_LABEL, |label| ledger.facts.label(label, run));
        tally.add_end(group, last_states[run as usize], ending(run).1);
    }
    let (states, codes) = order_states(ledger, classification, &tally.states_seen());
    let names = group_names(ledger);
    (tally.into_counts(states, &codes, &names), report(ledger, inputs))
}

pub fn archive(
    mut ledger: Ledger<'_>,
    inputs: &Inputs,
    options: &Options<'_>,
    classification: &Classification<'_>,
    workers: &Workers<'_>,
) -> Result<(Archive, Report)> {
    let arrangement = arrange(&mut ledger, workers)?;
    let mut report = report(&ledger, inputs);
    let mut events = std::mem::take(&mut ledger.events);
    events.fill_gaps();
    let mut seen = vec![false; classification.vocabulary().names().len()];
    events.states.iter().for_each(|&state| seen[usize::from(state)] = true);
    let (states, codes) = order_states(&ledger, classification, &seen);
    events.rearrange(arrangement.arrivals.as_deref(), &codes, workers)?;

    let kept: Vec<u32> = ledger.runs().collect();
    let mut positions = vec![0; ledger.facts.len()];
    kept.iter().zip(0..).for_each(|(&run, position)| positions[run as usize] = position);
    let span = |lane: usize| arrangement.starts[lane]..arrangement.starts[lane + 1];
    let mut spans = vec![0..0; kept.len()];
    for (number, lane) in ledger.lanes.iter().enumerate().filter(|(_, lane)| !lane.is_subagent) {
        spans[positions[lane.run as usize] as usize] = span(number);
    }
    let facts = &ledger.facts;
    let mut subagents: Vec<_> = (ledger.agents.iter())
        .map(|&(lane, agent)| Subagent {
            run: positions[ledger.lanes[lane as usize].run as usize],
            name: facts.names[Label::Agent as usize].names().string(agent as usize),
            span: span(lane as usize),
        })
        .collect();
    subagents.sort_by_key(|subagent| subagent.run);

    let labels = |label: Label| Labels {
        names: facts.names[label as usize].names().clone(),
        of_run: kept.iter().map(|&run| facts.label(label, run)).collect(),
    };
    let mut ids = Strings::default();
    kept.iter().for_each(|&run| ids.push(facts.id(run)));
    let (limited, ends) = kept.iter().copied().map(facts.endings()).unzip();
    let mut number = |column| facts.number(column, &kept, &mut report.warnings);
    let grouped =
        ledger.plan.group.map_or_else(|| vec![NO_LABEL; kept.len()], |label| labels(label).of_run);
    let groups = Groups::new(&group_names(&ledger), &grouped);
    let by = options.by.clone().filter(|_| ledger.plan.group == Some(Label::By));
    let runs = Runs {
        ids,
        spans,
        subagents,
        variants: labels(Label::Variant),
        tasks: labels(Label::Task),
        exit_statuses: labels(Label::ExitStatus),
        ends,
        limited,
        scores: number(Column::Score),
        costs: number(Column::CostUsd),
        input_tokens: number(Column::InputTokens),
        output_tokens: number(Column::OutputTokens),
        by: by.map(|name| (name, labels(Label::By))),
        others: Vec::from(std::mem::take(&mut ledger.described).map(|described| {
            let row =
                |&run: &u32| described.rows.get(run as usize).copied().unwrap_or(Kept::NO_ROW);
            let rows = kept.iter().map(row).collect();
            (described.kept, rows)
        })),
    };
    let details = (ledger.plan.keep == Keep::Details).then(|| {
        if ledger.details.rows() == 0 {
            let sources = ledger.plan.holding(Holds::is_events);
            sources.for_each(|source| ledger.details.push(no_rows_of(source)));
        }
        let origins = ledger.origins.iter().map(|it| (it.first_arrival, it.source, it.first_row));
        let tables = ledger.plan.sources.iter().map(|source| &source.input.table);
        let tables = tables.map(|table| (table.name().to_owned(), table.places()));
        let kept = std::mem::take(&mut ledger.details);
        Arc::new(Details::new(kept, arrangement.arrivals, origins, tables))
    });
    let (events, runs) = (Arc::new(events), Arc::new(runs));
    Ok((Archive { states, events, runs, groups, details }, report))
}

/// Without any event, this still gives the archive the table's columns.
fn no_rows_of(source: &Source<'_>) -> Piece {
    let columns = source.kept.iter().map(|(name, position)| {
        let declared = source.declared_type(*position);
        let empty = new_empty_array(&declared);
        (name.clone(), declared, empty)
    });
    Piece::new(0, columns)
}

/// The archive's states and, for each code of the vocabulary, its position among them.
///
/// A taxonomy's own states come first, even those that never occur; others follow by name.
fn order_states(
    ledger: &Ledger<'_>,
    classification: &Classification<'_>,
    seen: &[bool],
) -> (Vec<String>, Vec<u16>) {
    let vocabulary = classification.vocabulary();
    let (names, declared) = (vocabulary.names(), vocabulary.declared());
    let classified = ledger.plan.sources.iter().any(|source| source.classifies);
    let is_listed =
        |&code: &usize| seen.get(code) == Some(&true) || (classified && code < declared);
    let mut order: Vec<_> = (0..names.len()).filter(is_listed).collect();
    order.sort_by_key(|&code| (code.min(declared), &names[code]));
    let mut codes = vec![0; names.len()];
    order.iter().zip(0..).for_each(|(&code, position)| codes[code] = position);
    (order.iter().map(|&code| names[code].clone()).collect(), codes)
}

fn group_names(ledger: &Ledger<'_>) -> Vec<String> {
    let Some(label) = ledger.plan.group else { return vec![Groups::EVERYTHING.to_owned()] };
    Groups::names(ledger.facts.names[label as usize].names(), label == Label::Variant)
}

fn report(ledger: &Ledger<'_>, inputs: &Inputs) -> Report {
    let (plan, mut report) = (ledger.plan, inputs.report.clone());
    report.columns = plan.renamed_columns().into_iter().collect();
    report.classified = plan.sources.iter().any(|source| source.classifies);
    report.subagent_steps = ledger.subagent_steps;
    let warnings = &mut report.warnings;
    warnings.extend(plan.sources.iter().flat_map(|source| source.input.table.warnings()));
    warnings.extend(plan.warnings.iter().cloned());

    let (unlisted, example) = &ledger.unlisted;
    let only_traces_are_unlisted =
        !inputs.has_chosen_runs && plan.holding(|h| h == Holds::TraceRuns).count() > 0;
    if *unlisted > 0 && plan.runs_tables().count() > 0 && !only_traces_are_unlisted {
        warnings.push(format!(
            "{unlisted} run(s) have no row in the runs table (joined on {}), such as {example}. \
             They are kept, without what that table would say of them.",
            plan.join_names()
        ));
    }
    let unclaimed = ledger.claimed.iter().filter(|&&claimed| !claimed).count();
    if unclaimed > 0 && !plan.joins_on_id {
        warnings.push(format!(
            "{unclaimed} row(s) of the runs table match no run on {} and, having no run_id, were \
             left out.",
            plan.join_names()
        ));
    } else if unclaimed > 0 && (*unlisted > 0 || unclaimed * 2 > ledger.claimed.len()) {
        warnings.push(format!(
            "{unclaimed} of the {} runs in the runs table have no events and count with length 0. \
             If they had calls, check that every events file was given and that the ids match.",
            ledger.claimed.len()
        ));
    }
    if ledger.repeated_rows > 0 {
        warnings.push(format!(
            "{} row(s) of the runs table repeat an earlier row's run; each run counts once.",
            ledger.repeated_rows
        ));
    }
    if ledger.subagent_steps > 0 && ledger.subagent_steps == ledger.steps {
        warnings.push(
            "Every event has an agent_id, so all are sub-agents' steps and the chains are empty. \
             Leave agent_id null for the main agent, or ignore it with --column agent_id= \
             (columns={'agent_id': None})."
                .into(),
        );
    }
    report
}
