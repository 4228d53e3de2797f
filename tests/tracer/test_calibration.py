"""The probes' costs are measured on a machine whose speed may change meanwhile."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.version_info < (3, 12), reason="it slows the loops through sys.monitoring")

SLOWS_DOWN = """
import sys, time
import nbprof
from support.probes import probes_left_on

quick_runs, runs = int(sys.argv[1]), 0

def slow_down(code, _):
    global runs
    if (code.co_filename, code.co_name) != ("<nbprof calibration>", "calls"):
        return sys.monitoring.DISABLE
    runs += 1
    if runs > quick_runs:
        time.sleep(0.001)

sys.monitoring.use_tool_id(1, "a busy neighbour")
sys.monitoring.register_callback(1, sys.monitoring.events.PY_START, slow_down)
sys.monitoring.set_events(1, sys.monitoring.events.PY_START)

def callee(): pass

with nbprof.profile(quiet=True):
    was_sampled = "the sampler" in probes_left_on()
    for _ in range(500_000):
        callee()
    deadline = time.monotonic() + 10  # The thread names itself, once it runs.
    while not (is_sampled := "the sampler" in probes_left_on()) and time.monotonic() < deadline:
        time.sleep(0.1)
print(runs > quick_runs, was_sampled, is_sampled)
"""


@pytest.mark.parametrize("quick_runs", range(0, 16, 4))
def test_a_tight_loop_goes_to_the_sampler_whenever_the_machine_slowed_down(quick_runs):
    command = [sys.executable, "-c", SLOWS_DOWN, str(quick_runs)]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=False)
    assert done.stdout.split() == ["True", "False", "True"], done.stderr
