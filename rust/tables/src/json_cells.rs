//! Writes the cells of a column as compact JSON, however they are nested.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{ArrowNativeType, NullBuffer};
use arrow_schema::DataType;
use serde::de::IgnoredAny;

use crate::bad_cell::{BadCell, convert};
use crate::text_column::TextColumn;

pub struct JsonCells {
    nulls: Option<NullBuffer>,
    shape: Shape,
}

enum Shape {
    Text(TextColumn),
    /// Numbers and booleans, which take no quotes.
    Bare(TextColumn),
    /// Text from a table that has no nulls or lists, only words for them.
    Spelled(TextColumn),
    Object(Vec<(String, JsonCells)>),
    /// An object that is there only if one of its members is.
    Gathered(Vec<(String, JsonCells)>),
    List(Vec<Range<usize>>, Box<JsonCells>),
    Map(Vec<Range<usize>>, TextColumn, Box<JsonCells>),
    /// For each row, which child holds its value, and where.
    Choice(Vec<(usize, usize)>, Vec<JsonCells>),
}

fn ranges<O: ArrowNativeType>(offsets: &[O]) -> Vec<Range<usize>> {
    offsets.windows(2).map(|pair| pair[0].as_usize()..pair[1].as_usize()).collect()
}

fn spans<O: ArrowNativeType>(starts: &[O], sizes: &[O]) -> Vec<Range<usize>> {
    let span = |(start, size): (&O, &O)| start.as_usize()..start.as_usize() + size.as_usize();
    starts.iter().zip(sizes).map(span).collect()
}

impl Shape {
    fn of(array: &ArrayRef) -> Result<Self, BadCell> {
        use DataType::*;
        Ok(match array.data_type() {
            Struct(fields) => {
                let members = fields.iter().zip(array.as_struct().columns());
                let member = |(field, column): (&arrow_schema::FieldRef, _)| {
                    Ok((field.name().clone(), JsonCells::new(column)?))
                };
                Self::Object(members.map(member).collect::<Result<_, BadCell>>()?)
            }
            Map(..) => {
                let map = array.as_map();
                Self::map(ranges(map.value_offsets()), map.keys(), map.values())?
            }
            List(_) => {
                let list = array.as_list::<i32>();
                Self::list(ranges(list.value_offsets()), list.values())?
            }
            LargeList(_) => {
                let list = array.as_list::<i64>();
                Self::list(ranges(list.value_offsets()), list.values())?
            }
            ListView(_) => {
                let list = array.as_list_view::<i32>();
                Self::list(spans(list.value_offsets(), list.value_sizes()), list.values())?
            }
            LargeListView(_) => {
                let list = array.as_list_view::<i64>();
                Self::list(spans(list.value_offsets(), list.value_sizes()), list.values())?
            }
            FixedSizeList(_, size) => {
                let (list, size) = (array.as_fixed_size_list(), size.as_usize());
                let rows = (0..list.len()).map(|row| row * size..(row + 1) * size);
                Self::list(rows.collect(), list.values())?
            }
            Union(fields, _) => {
                let union = array.as_union();
                let child = |row| fields.iter().position(|(id, _)| id == union.type_id(row));
                let place = |row| (child(row).unwrap_or_default(), union.value_offset(row));
                let children = fields.iter().map(|(id, _)| JsonCells::new(union.child(id)));
                Self::Choice(
                    (0..union.len()).map(place).collect(),
                    children.collect::<Result<_, _>>()?,
                )
            }
            Dictionary(_, values) if !values.is_string() => Self::of(&convert(array, values)?)?,
            RunEndEncoded(_, values) => Self::of(&convert(array, values.data_type())?)?,
            bare if bare.is_numeric() || *bare == Boolean => Self::Bare(TextColumn::new(array)?),
            _ => Self::Text(TextColumn::new(array)?),
        })
    }

