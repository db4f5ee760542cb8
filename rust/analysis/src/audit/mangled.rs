//! Variants whose shell commands come with the same junk, again and again.

use hashbrown::{HashMap, HashSet};
use markov_archive::{CallTexts, Column};
use markov_base::{Result, Workers};
use markov_classify::{Classifier, Scratch};

use super::junk::{Side, junk_in};
use crate::view::{RUNS_A_TASK, RunRef, View};

/// Of each variant. Only junk that shows in these is then counted in all of its calls.
const SAMPLED_RUNS: usize = 64;
const SAMPLED_CALLS: usize = 32;
/// Junk matters if one command in this many has it.
const ONE_IN: u64 = 3;
const FEWEST_COMMANDS: u64 = 5;
const MOST_TOOLS: usize = 4096;

pub struct Mangling {
    pub variant: usize,
    pub junk: String,
    /// Otherwise it follows the command.
    pub is_before: bool,
    /// All of the variant's shell commands, those with the junk, and the runs that have any.
    pub commands: u64,
    pub mangled: u64,
    pub runs: u64,
}

struct Commands<'a> {
    tools: CallTexts<'a>,
    inputs: CallTexts<'a>,
    namer: &'a Classifier,
}

#[derive(Default)]
struct Buffers {
    scratch: Scratch,
    is_shell: HashMap<Vec<u8>, bool>,
    tool: Vec<u8>,
    input: Vec<u8>,
}

impl Commands<'_> {
    fn at<'a>(&'a self, position: usize, buffers: &'a mut Buffers) -> Option<&'a str> {
        let Buffers { scratch, is_shell, tool, input } = buffers;
        let tool = self.tools.get(position, tool);
        if is_shell.len() > MOST_TOOLS {
            is_shell.clear();
        }
        // Only in a shell's input does the classifier find a part that decides.
        let is_shell = is_shell.entry_ref(tool).or_insert_with(|| {
            let explained = self.namer.reason(tool, b"ls", scratch, true);
            tool != b"ls" && explained.is_ok_and(|it| it.part.is_some())
        });
        is_shell.then(|| str::from_utf8(self.inputs.get(position, input)).ok())?
    }

    /// The commonest junk in a sample, if it may be common enough.
    fn suspect(&self, runs: &[RunRef<'_>], buffers: &mut Buffers) -> Option<(Side, String)> {
        let (mut commands, mut tallies) = (0, HashMap::<_, (u64, HashSet<u64>)>::new());
        for span in
            runs.iter().step_by(runs.len().div_ceil(SAMPLED_RUNS).max(1)).map(|it| it.span())
        {
            for position in span.clone().step_by(span.len().div_ceil(SAMPLED_CALLS).max(1)) {
                let Some(command) = self.at(position, buffers) else { continue };
                commands += 1;
                if let Some((side, junk)) = junk_in(command) {
                    let (count, distinct) = tallies.entry((side, junk.to_owned())).or_default();
                    *count += 1;
                    distinct.insert(markov_calls::hash(&[command.as_bytes()]));
                }
            }
        }
        // One odd command that is run again and again is the agent's own.
        let varied = tallies.into_iter().filter(|(_, (_, distinct))| distinct.len() > 1);
        let (count, junk) = varied.map(|(junk, (count, _))| (count, junk)).max()?;
        (2 * ONE_IN * count >= commands).then_some(junk)
    }

    /// A run's commands, and those with this junk.
    fn count(&self, run: RunRef<'_>, junk: (Side, &str), buffers: &mut Buffers) -> [u64; 2] {
        let verdicts =
            run.span().filter_map(|at| Some(junk_in(self.at(at, buffers)?) == Some(junk)));
        verdicts.fold([0, 0], |[all, mangled], has_it| [all + 1, mangled + u64::from(has_it)])
    }
}

impl View {
    /// Empty if the calls' text was not kept.
    pub fn manglings(&self, workers: &Workers<'_>) -> Result<Vec<Mangling>> {
        let Some((details, namer)) = self.details().zip(self.namer()) else { return Ok(vec![]) };
        let (tools, inputs) =
            (details.text_of(Column::ToolName), details.text_of(Column::ToolInput));
        if !(tools.is_given() && inputs.is_given()) {
            return Ok(vec![]);
        }
        let texts = Commands { tools, inputs, namer };
        let mut by_variant = vec![Vec::new(); self.variants().len()];
        let with_calls = self.runs().filter(|run| !run.span().is_empty());
        with_calls.for_each(|run| by_variant[run.variant()].push(run));
        let suspect = |buffers: &mut _, runs: &Vec<_>| Ok(texts.suspect(runs, buffers));
        let (suspects, _) = workers.map_with(&by_variant, Buffers::default, suspect)?;

        let mut found = Vec::new();
        for (variant, suspect) in suspects.into_iter().enumerate() {
            let Some((side, junk)) = suspect else { continue };
            let parts = by_variant[variant].chunks(RUNS_A_TASK);
            let (counts, _) = workers.map_with(parts, Buffers::default, |buffers, runs| {
                Ok(Vec::from_iter(runs.iter().map(|&run| texts.count(run, (side, &junk), buffers))))
            })?;
            let total = |of: fn(&[u64; 2]) -> u64| counts.iter().flatten().map(of).sum::<u64>();
            let (commands, mangled) = (total(|it| it[0]), total(|it| it[1]));
            if mangled >= FEWEST_COMMANDS && ONE_IN * mangled >= commands {
                let (runs, is_before) = (total(|it| it[1].min(1)), side == Side::Before);
                found.push(Mangling { variant, junk, is_before, commands, mangled, runs });
            }
        }
        Ok(found)
    }
}
