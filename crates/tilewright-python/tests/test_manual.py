"""The examples of the manual run, in order."""

import re
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[3] / "docs" / "python.md"


@pytest.mark.filterwarnings("ignore:the model is a guess")
def test_every_example_runs():
    examples = re.findall(r"^```python\n(.*?)^```", MANUAL.read_text(encoding="utf-8"), re.S | re.M)
    for job in ("route", "link", "compare", "encode", "raster", "stats", "fft"):
        assert any(f"tw.{job}(" in example for example in examples), job
    names = {}
    for example in examples:
        exec(compile(example, str(MANUAL), "exec"), names)
