"""Arrays on a CUDA device. These need one, with PyTorch; CuPy and JAX are tested if they are there."""

import dataclasses
import json
import os
import pickle
import signal
import subprocess
import sys

import numpy as np
import pytest
import tilewright as tw

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
torch = pytest.importorskip("torch")
if not torch.cuda.is_available():
    pytest.skip("there is no CUDA device", allow_module_level=True)

BUSY_CYCLES = 400_000_000
CUDA = tw.Engine("cuda")


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def tensor(array):
    return torch.from_numpy(array).cuda()


def host(array):
    if isinstance(array, torch.Tensor):
        return array.numpy(force=True)
    return array.get() if hasattr(array, "get") else np.asarray(array)


@pytest.fixture(params=["torch", "cupy", "jax.numpy"])
def upload(request):
    return tensor if request.param == "torch" else pytest.importorskip(request.param).asarray


def arrays(answer):
    if not dataclasses.is_dataclass(answer):
        return [answer]
    return [getattr(answer, field.name) for field in dataclasses.fields(answer) if field.name != "report"]


NAMES = {"name": ["anna", "hanna", "anne", "bob"]}
FIELDS = [tw.Field("name", "jaro", [0.9, 0.8], m=[0.1, 0.3, 0.6], u=[0.9, 0.05, 0.05])]
JOBS = {
    "route": lambda up, **on: tw.route(up(normal(300, 64)), up(normal(9000, 64, seed=1)), 5, **on),
    "route, padded and biased": lambda up, **on: tw.route(
        up(normal(2, 7, 13)), up(normal(501, 13, seed=1)), 600, rank="abs", bias=up(normal(501)), **on
    ),
    "route, host items": lambda up, **on: tw.route(up(normal(13)), normal(50, 13), 3, rank="l2", **on),
    "route, no rows": lambda up, **on: tw.route(up(normal(0, 8)), up(normal(50, 8)), 3, **on),
    "compare": lambda up, **on: tw.Comparer(NAMES, fields=FIELDS, **on).score(
        up(np.array([[0, 1], [0, 2], [3, 1]])), prior=0.1
    ),
    "raster": lambda up, **on: tw.raster(up(normal(70, 90)), ["slope", "tpi"], **on),
    "convolve a grid": lambda up, **on: tw.raster(
        up(normal(70, 90)).T, "convolve", kernel=up(normal(3, 3)), **on
    ),
    "fft": lambda up, **on: tw.fft(up(normal(100, 3)), 128, axis=0, norm="ortho", **on),
    "irfft2": lambda up, **on: tw.irfft2(up(normal(2, 16, 18).view(np.complex64)), **on),
    "convolve": lambda up, **on: tw.convolve(up(normal(3, 500)), up(normal(9)), "same", **on),
    "spectrogram": lambda up, **on: tw.spectrogram(up(normal(3, 500)), 64, **on),
    "encode": lambda up, **on: tw.encode(
        up(normal(200, 16)), up(normal(7, 16, seed=1)), "circle", amplitude=2, **on
    ),
}


@pytest.mark.parametrize("job", JOBS)
def test_an_answer_stays_in_its_library_and_is_that_of_host_arrays(job, upload):
    found, like = arrays(JOBS[job](upload)), upload(normal(1))
    assert (tw.last_report().backend, tw.last_report().hardware) == ("cuda", True)
    for each, wanted in zip(found, arrays(JOBS[job](np.asarray, backend=CUDA)), strict=True):
        assert type(each) is type(like) and each.device == like.device
        np.testing.assert_allclose(host(each), wanted, rtol=1e-5, atol=1e-4)


def test_stats_answers_on_the_host(upload):
    values = normal(20, 30, 40)
    found = tw.stats(upload(values), axis=1, bins=4)
    assert found.report.backend == "cuda"
    np.testing.assert_allclose(found.mean, values.mean(1), atol=1e-6)
    assert (found.histogram.sum(-1) == 30).all()


