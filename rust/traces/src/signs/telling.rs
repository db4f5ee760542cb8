//! Picks out of a failed call's output the words that say what went wrong.

use std::borrow::Cow;
use std::sync::LazyLock;

use markov_json::Document;
use regex_automata::meta::Regex;

use super::mask::masked;
use super::patterns::{LineKinds, Screened, compile, head, lines_of};
use crate::tally;

/// An output of no more lines than this is its own message.
const FEW_LINES: usize = 3;
const MESSAGE_LINES: usize = 16;
pub const TIMED_OUT: &str = "Command timed out";

/// From the most telling to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Timeout,
    Exception,
    /// A command or module that is not there.
    Missing,
    /// A compiler's or linter's message, after its place.
    Located,
    /// The same, with no place on its line.
    Coded,
    Assertion,
    FailedTest,
    /// It starts with a word such as `error:`.
    Labelled,
    /// A traceback goes on, so the next line that is not indented is its exception.
    Frame,
    Panic,
    /// A summary, a warning or a report of progress, whatever words it has.
    Noise,
}

const LINES: &[(Kind, &str)] = &[
    (Kind::Timeout, r"Command timed out|The last command <command>|EXECUTION TIMED OUT"),
    (Kind::Timeout, r"The command '.*was cancelled because it took"),
    (Kind::Frame, r#"Traceback \(most recent|  File ".*", line \d"#),
    (Kind::Panic, r"thread '.*panicked at \S+:$"),
    (Kind::Noise, r"(\S+ )?\[?(\w*[Ww]arning|WARN(ING)?|warn|note|hint|help|DEBUG|INFO)[\]: \[]"),
    (Kind::Noise, r"error: (could not compile|test failed|aborting due|[Rr]ecipe .* failed)"),
    (Kind::Noise, r"g?make\S*: (\*\*\* \[|Leaving|Entering)|task: Failed to run|\S+ \$ |\$ |> "),
    (Kind::Noise, r"npm (ERR!|error) (code|errno|syscall|path|A complete log|Lifecycle|command)"),
    (Kind::Noise, r"FAIL(\s|$)|ok\s|=== RUN|\s*--- (PASS|SKIP)|\[ERROR\] Failed to execute"),
    (Kind::Noise, r".*\.\.\. ok$"),
    (Kind::Noise, r".* PASSED\b"),
    (
        Kind::Noise,
        r"During handling of|The above exception|error Command failed|collect2: |\S+ error: linker command",
    ),
    (Kind::Assertion, r"\s*(E\s+)?([\w.]*Assertion\w*( \[\w+\])?(:|$))|E\s+assert "),
    (
        Kind::Exception,
        r#"\s*(E\s+|Caused by: |Uncaught |Exception in thread ".*" |Unhandled exception\. )?[\w.$:]+(Error|Exception)( \[\w+\])?(: |$)"#,
    ),
    (
        Kind::Exception,
        r"(E\s+|Caused by: )([a-z_]\w*\.)+[A-Z][a-z]+[A-Z]\w+: |E   [A-Z]\w+: |Exception: ",
    ),
    (
        Kind::Exception,
        r"panic: |thread '.*panicked at |(PHP )?(Fatal|Parse) error: |\S+:\d+:in .*\([\w:]+\)$",
    ),
    (
        Kind::Missing,
        r".*(command not found|No module named |Cannot find (module|package) '|undefined reference to )",
    ),
    (Kind::Missing, r".* is not recognized as "),
    (Kind::Missing, r"\S*sh: \d+: \S+: not found|g?make\S*: \*\*\* No rule"),
    (
        Kind::Located,
        r"(\[ERROR\] |vet: |e: )?\S+\.\w+(:\d+:\d+(:| -)?|:\[\d+,\d+\]|\(\d+,\d+\):) +",
    ),
    (Kind::Located, r"\S+\.\w+:\d+: (fatal )?error: |\s+\d+:\d+\s+error\s+"),
    (Kind::Coded, r"error(\[\w+\]| [A-Z]+\d+): |[A-Z]{1,4}\d{3,4} \S"),
    (
        Kind::FailedTest,
        r"(FAILED|ERROR) \S+(::|\.py)|(FAIL|ERROR): \w+ \(|\s*--- FAIL: |test \S+ \.\.\. FAILED",
    ),
    (
        Kind::FailedTest,
        r"\S+::\S+ FAILED\b|\s*not ok \d|rspec \S+:\d+ # |_+ \S+\.py:\w+ _+$|\s+Failed \S+ \[|\s*(?u:●) .*(?u:›)",
    ),
    (
        Kind::Labelled,
        r"(\S+:? )?(?i:(fatal )?error|fatal)( \[\w+\])?: |\[ERROR\] |npm (ERR!|error) |CONFLICT |E: ",
    ),
    (Kind::Labelled, r".*Segmentation fault"),
    (Kind::Noise, r".*[Ee]rrors: \d+,"),
];

/// What comes before a message, and differs with the shell, the harness or the test runner.
const PREFIXES: &[((), &str)] = &[
    ((), r"(\S*/)?(ba|z|da|k)?sh: ((eval|-c): )?(line \d+: |\d+: )?|(\(eval\)|zsh):(\w+:){0,2} ?"),
    ((), r"\S+\.sh: line \d+: "),
    ((), r#"\S*python[\d.]*(\.exe)?: |E\s+|Caused by: |Uncaught |Exception in thread ".*?" "#),
    ((), r"\S+:\d+:in \S+ |MCP error -?\d+: |Error executing tool \S+: |\d+: |--- "),
];

const TROUBLE: &str = r"(?i)\b(errors?|fail(s|ed|ure)?|fatal|cannot|can't|could not|couldn't|unable|not found|no such|denied|invalid|unknown|unrecognized|illegal|missing|not exist|refused|rejected|unexpected|not (allowed|permitted|supported|defined|installed)|already exists)\b";

/// A line of these words alone is true of any failure.
const EMPTY_WORDS: &[&str] = &[
    "a",
    "an",
    "and",
    "build",
    "code",
    "command",
    "compile",
    "completed",
    "error",
    "errors",
    "exceptions",
    "exit",
    "exited",
    "expected",
    "fail",
    "failed",
    "failing",
    "failure",
    "failures",
    "finished",
    "found",
    "has",
    "in",
    "issues",
    "ms",
    "non",
    "none",
    "occurred",
    "output",
    "passed",
    "passing",
    "problem",
    "problems",
    "process",
    "result",
    "returned",
    "run",
    "s",
    "script",
    "seconds",
    "skipped",
    "some",
    "status",
    "stderr",
    "stdout",
    "suites",
    "task",
    "test",
    "tests",
    "the",
    "time",
    "to",
    "total",
    "wall",
    "warning",
    "warnings",
    "with",
    "xfailed",
    "zero",
];
const WRAPPERS: &[&str] = &[
    "Signal: ",
    "Background PIDs",
    "Process Group",
    "Chunk ID: ",
    "Original token count",
    "[Current working directory",
    "[Python interpreter",
    "(Open file: ",
    "(Current directory: ",
    "(no output)",
    "(empty)",
];
const TAGS: &[&str] = &["tool_use_error>", "error>", "output>", "stderr>", "stdout>"];

static LINE: LazyLock<Screened<Kind>> = LazyLock::new(|| Screened::new(LINES));
static PREFIX: LazyLock<LineKinds<()>> = LazyLock::new(|| LineKinds::new(PREFIXES));
static TROUBLED: LazyLock<Regex> = LazyLock::new(|| compile(&[TROUBLE]));

/// The signature of what a program printed. `None` if no line tells this failure from others.
pub fn of_program(output: &str) -> Option<String> {
    let output = message_in(output);
    let kinds = LINE.for_lines_of(&output);
    let line = Candidates::of(&output, kinds).best().or_else(|| plain_words(&output, kinds))?;
    Some(signature(&line))
}

/// The signature of a tool's or a harness's own complaint, which comes first, before any quotation.
pub fn of_complaint(output: &str) -> Option<String> {
    let output = message_in(output);
    let mut rest = lines(&output);
    let first = rest.find(|line| tells(line))?;
    // An editor quotes the text that it did not find.
    let first = first.split_once(" old_str `").map_or(first, |it| it.0.trim_end_matches(','));
    // A linter's findings may follow, under a heading.
    let mut listed = lines(&output).take(5).skip_while(|line| *line != "ERRORS:").skip(1);
    Some(match listed.next().and_then(|line| line.strip_prefix("- ")) {
        Some(cause) => masked(&format!("{}: {cause}", first.split(". ").next().unwrap_or(first))),
        None => signature(&completed(first.into(), rest)),
    })
}

/// The first or last line of each kind.
#[derive(Default)]
struct Candidates<'a>([Option<Cow<'a, str>>; Kind::Frame as usize]);

