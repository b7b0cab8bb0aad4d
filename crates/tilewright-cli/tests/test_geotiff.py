"""The GeoTIFFs that are read and written, and those that are refused."""

import os
import struct
from pathlib import Path

import numpy as np
import pytest
from gdal_tools import NODATA, UTM, creation, gdal, hills, info, placement, read, write
from numpy.testing import assert_array_equal

COPY = ["raster", "resample", "--factor", "1"]
TILES = ["TILED=YES", "BLOCKXSIZE=32", "BLOCKYSIZE=48"]
LAYOUTS = [
    ("Float32", ["BLOCKYSIZE=1000"]),
    ("Float32", ["COMPRESS=ZSTD", "PREDICTOR=3", "BIGTIFF=YES", *TILES]),
    ("Float32", ["COMPRESS=LERC", *TILES]),
    ("Float64", ["ENDIANNESS=BIG"]),
    ("Float64", ["COMPRESS=DEFLATE", "PREDICTOR=3", "INTERLEAVE=BAND", *TILES]),
    ("Int16", ["COMPRESS=LZW", "PREDICTOR=2", "ENDIANNESS=BIG"]),
    ("Int32", ["COMPRESS=PACKBITS"]),
    ("UInt16", ["INTERLEAVE=BAND"]),
    ("UInt16", ["NBITS=12"]),
    ("UInt32", ["COMPRESS=DEFLATE", "PREDICTOR=2", "BIGTIFF=YES", "ENDIANNESS=BIG"]),
    ("Byte", ["PHOTOMETRIC=RGB", *TILES]),
    ("Byte", ["PHOTOMETRIC=MINISWHITE"]),
]


@pytest.mark.parametrize(("kind", "layout"), LAYOUTS)
def test_reads_a_band(tilewright, kind, layout):
    bands = np.random.default_rng(1).integers(0, 200, (4, 97, 131))
    write("in.tif", bands, *UTM, "-ot", kind, "-a_nodata", "7", *creation(*layout))
    tilewright.json(*COPY, "in.tif", "--band", "4", "-o", "out.npy")
    assert_array_equal(np.load("out.npy"), np.where(bands[3] == 7, np.nan, bands[3]))


@pytest.mark.parametrize("layout", [[], TILES])
def test_blocks_that_are_left_out_are_nodata(tilewright, layout):
    cells = hills()
    cells[:60] = NODATA
    write("in.tif", cells, "-a_nodata", str(NODATA), *creation("SPARSE_OK=YES", *layout))
    write("full.tif", cells, "-a_nodata", str(NODATA), *creation(*layout))
    assert os.path.getsize("in.tif") < os.path.getsize("full.tif")
    assert tilewright.json("stats", "in.tif")["missing"] == (cells == NODATA).sum()


@pytest.mark.parametrize("nodata", ["nan", "-3.4028234663852886e+38", "-1.7976931348623157e+308", "0"])
def test_nodata_carries_through(tilewright, nodata):
    write(
        "in.tif",
        np.where(hills() == NODATA, float(nodata), hills().astype("f8")),
        "-ot",
        "Float64",
        "-a_nodata",
        nodata,
    )
    tilewright.json("raster", "gaussian", "in.tif", "-o", "out.tif")
    assert tilewright.json("stats", "out.tif")["missing"] == (hills() == NODATA).sum()
    assert "noDataValue" in info("out.tif")["bands"][0]


def test_blocks_that_are_left_out_are_zero_without_nodata(tilewright):
    write("in.tif", np.zeros((97, 131)), *creation("SPARSE_OK=YES"))
    assert tilewright.json("stats", "in.tif", "--nodata", "-9999")["count"] == 97 * 131


@pytest.mark.parametrize(
    ("kind", "nodata", "cells"),
    [
        ("i4", "2147483647", [2147483647, 2147483600]),
        ("f8", "1e-50", [1e-50, 0]),
        ("f4", "-3.4e38", [-3.4028235e38, -1e38]),
    ],
)
def test_nodata_is_told_from_its_neighbours(tilewright, kind, nodata, cells):
    np.save("in.npy", np.array(cells, kind))
    found = tilewright.json("stats", "in.npy", "--nodata", nodata)
    assert (found["missing"], found["argmin"]) == (1, 1)


def test_text_that_is_not_utf8_carries_through(tilewright):
    patched(b"UTM zone", b"UTM z\xf6ne")()
    tilewright.json("raster", "slope", "in.tif", "-o", "out.tif")
    assert info("out.tif")["stac"]["proj:epsg"] == 32633


def test_the_statistics_of_an_old_output_go_with_it(tilewright):
    write("in.tif", hills(), *UTM)
    tilewright.json("raster", "slope", "in.tif", "-o", "out.tif")
    gdal("gdalinfo", "-stats", "out.tif")
    assert "maximum" in info("out.tif")["bands"][0]
    tilewright.json("raster", "aspect", "in.tif", "-o", "out.tif")
    assert "maximum" not in info("out.tif")["bands"][0]


