"""--live in a real `jupyter console`, which ignores updates of a display."""

import os
import sys

import pexpect
import pytest

from support.client import Client


@pytest.mark.parametrize("kernel", ["nbprof", "python3"])
def test_jupyter_console_gets_the_final_report_and_a_notebook_beside_it_the_live_one(kernel, tmp_path):
    with Client(kernel, cwd=tmp_path) as notebook:
        notebook.run("%load_ext nbprof\nimport time\nclass Slow:\n    def __repr__(self): return time.sleep(0.2) or ''")
        arguments = ["-m", "jupyter_console", "--existing", notebook.manager.connection_file]
        arguments.append("--ZMQTerminalInteractiveShell.kernel_is_complete_timeout=60")
        env = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        with pexpect.spawn(sys.executable, arguments, env=env, encoding="utf-8", timeout=60) as console:
            console.expect_exact("In [")
            console.send("%line_profile --live Slow()\r")
            for text in "only the final report", "Took", "Showing":
                console.expect_exact(text)
        cell = notebook.run("%line_profile --live x = 1")
        final = cell.contents("update_display_data")[-1]["data"]["text/plain"]
        assert [each["text/html"] for each in cell.displays] == ["<p>Running...</p>"]
        assert "nbprof.last()" in cell.displays[0]["text/plain"] and final.startswith("Took")
