import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

BUILT = Path(__file__).parents[3] / "target/release/tilewright"


class Command:
    """The built command, run in a scratch folder."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, *arguments, **options):
        command = [os.environ.get("TILEWRIGHT", BUILT), *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **options)

    def json(self, *arguments):
        done = self.run(*arguments, "--json")
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    def route(self, *arguments, top=4):
        self.report = self.json("route", *arguments, "--top", str(top), "-o", "out.npz")
        with np.load(self.folder / "out.npz") as answer:
            return dict(answer)


@pytest.fixture
def tilewright(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command(tmp_path)


@pytest.fixture
def arrays(tilewright):
    """rows.npy and items.npy, in small whole numbers that every dtype holds exactly."""
    rng = np.random.default_rng(1)
    rows, items = (rng.integers(0, 12, (count, 7)).astype(np.float32) for count in (9, 60))
    np.save("rows.npy", rows)
    np.save("items.npy", items)
    return rows, items
