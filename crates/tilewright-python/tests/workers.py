"""What the tests of Dask put on their workers."""

import os
import signal
from collections import Counter

import tilewright as tw
from distributed import WorkerPlugin
from tilewright._link import Linkage


class Killer(WorkerPlugin):
    """Logs each finished task whose key holds `label`. The worker that finishes the fifth is killed."""

    name = "killer"

    def __init__(self, folder, label):
        self.log, self.mark, self.label = folder / "log", folder / "killed", label

    def note(self, what):
        with self.log.open("a") as log:
            log.write(f"{os.getpid()} {what}\n")

    def entries(self):
        return [line.split(" ", 1) for line in self.log.read_text().splitlines()]

    def transition(self, key, start, finish, **_):
        if (start, finish) != ("executing", "memory") or self.label not in str(key):
            return
        self.note(key)
        if len(self.entries()) >= 5:
            try:
                self.mark.touch(exist_ok=False)
            except FileExistsError:
                return
            self.note("killed")
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))


class Tally(WorkerPlugin):
    """Counts what a worker prepares."""

    name = "tally"

    def setup(self, worker):
        worker.prepared, self.originals = Counter(), {}
        for kind in (tw.Router, tw.Encoder, Linkage):
            self.originals[kind] = kind._prepare

            def counted(prepared, kind=kind):
                worker.prepared[kind.__name__] += 1
                return self.originals[kind](prepared)

            kind._prepare = counted

    def teardown(self, worker):
        for kind, original in self.originals.items():
            kind._prepare = original


def prepared(dask_worker):
    return dask_worker.prepared.total()
