"""The wheel that TILEWRIGHT_WHEEL names, in an environment of its own outside the checkout."""

import importlib.metadata
import os
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

WHEEL = os.environ.get("TILEWRIGHT_WHEEL", "")
pytestmark = pytest.mark.skipif(not WHEEL, reason="TILEWRIGHT_WHEEL names no wheel")

EACH_JOB = Path(__file__).with_name("each_job.py").read_text()


@pytest.fixture
def fresh(tmp_path):
    """Runs code where there is only the wheel, and the packages of this environment that are named."""
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("CUDA_", "PYTHON"))
    }
    python = tmp_path / "bin" / "python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    install = ["--python", python, "install", "--quiet", "--no-deps", "--no-index", WHEEL]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, env=environment)
    packages = Path(sysconfig.get_path("platlib", vars={"base": tmp_path, "platbase": tmp_path}))

    def run(code, *named):
        for name in named:
            known = importlib.metadata.distribution(name)
            for folder in {file.parts[0] for file in known.files} - {".."}:
                (packages / folder).symlink_to(known.locate_file(folder))
        done = subprocess.run(
            [python, "-c", code], cwd=tmp_path, env=environment, text=True, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_each_job_runs_with_no_other_package(fresh):
    assert fresh(EACH_JOB, "numpy", "tqdm").split() == ["cpu", "cpu"]


def test_the_packages_of_nvidia_are_found_with_no_setting(fresh, tmp_path):
    code = "import tilewright._core as core; (major, _), folders = core.toolkit(); print(major, folders[0])"
    major, folder = fresh(code, "numpy", "nvidia-cuda-nvrtc").split(maxsplit=1)
    assert major == "13" and folder.startswith(str(tmp_path))


def test_nvrtc_is_loaded_only_the_first_time_that_its_version_is_wanted(fresh, tmp_path):
    code = f"import os; os.environ['TILEWRIGHT_CACHE'] = {str(tmp_path / 'cache')!r}"
    code += "; import tilewright._core as core"
    code += "; print(core.toolkit()[0][0], 'libnvrtc' in open('/proc/self/maps').read())"
    assert [fresh(code, "numpy", "nvidia-cuda-nvrtc"), fresh(code)] == ["13 True\n", "13 False\n"]


def test_it_serves_every_python_and_has_its_types():
    assert "-cp311-abi3-" in WHEEL
    with zipfile.ZipFile(WHEEL) as wheel:
        assert {"tilewright/py.typed", "tilewright/_core.pyi"} <= set(wheel.namelist())


def test_the_stub_is_true_to_the_extension(tmp_path):
    check = [sys.executable, "-m", "mypy.stubtest", "tilewright._core"]
    done = subprocess.run(check, cwd=tmp_path, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout
