"""Tables of each library, on their way to the extension and back."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache
from importlib.util import find_spec
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._core import same_name

Table: TypeAlias = Any
"""A table of pandas, Polars or PyArrow, anything else that is an Arrow stream, or a dict of columns."""


def _library(value: object) -> str:
    kind: Any = type(value)
    return _library_of(kind)


@cache
def _library_of(kind: type) -> str:
    """The first of the known libraries that the class or one of its bases comes from."""
    names = (base.__module__.partition(".")[0] for base in kind.__mro__)
    return next((name for name in names if name in ("pandas", "polars", "pyarrow")), "")


def text(value: Any) -> str:
    """A listed value as Arrow's is written. The extension itself takes text, None, ints and floats."""
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    if value is None or value is np.ma.masked or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, np.floating):
        return "" if np.isnan(value) else np.format_float_positional(value, trim="-")
    if isinstance(value, datetime):
        precision = "microseconds" if value.microsecond % 1000 else "milliseconds"
        return value.replace(tzinfo=None).isoformat(" ", precision if value.microsecond else "seconds")
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    return value.decode() if isinstance(value, bytes) else str(value)


def _column(name: str, values: Any) -> Any:
    """One column, as an Arrow stream if its library can make one, or else with its name as a list."""
    if type(values) is list:
        return name, values
    library = _library(values)
    if is_table(values) or isinstance(values, str | bytes | set | frozenset):
        raise TypeError(f"the column {name!r} must be a sequence of values, not {type(values).__name__}")
    if getattr(values, "ndim", 1) != 1:
        raise TypeError(f"the column {name!r} must be a sequence of values, not of {values.ndim} dimensions")
    if library == "polars":
        # Arrow's C interface has no form for these.
        own = str(values.dtype) in ("Object", "Null", "Int128", "UInt128")
        return (name, values.to_list()) if own else values.to_frame(name)
    if library and find_spec("pyarrow"):
        import pyarrow

        # A column of pandas may mix numbers and text, or have a type that Arrow knows only by its storage.
        with suppress(pyarrow.ArrowException, OverflowError):
            table = pyarrow.table({name: values})
            if not isinstance(table.schema.types[0], pyarrow.BaseExtensionType):
                return table
    if library == "pyarrow":
        return name, values.to_pylist()
    plain = isinstance(values, np.ndarray) and (values.dtype.kind in "iuUTO" or values.dtype == float)
    return name, values.tolist() if plain else list(values)


def is_table(value: object) -> bool:
    return isinstance(value, Mapping) or (bool(_library(value)) and len(getattr(value, "shape", ())) == 2)


def parts(table: Table) -> list[Any]:
    """What the extension takes for a table. The index of a pandas table is no column."""
    if type(table) is dict or (is_table(table) and _library(table) != "pyarrow"):
        named = table.to_dict() if _library(table) == "polars" else table
        return [_column(str(name), values) for name, values in named.items()]
    if hasattr(table, "__arrow_c_stream__"):
        return [table]
    hint = "; collect it first" if hasattr(table, "collect") else ""
    raise TypeError(f"expected a table or a dict of columns, not {type(table).__name__}{hint}")


def lasting(table: Table) -> Table:
    """The table in a form that can be read more than once."""
    whole = _library(table) and not hasattr(table, "read_all")
    if whole or not hasattr(table, "__arrow_c_stream__"):
        return table
    import pyarrow

    return pyarrow.table(table)


def kept(table: Table) -> list[Any]:
    """Parts that later changes of the table do not reach."""
    return [(part[0], list(part[1])) if type(part) is tuple else part for part in parts(lasting(table))]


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
    if library == "polars":
        return values.gather(places)
    # PyArrow cannot take from an array of views.
    whole = {"string_view": "large_string", "binary_view": "large_binary"}.get(str(values.type))
    return (values.cast(whole) if whole else values).take(places).cast(values.type)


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
    names = [f"{name}_{at}" if names.count(name) > 1 else name for at, name in enumerate(names)]
    left, right = np.ascontiguousarray(pairs.reshape(-1, 2).T, np.int64)
    if ids is not None:
        left, right = gather(ids[0], left, like), gather(ids[-1], right, like)
    each = np.ascontiguousarray(levels.reshape(-1, len(names)).T)
    columns = {"left_id": left, "right_id": right, "weight": weights, "probability": probabilities}
    return build(columns | {f"{name}_level": level for name, level in zip(names, each, strict=True)}, like)
