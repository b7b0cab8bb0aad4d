"""The examples of the manual run, in order."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[3]


def run(page):
    """Returns the code of the page's examples, and the names that they left."""
    examples = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.S | re.M)
    names = {}
    for example in examples:
        exec(compile(example, page, "exec"), names)
    return "".join(examples), names


def test_the_manual_has_an_example_of_each_job():
    code, _ = run("docs/python.md")
    for job in ("route", "link", "compare", "encode", "raster", "stats", "fft"):
        assert f"tw.{job}(" in code


def test_the_example_of_the_readme_runs():
    assert run("README.md")[1]["indices"].shape == (100, 10)
