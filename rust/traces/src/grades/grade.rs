//! What one small JSON file says of a run.

use std::io::{self, Read};

use markov_base::{Facts, Fault, Result, quote};
use markov_json::{Document, Json};
use markov_storage::{Location, lfs, stream};
use serde::{Deserialize, Serialize};

use crate::damage::Damage;
use crate::formats::verdict_file::task_result;
use crate::name_words::is_among;
use crate::run::Submission;

const MOST_BYTES: u64 = 256 << 10;

// Fields are in lower case and without punctuation, best first.
#[rustfmt::skip]
const VERDICTS: &[&str] = &[
    "passed", "resolved", "isresolved", "tasksuccess", "taskpassed", "taskresolved", "tasksolved",
    "verdict", "pass", "ispassed", "ispass", "solved", "issolved", "correct", "iscorrect",
    "allpassed", "alltestspassed",
];
/// Tools and processes say these of themselves too, so the file has to be named as a judgement.
const LOOSE_VERDICTS: &[&str] = &[
    "success",
    "issuccess",
    "succeeded",
    "successful",
    "grade",
    "judgement",
    "judgment",
    "outcome",
    "result",
];
const SCORES: &[&str] =
    &["score", "reward", "finalscore", "taskscore", "overallscore", "finalreward", "totalreward"];
const SCALES: &[&str] = &["maxscore", "maxreward", "maxpoints", "outof"];
const TASKS: &[&str] = &["instanceid", "taskid"];
/// Objects whose fields count as the file's own.
const HOLDERS: &[&str] =
    &["grade", "grading", "evaluation", "eval", "verdict", "judge", "result", "metrics", "scores"];
/// Beside these, a number under `passed` counts tests.
const COUNTS: &[&str] = &["failed", "total", "errors", "incorrect", "tests"];
const OF_A_PROCESS: &[&str] = &["command", "cmd", "exitcode", "returncode", "stdout", "stderr"];
/// These make it the record of a call or a conversation.
const OF_A_CALL: &[&str] = &["tool", "toolname", "toolcallid", "tooluseid", "choices"];

#[rustfmt::skip]
const PASSES: &[&str] = &[
    "true", "yes", "pass", "passed", "success", "successful", "succeeded", "resolved", "solved",
    "correct",
];
#[rustfmt::skip]
const FAILURES: &[&str] = &[
    "false", "no", "fail", "failed", "failure", "unsuccessful", "unresolved", "notresolved",
    "unsolved", "notpassed", "incorrect", "wrong",
];
const UNJUDGED: &[&str] = &["", "na", "none", "null", "unknown", "pending", "skipped", "ungraded"];

/// Which field gives a column.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Field {
    #[default]
    Usual,
    /// Keys joined by dots lead into objects.
    Named(String),
    Unread,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fields {
    pub passed: Field,
    pub score: Field,
    pub task: Field,
}

impl Field {
    pub fn name(&self) -> Option<&str> {
        if let Self::Named(name) = self { Some(name) } else { None }
    }
}

/// Each value comes with the field that held it.
#[derive(Default)]
pub struct Grade {
    /// Without a value where the field is there, but says that the run was not judged.
    pub passed: Option<(String, Option<bool>)>,
    pub score: Option<(String, f64)>,
    /// The file says that the score is out of something else than 1.
    pub has_other_scale: bool,
    pub task: Option<(String, String)>,
    pub submission: Submission,
}

impl Grade {
    /// `None` for a file that judges nothing. Its damage matters only if it `is_named_so`.
    pub fn read(file: &Location, is_named_so: bool, fields: &Fields) -> Result<Option<Self>> {
        let damaged =
            |fault: Fault| if is_named_so { Err(fault.in_file(&**file)) } else { Ok(None) };
        let opened = match file.open() {
            Ok(opened) if opened.size() > MOST_BYTES => return Ok(None),
            Ok(opened) => opened,
            Err(error) => return damaged(Damage::Unopened(error).into()),
        };
        let text = whole_text(opened.stream(), opened.size());
        opened.check_store()?;
        let text = match text {
            Ok(text) if text.len() as u64 > MOST_BYTES => return Ok(None),
            Ok(text) if lfs::is_pointer(&text) => return damaged(lfs::Pointer.into()),
            Ok(text) => text,
            Err(error) => return damaged(Damage::Unreadable(error).into()),
        };
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let Some(document) = Document::parse(unfenced(text)) else {
            // Lines of JSON are a table's.
            let first = text.split(|&byte| byte == b'\n').next().unwrap_or_default();
            let is_table = Document::parse(first).is_some();
            return if is_table { Ok(None) } else { damaged(markov_json::BadJson::Invalid.into()) };
        };
        let root = document.root();
        let root = if root.items().count() == 1 { root.first() } else { root };
        Self::of(root, is_named_so, fields).map_err(|damage| damage.in_file(&**file))
    }

    /// A 1 out of 10 is no pass.
    pub fn is_unit(&self) -> bool {
        !self.has_other_scale && self.score.iter().all(|it| (0.0..=1.0).contains(&it.1))
    }

