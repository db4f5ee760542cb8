//! For `#[serde(with)]`: Arrow's types and columns in a message, in its own IPC format.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType, Field, Schema};
use arrow_select::dictionary::garbage_collect_any_dictionary;
use serde::{Deserialize, Deserializer, Serializer, de, ser};

pub trait Packed: Sized {
    fn pack(&self) -> Result<RecordBatch, ArrowError>;

    fn unpack(batch: &RecordBatch) -> Option<Self>;
}

pub fn serialize<S: Serializer>(value: &impl Packed, to: S) -> Result<S::Ok, S::Error> {
    let stream = value.pack().and_then(|batch| {
        let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
        writer.write(&batch)?;
        writer.into_inner()
    });
    to.serialize_bytes(&stream.map_err(ser::Error::custom)?)
}

pub fn deserialize<'de, T: Packed, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    let reader = StreamReader::try_new(<&[u8]>::deserialize(from)?, None);
    let value = reader.ok().and_then(|mut reader| T::unpack(&reader.next()?.ok()?));
    value.ok_or_else(|| de::Error::custom("not an Arrow stream"))
}

impl Packed for Schema {
    fn pack(&self) -> Result<RecordBatch, ArrowError> {
        Ok(RecordBatch::new_empty(Arc::new(self.clone())))
    }

    fn unpack(batch: &RecordBatch) -> Option<Self> {
        Some(Arc::unwrap_or_clone(batch.schema()))
    }
}

impl Packed for DataType {
    fn pack(&self) -> Result<RecordBatch, ArrowError> {
        Schema::new(vec![Field::new("", self.clone(), true)]).pack()
    }

    fn unpack(batch: &RecordBatch) -> Option<Self> {
        Some(batch.schema_ref().fields().first()?.data_type().clone())
    }
}

impl Packed for ArrayRef {
    fn pack(&self) -> Result<RecordBatch, ArrowError> {
        RecordBatch::try_from_iter([("", alone(self)?)])
    }

    fn unpack(batch: &RecordBatch) -> Option<Self> {
        batch.columns().first().cloned()
    }
}

/// A slice shares its text with the other slices of a column, which would each carry all of it.
fn alone(array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    Ok(match array.data_type() {
        DataType::Dictionary(..) => {
            let used = garbage_collect_any_dictionary(array.as_any_dictionary())?;
            let used = used.as_any_dictionary();
            used.with_values(alone(used.values())?)
        }
        DataType::Utf8View => Arc::new(array.as_string_view().gc()),
        DataType::BinaryView => Arc::new(array.as_binary_view().gc()),
        _ => array.clone(),
    })
}
