//! Takes out of a line what differs between two occurrences of one error, and keeps every name.

use markov_base::secrets::masked_keeping_ids;

const SIGNATURE_CHARS: usize = 200;
/// Masking shortens a line, but seldom more than this allows for.
const READ_BYTES: usize = 4 * SIGNATURE_CHARS;
const TEMPORARY: &[&str] = &["tmp", "temp", "Temp", "T"];
const UNITS: &[&str] =
    &["", "s", "ms", "us", "ns", "m", "h", "b", "kb", "mb", "gb", "kib", "mib", "gib", "k", "z"];
/// How advice starts that depends on the machine, or on what lies nearby.
const HINTS: &[&str] = &[
    " Did you mean",
    " Available ",
    " Note: ",
    " Current working directory",
    " To tell you how",
    " The user said",
    " STOP what you",
];

pub fn masked(line: &str) -> String {
    // Secrets go first: no shape would tell one that is cut short, or has an `<id>` in it.
    let line = masked_keeping_ids(start_of(line, 2 * READ_BYTES));
    let mut line = start_of(&line, READ_BYTES).trim();
    if line.starts_with('=') {
        line = line.trim_matches(['=', ' ']);
    }
    let mut stops = line.match_indices(['.', '?']).map(|(at, _)| at + 1);
    if let Some(at) = stops.find(|&at| HINTS.iter().any(|hint| line[at..].starts_with(hint))) {
        line = &line[..at];
    }
    let (mut signature, mut before) = (String::with_capacity(line.len()), "");
    let mut words = line.split_whitespace().peekable();
    while let Some(word) = words.next() {
        signature.push_str(if before.is_empty() { "" } else { " " });
        match is_status(before, word, words.peek().copied().unwrap_or_default()) {
            true => signature.push_str(word),
            false => push_word(word, &mut signature),
        }
        before = word;
    }
    signature.truncate(signature.char_indices().nth(SIGNATURE_CHARS).map_or(usize::MAX, |c| c.0));
    signature
}

fn start_of(line: &str, bytes: usize) -> &str {
    let end = (0..=line.len().min(bytes)).rfind(|&at| line.is_char_boundary(at));
    &line[..end.unwrap_or(0)]
}

/// An HTTP status is a name: 404 and 500 are different errors.
fn is_status(before: &str, word: &str, after: &str) -> bool {
    let code = word.trim_matches(|it: char| it.is_ascii_punctuation());
    matches!(code.as_bytes(), [b'4' | b'5', b'0'..=b'2', b'0'..=b'9']) && {
        let label = before.trim_matches(|it: char| !it.is_alphabetic());
        ["http", "status", "code", "error"].iter().any(|it| label.eq_ignore_ascii_case(it))
            || code == word && after.starts_with(char::is_uppercase)
    }
}

fn push_word(word: &str, signature: &mut String) {
    let word = word.replace("file://", "");
    if word.contains("://") {
        return push_names(&word, signature);
    }
    let ends_path = |it: char| "'\"`()[]{}<>,;=‘’“”".contains(it);
    for piece in word.split_inclusive(ends_path) {
        // `</tag>` is no path.
        let is_tag = signature.ends_with('<');
        match without_folders(piece).filter(|_| !is_tag) {
            Some((place, rest)) => {
                signature.push_str(place);
                push_names(&rest.replace('\\', "/"), signature);
            }
            None => push_names(piece.strip_prefix("./").unwrap_or(piece), signature),
        }
    }
}

/// For an absolute path, what stands for its folders, and the rest. Those differ between machines,
/// and the file's name does not, unless it was made up on the spot.
fn without_folders(piece: &str) -> Option<(&'static str, &str)> {
    let root = match piece.as_bytes() {
        [b'/', next, ..] if next.is_ascii_alphanumeric() || b"._".contains(next) => 0,
        [b'~', b'/', ..] => 1,
        [drive, b':', b'\\' | b'/', ..] if drive.is_ascii_alphabetic() => 2,
        _ => return None,
    };
    let is_inside = |it: char| it.is_alphanumeric() || "/\\._-+@~*%$".contains(it);
    let end = piece[root..].find(|it| !is_inside(it)).map_or(piece.len(), |at| root + at);
    let path = piece[..end].trim_end_matches(['/', '\\', '.']);
    let parts = path.get(root..)?.split(['/', '\\']).filter(|part| !part.is_empty());
    let parts = Vec::from_iter(parts);
    let (name, folders) = parts.split_last()?;
    let (with_name, after) = (&piece[path.len() - name.len() - 1..], &piece[end..]);
    let temporary = folders.iter().take(5).position(|folder| TEMPORARY.contains(folder));
    Some(match (temporary, folders) {
        (Some(at), _) if at + 1 < folders.len() && name.contains('.') => ("<tmp>", with_name),
        (Some(_), _) => ("<tmp>", after),
        (None, ["home" | "Users"]) => ("<path>", after),
        (None, []) if root == 0 => return None,
        (None, _) => ("<path>", with_name),
    })
}

