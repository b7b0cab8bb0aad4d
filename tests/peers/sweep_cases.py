"""The cases of the wide sweep: shapes drawn from a seed, each with our call and those of its peers."""

import importlib
import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

Array = Any
Call = Callable[[], Any]
load = importlib.import_module


@dataclass
class Case:
    """A side takes the inputs, prepares whatever may be prepared, and returns the call to time."""

    job: str
    name: str
    inputs: Callable[[], list[Array]]
    ours: Callable[..., Call]
    """Also takes the package and the backend."""
    on_cpu: Callable[..., Call] | None
    on_gpu: Callable[..., Callable[[Array], Any]] | None
    """Takes tensors. Its call takes the first again, since that may have to be uploaded each time."""
    agree: Callable[[Any, Any], bool]
    command: list[str] = field(default_factory=list)
    """Our command's arguments, with {0} and {1} for the inputs' files."""
    prepared: bool = False
    """Whether all inputs but the first are prepared."""


def host(array: Array) -> Any:
    return (
        array.get()
        if hasattr(array, "flags") and hasattr(array, "get")
        else np.asarray(array.cpu() if hasattr(array, "cpu") else array)
    )


def close(ours: Array, theirs: Array, within: float = 1e-4) -> bool:
    """In the root of the mean square, where both have a value."""
    ours, theirs = (host(each).ravel()[:: max(1, math.prod(each.shape) // 99_991)] for each in (ours, theirs))
    both = np.isfinite(ours) & np.isfinite(theirs)
    # BLAS is kept out of the harness, since its threads spin on for a while and would slow the next side.
    apart, size = (np.square(abs(each[both]), dtype="f8").sum() for each in (ours - theirs, theirs))
    return bool(both.any() and apart <= within**2 * size)


def normal(*shape: int, seed: int = 0) -> Array:
    """Large arrays repeat a block of prime length, which is quicker to make."""
    values = np.random.default_rng(seed).standard_normal(min(math.prod(shape), 4_194_301), np.float32)
    return np.resize(values, shape)


class Draw:
    """Sizes near the given ones."""

    def __init__(self, seed: int, scale: float) -> None:
        self.random, self.scale = np.random.default_rng(seed), scale

    def near(self, size: float) -> int:
        return max(1, round(size * 2 ** self.random.uniform(-0.5, 0.5)))

    def scaled(self, size: float, power: float = 1) -> int:
        return self.near(size * self.scale**power)


def numpy_route(top: int, rows: Array, items: Array) -> Call:
    return lambda: load("route").numpy_route(rows, items, top)[1]


def route_case(what: str, top: int, prepared: bool, inputs: Callable[[], list[Array]]) -> Case:
    def ours(tw: Any, backend: str, rows: Array, items: Array) -> Call:
        if not prepared:
            return lambda: tw.route(rows, items, top, backend=backend).scores
        router = tw.Router(items, backend=backend)
        return lambda: router(rows, top).scores

    def on_gpu(_: Array, items: Array) -> Callable[[Array], Any]:
        batch, torch = max(1, 2**31 // len(items)), load("torch")
        return lambda rows: torch.cat([(part @ items.T).topk(top)[0] for part in rows.split(batch)])

    name = f"{what}, top {top}, {'prepared' if prepared else 'one call'}"
    command = [] if prepared else ["route", "{0}", "{1}", "--top", str(top), "-o", "out.npz"]
    return Case("route", name, inputs, ours, partial(numpy_route, top), on_gpu, close, command, prepared)


def route_cases(draw: Draw, embeddings: str | None) -> Iterator[Case]:
    shapes = [
        ("tiny", draw.near(8), draw.near(100), draw.near(20), 3),
        ("small", draw.near(100), draw.near(3000), 128, 10),
        ("one row", 1, draw.scaled(500_000), 384, 10),
        ("odd", draw.scaled(1500, 0.5), draw.scaled(30_000, 0.5), draw.near(200) | 1, 17),
        ("thin", draw.scaled(20_000, 0.5), draw.scaled(8000, 0.5), 3, 5),
        ("few items", draw.scaled(500_000), draw.near(50), 64, 1),
        ("large K", draw.scaled(500, 0.5), draw.scaled(100_000, 0.5), 96, draw.near(2000)),
        ("huge", draw.scaled(4000, 0.5), draw.scaled(100_000, 0.5), 1024, 20),
    ]
    for prepared in (False, True):
        for what, rows, items, dim, top in shapes:
            inputs = partial(
                lambda *shapes: [normal(*each, seed=at) for at, each in enumerate(shapes)],
                (rows, dim),
                (items, dim),
            )
            yield route_case(f"{what} {rows}×{items}×{dim}", top, prepared, inputs)
        if embeddings:
            real = partial(
                lambda rows: [(items := np.load(embeddings).astype("f4"))[:rows], items],
                round(4000 * draw.scale),
            )
            yield route_case("embeddings", 32, prepared, real)


def words(count: int, letters: int, seed: int) -> list[str]:
    """Words of about this length. Those of two seeds differ in a fifth of their letters."""
    base, random = np.random.default_rng(0), np.random.default_rng(seed)
    codes = base.integers(97, 123, (count, 2 * letters), np.uint8)
    codes[random.random(codes.shape) < 0.1] = 97
    codes[np.arange(2 * letters) >= base.integers(letters // 2, 3 * letters // 2, (count, 1))] = 0
    return list(codes.view(f"S{2 * letters}").ravel().astype(str).tolist())


def compare_case(measure: str, count: int, letters: int, all_pairs: bool) -> Case:
    similar = measure == "jaro-winkler"
    cut = 0.85 if similar else max(2, letters // 4)

    def ours(tw: Any, backend: str, left: Any, right: Any) -> Call:
        if not all_pairs:
            return lambda: tw.compare(left, right, measure, backend=backend)
        fields = [tw.Field("word", measure, [cut], m=[0.1, 0.9], u=[0.99, 0.01])]
        comparer = partial(tw.Comparer, {"word": left}, {"word": right}, fields=fields, backend=backend)
        return lambda: np.array([len(comparer().matches(prior=0.5)["left_id"])])

    def on_cpu(left: Any, right: Any) -> Call:
        process, distance = load("rapidfuzz.process"), load("rapidfuzz.distance")
        options = {
            "scorer": distance.JaroWinkler.similarity if similar else distance.Levenshtein.distance,
            "workers": -1,
        }
        if not all_pairs:
            return lambda: process.cpdist(left, right, **options)

        def pairs() -> Array:
            scores = process.cdist(left, right, score_cutoff=cut, **options)
            return np.array([np.count_nonzero(scores if similar else scores <= cut)])

        return pairs

    name = f"{measure}, {f'{count}²' if all_pairs else count} pairs of {letters} letters"
    inputs = partial(lambda: [words(count, letters, seed) for seed in (1, 2)])
    return Case("compare", name, inputs, ours, on_cpu, None, partial(close, within=0.01))


def compare_cases(draw: Draw) -> Iterator[Case]:
    for measure in ("jaro-winkler", "levenshtein"):
        for count, letters in [(100, 10), (10_000, 10), (300_000, 12), (10_000, 150), (1000, 1500)]:
            yield compare_case(measure, draw.near(count), letters, False)
        for count, letters in [(300, 10), (2000, 10), (12_000, 20), (1500, 150)]:
            yield compare_case(measure, draw.scaled(count, 0.25), letters, True)


def encode_case(family: str, dim: int, order: int, basis: int, rows: int, width: int, atoms: int) -> Case:
    def inputs() -> list[Array]:
        """Each row is near the point of one atom at which every periodic coordinate is 0."""
        decoder = normal(atoms, basis, width, seed=1)
        circle = np.arange(2 * order + 1) % 2 == 0
        weights = {"circle": circle, "torus": np.outer(circle, circle).ravel()}.get(
            family, np.arange(basis) == 0
        )
        points = np.einsum("b,abw->aw", weights.astype("f4"), decoder)
        return [points[np.arange(rows) % atoms] + 0.3 * normal(rows, width), decoder]

    def ours(tw: Any, backend: str, rows: Array, decoder: Array) -> Call:
        encoder = tw.Encoder(decoder, family, dim=dim, order=order, backend=backend)
        return lambda: encoder(rows).residual

    def newton(_: Array, decoder: Array) -> Callable[[Array], Any]:
        peer = load("encode")
        encoder = peer.Encoder(peer.Family(family, dim, order, decoder.device), decoder)
        return lambda rows: encoder.encode(rows)[1]

    def on_cpu(*arrays: Array) -> Call:
        rows, decoder = map(load("torch").from_numpy, arrays)
        return partial(newton(rows, decoder), rows)

    name = f"{atoms} × {family} {dim}/{order}, {rows}×{width}"
    command = [
        "encode",
        "{0}",
        "--decoder={1}",
        f"--family={family}",
        f"--dim={dim}",
        f"--order={order}",
        "-o",
        "out.npz",
    ]
    return Case("encode", name, inputs, ours, on_cpu, newton, partial(close, within=0.05), command, True)


def encode_cases(draw: Draw) -> Iterator[Case]:
    for rows, width in [(draw.near(30), 16), (draw.near(5000), 100), (draw.scaled(10**6), draw.near(24) | 1)]:
        yield encode_case("circle", 1, 2, 5, rows, width, 1)
    yield encode_case("patch", 2, 2, 6, draw.scaled(30_000), draw.near(2500), 1)
    yield encode_case("torus", 2, 2, 25, draw.scaled(100_000), draw.near(200), 1)
    yield encode_case("circle", 1, 2, 5, draw.scaled(30_000), 256, draw.near(300))


def grid(rows: int, columns: int, missing: float) -> list[Array]:
    cells = normal(rows, columns)
    if missing:
        cells[: round(rows * missing)] = np.nan
    return [cells]


def raster_case(operation: str, size: float, rows: int, columns: int, missing: float = 0) -> Case:
    option = {"gaussian": "sigma", "resample": "factor"}.get(operation, "size")
    options: dict[str, Any] = {option: size} | ({"method": "bilinear"} if operation == "resample" else {})

    def peer(ndimage: Any, cells: Array) -> Array:
        if operation == "resample":
            return ndimage.zoom(cells, size, order=1, grid_mode=True, mode="nearest")
        name = {"mean": "uniform", "max": "maximum"}.get(operation, operation)
        return getattr(ndimage, f"{name}_filter")(cells, size)

    def on_gpu(_: Array) -> Callable[[Array], Any]:
        return lambda cells: peer(load("cupyx.scipy.ndimage"), load("cupy").from_dlpack(cells))

    return Case(
        "raster",
        f"{operation} {size}, {rows}×{columns}" + (f", {missing:.0%} nodata" if missing else ""),
        partial(grid, rows, columns, missing),
        lambda tw, backend, cells: partial(tw.raster, cells, operation, backend=backend, **options),
        lambda cells: partial(peer, load("scipy.ndimage"), cells),
        on_gpu,
        # The peers do not skip nodata, so they agree only where a window has none.
        close,
        [
            "raster",
            operation,
            "{0}",
            *(f"--{name}={value}" for name, value in options.items()),
            "-o",
            "out.npy",
        ],
    )


def raster_cases(draw: Draw) -> Iterator[Case]:
    def square(side: int) -> tuple[int, int]:
        return draw.scaled(side, 0.5), draw.scaled(side, 0.5)

    yield raster_case("mean", 3, draw.near(30), draw.near(30))
    yield raster_case("gaussian", 2, draw.near(500), draw.near(500))
    yield raster_case("gaussian", 1.5, *square(6000))
    yield raster_case("gaussian", 20, *square(2500))
    yield raster_case("gaussian", 0.3, *square(4000), missing=0.8)
    yield raster_case("mean", 101, *square(4000))
    yield raster_case("max", 9, draw.scaled(10**6), 7)
    yield raster_case("max", 31, 5, draw.scaled(10**6))
    yield raster_case("median", 7, *square(1000))
    yield raster_case("median", 21, *square(400))
    yield raster_case("resample", 2, *square(2000))


def stats_case(rows: int, columns: int, axis: int | None, missing: float, bins: int | None = None) -> Case:
    def ours(tw: Any, backend: str, cells: Array) -> Call:
        if bins:
            return lambda: tw.stats(cells, bins=bins, backend=backend).histogram
        return lambda: np.atleast_1d(tw.stats(cells, axis, backend=backend).variance)

    def peer(xp: Any, cells: Array) -> Array:
        if bins:
            return xp.histogram(cells, bins)[0]
        names = [("nan" if missing else "") + name for name in ("min", "max", "mean", "var")]
        return [getattr(xp, name)(cells, axis) for name in names][-1].reshape(-1)

    def on_gpu(_: Array) -> Callable[[Array], Any]:
        torch = load("torch")
        if bins:
            return lambda cells: torch.histc(cells, bins).cpu()
        if missing:
            return lambda cells: peer(load("cupy"), load("cupy").from_dlpack(cells)).get()
        figures = partial(
            lambda cells: (*torch.var_mean(cells, axis, correction=0), *cells.aminmax(dim=axis))
        )
        return lambda cells: torch.stack(figures(cells)).cpu()[0].reshape(-1)

    name = (
        f"{rows}×{columns}, axis {axis}"
        + f", {missing:.0%} nodata" * (missing > 0)
        + f", {bins} bins" * bool(bins)
    )
    command = ["stats", "{0}", *[f"--bins={bins}"] * bool(bins)] if axis is None else []
    inputs, near = partial(grid, rows, columns, missing), partial(close, within=2e-3)
    return Case("stats", name, inputs, ours, lambda cells: partial(peer, np, cells), on_gpu, near, command)


def stats_cases(draw: Draw) -> Iterator[Case]:
    yield stats_case(draw.near(20), draw.near(20), None, 0)
    yield stats_case(draw.scaled(8000, 0.5), draw.scaled(8000, 0.5), None, 0)
    yield stats_case(draw.scaled(5000, 0.5), draw.scaled(5000, 0.5), None, 0.95)
    yield stats_case(draw.scaled(4000, 0.5), draw.scaled(4000, 0.5), None, 0, draw.near(5000))
    for axis in (0, 1):
        yield stats_case(draw.scaled(10**6), 5, axis, 0)
        yield stats_case(draw.scaled(3000, 0.5), draw.scaled(3000, 0.5), axis, 0)


def fft_case(kind: str, *shape: int, taps: int = 0) -> Case:
    real = kind != "fft" and kind != "fft2"

    def inputs() -> list[Array]:
        signals = normal(*shape) if real else normal(*shape[:-1], 2 * shape[-1]).view(np.complex64)
        return [signals, normal(taps, seed=1)] if taps else [signals]

    def on_cpu(signals: Array, *filters: Array) -> Call:
        def call() -> Array:
            with load("scipy.fft").set_workers(os.cpu_count()):
                if filters:
                    return load("scipy.signal").oaconvolve(signals, filters[0][None], axes=-1)
                return getattr(load("scipy.fft"), kind)(signals)

        return call

    def on_gpu(_: Array, *filters: Array) -> Callable[[Array], Any]:
        fft, full = load("torch").fft, shape[-1] + taps - 1
        if not filters:
            return lambda signals: getattr(fft, kind)(signals)
        n = load("scipy.fft").next_fast_len(full, True)
        return lambda signals: fft.irfft(fft.rfft(signals, n) * fft.rfft(filters[0], n), n)[..., :full]

    flags = {
        "rfft": ["--real"],
        "fft2": ["--2d"],
        "rfft2": ["--real", "--2d"],
        "convolve": ["--convolve={1}"],
    }
    return Case(
        "fft",
        f"{kind} {'×'.join(map(str, shape))}" + f" with {taps}" * (taps > 0),
        inputs,
        lambda tw, backend, *arrays: partial(getattr(tw, kind), *arrays, backend=backend),
        on_cpu,
        on_gpu,
        close,
        ["fft", "{0}", *flags.get(kind, []), "-o", "out.npy"],
    )


def fft_cases(draw: Draw) -> Iterator[Case]:
    yield fft_case("fft", 1, draw.near(100))
    yield fft_case("rfft", draw.near(100), 2048)
    yield fft_case("fft", draw.scaled(10**6), draw.near(12))
    yield fft_case("fft", draw.scaled(10_000), draw.near(1500))
    yield fft_case("rfft", draw.scaled(600), 48_000)
    yield fft_case("fft", 1, 2 ** round(math.log2(2**24 * draw.scale)))
    yield fft_case("rfft", 1, draw.scaled(3 * 10**6) | 1)
    yield fft_case("rfft2", draw.scaled(16), draw.near(700), draw.near(1100))
    yield fft_case("convolve", 2, draw.scaled(4 * 10**6), taps=draw.near(500))


def cases(seed: int, scale: float, embeddings: str | None) -> list[Case]:
    draw = Draw(seed, scale)
    others = (compare_cases, encode_cases, raster_cases, stats_cases, fft_cases)
    return [*route_cases(draw, embeddings), *(case for job in others for case in job(draw))]
