//! Which words of a command make up its program's name, and which is its path.

use super::windows;
use crate::names::{Key, Names};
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

/// Which lists of the `[naming]` table a name is in.
#[derive(Clone, Copy, Default)]
pub struct Manner {
    /// The next operand continues the name, even if the table does not know it.
    pub takes_task: bool,
    pub has_targets: bool,
    pub has_modes: bool,
    pub is_shell: bool,
    pub types_keys: bool,
    pub has_namesake: bool,
    pub is_finder: bool,
}

/// The `[naming]` table of programs.toml, which describes each field.
pub struct Naming {
    /// Has every installed program whose name needs no tidying, so most take one lookup.
    manners: Names<Manner>,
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
        let mut manners = Names::<Manner>::default();
        let mut mark = |names: &str, set: fn(&mut Manner)| {
            for name in names.split_whitespace().map(|name| name.replace('/', " ")) {
                let mut manner =
                    manners.exact(Key::new(name.as_bytes())).copied().unwrap_or_default();
                set(&mut manner);
                manners.insert(&name, manner);
            }
        };
        mark(&spec.tasks, |it| it.takes_task = true);
        mark(&spec.targets, |it| it.has_targets = true);
        mark(&spec.modes, |it| it.has_modes = true);
        mark(&spec.shells, |it| it.is_shell = true);
        mark(&spec.typists, |it| it.types_keys = true);
        mark(&spec.namesakes, |it| it.has_namesake = true);
        mark(&spec.finders, |it| it.is_finder = true);
        Self { manners, paths }
    }

    pub fn learn(&mut self, program: &str) {
        let name = program.as_bytes();
        let is_tidy = is_plain_name(name)
            && plain_program(name) == name
            && !name.iter().any(u8::is_ascii_uppercase);
        if is_tidy && self.manner(Key::new(name)).is_none() {
            self.manners.insert(program, Manner::default());
        }
    }

    #[inline(always)]
    pub fn manner(&self, name: Key<'_>) -> Option<Manner> {
        self.manners.exact(name).copied()
    }

    pub fn path_operand(&self, program: &[u8], spare: &mut Vec<u8>) -> Operand {
        self.paths.exact(Key::new(folded(program, spare))).copied().unwrap_or(Operand::Unknown)
    }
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
    let is_plain = |byte: &u8| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'+' | b'-' | b'@')
    };
    let bare = name.strip_prefix(b"$").unwrap_or(name);
    matches!(name, b"[" | b"[[" | b"." | b":")
        || name.len() <= MAX_NAME
            && bare.iter().all(is_plain)
            && bare.first().is_some_and(|&first| first.is_ascii_alphanumeric() || first == b'_')
}

/// Whether an operand can be a subcommand or a task: no file name, id or free text.
pub fn is_word(operand: &[u8]) -> bool {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b':');
    operand.len() <= MAX_WORD
        && operand.first().is_some_and(|&first| first.is_ascii_alphabetic() || first == b':')
        && operand.iter().all(is_plain)
        && operand.iter().filter(|byte| byte.is_ascii_digit()).count() <= 2
}
