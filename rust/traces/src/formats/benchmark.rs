//! What the id of a benchmark's task says.

/// `owner/name`, from an id as SWE-bench and its relatives write them: `owner__name-123`.
pub fn repository_of(task: &str) -> Option<String> {
    let (owner, rest) = task.split_once("__")?;
    let (name, number) = rest.rsplit_once('-')?;
    let is_name = |text: &str| !text.is_empty() && !text.contains(['/', ' ']);
    let is_number = !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit());
    (is_name(owner) && is_name(name) && is_number).then(|| format!("{owner}/{name}"))
}
