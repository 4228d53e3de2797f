"""A forked child is not recorded by its parent's profiles, and can start its own."""

import subprocess
import sys
from pathlib import Path

import pytest

PRELUDE = f"""
import os, sys, threading, warnings
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
from nbprof import line_profile, profile
from support.probes import probes_left_on
warnings.simplefilter("ignore")
def in_a_child(check):
    if not (child := os.fork()):
        os._exit(0 if check() else 1)
    return os.waitpid(child, 0)[1] == 0
def profiles_afresh():
    if probes_left_on():
        return False
    with profile(quiet=True, timeline=True) as calls, line_profile(quiet=True, device="none") as lines:
        abs(1)
    tracks = {{row["track"] for row in calls._data.rows("events")}}
    return not calls.notes and not lines.notes and tracks == {{"main thread"}} and any(row.hits for row in lines.lines)
"""

INSIDE_A_PROFILE = """
with profile(quiet=True), line_profile(quiet=True):
    for n in range(100_000): abs(n)
    print(in_a_child(profiles_afresh))
"""

WHILE_ANOTHER_THREAD_STARTS_AND_STOPS = """
def loop():
    while not done:
        with line_profile(quiet=True):
            for n in range(20_000): abs(n)
done = False
sys.setswitchinterval(1e-4)
(thread := threading.Thread(target=loop)).start()
print(all(in_a_child(profiles_afresh) for _ in range(30)))
done = True
"""


@pytest.mark.parametrize("job", [INSIDE_A_PROFILE, WHILE_ANOTHER_THREAD_STARTS_AND_STOPS], ids=["inside", "beside"])
def test_a_child_starts_afresh(tmp_path, job):
    (script := tmp_path / "job.py").write_text(PRELUDE + job)
    done = subprocess.run([sys.executable, script], capture_output=True, timeout=120, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "True\n", "")


def test_a_block_imports_nothing(tmp_path):
    """A child that is forked while another thread imports a module waits for that module for ever."""
    (tmp_path / "job.py").write_text(
        "import sys\nfrom nbprof import line_profile, profile\nbefore = set(sys.modules)\n"
        "with line_profile(quiet=True), profile(quiet=True):\n    pass\nprint(set(sys.modules) - before)"
    )
    assert subprocess.check_output([sys.executable, tmp_path / "job.py"], text=True) == "set()\n"
