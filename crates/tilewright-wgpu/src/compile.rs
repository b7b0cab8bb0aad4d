//! From a kernel to validated WGSL, with no device.

use crate::{driver::ARGUMENT_BYTES, failed};
use cubecl_wgpu::WgslCompiler;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use tilewright_core::{Kernel, Result};
use tilewright_kernels::Source;

pub(crate) fn translate(kernel: &Kernel) -> Result<Source> {
    let definition =
        tilewright_kernels::define(kernel).ok_or_else(|| failed(format!("WGSL has no kernel {kernel}")))?;
    let options = Default::default();
    let source = Source::translate(kernel, definition, WgslCompiler::default(), &options, |shader| {
        shader.shared_memory_bytes()
    });
    source.map(|source| Source { text: with_uniform_scalars(&source.text), ..source }).map_err(failed)
}

/// CubeCL reads scalars from a storage buffer, which costs a load and a register for each. This
/// reads the same words from a uniform one.
fn with_uniform_scalars(text: &str) -> String {
    let declared = format!("var<uniform> info: array<vec4<u32>, {}>;", ARGUMENT_BYTES / 16);
    let text = text.replace("var<storage, read> info: info_st;", &declared);
    // The lengths of the arrays are all 0.
    let text = text.replace("info.static_meta[", "array<u32, 16>()[");
    let mut parts = text.split("info.scalars_u32[");
    let mut patched = parts.next().unwrap_or_default().to_owned();
    for (word, rest) in parts.filter_map(|part| part.split_once(']')) {
        patched.extend(["info[", word, " / 4][", word, " % 4]", rest]);
    }
    patched
}

/// Translates `kernel` to WGSL and validates that, allowing no optional feature but, if
/// `planes`, plane operations.
pub fn compile(kernel: &Kernel, planes: bool) -> Result<Source> {
    let source = translate(kernel)?;
    let invalid = |message: String| failed(format!("{kernel} is not valid WGSL: {message}"));
    let module = naga::front::wgsl::parse_str(&source.text)
        .map_err(|error| invalid(error.emit_to_string(&source.text)))?;
    let allowed = if planes { Capabilities::SUBGROUP } else { Capabilities::empty() };
    let mut validator = Validator::new(ValidationFlags::all(), allowed);
    validator.validate(&module).map_err(|error| invalid(error.emit_to_string(&source.text)))?;
    Ok(source)
}
