"""Time every job on shapes drawn from a seed, through each interface and on each backend, beside its peers.

It prints a JSON line for each case, with milliseconds by name, and then every gap of over 1.5×.

- `BACKEND` is Python on NumPy arrays, and `BACKEND, rust` the library's part of its last call. `peer` is
  NumPy, SciPy, RapidFuzz or PyTorch on the CPU. `gpu peer` is PyTorch or CuPy from and to the host.
- `resident` is Python on tensors on the device, beside `resident peer`.
- Where CUDA is too slow, `on the device` has the time of each of its kernels and copies.
- `command BACKEND` is the whole process. `command peer` is a script that loads, calls the peer and saves.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sweep_cases import Array, Call, Case, cases, host, load

GAP = 1.5


def timed(call: Call, seconds: float) -> tuple[float, Any]:
    """The median over so many seconds, after a first call that warms up, and an answer."""
    times: list[float] = []
    while len(times) < 2 or sum(times[1:]) < seconds or (len(times) < 4 and sum(times[1:]) < 3 * seconds):
        start = time.perf_counter()
        answer = call()
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
        if not seconds:
            break
    return 1e3 * statistics.median(times[1:] or times), answer


def device_times(call: Call) -> dict[str, float]:
    """The milliseconds of each kernel and copy of a call, by PyTorch's profiler."""
    profiler = load("torch.profiler")
    with profiler.profile(activities=[profiler.ProfilerActivity.CUDA]) as profile:
        call()
    events = [event for event in profile.key_averages() if event.device_time_total]
    return {event.key: round(event.device_time_total / 1e3, 3) for event in events}


def to_device(array: Array) -> Array:
    return load("torch").from_numpy(array).cuda()


def sides(case: Case, inputs: list[Array], backends: list[str]) -> Iterator[tuple[str, Callable[[], Call]]]:
    """Each side's name, and what prepares its call."""
    tw = load("tilewright")
    for backend in backends:
        yield backend, partial(case.ours, tw, backend, *inputs)
    if (on_gpu := case.on_gpu) and "cuda" in backends:
        tensors = [to_device(array) for array in inputs]
        peer = on_gpu(*tensors)

        def through_host() -> Any:
            call = peer if case.prepared else on_gpu(None, *map(to_device, inputs[1:]))
            return host(call(to_device(inputs[0])))

        yield "resident", partial(case.ours, tw, "cuda", *tensors)
        yield "resident peer", lambda: partial(peer, tensors[0])
        yield "gpu peer", lambda: through_host
    if case.on_cpu:
        yield "peer", partial(case.on_cpu, *inputs)
        # Its threads spin on for a while.
        time.sleep(0.1)


def in_process(case: Case, inputs: list[Array], arguments: argparse.Namespace) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    calls: dict[str, Call] = {}
    first = None
    for name, prepare in sides(case, inputs, arguments.backend):
        if name in arguments.skip:
            continue
        # A peer whose package is missing is not run.
        with suppress(ModuleNotFoundError):
            calls[name] = prepare()
            figures[name], answer = timed(calls[name], arguments.seconds)
            first = host(answer) if first is None else first
            if not case.agree(first, answer):
                figures.setdefault("WRONG", []).append(name)
            if "peer" not in name:
                report = load("tilewright").last_report()
                figures[f"{name}, rust"] = 1e3 * report.seconds
                figures |= {f"{name}, transfers": 1e3 * report.transfer_seconds} if report.hardware else {}
                figures |= {"auto chose": report.backend} if name == "auto" else {}
    confirm(figures, calls, arguments.seconds)
    for gap, ours, _ in list(gaps(figures)):
        if gap > GAP and ours in ("cuda", "resident"):
            figures[f"{ours}, on the device"] = device_times(calls[ours])
    return figures


