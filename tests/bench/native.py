"""How true --native is and what it costs, beside `py-spy --native` and `perf`. The figures go in docs/native.md.

python native.py [ROUNDS]. Each tool runs the same program in a process of its own, and takes 250 samples a second. A
time is the least of the rounds. A peer that is not installed, or that the system forbids, is reported and left out.
"""

import contextlib
import ctypes
import json
import math
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

SUBJECT = Path(__file__).parents[1] / "native/subject.c"
KNOWN_SHARES = {"major_part": 60, "middle_part": 30, "minor_part": 10}
MOST_POINTS, MOST_SLOWDOWN = 5, 1.05
PEERS = {
    "py-spy": "py-spy record --native --rate 250 --format raw --nolineno --output samples --",
    "perf": "perf record --quiet -e cpu-clock:u -F 250 --call-graph dwarf --no-buildid-cache -o samples --",
}


def workloads():
    import numpy as np
    import polars as pl

    library = ctypes.CDLL("./libsubject.so")
    small, large = np.ones(100), np.ones((1000, 1000))
    frame = pl.select(key=pl.int_range(3_000_000).hash() % 100_000, value=pl.int_range(3_000_000).hash())

    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    return {
        "C loop": lambda: library.count_to(200_000_000),
        "Python calls": lambda: fibonacci(31),
        "small numpy": lambda: sum((small * 2).sum() for _ in range(100_000)),
        "BLAS": lambda: [(large @ large)[0, 0] for _ in range(8)],
        "polars": lambda: [frame.group_by("key").mean(), frame.sort("value")],
    }


def seconds(work, options):
    """All of a profile counts, up to its finished result."""
    import nbprof

    start = time.perf_counter()
    with contextlib.nullcontext() if options is None else nbprof.profile(quiet=True, **options):
        work()
    return time.perf_counter() - start


def time_workloads(rounds, variants):
    """In the child. The variants take turns, so that a change in the machine's speed meets them all."""
    times = {}
    for name, work in workloads().items():
        work()
        turns = [[seconds(work, options) for options in variants] for _ in range(rounds)]
        times[name] = [min(column) for column in zip(*turns, strict=True)]
    return times


def solve(is_profiled):
    """In the child."""
    library = ctypes.CDLL("./libsubject.so")
    if not is_profiled:
        return library.solve(2000)
    import nbprof

    with nbprof.profile(native=True, quiet=True) as profile:
        library.solve(2000)
    return {row.name: row.total_ns for row in profile.functions}


def in_child(folder, function, *arguments, under=""):
    result = folder / "result.json"
    result.unlink(missing_ok=True)
    command = [*under.split(), sys.executable, __file__, "--child", json.dumps([function.__name__, *arguments])]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    # py-spy may fail as its child ends, after it has written its samples.
    if not result.exists() or (under and not (folder / "samples").exists()):
        raise ChildProcessError(run.stderr.strip())
    return json.loads(result.read_text())


def peer_samples(peer, folder):
    in_child(folder, solve, False, under=PEERS[peer])
    if peer == "perf":
        script = ["perf", "script", "-i", "samples", "-F", "ip,sym"]
        return Counter(re.findall(r"\w+_part", subprocess.check_output(script, cwd=folder, text=True)))
    counts = Counter()
    for name, count in re.findall(r"(\w+_part).* (\d+)$", (folder / "samples").read_text(), re.MULTILINE):
        counts[name] += int(count)
    return counts


def worst_points(weights):
    whole = sum(weights.get(name, 0) for name in KNOWN_SHARES)
    return max(abs(100 * weights.get(name, 0) / (whole or 1) - share) for name, share in KNOWN_SHARES.items())


def show(tool, points, ratios):
    mean = math.prod(ratios) ** (1 / len(ratios))
    print(
        f"| {tool} | {'' if points is None else f'{points:.1f}'} |", *(f"{ratio:.2f}× |" for ratio in (*ratios, mean))
    )
    return mean


def main(folder, rounds):
    flags = ["-O2", "-D_GNU_SOURCE", "-fomit-frame-pointer", "-shared", "-fPIC", "-pthread"]
    subprocess.run(["cc", *flags, "-o", folder / "libsubject.so", SUBJECT], check=True)
    variants = [{"sample": sample, "native": native} for sample in (False, True) for native in (False, True)]
    times = in_child(folder, time_workloads, rounds, variants)
    print("| | Worst share, points |", *(f"{name} |" for name in times), "Mean |")
    print("| --- |" + " ---: |" * (len(times) + 2))
    points = worst_points(in_child(folder, solve, True))
    means = [
        show("`--native`, over `%%profile`", points, [each[1] / each[0] for each in times.values()]),
        show("`--native`, over `--sample`", None, [each[3] / each[2] for each in times.values()]),
    ]
    plain = in_child(folder, time_workloads, rounds, [None])
    for peer, command in PEERS.items():
        (folder / "samples").unlink(missing_ok=True)
        try:
            if not shutil.which(peer):
                raise ChildProcessError("it is not installed")
            peer_points = worst_points(peer_samples(peer, folder))
            under = in_child(folder, time_workloads, rounds, [None], under=command)
            show(f"`{peer}`, over no profiler", peer_points, [under[name][0] / plain[name][0] for name in plain])
        except ChildProcessError as error:
            print(f"{peer} did not run: {error}")
    print(f"Shares are off by {points:.1f} points at most; the target is {MOST_POINTS}.")
    print(f"The flag costs {max(means):.3f}×; the target is {MOST_SLOWDOWN}×.")
    return points > MOST_POINTS or max(means) > MOST_SLOWDOWN


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        name, *arguments = json.loads(sys.argv[2])
        Path("result.json").write_text(json.dumps(globals()[name](*arguments)))
    else:
        with tempfile.TemporaryDirectory() as folder:
            sys.exit(main(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 7))
