//! The files that the tests of all readers run on.

use std::path::{Path, PathBuf};

use markov_json::{Buffers, Next, Record, Records};

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let mut paths =
        Vec::from_iter(folder.read_dir().into_iter().flatten().map(|it| it.unwrap().path()));
    paths.sort();
    paths
        .into_iter()
        .flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] })
        .collect()
}

fn below(folders: [&str; 2]) -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    folders.iter().flat_map(|folder| files_below(&root.join(folder))).collect()
}

pub fn simulated() -> Vec<PathBuf> {
    below(["tests/formats", "tests/formats_more"])
}

/// None where the shared data is absent.
pub fn real() -> Vec<PathBuf> {
    let mut files = below(["../shared/data/formats", "../shared/data/formats_more"]);
    files.retain(|file| !file.ends_with("expected.json"));
    files
}

pub fn each_record(mut bytes: &[u8], mut see: impl FnMut(&Record<'_>)) {
    let mut buffers = Buffers::default();
    let mut records = Records::new(&mut bytes, &mut buffers);
    loop {
        match records.next_record() {
            Next::End => return,
            Next::Record(record) => see(&record),
            Next::Damage { .. } => {}
        }
    }
}
