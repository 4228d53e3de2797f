"""pyopencl in real kernels, on whatever OpenCL device there is. The events' own times are the known answer."""

import pytest

from device.reading import by_line, last, notes, operations
from support.client import Client

SETUP = '''
import numpy, pyopencl, threading, time
context = pyopencl.create_some_context(interactive=False)
flags = pyopencl.command_queue_properties
queue = pyopencl.CommandQueue(context, properties=flags.PROFILING_ENABLE)
untimed_queue = pyopencl.CommandQueue(context)
values = numpy.zeros(16, numpy.float32)
memory = pyopencl.Buffer(context, pyopencl.mem_flags.COPY_HOST_PTR, hostbuf=values)
decay = pyopencl.Program(context, """
kernel void decay(global float *values, int steps) {
    float v = 1;
    while (steps--) v = v * 0.99f + 0.25f;
    values[get_global_id(0)] += v > 0;
}""").build().decay
def run(steps=200_000, on=queue, **options):
    return decay(on, values.shape, None, memory, numpy.int32(steps), **options)
def own_ns(event):
    return event.profile.end - event.profile.start
run().wait()
'''


@pytest.fixture(scope="module")
def opencl():
    with Client() as kernel:
        kernel.run(SETUP, timeout=200)
        yield kernel


def test_a_profile_inside_another_leaves_it_the_device(opencl):
    opencl.run("import nbprof")
    opencl.run("%%line_profile\nwith nbprof.profile(quiet=True) as inner:\n    event = run()\nevent.wait()")
    assert by_line(opencl, "device_ns") == {3: opencl.evaluate("own_ns(event)")}
    assert opencl.evaluate("inner.notes") == ["Any device time went to the profile that was already running."]
    assert opencl.evaluate("[*{row.device_ns for row in inner.functions}]") == [None]


def test_the_launching_line_has_the_time_and_the_waiting_line_the_wait(opencl):
    cell = opencl.run("%%line_profile\nslow = run(10_000_000)\nquick = run()\nqueue.finish()")
    slow_ns, quick_ns = opencl.evaluate("[own_ns(slow), own_ns(quick)]")
    assert by_line(opencl, "device_ns") == {2: slow_ns, 3: quick_ns}
    assert operations(opencl, "line", "name", "kind", "count") == [(2, "decay", "kernel", 1), (3, "decay", "kernel", 1)]
    [(line, wait_ns)] = by_line(opencl, "wait_ns").items()
    assert line == 4 and wait_ns <= by_line(opencl, "self_ns")[4]
    assert "decay" in cell.displays[0]["text/plain"]
    assert notes(opencl) == ""


@pytest.mark.parametrize("queue", ["queue", "untimed_queue"])
def test_the_line_that_starves_the_device_has_its_idle_time(opencl, queue):
    cell = opencl.run(f"""%%line_profile
for _ in range(2):
    time.sleep(0.1)
    run(10_000_000, on={queue}).wait()""")
    idle, own, device = (by_line(opencl, name) for name in ("device_idle_ns", "self_ns", "device_ns"))
    assert 0.9 * own[3] <= idle[3] <= own[3]
    assert own[4] - idle.get(4, 0) == pytest.approx(device[4], rel=0.3)
    assert "time.sleep(0.1)  line 3" in cell.displays[0]["text/plain"].partition("kept the device waiting")[2]


def test_a_function_has_its_idle_time_only_if_a_device_was_used(opencl):
    opencl.run("def load():\n    time.sleep(0.1)")
    cell = opencl.run("%%profile\nload()\nrun().wait()")
    row = max(last(opencl, "functions"), key=lambda row: row["device_idle_ns"] or 0)
    assert "sleep" in row["name"] and row["device_idle_ns"] == pytest.approx(row["self_ns"], rel=0.1)
    assert "sleep" in cell.displays[0]["text/plain"].partition("kept the device waiting")[2]
    opencl.run("%%profile\nload()")
    assert {row["device_idle_ns"] for row in last(opencl, "functions")} == {None}


