"""Starts and ends that race with threads and interrupts leave no probe on, and lose no profile."""

import subprocess
import sys

import pytest

import nbprof
from nbprof._recording import _recording
from support.shell import calls, hits, needs_gil

THREADS_START_TOGETHER = """
import sys, threading, nbprof
sys.setswitchinterval(1e-5)
gate = threading.Barrier(6, timeout=60)  # so that an error in one thread is shown
def work(view):
    for _ in range(5):
        gate.wait()
        with view(quiet=True) as profile:
            sum(abs(n) for n in range(20_000))
        assert profile.lines or profile.functions or profile.notes
threads = [threading.Thread(target=work, args=[view]) for view in [nbprof.profile, nbprof.line_profile] * 3]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
with nbprof.profile(quiet=True) as calls, nbprof.line_profile(quiet=True) as lines:
    pass
print(bool(calls.functions), bool(lines.lines))
"""


def test_threads_start_their_first_profiles_together(tmp_path):
    (script := tmp_path / "together.py").write_text(THREADS_START_TOGETHER)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "True True\n", "")


NATIVE_THREADS_CALL_BACK = """
import ctypes, sys, nbprof
sys.setswitchinterval(1e-4)
libc, thread, done = ctypes.PyDLL(None), ctypes.c_ulong(), []
callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(done.append)
def step(): pass
with nbprof.profile(quiet=True):
    for count in range(1, 301):
        assert libc.pthread_create(ctypes.byref(thread), None, callback, None) == 0
        while len(done) < count: step()
        ctypes.CDLL(None).pthread_join(thread, None)
print(len(done))
"""


def test_native_threads_enter_python_while_probes_run():
    done = subprocess.run([sys.executable, "-c", NATIVE_THREADS_CALL_BACK], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "300\n", "")


ENTRY_OUTLIVES_THE_BLOCK = """
import gc, sys, threading, nbprof
from nbprof._sources import _finder
from elsewhere import work
is_heard, has_ended, method = threading.Event(), threading.Event(), getattr(_finder.Finder, sys.argv[1])
def late(finder, code, namespace):
    if code.co_name == "work":
        is_heard.set()
        has_ended.wait(60)
    return method(finder, code, namespace)
setattr(_finder.Finder, sys.argv[1], late)
_finder._LOCK_SECONDS = 0.1
other = threading.Thread(target=work)
with nbprof.line_profile(quiet=True, follow=True):
    other.start()
    assert is_heard.wait(60)
    kept = [each for each in gc.get_objects() if type(each).__name__ == "Recording" and sys.argv[2] == "closed"]
gc.collect()
has_ended.set()
"""


@needs_gil
@pytest.mark.parametrize("recording", ["freed", "closed"])
@pytest.mark.parametrize("held_in", ["_on_entry", "_consider"])
def test_a_block_ends_while_another_thread_enters_a_new_function(tmp_path, held_in, recording):
    (tmp_path / "elsewhere.py").write_text("def work():\n    print('ran')\n")
    (script := tmp_path / "late.py").write_text(ENTRY_OUTLIVES_THE_BLOCK)
    done = subprocess.run([sys.executable, script, held_in, recording], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "ran\n", "")


def test_an_interrupt_that_is_pending_when_a_block_ends(shell):
    # An operator checks for no signal, so this one strikes as __exit__ begins.
    shell.run("import _thread\nclass Late:\n    __neg__ = staticmethod(_thread.interrupt_main)")
    result = shell.attempt("with nbprof.profile(quiet=True) as block:\n    abs(1)\n    late = -Late()")
    assert isinstance(result.error_in_exec, KeyboardInterrupt)
    assert calls(shell.names["block"])["builtins.abs"] == 1
    assert not shell.profile("%%profile", "abs(1)").notes


@pytest.mark.parametrize("step", ["stop", "_finish"])
def test_an_interrupt_while_the_profile_is_collected(shell, monkeypatch, step):
    original = getattr(_recording.Recording, step)

    def interrupted(*arguments):
        monkeypatch.undo()
        original(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(_recording.Recording, step, interrupted)
    assert isinstance(shell.attempt("%%line_profile\nfor n in range(3): pass\nn").error_in_exec, KeyboardInterrupt)
    assert hits(nbprof.last()) == {2: 1, 3: 1}
    assert not shell.profile("%%line_profile", "1").notes
