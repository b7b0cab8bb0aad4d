"""Made-up inputs, and comparisons of answers."""

import dataclasses
import datetime
import pickle

import numpy as np

CIRCLE = np.array([[0, 0, 5], [0, 1, 0], [1, 0, 0]], np.float32)
"""A unit circle at a height of 5."""

FIVE = {
    "id": ["a", "b", "c", "d", "e"],
    "name": ["Ada Lovelace", "Alan Turing", "ada lovelace", "Grace Hopper", "Emmy Noether"],
    "born": ["1815-12-10", "1912-06-23", "10 Dec 1815", "1906-12-09", "1882-03-23"],
    "town": ["London", "Wilmslow", "Londn", "Arlington", "Erlangen"],
}
"""The first and the third match."""

DOUBTFUL = {"name": FIVE["name"]}
"""Too few columns to train on."""


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def holed(rng, *shape):
    """Values of which a tenth are NaN."""
    return np.where(rng.random(shape) < 0.1, np.float32(np.nan), normal(rng, *shape))


def words(rng, count, shortest=5, longest=10, letters="abcdefghijklmnopqrstuvwxyz"):
    drawn = np.array(list(letters))[rng.integers(len(letters), size=(count, longest))].tolist()
    lengths = rng.integers(shortest, longest + 1, count)
    return ["".join(word[:length]) for word, length in zip(drawn, lengths, strict=True)]


def people(count=240, twice=60):
    """A dict of lists, and the pairs of places that are one person. The last `twice` records repeat the
    first, with a mistake in one name."""
    rng = np.random.default_rng(1)
    first = datetime.date(1940, 1, 1)
    table = {
        "given": words(rng, count),
        "surname": words(rng, count),
        "born": [str(first + datetime.timedelta(int(days))) for days in rng.integers(25_000, size=count)],
        "phone": rng.integers(10**6, 10**7, count).tolist(),
        "town": rng.choice(words(rng, 8), count).tolist(),
    }
    for at in range(twice):
        for name, values in table.items():
            mistyped = name == ("given", "surname")[at % 2]
            values.append(values[at][:-1] + "é" if mistyped else values[at])
    ids = [f"p{at}" for at in range(count + twice)]
    return {"id": ids, **table}, {(at, count + at) for at in range(twice)}


def rows_of(table, rows):
    return {name: values[rows] for name, values in table.items()}


def as_lists(table):
    """A table of any library, as a dict of lists."""
    if hasattr(table, "to_pydict"):
        return table.to_pydict()
    return {name: list(table[name]) for name in getattr(table, "columns", table)}


def pairs_of(table):
    lists = as_lists(table)
    return list(zip(lists["left_id"], lists["right_id"], strict=True))


def sent(value, dumps=pickle.dumps):
    """A copy as a network may deliver it: its arrays are read-only, and lie at odd addresses."""
    buffers = []
    stream = dumps(value, protocol=5, buffer_callback=buffers.append)
    return pickle.loads(stream, buffers=[memoryview(b"." + each.raw().tobytes())[1:] for each in buffers])


def assert_same(found, wanted, but=()):
    """Two answers have the same shapes, types and values. Their reports may differ."""
    if not dataclasses.is_dataclass(wanted):
        np.testing.assert_array_equal(found, wanted, strict=True)
        return
    assert type(found) is type(wanted)
    for name in (field.name for field in dataclasses.fields(wanted) if field.name not in ("report", *but)):
        ours, theirs = getattr(found, name), getattr(wanted, name)
        if name == "pairs":
            assert as_lists(ours) == as_lists(theirs)
        elif theirs is None or isinstance(theirs, str | dict | list):
            assert ours == theirs, name
        else:
            np.testing.assert_array_equal(ours, theirs, name, strict=True)
