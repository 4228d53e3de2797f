"""A job that is killed leaves its profile so far."""

import contextlib
import subprocess
import sys
import time

import nbformat

import nbprof
from support.shell import HAS_GIL, if_counted

LOOP = """import ctypes, os, time, nbprof
def step():
    time.sleep(0.01)
    nbprof.step()
while not os.path.exists("go"):
    step()
"""


@contextlib.contextmanager
def running(folder, *flags, text=LOOP, program="job.py"):
    (folder / "job.py").write_text(text)
    command = [sys.executable, "-m", "nbprof", "run", "-q", "--set", "checkpoint_seconds=1", *flags, program]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as job:
        try:
            yield job
        finally:
            job.kill()


def saved(path, is_wanted=lambda profile: True):
    """Whenever the file is there, it must be whole."""
    deadline = time.monotonic() + 60
    while not (path.exists() and is_wanted(profile := nbprof.load(path))):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return profile


def has_run(row, count):
    return count if HAS_GIL else row.total_ns


def is_partial(profile):
    return any("partial" in note for note in profile.notes)


def test_a_killed_job_leaves_every_file_that_can_say_it_is_partial(tmp_path):
    with running(tmp_path, "--lines", "--functions", "-o", "job.nbprof", "-o", "job.html", "-T", "job.txt"):
        first = saved(tmp_path / "job.nbprof", lambda profile: profile.steps)
        saved(tmp_path / "job.nbprof", lambda profile: profile.wall_ns > first.wall_ns)
    profile = nbprof.load(tmp_path / "job.nbprof")
    calls = {row.name: row.calls for row in profile.functions}
    hits = next(row.hits for row in profile.lines if row.source == "    step()")
    assert is_partial(profile) and calls["<script>"] == if_counted(1)
    if HAS_GIL:
        assert calls["step"] - len(profile.steps) in (0, 1) and hits - calls["step"] in (0, 1)
    else:
        assert calls["step"] is hits is None
    assert "partial" in (tmp_path / "job.html").read_text() and "partial" in (tmp_path / "job.txt").read_text()


def test_the_end_replaces_the_checkpoint_in_a_folder(tmp_path):
    with running(tmp_path, "--save-dir", "out") as job:
        assert is_partial(saved(tmp_path / "out/prof_rank_0.nbprof"))
        (tmp_path / "go").touch()
        assert job.wait(60) == 0
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["prof_rank_0.json.gz", "prof_rank_0.nbprof"]
    assert not is_partial(nbprof.load(tmp_path / "out/prof_rank_0.nbprof"))


def test_other_formats_get_a_side_file_and_forks_no_warning(tmp_path):
    forks = "import warnings; warnings.simplefilter('always')\nimport os\nif not os.fork(): os._exit(0)\nos.wait()\n"
    with running(tmp_path, "-o", "job.prof", text=forks + LOOP) as job:
        assert is_partial(saved(tmp_path / "job.prof.partial.nbprof")) and not (tmp_path / "job.prof").exists()
        (tmp_path / "go").touch()
        assert job.wait(60) == 0 and job.stderr.read() == ""
    assert sorted(path.name for path in tmp_path.iterdir()) == ["go", "job.prof", "job.py"]


def test_checkpoints_go_on_while_native_code_holds_the_gil(tmp_path):
    with running(tmp_path, "-o", "job.nbprof", text=LOOP + "ctypes.PyDLL(None).pause()"):
        saved(tmp_path / "job.nbprof", lambda profile: profile.steps)
        (tmp_path / "go").touch()
        profile = saved(tmp_path / "job.nbprof", lambda it: any("pause()" in (f.source or "") for f in it.findings))
    assert is_partial(profile) and any(row.name == "step" and has_run(row, row.calls) for row in profile.functions)


def test_a_notebook(tmp_path):
    cells = ["before = 1", "%%profile -q\npass", "import time\ntime.sleep(60)"]
    nbformat.write(nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)]), tmp_path / "job.ipynb")
    with running(tmp_path, "-o", "job.nbprof", program="job.ipynb"):
        profile = saved(
            tmp_path / "job.nbprof", lambda it: any("sleep" in row.source for row in it.lines if has_run(row, row.hits))
        )
    assert is_partial(profile) and [row.hits for row in profile.lines if row.source == "before = 1"] == [if_counted(1)]
