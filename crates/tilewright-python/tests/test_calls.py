"""The GIL, Ctrl-C, progress, threads and forks."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import pytest
import tilewright as tw

from . import long_calls
from .support import CIRCLE, assert_same, normal, words

JOBS = ["route", "compare", "link", "encode", "raster", "stats", "fft"]

pytestmark = [
    pytest.mark.filterwarnings("ignore:the model is a guess"),
    pytest.mark.skipif(os.name != "posix", reason="they need signals, forks and terminals"),
]


@contextmanager
def child(*arguments, stderr=None, patience=60):
    """A process that runs a function of `long_calls`. If it hangs, it is ended with its forks."""
    folders = [str(Path(tw.__file__).parents[1]), str(Path(__file__).parents[1])]
    with subprocess.Popen(
        [sys.executable, "-W", "ignore", "-m", long_calls.__name__, *arguments],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(folders), "RAYON_NUM_THREADS": "2"},
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        start_new_session=True,
    ) as process:

        def end():
            with suppress(ProcessLookupError, PermissionError):
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)

        timer = threading.Timer(patience, end)
        timer.start()
        try:
            yield process
        finally:
            timer.cancel()
            end()


def printed(*arguments):
    with child(*arguments) as process:
        lines = process.stdout.read().splitlines()
        assert process.wait() == 0
    return lines


@pytest.mark.parametrize("job", JOBS)
def test_a_job_releases_the_gil(job):
    # With so long a turn, another thread runs only when this one gives up the GIL.
    long, seen, stop = long_calls.call(job, 1), set(), threading.Event()
    main, turn = threading.get_ident(), sys.getswitchinterval()

    def look():
        while not stop.wait(0.001):
            seen.add(Path(sys._current_frames()[main].f_code.co_filename).name)

    looker = threading.Thread(target=look)
    sys.setswitchinterval(100)
    try:
        looker.start()
        for _ in range(20):
            if f"_{job}.py" not in seen:
                long()
    finally:
        stop.set()
        looker.join()
        sys.setswitchinterval(turn)
    assert f"_{job}.py" in seen


def interrupt(backend, jobs):
    with child("interrupted", backend, *jobs) as process:
        for job in jobs:
            assert process.stdout.readline() == f"running {job}\n"
            process.send_signal(signal.SIGINT)
            assert process.stdout.readline() == "interrupted True\n", job
        assert process.wait() == 0


@pytest.mark.parametrize("job", [*JOBS, "training"])
def test_ctrl_c_stops_a_job_and_the_next_works(job):
    interrupt("cpu", [job])


def test_ctrl_c_stops_a_job_on_wgpu(wgpu):
    interrupt(wgpu, ["route"])


@pytest.mark.parametrize("where", [[], ["forked"]], ids=["first process", "fork"])
def test_ctrl_c_needs_no_callback(where):
    with child(*where, "interrupted_unwatched", patience=15) as process:
        running, pid = process.stdout.readline().split()
        os.kill(int(pid), signal.SIGINT)
        assert (running, process.stdout.readline()) == ("running", "interrupted True\n")


@pytest.mark.parametrize("job", [*JOBS, "histogram"])
def test_progress_goes_up_and_ends_at_one(job):
    shares = long_calls.followed(job, 6 if job == "histogram" else 4)
    assert shares == sorted(shares) and shares[0] >= 0 and shares[-1] == 1
    assert any(0 < share < 1 for share in shares)


@pytest.mark.parametrize("job", JOBS)
def test_a_callback_that_raises_stops_the_job(job):
    long, before, heard = long_calls.call(job, 1024), tw.stats([1]).report, []

    def stop(name, done):
        if name == job:
            heard.append(done)
            raise ZeroDivisionError("enough")

    with pytest.raises(ZeroDivisionError, match="enough"), tw.progress(stop):
        long()
    assert len(heard) == 1 and heard[0] < 1 and tw.last_report() is before
    assert long_calls.works("cpu")


def test_a_callback_holds_only_within_its_block_and_its_thread():
    heard = []
    with tw.progress(lambda *news: heard.append(news)):
        assert long_calls.followed("route", 2)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(long_calls.call("route", 16)).result()
    long_calls.call("route", 16)()
    assert heard == []


@pytest.mark.parametrize(("display", "drawn"), [("null", False), ("true", True)])
def test_off_a_terminal_a_bar_is_drawn_only_on_request(display, drawn):
    with child("with_a_bar", display, stderr=subprocess.PIPE) as process:
        out, errors = process.communicate()
    assert (process.returncode, out) == (0, "")
    assert "route" in errors if drawn else errors == ""


@pytest.mark.parametrize(("display", "drawn"), [("null", True), ("false", False)])
def test_on_a_terminal_a_bar_is_drawn_unless_it_is_turned_off(display, drawn):
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    shown = b""
    with open(screen, "rb", 0) as reader, child("with_a_bar", display, stderr=terminal) as process:
        os.close(terminal)
        with suppress(OSError):
            while more := reader.read(4096):
                shown += more
        assert process.wait() == 0
    assert b"route" in shown if drawn else shown == b""


@pytest.mark.parametrize("kind", ["router", "unpickled", "encoder", "transformer", "comparer", "engine"])
def test_threads_share_a_prepared_object(rng, backend, kind):
    items, inputs = normal(rng, 300, 3), [normal(rng, 20 + at, 3) for at in range(16)]
    router = tw.Router(items, backend=backend)
    if kind == "comparer":
        inputs = [rng.integers(50, size=(20 + at, 2)) for at in range(16)]
    use = {
        "router": partial(router, top=3),
        "unpickled": partial(pickle.loads(pickle.dumps(router)), top=3),
        "encoder": tw.Encoder(CIRCLE, "circle", backend=backend),
        "transformer": tw.Transformer(3, backend=backend),
        "comparer": tw.Comparer({"a": words(rng, 50)}, fields={"a": "osa"}, backend=backend),
        "engine": partial(tw.raster, operation="max", backend=backend),
    }[kind]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(use, inputs, timeout=120))
    for found, given in zip(answers, inputs, strict=True):
        assert_same(found, use(given))


def test_a_fork_and_its_own_fork_use_the_cpu():
    assert printed("reuse") == ["True", "True"]


def test_a_fork_hears_of_progress():
    assert printed("forked", "hear") == ["True"]


def test_a_fork_cannot_use_its_parents_gpu(wgpu):
    assert printed("after_a_gpu") == ["True", "True", "True cpu", "True"]
