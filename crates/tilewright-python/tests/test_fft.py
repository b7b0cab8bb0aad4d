"""fft, against NumPy and SciPy in f64."""

import numpy as np
import pytest
import tilewright as tw
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from .support import assert_same


def signals(rng, shape, real):
    return rng.normal(size=shape) + (0 if real else 1j * rng.normal(size=shape))


def assert_close(found, wanted):
    assert (found.shape, found.dtype) == (wanted.shape, "complex64" if np.iscomplexobj(wanted) else "float32")
    assert np.linalg.norm(found - wanted) <= 5e-6 * np.linalg.norm(wanted)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_transforms_take_numpys_arguments(rng, name):
    x = signals(rng, (6, 9, 37), name == "rfft")
    for arguments in [
        (),
        (1,),
        (20,),
        (101,),
        (None, 0),
        (12, -2, "ortho"),
        (7, 1, "forward"),
        (8, 2, "backward"),
    ]:
        assert_close(getattr(tw, name)(x, *arguments), getattr(np.fft, name)(x, *arguments))


@pytest.mark.parametrize("name", ["fft2", "ifft2", "rfft2", "irfft2"])
def test_transforms_of_matrices_take_numpys_arguments(rng, name):
    x = signals(rng, (6, 9, 37), name == "rfft2")
    for options in [
        {},
        {"s": (4, 50)},
        {"s": (11, 7), "norm": "forward"},
        {"s": (1, 8), "norm": "ortho"},
        {"axes": (2, 0), "norm": "ortho"},
        {"s": [5, 12], "axes": [-1, -2]},
    ]:
        assert_close(getattr(tw, name)(x, **options), getattr(np.fft, name)(x, **options))


def test_a_length_of_minus_one_is_the_whole_axis(rng):
    x = signals(rng, (6, 9), False)
    assert_close(tw.fft2(x, (-1, 4)), np.fft.fft2(x, (-1, 4)))


@pytest.mark.parametrize(("name", "shape"), [("fft", (3, 37)), ("rfft", (3, 64)), ("ifft2", (2, 8, 12))])
def test_wgpu_transforms_too(rng, wgpu, name, shape):
    x = signals(rng, shape, True)
    assert_close(getattr(tw, name)(x, backend=wgpu), getattr(np.fft, name)(x))
    assert tw.last_report().backend == wgpu


@pytest.mark.parametrize("name", ["convolve", "correlate"])
@pytest.mark.parametrize("mode", ["full", "same", "valid", "circular"])
def test_filtering_is_scipys(rng, name, mode):
    for real, real_taps, count in [(True, True, 6), (True, False, 7), (False, True, 1), (False, False, 50)]:
        x, taps = signals(rng, (3, 50), real), signals(rng, count, real_taps)
        if mode == "circular":
            spectrum = np.fft.fft(taps, 50)
            wanted = np.fft.ifft(np.fft.fft(x) * (spectrum if name == "convolve" else spectrum.conj()))
            wanted = wanted.real if real and real_taps else wanted
        else:
            wanted = np.array([getattr(signal, name)(row, taps, mode) for row in x])
        assert_close(getattr(tw, name)(x, taps, mode), wanted)


def test_a_convolution_is_full_by_default(rng, backend):
    x, taps = signals(rng, 100, True), signals(rng, 9, True)
    assert_close(tw.convolve(x, taps, backend=backend), np.convolve(x, taps))


@pytest.mark.parametrize("real", [True, False])
@pytest.mark.parametrize(
    ("hop", "window"), [(None, "hann"), (3, "hamming"), (40, "boxcar"), (1, np.arange(16))]
)
def test_a_spectrogram_is_the_power_of_each_frame(rng, real, hop, window):
    x = signals(rng, (2, 3, 100), real)
    weights = signal.get_window(window, 16) if isinstance(window, str) else window
    frames = sliding_window_view(x, 16, axis=-1)[..., :: hop or 8, :] * weights
    assert_close(tw.spectrogram(x, 16, hop, window), abs((np.fft.rfft if real else np.fft.fft)(frames)) ** 2)


