"""The CUDA back end against a double of libcupti, in which work takes exactly the time that a test names."""

import pytest

from device.doubles import MS
from device.reading import by_line, last, notes, operations


def test_each_kind_of_work_goes_to_its_launch(gpu):
    gpu.run("""%%line_profile
cuda.launch(b"_ZN2at6native4gemmIfEEvPT_i", 3 * MS)
cuda.launch_without_runtime(b"f", 200)
cuda.upload(300)
cuda.download_async(400, 1)
cuda.copy_to_peer(500)
cuda.fill(600)
cuda.launch_graph(1, 5, 700)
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


# The double's own clock says how long its latest call was blocked, and how long all of it took.
TIMING = "[variable(cuda, name, ctypes.c_int64).value for name in ('last_blocked_ns', 'last_call_ns')]"


def assert_waits(kernel, *calls):
    """Profiles one call on each line. Those that are paired with True must be waits, from start to end."""
    kernel.run("timings = []")
    kernel.run("%%line_profile\n" + "\n".join(f"cuda.{call}; timings.append({TIMING})" for call, _ in calls))
    timings = {line: timing for line, timing in enumerate(kernel.evaluate("timings"), 2) if calls[line - 2][1]}
    waits = by_line(kernel, "wait_ns")
    assert set(waits) == set(timings)
    for line, (blocked_ns, call_ns) in timings.items():
        # A line's wait is at most its own time, which is an estimate.
        assert min(blocked_ns, by_line(kernel, "self_ns")[line]) <= waits[line] <= call_ns


def test_only_calls_that_block_are_waits(gpu):
    assert_waits(
        gpu,
        ("upload(20 * MS)", True),
        ("download_async(20 * MS, 0)", True),
        ("download_async(20 * MS, 1)", False),
        ("synchronize()", True),
    )


def test_only_the_line_that_starves_the_device_has_idle_time(gpu):
    gpu.run("import time")
    gpu.run("""%%line_profile
time.sleep(0.1)
cuda.launch(b"long", 600 * MS)
time.sleep(0.1)""")
    idle, own = by_line(gpu, "device_idle_ns"), by_line(gpu, "self_ns")
    assert idle[2] == pytest.approx(own[2], rel=0.1) and idle.get(4, 0) < 0.1 * own[4]


def test_driver_calls_with_ids_of_their_own(alone):
    alone.run("variable(cuda, 'shares_ids', ctypes.c_bool).value = False")
    assert_waits(
        alone, ("upload(20 * MS)", True), ("download_async(20 * MS, 0)", True), ("upload_into_full_queue(9 * MS)", True)
    )
    alone.run("variable(cuda, 'shares_ids', ctypes.c_bool).value = True")
    assert by_line(alone, "device_ns") == {2: 20 * MS, 3: 20 * MS, 4: 10}


@pytest.mark.parametrize("cuda_double", [13], indirect=True)
def test_a_launch_that_blocks_on_a_full_queue_is_a_wait(gpu):
    gpu.run("""%%line_profile
cuda.launch_into_full_queue(7 * MS); __import__("time").sleep(0.02)
cuda.launch_after_loading(5 * MS)""")
    assert (by_line(gpu, "wait_ns"), by_line(gpu, "device_ns"), notes(gpu)) == ({2: 7 * MS}, {2: 10, 3: 10}, "")
    assert_waits(gpu, ("upload_into_full_queue(9 * MS)", True))


def test_a_wait_through_a_host_callback_is_said_to_be_missing(gpu):
    gpu.run("%%line_profile\ncuda.fill(10)\ncuda.launch_host_callback()")
    assert "a wait through a host callback, as in JAX, is not counted" in notes(gpu)


def test_work_on_an_idle_stream_starts_during_its_launch_in_every_profile(gpu):
    for _ in range(2):
        gpu.run("cuda.synchronize()")
        gpu.run(f"%%line_profile --timeline\ncuda.launch(b'first', 10); _, call_ns = {TIMING}")
        [event] = [row for row in gpu.evaluate("nbprof.last()._data.rows('events')") if row["name"] == "first"]
        # Two clocks cannot be read at one moment, so they are matched to some microseconds.
        assert abs(event["start_ns"] - event["launch_ns"]) <= gpu.evaluate("call_ns") + 50_000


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
    assert 0 < events["a"]["launch_ns"] < events["b"]["launch_ns"] < events["c"]["launch_ns"]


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


def test_a_small_limit_still_covers_a_long_run(gpu):
    gpu.run("%%line_profile --set max_device_records=64\nfor _ in range(5000):\n    cuda.fill(1)")
    assert operations(gpu, "line", "count") == [(3, 5000)]


def test_a_quiet_thread_s_records_are_read_before_its_launch_is_forgotten(gpu):
    gpu.run("""%%line_profile --set max_device_records=64
cuda.launch_from_native_thread(800)
for _ in range(500):
    cuda.fill(1)""")
    assert (by_line(gpu, "device_ns"), notes(gpu)) == ({2: 800, 4: 500}, "")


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
cuda.launch_graph(1, 1, 5 * MS)""")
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


