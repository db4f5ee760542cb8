//! Any bytes are a command, and a batch gives it the same state as a single call does.
//! Every call has a program.

#![no_main]

use std::cell::RefCell;
use std::sync::LazyLock;

use markov_classify::{Calls, Classifier, Scratch};

static CODING: LazyLock<Classifier> = LazyLock::new(|| {
    let path = std::env::var("FUZZ_TAXONOMY").expect("fuzz/run sets FUZZ_TAXONOMY");
    Classifier::new(&std::fs::read_to_string(path).unwrap(), None).unwrap()
});

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

libfuzzer_sys::fuzz_target!(|command: &[u8]| {
    SCRATCH.with_borrow_mut(|scratch| {
        for tool in [&b"Bash"[..], b"exec"] {
            let alone = CODING.reason(tool, command, scratch, true).unwrap();
            let batch = CODING.begin().unwrap();
            let calls = Calls { tool_names: &[tool], tools: &[0], inputs: &[command] };
            let (mut states, mut traits) = ([0], [0]);
            batch.classify(&calls, scratch, &mut states, &mut traits).unwrap();
            assert_eq!(states[0], batch.vocabulary().code(&alone.state).unwrap());
            assert_eq!(traits[0], alone.traits);
        }
        for tool in [&b"Bash"[..], b"exec", b"Grep", b"str_replace_editor", b"apply_patch"] {
            assert!(!CODING.target(tool, command, scratch).program.is_empty());
        }
    });
});
