"""raster, against SciPy, gdaldem's formulas in f64, and the command."""

import numpy as np
import pytest
import tilewright as tw
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from .support import assert_same, holed, normal

FILTERS = {
    "mean": ndimage.uniform_filter,
    "min": ndimage.minimum_filter,
    "max": ndimage.maximum_filter,
    "median": ndimage.median_filter,
    "gaussian": ndimage.gaussian_filter,
    "convolve": lambda grid, kernel, **options: ndimage.convolve(grid, kernel, **options),
}
KERNEL = np.arange(12.0).reshape(3, 4) / 12
WINDOWS = [
    ("mean", {"size": (4, 7)}),
    ("min", {"size": 5}),
    ("max", {"size": [2, 3]}),
    ("median", {"size": np.array([3, 5])}),
    ("gaussian", {"sigma": (0.7, np.float32(2)), "truncate": 3}),
    ("convolve", {"kernel": KERNEL}),
]
TERRAIN = ["slope", "aspect", "hillshade", "tri", "tpi", "roughness"]


def terrain(
    grid, operation, cell_size=(1, 1), algorithm="horn", azimuth=315, altitude=45, z_factor=1, **flags
):
    """The inner cells of a measure."""
    windows = sliding_window_view(grid.astype(float), (3, 3))
    across = np.array([0, 4, 0] if algorithm == "zevenbergen-thorne" else [1, 2, 1]) / 8 * z_factor
    east = (windows[..., 2] - windows[..., 0]) @ across / cell_size[0]
    north = (windows[..., 0, :] - windows[..., 2, :]) @ across / cell_size[1]
    rise, steps = np.hypot(east, north), windows - windows[..., 1:2, 1:2]
    azimuth, altitude = np.radians([azimuth, altitude])
    light = np.sin(altitude) - np.cos(altitude) * (east * np.sin(azimuth) + north * np.cos(azimuth))
    downhill = np.arctan2(-north, -east) if flags.get("trigonometric") else np.arctan2(-east, -north)
    return {
        "slope": 100 * rise if flags.get("percent") else np.degrees(np.arctan(rise)),
        "aspect": np.degrees(downhill) % 360,
        "hillshade": 1 + 254 * np.maximum(light / np.hypot(1, rise), 0),
        "tri": abs(steps).sum((2, 3)) / 8 if algorithm == "wilson" else np.sqrt((steps**2).sum((2, 3))),
        "tpi": -steps.sum((2, 3)) / 8,
        "roughness": np.ptp(windows, (2, 3)),
    }[operation]


@pytest.mark.parametrize(("operation", "options"), WINDOWS)
@pytest.mark.parametrize("mode", ["reflect", "mirror", "nearest", "wrap", "constant"])
def test_filters_are_scipys(rng, operation, options, mode):
    grid, options = (
        normal(rng, 23, 31),
        options | {"mode": mode} | ({"cval": -2.5} if mode == "constant" else {}),
    )
    found = tw.raster(grid, operation, **options)
    assert found.dtype == "float32"
    assert_allclose(found, FILTERS[operation](grid.astype(float), **options), atol=1e-5)


@pytest.mark.parametrize(("operation", "options"), WINDOWS[3:])
def test_filters_on_wgpu_are_scipys(rng, wgpu, operation, options):
    grid = normal(rng, 23, 31)
    found = tw.raster(grid, operation, backend=wgpu, **options)
    assert_allclose(found, FILTERS[operation](grid.astype(float), **options), atol=1e-5)
    assert tw.last_report().backend == wgpu


@pytest.mark.parametrize("operation", ["mean", "min", "max", "median"])
def test_missing_cells_are_skipped(rng, operation):
    grid = holed(rng, 20, 17)
    windows = sliding_window_view(np.pad(grid, 1, constant_values=np.nan), (3, 3))
    wanted = np.where(np.isnan(grid), np.nan, getattr(np, f"nan{operation}")(windows, axis=(2, 3)))
    for cells, nodata in [(grid, None), (np.nan_to_num(grid, nan=-9999), -9999)]:
        found = tw.raster(cells, operation, nodata=nodata, mode="constant", cval=np.nan)
        assert_allclose(found, wanted, atol=1e-6)


@pytest.mark.parametrize(
    ("operation", "options"),
    [
        *((operation, {}) for operation in TERRAIN),
        ("slope", {"cell_size": (2, 5), "percent": True}),
        ("slope", {"algorithm": "zevenbergen-thorne", "percent": False}),
        ("aspect", {"trigonometric": np.True_}),
        ("aspect", {"cell_size": (2, -3)}),
        ("hillshade", {"azimuth": 100, "altitude": 30.5, "z_factor": 2}),
        ("tri", {"algorithm": "wilson"}),
    ],
)
def test_terrain_follows_gdaldems_formulas(rng, operation, options):
    grid = normal(rng, 19, 26)
    wanted = np.pad(terrain(grid, operation, **options), 1, constant_values=np.nan)
    assert_allclose(
        tw.raster(grid, operation, **options), wanted, atol=0.51 if operation == "hillshade" else 2e-3
    )


