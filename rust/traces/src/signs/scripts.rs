//! Tells a script that leaves its output to be judged from a check that judges by itself.
//!
//! A test suite, a build or a linter that exits with 0 has passed. A script that prints an answer
//! exits with 0 whether or not the answer is right.

use std::sync::LazyLock;

use regex_automata::meta::Regex;

use super::patterns::{compile, head};

/// A script that comes to a conclusion states it last.
const TAIL_BYTES: usize = 400;

const SCRIPT: &str = r"(^|[\s;&(/])(python[\d.]*|node|tsx|ts-node|ruby|php|perl|lua|julia|Rscript|java|bash|sh|curl|(go|cargo|dotnet|deno|swift) run)(\s|$)|(^|[;&]\s*)\./|\brun \S+\.(py|[jt]s)\b";
/// Words by which a command is a build, a linter or a suite, whatever starts it.
const TASK: &str = r"(?i)python\S* -m |node_modules|gradlew|mvnw|[\s/](build\w*|\w*lint\w*|fmt|format|compile|configure|install|setup|ci)\b|\s(check|test|tests|verify)(\s|$)";
// An output may still have JSON's escapes, so `\n` starts a word too.
const SUITE: &str =
    r"\d passed|\d passing|\d, (0 )?fail| 0 fail|(^|\n|\\n)(OK\b|ok\s|PASS\b)|Ran \d+ test";
const GOOD: &str = r"(?i)(\b|\\n)(pass(ed|es)?|ok|success|succeeded|correct(ly)?|fixed|works|as expected|updated|applied|patched|modified|saved|written)\b|(?u:✓|✅)|\\u2713|\\u2705";
const BAD: &str =
    r"(?i)fail|false|mismatch|incorrect|wrong|error:|unexpected|\bnot (ok|fixed|correct)";
const DEBUGGING: &str = r#"([Pp]rint\w*!?|\.log|puts|echo|[Ww]rite\w*)[ (].{0,16}["'`]\W{0,4}(DEBUG|Debug)\b|dbg!\(|(#|//) Debug"#;

static PATTERNS: LazyLock<[Regex; 5]> =
    LazyLock::new(|| [SCRIPT, TASK, SUITE, GOOD, BAD].map(|pattern| compile(&[pattern])));

/// Lines between the first and the last are mostly a here-document.
pub fn is_run_by(command: &str) -> bool {
    let ([script, task, ..], mut lines) = (&*PATTERNS, command.trim_end().lines());
    let ends = [lines.next(), lines.next_back()].map(|line| head(line.unwrap_or_default()));
    ends.iter().any(|line| script.is_match(*line)) && !ends.iter().any(|line| task.is_match(*line))
}

/// Whether an edit's arguments print something for debugging. The check after it is run to read
/// that, and is no attempt at a fix.
pub fn prints_for_debugging(arguments: &[u8]) -> bool {
    static PRINT: LazyLock<Regex> = LazyLock::new(|| compile(&[DEBUGGING]));
    // This runs for every call, and a search for two bytes starts far sooner than a pattern's.
    let is_word = |at: usize| {
        matches!(arguments[at..].first_chunk(), Some(b"DEBUG" | b"Debug"))
            || arguments[..=at].ends_with(b"dbg!")
    };
    memchr::memchr2_iter(b'D', b'!', arguments).any(is_word) && PRINT.is_match(arguments)
}

/// Whether a script's output says that all is well.
pub fn reports_success(output: &[u8]) -> bool {
    let [_, _, suite, good, bad] = &*PATTERNS;
    let tail = &output[output.len().saturating_sub(TAIL_BYTES)..];
    good.is_match(tail) && !bad.is_match(tail) || suite.is_match(output)
}
