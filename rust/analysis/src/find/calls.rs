//! Calls, by their program, input and error.

use markov_archive::Column;
use markov_base::{Facts, Result, Workers};
use regex_automata::meta::Regex;

use super::found::Found;
use super::misspelt::{Misspelt, Problem, parse};
use crate::view::{RunRef, View};

#[derive(Debug, thiserror::Error)]
enum Unsearchable {
    #[error(
        "a search by program, input or error needs the text of the calls. Leave out --no-details \
         (details=False)."
    )]
    NoDetails,
    #[error("{option}: the source has no {} column to search.", column.name())]
    NoColumn { option: &'static str, column: Column },
}

impl Facts for Unsearchable {}

/// A call must meet all that are given.
pub struct CallQuery<'a> {
    pub program: Option<&'a str>,
    /// Regular expressions, to search for in the input and the error's signature.
    pub input: Option<&'a str>,
    pub error: Option<&'a str>,
}

fn compiled(option: &'static str, text: &str) -> Result<Regex, Misspelt> {
    let build = |hir| {
        let mut builder = Regex::builder();
        builder.configure(Regex::config().utf8_empty(false));
        builder.build_from_hir(&hir).map_err(|_| (0..text.len(), Problem::TooLarge))
    };
    let misspelt = |(place, problem)| Misspelt { option, text: text.into(), place, problem };
    parse(text, true).and_then(build).map_err(misspelt)
}

impl View {
    /// The tool, input and error signature of a step, counted from 1, if its text was kept.
    pub fn quoted_call(&self, run: RunRef<'_>, step: usize) -> Option<(String, String, String)> {
        let (details, position) = (self.details()?, run.span().nth(step.checked_sub(1)?)?);
        let call = details.call(position);
        Some((call.tool, call.input, details.text_of(Column::ErrorSignature).string(position)))
    }

    /// Each as an episode of one step.
    pub fn find_calls(&self, query: &CallQuery<'_>, workers: &Workers<'_>) -> Result<Found> {
        let details = self.details().ok_or(Unsearchable::NoDetails)?;
        let texts = |option, column| {
            let texts = Some(details.text_of(column)).filter(|texts| texts.is_given());
            texts.ok_or(Unsearchable::NoColumn { option, column })
        };
        let mut searches = Vec::new();
        for (option, text, column) in [
            ("error", query.error, Column::ErrorSignature),
            ("input", query.input, Column::ToolInput),
        ] {
            if let Some(text) = text {
                searches.push((compiled(option, text)?, texts(option, column)?));
            }
        }
        let mut program = None;
        if let Some(name) = query.program {
            texts("program", Column::ToolName)?;
            let programs = self.programs(workers)?.ok_or(Unsearchable::NoDetails)?;
            let code = programs.names.iter().position(|known| known == name);
            let Some(code) = code else { return Ok(Found::default()) };
            program = Some((&programs.codes[..], code as u32));
        }
        self.find(workers, Vec::new, |spare, run, found| {
            for (step, position) in run.span().enumerate() {
                let is_found = program.is_none_or(|(codes, code)| codes[position] == code)
                    && searches.iter().all(|(regex, texts)| {
                        let text = texts.get(position, spare);
                        !text.is_empty() && regex.is_match(text)
                    });
                if is_found {
                    found.push(step, step);
                }
            }
            Ok(())
        })
    }
}
