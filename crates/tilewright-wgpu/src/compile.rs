//! From a kernel to validated WGSL, with no device.

use crate::failed;
use cubecl_wgpu::WgslCompiler;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use tilewright_core::{Kernel, Result};
use tilewright_kernels::Source;

pub(crate) fn translate(kernel: &Kernel) -> Result<Source> {
    let definition =
        tilewright_kernels::define(kernel).ok_or_else(|| failed(format!("WGSL has no kernel {kernel}")))?;
    let options = Default::default();
    Source::translate(kernel, definition, WgslCompiler::default(), &options, |shader| {
        shader.shared_memory_bytes()
    })
    .map_err(failed)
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
