"""link: the records that describe the same thing, with no labels and no configuration."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, Literal, Self, TypeAlias, TypeVar

from numpy.typing import NDArray

from . import _core, _tables
from ._engine import Backend, opened
from ._options import as_keywords
from ._prepared import Prepared
from ._report import Report, recorded
from ._tables import Table

_R = TypeVar("_R")
Names: TypeAlias = str | Sequence[str]
Dates: TypeAlias = Literal["dmy", "mdy", "ymd"] | None
Found: TypeAlias = tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]


@dataclass(frozen=True)
class Linked(Generic[_R]):
    """What `link` found."""

    pairs: Table
    """A table of the left one's kind: `left_id`, `right_id`, `weight`, `probability`, and `COLUMN_level` for
    each compared column, in the order of the records."""
    clusters: NDArray[Any]
    """The cluster of each record, the left table's first. A cluster is a chain of pairs."""
    levels: dict[str, list[str]]
    """What each level of each compared column means."""
    spec: str
    """The comparisons and the trained model, in TOML, as the command's `--save-spec` writes them."""
    left_out: dict[str, str]
    """The columns that can say nothing about a match, each with the reason."""
    doubts: list[str]
    """What to check before trusting the pairs. Each is also a warning."""
    report: _R


def _listed(names: Names | int) -> list[str]:
    return [str(names)] if isinstance(names, str | int) else [str(name) for name in names]


@dataclass(frozen=True)
class Choices:
    """What was said about a linkage, as the extension takes it."""

    id: str | None
    ignore: list[str]
    blocks: list[list[str]]
    spec: str | None
    dates: Dates
    threshold: float

    @classmethod
    def of(
        cls,
        id: str | None,
        ignore: Names,
        block: Sequence[Names],
        spec: str | os.PathLike[str] | None,
        dates: Dates,
        threshold: float,
    ) -> Self:
        if not 0 <= threshold <= 1:
            raise ValueError(f"the threshold is a probability from 0 to 1, not {threshold}")
        if spec is not None and not (isinstance(spec, str) and "\n" in spec):
            spec = Path(spec).read_text(encoding="utf-8-sig")
        rules = [_listed(rule) for rule in ([block] if isinstance(block, str) else block)]
        return cls(None if id is None else str(id), _listed(ignore), rules, spec, dates, threshold)


class Linkage(Prepared[_core.Linker]):
    """Tables with their trained model. A copy from a pickle encodes them again, and does not train."""

    def __init__(self, left: Table, right: Table | None, choices: Choices, backend: Backend) -> None:
        self._tables = [_tables.lasting(table) for table in (left, right) if table is not None]
        self._choices, self._backend = choices, backend
        self._made = made = self._prepare()
        self._choices = replace(choices, spec=made.spec)
        self._left_out, self._doubts = dict(made.left_out), made.finish([])[2]
        self._ids = [_tables.column(table, choices.id) for table in self._tables] if choices.id else None
        self.sides = made.sides

    def _prepare(self) -> _core.Linker:
        left, *right = map(_tables.parts, self._tables)
        with as_keywords():
            return _core.Linker(opened(self._backend), left, right[0] if right else None, self._choices)

    def run(self, part: Sequence[int] | None = None) -> tuple[Found, Report]:
        found, ran = self._native.run(opened(self._backend), self._choices.threshold, part)
        return found, recorded(ran)

    def finish(self, parts: Sequence[Found], report: _R) -> Linked[_R]:
        found, clusters, doubts = self._native.finish(parts)
        levels, doubts = dict(self._native.levels), list(dict.fromkeys(self._doubts + doubts))
        for doubt in doubts:
            warnings.warn(doubt, stacklevel=3)
        pairs = _tables.of_pairs(found, list(levels), self._tables[0], self._ids)
        return Linked(
            pairs, clusters.view("int32"), levels, self._native.spec, self._left_out, doubts, report
        )


def link(
    left: Table,
    right: Table | None = None,
    *,
    id: str | None = None,
    ignore: Names = (),
    block: Sequence[Names] = (),
    threshold: float = 0.5,
    spec: str | os.PathLike[str] | None = None,
    dates: Dates = None,
    backend: Backend = "auto",
) -> Linked[Report]:
    """Finds the duplicates in one table, or the matches between two. It chooses each column's comparison,
    trains a model without labels, and compares every pair.

    `id` is the column that names each record; without it, records go by their places, from 0. The columns to
    `ignore` are not compared. With `block` rules, a pair is compared only if it agrees in every column of
    one: `["zip", ["city", "born"]]` has two. A pair needs the `threshold` probability. A `spec`, which is an
    earlier answer's or the path of a file, gives the comparisons, and only what it lacks is trained. `dates`
    is the order in dates such as 01/02/1990, if the table leaves it open.
    """
    linkage = Linkage(left, right, Choices.of(id, ignore, block, spec, dates, threshold), backend)
    found, report = linkage.run()
    return linkage.finish([found], report)
