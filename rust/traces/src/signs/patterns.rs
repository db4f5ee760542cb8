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

/// As `str::lines` but for carriage returns, and quicker on long texts.
pub fn lines_of(mut text: &str) -> impl Iterator<Item = &str> + Clone {
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', text.as_bytes());
        let (line, rest) = end.map_or((text, ""), |end| (&text[..end], &text[end + 1..]));
        Some(line).filter(|_| !std::mem::replace(&mut text, rest).is_empty())
    })
}

/// Patterns that are matched from the start of a line. The first that matches counts.
pub struct LineKinds<K> {
    kinds: Vec<K>,
    regex: Regex,
}

impl<K: Copy> LineKinds<K> {
    pub fn new<'a>(kinds: impl IntoIterator<Item = &'a (K, &'a str)>) -> Self
    where
        K: 'a,
    {
        let anchored = |&(kind, pattern): &(K, &str)| (kind, format!("^(?:{pattern})"));
        let (kinds, patterns): (_, Vec<_>) = kinds.into_iter().map(anchored).unzip();
        Self { kinds, regex: compile(&patterns) }
    }

    /// The line's kind, and what follows the match.
    pub fn of<'a>(&self, line: &'a str) -> Option<(K, &'a str)> {
        let found = self.regex.search_half(&Input::new(head(line)))?;
        Some((self.kinds[found.pattern()], line.get(found.offset()..).unwrap_or_default()))
    }
}

/// A pattern that starts with `.*` has every line read to its end, where the others give up after
/// a word. So one quick search of the whole text first tells whether any such is needed.
pub struct Screened<K> {
    screen: Regex,
    all: LineKinds<K>,
    from_start: LineKinds<K>,
}

impl<K: Copy> Screened<K> {
    pub fn new(kinds: &[(K, &str)]) -> Self {
        let floating = kinds.iter().filter_map(|(_, pattern)| pattern.strip_prefix(".*"));
        Self {
            screen: compile(&Vec::from_iter(floating.map(|it| it.trim_end_matches('$')))),
            all: LineKinds::new(kinds),
            from_start: LineKinds::new(kinds.iter().filter(|it| !it.1.starts_with(".*"))),
        }
    }

    /// The patterns for the lines of this text.
    pub fn for_lines_of(&self, text: &str) -> &LineKinds<K> {
        if self.screen.is_match(text) { &self.all } else { &self.from_start }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn screening_changes_no_kind() {
        let kinds = Screened::new(&[(0, "a:"), (1, ".*gone$"), (2, "b:"), (3, ".*lost")]);
        let lines = ["a: gone", "b: gone", "b: lost", "c: lost", "gone by", "b:", "c"];
        let expected = [Some(0), Some(1), Some(2), Some(3), None, Some(2), None];
        for (line, kind) in lines.into_iter().zip(expected) {
            let text = format!("first\n{line}\nlast");
            assert_eq!(kinds.for_lines_of(&text).of(line).map(|it| it.0), kind, "{line}");
        }
    }

    #[test]
    fn lines_are_those_of_the_standard_library() {
        for text in ["", "\n", "a", "a\n", "a\n\nb", "\n\né\n\n"] {
            assert!(lines_of(text).eq(text.lines()), "{text:?}");
        }
    }
}