def commands(case: Case, number: int, inputs: list[Array], arguments: argparse.Namespace) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{at}.npy" for at in range(len(inputs))]
        for file, array in zip(files, inputs, strict=True):
            np.save(Path(folder, file), array)
        ours = [arguments.command.resolve(), *(word.format(*files) for word in case.command), "--backend"]
        drawn = [
            f"--seed={arguments.seed}",
            f"--scale={arguments.scale}",
            f"--embeddings={arguments.embeddings}",
        ]
        lines = {f"command {backend}": [*ours, backend] for backend in arguments.backend}
        lines["command peer"] = [sys.executable, Path(__file__).resolve(), *drawn, f"--as-peer={number}"]
        run = partial(subprocess.run, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        calls: dict[str, Call] = {
            name: partial(run, line) for name, line in lines.items() if name not in arguments.skip
        }
        figures = {name: timed(call, arguments.seconds)[0] for name, call in calls.items()}
        confirm(figures, calls, arguments.seconds)
        return figures


def gaps(figures: dict[str, Any]) -> Iterator[tuple[float, str, str]]:
    """Our time over that of the peer on the same processor, and `auto`'s over the best backend's."""
    pairs = [("cpu", "peer"), ("cuda", "gpu peer"), ("wgpu", "gpu peer"), ("resident", "resident peer")]
    for prefix in ("", "command "):
        pairs += [(f"{prefix}auto", f"{prefix}{backend}") for backend in ("cpu", "cuda", "wgpu")]
    for ours, other in [*pairs, ("command auto", "command peer")]:
        if ours in figures and other in figures:
            yield figures[ours] / figures[other], ours, other


def confirm(figures: dict[str, Any], calls: dict[str, Call], seconds: float) -> None:
    """Times both sides of each gap twice more, and keeps the medians, since one pause can make a gap."""
    times = {side: [figures[side]] for gap, *both in gaps(figures) if gap > GAP and seconds for side in both}
    for side in [*times] * 2:
        times[side].append(timed(calls[side], seconds)[0])
    figures |= {side: statistics.median(all_three) for side, all_three in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--scale", type=float, default=1.0, help="of the large inputs; 0.25 suits two cores")
    parser.add_argument("--backend", nargs="+", default=["cpu", "auto"])
    parser.add_argument("--only", default="", help="text in a case's job and name")
    parser.add_argument("--embeddings", default="", help="a .npy of real embeddings to route")
    parser.add_argument("--command", type=Path, help="the tilewright command, to time that instead")
    parser.add_argument(
        "--seconds", type=float, default=0.1, help="for each figure; 0 only compiles and checks"
    )
    parser.add_argument("--skip", nargs="+", default=[], metavar="SIDE", help="sides to leave out")
    parser.add_argument("--as-peer", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    drawn, found = cases(arguments.seed, arguments.scale, arguments.embeddings), []
    if arguments.as_peer is not None:
        peer = drawn[arguments.as_peer].on_cpu
        assert peer
        np.save("peer-out", peer(*map(np.load, sorted(Path().glob("[0-9].npy"))))())
        return
    if not arguments.command:
        # Planning a huge job opens the GPU of `auto`, so that every side is timed warm.
        load("tilewright").plan("route", rows=10**6, items=10**6, dim=128, top=1)
    for number, case in enumerate(drawn):
        name = f"{case.job}: {case.name}"
        if arguments.only in name and (case.command or not arguments.command):
            inputs = case.inputs()
            figures = (
                commands(case, number, inputs, arguments)
                if arguments.command
                else in_process(case, inputs, arguments)
            )
            shown = {
                side: float(f"{ms:.3g}") if isinstance(ms, float) else ms for side, ms in figures.items()
            }
            print(json.dumps({"case": name} | shown, ensure_ascii=False), flush=True)
            found += [
                (gap, f"{ours} over {other}: {name}") for gap, ours, other in gaps(figures) if gap > GAP
            ]
            found += [(float("inf"), f"{side} disagrees: {name}") for side in figures.get("WRONG", [])]
    for gap, what in sorted(found, reverse=True):
        print(f"{gap:5.1f}× {what}")
    sys.exit(any(gap == float("inf") for gap, _ in found))


if __name__ == "__main__":
    main()
