"""route on files that NumPy and safetensors really write, checked with NumPy."""

import os
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file


def check(answer, scores, merit=None):
    best = np.argsort(-(scores if merit is None else merit), axis=1, kind="stable")[:, :4]
    assert [answer[key].dtype for key in ("indices", "scores", "counts")] == ["u4", "f4", "u4"]
    np.testing.assert_array_equal(answer["indices"], best)
    np.testing.assert_allclose(answer["scores"], np.take_along_axis(scores, best, axis=1), rtol=1e-6)
    np.testing.assert_array_equal(answer["counts"], 4)


@pytest.mark.parametrize("backend", ["auto", "cpu", "wgpu"])
def test_rankings(tilewright, arrays, backend):
    rows, items = arrays
    bias = np.arange(60, dtype=np.float32) * -9
    np.save("bias.npy", bias)
    dots = rows @ items.T + bias
    distances = ((rows[:, None] - items) ** 2).sum(axis=2)

    def route(*options):
        return tilewright.route("rows.npy", "items.npy", "--backend", backend, *options)

    check(route("--bias", "bias.npy"), dots)
    check(route("--bias", "bias.npy", "--rank", "abs"), dots, abs(dots))
    check(route("--bias", "bias.npy", "--rank", "block:3"), np.linalg.norm(dots.reshape(9, 20, 3), axis=2))
    check(route("--rank", "l2"), distances, -distances)
    assert tilewright.report["backend"] == backend.replace("auto", "cpu")


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "dtype", ["<f2", ">f2", ">f4", "<f8", ">f8", "i1", "u1", ">i2", "u4", "i8", ml_dtypes.bfloat16]
)
def test_npy_types_and_orders(tilewright, arrays, dtype, order):
    rows, items = arrays
    np.save("x.npy", rows.astype(dtype, order=order))
    np.save("d.npy", items.astype(dtype, order=order))
    np.save("t.npy", items.T.astype(dtype, order=order))
    check(tilewright.route("x.npy", "d.npy"), rows @ items.T)
    check(tilewright.route("x.npy", "t.npy", "--transpose"), rows @ items.T)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(tilewright, arrays, save):
    rows, items = arrays
    save("both.npz", **{"x": rows, "layer:0/é": items})
    save("one.npz", rows)
    os.rename("one.npz", "ONE.NPZ")
    check(tilewright.route("both.npz:x", "both.npz:layer:0/é"), rows @ items.T)
    check(tilewright.route("ONE.NPZ", "items.npy"), rows @ items.T)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64, np.int8])
def test_safetensors(tilewright, arrays, dtype):
    rows, items = arrays
    save_file({"odd": np.zeros(3, np.uint8), "w": items.astype(dtype)}, "m.safetensors", {"format": "np"})
    save_file({"x": rows.astype(dtype)}, "x.safetensors")
    check(tilewright.route("x.safetensors", "m.safetensors:w"), rows @ items.T)


def test_one_row_and_none(tilewright, arrays):
    rows, items = arrays
    np.save("one.npy", rows[0])
    np.save("none.npy", rows[:0])
    check(tilewright.route("one.npy", "items.npy"), rows[:1] @ items.T)
    assert tilewright.route("none.npy", "items.npy")["indices"].shape == (0, 4)
    assert (tilewright.route("rows.npy", "none.npy")["counts"] == 0).all()


def test_empty_slots_and_invalid_rows(tilewright, arrays):
    rows = arrays[0].astype(np.float64)
    rows[2, 3], rows[5, 0] = np.nan, 1e300
    np.save("rows.npy", rows)
    answer = tilewright.route("rows.npy", "items.npy", top=62)
    assert answer["counts"].tolist() == [60, 60, 0, 60, 60, 0, 60, 60, 60]
    empty = np.arange(62) >= answer["counts"][:, None]
    assert ((answer["indices"] == 2**32 - 1) == empty).all() and (np.isnan(answer["scores"]) == empty).all()
    assert tilewright.report["invalid_rows"] == 2


def test_a_profile_and_a_budget_are_kept(tilewright, arrays):
    rows, items = arrays[0], np.tile(arrays[1], (200, 1))
    np.save("items.npy", items)
    options = ["--backend", "wgpu", "--profile", "wgpu-downlevel", "--memory", "64KiB"]
    check(tilewright.route("rows.npy", "items.npy", *options), rows @ items.T)
    assert tilewright.report["peak_bytes"] <= 65536 and tilewright.report["profile"] == "wgpu-downlevel"


def test_an_old_output_keeps_its_link_and_permissions(tilewright, arrays):
    target = Path("target.npz")
    target.write_text("old")
    target.chmod(0o600)
    os.symlink(target, "out.npz")
    tilewright.route("rows.npy", "items.npy")
    assert Path("out.npz").is_symlink() and target.stat().st_mode & 0o777 == 0o600
