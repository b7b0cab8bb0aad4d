//! From a kernel's name to its CubeCL definition, with no device.

use cubecl::{Compiler, ir::AddressType, prelude::*};
use tilewright_core::Kernel;

/// The definition of a portable kernel; `None` for one that a single backend holds.
pub fn define(kernel: &Kernel) -> Option<KernelDefinition> {
    match kernel {
        Kernel::Route(route) => crate::route::define(route, Signature::new(kernel)),
        Kernel::Compare(compare) => Some(crate::compare::define(compare, Signature::new(kernel))),
        Kernel::Encode(encode) => Some(crate::encode::define(encode, Signature::new(kernel))),
        Kernel::Raster(raster) => Some(crate::raster::define(raster, Signature::new(kernel))),
        Kernel::Reduce(reduce) => Some(crate::reduce::define(reduce, Signature::new(kernel))),
        Kernel::Fft(fft) => Some(crate::fft::define(fft, Signature::new(kernel))),
    }
}

/// A kernel translated by one of CubeCL's compilers.
#[derive(Clone, Debug)]
pub struct Source {
    /// CUDA C++ or WGSL.
    pub text: String,
    /// The shared memory that it declares.
    pub shared_bytes: usize,
}

impl Source {
    /// Translates `definition`, and fails if it asks more of the device than `kernel` told the planner.
    pub fn translate<C: Compiler>(
        kernel: &Kernel,
        definition: KernelDefinition,
        mut compiler: C,
        options: &C::CompilationOptions,
        shared_bytes: impl Fn(&C::Representation) -> usize,
    ) -> Result<Self, String> {
        let arrays = definition.buffers.len();
        let index = AddressType::U32.unsigned_type();
        let translated = compiler.compile(definition, options, ExecutionMode::Unchecked, index);
        let translated = translated.map_err(|error| format!("{kernel}: {error}"))?;
        let shared_bytes = shared_bytes(&translated);
        if shared_bytes > kernel.shared_bytes() || arrays != kernel.arrays() as usize {
            let (planned_bytes, planned_arrays) = (kernel.shared_bytes(), kernel.arrays());
            return Err(format!(
                "{kernel} uses {shared_bytes} bytes of shared memory and {arrays} arrays; \
                 its plan declares {planned_bytes} and {planned_arrays}"
            ));
        }
        Ok(Self { text: translated.to_string(), shared_bytes })
    }
}

/// Declares a kernel's parameters, in the order in which they are bound.
pub struct Signature {
    builder: KernelBuilder,
    settings: KernelSettings,
}

impl Signature {
    /// An empty signature with the name and cube of `kernel`.
    pub fn new(kernel: &Kernel) -> Self {
        let mut builder = KernelBuilder::default();
        AddressType::U32.register(&mut builder.scope);
        let cube = CubeDim::new_1d(kernel.units());
        Self { builder, settings: KernelSettings::default().cube_dim(cube).kernel_name(kernel.name()) }
    }

    /// Describes the target's matrix registers to kernels that use them.
    pub fn target(&mut self, properties: cubecl::ir::TargetProperties) {
        self.builder.runtime_properties(properties);
    }

    /// The next array, which the kernel only reads.
    pub fn input<T: CubePrimitive>(&mut self) -> NativeExpand<Array<T>> {
        self.builder.input_array(T::as_type(&self.builder.scope)).into()
    }

    /// The next array, which the kernel writes.
    pub fn output<T: CubePrimitive>(&mut self) -> NativeExpand<Array<T>> {
        self.builder.output_array(T::as_type(&self.builder.scope)).into()
    }

    /// The next scalar.
    pub fn scalar(&mut self) -> NativeExpand<usize> {
        self.builder.scalar(AddressType::U32.unsigned_type()).into()
    }

    /// Declares the scalars `S`, then lets `body` expand the kernel.
    pub fn body<S: Scalars>(mut self, body: impl FnOnce(&mut Scope, S::ExpandType)) -> KernelDefinition {
        let scalars = S::declare(&mut self);
        body(&mut self.builder.scope, scalars);
        self.builder.build(self.settings)
    }
}

/// A kernel's run-time arguments, each a 32-bit word.
pub trait Scalars: CubeType {
    /// Declares each field.
    fn declare(signature: &mut Signature) -> Self::ExpandType;

    /// The fields, in the same order.
    fn values(&self) -> Vec<usize>;
}

/// The argument block of a CubeCL kernel: the scalars, padded to 8 bytes, then two lengths for
/// each array. The lengths stay 0, since these kernels take their sizes as scalars.
pub(crate) fn argument_block(scalars: &impl Scalars, arrays: usize) -> Option<Vec<u32>> {
    let mut words: Vec<u32> =
        scalars.values().into_iter().map(|value| value.try_into().ok()).collect::<Option<_>>()?;
    words.resize(words.len().next_multiple_of(2) + 2 * arrays, 0);
    Some(words)
}

/// Defines a struct of [`Scalars`], which the host fills and a kernel reads.
macro_rules! scalars {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $field:ident,)* }) => {
        $(#[$about])*
        #[derive(CubeType, Clone, Copy, Default)]
        pub struct $name {
            $($(#[$doc])* pub $field: usize,)*
        }

        impl $crate::Scalars for $name {
            fn declare(signature: &mut $crate::Signature) -> Self::ExpandType {
                Self::ExpandType { $($field: signature.scalar(),)* }
            }

            fn values(&self) -> Vec<usize> {
                vec![$(self.$field),*]
            }
        }
    };
}
pub(crate) use scalars;
