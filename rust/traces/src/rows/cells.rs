//! The cells of nested Arrow columns, looked at where they lie.

use std::borrow::Cow;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BinaryArray, BinaryViewArray, BooleanArray, LargeBinaryArray, LargeListArray,
    LargeStringArray, ListArray, MapArray, StringArray, StringViewArray, downcast_dictionary_array,
};
use arrow_schema::DataType;

use crate::formats::chat::value::{Value, write_quoted};

/// Of a text outside the conversation, no more is needed than this.
const SUMMARY_BYTES: usize = 1024;

pub struct Column {
    /// Which cells have a value, unless all do.
    filled: Option<BooleanArray>,
    shape: Shape,
}

enum Shape {
    Views(StringViewArray),
    Text(StringArray),
    LargeText(LargeStringArray),
    /// Text whose UTF-8 has not been checked.
    Bytes(BinaryArray),
    LargeBytes(LargeBinaryArray),
    ByteViews(BinaryViewArray),
    List(ListArray, Box<Column>),
    LargeList(LargeListArray, Box<Column>),
    Struct(Vec<(String, Column)>),
    Map(MapArray, Box<[Column; 2]>),
    /// A dictionary, and its values.
    Keys(ArrayRef, Box<Column>),
    Scalar(ArrayRef),
}

type Wants<'w> = &'w dyn Fn(&[&str]) -> bool;

impl Column {
    /// With only the members that `wants` has a use for, and `None` if that is none.
    pub fn of(array: &ArrayRef, name: &str, wants: Wants<'_>) -> Option<Self> {
        Self::at(array, &[name], wants)
    }

    pub fn of_members(members: Vec<(String, Self)>) -> Self {
        Self { filled: None, shape: Shape::Struct(members) }
    }

    fn at(array: &ArrayRef, path: &[&str], wants: Wants<'_>) -> Option<Self> {
        let inner = |array: &ArrayRef| Self::at(array, path, wants);
        let shape = match array.data_type() {
            DataType::Null => return None,
            DataType::Struct(fields) => {
                let members =
                    fields.iter().zip(array.as_struct().columns()).filter_map(|(field, array)| {
                        let column = Self::at(array, &[path, &[field.name()]].concat(), wants)?;
                        Some((field.name().clone(), column))
                    });
                Shape::Struct(Some(Vec::from_iter(members)).filter(|it| !it.is_empty())?)
            }
            DataType::List(_) => {
                let list = array.as_list();
                Shape::List(list.clone(), inner(list.values())?.into())
            }
            DataType::LargeList(_) => {
                let list = array.as_list();
                Shape::LargeList(list.clone(), inner(list.values())?.into())
            }
            DataType::ListView(item)
            | DataType::LargeListView(item)
            | DataType::FixedSizeList(item, _) => {
                return inner(&arrow_cast::cast(array, &DataType::LargeList(item.clone())).ok()?);
            }
            DataType::Dictionary(..) => {
                Shape::Keys(array.clone(), inner(array.as_any_dictionary().values())?.into())
            }
            _ if !wants(path) => return None,
            DataType::Map(..) => {
                let (map, all) = (array.as_map(), |array| Self::at(array, path, &|_| true));
                Shape::Map(map.clone(), [all(map.keys())?, all(map.values())?].into())
            }
            DataType::Utf8View => Shape::Views(array.as_string_view().clone()),
            DataType::Utf8 => Shape::Text(array.as_string().clone()),
            DataType::LargeUtf8 => Shape::LargeText(array.as_string().clone()),
            DataType::Binary => Shape::Bytes(array.as_binary().clone()),
            DataType::LargeBinary => Shape::LargeBytes(array.as_binary().clone()),
            DataType::BinaryView => Shape::ByteViews(array.as_binary_view().clone()),
            _ => Shape::Scalar(array.clone()),
        };
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
        Some(Self { filled: nulls.map(|nulls| nulls.inner().clone().into()), shape })
    }

    /// A row's members as JSON, with long texts cut short, and nulls kept.
    pub fn write_summary(&self, at: usize, json: &mut String) {
        let Shape::Struct(members) = &self.shape else { return };
        let members = members.iter().map(|(name, it)| (name.into(), Cell::new(Some(it), at)));
        write_object(members, SUMMARY_BYTES, json);
    }
}

#[derive(Clone, Copy, Default)]
pub struct Cell<'a> {
    /// `None` for null.
    shape: Option<&'a Shape>,
    at: usize,
}

impl<'a> Cell<'a> {
    #[inline]
    pub fn new(column: Option<&'a Column>, at: usize) -> Self {
        match column.filter(|it| it.filled.as_ref().is_none_or(|filled| filled.value(at))) {
            Some(Column { shape: Shape::Keys(keys, values), .. }) => {
                Self::looked_up(keys, values, at)
            }
            column => Self { shape: column.map(|it| &it.shape), at },
        }
    }

    #[cold]
    fn looked_up(keys: &dyn Array, values: &'a Column, at: usize) -> Self {
        let key = downcast_dictionary_array!(keys => keys.key(at), _ => None);
        key.map(|key| Self::new(Some(values), key)).unwrap_or_default()
    }

