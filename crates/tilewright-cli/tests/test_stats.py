"""stats, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


@pytest.mark.parametrize("backend", ["cpu", "wgpu"])
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_agrees_with_numpy_across_bands(tilewright, axis, backend):
    cells = np.random.default_rng(1).standard_normal((4500, 1001), "f4") + np.float32(1e4)
    cells[::7, ::3], cells[1::7, 1::3] = np.nan, -1
    np.save("in.npy", cells)
    along = [] if axis is None else ["--axis", str(axis)]
    found = tilewright.json("stats", "in.npy", "--nodata", "-1", "--bins", "9", *along, "--backend", backend)
    cells = np.where(cells == -1, np.nan, cells.astype("f8"))
    assert_array_equal(found["missing"], np.isnan(cells).sum(axis))
    assert_array_equal(found["count"], np.isfinite(cells).sum(axis))
    for name in ("min", "max", "argmin", "argmax"):
        assert_array_equal(found[name], getattr(np, "nan" + name)(cells, axis))
    for name, exact in [("sum", np.nansum), ("mean", np.nanmean), ("variance", np.nanvar)]:
        assert_allclose(found[name], exact(cells, axis), rtol=2e-6)
    edges = np.float32(np.linspace(np.nanmin(cells), np.nanmax(cells), 10))
    assert_array_equal(found["edges"], edges)
    lines = cells.ravel() if axis is None else cells.T if axis == 0 else cells
    assert_array_equal(
        found["histogram"], np.apply_along_axis(lambda line: np.histogram(line, edges)[0], -1, lines)
    )


@pytest.mark.parametrize("shape", [(), (24,), (4, 6), (2, 3, 4), (1, 2, 3, 4)])
def test_any_shape(tilewright, shape):
    cells = np.arange(np.prod(shape), dtype=">i2").reshape(shape)
    np.save("in.npy", np.asfortranarray(cells) if len(shape) == 2 else cells)
    found = tilewright.json("stats", "in.npy", "--bins", "2", "--range", "-4,4")
    assert (found["count"], found["sum"], found["argmax"]) == (cells.size, cells.sum(), cells.size - 1)
    assert found["histogram"] == [0, min(cells.size, 5)]


@pytest.mark.parametrize("cells", [[], [np.nan] * 3])
def test_nothing_to_count(tilewright, cells):
    np.save("in.npy", cells)
    found = tilewright.json("stats", "in.npy", "--bins", "2")
    assert (found["count"], found["missing"], found["sum"], found["histogram"]) == (0, len(cells), 0, [0, 0])
    assert found["min"] is found["mean"] is found["variance"] is None


def test_text(tilewright):
    np.save("in.npy", [[1, 2], [3, np.nan]])
    assert "mean     2.0\n" in tilewright.run("stats", "in.npy").stdout
    assert tilewright.run("stats", "in.npy", "--axis", "1").stdout.endswith(
        "1\t1\t1\t3.0\t3.0\t0\t0\t3.0\t3.0\t0.0\n"
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--bins 0", "0 bins"),
        ("--bins 3", "give a range"),
        ("--bins 3 --range 2,1", "rises"),
        ("--axis 1", "needs a matrix"),
    ],
)
def test_bad_arguments(tilewright, arguments, cause):
    np.save("in.npy", [1, np.inf])
    done = tilewright.run("stats", "in.npy", *arguments.split())
    assert done.returncode == 2 and cause in done.stderr
