//! What runs and turns say they used, and which prices that takes.

use std::sync::Arc;

use hashbrown::HashMap;
use markov_archive::{Archive, Column, Turns};
use markov_base::Result;
use markov_tables::cells;
use markov_tables::text_column::TextColumn;

/// Days since 1970, in UTC.
pub type Day = Option<i32>;

const NANOSECONDS_A_DAY: i64 = 86_400 * 1_000_000_000;

/// The figures of [`super::Used::of_stated`].
pub(super) type Stated = [f64; 5];

pub struct Usage {
    /// Each model and day that occurs. The name is empty where no model is named.
    pub wanted: Vec<(String, Day)>,
    pub(super) archive: Arc<Archive>,
    pub(super) turns: Option<Turns>,
    /// Positions in `wanted`.
    pub(super) turn_tariffs: Vec<u32>,
    pub(super) run_tariffs: Vec<u32>,
    /// By run; empty where no run has the figure.
    cached: [Vec<f64>; 2],
}

#[derive(Default)]
struct Wanted {
    numbers: HashMap<(Vec<u8>, Day), usize>,
    listed: Vec<(String, Day)>,
    last: usize,
}

impl Wanted {
    fn number(&mut self, model: &[u8], time: Option<i64>) -> u32 {
        let day = time.map(|it| it.div_euclid(NANOSECONDS_A_DAY) as i32);
        // Most turns are like the one before.
        if self.listed.get(self.last).is_some_and(|it| it.1 == day && it.0.as_bytes() == model) {
            return self.last as u32;
        }
        self.last = *self.numbers.entry((model.to_vec(), day)).or_insert_with(|| {
            self.listed.push((String::from_utf8_lossy(model).into_owned(), day));
            self.listed.len() - 1
        });
        self.last as u32
    }
}

impl Usage {
    /// Whether prices could add anything to what the archive records. It takes next to no time.
    pub fn is_in(archive: &Archive) -> bool {
        let has = |column| {
            archive.runs.numbers(column).iter().any(|&count| count != 0.0 && !count.is_nan())
        };
        (archive.has_turns() || archive.has_run_column("model"))
            && (has(Column::InputTokens) || has(Column::OutputTokens))
    }

    pub fn of(archive: Arc<Archive>) -> Result<Self> {
        let (turns, starts) = (archive.turns()?, archive.run_starts()?);
        let models = archive.run_column("model")?.and_then(|it| TextColumn::new(&it).ok());
        let (mut wanted, mut spare) = (Wanted::default(), Vec::new());
        let (mut turn_tariffs, mut run_tariffs) = (Vec::new(), Vec::with_capacity(starts.len()));
        for (row, start) in starts.into_iter().enumerate() {
            let named = models.as_ref().and_then(|it| it.get(row, &mut spare));
            let own = || turns.iter().flat_map(|turns| turns.of_run(row));
            let model = named.or_else(|| own().find_map(|it| it.model()).map(str::as_bytes));
            let (model, mut time) = (model.unwrap_or_default(), start);
            run_tariffs.push(wanted.number(model, start));
            for turn in own() {
                time = turn.time().or(time);
                turn_tariffs.push(wanted.number(turn.model().map_or(model, str::as_bytes), time));
            }
        }
        let numbers = |name| -> Result<_> {
            let (column, mut numbers) = (archive.run_column(name)?, Vec::new());
            let is_read = column.is_some_and(|it| cells::numbers(&it, &mut numbers).is_ok());
            Ok(if is_read { numbers } else { Vec::new() })
        };
        let cached = [numbers("cache_read_tokens")?, numbers("cache_write_tokens")?];
        Ok(Self { wanted: wanted.listed, archive, turns, turn_tariffs, run_tariffs, cached })
    }

    pub(super) fn totals(&self, row: usize) -> Stated {
        let [read, written] =
            self.cached.each_ref().map(|it| it.get(row).copied().unwrap_or(f64::NAN));
        let total = |column| self.archive.runs.numbers(column)[row];
        [total(Column::InputTokens), read, written, 0.0, total(Column::OutputTokens)]
    }
}
