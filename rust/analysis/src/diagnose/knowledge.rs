//! Finds the calls that read the knowledge files a user names.

use markov_base::{Facts, Result, Workers};
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use crate::loops::role;
use crate::view::{RunRef, View};

/// What ends a path inside a command or JSON, for use in a character class.
const BREAKS: &str = r#"\s"'`;|&<>()=,:"#;
const SLASH: &str = r"[/\\]+";

#[derive(Debug, thiserror::Error)]
#[error(
    "knowledge: cannot use {0:?}. A pattern is a path with *, ** or ?, or with a choice of ASCII \
     characters such as [a-z]."
)]
struct BadGlobs(Vec<String>);

impl Facts for BadGlobs {}

impl View {
    /// For each run, its calls that name a matching path and are no change. `None` without the
    /// text of calls.
    pub fn knowledge_reads(
        &self,
        globs: &[String],
        workers: &Workers<'_>,
    ) -> Result<Option<Vec<u32>>> {
        let (matcher, states, roles) = (matcher(globs)?, self.events(), self.roles());
        let Some(details) = self.details().filter(|_| self.has_inputs()) else { return Ok(None) };
        let may_read = |&position: &usize| roles[usize::from(states[position])] & role::CHANGE == 0;
        let of_thread = || matcher.clone();
        let (reads, _) = workers.map_with(self.parts(), of_thread, |matcher, part| {
            let spans: Vec<_> = self.runs_in(part).map(RunRef::span).collect();
            let (mut reads, mut run) = (vec![0; spans.len()], 0);
            let positions = spans.iter().cloned().flatten().filter(may_read);
            details.for_each_call(positions, workers, |position, _, input| {
                while !spans[run].contains(&position) {
                    run += 1;
                }
                reads[run] += u32::from(matcher.is_match(input));
            })?;
            Ok(reads)
        })?;
        Ok(Some(reads.concat()))
    }
}

fn matcher(globs: &[String]) -> Result<Regex> {
    let paths: Vec<_> = globs.iter().map(|glob| translate(glob)).collect();
    let pattern = format!(r"(?:^|[/\\{BREAKS}])(?:{})(?:$|[/\\{BREAKS}])", paths.join("|"));
    let bytes = syntax::Config::new().unicode(false).utf8(false);
    Regex::builder().syntax(bytes).build(&pattern).map_err(|_| BadGlobs(globs.to_vec()).into())
}

fn translate(glob: &str) -> String {
    let is_name = |part: &&str| !["", ".", "..", "~"].contains(part);
    let parts: Vec<_> = glob.split(['/', '\\']).filter(is_name).collect();
    let mut pattern = String::new();
    for (at, &part) in parts.iter().enumerate() {
        let is_last = at + 1 == parts.len();
        match part {
            "**" if !is_last => pattern += &format!("(?:[^{BREAKS}]*{SLASH})?"),
            // A folder's bare name is not a file in it.
            "*" | "**" => pattern += &translate_name("?*"),
            _ => pattern += &translate_name(part),
        }
        if !is_last && part != "**" {
            pattern += SLASH;
        }
    }
    pattern
}

fn translate_name(mut name: &str) -> String {
    let (any, mut pattern) = (format!(r"[^/\\{BREAKS}]"), String::new());
    while let Some(letter) = name.chars().next() {
        name = &name[letter.len_utf8()..];
        match (letter, name.split_once(']')) {
            ('*', _) => pattern += &format!("{any}*"),
            ('?', _) => pattern += &any,
            ('[', Some((choice, rest))) => {
                let negated = choice.strip_prefix('!').map(|others| format!("^/{others}"));
                pattern += &format!("[{}]", negated.as_deref().unwrap_or(choice));
                name = rest;
            }
            _ => pattern += &regex_syntax::escape(letter.encode_utf8(&mut [0; 4])),
        }
    }
    pattern
}

#[cfg(test)]
mod tests {
    #[test]
    fn globs_match_whole_names_at_any_depth() {
        for (glob, input, expected) in [
            ("kb/*.md", "cat /repo/kb/spring.md | head", true),
            ("./kb/*.md", r#"{"path":"kb/a.md"}"#, true),
            ("kb/*.md", r"C:\repo\kb\a.md", true),
            ("kb/*.md", "cat mykb/a.md kb/a.mdx kb/deep/a.md", false),
            ("kb/**/*.md", "cat kb/deep/er/a.md", true),
            ("kb/**/*.md", "cat kb/a.md", true),
            ("kb/**", "cat kb/deep/a.txt", true),
            ("kb/*", "ls kb/", false),
            ("/repo/kb", "grep -r x /repo/kb/a.md", true),
            ("AGENTS.md", "cat AGENTSxmd", false),
            ("notes/día [0-9].md", "cat 'notes/día 7.md'", true),
        ] {
            let matcher = super::matcher(&[glob.to_owned()]).unwrap();
            assert_eq!(matcher.is_match(input), expected, "{glob} in {input}");
        }
    }
}