def test_a_refusal_by_cupti_does_not_fail_the_cell(alone):
    alone.run("variable(cupti(), 'enable_status').value = 14")
    alone.run("%%line_profile\ncuda.launch(b'unseen', 10)")
    alone.run("variable(cupti(), 'enable_status').value = 0")
    assert "cuptiActivityEnable failed with CUPTI_ERROR_NOT_COMPATIBLE" in notes(alone).replace("_v2", "")
    assert last(alone, "lines")[1]["device_ns"] is None
    assert alone.evaluate("cupti().cupti_is_idle()")


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        ("cupti().cupti_fail(b'no room')", "CUPTI shut itself down after error 8, no room."),
        ("cupti().cupti_fail(None)", "CUPTI shut itself down after error 8."),
        ("kineto().kineto_tear_down()", "another profiler shut CUPTI down"),
    ],
)
def test_a_cupti_that_shuts_down_gives_no_false_zero(with_torch, ending, reason):
    with_torch.run(f"%%line_profile\n{ending}\ncuda.launch(b'unseen', 10)")
    assert f"CUDA work was not measured: {reason}" in notes(with_torch)
    assert last(with_torch, "lines")[2]["device_ns"] is None

    with_torch.run(f"%%line_profile\ncuda.upload(30); cupti().cuptiActivityFlushAll(0)\n{ending}\ncuda.upload(40)")
    assert f"Only some CUDA work was measured: {reason}" in notes(with_torch)
    assert by_line(with_torch, "device_ns") == {2: 30}

    with_torch.run("%%line_profile\ncuda.upload(50)")
    assert by_line(with_torch, "device_ns") == {2: 50} and not notes(with_torch)


def test_a_missing_cupti_is_a_note_unless_cuda_was_asked_for(alone):
    alone.run("%%line_profile --set cupti_path=absent.so\ncuda.launch(b'unseen', 10)")
    assert "absent.so" in notes(alone)
    cell = alone.attempt("%%line_profile --device cuda --set cupti_path=absent.so\nstarted = True")
    assert "cuda" in cell.reply["evalue"] and "absent.so" in cell.reply["evalue"]
    assert not alone.evaluate("'started' in dir()")


def test_a_snapshot_has_the_finished_work_and_takes_none_from_the_result(alone):
    alone.run("""
from nbprof._recording._recording import Recording
recording = Recording(nbprof.ProfileOptions(), {"lines"})
recording.start()
cuda.upload(30)
early = recording.snapshot()
cuda.upload(40)
final = recording.stop()""")
    rows = alone.evaluate("[data.rows('device_ops') for data in (early, final)]")
    assert [[(row["device"], row["device_ns"]) for row in each] for each in rows] == [
        [("Double A (cuda:0)", 30)],
        [("Double A (cuda:0)", 70)],
    ]
