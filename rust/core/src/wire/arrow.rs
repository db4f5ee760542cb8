//! Arrow's types and columns, in its own IPC format.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType, Field, Schema};
use arrow_select::dictionary::garbage_collect_any_dictionary;

use super::{Reader, Wire, Writer};

fn stream(schema: &Schema, batch: Option<&RecordBatch>) -> Result<Vec<u8>, ArrowError> {
    let mut writer = StreamWriter::try_new(Vec::new(), schema)?;
    batch.map(|batch| writer.write(batch)).transpose()?;
    writer.into_inner()
}

fn put_stream(stream: Result<Vec<u8>, ArrowError>, out: &mut Writer) {
    match stream {
        Ok(bytes) => out.slice(&bytes),
        Err(error) => out.failure = Some(error.to_string()),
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

impl Wire for Schema {
    fn put(&self, out: &mut Writer) {
        put_stream(stream(self, None), out);
    }

    fn take(from: &mut Reader<'_>) -> Option<Self> {
        Some(Arc::unwrap_or_clone(StreamReader::try_new(from.slice()?, None).ok()?.schema()))
    }
}

impl Wire for DataType {
    fn put(&self, out: &mut Writer) {
        Schema::new(vec![Field::new("", self.clone(), true)]).put(out);
    }

    fn take(from: &mut Reader<'_>) -> Option<Self> {
        Some(Schema::take(from)?.fields().first()?.data_type().clone())
    }
}

impl Wire for ArrayRef {
    fn put(&self, out: &mut Writer) {
        let batch = alone(self).and_then(|array| RecordBatch::try_from_iter([("", array)]));
        put_stream(batch.and_then(|batch| stream(batch.schema_ref(), Some(&batch))), out);
    }

    fn take(from: &mut Reader<'_>) -> Option<Self> {
        StreamReader::try_new(from.slice()?, None).ok()?.next()?.ok()?.columns().first().cloned()
    }
}
