"""The slowdown of a launch-bound torch loop on an NVIDIA GPU, beside torch.profiler. The hardware kit runs it too."""

import contextlib
import importlib.util
import sys
import time
import warnings

# This file's name would hide the `cuda` package, which torch may import.
sys.path.pop(0)

import nbprof

LAUNCHES = 20_000
ROUNDS = 7


def main():
    if not importlib.util.find_spec("torch"):
        print("The CUDA benchmark was skipped: torch is not installed.")
        return
    import torch

    if not torch.cuda.is_available():
        print("The CUDA benchmark was skipped: torch has no NVIDIA GPU.")
        return
    values = torch.zeros(16, device="cuda")

    def seconds_under(profiler):
        with profiler():
            start = time.perf_counter()
            for _ in range(LAUNCHES):
                values.add_(1)
            torch.cuda.synchronize()
            return time.perf_counter() - start

    warnings.filterwarnings("ignore", module="torch.profiler")  # They would break up the table.
    kinds = torch.profiler.ProfilerActivity
    profilers = {
        "Unprofiled": contextlib.nullcontext,
        "`%%profile --device none`": lambda: nbprof.profile(quiet=True, device="none"),
        "`%%profile`": lambda: nbprof.profile(quiet=True),
        "`%%line_profile`": lambda: nbprof.line_profile(quiet=True),
        "Unprofiled, after nbprof": contextlib.nullcontext,
        "`torch.profiler`": lambda: torch.profiler.profile(activities=[kinds.CPU, kinds.CUDA]),
    }
    print(f"{LAUNCHES:,} launches on {torch.cuda.get_device_name()}, the best of {ROUNDS} rounds.", end=" ")
    print("The target is 1.15×, and less than `torch.profiler`.\n")
    print("| Under | A launch takes | Slowdown |\n| --- | --- | --- |")
    # Not interleaved: a process stays slower once CUPTI has been in it, and more so after Kineto.
    best = {}
    for name, profiler in profilers.items():
        best[name] = min(seconds_under(profiler) for _ in range(ROUNDS))
        if name in ("`%%profile`", "`%%line_profile`"):
            assert sum(op.count for op in nbprof.last().device_ops) == LAUNCHES, nbprof.last().notes
        print(f"| {name} | {best[name] / LAUNCHES * 1e6:.2f} µs | {best[name] / best['Unprofiled']:.2f}× |")


if __name__ == "__main__":
    main()
