"""`nbprof run` on a notebook."""

import json
import re
import sys

import pexpect
import pytest

import nbprof


def write_notebook(path, *sources):
    cells = [{"cell_type": "code", "metadata": {}, "source": source.splitlines(True)} for source in sources]
    path.write_text(json.dumps({"nbformat": 4, "cells": [{"cell_type": "markdown", "source": "Text"}, *cells]}))


@pytest.fixture
def run(cli, tmp_path):
    """Gives the notebook's output and its profile."""

    def run(*sources, flags=(), status=0):
        write_notebook(tmp_path / "n.ipynb", *sources)
        done = cli("run", "-q", "-o", "run.nbprof", *flags, "n.ipynb", status=status)
        return done, nbprof.load(tmp_path / "run.nbprof")

    return run


def hits(profile):
    return {row.source.strip(): row.hits for row in profile.lines}


def test_a_notebook_is_ranked_by_cell_and_by_line(cli, tmp_path):
    (tmp_path / "work").mkdir()
    write_notebook(
        tmp_path / "work" / "n.ipynb",
        "import asyncio, os, time\ndef nap():\n    time.sleep(0.5)",
        "# waits\nfor _ in range(2):\n    await asyncio.sleep(0)\nnap()",
        "%%profile\nprint('in', os.listdir())",
        "1 / 0",
        "print('after the error')",
    )
    done = cli("run", "--functions", "-o", "run.nbprof", "work/n.ipynb", status=1)
    assert "in ['n.ipynb']" in done.stdout and "after the error" not in done.stdout and "ZeroDivision" in done.stderr
    ranking = re.findall(r"^ +(\d) +(\d+\.\d{3}) +\d+%  (.*)", done.stdout, re.MULTILINE)
    seconds = {(cell, text): float(taken) for cell, taken, text in ranking}
    assert len(ranking) == 4 and ("4", "1 / 0") in seconds and seconds["2", "for _ in range(2):"] >= 0.49
    assert list(seconds.values()) == sorted(seconds.values(), reverse=True)
    profile = nbprof.load(tmp_path / "run.nbprof")
    assert [(row.line, row.hits) for row in profile.lines if row.file == "n.ipynb cell 2"] == [
        (1, 0),
        (2, 3),
        (3, 2),
        (4, 1),
    ]
    assert [(row.file, row.line) for row in profile.functions if row.name == "nap"] == [("n.ipynb cell 1", 2)]
    assert profile.notes[-2].startswith("Cell 3: Only the whole") and "after 4 of 5 cells" in profile.notes[-1]


def test_a_notebook_shows_progress_on_a_terminal(tmp_path):
    write_notebook(tmp_path / "n.ipynb", "x = 1", "y = sum(range(99))")
    shown, status = pexpect.run(
        f"{sys.executable} -m nbprof run n.ipynb", cwd=tmp_path, withexitstatus=True, timeout=120
    )
    assert status == 0 and b"[2/2] y = sum" in shown and b"n.ipynb cell 2" in shown


def test_a_function_is_counted_whenever_it_runs(run):
    _, profile = run(
        "\n\nimport atexit, threading\ndef plain():\n    return 1\ndef unused():\n    return 2",
        "%%time\n\ndef timed():\n    return 3\ntimed()",
        "go = threading.Event()\ndef late():\n    go.wait()\n    threading.main_thread().join()\n    in_thread = 1\n"
        "threading.Thread(target=late).start()\natexit.register(lambda: plain());",
        "%%capture\ngo.set()\nfor _ in range(3):\n    plain(), timed()",
        flags=["--functions", "-f", "plain"],
    )
    found = hits(profile)
    assert [found[line] for line in ("return 1", "return 2", "return 3", "in_thread = 1", "go.set()")] == [
        4,
        0,
        4,
        1,
        1,
    ]
    rows = {row.name: row for row in profile.functions if row.file and row.file.startswith("n.ipynb")}
    assert [(rows[name].line, rows[name].calls) for name in ("plain", "timed", "cell 2: %%time")] == [
        (4, 4),
        (3, 4),
        (1, 1),
    ]
    assert not any("not traced" in note for note in profile.notes)


@pytest.mark.parametrize("flags", [[], ["--functions"], ["--functions", "--sample"]])
def test_a_cells_row_holds_the_time_of_what_it_called(run, flags):
    _, profile = run("import time\nnap = lambda: time.sleep(0.3)", "%%time\nnap()", flags=flags)
    [row] = [row for row in profile.functions if row.name == "cell 2: %%time"]
    assert 0.2e9 < row.total_ns <= profile.wall_ns


def test_what_an_untraced_cell_may_have_called_is_no_zero(run):
    done, profile = run(
        "def hidden():\n    return 1\ndef seen():\n    return 2",
        "%%line_profile -q\nhidden()\nimport nbprof",
        "print(nbprof.last().lines[1].hits, seen())",
        "%%writefile note.txt\ntext",
    )
    assert done.stdout.startswith("1 2\n")
    assert [hits(profile)[line] for line in ("return 1", "return 2", "def seen():", "text")] == [None, 1, 1, None]
    assert "is not counted" in profile.notes[-2] and "%%writefile runs them" in profile.notes[-1]


