//! Whose runs the path of a report says that it is about.
//!
//! SWE-bench writes `MODEL.RUN_ID.json` and `logs/run_evaluation/RUN_ID/MODEL/TASK/report.json`,
//! with each `/` of the model as `__`. People write `results/baseline.json`.

use crate::models::{FAMILIES, identity, is_provider};
use crate::name_words::{is_among, own_part};

/// After a model's name, these make it another model's.
#[rustfmt::skip]
const SIZES: &[&str] = &[
    "o", "mini", "nano", "pro", "flash", "lite", "turbo", "codex", "max", "plus", "air", "coder",
];

/// What tells one batch of runs from the others below a report.
pub struct Signature {
    models: Vec<Vec<String>>,
    agent: Vec<String>,
    /// Those between the report's home and the traces, but for `trajs` and the like.
    folders: Vec<Vec<String>>,
}

impl Signature {
    pub fn new<'a>(
        models: impl Iterator<Item = &'a str>,
        agent: &str,
        folders: impl Iterator<Item = &'a str>,
    ) -> Self {
        let last_part = |model: &str| words(identity(model).rsplit('/').next().unwrap_or_default());
        let folders = folders.map(own_part).filter(|name| !name.is_empty()).map(words).collect();
        Self { models: models.map(last_part).collect(), agent: words(agent), folders }
    }
}

/// The greater is the better claim to a report.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fit {
    model_words: usize,
    folder_words: usize,
    is_at_home: bool,
}

pub struct ReportName {
    /// The words of each part of its path.
    parts: Vec<Vec<String>>,
    /// The words of what would be `MODEL`.
    subject: Vec<String>,
    /// It has `PROVIDER__MODEL` in it, as the harness writes it.
    is_exact: bool,
}

impl ReportName {
    /// `path` leads from the report's home to it, with `/` and without the ending.
    pub fn new(path: &str) -> Self {
        let has_provider = |part: &str| {
            part.split_once("__").is_some_and(|it| is_provider(it.0.trim_start_matches('@')))
        };
        let file = path.rsplit('/').next().unwrap_or_default();
        let model = file.rsplit_once('.').map_or(file, |it| it.0);
        Self {
            parts: path.split('/').map(words).collect(),
            subject: words(own_part(model.rsplit("__").next().unwrap_or_default())),
            is_exact: path.split('/').any(has_provider),
        }
    }

    /// `None` if it names another model.
    pub fn fit(&self, batch: &Signature) -> Option<Fit> {
        let model_words = batch.models.iter().map(|it| self.words_of_model(it)).max().unwrap_or(0);
        let shared = |folder: &Vec<String>| match self.mentions(folder, is_other_size) {
            true => folder.len(),
            false => usize::from(mentions(folder, &self.subject, is_other_size)),
        };
        let fit = Fit {
            model_words,
            folder_words: batch.folders.iter().map(shared).sum(),
            is_at_home: batch.folders.is_empty(),
        };
        let has_family = |words: &[String]| words.iter().any(|word| is_among(word, FAMILIES));
        let has_namesake = batch.folders.iter().any(|it| has_family(it) && shared(it) > 0);
        if model_words > 0 || has_namesake || batch.models.is_empty() {
            return Some(fit);
        }
        let is_own = |word: &String| {
            let mut own = batch.models.iter().flatten().chain(&batch.agent);
            own.any(|it| {
                it == word || word == "claude" && is_among(it, &["sonnet", "opus", "haiku"])
            })
        };
        let is_other_family = batch.models.iter().all(|model| has_family(model))
            && self.parts.iter().flatten().any(|word| is_among(word, FAMILIES) && !is_own(word));
        let is_other_version =
            self.is_exact || batch.models.iter().any(|it| self.mentions(undated(it), |_| false));
        (!is_other_family && (!is_other_version || fit.is_at_home)).then_some(fit)
    }

    fn words_of_model(&self, model: &[String]) -> usize {
        let short = undated(model);
        let is_other_date = |after: &[String]| after.first().is_some_and(|word| is_date(word));
        if self.mentions(model, is_other_size) {
            model.len()
        } else if self.mentions(short, |after| is_other_size(after) || is_other_date(after)) {
            short.len()
        } else {
            0
        }
    }

    fn mentions(&self, name: &[String], goes_on: impl Fn(&[String]) -> bool + Copy) -> bool {
        self.parts.iter().any(|part| mentions(part, name, goes_on))
    }
}

/// `goes_on` tells from the words that follow whether they are part of a longer name.
fn mentions(text: &[String], name: &[String], goes_on: impl Fn(&[String]) -> bool) -> bool {
    let is_at = |at: usize| text[at..].strip_prefix(name).is_some_and(|after| !goes_on(after));
    !name.is_empty() && (0..text.len()).any(is_at)
}

/// A number that ends the name is the run's id, as in `gpt-4.1.json`.
fn is_other_size(after: &[String]) -> bool {
    let is_version = |word: &str| word.len() <= 2 && word.bytes().all(|it| it.is_ascii_digit());
    after.first().is_some_and(|next| is_among(next, SIZES) || is_version(next) && after.len() > 1)
}

fn is_date(word: &str) -> bool {
    word.starts_with("20") && matches!(word.len(), 4 | 8)
}

fn undated(model: &[String]) -> &[String] {
    &model[..model.iter().position(|it| is_date(it) || it == "latest").unwrap_or(model.len())]
}

/// Its runs of letters and of digits, so that `GPT5` and `gpt-5` are alike.
fn words(name: &str) -> Vec<String> {
    let letters: Vec<_> = name.chars().take(300).flat_map(char::to_lowercase).collect();
    let kind = |letter: &char| (letter.is_alphanumeric(), letter.is_numeric());
    let runs = letters.chunk_by(|a, b| kind(a) == kind(b));
    runs.filter(|run| run[0].is_alphanumeric()).map(String::from_iter).collect()
}
