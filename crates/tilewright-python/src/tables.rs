//! Tables, from Arrow streams and from lists, as columns of text. What is text already is not copied.

use crate::call::exception;
use anyhow::Context;
use arrow_array::{
    Array, ArrayRef, RecordBatchReader,
    cast::AsArray,
    ffi_stream::RecordBatchStreamReader,
    types::{Float32Type, Float64Type},
};
use arrow_cast::{
    CastOptions,
    display::{ArrayFormatter, FormatOptions},
};
use arrow_schema::DataType;
use pyo3::{
    exceptions::PyTypeError,
    prelude::*,
    pybacked::PyBackedStr,
    types::{PyCapsule, PyFloat, PyInt, PyList, PyString, PyTuple},
};
use rayon::prelude::*;
use std::{borrow::Cow, fmt::Display};
use tilewright::link::{self, Table};

/// Times are written as their own zone's clocks show them.
const TIME: Option<&str> = Some("%Y-%m-%d %H:%M:%S%.f");

/// Named columns.
pub struct Columns(Vec<(String, Values)>);

enum Values {
    Arrow(Vec<ArrayRef>),
    Listed(Vec<PyBackedStr>),
}

/// With no exponent, and no point if it is whole: pandas turns integers into floats where any is missing.
fn number<'a>(value: Option<impl Display + Copy + Into<f64>>) -> Cow<'a, str> {
    value.filter(|&value| !value.into().is_nan()).map_or("".into(), |value| value.to_string().into())
}

fn listed(values: &Bound<'_, PyList>) -> PyResult<Values> {
    let (py, mut texts) = (values.py(), Vec::with_capacity(values.len()));
    for value in values {
        let text = match value.cast_into_exact::<PyString>().map_err(|error| error.into_inner()) {
            Ok(text) => text,
            Err(other) if other.is_exact_instance_of::<PyInt>() => other.str()?,
            Err(other) if other.is_none() || other.is_instance_of::<PyFloat>() => {
                PyString::new(py, &number(other.extract::<Option<f64>>()?))
            }
            Err(other) => py.import("tilewright._tables")?.call_method1("text", (other,))?.cast_into()?,
        };
        texts.push(PyBackedStr::try_from(text)?);
    }
    Ok(Values::Listed(texts))
}

fn streamed(table: &Bound<'_, PyAny>) -> PyResult<Vec<(String, Values)>> {
    let capsule = table.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast();
    // SAFETY: a capsule of that name holds a stream, which this moves out of it.
    let reader = unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr()) };
    let reader = reader.map_err(|error| PyTypeError::new_err(format!("this is no table: {error}")))?;
    let schema = reader.schema();
    let batches = table.py().detach(|| reader.collect::<Result<Vec<_>, _>>()).map_err(exception)?;
    let column = |at| Values::Arrow(batches.iter().map(|batch| batch.column(at).clone()).collect());
    Ok(schema.fields().iter().enumerate().map(|(at, field)| (field.name().clone(), column(at))).collect())
}

impl<'py> FromPyObject<'_, 'py> for Columns {
    type Error = PyErr;

    /// From a list of parts: each a name with a list, or anything that has the Arrow stream interface.
    fn extract(parts: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let mut columns = Vec::new();
        for part in parts.cast::<PyList>()?.iter() {
            if part.is_instance_of::<PyTuple>() {
                let (name, values): (String, Bound<'py, PyList>) = part.extract()?;
                columns.push((name, listed(&values)?));
            } else {
                columns.extend(streamed(&part)?);
            }
        }
        Ok(Self(columns))
    }
}

fn append<'a>(texts: &mut Vec<Cow<'a, str>>, array: &'a dyn Array) -> anyhow::Result<()> {
    let text = |value: Option<&'a str>| Cow::Borrowed(value.unwrap_or_default());
    match array.data_type() {
        DataType::Utf8 => texts.extend(array.as_string::<i32>().iter().map(text)),
        DataType::LargeUtf8 => texts.extend(array.as_string::<i64>().iter().map(text)),
        DataType::Utf8View => texts.extend(array.as_string_view().iter().map(text)),
        DataType::Float32 => texts.extend(array.as_primitive::<Float32Type>().iter().map(number)),
        DataType::Float64 => texts.extend(array.as_primitive::<Float64Type>().iter().map(number)),
        DataType::Dictionary(_, values) => append_as(texts, array, values)?,
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => {
            append_as(texts, array, &DataType::Utf8View)?
        }
        DataType::Float16 => append_as(texts, array, &DataType::Float32)?,
        _ => {
            let options = FormatOptions::new().with_timestamp_format(TIME).with_timestamp_tz_format(TIME);
            let formatter = ArrayFormatter::try_new(array, &options)?;
            for at in 0..array.len() {
                texts.push(formatter.value(at).try_to_string()?.into());
            }
        }
    }
    Ok(())
}

fn append_as(texts: &mut Vec<Cow<'_, str>>, array: &dyn Array, plainer: &DataType) -> anyhow::Result<()> {
    let plain = arrow_cast::cast_with_options(
        array,
        plainer,
        &CastOptions { safe: false, ..CastOptions::default() },
    )?;
    let mut own = Vec::new();
    append(&mut own, &plain)?;
    texts.extend(own.into_iter().map(|text| Cow::Owned(text.into_owned())));
    Ok(())
}

impl Values {
    fn len(&self) -> usize {
        match self {
            Self::Arrow(arrays) => arrays.iter().map(|array| array.len()).sum(),
            Self::Listed(texts) => texts.len(),
        }
    }

    fn texts(&self, name: &str) -> anyhow::Result<Vec<Cow<'_, str>>> {
        let mut texts = Vec::with_capacity(self.len());
        match self {
            Self::Listed(listed) => texts.extend(listed.iter().map(|text| Cow::Borrowed(&**text))),
            Self::Arrow(arrays) => {
                let appended = arrays.iter().try_for_each(|array| append(&mut texts, array));
                appended.with_context(|| format!("the column `{name}`"))?;
            }
        }
        Ok(texts)
    }
}

impl Columns {
    /// The texts of the one column with this name.
    pub fn texts(&self, name: &str) -> anyhow::Result<Vec<Cow<'_, str>>> {
        let header = Table::new(self.0.iter().map(|(name, _)| (name, Vec::new())))?;
        self.0[header.find(name)?].1.texts(name)
    }

    /// A copy, in which the columns that are not `wanted` are blank.
    pub fn table(&self, wanted: impl Fn(&str) -> bool + Sync) -> anyhow::Result<Table> {
        let columns = self.0.par_iter().map(|(name, values)| {
            Ok(match wanted(name) {
                true => (name, values.texts(name)?.into_iter().map(Cow::into_owned).collect()),
                false => (name, vec![String::new(); values.len()]),
            })
        });
        Ok(Table::new(columns.collect::<anyhow::Result<Vec<_>>>()?)?)
    }
}

#[pyfunction]
pub fn same_name(a: &str, b: &str) -> bool {
    link::same_name(a, b)
}
