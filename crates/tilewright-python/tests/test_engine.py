"""Backends, plans, reports and errors."""

import dataclasses
import html
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tilewright as tw

from .support import CIRCLE, FIVE, assert_same, normal

ONES = np.ones((16, 3))
JOBS = {
    "route": lambda backend: tw.route(ONES, ONES, 2, backend=backend),
    "compare": lambda backend: tw.compare(["a"], ["b"], "jaro", backend=backend),
    "link": lambda backend: tw.link(FIVE, id="id", backend=backend),
    "encode": lambda backend: tw.encode(ONES, CIRCLE, "circle", backend=backend),
    "raster": lambda backend: tw.raster(ONES, "mean", backend=backend),
    "stats": lambda backend: tw.stats(ONES, bins=2, backend=backend),
    "fft": lambda backend: tw.fft(ONES, backend=backend),
}
PLANS = [
    (["route"], {"rows": 77, "items": 10**6, "dim": 64, "top": 8, "rank": "block:4", "bias": True}),
    (["compare"], {"fields": ["jaro", "equality"], "records": 77, "right": 900, "length": 12}),
    (["compare"], {"fields": "osa", "records": 77, "distinct": 9, "histogram": True}),
    (
        ["encode"],
        {"rows": 77, "width": 64, "family": "torus", "dim": 2, "order": 1, "atoms": 9, "candidates": 2},
    ),
    (["raster", "slope,aspect"], {"rows": 77, "columns": 10**5, "compute_edges": True}),
    (["raster", ["slope", "aspect"]], {"rows": 77, "columns": 10**5}),
    (["raster", "convolve"], {"rows": 77, "columns": 900, "kernel": np.ones((3, 5)), "mode": "wrap"}),
    (["raster", "resample"], {"rows": 77, "columns": 900, "factor": 0.5, "method": "cubic"}),
    (["stats"], {"rows": 77, "columns": 900, "axis": 0, "bins": 16}),
    (["fft"], {"n": 1009, "batch": 77, "rows": 8, "inverse": True, "real": True}),
    (["fft"], {"n": 4096, "batch": 77, "taps": 31, "mode": "same"}),
    (["fft"], {"n": 4096, "batch": 77, "spectrogram": 256, "hop": 64}),
]


def test_every_public_name_exists():
    assert all(hasattr(tw, name) for name in tw.__all__)
    assert re.match(r"\d+\.\d+\.\d+", tw.__version__)


def test_devices_lists_each_backend_or_its_problem():
    found = tw.devices()
    assert list(dict.fromkeys(device.backend for device in found)) == ["cuda", "wgpu", "cpu"]
    for device in found:
        assert (device.problem is None) == (device.adapter is not None) == (device.number is not None)
        assert (device.problem or device.adapter) in repr(device)
    assert (found[-1].number, found[-1].hardware) == (0, False)


def test_a_listed_device_can_be_named(backend):
    device = next(device for device in tw.devices() if device.backend == backend)
    report = tw.stats(ONES, backend=tw.Engine(backend, device=device.number)).report
    assert (report.backend, report.adapter, report.hardware) == (backend, device.adapter, device.hardware)


def test_an_absent_device_is_named(wgpu):
    with pytest.raises(tw.UnavailableError, match="99"):
        tw.stats(ONES, backend=tw.Engine(wgpu, device=99))


@pytest.mark.parametrize("job", JOBS)
def test_a_named_backend_is_never_replaced(job):
    with pytest.raises(tw.UnavailableError, match="cuda"):
        JOBS[job](tw.Engine("cuda", device=99))


@pytest.mark.parametrize("job", JOBS)
def test_every_job_leaves_its_report(job):
    earlier = tw.stats([1]).report
    answer, report = JOBS[job]("auto"), tw.last_report()
    assert report is not earlier and getattr(answer, "report", report) is report
    assert (report.backend, report.hardware, report.profile) == ("cpu", False, None)
    assert any(note.startswith("auto") for note in report.notes)
    assert report.adapter in repr(report) and isinstance(report.plan, tw.Plan)
    assert all(hasattr(report, name) for name in tw.Report.__annotations__)
    assert not hasattr(report, "colour")


@pytest.mark.parametrize("job", JOBS)
def test_a_budget_that_nothing_fits_is_refused(wgpu, job):
    before = tw.stats([1]).report
    with pytest.raises(tw.RefusedError, match="memory"):
        JOBS[job](tw.Engine(wgpu, memory=8))
    assert tw.last_report() is before


def test_each_thread_has_its_own_last_report():
    mine = tw.stats([1]).report
    with ThreadPoolExecutor(1) as pool:
        assert isinstance(pool.submit(tw.last_report).exception(), LookupError)
        theirs = pool.submit(tw.stats, [2]).result().report
        assert pool.submit(tw.last_report).result() is theirs
    assert tw.last_report() is mine


def test_a_report_is_read_by_many_threads_at_once():
    report, barrier = tw.stats([1]).report, threading.Barrier(4, timeout=60)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: (barrier.wait(), report.backend)[1], range(4))) == {"cpu"}


