//! What is known about programs, compiled from the `[programs]` tables of taxonomy files.

use std::sync::Arc;

use markov_base::{Fault, Result};
use memchr::{memmem, memrchr2};
use serde_json::{Map, Value};

use super::names::{Key, Names, is_assignment};
use super::program_name::Naming;
use super::windows;
use crate::defect::Defect;
use crate::meanings::{Meaning, Meanings};
use crate::spec::ShellSpec;

#[derive(Clone, Copy)]
pub enum Does {
    Meaning(Meaning),
    /// Counts only if nothing else does.
    Setup,
    /// As `Setup`, and later relative paths start from its operand.
    Cd,
    /// Runs the command that follows.
    Wrapper,
    /// As `Wrapper`, but what came before counts too.
    Exec,
    /// Runs the file that follows.
    Script,
    /// Takes a command or a script as PowerShell does.
    PowerShell,
    /// Takes a command as `cmd.exe` does.
    Cmd,
}

/// What starts the name of a program that differs inside PowerShell and `cmd.exe`.
const ON_WINDOWS: &[u8] = b"windows:";

pub type ProgramNames = Names<Arc<Program>>;

/// A program, a subcommand, a target or an option. The manual describes each field.
#[derive(Clone, Default)]
pub struct Program {
    pub does: Option<Does>,
    pub bare: Option<Does>,
    pub stdin: Option<Does>,
    pub cut: Option<Does>,
    pub unknown: Option<Does>,
    pub skip: usize,
    pub filter: bool,
    pub clusters: bool,
    pub any_case: bool,
    /// Of an option: the next word is its value.
    pub valued: bool,
    /// Of an option: its value takes the place of the operands that `skip` passes over.
    pub unskips: bool,
    pub version: Names<()>,
    pub commands: ProgramNames,
    pub targets: ProgramNames,
    pub options: ProgramNames,
    /// Whether any operand can be a subcommand or a target.
    pub knows_operands: bool,
    /// Whether no argument can make it more than a filter.
    pub only_filters: bool,
}

pub struct Programs {
    installed: ProgramNames,
    /// Files of the project, written `./name` in the table.
    local: ProgramNames,
    /// The installed programs again, in lower case.
    folded: ProgramNames,
    pub naming: Naming,
    pub inquiries: Names<()>,
    pub orient: Meaning,
    pub run: Meaning,
    pub other: Meaning,
    pub redirect: Meaning,
    pub append: Meaning,
    pub wait: Meaning,
    /// Stands for any file of the project that the table does not name.
    any_local: Program,
}

impl Programs {
    pub fn new(spec: &ShellSpec, meanings: &Meanings) -> Result<Self> {
        let action = |name| meanings.named("actions", None, Some(name));
        let run = action("run")?;
        let mut programs = Self {
            installed: ProgramNames::default(),
            local: ProgramNames::default(),
            folded: ProgramNames::default(),
            naming: Naming::new(&spec.naming),
            inquiries: spec.inquiries.iter().collect(),
            orient: action("orient")?,
            run,
            other: action("other")?,
            redirect: action("redirect")?,
            append: action("append")?,
            wait: action("wait")?,
            any_local: Program { does: Some(Does::Meaning(run)), ..Program::default() },
        };
        for (layer, table) in spec.programs.iter().enumerate() {
            for (names, value) in entries(&table.table, &table.place)? {
                let place = format!("{}.{names}", table.place);
                let mut fresh = None;
                for name in names.split_whitespace() {
                    let compiler = Compiler { programs: &programs, meanings, extending: layer > 0 };
                    let program =
                        compiler.entry(programs.named(name), &mut fresh, value, &place)?;
                    match name.strip_prefix("./") {
                        Some(file) => programs.local.insert(file, program),
                        None => {
                            programs.folded.insert(&name.to_lowercase(), Arc::clone(&program));
                            programs.installed.insert(name, program);
                        }
                    }
                }
            }
        }
        Ok(programs)
    }

