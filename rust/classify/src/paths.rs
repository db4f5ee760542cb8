//! Tells the names of files and folders from other text.

use memchr::memmem;

const MAX_PATH: usize = 1024;
const EXTENSIONS: &[&str] = &[
    "c", "cc", "cfg", "cpp", "cs", "css", "csv", "go", "h", "hpp", "html", "ini", "ipynb", "java",
    "js", "json", "jsx", "kt", "md", "php", "py", "rb", "rs", "rst", "sh", "sql", "toml", "ts",
    "tsx", "txt", "xml", "yaml", "yml",
];
const FOLDERS: &[&str] = &[
    ".", "..", "app", "cmd", "crates", "docs", "examples", "internal", "lib", "packages", "pkg",
    "repo", "scripts", "src", "test", "tests",
];
/// Words after which a search names a symbol, which may be called as folders are.
const KEYWORDS: &[&str] =
    &["class", "const", "def", "fn", "from", "func", "function", "import", "mod", "package", "var"];

fn is_among(words: &[&str], word: &[u8]) -> bool {
    words.iter().any(|known| known.as_bytes() == word)
}

/// Whether text that stands where a path should names just one: no pattern, URL or substitution.
pub fn is_path(text: &[u8]) -> bool {
    let is_foreign = |byte: u8| {
        matches!(byte, ..b' ' | b'*' | b'?' | b'|' | b'<' | b'>' | b'"' | b'`' | b'{' | b'}')
    };
    let is_variable = text.starts_with(b"$") && !text.contains(&b'/');
    (1..=MAX_PATH).contains(&text.len())
        // With no early exit, the test is done many bytes at a time.
        && !text.iter().fold(false, |found, &byte| found | is_foreign(byte))
        && !text.iter().all(u8::is_ascii_digit)
        && !is_variable
        && !text.starts_with(b"-")
        && !memchr::memchr2_iter(b':', b'$', text)
            .any(|at| text[at..].starts_with(b"://") || text[at..].starts_with(b"$("))
}

fn extension(path: &[u8]) -> Option<&[u8]> {
    let dot = path.iter().rposition(|&byte| byte == b'.')?;
    Some(&path[dot + 1..])
}

fn is_absolute(path: &[u8]) -> bool {
    match path {
        [b'/', ..] | [b'~' | b'.', b'/' | b'\\', ..] | [b'.', b'.', b'/' | b'\\', ..] => true,
        [drive, b':', b'/' | b'\\', ..] => drive.is_ascii_alphabetic(),
        _ => false,
    }
}

/// Whether an operand that might as well be a revision, a name or a setting is a file.
pub fn is_file_name(operand: &[u8]) -> bool {
    let is_extension = |extension: &[u8]| {
        extension.len() <= 5
            && extension.first().is_some_and(u8::is_ascii_lowercase)
            && extension.iter().all(u8::is_ascii_alphanumeric)
            && (operand.contains(&b'/') || is_among(EXTENSIONS, extension))
    };
    is_absolute(operand)
        || extension(operand).is_some_and(is_extension)
            && !operand.iter().any(|byte| b" :=@".contains(byte))
            && memmem::find(operand, b"..").is_none()
}

/// The path of `PATTERN PATH`. Either may hold spaces, and the path may be missing.
pub fn after_pattern(input: &[u8], is_glob: bool) -> Option<&[u8]> {
    let input = &input[input.len().saturating_sub(MAX_PATH)..];
    let mut spaces = memchr::memrchr_iter(b' ', input);
    if let Some(at) = spaces.clone().find(|&at| is_absolute(&input[at + 1..])) {
        return Some(&input[at + 1..]);
    }
    let at = spaces.next()?;
    let (pattern, last) = (&input[..at], &input[at + 1..]);
    let is_plain =
        |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"._-/@".contains(byte);
    let is_usual = is_among(FOLDERS, last) && !is_among(KEYWORDS, pattern.trim_ascii());
    let is_likely = last.contains(&b'/') || is_usual || is_file_name(last);
    (is_glob || is_likely && last.iter().all(is_plain)).then_some(last)
}

/// The files of a patch, which may lie escaped inside a string.
pub fn patched(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    const HEADERS: [&[u8]; 4] =
        [b"*** Update File: ", b"*** Add File: ", b"*** Delete File: ", b"*** Move to: "];
    let after = move |first: u8, headers: &'static [&'static [u8]]| {
        memchr::memchr_iter(first, text).filter_map(move |at| {
            let rest = headers.iter().find_map(|header| text[at..].strip_prefix(*header))?;
            let rest = &rest[..rest.len().min(MAX_PATH)];
            let end = match text[..at].ends_with(b"\\n") {
                true => memmem::find(rest, b"\\n"),
                false => memchr::memchr2(b'\n', b'\t', rest),
            };
            Some(rest[..end.unwrap_or(rest.len())].trim_ascii())
        })
    };
    after(b'*', &HEADERS).chain(after(b'+', &[b"+++ b/"]))
}

/// The folder, with its closing slash, and the file.
pub fn split_path(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(memchr::memrchr2(b'/', b'\\', path).map_or(0, |slash| slash + 1))
}

/// The words of a name in snake case, kebab case or camel case.
pub fn name_words(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    let joined = |a: &u8, b: &u8| {
        a.is_ascii_alphanumeric()
            && b.is_ascii_alphanumeric()
            && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    name.chunk_by(joined).filter(|word| word[0].is_ascii_alphanumeric())
}
