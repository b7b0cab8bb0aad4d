"""Keywords as the command's options, which the extension parses, and its complaints as keywords again."""

import operator
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, SupportsIndex

import numpy as np


def _spelled(value: Any) -> str:
    if isinstance(value, tuple | list | np.ndarray) and np.ndim(value):
        return ",".join(map(_spelled, value))
    return repr(float(value)) if isinstance(value, np.floating) else str(value)


def words(options: Mapping[str, object]) -> tuple[str, ...]:
    """`None` and `False` say nothing."""
    named = ((f"--{name.replace('_', '-')}", value) for name, value in options.items() if value is not None)
    return tuple(
        name if isinstance(value, bool | np.bool_) else f"{name}={_spelled(value)}"
        for name, value in named
        if value is not False and value is not np.False_
    )


@contextmanager
def as_keywords() -> Iterator[None]:
    """Has the errors within it name `cell_size`, not `--cell-size <X[,Y]>`."""
    try:
        yield
    except (TypeError, ValueError) as error:
        message = re.sub(
            r"(?<![\w-])--([a-z][a-z-]*)( <[^>]*>)?", lambda m: m[1].replace("-", "_"), str(error)
        )
        error.args = (message,)
        raise


def whole_number(value: SupportsIndex, name: str) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be one integer, not {type(value).__name__}")
    return operator.index(value)


def count(value: SupportsIndex, name: str) -> int:
    """A whole number that the extension can take for a size."""
    number = whole_number(value, name)
    if not 0 <= number < 2**63:
        raise ValueError(f"{name} cannot be {number}")
    return number
