//! Which words of a command make up its program's name, and which is its path.

use super::names::{Key, Names};
use super::windows;
use crate::spec::NamingSpec;

const MAX_NAME: usize = 64;
const MAX_WORD: usize = 40;

/// Which of a program's operands is the file or folder that it works on.
#[derive(Clone, Copy)]
pub enum Operand {
    First,
    Last,
    None,
    /// Only one that looks like a file.
    Unknown,
}

/// The `[naming]` table of programs.toml, which describes each field.
pub struct Naming {
    tasks: Names<()>,
    targets: Names<()>,
    modes: Names<()>,
    shells: Names<()>,
    finders: Names<()>,
    paths: Names<Operand>,
}

impl Naming {
    pub fn new(spec: &NamingSpec) -> Self {
        let mut paths = Names::default();
        for (names, operand) in [
            (&spec.first_path, Operand::First),
            (&spec.last_path, Operand::Last),
            (&spec.no_path, Operand::None),
        ] {
            names.split_whitespace().for_each(|name| paths.insert(&name.to_lowercase(), operand));
        }
        Self {
            tasks: spec.tasks.split_whitespace().map(|name| name.replace('/', " ")).collect(),
            targets: spec.targets.split_whitespace().collect(),
            modes: spec.modes.split_whitespace().collect(),
            shells: spec.shells.split_whitespace().collect(),
            finders: spec.finders.split_whitespace().collect(),
            paths,
        }
    }

    /// Whether the next operand continues `name`, even if the table does not know it.
    pub fn takes_task(&self, name: &[u8]) -> bool {
        has(&self.tasks, name)
    }

    pub fn has_targets(&self, program: &[u8]) -> bool {
        has(&self.targets, program)
    }

    pub fn has_modes(&self, program: &[u8]) -> bool {
        has(&self.modes, program)
    }

    pub fn is_shell(&self, program: &[u8]) -> bool {
        has(&self.shells, program)
    }

    pub fn is_finder(&self, program: &[u8]) -> bool {
        has(&self.finders, program)
    }

    pub fn path_operand(&self, program: &[u8], spare: &mut Vec<u8>) -> Operand {
        self.paths.exact(Key::new(folded(program, spare))).copied().unwrap_or(Operand::Unknown)
    }
}

fn has(names: &Names<()>, name: &[u8]) -> bool {
    names.get(Key::new(name)).is_some()
}

fn folded<'s>(name: &[u8], spare: &'s mut Vec<u8>) -> &'s [u8] {
    spare.clear();
    spare.extend(name.iter().map(u8::to_ascii_lowercase));
    spare
}

/// A program's name without its folder or its Windows ending.
pub fn plain_program(word: &[u8]) -> &[u8] {
    let file = word.rsplit(|&byte| byte == b'/' || byte == b'\\').next().unwrap_or(word);
    windows::stem(file).unwrap_or(file)
}

/// False for the scraps of text and code that end up where a command should be.
pub fn is_plain_name(name: &[u8]) -> bool {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"._+-@".contains(byte);
    let bare = name.strip_prefix(b"$").unwrap_or(name);
    matches!(name, b"[" | b"[[" | b"." | b":")
        || name.len() <= MAX_NAME
            && bare.iter().all(is_plain)
            && bare.first().is_some_and(|&first| first.is_ascii_alphanumeric() || first == b'_')
}

/// Whether an operand can be a subcommand or a task: no file name, id or free text.
pub fn is_word(operand: &[u8]) -> bool {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_:".contains(byte);
    operand.len() <= MAX_WORD
        && operand.first().is_some_and(|&first| first.is_ascii_alphabetic() || first == b':')
        && operand.iter().all(is_plain)
        && operand.iter().filter(|byte| byte.is_ascii_digit()).count() <= 2
}
