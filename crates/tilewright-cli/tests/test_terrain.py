"""Terrain measures, against gdaldem."""

from pathlib import Path

import numpy as np
import pytest
from gdal_tools import NODATA, UTM, gdal, hills, info, placement, read, write
from numpy.testing import assert_allclose, assert_array_equal

TOLERANCES = {"slope": 1e-3, "aspect": 0.01, "hillshade": 1, "tri": 1e-3, "tpi": 1e-3, "roughness": 0}
OPTIONS = [
    *[(measure, "", "") for measure in TOLERANCES],
    *[(measure, "-compute_edges", "--compute-edges") for measure in TOLERANCES],
    ("slope", "-p -s 2 -alg ZevenbergenThorne", "--percent --scale 2 --algorithm zevenbergen-thorne"),
    ("aspect", "-trigonometric -zero_for_flat", "--trigonometric --zero-for-flat"),
    ("hillshade", "-az 100 -alt 20 -z 3", "--azimuth 100 --altitude 20 --z-factor 3"),
    ("hillshade", "-combined", "--combined"),
    ("hillshade", "-multidirectional", "--multidirectional"),
    ("tri", "-alg Wilson", "--algorithm wilson"),
]


@pytest.mark.parametrize(("measure", "theirs", "ours"), OPTIONS)
def test_agrees_with_gdaldem(tilewright, measure, theirs, ours):
    write("in.tif", hills(), *UTM, "-a_nodata", str(NODATA))
    gdal("gdaldem", measure, "-q", "in.tif", "theirs.tif", *theirs.split())
    for backend in ("cpu", "wgpu"):
        tilewright.json("raster", measure, "in.tif", "-o", "ours.tif", *ours.split(), "--backend", backend)
        assert_allclose(read("ours.tif"), read("theirs.tif"), rtol=0, atol=TOLERANCES[measure])
    assert placement("ours.tif") == placement("theirs.tif")
    bands = [info(name)["bands"][0] for name in ("ours.tif", "theirs.tif")]
    assert len({(band["type"], band.get("noDataValue")) for band in bands}) == 1


def test_several_outputs_from_one_pass(tilewright):
    write("in.tif", hills(), *UTM, "-a_nodata", str(NODATA))
    tilewright.json("raster", "tpi,hillshade,slope", "in.tif", "-o", "a.tif", "-o", "b.png", "-o", "c.npy")
    for measure, cells in [("tpi", read("a.tif")), ("hillshade", read("b.png")), ("slope", np.load("c.npy"))]:
        tilewright.json("raster", measure, "in.tif", "-o", "one.tif")
        assert_array_equal(cells, read("one.tif"))


def test_a_picture_spans_its_values(tilewright):
    np.save("in.npy", [[-3, 1, np.nan, 5]])
    tilewright.json("raster", "mean", "in.npy", "--size", "1", "-o", "out.png")
    assert_array_equal(read("out.png"), [[1, 128, np.nan, 255]])


@pytest.mark.parametrize(
    ("system", "radius"), [("EPSG:4326", 6378137), ("+proj=longlat +R=1737400", 1737400)]
)
def test_degrees_are_scaled_row_by_row(tilewright, system, radius):
    write(
        "in.tif",
        np.tile(500.0 * np.arange(5), (170, 1)),
        "-a_srs",
        system,
        "-a_ullr",
        "0",
        "85",
        "0.5",
        "-85",
    )
    tilewright.json("raster", "slope", "in.tif", "--percent", "-o", "out.tif")
    widths = np.radians(0.1) * radius * np.cos(np.radians(83.5 - np.arange(168)))
    assert_allclose(read("out.tif")[1:-1, 2], 100 * 500 / widths, rtol=1e-5)


@pytest.mark.parametrize("version", ["1.0", "1.1"])
@pytest.mark.parametrize(
    ("system", "percent"), [("26916+6360", 30.48), ("2263+5703", 328.083), ("2263+6360", 100)]
)
def test_heights_in_another_unit(tilewright, system, percent, version):
    placed = [
        "-a_srs",
        f"EPSG:{system}",
        "-a_ullr",
        "0",
        "30",
        "30",
        "0",
        "-co",
        f"GEOTIFF_VERSION={version}",
    ]
    write("in.tif", np.tile(10 * np.arange(3), (3, 1)), *placed)
    tilewright.json("raster", "slope", "in.tif", "--percent", "-o", "out.tif")
    assert read("out.tif")[1, 1] == pytest.approx(percent, rel=1e-5)


def test_south_up(tilewright):
    flipped = np.array([[9, 18, 26], [11, 15, 20], [10, 12, 17]])
    write("in.tif", flipped, "-a_srs", "EPSG:32633", "-a_ullr", "0", "100", "30", "130")
    tilewright.json("raster", "aspect", "in.tif", "-o", "out.tif")
    assert read("out.tif")[1, 1] == pytest.approx(295.46335) and placement("out.tif") == placement("in.tif")


def test_an_array_has_no_cell_size(tilewright):
    np.save("in.npy", np.tile(10 * np.arange(3), (3, 1)))
    assert any(
        "taken as 1" in note for note in tilewright.json("raster", "slope", "in.npy", "-o", "a.npy")["notes"]
    )
    tilewright.json("raster", "slope", "in.npy", "--cell-size", "10", "-o", "a.npy")
    assert np.load("a.npy")[1, 1] == pytest.approx(45) and np.isnan(np.load("a.npy")).sum() == 8


def test_a_world_file_is_not_passed_over(tilewright):
    write("in.tif", hills(), *UTM, "-co", "PROFILE=BASELINE", "-co", "TFW=YES")
    done = tilewright.run("raster", "slope", "in.tif", "-o", "out.tif")
    assert done.returncode == 2 and "in.tfw" in done.stderr and not Path("out.tif").exists()
