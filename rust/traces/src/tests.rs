//! Damage of every shape, and what fuzzing has found.

mod mutation;
mod recognition;
mod samples;

use std::path::Path;

use arrow_array::RecordBatch;
use markov_base::{Fault, Place};

use crate::read::{Traces, parse};
use crate::run::TraceOptions;

const OPTIONS: TraceOptions = TraceOptions { outputs: true, details: true, words: true };

fn parsed(bytes: &[u8]) -> Traces {
    parse(Path::new("input"), bytes, OPTIONS).unwrap()
}

fn calls(traces: &Traces) -> usize {
    traces.events.iter().map(RecordBatch::num_rows).sum()
}

#[test]
fn a_cut_line_is_reported_and_the_lines_before_it_are_kept() {
    let line = br#"{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Read"}]}}"#;
    for length in 1..line.len() {
        let traces = parsed(&[line, &b"\n"[..], &line[..length]].concat());
        let places: Vec<_> = traces.skipped.iter().map(Fault::place).collect();
        assert_eq!((calls(&traces), places), (1, vec![Some(&Place::Line(2))]), "{length}");
    }
}
