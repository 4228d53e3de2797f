"""`nbprof doctor --check`: profiles the workloads of tracer/device/check/, and compares with the devices' own timers.

Each back end is checked in a child process that runs this module, so that a crash or a hang in a driver is reported.
"""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from enum import IntEnum
from typing import Any

import nbprof
from nbprof._core import check, device

TOLERANCE = 0.05
TIME_LIMIT_SECONDS = 120


class Outcome(IntEnum):
    """The child's exit status. It avoids those of Python's own failures, and of a driver that calls exit(0)."""

    PASSED = 10
    FAILED = 11
    CANNOT_START = 12


def passes(named: str | None, settings: Mapping[str, Any]) -> bool:
    """Checks the back end named, or else each that can start, and prints the results."""
    outcomes = {_in_child(back_end, settings) for back_end in ([named] if named else device.back_ends())}
    if outcomes == {Outcome.CANNOT_START}:
        print("Nothing was checked.")
        return not named
    return Outcome.FAILED not in outcomes


def _in_child(back_end: str, settings: Mapping[str, Any]) -> Outcome:
    command = [sys.executable, "-P", "-u", "-X", "faulthandler", "-m", __name__, back_end, json.dumps(dict(settings))]
    child = subprocess.Popen(command, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)})
    try:
        status = child.wait(TIME_LIMIT_SECONDS)
    except subprocess.TimeoutExpired:
        reason = f"the check had not ended after {TIME_LIMIT_SECONDS} s"
    else:
        if status in list(Outcome):
            return Outcome(status)
        reason = f"the check crashed ({signal.strsignal(-status) if status < 0 else f'exit status {status}'})"
    finally:
        child.kill()  # without a wait: a process that is stuck in a driver may not even die
    print(f"{back_end} failed: {reason}", flush=True)
    return Outcome.FAILED


def _check_task(name: str, task: int, options: nbprof.ProfileOptions, retries: int = 2) -> bool:
    with nbprof.line_profile(options=options) as profile:
        check.keep_busy()
        check.launch(task)
    own_ns, has_host_delay = check.read_timers()
    our_ns = next((row.device_ns for row in profile.lines if row.source.strip() == "check.launch(task)"), None)
    difference = our_ns / own_ns - 1 if our_ns is not None and own_ns > 0 else None
    agrees = difference is not None and abs(difference) <= TOLERANCE
    tries_again = not agrees and has_host_delay and retries > 0
    _print_row(
        name,
        "not measured" if our_ns is None else f"{our_ns / 1e6:.3f} ms",
        f"{own_ns / 1e6:.3f} ms",
        "" if difference is None else f"{difference:+z.1%}",
        "ok" if agrees else "the host launched it late" if tries_again else "wrong",
    )
    for note in profile.notes:
        print(f"    {note}")
    return _check_task(name, task, options, retries - 1) if tries_again else agrees


def _print_row(work: str, ours: str, own: str, difference: str, verdict: str = "") -> None:
    print(f"  {work:<14}{ours:>14}{own:>14}{difference:>12}  {verdict}".rstrip())


def _check_device(index: int, options: nbprof.ProfileOptions) -> bool:
    """Each task has a profile of its own. The first runs again at the end: CUPTI can lose a graph the second time."""
    name, tasks = check.open(index)
    print(f"On {name}:")
    _print_row("work", "nbprof", "its timers", "difference")
    results = [
        _check_task(task_name, task, options) for task, task_name in [*enumerate(tasks), (0, f"{tasks[0]} again")]
    ]
    check.close()
    return all(results)


def _check_back_end(back_end: str, settings: dict[str, Any]) -> Outcome:
    try:
        print(f"{back_end} can start: {device.probe(back_end, settings.get('cupti_path'))}")
    except OSError as error:
        print(f"{back_end} cannot start: {error}")
        return Outcome.CANNOT_START
    options = nbprof.ProfileOptions(quiet=True, all_ranks=True, device=back_end, advanced_configuration=settings)
    try:
        results = [_check_device(index, options) for index in range(check.load(back_end))]
    except (OSError, ValueError) as error:
        print(f"{back_end} failed: {error}")
        return Outcome.FAILED
    if results and all(results):
        print(f"{back_end} passed: every time is within {TOLERANCE:.0%} of the device's own")
        return Outcome.PASSED
    print(f"{back_end} failed: not every time is within {TOLERANCE:.0%} of the device's own")
    return Outcome.FAILED


if __name__ == "__main__":
    sys.exit(_check_back_end(sys.argv[1], json.loads(sys.argv[2])))
