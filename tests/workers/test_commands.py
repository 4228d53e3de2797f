"""What the report names for a shell command."""

import sys

import pytest

LAUNCHER = """import sys
from time import sleep
if __name__ == '__main__':
    sys.argv[0] = sys.argv[0].removesuffix('.exe')
    sys.exit(sleep(0.4))
"""


@pytest.mark.parametrize("command", ["sleep 0.6; echo", "timeout 60 sleep 0.6; echo", "sleep 0.6 | cat | cat"])
def test_the_wait_goes_to_the_program_that_the_others_wait_for(nb, command):
    moments = nb.profile("%%line_profile", f"!{command}")._data.rows("moments")
    named = [moment for moment in moments if moment["task"]]
    assert sum(each["ns"] for each in named if each["task"] == "sleep") > 0.7 * sum(each["ns"] for each in named)


@pytest.mark.parametrize(("text", "is_own"), [(LAUNCHER, False), ("import time\ntime.sleep(0.4)\n", True)])
def test_a_launcher_is_not_own_code_but_a_script_beside_it_is(nb, tmp_path, text, is_own):
    script = tmp_path / "bin" / "tool"
    script.parent.mkdir()
    script.write_text(text)
    profile = nb.profile("%%line_profile", f"!{sys.executable} {script}")
    assert any(str(script) in worker.command for worker in profile.workers)
    assert any(row.file == str(script) for row in profile.inner_lines) == is_own
