//! What is kept of a call's output: whether it shows a failed check, a signature and a hash.

mod mask;
mod patterns;
pub(super) mod scripts;
mod telling;

use std::borrow::Cow;
use std::sync::LazyLock;

use markov_calls::Outcome;
use markov_calls::outputs::{ASIDE, NOTHING, OPEN_ENDED, marked};
use markov_json::Json;
use regex_automata::meta::Regex;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use self::patterns::{LineKinds, compile};
use super::{steady, tally};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signs {
    /// The output is that of a failed test or build, whatever the exit code. It only means
    /// something for a call that is a check: `cat build.log` prints the same words.
    pub check_failed: bool,
    /// The line that says what went wrong, without what varies. `None` if nothing failed, or no
    /// line tells this failure from others.
    pub signature: Option<String>,
    /// Of the arguments and the output, with timings, addresses and the like left out. It may
    /// bear one of the marks of [`markov_calls::outputs`].
    pub hash: u64,
    /// The output itself, kept only when one run is read to be shown.
    #[serde(skip)]
    pub text: Option<Box<str>>,
}

/// What a call printed. Most outputs are only searched and hashed, which needs no decoding.
#[derive(Clone, Copy)]
pub enum Output<'a> {
    Text(&'a str),
    /// A string or a list of blocks.
    Json(Json<'a>),
}

impl<'a> From<&'a str> for Output<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<Json<'a>> for Output<'a> {
    fn from(json: Json<'a>) -> Self {
        Self::Json(json)
    }
}

impl<'a> Output<'a> {
    fn as_written(self) -> &'a [u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Json(json) => json.raw(),
        }
    }

    /// How many characters the model was given.
    pub fn chars(self) -> u32 {
        match self {
            Self::Text(text) => text.chars().count() as u32,
            Self::Json(json) => json.content_chars() as u32,
        }
    }

    /// Whether it is blank, or is how tools say that they have found nothing.
    pub fn shows_nothing(self) -> bool {
        let written = self.as_written();
        let may_be = written.first().is_none_or(|first| b"[({\\ \t\r\neEfFnN".contains(first));
        may_be && written.len() < 400 && NONE_FOUND.is_match(&*self.decoded())
    }

    /// Whether it starts as the answer of a tool that fails without raising a flag.
    fn reports_error(self) -> bool {
        let written = self.as_written();
        written.first().is_some_and(|first| b"{[EM".contains(first)) && REPORT.is_match(written)
    }

    pub(crate) fn decoded(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Json(json) => json.content(),
        }
    }
}

static NONE_FOUND: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i-u)^\s*(exit code 1\s*)?((\[\]|\{\}|\(.*no (output|content)\))?\s*$|(found 0|no) (matches|files|results|matching)\b)";
    compile(&[pattern])
});

/// The text may still have JSON's escapes, and be the first of a list of blocks.
static REPORT: LazyLock<Regex> = LazyLock::new(|| {
    let block = r#"(\[\s*\{\s*("type":\s*"text",\s*)?"text":\s*")?"#;
    let as_json = r#"\{(\s|\\n)*\\?"error\\?":\s*(\\?"\w|\{(\s|\\n)*\\?")"#;
    compile(&[format!("^{block}(MCP error |Error (executing|calling) |{as_json})")])
});

impl Signs {
    /// For a single call whose whole arguments are `input`.
    pub fn new(input: &str, output: &str, is_error: bool, exit_code: Option<i32>) -> Self {
        Self::of_call(markov_calls::hash(&[input.as_bytes()]), output.into(), is_error, exit_code)
    }

    pub(super) fn of_call(
        arguments: u64,
        output: Output<'_>,
        is_error: bool,
        code: Option<i32>,
    ) -> Self {
        let hash = steady::hash(arguments, output.as_written());
        // Some formats call any command that ran a success, whatever its exit code.
        let exited_badly = !is_error && code.is_some_and(|code| code > 0);
        let written = output.as_written();
        let has_failed = is_error || exited_badly || code.is_none() && output.reports_error();
        if !has_failed && !KEYWORD.is_match(written) && !tally::may_be_in(written) {
            return Self { check_failed: false, signature: None, hash, text: None };
        }
        let text = output.decoded();
        let text = without_colours(&text);
        let check_failed = exited_badly || shows_failure(&text);
        let is_signed = (has_failed || check_failed) && !output.shows_nothing();
        let signature = is_signed.then(|| telling::of_program(&text)).flatten();
        Self { check_failed, signature, hash, text: None }
    }

