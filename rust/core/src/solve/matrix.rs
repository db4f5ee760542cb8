//! A sparse matrix in compressed rows.

use std::ops::Range;

use crate::{Error, Result};

pub struct Matrix {
    pub(super) width: usize,
    pub(super) offsets: Vec<u32>,
    pub(super) columns: Vec<u32>,
    pub(super) values: Vec<f64>,
}

impl Matrix {
    /// Copies compressed rows, dropping stored zeros: they are not transitions.
    pub fn from_rows(
        width: usize,
        offsets: &[u32],
        columns: &[u32],
        values: &[f64],
    ) -> Result<Self> {
        let well_formed = offsets.first() == Some(&0)
            && offsets.is_sorted()
            && offsets.last().is_some_and(|&last| last as usize == columns.len())
            && columns.len() == values.len()
            && columns.iter().copied().max().is_none_or(|last| (last as usize) < width);
        if !well_formed {
            return Err(Error::Chain(
                "the sparse matrix's index arrays do not fit its shape. Build it again from its \
                 entries."
                    .into(),
            ));
        }
        if !values.iter().fold(false, |found, &value| found | (value == 0.0)) {
            let (offsets, columns, values) = (offsets.to_vec(), columns.to_vec(), values.to_vec());
            return Ok(Self { width, offsets, columns, values });
        }
        let mut matrix = Self::with_capacity(width, offsets.len(), values.len());
        for row in offsets.windows(2) {
            for at in (row[0] as usize..row[1] as usize).filter(|&at| values[at] != 0.0) {
                matrix.push(columns[at], values[at]);
            }
            matrix.end_row();
        }
        Ok(matrix)
    }

    /// Copies `height` rows of `width` cells, laid end to end.
    pub fn from_dense(height: usize, width: usize, cells: &[f64]) -> Self {
        let entries = cells.iter().filter(|&&cell| cell != 0.0).count();
        let mut matrix = Self::with_capacity(width, height, entries);
        for row in 0..height {
            for (column, &value) in (0..).zip(&cells[row * width..][..width]) {
                if value != 0.0 {
                    matrix.push(column, value);
                }
            }
            matrix.end_row();
        }
        matrix
    }

    pub fn height(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Row offsets, columns and values.
    pub fn parts(&self) -> (&[u32], &[u32], &[f64]) {
        (&self.offsets, &self.columns, &self.values)
    }

    pub(super) fn with_capacity(width: usize, height: usize, entries: usize) -> Self {
        let mut offsets = Vec::with_capacity(height + 1);
        offsets.push(0);
        let (columns, values) = (Vec::with_capacity(entries), Vec::with_capacity(entries));
        Self { width, offsets, columns, values }
    }

    #[inline]
    pub(super) fn push(&mut self, column: u32, value: f64) {
        self.columns.push(column);
        self.values.push(value);
    }

    #[inline]
    pub(super) fn end_row(&mut self) {
        self.offsets.push(self.columns.len() as u32);
    }

    #[inline]
    pub(super) fn span(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    #[inline]
    pub(super) fn row(&self, row: usize) -> impl DoubleEndedIterator<Item = (usize, f64)> + Clone {
        let span = self.span(row);
        let columns = self.columns[span.clone()].iter().map(|&column| column as usize);
        columns.zip(self.values[span].iter().copied())
    }
}
