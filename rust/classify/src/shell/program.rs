//! What is known about one program.

use std::sync::Arc;

use crate::meanings::Meaning;
use crate::names::Names;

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

/// Which operands are tasks, and so are judged by the words of their names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TaskOperands {
    First,
    Any,
}

pub type ProgramNames = Names<Arc<Program>>;

/// A program, a subcommand, a target or an option. The manual describes each field.
#[derive(Clone, Default)]
pub struct Program {
    /// Its place among all that were compiled.
    pub number: u32,
    pub does: Option<Does>,
    pub bare: Option<Does>,
    pub stdin: Option<Does>,
    pub cut: Option<Does>,
    pub unknown: Option<Does>,
    pub skip: usize,
    pub filter: bool,
    pub clusters: bool,
    pub any_case: bool,
    pub tasks: Option<TaskOperands>,
    /// It decides only if nothing else does as much.
    pub is_minor: bool,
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
