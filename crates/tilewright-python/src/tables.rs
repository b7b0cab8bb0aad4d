//! Tables, from Arrow streams and from lists, as columns of text.

use anyhow::Context;
use arrow_array::{
    Array, RecordBatchReader,
    cast::AsArray,
    ffi_stream::RecordBatchStreamReader,
    types::{Float32Type, Float64Type},
};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::DataType;
use pyo3::{
    exceptions::PyTypeError,
    prelude::*,
    types::{PyCapsule, PyFloat, PyList, PyTuple},
};
use rayon::prelude::*;
use std::fmt::Display;
use tilewright::link::{self, Table};

/// Times are written as their own zone's clocks show them.
const TIME: Option<&str> = Some("%Y-%m-%d %H:%M:%S%.f");

/// Some columns of a table.
pub enum Part {
    Arrow(RecordBatchStreamReader),
    Texts(String, Vec<String>),
}

/// With no exponent, and no point if it is whole: pandas turns integers into floats where any is missing.
fn number(value: Option<impl Display + Copy + Into<f64>>) -> String {
    value.filter(|&value| !value.into().is_nan()).map(|value| value.to_string()).unwrap_or_default()
}

impl<'py> FromPyObject<'_, 'py> for Part {
    type Error = PyErr;

    /// From a name with a list, or from anything that has the Arrow stream interface.
    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyTuple>() {
            let (name, values): (String, Bound<'py, PyList>) = object.extract()?;
            let text = |value: Bound<'py, PyAny>| match value.cast::<PyFloat>() {
                Ok(float) => Ok(number(Some(float.value()))),
                _ if value.is_none() => Ok(String::new()),
                _ => value.str()?.extract(),
            };
            return Ok(Self::Texts(name, values.iter().map(text).collect::<PyResult<_>>()?));
        }
        let capsule = object.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
        let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast();
        // SAFETY: a capsule of that name holds a stream, which this moves out of it.
        let reader = unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr()) };
        reader.map(Self::Arrow).map_err(|error| PyTypeError::new_err(format!("this is no table: {error}")))
    }
}

fn append(texts: &mut Vec<String>, array: &dyn Array) -> anyhow::Result<()> {
    match array.data_type() {
        DataType::Float32 => texts.extend(array.as_primitive::<Float32Type>().iter().map(number)),
        DataType::Float64 => texts.extend(array.as_primitive::<Float64Type>().iter().map(number)),
        _ => {
            let options = FormatOptions::new().with_timestamp_format(TIME).with_timestamp_tz_format(TIME);
            let formatter = ArrayFormatter::try_new(array, &options)?;
            for at in 0..array.len() {
                texts.push(formatter.value(at).try_to_string()?);
            }
        }
    }
    Ok(())
}

/// The table of these `parts`. The columns of a stream that are not `wanted` are left blank.
pub fn read(parts: Vec<Part>, wanted: impl Fn(&str) -> bool + Sync) -> anyhow::Result<Table> {
    let mut columns = Vec::new();
    for part in parts {
        match part {
            Part::Texts(name, texts) => columns.push((name, texts)),
            Part::Arrow(reader) => {
                let first = columns.len();
                columns
                    .extend(reader.schema().fields().iter().map(|field| (field.name().clone(), Vec::new())));
                for batch in reader {
                    columns[first..].par_iter_mut().zip(batch?.columns()).try_for_each(
                        |((name, texts), array)| {
                            if wanted(name) {
                                return append(texts, array).with_context(|| format!("the column `{name}`"));
                            }
                            texts.resize(texts.len() + array.len(), String::new());
                            Ok(())
                        },
                    )?;
                }
            }
        }
    }
    Ok(Table::new(columns)?)
}

#[pyfunction]
pub fn same_name(a: &str, b: &str) -> bool {
    link::same_name(a, b)
}
