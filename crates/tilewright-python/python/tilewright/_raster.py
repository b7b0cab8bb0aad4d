"""raster: terrain measures, filters and resampling."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal, TypedDict, Unpack

from . import _core
from ._arrays import Array, take
from ._engine import Backend, opened, stencil
from ._nodata import cleared, exact_nodata
from ._options import as_keywords, words
from ._report import recorded


class RasterOptions(TypedDict, total=False):
    """The keywords of `raster`, which are the command's options. A pair may be one number for both."""

    nodata: float | None
    """The value that marks a missing cell, besides NaN and a mask."""
    cell_size: float | tuple[float, float]
    """Terrain: x and y in the heights' unit; 1 by default. A negative y is south-up."""
    latitude: float
    """Terrain: that of the first row's outer edge. `cell_size` is then in degrees, and heights in metres."""
    algorithm: str | Sequence[str]
    """`horn` or `zevenbergen-thorne` for the gradient; `riley` or `wilson` for tri."""
    compute_edges: bool
    percent: bool
    trigonometric: bool
    zero_for_flat: bool
    azimuth: float
    altitude: float
    z_factor: float
    combined: bool
    multidirectional: bool
    kernel: Array
    """The weights of convolve."""
    sigma: float | tuple[float, float]
    truncate: float
    size: int | tuple[int, int]
    """The window of mean, min, max or median, 3 by default; or the new size for resample."""
    mode: Literal["reflect", "mirror", "nearest", "wrap", "constant"]
    cval: float
    method: Literal["nearest", "bilinear", "cubic", "average"]
    factor: float | tuple[float, float]


@lru_cache(maxsize=64)
def _parsed(shape: tuple[int, ...], arguments: tuple[str, ...]) -> _core.RasterJob:
    return _core.RasterJob(shape, arguments, None)


class Operation:
    """An operation on grids of one shape. Unlike the extension's job, it can be pickled."""

    def __init__(
        self, operation: str | Sequence[str], grid: Array, shape: tuple[int, ...], options: RasterOptions
    ) -> None:
        given: dict[str, Any] = dict(options)
        self.exact_nodata = exact_nodata(grid, given.get("nodata"))
        """If there is one, the cells must be cleared of it, and the job does not know it."""
        if self.exact_nodata is not None:
            del given["nodata"]
        self._shape, self._kernel = shape, stencil(given.pop("kernel", None))
        self._stacked = not isinstance(operation, str) or "," in operation
        names = operation if isinstance(operation, str) else ",".join(operation)
        self._words = (*words({**given, "kernel": self._kernel and "kernel"}), "--", names)

    def job(self) -> _core.RasterJob:
        with as_keywords():
            if self._kernel is None:
                return _parsed(self._shape, self._words)
            return _core.RasterJob(self._shape, self._words, self._kernel)

    def shaped(self, layers: Any, rows: Any, columns: Any) -> tuple[Any, ...]:
        """Those of these axes that the answer has."""
        return (layers,) * self._stacked + (rows, columns)[-len(self._shape) :]


def raster(
    grid: Array,
    operation: str | Sequence[str],
    *,
    backend: Backend = "auto",
    **options: Unpack[RasterOptions],
) -> Array:
    """A terrain measure, filter or resampling of a `grid`, in float32 with NaN where a cell is missing.

    - Terrain, as in gdaldem: `slope`, `aspect`, `hillshade`, `tri`, `tpi`, `roughness`. A list of them is
      made in one pass, and stacked along a new first axis.
    - Filters, as in scipy.ndimage but skipping missing cells: `convolve`, `gaussian`, `mean`, `min`, `max`,
      `median`.
    - `resample`, to a `size` or by a `factor`.

    `RasterOptions` lists the options. A 1-D array is one row.
    """
    library, cells = take(grid)
    if cells.ndim not in (1, 2):
        raise ValueError(f"the grid must have 1 or 2 dimensions, and its shape is {tuple(cells.shape)}")
    chosen = Operation(operation, grid, tuple(cells.shape), options)
    job, cells = chosen.job(), cleared(library, cells, chosen.exact_nodata)
    values, ran = job.run(opened(backend, library.device), library.floats(cells))
    recorded(ran)
    return library.give(library.adopt(values, chosen.shaped(*job.shape)))
