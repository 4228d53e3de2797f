"""Starting, connecting and ending."""

import json
import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest
import zmq
from jupyter_client.connect import write_connection_file
from jupyter_client.session import Session

from support.browser import wait_until

COMMAND = [sys.executable, "-m", "nbprof.kernel"]
PUBLIC_KEY, SECRET_KEY = (key.decode() for key in zmq.curve_keypair())


def refusal(*arguments):
    """The one line with which the kernel refuses to start."""
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, timeout=60)
    assert done.returncode in (1, 2) and done.stdout == ""
    (line,) = done.stderr.splitlines()
    return line


def connection_file(folder, **changes):
    path, fields = write_connection_file(str(folder / "connection.json"), ip="127.0.0.1", key=b"k")
    (folder / "connection.json").write_text(json.dumps(fields | changes))
    return path


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_missing_connection_file(tmp_path):
    assert "usage:" in refusal()
    assert f"{tmp_path}/none.json: No such file" in refusal("-f", f"{tmp_path}/none.json")
    assert "Is a directory" in refusal(f"--f={tmp_path}")


def test_connection_file_that_is_not_json(tmp_path):
    (tmp_path / "cut.json").write_text('{"key": "secret')
    line = refusal("-f", f"{tmp_path}/cut.json")
    assert "not valid JSON (line 1" in line and "secret" not in line


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"shell_port": "5"}, '"shell_port" must be a number'),
        ({"signature_scheme": "hmac-rot13"}, 'unknown signature_scheme "hmac-rot13"'),
        ({"curve_publickey": SECRET_KEY, "curve_secretkey": SECRET_KEY}, "not a key pair"),
    ],
)
def test_bad_field(tmp_path, changes, cause):
    assert cause in refusal("-f", connection_file(tmp_path, **changes))


