"""The CUDA back end against a double of libcupti, in which work takes exactly the time that a test names."""

import subprocess
import sys

import pytest

from device.reading import by_line, last, notes, operations
from support.client import Client

MS = 1_000_000


def setup_cell(folder):
    """Loads the runtime alone, so that nbprof must find libcupti beside it."""
    [runtime], [cupti] = folder.glob("libcudart.so.*"), folder.glob("libcupti.so.*")
    return f"""
import ctypes, nbprof
MS = 1_000_000
cuda = ctypes.CDLL({str(runtime)!r})
def cupti(): return ctypes.CDLL({str(cupti)!r})
def kineto(): return ctypes.CDLL({str(folder / "libtorch_cpu.so")!r})
def variable(library, name, kind=ctypes.c_int): return kind.in_dll(library, name)
"""


def checked(kernel):
    yield kernel
    assert kernel.evaluate("variable(cuda, 'gpu_violations').value") == 0


@pytest.fixture(scope="module")
def shared_kernel(cuda_double):
    with Client() as kernel:
        kernel.run(setup_cell(cuda_double) + "cuda.synchronize()")
        yield kernel


@pytest.fixture(scope="module")
def subscribed_kernel(cuda_double):
    """An idle Kineto holds the only subscription."""
    with Client() as kernel:
        kernel.run(setup_cell(cuda_double) + "kineto().kineto_subscribe(); kineto().kineto_start(0)")
        kernel.run("cuda.synchronize(); kineto().kineto_stop(0)")
        yield kernel


@pytest.fixture
def alone(shared_kernel):
    yield from checked(shared_kernel)


@pytest.fixture(params=["with callbacks", "beside Kineto"])
def gpu(request, shared_kernel, subscribed_kernel):
    yield from checked(shared_kernel if request.param == "with callbacks" else subscribed_kernel)


def test_each_kind_of_work_goes_to_its_launch(gpu):
    gpu.run("""%%line_profile
cuda.launch(b"_ZN2at6native4gemmIfEEvPT_i", 3 * MS)
cuda.launch_without_runtime(b"f", 200)
cuda.upload(300)
cuda.download_async(400, 1)
cuda.copy_to_peer(500)
cuda.fill(600)
cuda.launch_graph(5, 700)
cuda.launch_from_native_thread(800)
cuda.synchronize()""")
    assert operations(gpu, "line", "name", "kind", "count", "device_ns") == [
        (2, "void at::native::gemm<float>(float*, int)", "kernel", 1, 3 * MS),
        (3, "f", "kernel", 1, 200),
        (4, "copy host to device", "copy", 1, 300),
        (5, "copy device to host", "copy", 1, 400),
        (6, "copy peer to peer", "copy", 1, 500),
        (7, "fill", "fill", 1, 600),
        (8, "node", "kernel", 5, 3500),
        (9, "backward", "kernel", 1, 800),
    ]
    assert notes(gpu) == ""


def test_only_calls_that_block_are_waits(gpu):
    gpu.run("""%%line_profile
cuda.upload(20 * MS)
cuda.download_async(20 * MS, 0)
cuda.download_async(20 * MS, 1)
cuda.synchronize()""")
    waits, own = by_line(gpu, "wait_ns"), by_line(gpu, "self_ns")
    assert set(waits) == {2, 3, 5}
    assert all(19 * MS <= waits[line] <= own[line] for line in (2, 3))


def test_driver_calls_with_ids_of_their_own(alone):
    alone.run("variable(cuda, 'shares_ids', ctypes.c_bool).value = False")
    alone.run("%%line_profile\ncuda.upload(20 * MS)\ncuda.download_async(20 * MS, 0)")
    device, waits, own = (by_line(alone, field) for field in ("device_ns", "wait_ns", "self_ns"))
    alone.run("variable(cuda, 'shares_ids', ctypes.c_bool).value = True")
    assert device == {2: 20 * MS, 3: 20 * MS}
    assert all(19 * MS <= waits[line] <= own[line] for line in (2, 3))


def test_streams_and_devices_are_awaited_once_at_the_end(gpu):
    gpu.run("variable(cuda, 'gpu_context_waits').value = 0")
    gpu.run("""%%line_profile --timeline
cuda.launch_on(b"a", 60 * MS, 0, 1)
cuda.launch_on(b"b", 10 * MS, 0, 2)
cuda.launch_on(b"c", 90 * MS, 1, 1)
waits_inside = variable(cuda, "gpu_context_waits").value""")
    assert gpu.evaluate("[waits_inside, variable(cuda, 'gpu_context_waits').value]") == [0, 2]
    assert operations(gpu, "line", "device", "device_ns") == [
        (2, "Double A (cuda:0)", 60 * MS),
        (3, "Double A (cuda:0)", 10 * MS),
        (4, "Double B (cuda:1)", 90 * MS),
    ]
    assert by_line(gpu, "wait_ns") == {}
    events = {row["name"]: row for row in gpu.evaluate("nbprof.last()._data.rows('events')")}
    assert events["b"]["track"] == "Double A (cuda:0), stream 2"
    assert 0 < events["a"]["launch_ns"] < events["b"]["launch_ns"] < last(gpu, "wall_ns") + MS
    assert abs(events["b"]["start_ns"] - events["b"]["launch_ns"]) < 1000 * MS


