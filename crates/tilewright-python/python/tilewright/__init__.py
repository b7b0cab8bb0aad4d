"""Tilewright fits GPU work to any device.

Each job takes NumPy arrays, or those of PyTorch, CuPy or JAX on a CUDA device, and answers in kind. It runs
on CUDA, wgpu or the CPU, as its `backend` says, and `last_report` tells what really ran.
"""

from ._compare import Comparer, Field, Scored, compare
from ._core import VERSION as __version__
from ._core import DeviceError, DeviceLostError, Error, RefusedError, UnavailableError
from ._encode import Encoded, Encoder, Status, encode
from ._engine import Device, Engine, devices, plan
from ._fft import (
    Transformer,
    convolve,
    correlate,
    fft,
    fft2,
    ifft,
    ifft2,
    irfft,
    irfft2,
    rfft,
    rfft2,
    spectrogram,
)
from ._link import Linked, link
from ._progress import progress
from ._raster import RasterOptions, raster
from ._report import Plan, Report, last_report
from ._route import Routed, Router, route
from ._stats import Stats, stats

__all__ = [
    "Comparer", "Device", "DeviceError", "DeviceLostError", "Encoded", "Encoder", "Engine", "Error", "Field",
    "Linked", "Plan", "RasterOptions", "RefusedError", "Report", "Routed", "Router", "Scored", "Stats",
    "Status", "Transformer", "UnavailableError", "__version__", "compare", "convolve", "correlate",
    "devices", "encode", "fft", "fft2", "ifft", "ifft2", "irfft", "irfft2", "last_report", "link", "plan",
    "progress", "raster", "rfft", "rfft2", "route", "spectrogram", "stats",
]  # fmt: skip
