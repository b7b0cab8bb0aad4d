"""Filters against SciPy, and resampling against GDAL."""

import numpy as np
import pytest
from gdal_tools import NODATA, UTM, gdal, hills, info, placement, read, write
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

KERNEL = np.arange(20.0).reshape(4, 5) - 7
FILTERS = {
    "convolve --kernel kernel.npy": lambda cells, **edge: ndimage.convolve(cells, KERNEL, **edge),
    "gaussian --sigma 1.3,4": lambda cells, **edge: ndimage.gaussian_filter(cells, (1.3, 4), **edge),
    "mean --size 4,7": lambda cells, **edge: ndimage.uniform_filter(cells, (4, 7), **edge),
    "min --size 3x6": lambda cells, **edge: ndimage.minimum_filter(cells, (3, 6), **edge),
    "max --size 6x3": lambda cells, **edge: ndimage.maximum_filter(cells, (6, 3), **edge),
    "median --size 5": lambda cells, **edge: ndimage.median_filter(cells, 5, **edge),
    "median --size 4,3": lambda cells, **edge: ndimage.median_filter(cells, (4, 3), **edge),
}


@pytest.mark.parametrize("mode", ["reflect", "mirror", "nearest", "wrap", "constant"])
@pytest.mark.parametrize("arguments", FILTERS)
def test_agrees_with_scipy(tilewright, arguments, mode):
    cells = np.random.default_rng(2).standard_normal((23, 41), "f4")
    np.save("in.npy", cells)
    np.save("kernel.npy", KERNEL)
    name, *options = arguments.split()
    edge = ["--mode", mode, *(["--cval", "-1.5"] if mode == "constant" else [])]
    tilewright.json("raster", name, "in.npy", *options, *edge, "-o", "out.npy")
    assert_allclose(np.load("out.npy"), FILTERS[arguments](cells, mode=mode, cval=-1.5), rtol=1e-5, atol=2e-5)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["mean", "min", "max", "median"])
def test_nodata_is_skipped(tilewright, name):
    write("in.tif", hills(), *UTM, "-a_nodata", str(NODATA))
    tilewright.json("raster", name, "in.tif", "--size", "5", "-o", "out.tif")
    cells = read("in.tif")
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(cells, 2, "symmetric"), (5, 5))
    assert_allclose(read("out.tif"), getattr(np, "nan" + name)(windows, (2, 3)) + 0 * cells, rtol=1e-6)
    assert info("out.tif")["bands"][0]["noDataValue"] == NODATA


def test_a_row_is_filtered_along_itself(tilewright):
    np.save("in.npy", [3.0, 6.0, 9.0])
    tilewright.json("raster", "mean", "in.npy", "--mode", "constant", "-o", "out.npy")
    assert_allclose(np.load("out.npy"), [[3, 6, 5]])


def test_a_long_average_does_not_drift(tilewright):
    np.save("in.npy", np.linspace(1000, 2000, 3_000_000, dtype="f4").reshape(-1, 2))
    tilewright.json("raster", "resample", "in.npy", "--size", "1", "--method", "average", "-o", "out.npy")
    assert_allclose(np.load("out.npy"), [[1500]], rtol=1e-6)


def test_a_result_is_never_taken_for_nodata(tilewright):
    write("in.tif", np.array([[5, 5, 5, 0, 5, 5]]), "-ot", "Byte", "-a_nodata", "0")
    np.save("kernel.npy", [1, -1])
    tilewright.json("raster", "convolve", "in.tif", "--kernel", "kernel.npy", "-o", "out.tif")
    assert_allclose(read("out.tif"), [[0, 0, np.nan, np.nan, 0, 0]], atol=1e-30)


@pytest.mark.parametrize("mode", ["wrap", "reflect"])
def test_bands_of_a_tall_file_join_up(tilewright, mode):
    cells = np.random.default_rng(2).integers(0, 250, (4500, 2100))
    write("in.tif", cells, "-ot", "Byte", "-co", "TILED=YES")
    tilewright.json("raster", "max", "in.tif", "--size", "9,2", "--mode", mode, "-o", "out.tif", "--tiled")
    assert_array_equal(read("out.tif"), ndimage.maximum_filter(cells, (9, 2), mode=mode))
    assert info("out.tif")["bands"][0]["type"] == "Byte"


@pytest.mark.parametrize("size", [(40, 53), (230, 301)])
@pytest.mark.parametrize("method", ["nearest", "bilinear", "cubic", "average"])
def test_resampling_agrees_with_gdal(tilewright, method, size):
    write("in.tif", np.abs(hills()), *UTM)
    gdal("gdal_translate", "-r", method, "-outsize", str(size[1]), str(size[0]), "in.tif", "theirs.tif")
    tilewright.json(
        "raster", "resample", "in.tif", "--method", method, "--size", f"{size[0]},{size[1]}", "-o", "ours.tif"
    )
    assert_allclose(read("ours.tif"), read("theirs.tif"), rtol=1e-5, atol=0.01)
    assert placement("ours.tif") == placement("in.tif")


@pytest.mark.parametrize("corners", [UTM[3:], ["500000", "4000030", "501310", "4001000"]])
def test_resampling_keeps_the_extent_of_points(tilewright, corners):
    write("in.tif", hills(), *UTM[:3], *corners, "-mo", "AREA_OR_POINT=Point")
    tilewright.json("raster", "resample", "in.tif", "--resolution", "25", "-o", "out.tif")
    assert placement("out.tif") == placement("in.tif") and info("out.tif")["size"] == [52, 39]
