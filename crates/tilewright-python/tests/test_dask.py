"""Dask gives the answers of a single call, on worker processes and when one of them is killed."""

import os

import cloudpickle
import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import tilewright as tw
import tilewright.dask as twd
from dask.callbacks import Callback
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

from . import workers
from .support import CIRCLE, DOUBTFUL, FIVE, assert_same, holed, normal, pairs_of, people, rows_of, sent

RNG = np.random.default_rng(3)
# Small whole numbers, so that many scores tie.
ROWS, ITEMS, BIAS = (RNG.integers(-2, 3, shape).astype("f4") for shape in [(40, 6), (60, 6), 60])
# The last of these rows overflows with the last item alone.
ROWS[3, 0], ROWS[17, 1], ROWS[25, 2], ITEMS[-1, 2] = np.nan, np.inf, 1e18, 1e21
ATOMS, GRID, CUBE = normal(RNG, 9, 5, 6), holed(RNG, 41, 23), holed(RNG, 13, 6, 7).round(1)
TABLE = people()[0]
FRAME = pd.DataFrame(TABLE)
SUMS = ["sum", "mean", "variance"]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    settings = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0, "silence_logs": 50}
    # Even with no dashboard, a scheduler serves HTTP, by default on every interface.
    more = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with (
        dask.config.set(temporary_directory=str(tmp_path_factory.mktemp("dask"))),
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **settings, **more) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def spread(client):
    """Computes on the cluster."""
    return lambda lazy: dask.compute(lazy, scheduler=client)[0]


def here(lazy):
    return dask.compute(lazy, scheduler="synchronous")[0]


def chunked(array, chunks):
    return array if chunks is None else da.from_array(array, chunks)


def check(compute, job, *arguments, **options):
    """Runs a job lazily, and in one call on the same values."""
    lazy = getattr(twd, job)(*arguments, backend="cpu", **options)
    found = compute(lazy)
    options.pop("partitions", None)

    def whole(value):
        return here(value) if dask.is_dask_collection(value) else value

    wanted = getattr(tw, job)(
        *map(whole, arguments), backend="cpu", **{k: whole(v) for k, v in options.items()}
    )
    assert_same(found, wanted, but=SUMS)
    for name in SUMS if job == "stats" else ():
        assert_allclose(getattr(found, name), getattr(wanted, name), atol=1e-9, strict=True)
    promised = vars(lazy) if job in ("route", "encode") else {"": lazy} if job == "raster" else {}
    for name, array in promised.items():
        made = getattr(found, name, found)
        assert (array.shape, array.dtype) == (made.shape, made.dtype), name
    return found


@pytest.mark.parametrize(("blocks", "shards"), [(9, None), (None, 7), ((15, 4), (25, 3))], ids=str)
@pytest.mark.parametrize(
    ("rank", "biased"), [("dot", True), ("abs", True), ("l2", False), ("block:4", False)]
)
def test_route(spread, blocks, shards, rank, biased):
    items = ITEMS.clip(max=1e19) if rank in ("l2", "block:4") else ITEMS
    bias = chunked(BIAS, shards and 11) if biased else None
    found = check(spread, "route", chunked(ROWS, blocks), chunked(items, shards), 10, rank=rank, bias=bias)
    assert found.counts[[3, 17]].tolist() == [0, 0] and found.counts.max() == 10
    assert items is not ITEMS or found.counts[25] == 0
    assert {report.backend for report in found.report} == {"cpu"}


@pytest.mark.parametrize(
    ("rows", "items", "top", "options"),
    [
        (ROWS, chunked(ITEMS, 7), 70, {}),
        (ROWS, chunked(ITEMS, 1), 1, {"rank": "block:5", "bias": BIAS.tolist()}),
        (chunked(ROWS, ((0, 40, 0), 6)), chunked(ITEMS, ((0, 20, 0, 40), 6)), 3, {}),
        (chunked(ROWS.reshape(5, 8, 6), (2, 3, 4)), chunked(ITEMS.astype(">f8"), 25), 3, {}),
        (chunked(np.ma.masked_equal(ROWS, 2), 9), ITEMS.tolist(), 3, {}),
        (ROWS[:0], chunked(ITEMS, 25), 3, {}),
        (chunked(ROWS, 9), ITEMS[:0], 3, {}),
    ],
    ids=["top above all", "one item a shard", "empty chunks", "more axes", "masked", "no rows", "no items"],
)
def test_route_at_its_edges(rows, items, top, options):
    assert check(here, "route", rows, items, top, **options).indices.shape[-1] == top


def test_a_bad_item_is_named_by_its_place_in_the_whole(spread):
    items = ITEMS.copy()
    items[52, 1] = np.nan
    with pytest.raises(ValueError, match="52"):
        spread(twd.route(ROWS, chunked(items, (25, 6)), 3))


@pytest.mark.parametrize("amplitude", [None, 2, BIAS[:40], chunked(BIAS[:40], 13)], ids=type)
@pytest.mark.parametrize("decoder", [ATOMS[0], chunked(ATOMS, 4)], ids=["atom", "dictionary"])
def test_encode(spread, decoder, amplitude):
    found = check(spread, "encode", chunked(ROWS, (9, 4)), decoder, "circle", amplitude=amplitude)
    assert found.status[3] == tw.Status.INVALID


@pytest.mark.parametrize("rows", [chunked(ROWS.reshape(5, 8, 6), 2), ROWS[:0], ROWS.tolist()], ids=type)
def test_encode_at_its_edges(rows):
    found = check(here, "encode", rows, ATOMS[:, :3], "patch", dim=2, order=1, candidates=2, amplitude=0.5)
    assert found.t.shape[-1] == 2


RASTERS = [
    (["slope", "aspect", "hillshade"], {"compute_edges": True}),
    ("slope", {"cell_size": 0.5, "latitude": 70}),
    ("median", {"size": (4, 5), "mode": "wrap"}),
    ("mean", {"size": (19, 3), "mode": "mirror"}),
    ("max", {"size": (101, 1), "mode": "wrap"}),
    ("min", {"mode": "constant", "cval": -1, "nodata": GRID[0, 0]}),
    ("gaussian", {"sigma": 3}),
    ("convolve", {"kernel": np.eye(6, 3), "mode": "nearest"}),
    ("resample", {"factor": 0.3, "method": "average"}),
    ("resample", {"size": (97, 11), "method": "cubic"}),
    ("resample", {"size": (1, 5), "method": "bilinear"}),
    ("resample", {"factor": 0.1}),
]


@pytest.mark.parametrize(("operation", "options"), RASTERS, ids=[str(name) for name, _ in RASTERS])
def test_raster(spread, operation, options):
    assert np.isfinite(check(spread, "raster", chunked(GRID, (6, 23)), operation, **options)).any()
    for chunks in [(16, 9), (1, 23), ((0, 1, 0, 39, 1, 0), 23), None]:
        check(here, "raster", chunked(GRID, chunks), operation, **options)


def test_rasters_chain_and_are_sliced(spread):
    lazy = twd.raster(
        twd.raster(chunked(GRID, (16, 9)), "median", backend="cpu"), ["tpi", "tri"], backend="cpu"
    )
    wanted = tw.raster(tw.raster(GRID, "median", backend="cpu"), ["tpi", "tri"], backend="cpu")
    assert_same(spread(lazy[1, 10:20] * 2), wanted[1, 10:20] * 2)
    assert spread(twd.stats(lazy)).max == np.nanmax(wanted)


@pytest.mark.parametrize("grid", [GRID[:0], GRID[:, :0], GRID[:1], np.ma.masked_less(GRID, 0)], ids=np.shape)
def test_raster_at_its_edges(grid):
    assert check(here, "raster", chunked(grid, 5), "mean").shape == grid.shape


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
@pytest.mark.parametrize("options", [{"nodata": 0.5}, {"bins": 7}, {"bins": 4, "range": (-1, 1)}], ids=str)
def test_stats(spread, axis, options):
    found = check(spread, "stats", chunked(CUBE, (4, 6, 4)), axis, **options)
    assert len(found.report) > 1


@pytest.mark.parametrize(
    ("values", "axis"),
    [
        (chunked(BIAS, 7), None),
        (chunked(BIAS, 7), -1),
        (chunked(np.r_[[np.nan] * 7, BIAS], ((7, 0, 60),)), 0),
        (chunked(np.ones((6, 2)), 2), 1),
        (chunked(np.ma.masked_less(GRID, 0), 5), 0),
        (GRID[:0], 0),
        (GRID[:0], 1),
        (chunked(GRID[:, :0], 5), 1),
        (3.0, None),
    ],
)
def test_stats_at_its_edges(values, axis):
    assert check(here, "stats", values, axis, bins=3).histogram.shape[-1] == 3


LINKS = {
    "one table": ([FRAME], {"id": "id", "partitions": 3}),
    "two tables": ([FRAME[:240], FRAME[240:]], {"id": "id", "partitions": 2}),
    "blocks": ([FRAME], {"ignore": ["id", "town"], "block": ["given", ["town", "born"]], "partitions": 3}),
    "two with blocks": ([FRAME[:240], FRAME[240:]], {"id": "id", "block": "town", "partitions": 2}),
    "dask": ([dd.from_pandas(FRAME, npartitions=3)], {"id": "id"}),
    "two of dask": ([dd.from_pandas(FRAME[:240], 3), dd.from_pandas(FRAME[240:], 2)], {"ignore": "id"}),
    "dict": ([TABLE | {"planet": ["Earth"] * 300}], {"id": "id", "threshold": 1e-6}),
    "polars and pyarrow": ([pl.DataFrame(TABLE)[:240], pa.table(TABLE)[240:]], {"id": "id", "partitions": 2}),
}


@pytest.mark.parametrize("kind", LINKS)
def test_link(spread, kind):
    tables, options = LINKS[kind]
    found = check(spread, "link", *tables, **options)
    assert len(pairs_of(found.pairs)) >= 60 and len(found.report) > 1


@pytest.mark.filterwarnings("ignore:the model is a guess")
def test_link_at_its_edges():
    assert check(here, "link", DOUBTFUL, partitions=9).doubts
    check(here, "link", FIVE, rows_of(FIVE, slice(1)), id="id", partitions=3, dates="dmy")
    spec = tw.link(TABLE, id="id").spec
    check(here, "link", TABLE, id="id", spec=spec, partitions=1)
    assert_same(here(twd.link(pa.table(TABLE).to_reader(), id="id")), tw.link(TABLE, id="id"))


# Each job with many tasks, and what the keys hold of those among which a worker is killed.
MANY = {
    "route": ("route-shard", [chunked(ROWS, (5, 6)), chunked(ITEMS, (20, 6)), 25], {"bias": BIAS}),
    "encode": ("encode-block", [chunked(ROWS, (2, 6)), ATOMS, "circle"], {}),
    "raster": ("raster-band", [chunked(GRID, (2, 23)), "convolve"], {"kernel": np.eye(7, 1), "mode": "wrap"}),
    "stats": ("stats-band", [chunked(GRID, (2, 23)), 0], {"bins": 5}),
    "link": ("", [FRAME], {"id": "id", "partitions": 6}),
}


@pytest.mark.parametrize("job", MANY)
def test_tasks_and_their_results_may_arrive_at_any_address(job):
    def deliver(key, result, graph, state, worker):
        state["cache"][key] = sent(result, cloudpickle.dumps)

    def compute(lazy):
        with Callback(posttask=deliver):
            return here(sent(lazy, cloudpickle.dumps))

    _, arguments, options = MANY[job]
    assert check(compute, job, *arguments, **options) is not None


@pytest.mark.parametrize("job", MANY)
def test_tasks_are_named_after_their_job(job):
    _, arguments, options = MANY[job]
    lazy = getattr(twd, job)(*arguments, **options)
    graph = (lazy.report if job in ("route", "encode") else lazy).dask
    assert sum(f"{job}-" in str(key) for key in graph) >= 20


@pytest.mark.parametrize("job", ["route", "encode", "link"])
def test_each_worker_prepares_once(client, spread, job):
    _, arguments, options = MANY[job]
    arguments = [chunked(ROWS, (2, 6)), ITEMS, 3] if job == "route" else arguments
    client.register_plugin(workers.Tally())
    try:
        found = check(spread, job, *arguments, **options)
        counts = client.run(workers.prepared)
    finally:
        client.unregister_worker_plugin("tally")
    assert len(found.report) >= 20 and max(counts.values()) == 1


@pytest.mark.parametrize("job", MANY)
def test_a_job_outlives_a_worker(client, spread, tmp_path, job):
    label, arguments, options = MANY[job]
    killer = workers.Killer(tmp_path, label)
    client.wait_for_workers(2, timeout=60)
    before = set(client.run(os.getpid).values())
    client.register_plugin(killer)
    try:
        check(spread, job, *arguments, **options)
        client.wait_for_workers(2, timeout=60)
    finally:
        client.unregister_worker_plugin(killer.name)
    pids, keys = zip(*killer.entries(), strict=True)
    at = keys.index("killed")
    assert 0 < len(set(keys[:at])) < len(set(keys) - {"killed"})
    assert set(keys[:at]) & set(keys[at:]), "no lost task was done again"
    assert before - set(client.run(os.getpid).values()) == {int(pids[at])}


def test_a_workers_error_keeps_its_kind(spread):
    with pytest.raises(tw.RefusedError, match="limit is 8"):
        spread(twd.route(ROWS, ITEMS, 3, backend=tw.Engine("cpu", memory=8)))
    assert spread(twd.stats(BIAS)).count == 60


def test_threads_on_wgpu_give_its_bits(wgpu):
    lazy = twd.raster(chunked(GRID, (9, 23)), "gaussian", backend=wgpu)
    assert_same(lazy.compute(scheduler="threads"), tw.raster(GRID, "gaussian", backend=wgpu))


def test_nothing_is_computed_until_it_is_asked_for():
    def fail(chunk):
        raise ZeroDivisionError

    values = da.ones((9, 3), chunks=3).map_blocks(fail, meta=np.empty((0, 0)))
    for lazy in (
        twd.route(values, values, 1),
        twd.encode(values, CIRCLE, "circle", amplitude=values[:, 0]),
        twd.raster(values, "mean"),
        twd.stats(values, bins=2),
    ):
        with pytest.raises(ZeroDivisionError):
            here(lazy)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: twd.route(x[x[:, 0] > 0], ITEMS, 1), "compute_chunk_sizes"),
        (lambda x: twd.route(x, ITEMS[:, :5], 1), "5 values"),
        (lambda x: twd.route(x, ITEMS[0], 1), "matrix"),
        (lambda x: twd.route(x, ITEMS, 1, rank="block:7"), "blocks of 7"),
        (lambda x: twd.route(x, ITEMS, 1, bias=BIAS[1:]), "bias"),
        (lambda x: twd.encode(x, ATOMS, "sphere"), "has 7"),
        (lambda x: twd.encode(x, ATOMS, "circle", amplitude=BIAS), "amplitude"),
        (lambda x: twd.raster(x[0], "mean"), "2 dimensions"),
        (lambda x: twd.raster(x, "mean", size=0), "window"),
        (lambda x: twd.stats(x, 2), "axis"),
        (lambda x: twd.link(FIVE, partitions=0), "partition"),
        (lambda x: twd.link(FIVE, threshold=2), "threshold"),
    ],
)
def test_bad_input_is_named_before_anything_runs(call, message):
    with pytest.raises(ValueError, match=message):
        call(chunked(ROWS, 9))
