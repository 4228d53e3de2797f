"""The OpenCL back end's accuracy, its cost per launch, and its memory over a million launches."""

import contextlib
import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import nbprof

SPINNER = Path(__file__).parents[1] / "unit/device/spinner.c"
TIMED = 2
EVENT_START, EVENT_END = 0x1282, 0x1283
BATCH = 1000


def load_spinner():
    with tempfile.TemporaryDirectory() as folder:
        command = [
            os.environ.get("CC", "cc"),
            "-O2",
            "-shared",
            "-fPIC",
            SPINNER,
            "-lOpenCL",
            "-o",
            f"{folder}/spinner.so",
        ]
        subprocess.run(command, check=True)
        spinner = ctypes.CDLL(f"{folder}/spinner.so")
    spinner.spinner_queue.restype = ctypes.c_void_p
    spinner.spinner_time_launches.restype = ctypes.c_double
    spinner.spinner_run_once()
    return spinner


def new_queue(spinner, properties):
    return ctypes.c_void_p(spinner.spinner_queue(ctypes.c_uint64(properties)))


def empty_profile_us(device):
    start = time.perf_counter()
    with nbprof.profile(quiet=True, device=device):
        pass
    return (time.perf_counter() - start) * 1e6


def start_and_stop(situation):
    rounds = [(empty_profile_us("none"), empty_profile_us("auto")) for _ in range(50)]
    none, auto = map(min, zip(*rounds, strict=True))
    print(f"Start and stop {situation}: adds {auto - none:.0f} µs to --device none")


def accuracy(spinner):
    def read_ns(event, which):
        value = ctypes.c_uint64()
        spinner.clGetEventProfilingInfo(event, which, ctypes.c_size_t(8), ctypes.byref(value), None)
        return value.value

    def measure(queue):
        event = ctypes.c_void_p()
        with nbprof.profile(quiet=True) as profile:
            spinner.spinner_launch(queue, 500_000, None, ctypes.byref(event))
        return profile.device_ops[0].device_ns, read_ns(event, EVENT_END) - read_ns(event, EVENT_START)

    timed, plain = new_queue(spinner, TIMED), new_queue(spinner, 0)
    rounds = [(*measure(timed), measure(plain)[0]) for _ in range(50)]
    worst = max(abs(ours / own - 1) for ours, own, _ in rounds)
    low, middle, high = statistics.quantiles(shadowed / own - 1 for _, own, shadowed in rounds)
    print(f"Against the same event's times: off by at most {worst:.2%} (target 2%)")
    print(f"The same kernel on a queue without profiling: {middle:+.1%} (quartiles {low:+.1%} and {high:+.1%})")


def cost(spinner, name, properties, target_us):
    """The launching thread's CPU time. Under a profile it includes reading and releasing the previous batch."""
    queue = new_queue(spinner, properties)

    def launch_us(context):
        with context:
            seconds = [spinner.spinner_time_launches(queue, BATCH) for _ in range(5)]
        return sum(seconds[1:]) / (4 * BATCH) * 1e6

    profilers = [contextlib.nullcontext, *(partial(view, quiet=True) for view in (nbprof.line_profile, nbprof.profile))]
    rounds = [[launch_us(profiler()) for profiler in profilers] for _ in range(20)]
    bare, by_line, by_function = map(min, zip(*rounds, strict=True))
    print(
        f"A launch {name}: {bare:.2f} µs. We add {by_line - bare:.2f} µs by line, "
        f"and {by_function - bare:.2f} µs by function (target {target_us})"
    )


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def leak(spinner, name, properties, count):
    queue = new_queue(spinner, properties)
    sizes = []
    with nbprof.profile(quiet=True) as profile:
        for _ in range(count // BATCH):
            spinner.spinner_time_launches(queue, BATCH)
            sizes.append(resident_mb())
    counted = sum(op.count for op in profile.device_ops)
    growth_mb = sizes[-1] - sizes[len(sizes) // 10]
    print(f"{count:,} launches {name}: {counted:,} counted; memory grew {growth_mb:.1f} MB after the first tenth")


def main():
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    start_and_stop("without OpenCL")
    spinner = load_spinner()
    start_and_stop("with OpenCL")
    accuracy(spinner)
    cost(spinner, "with profiling", TIMED, 1.5)
    cost(spinner, "without profiling", 0, 5)
    leak(spinner, "with profiling", TIMED, count)
    leak(spinner, "without profiling", 0, count)


if __name__ == "__main__":
    main()
