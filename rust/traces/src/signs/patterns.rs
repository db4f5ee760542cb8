//! Regular expressions over bytes, which compile and run faster than those over characters.

use regex_automata::Input;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

/// What a line says, it says near its start.
const LINE_BYTES: usize = 1000;

pub fn compile<P: AsRef<str>>(patterns: &[P]) -> Regex {
    let bytes = syntax::Config::new().unicode(false).utf8(false);
    let config = Regex::config().utf8_empty(false);
    let built = Regex::builder().syntax(bytes).configure(config).build_many(patterns);
    built.expect("the built-in patterns are valid")
}

pub fn head(line: &str) -> &[u8] {
    &line.as_bytes()[..line.len().min(LINE_BYTES)]
}

/// Patterns that are matched from the start of a line. The first that matches counts.
pub struct LineKinds<K: 'static> {
    kinds: &'static [(K, &'static str)],
    regex: Regex,
}

impl<K: Copy> LineKinds<K> {
    pub fn new(kinds: &'static [(K, &'static str)]) -> Self {
        let anchored = Vec::from_iter(kinds.iter().map(|(_, pattern)| format!("^(?:{pattern})")));
        Self { kinds, regex: compile(&anchored) }
    }

    /// The line's kind, and what follows the match.
    pub fn of<'a>(&self, line: &'a str) -> Option<(K, &'a str)> {
        let found = self.regex.search_half(&Input::new(head(line)))?;
        Some((self.kinds[found.pattern()].0, line.get(found.offset()..).unwrap_or_default()))
    }
}
