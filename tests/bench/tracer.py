"""What the tracer costs and how true it is: python tests/bench/tracer.py [PART...]

The parts are cost, truth, short, whole, untraced, scale and crowd.

Cells run in one IPython shell and time their own work, so start-up and rendering are left out,
except under `scale`. A shared core changes its speed from second to second, so each run is compared with
the plain runs just before and after it, and a figure is the median of the rounds.

`cost` also times py-spy and Scalene, where they are installed. They start the program themselves, so for them the
workloads run in a script, and the plain runs in a second process of that script.
"""

import ctypes
import importlib.util
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from types import FunctionType

import psutil
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

import nbprof

ROUNDS = 7

WORKLOADS = {
    "loop": """
def work():
    checksum = 1
    for n in range(500_000):
        low = n & 255
        checksum += low * low
        if checksum > 65_521:
            checksum -= 65_521
""",
    "calls": """
def ways(steps):
    if steps < 2:
        return 1
    return ways(steps - 1) + ways(steps - 2)
def work():
    ways(27)
""",
    "text": """
def work():
    sizes = {}
    for n in range(100_000):
        path = f"data/{n % 500}.csv"
        name = path.lower().rpartition("/")[2]
        sizes[name] = sizes.get(name, 0) + len(path)
""",
    "library": """
import ipaddress, shlex
def work():
    for n in range(1500):
        shlex.split("cp 'a file' --to elsewhere")
        ipaddress.ip_address(f"127.0.0.{n % 250}").is_loopback
""",
    "classes": """
class Point:
    def __init__(self, x):
        self.x = x
    @property
    def double(self):
        return 2 * self.x
def work():
    for n in range(200_000):
        Point(n).double
""",
    "generators": """
def evens(numbers):
    for n in numbers:
        if n % 2 == 0:
            yield n
def work():
    return sum(n * n for n in evens(range(600_000)))
""",
    "exceptions": """
def work():
    table = {0: 0}
    for n in range(200_000):
        try:
            table[n % 2]
        except KeyError:
            n += 1
""",
    "pandas": """
import numpy, pandas
def work():
    frame = pandas.DataFrame({"key": numpy.arange(2000) % 20, "size": numpy.arange(2000.0)})
    for _, group in frame.groupby("key"):
        group.apply(lambda row: numpy.sqrt(row["size"]) + row["key"], axis=1).describe()
""",
    "threads": """
import threading
def add_up():
    total = 0
    for n in range(150_000):
        total += abs(n - 9)
def work():
    team = [threading.Thread(target=add_up) for _ in range(3)]
    for thread in team:
        thread.start()
    for thread in team:
        thread.join()
""",
}

# Python lines beside one native call, whose shares an unprofiled run gives.
TRUTH = """
import hashlib
def native():
    hashlib.pbkdf2_hmac("sha256", b"key", b"salt", 200_000)
def both():
    work(); work(); work()
    native()
"""
MAGICS = ["%%line_profile", "%%line_profile --sample", "%%profile"]

shell = InteractiveShell.instance()
names = shell.user_ns


def run(cell):
    with capture_output():
        shell.run_cell(cell).raise_error()


def timed(call="work()"):
    return f"_start = _clock()\n{call}\n_seconds = _clock() - _start\n"


def seconds(cell):
    run(cell)
    return names["_seconds"]


def line_profiler():
    """Given what %%line_profile would trace: the functions of the latest cell."""
    from line_profiler import LineProfiler

    members = [*names.values(), *vars(names.get("Point", object)).values()]
    functions = [each.fget if isinstance(each, property) else each for each in members]
    file = names["work"].__code__.co_filename
    return LineProfiler(*(f for f in functions if isinstance(f, FunctionType) and f.__code__.co_filename == file))


@contextmanager
def attached_sampler():
    """Python 3.15's profiling.sampling, at its default rate and on all threads. It runs in a process of its own."""
    set_ptracer, any_process = 0x59616D61, ctypes.c_ulong(-1)  # where Yama would forbid reading a parent
    ctypes.CDLL(None).prctl(set_ptracer, any_process, 0, 0, 0)
    command = ["-m", "profiling.sampling", "attach", "--all-threads", str(os.getpid())]
    with psutil.Popen([sys.executable, *command], stdout=subprocess.PIPE, text=True) as sampler:
        # It says nothing as it starts, but from then on it sleeps between samples.
        while sampler.num_ctx_switches().voluntary < 100 and sampler.poll() is None:
            time.sleep(0.01)
        try:
            yield
        finally:
            sampler.send_signal(signal.SIGINT)
        assert re.search(r"Captured [1-9]", sampler.stdout.read()), "profiling.sampling took no samples"


PEERS = {
    "line_profiler": "_line_profiler()",
    "cProfile": "__import__('cProfile').Profile()",
    "pyinstrument": "__import__('pyinstrument').Profiler()",
}
if sys.version_info >= (3, 15):
    PEERS["profiling.sampling"] = "_attached_sampler()"


