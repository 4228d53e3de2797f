"""For each piece of advice: that a slow cell gets it, and how much faster the cell is once it is taken.

python advice.py [CASE...]. The cells are in tests/findings/slow_cells.py. Each time is a whole request to the kernel,
with no profiler, and the least of three. An import or a first call is slow only once, so it has one round.
"""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from findings.slow_cells import ADVISED, ENVIRONMENT, FALLBACK, PRELUDE, WORKERS
from support.client import Client

CASES = ADVISED | WORKERS | {"a fallback": FALLBACK}
LEAST_GAIN = 1.2


def seconds(kernel, cell):
    start = time.perf_counter()
    kernel.run(cell)
    return time.perf_counter() - start


def is_advised(kernel, case):
    kernel.run(case.earlier)
    kernel.run(f"%%line_profile -q\n{case.cell}")
    return any(case.advice in (row["advice"] or "") for row in kernel.evaluate("nbprof.last().findings"))


def timed_round(kernel, case):
    earlier = f"{case.earlier}\n{case.enlarge}"
    kernel.run(earlier)
    slow = seconds(kernel, case.cell)
    if not case.is_slow_once:
        kernel.run(earlier)
    return slow, seconds(kernel, case.advised)


def compare(kernel, case):
    if case.is_slow_once:
        with Client() as fresh:
            fresh.run(PRELUDE)
            return timed_round(fresh, case)
    return tuple(map(min, zip(*(timed_round(kernel, case) for _ in range(3)), strict=True)))


def main(names):
    failures = 0
    print(f"{'':32}{'advised':>8}{'slow':>10}{'after':>10}{'gain':>8}")
    with tempfile.TemporaryDirectory() as folder, Client(cwd=folder, env=ENVIRONMENT) as kernel:
        kernel.run(PRELUDE)
        for name in names:
            case = CASES[name]
            was_advised = is_advised(kernel, case)
            print(f"{name:32}{'yes' if was_advised else 'NO':>8}", end="")
            if case.advised is None:
                print("   not timed: that needs RAPIDS and a GPU")
                failures += not was_advised
                continue
            slow, after = compare(kernel, case)
            print(f"{slow * 1000:>7.0f} ms{after * 1000:>7.0f} ms{slow / after:>7.1f}×", flush=True)
            failures += not was_advised or slow / after < LEAST_GAIN
    print(f"{len(names) - failures} of {len(names)} got their advice and, where timed, gained at least {LEAST_GAIN}×")
    return failures


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(CASES)) > 0)
