"""What a user installs from the last commit works outside the checkout. `cargo xtask installs` runs these."""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
URL = ROOT.as_uri()
TARGET = Path(os.environ["CARGO_TARGET_DIR"])
PUBLISHED = ["", "-cli", "-core", "-cpu", "-cuda", "-kernels", "-options", "-wgpu"]


def run(*command, cwd, **variables):
    """Returns all that it printed."""
    done = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_the_crates_package_and_build_from_their_packages(tmp_path):
    run("git", "clone", "--quiet", URL, ".", cwd=tmp_path)
    members = json.loads(run("cargo", "metadata", "--no-deps", "--format-version=1", cwd=tmp_path))[
        "packages"
    ]
    published = sorted(member["name"] for member in members if member["publish"] is None)
    assert published == [f"tilewright{name}" for name in PUBLISHED]
    printed = run("cargo", "package", "--locked", *(f"--package={name}" for name in published), cwd=tmp_path)
    assert "warning" not in printed
    for name in published:
        (package,) = TARGET.glob(f"package/{name}-[0-9]*.crate")
        with tarfile.open(package) as archive:
            files = {Path(file.name).name for file in archive if file.isfile() and file.size > 500}
        assert {"README.md", "LICENSE-MIT", "LICENSE-APACHE"} <= files


def test_the_command_runs_every_job_and_the_manual(tmp_path):
    run("cargo", "install", "--locked", "--git", URL, "tilewright-cli", "--root", ".", cwd=tmp_path)
    manual = ROOT / "crates/tilewright-cli/tests/test_manual.py"
    run(sys.executable, "-m", "pytest", manual, cwd=tmp_path, TILEWRIGHT=str(tmp_path / "bin/tilewright"))


@pytest.mark.parametrize("backend", ["cpu", "cuda", "wgpu"])
def test_an_outside_crate_needs_one_backend_alone(tmp_path, backend):
    """It has no lock file, so it gets the newest of each dependency."""
    source = (ROOT / "crates/tilewright-wgpu/examples/one-backend/src/main.rs").read_text()
    if backend == "cpu":
        source = source.replace("::open(&Options::default())?", "::Cpu::open(&Options::default())")
    run("cargo", "init", "--name", f"only-{backend}", cwd=tmp_path)
    run("cargo", "add", "--git", URL, f"tilewright-{backend}", cwd=tmp_path)
    (tmp_path / "src/main.rs").write_text(source.replace("wgpu", backend))
    run("cargo", "build", cwd=tmp_path)
    done = subprocess.run([TARGET / f"debug/only-{backend}"], capture_output=True, text=True)
    assert "nearest [1, 2]" in done.stdout or (backend == "cuda" and "Unavailable" in done.stderr), (
        done.stderr
    )


def test_pip_builds_the_package_with_its_extras(tmp_path):
    run(sys.executable, "-m", "venv", ".", cwd=tmp_path)
    # Beside extras, an older pip takes no URL without a host.
    run("bin/pip", "install", f"tilewright[cuda13,dask] @ git+file://localhost{ROOT}", cwd=tmp_path)
    run("bin/python", "-I", ROOT / "crates/tilewright-python/tests/each_job.py", cwd=tmp_path)
    code = "import tilewright.dask, tilewright._core as core; print(core.toolkit()[1][0])"
    assert run("env", "-u", "CUDA_PATH", "bin/python", "-c", code, cwd=tmp_path).startswith(str(tmp_path))
