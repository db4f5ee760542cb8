//! Reads the entries of a `[programs]` table.

use std::cell::RefCell;
use std::sync::Arc;

use markov_base::{Fault, Result};
use serde_json::{Map, Value};

use super::program::{Does, Program, ProgramNames, TaskOperands};
use crate::defect::Defect;
use crate::meanings::Meanings;
use crate::names::Key;

fn expected(place: &str, wanted: &'static str, found: &Value) -> Fault {
    Defect::Unexpected { wanted, found: found.clone() }.at(place)
}

pub fn entries<'v>(value: &'v Value, place: &str) -> Result<&'v Map<String, Value>> {
    value.as_object().ok_or_else(|| expected(place, "a table", value))
}

fn words<'v>(value: &'v Value, place: &str) -> Result<Vec<&'v str>> {
    let words = match value {
        Value::String(words) => Some(words.split_whitespace().collect()),
        Value::Array(words) => words.iter().map(Value::as_str).collect(),
        _ => None,
    };
    words.ok_or_else(|| expected(place, "words", value))
}

pub struct Compiler<'a> {
    /// Finds the programs that were named earlier.
    pub named: &'a dyn Fn(&str) -> Option<Arc<Program>>,
    pub meanings: &'a Meanings,
    /// The built-in table speaks only of actions, whatever a user's states are called.
    pub extending: bool,
    /// Every entry so far, by its number.
    pub all: &'a RefCell<Vec<Arc<Program>>>,
}

impl Compiler<'_> {
    /// A table adds to what is `known` and a word replaces it. The new names of a key share `fresh`.
    pub fn entry(
        &self,
        known: Option<&Arc<Program>>,
        fresh: &mut Option<Arc<Program>>,
        value: &Value,
        place: &str,
    ) -> Result<Arc<Program>> {
        match (known.filter(|_| value.is_object()), &fresh) {
            (Some(known), _) => {
                self.program(Program::clone(known), value, place).map(|it| self.numbered(it))
            }
            (None, Some(shared)) => Ok(Arc::clone(shared)),
            (None, None) => {
                let program = self.program(Program::default(), value, place)?;
                Ok(Arc::clone(fresh.insert(self.numbered(program))))
            }
        }
    }

    fn numbered(&self, program: Program) -> Arc<Program> {
        let mut all = self.all.borrow_mut();
        let program = Arc::new(Program { number: all.len() as u32, ..program });
        all.push(Arc::clone(&program));
        program
    }

    fn program(&self, mut program: Program, value: &Value, place: &str) -> Result<Program> {
        let Value::Object(fields) = value else {
            return Ok(Program { does: Some(self.does(value, place)?), ..program });
        };
        let field = |key| fields.iter().find(|it| it.0.eq_ignore_ascii_case(key)).map(|it| it.1);
        if let Some(like) = field("like") {
            let model = like.as_str().and_then(self.named);
            let error = || expected(&format!("{place}.like"), "a program named earlier", like);
            program = Arc::unwrap_or_clone(model.ok_or_else(error)?);
        }
        let mut is_housekeeping = false;
        for (key, value) in fields {
            let place = &format!("{place}.{key}");
            let flag = || value.as_bool().ok_or_else(|| expected(place, "true or false", value));
            match key.to_ascii_lowercase().as_str() {
                "like" | "valued" | "unskips" => {}
                "does" => program.does = Some(self.does(value, place)?),
                "bare" => program.bare = Some(self.does(value, place)?),
                "stdin" => program.stdin = Some(self.does(value, place)?),
                "cut" => program.cut = Some(self.does(value, place)?),
                "unknown" => program.unknown = Some(self.does(value, place)?),
                "skip" => {
                    let count = value.as_u64().ok_or_else(|| expected(place, "a count", value))?;
                    program.skip = count as usize;
                }
                "filter" => program.filter = flag()?,
                "clusters" => program.clusters = flag()?,
                "any_case" => program.any_case = flag()?,
                "minor" => program.is_minor = flag()?,
                "housekeeping" => is_housekeeping = flag()?,
                "tasks" => {
                    program.tasks = Some(match value.as_str() {
                        Some("first") => TaskOperands::First,
                        Some("any") => TaskOperands::Any,
                        _ => return Err(expected(place, "'first' or 'any'", value)),
                    });
                }
                "version" => {
                    program.version = words(value, place)?.into_iter().collect();
                }
                "commands" => self.fill(&mut program.commands, value, place)?,
                "targets" => self.fill(&mut program.targets, value, place)?,
                "options" => self.fill(&mut program.options, value, place)?,
                _ => {
                    return Err(Defect::ProgramKey.at(place));
                }
            }
        }
        if let Some(Does::Meaning(meaning)) = &mut program.does {
            *meaning = meaning.with_traits(is_housekeeping, false);
        }
        for (key, unskips) in [("valued", false), ("unskips", true)] {
            let Some(value) = field(key) else { continue };
            let plain = self.numbered(Program { valued: true, unskips, ..Program::default() });
            for name in words(value, &format!("{place}.{key}"))? {
                let option = program.options.exact(Key::new(name.as_bytes())).map_or_else(
                    || Arc::clone(&plain),
                    |known| {
                        self.numbered(Program { valued: true, unskips, ..Program::clone(known) })
                    },
                );
                program.options.insert(name, option);
            }
        }
        program.knows_operands =
            !(program.commands.is_empty() && program.targets.is_empty() && program.tasks.is_none());
        program.only_filters = program.filter
            && matches!(program.does, Some(Does::Meaning(_)))
            && !program.knows_operands
            && program.stdin.is_none()
            && program
                .options
                .values()
                .all(|option| option.does.is_none() && !option.knows_operands);
        Ok(program)
    }

    fn fill(&self, table: &mut ProgramNames, value: &Value, place: &str) -> Result<()> {
        for (names, value) in entries(value, place)? {
            let place = format!("{place}.{names}");
            let mut fresh = None;
            for name in names.split_whitespace() {
                let entry =
                    self.entry(table.exact(Key::new(name.as_bytes())), &mut fresh, value, &place)?;
                table.insert(name, entry);
            }
        }
        Ok(())
    }

    fn does(&self, value: &Value, place: &str) -> Result<Does> {
        let name = value.as_str().ok_or_else(|| expected(place, "a state or an action", value))?;
        let state = self.meanings.state(name).filter(|_| self.extending);
        let lower = name.to_ascii_lowercase();
        let loosely = || self.meanings.state_in_any_case(name).filter(|_| self.extending);
        match (state.or_else(|| self.meanings.action(&lower)), lower.as_str()) {
            (Some(meaning), _) => Ok(Does::Meaning(meaning)),
            (None, "setup") => Ok(Does::Setup),
            (None, "cd") => Ok(Does::Cd),
            (None, "wrapper") => Ok(Does::Wrapper),
            (None, "exec") => Ok(Does::Exec),
            (None, "script") => Ok(Does::Script),
            (None, "powershell") => Ok(Does::PowerShell),
            (None, "cmd") => Ok(Does::Cmd),
            _ => loosely().map(Does::Meaning).ok_or_else(|| self.meanings.unknown(place, name)),
        }
    }
}
