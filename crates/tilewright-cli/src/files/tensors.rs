//! Hugging Face's `.safetensors`.

use super::{
    ArrayName,
    array::Layout,
    number::{Encoding, Number},
};
use anyhow::{Context, Result, bail};
use safetensors::{Dtype, SafeTensors};

/// The layout of the named tensor in `bytes`, which are a whole file.
pub fn layout(bytes: &[u8], name: &ArrayName) -> Result<Layout> {
    let (header_bytes, metadata) =
        SafeTensors::read_metadata(bytes).context("the file is cut short, or is not a .safetensors file")?;
    let (names, tensors): (Vec<_>, Vec<_>) = metadata.tensors().into_iter().unzip();
    let tensor = tensors[name.choose(&names.iter().map(String::as_str).collect::<Vec<_>>())?];
    let size = tensor.dtype.bitsize() / 8;
    let number = match tensor.dtype {
        Dtype::F16 => Number::F16,
        Dtype::BF16 => Number::Bf16,
        Dtype::F32 | Dtype::C64 => Number::F32,
        Dtype::F64 => Number::F64,
        Dtype::I8 | Dtype::I16 | Dtype::I32 | Dtype::I64 => Number::Signed(size),
        Dtype::BOOL | Dtype::U8 | Dtype::U16 | Dtype::U32 | Dtype::U64 => Number::Unsigned(size),
        other => bail!("its type is {other}; save it as real numbers, such as float32"),
    };
    // The header follows its own 8-byte length.
    let (data, (start, end)) = (8 + header_bytes, tensor.data_offsets);
    let encoding = Encoding { number, big_endian: false, nodata: None };
    Ok(Layout {
        shape: tensor.shape.clone(),
        encoding,
        complex: tensor.dtype == Dtype::C64,
        column_major: false,
        range: data + start..data + end,
    })
}