impl<'a> Candidates<'a> {
    fn of(output: &'a str, kinds: &LineKinds<Kind>) -> Self {
        let (mut found, mut lines) = (Self::default(), lines(output));
        // In a traceback, the latest line of source.
        let mut source: Option<&str> = None;
        while let Some(line) = lines.next() {
            let (mut kind, rest) = kinds.of(line).map_or((None, line), |it| (Some(it.0), it.1));
            let mut words = Cow::Borrowed(line);
            if let Some(code) = source.filter(|_| kind != Some(Kind::Frame)) {
                if line.starts_with(' ') {
                    source = Some(if line.contains(char::is_alphabetic) { line } else { code });
                    continue;
                }
                source = None;
                let name = line.split(": ").next().unwrap_or(line);
                if !name.is_empty() && !name.contains([' ', '[', '=']) {
                    kind = kind.filter(|&it| it <= Kind::Assertion).or(Some(Kind::Exception));
                    // With no message, only the statement that raised it tells it from another.
                    if name == line && !code.is_empty() {
                        words = format!("{name}: {}", code.trim()).into();
                    }
                }
            }
            match kind {
                Some(Kind::Frame) => source = Some(""),
                Some(Kind::Panic) => {
                    let message = format!("panicked: {}", lines.next().unwrap_or_default());
                    let asserts = message.starts_with("panicked: assertion");
                    found.add(if asserts { Kind::Assertion } else { Kind::Exception }, message);
                }
                Some(Kind::Located) if rest == "cannot find symbol" => {
                    let mut next = lines.clone().take(3).filter_map(|it| it.split_once("symbol:"));
                    found.add(
                        Kind::Located,
                        format!("{rest}:{}", next.next().unwrap_or_default().1),
                    );
                }
                Some(Kind::Located) => found.add(Kind::Located, rest),
                Some(Kind::Timeout) => found.add(Kind::Timeout, TIMED_OUT),
                Some(Kind::Noise) | None => {}
                Some(kind) => found.add(kind, completed(words, lines.clone())),
            }
        }
        found
    }

