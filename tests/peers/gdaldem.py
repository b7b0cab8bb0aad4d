"""Time `tilewright raster` beside gdaldem from file to file, check that they agree, and print JSON.

Our time includes flushing the output to disk, which gdaldem does not do.
"""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

LAYOUTS = {
    "f32 strips": [],
    "f32 tiles, deflate": ["-co", "TILED=YES", "-co", "COMPRESS=DEFLATE", "-co", "PREDICTOR=3"],
    "i16 strips, LZW": ["-ot", "Int16", "-co", "COMPRESS=LZW", "-co", "PREDICTOR=2"],
}
TOLERANCES = {"hillshade": 1.0, "slope": 1e-3}


def make(folder: Path, side: int, layout: list[str]) -> Path:
    """Rough hills of 10 m cells, with a round patch of nodata."""
    rng, x = np.random.default_rng(1), np.arange(side, dtype=np.float32)
    with open(folder / "hills.bin", "wb") as raw:
        for y in range(side):
            row = 500 + 300 * np.sin(x / 90) * np.float32(np.cos(y / 140)) + rng.random(side, np.float32)
            row[np.hypot(x / side - 0.6, y / side - 0.3) < 0.15] = -9999
            raw.write(row.tobytes())
    header = f"ENVI\nsamples = {side}\nlines = {side}\nbands = 1\ndata type = 4\nbyte order = 0\n"
    (folder / "hills.hdr").write_text(header)
    placed = [
        "-a_srs",
        "EPSG:32633",
        "-a_nodata",
        "-9999",
        "-a_ullr",
        *map(str, [0, 10 * side, 10 * side, 0]),
    ]
    run(
        "gdal_translate",
        "-q",
        "-co",
        "BIGTIFF=IF_SAFER",
        *placed,
        *layout,
        folder / "hills.bin",
        folder / "in.tif",
    )
    (folder / "hills.bin").unlink()
    return folder / "in.tif"


def run(*command: str | Path) -> tuple[float, float]:
    """Its seconds, and the most megabytes that it held."""
    start, process = time.perf_counter(), subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def best(output: Path, runs: int, *command: str | Path) -> tuple[float, float]:
    def once() -> tuple[float, float]:
        output.unlink(missing_ok=True)
        os.sync()
        return run(*command, output)

    return min(once() for _ in range(runs))


def last_rows(path: Path, side: int) -> NDArray[np.float32]:
    window, raw = map(str, [0, side - 200, side, 200]), path.with_suffix(".bin")
    run("gdal_translate", "-q", "-of", "ENVI", "-ot", "Float32", "-srcwin", *window, path, raw)
    return np.fromfile(raw, np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("command")
    parser.add_argument("side", type=int)
    arguments = parser.parse_args()
    folder, side, figures = arguments.folder, arguments.side, []
    ours, theirs, runs = folder / "ours.tif", folder / "theirs.tif", 3 if side < 20000 else 1
    for name, layout in list(LAYOUTS.items())[:runs]:
        source = make(folder, side, layout)
        for measure, tolerance in TOLERANCES.items():
            seconds, megabytes = best(
                ours, runs, arguments.command, "raster", measure, source, "--backend", "cpu", "-o"
            )
            peer, _ = best(theirs, runs, "gdaldem", measure, "-q", source)
            if np.abs(last_rows(ours, side) - last_rows(theirs, side)).max() > tolerance:
                raise SystemExit(f"{measure} of {name} differs from gdaldem's")
            figures.append((f"{measure}, {name}", seconds, megabytes, peer))
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
