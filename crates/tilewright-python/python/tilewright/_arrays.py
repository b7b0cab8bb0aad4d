"""Arrays of each library, on their way to the extension and back."""

import sys
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._core import ALIGNMENT

Array: TypeAlias = Any
"""An array of NumPy, PyTorch, CuPy or JAX; as an argument, also whatever NumPy can make one of."""

_CUDA, _CUDA_MANAGED, _LEGACY_STREAM = 2, 13, 1


class Library:
    """Where arrays lie, and whose they are. This one is NumPy."""

    xp: Any = np
    device: int | None = None

    def bring(self, array: Array) -> Array:
        """Any array, as one to work on here. Masked values become NaN."""
        library, array = take(array)
        return library.to_host(array)

    def to_host(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def is_complex(self, array: Array) -> bool:
        return bool(array.dtype.kind == "c")

    def cast(self, array: Array, dtype: str) -> Array:
        return array.astype(dtype)

    def compact(self, array: Array, dtype: str = "float32", *, copy: bool = False) -> Array:
        """The array as the extension needs it, which is copied only if it must be."""
        if dtype != "complex64" and self.is_complex(array):
            raise TypeError("expected real values, and these are complex")
        return self._compact(array, dtype, copy)

    def _compact(self, array: Array, dtype: str, copy: bool) -> Array:
        return np.array(array, dtype, order="C", copy=True if copy or not array.flags.aligned else None)

    def lend(self, array: Array) -> Any:
        """What the extension takes for a compact array."""
        return array.reshape(-1).view(np.float32) if self.is_complex(array) else array

    def floats(self, array: Array) -> Any:
        return self.lend(self.compact(array))

    def adopt(self, answer: Any, shape: tuple[int, ...]) -> Array:
        """An answer of the extension, as an array to work on here."""
        return answer.reshape(shape)

    def give(self, array: Array) -> Array:
        """An array that was worked on here, as one of the caller's kind."""
        return array

    def zeros(self, shape: tuple[int, ...], like: Array) -> Array:
        return self.xp.zeros(shape, like.dtype)


class _HostTorch(Library):
    """Tensors that are not on a CUDA device, which pass through NumPy."""

    def __init__(self, place: Any) -> None:
        self._place = place

    def give(self, array: Array) -> Array:
        tensor = sys.modules["torch"].from_numpy(np.asarray(array))
        # Apple's GPUs have no float64.
        narrow = self._place.type == "mps" and array.dtype == np.float64
        return (tensor.float() if narrow else tensor).to(self._place)


class _Capsule:
    """A finished answer on a CUDA device, which any stream may read."""

    def __init__(self, capsule: Any, device: int | None) -> None:
        self._capsule, self._device = capsule, device

    def __dlpack__(self, **_: object) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int | None]:
        return _CUDA, self._device


class _OnDevice(Library):
    """Arrays on a CUDA device, of a library that is modelled on NumPy."""

    def __init__(self, xp: Any, device: int) -> None:
        self.xp, self.device = xp, device

    def bring(self, array: Array) -> Array:
        library, array = take(array)
        if library.device != self.device:
            return self._upload(np.array(library.to_host(array), order="C"))
        return array if library is self else self.xp.from_dlpack(array)

    def _upload(self, array: NDArray[Any]) -> Array:
        return self.xp.asarray(array)

    def _compact(self, array: Array, dtype: str, copy: bool) -> Array:
        return self.xp.asarray(array, dtype=dtype, copy=copy or None)

    def lend(self, array: Array) -> Any:
        return array.__dlpack__(stream=_LEGACY_STREAM)

    def adopt(self, answer: Any, shape: tuple[int, ...]) -> Array:
        return self.xp.from_dlpack(_Capsule(answer, self.device)).reshape(shape)


class _CuPy(_OnDevice):
    def to_host(self, array: Array) -> NDArray[Any]:
        return np.asarray(array.get())

    def _compact(self, array: Array, dtype: str, copy: bool) -> Array:
        return array.astype(dtype, order="C", copy=copy or array.data.ptr % ALIGNMENT != 0)

    def lend(self, array: Array) -> Any:
        return array.__dlpack__(stream=-1)


