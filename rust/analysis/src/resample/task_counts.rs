//! Each task's transition counts, laid out to be summed under many weightings at once.
//!
//! A task uses few of the possible transitions, so only those are stored, and the vector lanes
//! run across replicates. Tasks are taken a tile at a time, whose weights fit the nearest cache.

use markov_base::random::generator;
use markov_base::vector::vectorised;
use rand_core::Rng;
use rand_pcg::Pcg64Mcg;

/// Replicates summed together: eight AVX2 registers.
pub(super) const LANES: usize = 64;
/// Replicates whose draws share a table. More would push it out of the cache while drawing.
const DRAWN_TOGETHER: usize = 8;
const TILE: usize = 128;

#[derive(Default)]
pub(super) struct TaskCounts {
    pub tasks: usize,
    tiles: Vec<Tile>,
    /// Cell, task within the tile, and count, for the tasks since the last whole tile.
    pending: Vec<(u32, u8, f32)>,
}

struct Tile {
    /// Each cell that occurs, and how many of `entries` it has.
    cells: Vec<(u32, u32)>,
    /// A task and its count. Single precision holds a tile's sums exactly up to 16 million, and
    /// beyond that rounds far less than resampling moves them.
    entries: Vec<(u8, f32)>,
}

/// How often each task was drawn in each of [`LANES`] replicates.
#[derive(Default)]
pub(super) struct TaskDraws([Vec<[u8; DRAWN_TOGETHER]>; LANES / DRAWN_TOGETHER]);

#[repr(align(64))]
struct Weights([[f32; LANES]; TILE]);

/// The first two digits of a random fraction in base `bound`: no pair's chance is out by 2⁻⁶⁴.
#[inline]
fn two_below(random: &mut Pcg64Mcg, bound: usize) -> [usize; 2] {
    let first = u128::from(random.next_u64()) * bound as u128;
    let second = u128::from(first as u64) * bound as u128;
    [(first >> 64) as usize, (second >> 64) as usize]
}

impl TaskDraws {
    /// Draws `tasks` tasks with replacement, for each replicate from `first` on.
    pub fn redraw(&mut self, tasks: usize, seed: u64, first: usize) {
        for (table, first) in self.0.iter_mut().zip((first..).step_by(DRAWN_TOGETHER)) {
            table.clear();
            table.resize(tasks.next_multiple_of(TILE), [0; DRAWN_TOGETHER]);
            let table = &mut table[..tasks];
            #[expect(clippy::needless_range_loop, reason = "a lane is a column, not a row")]
            for lane in 0..DRAWN_TOGETHER {
                let mut random = generator(seed, (first + lane) as u64);
                // A byte is enough: the chance of drawing one task 256 times is under 1e-500.
                let mut draw = |task: usize| table[task][lane] += 1;
                for _ in 0..tasks / 2 {
                    let [one, other] = two_below(&mut random, tasks);
                    draw(one);
                    draw(other);
                }
                if tasks % 2 == 1 {
                    draw(two_below(&mut random, tasks)[0]);
                }
            }
        }
    }
}

impl TaskCounts {
    /// Adds a task, given its cells and their counts.
    pub fn push(&mut self, counts: impl Iterator<Item = (usize, f32)>) {
        let task = (self.tasks % TILE) as u8;
        self.pending.extend(counts.map(|(cell, count)| (cell as u32, task, count)));
        self.tasks += 1;
        if self.tasks.is_multiple_of(TILE) {
            self.close_tile();
        }
    }

    /// Follows the last task.
    pub fn finish(&mut self) {
        if !self.tasks.is_multiple_of(TILE) {
            self.close_tile();
        }
    }

    fn close_tile(&mut self) {
        self.pending.sort_by_key(|&(cell, ..)| cell);
        let cells = self.pending.chunk_by(|a, b| a.0 == b.0);
        let cells = cells.map(|same| (same[0].0, same.len() as u32)).collect();
        let entries = self.pending.drain(..).map(|(_, task, count)| (task, count)).collect();
        self.tiles.push(Tile { cells, entries });
    }

    /// Adds to each cell of `totals` the tasks' counts, each as often as it was drawn.
    pub fn add_drawn(&self, draws: &TaskDraws, totals: &mut [[f64; LANES]]) {
        vectorised(
            #[inline(always)]
            || self.add_portably(draws, totals),
        );
    }

    /// Each lane is summed in one order, without fused operations, so any width gives equal bits.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "a zip is not always inlined, or vectorised")]
    fn add_portably(&self, draws: &TaskDraws, totals: &mut [[f64; LANES]]) {
        let mut weights = Weights([[0.0; LANES]; TILE]);
        for (tile, first) in self.tiles.iter().zip((0..).step_by(TILE)) {
            for (group, table) in draws.0.iter().enumerate() {
                let table = &table[first..first + TILE];
                for task in 0..TILE {
                    let (drawn, mut converted) = (table[task], [0.0; DRAWN_TOGETHER]);
                    for lane in 0..DRAWN_TOGETHER {
                        converted[lane] = f32::from(drawn[lane]);
                    }
                    weights.0[task].as_chunks_mut().0[group] = converted;
                }
            }
            let mut next = 0;
            for &(cell, length) in &tile.cells {
                let mut sums = [0.0_f32; LANES];
                for &(task, count) in &tile.entries[next..next + length as usize] {
                    for lane in 0..LANES {
                        sums[lane] += count * weights.0[usize::from(task) % TILE][lane];
                    }
                }
                next += length as usize;
                let totals = &mut totals[cell as usize];
                for lane in 0..LANES {
                    totals[lane] += f64::from(sums[lane]);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CELLS: usize = 7;

    fn sample(tasks: usize, most: usize) -> (Vec<[usize; CELLS]>, TaskCounts, TaskDraws) {
        let mut random = generator(1, 0);
        let mut count = |_| two_below(&mut random, most)[0] * two_below(&mut random, 2)[0];
        let rows: Vec<[usize; CELLS]> =
            (0..tasks).map(|_| std::array::from_fn(&mut count)).collect();
        let (mut counts, mut draws) = (TaskCounts::default(), TaskDraws::default());
        for row in &rows {
            counts.push(row.iter().map(|&n| n as f32).enumerate().filter(|&(_, n)| n > 0.0));
        }
        counts.finish();
        draws.redraw(tasks, 5, 64);
        (rows, counts, draws)
    }

    #[test]
    fn totals_equal_those_of_the_drawn_tasks_added_one_by_one() {
        for tasks in [1, 2, TILE - 1, TILE, TILE + 1, 1001] {
            let (rows, counts, draws) = sample(tasks, 50);
            let mut totals = [[0.0; LANES]; CELLS];
            counts.add_drawn(&draws, &mut totals);
            for lane in 0..LANES {
                let mut random = generator(5, 64 + lane as u64);
                let drawn = std::iter::repeat_with(|| two_below(&mut random, tasks)).flatten();
                let mut expected = [0.0; CELLS];
                for task in drawn.take(tasks) {
                    expected.iter_mut().zip(rows[task]).for_each(|(sum, n)| *sum += n as f64);
                }
                assert_eq!(totals.map(|cell| cell[lane]), expected);
            }
        }
    }

    #[test]
    fn vector_code_equals_the_fallback_even_where_sums_round() {
        let (_, counts, draws) = sample(700, 1 << 30);
        let (mut chosen, mut fallback) = ([[0.0; LANES]; CELLS], [[0.0; LANES]; CELLS]);
        counts.add_drawn(&draws, &mut chosen);
        counts.add_portably(&draws, &mut fallback);
        assert_eq!(chosen, fallback);
    }
}
