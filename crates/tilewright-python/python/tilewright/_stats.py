"""stats: the statistics and histograms of an array, without its missing values."""

import math
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from . import _core
from ._arrays import Array, take
from ._engine import Backend, opened
from ._nodata import cleared, exact_nodata
from ._options import count, whole_number
from ._report import Report, recorded

_R = TypeVar("_R")
# In the extension's order. So many come first and are whole numbers.
_FIGURES, _WHOLE = ("count", "missing", "argmin", "argmax", "min", "max", "sum", "mean", "variance"), 4


@dataclass(frozen=True)
class Stats(Generic[_R]):
    """Numbers, or along an axis NumPy arrays of them. Where no value counts, the sum is 0, the places are
    -1, and the other figures NaN."""

    count: Any
    missing: Any
    min: Any
    max: Any
    argmin: Any
    """The first place of the least value: along the axis, or in the flattened array."""
    argmax: Any
    sum: Any
    mean: Any
    variance: Any
    """That of the population."""
    histogram: Any
    """With `bins`, the counts along a new last axis; otherwise `None`."""
    edges: Any
    """The edges of the bins, which all lines share."""
    report: _R

    @property
    def std(self) -> Any:
        """The standard deviation of the population."""
        return self.variance**0.5


class Raw(NamedTuple):
    """A reduction as the extension has it."""

    lines: NDArray[Any]
    counts: NDArray[Any]
    edges: NDArray[Any]


def as_matrix(
    shape: tuple[int, ...], axis: int | None
) -> tuple[tuple[int, int], int | None, tuple[int, ...]]:
    """The matrix that is reduced, its axis, and the shape of the answer. A middle axis is moved last."""
    if axis is None:
        return (math.prod(shape[:1]), math.prod(shape[1:])), None, ()
    axis = normalize_axis_index(whole_number(axis, "axis"), len(shape))
    others = shape[:axis] + shape[axis + 1 :]
    size = (shape[axis], math.prod(others))
    return (size, 0 if others else None, others) if axis == 0 else (size[::-1], 1, others)


def reduce(
    values: Array, axis: int | None, nodata: float | None, bins: int | None, range: Any, backend: Backend
) -> tuple[Raw, Report, tuple[int, ...]]:
    """The reduction, its report, and the shape of its figures."""
    exact, (library, values) = exact_nodata(values, nodata), take(values)
    if nodata is not None and not hasattr(nodata, "__float__"):
        raise TypeError(f"nodata must be a number, not {type(nodata).__name__}")
    values, nodata = cleared(library, values, exact), nodata if exact is None else None
    size, along, shape = as_matrix(tuple(values.shape), axis)
    cells = library.floats(library.xp.moveaxis(values, axis, -1) if along == 1 else values)
    if bins is None and range is not None:
        raise ValueError("a range needs bins")
    bins = None if bins is None else count(bins, "bins")
    *raw, ran = _core.stats(opened(backend, library.device), cells, (size, along, nodata), bins, range)
    return Raw(*raw), recorded(ran), shape


def finished(raw: Raw, shape: tuple[int, ...], report: _R) -> Stats[_R]:
    table = _core.figures(raw.lines).reshape(len(_FIGURES), *shape)
    whole, real = table[:_WHOLE].view("int64"), table[_WHOLE:].view("float64")
    shaped = dict(zip(_FIGURES, [*whole, *real] if shape else whole.tolist() + real.tolist(), strict=True))
    if not len(raw.edges):
        return Stats(**shaped, histogram=None, edges=None, report=report)
    histogram = raw.counts.view("int64").reshape(*shape, len(raw.edges) - 1)
    return Stats(**shaped, histogram=histogram, edges=raw.edges, report=report)


def stats(
    values: Array,
    axis: int | None = None,
    *,
    nodata: float | None = None,
    bins: int | None = None,
    range: tuple[float, float] | None = None,
    backend: Backend = "auto",
) -> Stats[Report]:
    """Every statistic of the `values`, or of each line along an `axis`, in one pass over them in float32.

    NaN, masked values and `nodata` are missing. `bins` adds a histogram over `range`, or else from the least
    value to the greatest. The answer is on the host, wherever the values are.
    """
    raw, report, shape = reduce(values, axis, nodata, bins, range, backend)
    return finished(raw, shape, report)
