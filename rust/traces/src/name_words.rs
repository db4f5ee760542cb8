//! The words in the names of files and folders that tell their role, and not whose they are.

/// Of a file that holds a judgement.
#[rustfmt::skip]
pub const GRADE_WORDS: &[&str] = &[
    "grade", "grades", "graded", "grading", "grader", "verdict", "verdicts", "judge", "judgement",
    "judgment", "eval", "evaluation", "score", "scores", "reward", "rewards", "result", "results",
    "report", "outcome", "metrics", "summary", "verifier", "verification", "assessment",
];
/// Of a file that holds a conversation.
#[rustfmt::skip]
pub const TRACE_WORDS: &[&str] = &[
    "trace", "traces", "traj", "trajs", "trajectory", "trajectories", "transcript", "transcripts",
    "messages", "conversation", "history", "events", "session", "sessions", "stream", "log", "logs",
];
#[rustfmt::skip]
const OTHER_WORDS: &[&str] = &[
    "agent", "llm", "output", "outputs", "out", "stdout", "final", "meta", "metadata", "info",
    "json", "jsonl", "txt",
];
const SEPARATORS: [char; 4] = ['.', '_', '-', ' '];

pub fn is_among(word: &str, words: &[&str]) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

pub fn has_word(name: &str, words: &[&str]) -> bool {
    name.split(SEPARATORS).any(|word| is_among(word, words))
}

/// A name without the words of role at its ends: `run7` of `run7.grade.json` and of
/// `trace_run7.jsonl`, and nothing of `agent_output.txt`.
pub fn own_part(mut name: &str) -> &str {
    let tells_role = |word: &str| {
        [GRADE_WORDS, TRACE_WORDS, OTHER_WORDS, &[""]].iter().any(|words| is_among(word, words))
    };
    while !name.is_empty() {
        let (before, last) = name.rsplit_once(SEPARATORS).unwrap_or(("", name));
        if !tells_role(last) {
            break;
        }
        name = before;
    }
    while let Some((_, after)) = name.split_once(SEPARATORS).filter(|it| tells_role(it.0)) {
        name = after;
    }
    name
}
