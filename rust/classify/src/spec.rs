//! A taxonomy as the Python package hands it over. Each `place` says where, for errors.

use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    pub states: Vec<String>,
    pub fallback: String,
    /// A call that no rule matches takes its tool's name as its state.
    pub tool_states: bool,
    /// Which state a compound command takes, strongest first.
    pub precedence: Vec<String>,
    pub actions: Vec<ActionSpec>,
    pub rules: Vec<RuleSpec>,
    pub paths: Vec<PathSpec>,
    pub shell: Option<ShellSpec>,
    pub prose: ProseSpec,
    /// Whether this is the taxonomy by which programs are named.
    pub names_programs: bool,
}

/// Words in lower case, parted by spaces. actions.toml describes each field.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProseSpec {
    pub extensions: String,
    pub names: String,
    pub folders: String,
    pub settings: String,
    pub test_data: String,
    pub patches: String,
}

#[derive(Deserialize)]
pub struct ActionSpec {
    pub name: String,
    pub state: String,
    pub housekeeping: bool,
    pub polling: bool,
}

/// Gives a `state` or an `action`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RuleSpec {
    pub place: String,
    pub tool: Option<Vec<String>>,
    pub tool_pattern: Option<String>,
    pub input: Option<String>,
    pub state: Option<String>,
    pub action: Option<String>,
    pub housekeeping: bool,
    pub polling: bool,
}

/// Turns the actions of `when` into a `state` or an `action` where their object matches.
#[derive(Deserialize)]
pub struct PathSpec {
    pub place: String,
    pub when: Vec<String>,
    pub pattern: String,
    pub state: Option<String>,
    pub action: Option<String>,
}

#[derive(Deserialize)]
pub struct ShellSpec {
    /// Options with which any program only describes itself.
    pub inquiries: Vec<String>,
    /// The built-in table, then each one that extends it.
    pub programs: Vec<ProgramTable>,
    /// First operands that are tasks even of an unknown program, parted by spaces.
    #[serde(default)]
    pub usual_tasks: String,
    #[serde(default)]
    pub naming: NamingSpec,
}

/// Names of programs, parted by spaces. programs.toml describes each field.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NamingSpec {
    pub tasks: String,
    pub targets: String,
    pub modes: String,
    pub shells: String,
    pub typists: String,
    pub namesakes: String,
    pub finders: String,
    pub first_path: String,
    pub last_path: String,
    pub no_path: String,
}

#[derive(Deserialize)]
pub struct ProgramTable {
    pub place: String,
    pub table: Value,
}