    /// The text of a file is neither a report nor volatile.
    pub(super) fn of_file_tool(arguments: u64, output: Output<'_>, is_error: bool) -> Self {
        let is_signed = is_error && !output.shows_nothing();
        let signature = is_signed.then(|| telling::of_complaint(&output.decoded())).flatten();
        let hash = xxh3_64_with_seed(output.as_written(), arguments);
        Self { check_failed: false, signature, hash, text: None }
    }

    /// Marks the hash of an output that is empty, or is a script's and gives no verdict.
    pub(super) fn marked(mut self, output: Output<'_>, is_script: bool) -> Self {
        if output.shows_nothing() {
            self.hash = marked(self.hash, NOTHING);
        } else if is_script && !self.check_failed && !scripts::reports_success(output.as_written())
        {
            self.hash = marked(self.hash, OPEN_ENDED);
        }
        self
    }

    /// Marks the answer to an edit that leaves the program's work alone.
    pub(super) fn set_aside(&mut self) {
        self.hash = marked(self.hash, ASIDE);
    }

    /// Takes in how the call ended, where a format knows more than its error flag says.
    pub(super) fn conclude(&mut self, outcome: Outcome, output: Output<'_>) {
        let complaint = || telling::of_complaint(&output.decoded());
        self.signature = match outcome {
            Outcome::Timeout => Some(telling::TIMED_OUT.into()),
            Outcome::Refused | Outcome::Cancelled => complaint(),
            Outcome::Failed => self.signature.take().or_else(complaint),
            Outcome::Empty => {
                self.hash = marked(self.hash, NOTHING);
                None
            }
            Outcome::Ok | Outcome::Unanswered => return,
        };
    }
}

#[derive(Clone, Copy)]
enum Says {
    /// A tool's own statement that the check failed.
    Failed,
    /// Something went wrong, which a passing test may print too.
    Cause,
    Passed,
}

/// Each is matched from the start of a line. The first that matches counts.
const LINES: &[(Says, &str)] = &[
    // pytest, jest, vitest, mocha, RSpec, PHPUnit, ctest, dotnet, sympy
    (Says::Failed, r"[=\s]*(\d+ \w+, )*[1-9]\d* (failed|errors?)(, \d+ \w+)*( in \d.*|[=\s]*$)"),
    (Says::Failed, r"\s*(Tests?|Test Suites|Test Files):?\s.*\b[1-9]\d* failed"),
    (Says::Failed, r"\s*[1-9]\d* (failing|failed)\s*$|# fail +[1-9]|Failed! |FAILURES!|ERRORS!"),
    (Says::Failed, r"\d+ (examples?|runs|tests?), .*\b[1-9]\d* (failures?|errors?)"),
    (Says::Failed, r".*tests (finished:|passed,) .*\b[1-9]\d* (failed|exceptions|tests failed)"),
    (Says::Failed, r"[=_!\s]*(Interrupted: \d+ errors?|(FAILURES|ERRORS) =|ERROR collecting )"),
    // unittest, cargo, go, Maven, Gradle, make, npm, linters
    (Says::Failed, r"FAILED \((failures|errors|unexpected)|test result: FAILED|FAIL(\s|$)"),
    (Says::Failed, r"(\[\w+\] )?(BUILD FAIL|Build FAILED|FAILURE: Build failed|COMPILATION ERROR)"),
    (Says::Failed, r"(\[\w+\] )?Tests run: .*(Failures|Errors): [1-9]|\[ERROR\] Failed to execute"),
    (Says::Failed, r"error: (could not compile|test failed|aborting due)|g?make\S*: \*\*\* "),
    (Says::Failed, r"npm (ERR!|error) |Found [1-9]\d* errors?( in |\.?\s*$)|.* problems? \([1-9]"),
    (Says::Failed, r"(\[\S+\] )?ERROR task failed|task: Failed to run|error: [Rr]ecipe .* failed"),
    (Says::Failed, r"Test summary: total: \d+[,;] failed: [1-9]"),
    // Exceptions, assertions and compilers
    (Says::Cause, r"(E\s+|Caused by: |Uncaught )?[\w.$]*(Error|Exception)( \[\w+\])?(:|\s*$)"),
    (Says::Cause, r"(FAILED|ERROR) \S+(::|\.py)|(FAIL|ERROR): \w+ \(|\s*--- FAIL: |\S+ FAILED\b"),
    (Says::Cause, r"Traceback \(most recent|Exception in thread |thread '.*panicked at|panic: "),
    (Says::Cause, r"(fatal )?error(\[\w+\])?: |\S+[:(]\d+\S* (- )?(fatal )?error\b|\[ERROR\] \S+:"),
    (Says::Cause, r"test \S+ \.\.\. FAILED|Segmentation fault|\S+: No module named "),
    (Says::Cause, r"\S+: (line \d+: )?\S+: (command )?not found|ERROR: (file or directory )?not f"),
    (Says::Passed, r"[=\s]*\d+ passed|OK( \(.*)?\s*$|test result: ok|(\[INFO\] )?BUILD SUCCESS"),
    (Says::Passed, r"\s*(Tests:?\s.*\d+ passed|\d+ passing)"),
];

