"""The slowdown of a launch-bound torch loop on an NVIDIA GPU, beside torch.profiler. Needs no IPython or libzmq."""

import contextlib
import sys
import time

# This file's name would hide the `cuda` package, which torch may import.
sys.path.pop(0)

import nbprof
from nbprof._core import device

LAUNCHES = 50_000


def main():
    try:
        print(device.probe("cuda"))
        import torch
    except (OSError, ImportError) as error:
        print(f"Skipped, since this needs an NVIDIA GPU and torch: {error}")
        return
    values = torch.zeros(16, device="cuda")

    def seconds_under(profiler):
        with profiler():
            start = time.perf_counter()
            for _ in range(LAUNCHES):
                values.add_(1)
            torch.cuda.synchronize()
            return time.perf_counter() - start

    kinds = torch.profiler.ProfilerActivity
    profilers = {
        "unprofiled": contextlib.nullcontext,
        "nbprof": lambda: nbprof.profile(quiet=True),
        "unprofiled, after nbprof": contextlib.nullcontext,
        "torch.profiler": lambda: torch.profiler.profile(activities=[kinds.CPU, kinds.CUDA]),
    }
    # Not interleaved: a process stays slower once CUPTI has been in it, and more so after Kineto.
    best = {name: min(seconds_under(profiler) for _ in range(5)) for name, profiler in profilers.items()}
    assert sum(op.count for op in nbprof.last().device_ops) == LAUNCHES, nbprof.last().notes
    for name, seconds in best.items():
        print(f"{name:24} {seconds / LAUNCHES * 1e6:6.2f} µs a launch  {seconds / best['unprofiled']:5.2f}×")
    print("Target: less than torch.profiler, and about 1.15×.")


if __name__ == "__main__":
    main()
