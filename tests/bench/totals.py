"""Is the time that a report gives the time that the cell takes without it? python tests/bench/totals.py [--cpu] [NAME...]

A figure is the reported time, `wall_ns - overhead_ns`, over that of the plain runs just before and after it. It is the
median of the rounds. With --cpu the cells go by their thread's processor time instead, for a busy machine.
"""

import statistics
import sys
import time

import nbprof
from tracer import ROUNDS, names, run, seconds, table, timed

LEAST, MOST = 0.85, 1.2

# What to set up, and the body of the function that is profiled.
WORKLOADS = {
    "row apply": (
        "import pandas\norders = pandas.DataFrame({'count': range(15_000), 'price': 2.5})",
        "orders.apply(lambda order: order['count'] * order['price'], axis=1)",
    ),
    "groups": (
        "import pandas\nsales = pandas.DataFrame({'shop': list(range(400)) * 25, 'sum': 2.5})",
        "sales.groupby('shop')['sum'].transform(lambda sums: sums / sums.max())",
    ),
    "deepcopy": (
        "import copy\nusers = [{'name': str(n), 'roles': ['read'], 'seen': (n, 1)} for n in range(20_000)]",
        "copy.deepcopy(users)",
    ),
    "tiny torch": (
        "import torch\ntorch.set_num_threads(1)\npoint = torch.zeros(4)\n"
        "model = torch.nn.Sequential(*(torch.nn.Linear(4, 4) for _ in range(6)))",
        "for _ in range(1200): model(point)",
    ),
    "generators": ("", "max(len(str(n)) for n in range(800_000))"),
    "tiny numpy": (
        "import numpy\nfew = numpy.arange(10.0)",
        "for _ in range(8000): numpy.mean(few) + numpy.clip(few, 1, 2).sum()",
    ),
    "unparse": (
        "import argparse, ast, inspect\ntree = ast.parse(inspect.getsource(argparse))",
        "for _ in range(4): ast.unparse(tree)",
    ),
    "recursion": ("def ways(steps): return 1 if steps < 2 else ways(steps - 1) + ways(steps - 2)", "ways(29)"),
}
MAGICS = {
    "a plain run": "",
    "%%line_profile": "%%line_profile -q",
    "%%profile": "%%profile -q",
    "both": "%%profile -q\n%%line_profile -q",
}


def reported_seconds(magics, cell):
    taken = seconds(f"{magics}\n{cell}")
    if not magics:
        return taken
    profile = nbprof.last()
    return (profile.wall_ns / 1e9 if names["_clock"] is time.perf_counter else taken) - profile.overhead_ns / 1e9


def column(setup, body):
    run(setup)
    cell = f"def work():\n    {body}\n{timed()}"
    run(cell)
    ratios, before = {name: [] for name in MAGICS}, seconds(cell)
    for _ in range(ROUNDS):
        for name, magics in MAGICS.items():
            reported, after = reported_seconds(magics, cell), seconds(cell)
            ratios[name].append(2 * reported / (before + after))
            before = after
    return [statistics.median(rounds) for rounds in ratios.values()]


if __name__ == "__main__":
    run("%load_ext nbprof")
    names["_clock"] = time.thread_time if "--cpu" in sys.argv else time.perf_counter
    chosen = [name for name in sys.argv[1:] if name != "--cpu"] or list(WORKLOADS)
    rows = dict(zip(MAGICS, zip(*(column(*WORKLOADS[name]) for name in chosen), strict=True), strict=True))
    print(f"Python {sys.version.split()[0]}")
    table("reported over true", chosen, rows)
    missed = sum(not LEAST <= ratio <= MOST for name, row in rows.items() if MAGICS[name] for ratio in row)
    print(f"The target is {LEAST} to {MOST}. Figures outside it: {missed}")
