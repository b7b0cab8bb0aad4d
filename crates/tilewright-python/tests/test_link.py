"""link, against planted duplicates, its own spec and the command."""

import tomllib

import numpy as np
import pandas as pd
import pytest
import tilewright as tw
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .support import DOUBTFUL, FIVE, assert_same, pairs_of, people, rows_of

TABLE, TRUTH = people()


@pytest.fixture(scope="module")
def linked():
    return tw.link(TABLE, ignore="id", backend="cpu")


def test_the_planted_duplicates_are_found(linked):
    assert pairs_of(linked.pairs) == sorted(TRUTH)
    assert list(linked.levels) == ["given", "surname", "born", "phone", "town"]
    levels = [f"{name}_level" for name in linked.levels]
    assert list(linked.pairs) == ["left_id", "right_id", "weight", "probability", *levels]
    assert (linked.doubts, linked.left_out, linked.report.backend) == ([], {}, "cpu")


def test_weights_follow_from_the_levels_and_the_spec(linked):
    weights = 0
    for field in tomllib.loads(linked.spec)["field"]:
        each = np.r_[0, np.log2(np.divide(field["m"], field["u"]))]
        assert len(linked.levels[field["column"]]) == len(each)
        weights += each[linked.pairs[f"{field['column']}_level"]]
    assert_allclose(linked.pairs["weight"], weights, atol=1e-3)


def test_wgpu_trains_the_same_model(linked, wgpu):
    found = tw.link(TABLE, ignore="id", backend=wgpu)
    assert_same(found, linked, but=["pairs"])
    for name in ("left_id", "right_id", "weight"):
        assert_array_equal(found.pairs[name], linked.pairs[name])
    assert found.report.backend == wgpu


def test_the_command_gives_the_same(command, tmp_path):
    pd.DataFrame(TABLE).to_csv(tmp_path / "in.csv", index=False)
    command("link", "in.csv", "--id", "id", "--save-spec", "spec.toml", "-o", "pairs.csv")
    found = tw.link(pd.DataFrame(TABLE), id="id")
    pd.testing.assert_frame_equal(
        found.pairs, pd.read_csv(tmp_path / "pairs.csv"), check_dtype=False, atol=1e-3
    )
    assert tomllib.loads(found.spec) == tomllib.loads((tmp_path / "spec.toml").read_text("utf-8"))


@pytest.mark.filterwarnings("ignore:most matches differ")
def test_clusters_are_chains_of_pairs(linked):
    threshold = np.sort(tw.link(TABLE, spec=linked.spec, threshold=0).pairs["probability"])[-100] * 0.999
    found = tw.link(TABLE, spec=linked.spec, threshold=threshold)
    left, right = found.pairs["left_id"], found.pairs["right_id"]
    _, wanted = connected_components(
        coo_array((np.ones(len(left)), (left, right)), (300, 300)), directed=False
    )
    assert_array_equal(found.clusters, wanted)
    assert len(left) >= 100 and found.pairs["probability"].min() >= threshold


def test_two_tables_are_compared_across():
    left, right = rows_of(TABLE, slice(240)), rows_of(TABLE, slice(240, None))
    found = tw.link(left, dict(reversed(right.items())), id="id")
    assert pairs_of(found.pairs) == [(f"p{a}", f"p{b}") for a, b in sorted(TRUTH)]
    assert found.clusters.tolist() == [*range(240), *range(60)]
    assert pairs_of(tw.link(left, right, ignore=["id"]).pairs) == [(at, at) for at in range(60)]


@pytest.mark.parametrize(
    ("block", "rules"),
    [
        ("town", [["town"]]),
        (["given", "surname"], [["given"], ["surname"]]),
        ([["town", "given"], "Surname"], [["town", "given"], ["surname"]]),
    ],
)
@pytest.mark.filterwarnings("ignore:most matches differ")
def test_blocks_keep_the_pairs_that_agree(linked, block, rules):
    wanted = [
        (a, b)
        for a in range(300)
        for b in range(a + 1, 300)
        if any(all(TABLE[name][a] == TABLE[name][b] for name in rule) for rule in rules)
    ]
    assert pairs_of(tw.link(TABLE, spec=linked.spec, block=block, threshold=0).pairs) == wanted


def test_a_spec_is_text_or_a_path(linked, tmp_path):
    path = tmp_path / "spec.toml"
    path.write_text(linked.spec, "utf-8-sig")
    for spec in (linked.spec, path, str(path)):
        assert_same(tw.link(TABLE, spec=spec), linked)


def test_what_a_spec_lacks_is_trained():
    names = ["given", "born", "phone"]
    spec = "version = 1\n" + "".join(f'[[field]]\ncolumn = "{name}"\nmeasure = "osa"\n' for name in names)
    found = tw.link(TABLE, spec=spec)
    assert list(found.levels) == names and pairs_of(found.pairs) == sorted(TRUTH)


def test_useless_columns_are_left_out(linked):
    found = tw.link(TABLE | {"planet": ["Earth"] * 300, "note": [None] * 300}, ignore="id")
    assert set(found.left_out) == {"planet", "note"}
    assert_same(found, linked, but=["left_out"])


def test_doubts_are_warnings_at_the_callers_line():
    with pytest.warns(UserWarning, match="guess") as caught:
        found = tw.link(DOUBTFUL)
    assert [str(each.message) for each in caught] == found.doubts
    assert {each.filename for each in caught} == {__file__}


@pytest.mark.filterwarnings("ignore:the model is a guess")
def test_dates_settles_the_order_of_day_and_month():
    left = FIVE | {"born": ["01/02/1990", "03/04/1991", "01/02/1990", "05/06/1992", "07/08/1993"]}
    right = rows_of(FIVE, slice(2)) | {"born": ["1990-02-01", "1991-04-03"]}
    with pytest.raises(ValueError, match="order"):
        tw.link(left, right, id="id")
    for dates, equal in [("dmy", True), ("mdy", False)]:
        found = tw.link(left, right, id="id", dates=dates, threshold=0)
        assert (found.levels["born"][found.pairs["born_level"][0]] == "equal") == equal


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"left": [1, 2]}, TypeError, "table"),
        ({"left": {}, "id": None}, ValueError, "column"),
        ({"left": FIVE | {"age": [1]}}, ValueError, "`age` has 1"),
        ({"right": {"id": [1], "name": ["x"]}}, ValueError, "`born`"),
        ({"id": "key"}, ValueError, "`key`"),
        ({"ignore": "age"}, ValueError, "`age`"),
        ({"block": ["zip"]}, ValueError, "`zip`"),
        ({"block": [[]]}, ValueError, "needs a column"),
        ({"threshold": 1.5}, ValueError, "threshold"),
        ({"threshold": np.nan}, ValueError, "threshold"),
        ({"dates": "myd"}, ValueError, "dmy, mdy or ymd"),
        ({"spec": "not\na spec"}, ValueError, "TOML"),
        ({"spec": "absent.toml"}, FileNotFoundError, "absent.toml"),
    ],
)
def test_bad_input_is_named(given, error, message):
    good = {"left": FIVE, "id": "id"}
    with pytest.raises(error, match=message):
        tw.link(**good | given)
    assert pairs_of(tw.link(**good).pairs) == [("a", "c")]


@pytest.mark.parametrize("second", ["a", None], ids=["repeated", "blank"])
def test_an_id_must_name_one_record(second):
    with pytest.raises(ValueError, match="id"):
        tw.link(FIVE | {"id": ["a", second, "c", "d", "e"]}, id="id")
