"""Every kind of table gives the same answers, in a table of its own kind."""

import datetime as dt
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import tilewright as tw

from .support import FIVE, as_lists, assert_same, pairs_of, people, rows_of

pytestmark = pytest.mark.filterwarnings("ignore:the model is a guess")

TABLE = people()[0]
TABLE["phone"][5] = TABLE["given"][7] = TABLE["born"][9] = None
DAYS = [day and dt.date.fromisoformat(day) for day in TABLE["born"]]
FRAME, ARROW = pd.DataFrame(TABLE), pa.table(TABLE)
ZONE = dt.timezone(dt.timedelta(hours=9))
LIBRARIES = {"dict": dict, "pandas": pd.DataFrame, "polars": pl.DataFrame, "pyarrow": pa.table}


class Stream:
    """A table of some other library."""

    def __arrow_c_stream__(self, requested_schema=None):
        return ARROW.__arrow_c_stream__(requested_schema)


class ShapedStream(Stream):
    shape = ARROW.shape


def mixed(values):
    return pd.Series(
        [str(value) if value and at % 2 else value for at, value in enumerate(values)], dtype=object
    )


TABLES = {
    "arrays": lambda: {name: FRAME[name].to_numpy() for name in TABLE} | {"born": np.array(DAYS, "M8[D]")},
    "tuples": lambda: {name: tuple(values) for name, values in TABLE.items()},
    "columns of each library": lambda: (
        TABLE
        | {
            "id": ARROW["id"],
            "given": FRAME["given"],
            "phone": pl.Series(TABLE["phone"]),
            "born": pa.array(DAYS),
        }
    ),
    "pandas": lambda: FRAME,
    "pandas shuffled index": lambda: FRAME.set_axis(np.random.default_rng(0).permutation(300)),
    "pandas repeated index": lambda: FRAME.set_axis(pd.MultiIndex.from_arrays([[0] * 300, TABLE["town"]])),
    "pandas categories": lambda: FRAME.astype("category"),
    "pandas nullable": lambda: FRAME.convert_dtypes(),
    "pandas arrow": lambda: FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "pandas objects": lambda: FRAME.astype(object).assign(phone=mixed(TABLE["phone"]), born=mixed(DAYS)),
    "pandas datetimes": lambda: FRAME.assign(born=pd.to_datetime(FRAME["born"])),
    "pandas zones": lambda: FRAME.assign(born=pd.to_datetime(FRAME["born"]).dt.tz_localize("Asia/Tokyo")),
    "polars": lambda: pl.DataFrame(TABLE),
    "polars typed": lambda: pl.DataFrame(TABLE | {"born": DAYS}).cast(
        {"town": pl.Categorical, "phone": pl.UInt32}
    ),
    "polars chunks": lambda: pl.concat([pl.DataFrame(TABLE)[:99], pl.DataFrame(TABLE)[99:]], rechunk=False),
    "pyarrow": lambda: ARROW,
    "pyarrow chunks": lambda: pa.concat_tables([ARROW[:99], ARROW[:0], ARROW[99:]]),
    "pyarrow dictionaries": lambda: pa.table({name: ARROW[name].dictionary_encode() for name in TABLE}),
    "pyarrow batch": lambda: ARROW.to_batches()[0],
    "pyarrow reader": lambda: ARROW.to_reader(70),
    "stream": Stream,
    "stream with a shape": ShapedStream,
}
KINDS = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "pyarrow": pa.Table}


@pytest.fixture(scope="module")
def linked():
    return tw.link(TABLE, id="id")


@pytest.mark.parametrize("kind", TABLES)
def test_any_table_links_alike(linked, kind):
    found = tw.link(TABLES[kind](), id="id")
    assert_same(found, linked)
    if not kind.startswith("stream"):
        assert type(found.pairs) is KINDS.get(kind.split()[0], dict)


