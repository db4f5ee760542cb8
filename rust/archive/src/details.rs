//! The text of calls and where they came from, for examples and reports.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use markov_base::parallel::lock;
use markov_base::{Result, Workers};
use markov_calls::Outcome;
use markov_tables::Places;
use markov_tables::columns::Column;
use markov_tables::text_column::TextColumn;
use serde::{Deserialize, Serialize};

use crate::kept::{Kept, Piece};

#[derive(Serialize, Deserialize)]
pub struct Details {
    pub(crate) kept: Kept,
    /// For each position in the archive's events, its row in `kept`; `None` if they are equal.
    pub(crate) arrivals: Option<Vec<u32>>,
    pub(crate) origins: Vec<Origin>,
    pub(crate) tables: Vec<(String, Places)>,
    /// For each of those, whether it was made of traces.
    pub(crate) traced: Vec<bool>,
    /// With the run of each, which is past the last if the archive lacks it.
    pub(crate) turns: (Kept, Vec<u32>),
    #[serde(skip)]
    pub(crate) typed: Typed,
}

/// A value for each position among the events; `None` if the source gives none at all.
pub(crate) type Lazy<T> = OnceLock<Option<Vec<T>>>;

/// Columns that are made from the kept ones when they are first asked for.
#[derive(Default)]
pub(crate) struct Typed {
    pub turns: Lazy<u32>,
    pub prompts: Lazy<u32>,
    pub output_chars: Lazy<u32>,
    pub times: Lazy<Option<i64>>,
    pub durations: Lazy<f64>,
    pub costs: Lazy<f64>,
    pub outcomes: Lazy<Option<Outcome>>,
    pub programs: OnceLock<CallPrograms>,
    pub texts: Mutex<BTreeMap<Column, Texts>>,
}

/// A column of each piece that has it.
pub(crate) type Texts = Arc<[Option<TextColumn>]>;

/// What each call runs.
#[derive(Default)]
pub struct CallPrograms {
    /// Sorted. The first is empty, for calls that name no tool.
    pub names: Vec<String>,
    /// Positions in `names`, by position among the events.
    pub codes: Vec<u32>,
    /// The code that rare programs share, where there are too many to tell all apart.
    pub pooled: Option<u32>,
}

/// Where a stretch of events came from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    pub first_arrival: u32,
    pub table: usize,
    pub first_row: u64,
}

impl Origin {
    /// The table and the row of the event that arrived as this one.
    pub fn locate(origins: &[Self], arrival: u32) -> (usize, u64) {
        let origin = &origins[origins.partition_point(|it| it.first_arrival <= arrival) - 1];
        (origin.table, origin.first_row + u64::from(arrival - origin.first_arrival))
    }
}

#[derive(Serialize)]
pub struct CallText {
    pub tool: String,
    pub input: String,
    pub source_file: String,
    pub source_position: String,
}

impl Details {
    /// For an archive of the same events whose runs have other numbers. No text is copied.
    pub(crate) fn renumbered(&self, number: impl Fn(u32) -> u32) -> Self {
        Self {
            kept: self.kept.clone(),
            arrivals: self.arrivals.clone(),
            origins: self.origins.clone(),
            tables: self.tables.clone(),
            traced: self.traced.clone(),
            turns: (self.turns.0.clone(), self.turns.1.iter().copied().map(number).collect()),
            typed: Typed::default(),
        }
    }

    pub(crate) fn arrival(&self, position: usize) -> u32 {
        self.arrivals.as_ref().map_or(position as u32, |arrivals| arrivals[position])
    }

    /// Puts values that are in the order of arrival into that of the events.
    pub(crate) fn in_order<T: Copy>(&self, values: Vec<T>) -> Vec<T> {
        match &self.arrivals {
            None => values,
            Some(arrivals) => arrivals.iter().map(|&from| values[from as usize]).collect(),
        }
    }

    /// Each with whether it was made of traces.
    pub(crate) fn pieces(&self) -> impl ExactSizeIterator<Item = (&Piece, bool)> {
        let mut rows = 0;
        self.kept.pieces().iter().map(move |piece| {
            let is_traced = piece.rows() > 0 && self.traced[Origin::locate(&self.origins, rows).0];
            rows += piece.rows() as u32;
            (piece, is_traced)
        })
    }

    /// The table that an event was read from, and its place there.
    pub(crate) fn origin(&self, position: usize) -> (&str, String) {
        let (table, row) = Origin::locate(&self.origins, self.arrival(position));
        let (name, places) = &self.tables[table];
        (name, places.of(row).to_string())
    }

    /// Made once, since that may take a pass over every call, and a page asks for each of its runs.
    pub(crate) fn texts(&self, column: Column) -> Texts {
        let text = |piece: &Piece| TextColumn::new(piece.column(column.name())?).ok();
        let make = || self.kept.pieces().iter().map(text).collect::<Texts>();
        Arc::clone(lock(&self.typed.texts).entry(column).or_insert_with(make))
    }

    pub fn call(&self, position: usize) -> CallText {
        let (piece, row) = self.kept.locate(self.arrival(position));
        let text = |column: Column| {
            let array = self.kept.pieces()[piece].column(column.name())?;
            TextColumn::new(&array.slice(row, 1)).ok()?.string(0)
        };
        let (table, place) = self.origin(position);
        CallText {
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
}
