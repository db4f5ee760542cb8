//! Tells writing that is meant for people from a change that a check could find fault with.

use markov_calls::{loose, without_editor_verb};
use memchr::{memchr, memchr_iter, memchr2};

use crate::names::{Key, Names};
use crate::paths::{is_file_name, patched, split_path};
use crate::spec::ProseSpec;

/// The `[prose]` table of actions.toml, which describes each field.
pub struct Prose {
    extensions: Names<()>,
    names: Names<()>,
    folders: Names<()>,
    settings: Names<()>,
    test_data: Names<()>,
    patches: Names<()>,
}

impl Prose {
    pub fn new(spec: &ProseSpec) -> Self {
        let names = |list: &String| list.split_whitespace().collect();
        Self {
            extensions: names(&spec.extensions),
            names: names(&spec.names),
            folders: names(&spec.folders),
            settings: names(&spec.settings),
            test_data: names(&spec.test_data),
            patches: names(&spec.patches),
        }
    }

    pub fn is_file(&self, path: &[u8]) -> bool {
        !self.is_plainly_code(path) && self.is_named(Parts::of(path))
    }

    /// Whether its extension alone rules a path out, as it does most. Only the last bytes are read.
    #[inline]
    fn is_plainly_code(&self, path: &[u8]) -> bool {
        let length = path.iter().rev().take_while(|it| it.is_ascii_lowercase()).count();
        let (rest, extension) = path.split_at(path.len() - length);
        let key = Key::within(path, rest.len(), path.len());
        matches!(rest, [.., before, b'.'] if !matches!(before, b'/' | b'\\'))
            && extension != b"txt"
            && self.extensions.get(key).is_none()
            && self.patches.get(key).is_none()
    }

    fn is_named(&self, Parts { folder, stem, extension }: Parts<'_>) -> bool {
        let is_under = |folders: &Names<()>| {
            folder.split(|byte| b"/\\".contains(byte)).any(|it| folders.in_any_case(it).is_some())
        };
        let is_usual = || self.names.in_any_case(stem).is_some();
        let is_prose = match extension {
            // In lower case, `todo` or `notes` is as likely to be a program or a folder.
            None => stem.first().is_some_and(|it| !it.is_ascii_lowercase()) && is_usual(),
            Some(b"txt") => {
                self.settings.in_any_case(stem).is_none() && (is_usual() || is_under(&self.folders))
            }
            Some(extension) => self.extensions.in_any_case(extension).is_some(),
        };
        is_prose && !is_under(&self.test_data)
    }

    /// As `is_file`, for one that is only written: a patch changes nothing until it is applied.
    pub fn is_output(&self, path: &[u8]) -> bool {
        if self.is_plainly_code(path) {
            return false;
        }
        let parts = Parts::of(path);
        let kind = parts.extension.map(|it| if it == b"txt" { parts.stem } else { it });
        kind.is_some_and(|kind| self.patches.in_any_case(kind).is_some()) || self.is_named(parts)
    }

    /// `None` if `text` holds no patch.
    pub fn is_patched(&self, text: &[u8]) -> Option<bool> {
        every(patched(text), |path| self.is_file(path))
    }

    /// Whether a file tool is given nothing else.
    pub fn is_input(&self, tool: &[u8], input: &[u8]) -> bool {
        if loose::has_members(input) {
            let named = every(loose::escaped_paths(input), |path| self.is_output(path));
            return named.or_else(|| self.is_patched(input)).unwrap_or(false);
        }
        if memchr2(b' ', b'\n', input).is_none() {
            return self.is_output(input);
        }
        self.is_patched(input).unwrap_or_else(|| {
            // Some tools are typed as commands, such as `editor create PATH --file_text TEXT`.
            let line = &input[..memchr(b'\n', input).unwrap_or(input.len())];
            let rest = line.strip_prefix(tool).and_then(|rest| rest.strip_prefix(b" "));
            let rest = without_editor_verb(rest.unwrap_or(line));
            let end = memchr_iter(b' ', rest).find(|&at| rest[at..].starts_with(b" --"));
            let path = rest[..end.unwrap_or(rest.len())].trim_ascii();
            path.last().is_some_and(u8::is_ascii_alphanumeric) && self.is_output(path)
        })
    }

    /// Whether an inline script names no other file in quotes.
    pub fn is_written_by(&self, script: &[u8]) -> bool {
        let texts = script.split(|byte| b"'\"`".contains(byte));
        let texts = texts.map(|text| text.strip_suffix(b"\\").unwrap_or(text));
        let is_word = |text: &&[u8]| !text.iter().any(u8::is_ascii_whitespace);
        let files = texts.filter(is_word).filter(|it| is_file_name(it) || self.is_file(it));
        every(files, |path| self.is_file(path)).unwrap_or(false)
    }
}

/// Whether an operand is a patch itself, rather than the name of a file.
pub fn is_patch(operand: &[u8]) -> bool {
    operand.starts_with(b"*** ")
}

struct Parts<'p> {
    folder: &'p [u8],
    stem: &'p [u8],
    extension: Option<&'p [u8]>,
}

impl<'p> Parts<'p> {
    fn of(path: &'p [u8]) -> Self {
        let (folder, file) = split_path(path);
        match file.iter().rposition(|&byte| byte == b'.') {
            None | Some(0) => Self { folder, stem: file, extension: None },
            Some(dot) => Self { folder, stem: &file[..dot], extension: Some(&file[dot + 1..]) },
        }
    }
}

/// `None` if there are no paths.
fn every<'p>(paths: impl Iterator<Item = &'p [u8]>, holds: impl Fn(&[u8]) -> bool) -> Option<bool> {
    let mut paths = paths.peekable();
    paths.peek()?;
    Some(paths.all(holds))
}