/// Every line of trouble above holds one of these, and a search for them is many times quicker.
/// A word under four bytes would slow that search severalfold.
const KEYWORDS: &str =
    r"FAIL|fail|Fail|rror|ERRO|ERR!|xception|Traceback|panic|Segm|not found|No module|\*\*\* ";

static KEYWORD: LazyLock<Regex> = LazyLock::new(|| compile(&[KEYWORDS]));
static LINE: LazyLock<LineKinds<Says>> = LazyLock::new(|| LineKinds::new(LINES));

fn says(line: &str) -> Option<Says> {
    let tallied = || tally::failures(line).map(|n| if n > 0 { Says::Failed } else { Says::Passed });
    LINE.of(line).map(|found| found.0).or_else(tallied)
}

/// Whether a tool says that the check failed, or no word of a pass follows the last trouble.
fn shows_failure(output: &str) -> bool {
    let (mut after_cause, mut rest) = (None, output);
    while let Some(keyword) = KEYWORD.find(rest) {
        let start = rest[..keyword.start()].rfind('\n').map_or(0, |newline| newline + 1);
        let (line, after) = rest[start..].split_once('\n').unwrap_or((&rest[start..], ""));
        match says(line) {
            Some(Says::Failed) => return true,
            Some(Says::Cause) => after_cause = Some(after),
            Some(Says::Passed) | None => {}
        }
        rest = after;
    }
    let passed = |line| matches!(says(line), Some(Says::Passed));
    tally::may_be_in(output.as_bytes()) && output.lines().any(|it| tally::failures(it) > Some(0))
        || after_cause.is_some_and(|after| !after.lines().any(passed))
}