    fn named(&self, name: &str) -> Option<&Arc<Program>> {
        match name.strip_prefix("./") {
            Some(file) => self.local.exact(Key::new(file.as_bytes())),
            None => self.installed.exact(Key::new(name.as_bytes())),
        }
    }

    /// The program that a command's first word names.
    #[inline]
    pub fn find(&self, word: Key<'_>) -> Option<&Program> {
        self.installed.exact(word).map(|it| &**it).or_else(|| self.find_unusual(word.text))
    }

    /// As `find`, inside PowerShell or `cmd.exe`.
    #[cold]
    pub fn find_on_windows(&self, word: Key<'_>) -> Option<&Program> {
        let text = word.text.strip_prefix(b"@").unwrap_or(word.text);
        let own = self.find_in_any_case(&[ON_WINDOWS, text].concat());
        own.or_else(|| self.find(word)).or_else(|| self.find_in_any_case(text))
    }

    pub fn knows(&self, name: &[u8]) -> bool {
        self.installed.exact(Key::new(name)).is_some()
    }

    fn find_in_any_case(&self, name: &[u8]) -> Option<&Program> {
        let name = name.to_ascii_lowercase();
        self.folded.exact(Key::new(&name)).map(|it| &**it).or_else(|| self.find_installed(&name))
    }

    /// A file with a Windows ending, which makes no difference to what it does.
    fn find_by_stem(&self, folder: &[u8], name: &[u8], stem: &[u8]) -> Option<&Program> {
        let local = || self.find_local(name);
        let is_installed = folder.is_empty() || windows::is_installed_in(folder);
        let installed = || is_installed.then(|| self.find_in_any_case(stem))?;
        let found = match windows::is_script(name) {
            true => local().or_else(installed),
            false => installed().or_else(local),
        };
        found.or((!folder.is_empty()).then_some(&self.any_local))
    }

    /// Also as `build.bat` for `build.sh`, or `gradlew.bat` for `gradlew`.
    fn find_local(&self, name: &[u8]) -> Option<&Program> {
        let by_stem = || {
            let stem = windows::stem(name)?.to_ascii_lowercase();
            let as_shell_script = || self.local.get(Key::new(&[&stem[..], b".sh"].concat()));
            self.local.get(Key::new(&stem)).or_else(as_shell_script)
        };
        self.local.get(Key::new(name)).or_else(by_stem).map(|it| &**it)
    }

    fn find_unusual(&self, word: &[u8]) -> Option<&Program> {
        if is_assignment(word) {
            return None;
        }
        let (folder, name) = split_path(word);
        if let Some(stem) = windows::stem(name) {
            return self.find_by_stem(folder, name, stem);
        }
        if let [b'$', variable @ ..] = word
            && folder.is_empty()
        {
            // `$PYTHON` and `${CC}` are named after what they hold.
            let name = variable.iter().filter(|it| !b"{}".contains(it));
            return self.find_installed(&name.map(u8::to_ascii_lowercase).collect::<Vec<_>>());
        }
        if folder.is_empty() {
            // Elsewhere case counts, or a stray line of prose such as "Make sure" would be a build.
            let of_windows = |program: &&Program| {
                name.contains(&b'-') || matches!(program.does, Some(Does::PowerShell | Does::Cmd))
            };
            let in_any_case = || self.find_in_any_case(name).filter(of_windows);
            return self
                .find_installed(name)
                .or_else(|| self.find_local(name))
                .or_else(in_any_case);
        }
        if (windows::has_drive(word) || folder.ends_with(b"\\"))
            && windows::is_installed_in(folder)
            && let Some(program) = self.find_local(name).or_else(|| self.find_in_any_case(name))
        {
            return Some(program);
        }
        const SYSTEM: [&[u8]; 4] = [b"/usr/", b"/bin/", b"/sbin/", b"/etc/"];
        let in_bin = [&b"bin/"[..], b"Scripts/"].iter().any(|it| folder.ends_with(it));
        if (in_bin || folder.starts_with(b"/etc/")) && SYSTEM.iter().any(|it| word.starts_with(it))
        {
            return self.find_installed(name);
        }
        let local = self.local.exact(Key::new(name)).map(|it| &**it);
        let installed = || if in_bin { self.find_installed(name) } else { None };
        Some(local.or_else(installed).unwrap_or_else(|| self.find_script(name)))
    }

    /// Also as `python3.12` or `gcc-13`.
    fn find_installed(&self, name: &[u8]) -> Option<&Program> {
        let plain = || {
            let last = name.iter().rposition(|it| !matches!(it, b'0'..=b'9' | b'.' | b'-'))?;
            self.installed.get(Key::new(&name[..=last]))
        };
        self.installed.exact(Key::new(name)).or_else(plain).map(|it| &**it)
    }

    /// The file that an interpreter is given.
    pub fn find_script(&self, path: &[u8]) -> &Program {
        let (folder, name) = split_path(path);
        let is_packaged = folder.ends_with(b"bin/")
            && [&b"node_modules/"[..], b"vendor/"]
                .iter()
                .any(|it| memmem::find(folder, it).is_some());
        let packaged = || self.find_installed(name.strip_suffix(b".js").unwrap_or(name));
        let local = || self.find_local(name).unwrap_or(&self.any_local);
        is_packaged.then(packaged).flatten().unwrap_or_else(local)
    }

    pub fn is_any_local(&self, program: &Program) -> bool {
        std::ptr::eq(program, &self.any_local)
    }
}

fn split_path(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(memrchr2(b'/', b'\\', path).map_or(0, |slash| slash + 1))
}

fn expected(place: &str, wanted: &'static str, found: &Value) -> Fault {
    Defect::Unexpected { wanted, found: found.clone() }.at(place)
}

fn entries<'v>(value: &'v Value, place: &str) -> Result<&'v Map<String, Value>> {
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

struct Compiler<'a> {
    programs: &'a Programs,
    meanings: &'a Meanings,
    /// The built-in table speaks only of actions, whatever a user's states are called.
    extending: bool,
}

impl Compiler<'_> {
    /// A table adds to what is `known` and a word replaces it. The new names of a key share `fresh`.
    fn entry(
        &self,
        known: Option<&Arc<Program>>,
        fresh: &mut Option<Arc<Program>>,
        value: &Value,
        place: &str,
    ) -> Result<Arc<Program>> {
        match (known.filter(|_| value.is_object()), &fresh) {
            (Some(known), _) => self.program(Program::clone(known), value, place).map(Arc::new),
            (None, Some(shared)) => Ok(Arc::clone(shared)),
            (None, None) => {
                let program = self.program(Program::default(), value, place)?;
                Ok(Arc::clone(fresh.insert(Arc::new(program))))
            }
        }
    }

    fn program(&self, mut program: Program, value: &Value, place: &str) -> Result<Program> {
        let Value::Object(fields) = value else {
            return Ok(Program { does: Some(self.does(value, place)?), ..program });
        };
        let field = |key| fields.iter().find(|it| it.0.eq_ignore_ascii_case(key)).map(|it| it.1);
        if let Some(like) = field("like") {
            let model = like.as_str().and_then(|name| self.programs.named(name));
            let error = || expected(&format!("{place}.like"), "a program named earlier", like);
            program = Program::clone(model.ok_or_else(error)?);
        }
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
        for (key, unskips) in [("valued", false), ("unskips", true)] {
            let Some(value) = field(key) else { continue };
            let plain = Arc::new(Program { valued: true, unskips, ..Program::default() });
            for name in words(value, &format!("{place}.{key}"))? {
                let option = program.options.exact(Key::new(name.as_bytes())).map_or_else(
                    || Arc::clone(&plain),
                    |known| Arc::new(Program { valued: true, unskips, ..Program::clone(known) }),
                );
                program.options.insert(name, option);
            }
        }
        program.knows_operands = !(program.commands.is_empty() && program.targets.is_empty());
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