def test_a_tensor_is_read_as_pytorch_means_it():
    x = tensor(normal(64, 66).view(np.complex64))
    real = tensor(normal(64 * 32 + 1))
    views = [x.conj(), x.conj().imag, x.T, x[1:], real[1:].view(64, 32), real[:32].expand(5, 32)]
    for view in [*views, x.real.bfloat16(), x.real.double().requires_grad_(), x.real > 0]:
        wanted = torch.fft.fft(view.detach().to(torch.complex64))
        torch.testing.assert_close(tw.fft(view), wanted, atol=1e-3, rtol=0)


def test_a_host_tensor_comes_back_as_one():
    x = torch.from_numpy(normal(4, 16)).bfloat16().requires_grad_()
    torch.testing.assert_close(tw.rfft(x), torch.fft.rfft(x.detach().float()))
    found = tw.route(x, tensor(normal(50, 16)), 2)
    assert found.indices.device.type == "cpu" and found.indices.shape == (4, 2)


def test_a_router_keeps_its_own_items_and_can_be_pickled():
    items = tensor(normal(3000, 30))
    # So little memory makes it lay its shards out again for each route.
    router = tw.Router(items, rank="l2", backend=tw.Engine("cuda", memory="300KiB"))
    rows = items[:20].clone()
    items.zero_()
    for each in (router, pickle.loads(pickle.dumps(router))):
        assert each(rows, 1).indices[:, 0].tolist() == list(range(20))


def test_bad_device_input_is_refused():
    x = tensor(normal(8, 8))
    with pytest.raises(ValueError, match="cannot read that CUDA device"):
        tw.fft(x, backend="cpu")
    with pytest.raises(ValueError, match="finite"):
        tw.Router(x / 0)
    with pytest.raises(ValueError, match="pair"):
        tw.Comparer(NAMES, fields=FIELDS)(tensor(np.array([[0, 4]])))
    assert tw.fft(x).shape == (8, 8)


