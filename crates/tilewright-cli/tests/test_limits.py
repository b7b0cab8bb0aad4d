"""Each limit of size in the docs is refused just past it, by name, in little time and memory."""

import re
from pathlib import Path

import capped
import numpy as np
import pytest
from capped import MIB, refusal, tiff, zeros

ROUTE = "route x.npy d.npy -o out.npz --top"
ENCODE = "encode x.npy --decoder d.npy -o out.npz --family"
RASTER = "raster {} x.npy -o out.npy {}".format
FFT = "fft x.npy -o out.npy"
SMALL = {"x": (4, 4)}

# A command line, the shapes of its arrays, and the limit that they pass.
PAST = {
    "route: items": (f"{ROUTE} 1", {"x": (1, 1), "d": (2**31, 1)}, 2**31 - 1),
    "route: dim": (f"{ROUTE} 1", {"x": (9, 2**24 + 1), "d": (9, 2**24 + 1)}, 2**24),
    "route: K": (f"{ROUTE} {2**20 + 1}", {"x": (99, 1), "d": (9, 1)}, 2**20),
    "route: K among many items": (f"{ROUTE} {2**30 + 1}", {"x": (1, 1), "d": (2**30, 1)}, 2**30),
    "encode: coordinates": (f"{ENCODE} patch --dim 4 --order 1", {"x": (1, 8), "d": (5, 8)}, 3),
    "encode: harmonics": (f"{ENCODE} circle --order 17", {"x": (1, 8), "d": (35, 8)}, 16),
    "encode: harmonics of the decoder": (f"{ENCODE} circle", {"x": (1, 8), "d": (35, 8)}, 16),
    "encode: degree": (f"{ENCODE} patch --dim 1 --order 7", {"x": (1, 9), "d": (8, 9)}, 6),
    "encode: rows of a decoder": (f"{ENCODE} torus --dim 2 --order 6", {"x": (1, 8), "d": (169, 8)}, 128),
    "encode: width": (f"{ENCODE} circle", {"x": (9999, 2**16 + 1), "d": (999, 3, 2**16 + 1)}, 2**16),
    "encode: atoms": (f"{ENCODE} circle", {"x": (1, 64), "d": (2**22 + 1, 3, 64)}, 2**22),
    "encode: candidates": (f"{ENCODE} circle --candidates 65537", {"x": (1, 8), "d": (3, 8)}, 2**16),
    "raster: cells": (RASTER("resample", f"--size {2**24 + 1},{2**24}"), SMALL, 2**48),
    "raster: a row of the answer": (RASTER("resample", f"--size 1,{2**30 + 1}"), SMALL, 2**30),
    "raster: a GeoTIFF's side": (f"raster resample x.npy --size {2**31},1 -o out.tif", SMALL, 2**31),
    "raster: a PNG's side": (f"raster resample x.npy --size {2**31},1 -o out.png", SMALL, 2**31),
    "raster: a window's height": (RASTER("mean", "--size 8192,1"), SMALL, 8191),
    "raster: a window's width": (RASTER("max", "--size 1,8192"), SMALL, 8191),
    "raster: a Gaussian's side": (RASTER("gaussian", "--sigma 1024"), SMALL, 8191),
    "raster: a Gaussian of any size": (RASTER("gaussian", "--sigma 1e12"), SMALL, 8191),
    "raster: a kernel's side": (RASTER("convolve", "--kernel k.npy"), {**SMALL, "k": (1, 8192)}, 8191),
    "raster: a kernel's cells": (RASTER("convolve", "--kernel k.npy"), {**SMALL, "k": (1024, 1025)}, 2**20),
    "raster: a median's cells": (RASTER("median", "--size 1024,1025"), SMALL, 2**20),
    "stats: bins": (f"stats x.npy --bins {2**22 + 1}", {"x": (2**18, 2**18)}, 2**22),
    "stats: numbers printed": ("stats x.npy --axis 1", {"x": (2**26 // 9 + 1, 999)}, 2**26),
    "stats: counts printed": (f"stats x.npy --axis 0 --bins {2**16 - 8}", {"x": (2**26, 2**10)}, 2**26),
    "fft: a transform": (FFT, {"x": (2**28 + 1,)}, 2**28),
    "fft: a padded transform": (f"{FFT} --n {2**28 + 1}", SMALL, 2**28),
    "fft: a real inverse": (f"{FFT} --real --inverse", {"x": (2**27 + 2,)}, 2**28),
    "fft: columns": (f"{FFT} --2d", {"x": (2**28 + 1, 2)}, 2**28),
    "fft: a filter": (f"{FFT} --convolve h.npy", {**SMALL, "h": (2**28 + 1,)}, 2**28),
    "fft: a circular convolution": (
        f"{FFT} --convolve h.npy --mode circular",
        {"x": (2**28 + 1,), "h": (3,)},
        2**28,
    ),
    "fft: a window": (f"{FFT} --spectrogram {2**28 + 1}", {"x": (2**29,)}, 2**28),
    "fft: a window from a file": (
        f"{FFT} --spectrogram {2**28 + 1} --window w.npy",
        {"x": (2**29,), "w": (2**28 + 1,)},
        2**28,
    ),
    "fft: a hop": (f"{FFT} --spectrogram 4 --hop {2**28 + 1}", {"x": (2**29,)}, 2**28),
    "fft: a convolved signal": (f"{FFT} --convolve h.npy --n {2**48 + 1}", {**SMALL, "h": (3,)}, 2**48),
    "fft: a spectrogram's signal": (f"{FFT} --spectrogram 4 --n {2**48 + 1}", SMALL, 2**48),
    "fft: the words of a batch": (f"{FFT} --n {2**16}", {"x": (2**31 + 1, 1)}, 2**48),
    # No file system holds these.
    "raster: cells, planned": (f"plan raster slope --rows {2**24 + 1} --columns {2**24}", {}, 2**48),
    "stats: cells, planned": (f"plan stats --rows {2**24 + 1} --columns {2**24}", {}, 2**48),
}


@pytest.fixture(autouse=True)
def remove_arrays(tmp_path):
    """pytest keeps its folders, and a copy of one would fill in the holes."""
    yield
    for path in tmp_path.iterdir():
        path.unlink()


def numbers(message):
    """Those that it holds, written as 65536, 65,536, 2^16 or 4e12."""
    found = re.findall(r"(\d+(?:e\d+)?)(?:\^(\d+))?", re.sub(r"(?<=\d),(?=\d{3})", "", message))
    return {float(base) ** int(power or 1) for base, power in found}


@pytest.mark.parametrize("case", PAST)
def test_just_past_a_limit(tilewright, case):
    line, shapes, limit = PAST[case]
    for name, shape in shapes.items():
        zeros(f"{name}.npy", shape)
    message = refusal(tilewright, line)
    assert limit in numbers(message), message


AT = {
    "route: dim": (f"{ROUTE} 1", {"x": (1, 2**24), "d": (1, 2**24)}),
    "route: K": (f"{ROUTE} {2**20}", {"x": (1, 1), "d": (9, 1)}),
    "encode: coordinates and degree": (f"{ENCODE} patch --dim 3 --order 6", {"x": (1, 99), "d": (84, 99)}),
    "encode: harmonics": (f"{ENCODE} circle --order 16", {"x": (1, 40), "d": (33, 40)}),
    "encode: width and candidates": (
        f"{ENCODE} circle --candidates 65536",
        {"x": (1, 2**16), "d": (3, 2**16)},
    ),
    "raster: a window's side": (RASTER("mean", "--size 8191"), SMALL),
    "raster: a kernel's cells": (RASTER("convolve", "--kernel k.npy"), {**SMALL, "k": (1024, 1024)}),
    "raster: a median's cells": (RASTER("median", "--size 1024"), SMALL),
    "stats: bins": (f"stats x.npy --bins {2**22}", SMALL),
    "fft: a hop": (f"{FFT} --spectrogram 4 --hop {2**28}", SMALL),
}


@pytest.mark.parametrize("case", AT)
def test_at_a_limit(tilewright, case):
    line, shapes = AT[case]
    for name, shape in shapes.items():
        np.save(f"{name}.npy", np.random.default_rng(1).integers(-99, 100, shape, "i1"))
    done = capped.run(tilewright, line, seconds=20, memory=2000 * MIB)
    assert done.returncode == 0, done.stderr


def test_a_row_of_compressed_blocks(tilewright):
    sides = {capped.WIDTH: 2**15, capped.HEIGHT: 2**15 + 1}
    Path("in.tif").write_bytes(tiff({**sides, capped.COMPRESSION: 8}, bytes(8 * MIB)))
    for line in ["stats in.tif", "raster slope in.tif -o out.tif"]:
        message = refusal(tilewright, line)
        assert "in.tif" in message and "4 GiB" in message


LINK = "link in.csv --id id -o pairs.csv"


def write_table(columns):
    rows = enumerate(zip(*columns.values(), strict=True))
    lines = [["id", *columns], *([f"p{n}", *map(str, row)] for n, row in rows)]
    Path("in.csv").write_text("".join(",".join(line) + "\n" for line in lines))


def write_spec(measure, more=""):
    Path("spec.toml").write_text(f'[[field]]\ncolumn = "a"\nmeasure = "{measure}"\n{more}\n')


def fields(count):
    rng = np.random.default_rng(1)
    write_table({f"c{n}": rng.choice(["oak", "elm", "ash"], 20) for n in range(count)})


def levels(count):
    write_table({"a": ["oak", "elm", "ash"]})
    write_spec("levenshtein", f"thresholds = {list(range(count - 2))}")


def code_points(count):
    write_table({"a": ["oak", "elm", "x" * count]})
    write_spec("levenshtein")


def size(number):
    write_table({"a": [1, 2, number + 0.5]})
    write_spec("numeric")


@pytest.mark.parametrize(
    ("make", "most", "named"),
    [(fields, 64, 64), (levels, 15, 15), (code_points, 65535, 65535), (size, 4 * 10**12 - 1, 4 * 10**12)],
)
def test_link_at_a_limit_and_just_past_it(tilewright, make, most, named):
    line = LINK if make is fields else f"{LINK} --spec spec.toml"
    make(most + 1)
    message = refusal(tilewright, line)
    assert named in numbers(message), message
    make(most)
    done = capped.run(tilewright, line)
    assert done.returncode == 0, done.stderr


def test_too_many_pairs_to_return(tilewright):
    """Every pair passes a threshold of 0, and 14,143 records have just over 10^8."""
    write_table({"a": np.random.default_rng(1).choice(["oak", "elm", "ash"], 14143)})
    # The pairs up to the limit are held before it is met.
    message = refusal(tilewright, f"{LINK} --threshold 0", seconds=20, memory=2000 * MIB)
    assert 10**8 in numbers(message), message


WITHIN = {
    "route: the answer": (f"{ROUTE} {2**20}", {"x": (2**12, 1), "d": (9, 1)}),
    "route: the items": (f"{ROUTE} 1", {"x": (1, 64), "d": (2**22, 64)}),
    "encode: the atoms": (f"{ENCODE} circle", {"x": (1, 64), "d": (2**22, 3, 64)}),
    "raster: a row": (RASTER("slope", ""), {"x": (3, 2**28)}),
    "raster: the grid, for one cell": (
        RASTER("resample", "--size 1 --method average"),
        {"x": (2**14, 2**14)},
    ),
    "stats: a row": ("stats x.npy", {"x": (1, 2**28)}),
}


@pytest.mark.parametrize("case", WITHIN)
def test_within_the_limits_but_past_the_memory_is_no_crash(tilewright, case):
    line, shapes = WITHIN[case]
    for name, shape in shapes.items():
        zeros(f"{name}.npy", shape)
    done = capped.run(tilewright, line)
    assert done.returncode == 0 or (done.returncode in (1, 2) and "memory" in done.stderr), done.stderr
