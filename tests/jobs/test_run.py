"""`nbprof run`, and profiles that a script makes of itself."""

import gzip
import json
import pstats
import re
import signal

import line_profiler
import pytest

import nbprof


def calls(profile):
    return {row.name: row.calls for row in profile.functions}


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
    assert "wrok was not traced" in cli("run", "-f", "wrok", "s.py").stdout


@pytest.mark.parametrize("flags", [("-f", "lib.mode"), ("--module", "lib"), ("--follow",)])
def test_a_module_is_traced_when_the_script_imports_it(cli, tmp_path, flags):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/lib.py").write_text("import os\nMODE = os.environ['MODE']\ndef mode():\n    return MODE\n")
    script = "import os, sys\nos.environ['MODE'] = 'chosen'\nsys.path.append('src')\nimport lib\nprint(lib.mode())"
    (tmp_path / "job.py").write_text(script)
    assert cli("run", "-q", "-o", "p.nbprof", *flags, "job.py").stdout == "chosen\n"
    assert [row.hits for row in nbprof.load(tmp_path / "p.nbprof").lines if "return MODE" in row.source] == [1]
