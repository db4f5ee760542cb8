//! What the name of a file says of it.

use std::path::Path;

/// A file's name in lower case, without any ending for compression.
pub fn plain_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let endings = [".gz", ".gzip", ".zst", ".zstd"];
    endings.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name).to_owned()
}

fn ends_in(path: &Path, endings: &[&str]) -> bool {
    plain_name(path).rsplit_once('.').is_some_and(|(_, ending)| endings.contains(&ending))
}

pub fn is_named_as_delimited(path: &Path) -> bool {
    ends_in(path, &["csv", "tsv", "tab", "psv"])
}

pub fn is_named_as_json(path: &Path) -> bool {
    ends_in(path, &["json", "jsonl", "ndjson"])
}

pub fn is_named_as_workbook(path: &Path) -> bool {
    ends_in(path, &["xlsx", "xlsm", "xlsb", "xls", "ods", "numbers"])
}
