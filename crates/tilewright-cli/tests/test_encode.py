"""tilewright encode, from files to a file."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILT
from safetensors.numpy import save_file


def circle(t):
    angles = 2 * np.pi * t[:, None] * [1, 2]
    return np.column_stack([np.ones(len(t)), np.stack([np.sin(angles), np.cos(angles)], 2).reshape(-1, 4)])


@pytest.fixture
def planted(tilewright):
    """Rows on six circles of order 2, each with its amplitude."""
    rng = np.random.default_rng(1)
    decoders = rng.integers(-9, 10, (6, 5, 24)).astype(np.float32)
    t, atom, amplitude = rng.uniform(-0.49, 0.49, 50), rng.integers(0, 6, 50), rng.uniform(1, 3, 50)
    rows = amplitude[:, None] * np.einsum("nm,nmp->np", circle(t), decoders[atom])
    np.save("rows.npy", rows.astype(np.float32))
    np.save("decoders.npy", decoders)
    np.save("one.npy", decoders[0])
    np.save("z.npy", amplitude)
    return t, atom


def encode(tilewright, rows="rows.npy", decoder="decoders.npy", amplitude="z.npy", *more):
    flags = ["--decoder", decoder, "--amplitude", amplitude, "--family", "circle", *more]
    tilewright.report = tilewright.json("encode", rows, *flags, "-o", "out.npz")
    with np.load("out.npz") as answer:
        return dict(answer)


@pytest.mark.parametrize("backend", ["cpu", "wgpu"])
def test_a_dictionary(tilewright, planted, backend):
    t, atom = planted
    answer = encode(tilewright, "rows.npy", "decoders.npy", "z.npy", "--backend", backend)
    assert answer["t"].shape == (50, 1) and answer["status"].dtype == np.uint8
    assert (answer["status"] == 0).all() and (answer["atom"] == atom).all()
    assert (abs(answer["t"][:, 0] - t) < answer["radius"]).all() and answer["radius"].max() < 1e-4
    assert answer["residual"].max() < 1e-6 and (answer["gap"] >= 0).all()
    report = tilewright.report
    assert (report["backend"], report["order"], report["shares"]["global"]) == (backend, 2, 1)
    assert report["billion_rows_seconds"] == pytest.approx(1e9 / report["rows_per_second"])
    assert any("z.npy was rounded to f32" in note for note in report["notes"])
    assert report["hardware"] or report["verdict"] == "undetermined"


def test_one_atom_has_no_atom_array_and_the_text_gives_the_verdict(tilewright, planted):
    assert set(encode(tilewright, decoder="one.npy")) == {"t", "residual", "radius", "gap", "status"}
    text = tilewright.run("encode", "rows.npy", "--decoder", "one.npy", "--family", "circle", "-o", "o.npz")
    for part in ("50 global (100.00%)", "rows/s; 10^9 rows would take", "verdict  undetermined"):
        assert part in text.stdout


def test_every_way_of_saving_gives_the_same_fits(tilewright, planted):
    expected, rows, decoders = encode(tilewright), np.load("rows.npy"), np.load("decoders.npy")
    np.save("fortran.npy", np.asfortranarray(rows).astype(">f8"))
    np.save("fortran-decoders.npy", np.asfortranarray(decoders))
    np.savez_compressed("all.npz", x=rows, b=decoders.astype(np.int8), z=np.load("z.npy")[:, None])
    save_file({"x": rows, "b": decoders.astype(np.float16)}, "all.safetensors")
    for names in (
        ("fortran.npy", "fortran-decoders.npy"),
        ("all.npz:x", "all.npz:b", "all.npz:z"),
        ("all.safetensors:x", "all.safetensors:b"),
    ):
        np.testing.assert_equal(encode(tilewright, *names), expected)


def test_invalid_rows_and_no_rows(tilewright, planted):
    rows, amplitude = np.load("rows.npy"), np.load("z.npy")
    rows[1, 3], rows[2, 0], amplitude[3], amplitude[4] = np.nan, np.inf, 0, np.nan
    np.savez("odd.npz", x=rows, z=amplitude, none=rows[:0], no_z=amplitude[:0])
    answer = encode(tilewright, "odd.npz:x", "decoders.npy", "odd.npz:z")
    assert list(answer["status"][:6]) == [0, 3, 3, 3, 3, 0] and np.isnan(answer["t"][1:5]).all()
    assert tilewright.report["counts"]["invalid"] == 4
    assert encode(tilewright, "odd.npz:none", "decoders.npy", "odd.npz:no_z")["t"].shape == (0, 1)


def test_the_residual_of_a_huge_row_does_not_overflow(tilewright):
    np.savez("ring.npz", x=[3e20, 4e20], b=[[0, 0], [0, 1], [1, 0]], z=[1e20])
    answer = encode(tilewright, "ring.npz:x", "ring.npz:b", "ring.npz:z")
    assert answer["residual"][0] == pytest.approx(16e40, rel=1e-5)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux counts it")
def test_rows_stream_through_less_memory_than_they_fill(tilewright):
    count, width, marked = 200_000, 1024, [0, 70_000, 199_999]
    decoder, t = np.random.default_rng(2).normal(size=(5, width)), np.array([-0.3, 0.1, 0.4])
    rows = np.lib.format.open_memmap("large.npy", "w+", np.float32, (count, width))
    rows[marked] = circle(t) @ decoder
    del rows
    np.save("decoder.npy", decoder)
    flags = ["--decoder", "decoder.npy", "--family", "circle", "--backend", "cpu", "-o", "out.npz"]
    child = subprocess.Popen([os.environ.get("TILEWRIGHT", BUILT), "encode", "large.npy", *flags])
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0 and 1024 * usage.ru_maxrss < 4 * count * width / 2
    np.testing.assert_allclose(np.load("out.npz")["t"][marked, 0], t, atol=1e-6)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--decoder one.npy --family sphere", "one.npy: the decoder has 5 rows"),
        ("--decoder one.npy --family circle --order 3", "a circle of order 3 has 7"),
        ("--decoder one.npy --family circle --dim 2", "the dim of a circle is 1, not 2"),
        ("--decoder one.npy --family circle --order 99", "from 1 to 16, not 99"),
        ("--decoder bad.npz:six --family patch", "give the dim"),
        ("--decoder bad.npz:turned --family circle", "transpose it"),
        ("--decoder bad.npz:nan --family circle", "holds NaN in row 2, column 1"),
        ("--decoder bad.npz:none --family circle", "there are 0 atoms"),
        ("--decoder z.npy --family circle", "expected a 2-D or 3-D array"),
        ("--decoder one.npy --family circle --amplitude bad.npz:short", "3 amplitudes for 50 rows"),
        ("--decoder one.npy --family ball", "patch, circle, torus, cylinder or sphere"),
        ("--decoder one.npy --family circle --backend cpu --memory 1KiB", "raise the memory budget"),
    ],
)
def test_bad_input_names_the_cause_and_keeps_the_old_output(tilewright, planted, flags, message):
    one = np.load("one.npy")
    nan = one.copy()
    nan[2, 1] = np.nan
    np.savez("bad.npz", six=np.ones((6, 24)), turned=one.T, nan=nan, none=np.ones((0, 5, 24)), short=[1] * 3)
    Path("out.npz").write_text("old")
    before = set(os.listdir())
    done = tilewright.run("encode", "rows.npy", *flags.split(), "-o", "out.npz")
    assert done.returncode == 2 and message in done.stderr, done.stderr
    assert Path("out.npz").read_text() == "old" and set(os.listdir()) == before