def test_an_interrupt_ends_the_final_wait(gpu):
    gpu.run("""
import threading, time
waits = variable(cuda, "gpu_context_waits"); waits.value = 0
def announce():
    while not waits.value: time.sleep(0.01)
    time.sleep(0.2); print("waiting", flush=True)
cuda.gpu_destroy_context(1)""")
    request = gpu.submit(
        "%%line_profile\ncuda.upload(30)\ncuda.launch_receive()\nthreading.Thread(target=announce).start()"
    )
    gpu.await_print("waiting")
    gpu.manager.interrupt_kernel()
    assert gpu.finish(request, timeout=20).reply["status"] == "ok"
    said, measured = notes(gpu), by_line(gpu, "device_ns")
    gpu.run("%%line_profile\ncuda.gpu_release(0, 7); time.sleep(0.05)\ncuda.fill(40)")
    assert "The final wait for the GPU was interrupted" in said and "1 CUDA operations were not measured" in said
    assert measured == {2: 30}
    assert (by_line(gpu, "device_ns"), by_line(gpu, "wait_ns"), notes(gpu)) == ({3: 40}, {}, "")


def test_a_cell_that_launches_nothing_waits_for_nothing(gpu):
    gpu.run("cuda.launch(b'earlier', 100 * MS); variable(cuda, 'gpu_context_waits').value = 0")
    gpu.run("%%line_profile\npass")
    gpu.run("cuda.gpu_release(0, 7)")
    assert gpu.evaluate("variable(cuda, 'gpu_context_waits').value") == 0


def test_profiles_repeat_and_leave_cupti_idle(alone):
    alone.run("""
totals = set()
for _ in range(100):
    cuda.launch(b"outside", 10)
    with nbprof.profile(quiet=True) as profile:
        cuda.launch(b"inside", 20)
    totals.add((*((op.name, op.device_ns) for op in profile.device_ops), cupti().cupti_is_idle()))""")
    assert alone.evaluate("list(totals)") == [[["inside", 20], 1]]


def test_the_runtime_is_traced_in_every_profile(gpu):
    for _ in range(2):
        gpu.run("%%line_profile\ncuda.fill(10)")
        assert by_line(gpu, "device_ns") == {2: 10}


def test_the_first_kernel_of_every_profile_is_on_our_clock(gpu):
    for _ in range(2):
        gpu.run("%%line_profile --timeline\n__import__('time').sleep(0.1)\ncuda.launch(b'first', 10)")
        [event] = [row for row in gpu.evaluate("nbprof.last()._data.rows('events')") if row["name"] == "first"]
        assert event["start_ns"] == pytest.approx(event["launch_ns"], rel=0.5)


def test_a_small_limit_still_covers_a_long_run(gpu):
    gpu.run("%%line_profile --set max_device_records=64\nfor _ in range(5000):\n    cuda.fill(1)")
    assert operations(gpu, "line", "count") == [(3, 5000)]


def test_records_beyond_the_limit_are_counted_in_a_note(alone):
    alone.run("""%%line_profile --set max_device_records=8
cuda.launch(b"slow", 300 * MS)
for _ in range(99):
    cuda.launch(b"queued", 1)""")
    measured = sum(count for (count,) in operations(alone, "count"))
    assert f"{100 - measured} cuda records were dropped" in notes(alone)


def test_a_whole_capture_is_not_disturbed(gpu):
    gpu.run("""%%line_profile
cuda.begin_capture()
cuda.launch(b"node", 5 * MS)
cuda.end_capture()
cuda.launch_graph(1, 5 * MS)""")
    assert operations(gpu, "line", "device_ns") == [(5, 5 * MS)]


def test_a_capture_that_outlasts_the_profile_is_not_disturbed(gpu):
    gpu.run("%%line_profile\ncuda.begin_capture()\ncuda.launch(b'node', MS)")
    gpu.run("cuda.end_capture()")
    assert operations(gpu, "name") == []


