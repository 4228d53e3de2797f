"""The faults of particular releases of CUPTI, on a double of each. tracer/device/cuda/releases.c lists them."""

import pytest

from device.doubles import MS, run_with
from device.reading import by_line, notes


def releases(*versions):
    return pytest.mark.parametrize("cuda_double", versions, indirect=True)


# 12.1 cannot tell which graph a call launches, 12.8 can, and 13.5 has no fault.
@releases(12, 26, 13)
def test_graphs_land_on_their_lines_in_every_profile(gpu):
    for limit in 1000, 1000, 64:
        gpu.run(f"""%%line_profile --set max_device_records={limit}
for _ in range(20):
    cuda.fill(1)
    cuda.launch_graph(1, 3, 10)
    cuda.launch_graph(1, 0, 0)
    cuda.launch_graph(2, 1, 100)
    cuda.launch_graph(1, 3, 20)
    cuda.launch_graph(1, 3, 30)""")
        assert (by_line(gpu, "device_ns"), notes(gpu)) == ({3: 20, 4: 600, 6: 2000, 7: 1200, 8: 1800}, "")


LOSES_TIMES = "variable(cupti(), 'loses_times', ctypes.c_bool).value = True\n"


@releases(26)
def test_no_kernel_is_lost_to_a_clock_of_ours(cuda_double):
    assert run_with(cuda_double, LOSES_TIMES + "print(work(lambda: cuda.launch(b'first', 10)))") == "[10] []\n"


@releases(26)
@pytest.mark.parametrize("subscription", ["", "kineto().kineto_subscribe()"])
def test_kernels_lost_after_torch_profiler_are_said(cuda_double, subscription):
    source = f"""{subscription}
kineto().kineto_start(0); kineto().kineto_stop(0)
print(work(lambda: cuda.launch(b"first", 10)))"""
    assert "1 CUDA operations were not measured: they had not finished, or CUPTI lost" in run_with(
        cuda_double, LOSES_TIMES + source
    )


@releases(130000)
def test_13_0_is_never_told_to_stop_tracing_kernels_and_still_serves_torch(cuda_double):
    source = """
for _ in range(2):
    print(work(lambda: cuda.launch(b"inside", 10)))
    cuda.launch(b"between", 20)
variable(cupti(), "deadlocks_on_disable", ctypes.c_bool).value = False
kineto().kineto_start(1); cuda.launch(b"its", 10); cuda.synchronize()
print(kineto().kineto_stop(1))"""
    assert run_with(cuda_double, source) == "[10] []\n[10] []\n1\n"


@releases(130201)
def test_13_2_is_used_only_where_it_does_not_crash(cuda_double):
    source = f"""import signal
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
print(work(lambda: cuda.fill({MS})))"""
    assert run_with(cuda_double, source) == f"[{MS}] []\n"
    assert "would crash with this NVIDIA driver" in run_with(cuda_double, source, DOUBLE_DRIVER_LACKS_TABLES=1)
    assert "'' could not try it first" in run_with(cuda_double, "__import__('sys').executable = ''\n" + source)