def test_an_engine_is_a_value():
    engine = tw.Engine("cpu", memory="1MiB")
    assert len({engine, tw.Engine("cpu", memory="1MiB"), tw.Engine("cpu")}) == 2
    with pytest.raises(dataclasses.FrozenInstanceError):
        engine.memory = 1


@pytest.mark.parametrize("memory", [1 << 20, "1MiB", np.int64(1 << 20)])
def test_memory_is_bytes_or_text(memory):
    assert tw.stats(ONES, backend=tw.Engine("cpu", memory=memory)).report.plan.budget_bytes == 1 << 20


def test_a_gpu_keeps_to_a_profile_and_a_budget(rng, wgpu):
    grid = normal(rng, 300, 300)
    found = tw.raster(grid, "max", backend=tw.Engine(wgpu, memory="256KiB", profile="mali-g52"))
    report = tw.last_report()
    assert report.profile == "mali-g52" and report.launches > 1 and 0 < report.peak_bytes <= 256 << 10
    assert_same(found, tw.raster(grid, "max", backend="cpu"))


@pytest.mark.parametrize(
    ("engine", "message"),
    [
        ("gpu", "auto, cuda, wgpu, cpu"),
        (tw.Engine("cpu", memory="lots"), "memory"),
        (tw.Engine("cpu", memory=-1), "memory"),
        (tw.Engine("cpu", device=-1), "device"),
        (tw.Engine(profile="toaster"), "mali-g52"),
        (tw.Engine(profile="absent.toml"), "absent.toml"),
    ],
)
def test_bad_settings_are_named(engine, message):
    with pytest.raises(ValueError, match=message):
        tw.stats(ONES, backend=engine)


@pytest.mark.parametrize(("job", "shape"), PLANS, ids=[str(job) for job, _ in PLANS])
def test_every_job_has_a_plan(job, shape):
    for where, device in [({"backend": "cpu"}, "cpu"), ({"profile": "mali-g52"}, "mali-g52")]:
        plan = tw.plan(*job, memory="64MiB", **where, **shape)
        assert "77" in plan.job and plan.device == device and plan.job in repr(plan)
        assert 0 < plan.peak_bytes <= plan.budget_bytes <= 64 << 20
        assert bool(plan.kernels) == (device != "cpu")
        assert all({"name", "value", "reason"} <= set(choice) for choice in plan.choices)
        assert all({"name", "bytes", "copies"} <= set(buffer) for buffer in plan.allocations)


def test_a_plan_is_what_then_runs(rng, backend):
    ran = tw.Router(normal(rng, 300, 19), backend=backend)(normal(rng, 21, 19), 7).report
    plan = tw.plan("route", rows=21, items=300, dim=19, top=7, backend=backend)
    assert (plan.job, plan.variant, plan.choices) == (ran.plan.job, ran.variant, ran.plan.choices)
    assert tw.last_report() is ran


def test_a_plan_takes_an_engines_settings_unless_told_otherwise():
    engine = tw.Engine(memory="8MiB", profile="mali-g52")
    plan = tw.plan("fft", n=64, backend=engine)
    assert (plan.device, plan.budget_bytes) == ("mali-g52", 8 << 20)
    plan = tw.plan("fft", n=64, backend=engine, profile="adreno-650", memory="4MiB")
    assert (plan.device, plan.budget_bytes) == ("adreno-650", 4 << 20)


@pytest.mark.parametrize(
    ("job", "shape", "error", "message"),
    [
        ("sort", {}, ValueError, "sort"),
        ("route", {"rows": 1}, TypeError, "items dim top"),
        ("fft", {"n": 8, "colour": 1}, TypeError, "colour"),
        ("fft", {"n": -8}, ValueError, "-8"),
        ("route", {"rows": 1, "items": 9, "dim": 4, "top": 1, "memory": 8}, tw.RefusedError, "limit is 8"),
    ],
)
def test_a_bad_plan_is_named(job, shape, error, message):
    with pytest.raises(error, match=message):
        tw.plan(job, **shape)


def test_a_notebook_shows_every_row_of_a_plan():
    plan = tw.plan("route", rows=9, items=10**6, dim=64, top=8, profile="mali-g52")
    page = plan._repr_html_()
    assert page.startswith("<table>") and page.count("<tr>") == len(plan.rows) + len(plan.notes) > 3
    assert all(html.escape(cell) in page for row in plan.rows for cell in row)


def test_a_notebook_shows_text_as_text():
    text = "<b>R&D</b>"
    plan = dataclasses.replace(tw.plan("fft", n=8), job=text, device=text, rows=[[text] * 3], notes=[text])
    page = plan._repr_html_()
    assert "<b>" not in page and page.count(html.escape(text)) == 6


def test_errors_are_of_their_kinds():
    assert all(issubclass(kind, tw.Error) for kind in (tw.RefusedError, tw.UnavailableError, tw.DeviceError))
    assert issubclass(tw.DeviceLostError, tw.DeviceError) and not issubclass(tw.Error, ValueError | TypeError)