def test_port_in_use(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        line = refusal("-f", connection_file(tmp_path, iopub_port=port))
    assert f"{port} (iopub_port): Address already in use" in line


@pytest.mark.parametrize(
    ("transport", "session"),
    [
        ("ipc", {"key": b""}),
        ("tcp", {"signature_scheme": "hmac-sha512"}),
        ("ipc", {"signature_scheme": "hmac-sha3_256"}),
    ],
)
def test_transports_and_signatures(start, tmp_path_factory, transport, session):
    ip = str(tmp_path_factory.mktemp("ipc") / "k") if transport == "ipc" else "127.0.0.1"
    assert start(transport=transport, ip=ip, session=Session(**session)).run("6 * 7").result == "42"


def test_curve_shuts_out_a_client_without_it(start):
    kernel = start(transport_encryption="required")
    with kernel.manager.context.socket(zmq.SUB) as plain:
        plain.subscribe("")
        plain.connect(f"tcp://127.0.0.1:{kernel.manager.iopub_port}")
        assert kernel.run("6 * 7").result == "42"
        assert not plain.poll(300)


def test_shutdown_ends_a_busy_cell_and_its_children_and_runs_atexit(start, tmp_path):
    kernel = start()
    kernel.run("import atexit, subprocess, time; atexit.register(open, 'farewell', 'w')")
    child = kernel.evaluate("subprocess.Popen(['sh', '-c', 'trap \"\" INT; exec sleep 300']).pid")
    kernel.submit("print('begun'); time.sleep(300)")
    kernel.await_print("begun")
    request = kernel.send("control", "shutdown_request", {"restart": True})
    for channel in ("control", "iopub"):
        assert kernel.caused_by(request, channel, "shutdown_reply")["content"] == {"status": "ok", "restart": True}
    assert kernel.process.wait(30) == 0
    assert (tmp_path / "farewell").exists() and kernel.log == []
    wait_until(lambda: has_ended(child), "the child to end")


def test_restart_forgets_variables_and_keeps_history(start):
    kernel = start()
    kernel.run("earlier = 'before the restart'")
    kernel.manager.restart_kernel()
    kernel.channels.wait_for_ready(60)
    assert kernel.attempt("earlier").error == "NameError"
    assert kernel.ask("shell", "history_request", hist_access_type="search", pattern="*the restart'")["history"]


def test_a_fork_does_not_wait_for_the_next_batch_of_history(start):
    kernel = start()
    kernel.run("import os, time\nget_ipython().history_manager._next_write = time.monotonic() + 3600")
    kernel.run("get_ipython().history_manager._next_write = time.monotonic() + 3600")
    assert kernel.run("time.sleep(0.1)\nprint(os.waitpid(os.fork() or os._exit(0), 0)[1])").text() == "0\n"


def test_exit(start):
    kernel = start()
    assert kernel.run("exit(keep_kernel=True)").reply["payload"] == [{"source": "ask_exit", "keepkernel": True}]
    assert kernel.run("exit").reply["payload"] == [{"source": "ask_exit", "keepkernel": False}]
    assert kernel.process.wait(30) == 0


@pytest.mark.parametrize("by_request", [False, True])
def test_requests_that_wait_at_the_end_are_aborted(start, tmp_path, by_request):
    kernel = start()
    last = kernel.submit("input(); exit()", allow_stdin=True, stop_on_error=False)
    behind = [kernel.submit("open('ran', 'w')"), kernel.channels.is_complete("1")]
    kernel.caused_by(last, "stdin")
    # A bad request is refused at once, so its reply shows that those before it are in the queue.
    assert kernel.ask("shell", "execute_request")["status"] == "error"
    if by_request:
        kernel.send("control", "shutdown_request")
    else:
        kernel.channels.input("")
    assert [kernel.finish(each, timeout=10).reply["status"] for each in behind] == ["aborted"] * 2
    assert kernel.process.wait(30) == 0 and not (tmp_path / "ran").exists()


def test_kernel_ends_with_its_launcher(tmp_path):
    launch = f"""import os, subprocess
environment = os.environ | {{'JPY_PARENT_PID': str(os.getpid())}}
print(subprocess.Popen({[*COMMAND, "-f", connection_file(tmp_path), "-c", "open('up', 'w')"]}, env=environment).pid)
input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", launch], cwd=tmp_path, **pipes) as launcher:
        pid = int(launcher.stdout.readline())
        wait_until((tmp_path / "up").exists, "the kernel to start")
        assert not has_ended(pid)
        launcher.kill()
    wait_until(lambda: has_ended(pid), "the kernel to end")


@pytest.mark.parametrize(("crash", "number"), [("ctypes.string_at(0)", signal.SIGSEGV), ("os.abort()", signal.SIGABRT)])
def test_crash_leaves_its_traceback_in_the_cell_and_the_log(start, crash, number):
    kernel = start()
    kernel.run("import ctypes, os, resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))")
    request = kernel.submit(f"def doomed():\n    {crash}\nprint('last words'); doomed()")
    kernel.await_print("last words")
    assert kernel.await_print("line 2 in doomed")["parent_header"]["msg_id"] == request
    assert kernel.process.wait(30) == -number
    assert any("line 2 in doomed" in line for line in kernel.log)


def test_profile_startup_files_and_a_folder_that_shadows_modules(start, tmp_path):
    profile = tmp_path / "ipython/profile_default"
    (profile / "startup").mkdir(parents=True)
    (profile / "startup/00.py").write_text("a = 1; print('from startup')")
    (profile / "startup/01.py").write_text("raise OSError('broken startup file')")
    (profile / "ipython_config.py").write_text("c.InteractiveShellApp.exec_lines = ['b = 2']")
    (profile / "ipython_kernel_config.py").write_text("c.IPKernelApp.code_to_run = 'c = 3'")
    (tmp_path / "asyncio.py").write_text("raise ImportError")
    (tmp_path / "mine.py").write_text("d = 4")
    kernel = start(env={"IPYTHONDIR": str(profile.parent), "JPY_SESSION_NAME": "a.ipynb"})
    assert kernel.evaluate("[a, b, c, __import__('mine').d, __session__]") == [1, 2, 3, 4, "a.ipynb"]
    assert "from startup" in kernel.log and "broken startup file" in os.linesep.join(kernel.log)
    assert kernel.evaluate("sorted({'zmq', 'ipykernel.connect', 'tornado'} & set(__import__('sys').modules))") == []
