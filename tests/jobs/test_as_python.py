"""A program under `nbprof run` behaves as it does under `python`."""

import os
import py_compile
import subprocess
import sys
import zipapp

import pytest

import nbprof

WHO_AM_I = """
import pickle, sys
class Own: pass
pickle.dumps(Own())
print(__name__, sys.argv, sys.orig_argv[1:], sys.path, __file__, globals().get("__cached__"), __package__, __spec__ and __spec__.name)
print(sorted(globals()), type(__loader__), type(__builtins__), sys.modules[__name__].Own, sys.stdin.read())
"""
PROGRAMS = {
    "order of the ending": """
import atexit, sys, threading, time
class Last:
    def __del__(self): print("freed")
last = Last()
atexit.register(print, "registered first")
atexit.register(lambda: print("after", repr(sys.last_value)))
threading.Thread(target=lambda: (threading.main_thread().join(), print("thread"))).start()
print("main")
raise OSError("why")
""",
    "message of an exit": "import atexit, sys\natexit.register(print, 'last', flush=True)\nsys.exit('why')",
    "hook that exits": "import sys\nsys.excepthook = lambda *error: sys.exit(7)\n1 / 0",
    "hook that fails": "import sys\ndef hook(*error):\n    raise KeyError\nsys.excepthook = hook\n1 / 0",
    "file left open": "log = open('/dev/stdout', 'w')\nlog.write('never flushed')",
    "fork": "import os, sys\nif os.fork():\n    print(os.wait()[1])\nelse:\n    sys.exit(3)",
    "spawn": """
import multiprocessing
def twice(n): return 2 * n
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(twice, [1, 2]))
""",
}


@pytest.fixture
def both(tmp_path):
    """Checks that both ways give the same output and status, and returns that output."""

    def run(*arguments, stdin="typed"):
        plain, ours = (
            subprocess.run(
                [sys.executable, *before, *arguments],
                cwd=tmp_path,
                input=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            for before in ([], ["-m", "nbprof", "run", "-q", "-o", "run.nbprof"])
        )
        assert (ours.stdout, ours.returncode) == (plain.stdout, plain.returncode)
        assert nbprof.load(tmp_path / "run.nbprof").functions
        return ours.stdout

    return run


@pytest.mark.parametrize("program", ["./app/tool.py", "tool.pyc", "app", "app.pyz", "-m app", "-m app.tool", "-"])
def test_the_program_sees_what_python_would_give_it(both, tmp_path, program):
    (tmp_path / "app").mkdir()
    for name in "__main__.py", "tool.py":
        (tmp_path / "app" / name).write_text(WHO_AM_I)
    zipapp.create_archive(tmp_path / "app")
    py_compile.compile(tmp_path / "app/tool.py", tmp_path / "tool.pyc")
    assert "__main__.Own" in both(*program.split(), "-q", "--", "--help", "a b", stdin=WHO_AM_I)


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_same_output_and_status(both, tmp_path, name):
    (tmp_path / "s.py").write_text(PROGRAMS[name])
    both("s.py")


@pytest.mark.parametrize("program", ["s.py", "-m s"])
def test_modules_beside_the_script_come_before_those_that_nbprof_imported(both, cli, tmp_path, program):
    for name in "token", "argparse", "copy", "random", "shlex/__init__":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.py").write_text("MINE = 1\n")
    (tmp_path / "s.py").write_text(
        "import token, argparse, copy, random, shlex\nprint(token.MINE + argparse.MINE + copy.MINE + shlex.MINE)\n"
    )
    assert both(*program.split()) == "4\n"
    cli("run", "--lines", "-o", "run.html", *program.split())
    assert "MINE" in (tmp_path / "run.html").read_text()


def test_bytecode_has_lines_only_while_its_source_is_unchanged(cli, tmp_path):
    (tmp_path / "s.py").write_text("for n in range(2):\n    print(n)\n")
    py_compile.compile(tmp_path / "s.py", tmp_path / "s.pyc")
    cli("run", "--lines", "-o", "run.nbprof", "s.pyc")
    assert [row.hits for row in nbprof.load(tmp_path / "run.nbprof").lines] == [3, 2]
    (tmp_path / "s.py").write_text("pass\n")
    assert "lines were not traced" in cli("run", "--lines", "s.pyc").stdout
    os.truncate(tmp_path / "s.pyc", 20)
    assert "damaged" in cli("run", "s.pyc", status=2).stderr
    (tmp_path / "s.pyc").write_bytes(b"\x00\x00\r\n" + bytes(30))
    assert "version of Python" in cli("run", "s.pyc", status=2).stderr


def test_the_import_of_a_modules_package_is_recorded(cli, tmp_path):
    (tmp_path / "tool").mkdir()
    (tmp_path / "tool/__init__.py").write_text("import sys\ndef set_up(): print(sys.argv)\nset_up()\n")
    (tmp_path / "tool/__main__.py").write_text("pass\n")
    assert cli("run", "-q", "-o", "run.nbprof", "-m", "tool", "x").stdout == "['-m', 'x']\n"
    calls = {row.name: row.calls for row in nbprof.load(tmp_path / "run.nbprof").functions}
    assert (calls["<import tool>"], calls["set_up"], calls["<script>"]) == (1, 1, 1)
    (tmp_path / "tool/__init__.py").write_text("raise ValueError('of its own')\n")
    shown = cli("run", "-m", "tool", status=1).stderr
    assert shown.startswith("Traceback") and "of its own" in shown and "nbprof" not in shown


@pytest.mark.parametrize("ending", ["pass", "raise SystemExit(0)", "raise KeyError"])
def test_lines_that_run_after_the_last_one_are_counted(cli, tmp_path, ending):
    (tmp_path / "s.py").write_text(
        "import atexit, threading\n"
        "@atexit.register\n"
        "def last():\n"
        "    for _ in range(2):\n"
        "        in_handler = 1\n"
        "def late():\n"
        "    threading.main_thread().join()\n"
        "    for _ in range(3):\n"
        "        in_thread = 1\n"
        f"threading.Thread(target=late).start()\n{ending}\n"
    )
    cli("run", "--lines", "-o", "run.nbprof", "s.py", status=int(ending == "raise KeyError"))
    hits = {row.source.strip(): row.hits for row in nbprof.load(tmp_path / "run.nbprof").lines}
    assert (hits["in_handler = 1"], hits["in_thread = 1"]) == (2, 3)


def test_a_finalizer_that_runs_at_the_exit_is_no_zero(cli, tmp_path):
    (tmp_path / "s.py").write_text("class Log:\n    def __del__(self):\n        print('closed')\nlog = Log()\n")
    assert cli("run", "-q", "--lines", "-o", "run.nbprof", "s.py").stdout == "closed\n"
    profile = nbprof.load(tmp_path / "run.nbprof")
    assert [row.hits for row in profile.lines] == [1, 1, None, 1] and "__del__" in profile.notes[-1]