    fn add(&mut self, kind: Kind, words: impl Into<Cow<'a, str>>) {
        // Of a chain of exceptions the last ended the program. Of a compiler's errors the first is
        // the cause.
        let takes_last = matches!(kind, Kind::Exception | Kind::Assertion | Kind::FailedTest);
        let (place, words) = (&mut self.0[kind as usize], words.into());
        if (takes_last || place.is_none()) && tells(&words) {
            *place = Some(words);
        }
    }

    fn best(mut self) -> Option<Cow<'a, str>> {
        let kind = self.0.iter().position(Option::is_some)?;
        let words = self.0[kind].take()?;
        // Assertions look alike once their numbers are masked, so the test is named too.
        Some(match self.0[Kind::FailedTest as usize].take() {
            Some(test) if kind == Kind::Assertion as usize && test.contains(" - ") => test,
            Some(test) if kind == Kind::Assertion as usize => {
                format!("{} - {}", test.trim_matches(['_', ' ']), without_prefix(&words)).into()
            }
            _ => words,
        })
    }
}

/// A line that only announces its message, with the message from the lines that follow.
fn completed<'a>(line: Cow<'a, str>, following: impl Iterator<Item = &'a str>) -> Cow<'a, str> {
    let mut following = following.take(MESSAGE_LINES).map(str::trim);
    let message = match line.as_bytes() {
        [.., b':'] => following.next(),
        [.., b' ', b'[' | b'{'] => following.find_map(|it| it.strip_prefix("\"message\": ")),
        _ => None,
    };
    match message {
        Some(message) => format!("{} {message}", line.trim_end_matches(['[', '{'])).into(),
        None => line,
    }
}

