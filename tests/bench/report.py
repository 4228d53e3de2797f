"""How long reports take to render, and how large they are. Each time is the least CPU time of several."""

import sys
import time
import timeit
from functools import partial
from pathlib import Path

from nbprof._results import _report
from nbprof._results._diff import diff

sys.path.insert(0, str(Path(__file__).parents[1] / "report"))
import samples

GOAL_SECONDS = 1


def measure(name, render):
    seconds = min(timeit.repeat(render, timer=time.process_time, number=1, repeat=5))
    kilobytes = sum(len(part.encode()) for part in render().values()) / 1000
    print(f"{name:<36}{seconds * 1000:>10.2f} ms{kilobytes:>8.0f} kB")
    return seconds


def bundle(profile, **style):
    return partial(_report.bundle, profile._data, None, _report.Style(**style))


def main():
    print(f"{'Text and HTML of':<36}{'time':>13}{'size':>11}")
    measure("an empty cell", bundle(samples.profile(0.1, lines=samples.lines("%%line_profile", ""))))
    measure("7 lines and 6 functions", bundle(samples.stacked()))
    for count in (1000, 10_000):
        measure(f"{count:,} lines", bundle(samples.long_cell(count, hot_line=500)))
    measure("10,000 functions", bundle(samples.many_functions(10_000)))
    many = samples.many_functions(100_000)
    slowest = max(
        measure("100,000 functions", bundle(many)),
        measure("100,000 functions, -l 100000", bundle(many, limit=100_000)),
    )
    measure("a diff of 100,000 functions", lambda: diff(many, many)._repr_mimebundle_())
    print(f"100,000 functions take {slowest / GOAL_SECONDS:.2f} of the {GOAL_SECONDS} s allowed.")


if __name__ == "__main__":
    main()
