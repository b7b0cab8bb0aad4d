"""compare, against RapidFuzz and sums by hand."""

import collections
import itertools

import numpy as np
import pytest
import tilewright as tw
from numpy.testing import assert_allclose, assert_array_equal
from rapidfuzz.distance import OSA, Jaro, JaroWinkler, Levenshtein

from .support import FIVE, pairs_of, words

MEASURES = {
    "equality": lambda a, b: a == b,
    "jaro": Jaro.similarity,
    "jaro-winkler": JaroWinkler.similarity,
    "levenshtein": Levenshtein.distance,
    "osa": OSA.distance,
}
FIELDS = [
    tw.Field("word", "levenshtein", [0, 2], m=[0.1, 0.3, 0.6], u=[0.9, 0.08, 0.02]),
    tw.Field("size", "numeric", np.array([1]), m=np.array([0.2, 0.8]), u=(0.7, 0.3)),
]


def records(rng, count):
    sizes = [None if size == 0 else size for size in rng.integers(9, size=count).tolist()]
    return {"word": words(rng, count, 0, 5, "abc"), "size": sizes}


def scored(left, right, pairs, prior):
    """The levels, weights and probabilities of `FIELDS`."""
    levels = []
    for i, j in pairs:
        (a, b), (x, y) = ((left[name][i], right[name][j]) for name in ("word", "size"))
        edits = Levenshtein.distance(a, b)
        levels.append(
            [1 + (edits <= 2) + (edits == 0) if a and b else 0, 1 + (abs(x - y) <= 1) if x and y else 0]
        )
    levels = np.array(levels)
    weights = sum(np.r_[0, np.log2(np.divide(f.m, f.u))][levels[:, at]] for at, f in enumerate(FIELDS))
    return levels, weights, 1 / (1 + (1 - prior) / prior * 2**-weights)


@pytest.mark.parametrize("measure", MEASURES)
def test_text_measures_are_rapidfuzzs(rng, backend, measure):
    left, right = (words(rng, 200, 1, 9, "abé字😀") + words(rng, 3, 250, 300, "abc") for _ in range(2))
    right[:10] = left[:10]
    found = tw.compare(left, right, measure, backend=backend)
    assert (found.dtype, tw.last_report().backend) == ("float32", backend)
    # At a Jaro similarity of exactly 0.7, RapidFuzz's rounding decides on Winkler's boost.
    clear = abs(np.array(list(map(Jaro.similarity, left, right))) - 0.7) > 1e-9
    assert_allclose(
        found[clear], np.array(list(map(MEASURES[measure], left, right)), float)[clear], atol=1e-6
    )


def test_text_is_compared_after_nfc_with_its_case():
    assert tw.compare(["e\u0301", "a", " ", None], ["é", "A", "ab", "ab"], "levenshtein").tolist() == [
        0,
        1,
        2,
        2,
    ]


def test_numbers_and_dates_give_differences():
    assert_array_equal(tw.compare([1.5, "-2", None, 1e-7], [4, 3, 1, 0], "numeric"), [2.5, 5, np.nan, 0])
    days = tw.compare(["2000-02-28", "19991231", ""], ["2000-03-01", "2000-12-31", "2000-01-01"], "date")
    assert_array_equal(days, [2, 366, np.nan])


@pytest.mark.parametrize("dtype", ["int64", "uint8", ">i4"])
def test_pairs_keep_their_leading_axes(rng, dtype):
    table, pairs = records(rng, 30), rng.integers(30, size=(4, 5, 2)).astype(dtype)
    wanted = [[Levenshtein.distance(*(table["word"][at] for at in pair)) for pair in row] for row in pairs]
    found = tw.compare(table, None, {"size": "numeric", "word": "levenshtein"}, pairs=pairs)
    assert found.shape == (4, 5, 2)
    assert found[..., 1].tolist() == wanted
    assert tw.compare(table["word"], None, "levenshtein", pairs=pairs).tolist() == wanted


def test_no_pairs_give_an_empty_answer():
    comparer = tw.Comparer(FIVE, fields={"name": "jaro", "town": "osa"})
    assert comparer([]).shape == comparer.compare(np.empty((0, 2), int)).shape == (0, 2)
    assert comparer.score([]).levels.shape == (0, 2)
    assert tw.compare([], [], "jaro").shape == (0,)


def test_scores_are_those_of_fellegi_and_sunter(rng, backend):
    left, right, pairs = records(rng, 40), records(rng, 30), rng.integers(30, size=(300, 2))
    comparer = tw.Comparer(left, right, fields=FIELDS, backend=backend)
    found, (levels, weights, probabilities) = (
        comparer.score(pairs, prior=0.1),
        scored(left, right, pairs, 0.1),
    )
    assert_array_equal(found.levels, levels.astype("int32"), strict=True)
    assert_allclose(found.weights, weights, atol=1e-4)
    assert_allclose(found.probabilities, probabilities, atol=1e-4)
    plain = comparer.score(pairs)
    assert_array_equal(plain.levels, levels)
    assert (plain.weights, plain.probabilities, plain.report.backend) == (None, None, backend)


