import os
import shutil
import subprocess

import numpy as np
import pytest
import tilewright as tw

pytest.register_assert_rewrite(f"{__package__}.support")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def wgpu():
    """The name of the backend, if it has an adapter. One in software will do."""
    for device in tw.devices():
        if device.backend == "wgpu" and device.problem:
            pytest.skip(device.problem)
    return "wgpu"


@pytest.fixture(params=["cpu", "wgpu"])
def backend(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("wgpu")


@pytest.fixture
def command(tmp_path):
    """Runs the command on the CPU, in the test's folder."""
    program = os.environ.get("TILEWRIGHT") or shutil.which("tilewright")
    if not program:
        pytest.skip("TILEWRIGHT does not name the command")

    def run(*words):
        line = [os.path.abspath(program), *words, "--backend", "cpu"]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr

    return run