fn push_names(mut text: &str, signature: &mut String) {
    let is_inside = |it: char| it.is_alphanumeric() || matches!(it, '_' | '.' | '-');
    while let Some(start) = text.find(|it: char| it.is_alphanumeric() || it == '_') {
        let (gap, rest) = text.split_at(start);
        let name = rest[..rest.find(|it| !is_inside(it)).unwrap_or(rest.len())]
            .trim_end_matches(['.', '-']);
        text = &rest[name.len()..];
        // The rest of `1,200` or `12:00:01`.
        signature.push_str(gap);
        match (signature.ends_with("N,") || signature.ends_with("N:")) && is_number(name) {
            true => _ = signature.pop(),
            false => push_name(name, signature),
        }
    }
    signature.push_str(text);
}

fn push_name(name: &str, signature: &mut String) {
    let stem = name.split('.').next().unwrap_or(name);
    if stem.len() == 11 && stem.starts_with("tmp") {
        // As Python's `tempfile` names them.
        signature.push_str("<tmp>");
    } else if !name.contains(|it: char| it.is_ascii_digit()) {
        signature.push_str(name);
    } else if is_number(name) {
        signature.push('N');
    } else if let Some(at) = (0..name.len()).find(|&at| starts_with_uuid(&name.as_bytes()[at..])) {
        signature.extend([&name[..at], "<id>", &name[at + UUID.len()..]]);
    } else {
        for part in name.split_inclusive(['_', '.', '-']) {
            let own = part.trim_end_matches(['_', '.', '-']);
            signature.extend([if is_id(own) { "<id>" } else { own }, &part[own.len()..]]);
        }
    }
}

/// Also an address, a version, a date and an amount with its unit, but not `2to3` or `7z`.
fn is_number(name: &str) -> bool {
    let is_numeric = |it: char| it.is_ascii_digit() || matches!(it, '.' | '-' | 'T');
    let is_unit = |unit: &str| UNITS.iter().any(|it| unit.eq_ignore_ascii_case(it)) && unit != "z";
    name.starts_with(|it: char| it.is_ascii_digit())
        && (name.starts_with("0x") || name.split(is_numeric).all(is_unit))
}

const UUID: &[u8] = b"xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

fn starts_with_uuid(text: &[u8]) -> bool {
    let fits = |(&form, &it): (&u8, &u8)| {
        it == form && form == b'-' || form == b'x' && it.is_ascii_hexdigit()
    };
    text.len() >= UUID.len() && UUID.iter().zip(text).all(fits)
}

/// A hash, a long serial number, or letters and digits drawn by chance.
fn is_id(part: &str) -> bool {
    let bytes = part.as_bytes();
    let numbers = bytes.split(|it| !it.is_ascii_digit()).filter(|it| !it.is_empty()).count();
    let is_hash = bytes.len() >= 7 && numbers > 0 && bytes.iter().all(u8::is_ascii_hexdigit);
    is_hash || bytes.len() >= 16 && numbers >= 3
}

#[cfg(test)]
mod tests {
    use super::masked;

    #[test]
    fn what_varies_is_masked() {
        for (line, signature) in [
            ("took 1.25s, 1,200 ms or 2m37s at 12:00:01", "took N, N ms or N at N"),
            ("<A at 0x7f00aa10> on 127.0.0.1:8080", "<A at N> on N"),
            ("can't open '/home/ann/app/fix.py': gone", "can't open '<path>/fix.py': gone"),
            (r"can't open 'C:\Users\bo\app\fix.py': gone", "can't open '<path>/fix.py': gone"),
            ("no /Users/ann, /tmp/x1: or /tmp/a9/b/c.yaml", "no <path>, <tmp>: or <tmp>/c.yaml"),
            ("in /var/folders/x/y/T/go-build12/a", "in <tmp>"),
            ("bad object 83cc426 in tmpa_b1c2d3.py", "bad object <id> in <tmp>"),
            ("no job_014L1fp5U77qt9x4maddV9ks", "no job_<id>"),
            ("no a-0aba8883-6feb-4026-8b55-4088c9113b08.json", "no a-<id>.json"),
            ("File does not exist. Did you mean a.yaml?", "File does not exist."),
        ] {
            assert_eq!(masked(line), signature);
        }
    }

    #[test]
    fn names_are_kept() {
        for line in [
            "No module named 'h5py', boto3, 2to3, 7z or python3.11",
            "cannot access 'docs/0001_start.md': libssl.so.3 TS2304 S3_BUCKET",
            "Not Found (HTTP 404) from https://example.com/v2/items </b> and/or /health é/",
        ] {
            assert_eq!(masked(line), line);
        }
    }
}
