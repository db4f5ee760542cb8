//! Keeps a table from counting twice where it lies beside its own compressed copy.

use std::io::{self, BufRead, BufReader};
use std::ptr;

use hashbrown::{HashMap, HashSet};
use markov_base::{Fault, Result, Workers};
use markov_storage::{Opened, stream};
use markov_tables::plain::plain_name;

use crate::account::Account;
use crate::role::is_named_as_text_table;
use crate::walk::Listed;

/// Names say only which files to compare: a rotated log has such a name too, and other rows.
pub fn without_copies<'a>(
    mut files: Vec<&'a Listed>,
    account: &mut Account,
    workers: &Workers<'_>,
) -> Result<Vec<&'a Listed>> {
    let mut namesakes = HashMap::<_, Vec<_>>::new();
    for &file in files.iter().filter(|it| it.is_named || is_named_as_text_table(&it.path)) {
        let name = (file.path.parent(), plain_name(&file.path), &file.variant);
        namesakes.entry(name).or_default().push(file);
    }
    let mut groups = Vec::from_iter(namesakes.into_values().filter(|group| group.len() > 1));
    groups.iter_mut().for_each(|group| group.sort_by_key(|file| file.path.as_os_str().len()));
    groups.sort_by_key(|group| ptr::from_ref(group[0]));
    let found = workers.map(&groups, |group| copies_among(group, workers))?;
    let copies = Vec::from_iter(found.into_iter().flatten());
    if let Some(Duplicate { file, original, .. }) = copies.first() {
        account.notes.push(format!(
            "{} table(s) count once, though a copy lies beside them: {} holds nothing that {} lacks.",
            copies.len(),
            file.path.display(),
            original.path.display()
        ));
    }
    let left_out: HashSet<_> = copies.iter().map(|copy| ptr::from_ref(copy.file)).collect();
    account.skipped.extend(copies.into_iter().filter_map(|copy| copy.damage));
    files.retain(|&file| !left_out.contains(&ptr::from_ref(file)));
    Ok(files)
}

struct Duplicate<'a> {
    file: &'a Listed,
    original: &'a Listed,
    /// What ended it early.
    damage: Option<Fault>,
}

fn copies_among<'a>(group: &[&'a Listed], workers: &Workers<'_>) -> Result<Vec<Duplicate<'a>>> {
    let mut copies = Vec::<Duplicate<'_>>::new();
    for (at, &first) in group.iter().enumerate() {
        for &second in &group[at + 1..] {
            let is_copy = |file| copies.iter().any(|copy| ptr::eq(copy.file, file));
            if !is_copy(first) && !is_copy(second) {
                copies.extend(lesser([first, second], workers)?);
            }
        }
    }
    Ok(copies)
}

/// The one whose text the other starts with. A file that cannot be opened is left to its reader.
fn lesser<'a>(pair: [&'a Listed; 2], workers: &Workers<'_>) -> Result<Option<Duplicate<'a>>> {
    let [Ok(first), Ok(second)] = pair.map(|file| file.path.open()) else { return Ok(None) };
    let ending = first_to_end([&first, &second], workers);
    first.check_store().and(second.check_store())?;
    Ok(ending?.map(|(at, error)| Duplicate {
        file: pair[at],
        original: pair[1 - at],
        damage: error.map(|error| Fault::io(&pair[at].path, error)),
    }))
}

fn first_to_end(
    files: [&Opened; 2],
    workers: &Workers<'_>,
) -> Result<Option<(usize, Option<io::Error>)>> {
    let [Ok(mut first), Ok(mut second)] = files.map(|it| stream::text_of(it).map(BufReader::new))
    else {
        return Ok(None);
    };
    loop {
        let shared = match (first.fill_buf(), second.fill_buf()) {
            (_, Err(error)) => return Ok(Some((1, Some(error)))),
            (Err(error), _) => return Ok(Some((0, Some(error)))),
            (_, Ok([])) => return Ok(Some((1, None))),
            // The longer one is of no use if its checksum is wrong.
            (Ok([]), _) => {
                return Ok(Some(match second.get_mut().verify() {
                    Ok(()) => (0, None),
                    Err(corrupt) => (1, Some(io::Error::other(corrupt))),
                }));
            }
            (Ok(a), Ok(b)) if a.starts_with(b) || b.starts_with(a) => a.len().min(b.len()),
            _ => return Ok(None),
        };
        first.consume(shared);
        second.consume(shared);
        workers.checkpoint()?;
    }
}
