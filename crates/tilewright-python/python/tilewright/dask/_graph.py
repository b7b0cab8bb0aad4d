"""Building the tasks of one job."""

import itertools
import math
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from .._arrays import NUMPY, Array
from .._progress import progress

Key: TypeAlias = tuple[Any, ...]


def in_bands(array: Array, *, whole: bool = False) -> Any:
    """A Dask array that is cut along its first axis alone. One that was not Dask's stays `whole` if asked."""
    if not isinstance(array, da.Array):
        array = NUMPY.bring(array)
        rest = (-1,) * (array.ndim - 1)
        return da.from_array(
            array, (-1 if whole or not array.size else "auto", *rest)[: array.ndim], name=False
        )
    if any(math.isnan(length) for length in array.shape):
        raise ValueError("the array's chunks have unknown sizes; call its compute_chunk_sizes first")
    across = math.prod(array.numblocks[1:])
    if across <= 1:
        return array
    # A band then has as many values as a chunk had.
    return array.rechunk((max(1, max(array.chunks[0]) // across), *(-1,) * (array.ndim - 1)))


def bands(array: Any) -> list[tuple[int, int, Key]]:
    """The first row, the end and the key of each band."""
    ends = list(itertools.accumulate(array.chunks[0], initial=0))
    rest = (0,) * (array.ndim - 1)
    return [(start, end, (array.name, at, *rest)) for at, (start, end) in enumerate(itertools.pairwise(ends))]


def quietly(function: Callable[..., Any], *arguments: Any) -> Any:
    """Dask shows the progress of its own tasks."""
    with progress(False):
        return function(*arguments)


class Graph:
    """Tasks on the chunks of some arrays. Those with one label make a layer."""

    def __init__(self, job: str, *inputs: Any) -> None:
        self._job, self._token, self._inputs = job, uuid.uuid4().hex, inputs
        self._layers: dict[str, dict[Key, Any]] = {}

    def _name(self, label: str) -> str:
        return f"{self._job}-{label}-{self._token}"

    def add(self, label: str, index: tuple[int, ...], function: Callable[..., Any], *keys: Any) -> Key:
        """A task that calls `function` on the results of `keys`, or of lists of them. They may belong to
        layers that were begun before its own."""
        key: Key = (self._name(label), *index)
        self._layers.setdefault(key[0], {})[key] = (partial(quietly, function), *keys)
        return key

    def _graph(self) -> HighLevelGraph:
        inputs = HighLevelGraph.merge(*(array.dask for array in self._inputs))
        layers, needs = dict(inputs.layers), dict(inputs.dependencies)
        earlier = {array.name for array in self._inputs}
        for name, tasks in self._layers.items():
            layers[name], needs[name] = tasks, set(earlier)  # type: ignore[assignment]
            earlier.add(name)
        return HighLevelGraph(layers, needs)

    def array(self, label: str, chunks: tuple[tuple[int, ...], ...], dtype: Any) -> Any:
        meta = np.empty((0,) * len(chunks), dtype)
        return da.Array(self._graph(), self._name(label), chunks, meta=meta)

    def delayed(self, key: Key) -> Delayed:
        return Delayed(key, self._graph(), layer=key[0])
