//! The moves that runs make, from one step or from longer contexts.

use hashbrown::{HashMap, HashSet};
use markov_archive::{Cell, FIRST_END, START};
use markov_base::{Result, Workers};

use crate::view::View;

/// The context of a run's first step.
const BEFORE: u32 = u32::MAX;

impl View {
    /// For each move among these states, the start and the ends, the row of the first run to make
    /// it. The search stops short of `most_steps`.
    pub fn first_with_each_move(&self, states: &[u16], most_steps: usize) -> Vec<u32> {
        let is_wanted = |state: &u16| *state >= FIRST_END || states.contains(state);
        let (mut seen, mut found, mut steps) = (HashSet::new(), Vec::new(), 0);
        for (run, &row) in self.runs().zip(self.rows()) {
            steps += run.states().len();
            if steps >= most_steps {
                break;
            }
            let (end, known) = (FIRST_END + run.end() as u16, seen.len());
            let moves = [START].iter().chain(run.states()).zip(run.states().iter().chain([&end]));
            seen.extend(
                moves
                    .filter(|(from, to)| is_wanted(from) && is_wanted(to))
                    .map(|(from, to)| (*from, *to)),
            );
            found.extend((seen.len() > known).then_some(row));
        }
        found
    }

    /// The counts of the chain whose states are the last `order` steps, or fewer at the start of a
    /// run. Only contexts that occur are listed, sorted; cells number them as they do states.
    pub fn context_counts(
        &self,
        order: usize,
        workers: &Workers<'_>,
    ) -> Result<(Vec<Vec<u16>>, Vec<Cell>)> {
        let mut numbers: HashMap<&[u16], u32> = HashMap::new();
        // From a context and the next state or end, to the next context and a count.
        let mut moves: HashMap<(u32, u16), (u32, u64)> = HashMap::new();
        for (at, run) in self.runs().enumerate() {
            let (states, mut context) = (run.states(), BEFORE);
            for (step, &state) in states.iter().enumerate() {
                let (next, count) = moves.entry((context, state)).or_insert_with(|| {
                    let (fresh, first) = (numbers.len() as u32, (step + 1).saturating_sub(order));
                    (*numbers.entry(&states[first..=step]).or_insert(fresh), 0)
                });
                *count += 1;
                context = *next;
            }
            moves.entry((context, FIRST_END + run.end() as u16)).or_default().1 += 1;
            if at % 256 == 0 {
                workers.checkpoint()?;
            }
        }
        let mut contexts: Vec<_> = numbers.into_iter().collect();
        contexts.sort_unstable();
        let (n, mut positions) = (contexts.len() as u32, vec![0; contexts.len()]);
        contexts.iter().zip(0..).for_each(|(&(_, number), at)| positions[number as usize] = at);
        let cells = moves.into_iter().map(|((context, step), (next, count))| Cell {
            from: if context == BEFORE { n } else { positions[context as usize] },
            to: step
                .checked_sub(FIRST_END)
                .map_or_else(|| positions[next as usize], |end| n + u32::from(end)),
            count,
        });
        let mut cells: Vec<_> = cells.collect();
        cells.sort_unstable();
        Ok((contexts.into_iter().map(|(context, _)| context.to_vec()).collect(), cells))
    }
}
