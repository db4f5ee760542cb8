//! What the path of a trace says.

use std::borrow::Cow;
use std::path::Path;

const ENDINGS: [&str; 8] =
    [".jsonl", ".ndjson", ".json", ".eval", ".txt", ".log", ".traj", ".trajectory"];

/// For a file whose content is not there to tell.
pub fn may_be_trace(path: &Path) -> bool {
    let name = uncompressed(path).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    !name.contains('.') || ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// A path without its ending for compression.
pub fn uncompressed(path: &Path) -> Cow<'_, Path> {
    match path.extension().and_then(|ending| ending.to_str()) {
        Some("gz" | "gzip" | "zst" | "zstd") => path.with_extension("").into(),
        _ => path.into(),
    }
}

/// A file's name without the endings that traces have.
pub fn stem(path: &Path) -> String {
    let path = uncompressed(path);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    ENDINGS.iter().fold(&*name, |name, ending| name.strip_suffix(ending).unwrap_or(name)).into()
}

pub fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
