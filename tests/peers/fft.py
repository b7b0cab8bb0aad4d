"""Time the peers of fft on normal f32, and print milliseconds by name as JSON.

On a GPU they are cuFFT through PyTorch and through CuPy, and the faster counts. On the CPU it is SciPy on
every core. A filter's spectrum and a window are made beforehand.
"""

import argparse
import importlib
import json
import math
from collections.abc import Callable
from typing import Any

from timing import Call, median_ms


def pipeline(kind: str, fft: Any, signals: Any, power: Callable[[Any], Any]) -> Call:
    """The first signal stands for a window, or for a filter's spectrum with the inverse's scale in it."""
    if kind == "power":
        return lambda: power(fft.rfft(signals * signals[0]))
    if kind == "convolve":
        return lambda: fft.ifft(fft.fft(signals) * signals[0], norm="forward")
    return lambda: getattr(fft, kind)(signals)


def fused_power(cupy: Any) -> Callable[[Any], Any]:
    """The squared sizes of either library's bins, in one kernel."""
    kernel = cupy.ElementwiseKernel("complex64 bin", "float32 power", "power = norm(bin)")
    return lambda bins: kernel(bins if isinstance(bins, cupy.ndarray) else cupy.from_dlpack(bins))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("device", choices=["cuda", "cpu"])
    parser.add_argument("jobs", type=json.loads, help="for each name, its kind and its input's shape")
    arguments = parser.parse_args()
    gpu = arguments.device == "cuda"
    arrays = importlib.import_module("cupy" if gpu else "numpy")
    figures = {}
    for name, (kind, shape) in arguments.jobs.items():
        real = kind in ("rfft", "rfft2", "power")
        words = arrays.random.default_rng(1).standard_normal(
            math.prod(shape) * (1 if real else 2), dtype="float32"
        )
        signals = (words if real else words.view("complex64")).reshape(shape)
        if gpu:
            torch = importlib.import_module("torch")
            tensor = torch.from_dlpack(signals)
            power = fused_power(arrays)
            calls = [
                pipeline(kind, torch.fft, tensor, power),
                pipeline(kind, arrays.fft, signals, power),
            ]
            figures[name] = min(median_ms(call, arrays) for call in calls)
        else:
            fft = importlib.import_module("scipy.fft")
            with fft.set_workers(-1):
                figures[name] = median_ms(pipeline(kind, fft, signals, lambda bins: abs(bins) ** 2), arrays)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
