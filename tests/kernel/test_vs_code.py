"""What VS Code's Jupyter extension runs in a Python kernel. Its debugger is in test_debugger.py."""

import subprocess
import sys
import textwrap

import pytest
from jupyter_client import BlockingKernelClient, write_connection_file

# The interactive window rebinds the method's function, and predicts each cell's file name from its number.
NAME_CELLS = """
import os, types
def name_cells(shell, run=get_ipython().run_cell.__func__):
    def named(*arguments, **keywords):
        if keywords["store_history"]:
            os.environ["IPYKERNEL_CELL_NAME"] = f"<ipython-input-{arguments[0].execution_count}-{len(arguments[1])}>"
        result = run(*arguments, **keywords)
        os.environ.pop("IPYKERNEL_CELL_NAME", None)
        return result
    shell.run_cell = types.MethodType(named, shell)
name_cells(get_ipython())
"""
FILE_NAME = "(lambda: 0).__code__.co_filename"


def hidden(kernel, code):
    return kernel.run(code, store_history=False, stop_on_error=False, allow_stdin=True)


def from_a_thread(kernel, body):
    """It opens a display, and a thread updates that with the answer after the request has ended."""
    code = f"""def ask():
    import threading
    slot = display({{"application/x-answer+json": None}}, raw=True, display_id=True)
    def answer():
{textwrap.indent(body, " " * 8)}
    threading.Thread(target=lambda: slot.update({{"application/x-answer+json": answer()}}, raw=True), daemon=True).start()
ask(); del ask"""
    request = kernel.submit(code, store_history=False)
    return kernel.caused_by(request, msg_type="update_display_data")["content"]["data"]["application/x-answer+json"]


@pytest.fixture
def window(start):
    """A kernel after the extension's startup code."""
    kernel = start()
    hidden(kernel, NAME_CELLS + "__vsc_ipynb_file__ = 'a.ipynb'\n%config Completer.use_jedi = False")
    return kernel


def test_completions_help_and_variables_come_from_a_thread(window):
    window.run("class Model:\n    'Predicts.'\n    weights = 1\nmodel = Model()")
    found = from_a_thread(window, "return get_ipython().kernel.do_complete('x = model.wei + 1', 13)")
    assert (found["status"], found["cursor_end"]) == ("ok", 13)
    assert ["x = model.wei"[: found["cursor_start"]] + match for match in found["matches"]] == ["x = model.weights"]
    assert len(found["metadata"]["_jupyter_types_experimental"]) == 1
    described = from_a_thread(window, "return get_ipython().kernel.do_inspect('model', 5, 0)")
    assert described["status"] == "ok" and "Predicts." in described["data"]["text/plain"]
    assert from_a_thread(window, "return get_ipython().kernel.do_inspect('missing', 7, 0)")["found"] is False
    assert from_a_thread(window, "return get_ipython().kernel.do_is_complete('if x:')")["status"] == "incomplete"
    names = from_a_thread(window, "names = %who_ls\nreturn names")
    assert set(names) - {"ask"} == {"Model", "model", "name_cells", "os", "types"}


def test_cells_of_the_interactive_window(window):
    assert window.run(FILE_NAME).result == f"'<ipython-input-1-{len(FILE_NAME)}>'"
    assert hidden(window, FILE_NAME).result.endswith(".py'")
    assert window.run("import asyncio; await asyncio.sleep(0, 5)").result == "5"
    failed = window.attempt("1 / 0")
    assert (failed.error, failed.output_types, failed.reply["execution_count"]) == ("ZeroDivisionError", ["error"], 3)
    window.run("%%line_profile\nfor n in range(3):\n    m = n")
    assert window.evaluate("[row.hits for row in __import__('nbprof').last().lines if row.hits]") == [4, 3]
    request = window.submit("import time; print('asleep', flush=True); time.sleep(60)")
    window.await_print("asleep")
    window.manager.interrupt_kernel()
    assert window.finish(request).error == "KeyboardInterrupt"


@pytest.mark.parametrize("method", ["run_cell", "_run_cell"])
def test_a_wrapper_on_the_class_sees_each_cell_once(shared, method):
    shared.run(
        f"seen, kind = [], type(get_ipython())\n"
        f"kind.{method} = lambda self, cell, *more, run=kind.{method}, **named: seen.append(cell) or run(self, cell, *more, **named)"
    )
    shared.run(f"del kind.{method}")
    assert shared.evaluate("seen") == [f"del kind.{method}"]


def test_it_quotes_a_connection_file_with_spaces(tmp_path):
    path, _ = write_connection_file(str(tmp_path / "my kernel.json"), key=b"key")
    client = BlockingKernelClient(connection_file=path)
    client.load_connection_file()
    with subprocess.Popen([sys.executable, "-m", "nbprof.kernel", f'--f="{path}"'], start_new_session=True) as process:
        try:
            client.start_channels(hb=False)
            assert client.kernel_info(reply=True, timeout=60)["content"]["implementation"] == "nbprof"
        finally:
            client.stop_channels()
            process.kill()
