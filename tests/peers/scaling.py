"""Run each command on the CPU at a usual size and at ten times that, and print the cost of both as JSON.

A row is a name, the growth in time that the job needs, CPU seconds at each size, and peak megabytes at each.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from gdaldem import make as make_geotiff

# A child's peak starts at its parent's size, so the command is started by a process that holds nothing.
LAUNCHER = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
sys.exit(status != 0)
"""
SIGNAL = 3 << 21

Arguments = list[str | Path]


def normal(path: Path, *shape: int) -> Path:
    np.save(path, np.random.default_rng(list(path.name.encode())).standard_normal(shape, np.float32))
    return path


def people(path: Path, count: int) -> Path:
    """A tenth are recorded twice, with a slip. A postcode has about 20 records at any count."""
    rng, fresh = np.random.default_rng(1), count - count // 10

    def words(distinct: int, letters: int) -> list[str]:
        pool = rng.integers(97, 123, (distinct, letters), np.uint8).view(f"S{letters}").ravel().astype(str)
        return list(map(str, rng.choice(pool, fresh)))

    born = (np.datetime64("1940-01-01") + rng.integers(0, 25000, fresh)).astype(str)
    postcodes = [f"Z{code:06}" for code in rng.integers(0, count // 20, fresh)]
    columns = [words(2000, 6), words(count // 4, 8), words(count, 12), list(map(str, born)), postcodes]
    rows = [list(row) for row in zip(*columns, strict=True)]
    for n in range(count - fresh):
        rows.append([value[:-1] if column == n % 3 else value for column, value in enumerate(rows[n])])
    lines = (f"p{n},{','.join(row)}\n" for n, row in enumerate(rows))
    path.write_text("id,name,surname,street,born,postcode\n" + "".join(lines))
    return path


def route(folder: Path, rows: int, items: int) -> Arguments:
    arrays = normal(folder / "rows.npy", rows, 128), normal(folder / "items.npy", items, 128)
    return ["route", *arrays, "--top", "10", "-o", folder / "out.npz"]


def link(folder: Path, records: int, *options: str) -> Arguments:
    return ["link", people(folder / "in.csv", records), "--id", "id", *options, "-o", folder / "out.csv"]


def encode(folder: Path, rows: int) -> Arguments:
    """Rows near a circle of order 2."""
    rng, decoder = np.random.default_rng(1), normal(folder / "decoder.npy", 5, 8)
    angle = rng.random(rows, np.float32) * np.float32(2 * np.pi)
    basis = [np.ones_like(angle), *(wave(k * angle) for k in (1, 2) for wave in (np.sin, np.cos))]
    near = np.column_stack(basis) @ np.load(decoder) + rng.standard_normal((rows, 8), np.float32) / 20
    np.save(folder / "rows.npy", near)
    return [
        "encode",
        folder / "rows.npy",
        "--decoder",
        decoder,
        "--family",
        "circle",
        "-o",
        folder / "out.npz",
    ]


def hillshade(folder: Path, cells: int) -> Arguments:
    layout = ["-ot", "Int16", "-co", "COMPRESS=LZW", "-co", "PREDICTOR=2"]
    return ["raster", "hillshade", make_geotiff(folder, math.isqrt(cells), layout), "-o", folder / "out.tif"]


def median(folder: Path, cells: int) -> Arguments:
    grid = normal(folder / "in.npy", math.isqrt(cells), math.isqrt(cells))
    return ["raster", "median", grid, "--size", "5", "-o", folder / "out.npy"]


def samples(path: Path, *shape: int) -> Path:
    """Bytes, which keep the file small beside the work."""
    np.save(path, np.random.default_rng(1).integers(0, 256, shape, np.uint8))
    return path


def stats(folder: Path, cells: int) -> Arguments:
    return ["stats", samples(folder / "in.npy", math.isqrt(cells), math.isqrt(cells)), "--bins", "256"]


def fft(folder: Path, signals: int, length: int, *options: str) -> Arguments:
    return ["fft", samples(folder / "in.npy", signals, length), *options, "-o", folder / "out.npy"]


# The growth that each job needs, and what makes its inputs and arguments at 1 or 10 times the usual size.
JOBS: dict[str, tuple[float, Callable[[Path, int], Arguments]]] = {
    "route, rows": (10, lambda folder, times: route(folder, 5000 * times, 20000)),
    "route, items": (10, lambda folder, times: route(folder, 5000, 20000 * times)),
    "link, blocked": (10, lambda folder, times: link(folder, 20000 * times, "--block", "postcode")),
    "link, all pairs": (100, lambda folder, times: link(folder, 6000 * times)),
    "encode": (10, lambda folder, times: encode(folder, 1_200_000 * times)),
    "raster hillshade, GeoTIFF": (10, lambda folder, times: hillshade(folder, 20_000_000 * times)),
    "raster median, .npy": (10, lambda folder, times: median(folder, 14_000_000 * times)),
    "stats": (10, lambda folder, times: stats(folder, 80_000_000 * times)),
    "fft, signals": (10, lambda folder, times: fft(folder, 20000 * times, 1009, "--real")),
    "fft, length": (10 * math.log(10 * SIGNAL, SIGNAL), lambda folder, times: fft(folder, 1, SIGNAL * times)),
}


def cost(command: str, arguments: Arguments) -> tuple[float, float]:
    """Its CPU seconds, and the most megabytes that it held, with the pages of mapped files."""
    launch: Arguments = [sys.executable, "-I", "-S", "-c", LAUNCHER, command, *arguments, "--backend", "cpu"]
    done = subprocess.run(launch, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{arguments[0]} failed: {done.stderr}")
    seconds, megabytes = map(float, done.stdout.split())
    return seconds, megabytes


def least_cost(folder: Path, command: str, name: str, times: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        arguments = JOBS[name][1](Path(scratch), times)
        return min(cost(command, arguments) for _ in range(3 if times == 1 else 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("command")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    figures = []
    for name, (growth, _) in JOBS.items():
        usual, tenfold = (least_cost(arguments.folder, arguments.command, name, times) for times in (1, 10))
        figures.append((name, round(growth, 1), usual[0], tenfold[0], usual[1], tenfold[1]))
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
