"""fft: transforms of any length, convolutions and spectrograms, in float32 and complex64."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal, TypeAlias

from numpy.lib.array_utils import normalize_axis_tuple

from . import _core
from ._arrays import NUMPY, Array, Library, take
from ._engine import Backend, beside, opened
from ._options import as_keywords, count, words
from ._prepared import Prepared
from ._report import recorded

Mode: TypeAlias = Literal["full", "same", "valid", "circular"]
Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None

_LONG = 1 << 20


def _run(native: _core.Transformer, library: Library, signals: Array, axes: tuple[int, int]) -> Array:
    """Runs on signals of `axes[0]` last axes, whose answers have `axes[1]`."""
    (taken, given, real), shape = native.shape, tuple(signals.shape)
    if shape[-axes[0] :] != tuple(taken[-axes[0] :]):
        raise ValueError(f"the signals' shape must end in {tuple(taken[-axes[0] :])}, and it is {shape}")
    values, ran = native.run(library.lend(library.compact(signals, "float32" if real else "complex64")))
    recorded(ran)
    return library.adopt(values, (*shape[: -axes[0]], *given[-axes[1] :]))


class Transformer(Prepared[_core.Transformer]):
    """A job on signals of length `n`, which is prepared for many calls. They lie along the last axis.

    It is a transform, or with `rows` one of matrices; `inverse` and `real` choose which of NumPy's. With a
    `filter` it is `convolve` or `correlate`, and with a `frame` it is `spectrogram`; `real` then says that
    the signals are.
    """

    def __init__(
        self,
        n: int,
        *,
        real: bool = False,
        inverse: bool = False,
        rows: int | None = None,
        filter: Array | None = None,
        correlate: bool = False,
        mode: Mode | None = None,
        frame: int | None = None,
        hop: int | None = None,
        window: str | Array | None = None,
        backend: Backend = "auto",
    ) -> None:
        if rows is not None and (filter is not None or frame is not None):
            raise ValueError("only a transform can have rows")
        if filter is None and (correlate or mode is not None):
            raise ValueError("correlate and mode need a filter")
        if frame is None and (window is not None or hop is not None):
            raise ValueError("window and hop need a frame")
        named = window is None or isinstance(window, str)
        options = {
            "n": n,
            "real": bool(real),
            "inverse": bool(inverse),
            "rows": rows,
            "mode": mode,
            "hop": hop,
        }
        more = {"spectrogram": frame, "window": window if named else None}
        self._words = words({**options, **more, "correlate" if correlate else "convolve": filter is not None})
        self._axes = (1 + (rows is not None), 1 + (rows is not None or frame is not None))
        self._backend, self._values = backend, None
        if filter is not None or not named:
            library, values = take(window if filter is None else filter)
            if values.ndim != 1 or frame not in (None, len(values)):
                wanted = "filter must be a vector" if frame is None else f"window must have {frame} values"
                raise ValueError(f"the {wanted}, and its shape is {tuple(values.shape)}")
            dtype = "float32" if real or filter is None else "complex64"
            self._values = NUMPY.lend(NUMPY.compact(library.to_host(values), dtype, copy=True))
            self._backend = beside(backend, library.device)
        self._made = self._prepare()

    def _prepare(self) -> _core.Transformer:
        with as_keywords():
            return _core.Transformer(opened(self._backend), 0, self._words, self._values)

    def __call__(self, signals: Array) -> Array:
        """The answer for each of the `signals`."""
        library, signals = take(signals)
        return library.give(_run(self._native, library, signals, self._axes))


def _prepare(engine: _core.Engine, width: int, *choices: Any) -> _core.Transformer:
    options = dict(zip(("n", "rows", "inverse", "real"), choices, strict=True))
    with as_keywords():
        return _core.Transformer(engine, width, words(options), None)


# The tables of a long transform are large, so only the last is kept, with its inverse.
_kept, _kept_long = lru_cache(maxsize=16)(_prepare), lru_cache(maxsize=2)(_prepare)


def _resized(library: Library, array: Array, axis: int, length: int) -> Array:
    """Cuts an axis, or pads it with zeros."""
    lacking = length - array.shape[axis]
    if lacking <= 0:
        return array[(..., slice(length), *[slice(None)] * (-1 - axis))] if lacking else array
    shape = list(array.shape)
    shape[axis] = lacking
    return library.xp.concatenate([array, library.zeros(tuple(shape), array)], axis)


def _transform(
    x: Array,
    lengths: Sequence[int | None],
    axes: Sequence[int],
    norm: Norm,
    backend: Backend,
    *,
    inverse: bool,
    real: bool,
) -> Array:
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError(f"norm must be backward, ortho or forward, not {norm!r}")
    library, x = take(x)
    axes, last = normalize_axis_tuple(tuple(axes), x.ndim), tuple(range(x.ndim - len(axes), x.ndim))
    x = x if axes == last else library.xp.moveaxis(x, axes, last)
    *first, n = (None if length is None else count(length, "a length") for length in lengths)
    rows = (x.shape[-2] if first[0] is None else first[0]) if first else None
    prepare = _kept if max(x.shape[-1], n or 0, rows or 0) <= _LONG else _kept_long
    native = prepare(opened(backend, library.device), x.shape[-1], n, rows, inverse, real)
    taken, given, _ = native.shape
    for axis in range(-len(axes), 0):
        x = _resized(library, x, axis, taken[axis])
    answer = _run(native, library, x, (len(axes), len(axes)))
    if norm in ("ortho", "forward"):
        points = math.prod(given if inverse else taken)
        answer *= points ** ((0.5 if norm == "ortho" else 1.0) * (1 if inverse else -1))
    return library.give(answer if axes == last else library.xp.moveaxis(answer, last, axes))


def _both(s: Sequence[int | None] | None, axes: Sequence[int]) -> tuple[Sequence[int | None], Sequence[int]]:
    if len(axes) != 2 or (s is not None and len(s) != 2):
        raise ValueError("s and axes must have two values each")
    return [None if length == -1 else length for length in ((-1, -1) if s is None else s)], axes


def fft(
    x: Array, n: int | None = None, axis: int = -1, norm: Norm = None, *, backend: Backend = "auto"
) -> Array:
    """The transform along an axis, as `numpy.fft.fft`."""
    return _transform(x, [n], [axis], norm, backend, inverse=False, real=False)


def ifft(
    x: Array, n: int | None = None, axis: int = -1, norm: Norm = None, *, backend: Backend = "auto"
) -> Array:
    """The inverse of `fft`, as `numpy.fft.ifft`."""
    return _transform(x, [n], [axis], norm, backend, inverse=True, real=False)


def rfft(
    x: Array, n: int | None = None, axis: int = -1, norm: Norm = None, *, backend: Backend = "auto"
) -> Array:
    """The first n // 2 + 1 bins of the transform of real signals, as `numpy.fft.rfft`."""
    return _transform(x, [n], [axis], norm, backend, inverse=False, real=True)