fn without_colours(output: &str) -> Cow<'_, str> {
    if memchr::memchr(0x1B, output.as_bytes()).is_none() {
        return output.into();
    }
    let mut pieces = output.split("\x1b[");
    let first = pieces.next().unwrap_or_default();
    let texts = pieces.map(|piece| piece.split_once(char::is_alphabetic).map_or(piece, |p| p.1));
    std::iter::once(first).chain(texts).collect::<String>().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(output: &str) -> Signs {
        Signs::new("check", output, false, Some(0))
    }

    #[test]
    fn failed_checks_show_in_the_output() {
        for output in [
            "1 failed",
            "=== 2 failed, 10 passed, 1 warning in 0.12s ===\n",
            "\x1b[31m\x1b[1m1 failed\x1b[0m, \x1b[32m3 passed\x1b[0m in 1s\r\n",
            "3 passed, 1 error in 0.3s",
            "FAILED tests/t.py::test_a - assert 1 == 2",
            "Ran 4 tests in 0.1s\n\nFAILED (failures=1)\n",
            "Traceback (most recent call last):\n  File \"x.py\", line 1\nKeyError: 'a'",
            "[INFO] BUILD FAILURE",
            "[ERROR] Tests run: 5, Failures: 0, Errors: 2, Skipped: 0",
            "BUILD FAILED in 3s",
            "error[E0308]: mismatched types",
            "test result: FAILED. 1 passed; 1 failed\ntest result: ok. 3 passed; 0 failed",
            "--- FAIL: TestA (0.00s)\nFAIL\tpkg\t0.1s",
            "Tests:       1 failed, 4 passed, 5 total",
            "  3 passing (9ms)\n  1 failing\n",
            "7 examples, 1 failure",
            "src/a.ts(3,1): error TS2304: Cannot find name 'x'.",
            "a.c:3:1: error: expected ';'",
            "make: *** [all] Error 1",
            "=== tests finished: 3 passed, 1 failed, in 0.2 seconds ===",
            "bash: line 1: pytest: command not found",
            "Fehler!      : Fehler:     2, erfolgreich:    11, übersprungen:     0, gesamt:    13",
            "Échoué!  - échec :     1, réussite :     3, ignorée(s) :     0, total :     4, durée",
            "Non superato! - Non superati:     1. Superati:     3. Ignorati:     1. Totale:     5.",
            "Не пройден!: не пройдено     1, пройдено     0, пропущено     0, всего     1",
            "失敗!   -失敗:     1、合格:     4、スキップ:     0、合計:     5、期間: 8 s - A.dll",
            "Test summary: total: 13, failed: 2, succeeded: 11, skipped: 0, duration: 1.2s",
        ] {
            assert!(of(output).check_failed, "{output}");
        }
    }

    #[test]
    fn talk_of_errors_is_no_failure() {
        for output in [
            "",
            "=== 10 passed, 2 xfailed in 0.12s ===",
            "tests/t.py::test_failed_login PASSED\ntest_error (a.B) ... ok",
            "test result: ok. 3 passed; 0 failed; 0 ignored",
            "[INFO] Tests run: 5, Failures: 0, Errors: 0\n[INFO] BUILD SUCCESS",
            "Traceback (most recent call last):\nValueError: logged\nRan 2 tests\n\nOK\n",
            "7 examples, 0 failures",
            "Found 0 errors.",
            "    raise ValueError('x')\nexcept KeyError:",
            "Retried 3 failed requests",
            "Correctas! - Con error:     0, Superado:     4, Omitido:     0, Total:     4",
            "System.IO.IOException: logged\nRéussi!  - échec : 0, réussite : 4, ignorée : 0, total : 4",
            "Done! added:  1, changed:  2, removed:  3, total:  6",
            "Ready! - port:  8080, workers:  4, queues:  2, retries:  3",
        ] {
            assert_eq!((of(output).check_failed, of(output).signature), (false, None), "{output}");
        }
    }

    #[test]
    fn an_error_without_a_flag_is_signed_and_an_empty_search_is_not() {
        let signature = |output, is_error| Signs::new("a", output, is_error, None).signature;
        assert_eq!(signature(r#"{"error": "No seat 12"}"#, false).unwrap(), "No seat N");
        assert_eq!(signature("MCP error -32602: No such label", false).unwrap(), "No such label");
        assert_eq!(signature(r#"{"error": null, "seat": 12}"#, false), None);
        assert_eq!(signature("No matches found", true), None);
    }

    #[test]
    fn the_hash_ignores_timings_but_not_counts() {
        let hash = |output| of(output).hash;
        let first = hash("12:00:01 <A at 0x7f00aa10> 2 failed in 0.12s (15 ms)");
        assert_eq!(first, hash("13:10:59 <A at 0x7f99bb20> 2 failed in 10.5s (7 ms)"));
        assert_ne!(first, hash("12:00:01 <A at 0x7f00aa10> 3 failed in 0.12s (15 ms)"));
        assert_ne!(hash("ok"), Signs::new("another", "ok", false, Some(0)).hash);
    }
}
