"""How merging notes and exporting deep stacks scale: python tests/bench/files.py

Each figure is the CPU time for four times the input, over that for the input. Linear is 4, and quadratic 16.
"""

import json
import tempfile
import time
from pathlib import Path

import nbprof

ROUNDS = 5


def with_notes(count):
    return {"views": 1, "notes": [f"note {at}" for at in range(count)]}


def one_deep_path(depth):
    return {
        "views": 2,
        "functions": [{"name": f"function_{at}", "file": "job.py", "line": at + 1} for at in range(depth)],
        "call_paths": [{"parent": at - 1 if at else None, "function": at, "self_ns": 9} for at in range(depth)],
    }


def exporter(format):
    return lambda profile: profile.export("/dev/null", format=format)


CASES = {
    "merging notes": (with_notes, 10_000, lambda profile: nbprof.merge([profile, profile])),
    **{f"{name} export": (one_deep_path, 8000, exporter(name)) for name in ("folded", "speedscope", "pstats")},
}


def least_seconds(folder, document, work):
    (folder / "made.nbprof").write_text(json.dumps({"format": 1, "rank": 0} | document))
    profile, times = nbprof.load(folder / "made.nbprof"), []
    for _ in range(ROUNDS):
        start = time.process_time()
        work(profile)
        times.append(time.process_time() - start)
    return min(times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, (make, size, work) in CASES.items():
            small, large = (least_seconds(Path(scratch), make(each), work) for each in (size, 4 * size))
            print(
                f"{name:<18} {size:>6,}: {small * 1000:7.1f} ms; {4 * size:>6,}: {large * 1000:7.1f} ms; {large / small:.1f}x"
            )
