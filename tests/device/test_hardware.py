"""On an NVIDIA GPU, with torch. Needs neither IPython nor libzmq: pytest --noconftest tests/device/test_hardware.py"""

import subprocess
import sys

import pytest

import nbprof
from nbprof._core import device

pytestmark = pytest.mark.usefixtures("nvidia_gpu")


@pytest.fixture(scope="module")
def nvidia_gpu():
    try:
        device.probe("cuda")
    except OSError as error:
        pytest.skip(f"needs an NVIDIA GPU: {error}")


@pytest.fixture(scope="module")
def torch(nvidia_gpu):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("torch was built without CUDA")
    return torch


@pytest.fixture(scope="module")
def matrix(torch):
    matrix = torch.randn(8192, 8192, device="cuda")
    for _ in range(5):
        matrix @ matrix
    torch.cuda.synchronize()
    return matrix


def line(profile, words):
    [row] = [row for row in profile.lines if row.source.strip().startswith(words) and row.hits]
    return row


def torch_profiler_ns(torch, work):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        work()
        torch.cuda.synchronize()
    on_gpu = [event for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    return 1000 * sum(event.time_range.elapsed_us() for event in on_gpu)


def test_device_time_agrees_with_cuda_events(torch, matrix):
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    with nbprof.line_profile(quiet=True) as profile:
        matrix.T @ matrix  # Keeps the GPU busy, so that the events do not time the launch.
        start.record()
        matrix @ matrix
        end.record()
        torch.cuda.synchronize()
    assert line(profile, "matrix @").device_ns == pytest.approx(start.elapsed_time(end) * 1e6, rel=0.05)
    waiting = line(profile, "torch.cuda.synchronize")
    assert waiting.device_ns == 0 and 0.5 * waiting.self_ns <= waiting.wait_ns <= waiting.self_ns
    assert not any(op.name.startswith("_Z") for op in profile.device_ops)
    assert profile.notes == []


def test_device_time_agrees_with_torch_profiler_in_turns(torch, matrix):
    for _ in range(3):
        with nbprof.line_profile(quiet=True) as profile:
            matrix @ matrix
        expected_ns = torch_profiler_ns(torch, lambda: matrix @ matrix)
        assert line(profile, "matrix @").device_ns == pytest.approx(expected_ns, rel=0.05)


def test_torch_profiler_inside_a_profile(torch, matrix):
    with nbprof.profile(quiet=True) as profile:
        inner_ns = torch_profiler_ns(torch, lambda: matrix @ matrix)
    assert inner_ns > 0 and any("another profiler" in note for note in profile.notes)


def test_copies_and_their_waits(matrix):
    with nbprof.line_profile(quiet=True) as profile:
        on_host = matrix.cpu()
        on_host.cuda()
    assert {op.name for op in profile.device_ops} == {"copy device to host", "copy host to device"}
    assert line(profile, "on_host =").wait_ns >= 0.9 * line(profile, "on_host =").device_ns > 0


def test_backward_goes_to_the_line_that_called_it(matrix):
    weight = matrix.clone().requires_grad_()
    with nbprof.line_profile(quiet=True) as profile:
        loss = (weight @ weight).sum()
        loss.backward()
    assert line(profile, "loss.backward").device_ns > line(profile, "loss =").device_ns


def test_a_graph_counts_where_it_is_replayed(torch, matrix):
    graph, small = torch.cuda.CUDAGraph(), matrix[0].clone()
    with nbprof.line_profile(quiet=True) as profile:
        with torch.cuda.graph(graph):
            small.zero_().add_(1).mul_(2)
        graph.replay()
    assert line(profile, "small.zero_").device_ns == 0 < line(profile, "graph.replay").device_ns
    assert small[0].item() == 2


def test_a_graph_counts_in_every_profile_that_replays_it(torch, matrix):
    graph, small = torch.cuda.CUDAGraph(), matrix[0].clone()
    with torch.cuda.graph(graph):
        small.add_(1).mul_(2)
    for _ in range(2):
        with nbprof.line_profile(quiet=True) as profile:
            graph.replay()
        if any("13.1 Update 1" in note for note in profile.notes):
            pytest.xfail("this CUPTI gives a graph's work the wrong correlation id")
        assert line(profile, "graph.replay").device_ns > 0 and profile.notes == []


def test_cupy_launches_through_the_driver():
    cupy = pytest.importorskip("cupy")
    values = cupy.arange(1 << 20)
    with nbprof.line_profile(quiet=True) as profile:
        values += 1
    assert line(profile, "values +=").device_ns > 0


RAPIDS = {
    "cudf": """import cudf.pandas; cudf.pandas.install()
import nbprof, pandas
frame = pandas.DataFrame({"a": [1, 2]})
with nbprof.profile(quiet=True) as profile:
    frame.sum(), frame.to_html()
expected = {"DataFrame.sum": (1, 0), "DataFrame.to_html": (0, 1)}""",
    "cuml": """import cuml.accel; cuml.accel.install()
import nbprof, numpy, sklearn.linear_model
x = numpy.random.rand(100, 3)
with nbprof.profile(quiet=True) as profile:
    for positive in (False, True):
        sklearn.linear_model.Ridge(positive=positive).fit(x, x[:, 0])
expected = {"Ridge.fit": (1, 1)}""",
}


@pytest.mark.parametrize("package", RAPIDS)
def test_rapids(package):
    pytest.importorskip(package)
    check = """
found = {row.name: (row.accelerated_calls, row.fallback_calls) for row in profile.dispatches}
assert expected.items() <= found.items(), found
assert all(row.reasons for row in profile.dispatches if row.fallback_calls) and profile.device_ops"""
    subprocess.run([sys.executable, "-c", RAPIDS[package] + check], check=True)
