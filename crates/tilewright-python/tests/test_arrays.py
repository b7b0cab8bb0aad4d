"""Every kind of array gives the answer of its values in float32, and what is made can be pickled."""

import copy
import pickle
import tracemalloc

import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import tilewright as tw

from .support import FIVE, assert_same, normal, people, sent

BASE = np.random.default_rng(2).integers(9, size=(5, 8)).astype(np.float32)
"""Values that every type holds exactly."""

# A matrix like BASE in the place of each array that a job takes.
JOBS = {
    "rows": lambda x: tw.route(x, BASE, 3),
    "items": lambda x: tw.route(BASE, x, 3, rank="l2"),
    "bias": lambda x: tw.route(BASE.T, BASE.T, 3, bias=x[1]),
    "encoded": lambda x: tw.encode(x, BASE, "circle"),
    "decoder": lambda x: tw.encode(BASE, x, "circle"),
    "amplitude": lambda x: tw.encode(BASE.T, BASE.T[:3], "circle", amplitude=x[1]),
    "grid": lambda x: tw.raster(x, "mean", nodata=3),
    "kernel": lambda x: tw.raster(BASE, "convolve", kernel=x),
    "stats": lambda x: tw.stats(x, bins=3),
    "columns": lambda x: tw.stats(x, 0),
    "lines": lambda x: tw.stats(x, 1),
    "fft": lambda x: tw.fft(x, norm="ortho"),
    "padded": lambda x: tw.rfft2(x, (7, 11)),
    "cut": lambda x: tw.irfft(x, 4, 0),
    "convolved": lambda x: tw.convolve(x, [1, 2]),
    "filter": lambda x: tw.correlate(BASE, x[1]),
    "window": lambda x: tw.spectrogram(BASE, 8, window=x[1]),
}
SKIPPING = ["rows", "encoded", "amplitude", "grid", "stats", "columns", "lines", "fft", "convolved"]


def unaligned(x):
    moved = np.frombuffer(bytearray(x.nbytes + 1), x.dtype, offset=1).reshape(x.shape)
    moved[...] = x
    assert not moved.flags.aligned
    return moved


LAYOUTS = {
    "plain": np.copy,
    "strided": lambda x: x.repeat(2, 0).repeat(3, 1)[::2, ::3],
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "fortran": np.asfortranarray,
    "broadcast": lambda x: np.broadcast_to(x[:, :1], x.shape),
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
    "unaligned": unaligned,
    "big-endian": lambda x: x.astype(x.dtype.newbyteorder(">")),
    "list": lambda x: x.tolist(),
    "unmasked": np.ma.array,
}
TYPES = ["f8", "f2", ml_dtypes.bfloat16, np.longdouble, "i1", "u2", ">i4", "i8", "u8", bool, object]


def check(given, jobs=JOBS, dtype="float32"):
    before, plain = copy.deepcopy(given), np.array(given, dtype, order="C")
    for job in jobs:
        assert_same(JOBS[job](given), JOBS[job](plain))
        assert np.array_equal(given, before), job


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_read_and_left_as_it_was(layout):
    check(LAYOUTS[layout](BASE))
    check(LAYOUTS[layout](BASE + 1j * BASE[::-1]), ["fft", "cut", "convolved", "filter"], "complex64")


@pytest.mark.parametrize("dtype", TYPES, ids=lambda dtype: str(np.dtype(dtype)))
def test_any_type_is_read_and_left_as_it_was(dtype):
    check(BASE.astype(dtype))


def test_wide_values_are_rounded_first(rng):
    check(rng.normal(size=BASE.shape))


def test_a_mapped_file_is_read(tmp_path):
    np.save(tmp_path / "values.npy", BASE)
    check(np.load(tmp_path / "values.npy", mmap_mode="r"))


@pytest.mark.parametrize(
    "dtype", ["f4", "f8", "i2", ml_dtypes.bfloat16], ids=lambda dtype: str(np.dtype(dtype))
)
def test_masked_values_are_nan(dtype):
    masked = np.ma.array(BASE.astype(dtype), mask=np.eye(5, 8, 5))
    for job in SKIPPING:
        assert_same(JOBS[job](masked), JOBS[job](np.where(masked.mask, np.nan, BASE)))
    assert np.array_equal(masked.data, BASE)


def test_missing_values_of_a_frame_are_nan():
    frame = pd.DataFrame({"a": pd.array([1, None], "Int64"), "b": [2.0, 3.0]})
    assert tw.stats(frame["a"]).missing == 1
    assert tw.stats(frame, axis=0).missing.tolist() == [1, 0]


@pytest.mark.parametrize("job", JOBS)
def test_what_is_no_number_is_refused(job):
    for values in (BASE.astype(str), BASE.astype(int).astype("M8[D]"), np.zeros(BASE.shape, "f4,f4")):
        with pytest.raises(TypeError, match="expected numbers"):
            JOBS[job](values)


@pytest.mark.parametrize("job", sorted(set(JOBS) - {"fft", "cut", "convolved", "filter"}))
def test_an_imaginary_part_is_never_dropped(job):
    with pytest.raises(TypeError, match="complex"):
        JOBS[job](BASE + 1j)