def test_a_function_has_the_time_of_what_it_launched(opencl):
    opencl.run("%%profile\nevents = [run(), run(), run()]\nqueue.finish()")
    rows = last(opencl, "functions")
    [row] = [row for row in rows if row["name"] == "run"]
    assert row["device_ns"] == opencl.evaluate("sum(map(own_ns, events))")
    assert sum(row["self_device_ns"] for row in rows) == row["device_ns"]


def test_a_caller_includes_the_work_of_a_traced_function(opencl):
    opencl.run("%%line_profile\ndef helper():\n    return run()\nevent = helper()\nevent.wait()")
    device_ns = opencl.evaluate("own_ns(event)")
    assert by_line(opencl, "device_ns") == {3: device_ns, 4: device_ns}
    assert by_line(opencl, "self_device_ns") == {3: device_ns}


def test_work_that_outlasts_the_cell_is_measured(opencl):
    opencl.run("%%line_profile\nevent = run(5_000_000)")
    assert by_line(opencl, "device_ns") == {2: opencl.evaluate("own_ns(event)")}


def test_work_from_an_earlier_cell_is_not(opencl):
    opencl.run("run(10_000_000);")
    opencl.run("%%line_profile\nqueue.finish()")
    assert operations(opencl, "name") == []
    assert last(opencl, "lines")[1]["device_ns"] == 0


def test_a_queue_without_profiling_from_an_earlier_cell(opencl):
    opencl.run("queue.finish(); pyopencl.enqueue_fill_buffer(queue, memory, numpy.float32(4), 0, 64).wait()")
    cell = opencl.run("""%%line_profile
event = run(on=untimed_queue)
pyopencl.enqueue_copy(untimed_queue, values, memory)
float(values[0]), event.command_queue == untimed_queue, pyopencl.command_type.to_string(event.command_type)""")
    assert cell.result == "(5.0, True, 'NDRANGE_KERNEL')"
    assert operations(opencl, "line", "kind") == [(2, "kernel"), (3, "copy")]
    assert by_line(opencl, "device_ns")[2] > 0
    assert set(by_line(opencl, "wait_ns")) == {3}


def test_threads_launch_from_their_own_lines(opencl):
    opencl.run("""%%line_profile
def fill():
    own = pyopencl.CommandQueue(context, properties=flags.OUT_OF_ORDER_EXEC_MODE_ENABLE)
    for _ in range(50):
        pyopencl.enqueue_fill_buffer(own, memory, numpy.float32(0), 0, 4)
threads = [threading.Thread(target=fill) for _ in range(3)]
for thread in threads: thread.start()
for thread in threads: thread.join()""")
    assert operations(opencl, "line", "name", "count") == [(5, "fill buffer", 150)]


@pytest.mark.parametrize("on", ["queue", "untimed_queue"])
def test_images_rectangles_maps_and_shared_memory(opencl, on):
    opencl.run("""
pixels = numpy.arange(64, dtype=numpy.float32).reshape(4, 4, 4)
image, back = pyopencl.image_from_array(context, pixels, 4, "r"), numpy.zeros_like(pixels)
shared = pyopencl.SVM(pyopencl.csvm_empty(context, 16, numpy.float32))
whole, rectangle = dict(origin=(0, 0), region=(4, 4)), dict(buffer_origin=(0,), host_origin=(0,), region=(16, 2))""")
    opencl.run(f"""%%line_profile
pyopencl.enqueue_copy({on}, back, image, **whole)
pyopencl.enqueue_copy({on}, memory, pixels, **rectangle)
pyopencl.enqueue_copy({on}, shared, pixels[1])
with shared.map_ro({on}) as seen: total = float(seen.sum())
{on}.finish()""")
    assert opencl.evaluate("[bool((back == pixels).all()), total]") == [True, sum(range(16, 32))]
    assert operations(opencl, "line", "name") == [
        (2, "read image"),
        (3, "write buffer rect"),
        (4, "copy SVM"),
        (5, "map SVM"),
        (5, "unmap SVM"),
    ]


def test_sampling_still_has_exact_device_times(opencl):
    opencl.run("%%line_profile --sample\nfirst = run()\nsecond = run()\nqueue.finish()")
    assert list(by_line(opencl, "device_ns").items()) == [
        (2, opencl.evaluate("own_ns(first)")),
        (3, opencl.evaluate("own_ns(second)")),
    ]


