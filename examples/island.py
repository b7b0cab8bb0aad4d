"""Make up an island, and draw its hillshade. This needs the tilewright command and numpy."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

SIZE = (360, 900)


def noise(rng: np.random.Generator, low: float, high: float) -> NDArray[np.float64]:
    """Random waves with from `low` to `high` cycles in a cell, at unit spread."""
    frequency = np.hypot(np.fft.fftfreq(SIZE[0])[:, None], np.fft.rfftfreq(SIZE[1]))
    band = (frequency > low) & (frequency <= high)
    waves = np.fft.irfft2(np.fft.rfft2(rng.standard_normal(SIZE)) * band, SIZE)
    return np.asarray(waves / waves.std())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", default="tilewright")
    parser.add_argument("--picture", default="hillshade.png")
    arguments = parser.parse_args()
    rng, (y, x) = np.random.default_rng(4), np.ogrid[: SIZE[0], : SIZE[1]]
    land = 1 - np.hypot(y / SIZE[0] - 0.5, x / SIZE[1] - 0.5) / 0.42 + 0.09 * noise(rng, 0, 0.008)
    # Each octave is folded into ridges, which are sharper inland.
    ridges = sum(
        -np.abs(noise(rng, 0.003 * 2**octave, 0.006 * 2**octave)) / 2.2**octave for octave in range(6)
    )
    heights = 900 * land + 260 * ridges * np.clip(land + 0.2, 0, 1)
    with tempfile.TemporaryDirectory() as folder:
        island = Path(folder) / "island.npy"
        np.save(island, np.where(heights > 0, heights, np.nan).astype(np.float32))
        options = ["--cell-size", "30", "--compute-edges", "-o", arguments.picture]
        subprocess.run([arguments.command, "raster", "hillshade", island, *options], check=True)


if __name__ == "__main__":
    main()
