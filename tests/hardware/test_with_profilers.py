"""The profilers of torch, JAX and Triton, which use CUPTI too, before, after, inside and around a profile.

They must lose no kernel, and nbprof must be right. Where CUPTI cannot serve both, a note must say so.
"""

import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import nbprof

# Each launch of the work is one kernel longer than this, and perhaps a short fill.
LONG_NS = 500_000


@contextmanager
def torch_profiler(durations_ns, folder):
    from torch.autograd import DeviceType
    from torch.profiler import ProfilerActivity, profile

    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as session:
        yield
    on_gpu = [event for event in session.events() if event.device_type == DeviceType.CUDA]
    durations_ns += [1000 * event.time_range.elapsed_us() for event in on_gpu]


@contextmanager
def jax_profiler(durations_ns, folder):
    from jax.profiler import ProfileData, trace

    with trace(folder):
        yield
    [file] = folder.rglob("*.xplane.pb")
    gpus = [plane for plane in ProfileData.from_file(str(file)).planes if plane.name.startswith("/device:GPU")]
    streams = [line for plane in gpus for line in plane.lines if line.name.startswith("Stream")]
    durations_ns += [event.duration_ns for stream in streams for event in stream.events]


@contextmanager
def proton(durations_ns, folder):
    from triton import profiler

    profiler.start(str(folder / "proton"))
    yield
    profiler.finalize()
    root = json.loads((folder / "proton.hatchet").read_text())[0]
    for metrics in (kernel["metrics"] for kernel in root["children"] if kernel["metrics"].get("count")):
        durations_ns += [metrics["time (ns)"] / metrics["count"]] * metrics["count"]


PROFILERS = {
    "torch": ("torch_work", torch_profiler),
    "jax": ("jax_work", jax_profiler),
    "proton": ("triton_work", proton),
}


@pytest.fixture(params=PROFILERS)
def name(request):
    return request.param


@pytest.fixture
def work(request, name):
    return request.getfixturevalue(PROFILERS[name][0])


@pytest.fixture
def theirs(name, work, tmp_path):
    """A block under the other profiler, which must see the kernels of that many runs of the work."""

    @contextmanager
    def block(runs=1):
        durations_ns = []
        with PROFILERS[name][1](durations_ns, Path(tempfile.mkdtemp(dir=tmp_path))):
            yield
        seen = sum(duration_ns > LONG_NS for duration_ns in durations_ns)
        notes = [note for profile in nbprof.history() for note in profile.notes if "unable to trace the GPU" in note]
        if notes and not seen:
            pytest.xfail(notes[0])
        assert seen >= runs * work.launches, "the other profiler lost kernels"

    return block


@pytest.fixture
def assert_right_or_explained(assert_agrees):
    def check(measured):
        notes = [note for note in measured.profile.notes if "profiler" in note]
        if notes and not measured.agrees:
            pytest.xfail(notes[0])
        assert_agrees(measured)

    return check


def test_before(work, theirs, assert_right_or_explained):
    with theirs():
        work.run()
    measured = work.profile()
    with theirs():
        work.run()
    assert_right_or_explained(measured)


def test_after(work, theirs, assert_agrees, assert_right_or_explained):
    assert_agrees(work.profile())
    with theirs():
        work.run()
    assert_right_or_explained(work.profile())


def test_inside(work, theirs, assert_right_or_explained):
    assert_right_or_explained(work.profile(inner=lambda: theirs(runs=2)))


def test_around(work, theirs, assert_right_or_explained):
    with theirs(runs=4):
        work.run()
        measured = work.profile()
        work.run()
    assert_right_or_explained(measured)
