//! Columns kept as they were read, batch by batch, for the few results that need them.

use arrow_array::{Array, ArrayRef, new_null_array};
use arrow_schema::{ArrowError, DataType};
use markov_tables::packed;
use serde::{Deserialize, Serialize};

use crate::kept_types::{common_type, converted};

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
        let columns = self.pieces.iter().flat_map(|piece| &piece.columns).filter(|c| c.0 == name);
        let data_type = common_type(name, columns.map(|column| &column.1));
        let convert = |piece: &Piece| match piece.column(name) {
            None => Ok(new_null_array(&data_type, piece.rows)),
            Some(array) => converted(array, &data_type),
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
}
