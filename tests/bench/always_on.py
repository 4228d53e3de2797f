"""What sampling every cell costs: python tests/bench/always_on.py [work] [trip] [start] [idle] [memory] [churn]

Each figure compares our kernel with itself when that is off, in interleaved rounds.
"""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import zmq
from jupyter_client.manager import KernelManager

from kernel import time_cell_ms
from tracer import WORKLOADS

TIMED = "_began = time.perf_counter(); work(); _seconds.append(time.perf_counter() - _began)"
# In seconds, it meets more different code than a day of real work.
CHURN = """
_end = time.monotonic() + 15
while time.monotonic() < _end:
    _n += 1
    _text = "".join(f"def f{k}(): return f{k + 1}()\\n" for k in range(100)) + f"def f100(): sum(range(10**5))"
    exec(compile(_text + f"\\nf0()", f"/own/{_n}.py", "exec"), {})
"""


class Kernel:
    def __init__(self, manager, shell, iopub, start_ms):
        self.process, self.start_ms = psutil.Process(manager.provisioner.pid), start_ms
        self._parts = manager.session, shell, iopub

    def run(self, code):
        return time_cell_ms(*self._parts, code)

    def sampler(self, file):
        """A file of the sampling thread in /proc."""
        for _ in range(100):  # a new thread takes a moment to get its name
            for task in Path(f"/proc/{self.process.pid}/task").iterdir():
                if (task / "comm").read_text() == "nbprof-cells\n":
                    return (task / file).read_text()
            time.sleep(0.01)
        sys.exit("the kernel has no sampling thread")

    def resident_mb(self):
        return self.process.memory_info().rss / 1e6


@contextlib.contextmanager
def started(is_on):
    with tempfile.TemporaryDirectory() as folder:
        manager = KernelManager(kernel_name="nbprof")
        for option, value in {zmq.RECONNECT_IVL: 2, zmq.RCVHWM: 0, zmq.RCVTIMEO: 120_000}.items():
            manager.context.setsockopt(option, value)
        path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
        environment = os.environ | {"IPYTHONDIR": folder, "JUPYTER_RUNTIME_DIR": folder, "PATH": path}
        began = time.perf_counter()
        flags = [f"--NBProf.profile_cells={is_on}"]
        manager.start_kernel(cwd=folder, env=environment, extra_arguments=flags, stdout=subprocess.DEVNULL)
        try:
            with manager.connect_shell() as shell, manager.connect_iopub() as iopub:
                time_cell_ms(manager.session, shell, None, "import time")
                kernel = Kernel(manager, shell, iopub, (time.perf_counter() - began) * 1000)
                kernel.folder = Path(folder)
                time.sleep(0.2)
                yield kernel
        finally:
            manager.shutdown_kernel(now=True)


def show(what, figure, target=None):
    verdict = "" if target is None else f"  target {target:g}  {'met' if figure <= target else 'MISSED'}"
    print(f"{what:62}{figure:9.3f}{verdict}", flush=True)


def work():
    """In one kernel, turned on and off, since two processes differ by more than 1% anyway."""
    ratios, sampler_ns, all_seconds = [], 0, 0
    with started(True) as kernel:
        for name, source in WORKLOADS.items():
            kernel.run(f"{source}\n_seconds = []\nwork()")
            for state in ["off", "on", "on", "off"] * 8:
                kernel.run(f"%profile_cells {state}")
                before_ns = int(kernel.sampler("schedstat").split()[0]) if state == "on" else 0
                kernel.run(TIMED)
                sampler_ns += int(kernel.sampler("schedstat").split()[0]) - before_ns if state == "on" else 0
            kernel.run("print(*_seconds, file=open('seconds', 'w'), flush=True)")
            seconds = list(map(float, (kernel.folder / "seconds").read_text().split()))
            fours = [seconds[at : at + 4] for at in range(0, len(seconds), 4)]
            ratios.append(statistics.median((b + c) / (a + d) for a, b, c, d in fours))
            all_seconds += sum(b + c for _, b, c, _ in fours)
            show(f"  {name}, {min(seconds) * 1000:.0f} ms: on over off", ratios[-1])
    show("Workloads, geometric mean: on over off", statistics.geometric_mean(ratios), 1.01)
    show("  the sampler's CPU time, on any core, in % of theirs", sampler_ns / 1e7 / all_seconds)


def trip():
    with started(True) as kernel:
        for name, pause, count in ("back to back", 0, 200), ("after a pause of 20 ms", 0.02, 10):
            medians = {"on": [], "off": []}
            for state in ["off", "on", "on", "off"] * 8:
                kernel.run(f"%profile_cells {state}")
                kernel.run("x = 1")
                medians[state].append(statistics.median(time.sleep(pause) or kernel.run("x = 1") for _ in range(count)))
            ratio = statistics.median(on / off for on, off in zip(medians["on"], medians["off"], strict=True))
            show(f"Round trip {name} ({statistics.median(medians['off']):.2f} ms): on over off", ratio, 1.05)
        added = []
        for _ in range(10):
            pair = []
            for state in "off", "on":
                kernel.run(f"%profile_cells {state}")
                pair.append(statistics.median(kernel.run("time.sleep(0.02)") for _ in range(5)))
            added.append(pair[1] - pair[0])
        show("  added to the round trip of a cell that is sampled (ms)", statistics.median(added))


def start():
    rounds = {True: [], False: []}
    for is_on in [False, True, True, False] * 3:
        with started(is_on) as kernel:
            cpu_ms = int(Path(f"/proc/{kernel.process.pid}/schedstat").read_text().split()[0]) / 1e6
            rounds[is_on].append((kernel.start_ms, cpu_ms, kernel.resident_mb()))
    for at, name in enumerate(
        ["Start to first reply (ms)", "  its CPU time (ms)", "Resident memory at the start (MB)"]
    ):
        on, off = (statistics.median(each[at] for each in rounds[is_on]) for is_on in (True, False))
        show(f"{name}: on less off's {off:.0f}", on - off)


def idle():
    with started(True) as kernel:
        kernel.run("time.sleep(0.1)")
        time.sleep(0.2)
        before = int(kernel.sampler("schedstat").split()[2])
        time.sleep(3)
        show("Wake-ups of the sampler in 3 idle seconds", int(kernel.sampler("schedstat").split()[2]) - before, 0)


def memory():
    with started(True) as on, started(False) as off:
        for kernel in on, off:
            for n in range(10_000):
                kernel.run(
                    f"def f{n}(rows):\n    return [row * {n} for row in rows]\n" + "time.sleep(0.007)" * (n % 10 == 0)
                )
        show("After 10,000 cells, a tenth of them sampled: on less off (MB)", on.resident_mb() - off.resident_mb(), 20)


def churn():
    with started(True) as kernel:
        kernel.run("%profile_cells off")
        kernel.run("_n = 0" + CHURN.replace("+ 15", "+ 1"))
        kernel.run("%profile_cells on")
        before = kernel.resident_mb()
        kernel.run(CHURN + "print(open('/proc/self/statm').read().split()[1], file=open('pages', 'w'), flush=True)")
        during = int((kernel.folder / "pages").read_text()) * os.sysconf("SC_PAGE_SIZE") / 1e6
        show("In and after a cell that keeps making new code (MB)", max(during, kernel.resident_mb()) - before, 20)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["work", "trip", "start", "idle", "memory", "churn"]:
        globals()[part]()
