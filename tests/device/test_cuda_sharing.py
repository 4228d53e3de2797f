"""nbprof beside CUPTI's other clients: torch's Kineto, JAX's profiler and Proton."""

import shutil

import pytest

from device.doubles import MS, cupti_in, run_with
from device.reading import by_line, notes, operations

only_12 = pytest.mark.parametrize("cuda_double", [12], indirect=True)
only_13 = pytest.mark.parametrize("cuda_double", [13], indirect=True)


def after_kineto(duration_ns):
    """Kineto leaves a clock that counts ticks, whose rate nbprof has to measure."""
    return pytest.approx(duration_ns, rel=1e-3)


@pytest.fixture(params=["with_torch", "subscribed_kernel"])
def beside_torch(request, cuda_double, with_torch, subscribed_kernel):
    yield (kernel := request.getfixturevalue(request.param))
    assert kernel.evaluate("variable(cuda, 'gpu_violations').value") == 0


TORCH_PROFILE = "kineto().kineto_start(1); cuda.launch(b'its', 10); cuda.synchronize(); seen = kineto().kineto_stop(1)"


def test_torch_profiler_works_before_and_after(beside_torch):
    for _ in range(2):
        beside_torch.run(TORCH_PROFILE)
        assert beside_torch.evaluate("seen") == 1
        beside_torch.run("%%line_profile\ncuda.launch(b'ours', MS)")
        assert operations(beside_torch, "name", "device_ns") == [("ours", after_kineto(MS))]


def test_torch_profiler_inside_the_cell_gets_cupti(beside_torch):
    beside_torch.run(f"%%line_profile\ncuda.upload(30)\n{TORCH_PROFILE}")
    assert beside_torch.evaluate("seen") == 1
    assert operations(beside_torch, "line", "device_ns") == [(2, 30)]
    assert "only until another profiler" in notes(beside_torch)


def test_a_cpu_only_torch_profile_inside_the_cell_gets_cupti_too(beside_torch):
    beside_torch.run("%%line_profile\ncuda.fill(10)\nkineto().kineto_start(0); kineto().kineto_stop(0)\ncuda.fill(20)")
    assert by_line(beside_torch, "device_ns") == {2: 10}
    assert "only until another profiler" in notes(beside_torch)


def test_a_running_torch_profiler_keeps_cupti(with_torch):
    with_torch.run("""
import sys, types
sys.modules["torch.autograd.profiler"] = types.SimpleNamespace(_is_profiler_enabled=True)
kineto().kineto_start(1)
with nbprof.profile(quiet=True):
    cuda.launch(b"its", 10)
cuda.synchronize()
seen = kineto().kineto_stop(1)
del sys.modules["torch.autograd.profiler"]""")
    assert with_torch.evaluate("seen") == 1
    assert "torch.profiler is recording" in notes(with_torch)


@only_13
def test_a_torch_profiler_keeps_cupti_from_its_warm_up_to_its_stop(cuda_double):
    if pytest.importorskip("torch").version.cuda:
        pytest.skip("a torch that is built for CUDA cannot load beside the doubles")
    source = """import torch
def look():
    with nbprof.profile(quiet=True) as ours:
        cuda.fill(1)
    print("theirs" if "torch.profiler is recording" in str(ours.notes) else ours.device_ops[0].name)
theirs = torch.profiler.profile(schedule=torch.profiler.schedule(wait=1, warmup=1, active=1))
theirs.start()
for _ in range(4):
    look()
    theirs.step()
look()
theirs.stop()
look()
with torch.profiler.profile(schedule=torch.profiler.schedule(wait=1, warmup=1, active=1), acc_events=True) as theirs:
    for _ in range(4):
        theirs.step()
    look()
inner = torch.autograd.profiler.profile(use_kineto=True)
torch.autograd._prepare_profiler(inner.config(), inner.kineto_activities)
torch.autograd._enable_profiler(inner.config(), inner.kineto_activities)
look()
torch.autograd._disable_profiler()
look()"""
    printed = run_with(cuda_double, source)
    assert printed.split() == ["fill", "theirs", "theirs", "fill", "theirs", "fill", "theirs", "theirs", "fill"]


def theirs(name, cuda_double, cupti=None):
    """Loads the double of XLA's profiler or of Proton, and defines `start()` and `stop()` for it."""
    library = {"JAX": "xla_cuda_plugin.so", "Proton": "libproton.so"}[name]
    return f"""
client = ctypes.CDLL({str(cuda_double / library)!r})
def start(): client.client_start({bytes(cupti or cupti_in(cuda_double))!r}, {name == "JAX"})
def stop(): cuda.synchronize(); return client.client_stop()
def their_profile(): start(); cuda.launch(b"theirs", 10); return stop()
cuda.synchronize()
"""


