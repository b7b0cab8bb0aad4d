"""Timing of a peer's call, by device events if `arrays` is CuPy."""

import statistics
import time
from collections.abc import Callable
from typing import Any

Call = Callable[[], Any]


def median_ms(call: Call, arrays: Any) -> float:
    """The median over a third of a second, after one call to warm up. A slower call is timed once."""

    def timed() -> float:
        if not hasattr(arrays, "cuda"):
            start = time.perf_counter()
            call()
            return 1e3 * (time.perf_counter() - start)
        start, end = arrays.cuda.Event(), arrays.cuda.Event()
        start.record()
        call()
        end.record()
        end.synchronize()
        return float(arrays.cuda.get_elapsed_time(start, end))

    first = timed()
    runs = [first] if first > 2000 and not hasattr(arrays, "cuda") else []
    while sum(runs) < 330:
        runs.append(timed())
    return statistics.median(runs)