    pub fn of(root: Json<'_>, is_named_so: bool, fields: &Fields) -> Result<Option<Self>, Damage> {
        let own = Members::of(root, "");
        // The second is one of our own results.
        let is_other = own.has(OF_A_CALL)
            || root.get("messages").is_list()
            || root.get("schema_version").exists() && root.any(&["variants", "input"]).is_object();
        // SWE-bench puts a report under its task's name.
        let keyed = root.members().next().filter(|(_, report)| {
            own.0.len() == 1 && report.any(&["patch_exists", "tests_status"]).exists()
        });
        let holders =
            HOLDERS.iter().filter_map(|name| own.find(name)).filter(|it| it.1.is_object());
        let holders = holders.map(|(name, holder)| Members::of(holder, &format!("{name}.")));
        let inner: Vec<_> = holders.chain(keyed.map(|it| Members::of(it.1, ""))).collect();
        let usual = |names: &'static [&str]| {
            let levels = [&own].into_iter().chain(&inner).filter(|_| !is_other);
            levels.flat_map(move |level| {
                names.iter().filter_map(move |it| Some((level, level.find(it)?)))
            })
        };

        let mut grade = Self {
            score: match &fields.score {
                Field::Usual => usual(SCORES).find_map(|(_, (name, it))| Some((name, number(it)?))),
                Field::Named(name) => {
                    named(root, name).and_then(|it| Some((name.clone(), number(it)?)))
                }
                Field::Unread => None,
            },
            ..Self::default()
        };
        grade.has_other_scale =
            usual(SCALES).any(|(_, (_, it))| it.float().is_some_and(|it| it != 1.0));
        grade.task = match &fields.task {
            Field::Named(name) => {
                named(root, name).and_then(|it| Some((name.clone(), it.label()?)))
            }
            _ => usual(TASKS)
                .find_map(|(_, (name, it))| Some((name, it.label()?)))
                .or_else(|| Some((String::new(), keyed?.0.label()?))),
        };
        grade.submission = task_result(keyed.map_or(root, |it| it.1)).submission;
        let candidates: Vec<_> = match &fields.passed {
            Field::Usual => {
                let is_count =
                    |level: &Members<'_>, it: Json<'_>| it.float().is_some() && level.has(COUNTS);
                let plain = usual(VERDICTS).filter(|(level, (_, it))| !is_count(level, *it));
                let loose = usual(LOOSE_VERDICTS).filter(|(level, (name, it))| {
                    let is_flag = it.float().is_none() || name.to_lowercase().contains("succe");
                    is_named_so
                        && !own.has(OF_A_PROCESS)
                        && (is_flag && !is_count(level, *it))
                        && matches!(verdict(*it), Ok(Some(_)))
                });
                let all = plain.chain(loose).map(|(_, field)| field);
                all.filter(|(_, it)| !it.is_object() && !it.is_list()).collect()
            }
            Field::Named(name) => Vec::from_iter(named(root, name).map(|it| (name.clone(), it))),
            Field::Unread => Vec::new(),
        };
        grade.passed =
            candidates.iter().find_map(|(name, it)| Some((name.clone(), verdict(*it).ok()?)));
        let is_expected = is_named_so && grade.score.is_none() || fields.passed.name().is_some();
        if let (None, Some((field, value)), true) = (&grade.passed, candidates.first(), is_expected)
        {
            return Err(Damage::NoVerdict { field: quote(field), value: quote(value.raw()) });
        }
        let has_asked_task = grade.task.is_some() && fields.task.name().is_some();
        Ok((grade.passed.is_some() || grade.score.is_some() || has_asked_task).then_some(grade))
    }
}

/// A judging model's answer is often saved as it came, in a block of Markdown.
fn unfenced(text: &[u8]) -> &[u8] {
    let inside = text.trim_ascii().strip_prefix(b"```").and_then(|rest| rest.strip_suffix(b"```"));
    inside.map_or(text, |inside| inside.strip_prefix(b"json").unwrap_or(inside))
}

fn whole_text(bytes: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let (head, bytes) = stream::with_head(bytes.take(size))?;
    let mut text = Vec::with_capacity(size as usize + 32);
    stream::text(head, bytes, size)?.take(MOST_BYTES + 1).read_to_end(&mut text)?;
    Ok(text)
}

/// `Task Success`, `taskSuccess` and `task_success` are one spelling.
fn letters(name: &str) -> String {
    name.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Each with its letters, and its path as the file spells it.
struct Members<'a>(Vec<(String, String, Json<'a>)>);

impl<'a> Members<'a> {
    fn of(object: Json<'a>, prefix: &str) -> Self {
        let member = |(key, value): (Json<'_>, Json<'a>)| {
            let key = key.string();
            (letters(&key), [prefix, &key].concat(), value)
        };
        Self(object.members().map(member).collect())
    }

    fn find(&self, letters: &str) -> Option<(String, Json<'a>)> {
        self.0.iter().find(|it| it.0 == letters).map(|it| (it.1.clone(), it.2))
    }

    fn has(&self, names: &[&str]) -> bool {
        self.0.iter().any(|it| names.contains(&&*it.0))
    }
}

fn named<'a>(root: Json<'a>, path: &str) -> Option<Json<'a>> {
    let member = |object, key: &str| Some(Members::of(object, "").find(&letters(key))?.1);
    path.split('.').try_fold(root, member).or_else(|| member(root, path))
}

fn number(value: Json<'_>) -> Option<f64> {
    value.float().or(value.bool().map(f64::from))
}

/// An error for a value that is neither a verdict nor the lack of one.
fn verdict(value: Json<'_>) -> Result<Option<bool>, ()> {
    match (value.float(), letters(&value.string())) {
        (Some(number), _) if number == 0.0 || number == 1.0 => Ok(Some(number == 1.0)),
        (None, word) if is_among(&word, PASSES) => Ok(Some(true)),
        (None, word) if is_among(&word, FAILURES) => Ok(Some(false)),
        (None, word) if is_among(&word, UNJUDGED) => Ok(None),
        _ => Err(()),
    }
}
