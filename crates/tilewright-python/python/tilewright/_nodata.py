"""Large nodata values among integers, which float32 would confuse with their neighbours."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from ._arrays import Array, Library

# The extension takes what is within 2^-21 of nodata for missing. Below this, that is no other integer.
_BLURRED = 2**20


def exact_nodata(array: Array, nodata: Any) -> int | None:
    """The `nodata` of an argument, if it must be found before the values are rounded."""
    if not isinstance(nodata, Real) or not _BLURRED <= abs(float(nodata)) <= 2**64:
        return None
    dtype = array.dtype if hasattr(array, "dtype") else np.asarray(array).dtype
    name = str(getattr(dtype, "name", dtype)).lower().removeprefix("torch.")
    if not name.startswith(("int", "uint")):
        return None
    # As a float, the greatest of a type may have been rounded up.
    limits = np.iinfo(name.removesuffix("[pyarrow]"))
    whole = min(max(int(nodata if isinstance(nodata, Integral) else float(nodata)), limits.min), limits.max)
    return whole if float(whole) == float(nodata) else None


def cleared(library: Library, values: Array, exact: int | None) -> Array:
    """The `values` with NaN for that nodata."""
    return values if exact is None else library.xp.where(values == exact, np.nan, library.compact(values))
