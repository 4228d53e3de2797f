"""A profile outlives a signal, a sudden exit, and whatever the program does to its streams and folders."""

import pstats
import signal
import subprocess
import sys

import pytest

import nbprof
from support.shell import HAS_GIL

TOP = """
import os, signal, sys, threading, time, zlib
def work(): pass
def ready(): os.write(1, b"ready\\n")
work(), work()
"""
BUSY = {
    "in Python": "ready()\nwhile True: pass",
    "asleep": "ready()\ntime.sleep(200)",
    "paused": "ready()\nsignal.pause()",
    "on a lock": "ready()\nthreading.Event().wait()",
    "reading": "ready()\nsys.stdin.read()",
    "native without the GIL": "import hashlib\nready()\nhashlib.pbkdf2_hmac('sha256', b'', b'', 2**31 - 1)",
    # Chained in C, so that no bytecode runs between the two calls.
    "native with the GIL": "import itertools as i\nall(i.chain(map(os.write, [1], [b'ready\\n']), i.repeat(1)))",
    "another thread in Python": "def step(): pass\ndef spin():\n    time.sleep(0.2), ready()\n    while True: step()\nthreading.Thread(target=spin).start()",
    # PyDLL keeps the GIL as it writes. Otherwise the save could begin first: see docs/limits.md.
    "another thread with the GIL": "import ctypes, itertools as i\nboth = i.chain(map(time.sleep, [0.2]), map(ctypes.PyDLL(None).write, [1], [b'ready\\n'], [6]), i.repeat(None))\nthreading.Thread(target=lambda: -1 in both).start()",
}
RUN = ["-m", "nbprof", "run", "-o", "run.nbprof"]


def assert_saved(path, cause):
    profile = nbprof.load(path)
    assert [row.calls for row in profile.functions if row.name == "work"] == [2] or not HAS_GIL
    assert any(cause in note for note in profile.notes), profile.notes


@pytest.fixture
def script(tmp_path):
    return lambda text: (tmp_path / "s.py").write_text(TOP + text + "\n")


@pytest.mark.parametrize("state", BUSY)
def test_sigterm_saves_whatever_the_program_is_doing(script, tmp_path, state):
    script(BUSY[state] + "\nos.write(2, b'went on')" * ("another" not in state))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, *RUN, "s.py"], cwd=tmp_path, text=True, **pipes) as job:
        try:
            assert job.stdout.readline() == "ready\n"
            job.terminate()
            assert job.wait(60) == -signal.SIGTERM
        finally:
            job.kill()
        assert job.stderr.read() == "" and "SIGTERM" in job.stdout.read()
    assert_saved(tmp_path / "run.nbprof", "SIGTERM")


@pytest.mark.parametrize(
    ("ending", "status", "cause"),
    [
        ("os.kill(os.getpid(), signal.SIGHUP)", -signal.SIGHUP, "SIGHUP"),
        ("signal.signal(15, signal.signal(15, print))\nsignal.raise_signal(15)", -15, "SIGTERM"),
        (
            "signal.signal(15, lambda *_: (signal.signal(15, signal.SIG_DFL), signal.raise_signal(15)))\nsignal.raise_signal(15)",
            -15,
            "SIGTERM",
        ),
        ("os._exit(5)", 5, "os._exit"),
        ("threading.Thread(target=os._exit, args=[5]).start()\ntime.sleep(200)", 5, "os._exit"),
        ("os.execvp('sh', ['sh', '-c', 'exit 6'])", 6, "os.exec"),
    ],
)
def test_a_sudden_end_saves_and_runs_nothing_more(python, script, tmp_path, ending, status, cause):
    script(
        f"import atexit\natexit.register(os.write, 2, b'atexit')\nprint('buffered')\n{ending}\nos.write(2, b'went on')"
    )
    done = python(*RUN, "-q", "s.py", status=status, PYTHONUNBUFFERED="")
    assert done.stdout + done.stderr == ""
    assert_saved(tmp_path / "run.nbprof", cause)


@pytest.mark.parametrize("handler", ["lambda *_: print('mine')", "signal.SIG_IGN"])
@pytest.mark.parametrize("is_earlier", [False, True])
def test_a_programs_own_handler_is_left_alone(python, script, tmp_path, handler, is_earlier):
    install = f"assert signal.signal(signal.SIGHUP, {handler}) is signal.SIG_DFL"
    script(
        f"import nbprof\n{install * is_earlier}\nwith nbprof.profile(dump='run.nbprof', quiet=True):\n"
        f"    {install * (not is_earlier)}\n    signal.raise_signal(signal.SIGHUP)\n    work()\n"
        "signal.raise_signal(signal.SIGHUP)"
    )
    assert python("s.py").stdout == "mine\nmine\n" * ("mine" in handler)
    assert not any("SIGHUP" in note for note in nbprof.load(tmp_path / "run.nbprof").notes)


