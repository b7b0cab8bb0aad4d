"""Where jobs run."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

from . import _core
from ._arrays import NUMPY, Array
from ._options import as_keywords, count, words
from ._report import Plan, plan_of

# NVIDIA's packages share one namespace package, which may have a folder on any entry of the path.
_core.offer_toolkit([os.path.abspath(os.path.join(folder, "nvidia")) for folder in sys.path])
# Without a desktop session, Mesa's device-selection layer prints an error that means nothing.
if sys.platform == "linux" and "XDG_RUNTIME_DIR" not in os.environ:
    os.environ.setdefault("NODEVICE_SELECT", "1")


@dataclass(frozen=True)
class Engine:
    """A backend with its settings, for any job's `backend`. It is opened when it is first used, and equal
    engines of one process share it."""

    backend: str = "auto"
    """`auto` tries CUDA, a hardware wgpu adapter, then the CPU, and keeps small jobs on the CPU. `cuda`,
    `wgpu` or `cpu` runs the job or raises."""
    device: int | None = None
    """The number of a GPU among `devices()`; by default that of the arrays, or else the first."""
    memory: int | str | None = None
    """The most memory to allocate, in bytes or as in `"64MiB"`."""
    profile: str | os.PathLike[str] | None = None
    """A device whose limits the GPU keeps to: a built-in name, or a .toml file."""

    @cached_property
    def _words(self) -> tuple[str, ...]:
        return words({"backend": self.backend, "memory": self.memory, "profile": self.profile})


Backend: TypeAlias = str | Engine
_opened: dict[tuple[int, Backend, int], _core.Engine] = {}


def settled(backend: Backend) -> Engine:
    return backend if isinstance(backend, Engine) else Engine(backend)


def beside(backend: Backend, device: int | None) -> Backend:
    """The backend on the CUDA `device` that some arrays are on, unless it names another."""
    if not device or settled(backend).device is not None:
        return backend
    return replace(settled(backend), device=device)


def opened(backend: Backend, device: int | None = None) -> _core.Engine:
    """The open backend, for arrays on this CUDA `device`."""
    key = (os.getpid(), backend, device or 0)
    if key not in _opened:
        engine = settled(backend)
        number = key[2] if engine.device is None else count(engine.device, "device")
        shared = (key[0], replace(engine, device=number), number)
        if shared not in _opened:
            with as_keywords():
                _opened.setdefault(shared, _core.Engine(engine._words, number))
        _opened[key] = _opened[shared]
    return _opened[key]


@dataclass(frozen=True)
class Device:
    """A processor on this machine, or why a backend has none."""

    backend: str
    adapter: str | None = None
    number: int | None = None
    """What `Engine` takes as its `device`."""
    hardware: bool = False
    """Whether it is a real GPU."""
    limits: dict[str, Any] | None = None
    problem: str | None = None
    """Why the backend is unavailable, and how to get it."""

    def __repr__(self) -> str:
        return f"<{self.problem}>" if self.problem else f"<{self.backend} {self.number}: {self.adapter}>"


def devices() -> list[Device]:
    """What each backend finds on this machine, in order of preference."""
    found = json.loads(_core.devices())
    return [Device(**{name: value for name, value in each.items() if name != "profile"}) for each in found]


def stencil(kernel: Array | None) -> tuple[Any, int] | None:
    """What the extension takes for the weights of a raster convolution."""
    if kernel is None:
        return None
    weights = NUMPY.compact(NUMPY.bring(kernel), copy=True)
    if weights.ndim not in (1, 2):
        raise ValueError(f"the kernel must have 1 or 2 dimensions, and its shape is {weights.shape}")
    return weights, weights.shape[-1]


def plan(
    job: str,
    operation: str | Sequence[str] | None = None,
    *,
    backend: Backend = "auto",
    profile: str | os.PathLike[str] | None = None,
    memory: int | str | None = None,
    **shape: Any,
) -> Plan:
    """The plan of a job on host arrays, which is not run. With a `profile` it needs no GPU.

    The `shape` of each job has the keywords of the command `tilewright plan`:

    - `route`: rows, items, dim, top; rank, bias
    - `compare`: fields (their measures), records; right, length, distinct, histogram, indexed, streamed
    - `encode`: rows, width, family; atoms, dim, order, candidates
    - `raster`, with its `operation`: rows, columns; the options of `raster` but nodata and latitude
    - `stats`: rows, columns; axis, bins
    - `fft`: n; batch, rows, inverse, real, taps, mode, spectrogram, hop
    """
    given = settled(backend)
    memory = given.memory if memory is None else memory
    engine = replace(given, memory=memory, profile=profile or given.profile)
    kernel = stencil(shape.pop("kernel", None))
    named = (
        () if operation is None else ("--", operation if isinstance(operation, str) else ",".join(operation))
    )
    arguments = (*engine._words, job, *words({**shape, "kernel": kernel and "kernel"}), *named)
    here = opened("cpu" if engine.profile and engine.backend != "cpu" else engine)
    with as_keywords():
        return plan_of(*json.loads(_core.plan(here, arguments, kernel)))
