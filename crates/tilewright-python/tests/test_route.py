"""route, against a sort of every score in f64."""

import numpy as np
import pytest
import tilewright as tw
from numpy.testing import assert_allclose, assert_array_equal

from .support import assert_same, normal

RANKS = [("dot", False), ("dot", True), ("abs", False), ("abs", True), ("l2", False), ("block:4", True)]


def scan(rows, items, top, rank="dot", bias=None):
    rows, items = rows.astype(float), items.astype(float)
    scores = rows @ items.T + (0 if bias is None else bias)
    if rank == "l2":
        scores = ((rows[:, None] - items) ** 2).sum(-1)
    elif rank.startswith("block"):
        scores = np.linalg.norm(scores.reshape(len(rows), -1, int(rank[6:])), axis=-1)
    keys = {"l2": scores, "abs": -abs(scores)}.get(rank, -scores)
    indices = np.argsort(keys, kind="stable")[:, :top]
    return indices, np.take_along_axis(scores, indices, 1)


@pytest.mark.parametrize(("rank", "biased"), RANKS)
def test_every_rank_is_that_of_a_scan(rng, backend, rank, biased):
    rows, items, bias = normal(rng, 21, 19), normal(rng, 300, 19), normal(rng, 300) if biased else None
    found = tw.route(rows, items, 7, rank=rank, bias=bias, backend=backend)
    indices, scores = scan(rows, items, 7, rank, bias)
    assert_array_equal(found.indices, indices)
    assert_allclose(found.scores, scores, atol=1e-4)
    assert found.counts.tolist() == [7] * 21
    assert (found.indices.dtype, found.scores.dtype, found.counts.dtype) == ("int32", "float32", "int32")
    assert found.report.backend == backend


@pytest.mark.parametrize("rank", ["dot", "abs", "l2", "block:2"])
def test_ties_go_to_the_lower_index(rng, rank):
    rows, items = rng.integers(-1, 2, (30, 3)), rng.integers(-1, 2, (200, 3))
    assert_array_equal(tw.route(rows, items, 40, rank=rank).indices, scan(rows, items, 40, rank)[0])


def test_slots_that_nothing_fills_are_marked(rng, backend):
    rows, items = normal(rng, 4, 19), normal(rng, 3, 19)
    rows[1, 2], rows[2, 0] = np.nan, np.inf
    found = tw.route(rows, items, 7, backend=backend)
    assert found.counts.tolist() == [3, 0, 0, 3]
    empty = np.arange(7) >= found.counts[:, None]
    assert_array_equal(found.indices == -1, empty)
    assert_array_equal(np.isnan(found.scores), empty)
    assert any("2" in note for note in found.report.notes)


@pytest.mark.parametrize("leading", [(), (1,), (2, 3), (2, 0, 3)])
def test_the_rows_keep_their_leading_axes(rng, leading):
    rows, items = normal(rng, *leading, 5), normal(rng, 20, 5)
    found = tw.route(rows, items, np.int8(2))
    indices, scores = found
    assert (indices.shape, scores.shape, found.counts.shape) == ((*leading, 2), (*leading, 2), leading)
    assert_array_equal(indices.reshape(-1, 2), scan(rows.reshape(-1, 5), items, 2)[0])


@pytest.mark.parametrize("copy", [True, False])
def test_a_router_serves_many_calls(rng, backend, copy):
    items, bias = normal(rng, 300, 19), normal(rng, 300)
    router = tw.Router(items, rank="abs", bias=bias, backend=backend, copy=copy)
    for count, top in [(21, 7), (1, 1), (5, 7)]:
        rows = normal(rng, count, 19)
        assert_array_equal(router(rows, top).indices, scan(rows, items, top, "abs", bias)[0])
        assert_same(router.route(rows, top), router(rows, top))


def test_a_small_budget_changes_nothing(rng):
    rows, items = normal(rng, 300, 32), normal(rng, 4000, 32)
    found = tw.route(rows, items, 5, backend=tw.Engine("cpu", memory="64KiB"))
    assert_same(found, tw.route(rows, items, 5, backend="cpu"))
    assert found.report.peak_bytes <= 64 * 1024


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"rows": np.ones((2, 5))}, ValueError, r"4 values.*\(2, 5\)"),
        ({"rows": 1.0}, ValueError, "rows"),
        ({"items": np.ones(4)}, ValueError, "matrix"),
        ({"items": np.ones((4, 0))}, ValueError, "0 values"),
        ({"items": [[1, 1, 1, 1], [1, np.nan, 1, 1]]}, ValueError, "item 1"),
        ({"top": 0}, ValueError, "top"),
        ({"top": -1}, ValueError, "top"),
        ({"top": 2**70}, ValueError, "top"),
        ({"top": 1.5}, TypeError, "integer"),
        ({"rank": "cosine"}, ValueError, "dot, abs, l2"),
        ({"rank": "block:3"}, ValueError, "blocks of 3"),
        ({"bias": [1, 2]}, ValueError, "2 values for 4 items"),
        ({"bias": np.ones((2, 2))}, ValueError, "vector"),
        ({"bias": [0, 0, np.inf, 0]}, ValueError, "bias"),
        ({"bias": np.ones(4), "rank": "l2"}, ValueError, "l2"),
    ],
)
def test_bad_input_is_named(given, error, message):
    good = {"rows": np.eye(4), "items": np.eye(4), "top": 1}
    with pytest.raises(error, match=message):
        tw.route(**good | given)
    assert tw.route(**good).indices.ravel().tolist() == [0, 1, 2, 3]
