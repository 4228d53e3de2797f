"""Counts stay exact under Python's JIT, and a report says when the JIT has blurred its times."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    not (sys.version_info >= (3, 14) and sys._jit.is_available()), reason="this Python was built without the JIT"
)

# The compiled loop takes the place of its jump, or of the prefix that a long jump has.
LONG_LOOP = (
    "def work(passes):\n    for n in range(passes):\n        if n < 0:\n"
    + "            n = n * 3 + 1\n" * 40
    + "        if n == 5:\n            n = 0\n"
)
SUMS = """def half(x):
    return x * 0.5
def work(passes):
    total = 0.0
    for n in range(passes):
        total += half(total) - total * 0.6 + 1.0
"""
CASES = {
    "long loop": ("%%line_profile", LONG_LOOP + "work(30_000)"),
    "compiled before": ("%%line_profile -f work -f half", "work(30_000)"),
    "calls": ("%%profile", "work(30_000)"),
    "sampled": ("%%line_profile --sample", "end = time.time() + 0.3\nwhile time.time() < end: work(100_000)"),
    "nothing compiled": ("%%line_profile --sample", "time.sleep(0.05)"),
}
PROGRAM = f"""
import json
from support.shell import Shell, calls
shell, results = Shell(), {{}}
for name, case in {CASES!r}.items():
    shell.run({SUMS!r} + "work(30_000)")
    profile = shell.profile(*case)
    results[name] = {{row.source.strip(): row.hits for row in profile.lines}} | calls(profile), profile.notes
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def results():
    environment = os.environ | {"PYTHON_JIT": "1", "PYTHONPATH": str(Path(__file__).parents[1])}
    return json.loads(subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment))


def test_the_counter_on_a_long_jump_survives(results):
    counts, _ = results["long loop"]
    assert [counts[line] for line in ("for n in range(passes):", "if n == 5:", "n = 0")] == [30_001, 30_000, 1]


def test_code_that_was_compiled_before_the_profile_is_counted(results):
    assert results["compiled before"][0]["return x * 0.5"] == results["calls"][0]["half"] == 30_000


def test_only_samples_of_compiled_code_get_a_note(results):
    assert ["JIT" in note for note in results["sampled"][1]] == [True]
    assert results["nothing compiled"][1] == []
