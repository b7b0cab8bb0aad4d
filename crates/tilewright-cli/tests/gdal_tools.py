"""GeoTIFFs made and read by GDAL's own commands."""

import json
import subprocess
from pathlib import Path

import numpy as np

NODATA = -9999
UTM = ["-a_srs", "EPSG:32633", "-a_ullr", "500000", "4001000", "501310", "4000030"]


def gdal(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def hills():
    """97 × 131 cells with a flat lake and some holes."""
    rng, (y, x) = np.random.default_rng(3), np.mgrid[:97, :131]
    cells = np.maximum(300 + 80 * np.sin(x / 9) * np.cos(y / 14) + rng.random(x.shape), 250).astype("f4")
    cells[rng.random(x.shape) < 0.01] = cells[40:50, :9] = NODATA
    return cells


def write(path, cells, *options):
    """`cells` is one band or several."""
    bands = np.asarray(cells, "<f8").reshape(-1, *cells.shape[-2:])
    bands.tofile("source.bin")
    size = f"bands = {len(bands)}\nlines = {bands.shape[1]}\nsamples = {bands.shape[2]}"
    Path("source.hdr").write_text(f"ENVI\n{size}\ndata type = 5\nbyte order = 0\ninterleave = bsq\n")
    kind = [] if "-ot" in options else ["-ot", "Float32"]
    gdal("gdal_translate", "-q", *kind, *options, "source.bin", path)


def info(path):
    return json.loads(gdal("gdalinfo", "-json", path))


def read(path):
    """The first band, with NaN for nodata."""
    gdal(
        "gdal_translate",
        "-q",
        "-b",
        "1",
        "-of",
        "ENVI",
        "-ot",
        "Float64",
        "-a_nodata",
        "none",
        path,
        "read.bin",
    )
    about = info(path)
    cells = np.fromfile("read.bin").reshape(about["size"][::-1])
    return np.where(cells == float(about["bands"][0].get("noDataValue", "nan")), np.nan, cells)


def placement(path):
    about = info(path)
    return about["cornerCoordinates"], about.get("coordinateSystem"), about["metadata"].get("")


def creation(*options):
    return [word for option in options for word in ("-co", option)]
