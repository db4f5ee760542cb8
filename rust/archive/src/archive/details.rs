//! The text of calls and where they came from, for examples and reports.

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::Archive;
use super::kept::Kept;
use markov_base::{Result, Workers};
use markov_tables::columns::Column;
use markov_tables::text_column::TextColumn;
use markov_tables::{Places, cells};

/// Distinct calls tallied in a search for the commonest; any that is common is among the first.
const MOST_DISTINCT: usize = 100_000;

#[derive(Serialize, Deserialize)]
pub struct Details {
    pub(super) kept: Kept,
    /// For each position in the archive's events, its row in `kept`; `None` if they are equal.
    arrivals: Option<Vec<u32>>,
    /// The first row in `kept` of each stretch of a table, that table, and its own number for it.
    origins: Vec<(u32, usize, u64)>,
    tables: Vec<(String, Places)>,
}

#[derive(Serialize)]
pub struct Call {
    pub tool: String,
    pub input: String,
    pub source_file: String,
    pub source_position: String,
}

#[derive(Serialize)]
pub struct CommonCall {
    pub tool: String,
    pub input: String,
    pub count: u64,
}

impl Details {
    pub(crate) fn new(
        kept: Kept,
        arrivals: Option<Vec<u32>>,
        origins: impl Iterator<Item = (u32, usize, u64)>,
        tables: impl Iterator<Item = (String, Places)>,
    ) -> Self {
        Self { kept, arrivals, origins: origins.collect(), tables: tables.collect() }
    }

    pub(super) fn arrival(&self, position: usize) -> u32 {
        self.arrivals.as_ref().map_or(position as u32, |arrivals| arrivals[position])
    }

    /// The table that an event was read from, and its place there.
    pub(super) fn origin(&self, position: usize) -> (&str, String) {
        let arrival = self.arrival(position);
        let stretch = self.origins.partition_point(|origin| origin.0 <= arrival) - 1;
        let (first_arrival, table, first_row) = self.origins[stretch];
        let (name, places) = &self.tables[table];
        (name, places.of(first_row + u64::from(arrival - first_arrival)).to_string())
    }

    fn texts(&self, column: Column) -> Vec<Option<TextColumn>> {
        let pieces = self.kept.pieces().iter();
        pieces.map(|piece| TextColumn::new(piece.column(column.name())?).ok()).collect()
    }

    pub fn call(&self, position: usize) -> Call {
        let (piece, row) = self.kept.locate(self.arrival(position));
        let text = |column: Column| {
            let array = self.kept.pieces()[piece].column(column.name())?;
            TextColumn::new(&array.slice(row, 1)).ok()?.string(0)
        };
        let (table, place) = self.origin(position);
        Call {
            tool: text(Column::ToolName).unwrap_or_default(),
            input: text(Column::ToolInput).unwrap_or_default(),
            source_file: text(Column::SourceFile).unwrap_or_else(|| table.to_owned()),
            source_position: text(Column::SourcePosition).unwrap_or(place),
        }
    }

    /// Calls `visit(position, tool, input)` for each of `positions`.
    pub fn for_each_call(
        &self,
        positions: impl Iterator<Item = usize>,
        workers: &Workers<'_>,
        mut visit: impl FnMut(usize, &[u8], &[u8]),
    ) -> Result<()> {
        let (tools, inputs) = (self.texts(Column::ToolName), self.texts(Column::ToolInput));
        let (mut spare_tool, mut spare_input) = (Vec::new(), Vec::new());
        for (visited, position) in positions.enumerate() {
            let (piece, row) = self.kept.locate(self.arrival(position));
            let tool = tools[piece].as_ref().and_then(|text| text.get(row, &mut spare_tool));
            let input = inputs[piece].as_ref().and_then(|text| text.get(row, &mut spare_input));
            visit(position, tool.unwrap_or_default(), input.unwrap_or_default());
            if visited % (1 << 16) == 0 {
                workers.checkpoint()?;
            }
        }
        Ok(())
    }

    /// Each event's own cost, NaN where unknown; `None` if no table gave any.
    pub fn costs(&self) -> Option<Vec<f64>> {
        let (name, mut costs) = (Column::CostUsd.name(), Vec::new());
        self.kept.names().contains(&name).then_some(())?;
        for piece in self.kept.pieces() {
            let end = costs.len() + piece.rows();
            piece.column(name).map(|array| cells::numbers(array, &mut costs));
            costs.resize(end, f64::NAN);
        }
        Some((0..costs.len()).map(|position| costs[self.arrival(position) as usize]).collect())
    }
}

impl Archive {
    /// The main agents' commonest calls in one state. Calls of a tool that takes JSON arguments
    /// are tallied together, with one of them as the example. Empty without details.
    pub fn commonest_calls(
        &self,
        state: u16,
        most: usize,
        workers: &Workers<'_>,
    ) -> Result<Vec<CommonCall>> {
        let Some(details) = &self.details else { return Ok(Vec::new()) };
        let positions = (0..self.runs.len()).flat_map(|run| self.runs.span(run));
        let positions = positions.filter(|&position| self.events.states[position] == state);
        let mut tallies: HashMap<Vec<u8>, (usize, Vec<u8>, u64)> = HashMap::new();
        let mut key = Vec::new();
        details.for_each_call(positions, workers, |_, tool, input| {
            key.clear();
            key.extend_from_slice(tool);
            key.push(0);
            key.extend_from_slice(if input.starts_with(b"{") { b"{" } else { input });
            if let Some((_, example, count)) = tallies.get_mut(&key) {
                *count += 1;
                if input < example.as_slice() {
                    *example = input.to_vec();
                }
            } else if tallies.len() < MOST_DISTINCT && key.len() > 1 {
                tallies.insert(key.clone(), (tool.len(), input.to_vec(), 1));
            }
        })?;
        let mut ranked: Vec<_> = tallies.into_iter().collect();
        ranked.sort_unstable_by(|(a, (.., m)), (b, (.., n))| n.cmp(m).then(a.cmp(b)));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let calls = ranked.iter().take(most).map(|(key, (tool_len, example, count))| CommonCall {
            tool: text(&key[..*tool_len]),
            input: text(example),
            count: *count,
        });
        Ok(calls.collect())
    }
}