/// For an output with no line of a known form.
fn plain_words<'a>(output: &'a str, kinds: &LineKinds<Kind>) -> Option<Cow<'a, str>> {
    let is_noise = |line: &str| matches!(kinds.of(line), Some((Kind::Noise | Kind::Frame, _)));
    let is_said = |line: &&str| tells(line) && !is_noise(line);
    // Few lines are troubled, so that is asked first.
    let is_troubled = |line: &&str| !line.starts_with([' ', '\t']) && TROUBLED.is_match(head(line));
    let mut troubled = lines(output).filter(is_troubled).filter(is_said);
    // As in `ls: cannot access`, and unlike a line that `grep` found.
    let names_program = |line: &str| {
        without_prefix(line) != line
            || line.split_once(": ").is_some_and(|it| !it.0.contains([' ', ':', '"']))
    };
    let mut last = None;
    if let Some(line) = troubled.find(|line| names_program(last.insert(*line))).or(last) {
        return Some(line.into());
    }
    let few = Vec::from_iter(lines(output).filter(is_said).take(FEW_LINES + 1));
    (1..=FEW_LINES).contains(&few.len()).then(|| few.join(" ").into())
}

/// The message of an error that is written as JSON, or else the output as it is.
fn message_in(output: &str) -> Cow<'_, str> {
    let message = || {
        let document = Document::parse(output.trim().as_bytes())?;
        let paths = ["error.message", "error", "message", "detail", "stderr", "output"];
        let mut texts = paths.iter().map(|path| document.root().at(path)).filter(|it| it.is_text());
        texts.find(|it| !it.raw().is_empty()).map(|it| it.string().into_owned())
    };
    output.starts_with('{').then(message).flatten().map_or(output.into(), Cow::Owned)
}

fn lines<'a>(output: &'a str) -> impl Iterator<Item = &'a str> + Clone {
    let untagged = |line: &'a str, tag: &&str| {
        let opened = line.strip_prefix('<').and_then(|it| it.strip_prefix(tag)).unwrap_or(line);
        opened.strip_suffix(tag).and_then(|it| it.strip_suffix("</")).unwrap_or(opened)
    };
    lines_of(output).map(str::trim_end).map(move |line| match line.as_bytes() {
        [b'<', ..] | [.., b'>'] => TAGS.iter().fold(line, untagged),
        _ => line,
    })
}

/// False for blank lines, rules, summaries, and the lines that agents wrap an output in.
fn tells(line: &str) -> bool {
    let line = line.trim();
    let is_tag = line.starts_with('<') && line.ends_with('>') && !line.contains(' ');
    // A task runner starts each line with the task's name.
    let own = line.strip_prefix('[').and_then(|it| it.split_once("] ")).map_or(line, |it| it.1);
    let mut words = own.split(|it: char| !it.is_alphabetic()).filter(|word| !word.is_empty());
    words.any(|word| !EMPTY_WORDS.iter().any(|empty| word.eq_ignore_ascii_case(empty)))
        && !is_tag
        && !WRAPPERS.iter().any(|wrapper| line.starts_with(wrapper))
        && tally::failures(line).is_none()
}

fn without_prefix(line: &str) -> &str {
    let line = line.trim();
    PREFIX.of(line).map_or(line, |((), rest)| rest)
}

fn signature(line: &str) -> String {
    let line = without_prefix(line);
    // Each shell has its own way to say this.
    let of_sh = || line.strip_suffix(": not found").filter(|name| !name.contains(' '));
    match line.strip_prefix("command not found: ").or_else(of_sh) {
        Some(command) => masked(&format!("{command}: command not found")),
        None => masked(line),
    }
}

#[cfg(test)]
mod tests;