@pytest.mark.parametrize("tables", [1, 2])
def test_all_pairs_are_searched_and_counted(rng, backend, tables):
    given = [records(rng, 40), records(rng, 30)][:tables]
    every = itertools.combinations(range(40), 2) if tables == 1 else itertools.product(range(40), range(30))
    pairs = np.array(list(every))
    levels, weights, probabilities = scored(given[0], given[-1], pairs, 0.1)
    comparer = tw.Comparer(*given, fields=FIELDS, backend=backend)
    found, kept = comparer.matches(prior=0.1, threshold=0.3), probabilities >= 0.3
    assert kept.any() and pairs_of(found) == list(map(tuple, pairs[kept].tolist()))
    assert_allclose(found["weight"], weights[kept], atol=1e-4)
    assert_allclose(found["probability"], probabilities[kept], atol=1e-4)
    assert_array_equal(np.c_[found["word_level"], found["size_level"]], levels[kept])
    patterns, counts = comparer.patterns()
    wanted = collections.Counter(map(tuple, levels.tolist()))
    assert dict(zip(map(tuple, patterns.tolist()), counts.tolist(), strict=True)) == wanted


def test_bands_raise_the_level_of_rare_values():
    comparer = tw.Comparer({"a": ["x"] * 8 + ["y"] * 2}, fields=[tw.Field("a", "equality", bands=[0.5])])
    assert comparer.score([[0, 9], [0, 1], [8, 9]]).levels.ravel().tolist() == [1, 2, 3]


def test_a_column_compared_twice_keeps_both_levels():
    fields = [
        tw.Field("town", measure, m=[0.1, 0.9], u=[0.9, 0.1], thresholds=[1]) for measure in ("jaro", "osa")
    ]
    try:
        found = tw.Comparer(FIVE, fields=fields).matches(prior=0.5)
    except ValueError as error:
        assert "town" in str(error)
    else:
        assert len(found) == 4 + len(fields)


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"right": ["a"]}, ValueError, "equally long"),
        ({"right": None}, ValueError, "^(?!.*and None).*pairs"),
        ({"left": "ab"}, TypeError, "sequence"),
        ({"left": np.array([["a"], ["b"]])}, TypeError, "sequence"),
        ({"left": {"a", "b"}}, TypeError, "sequence"),
        ({"left": {"name": ["a", "b"]}}, TypeError, "map columns to measures"),
        ({"fields": "soundex"}, ValueError, "jaro-winkler"),
        ({"fields": "numeric"}, ValueError, "`a` is not a number"),
        ({"fields": "date"}, ValueError, "`a` is not a date"),
        ({"fields": {"a": "jaro"}}, TypeError, "table"),
        ({"pairs": [[0, 2]]}, ValueError, r"\[0, 2\]"),
        ({"pairs": [[0, -1]]}, ValueError, "from 0"),
        ({"pairs": [[0, 2**32]]}, ValueError, "places"),
        ({"pairs": [[0.0, 1.0]]}, TypeError, "integers"),
        ({"pairs": [[0, 1, 1]]}, ValueError, "2 values"),
    ],
)
def test_bad_input_is_named(given, error, message):
    good = {"left": ["a", "b"], "right": ["a", "c"], "fields": "equality"}
    with pytest.raises(error, match=message):
        tw.compare(**good | given)
    assert tw.compare(**good).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({}, ValueError, "1 to 64"),
        ({"city": "jaro"}, ValueError, "`city`.*town"),
        (["town"], TypeError, "Field"),
        ([tw.Field("town", "jaro", [0.5, 0.9])], ValueError, "strictest"),
    ],
)
def test_bad_fields_are_named(fields, error, message):
    with pytest.raises(error, match=message):
        tw.Comparer(FIVE, fields=fields)


def test_a_comparer_outlives_bad_calls(rng):
    comparer = tw.Comparer(records(rng, 5), fields=FIELDS)
    with pytest.raises(ValueError, match="prior"):
        comparer.score([[0, 1]], prior=2)
    with pytest.raises(ValueError, match="threshold"):
        comparer.matches(prior=0.1, threshold=np.nan)
    with pytest.raises(ValueError, match=r"\bm\b"):
        tw.Comparer(FIVE, fields={"town": "jaro"}).score([[0, 1]], prior=0.1)
    assert len(pairs_of(comparer.matches(prior=0.1, threshold=0))) == 10
