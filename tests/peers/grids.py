"""Time the peers of raster and reduce on a square of normal f32, and print milliseconds by name as JSON.

On a GPU they are CuPy and PyTorch, timed by device events; on the CPU, SciPy and NumPy. None skips nodata.
"""

import argparse
import importlib
import json
from typing import Any

from timing import Call, median_ms


def filter_call(name: str, grid: Any, arrays: Any, ndimage: Any) -> Call | None:
    kind, _, size = name.partition(" ")
    if "×" not in size:
        return None
    side, out = int(size.partition("×")[0]), arrays.empty_like(grid)
    weights = arrays.ascontiguousarray(grid[:side, :side])
    calls: dict[str, Call] = {
        "convolve": lambda: ndimage.convolve(grid, weights, output=out),
        "gaussian": lambda: ndimage.gaussian_filter(grid, (side - 1) / 8, output=out),
        "mean": lambda: ndimage.uniform_filter(grid, side, output=out),
        "max": lambda: ndimage.maximum_filter(grid, side, output=out),
        "median": lambda: ndimage.median_filter(grid, side, output=out),
    }
    return calls[kind]


def reduce_call(name: str, grid: Any, gpu: bool) -> Call | None:
    if name == "sum":
        # CuPy hands a plain sum to CUB.
        return lambda: grid.sum()
    if name not in ("stats", "histogram"):
        return None
    if gpu:
        torch = importlib.import_module("torch")
        tensor = torch.from_dlpack(grid)
        if name == "stats":
            return lambda: (torch.aminmax(tensor), torch.var_mean(tensor))
        return lambda: torch.histc(tensor, 256, -4, 4)
    numpy = importlib.import_module("numpy")
    if name == "stats":
        return lambda: [each(grid) for each in (numpy.nanmin, numpy.nanmax, numpy.nanmean, numpy.nanvar)]
    return lambda: numpy.histogram(grid, 256, (-4, 4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("device", choices=["cuda", "cpu"])
    parser.add_argument("side", type=int)
    parser.add_argument("names", nargs="*")
    arguments = parser.parse_args()
    gpu = arguments.device == "cuda"
    modules = ("cupy", "cupyx.scipy.ndimage") if gpu else ("numpy", "scipy.ndimage")
    arrays, ndimage = map(importlib.import_module, modules)
    grid = arrays.random.default_rng(1).standard_normal((arguments.side,) * 2, dtype="float32")
    target = arrays.empty_like(grid)
    figures = {"copy": median_ms(lambda: arrays.copyto(target, grid), arrays)}
    for name in arguments.names:
        if call := filter_call(name, grid, arrays, ndimage) or reduce_call(name, grid, gpu):
            figures[name] = median_ms(call, arrays)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