def test_cells_have_a_running_loop_and_can_still_run_their_own(run):
    done, _ = run(
        "import asyncio, contextvars\nasync def say(text): print(text)\nloop = asyncio.get_running_loop()\n"
        "task = asyncio.create_task(say('task'))\nprint('cell', loop.is_running())",
        "print('next')\nasyncio.run(say('run'))\nlater = asyncio.ensure_future(asyncio.sleep(0.01, 'later'))",
        "asyncio.new_event_loop().run_until_complete(say('new'))\nloop.run_until_complete(say('same'))\nloop.close()",
        "name = contextvars.ContextVar('name')\nname.set(await later)\nprint(asyncio.get_running_loop() is loop)",
        "import threading\nthread = threading.Thread(target=lambda: asyncio.run(say(name)))\nname = name.get()\nthread.start(); thread.join()",
    )
    assert (done.stdout.split(), done.stderr) == (
        ["cell", "True", "task", "next", "run", "new", "same", "True", "later"],
        "",
    )


def test_a_cell_sees_itself_and_its_folder_as_in_a_kernel(run, tmp_path):
    (tmp_path / "colorsys.py").write_text("raise SystemExit")
    (tmp_path / "beside.py").write_text("")
    first = "import colorsys, beside"
    done, _ = run(first, "print(In[1], [name for name in dir() if 'nbprof' in name])\n1 / 0", status=1)
    assert done.stdout == f"{first} []\n" and "--> 2 1 / 0" in done.stderr and "profile" not in done.stderr


def test_a_cell_can_print_any_text_in_any_locale(cli, tmp_path):
    write_notebook(tmp_path / "n.ipynb", "print('é')")
    assert cli("run", "-q", "n.ipynb", PYTHONIOENCODING="ascii").stdout == "\\xe9\n"


def test_sigterm_keeps_the_cells_so_far(run):
    _, profile = run("import signal", "x = 1\nsignal.raise_signal(signal.SIGTERM)\ny = 2", status=-15)
    assert [row.hits for row in profile.lines] == [1, 1, 1, 0] and "SIGTERM" in profile.notes[-1]
    assert [row.name for row in profile.functions if row.total_ns] and len(profile.functions) == 2


CELL = {"cell_type": "code", "source": "print(1)\nprint(2)"}


@pytest.mark.parametrize(
    "notebook",
    [
        *({"metadata": {"kernelspec": {"language": name}}, "cells": [CELL]} for name in ("", None, "ipython")),
        {"metadata": {"kernelspec": None}, "cells": [CELL | {"metadata": None}]},
        {
            "nbformat": 3,
            "metadata": {"name": ""},
            "worksheets": [
                {"cells": [{"cell_type": "heading"}, {"cell_type": "code", "input": ["if 1:\n", "  print(1)"]}]},
                {"cells": [{"cell_type": "code", "input": ["two = 2", "print(two)"]}]},
            ],
        },
    ],
)
def test_notebooks_as_other_tools_save_them(cli, tmp_path, notebook):
    (tmp_path / "n.ipynb").write_text(json.dumps(notebook))
    assert cli("run", "-q", "n.ipynb").stdout == "1\n2\n"


def test_another_language_is_refused_wherever_it_is_stated(cli, tmp_path):
    metadata = {"kernelspec": {"language": ""}, "language_info": {"name": "R"}}
    (tmp_path / "n.ipynb").write_text(json.dumps({"metadata": metadata, "cells": [CELL]}))
    assert "its language is R" in cli("run", "n.ipynb", status=2).stderr


def test_outputs_are_timed_apart_and_sampled_lines_have_their_cells(run):
    pytest.importorskip("matplotlib")
    _, profile = run(
        "import time\nclass Slow:\n    def _repr_html_(self):\n        time.sleep(0.5)",
        "\n%%time\ndef nap():\n    time.sleep(0.5)",
        "nap()\nSlow()",
        "import matplotlib.pyplot as plt\nplt.plot([1])[0].draw = lambda renderer: time.sleep(0.25)",
    )
    moments, frames = profile._data.rows("moments"), profile._data.rows("frames")
    spent = {}
    for moment in moments:
        frame = {} if moment["frame"] is None else frames[moment["frame"]]
        key = moment["cause"], frame.get("cell"), frame.get("line"), frame.get("source")
        spent[key] = spent.get(key, 0) + moment["ns"] / 1e9
    assert spent["output", 3, 2, "Slow()"] >= 0.49 and spent["output", None, None, None] >= 0.24
    assert spent["blocked", 2, 4, "    time.sleep(0.5)"] > 0.3
    assert spent.get(("blocked", 1, 4, "        time.sleep(0.5)"), 0) < 0.2  # it would be counted twice
    cells_ns = sum(row.total_ns for row in profile.functions if row.name.startswith("cell "))
    assert profile.wall_ns < cells_ns < profile.wall_ns + profile.output_ns
    assert {row.cell for row in profile.lines} == {1, 2, 3, 4} and "side by side" not in str(profile)
