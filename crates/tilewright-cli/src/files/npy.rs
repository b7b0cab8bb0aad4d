//! NumPy's `.npy`.

use super::{
    array::Layout,
    number::{Encoding, Number},
};
use anyhow::{Result, anyhow, ensure};
use npyz::{
    AutoSerialize, DType, Endianness, NpyHeader, NpyWriter, Order, TypeChar, WriteOptions, WriterBuilder,
};
use std::io::{BufWriter, ErrorKind, Write};

/// The most bytes before an array's values. NumPy itself reads no header of over 10,000.
pub const MAX_HEAD: usize = 1 << 20;

/// The layout of the array in a `.npy` file of `len` bytes, whose first `bytes` hold its header.
pub fn layout(bytes: &[u8], len: usize) -> Result<Layout> {
    // The parser allocates whatever length a header of version 2 or later claims.
    if let Some(&[2..=255, _, a, b, c, d, ..]) = bytes.strip_prefix(b"\x93NUMPY") {
        let claimed = u32::from_le_bytes([a, b, c, d]) as usize;
        ensure!(claimed <= len, "the file is cut short in its header");
        ensure!(
            claimed <= MAX_HEAD - 12,
            "the file is damaged: its header has {claimed} bytes, and the limit is 1 MiB"
        );
    }
    let mut data = bytes;
    let header = NpyHeader::from_reader(&mut data).map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof => anyhow!("the file is cut short in its header"),
        _ => {
            anyhow!(
                "the file is cut short, or is not a .npy file: {}",
                error.to_string().lines().next().unwrap_or_default()
            )
        }
    })?;
    let dtype = header.dtype();
    let (encoding, complex) = encoding(&dtype).ok_or_else(|| {
        anyhow!(
            "its type is {}; save it as real numbers, such as float32, or for fft as complex64",
            dtype.descr()
        )
    })?;
    let shape = header.shape().iter().map(|&len| usize::try_from(len)).collect::<Result<Vec<_>, _>>()?;
    let size =
        shape.iter().fold(encoding.bytes() << u8::from(complex), |size, &len| size.saturating_mul(len));
    let start = bytes.len() - data.len();
    ensure!(
        size <= len.saturating_sub(start),
        "the file is cut short: shape {shape:?} needs {size} bytes of data, and there are {}",
        len.saturating_sub(start)
    );
    Ok(Layout {
        shape,
        encoding,
        complex,
        column_major: header.order() == Order::Fortran,
        range: start..start + size,
    })
}

/// Starts an array of this `shape`, whose values may then come a few at a time.
pub fn writer<T: AutoSerialize, W: Write>(file: W, shape: &[usize]) -> Result<NpyWriter<T, BufWriter<W>>> {
    let shape: Vec<_> = shape.iter().map(|&len| len as u64).collect();
    Ok(WriteOptions::new()
        .default_dtype()
        .shape(&shape)
        .writer(BufWriter::with_capacity(1 << 18, file))
        .begin_nd()?)
}

/// The header alone, for values that follow as they lie in memory.
pub fn header<T: AutoSerialize>(shape: &[usize]) -> Result<Vec<u8>> {
    let mut header = Vec::new();
    drop(writer::<T, _>(&mut header, shape)?);
    Ok(header)
}

/// That of its numbers, and whether a value is two of them.
fn encoding(dtype: &DType) -> Option<(Encoding, bool)> {
    let DType::Plain(plain) = dtype else { return None };
    let number = match (plain.type_char(), plain.size_field() as usize) {
        (TypeChar::Float, 2) => Number::F16,
        (TypeChar::Float, 4) | (TypeChar::Complex, 8) => Number::F32,
        (TypeChar::Float, 8) | (TypeChar::Complex, 16) => Number::F64,
        (TypeChar::Int, bytes @ (1 | 2 | 4 | 8)) => Number::Signed(bytes),
        (TypeChar::Uint | TypeChar::Bool, bytes @ (1 | 2 | 4 | 8)) => Number::Unsigned(bytes),
        // NumPy has no bfloat16 of its own, and saves that of ml_dtypes and JAX as two raw bytes.
        (TypeChar::RawData, 2) => Number::Bf16,
        _ => return None,
    };
    let encoding = Encoding { number, big_endian: plain.endianness() == Endianness::Big, nodata: None };
    Some((encoding, plain.type_char() == TypeChar::Complex))
}
