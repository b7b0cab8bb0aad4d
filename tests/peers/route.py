"""Time route's peers on the benchmark's inputs, and print one JSON list.

GPU peers are timed by device events with their inputs resident, already in their own dtype.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.integer[Any]]


@dataclass
class Timing:
    name: str
    note: str
    on_gpu: bool
    ms: float | None = None
    wrong_rows: float | None = None


def wrong_rows(found: Indices, exact: Indices) -> float:
    return float((np.sort(found, axis=1) != np.sort(exact, axis=1)).any(axis=1).mean())


def median_ms(timed: Callable[[], float]) -> float:
    """The median over a third of a second and at least three calls, as for our own times."""
    times: list[float] = []
    begin = time.perf_counter()
    while len(times) < 3 or time.perf_counter() - begin < 0.33:
        times.append(timed())
    return statistics.median(times)


def numpy_route(rows: Floats, items: Floats, top: int) -> tuple[Indices, Floats]:
    """matmul and argpartition, in batches of at most 1 GiB of scores."""
    batch = max(1, 2**28 // len(items))
    indices, values = [], []
    for start in range(0, len(rows), batch):
        scores = rows[start : start + batch] @ items.T
        best = np.argpartition(scores, -top, axis=1)[:, -top:]
        order = np.argsort(-np.take_along_axis(scores, best, axis=1), axis=1)
        indices.append(np.take_along_axis(best, order, axis=1))
        values.append(np.take_along_axis(scores, indices[-1], axis=1))
    return np.concatenate(indices), np.concatenate(values)


def cpu_peers(rows: Floats, items: Floats, exact: Indices) -> list[Timing]:
    top = exact.shape[1]
    wrong = wrong_rows(numpy_route(rows, items, top)[0], exact)
    return [
        Timing(
            "numpy f32",
            f"NumPy {np.__version__}",
            False,
            wall_ms(lambda: numpy_route(rows, items, top)),
            wrong,
        )
    ]


def wall_ms(call: Callable[[], Any]) -> float:
    def timed() -> float:
        start = time.perf_counter()
        call()
        return 1e3 * (time.perf_counter() - start)

    return median_ms(timed)


def our_package(rows: Any, items: Any, exact: Indices) -> list[Timing]:
    """Tilewright itself from PyTorch tensors, prepared and not, by the clock on the wall."""
    try:
        import tilewright
    except ImportError as error:
        return [Timing("ours, python", str(error), True)]
    top, router = exact.shape[1], tilewright.Router(items)
    calls: dict[str, Callable[[], Any]] = {
        "ours, python": lambda: router(rows, top),
        "ours, one call": lambda: tilewright.route(rows, items, top),
    }
    timings = []
    for name, call in calls.items():
        wrong = wrong_rows(call().indices.cpu().numpy(), exact)
        timings.append(
            Timing(name, f"from tensors, {tilewright.last_report().variant}", True, wall_ms(call), wrong)
        )
    return timings


def gpu_peers(rows: Floats, items: Floats, exact: Indices) -> list[Timing]:
    import torch

    top, card = exact.shape[1], torch.cuda.get_device_name()

    def measure(name: str, version: str, call: Callable[[], Any], right: Indices) -> Timing:
        def timed() -> float:
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            start.record()
            call()
            end.record()
            end.synchronize()
            return float(start.elapsed_time(end))

        wrong = wrong_rows(call()[1].cpu().numpy(), right)
        return Timing(name, f"{version} on {card}", True, median_ms(timed), wrong)

    def matmul_topk(x: Any, d: Any) -> Any:
        return (x @ d.T).topk(top)

    x, d = torch.from_numpy(rows).cuda(), torch.from_numpy(items).cuda()
    dtypes = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
    version = f"PyTorch {torch.__version__}"
    timings = [
        measure(f"torch {name}", version, partial(matmul_topk, x.to(dtype), d.to(dtype)), exact)
        for name, dtype in dtypes.items()
    ]
    timings += our_package(x, d, exact)
    try:
        import flashlib
    except ImportError as error:
        return [*timings, Timing("flashlib", str(error), True)]

    # FlashLib ranks by L2, which agrees with the dot product on items of unit norm.
    unit = torch.nn.functional.normalize(d, dim=1)
    right = matmul_topk(x, unit)[1].cpu().numpy()
    for name in ("f16", "bf16"):
        call = partial(flashlib.flash_knn, x.to(dtypes[name]), unit.to(dtypes[name]), top)
        timings.append(measure(f"flashlib {name}", f"FlashLib {flashlib.__version__}", call, right))
    return timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("dim", type=int)
    parser.add_argument("top", type=int)
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--cpu", action="store_true")
    arguments = parser.parse_args()
    rows, items = (
        np.fromfile(arguments.folder / name, np.float32).reshape(-1, arguments.dim)
        for name in ("rows.f32", "items.f32")
    )
    exact = np.fromfile(arguments.folder / "indices.u32", np.uint32).reshape(-1, arguments.top)
    exact = exact[:, : len(items)]
    timings = gpu_peers(rows, items, exact) if arguments.gpu else []
    timings += cpu_peers(rows, items, exact) if arguments.cpu else []
    print(json.dumps([asdict(timing) for timing in timings]))


if __name__ == "__main__":
    main()
