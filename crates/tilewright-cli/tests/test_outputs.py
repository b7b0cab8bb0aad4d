"""Ctrl-C, a kill or a full disk leaves the old outputs as they were, and no other file."""

import contextlib
import functools
import os
import shutil
import signal
import subprocess
from pathlib import Path

import capped
import numpy as np
import pytest
from capped import MIB, caps
from conftest import BUILT

COMMAND = os.environ.get("TILEWRIGHT", BUILT)
ROOMY = {"seconds": 60, "memory": 2000 * MIB, "file": 1000 * MIB}
# Each writes into out/ for long enough to be caught at it.
WRITERS = {
    "route": "route in/rows.npy in/items.npy --top 64 -o out/a.npz",
    "link": "link in/few.csv --id id --threshold 0 -o out/a.csv --clusters out/b.csv --save-spec out/c.toml",
    "encode": "encode in/rows.npy --decoder in/decoder.npy --family circle -o out/a.npz",
    "raster to GeoTIFF": "raster slope in/grid.npy -o out/a.tif --compress lzw",
    "raster to .npy": "raster median in/grid.npy -o out/a.npy",
    "raster to PNG": "raster slope in/grid.npy -o out/a.png",
    "raster to several": "raster hillshade,slope in/grid.npy -o out/a.tif -o out/b.npy",
    "fft": "fft in/grid.npy -o out/a.npy",
}
# The last output of each is its largest.
SEVERAL = {
    "clusters": "link in/many.csv --id id -o out/a.csv --clusters out/b.csv",
    "a spec": "link in/few.csv --id id --threshold 1 -o out/a.csv --save-spec out/b.toml",
    "GeoTIFFs": "raster hillshade,slope in/grid.npy -o out/a.tif -o out/b.tif",
    "a PNG and an array": "raster hillshade,slope in/grid.npy -o out/a.png -o out/b.npy",
}


def outputs(line):
    return [Path(word) for word in line.split() if word.startswith("out/")]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("inputs"), np.random.default_rng(1)
    for name, shape in {
        "rows": (50000, 4),
        "items": (64, 4),
        "decoder": (3, 4),
        "grid": (2200, 1024),
    }.items():
        np.save(folder / f"{name}.npy", rng.standard_normal(shape, "f4"))
    for name, count in {"few": 500, "many": 2000}.items():
        words = rng.integers(97, 123, (count, 3, 8), "u1").view("S8")[..., 0].astype(str)
        words[-20:] = words[:20]
        rows = "".join(f"p{n},{','.join(row)}\n" for n, row in enumerate(words))
        (folder / f"{name}.csv").write_text("id,name,street,town\n" + rows)
    return folder


@pytest.fixture(scope="module")
def whole_sizes(inputs, tmp_path_factory):
    """Gives the size of each output of a run that is left alone."""
    folder = tmp_path_factory.mktemp("whole")
    (folder / "in").symlink_to(inputs)

    @functools.cache
    def sizes(line):
        for path in outputs(line):
            (folder / path.parent).mkdir(parents=True, exist_ok=True)
        command = [COMMAND, *line.split(), "--backend", "cpu"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True, preexec_fn=caps(**ROOMY))
        found = [(folder / path).stat().st_size for path in outputs(line)]
        shutil.rmtree(folder / "out")
        return found

    return sizes


@pytest.fixture(autouse=True)
def scratch(tilewright, inputs):
    Path("in").symlink_to(inputs)


def held():
    """The size and first bytes of each file under out/."""
    files = [path for path in Path("out").rglob("*") if path.is_file()]
    return {str(path): (path.stat().st_size, path.read_bytes()[:20]) for path in files}


def make_old(line):
    """Old outputs, and the statistics that GDAL keeps beside a GeoTIFF."""
    shutil.rmtree("out", ignore_errors=True)
    for path in outputs(line):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("old")
        if path.suffix == ".tif":
            Path(f"{path}.aux.xml").write_text("<PAMDataset/>")
    return held()


def open_sizes(pid):
    """Those of the files, with or without a name, that it has open under out/."""
    folder = f"{Path('out').resolve()}/"
    return [
        fd.stat().st_size for fd in Path(f"/proc/{pid}/fd").iterdir() if os.readlink(fd).startswith(folder)
    ]


