//! What the id of a benchmark's task says.

/// `owner/name`, from an id as SWE-bench and its relatives write them: `owner__name-123`, or
/// SWE-smith's `owner__name.COMMIT.BUG`.
pub fn repository_of(task: &str) -> Option<String> {
    let (owner, rest) = task.split_once("__")?;
    let is_commit = |text: &str| text.len() == 8 && text.bytes().all(|it| it.is_ascii_hexdigit());
    let starts_with_commit = |at: &usize| rest[at + 1..].split('.').next().is_some_and(is_commit);
    let by_commit = rest.match_indices('.').map(|it| it.0).find(starts_with_commit);
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    let by_number = || rest.rsplit_once('-').filter(|it| is_number(it.1)).map(|it| it.0);
    let name = by_commit.map(|at| &rest[..at]).or_else(by_number)?;
    let is_name = |text: &str| !text.is_empty() && !text.contains(['/', ' ']);
    (is_name(owner) && is_name(name)).then(|| format!("{owner}/{name}"))
}