def irfft(
    x: Array, n: int | None = None, axis: int = -1, norm: Norm = None, *, backend: Backend = "auto"
) -> Array:
    """The inverse of `rfft`, as `numpy.fft.irfft`."""
    return _transform(x, [n], [axis], norm, backend, inverse=True, real=True)


def fft2(
    x: Array,
    s: Sequence[int] | None = None,
    axes: Sequence[int] = (-2, -1),
    norm: Norm = None,
    *,
    backend: Backend = "auto",
) -> Array:
    """The transform over two axes, as `numpy.fft.fft2`."""
    return _transform(x, *_both(s, axes), norm, backend, inverse=False, real=False)


def ifft2(
    x: Array,
    s: Sequence[int] | None = None,
    axes: Sequence[int] = (-2, -1),
    norm: Norm = None,
    *,
    backend: Backend = "auto",
) -> Array:
    """The inverse of `fft2`, as `numpy.fft.ifft2`."""
    return _transform(x, *_both(s, axes), norm, backend, inverse=True, real=False)


def rfft2(
    x: Array,
    s: Sequence[int] | None = None,
    axes: Sequence[int] = (-2, -1),
    norm: Norm = None,
    *,
    backend: Backend = "auto",
) -> Array:
    """The transform of real matrices, as `numpy.fft.rfft2`."""
    return _transform(x, *_both(s, axes), norm, backend, inverse=False, real=True)


def irfft2(
    x: Array,
    s: Sequence[int] | None = None,
    axes: Sequence[int] = (-2, -1),
    norm: Norm = None,
    *,
    backend: Backend = "auto",
) -> Array:
    """The inverse of `rfft2`, as `numpy.fft.irfft2`."""
    return _transform(x, *_both(s, axes), norm, backend, inverse=True, real=True)


def _once(x: Array, backend: Backend, **job: Any) -> Array:
    library, x = take(x)
    if not x.ndim:
        raise ValueError("expected signals along an axis, and the shape is ()")
    others = [take(job["filter"])] if "filter" in job else []
    real = not any(owner.is_complex(array) for owner, array in [(library, x), *others])
    return library.give(
        Transformer(x.shape[-1], real=real, backend=beside(backend, library.device), **job)(x)
    )


def convolve(x: Array, filter: Array, mode: Mode = "full", *, backend: Backend = "auto") -> Array:
    """Convolves each signal along the last axis with a 1-D `filter`, in one pass over memory.

    The modes are those of `scipy.signal.convolve`, and `"circular"`. The answer is real if both are.
    """
    return _once(x, backend, filter=filter, mode=mode)


def correlate(x: Array, filter: Array, mode: Mode = "full", *, backend: Backend = "auto") -> Array:
    """As `convolve`, but the filter is conjugated, and slides along the signal unreversed."""
    return _once(x, backend, filter=filter, mode=mode, correlate=True)


def spectrogram(
    x: Array, frame: int, hop: int | None = None, window: str | Array = "hann", *, backend: Backend = "auto"
) -> Array:
    """The unscaled power spectrum of each whole `frame` of each signal: … × frames × bins.

    A frame starts every `hop` values, by default half a frame. It is multiplied by the `window`: `"hann"`,
    `"hamming"`, `"boxcar"` or an array. Real signals have frame // 2 + 1 bins.
    """
    return _once(x, backend, frame=frame, hop=hop, window=window)