def stop_midway(process, whole):
    """Lets it run in short steps, and leaves it stopped once it has begun its outputs and finished none."""
    while True:
        os.kill(process.pid, signal.SIGSTOP)
        if os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code != os.CLD_STOPPED:
            return False
        sizes = open_sizes(process.pid)
        if set(sizes) & set(whole):
            return False
        if any(sizes):
            return True
        os.kill(process.pid, signal.SIGCONT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.001)
            return False


def disturbed(line, whole, disturb):
    """The exit status and message of a run that meets `disturb` while it writes."""
    command = [COMMAND, *line.split(), "--backend", "cpu"]
    # On a busy machine a step can be long enough to miss the writing.
    for _ in range(20):
        make_old(line)
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, preexec_fn=caps(**ROOMY)
        ) as process:
            try:
                if stop_midway(process, whole):
                    disturb(process)
                    process.send_signal(signal.SIGCONT)
                    message = process.communicate(timeout=120)[1]
                    return process.returncode, message
            finally:
                process.kill()
    pytest.fail("it was never seen writing")


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL], ids=lambda sent: sent.name)
@pytest.mark.parametrize("writer", WRITERS)
def test_a_signal_while_it_writes(whole_sizes, writer, sent):
    line = WRITERS[writer]
    old = make_old(line)
    status, _ = disturbed(line, whole_sizes(line), lambda process: process.send_signal(sent))
    assert status in (-sent, 128 + sent)
    assert held() == old


@pytest.mark.parametrize("writer", WRITERS)
def test_a_full_disk(tilewright, whole_sizes, writer):
    line = WRITERS[writer]
    old, largest = make_old(line), max(whole_sizes(line))
    for room in [0, largest // 2, largest - 1]:
        message = capped.refusal(tilewright, line, **ROOMY | {"file": room})
        assert "cannot write out/" in message and "too large" in message and message.count("\n") == 1, message
        assert held() == old


@pytest.mark.parametrize("case", SEVERAL)
def test_no_output_is_replaced_if_the_disk_fills_at_the_last(tilewright, whole_sizes, case):
    line = SEVERAL[case]
    old, (first, last) = make_old(line), whole_sizes(line)
    assert first < last - 1
    message = capped.refusal(tilewright, line, **ROOMY | {"file": last - 1})
    assert f"cannot write {outputs(line)[1]}" in message
    assert held() == old


@pytest.mark.parametrize("case", WRITERS | SEVERAL)
def test_a_kill_at_the_last_byte(tilewright, whole_sizes, case):
    line = (WRITERS | SEVERAL)[case]
    old, largest = make_old(line), max(whole_sizes(line))
    done = capped.run(tilewright, line, **ROOMY | {"file": largest - 1, "past_file": signal.SIG_DFL})
    assert done.returncode in (-signal.SIGXFSZ, 2)
    assert held() == old


@pytest.mark.parametrize(
    "line",
    [
        "link in/few.csv --id id --threshold 0 -o out/a.csv --clusters out/gone/b.csv",
        "raster hillshade,slope in/grid.npy -o out/a.tif -o out/gone/b.tif",
    ],
    ids=["link", "raster"],
)
def test_no_output_is_replaced_if_the_folder_of_another_goes(whole_sizes, line):
    old = {name: file for name, file in make_old(line).items() if "gone" not in name}
    status, message = disturbed(line, whole_sizes(line), lambda _: shutil.rmtree("out/gone"))
    assert status == 2 and "cannot write out/gone/b" in message
    assert held() == old


def test_a_full_disk_under_an_archive_that_is_unpacked(tilewright):
    np.savez_compressed("in.npz", np.zeros((999, 999)))
    line = "fft in.npz -o out/a.npy"
    old = make_old(line)
    assert "TMPDIR" in capped.refusal(tilewright, line, file=MIB)
    assert held() == old


def test_a_full_disk_under_standard_output_is_an_error():
    """What stats prints is its whole answer."""
    command = [COMMAND, "stats", "in/grid.npy", "--axis", "1", "--json", "--backend", "cpu"]
    with open("stats.json", "w") as file:
        done = subprocess.run(
            command, stdout=file, stderr=subprocess.PIPE, text=True, preexec_fn=caps(file=999)
        )
    assert done.returncode > 0 and "too large" in done.stderr
