"""The recorder's use of the allocator, under real cells and a preloaded library."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent

pytestmark = pytest.mark.skipif("NBPROF_SANITIZED" in os.environ, reason="the sanitizer has replaced malloc")


def run_with(preload, script, header, folder):
    library = folder / "preload.so"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, HERE / preload], check=True)
    environment = os.environ | {"LD_PRELOAD": str(library), "PYTHONPATH": str(HERE.parent)}
    return subprocess.check_output([sys.executable, HERE / script, header], env=environment, text=True)


@pytest.mark.parametrize(
    "header",
    ["%%line_profile -q", "%%profile -q --timeline", "%%profile -q\n%%line_profile -q", "%%profile -q --sample"],
)
def test_a_failed_allocation_harms_no_cell_and_is_not_hidden(tmp_path, header):
    *faults, total = run_with("allocator.c", "sweep.py", header, tmp_path).splitlines()
    assert faults == []
    assert int(re.fullmatch(r"(\d+) allocations", total)[1]) > 20


@pytest.mark.parametrize("flags", ["--timeline", "--sample"])
def test_the_holder_of_the_lock_that_finding_a_site_takes_never_enters_the_allocator(tmp_path, flags):
    header = f"%%profile -q {flags}\n%%line_profile -q"
    times_held, faults = map(int, run_with("lock_watch.c", "under_the_lock.py", header, tmp_path).split())
    assert (times_held > 41, faults) == (True, 0)
