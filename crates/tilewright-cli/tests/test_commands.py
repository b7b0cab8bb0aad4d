"""demo, devices and plan."""

import os

import pytest

SHAPE = ["--rows", "8192", "--items", "32768", "--dim", "768", "--top", "32"]


@pytest.mark.parametrize("backend", ["auto", "cpu", "wgpu"])
def test_demo(tilewright, backend):
    printed = tilewright.json("demo", "--backend", backend)
    route = printed["jobs"]["route"]
    assert route["checked"] and route["rows_per_second"] > 0 and route["plan"]["variant"] == route["variant"]
    compare = printed["jobs"]["compare"]
    assert compare["checked"] and compare["pairs_per_second"] > 0
    assert compare["plan"]["variant"] == compare["variant"] == "screen"
    encode = printed["jobs"]["encode"]
    assert encode["checked"] and encode["shares"]["global"] == 1 and encode["rows_per_second"] > 0
    for job in (printed["jobs"]["raster"], printed["jobs"]["reduce"]):
        assert job["checked"] and job["cells_per_second"] > 0 and job["plan"]["variant"] == job["variant"]
    fft = printed["jobs"]["fft"]
    assert fft["checked"] and fft["points_per_second"] > 0 and fft["plan"]["variant"] == fft["variant"]
    assert backend in ("auto", printed["backend"])
    assert printed["hardware"] == (printed["backend"] != "cpu" and "llvmpipe" not in printed["adapter"])


def test_devices(tilewright):
    printed = tilewright.json("devices")
    listed = {entry["backend"] for entry in printed["devices"] + printed["unavailable"]}
    assert listed == {"cuda", "wgpu", "cpu"} and printed["backend"] in listed
    text = tilewright.run("devices").stdout
    assert all(profile["name"] in text for profile in printed["profiles"]) and "CC BY 4.0" in text


def test_a_plan_for_a_profile_needs_no_gpu(tilewright):
    plan = tilewright.json("plan", "route", *SHAPE, "--profile", "nvidia-h100-cuda")
    assert (plan["backend"], plan["hardware"], plan["variant"]) == ("cuda", False, "tensor-core")
    assert all(choice["reason"] for choice in plan["choices"])
    small = tilewright.json("plan", "route", *SHAPE, "--profile", "mali-g52", "--memory", "64MiB")
    assert small["peak_bytes"] <= small["budget_bytes"] == 64 << 20


@pytest.mark.parametrize(
    ("way", "variant"),
    [
        (["--records", "1000000"], "screen"),
        (["--records", "5000", "--right", "90000", "--distinct", "900", "--histogram"], "sweep"),
        (["--records", "1000000", "--indexed", "50000000"], "indexed"),
        (["--streamed", "50000000"], "streamed"),
    ],
)
def test_a_plan_of_compare(tilewright, way, variant):
    shape = ["plan", "compare", "--fields", "jaro-winkler,levenshtein,equality,date", *way]
    plan = tilewright.json(*shape, "--profile", "mali-g52", "--memory", "64MiB")
    assert plan["variant"] == variant and plan["kernels"] and plan["peak_bytes"] <= 64 << 20
    assert tilewright.json(*shape, "--backend", "cpu")["variant"] == variant


@pytest.mark.parametrize(("atoms", "variant"), [("1", "one-atom"), ("3", "every-atom"), ("900", "routed")])
def test_a_plan_of_encode(tilewright, atoms, variant):
    shape = ["plan", "encode", "--rows", "1000000000", "--width", "64", "--family", "torus", "--atoms", atoms]
    plan = tilewright.json(*shape, "--profile", "mali-g52", "--memory", "64MiB")
    assert plan["variant"] == variant and plan["kernels"] and plan["peak_bytes"] <= 64 << 20
    assert tilewright.json(*shape, "--backend", "cpu")["variant"] == variant


@pytest.mark.parametrize(
    ("job", "variant"),
    [
        (["raster", "slope,aspect"], "terrain"),
        (["raster", "gaussian", "--sigma", "30"], "two-pass"),
        (["raster", "median", "--size", "5"], "sort"),
        (["raster", "resample", "--factor", "0.1", "--method", "cubic"], "gather"),
        (["stats", "--axis", "0"], "stats"),
        (["reduce", "--bins", "256"], "shared-counts"),
    ],
)
def test_a_plan_of_a_grid(tilewright, job, variant):
    shape = ["plan", *job, "--rows", "40000", "--columns", "40000"]
    plan = tilewright.json(*shape, "--profile", "mali-g52", "--memory", "64MiB")
    assert plan["variant"] == variant and plan["kernels"] and plan["peak_bytes"] <= 64 << 20
    assert tilewright.json(*shape, "--backend", "cpu")["variant"] == "simd"


def test_a_plan_past_a_limit_is_refused(tilewright):
    done = tilewright.run("plan", "compare", "--fields", "osa", "--records", str(2**64 - 1), "--right", "9")
    assert done.returncode == 2 and "the limit is 2147483648" in done.stderr


def test_a_plan_for_this_machine(tilewright):
    assert "simd" in tilewright.run("plan", "route", *SHAPE, "--backend", "cpu").stdout
    assert tilewright.json("plan", "route", *SHAPE, "--backend", "wgpu")["variant"].startswith("scan")


@pytest.mark.parametrize("backend", ["cuda", "wgpu"])
def test_an_absent_backend_gives_a_reason(tilewright, backend):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": "", "WGPU_ADAPTER_NAME": "no such adapter"}
    done = tilewright.run("demo", "--backend", backend, env=hidden)
    assert done.returncode == 1 and f"the {backend} backend is unavailable: " in done.stderr
    assert f"the {backend} backend is unavailable" in tilewright.run("demo", env=hidden).stdout
