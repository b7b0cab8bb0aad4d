"""The manual's commands run as they are written, on made-up files of the names that they use."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import gdal_tools
import numpy as np
import pytest
from conftest import BUILT
from safetensors.numpy import save_file
from test_link import HEADER, people, read, text

ROOT = Path(__file__).parents[3]
COMMAND = Path(os.environ.get("TILEWRIGHT", BUILT))


def blocks(language):
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        yield from re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def lines(language, start=""):
    found = [line for block in blocks(language) for line in block.splitlines() if line.startswith(start)]
    assert found
    return [line.split("  #")[0].strip() for line in found]


def shell(script):
    path = os.pathsep.join([str(COMMAND.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-ec", script], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def files(tilewright):
    rows = people()
    Path("people.csv").write_text(text(rows), encoding="utf-8")
    for name, part in (("customers", rows[:200]), ("members", rows[200:])):
        Path(f"{name}.csv").write_text(text(part, [*HEADER[:5], "joined"]), encoding="utf-8")
    gdal_tools.write("dem.tif", gdal_tools.hills(), *gdal_tools.UTM, "-a_nodata", str(gdal_tools.NODATA))
    turns = np.linspace(0, 3, 300)[:, None] * np.arange(1, 13)
    tensors = dict.fromkeys(["embeddings.word_embeddings.weight", "wpe.weight"], np.sin(turns).astype("f4"))
    save_file(tensors, "model.safetensors")


@pytest.mark.parametrize("block", [block for block in blocks("sh") if re.search("^tilewright ", block, re.M)])
def test_a_command_writes_what_it_names(files, block):
    shell(re.sub("^cargo install .*", "", block, flags=re.M))
    outputs = re.findall(r"(?:-o|--clusters|--save) (\S+)", block)
    assert outputs and all(Path(output).stat().st_size for output in outputs)


@pytest.mark.parametrize("line", lines("sh", "cargo run --release -- "))
def test_the_first_command_runs_each_job(tilewright, line):
    shown = shell(line.replace("cargo run --release --", "tilewright"))
    assert all(job in shown for job in ("route", "compare", "encode", "slope", "statistics", "fft"))


@pytest.mark.parametrize("line", lines("text", "tilewright "))
def test_a_synopsis_names_real_options(tilewright, line):
    words = re.match(r"tilewright ((?:[a-z]+ )+)", line)[1].split()
    known = set(re.findall(r"--[\w-]+", tilewright.run(*words, "--help").stdout))
    assert set(re.findall(r"--[\w-]+", line)) <= known


def test_the_spec_is_read(tilewright):
    Path("spec.toml").write_text(*blocks("toml"), encoding="utf-8")
    Path("people.csv").write_text(text(header=[*HEADER[:4], "city", "height"]), encoding="utf-8")
    tilewright.json("link", "people.csv", "--id", "id", "--spec", "spec.toml", "-o", "pairs.csv")
    assert read("pairs.csv")[0][4:] == ["city_level"]


def test_the_scripts_draw_their_pictures(files):
    (line,) = lines("sh", "python examples/")
    Path("examples").symlink_to(ROOT / "examples")
    shell(f"{line} --model model.safetensors; python examples/island.py")
    assert all(Path(name).read_bytes().startswith(b"\x89PNG") for name in ("positions.png", "hillshade.png"))


# These want a GPU, or minutes, so only their arguments are checked.
@pytest.mark.parametrize("line", lines("sh", "cargo xtask ") + lines("sh", "python tests/"))
def test_a_long_task_takes_its_arguments(line):
    words = shlex.split(line)
    if words[0] == "python":
        program = [sys.executable, words[1]]
    else:
        program = [
            BUILT.with_name(
                "tilewright-check" if words[2] in ("bench", "conformance", "endurance") else "xtask"
            )
        ]
    done = subprocess.run([*program, *words[2:], "--help"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0 and "usage:" in done.stdout.lower(), done.stderr


def test_every_other_command_is_run_elsewhere():
    here = ("tilewright ", "W=", "cargo run --release -- ", "cargo xtask ", "python ")
    by_xtask_test = ("cargo run --release --package own-kernel", "INSTA_UPDATE=always cargo test ")
    by_xtask_installs = ("cargo install ", "pip install ")
    on_a_gpu_host = ("bundle/run.sh ",)
    known = here + by_xtask_test + by_xtask_installs + on_a_gpu_host
    assert [line for line in lines("sh") if not line.startswith(known)] == []
