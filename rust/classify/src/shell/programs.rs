//! What is known about programs, compiled from the `[programs]` tables of taxonomy files.

use std::cell::RefCell;
use std::sync::Arc;

use markov_base::Result;
use memchr::memmem;

use super::compiler::{Compiler, entries};
use super::program::{Does, Program, ProgramNames};
use super::program_name::Naming;
use super::tasks::{Tasks, may_run_tasks};
use super::windows;
use crate::meanings::{Meaning, Meanings};
use crate::names::{Key, Names, is_assignment};
use crate::paths::split_path;
use crate::spec::ShellSpec;

/// The entry whose subcommands are the words that the names of tasks are made of.
const TASK_WORDS: &str = "_words";
/// What starts the name of a program that differs inside PowerShell and `cmd.exe`.
const ON_WINDOWS: &[u8] = b"windows:";

pub struct Programs {
    installed: ProgramNames,
    /// Files of the project, written `./name` in the table.
    local: ProgramNames,
    /// The installed programs again, in lower case.
    folded: ProgramNames,
    /// Programs, subcommands, targets and options, by their numbers.
    all: Vec<Arc<Program>>,
    pub naming: Naming,
    pub tasks: Tasks,
    inquiries: Names<()>,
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
            all: Vec::new(),
            naming: Naming::new(&spec.naming),
            tasks: Tasks::default(),
            inquiries: spec.inquiries.iter().collect(),
            orient: action("orient")?,
            run,
            other: action("other")?,
            redirect: action("redirect")?,
            append: action("append")?,
            wait: action("wait")?,
            any_local: Program { does: Some(Does::Meaning(run)), ..Program::default() },
        };
        let all = &RefCell::default();
        for (layer, table) in spec.programs.iter().enumerate() {
            for (names, value) in entries(&table.table, &table.place)? {
                let place = format!("{}.{names}", table.place);
                let mut fresh = None;
                for name in names.split_whitespace() {
                    let named = &|name: &str| programs.named(name).cloned();
                    let compiler = Compiler { named, meanings, extending: layer > 0, all };
                    let program =
                        compiler.entry(programs.named(name), &mut fresh, value, &place)?;
                    match name.strip_prefix("./") {
                        Some(file) => programs.local.insert(file, program),
                        None => {
                            programs.naming.learn(name);
                            programs.folded.insert(&name.to_lowercase(), Arc::clone(&program));
                            programs.installed.insert(name, program);
                        }
                    }
                }
            }
        }
        if let Some(words) = programs.named(TASK_WORDS) {
            programs.tasks = Tasks::new(Program::clone(words), &spec.usual_tasks);
        }
        programs.all = all.take();
        Ok(programs)
    }

    fn named(&self, name: &str) -> Option<&Arc<Program>> {
        match name.strip_prefix("./") {
            Some(file) => self.local.exact(Key::new(file.as_bytes())),
            None => self.installed.exact(Key::new(name.as_bytes())),
        }
    }

    #[inline]
    pub fn numbered(&self, number: u32) -> &Program {
        &self.all[number as usize]
    }

    /// Whether an operand is a subcommand, a target or a task of `program`.
    pub fn has_entry(&self, program: &Program, operand: Key<'_>) -> bool {
        program.commands.get(operand).or_else(|| program.targets.get(operand)).is_some()
            || program.tasks.is_some() && self.tasks.named(operand.text).is_some()
    }

    /// Whether any program only describes itself when it is given this option.
    #[inline]
    pub fn is_inquiry(&self, option: Key<'_>) -> bool {
        self.inquiries.exact(option).is_some()
    }

    /// Whether the name of a script says nothing of what it does, or of what its arguments are.
    pub fn is_any_script(&self, path: &[u8]) -> bool {
        self.is_any_local(self.find_script(path))
            && !windows::is_cut_folder(path)
            && !may_run_tasks(path)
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
    fn find_by_stem(&self, path: &[u8], stem: &[u8]) -> Option<&Program> {
        let (folder, name) = split_path(path);
        let local = || self.find_local(name);
        let is_installed = folder.is_empty() || windows::is_installed_in(folder);
        let installed = || is_installed.then(|| self.find_in_any_case(stem))?;
        let found = match windows::is_script(name) {
            true => local().or_else(installed),
            false => installed().or_else(local),
        };
        found.or_else(|| (!folder.is_empty()).then(|| self.unlisted(path)))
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
            return self.find_by_stem(word, stem);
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
        let local = || self.find_local(name).unwrap_or_else(|| self.unlisted(path));
        is_packaged.then(packaged).flatten().unwrap_or_else(local)
    }

    fn unlisted(&self, path: &[u8]) -> &Program {
        self.tasks.of_script(path).unwrap_or(&self.any_local)
    }

    pub fn is_any_local(&self, program: &Program) -> bool {
        std::ptr::eq(program, &self.any_local)
    }
}
