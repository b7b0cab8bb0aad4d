"""Tables of each library, on their way to the extension and back."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._core import same_name

Table: TypeAlias = Any
"""A table of pandas, Polars or PyArrow, anything else that is an Arrow stream, or a dict of columns."""


def _library(value: object) -> str:
    """The first of the known libraries that the value's class or one of its bases comes from."""
    names = (base.__module__.partition(".")[0] for base in type(value).__mro__)
    return next((name for name in names if name in ("pandas", "polars", "pyarrow")), "")


def _column(name: str, values: Any) -> Any:
    """One column, as an Arrow stream if its library can make one, or else with its name as a list."""
    if type(values) is list:
        return name, values
    library = _library(values)
    if library == "polars":
        return values.to_frame(name)
    if library and find_spec("pyarrow"):
        import pyarrow

        # A column of pandas may mix numbers and text.
        with suppress(pyarrow.ArrowException, OverflowError):
            return pyarrow.table({name: values})
    if library == "pandas":
        return name, values.astype(object).where(values.notna(), None).tolist()
    if isinstance(values, str | bytes) or getattr(values, "ndim", 1) != 1:
        raise TypeError(f"the column {name!r} must be a sequence of values")
    if isinstance(values, np.ndarray) and values.dtype.kind in "MS":
        values = values.astype("datetime64[us]" if values.dtype.kind == "M" else str)
    return name, values.tolist() if isinstance(values, np.ndarray) else list(values)


def _is_frame(table: Table) -> bool:
    return _library(table) == "pandas" and table.ndim == 2


def parts(table: Table) -> list[Any]:
    """What the extension takes for a table. The index of a pandas table is no column."""
    if isinstance(table, Mapping) or _is_frame(table):
        return [_column(str(name), values) for name, values in table.items()]
    if hasattr(table, "__arrow_c_stream__"):
        return [table]
    hint = "; collect it first" if hasattr(table, "collect") else ""
    raise TypeError(f"expected a table or a dict of columns, not {type(table).__name__}{hint}")


def lasting(table: Table) -> Table:
    """The table in a form that can be read more than once."""
    whole = isinstance(table, Mapping) or hasattr(table, "shape")
    if whole or not hasattr(table, "__arrow_c_stream__"):
        return table
    import pyarrow

    return pyarrow.table(table)


def column(table: Table, name: str) -> Any:
    """The column with this name, however it is spelled."""
    known: Any = table.column_names if _library(table) == "pyarrow" else getattr(table, "columns", table)
    found = [each for each in known if same_name(str(each), name)]
    if len(found) != 1:
        raise ValueError(f"there must be one column `{name}` among {', '.join(map(str, known))}")
    return table[found[0]]


def gather(values: Any, places: NDArray[Any], like: Table) -> Any:
    """These places of a column, for a table of the library of `like`."""
    library = _library(values)
    if library != _library(like) or not library:
        listed = values.to_pylist() if library == "pyarrow" else values
        return (listed if isinstance(listed, np.ndarray) else np.fromiter(listed, object))[places]
    if library == "pandas":
        return values.take(places).reset_index(drop=True)
    return values.gather(places) if library == "polars" else values.take(places)


def build(columns: dict[str, Any], like: Table) -> Table:
    """A table of the library of `like`; a dict of arrays if that has none."""
    library = _library(like)
    if not library:
        return columns
    module = sys.modules[library]
    plain = {
        name: values.tolist() if isinstance(values, np.ndarray) and values.dtype == object else values
        for name, values in columns.items()
    }
    return module.table(plain) if library == "pyarrow" else module.DataFrame(plain)


def of_pairs(found: tuple[NDArray[Any], ...], names: list[str], like: Table, ids: list[Any] | None) -> Table:
    """The table of the pairs that an all-pairs job found. Without `ids`, records go by their places."""
    pairs, levels, weights, probabilities = found
    left, right = np.ascontiguousarray(pairs.reshape(-1, 2).T, np.int64)
    if ids is not None:
        left, right = gather(ids[0], left, like), gather(ids[-1], right, like)
    each = np.ascontiguousarray(levels.reshape(-1, len(names)).T)
    columns = {"left_id": left, "right_id": right, "weight": weights, "probability": probabilities}
    return build(columns | {f"{name}_level": level for name, level in zip(names, each, strict=True)}, like)
