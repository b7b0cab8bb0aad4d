"""route: the best items of a dictionary for each row, exactly."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from . import _core
from ._arrays import Array, Library, last_axis, take
from ._engine import Backend, beside, opened
from ._options import count
from ._prepared import Prepared
from ._report import Report, recorded

_R = TypeVar("_R")


@dataclass(frozen=True)
class Routed(Generic[_R]):
    """The answer to a route. It unpacks as `indices, scores`."""

    indices: Array
    """int32, with an axis of `top` for the rows' last: best first, the lower index first among equals. A slot
    that nothing fills holds -1."""
    scores: Array
    """float32; NaN in an empty slot."""
    counts: Array
    """The filled slots of each row; 0 if any of its scores is NaN or infinite."""
    report: _R

    def __iter__(self) -> Iterator[Array]:
        return iter((self.indices, self.scores))


class Router(Prepared[_core.Router]):
    """A dictionary that is prepared for many routes. The arguments are those of `route`.

    It keeps a copy of the arrays. With `copy=False` it may keep them instead, and they must not change.
    """

    def __init__(
        self,
        items: Array,
        *,
        rank: str = "dot",
        bias: Array | None = None,
        backend: Backend = "auto",
        copy: bool = True,
        _rows: int = sys.maxsize,
    ) -> None:
        library, items = take(items)
        if items.ndim != 2:
            raise ValueError(f"the items must be a matrix, and their shape is {tuple(items.shape)}")
        self._items, self._rank, self._backend = library.compact(items, copy=copy), rank, backend
        self._bias = None if bias is None else library.compact(library.bring(bias), copy=copy)
        if self._bias is not None and self._bias.ndim != 1:
            raise ValueError(f"the bias must be a vector, and its shape is {tuple(self._bias.shape)}")
        self._dim, self._rows = items.shape[1], _rows
        self._made = self._prepare()

    def _prepare(self) -> _core.Router:
        library, items = take(self._items)
        bias = None if self._bias is None else library.floats(self._bias)
        engine = opened(self._backend, library.device)
        return _core.Router(engine, library.floats(items), self._dim, self._rank, bias, self._rows)

    def __sizeof__(self) -> int:
        return int(self._items.nbytes)

    def __call__(self, rows: Array, top: int) -> Routed[Report]:
        """The best `top` items for each of the `rows`."""
        return self._route(*take(rows), top)

    def _route(self, library: Library, rows: Array, top: int) -> Routed[Report]:
        leading, top = last_axis(rows, self._dim, "the rows"), count(top, "top")
        indices, scores, counts, ran = self._native.route(library.floats(rows), top)
        slots, adopt, give = (*leading, top), library.adopt, library.give
        return Routed(
            give(adopt(indices, slots)),
            give(adopt(scores, slots)),
            give(adopt(counts, leading)),
            recorded(ran),
        )

    route = __call__


def route(
    rows: Array,
    items: Array,
    top: int,
    *,
    rank: str = "dot",
    bias: Array | None = None,
    backend: Backend = "auto",
) -> Routed[Report]:
    """The best `top` of the `items` (items × dim) for each of the `rows` (… × dim), as a scan in float32
    would find them. A `Router` prepares the items once for many calls.

    `rank` is `"dot"`, `"abs"`, `"l2"` (squared distances) or `"block:N"` (the norm of the dot products with
    each N consecutive items). A `bias` has a value for each item, which is added to its dot products.
    """
    library, taken = take(rows)
    backend, each = beside(backend, library.device), math.prod(taken.shape[:-1])
    router = Router(items, rank=rank, bias=bias, backend=backend, copy=False, _rows=each)
    return router._route(library, taken, top)
