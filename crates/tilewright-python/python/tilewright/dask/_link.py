"""link, by pairs of partitions."""

import itertools
import os
import uuid
from collections.abc import Sequence
from functools import partial
from typing import Any

from dask.base import is_dask_collection
from dask.delayed import Delayed, delayed

from .._engine import Backend
from .._link import Choices, Dates, Found, Linkage, Linked, Names
from .._options import count
from .._report import Report
from .._tables import Table, lasting
from ._graph import quietly

_USUAL_PARTITIONS = 8


def _run(partitions: Sequence[int], pair: tuple[int, int], linkage: Linkage) -> tuple[Found, Report]:
    left, right = linkage.sides
    sides = zip((left, left if right is None else right), (partitions[0], partitions[-1]), pair, strict=True)
    return linkage.run([length * end // parts for length, parts, at in sides for end in (at, at + 1)])


def _finish(linkage: Linkage, parts: list[tuple[Found, Report]]) -> Linked[list[Report]]:
    return linkage.finish([found for found, _ in parts], [report for _, report in parts])


def _task(name: str, function: Any, *arguments: Any) -> Any:
    return delayed(partial(quietly, function))(*arguments, dask_key_name=f"link-{name}-{uuid.uuid4().hex}")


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
    partitions: int | None = None,
    backend: Backend = "auto",
) -> Delayed:
    """`tilewright.link`, delayed. One task trains the model, and one compares each pair of partitions.

    A table may also be a Dask DataFrame. Each is cut into equal `partitions`: by default as many as Dask's
    has, or else 8. Every worker holds the whole tables, since their spelling and the frequency of each value
    are matters of the whole; the pairs, which grow as the square, are shared out.
    """
    tables = [table for table in (left, right) if table is not None]
    cuts = [
        getattr(table, "npartitions", _USUAL_PARTITIONS)
        if partitions is None
        else count(partitions, "partitions")
        for table in tables
    ]
    if 0 in cuts:
        raise ValueError("there must be at least one partition")
    held = [
        table if is_dask_collection(table) else delayed(lasting(table), traverse=False) for table in tables
    ]
    train = partial(Linkage, choices=Choices.of(id, ignore, block, spec, dates, threshold), backend=backend)
    linkage = _task("train", train, *[*held, None][:2])
    pairs = itertools.product(range(cuts[0]), range(cuts[-1]))
    wanted = [pair for pair in pairs if right is not None or pair[0] <= pair[1]]
    parts = [_task("compare", partial(_run, cuts, pair), linkage) for pair in wanted]
    finished: Delayed = _task("merge", _finish, linkage, parts)
    return finished
