"""`nbprof status`, and what a killed kernel leaves for the next."""

import json
import os
import re
import signal
import time

import pytest

from nbprof._status import _record, _wording
from support.forbidding import FORBID_SAMPLING

GROW = """import time
def grow():
    while True:
        hoard.append(b'x' * (4_000_000 * (len(hoard) < 40)))
        time.sleep(0.002 if len(hoard) < 40 else 60)
hoard = []"""


def test_status_while_native_code_holds_the_gil(watched):
    defined = watched.number("def stuck():\n    ctypes.PyDLL(None).pause()  # \x1b[2J")
    request = watched.submit("x = 1\nstuck()")
    watched.await_record("pause()")
    said = watched.status()
    watched.manager.interrupt_kernel()
    number = watched.finish(request).reply["execution_count"]
    assert re.match(rf"Kernel {watched.manager.provisioner.pid} .*: busy, [\d.]+ MB resident\n.* has run since", said)
    assert f"In[{number}], line 2: stuck()\n    -> In[{defined}], line 2: ctypes.PyDLL(None).pause()" in said
    assert "\x1b" not in said and [path.stat().st_mode & 0o777 for path in watched.records] == [0o600]
    watched.await_record('"cells":[]')
    assert ": idle, " in watched.status()


def test_a_cell_that_awaits_is_on_its_statement(watched):
    request = watched.submit("x = 1\nawait asyncio.sleep(60)")
    watched.await_record("asyncio.sleep(60)")
    watched.manager.interrupt_kernel()
    watched.finish(request)


def test_a_kill_a_crash_and_the_endings_that_say_nothing(start):
    kernel = start()
    kernel.run(GROW)
    kernel.submit("grow()")
    kernel.await_record('"growth":[{')
    os.kill(kernel.manager.provisioner.pid, signal.SIGKILL)
    assert start().run("1").text("stderr") == ""  # it has another connection file
    kernel.restart(now=True)
    assert kernel.run("1", store_history=False).text("stderr") == ""
    kernel.restart(now=False)  # as for "Restart and Run All"
    said = kernel.run("1").text("stderr")
    assert "was killed or crashed" in said and "memory and" not in said and "In[2], line 1: grow()" in said
    assert re.search(r"grew under:\n.* MB  In\[1\], line [45]", said) and kernel.run("2").text("stderr") == ""
    assert "In[2], line 1: grow()" in kernel.status()

    kernel.run("import ctypes")
    process = kernel.manager.provisioner.process
    kernel.submit("import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\nctypes.CDLL(None).abort()")
    process.wait(60)
    kernel.restart(now=True)
    said = kernel.run("import time; time.sleep(0.1)").text("stderr")
    assert "In[4], line 2: ctypes.CDLL(None).abort()" in said and "grow()" not in said

    kernel.await_record(f'"pid":{kernel.manager.provisioner.pid}')
    kernel.restart(now=True)  # while idle
    assert kernel.run("import ctypes, signal").text("stderr") == ""

    kernel.submit("signal.pthread_sigmask(signal.SIG_BLOCK, [2]); ctypes.PyDLL(None).sleep(99)")
    kernel.await_record("sleep(99)")
    kernel.manager.shutdown_wait_time = 2
    kernel.restart(now=False)  # which asks first, and then has to kill it
    assert kernel.run("1").text("stderr") == ""
    kernel.manager.shutdown_kernel()
    assert len(kernel.records) == 1 and not kernel.log  # the other kernel's


def test_a_kernel_that_restarts_itself_by_exec_was_not_killed(start):
    kernel = start()
    [record] = kernel.records
    kernel.run("import os, sys, time")
    kernel.submit("while not os.path.exists('go'): time.sleep(0.01)\nos.execv(sys.executable, sys.orig_argv)")
    kernel.await_record("while not")
    (kernel.runtime.parent / "go").touch()
    deadline = time.monotonic() + 60
    while kernel.records in ([record], []):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert not record.exists()