def slowdowns(cells, seconds=seconds):
    """Of each cell over the first."""
    plain, *others = cells
    ratios, before = [[] for _ in others], seconds(plain)
    for _ in range(ROUNDS):
        for cell, found in zip(others, ratios, strict=True):
            taken, after = seconds(cell), seconds(plain)
            found.append(2 * taken / (before + after))
            before = after
    return [statistics.median(found) for found in ratios]


# For each line of its input, it times the workload of that name.
SCRIPT = """
import importlib, sys, time
for line in sys.stdin:
    work = importlib.import_module("workload_" + line.strip()).work
    start = time.perf_counter()
    work()
    print("seconds", time.perf_counter() - start, flush=True)
"""


def launchers():
    """The words before the script, for each tool that is installed. Each has its default rate, and writes `out.json`."""
    found = {}
    if spy := shutil.which("py-spy", path=Path(sys.executable).parent) or shutil.which("py-spy"):
        found["py-spy"] = [spy, "record", "--format", "speedscope", "-o", "out.json", "--", sys.executable]
    else:
        print("py-spy is not installed")
    if importlib.util.find_spec("scalene"):
        # With neither flag it also runs torch.profiler wherever torch is installed, which slows every Python call.
        for flag in "--memory", "--cpu-only":
            found[f"Scalene {flag}"] = [sys.executable, "-m", "scalene", "run", "-o", "out.json", flag]
    else:
        print("Scalene is not installed")
    return found


def script_seconds(workload, process):
    os.write(process.stdin.fileno(), f"{workload}\n".encode())
    for line in process.stdout:
        if line.startswith("seconds "):
            return float(line.split()[1])
    raise ChildProcessError(f"it ended during the workload {workload}")


