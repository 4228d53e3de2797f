"""`nbprof run`, and profiles that a script makes of itself."""

import gzip
import json
import pstats
import re
import signal
import sys
import zipapp

import line_profiler
import pexpect
import pytest

import nbprof

WHO_AM_I = """
import pickle, sys
class Own: pass
pickle.dumps(Own())
print(__name__, sys.argv, sys.path[0], __file__, __package__, __spec__ and __spec__.name, sys.modules[__name__].Own)
"""


def calls(profile):
    return {row.name: row.calls for row in profile.functions}


@pytest.mark.parametrize("program", ["app/__main__.py", "app", "app.pyz", "-m app", "-m app.tool"])
def test_the_program_sees_what_python_would_give_it(cli, python, tmp_path, program):
    (tmp_path / "app").mkdir()
    for name in "__main__.py", "tool.py":
        (tmp_path / "app" / name).write_text(WHO_AM_I)
    zipapp.create_archive(tmp_path / "app")
    arguments = [*program.split(), "-q", "--", "--help", "a b"]
    assert cli("run", "-q", *arguments).stdout == python(*arguments).stdout


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("sys.exit(3)", 3),
        ("sys.exit('why')", 1),
        ("raise OSError('why')", 1),
        ("raise KeyboardInterrupt", -signal.SIGINT),
    ],
)
def test_any_ending_keeps_its_status_and_message_and_the_profile(cli, python, tmp_path, ending, status):
    (tmp_path / "s.py").write_text(f"import os, sys\ndef main():\n    os.chdir('..')\n    {ending}\nmain()\n")
    done = cli("run", "-o", "run.nbprof", "s.py", status=status)
    assert done.stderr == python("s.py", status=status).stderr
    assert "main" in done.stdout and calls(nbprof.load(tmp_path / "run.nbprof"))["main"] == 1


def test_a_script_that_does_not_parse_gives_no_report(cli, tmp_path):
    (tmp_path / "s.py").write_text("def\n")
    done = cli("run", "s.py", status=1)
    assert done.stdout == "" and "SyntaxError" in done.stderr and "nbprof" not in done.stderr


def test_lines_and_the_files_of_the_magics(cli, python, tmp_path):
    (tmp_path / "helper.py").write_text("def twice(n):\n    return 2 * n\n")
    (tmp_path / "s.py").write_text("import helper\nfor n in range(3):\n    helper.twice(n)\n")
    assert (
        "helper.twice(n)" in cli("run", "--lines", "--module", "helper", "-D", "a.lprof", "-T", "a.txt", "s.py").stdout
    )
    timings = line_profiler.load_stats(tmp_path / "a.lprof").timings
    shown = python("-m", "line_profiler", "a.lprof").stdout
    assert re.search(r"^ +2 +4 .* for n in", shown, re.M) and re.search(r"^ +3 +3 .* helper.twice", shown, re.M)
    assert timings[str(tmp_path / "helper.py"), 1, "twice"][-1][:2] == (2, 3)
    assert "helper.twice(n)" in (tmp_path / "a.txt").read_text()
    assert cli("run", "-q", "-D", "dump", "s.py").stdout == ""
    assert pstats.Stats(str(tmp_path / "dump")).stats[str(tmp_path / "helper.py"), 1, "twice"][1] == 3


def test_threads_that_outlive_the_script_are_counted(cli, tmp_path):
    (tmp_path / "s.py").write_text(
        "import time\nfrom concurrent.futures import ThreadPoolExecutor\n"
        "def late(): pass\n"
        "pool = ThreadPoolExecutor()\npool.submit(lambda: (time.sleep(0.2), late()))\n"
    )
    cli("run", "-o", "run.nbprof", "s.py")
    assert calls(nbprof.load(tmp_path / "run.nbprof"))["late"] == 1


JOB = """
import nbprof, sys
def train(n):
    if n == 7:
        raise MemoryError
def job():
    for n in range(10):
        train(n)
        nbprof.step()
"""


def traced_calls(path, name):
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    return sum(event["name"] == name and event["ph"] == "X" for event in events)


