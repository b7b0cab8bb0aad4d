"""compare: distances and levels of pairs of records."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from . import _core, _tables
from ._arrays import Array, Library, last_axis, take
from ._engine import Backend, opened
from ._prepared import Prepared
from ._report import Report, recorded
from ._tables import Table


@dataclass(frozen=True)
class Field:
    """How one column is compared."""

    column: str
    measure: str
    """`equality`, `jaro`, `jaro-winkler`, `levenshtein`, `osa`, `numeric` or `date`."""
    thresholds: Sequence[float] = ()
    """Least similarities or greatest distances, strictest first; without any, the measure's usual ones.
    Level 0 is a blank, level 1 meets no threshold, and each higher one meets one more."""
    bands: Sequence[float] = ()
    """Descending shares of the records. Equal values go up a level for each that they are rarer than."""
    m: Sequence[float] = ()
    """The probability of each level from 1 up, among matches."""
    u: Sequence[float] = ()
    """The same among other pairs."""


Fields: TypeAlias = Mapping[str, str] | Sequence[Field]


def _listed(fields: Fields) -> list[Field]:
    listed = [Field(*each) for each in fields.items()] if isinstance(fields, Mapping) else list(fields)
    if not all(isinstance(field, Field) for field in listed):
        raise TypeError("fields must map columns to measures, or be a list of Field")
    return listed


@dataclass(frozen=True)
class Scored:
    """The Fellegi-Sunter scores of pairs. Without a prior, only the levels are given."""

    levels: Array
    """int32, with a last axis of fields."""
    weights: Array | None
    """The sum of each pair's log2(m / u)."""
    probabilities: Array | None
    report: Report


class Comparer(Prepared[_core.Comparer]):
    """The records of one table, or of two, which are prepared for many comparisons.

    `fields` maps columns to measures, or lists `Field`s. A pair is a place in the left table and one in the
    right; one table serves as both. Text is compared as it is, after NFC.
    """

    def __init__(
        self, left: Table, right: Table | None = None, *, fields: Fields, backend: Backend = "auto"
    ) -> None:
        listed = _listed(fields)
        self._names = [str(field.column) for field in listed]
        specs = [vars(field) | {"column": str(field.column)} for field in listed]
        self._fields = json.dumps(
            specs, default=lambda values: np.asarray(values, float).tolist(), allow_nan=False
        )
        self._sides = _tables.kept(left), None if right is None else _tables.kept(right)
        self._like, self._backend = _tables.build({}, left), backend
        self._made = self._prepare()

    def _prepare(self) -> _core.Comparer:
        return _core.Comparer(opened(self._backend), *self._sides, self._fields)

    def _run(self, pairs: Array, raw: bool, prior: float | None) -> tuple[Library, tuple[int, ...], Any]:
        left, right = self._native.sides
        if pairs is None:
            if right is None:
                raise ValueError("one table needs pairs")
            if left != right:
                raise ValueError(f"without pairs, two tables must be equally long, not {left} and {right}")
            pairs = np.arange(left, dtype=np.int32).repeat(2).reshape(-1, 2)
        library, pairs = take(pairs)
        pairs = pairs.reshape(0, 2) if tuple(pairs.shape) == (0,) else pairs
        leading = last_axis(pairs, 2, "the pairs")
        if 0 not in leading:
            if "int" not in str(getattr(pairs.dtype, "name", pairs.dtype)):
                raise TypeError(f"the pairs must be integers, not {pairs.dtype}")
            if int(pairs.min()) < 0 or int(pairs.max()) >= 2**31:
                raise ValueError("the pairs must be places in the tables, from 0")
        return (
            library,
            leading,
            self._native.compare(library.lend(library.compact(pairs, "int32")), raw, prior),
        )

    def __call__(self, pairs: Array | None = None) -> Array:
        """The similarity or distance of each field of the `pairs` (… × 2), along a last axis. Without pairs,
        each left record is paired with the right one in its place. A blank number or date gives NaN."""
        library, leading, (values, *_, ran) = self._run(pairs, True, None)
        recorded(ran)
        return library.give(library.adopt(values, (*leading, len(self._names))))

    compare = __call__

    def score(self, pairs: Array | None = None, *, prior: float | None = None) -> Scored:
        """The levels of the `pairs`. With the `prior` probability that a pair matches, and the fields' `m`
        and `u`, also their weights and probabilities."""
        library, leading, (_, levels, *scores, ran) = self._run(pairs, False, prior)
        weights, probabilities = (
            None if prior is None else library.give(library.adopt(each, leading)) for each in scores
        )
        levels = library.give(library.adopt(levels, (*leading, len(self._names))))
        return Scored(levels, weights, probabilities, recorded(ran))

    def matches(self, *, prior: float, threshold: float = 0.5) -> Table:
        """Compares all pairs, and returns those with at least the `threshold` probability, as `link` does."""
        found, ran = self._native.matches(prior, threshold)
        recorded(ran)
        return _tables.of_pairs(found, self._names, self._like, None)

    def patterns(self) -> tuple[Array, Array]:
        """Compares all pairs, and returns each pattern of levels that occurs, and the pairs that have it."""
        levels, counts, ran = self._native.patterns()
        recorded(ran)
        return levels.reshape(-1, len(self._names)), counts


def compare(
    left: Table,
    right: Table | None,
    fields: Fields | str,
    *,
    pairs: Array | None = None,
    backend: Backend = "auto",
) -> Array:
    """The similarities and distances of records, in float32: of each left record and the right one in its
    place, or of these `pairs` of places (… × 2). With pairs, `right` may be `None` for one table.

    For tables, `fields` maps columns to measures, and the answer has a last axis of fields. For two plain
    columns it is one measure: `equality`, `jaro`, `jaro-winkler`, `levenshtein`, `osa`, `numeric` or `date`.
    A `Comparer` also gives levels and probabilities, and searches all pairs.
    """
    measure = fields if isinstance(fields, str) else None
    if isinstance(fields, str):
        if type(left) is not list and _tables.is_table(left):
            raise TypeError(f"for tables, fields must map columns to measures, as in {{'name': {fields!r}}}")
        left, right, fields = {"value": left}, None if right is None else {"value": right}, {"value": fields}
    if pairs is not None or right is None:
        values = Comparer(left, right, fields=fields, backend=backend)(pairs)
        return values if measure is None else values[..., 0]
    listed = (
        [("value", measure)] if measure else [(str(each.column), each.measure) for each in _listed(fields)]
    )
    values, ran = _core.compare_rows(opened(backend), _tables.parts(left), _tables.parts(right), listed)
    recorded(ran)
    return values if measure else values.reshape(-1, len(listed))
