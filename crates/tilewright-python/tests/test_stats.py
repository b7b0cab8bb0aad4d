"""stats, against NumPy in f64."""

import numpy as np
import pytest
import tilewright as tw
from numpy.testing import assert_allclose, assert_array_equal

from .support import assert_same, holed


def check(values, axis, backend):
    found, exact = tw.stats(values, axis, bins=5, backend=backend), values.astype(float)
    assert_array_equal(found.count, (~np.isnan(exact)).sum(axis), strict=True)
    assert_array_equal(found.missing, np.isnan(exact).sum(axis), strict=True)
    for name in ("min", "max", "argmin", "argmax"):
        assert_array_equal(getattr(found, name), getattr(np, f"nan{name}")(exact, axis), name, strict=True)
    for name, function in {
        "sum": np.nansum,
        "mean": np.nanmean,
        "variance": np.nanvar,
        "std": np.nanstd,
    }.items():
        assert_allclose(getattr(found, name), function(exact, axis), atol=1e-4, err_msg=name)
    assert_allclose(found.edges, np.linspace(np.nanmin(exact), np.nanmax(exact), 6), atol=1e-6)
    lines = values.ravel() if axis is None else np.moveaxis(values, axis, -1)
    assert_array_equal(
        found.histogram, np.apply_along_axis(lambda x: np.histogram(x, found.edges)[0], -1, lines)
    )
    assert found.report.backend == backend


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_a_matrix_has_numpys_figures(rng, backend, axis):
    check(holed(rng, 37, 53).round(1), axis, backend)


@pytest.mark.parametrize(
    ("shape", "axis"), [((50,), 0), ((50,), -1), *(((9, 8, 7), axis) for axis in (None, 0, 1, 2, -1, -3))]
)
def test_any_axis_of_any_shape_is_reduced(rng, shape, axis):
    check(holed(rng, *shape), axis, "cpu")


def test_the_figures_of_a_whole_array_are_plain_numbers():
    found = tw.stats([[1, 2], [3, 6]])
    assert [type(each) for each in (found.count, found.argmax, found.min, found.std)] == [
        int,
        int,
        float,
        float,
    ]
    assert (found.argmax, found.variance, found.histogram, found.edges) == (3, 3.5, None, None)


@pytest.mark.parametrize("nodata", [-9999, np.int16(-9999), 1e20, -np.inf, np.finfo("f4").min, 2**31 - 1])
def test_nodata_is_missing(rng, nodata):
    values = holed(rng, 9, 20)
    marked = np.where(np.isnan(values), nodata, values.astype(float))
    assert_same(tw.stats(marked, 1, nodata=nodata, bins=3), tw.stats(values, 1, bins=3))


def test_a_line_with_no_values_has_no_figures():
    found = tw.stats([[np.nan, np.nan], [1, np.inf]], axis=1)
    assert (found.count.tolist(), found.argmax.tolist(), found.sum.tolist()) == ([0, 2], [-1, 1], [0, np.inf])
    assert np.isnan([found.min[0], found.max[0], found.mean[0], found.std[0]]).all()


@pytest.mark.parametrize("span", [(0, 2), [0.0, 2.0], np.array([0, 2])])
def test_a_range_leaves_out_what_is_beyond_it(span):
    found = tw.stats([-1, 0, 0.5, 1, 2, 3], bins=2, range=span)
    assert (found.histogram.tolist(), found.edges.tolist(), found.count) == ([2, 2], [0, 1, 2], 6)


def test_lines_whose_results_take_several_transfers_keep_their_places(rng, backend):
    values = rng.integers(0, 1000, (500_001, 2)).astype("f4")
    found = tw.stats(values, axis=1, backend=backend)
    assert_array_equal([found.sum, found.argmax], [values.sum(1), values.argmax(1)])


def test_a_variance_survives_a_large_mean(rng, backend):
    values = (1e4 + rng.normal(size=100_000)).astype("f4")
    assert_allclose(tw.stats(values, backend=backend).variance, values.var(dtype=float), rtol=1e-4)


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"axis": 1}, ValueError, "axis 1"),
        ({"axis": 0.5}, TypeError, "integer"),
        ({"axis": (0, 1)}, TypeError, "axis must be one integer"),
        ({"bins": [0, 1, 2]}, TypeError, "bins must be one integer"),
        ({"bins": 0}, ValueError, "bins"),
        ({"bins": -1}, ValueError, "bins"),
        ({"bins": 2**40}, ValueError, "bins"),
        ({"range": (0, 1)}, ValueError, "needs bins"),
        ({"bins": 2, "range": (1, 0)}, ValueError, "rises"),
        ({"bins": 2, "range": (0, 1, 2)}, ValueError, "2"),
        ({"bins": 2, "values": [0, np.inf]}, ValueError, "give a range"),
        ({"nodata": "none"}, TypeError, "nodata must be a number"),
    ],
)
def test_bad_input_is_named(given, error, message):
    with pytest.raises(error, match=message):
        tw.stats(**{"values": [1, 2]} | given)
    assert tw.stats([1, 2]).mean == 1.5
