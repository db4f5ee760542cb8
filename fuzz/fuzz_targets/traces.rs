//! Any bytes are read, skipped or left alone: never an error, and never two of these by mistake.

#![no_main]

use std::path::Path;

use markov_traces::{TraceOptions, signs::Signs};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = TraceOptions { outputs: true, details: true, ..TraceOptions::default() };
    let read = markov_traces::parse(Path::new("input"), bytes, options).unwrap();
    let calls: usize = read.events.iter().map(|batch| batch.num_rows()).sum();
    assert!(calls == 0 || read.runs.num_rows() > 0);
    assert!(read.unclaimed.is_empty() || read.runs.num_rows() + read.skipped.len() == 0);

    let signs = Signs::new("", &String::from_utf8_lossy(bytes), true, None);
    assert!(signs.signature.is_some());
});