def test_a_capture_from_before_the_profile_is_not_disturbed(alone):
    alone.run("cuda.begin_capture()")
    alone.run("%%line_profile\ncuda.launch(b'node', MS)")
    alone.run("cuda.end_capture()")
    assert operations(alone, "name") == []


def test_a_destroyed_context_is_not_awaited(gpu):
    gpu.run("%%line_profile\ncuda.launch_on(b'last', MS, 1, 0)\ncuda.gpu_destroy_context(1)")
    assert operations(gpu, "line", "device_ns") == [(2, MS)]


def test_what_was_not_measured_is_said(alone):
    alone.run("""%%line_profile
cuda.load_module(MS // 2)
cuda.launch(b"faulty", MS)
variable(cupti(), "dropped_records", ctypes.c_size_t).value = 3
variable(cuda, "gpu_sticky_error").value = 700""")
    said = notes(alone)
    alone.run("variable(cuda, 'gpu_sticky_error').value = 0")
    assert "1 CUDA operations (0.500 ms) are left out" in said
    assert "CUPTI dropped 3 records" in said
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in said


def test_an_incomplete_record_is_said_to_cut_its_buffer_short(gpu):
    gpu.run("variable(cupti(), 'leaves_fills_incomplete', ctypes.c_bool).value = True")
    gpu.run("%%line_profile\ncuda.upload(10)\ncuda.fill(20)\ncuda.upload(30)")
    gpu.run("variable(cupti(), 'leaves_fills_incomplete', ctypes.c_bool).value = False")
    assert by_line(gpu, "device_ns") == {2: 10}
    assert "1 of CUPTI's buffers could not be read to the end" in notes(gpu)


@pytest.mark.parametrize(
    ("version", "work", "reason"),
    [
        (130100, "cuda.launch_graph(2, MS)", "they may be a graph's, which CUPTI before CUDA 13.1 Update 1"),
        (130101, "cuda.launch_graph(2, MS)", "no launch, copy or fill"),
        (130100, "cuda.load_module(MS); cuda.load_module(MS); cuda.upload(1)", "no launch, copy or fill"),
    ],
)
def test_an_old_cupti_is_named_when_it_may_have_lost_a_graph(gpu, version, work, reason):
    gpu.run(f"""
version, fault = variable(cupti(), "reported_version"), variable(cupti(), "misnumbers_graphs", ctypes.c_bool)
true_version, version.value, fault.value = version.value, {version}, True""")
    gpu.run(f"%%line_profile\n{work}")
    gpu.run("version.value, fault.value = true_version, False")
    assert f"2 CUDA operations (2.000 ms) are left out: {reason}" in notes(gpu)


def test_a_refusal_by_cupti_does_not_fail_the_cell(alone):
    alone.run("variable(cupti(), 'enable_status').value = 14")
    alone.run("%%line_profile\ncuda.launch(b'unseen', 10)")
    alone.run("variable(cupti(), 'enable_status').value = 0")
    assert "cuptiActivityEnable failed with CUPTI_ERROR_NOT_COMPATIBLE" in notes(alone)
    assert last(alone, "lines")[1]["device_ns"] is None
    assert alone.evaluate("cupti().cupti_is_idle()")


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        ("cupti().cupti_fail(b'no room')", "CUPTI shut itself down after error 8, no room."),
        ("cupti().cupti_fail(None)", "CUPTI shut itself down after error 8."),
        ("torch.kineto_tear_down()", "another profiler shut CUPTI down"),
    ],
)
def test_a_cupti_that_shuts_down_gives_no_false_zero(alone, ending, reason):
    alone.run("torch = kineto()")
    alone.run(f"%%line_profile\n{ending}\ncuda.launch(b'unseen', 10)")
    assert f"CUDA work was not measured: {reason}" in notes(alone)
    assert last(alone, "lines")[2]["device_ns"] is None

    alone.run(f"%%line_profile\ncuda.upload(30); cupti().cuptiActivityFlushAll(0)\n{ending}\ncuda.upload(40)")
    assert f"Only some CUDA work was measured: {reason}" in notes(alone)
    assert by_line(alone, "device_ns") == {2: 30}

    alone.run("%%line_profile\ncuda.upload(50)")
    assert by_line(alone, "device_ns") == {2: 50} and not notes(alone)


def test_a_missing_cupti_is_a_note_unless_cuda_was_asked_for(alone):
    alone.run("%%line_profile --set cupti_path=absent.so\ncuda.launch(b'unseen', 10)")
    assert "absent.so" in notes(alone)
    cell = alone.attempt("%%line_profile --device cuda --set cupti_path=absent.so\nstarted = True")
    assert "cuda" in cell.reply["evalue"] and "absent.so" in cell.reply["evalue"]
    assert not alone.evaluate("'started' in dir()")


