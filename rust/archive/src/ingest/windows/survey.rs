//! Finds each run's stretch of rows, and its rows in the runs tables, from their keys alone.

use hashbrown::HashSet;
use markov_base::Result;
use markov_sources::Holds;
use markov_tables::Part;
use markov_tables::columns::Column;

use super::layout::Layout;
use super::stash::{Entry, Keys};
use crate::ingest::amounts::{Amounts, Habit};
use crate::ingest::chunk::Chunk;
use crate::ingest::decoder::ReadPass;
use crate::ingest::feed::{Feed, NUMBERS};
use crate::ingest::index::{Fingerprint, Keyed, Words};
use crate::ingest::join::Join;
use crate::ingest::label::Slots;
use crate::ingest::plan::Plan;
use crate::ingest::refusal::MOST;
use crate::spill::Spill;

const PARTS_AT_ONCE: usize = 8;
/// Runs that are mixed show within this many stretches, which spares reading the rest.
const RECENT: usize = 1 << 16;

pub struct Survey {
    pub layout: Layout,
    /// The stretch of each row of the runs tables.
    pub owners: Vec<u32>,
    /// Those of the events, which decide what the numbers of every window mean.
    pub habits: Slots<Habit>,
}

/// Rows of one run side by side, or one row of a runs table.
struct Stretch {
    key: Fingerprint,
    join_key: Fingerprint,
    /// Without the labels that only tell runs of one id apart, if there are any.
    name: Option<Fingerprint>,
    len: u32,
    /// For each of [`NUMBERS`]; empty if the table has none.
    amounts: Vec<Amounts>,
}

impl Stretch {
    fn append(&mut self, later: Self) {
        self.len = self.len.saturating_add(later.len);
        self.amounts.resize(self.amounts.len().max(later.amounts.len()), Amounts::default());
        self.amounts.iter_mut().zip(later.amounts).for_each(|(own, later)| own.append(later));
    }
}

struct Surveyor<'a> {
    /// Under their join keys: each listed row's number, and each stretch's after those, with a word
    /// of its own key.
    keys: Keys<'a>,
    names: Keys<'a>,
    listed: u32,
    ends: Vec<u32>,
    open: Option<Stretch>,
    recent: HashSet<Words>,
    habits: Slots<Habit>,
}

impl Survey {
    /// `None` if some run's rows are apart, or only a whole load can tell what is wrong.
    pub fn of(plan: &Plan<'_>, how: ReadPass<'_>, spill: &Spill) -> Result<Option<Self>> {
        if plan.rows() > MOST as u64 {
            return Ok(None);
        }
        let (ends, open, recent, habits) = Default::default();
        let mut surveyor = Surveyor {
            keys: Keys::new(spill),
            names: Keys::new(spill),
            listed: 0,
            ends,
            open,
            recent,
            habits,
        };
        let mut parts = plan.parts(0..plan.feeds.len()).peekable();
        how.workers.expect(plan.rows());
        while parts.peek().is_some() {
            let round = Vec::from_iter(parts.by_ref().take(PARTS_AT_ONCE));
            let (found, _) =
                how.workers.map_with(round, Chunk::default, |chunk, (feed, part)| {
                    let feed = &plan.feeds[feed];
                    Ok((feed.input.holds, stretches(chunk, part?, feed, plan, how)?))
                })?;
            for (holds, stretches) in found {
                if !stretches.into_iter().all(|stretch| surveyor.add(stretch, holds)) {
                    return Ok(None);
                }
            }
        }
        Ok(surveyor.close().then(|| surveyor.join(plan)).flatten())
    }
}

