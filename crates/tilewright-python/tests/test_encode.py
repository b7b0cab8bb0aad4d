"""encode, against each family's basis in f64."""

import numpy as np
import pytest
import tilewright as tw
from numpy.testing import assert_allclose, assert_array_equal

from .support import CIRCLE, assert_same, normal


def waves(t, order=1):
    angles = [2 * np.pi * harmonic * t for harmonic in range(1, order + 1)]
    return [np.ones_like(t), *(wave(angle) for angle in angles for wave in (np.sin, np.cos))]


def sphere(latitude, longitude):
    x, y, z = np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)
    return [np.ones_like(x), x, y, z, x * y, y * z, x * z]


FAMILIES = {
    "circle": (1, 2, lambda t: waves(t, 2)),
    "patch": (2, 2, lambda a, b: [a**0, a, b, a * a, a * b, b * b]),
    "torus": (2, 1, lambda a, b: [p * q for p in waves(a) for q in waves(b)]),
    "cylinder": (2, 1, lambda t, s: [wave * s**power for wave in waves(t) for power in range(3)]),
    "sphere": (2, None, sphere),
}


def basis(family, t):
    return np.stack(FAMILIES[family][2](*np.asarray(t, float).T), -1)


def check(rng, family, backend):
    dim, order, _ = FAMILIES[family]
    planted = rng.uniform(-0.45, 0.45, (40, dim))
    decoder, amplitude = (
        normal(rng, basis(family, planted).shape[1], 24),
        rng.uniform(0.5, 2, 40).astype("f4"),
    )
    rows = (amplitude[:, None] * basis(family, planted) @ decoder + 0.02 * normal(rng, 40, 24)).astype("f4")
    found = tw.encode(rows, decoder, family, amplitude=amplitude, dim=dim, order=order, backend=backend)

    def residual(t):
        return ((rows - amplitude[:, None] * basis(family, t) @ decoder) ** 2).sum(-1)

    assert_allclose(found.t, planted, atol=0.05)
    assert_allclose(found.residual, residual(found.t), atol=1e-3)
    assert (found.residual - found.gap <= residual(planted)).all()
    for _ in range(10):
        assert (residual(found.t) <= residual(found.t + rng.normal(0, 0.003, planted.shape)) + 1e-6).all()
    assert (found.status == tw.Status.GLOBAL).all() and (found.radius < 1e-2).all() and (found.gap >= 0).all()
    assert (found.atom == 0).all() and found.report.backend == backend


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_finds_its_planted_points(rng, family):
    check(rng, family, "cpu")


def test_wgpu_finds_them_too(rng, wgpu):
    check(rng, "circle", wgpu)


def test_the_radius_holds_the_true_minimum(rng):
    rows = normal(rng, 200, 3)
    found, (x, y, z) = tw.encode(rows, CIRCLE, "circle"), rows.astype(float).T
    assert (abs(found.t[:, 0] - np.arctan2(y, x) / (2 * np.pi)) <= found.radius).all()
    assert_allclose(found.residual, (np.hypot(x, y) - 1) ** 2 + (z - 5) ** 2, rtol=1e-5)


def test_a_dictionary_gives_the_nearest_atom(rng):
    atoms, rows = normal(rng, 30, 5, 12), normal(rng, 50, 12)
    points = basis("circle", np.linspace(-0.5, 0.5, 2000)[:, None]) @ atoms
    least = ((points**2).sum(-1)[..., None] - 2 * points @ rows.T + (rows**2).sum(-1)).min(1)
    found = tw.encode(rows, atoms, "circle")
    assert_array_equal(found.atom, least.argmin(0))
    assert_allclose(found.residual, least.min(0), atol=1e-3)
    hasty = tw.encode(rows, atoms, "circle", candidates=1)
    missed = hasty.atom != found.atom
    assert missed.any() and (hasty.status[missed] != tw.Status.GLOBAL).all()


def test_invalid_rows_and_ties_have_their_status():
    rows = [[1, 0, 5], [np.nan, 0, 5], [1, 0, 5], [1, 0, 5], [0, 0, 5]]
    found = tw.encode(rows, CIRCLE, "circle", amplitude=[1, 1, 0, np.inf, 1])
    assert found.status[:4].tolist() == [tw.Status.GLOBAL] + [tw.Status.INVALID] * 3
    assert found.status[4] in (tw.Status.LOCAL, tw.Status.UNCERTIFIED)
    assert found.atom.tolist() == [0, -1, -1, -1, 0] and np.isnan(found.t[1:4]).all()


@pytest.mark.parametrize("leading", [(), (4,), (2, 3), (0,)])
def test_an_encoder_keeps_the_leading_axes(rng, leading):
    encoder, rows = tw.Encoder(CIRCLE, "circle"), normal(rng, *leading, 3)
    found = encoder(rows, 2)
    assert (encoder.dim, found.t.shape, found.t.dtype) == (1, (*leading, 1), "float32")
    kinds = {"residual": "float64", "radius": "float32", "gap": "float64", "status": "uint8", "atom": "int32"}
    for name, dtype in kinds.items():
        assert (getattr(found, name).shape, getattr(found, name).dtype) == (leading, dtype)
    assert_same(encoder.encode(rows, np.full(leading, 2)), found)
    assert_same(tw.encode(rows, CIRCLE, "circle", amplitude=2), found)


def test_dim_or_order_settles_a_decoder():
    assert tw.Encoder(CIRCLE, "patch", dim=1).dim == 1
    assert tw.Encoder(CIRCLE, "patch", order=1).dim == 2


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rows": [[1, 2]]}, "3 values"),
        ({"decoder": [1, 2, 3]}, "basis × width"),
        ({"decoder": np.ones((0, 3, 3))}, "0 atoms"),
        ({"decoder": CIRCLE * np.nan}, "finite"),
        ({"family": "cone"}, "patch, circle"),
        ({"family": "patch"}, "give the dim"),
        ({"family": "sphere"}, "has 7"),
        ({"order": 2}, "order 2 has 5"),
        ({"dim": -1}, "dim"),
        ({"candidates": 0}, "candidates"),
        ({"amplitude": [1, 2]}, "amplitude"),
    ],
)
def test_bad_input_is_named(given, message):
    good = {"rows": [[0, 3, 5]], "decoder": CIRCLE, "family": "circle"}
    with pytest.raises(ValueError, match=message):
        tw.encode(**good | given)
    assert_allclose(tw.encode(**good).t, [[0.25]])