def test_a_list_of_measures_is_stacked(rng, backend):
    grid = holed(rng, 19, 26)
    wanted = np.stack([tw.raster(grid, operation, backend=backend) for operation in TERRAIN])
    assert_allclose(tw.raster(grid, TERRAIN, backend=backend), wanted, atol=1e-4)
    assert tw.raster(grid, ["tpi"]).shape == (1, 19, 26)
    assert_same(tw.raster(grid, "tpi,tri"), tw.raster(grid, ("tpi", "tri")))


def test_latitude_narrows_the_cells_of_each_row():
    grid, latitudes = np.tile(1000.0 * np.arange(5), (60, 1)), 70 - np.arange(60) - 0.5
    found = tw.raster(grid, "slope", cell_size=1, latitude=70, percent=True)
    metres = np.radians(6_378_137) * np.cos(np.radians(latitudes))
    assert_allclose(found[1:-1, 2], (100 * 1000 / metres)[1:-1], rtol=1e-4)


def test_flat_ground_has_no_aspect():
    assert np.isnan(tw.raster(np.ones((4, 4)), "aspect", compute_edges=True)).all()
    assert (tw.raster(np.ones((4, 4)), "aspect", compute_edges=True, zero_for_flat=True) == 0).all()


def test_resampling_keeps_the_extent(rng, backend):
    grid = normal(rng, 12, 18)
    assert_array_equal(
        tw.raster(grid, "resample", factor=(2, 3), backend=backend), grid.repeat(2, 0).repeat(3, 1)
    )
    found = tw.raster(grid, "resample", size=(4, 9), method="average", backend=backend)
    assert_allclose(found, grid.reshape(4, 3, 9, 2).mean((1, 3)), atol=1e-6)
    found = tw.raster(grid, "resample", factor=2, method="bilinear", backend=backend)
    assert_allclose(found, ndimage.zoom(grid, 2, order=1, mode="nearest", grid_mode=True), atol=1e-5)


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("hillshade --combined --compute-edges", {"combined": True, "compute_edges": True}),
        ("hillshade --multidirectional --cell-size 3,2", {"multidirectional": True, "cell_size": (3, 2)}),
        ("resample --method cubic --size 31,9", {"method": "cubic", "size": (31, 9)}),
        ("gaussian", {}),
    ],
)
def test_the_command_gives_the_same(rng, command, tmp_path, line, options):
    grid, (operation, *more) = holed(rng, 19, 26), line.split()
    np.save(tmp_path / "in.npy", grid)
    command("raster", operation, "in.npy", *more, "-o", "out.npy")
    found = tw.raster(grid, operation, backend="cpu", **options)
    assert_array_equal(
        np.nan_to_num(found) if operation == "hillshade" else found, np.load(tmp_path / "out.npy")
    )


@pytest.mark.parametrize(
    ("operation", "options"),
    [("median", {"size": 5}), ("gaussian", {"sigma": 2}), ("convolve", {"kernel": [1, 2, 4]})],
)
def test_a_vector_is_filtered_along_itself(rng, operation, options):
    row, options = normal(rng, 40), options | {"mode": "constant"}
    assert_allclose(tw.raster(row, operation, **options), FILTERS[operation](row, **options), atol=1e-5)


@pytest.mark.parametrize("options", [{"factor": 2}, {"size": 8}, {"factor": (1, 2)}], ids=str)
def test_a_vector_is_resampled_along_itself(options):
    assert tw.raster([1, 2, 3, 4], "resample", **options).tolist() == [1, 1, 2, 2, 3, 3, 4, 4]


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"grid": np.ones((2, 3, 4))}, ValueError, "1 or 2 dimensions"),
        ({"operation": "blur"}, ValueError, "gaussian"),
        ({"operation": ["mean", "max"]}, ValueError, "terrain"),
        ({"operation": "convolve"}, ValueError, "needs kernel"),
        ({"operation": "convolve", "kernel": [[np.nan]]}, ValueError, "finite"),
        ({"operation": "convolve", "kernel": np.ones((1, 1, 1))}, ValueError, "kernel"),
        ({"operation": "resample"}, ValueError, "size, factor"),
        ({"operation": "resample", "factor": 1e9}, ValueError, "limit"),
        ({"operation": "slope", "cell_size": 0}, ValueError, "cell size"),
        ({"operation": "slope", "latitude": 50}, TypeError, "cell_size"),
        ({"operation": "slope", "latitude": 100, "cell_size": 1}, ValueError, "pole"),
        ({"z_factor": 2}, ValueError, "z_factor does not apply"),
        ({"radius": 2}, TypeError, "radius"),
        ({"size": 0}, ValueError, "from 1 to"),
        ({"size": 2.5}, ValueError, "size"),
        ({"mode": "edge"}, ValueError, "nearest"),
        ({"cval": 1}, ValueError, "constant"),
    ],
)
def test_bad_input_is_named(given, error, message):
    good = {"grid": np.eye(3), "operation": "max"}
    with pytest.raises(error, match=message) as caught:
        tw.raster(**good | given)
    assert "--" not in str(caught.value)
    assert tw.raster(**good).sum() == 9