impl Surveyor<'_> {
    /// False if the run was seen a short while ago.
    fn add(&mut self, stretch: Stretch, holds: Holds) -> bool {
        if holds == Holds::Runs {
            self.keys.add(stretch.join_key.words(), [self.listed, 0]);
            self.listed += 1;
            return true;
        }
        if let Some(open) = self.open.as_mut().filter(|open| open.key == stretch.key) {
            open.append(stretch);
            return true;
        }
        let is_new = self.close();
        self.open = Some(stretch);
        is_new
    }

    fn close(&mut self) -> bool {
        let Some(Stretch { key, join_key, name, len, amounts }) = self.open.take() else {
            return true;
        };
        for (amounts, column) in amounts.iter().zip(Column::stored_as(NUMBERS)) {
            self.habits[column] = self.habits[column].and(Habit::of_run(amounts));
        }
        self.keys.add(join_key.words(), [self.listed + self.ends.len() as u32, key.0 as u32]);
        name.into_iter().for_each(|name| self.names.add(name.words(), [0; 2]));
        self.ends.push(self.ends.last().unwrap_or(&0) + len);
        if self.recent.len() == RECENT {
            self.recent.clear();
        }
        self.recent.insert(key.words())
    }

    fn join(self, plan: &Plan<'_>) -> Option<Survey> {
        let Self { keys, names, listed, mut ends, habits, .. } = self;
        let (events, mut owners) = (*ends.last()?, vec![0; listed as usize]);
        let with_events = ends.len();
        let is_sound = keys.all(|entries: &[Entry]| {
            let (rows, stretches) = entries.split_at(entries.partition_point(|it| it[3] < listed));
            let owner = match stretches {
                [only] => only[3] - listed,
                [] => {
                    ends.push(events);
                    ends.len() as u32 - 1
                }
                _ => {
                    let runs = HashSet::<u32>::from_iter(stretches.iter().map(|it| it[4]));
                    return rows.is_empty() && runs.len() == stretches.len();
                }
            };
            rows.iter().for_each(|row| owners[row[3] as usize] = owner);
            true
        });
        // Namesakes get other ids, which only the whole input can tell.
        let lacks_names = !plan.reuse.distinctions.is_empty() && ends.len() > with_events;
        let is_sound = is_sound && !lacks_names && names.all(|runs| runs.len() == 1);
        let have_ids = plan.aim.joins_on_id;
        ends.shrink_to_fit();
        is_sound.then(|| Survey { layout: Layout::new(ends, &owners, have_ids), owners, habits })
    }
}

fn stretches(
    chunk: &mut Chunk,
    part: Part<'_>,
    feed: &Feed<'_>,
    plan: &Plan<'_>,
    how: ReadPass<'_>,
) -> Result<Vec<Stretch>> {
    let (mut found, join) = (Vec::<Stretch>::new(), Join::of(feed, plan));
    let dropped = Vec::from_iter(plan.reuse.distinctions.iter().map(|it| it.label));
    let naming = (!dropped.is_empty()).then_some(Join { keeps_key: true, dropped, added: vec![] });
    chunk.decode(part, feed, how, |chunk| {
        let (mut join_keys, mut names) = (Vec::new(), Vec::new());
        naming.iter().for_each(|join| chunk.join_keys(join, &mut names));
        join.iter().for_each(|join| chunk.join_keys(join, &mut join_keys));
        for (at, (segment, &key)) in chunk.segments.iter().zip(&chunk.keys).enumerate() {
            let amounts = |column: Column| {
                let mut amounts = Amounts::default();
                amounts
                    .add_all(column, chunk.numbers[column].get(segment.rows()).unwrap_or_default());
                amounts
            };
            let amounts = match feed.numbers.is_empty() {
                true => Vec::new(),
                false => Column::stored_as(NUMBERS).map(amounts).collect(),
            };
            let join_key = join_keys.get(at).copied().unwrap_or(key);
            let stretch =
                Stretch { key, join_key, name: names.get(at).copied(), len: segment.len, amounts };
            match found.last_mut().filter(|last| last.key == key && feed.input.holds.is_events()) {
                Some(last) => last.append(stretch),
                None => found.push(stretch),
            }
        }
        Ok(())
    })?;
    Ok(found)
}
