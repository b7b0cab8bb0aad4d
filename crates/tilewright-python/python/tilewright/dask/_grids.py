"""raster and stats, by bands of rows."""

import bisect
import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias, Unpack

import numpy as np
from dask.delayed import Delayed

from .. import _core
from .._arrays import NUMPY, Array
from .._engine import Backend, opened
from .._nodata import cleared
from .._raster import Operation, RasterOptions
from .._report import Report
from .._stats import Raw, Stats, as_matrix, finished, reduce
from ._graph import Graph, bands, in_bands

_Part: TypeAlias = tuple[Raw, Report]


def _cut(start: int, end: int, band: Array) -> Array:
    """A copy, so that the band need not stay in memory for its edge."""
    return band[start:end].copy()


def _band(operation: Operation, start: int, end: int, backend: Backend, pieces: list[Array]) -> Array:
    job, cells = (
        operation.job(),
        [NUMPY.compact(cleared(NUMPY, NUMPY.bring(piece), operation.exact_nodata)) for piece in pieces],
    )
    joined = cells[0] if len(cells) == 1 else np.concatenate(cells or [np.empty(0, np.float32)])
    layers, _, columns = job.shape
    values, _ = job.band(opened(backend), joined, start, end)
    return values.reshape(operation.shaped(layers, end - start, columns))


def raster(
    grid: Array,
    operation: str | Sequence[str],
    *,
    backend: Backend = "auto",
    **options: Unpack[RasterOptions],
) -> Any:
    """`tilewright.raster` of a 2-D grid, as a Dask array.

    A chunk is a band of whole rows, and reads what it needs of its neighbours. It has the bits that the whole
    grid would give on the same backend.
    """
    grid = in_bands(grid)
    if grid.ndim != 2:
        raise ValueError(f"the grid must have 2 dimensions, and its shape is {grid.shape}")
    chosen, graph, given = Operation(operation, grid, grid.shape, options), Graph("raster", grid), bands(grid)
    job, ends = chosen.job(), [end for _, end, _ in given]
    layers, rows, columns = job.shape
    cuts = sorted({0, rows, *(end * rows // max(len(grid), 1) for end in ends)})
    made = list(itertools.pairwise(cuts)) or [(0, 0)]

    def pieces(at: int, first: int, last: int) -> list[Any]:
        """The keys that hold the grid's rows from `first` to `last`."""
        met = given[bisect.bisect_right(ends, first) : bisect.bisect_left(ends, last) + 1]
        return [
            key
            if first <= start and end <= last
            else graph.add(
                "edge", (at, first, start), partial(_cut, max(first - start, 0), last - start), key
            )
            for start, end, key in met
        ]

    needed = [[key for run in job.span(*band) for key in pieces(at, *run)] for at, band in enumerate(made)]
    for at, ((start, end), keys) in enumerate(zip(made, needed, strict=True)):
        graph.add("band", chosen.shaped(0, at, 0), partial(_band, chosen, start, end, backend), keys)
    chunks = chosen.shaped((layers,), tuple(end - start for start, end in made), (columns,))
    return graph.array("band", chunks, "float32")


def _reduce(
    axis: int | None, nodata: float | None, bins: int | None, backend: Backend, band: Array, range: Any = None
) -> _Part:
    return reduce(band, axis, nodata, bins, range, backend)[:2]


def _merged(shape: tuple[int, ...], axis: int | None, starts: list[int], parts: list[_Part]) -> Raw:
    (size, along, _), edges = as_matrix(shape, axis), parts[0][0].edges
    each = size[0] // max(shape[0], 1)
    placed = [(start * each, raw.lines, raw.counts) for start, (raw, _) in zip(starts, parts, strict=True)]
    return Raw(*_core.merge_stats(size, along, max(len(edges) - 1, 0), placed), edges)


def _span(merge: Any, parts: list[_Part]) -> Any:
    return _core.span(merge(parts).lines)


def _finish(merge: Any, shape: tuple[int, ...], parts: list[_Part]) -> Stats[list[Report]]:
    return finished(merge(parts), shape, [report for _, report in parts])


def stats(
    values: Array,
    axis: int | None = None,
    *,
    nodata: float | None = None,
    bins: int | None = None,
    range: tuple[float, float] | None = None,
    backend: Backend = "auto",
) -> Delayed:
    """`tilewright.stats`, delayed. Each band of rows is reduced, and the library merges their statistics.

    A histogram without a `range` takes two passes, and Dask keeps the chunks between them.
    """
    values = in_bands(values)
    values = values.reshape(1) if values.ndim == 0 and axis is None else values
    shape, graph, given = as_matrix(values.shape, axis)[2], Graph("stats", values), bands(values)
    merge = partial(_merged, values.shape, axis, [start for start, _, _ in given])

    def reduced(label: str, bins: int | None, *span: Any, **fixed: Any) -> list[Any]:
        task = partial(_reduce, axis, nodata, bins, backend, **fixed)
        return [graph.add(label, (at,), task, key, *span) for at, (_, _, key) in enumerate(given)]

    if bins is not None and range is None:
        parts = reduced("band", bins, graph.add("range", (0,), partial(_span, merge), reduced("scan", None)))
    else:
        parts = reduced("band", bins, range=range)
    return graph.delayed(graph.add("merge", (0,), partial(_finish, merge, shape), parts))
