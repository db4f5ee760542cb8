//! One run's context from turn to turn, and the results that cost most to carry in it.

use markov_classify::Scratch;

use crate::ledger::{Ledger, Source};
use crate::view::{RunRef, View};

pub struct LargeBlock {
    pub step: usize,
    /// Positions among the turns: the first and the last that carry it.
    pub turns: (usize, usize),
    pub program: String,
    pub path: Option<String>,
    pub tokens: f32,
    pub usd: f64,
}

pub struct Picture {
    /// For each turn, the context's tokens by source.
    pub held: Vec<[f32; Source::CacheMisses as usize]>,
    /// The turns that missed the cache.
    pub misses: Vec<usize>,
    pub blocks: Vec<LargeBlock>,
}

impl View {
    pub fn context_picture(&self, ledger: &Ledger, run: RunRef<'_>, most_blocks: usize) -> Picture {
        let (steps, turns) = (&ledger.runs[run.row()].steps, &ledger.runs[run.row()].turns);
        let mut dearest: Vec<_> =
            (0..steps.len()).filter(|&at| steps[at].result_usd > 0.0).collect();
        dearest.sort_by(|&a, &b| steps[b].result_usd.total_cmp(&steps[a].result_usd));
        let block = |step: usize| {
            let (cost, call) = (steps[step], run.calls(step..step + 1)?.next()?);
            let (tool, input) = (call.tool.as_bytes(), call.input.as_bytes());
            let target = self.namer()?.target(tool, input, &mut Scratch::default());
            let first = cost.turn? as usize + 1;
            let context = turns.get(first)?.context;
            Some(LargeBlock {
                step,
                turns: (first, turns.partition_point(|turn| turn.context <= context) - 1),
                program: target.program,
                path: target.path,
                tokens: cost.result_tokens,
                usd: cost.result_usd,
            })
        };
        Picture {
            held: turns.iter().map(|turn| turn.held).collect(),
            misses: (0..turns.len()).filter(|&at| turns[at].missed_usd > 0.0).collect(),
            blocks: dearest.into_iter().filter_map(block).take(most_blocks).collect(),
        }
    }
}
