//! A sparse matrix in compressed rows.

use std::ops::Range;

use markov_base::memory::{collected, prefetch, reserved};
use markov_base::{Result, ensure};

use crate::unsound::Unsound;

pub struct Matrix {
    pub(crate) width: usize,
    pub offsets: Vec<u32>,
    pub columns: Vec<u32>,
    pub values: Vec<f64>,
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
        ensure!(well_formed, Unsound::Indices);
        if !values.iter().fold(false, |found, &value| found | (value == 0.0)) {
            let [offsets, columns] = [offsets, columns].map(|part| collected(part.iter().copied()));
            let values = collected(values.iter().copied());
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

    pub(crate) fn with_capacity(width: usize, height: usize, entries: usize) -> Self {
        let mut offsets = reserved(height + 1);
        offsets.push(0);
        let (columns, values) = (reserved(entries), reserved(entries));
        Self { width, offsets, columns, values }
    }

    #[inline]
    pub(crate) fn push(&mut self, column: u32, value: f64) {
        self.columns.push(column);
        self.values.push(value);
    }

    #[inline]
    pub(crate) fn end_row(&mut self) {
        self.offsets.push(self.columns.len() as u32);
    }

    #[inline]
    pub(crate) fn span(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    #[inline]
    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let span = self.span(row);
        let (columns, values) = (&self.columns[span.clone()], &self.values[span]);
        (0..columns.len()).map(move |at| (columns[at] as usize, values[at]))
    }

    /// For a walk through `rows` that has reached `at`, starts to fetch what it will soon need.
    #[inline]
    pub(crate) fn look_ahead(&self, rows: &[u32], at: usize) {
        if let Some(&later) = rows.get(at + 16) {
            prefetch(&self.offsets, later as usize);
            let soon = self.span(rows[at + 8] as usize);
            prefetch(&self.columns, soon.start);
            prefetch(&self.values, soon.start);
            prefetch(&self.values, soon.end.wrapping_sub(1));
        }
    }

    pub(crate) fn transposed(&self) -> Self {
        let mut offsets = vec![0_u32; self.width + 1];
        self.columns.iter().for_each(|&column| offsets[column as usize] += 1);
        (1..offsets.len()).for_each(|at| offsets[at] += offsets[at - 1]);
        let (mut columns, mut values) = (vec![0; self.values.len()], vec![0.0; self.values.len()]);
        for row in (0..self.height()).rev() {
            for (column, value) in self.row(row) {
                offsets[column] -= 1;
                let at = offsets[column] as usize;
                (columns[at], values[at]) = (row as u32, value);
            }
        }
        Self { width: self.height(), offsets, columns, values }
    }
}
