//! Arrays in and out, with no copy: NumPy's on the host, and DLPack capsules on a CUDA device.

use crate::call::exception;
use bytemuck::Pod;
use dlpark::{
    ffi::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType, DLManagedTensor},
    metadata::Dynamic,
    tensor::TensorRef,
};
use numpy::{Complex32, Element, PyArray1, PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::{
    IntoPyObjectExt,
    exceptions::{PyTypeError, PyValueError},
    prelude::*,
    types::PyCapsule,
};
use rayon::prelude::*;
use tilewright::{Backend, Buffer, Cells, CudaMemory};

/// A type that both kinds of array can hold.
pub trait Value: Pod + Element + Send + Sync {
    const CODE: DLDataTypeCode;
}

impl Value for f32 {
    const CODE: DLDataTypeCode = DLDataTypeCode::FLOAT;
}

impl Value for i32 {
    const CODE: DLDataTypeCode = DLDataTypeCode::INT;
}

impl Value for Complex32 {
    const CODE: DLDataTypeCode = DLDataTypeCode::COMPLEX;
}

/// A C-contiguous array, which it keeps alive. A complex value counts as two f32.
pub struct Input<T: 'static = f32> {
    place: Place<T>,
    _owner: Py<PyAny>,
}

enum Place<T: 'static> {
    Host(&'static [T]),
    Device(CudaMemory),
}

/// An input as a backend takes it.
pub enum Given<'a, T> {
    Host(&'a [T]),
    Device(Buffer<T>),
}

impl Given<'_, f32> {
    pub fn cells(&self) -> Cells<'_> {
        match self {
            Self::Host(values) => Cells::Host(values),
            Self::Device(buffer) => Cells::Device(buffer),
        }
    }
}

/// The array, or a copy if it is no slice. One that came in a message between processes may be unaligned.
fn plain<'py, T: Element>(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Bound<'py, PyArrayDyn<T>>> {
    let array = object.cast::<PyArrayDyn<T>>()?.to_owned();
    Ok(if array.is_c_contiguous() && array.data().is_aligned() {
        array
    } else {
        array.call_method0("copy")?.cast_into()?
    })
}

/// The stride of an axis of length 1 means nothing, and libraries give it any value.
fn is_compact(shape: &[i64], strides: &[i64]) -> bool {
    let mut axes = shape.iter().zip(strides).rev().filter(|&(&len, _)| len != 1);
    axes.try_fold(1, |step, (len, &stride)| (stride == step).then(|| step * len)).is_some()
}

/// The capsule is left unconsumed, so it releases the tensor when it goes.
fn device_memory<T: Value>(capsule: &Bound<'_, PyCapsule>) -> PyResult<CudaMemory> {
    let managed = capsule.pointer_checked(Some(c"dltensor"))?.cast::<DLManagedTensor>();
    // SAFETY: by DLPack, a capsule of that name holds a valid managed tensor.
    let tensor = unsafe { TensorRef::from_raw(&managed.as_ref().dl_tensor) }.map_err(exception)?;
    let (device, DLDataType { code, bits, .. }) = (tensor.device(), tensor.dtype());
    let typed = (code, bits) == (T::CODE, 32) || (T::CODE, code, bits) == (f32::CODE, Complex32::CODE, 64);
    let cuda = [DLDeviceType::CUDA, DLDeviceType::CUDAMANAGED].contains(&device.device_type);
    if !(cuda
        && typed
        && (tensor.num_bytes() == 0
            || tensor.strides().is_none_or(|strides| is_compact(tensor.shape(), strides))))
    {
        return Err(PyTypeError::new_err("expected a contiguous array of 32-bit values on a CUDA device"));
    }
    let address = tensor.data_ptr().expose_provenance() as u64 + tensor.byte_offset();
    Ok(CudaMemory { device: device.device_id as usize, address, bytes: tensor.num_bytes() as u64 })
}

