"""A live report, the ranking and the message after a kill, in a real JupyterLab."""

import os
import signal

from support.browser import Lab, wait_until

LIVE = "%%line_profile --live\nimport ctypes, os, time\ntime.sleep(0.5)\nctypes.PyDLL(None).pause()"
FILL = "def fill(rows):\n    for _ in range(20):\n        rows.append(b'x' * 10_000_000)\n    time.sleep(0.3)\nfill(kept := [])"
DOOMED = "fill(kept)\nprint('process', os.getpid(), flush=True); time.sleep(300)"


def test_in_jupyterlab(tmp_path):
    with Lab(tmp_path) as lab:
        lab.open_notebook([LIVE, FILL, "%profile_cells", DOOMED, "print('back')"])
        lab.start_cell(0)
        lab.find(".jp-OutputArea-output", "holds the GIL")
        lab.command("notebook:interrupt-kernel")
        final = lab.finish_cell(0).text
        assert final.startswith("Took") and "Running for" not in final

        lab.run_cell(1)
        ranking = lab.run_cell(2)
        assert not any(row.is_displayed() for row in ranking.find_elements("css selector", "tr[data-depth]"))
        row = lab.find(".jp-OutputArea-output tr[data-closed]", "def fill")
        lab.script("(arguments[0].querySelector('button') ?? arguments[0]).click()", row)
        lab.find(".jp-OutputArea-output tr[data-depth]", "time.sleep(0.3)")

        lab.start_cell(3)
        process = int(lab.find(".jp-OutputArea-output", "process ").text.split()[1])
        records = (tmp_path / ".jupyter/run").glob
        wait_until(lambda: any("sleep(300)" in path.read_text() for path in records("nbprof-*")), "the record")
        os.kill(process, signal.SIGKILL)
        lab.script("arguments[0].click()", lab.find(".jp-Dialog button"))
        wait_until(lambda: lab.script("return panel.sessionContext.kernelDisplayStatus == 'idle'"), "the restart")
        said = lab.run_cell(4).text
        assert "was killed or crashed" in said and "In[4], line 2" in said and "rows.append" in said