def test_nothing_is_left_behind_and_no_thread_is_added(python, script):
    script(
        "import nbprof\n"
        "def status(name): return open('/proc/self/status').read().split(name)[1].split()[0]\n"
        "caught = status('SigCgt:')[-8:]\n"  # the C library's own signals come after these
        "with nbprof.profile(quiet=True, dump='run.prof', step_start=1):\n"
        "    assert status('Threads:') == '1' and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL\n"
        "    assert status('SigCgt:')[-8:] != caught\n"
        "assert status('SigCgt:')[-8:] == caught"
    )
    python("s.py")


def test_a_forked_child_just_ends(python, script, tmp_path):
    script(
        "for end in lambda: signal.raise_signal(15), lambda: os._exit(1), lambda: os.execvp('true', ['true']):\n"
        "    if not os.fork():\n        end()\n"
        "    print(os.waitstatus_to_exitcode(os.wait()[1]), os.path.exists('run.nbprof'), flush=True)\n"
        "try:\n    os.execvp('no such program', ['x'])\nexcept OSError:\n    work()"
    )
    assert python(*RUN, "-q", "s.py").stdout.split() == ["-15", "False", "1", "False", "0", "False"]
    assert [row.calls for row in nbprof.load(tmp_path / "run.nbprof").functions if row.name == "work"] == [3]


@pytest.mark.parametrize(
    ("ending", "status", "cause"), [("signal.raise_signal(15)", -15, "SIGTERM"), ("pass", 0, "ended before")]
)
def test_open_blocks_write_their_files(python, script, tmp_path, ending, status, cause):
    script(
        "import nbprof\n"
        "def job():\n"
        "    with nbprof.profile(save_path='traces', dump='run.prof'), nbprof.line_profile(text_file='run.txt'):\n"
        "        os.chdir('..'), work(), work()\n"
        "        started.set(), time.sleep(200)\n"
        f"started = threading.Event()\nthreading.Thread(target=job, daemon=True).start()\nstarted.wait()\n{ending}"
    )
    python("s.py", status=status)
    assert_saved(tmp_path / "traces/prof_rank_0.nbprof", cause)
    assert pstats.Stats(str(tmp_path / "run.prof")).total_calls and "os.chdir" in (tmp_path / "run.txt").read_text()


def test_a_signal_waits_for_a_save_that_has_begun(python, script, tmp_path):
    script(
        "import nbprof\nfrom nbprof._results import _export\nwrite = _export.write_file\n"
        "_export.write_file = lambda *given, **more: (signal.raise_signal(15), write(*given, **more))\n"
        "with nbprof.profile(save_path='traces', dump='run.prof'):\n    work()\nprint('went on', flush=True)"
    )
    assert python("s.py", status=-15).stdout == ""
    assert sorted(path.name for path in (tmp_path / "traces").iterdir()) == [
        "prof_rank_0.json.gz",
        "prof_rank_0.nbprof",
    ]
    assert (tmp_path / "run.prof").exists()


@pytest.mark.parametrize(("ending", "status"), [("pass", 0), ("signal.raise_signal(15)", -15)])
def test_stacked_magics_write_their_files_where_the_cell_began(python, script, tmp_path, ending, status):
    cell = f"%%profile -D run.prof\n%%line_profile -T run.txt\nos.mkdir('data'); os.chdir('data')\n{ending}"
    script(
        "from IPython import InteractiveShell\nshell = InteractiveShell.instance(user_ns=dict(os=os, signal=signal))\n"
        f"shell.run_line_magic('load_ext', 'nbprof')\nshell.run_cell({cell!r})"
    )
    python("s.py", status=status)
    assert sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("run.*")) == ["run.prof", "run.txt"]


@pytest.mark.parametrize(
    ("change", "stream"),
    [
        ("sys.stdout = io.TextIOWrapper(sys.stdout.detach()); print('last')", "stdout"),
        ("sys.stdout.close()", "stdout"),
        ("sys.stdout = None", "stdout"),
        ("sys.stdout = open('data', 'w')", "stdout"),
        ("sys.stdout.flush(); os.dup2(os.open('data', os.O_WRONLY), 1)", "stderr"),
        ("sys.stdout.close(); os.close(1); data = open('data', 'w')", "stderr"),
    ],
)
def test_the_report_gets_out_and_stays_out_of_the_programs_files(cli, script, tmp_path, change, stream):
    (tmp_path / "data").touch()
    script(f"import io\nprint('first')\n{change}")
    done = cli("run", "s.py", PYTHONUNBUFFERED="")
    assert done.stdout.startswith("first\n" + "last\n" * ("last" in change)) and "Took" in getattr(done, stream)
    assert (tmp_path / "data").read_text() == ""


def test_an_output_folder_that_the_job_removed_is_made_again(cli, script, tmp_path):
    (tmp_path / "out").mkdir()
    script("os.rmdir('out')")
    cli("run", "-o", "out/run.nbprof", "s.py")
    assert nbprof.load(tmp_path / "out/run.nbprof").functions


def test_a_full_disk_costs_only_that_file(cli, script, tmp_path):
    script("")
    done = cli("run", "-D", "/dev/full", "-T", "run.txt", "s.py", status=1, TMPDIR=str(tmp_path))
    assert "No space left" in done.stderr and "work" in (tmp_path / "run.txt").read_text()
    assert nbprof.load(done.stderr.split("is in ")[1].strip()).functions
