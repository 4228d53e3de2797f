"""--live: the report appears at once, moves, and ends as the final one."""

import sys

import pexpect
import pytest

from support.client import Client
from support.shell import HAS_GIL


def updates(cell):
    return [content["data"]["text/plain"] for content in cell.contents("update_display_data")]


def next_update(client, text):
    def is_wanted(message):
        return message["msg_type"] == "update_display_data" and text in message["content"]["data"]["text/plain"]

    return client.receive("iopub", is_wanted)["content"]["data"]


def test_counts_move_and_the_final_report_takes_the_same_place(watched, tmp_path):
    code = f"%%line_profile --live\nwhile not os.path.exists({str(tmp_path / 'go')!r}):\n    time.sleep(0.01)\n"
    request = watched.submit(code + "threads = threading.enumerate()")
    shown = watched.receive("iopub", lambda message: message["msg_type"] == "display_data")["content"]
    first, second = next_update(watched, "Hits"), next_update(watched, "Hits")
    (tmp_path / "go").touch()
    cell = watched.finish(request)
    assert first["text/plain"].startswith("Running for") and "Running for" in first["text/html"] and first != second
    assert not cell.displays and updates(cell)[-1].startswith("Took")
    assert {each["transient"]["display_id"] for each in cell.contents("update_display_data")} == {
        shown["transient"]["display_id"]
    }
    assert watched.evaluate("threads == threading.enumerate()")


@pytest.mark.parametrize("magic", ["profile", "line_profile"])
def test_it_moves_while_native_code_holds_the_gil(watched, magic):
    watched.run("def stuck():\n    ctypes.PyDLL(None).pause()")
    request = watched.submit(f"%%{magic} --live\nstuck()\ntime.sleep(60)")
    first, second = (next_update(watched, "ctypes.PyDLL(None).pause()")["text/plain"] for _ in range(2))
    watched.manager.interrupt_kernel()
    assert ("holds the GIL" in first) == HAS_GIL and "In[" in first and first != second
    assert updates(watched.finish(request))[-1].startswith("Took")


def test_the_final_report_survives_clear_output(watched):
    cell = watched.run("%%profile --live\nfrom IPython.display import clear_output\nclear_output()")
    assert cell.shown_types == ["display_data", "clear_output", "display_data"]
    assert cell.displays[-1]["text/plain"].startswith("Took")


def test_quiet_and_captured_profiles_show_nothing(watched):
    assert watched.run("%%profile --live -q\nx = 1").output_types == []
    assert watched.run("%%capture kept\n%%profile --live\nx = 1").output_types == []
    assert watched.evaluate("[each.data['text/plain'][:4] for each in kept.outputs]") == ["Took"]


def test_a_with_block_in_ipykernel(tmp_path):
    with Client("python3", cwd=tmp_path) as client:
        client.run("import nbprof, time\ndef wait():\n    time.sleep(60)")
        request = client.submit("with nbprof.line_profile(live=True):\n    wait()")
        assert "In[1], line 3" in next_update(client, "time.sleep(60)")["text/plain"]
        client.manager.interrupt_kernel()
        assert updates(client.finish(request))[-1].startswith("Took")


def test_a_terminal_gets_a_pane_and_gets_it_back(tmp_path):
    (tmp_path / "job.py").write_text("print('got', input())\n")
    job = pexpect.spawn(
        sys.executable,
        ["-m", "nbprof", "run", "--lines", "--live", "job.py"],
        cwd=tmp_path,
        dimensions=(30, 100),
        env={"TERM": "xterm"},
        encoding="utf-8",
        timeout=60,
    )
    job.expect_exact("\x1b[1;20r")
    job.expect_exact("Running for")
    job.sendline("it")
    for text in "got it", "\x1b[r", "Took", pexpect.EOF:
        job.expect_exact(text)
    assert "Running for" not in job.before


def test_the_console_of_jupyterlab_gets_the_live_report(start):
    kernel = start()
    kernel.channels.is_complete("x = 1")
    assert not updates(kernel.run("%profile --live x = 1"))
    message = kernel.channels.session.msg(
        "execute_request", {"code": "%profile --live x = 1"}, metadata={"cellId": "a"}
    )
    kernel.channels.shell_channel.send(message)
    assert updates(kernel.finish(message["msg_id"]))[-1].startswith("Took")
