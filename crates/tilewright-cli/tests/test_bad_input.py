"""Bad input exits with 2 and one message, and changes no file."""

import io
import os
import resource
import signal
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file


@pytest.fixture
def rejects(tilewright, arrays):
    Path("out.npz").write_text("old")

    def files():
        return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}

    def rejects(arguments, *words, **options):
        before = files()
        output = [] if " -o " in arguments else ["-o", "out.npz"]
        top = [] if "--top" in arguments else ["--top", "3"]
        done = tilewright.run("route", *arguments.split(), *top, *output, **options)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
        assert all(word in done.stderr for word in words), done.stderr
        assert files() == before

    return rejects


def test_shapes(rejects, arrays):
    items = arrays[1]
    np.savez("a.npz", narrow=items[:, :5], turned=items.T, deep=items.reshape(6, 10, 7), short=items[:5, 0])
    rejects("rows.npy a.npz:narrow", "rows.npy", "a.npz:narrow", "7", "5")
    rejects("rows.npy a.npz:turned", "--transpose")
    rejects("a.npz:deep items.npy", "a.npz:deep", "2-D", "[6, 10, 7]")
    rejects("rows.npy items.npy --bias a.npz:short", "a.npz:short", "5 values for 60 items")
    rejects("rows.npy items.npy --rank block:7", "items.npy", "blocks of 7")


def test_values(rejects, arrays):
    items = arrays[1]
    np.save("bias.npy", items[:, 0])
    np.save("complex.npy", items.astype(np.complex64))
    np.save("objects.npy", items.astype(object))
    items[41, 2] = np.nan
    np.save("nan.npy", items)
    rejects("rows.npy nan.npy", "nan.npy", "item 41", "NaN")
    rejects("rows.npy complex.npy", "complex.npy", "it is complex")
    rejects("rows.npy objects.npy", "objects.npy", "real numbers")
    rejects("rows.npy items.npy --rank l2 --bias bias.npy", "l2")


def test_options(rejects):
    rejects("rows.npy items.npy --top 0", "top", "0")
    rejects("rows.npy items.npy --top 99999999999", "top")
    rejects("rows.npy items.npy --profile pixel", "pixel", "mali-g52")
    rejects("rows.npy items.npy --memory 100", "memory", "100")
    rejects("rows.npy items.npy --backend wgpu --profile wgpu-webgl2", "limit is 0")


def test_names(rejects, arrays):
    np.savez("two.npz", first=arrays[0], second=arrays[1])
    Path("table.csv").write_text("1,2\n")
    Path("text.npy").write_text("this is not an array")
    rejects("missing.npy items.npy", "missing.npy", "No such file")
    rejects("two.npz items.npy", "two.npz", "first, second")
    rejects("two.npz:third items.npy", "two.npz:third", "first, second")
    rejects("table.csv items.npy", "table.csv", ".npy")
    rejects("text.npy items.npy", "text.npy", "not a .npy file")


@pytest.mark.parametrize("name", ["cut.npy", "cut.npz", "cut.safetensors"])
def test_a_cut_file(rejects, arrays, name):
    np.save("cut.npy", arrays[1])
    np.savez("cut.npz", arrays[1])
    save_file({"w": arrays[1]}, "cut.safetensors")
    whole = Path(name).read_bytes()
    for kept in (0, 5, 40, len(whole) // 2, len(whole) - 4):
        Path(name).write_bytes(whole[:kept])
        rejects(f"rows.npy {name}", name, "cut short" if kept else "empty")


def test_a_damaged_archive(rejects, arrays):
    np.savez("bad.npz", arrays[1])
    damaged = bytearray(Path("bad.npz").read_bytes())
    damaged[900] ^= 1
    Path("bad.npz").write_bytes(damaged)
    rejects("rows.npy bad.npz", "bad.npz", "damaged")


@pytest.mark.parametrize("shape", [(10**12, 7), (2**62, 2**62)])
def test_a_header_that_claims_too_much(rejects, shape):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": shape})
    Path("huge.npy").write_bytes(header.getvalue() + bytes(64))
    rejects("rows.npy huge.npy", "huge.npy", "cut short")


def test_outputs(rejects, arrays):
    np.savez("both.npz", x=arrays[0], d=arrays[1])
    os.mkfifo("pipe")
    rejects("both.npz:x both.npz:d -o ./both.npz", "both.npz", "one of the inputs")
    rejects("rows.npy items.npy -o nowhere/out.npz", "nowhere/out.npz", "does not exist")
    rejects("rows.npy items.npy -o pipe", "pipe", "not a regular file")


def test_a_write_that_fails_midway(rejects):
    def small_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (400, 400))

    rejects("rows.npy items.npy", "cannot write out.npz", preexec_fn=small_files)