def copied_bytes(call, folder):
    """The most bytes that one copy between host and device moved."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        call()
    profile.export_chrome_trace(str(folder / "trace.json"))
    events = json.loads((folder / "trace.json").read_text())["traceEvents"]
    crossing = [event for event in events if event.get("name", "").startswith(("Memcpy HtoD", "Memcpy DtoH"))]
    return max((event["args"]["bytes"] for event in crossing), default=0)


def test_nothing_large_passes_through_the_host(tmp_path):
    x = tensor(normal(4096, 510))

    def jobs():
        return tw.route(x, x, 64, bias=x[:, 0]), tw.rfft(x), tw.raster(x, "mean"), tw.stats(x)

    jobs()
    assert copied_bytes(jobs, tmp_path) < 16 << 10
    assert copied_bytes(lambda: tw.route(host(x), x, 64), tmp_path) > 1 << 20


@pytest.mark.parametrize("current", [True, False])
def test_a_job_waits_for_a_busy_side_stream(current):
    items = tensor(normal(5000, 64))
    router, rows, side, other = (
        tw.Router(items, rank="l2"),
        items[:256].clone(),
        *(torch.cuda.Stream() for _ in "ab"),
    )
    stale = router(rows, 1).indices[:, 0].tolist()
    early = rows.clone()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        torch.cuda._sleep(BUSY_CYCLES)
        rows.copy_(items[256:512])
    # What does not wait for the stream still sees the old rows.
    with torch.cuda.stream(other):
        early.copy_(rows)
    other.synchronize()
    assert not side.query()
    with torch.cuda.stream(side if current else other):
        found = router(rows, 1).indices[:, 0].tolist()
    assert torch.equal(early, items[:256]) and stale == list(range(256))
    assert found == list(range(256, 512))


def test_a_job_waits_for_a_busy_stream_of_cupy():
    cupy = pytest.importorskip("cupy")
    x, side = cupy.ones((64, 64), "float32"), cupy.cuda.Stream(non_blocking=True)
    x.fill(0)
    assert tw.stats(x).sum == 0
    with side, torch.cuda.stream(torch.cuda.ExternalStream(side.ptr)):
        torch.cuda._sleep(BUSY_CYCLES)
        x.fill(2)
        assert not side.done
        assert tw.stats(x).sum == 2 * 64 * 64


def test_a_released_answer_is_not_reused_while_a_stream_still_reads_it():
    signals, side = normal(64, 2048).view(np.complex64), torch.cuda.Stream()
    transformer = tw.Transformer(1024, backend=CUDA)
    wanted = transformer(signals)
    answer = transformer(tensor(signals))
    kept = answer.clone()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        torch.cuda._sleep(BUSY_CYCLES)
        kept.copy_(answer)
    del answer
    assert not side.query()
    assert not transformer(np.zeros_like(signals)).any()
    side.synchronize()
    np.testing.assert_array_equal(host(kept), wanted)


def test_answers_give_their_memory_back():
    x, small = tensor(normal(256, 1024)), tw.Engine("cuda", memory="8MiB")
    for _ in range(50):
        tw.fft(x, backend=small)
    with pytest.raises(tw.RefusedError):
        [tw.fft(x, backend=small) for _ in range(50)]
    assert tw.fft(x, backend=small).shape == x.shape


def test_ctrl_c_stops_a_job_on_the_device():
    x, seen = torch.randn(2**22, 256, device="cuda"), []

    def interrupt(_, done):
        seen.append(done)
        if done > 0:
            signal.raise_signal(signal.SIGINT)

    router = tw.Router(x[: 2**20], rank="l2")
    with pytest.raises(KeyboardInterrupt), tw.progress(interrupt):
        router(x, 1)
    assert 0 < seen[-1] < 1
    assert router(x[:3], 1).indices[:, 0].tolist() == [0, 1, 2]


def test_a_second_process_compiles_nothing(tmp_path):
    """A compilation always writes its entry anew."""

    def entries(loads_nvrtc):
        code = "import tilewright as tw; assert tw.fft([1, 0, 0], backend='cuda').tolist() == [1, 1, 1]"
        code += f"; assert ('libnvrtc' in open('/proc/self/maps').read()) == {loads_nvrtc}"
        environment = os.environ | {"TILEWRIGHT_CACHE": str(tmp_path)}
        subprocess.run([sys.executable, "-c", code], env=environment, check=True)
        return {entry.name: (entry.stat().st_ino, entry.stat().st_mtime_ns) for entry in tmp_path.iterdir()}

    first = entries(loads_nvrtc=True)
    assert first and entries(loads_nvrtc=False) == first


def test_an_integer_is_missing_only_if_it_equals_nodata(upload):
    cells = upload(np.array([[9999998, 9999999]], np.int32))
    assert tw.stats(cells, nodata=9999999).count == 1
    assert np.isnan(host(tw.raster(cells, "max", size=1, nodata=9999999))).tolist() == [[False, True]]


def test_an_axis_of_one_may_have_any_stride(upload):
    states, items = normal(1, 5, 64), normal(300, 64, seed=1)
    found = tw.route(upload(states)[:, -1], upload(items), 3)
    assert (host(found.indices) == tw.route(states[:, -1], items, 3, backend="cpu").indices).all()


def test_a_router_keeps_the_items_that_it_reads_in_place():
    rows, items = normal(2, 64), normal(300, 64, seed=1)
    weights = torch.nn.Parameter(tensor(items), requires_grad=False)
    router = tw.Router(weights, copy=False)
    weights.data = weights.data.half()
    others = [torch.zeros(items.shape, device="cuda") for _ in range(8)]
    assert (host(router(tensor(rows), 3).indices) == tw.route(rows, items, 3, backend="cpu").indices).all()
    assert not any(other.any() for other in others)
