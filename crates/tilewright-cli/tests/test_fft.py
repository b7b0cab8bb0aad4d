"""fft, against NumPy and SciPy."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

BACKENDS = ["cpu", "wgpu"]


def noise(*shape, dtype=np.complex64):
    rng = np.random.default_rng(shape)
    values = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    return (values if np.dtype(dtype).kind == "c" else 10 * values.real).astype(dtype)


def fft(tilewright, values, *arguments):
    np.save("in.npy", values)
    tilewright.report = tilewright.json("fft", "in.npy", *arguments, "-o", "out.npy")
    return np.load("out.npy")


def assert_close(found, wanted):
    assert found.shape == wanted.shape
    assert found.dtype == (np.complex64 if np.iscomplexobj(wanted) else np.float32)
    assert np.linalg.norm(found - wanted) <= 2e-6 * np.linalg.norm(wanted)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("n", [None, 9, 37])
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "fft2", "ifft2", "rfft2", "irfft2"])
def test_transforms_are_numpys(tilewright, backend, name, n):
    values = noise(2, 6, 12, dtype=np.float64 if name.startswith("r") else np.complex128)
    flags = [
        flag for letter, flag in {"i": "--inverse", "r": "--real", "2": "--2d"}.items() if letter in name
    ]
    sizes = {} if n is None else {"s": (6, n), "axes": (1, 2)} if "2" in name else {"n": n}
    found = fft(tilewright, values, *flags, *(["--n", str(n)] if n else []), "--backend", backend)
    assert_close(found, getattr(np.fft, name)(values, **sizes))
    assert tilewright.report["shape"] == list(found.shape) and tilewright.report["backend"] == backend


@pytest.mark.parametrize("dtype", ["<c8", ">c8", "<c16", ">f4", "<f2", "<i2", "<i8"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_types_and_orders(tilewright, dtype, order):
    values = np.asarray(noise(3, 4, 5, 10, dtype=dtype), order=order)
    assert_close(fft(tilewright, values), np.fft.fft(values.astype(np.complex128)))


def test_other_containers(tilewright):
    values = noise(3, 8)
    np.savez_compressed("in.npz", signals=values, other=values[0])
    header = json.dumps({"signals": {"dtype": "C64", "shape": [3, 8], "data_offsets": [0, 192]}}).encode()
    Path("in.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + values.tobytes())
    for name in ("in.npz:signals", "in.safetensors"):
        tilewright.json("fft", name, "-o", "out.npy")
        assert_close(np.load("out.npy"), np.fft.fft(values))


def test_many_bands_and_none(tilewright):
    values = noise(5000, 1000)
    assert_close(fft(tilewright, values), np.fft.fft(values))
    assert fft(tilewright, np.zeros((0, 3, 8)), "--real").shape == (0, 3, 5)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize(("name", "dtype"), [("convolve", np.float64), ("correlate", np.complex128)])
def test_filters_are_scipys(tilewright, backend, mode, name, dtype):
    values, taps = noise(2, 3001, dtype=np.float64), noise(20, dtype=dtype)
    np.save("filter.npy", taps)
    found = fft(tilewright, values, f"--{name}", "filter.npy", "--mode", mode, "--backend", backend)
    assert_close(found, np.array([getattr(signal, name)(row, taps, mode, "direct") for row in values]))


def test_a_filter_may_be_a_column_and_circular(tilewright):
    values, taps = noise(50), noise(7, 1, dtype=np.float32)
    np.save("filter.npy", taps)
    assert_close(fft(tilewright, values, "--convolve", "filter.npy"), np.convolve(values, taps[:, 0]))
    wanted = np.fft.ifft(np.fft.fft(values) * np.fft.fft(taps[:, 0], 50).conj())
    assert_close(fft(tilewright, values, "--correlate", "filter.npy", "--mode", "circular"), wanted)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("window", [None, "Hamming", "boxcar", "own.npy"])
def test_spectrograms(tilewright, backend, window):
    values, weights = noise(2, 2000, dtype=np.float64), np.kaiser(100, 5)
    np.save("own.npy", weights)
    if window != "own.npy":
        weights = signal.get_window((window or "hann").lower(), 100)
    options = ["--window", window, "--hop", "30"] if window else []
    frames = np.lib.stride_tricks.sliding_window_view(values, 100, axis=1)[:, :: 30 if window else 50]
    found = fft(tilewright, values, "--spectrogram", "100", *options, "--backend", backend)
    assert_close(found, abs(np.fft.rfft(frames * weights)) ** 2)


def test_a_transform_larger_than_the_memory(tilewright):
    values = noise(100_000)
    assert_close(fft(tilewright, values, "--backend", "wgpu", "--memory", "256KiB"), np.fft.fft(values))
    assert tilewright.report["variant"] == "streamed" and tilewright.report["peak_bytes"] <= 256 << 10


@pytest.mark.parametrize(
    ("values", "arguments", "words"),
    [
        (noise(8), ["--real"], "in.npy: it is complex, and --real needs real signals"),
        (noise(8), ["--2d"], "in.npy: expected at least 2 dimensions"),
        (np.float32(1), [], "its shape is []"),
        (np.array(["a"]), [], "in.npy: its type is"),
        (np.zeros((3, 0)), [], "in.npy: the length is 0"),
        (np.zeros((1 << 40, 0)), ["--n", "4"], "in.npy: its signals have no values"),
        (noise(1), ["--inverse", "--real"], "give --n"),
        (noise(8), ["--n", "99999999999"], "from 1 to 2^28"),
        (noise(8), ["--convolve", "matrix.npy"], "matrix.npy: expected a 1-D array"),
        (noise(8), ["--convolve", "nan.npy"], "nan.npy: value 1 of the filter is not finite"),
        (noise(2), ["--convolve", "nan.npy", "--mode", "valid"], "no longer than the signal"),
        (noise(8), ["--spectrogram", "9"], "the window has 9 values and the signal only 8"),
        (noise(8), ["--spectrogram", "4", "--window", "nan.npy"], "nan.npy: it has 3 values, and a frame 4"),
        (noise(8), ["--spectrogram", "8", "--window", "in.npy"], "in.npy: it is complex"),
        (noise(8), ["--spectrogram", "4", "--window", "han"], "there is no window"),
        (noise(8), ["--spectrogram", "4", "--inverse"], "cannot be used with"),
        (noise(8), ["--hop", "4"], "--spectrogram"),
        (noise(8), ["--mode", "same"], "--convolve"),
    ],
)
def test_bad_input(tilewright, values, arguments, words):
    np.save("in.npy", values)
    np.save("matrix.npy", np.ones((2, 2)))
    np.save("nan.npy", [1, np.nan, 1])
    Path("out.npy").write_text("old")
    done = tilewright.run("fft", "in.npy", *arguments, "-o", "out.npy")
    assert done.returncode == 2 and words in done.stderr
    assert Path("out.npy").read_text() == "old"


@pytest.mark.parametrize(
    ("shape", "passes"),
    [
        (["--n", "1048576"], ["128 × 128 × 64"]),
        (["--n", "1920", "--rows", "1080", "--real"], ["960", "36 × 30"]),
        (["--n", "1000000", "--taps", "100", "--mode", "same"], ["1024"]),
        (["--n", "1000000", "--spectrogram", "400", "--real"], ["200"]),
    ],
)
def test_a_plan_shows_its_passes(tilewright, shape, passes):
    plan = tilewright.json("plan", "fft", *shape, "--batch", "100", "--profile", "webgpu-compat")
    assert [choice["value"] for choice in plan["choices"] if choice["name"] == "passes"] == passes
    assert tilewright.json("plan", "fft", *shape, "--backend", "cpu")["variant"] == "rustfft"
