//! Columns kept as they were read, batch by batch, for the few results that need them.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, LargeStringArray, new_null_array};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType};
use markov_tables::packed;
use markov_tables::text_column::TextColumn;
use serde::{Deserialize, Serialize};

/// The column in which the classifier leaves programs. It is never shown.
pub const PROGRAMS: &str = "\0programs";

/// One batch's columns, each with the type that its table declared.
#[derive(Clone, Serialize, Deserialize)]
pub struct Piece {
    rows: usize,
    columns: Vec<KeptColumn>,
}

#[derive(Clone, Serialize, Deserialize)]
struct KeptColumn(String, #[serde(with = "packed")] DataType, #[serde(with = "packed")] ArrayRef);

impl Piece {
    pub fn new(rows: usize, columns: impl Iterator<Item = (String, DataType, ArrayRef)>) -> Self {
        Self {
            rows,
            columns: columns
                .map(|(name, declared, array)| KeptColumn(name, declared, array))
                .collect(),
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn add(&mut self, name: &str, array: ArrayRef) {
        self.columns.push(KeptColumn(name.to_owned(), array.data_type().clone(), array));
    }

    pub fn remove(&mut self, name: &str) -> Option<ArrayRef> {
        let position = self.columns.iter().position(|column| column.0 == name)?;
        Some(self.columns.remove(position).2)
    }

    pub fn column(&self, name: &str) -> Option<&ArrayRef> {
        self.columns.iter().find(|column| column.0 == name).map(|column| &column.2)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Kept {
    pieces: Vec<Piece>,
    ends: Vec<u32>,
}

impl Kept {
    pub const NO_ROW: u32 = u32::MAX;

    pub fn push(&mut self, piece: Piece) {
        self.ends.push(self.rows() + piece.rows as u32);
        self.pieces.push(piece);
    }

    pub fn rows(&self) -> u32 {
        self.ends.last().copied().unwrap_or(0)
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    /// The piece that holds a row, and the row's place in it. [`Self::NO_ROW`] is past them all.
    pub fn locate(&self, row: u32) -> (usize, usize) {
        let piece = self.ends.partition_point(|&end| end <= row);
        let start = piece.checked_sub(1).map_or(0, |before| self.ends[before]);
        (piece, if piece < self.pieces.len() { (row - start) as usize } else { 0 })
    }

    /// In the order they first appear.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for KeptColumn(name, ..) in self.pieces.iter().flat_map(|piece| &piece.columns) {
            if name != PROGRAMS && !names.contains(&name.as_str()) {
                names.push(name);
            }
        }
        names
    }

    /// One column at the places given by [`Self::locate`]; null where a piece lacks it.
    pub fn gather(&self, name: &str, places: &[(usize, usize)]) -> Result<ArrayRef, ArrowError> {
        let data_type = self.common_type(name);
        let convert = |piece: &Piece| match piece.column(name) {
            None => Ok(new_null_array(&data_type, piece.rows)),
            Some(array) => arrow_cast::cast(array, &data_type).or_else(|error| match data_type {
                DataType::LargeUtf8 => as_text(array),
                _ => Err(error),
            }),
        };
        let mut arrays = self.pieces.iter().map(convert).collect::<Result<Vec<_>, _>>()?;
        arrays.push(new_null_array(&data_type, 1));
        let arrays: Vec<&dyn Array> = arrays.iter().map(AsRef::as_ref).collect();
        let as_read = self.pieces.iter().enumerate();
        let as_read = as_read.flat_map(|(at, piece)| (0..piece.rows).map(move |row| (at, row)));
        match !places.is_empty() && as_read.eq(places.iter().copied()) {
            true => arrow_select::concat::concat(&arrays[..self.pieces.len()]),
            false => arrow_select::interleave::interleave(&arrays, places),
        }
    }

    /// The type that every table gave the column, or else one that can hold them all.
    fn common_type(&self, name: &str) -> DataType {
        let columns = self.pieces.iter().flat_map(|piece| &piece.columns).filter(|c| c.0 == name);
        let declared = columns.map(|KeptColumn(_, data_type, _)| match data_type {
            DataType::Dictionary(_, values) => values.as_ref(),
            DataType::RunEndEncoded(_, values) => values.data_type(),
            plain => plain,
        });
        let types: Vec<_> = declared.filter(|data_type| !data_type.is_null()).collect();
        match types.first() {
            None => DataType::Null,
            Some(&first) if !first.is_string() && types.iter().all(|&t| t == first) => {
                first.clone()
            }
            Some(_) if types.iter().all(|t| t.is_integer() && **t != DataType::UInt64) => {
                DataType::Int64
            }
            Some(_) if types.iter().all(|t| t.is_numeric() && **t != DataType::UInt64) => {
                DataType::Float64
            }
            Some(_) => DataType::LargeUtf8,
        }
    }
}

/// For a column that another table gives in a type which has nothing else in common with it.
fn as_text(array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    let (text, nulls) = (TextColumn::new(array), array.logical_nulls());
    let shown = ArrayFormatter::try_new(array, &FormatOptions::default())?;
    let cell = |row| match &text {
        Ok(text) => text.string(row),
        Err(_) if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => None,
        Err(_) => Some(shown.value(row).to_string()),
    };
    Ok(Arc::new((0..array.len()).map(cell).collect::<LargeStringArray>()))
}
