"""route and encode, by blocks of rows."""

import itertools
import re
from collections.abc import Mapping
from functools import partial
from operator import attrgetter
from typing import Any

import dask.array as da
import numpy as np

from .. import _core
from .._arrays import NUMPY, Array, last_axis
from .._encode import Encoded, Encoder
from .._engine import Backend
from .._options import count
from .._route import Routed, Router
from ._graph import Graph, Key, bands, in_bands


def _rows(rows: Array, width: int) -> Any:
    rows = in_bands(rows)
    if not last_axis(rows, width, "the rows"):
        raise ValueError("the rows must have at least 2 dimensions")
    return rows


def _reports(answer: Any) -> Any:
    return np.array(answer.report, object, ndmin=1)


def _arrays(
    graph: Graph,
    rows: Any,
    answers: list[Key],
    kinds: Mapping[str, tuple[str, tuple[int, ...]]],
    reports: int,
) -> dict[str, Any]:
    """The attributes of the answer for each band as arrays, given each one's dtype and last axes."""
    arrays = {}
    for name, (dtype, axes) in kinds.items():
        chunks = (*rows.chunks[:-1], *((length,) for length in axes))
        for at, answer in enumerate(answers):
            graph.add(name, (at, *(0,) * (len(chunks) - 1)), attrgetter(name), answer)
        arrays[name] = graph.array(name, chunks, dtype)
    for at, answer in enumerate(answers):
        graph.add("report", (at,), _reports, answer)
    return arrays | {"report": graph.array("report", ((reports,) * len(answers),), object)}


def _prepare(rank: str, backend: Backend, first: int, items: Array, bias: Array | None = None) -> Router:
    try:
        return Router(NUMPY.bring(items), rank=rank, bias=bias, backend=backend, copy=False)
    except ValueError as error:
        raise ValueError(
            re.sub(r"(?<=\bitem )\d+", lambda item: str(first + int(item[0])), str(error))
        ) from None


def _route(top: int, router: Router, rows: Array) -> Routed[Any]:
    return router(NUMPY.bring(rows), top)


def _merge(rank: str, firsts: list[int], parts: list[Routed[Any]]) -> Routed[Any]:
    one = parts[0]
    shards = [(first, part.indices, part.scores) for first, part in zip(firsts, parts, strict=True)]
    indices, scores, counts = _core.merge_routes(rank, one.indices.shape[-1], shards)
    slots, reports = one.indices.shape, [part.report for part in parts]
    return Routed(indices.reshape(slots), scores.reshape(slots), counts.reshape(one.counts.shape), reports)


def _in_shards(items: Any, block: int) -> Any:
    """Each shard holds whole blocks, and at least one."""
    if len(items) % block:
        raise ValueError(f"{len(items)} items do not divide into blocks of {block}")
    ends = sorted({0, *(end // block * block for _, end, _ in bands(items))})
    return items.rechunk({0: tuple(end - start for start, end in itertools.pairwise(ends)) or (0,)})


def route(
    rows: Array,
    items: Array,
    top: int,
    *,
    rank: str = "dot",
    bias: Array | None = None,
    backend: Backend = "auto",
) -> Routed[Any]:
    """`tilewright.route` of each block of the rows against each shard of the items, merged.

    The chunks along the first axis are the blocks and the shards; items that are not Dask's make one shard.
    The answer holds Dask arrays, which `dask.compute` makes all at once.
    """
    items, block, top = in_bands(items, whole=True), _core.block_of(rank), count(top, "top")
    if items.ndim != 2:
        raise ValueError(f"the items must be a matrix, and their shape is {items.shape}")
    rows, shards = _rows(rows, items.shape[1]), [_in_shards(items, block)]
    if bias is not None:
        if (bias := in_bands(bias)).shape != items.shape[:1]:
            raise ValueError(f"the bias must have the shape {items.shape[:1]}, not {bias.shape}")
        shards.append(bias.rechunk(shards[0].chunks[:1]))
    graph, firsts = Graph("route", rows, *shards), [start // block for start, _, _ in bands(shards[0])]
    routers = [
        graph.add(
            "prepare", (at,), partial(_prepare, rank, backend, keys[0][0]), *(key for _, _, key in keys)
        )
        for at, keys in enumerate(zip(*map(bands, shards), strict=True))
    ]
    answers = []
    for at, (_, _, key) in enumerate(bands(rows)):
        parts = [
            graph.add("shard", (at, of), partial(_route, top), each, key) for of, each in enumerate(routers)
        ]
        merge = partial(_merge, rank, firsts)
        answers.append(graph.add("merge", (at,), merge, parts) if len(parts) > 1 else parts[0])
    kinds = {"indices": ("int32", (top,)), "scores": ("float32", (top,)), "counts": ("int32", ())}
    return Routed(**_arrays(graph, rows, answers, kinds, len(routers)))


def _encode(encoder: Encoder, rows: Array, amplitude: Array | None = None) -> Encoded[Any]:
    return encoder(NUMPY.bring(rows), amplitude)


def encode(
    rows: Array,
    decoder: Array,
    family: str,
    *,
    amplitude: Array | None = None,
    dim: int | None = None,
    order: int | None = None,
    candidates: int | None = None,
    backend: Backend = "auto",
) -> Encoded[Any]:
    """`tilewright.encode` of each block of the rows. Every worker gets the whole decoder.

    The answer holds Dask arrays, which `dask.compute` makes all at once.
    """
    decoder = NUMPY.bring(decoder)
    model = partial(Encoder, family=family, dim=dim, order=order, candidates=candidates)
    # One atom shows whether the family suits the decoder, and how many coordinates it has.
    coordinates = model(decoder[:1] if decoder.ndim == 3 else decoder, backend="cpu").dim
    inputs = [_rows(rows, decoder.shape[-1])]
    if amplitude is not None:
        amplitude, leading = in_bands(amplitude), inputs[0].shape[:-1]
        if amplitude.shape not in ((), leading):
            raise ValueError(f"the amplitude must have the shape {leading}, not {amplitude.shape}")
        inputs.append(da.broadcast_to(amplitude, leading).rechunk(inputs[0].chunks[:-1]))
    graph = Graph("encode", *inputs)
    encoder = graph.add("prepare", (0,), partial(model, decoder, backend=backend))
    answers = [
        graph.add("block", (at,), _encode, encoder, *(key for _, _, key in keys))
        for at, keys in enumerate(zip(*map(bands, inputs), strict=True))
    ]
    plain = {"residual": "float64", "radius": "float32", "gap": "float64", "status": "uint8", "atom": "int32"}
    kinds = {"t": ("float32", (coordinates,))} | {name: (dtype, ()) for name, dtype in plain.items()}
    return Encoded(**_arrays(graph, inputs[0], answers, kinds, 1))
