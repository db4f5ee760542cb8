//! What an error's own words say of its kind.

use std::sync::LazyLock;

use regex_automata::meta::Regex;
use serde::Serialize;

/// What does not exist.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Missing {
    Module,
    Command,
    Path,
}

const KINDS: [(Missing, &str); 3] = [
    (
        Missing::Module,
        "no module named|cannot find (module|package)|module not found|cannot load such file\
        |no required module provides|there is no package called",
    ),
    (
        Missing::Command,
        "command not found|: not found$|is not recognized as|(unknown|no such) (sub)?command\
        |missing script|no rule to make target|no task .* found|task .* not found\
        |executable file not found|(unknown|no such) tool|is not a [a-z]+ command",
    ),
    (
        Missing::Path,
        "no such file|enoent|cannot find (the )?(path|file)\
        |(^|[^a-z])(file|directory|folder|path)( [^ ]+)? (does not exist|(was )?not found)",
    ),
];
const TEST_VERDICT: &str = "assert|^(--- )?fail|^not ok|tests? failed|[0-9n] failed";
/// What follows the error's first sentence is advice, such as where the agent is working.
const A_PATH: &str = r"^([^.]|\.[^ ])*([a-z0-9_][/\\][a-z0-9_.]|[a-z0-9_]\.[a-z]{1,5}([^a-z]|$))";

fn regex(pattern: &str) -> Regex {
    Regex::new(&format!("(?i){pattern}")).expect("the pattern is a constant")
}

impl Missing {
    pub fn of(error: &str) -> Option<Self> {
        static ALL: LazyLock<[(Missing, Regex); 3]> =
            LazyLock::new(|| KINDS.map(|(kind, pattern)| (kind, regex(pattern))));
        ALL.iter().find(|(_, pattern)| pattern.is_match(error)).map(|it| it.0)
    }
}

/// A test that runs and fails has done its job, in however many runs.
pub fn is_test_verdict(error: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| regex(TEST_VERDICT));
    PATTERN.is_match(error)
}

pub fn names_a_path(error: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| regex(A_PATH));
    PATTERN.is_match(error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_does_not_exist_is_missing() {
        let cases = [
            ("ModuleNotFoundError: No module named 'yaml'", Some(Missing::Module)),
            ("sh: N: gradle: not found", Some(Missing::Command)),
            ("npm error Missing script: \"lint\"", Some(Missing::Command)),
            ("File docs/setup.md not found", Some(Missing::Path)),
            ("cat: a.txt: No such file or directory", Some(Missing::Path)),
            ("String to replace not found in file.", None),
            ("Error: user not found", None),
            ("relation \"profile\" does not exist", None),
        ];
        for (error, expected) in cases {
            assert!(Missing::of(error) == expected, "{error}");
        }
    }
}
