"""doctor, and profiles in files."""

import os
from pathlib import Path

import pytest

JOBS = ["route", "compare", "encode", "raster", "reduce", "fft"]
PLAN = ["plan", "fft", "--n", "4096"]


def test_doctor_checks_the_cpu_and_says_how_to_get_the_rest(tilewright):
    hidden = {"CUDA_VISIBLE_DEVICES": "", "WGPU_ADAPTER_NAME": "a private name"}
    done = tilewright.run("doctor", env=os.environ | hidden)
    assert done.returncode == 0 and f"passed {', '.join(JOBS)}" in done.stdout
    assert "the cuda backend is unavailable" in done.stdout and "install your GPU's driver" in done.stdout
    assert "WGPU_ADAPTER_NAME" in done.stdout and "private" not in done.stdout
    assert tilewright.run("doctor", "--backend", "wgpu", env=os.environ | hidden).returncode == 1


def test_doctor_checks_a_named_gpu_natively_and_cramped(tilewright):
    printed = tilewright.json("doctor", "--backend", "wgpu")
    ran = {(check["limits"], check["job"]) for check in printed["checks"] if check["error"] is None}
    assert printed["passed"] and printed["backend"] == "wgpu"
    assert ran == {(limits, job) for limits in ("native", "cramped") for job in JOBS}


def test_doctor_fails_when_a_check_does(tilewright):
    done = tilewright.run("doctor", "--backend", "cpu", "--memory", "100")
    assert done.returncode == 1 and "FAILED route" in done.stdout


def test_a_saved_device_plans_and_runs_as_itself(tilewright):
    tilewright.json("devices", "--save", "mine.toml", "--backend", "wgpu")
    saved, own = tilewright.json(*PLAN, "--profile", "mine.toml"), tilewright.json(*PLAN, "--backend", "wgpu")
    assert (saved["kernels"], saved["budget_bytes"]) == (own["kernels"], own["budget_bytes"])
    assert (
        tilewright.json("devices", "--backend", "wgpu", "--profile", "mine.toml")["profile"] == own["adapter"]
    )


def test_every_built_in_profile_survives_a_file(tilewright):
    for profile in tilewright.json("devices")["profiles"]:
        tilewright.json("devices", "--save", "a.toml", "--profile", profile["name"])
        assert (
            tilewright.json("devices", "--save", "b.toml", "--profile", "a.toml").items() >= profile.items()
        )


def edited(tilewright, old, new):
    tilewright.json("devices", "--save", "a.toml", "--profile", "mali-g52")
    text = Path("a.toml").read_text()
    assert old in text
    Path("a.toml").write_text(text.replace(old, new), "utf-8-sig", newline="\r\n")


def test_an_edited_limit_counts(tilewright):
    edited(tilewright, "max_shared_bytes = 32768", "max_shared_bytes = 4_096")
    assert all(
        each["shared_bytes"] <= 4096 for each in tilewright.json(*PLAN, "--profile", "a.toml")["kernels"]
    )


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("version = 1", "version = 2", "version 2"),
        ("alignment = 64", "alignment = 0", "power of two"),
        ("alignment = 64", "", "missing field `alignment`"),
        ("memory_bytes", "memory", "has no `memory`"),
        ("planes = true", "plane = true", "has no `plane`"),
        ("plane_size_min = 8", "plane_size_min = 0", "plane sizes"),
        ("[limits]", "[limits", "line"),
    ],
)
def test_a_bad_profile_is_refused(tilewright, old, new, words):
    edited(tilewright, old, new)
    done = tilewright.run(*PLAN, "--profile", "a.toml")
    assert done.returncode == 2 and "a.toml: " in done.stderr and words in done.stderr


def test_a_device_with_no_grid_is_refused(tilewright):
    edited(tilewright, "max_cube_count = [4294967295", "max_cube_count = [0")
    done = tilewright.run("plan", "compare", "--fields", "jaro", "--records", "50", "--profile", "a.toml")
    assert done.returncode == 2 and "the limit is 0" in done.stderr