    #[inline]
    fn checked_text(self) -> Option<&'a str> {
        match self.shape? {
            Shape::Views(texts) => Some(texts.value(self.at)),
            Shape::Text(texts) => Some(texts.value(self.at)),
            Shape::LargeText(texts) => Some(texts.value(self.at)),
            _ => None,
        }
    }

    /// Texts are cut after `most` bytes. A null member is one that the object lacks.
    fn write(self, most: usize, json: &mut String) {
        match self.shape {
            None => json.push_str("null"),
            Some(Shape::Struct(members)) => {
                let members =
                    members.iter().map(|(name, it)| (name.into(), Self::new(Some(it), self.at)));
                write_object(members.filter(|it| it.1.exists()), most, json);
            }
            Some(Shape::Map(map, entries)) => {
                let entry = |at| entries.each_ref().map(|column| Self::new(Some(column), at));
                let entries = range(map.value_offsets(), self.at).map(entry);
                write_object(entries.map(|[key, value]| (key.string(), value)), most, json);
            }
            Some(Shape::List(..) | Shape::LargeList(..)) => {
                json.push('[');
                for (position, item) in self.items().enumerate() {
                    json.extend((position > 0).then_some(','));
                    item.write(most, json);
                }
                json.push(']');
            }
            Some(Shape::Scalar(array)) => {
                let text =
                    arrow_cast::display::array_value_to_string(array, self.at).unwrap_or_default();
                match array.data_type() {
                    DataType::Boolean => json.push_str(&text),
                    number if !number.is_numeric() => write_quoted(&text, json),
                    _ if text.parse::<f64>().is_ok_and(f64::is_finite) => json.push_str(&text),
                    _ => json.push_str("null"),
                }
            }
            Some(_) => {
                let text = self.string();
                let end = (most.min(text.len())..).find(|&at| text.is_char_boundary(at));
                write_quoted(&text[..end.unwrap_or(0)], json);
            }
        }
    }
}

fn write_object<'a>(
    members: impl Iterator<Item = (Cow<'a, str>, Cell<'a>)>,
    most: usize,
    json: &mut String,
) {
    json.push('{');
    for (position, (key, value)) in members.enumerate() {
        json.extend((position > 0).then_some(','));
        write_quoted(&key, json);
        json.push(':');
        value.write(most, json);
    }
    json.push('}');
}

fn range<O: arrow_array::OffsetSizeTrait>(offsets: &[O], at: usize) -> Range<usize> {
    offsets[at].as_usize()..offsets[at + 1].as_usize()
}

impl<'a> Value<'a> for Cell<'a> {
    #[inline]
    fn exists(self) -> bool {
        self.shape.is_some()
    }

    #[inline]
    fn is_text(self) -> bool {
        use Shape::*;
        matches!(
            self.shape,
            Some(Views(_) | Text(_) | LargeText(_) | Bytes(_) | LargeBytes(_) | ByteViews(_))
        )
    }

    #[inline]
    fn is_list(self) -> bool {
        matches!(self.shape, Some(Shape::List(..) | Shape::LargeList(..)))
    }

    #[inline(always)]
    fn raw(self) -> &'a [u8] {
        match self.shape {
            Some(Shape::ByteViews(texts)) => texts.value(self.at),
            Some(Shape::Bytes(texts)) => texts.value(self.at),
            Some(Shape::LargeBytes(texts)) => texts.value(self.at),
            _ => self.checked_text().unwrap_or_default().as_bytes(),
        }
    }

    fn string(self) -> Cow<'a, str> {
        if let Some(text) = self.checked_text() {
            return text.into();
        }
        if self.is_text() || !self.exists() {
            return str::from_utf8(self.raw())
                .map_or_else(|_| String::from_utf8_lossy(self.raw()), Cow::from);
        }
        let mut json = String::new();
        self.write(usize::MAX, &mut json);
        json.into()
    }

    #[inline(always)]
    fn pick<const N: usize>(self, keys: [&str; N]) -> [Self; N] {
        let mut values = [Self::default(); N];
        let Some(Shape::Struct(members)) = self.shape else { return values };
        for (name, column) in members {
            // Inlined, constant keys become a few integer compares.
            let mut position = 0;
            while position < N && keys[position] != name {
                position += 1;
            }
            if let Some(value) = values.get_mut(position) {
                *value = Self::new(Some(column), self.at);
            }
        }
        values
    }

    #[inline]
    fn members(self) -> impl Iterator<Item = (&'a [u8], Self)> {
        let members =
            if let Some(Shape::Struct(members)) = self.shape { &members[..] } else { &[] };
        members
            .iter()
            .map(move |(name, column)| (name.as_bytes(), Self::new(Some(column), self.at)))
    }

    #[inline]
    fn items(self) -> impl Iterator<Item = Self> {
        let (positions, items) = match self.shape {
            Some(Shape::List(list, items)) => {
                (range(list.value_offsets(), self.at), Some(&**items))
            }
            Some(Shape::LargeList(list, items)) => {
                (range(list.value_offsets(), self.at), Some(&**items))
            }
            _ => (0..0, None),
        };
        positions.map(move |at| Self::new(items, at))
    }
}