class _CudaTorch(_OnDevice):
    def to_host(self, array: Array) -> NDArray[Any]:
        return _of_tensor(array)

    def _upload(self, array: NDArray[Any]) -> Array:
        return self.xp.as_tensor(array.astype(array.dtype.newbyteorder("=")), device=f"cuda:{self.device}")

    def is_complex(self, array: Array) -> bool:
        return bool(array.is_complex())

    def cast(self, array: Array, dtype: str) -> Array:
        return array.to(getattr(self.xp, dtype))

    def _compact(self, array: Array, dtype: str, copy: bool) -> Array:
        wanted = getattr(self.xp, dtype)
        # DLPack cannot say that a tensor is conjugated or negated lazily.
        plain = array.dtype is wanted and array.is_contiguous() and not (array.is_conj() or array.is_neg())
        if plain and not copy and array.data_ptr() % ALIGNMENT == 0:
            return array
        return self.xp.empty(array.shape, dtype=wanted, device=array.device).copy_(array)

    def lend(self, array: Array) -> Any:
        # A view keeps the memory even if the tensor is given other data, as a module's `half` does.
        return self.xp.to_dlpack(array.view(array.numel()))

    def adopt(self, answer: Any, shape: tuple[int, ...]) -> Array:
        tensor = self.xp.from_dlpack(answer)
        return tensor if len(shape) == 1 else tensor.view(shape)

    def zeros(self, shape: tuple[int, ...], like: Array) -> Array:
        return like.new_zeros(shape)


NUMPY = Library()


@cache
def _on_device(kind: type[_OnDevice], xp: Any, device: int) -> Library:
    return kind(xp, device)


def _of_tensor(tensor: Any) -> NDArray[Any]:
    if tensor.is_complex() and tensor.element_size() < 8:
        tensor = tensor.cfloat()
    elif tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()
    return np.asarray(tensor.numpy(force=True))


def _of_objects(values: NDArray[Any]) -> NDArray[Any]:
    """Such as those of a pandas table with missing values. Text is no number."""
    listed = [np.nan if value is None or type(value).__name__ == "NAType" else value for value in values.flat]
    numbers = np.array(listed).reshape(values.shape)
    return numbers.astype(float) if numbers.dtype == object else numbers


def take(array: Array) -> tuple[Library, Array]:
    """The library of an argument, and the argument as an array to work on there."""
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        if array.is_cuda and torch.version.cuda:
            tensor = array.detach() if array.requires_grad else array
            return _on_device(_CudaTorch, torch, array.get_device()), tensor
        return _HostTorch(array.device), _of_tensor(array)
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return _on_device(_CuPy, cupy, array.device.id), array
    if not isinstance(array, np.ndarray) and hasattr(array, "__dlpack_device__"):
        kind, device = array.__dlpack_device__()
        if kind in (_CUDA, _CUDA_MANAGED) and hasattr(array, "__array_namespace__"):
            return _on_device(_OnDevice, array.__array_namespace__(), device), array
    values = np.asarray(array)
    if values.dtype == object:
        values = _of_objects(values)
    elif isinstance(array, list | tuple) and array and isinstance(array[0], np.ma.MaskedArray):
        array = np.ma.asarray(array)
    if values.dtype.kind in "SUTMm" or values.dtype.names:
        raise TypeError(f"expected numbers, and these are {values.dtype}")
    if isinstance(array, np.ma.MaskedArray):
        values = np.where(array.mask, np.float32(np.nan), values)
    return NUMPY, values


def device_of(array: Array) -> int | None:
    """The CUDA device that an argument is on."""
    return take(array)[0].device if hasattr(array, "device") and not isinstance(array, np.ndarray) else None


def last_axis(array: Array, length: int, what: str) -> tuple[int, ...]:
    """The axes before the last, which must have this length."""
    shape = tuple(array.shape)
    if shape[-1:] != (length,):
        raise ValueError(f"{what} must have {length} values along the last axis, and their shape is {shape}")
    return shape[:-1]