@pytest.mark.parametrize(("start", "end", "trained"), [(2, 5, 3), (6, 9, 2)])
def test_a_window_holds_its_steps_even_if_the_job_raises(python, tmp_path, start, end, trained):
    block = f"with nbprof.profile(step_start={start}, step_end={end}, save_path='my traces/'):\n    job()"
    (tmp_path / "job.py").write_text(JOB + block)
    python("job.py", status=1)
    stem = f"my traces/prof_start_{start}_end_{end}_rank_0"
    profile = nbprof.load(tmp_path / f"{stem}.nbprof")
    assert calls(profile)["train"] == traced_calls(tmp_path / f"{stem}.json.gz", "train") == trained
    assert 0 < sum(row.wall_ns for row in profile.steps) <= profile.wall_ns


def test_the_timeline_is_bounded_and_only_recorded_on_request(cli, tmp_path):
    (tmp_path / "s.py").write_text("def f(): pass\nfor _ in range(50): f()\n")
    cli("run", "--set", "max_events=10", "-o", "run.json.gz", "-o", "run.nbprof", "s.py")
    assert 0 < traced_calls(tmp_path / "run.json.gz", "f") <= 10
    assert any("max_events" in note for note in nbprof.load(tmp_path / "run.nbprof").notes)
    cli("run", "-o", "run.nbprof", "s.py")
    assert "--timeline" in cli("export", "run.nbprof", "run.json", status=2).stderr


def test_a_log_on_a_full_disk_does_not_stop_the_job(python, tmp_path):
    (tmp_path / "job.py").write_text(
        "import nbprof, sys\n"
        "log = sys.stdout = sys.stderr = open('/dev/full', 'w', buffering=1)\n"
        "with nbprof.profile(text_file='/dev/full'):\n    pass\n"
        "sys.stdout = sys.stderr = sys.__stdout__\n"
        "print('went on')\n"
    )
    assert python("job.py").stdout.startswith("went on")


def test_a_rank_that_does_not_record_just_runs(cli, tmp_path):
    (tmp_path / "s.py").write_text("print('ran')")
    assert cli("run", "--save-dir", "traces", "s.py", RANK="1", WORLD_SIZE="2").stdout == "ran\n"
    assert not (tmp_path / "traces").exists()


@pytest.mark.parametrize(
    "flags", ["--steps 2:2", "--ranks 4", "--save-dir s.py", "-o missing/run.nbprof", "-o run.xyz"]
)
def test_impossible_options_stop_before_the_work(cli, tmp_path, flags):
    (tmp_path / "s.py").write_text("print('ran')")
    done = cli("run", *flags.split(), "s.py", status=2, RANK="0", WORLD_SIZE="4")
    assert done.stdout == "" and len(done.stderr.splitlines()) == 1


def write_notebook(path, *sources):
    cells = [{"cell_type": "code", "metadata": {}, "source": source.splitlines(True)} for source in sources]
    path.write_text(json.dumps({"nbformat": 4, "cells": [{"cell_type": "markdown", "source": "Text"}, *cells]}))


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


@pytest.mark.parametrize("in_block", [False, True])
def test_a_scripts_top_level_is_no_cell(cli, python, tmp_path, in_block):
    block = "with nbprof.profile(timeline=True, dump='run.nbprof'):" if in_block else "if True:"
    (tmp_path / "s.py").write_text(f"import nbprof\ndef work(): pass\n{block}\n    work()\n")
    done = python("s.py") if in_block else cli("run", "--timeline", "-o", "run.nbprof", "s.py")
    assert "<script>  line 1" in done.stdout and "work  line 2" in done.stdout
    assert b"<cell>" not in gzip.decompress((tmp_path / "run.nbprof").read_bytes())


def test_naming_a_function_of_the_script_traces_its_lines(cli, tmp_path):
    (tmp_path / "s.py").write_text("def work():\n    return 1\nwork(), work()\n")
    cli("run", "-f", "work", "-o", "run.nbprof", "s.py")
    assert [row.hits for row in nbprof.load(tmp_path / "run.nbprof").lines] == [1, 2, 1]
    assert "wrok" in cli("run", "-f", "wrok", "s.py", status=2).stderr