def test_empty_arrays_give_empty_answers(backend):
    none = BASE[:0]
    assert tw.route(none, BASE, 3, backend=backend).indices.shape == (0, 3)
    assert tw.route(BASE, none, 1, backend=backend).indices.tolist() == [[-1]] * 5
    assert tw.encode(none, BASE, "circle", backend=backend).t.shape == (0, 1)
    assert tw.raster(none, ["slope", "tpi"], backend=backend).shape == (2, 0, 8)
    assert tw.raster(none.T, "median", backend=backend).shape == (8, 0)
    assert tw.stats(none, backend=backend).count == 0
    assert tw.stats(none, 0, bins=2, backend=backend).histogram.tolist() == [[0, 0]] * 8
    assert tw.stats(none, 1, backend=backend).mean.shape == (0,)
    assert tw.rfft(none, backend=backend).shape == (0, 5)
    assert tw.spectrogram(none, 4, backend=backend).shape == (0, 3, 3)


@pytest.mark.parametrize("one", [3, np.float16(3), np.array(3.0)], ids=repr)
def test_one_number_has_statistics_and_nothing_else(one):
    assert (tw.stats(one).count, tw.stats(one).mean) == (1, 3)
    for job in ("rows", "items", "encoded", "decoder", "grid", "kernel", "fft", "convolved"):
        with pytest.raises(ValueError, match=r"shape|axis|\(\)"):
            JOBS[job](one)


def test_contiguous_float32_is_not_copied(rng):
    values = normal(rng, 1000, 1000)
    signals = values.view("complex64")
    tracemalloc.start()
    try:
        tw.route(values[:2], values, 1), tw.raster(values, "max"), tw.stats(values, 1), tw.fft(signals)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < values.nbytes / 4


def test_answers_are_the_callers_own():
    for job in ("grid", "fft", "convolved"):
        first = JOBS[job](BASE)
        kept = first.copy()
        first[...] = 0
        assert_same(JOBS[job](BASE), kept)


PREPARED = {
    "router": (lambda x, **more: tw.Router(x, bias=x.ravel()[:5], **more), (BASE, 3)),
    "encoder": (lambda x, **more: tw.Encoder(x, "circle", **more), (BASE,)),
    "filter": (lambda x, **more: tw.Transformer(8, real=True, filter=x[0], **more), (BASE,)),
    "window": (lambda x, **more: tw.Transformer(8, frame=8, window=x[0], **more), (BASE,)),
    "comparer": (
        lambda x, **more: tw.Comparer({"a": x[0]}, fields={"a": "numeric"}, **more),
        ([[0, 1], [2, 5]],),
    ),
}


@pytest.mark.parametrize("kind", PREPARED)
def test_a_prepared_object_keeps_its_own_copy(backend, kind):
    (make, arguments), given = PREPARED[kind], BASE.copy()
    prepared = make(given, backend=backend)
    given[...] = np.nan
    assert_same(prepared(*arguments), make(BASE, backend=backend)(*arguments))


@pytest.mark.parametrize("kind", PREPARED)
@pytest.mark.parametrize(
    "way", [lambda value: pickle.loads(pickle.dumps(value)), sent], ids=["plain", "sent"]
)
def test_a_prepared_object_can_be_pickled(kind, way):
    (make, arguments), given = PREPARED[kind], BASE.copy()
    prepared = make(given, backend=tw.Engine("cpu", memory="32MiB"))
    wanted = prepared(*arguments)
    given[...] = np.nan
    for _ in range(2):
        prepared = way(prepared)
        assert_same(prepared(*arguments), wanted)
        assert tw.last_report().plan.budget_bytes == 32 << 20
    assert_same(copy.deepcopy(prepared)(*arguments), wanted)


@pytest.mark.parametrize(
    "job",
    [
        JOBS["rows"],
        JOBS["encoded"],
        JOBS["stats"],
        lambda _: tw.Comparer(FIVE, fields={"town": "jaro"}).score([[0, 2]]),
        lambda _: tw.link(pd.DataFrame(people()[0]), id="id"),
    ],
    ids=["route", "encode", "stats", "compare", "link"],
)
def test_an_answer_can_be_pickled_with_its_report(job):
    answer = job(BASE)
    for again in (pickle.loads(pickle.dumps(answer)), copy.deepcopy(answer)):
        assert_same(again, answer)
        assert (repr(again.report), again.report.plan) == (repr(answer.report), answer.report.plan)


def test_settings_can_be_pickled():
    plan = tw.plan("fft", n=64)
    for value in (plan, tw.devices(), tw.Engine("cpu", memory=9), tw.Field("a", "jaro"), tw.Status.LOCAL):
        assert pickle.loads(pickle.dumps(value)) == value


@pytest.mark.parametrize(
    "kind", [tw.Error, tw.RefusedError, tw.UnavailableError, tw.DeviceError, tw.DeviceLostError]
)
def test_an_exception_can_be_pickled(kind):
    again = pickle.loads(pickle.dumps(kind("why")))
    assert (type(again), again.args) == (kind, ("why",))