@pytest.mark.parametrize("has_run_before", [False, True])
@pytest.mark.parametrize("name", ["JAX", "Proton"])
def test_a_profiler_that_uses_dlsym_works_before_inside_and_after(cuda_double, name, has_run_before):
    source = f"""
assert not {has_run_before} or their_profile() == 1
with nbprof.profile(quiet=True) as inside:
    cuda.upload(30)
    seen = their_profile()
    cuda.fill(40)
print(seen, their_profile(), work(lambda: cuda.fill(50)), sep="\\n")
print(sorted(op.device_ns for op in inside.device_ops), *inside.notes, sep="\\n")"""
    inside, after, ours_after, ours_inside, *said = run_with(
        cuda_double, theirs(name, cuda_double) + source
    ).splitlines()
    assert (inside, after, ours_after) == ("1", "1", "[50] []")
    if name == "JAX" and cupti_in(cuda_double).suffix == ".13":
        assert (ours_inside, said) == ("[10, 30, 40]", [])
    else:
        assert ours_inside == "[30]" and "only until another profiler" in said[0]


@only_12
@pytest.mark.parametrize("has_run_before", [False, True])
def test_proton_s_own_libcupti_gets_the_driver(cuda_double, tmp_path, has_run_before):
    own = tmp_path / "libcupti.so"
    shutil.copy(cupti_in(cuda_double), own)
    source = f"""
cupti()
assert not {has_run_before} or their_profile() == 1
with nbprof.profile(quiet=True):
    print(their_profile())"""
    assert run_with(cuda_double, theirs("Proton", cuda_double, own) + source) == "1\n"


@pytest.mark.parametrize(
    "torch", ["", "kineto()", "kineto().kineto_start(0); kineto().kineto_stop(0)"], ids=["absent", "loaded", "has run"]
)
def test_a_running_profiler_is_not_taken_for_an_idle_kineto(cuda_double, torch):
    source = f"{torch}\nstart()\nprint(work(lambda: cuda.launch(b'theirs', 10)))\nprint(stop())"
    ours, seen = run_with(cuda_double, theirs("Proton", cuda_double) + source).splitlines()
    assert ours == "[] ['CUDA work was not measured: another profiler has subscribed to CUPTI.']" and seen == "1"


def test_an_unknown_subscriber_is_not_taken_for_a_kineto_that_never_ran(cuda_double):
    source = """kineto()
cupti().cuptiSubscribe(ctypes.byref(ctypes.c_void_p()), cuda.gpu_now_ns, None)
print(work(lambda: cuda.fill(1)))"""
    assert "another profiler has subscribed" in run_with(cuda_double, source)


@only_13
def test_under_v2_a_running_profiler_keeps_even_its_unfinished_work(cuda_double):
    source = """
start()
cuda.launch_on(b"theirs", 300 * MS, 1, 0)
print(work(lambda: cuda.fill(20)))
cuda.gpu_wait(1)
print(stop())"""
    assert run_with(cuda_double, theirs("JAX", cuda_double) + source) == "[20] []\n1\n"


MONITOR = "__import__('sys').modules['torch.profiler._cupti.cupti_python'] = ctypes"


@only_13
@pytest.mark.parametrize(
    ("before", "interface", "shut_out"),
    [
        ("", 2, None),
        ("kineto()", 1, None),
        ("variable(cuda, 'gpu_driver_version').value = 13000", 1, None),
        ("variable(cupti(), 'cupti_interface').value = 1", 1, None),
        ("kineto(); variable(cupti(), 'cupti_interface').value = 2", 2, "torch.profiler"),
        (f"kineto(); {MONITOR}", 2, "torch.profiler"),
        ("kineto(); jax()", 2, "torch.profiler"),
        ("jax(); kineto().kineto_start(0); kineto().kineto_stop(0)", 1, "JAX's profiler"),
    ],
)
def test_the_interface_is_the_one_that_the_process_has_or_needs(cuda_double, before, interface, shut_out):
    source = f"""jax = lambda: ctypes.CDLL({str(cuda_double / "xla_cuda_plugin.so")!r})
{before}
print(work(lambda: cuda.fill(20)), variable(cupti(), "cupti_interface").value)"""
    said = run_with(cuda_double, source)
    assert said.endswith(f"] {interface}\n") and said.startswith("[20] [")
    assert f"{shut_out} may be unable to trace the GPU" in said if shut_out else "[20] []" in said
