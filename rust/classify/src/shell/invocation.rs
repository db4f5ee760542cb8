//! Reads the options of one program.

use super::notes::Question;
use super::program::{Does, Program};
use super::word::{Source, Word};
use crate::meanings::Meaning;
use crate::names::Key;

/// What the arguments of one program have shown so far.
pub struct Invocation<'p> {
    pub root: &'p Program,
    /// The subcommand reached, or else the root.
    pub program: &'p Program,
    pub by_option: Option<Meaning>,
    pub by_target: Option<Meaning>,
    pub skip: usize,
    pub options_ended: bool,
    /// The length of a program's name that is joined to the option that runs it.
    pub joined: usize,
}

pub fn stronger(known: Option<Meaning>, new: Meaning) -> Option<Meaning> {
    known.filter(|known| known.strength() >= new.strength()).or(Some(new))
}

impl<'p> Invocation<'p> {
    #[inline(always)]
    pub fn new(root: &'p Program) -> Self {
        Self {
            root,
            program: root,
            by_option: None,
            by_target: None,
            skip: root.skip,
            options_ended: false,
            joined: 0,
        }
    }

    #[inline(always)]
    pub fn option(&self, name: Key<'_>) -> Option<&'p Program> {
        let inherited = || self.root.options.get(name);
        let is_root = std::ptr::eq(self.root, self.program);
        self.program.options.get(name).or_else(|| (!is_root).then(inherited)?).map(|it| &**it)
    }

    /// False where [`Self::read_option`] would do nothing, and the word does not end the options.
    pub fn may_know(&self, key: Key<'_>) -> bool {
        let word = key.text;
        let name = || Some(Key::new(&word[..memchr::memchr(b'=', word)?]));
        word == b"--"
            || self.program.clusters && word.get(1) != Some(&b'-')
            || self.option(key).or_else(|| self.option(name()?)).is_some()
    }

    /// Takes in one option word, and its value from `rest`. Returns an option that runs something.
    pub fn read_option(
        &mut self,
        key: Key<'_>,
        rest: &mut &[Word],
        source: Source<'_>,
    ) -> Option<&'p Program> {
        let word = key.text;
        if let Some(option) = self.option(key) {
            return self.apply(option, None, rest, source);
        }
        if self.program.clusters && word[1] != b'-' {
            let mut runner = None;
            for (at, &letter) in word.iter().enumerate().skip(1) {
                let Some(option) = self.option(Key::new(&[b'-', letter])) else { continue };
                let value = Some(&word[at + 1..]).filter(|value| !value.is_empty());
                runner = self.apply(option, value, rest, source).or(runner);
                if option.valued {
                    break;
                }
            }
            return runner;
        }
        let equals = word.iter().position(|&byte| byte == b'=')?;
        self.apply(self.option(Key::new(&word[..equals]))?, Some(&word[equals + 1..]), rest, source)
    }

    /// As `read_option`, for a program of Windows. Returns the value of one that names the file.
    #[cold]
    pub fn read_in_any_case(
        &mut self,
        word: &[u8],
        rest: &mut &[Word],
        source: Source<'_>,
    ) -> Option<Word> {
        let mut parts = word[1..].splitn(2, |&byte| byte == b':');
        let name = [b"-", parts.next()?].concat().to_ascii_lowercase();
        if matches!(&*name, b"-path" | b"-literalpath" | b"-filepath") {
            return rest.split_off_first().copied();
        }
        let option = self.option(Key::new(word)).or_else(|| self.option(Key::new(&name)))?;
        self.apply(option, parts.next(), rest, source);
        None
    }

    fn apply(
        &mut self,
        mut option: &'p Program,
        attached: Option<&[u8]>,
        rest: &mut &[Word],
        source: Source<'_>,
    ) -> Option<&'p Program> {
        if option.unskips {
            self.skip = 0;
        }
        let with_value = *rest;
        let next = || {
            let word = option.valued.then(|| rest.split_off_first())??;
            let question = Question::Value { option: option.number };
            let has_entry = |key| option.commands.get(key).is_some();
            (!option.commands.is_empty()).then(|| word.key_if(question, source, has_entry))?
        };
        if let Some(by_value) =
            attached.map(Key::new).or_else(next).and_then(|it| option.commands.get(it))
        {
            option = by_value;
        }
        match option.does? {
            Does::Meaning(meaning) => self.by_option = stronger(self.by_option, meaning),
            Does::Wrapper | Does::Exec | Does::Script => {
                *rest = with_value;
                self.joined = attached.filter(|_| option.valued).map_or(0, <[u8]>::len);
                return Some(option);
            }
            Does::Setup | Does::Cd | Does::PowerShell | Does::Cmd => {}
        }
        None
    }
}