@pytest.mark.parametrize("kind", TABLES)
def test_any_table_compares_alike(kind):
    fields = {"given": "levenshtein", "phone": "levenshtein", "born": "date", "town": "equality"}
    assert_same(tw.compare(TABLES[kind](), TABLE, fields), tw.compare(TABLE, TABLE, fields))


@pytest.mark.parametrize("kind", ["pandas", "pandas shuffled index", "pandas objects", "pandas zones"])
def test_pandas_needs_no_pyarrow(linked, monkeypatch, kind):
    table = TABLES[kind]().astype({"id": object})
    monkeypatch.setattr(sys.modules["tilewright._tables"], "find_spec", lambda name: None)
    assert_same(tw.link(table, id="id"), linked)


@pytest.mark.parametrize("left", LIBRARIES)
@pytest.mark.parametrize("right", LIBRARIES)
def test_the_left_table_decides_the_library(left, right):
    tables = rows_of(FIVE, slice(2)) | {"id": [10, 11]}, rows_of(FIVE, slice(2, None))
    found = tw.link(LIBRARIES[left](tables[0]), LIBRARIES[right](tables[1]), id="id")
    assert type(found.pairs) is KINDS.get(left, dict)
    assert pairs_of(found.pairs) == [(10, "c")]


@pytest.mark.parametrize("library", LIBRARIES)
def test_matches_are_of_the_tables_library(library):
    fields = [tw.Field("town", "osa", [1], m=[0.1, 0.9], u=[0.99, 0.01])]
    comparer = tw.Comparer(LIBRARIES[library](FIVE), fields=fields)
    for threshold, wanted in [(0.5, [(0, 2)]), (1, [])]:
        found = comparer.matches(prior=0.1, threshold=threshold)
        assert type(found) is KINDS.get(library, dict) and pairs_of(found) == wanted
        assert list(as_lists(found)) == ["left_id", "right_id", "weight", "probability", "town_level"]


@pytest.mark.parametrize("threshold", [0.5, 1], ids=["a pair", "no pair"])
@pytest.mark.parametrize(
    ("library", "ids"),
    [
        ("dict", np.arange(5, dtype="int16")),
        ("dict", np.array(list("abcde"))),
        ("pandas", pd.Series(2**63 + np.arange(5, dtype="uint64"))),
        ("pandas", pd.Series(range(5), dtype="Int8")),
        ("pandas", pd.Series(list("edcba"), dtype="category")),
        ("pandas", pd.Series(pd.date_range("2020-01-01", periods=5, tz="UTC"))),
        ("pandas", pd.Series(["007", 1, (2, 3), 2**70, 4.5], dtype=object)),
        ("polars", pl.Series(range(5), dtype=pl.UInt8)),
        ("polars", pl.Series(list("abcde"), dtype=pl.Categorical)),
        ("pyarrow", pa.chunked_array([[1, 2], [3, 4, 5]], pa.int16())),
        ("pyarrow", pa.array([bytes([at]) * 16 for at in range(5)], pa.binary(16))),
        ("pyarrow", pa.array(list("abcde"), pa.string_view())),
    ],
    ids=lambda each: each if isinstance(each, str) else str(getattr(each, "dtype", None) or each.type),
)
def test_ids_keep_their_type(library, ids, threshold):
    pairs = tw.link(LIBRARIES[library](FIVE | {"id": ids}), id="id", threshold=threshold).pairs
    attribute = "type" if library == "pyarrow" else "dtype"
    for name, at in [("left_id", 0), ("right_id", 2)]:
        assert getattr(pairs[name], attribute) == getattr(ids, attribute)
        assert list(pairs[name]) == ([ids[at]] if threshold < 1 else [])


def test_names_need_not_be_text(linked):
    found = tw.link(FRAME.set_axis(range(6), axis=1), id=0, ignore=5, block=[3, [4]])
    assert list(found.levels) == ["1", "2", "3", "4"]
    assert pairs_of(found.pairs) == pairs_of(linked.pairs)
    assert tw.compare({7: ["ab"]}, pd.DataFrame({7: ["b"]}), {7: "osa"}).tolist() == [[1]]


