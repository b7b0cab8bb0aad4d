//! What users may say about a job, and the job that it means.
//!
//! The command reads these options from its arguments and the Python package from keywords, so both have the
//! same names, defaults and checks.

pub mod encode;
mod engine;
pub mod fft;
pub mod plan;
pub mod raster;
pub mod route;
pub mod stats;

pub use engine::EngineOptions;

use serde_json::Value;
use std::str::FromStr;

/// Two numbers, as in `3,5` or `3x5`, or one for both.
#[derive(Clone, Copy)]
pub struct Pair<T>(pub [T; 2]);

impl<T: FromStr> FromStr for Pair<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        let (first, second) = text.split_once([',', 'x', '×']).unwrap_or((text, text));
        Ok(Self([first.trim().parse()?, second.trim().parse()?]))
    }
}

/// The fields of both JSON objects in one.
pub fn joined(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}
