//! How Windows names programs, and words that only its shells have.

const ENDINGS: [&[u8]; 5] = [b".exe", b".com", b".cmd", b".bat", b".ps1"];
/// Folders that hold what a project built, which may be called as any installed program is.
pub const OUTPUT_FOLDERS: [&[u8]; 6] = [b"build", b"target", b"out", b"dist", b"debug", b"release"];

/// A file's name without its Windows ending, if it has one.
pub fn stem(name: &[u8]) -> Option<&[u8]> {
    let (stem, ending) = name.split_at(name.len().checked_sub(4).filter(|&length| length > 0)?);
    (ending[0] == b'.' && ENDINGS.iter().any(|it| it.eq_ignore_ascii_case(ending))).then_some(stem)
}

pub fn is_script(name: &[u8]) -> bool {
    name.last_chunk::<4>()
        .is_some_and(|end| ENDINGS[2..].iter().any(|it| it.eq_ignore_ascii_case(end)))
}

pub fn has_drive(path: &[u8]) -> bool {
    matches!(path, [drive, b':', b'\\' | b'/', ..] if drive.is_ascii_alphabetic())
}

fn is_rooted(path: &[u8]) -> bool {
    has_drive(path) || matches!(path, [b'/' | b'\\' | b'$' | b'%' | b'~', ..])
}

/// Whether a program in this folder was installed, rather than part of the project.
pub fn is_installed_in(folder: &[u8]) -> bool {
    let folders = || folder.split(|&byte| byte == b'/' || byte == b'\\');
    let is_among =
        |names: &[&[u8]], it: &[u8]| names.iter().any(|name| name.eq_ignore_ascii_case(it));
    let last = folders().rfind(|it| !it.is_empty()).unwrap_or_default();
    // `Scripts` is a Python environment's, and `scripts` a project's own.
    last == b"Scripts"
        || is_among(&[b"bin", b".bin"], last)
        || (is_rooted(folder) || folder.starts_with(b"Files"))
            && !folders().any(|it| is_among(&OUTPUT_FOLDERS, it))
}

/// Whether quoted text with spaces is the path of one program, rather than a command.
pub fn is_program_path(text: &[u8], has_arguments: bool) -> bool {
    let file = text.rsplit(|&byte| byte == b'/' || byte == b'\\').next().unwrap_or(text);
    let mut earlier = text.split(|&byte| byte == b' ').rev().skip(1);
    (is_rooted(text) || text.starts_with(b"."))
        && (stem(file).is_some() || has_arguments)
        && !file.contains(&b' ')
        && !text.iter().any(|byte| b"\n;|&>\"".contains(byte))
        && !earlier.any(|word| stem(word).is_some())
        && !text
            .split(|&byte| byte == b' ')
            .skip(1)
            .any(|word| is_rooted(word) || word.starts_with(b"-"))
}

/// The start of `C:\Program Files\…`, in a recording that lost the quotes.
pub fn is_cut_folder(word: &[u8]) -> bool {
    has_drive(word) && word.ends_with(b"Program")
}

/// `/s`, or `/c:text`, where a path would be longer.
pub fn is_switch(word: &[u8]) -> bool {
    matches!(word, [b'/', letter] | [b'/', letter, b':' | b'-', ..] if letter.is_ascii_alphabetic())
}

/// In PowerShell's `$name = value` or `$name=value`, how many bytes of the first word come before
/// the value, and how many further words do.
pub fn assignment<'n>(
    word: &[u8],
    next: impl FnOnce() -> Option<&'n [u8]>,
) -> Option<(usize, usize)> {
    if !matches!(word, [b'$' | b'[', ..]) || word.contains(&b'(') {
        return None;
    }
    match word.iter().rposition(|&byte| byte == b'=') {
        Some(at) => Some((at + 1, 0)),
        None => matches!(next()?, b"=" | b"+=").then_some((word.len(), 1)),
    }
}

/// PowerShell's `@'…'@`, which is data wherever it stands.
pub fn is_here_string(word: &[u8]) -> bool {
    matches!(word, [b'@', b'\'' | b'"', ..])
}
