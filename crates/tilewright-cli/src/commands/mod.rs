//! One module for each command.

pub mod demo;
pub mod devices;
pub mod plan;
pub mod route;

use serde_json::Value;

/// What a command has to say, in both forms.
pub struct Printed {
    pub text: String,
    pub json: Value,
}

/// The fields of both JSON objects in one.
fn joined(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}
