//! Every reader, on every format's files.

use std::collections::BTreeSet;
use std::fs;

use super::OPTIONS;
use super::samples::{each_record, real, simulated};
use crate::formats::REGISTRY;
use crate::found::Found;
use crate::read::parse;

/// Where a later reader would take an earlier one's records, only the order tells them apart.
const ALIKE: &[(&str, &str)] = &[
    ("claude_code_stream", "claude_code_session"),
    ("qwen_code", "claude_code_session"),
    ("langsmith", "langchain_messages"),
];
/// Many formats hold messages or a verdict, so these come after them.
const LOOSE: &[&str] = &["openai_chat", crate::verdicts::FORMAT];
/// After their opening, these have plain messages.
const PLAIN_LATER: &[&str] = &["cline", "gemini_cli_stream"];

#[test]
fn no_reader_takes_another_formats_record() {
    let mut mistakes = BTreeSet::new();
    for file in simulated().into_iter().chain(real()) {
        let mut own = None;
        each_record(&fs::read(&file).unwrap(), |record| {
            let takers = REGISTRY.iter().filter(|entry| (entry.recognises)(record.json));
            let takers = Vec::from_iter(takers.map(|entry| entry.name));
            let Some(&first) = takers.first() else { return };
            // Any record may be the first, as in the tail of a file.
            let own = *own.get_or_insert(first);
            let is_told_apart = first == own || first == LOOSE[0] && PLAIN_LATER.contains(&own);
            let others = takers.into_iter().filter(|&name| name != own);
            let is_alike = |name| LOOSE.contains(&name) || ALIKE.contains(&(own, name));
            let wrong = others.filter(|&name| !is_alike(name) || !is_told_apart);
            mistakes.extend(wrong.map(|name| format!("{name} takes {own} in {}", file.display())));
        });
    }
    assert!(mistakes.is_empty(), "{mistakes:#?}");
}

#[test]
fn a_simulated_file_is_read_as_the_format_that_it_is_named_after() {
    let mut read = BTreeSet::new();
    for file in simulated() {
        for (format, _) in parse(&file, &fs::read(&file).unwrap(), OPTIONS).unwrap().formats {
            let mut names = file.iter().rev().take_while(|name| *name != "tests");
            let is_named_so = names.any(|name| name.to_string_lossy().starts_with(&format));
            assert!(is_named_so, "{} is read as {format}", file.display());
            read.insert(format);
        }
    }
    let untried = REGISTRY.iter().map(|entry| entry.name).filter(|name| !read.contains(*name));
    assert_eq!(Vec::from_iter(untried), ["markov_agent", crate::verdicts::FORMAT]);
}

#[test]
fn a_reader_survives_records_that_it_was_not_meant_for() {
    let files = Vec::from_iter(simulated().into_iter().map(|file| fs::read(file).unwrap()));
    for entry in REGISTRY {
        for bytes in &files {
            let (mut format, mut found) = ((entry.start)(), Found::new(OPTIONS));
            each_record(bytes, |record| format.read(record, &mut found));
            format.finish(&mut found);
            assert!(found.calls_mut().count() < bytes.len(), "{}", entry.name);
        }
    }
}

/// The commonest files are told by their first line, after few tests, and no line is tested again.
#[test]
fn claude_code_is_tried_before_nearly_all_others() {
    let position = REGISTRY.iter().position(|entry| entry.name == "claude_code_session").unwrap();
    assert!(position <= 2);
    assert!((REGISTRY[position].start)().has_other_records());
}