    fn list(rows: Vec<Range<usize>>, items: &ArrayRef) -> Result<Self, BadCell> {
        // Polars has no maps, and holds one as a list of its entries.
        match items.as_struct_opt().filter(|entries| entries.column_names() == ["key", "value"]) {
            Some(entries) => Self::map(rows, entries.column(0), entries.column(1)),
            None => Ok(Self::List(rows, Box::new(JsonCells::new(items)?))),
        }
    }

    fn map(rows: Vec<Range<usize>>, keys: &ArrayRef, values: &ArrayRef) -> Result<Self, BadCell> {
        Ok(Self::Map(rows, TextColumn::new(keys)?, Box::new(JsonCells::new(values)?)))
    }
}

impl JsonCells {
    pub fn new(array: &ArrayRef) -> Result<Self, BadCell> {
        Ok(Self { nulls: array.logical_nulls(), shape: Shape::of(array)? })
    }

    /// As `new`, for one of the columns over which objects were spread.
    pub fn spread(array: &ArrayRef) -> Result<Self, BadCell> {
        Ok(match Self::new(array)? {
            Self { nulls, shape: Shape::Text(text) } => Self { nulls, shape: Shape::Spelled(text) },
            other => other,
        })
    }

    pub fn gathered(members: Vec<(String, Self)>) -> Self {
        Self { nulls: None, shape: Shape::Gathered(members) }
    }

    /// Appends a row's value. False, with nothing appended, if it has none.
    pub fn write(&self, row: usize, out: &mut Vec<u8>) -> bool {
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            return false;
        }
        let (start, mut spare) = (out.len(), Vec::new());
        match &self.shape {
            Shape::Text(text) => {
                text.get(row, &mut spare).into_iter().for_each(|it| quote(it, out))
            }
            Shape::Bare(text) => {
                out.extend(
                    text.get(row, &mut spare)
                        .filter(|it| !it.ends_with(b"inf"))
                        .unwrap_or_default(),
                );
            }
            Shape::Spelled(text) => match text.get(row, &mut spare).unwrap_or_default() {
                cell if is_missing(cell) => {}
                list @ [b'[', ..] if serde_json::from_slice::<IgnoredAny>(list).is_ok() => {
                    out.extend(list)
                }
                cell => quote(cell, out),
            },
            Shape::Object(members) | Shape::Gathered(members) => {
                out.push(b'{');
                members
                    .iter()
                    .for_each(|(key, cells)| cells.write_member(key.as_bytes(), row, out));
                close(b'}', out);
                if matches!(self.shape, Shape::Gathered(_)) && out.len() == start + 2 {
                    out.truncate(start);
                }
            }
            Shape::List(rows, items) => {
                out.push(b'[');
                for item in rows[row].clone() {
                    if !items.write(item, out) {
                        out.extend(b"null");
                    }
                    out.push(b',');
                }
                close(b']', out);
            }
            Shape::Map(rows, keys, values) => {
                out.push(b'{');
                for entry in rows[row].clone() {
                    values.write_member(
                        keys.get(entry, &mut spare).unwrap_or_default(),
                        entry,
                        out,
                    );
                }
                close(b'}', out);
            }
            Shape::Choice(places, children) => {
                let (child, at) = places[row];
                children[child].write(at, out);
            }
        }
        out.len() > start
    }

    /// A struct has every key of any row, so a null means that this row lacks the key.
    fn write_member(&self, key: &[u8], row: usize, out: &mut Vec<u8>) {
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            return;
        }
        let start = out.len();
        quote(key, out);
        out.push(b':');
        if self.write(row, out) { out.push(b',') } else { out.truncate(start) }
    }
}

/// How R, pandas and databases write a null. `None` may well be what a call searched for.
pub fn is_missing(cell: &[u8]) -> bool {
    matches!(cell, b"" | b"NA" | b"<NA>" | b"NaN" | b"nan" | b"\\N")
}

fn quote(text: &[u8], out: &mut Vec<u8>) {
    // Writing to memory cannot fail.
    _ = serde_json::to_writer(out, &String::from_utf8_lossy(text));
}

fn close(bracket: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}
