//! The file formats.

mod array;
mod csv;
pub mod grid;
mod name;
pub mod npy;
mod npz;
mod number;
mod output;
mod signals;
mod tensors;

pub use array::Array;
pub use csv::{as_text, read_table};
pub use name::ArrayName;
pub use npz::NpzWriter;
pub use output::Output;