impl<'py, T: Value> FromPyObject<'_, 'py> for Input<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(capsule) = object.cast::<PyCapsule>() {
            return Ok(Self {
                place: Place::Device(device_memory::<T>(&capsule)?),
                _owner: object.to_owned().unbind(),
            });
        }
        let array = plain::<T>(object)?;
        // SAFETY: the values live as long as the owner, and are lent out for no longer.
        let values = unsafe { &*std::ptr::from_ref(array.as_slice()?) };
        Ok(Self { place: Place::Host(values), _owner: array.into_any().unbind() })
    }
}

impl<T: Value> Input<T> {
    pub fn host(&self) -> anyhow::Result<&[T]> {
        match self.place {
            Place::Host(values) => Ok(values),
            Place::Device(_) => anyhow::bail!("expected an array on the host"),
        }
    }

    /// A buffer of `backend`, which must not outlive `self`. Host values are uploaded.
    pub fn buffer(&self, backend: &dyn Backend) -> tilewright::Result<Buffer<T>> {
        match self.place {
            Place::Host(values) => Buffer::upload(backend, values),
            Place::Device(memory) => {
                // SAFETY: the capsule keeps the memory, and callers are told not to write it during a call.
                let storage = unsafe { backend.borrow(memory)? };
                Ok(Buffer::from_storage(storage, memory.bytes as usize / size_of::<T>()))
            }
        }
    }

    pub fn on(&self, backend: &dyn Backend) -> tilewright::Result<Given<'_, T>> {
        match self.place {
            Place::Host(values) => Ok(Given::Host(values)),
            Place::Device(_) => self.buffer(backend).map(Given::Device),
        }
    }
}

/// An answer, on its way to becoming a flat array.
pub enum Output<T> {
    Host(Vec<T>),
    Device(Buffer<T>),
}

impl<T: Pod> Output<T> {
    /// The same words as values of another type of the same alignment.
    pub fn cast<U: Pod>(self) -> tilewright::Result<Output<U>> {
        Ok(match self {
            Self::Host(values) => Output::Host(bytemuck::cast_vec(values)),
            Self::Device(buffer) => Output::Device(buffer.cast()?),
        })
    }
}

impl<'py, T: Value> IntoPyObject<'py> for Output<T> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let buffer = match self {
            Self::Host(values) => return PyArray1::from_vec(py, values).into_bound_py_any(py),
            Self::Device(buffer) => buffer,
        };
        let memory =
            buffer.expose().ok_or_else(|| PyValueError::new_err("the answer is not on a CUDA device"))?;
        let layout = Dynamic::new(vec![buffer.len() as i64], vec![1i64]).prepare_as::<DLManagedTensor>();
        let mut tensor = layout.map_err(exception)?.initialize(Box::new(buffer));
        tensor.set_device(DLDevice::cuda(memory.device as i32));
        tensor.set_dtype(DLDataType { code: T::CODE, bits: 8 * size_of::<T>() as u8, lanes: 1 });
        tensor.set_data(std::ptr::with_exposed_provenance_mut(memory.address as usize));
        // SAFETY: the tensor owns the buffer, which holds this many values at this address.
        unsafe { tensor.finish() }.into_pyobject(py)
    }
}

/// Host values as a flat NumPy array.
pub struct Host<T>(pub Vec<T>);

impl<T: Send> Host<T> {
    /// A figure of each of `all`, on threads if they are many.
    pub fn of_each<I: IntoParallelIterator<Iter: IndexedParallelIterator>>(
        all: I,
        figure: impl Fn(I::Item) -> T + Sync + Send,
    ) -> Self {
        Self(all.into_par_iter().with_min_len(1 << 14).map(figure).collect())
    }
}

impl<'py, T: Element> IntoPyObject<'py> for Host<T> {
    type Target = PyArray1<T>;
    type Output = Bound<'py, PyArray1<T>>;
    type Error = std::convert::Infallible;

    fn into_pyobject(self, py: Python<'py>) -> Result<Bound<'py, PyArray1<T>>, Self::Error> {
        Ok(PyArray1::from_vec(py, self.0))
    }
}

impl<'py, T: Element> FromPyObject<'_, 'py> for Host<T> {
    type Error = PyErr;

    /// Copies the array.
    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self(plain::<T>(object)?.to_vec()?))
    }
}
