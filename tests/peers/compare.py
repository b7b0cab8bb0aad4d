"""RapidFuzz and Splink on the inputs in a folder. The last line printed is the result, as JSON."""

import json
import logging
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np


def lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").split("\n")


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def measures(folder: Path) -> str:
    """Writes the four measures of each pair."""
    import rapidfuzz
    from rapidfuzz.distance import OSA, Jaro, JaroWinkler, Levenshtein

    left, right = lines(folder / "left.txt"), lines(folder / "right.txt")
    scorers: list[Any] = [Jaro.similarity, JaroWinkler.similarity, Levenshtein.distance, OSA.distance]
    columns = [rapidfuzz.process.cpdist(left, right, scorer=scorer, workers=-1) for scorer in scorers]
    np.stack(columns, axis=1).astype(np.float32).tofile(folder / "measures.f32")
    return f"RapidFuzz {rapidfuzz.__version__}"


def cdist(folder: Path, measure: str, *thresholds: str) -> dict[str, Any]:
    """Times all pairs on every core, with and without a cutoff, and counts those that meet each threshold."""
    import rapidfuzz
    from rapidfuzz.distance import JaroWinkler, Levenshtein

    left, right = lines(folder / "left.txt"), lines(folder / "right.txt")
    similarity = measure == "jaro-winkler"
    scorer: Any = JaroWinkler.similarity if similarity else Levenshtein.distance
    dtype: Any = np.float32 if similarity else np.uint8
    cuts = [float(threshold) - 3e-7 if similarity else int(threshold) for threshold in thresholds]

    def block(rows: list[str], cutoff: float | None) -> tuple[float, Any]:
        options = {"scorer": scorer, "dtype": dtype, "score_cutoff": cutoff, "workers": -1}
        return timed(lambda: rapidfuzz.process.cdist(rows, right, **options))

    def count(part: Any) -> list[int]:
        return [int(np.count_nonzero(part >= cut if similarity else part <= cut)) for cut in cuts]

    blocks = [left[first : first + 4096] for first in range(0, len(left), 4096)]
    cutoff = min([None, cuts[-1]], key=lambda cutoff: block(blocks[0], cutoff)[0])
    seconds, met = 0.0, np.zeros(len(cuts), np.int64)
    for rows in blocks:
        spent, matrix = block(rows, cutoff)
        with ThreadPoolExecutor() as threads:
            met += np.sum(list(threads.map(count, np.array_split(matrix, 256))), axis=0)
        seconds += spent
    name = f"RapidFuzz {rapidfuzz.__version__} cdist, {len(os.sched_getaffinity(0))} cores"
    return {"name": name, "seconds": seconds, "met": met.tolist()}


def predict(folder: Path, fields: str, *blocks: str) -> dict[str, Any]:
    """Times Splink's predict on every core, and writes its pairs and their levels."""
    import pandas as pd
    import splink
    import splink.comparison_library as library

    logging.disable(logging.WARNING)
    table = pd.read_csv(folder / "people.csv", dtype=str).astype({"id": int})
    comparisons = []
    for name, measure, thresholds in json.loads(fields):
        if measure == "jaro-winkler":
            comparisons.append(library.JaroWinklerAtThresholds(name, thresholds[1:]))
        elif measure == "levenshtein":
            comparisons.append(
                library.LevenshteinAtThresholds(name, [int(edits) for edits in thresholds[1:]])
            )
        else:
            comparisons.append(library.ExactMatch(name))
    settings = splink.SettingsCreator(
        link_type="dedupe_only",
        unique_id_column_name="id",
        comparisons=comparisons,
        blocking_rules_to_generate_predictions=[splink.block_on(block) for block in blocks],
    )

    def once() -> tuple[float, Any]:
        linker = splink.Linker(splink.DuckDBAPI().register(table), settings)
        return timed(linker.inference.predict)

    seconds, predicted = min((once() for _ in range(2)), key=lambda run: run[0])
    names = ["id_l", "id_r"] + [f"gamma_{name}" for name, _, _ in json.loads(fields)]
    columns = predicted.as_duckdbpyrelation().select(*names).fetchnumpy()
    np.stack([columns[name] for name in names[:2]], axis=1).astype(np.uint32).tofile(folder / "pairs.u32")
    (np.stack([columns[name] for name in names[2:]], axis=1) + 1).astype(np.uint32).tofile(
        folder / "levels.u32"
    )
    name = f"Splink {splink.__version__} predict, {len(os.sched_getaffinity(0))} cores"
    return {"name": name, "seconds": seconds, "met": []}


if __name__ == "__main__":
    tasks: dict[str, Callable[..., Any]] = {"measures": measures, "cdist": cdist, "predict": predict}
    print(json.dumps(tasks[sys.argv[2]](Path(sys.argv[1]), *sys.argv[3:])))
