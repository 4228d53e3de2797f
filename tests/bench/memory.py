"""What --memory costs, beside other tools: python tests/bench/memory.py [switch] [cost] [own]"""

import contextlib
import gc
import importlib.util
import linecache
import os
import statistics
import sys
import tempfile
import time
import tracemalloc

import nbprof

ROUNDS = 5
WORKLOADS = {
    "arithmetic": """
def work():
    x = 0.3
    for n in range(500_000):
        x = 3.9 * x * (1 - x) if n % 7 else x / 2
""",
    "strings": """
def work():
    for n in range(80_000):
        name, _, value = f"field{n % 50}={n}".partition("=")
        row = {name.title(): [value, int(value)]}
""",
    "records": """
import collections
Record = collections.namedtuple("Record", "number label")
def work():
    return len([Record(n, str(n)) for n in range(150_000)])
""",
    "numpy": """
import numpy as np
grid = np.linspace(0, 1, 4_000)
def work():
    for _ in range(5_000):
        (grid * grid + grid).max()
""",
    "pandas": """
import numpy as np, pandas as pd
sales = pd.DataFrame({"shop": np.arange(100_000) % 500, "amount": np.arange(100_000.0)})
def work():
    for _ in range(8):
        sales.join(sales.groupby("shop")["amount"].sum(), on="shop", rsuffix="_sum").sort_values("amount_sum")
""",
    "torch": """
import torch
torch.set_num_threads(1)
net = torch.nn.Sequential(torch.nn.Linear(32, 96), torch.nn.Tanh(), torch.nn.Linear(96, 1))
batch, optimizer = torch.rand(64, 32), torch.optim.SGD(net.parameters(), lr=0.01)
def work():
    for _ in range(200):
        optimizer.zero_grad()
        net(batch).square().mean().backward()
        optimizer.step()
""",
}


def load(name):
    """A new copy each time, so that no tool meets code that another has instrumented."""
    source, file, names = WORKLOADS[name], f"<{name}>", {}
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    exec(compile(source, file, "exec"), names)
    return names["work"]


@contextlib.contextmanager
def under_tracemalloc(work):
    tracemalloc.start()
    yield
    tracemalloc.stop()


@contextlib.contextmanager
def under_memray(work):
    import memray

    with tempfile.TemporaryDirectory() as folder, memray.Tracker(f"{folder}/run", trace_python_allocators=True):
        yield


def after_a_profile(work):
    with nbprof.profile(memory=True, quiet=True):
        pass
    return contextlib.nullcontext()


TOOLS = {
    "plain": lambda work: contextlib.nullcontext(),
    "once off": after_a_profile,
    "lines": lambda work: nbprof.line_profile(functions=[work], quiet=True),
    "lines --memory": lambda work: nbprof.line_profile(functions=[work], memory=True, quiet=True),
    "--sample --memory": lambda work: nbprof.line_profile(functions=[work], memory=True, sample=True, quiet=True),
    "tracemalloc": under_tracemalloc,
    **({"Memray, with objects": under_memray} if importlib.util.find_spec("memray") else {}),
}


def cpu_seconds(tool, name):
    work = load(name)
    gc.collect()
    with TOOLS[tool](work):
        start = time.process_time()
        work()
        return time.process_time() - start


def cost():
    slowdowns = {tool: [] for tool in TOOLS}
    for name in WORKLOADS:
        load(name)()
        gc.freeze()
        rounds = [[cpu_seconds(tool, name) for tool in TOOLS] for _ in range(ROUNDS)]
        best = [min(seconds) for seconds in zip(*rounds, strict=True)]
        for tool, seconds in zip(TOOLS, best, strict=True):
            slowdowns[tool].append(seconds / best[0])
    print(f"{'':22}" + "".join(f"{name:>12}" for name in (*WORKLOADS, "mean")))
    for tool, row in list(slowdowns.items())[1:]:
        print(f"{tool:22}" + "".join(f"{ratio:12.2f}" for ratio in (*row, statistics.geometric_mean(row))))
    print("Target for lines --memory: a geometric mean of at most 1.3, and none over 1.6. Once off: 1.0.")


def switch():
    """It must come first, while no library has been searched."""
    for library in "pandas", "torch", "pyarrow", "polars", "duckdb":
        importlib.import_module(library)
    with open("/proc/self/maps") as maps:
        count = len({row.split()[-1] for row in maps if ".so" in row})

    def start_ms(memory):
        start = time.thread_time()
        with nbprof.profile(memory=memory, quiet=True):
            return 1000 * (time.thread_time() - start)

    usual = min(start_ms(False) for _ in range(ROUNDS))
    first, later = start_ms(True) - usual, min(start_ms(True) for _ in range(ROUNDS)) - usual
    print(f"Switching on with {count} libraries: {first:.1f} ms at first, {later:.1f} ms later. Target: under 20.")


def own():
    def resident_mb():
        with open("/proc/self/statm") as sizes:
            return int(sizes.read().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6

    def churn(count):
        for _ in range(count):
            bytes(20_000)

    with nbprof.line_profile(memory=True, quiet=True):
        churn(200_000)
        early = resident_mb()
        churn(2_000_000)
        growth = resident_mb() - early
    print(f"Growth over 2 million blocks that are freed again: {growth:.1f} MB. Target: 0.")


if __name__ == "__main__":
    for part in switch, cost, own:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
