"""Calls of any length, and what the tests of calls have a child process do with them."""

import json
import math
import mmap
import multiprocessing
import os
import signal
import sys
import threading
import time
from functools import partial

import numpy as np
import tilewright as tw

from .support import CIRCLE, normal, words

FIELD = {"column": "a", "measure": "osa", "thresholds": [1], "m": [0.1, 0.9], "u": [1 - 1e-9, 1e-9]}
SPEC = "version = 1\nmatches_per_record = 0.1\n[[field]]\n"
SPEC += "".join(f"{name} = {json.dumps(value)}\n" for name, value in FIELD.items())


def texts(count):
    """Too long for their letters to tell them apart."""
    return words(np.random.default_rng(0), count, 28, 30, "abcd")


def zeros(*shape):
    """They take no memory, however many they are."""
    pages = mmap.mmap(-1, 4 * math.prod(shape), mmap.MAP_PRIVATE, mmap.PROT_READ)
    return np.frombuffer(pages, "f4").reshape(shape)


def call(job, size, backend="cpu"):
    """A call whose time grows with `size`."""
    rng, side = np.random.default_rng(0), int(500 * size**0.5)
    match job:
        case "route":
            return partial(tw.route, normal(rng, 8 * side, 64), normal(rng, 8 * side, 64), 4, backend=backend)
        case "compare":
            return tw.Comparer({"a": texts(2 * side)}, fields=[tw.Field(**FIELD)], backend=backend).patterns
        case "link":
            return partial(tw.link, {"a": texts(2 * side)}, spec=SPEC, backend=backend)
        case "training":
            return partial(tw.link, dict.fromkeys("abc", texts(side)), backend=backend)
        case "encode":
            return partial(
                tw.encode, normal(rng, 1000 * size, 8), normal(rng, 8, 5, 8), "circle", backend=backend
            )
        case "raster":
            return partial(tw.raster, normal(rng, side // 6, side // 6), "median", size=31, backend=backend)
        case "stats":
            return partial(tw.stats, zeros(min(size, 512) << 24), backend=backend)
        case "histogram":
            return partial(tw.stats, zeros(min(size, 512) << 24), bins=9, backend=backend)
        case "fft":
            return partial(tw.correlate, zeros(size << 9, 4099), np.ones(4099), "valid", backend=backend)


def followed(job, least):
    """The shares that a callback hears, in the first call that is long enough for that many."""
    heard, name = [], "stats" if job == "histogram" else job
    for power in range(13):
        heard.clear()
        with tw.progress(lambda each, done: each == name and heard.append(done)):
            call(job, 2**power)()
        if len(heard) >= least:
            break
    return heard


def works(backend):
    return tw.route(np.eye(3), np.eye(3), 1, backend=backend).indices.ravel().tolist() == [0, 1, 2]


def interrupted(backend, *jobs):
    """Says when each job is under way, and waits there for Ctrl-C. Each has far to go."""
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def wait(awaited, job, done):
        if job == awaited:
            print("running", job, flush=True)
            for _ in range(6000):
                time.sleep(0.01)

    for job in jobs:
        long = call(job, 1024 if job == "training" else 4096, backend)
        try:
            with tw.progress(partial(wait, job)):
                long()
            print("finished", flush=True)
        except KeyboardInterrupt:
            print("interrupted", works(backend), flush=True)


def interrupted_unwatched():
    """Has no callback. Another thread says when the job has used a good deal of the processor."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    long, start = call("route", 16384), time.process_time()

    def announce():
        while time.process_time() < start + 0.5:
            time.sleep(0.01)
        print("running", os.getpid(), flush=True)

    threading.Thread(target=announce, daemon=True).start()
    try:
        long()
        print("finished", flush=True)
    except KeyboardInterrupt:
        print("interrupted", works("cpu"), flush=True)


def in_a_fork(function, *arguments):
    child = multiprocessing.get_context("fork").Process(target=function, args=arguments, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def forked(what):
    """Runs another of these in a fork, once threads have been used."""
    call("route", 1)()
    in_a_fork(globals()[what])


def hear():
    heard = []
    with tw.progress(lambda *news: heard.append(news)):
        for size in (1, 4, 16, 64):
            if not heard:
                call("route", size)()
    print(bool(heard), flush=True)


def reuse():
    """What a fork makes of the parent's prepared objects, and of every job."""
    rng = np.random.default_rng(0)
    values = normal(rng, 600, 600)
    router, encoder, transformer = tw.Router(values), tw.Encoder(CIRCLE, "circle"), tw.Transformer(600)

    def answers():
        return [
            router(values, 3).indices,
            encoder(values.reshape(-1, 3)[:9000]).t,
            transformer(values),
            tw.rfft2(values),
            tw.raster(values, "gaussian"),
            tw.stats(values, 0).max,
            tw.link({"a": texts(300) * 2}, spec=SPEC).clusters,
        ]

    def check(depth):
        print(all(map(np.array_equal, answers(), wanted)), flush=True)
        if depth and not (child := os.fork()):
            check(depth - 1)
            os._exit(0)
        elif depth:
            os.waitpid(child, 0)

    wanted = answers()
    in_a_fork(check, 1)


def after_a_gpu():
    router = tw.Router(np.eye(3), backend="wgpu")

    def check():
        for use in (partial(router, np.eye(3), 1), partial(works, "wgpu")):
            try:
                use()
            except tw.UnavailableError as error:
                print("forked" in str(error), flush=True)
        print(works("auto"), tw.last_report().backend, flush=True)

    in_a_fork(check)
    print(works("wgpu"), flush=True)


def with_a_bar(display):
    """Any call that is followed at all counts as a long one."""
    sys.modules["tilewright._progress"]._LONG_SECONDS = 0
    size = 1
    while True:
        with tw.progress(json.loads(display)):
            if call("route", size)().report.seconds > 0.2:
                return
        size *= 2


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