def test_a_name_may_be_spelled_another_way():
    table = pd.DataFrame(FIVE).rename(columns={"id": "Record ID"})
    assert pairs_of(tw.link(table, id="record_id").pairs) == [("a", "c")]


def test_a_pandas_index_is_no_column():
    table = pd.DataFrame(FIVE).set_index("id")
    assert pairs_of(tw.link(table).pairs) == [(0, 2)]
    with pytest.raises(ValueError, match="no column `id`"):
        tw.link(table, id="id")


def test_a_table_is_left_as_it_was():
    table = TABLES["pandas objects"]()
    tw.link(table, id="id")
    pd.testing.assert_frame_equal(table, TABLES["pandas objects"]())


NOON = dt.datetime(2001, 2, 3, 12, 30)
COLUMNS = {
    "whole floats": ([1.0, np.nan, 1e15], ["1", "", "1000000000000000"]),
    "NumPy's scalars": (list(np.array([3, np.nan], "f4")), ["3", ""]),
    "NumPy's NaT": ([np.datetime64("NaT")], [""]),
    "pandas' blanks": ([pd.NA, pd.NaT, None], ["", "", ""]),
    "float32 array": (np.array([0.1], "f4"), ["0.1"]),
    "float32 series": (pd.Series([0.1], dtype="f4"), ["0.1"]),
    "float categories": (pd.Series([12345, None]).astype("category"), ["12345", ""]),
    "masked": (np.ma.array([1, 2], mask=[0, 1]), ["1", ""]),
    "decimals": (pl.Series([Decimal("1.25")]), ["1.25"]),
    "bytes array": (np.array(["abé".encode()]), ["abé"]),
    "bytes list": ([b"ab"], ["ab"]),
    "bytes series": (pd.Series([b"ab"]), ["ab"]),
    "booleans": (pd.Series([True, False]), [True, False]),
    "times": (pd.Series([NOON]), [NOON]),
    "zoned times": (pd.Series([NOON.replace(tzinfo=ZONE)]), ["2001-02-03 12:30:00"]),
    "zoned objects": ([NOON.replace(tzinfo=ZONE)], ["2001-02-03 12:30:00"]),
    "periods": (pd.Series(pd.period_range("2001-02-03", periods=1)), ["2001-02-03"]),
    "pandas nulls": (pd.Series([None, None]), ["", ""]),
    "polars nulls": (pl.Series([None, None]), ["", ""]),
    "polars objects": (pl.Series([1, "a"], dtype=pl.Object), ["1", "a"]),
    "polars enum": (pl.Series(["a", None], dtype=pl.Enum(["a"])), ["a", ""]),
    "index": (pd.Index(["a", None]), ["a", ""]),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_value_reads_the_same_whatever_holds_it(kind):
    column, plain = COLUMNS[kind]
    assert tw.compare(column, plain, "levenshtein").tolist() == [0] * len(plain)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_column_of_nothing_is_left_out(library):
    assert list(tw.link(LIBRARIES[library](FIVE | {"note": [None] * 5}), id="id").left_out) == ["note"]


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_table_is_no_column(library):
    table = LIBRARIES[library](FIVE)
    with pytest.raises(TypeError, match="column"):
        tw.compare(table, table, "jaro")


def test_what_is_no_table_is_refused():
    with pytest.raises(TypeError, match="collect"):
        tw.link(pl.LazyFrame(FIVE))
    for other in (pd.Series(FIVE["name"]), pl.Series(FIVE["name"]), np.ones((3, 3)), "people.csv"):
        with pytest.raises(TypeError, match="table"):
            tw.link(other)
    with pytest.raises(ValueError, match="two columns named `name`"):
        tw.link(pd.DataFrame(FIVE).rename(columns={"town": "name"}))