def launched_slowdowns(words):
    """One for each workload. Raises OSError if the tool fails."""
    with tempfile.TemporaryDirectory() as name:
        folder, row = Path(name), []
        (folder / "script.py").write_text(SCRIPT)
        for workload, source in WORKLOADS.items():
            (folder / f"workload_{workload}.py").write_text(source)
        start = partial(subprocess.Popen, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        with start([sys.executable, "script.py"]) as plain, start([*words, "script.py"]) as profiled:
            for workload in WORKLOADS:
                for process in plain, profiled:
                    script_seconds(workload, process)  # to import it, and warm up
                row += slowdowns([plain, profiled], partial(script_seconds, workload))
            profiled.communicate()
        if "workload_" not in (folder / "out.json").read_text():
            raise ChildProcessError("it took no samples of the workloads")
    return row


def table(title, columns, rows):
    print(f"\n{title:26}" + "".join(f"{column:>12}" for column in columns))
    for name, values in rows.items():
        print(f"{name:26}" + "".join(f"{value:12.2f}" for value in values))


def cost():
    columns = []
    for source in WORKLOADS.values():
        ours = [f"{magic}\n{source}{timed()}" for magic in MAGICS]
        peers = [f"{source}with {peer}:\n    {timed().strip().replace(chr(10), '; ')}" for peer in PEERS.values()]
        columns.append(slowdowns([source + timed(), *ours, *peers]))
    rows = dict(zip([*MAGICS, *PEERS], zip(*columns, strict=True), strict=True))
    for name, words in launchers().items():
        try:
            rows[name] = launched_slowdowns(words)
        except OSError as error:
            print(f"{name} is left out: {error}")
    means = {name: [*row, statistics.geometric_mean(row)] for name, row in rows.items()}
    table("slowdown", [*WORKLOADS, "geomean"], means)
    print(f"%%profile adds {(means['%%profile'][-1] - 1) / (means['cProfile'][-1] - 1):.0%} of what cProfile adds")


def plain_share(source):
    python = seconds(source + TRUTH + timed("work(); work(); work()"))
    return python / (python + seconds(timed("native()")))


def profiled_share(magic, source):
    run(f"{magic}\n{source}{TRUTH}both()")
    totals = {row.name: row.total_ns for row in nbprof.last().functions}
    totals |= {row.source.strip().partition("(")[0]: row.total_ns for row in nbprof.last().lines}
    return totals["work"] / (totals["work"] + totals["native"])


def truth():
    """The median miss of the Python part's share. A second unprofiled run shows how well it can be known."""
    rows = {name: [] for name in ["unprofiled", *MAGICS]}
    for source in WORKLOADS.values():
        misses = {name: [] for name in rows}
        for _ in range(ROUNDS):
            expected = plain_share(source)
            for name in rows:
                share = profiled_share(name, source) if name in MAGICS else plain_share(source)
                misses[name].append(100 * abs(share - expected))
        for name, row in rows.items():
            row.append(statistics.median(misses[name]))
    table("error in share, points", WORKLOADS, rows)


def short_miss(magic, cell_ms):
    """Two sleeps, which the cell also times for itself."""
    nap = f"_sleep({cell_ms / 2000})"
    run(f"{magic}\n_start = _clock(); {nap}; _middle = _clock()\n{nap}; _end = _clock()")
    first, second = (row.self_ns for row in nbprof.last().lines[1:])
    expected = (names["_middle"] - names["_start"]) / (names["_end"] - names["_start"])
    return 100 * abs(first / (first + second or 1) - expected)


def short():
    lengths = [2, 10, 50, 250]
    rows = {
        magic: [statistics.median(short_miss(magic, ms) for _ in range(25)) for ms in lengths] for magic in MAGICS[:2]
    }
    table("error in share, points", [f"{ms} ms" for ms in lengths], rows)


def accounted_share(magic, body):
    run(f"{magic}\n{body}")
    profile = nbprof.last()
    return (sum(row.self_ns for row in profile.lines + profile.functions) + profile.overhead_ns) / profile.wall_ns


def whole():
    """How much of the wall time the rows and the probes' cost account for."""
    bodies = {"sleep": "_sleep(0.15)"} | {name: f"{WORKLOADS[name]}work()" for name in ("loop", "calls")}
    rows = {
        magic: [statistics.median(accounted_share(magic, body) for _ in range(ROUNDS)) for body in bodies.values()]
        for magic in MAGICS
    }
    table("accounted over wall", bodies, rows)


def untraced():
    source = WORKLOADS["calls"]
    define = f"get_ipython().run_cell({source!r})\n"
    once_profiled = f"get_ipython().run_cell({f'%%line_profile{source}ways(9)'!r})\n"
    cells = [define + timed(), f"%%line_profile\n{define}{timed()}", once_profiled + timed()]
    cells.append(f"%%line_profile -m colorsys\n{define}{timed()}")
    table("slowdown, untraced", ["other cell", "afterwards", "under -m"], {"%%line_profile": slowdowns(cells)})


def whole_ms(cell):
    start = time.perf_counter()
    run(cell)
    return (time.perf_counter() - start) * 1000


def added_ms(magic, body, rounds=15):
    return statistics.median(whole_ms(f"{magic}\n{body}") - whole_ms(body) for _ in range(rounds))


def resident_mb_after(run_seconds):
    body = f"{WORKLOADS['classes']}_end = _clock() + {run_seconds}\nwhile _clock() < _end:\n    work()\n"
    run(f"%%profile\n%%line_profile\n{body}_resident = _process.memory_info().rss")
    return names["_resident"] / 1e6


def scale():
    """With the report, as a notebook gets it."""
    table("added to `pass`", ["ms"], {magic: [added_ms(magic, "pass", 200)] for magic in MAGICS})
    lines = [added_ms("%%line_profile", "n = 1\n" * count) for count in (1000, 10_000)]
    define = "_all = [eval(f'lambda: {n}') for n in range(%d)]"
    functions = []
    for count in (10_000, 100_000):
        run(define % count)
        functions.append(added_ms("%%profile", "for _each in _all: _each()"))
    rows = {"1,000 lines": lines, "10,000 functions": functions}
    table("added ms", ["as named", "ten times", "ratio"], {name: [*row, row[1] / row[0]] for name, row in rows.items()})
    run("del _all")
    table("resident MB", ["6 s run", "60 s run"], {"both views": [resident_mb_after(6), resident_mb_after(60)]})


CROWD = """
import queue, threading, time
threading.stack_size(1 << 17)
def wait_for(lock):
    lock.acquire()
def echo():
    for _ in range(5000):
        answers.put(questions.get())
locks = [threading.Lock() for _ in range(%d)]
crowd = [threading.Thread(target=wait_for, args=(lock,)) for lock in locks]
questions, answers = queue.SimpleQueue(), queue.SimpleQueue()
_times = [time.process_time()]
for lock, thread in zip(locks, crowd):
    lock.acquire()
    thread.start()
_times.append(time.process_time())
threading.Thread(target=echo).start()
for n in range(5000):
    questions.put(n)
    answers.get()
_times.append(time.process_time())
for lock, thread in zip(locks, crowd):
    lock.release()
    thread.join()
_times.append(time.process_time())
threading.stack_size(0)
"""


def crowd_seconds(magic, idle_threads):
    """The process's CPU time, the sampler's included, in each of the three steps."""
    run(magic + CROWD % idle_threads)
    return [end - start for start, end in pairwise(names["_times"])]


def crowd():
    """Two threads that take turns, among idle ones. The slowdown should not grow with the number of those."""
    rows = {}
    for magic in ("%%profile", "%%line_profile"):
        for count in (50, 5000):
            rounds = [zip(crowd_seconds(magic, count), crowd_seconds("", count), strict=True) for _ in range(3)]
            ratios = [[profiled / plain for profiled, plain in steps] for steps in rounds]
            rows[f"{magic}, {count} idle"] = [statistics.median(step) for step in zip(*ratios, strict=True)]
    table("slowdown in CPU time", ["starting", "taking turns", "joining"], rows)


if __name__ == "__main__":
    run("%load_ext nbprof")
    names.update(_clock=time.perf_counter, _sleep=time.sleep, _line_profiler=line_profiler, _process=psutil.Process())
    names.update(_attached_sampler=attached_sampler)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # the sampler would inherit an ignored one
    print(f"Python {sys.version.split()[0]}")
    parts = {part.__name__: part for part in (cost, truth, short, whole, untraced, scale, crowd)}
    for name in sys.argv[1:] or parts:
        parts[name]()
