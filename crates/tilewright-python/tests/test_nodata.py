"""An integer is missing only if it equals nodata, however large that is."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tilewright as tw
import tilewright.dask as twd
from numpy.testing import assert_array_equal

LARGE = [("i4", 2**21 - 1), (">i4", -9999999), ("i4", 2**31 - 1), ("u4", 2**32 - 1), ("i8", 10**15)]


def around(dtype, nodata):
    """Six rows. Only the first holds nodata."""
    return (nodata - np.sign(nodata) * np.arange(6)[:, None]).astype(dtype)


@pytest.mark.parametrize(("dtype", "nodata"), LARGE)
@pytest.mark.parametrize("spelled", [int, float, np.int64])
def test_the_neighbours_of_nodata_count(dtype, nodata, spelled):
    cells, given = around(dtype, nodata), {"nodata": spelled(nodata)}
    expected = np.where(cells == nodata, np.nan, cells).astype("f4")
    assert tw.stats(cells, axis=1, **given).count.tolist() == [0, 1, 1, 1, 1, 1]
    assert_array_equal(tw.raster(cells, "max", size=1, **given), expected, strict=True)
    bands = da.from_array(cells, 2)
    assert twd.stats(bands, **given).compute(scheduler="sync").count == 5
    assert_array_equal(twd.raster(bands, "max", size=1, **given).compute(scheduler="sync"), expected)


def test_so_they_do_in_lists_tables_and_masked_arrays():
    cells = around("i4", 9999999)
    holders = [cells.tolist(), pd.DataFrame(cells), pd.Series(cells[:, 0], dtype="Int32")]
    assert [tw.stats(each, nodata=9999999).count for each in holders] == [5, 5, 5]
    assert tw.stats(np.ma.masked_equal(cells, 9999998), nodata=9999999).count == 4


def test_a_float_near_nodata_is_missing_and_the_greatest_integer_may_be_rounded():
    assert tw.stats(around("f4", 9999999), nodata=9999999).count == 0
    assert tw.stats(around("i8", 2**63 - 1), nodata=2.0**63).count == 5
