//! The options of a job, which arrive spelled as the command's.

use clap::{Args, Command, error::ErrorKind};
use pyo3::{
    exceptions::{PyTypeError, PyValueError},
    prelude::*,
};

pub fn parse<A: Args>(words: &[String]) -> PyResult<A> {
    let command = Command::new("").no_binary_name(true).disable_help_flag(true).disable_help_subcommand(true);
    let parsed =
        A::augment_args(command).try_get_matches_from(words).and_then(|found| A::from_arg_matches(&found));
    parsed.map_err(|error| {
        let text = error.to_string();
        let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        let message = Vec::from_iter(cause.split_whitespace()).join(" ");
        match error.kind() {
            ErrorKind::UnknownArgument | ErrorKind::MissingRequiredArgument => PyTypeError::new_err(message),
            _ => PyValueError::new_err(message),
        }
    })
}