TORCH_PROFILE = "kineto().kineto_start(1); cuda.launch(b'its', 10); cuda.synchronize(); seen = kineto().kineto_stop(1)"


def test_torch_profiler_works_before_and_after(gpu):
    for _ in range(2):
        gpu.run(TORCH_PROFILE)
        assert gpu.evaluate("seen") == 1
        gpu.run("%%line_profile\ncuda.launch(b'ours', MS)")
        assert operations(gpu, "name", "device_ns") == [("ours", MS)]


def test_torch_profiler_inside_the_cell_gets_cupti(gpu):
    gpu.run(f"%%line_profile\ncuda.upload(30)\n{TORCH_PROFILE}")
    assert gpu.evaluate("seen") == 1
    assert operations(gpu, "line", "device_ns") == [(2, 30)]
    assert "only until another profiler" in notes(gpu)


def test_a_cpu_only_torch_profile_inside_the_cell_gets_cupti_too(gpu):
    gpu.run("%%line_profile\ncuda.fill(10)\nkineto().kineto_start(0); kineto().kineto_stop(0)\ncuda.fill(20)")
    assert by_line(gpu, "device_ns") == {2: 10}
    assert "only until another profiler" in notes(gpu)


def test_a_running_torch_profiler_keeps_cupti(alone):
    alone.run("""
import sys, types
sys.modules["torch.autograd.profiler"] = types.SimpleNamespace(_is_profiler_enabled=True)
kineto().kineto_start(1)
with nbprof.profile(quiet=True):
    cuda.launch(b"its", 10)
cuda.synchronize()
seen = kineto().kineto_stop(1)
del sys.modules["torch.autograd.profiler"]""")
    assert alone.evaluate("seen") == 1
    assert "torch.profiler is recording" in notes(alone)


def run_script(tmp_path, source):
    (script := tmp_path / "script.py").write_text(source)
    return subprocess.run([sys.executable, script], check=True, stdout=subprocess.PIPE, text=True).stdout


def test_a_torch_profiler_keeps_cupti_from_its_warm_up_to_its_stop(cuda_double, tmp_path):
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
look()"""
    printed = run_script(tmp_path, setup_cell(cuda_double) + source)
    assert printed.split() == ["fill", "theirs", "theirs", "fill", "theirs", "fill"]


def test_cuda_that_is_loaded_inside_the_profile(cuda_double, tmp_path):
    [runtime] = cuda_double.glob("libcudart.so.*")
    printed = run_script(
        tmp_path,
        f"""import ctypes, nbprof, sys
with nbprof.line_profile(quiet=True) as profile:
    ctypes.CDLL({str(runtime)!r}).launch(b"first", 1234)
print([(op.line, op.device_ns) for op in profile.device_ops], profile.notes, "IPython" in sys.modules)""",
    )
    assert printed == "[(3, 1234)] [] False\n"


def test_a_child_forked_during_a_profile_can_have_its_own(cuda_double, tmp_path):
    source = """import os
with nbprof.profile(quiet=True):
    if not os.fork():
        with nbprof.profile(quiet=True) as own:
            cuda.fill(5)
        print([op.device_ns for op in own.device_ops], own.notes, flush=True)
        os._exit(0)
    os.wait()"""
    assert run_script(tmp_path, setup_cell(cuda_double) + source) == "[5] []\n"


def test_an_unused_driver_is_left_uninitialised(cuda_double, tmp_path):
    source = """
with nbprof.line_profile(quiet=True) as profile:
    pass
print({row.device_ns for row in profile.lines}, profile.notes, cuda.cuDeviceGetCount(ctypes.byref(ctypes.c_int())))"""
    assert run_script(tmp_path, setup_cell(cuda_double) + source) == "{None} [] 3\n"


@pytest.mark.parametrize(
    ("prelude", "reason"),
    [
        ("variable(cupti(), 'reported_version').value = 17", "version 17"),
        ("cupti().cuptiSubscribe(ctypes.byref(ctypes.c_void_p()), cuda.gpu_now_ns, None)", "another profiler"),
    ],
)
def test_a_cupti_that_we_cannot_use(cuda_double, tmp_path, prelude, reason):
    source = f"{prelude}\nwith nbprof.profile(quiet=True) as profile:\n    cuda.fill(1)\nprint(profile.notes)"
    assert reason in run_script(tmp_path, setup_cell(cuda_double) + source)


def test_the_doctor_names_the_gpus(alone, cuda_double):
    line = alone.evaluate("__import__('nbprof._cli._doctor')._cli._doctor.report()").splitlines()[0]
    assert f"can start: Double A (cuda:0), Double B (cuda:1), with {cuda_double}" in line