def test_a_damaged_record_costs_a_line_in_the_log(start):
    kernel = start()
    [record] = kernel.records
    record.write_text("")
    kernel.run("import time; time.sleep(0.1)")
    record.write_text('{"pid": "x", "cells": 3}')
    kernel.restart(now=True)
    assert kernel.run("import time; time.sleep(0.1)").output_types == [] and not record.exists()
    [record] = kernel.records
    record.unlink()
    record.mkdir()
    for _ in range(3):
        assert kernel.run("time.sleep(0.1)").output_types == []
    assert ["damaged" in kernel.log[0], "no status record" in kernel.log[1], len(kernel.log)] == [True, True, 2]


def test_a_folder_that_cannot_be_written(start, tmp_path):
    (tmp_path / "file").touch()
    kernel = start(JUPYTER_RUNTIME_DIR=str(tmp_path / "file/runtime"))
    assert kernel.run("import nbprof, time; time.sleep(0.1)").output_types == []
    assert kernel.evaluate("list(nbprof.cells())") == [1] and len(kernel.log) == 1


def test_status_names_the_folder_in_which_it_found_nothing(start):
    kernel = start()
    kernel.records[0].unlink()
    assert kernel.status().startswith(f"No running kernel has a record in {kernel.runtime}.")


def test_a_forbidden_sampler_turns_it_off(start):
    kernel = start()
    for code in FORBID_SAMPLING + "import time; time.sleep(0.1)", "x = 1", "x = 2":
        assert kernel.run(code).output_types == []
    assert len(kernel.log) == 1 and "process_vm_readv" in kernel.log[0] and kernel.records == []
    assert "process_vm_readv" in kernel.attempt("%profile_cells on").text("stderr")


def test_one_setting_turns_it_off(start, tmp_path):
    (tmp_path / "profile_default").mkdir()
    (tmp_path / "profile_default/ipython_config.py").write_text("c.NBProf.profile_cells = False")
    kernel = start(IPYTHONDIR=str(tmp_path))
    kernel.run("import nbprof")
    assert kernel.evaluate("len(nbprof.cells())") == 0 and kernel.records == [] and kernel.log == []


@pytest.fixture
def leave(tmp_path, monkeypatch):
    """Writes the record of a kernel of this machine that has ended."""
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(tmp_path))

    def write(name, days=0, **fields):
        cell = {"number": 3, "start_ns": 0, "line_start_ns": 0, "shows_outputs": False, "lines": []}
        status = {"pid": os.getpid(), "started": 0, "machine": _record.machine(), "name": "", "oom_counter": ""}
        status |= {"oom_kills": -1, "resident_bytes": 1, "written_ns": 1, "cells": [cell], "growth": []}
        path = tmp_path / f"nbprof-{name}.status"
        path.write_text(json.dumps(status | fields))
        os.utime(path, (time.time() - days * 86400,) * 2)

    return write


@pytest.mark.parametrize(("before", "now", "is_said"), [(2, 3, True), (2, 2, False), (-1, 3, False)])
def test_out_of_memory_takes_evidence(leave, tmp_path, before, now, is_said):
    (tmp_path / "memory.events").write_text(f"low 0\noom 9\noom_kill {now}\noom_group_kill 0\n")
    leave("dead", oom_counter=str(tmp_path / "memory.events"), oom_kills=before)
    [found] = _record.find()
    said = _wording.killed(found.status, was_out_of_memory=_record.was_out_of_memory(found))
    assert ("out of memory" in said) == is_said


def test_old_leftovers_are_cleared(leave, tmp_path):
    leave("killed-lately", days=1)
    leave("killed-long-ago", days=8)
    leave("was-idle", cells=[])
    leave("idle-elsewhere", cells=[], machine="another")
    leave("still-running", days=30, started=_record._process("self")[0])
    assert _record.clear_leftovers(None) is None
    kept = {path.stem.removeprefix("nbprof-") for path in tmp_path.iterdir()}
    assert kept == {"killed-lately", "idle-elsewhere", "still-running"}