@pytest.mark.parametrize("kind", ["Float32", "Int16"])
@pytest.mark.parametrize("packing", ["none --tiled", "deflate", "lzw --tiled", "zstd"])
def test_gdal_reads_what_is_written(tilewright, kind, packing):
    meaning = ["-a_nodata", str(NODATA), "-a_scale", "0.5", "-a_offset", "3"]
    write("in.tif", np.tile(hills(), (3, 3)), *UTM, "-ot", kind, *meaning)
    tilewright.json(*COPY, "in.tif", "-o", "out.tif", "--compress", *packing.split())
    assert_array_equal(read("out.tif"), read("in.tif"))
    band = info("out.tif")["bands"][0]
    assert (band["type"], band["scale"], band["offset"]) == (kind, 0.5, 3)
    assert placement("out.tif") == placement("in.tif")


def cut(keep, *layout):
    def make():
        write("in.tif", hills(), *UTM, *creation(*layout))
        os.truncate("in.tif", keep if keep >= 0 else os.path.getsize("in.tif") + keep)

    return make


def patched(old, new, *options):
    def make():
        write("in.tif", hills(), *UTM, *options)
        data = Path("in.tif").read_bytes()
        assert old in data
        Path("in.tif").write_bytes(data.replace(old, new))

    return make


def scrambled():
    write("in.tif", hills(), *UTM, *creation("COMPRESS=DEFLATE"))
    Path("in.tif").write_bytes(Path("in.tif").read_bytes()[:-3000] + bytes(range(250)) * 12)


def entry(tag, value, kind=3):
    return struct.pack("<HHII", tag, kind, 1, value)


FAULTS = [
    (cut(0), "empty"),
    (cut(5), "cut short"),
    (cut(60), "cut short"),
    (cut(-1), "cut short"),
    (cut(-9000, "COMPRESS=LZW", *TILES), "cut short"),
    (lambda: write("in.tif", hills(), *creation("NBITS=16")), "bits per sample: 16"),
    (lambda: write("in.tif", hills(), *creation("COMPRESS=LERC", "ENDIANNESS=BIG")), "LERC"),
    (patched(entry(256, 131), entry(256, 2**26, 4), *creation("COMPRESS=DEFLATE")), "damaged"),
    (scrambled, "decompression failed"),
    (lambda: Path("in.tif").write_text("x,y,z\n" * 9), "not a TIFF"),
    (lambda: write("in.tif", hills(), "-ot", "CFloat32"), "format"),
    (patched(entry(259, 1), entry(259, 34925)), "unsupported compression"),
    (patched(entry(256, 131), entry(256, 2**29, 4)), "damaged"),
    (patched(entry(257, 97), entry(257, 2**31, 4)), "damaged"),
    (patched(struct.pack("<2d", 10, 10), struct.pack("<2d", 0, 10)), "cell size is 0"),
    (patched(b"-9999\0", b"none!\0", "-a_nodata", "-9999"), "nodata value"),
]


@pytest.mark.parametrize(("make", "cause"), FAULTS)
def test_a_bad_file_names_the_cause_and_keeps_the_old_output(tilewright, make, cause):
    make()
    Path("out.tif").write_text("old")
    before = sorted(os.listdir())
    done = tilewright.run("raster", "slope", "in.tif", "-o", "out.tif")
    assert done.returncode == 2 and "in.tif" in done.stderr and cause in done.stderr
    assert Path("out.tif").read_text() == "old" and sorted(os.listdir()) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("slope in.tif -o in.tif", "one of the inputs"),
        ("slope in.tif -o out.jpg", ".tif, .npy or .png"),
        ("slope in.tif -o out.tif --band 2", "no band 2"),
        ("slope in.tif -o out.tif --sigma 2", "--sigma"),
        ("slope in.tif -o out.tif --cell-size nan", "cell size is NaN"),
        ("slope,tri in.tif -o out.tif", "each of the 2"),
        ("slope,tri in.tif -o out.tif -o ./out.tif", "two outputs"),
        ("slope,mean in.tif -o out.tif -o more.tif", "only terrain"),
        ("blur in.tif -o out.tif", "gaussian"),
        ("convolve in.tif -o out.tif", "--kernel"),
        ("median in.tif -o out.tif --size 5000", "5000 × 5000"),
        ("resample in.tif -o out.tif --factor 1e30", "limit"),
        ("resample in.tif -o out.tif --size 0", "above 0"),
    ],
)
def test_bad_arguments(tilewright, arguments, cause):
    write("in.tif", hills(), *UTM)
    done = tilewright.run("raster", *arguments.split())
    assert done.returncode == 2 and cause in done.stderr and not Path("out.tif").exists()


@pytest.mark.parametrize("shape", [(0, 5), (10**13, 0)])
def test_an_empty_grid(tilewright, shape):
    np.save("in.npy", np.zeros(shape))
    assert tilewright.json("stats", "in.npy")["count"] == 0
    assert tilewright.json("raster", "slope", "in.npy", "-o", "out.npy", "--backend", "wgpu")["launches"] == 0
    assert np.load("out.npy").shape == shape