@pytest.mark.parametrize(
    ("options", "width", "function"),
    [
        ({}, 20, tw.fft),
        ({"inverse": True}, 20, tw.ifft),
        ({"real": True}, 20, tw.rfft),
        ({"real": True, "inverse": True}, 11, tw.irfft),
        ({"rows": 6}, 20, tw.fft2),
        ({"rows": 6, "real": True, "inverse": True}, 11, tw.irfft2),
        ({"real": True, "filter": [1, 2]}, 20, lambda x: tw.convolve(x, [1, 2])),
        (
            {"filter": [1, 2j], "correlate": True, "mode": "same"},
            20,
            lambda x: tw.correlate(x, [1, 2j], "same"),
        ),
        ({"real": True, "frame": 8}, 20, lambda x: tw.spectrogram(x, 8)),
        (
            {"real": True, "frame": 8, "hop": 3, "window": "boxcar"},
            20,
            lambda x: tw.spectrogram(x, 8, 3, "boxcar"),
        ),
    ],
)
def test_a_transformer_serves_many_calls(rng, options, width, function):
    transformer = tw.Transformer(20, **options)
    for leading in [(6,), (2, 6), (0, 6)]:
        x = signals(rng, (*leading, width), True)
        assert_same(transformer(x), function(x))
    with pytest.raises(ValueError, match=f"end in.*{width}"):
        transformer(np.ones((6, 7)))


def test_more_shapes_than_are_kept_still_work(rng):
    for n in [*range(1, 40), 1, 2]:
        x = signals(rng, n, False)
        assert_close(tw.fft(x), np.fft.fft(x))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: tw.fft(x, 0), ValueError, "length"),
        (lambda x: tw.fft(x, -3), ValueError, "length"),
        (lambda x: tw.fft(x, 2**29), ValueError, "length"),
        (lambda x: tw.fft(x, 2.5), TypeError, "integer"),
        (lambda x: tw.fft(x, axis=1), ValueError, "axis"),
        (lambda x: tw.fft(x, norm="unit"), ValueError, "norm"),
        (lambda x: tw.rfft(x * 1j), TypeError, "complex"),
        (lambda x: tw.irfft(x[:1]), ValueError, "give n"),
        (lambda x: tw.fft2(x), ValueError, "axis"),
        (lambda x: tw.fft2([x], (2,)), ValueError, "two values"),
        (lambda x: tw.convolve(x, []), ValueError, "filter"),
        (lambda x: tw.convolve(x, [[1]]), ValueError, "vector"),
        (lambda x: tw.convolve(x, [np.nan]), ValueError, "finite"),
        (lambda x: tw.convolve(x, np.ones(9), "valid"), ValueError, "no longer"),
        (lambda x: tw.convolve(x, [1], "wrap"), ValueError, "circular"),
        (lambda x: tw.spectrogram(x, 16), ValueError, "only 8"),
        (lambda x: tw.spectrogram(x, 4, 0), ValueError, "hop"),
        (lambda x: tw.spectrogram(x, 4, window="kaiser"), ValueError, "hann"),
        (lambda x: tw.spectrogram(x, 4, window=[1, 2]), ValueError, "4 values"),
        (lambda x: tw.Transformer(8, rows=2, frame=4), ValueError, "rows"),
        (lambda x: tw.Transformer(8, correlate=True), ValueError, "filter"),
        (lambda x: tw.Transformer(8, filter=x, inverse=True), ValueError, "inverse"),
        (lambda x: tw.Transformer(8, hop=2), (TypeError, ValueError), "frame"),
        (lambda x: tw.Transformer(8, mode="same"), (TypeError, ValueError), "filter"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones(8))
    assert tw.fft(np.ones(8))[0] == 8
