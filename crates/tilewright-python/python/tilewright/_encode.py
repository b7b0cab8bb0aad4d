"""encode: each row's nearest point on a curve or surface, with a proof."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Generic, TypeVar

from . import _core
from ._arrays import NUMPY, Array, Library, device_of, last_axis, take
from ._engine import Backend, beside, opened
from ._options import as_keywords, words
from ._prepared import Prepared
from ._report import Report, recorded

_R = TypeVar("_R")


class Status(IntEnum):
    """How much was proved of a row's point."""

    GLOBAL = 0
    """The one nearest point, over every atom, is within the radius."""
    LOCAL = 1
    """A strict local minimum is within the radius."""
    UNCERTIFIED = 2
    """It is the best point found."""
    INVALID = 3
    """The row or its amplitude is not finite, or the amplitude is 0."""


@dataclass(frozen=True)
class Encoded(Generic[_R]):
    """The answer to an encode. Each array has the rows' leading axes."""

    t: Array
    """The point's coordinates along the last axis. Periodic ones are in turns; the sphere's in radians."""
    residual: Array
    """Its squared distance from the row, in float64."""
    radius: Array
    """The certified minimum is within this of `t`."""
    gap: Array
    """No point has a squared distance that is lower by more than this."""
    status: Array
    """uint8 values of `Status`."""
    atom: Array
    """The number of the nearest atom; -1 for an invalid row."""
    report: _R


class Encoder(Prepared[_core.Encoder]):
    """Atoms that are prepared for many encodes. The arguments are those of `encode`."""

    def __init__(
        self,
        decoder: Array,
        family: str,
        *,
        dim: int | None = None,
        order: int | None = None,
        candidates: int | None = None,
        backend: Backend = "auto",
    ) -> None:
        library, decoder = take(decoder)
        self._decoder = NUMPY.compact(library.to_host(decoder), copy=True)
        if decoder.ndim not in (2, 3):
            shape = self._decoder.shape
            raise ValueError(f"the decoder must be basis × width or atoms × basis × width, not {shape}")
        self._words = words({"family": family, "dim": dim, "order": order, "candidates": candidates})
        self._backend = beside(backend, library.device)
        self._made = self._prepare()

    def _prepare(self) -> _core.Encoder:
        with as_keywords():
            return _core.Encoder(opened(self._backend), self._decoder, self._decoder.shape[-2:], self._words)

    def __sizeof__(self) -> int:
        return int(self._decoder.nbytes)

    @property
    def dim(self) -> int:
        """The coordinates of a point."""
        return self._native.dim

    def __call__(self, rows: Array, amplitude: Array | None = None) -> Encoded[Report]:
        """The nearest point to each of the `rows`."""
        library, rows = take(rows)
        leading = last_axis(rows, self._decoder.shape[-1], "the rows")
        if amplitude is not None:
            amplitude = library.bring(amplitude)
            if tuple(amplitude.shape) not in ((), leading):
                raise ValueError(f"the amplitude must have the shape {leading}, not {tuple(amplitude.shape)}")
            amplitude = library.floats(library.xp.broadcast_to(amplitude, leading))
        answer, ran = self._native.encode(library.floats(rows), amplitude)
        if library.device is None:
            shapes = [(*leading, self.dim), *[leading] * 5]
            arrays = [
                flat.reshape(shape) for flat, shape in zip(self._native.columns(answer), shapes, strict=True)
            ]
        else:
            arrays = self._columns(library, answer, leading)
        t, residual, radius, gap, status, atom = map(library.give, arrays)
        return Encoded(t, residual, radius, gap, status, atom, recorded(ran))

    def _columns(self, library: Library, answer: Array, leading: tuple[int, ...]) -> list[Array]:
        """The arrays of an answer on a device, by the library that holds it."""
        at = self._native.FIT
        fits = library.adopt(answer, (*leading, at["words"]))
        whole = fits.view(library.xp.int32)

        def squared(name: str) -> Array:
            return library.cast(fits[..., at[name]], "float64") ** 2

        return [
            library.compact(fits[..., at["t"] : at["t"] + self.dim], copy=True),
            squared("distance"),
            library.compact(fits[..., at["radius"]], copy=True),
            squared("ceiling") - squared("floor"),
            library.cast(whole[..., at["state"]] & at["status_bits"], "uint8"),
            library.compact(whole[..., at["atom"]], "int32", copy=True),
        ]

    encode = __call__


def encode(
    rows: Array,
    decoder: Array,
    family: str,
    *,
    amplitude: Array | None = None,
    dim: int | None = None,
    order: int | None = None,
    candidates: int | None = None,
    backend: Backend = "auto",
) -> Encoded[Report]:
    """The nearest point to each of the `rows` (… × width) on one atom, or on the best of a dictionary.

    The `decoder` is basis × width, or atoms × basis × width. Its `family` is `"patch"`, `"circle"`,
    `"torus"`, `"cylinder"` or `"sphere"`; `dim` and `order` are taken from its shape if they can be. The atom
    is multiplied by the `amplitude`: one number, or one for each row. `candidates` limits the atoms that are
    tried for a row. An `Encoder` prepares the atoms once for many calls.
    """
    backend = beside(backend, device_of(rows))
    encoder = Encoder(decoder, family, dim=dim, order=order, candidates=candidates, backend=backend)
    return encoder(rows, amplitude)
