//! A call's arguments in their normal form, and what its output then shows.

use std::borrow::Cow;

use markov_calls::{Member, hash, normal_form};
use markov_json::{Document, Json};

use super::signs::{Output, Signs, scripts};

/// Arguments in which the model explains itself. They do not make two calls different.
const NARRATION: &[&str] = &["description", "thought", "summary", "security_risk", "justification"];

pub struct Arguments<'a> {
    /// The command, path or pattern, or else compact JSON.
    pub input: Cow<'a, str>,
    /// Of all the arguments, where `input` leaves some out.
    pub hash: Option<u64>,
    /// The tool reads, searches or edits files, so its output is no report of a check.
    pub on_file: bool,
    /// What `input` leaves out prints something for debugging.
    pub is_probe: bool,
}

impl<'a> Arguments<'a> {
    pub fn command(text: impl Into<String>) -> Self {
        Self { input: Cow::Owned(text.into()), hash: None, on_file: false, is_probe: false }
    }

    /// `arguments` is an object, JSON inside a string, or plain text.
    pub fn of(tool: &str, arguments: Json<'a>, hashed: bool) -> Self {
        if arguments.is_text() {
            return Self::of_text(tool, &arguments.string(), hashed);
        }
        let normal = normal_form(tool, |keys| member(arguments.any(keys)));
        let (input, on_file) = normal.unwrap_or_else(|| (arguments.string(), false));
        let is_probe = hashed && on_file && scripts::prints_for_debugging(arguments.raw());
        Self { input, hash: hashed.then(|| hash_all(arguments)), on_file, is_probe }
    }

    /// `text` is plain, or arguments as JSON.
    pub fn of_text(tool: &str, text: &str, hashed: bool) -> Self {
        let Some(inner) = Document::parse(text.as_bytes()) else { return Self::command(text) };
        let Arguments { input, hash, on_file, is_probe } =
            Arguments::of(tool, inner.root(), hashed);
        Self { input: input.into_owned().into(), hash, on_file, is_probe }
    }

    pub fn digest(&self) -> Digest {
        let hash = self.hash.unwrap_or_else(|| hash(&[self.input.as_bytes()]));
        let is_script = !self.on_file && scripts::is_run_by(&self.input);
        let is_probe =
            self.is_probe || !is_script && scripts::prints_for_debugging(self.input.as_bytes());
        Digest { hash, on_file: self.on_file, is_script, is_probe, keeps_text: false }
    }
}

/// All that reading a call's output needs of its arguments.
#[derive(Clone, Copy)]
pub struct Digest {
    pub hash: u64,
    on_file: bool,
    is_script: bool,
    is_probe: bool,
    keeps_text: bool,
}

impl Digest {
    pub fn keeping_text(self, keeps_text: bool) -> Self {
        Self { keeps_text, ..self }
    }

    pub fn signs(self, output: Output<'_>, is_error: bool, exit_code: Option<i32>) -> Signs {
        let signs = match self.on_file {
            true => Signs::of_file_tool(self.hash, output, is_error),
            false => Signs::of_call(self.hash, output, is_error, exit_code),
        };
        let mut signs = signs.marked(output, self.is_script && !is_error);
        if self.is_probe {
            signs.set_aside();
        }
        Signs { text: self.keeps_text.then(|| output.decoded().into()), ..signs }
    }
}

fn member(json: Json<'_>) -> Option<Member<'_>> {
    json.exists().then(|| match json {
        _ if json.is_text() => Member::Text(json.string()),
        _ if json.first().is_text() => Member::Words(json.items().map(Json::string).collect()),
        _ => Member::Other,
    })
}

/// The order of the keys makes no difference.
fn hash_all(arguments: Json<'_>) -> u64 {
    let members = arguments.members().filter(|(key, _)| !key.is_any(NARRATION));
    let hashes = members.map(|(key, value)| hash(&[key.raw(), value.raw()]));
    hashes.reduce(u64::wrapping_add).unwrap_or_else(|| hash(&[arguments.raw()]))
}
