//! A column read as text, whatever Arrow type holds it: the id 17 and the id "17" are one id.

use std::io::Write;
use std::sync::{Arc, LazyLock};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, UInt64Type};
use arrow_array::{
    Array, ArrayRef, BinaryArray, BinaryViewArray, LargeBinaryArray, LargeStringArray, StringArray,
    downcast_dictionary_array,
};
use arrow_buffer::{ArrowNativeType, NullBuffer, ScalarBuffer};
use arrow_schema::DataType;
use markov_base::vector::extend_converted;

use crate::bad_cell::{BadCell, convert};
use crate::changes::{mark_byte_changes, mark_pairs};
use crate::short_texts::label_each;

/// The key of a null in a dictionary column.
pub const NULL_KEY: u32 = u32::MAX;

#[derive(Clone)]
pub enum TextColumn {
    Bytes(BinaryArray),
    LargeBytes(LargeBinaryArray),
    Views(BinaryViewArray),
    Integers {
        values: ScalarBuffer<i64>,
        signed: bool,
        nulls: Option<NullBuffer>,
    },
    /// `source` tells whether two batches share their dictionary.
    Dictionary {
        keys: ScalarBuffer<u32>,
        values: Arc<TextColumn>,
        source: ArrayRef,
    },
}

impl TextColumn {
    pub fn new(array: &ArrayRef) -> Result<Self, BadCell> {
        use DataType::*;
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0).cloned();
        Ok(match array.data_type() {
            Binary => Self::Bytes(array.as_binary().clone()),
            Utf8 => Self::Bytes(array.as_string::<i32>().clone().into()),
            LargeBinary => Self::LargeBytes(array.as_binary().clone()),
            LargeUtf8 => Self::LargeBytes(array.as_string::<i64>().clone().into()),
            BinaryView => Self::Views(array.as_binary_view().clone()),
            Utf8View => Self::Views(array.as_string_view().clone().to_binary_view()),
            Dictionary(..) => {
                let (keys, source) = downcast_dictionary_array! {
                    array => (widen(array.keys().values()), array.values()),
                    other => return Err(BadCell::wrong_type(other, "text")),
                };
                Self::dictionary(keys, nulls, source)?
            }
            Boolean => {
                static WORDS: LazyLock<ArrayRef> =
                    LazyLock::new(|| Arc::new(StringArray::from(vec!["false", "true"])));
                let keys = array.as_boolean().values().iter().map(u32::from).collect();
                Self::dictionary(keys, nulls, &WORDS)?
            }
            UInt64 => {
                let values = array.as_primitive::<UInt64Type>().values().inner().clone().into();
                Self::Integers { values, signed: false, nulls }
            }
            integer if integer.is_integer() => {
                let values = convert(array, &Int64)?.as_primitive::<Int64Type>().values().clone();
                Self::Integers { values, signed: true, nulls }
            }
            // pandas stores integers as floats beside a gap, and a gap as NaN: 17.0 reads "17".
            float if float.is_floating() => {
                let shortest = convert(array, &Utf8)?;
                let numbers = convert(array, &Float64)?;
                let cells =
                    numbers.as_primitive::<Float64Type>().iter().zip(shortest.as_string::<i32>());
                let text = cells.map(|(number, text)| {
                    text.filter(|_| number.is_some_and(|n| !n.is_nan()))
                        .map(|text| text.strip_suffix(".0").unwrap_or(text))
                });
                Self::LargeBytes(text.collect::<LargeStringArray>().into())
            }
            FixedSizeBinary(_) => {
                let text = array.as_fixed_size_binary().iter().map(|bytes| bytes.map(hexadecimal));
                Self::LargeBytes(text.collect::<LargeStringArray>().into())
            }
            RunEndEncoded(_, values) => Self::new(&convert(array, values.data_type())?)?,
            nested if nested.is_nested() => return Err(BadCell::wrong_type(nested, "text")),
            _ => Self::new(&convert(array, &LargeUtf8)?)?,
        })
    }

    fn dictionary(
        mut keys: ScalarBuffer<u32>,
        nulls: Option<NullBuffer>,
        source: &ArrayRef,
    ) -> Result<Self, BadCell> {
        if let Some(nulls) = nulls {
            let marked = keys.iter().zip(&nulls);
            keys = marked.map(|(&key, valid)| if valid { key } else { NULL_KEY }).collect();
        }
        Ok(Self::Dictionary { keys, values: Arc::new(Self::new(source)?), source: source.clone() })
    }

    pub fn rows(&self) -> usize {
        match self {
            Self::Bytes(array) => array.len(),
            Self::LargeBytes(array) => array.len(),
            Self::Views(array) => array.len(),
            Self::Integers { values, .. } => values.len(),
            Self::Dictionary { keys, .. } => keys.len(),
        }
    }

    /// The text of one row; `spare` is where an integer gets written.
    #[inline]
    pub fn get<'a>(&'a self, row: usize, spare: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        match self {
            Self::Bytes(array) => array.is_valid(row).then(|| array.value(row)),
            Self::LargeBytes(array) => array.is_valid(row).then(|| array.value(row)),
            Self::Views(array) => array.is_valid(row).then(|| array.value(row)),
            _ => self.get_indirect(row, spare),
        }
    }

    fn get_indirect<'a>(&'a self, row: usize, spare: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        match self {
            Self::Integers { nulls: Some(nulls), .. } if nulls.is_null(row) => None,
            Self::Integers { values, signed, .. } => {
                spare.clear();
                let value = values[row];
                let _ = if *signed {
                    write!(spare, "{value}")
                } else {
                    write!(spare, "{}", value as u64)
                };
                Some(spare)
            }
            Self::Dictionary { keys, .. } if keys[row] == NULL_KEY => None,
            Self::Dictionary { keys, values, .. } => values.get(keys[row] as usize, spare),
            _ => self.get(row, spare),
        }
    }

    pub fn string(&self, row: usize) -> Option<String> {
        self.get(row, &mut Vec::new()).map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }

    /// Appends `map` of every row, a null as empty.
    #[inline]
    pub fn extend_mapped<T>(&self, out: &mut Vec<T>, map: impl Fn(&[u8]) -> T) {
        let (rows, mut spare) = (0..self.rows(), Vec::new());
        match self {
            Self::Bytes(array) if array.null_count() == 0 => {
                let (offsets, bytes) = (array.value_offsets(), array.value_data());
                out.extend(
                    offsets.windows(2).map(|at| map(&bytes[at[0] as usize..at[1] as usize])),
                );
            }
            _ => out.extend(rows.map(|row| map(self.get(row, &mut spare).unwrap_or_default()))),
        }
    }

    /// As [`Self::extend_mapped`], for a `label` that is slow and a column of few different texts.
    pub fn extend_labelled(&self, labels: &mut Vec<u32>, mut label: impl FnMut(&[u8]) -> u32) {
        let (rows, mut spare) = (0..self.rows(), Vec::new());
        match self {
            Self::Bytes(array) if array.null_count() == 0 => label_each(array, labels, label),
            Self::LargeBytes(array) if array.null_count() == 0 => label_each(array, labels, label),
            _ => {
                labels.extend(rows.map(|row| label(self.get(row, &mut spare).unwrap_or_default())))
            }
        }
    }

    /// Every row as a slice, nulls as empty ones; `spare` holds what has to be written out first.
    pub fn slices<'a>(&'a self, spare: &'a mut Option<LargeBinaryArray>) -> Vec<&'a [u8]> {
        match self {
            Self::Bytes(array) if array.null_count() == 0 => {
                let (offsets, bytes) = (array.value_offsets(), array.value_data());
                offsets.windows(2).map(|at| &bytes[at[0] as usize..at[1] as usize]).collect()
            }
            Self::Bytes(array) => array.iter().map(Option::unwrap_or_default).collect(),
            Self::LargeBytes(array) => array.iter().map(Option::unwrap_or_default).collect(),
            Self::Views(array) => array.iter().map(Option::unwrap_or_default).collect(),
            Self::Dictionary { keys, values, .. } if values.stored(0).is_some() => {
                keys.iter().map(|&key| values.stored(key as usize).unwrap_or_default()).collect()
            }
            _ => {
                let written = spare.insert((0..self.rows()).map(|row| self.string(row)).collect());
                written.iter().map(Option::unwrap_or_default).collect()
            }
        }
    }

    /// The row's bytes where the column holds them as such, a null as empty.
    fn stored(&self, row: usize) -> Option<&[u8]> {
        match self {
            _ if row >= self.rows() => None,
            Self::Bytes(array) => Some(if array.is_valid(row) { array.value(row) } else { &[] }),
            Self::LargeBytes(array) => {
                Some(if array.is_valid(row) { array.value(row) } else { &[] })
            }
            Self::Views(array) => Some(if array.is_valid(row) { array.value(row) } else { &[] }),
            _ => None,
        }
    }

    /// Sets `changed[row]` wherever a row may differ from the one before it.
    pub fn mark_changes(&self, changed: &mut [u8]) {
        let nulls = match self {
            Self::Bytes(array) => {
                mark_byte_changes(array, changed);
                array.nulls()
            }
            Self::LargeBytes(array) => {
                mark_byte_changes(array, changed);
                array.nulls()
            }
            Self::Views(array) => {
                for (row, pair) in array.views().windows(2).enumerate() {
                    let differs = pair[0] != pair[1] && array.value(row) != array.value(row + 1);
                    changed[row + 1] |= u8::from(differs);
                }
                array.nulls()
            }
            Self::Integers { values, nulls, .. } => {
                mark_pairs(values, changed, |a, b| a != b);
                nulls.as_ref()
            }
            Self::Dictionary { keys, .. } => {
                mark_pairs(keys, changed, |a, b| a != b);
                None
            }
        };
        if let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) {
            mark_pairs(&nulls.iter().collect::<Vec<_>>(), changed, |a, b| a != b);
        }
    }
}

fn widen<K: ArrowNativeType>(keys: &ScalarBuffer<K>) -> ScalarBuffer<u32> {
    match size_of::<K>() {
        4 => keys.inner().clone().into(),
        _ => {
            let mut wide = Vec::new();
            extend_converted(&mut wide, keys, |key| key.as_usize() as u32);
            wide.into()
        }
    }
}

/// Sixteen bytes are spelled as a UUID, which is what they nearly always are.
fn hexadecimal(bytes: &[u8]) -> String {
    let dash = |at| if bytes.len() == 16 && [4, 6, 8, 10].contains(&at) { "-" } else { "" };
    bytes.iter().enumerate().map(|(at, byte)| format!("{}{byte:02x}", dash(at))).collect()
}