def test_a_failing_cell_still_reports_its_work(opencl):
    assert opencl.attempt("%%line_profile\nrun()\n1 / 0").error == "ZeroDivisionError"
    assert operations(opencl, "line", "count") == [(2, 1)]


def test_work_behind_a_user_event_gets_a_note(opencl):
    opencl.run("%%line_profile\ngate = pyopencl.UserEvent(context)\nevent = run(wait_for=[gate])")
    said = notes(opencl)
    opencl.run("gate.set_status(0); event.wait()")
    assert "they wait for a user event" in said


def test_an_interrupt_ends_the_final_wait(opencl):
    opencl.run("gate = pyopencl.UserEvent(context); run(wait_for=[gate]);")
    request = opencl.submit("%%line_profile\nrun()\nthreading.Timer(0.5, print, ['waiting'], {'flush': True}).start()")
    opencl.await_print("waiting")
    opencl.manager.interrupt_kernel()
    opencl.finish(request)
    opencl.run("gate.set_status(0); queue.finish()")
    assert "the wait for them was interrupted" in notes(opencl)


def test_the_limit_on_pending_records(opencl):
    opencl.run("""%%line_profile --set max_device_records=3
gate = pyopencl.UserEvent(context)
for _ in range(10): run(10, wait_for=[gate])
gate.set_status(0); queue.finish()""")
    assert operations(opencl, "count") == [(3,)]
    assert "7 opencl records were dropped" in notes(opencl)


def test_device_none(opencl):
    cell = opencl.run("%%line_profile --device none\nrun().wait()")
    assert {row["device_ns"] for row in last(opencl, "lines")} == {None}
    assert operations(opencl, "name") == []
    assert "device" not in cell.displays[0]["text/plain"].lower().replace("--device", "")


def test_a_forked_child_ends_normally(opencl):
    opencl.run("import os")
    opencl.run("%%line_profile\nrun()\nif not (child := os.fork()): os._exit(7)\nstatus = os.waitpid(child, 0)[1]")
    assert opencl.evaluate("os.waitstatus_to_exitcode(status)") == 7
    assert operations(opencl, "line", "count") == [(2, 1)]


@pytest.mark.parametrize("option", ["", "--device opencl"])
def test_the_first_import_and_context_inside_the_profile(option):
    with Client("python3") as kernel:
        kernel.run("%load_ext nbprof")
        kernel.run("%%line_profile\npass")
        assert not kernel.evaluate("'libOpenCL' in open('/proc/self/maps').read()")
        kernel.run(f"%%line_profile {option}{SETUP}", timeout=200)
        assert ("decay", 1) in operations(kernel, "name", "count")


def test_a_back_end_that_cannot_start(tmp_path):
    with Client(env={"OCL_ICD_VENDORS": str(tmp_path)}) as kernel:
        for options, cause in [("opencl", "no driver"), ("cuda --set cupti_path=absent.so", "absent.so")]:
            cell = kernel.attempt(f"%%profile --device {options}\nstarted = True")
            assert options.split()[0] in cell.reply["evalue"] and cause in cell.reply["evalue"]
        assert not kernel.evaluate("'started' in dir()")
        report = kernel.evaluate("__import__('nbprof._cli._doctor')._cli._doctor.report('absent.so')").splitlines()
        assert [line.split()[:3] for line in report[:2]] == [
            ["cuda", "cannot", "start:"],
            ["opencl", "cannot", "start:"],
        ]
        assert [line.split()[0] for line in report[2:]] == ["cuml.accel", "cudf.pandas"]


def test_the_memory_of_buffers(opencl):
    make = "pyopencl.Buffer(context, pyopencl.mem_flags.READ_WRITE, 5_000_000)"
    opencl.run(f"%%line_profile --memory\nkept = {make}\nfor _ in range(3): {make}.release()")
    assert by_line(opencl, "device_peak_bytes") == {2: 5_000_000, 3: 5_000_000}
    assert by_line(opencl, "device_retained_bytes") == {2: 5_000_000}
