"""The debugger, driven in the order in which JupyterLab drives it."""

import itertools
import os
import re

import pytest

CELL = "\n\ndef add(a, b):\n    total = a + b\n    return total\n\nprint(add(2, 3))"
NUMBERS = itertools.count(1)


def respond(kernel, command, **arguments):
    number = next(NUMBERS)
    response = kernel.ask("control", "debug_request", type="request", seq=number, command=command, arguments=arguments)
    assert (response["request_seq"], response["command"]) == (number, command)
    return response


def debug(kernel, command, **arguments):
    response = respond(kernel, command, **arguments)
    assert response["success"], response
    return response["body"]


def attach(kernel):
    debug(kernel, "initialize", clientID="test", adapterID="python", pathFormat="path", linesStartAt1=True)
    debug(kernel, "attach")


def await_pause(kernel):
    """The paused thread and its frames."""
    thread = kernel.receive("iopub", lambda each: each["content"].get("event") == "stopped")["content"]["body"][
        "threadId"
    ]
    return thread, debug(kernel, "stackTrace", threadId=thread)["stackFrames"]


def values(kernel, reference):
    return {
        each["name"]: each["value"] for each in debug(kernel, "variables", variablesReference=reference)["variables"]
    }


def test_breakpoints_stepping_and_variables(start):
    kernel = start()
    attach(kernel)
    path = debug(kernel, "dumpCell", code=CELL)["sourcePath"]
    assert debug(kernel, "source", source={"path": path})["content"] == CELL
    debug(kernel, "setBreakpoints", source={"path": path}, breakpoints=[{"line": 4, "condition": "a == 2"}])
    debug(kernel, "configurationDone")
    request = kernel.submit(CELL)
    thread, frames = await_pause(kernel)
    assert (frames[0]["name"], [frame["line"] for frame in frames]) == ("add", [4, 7])
    info = debug(kernel, "debugInfo")
    assert info["stoppedThreads"] == [thread] and path.startswith(info["tmpFilePrefix"])
    assert info["breakpoints"] == [{"source": path, "breakpoints": [{"line": 4, "condition": "a == 2"}]}]

    debug(kernel, "next", threadId=thread)
    frame = await_pause(kernel)[1][0]["id"]
    scope = debug(kernel, "scopes", frameId=frame)["scopes"][0]
    assert values(kernel, scope["variablesReference"]) == {"a": "2", "b": "3", "total": "5"}
    assert debug(kernel, "richInspectVariables", variableName="total", frameId=frame)["data"] == {"text/plain": "5"}
    debug(kernel, "copyToGlobals", srcVariableName="total", dstVariableName="copied", srcFrameId=frame)
    debug(kernel, "continue", threadId=thread)
    assert kernel.finish(request).text() == "5\n"
    assert kernel.evaluate("copied") == 5

    debug(kernel, "disconnect", restart=False, terminateDebuggee=True)
    assert debug(kernel, "debugInfo")["isStarted"] is False
    assert kernel.run(CELL).text() == "5\n"

    attach(kernel)
    request = kernel.submit("x = 1\nbreakpoint()\nx = 2")
    thread, frames = await_pause(kernel)
    assert frames[0]["line"] in (2, 3)
    debug(kernel, "continue", threadId=thread)
    assert kernel.finish(request).error is None
    kernel.ask("control", "shutdown_request", restart=False)
    assert kernel.process.wait(30) == 0


def test_breakpoint_in_a_library_and_steps_off_the_cells_end(start, tmp_path):
    library = tmp_path / "site-packages/installed.py"
    library.parent.mkdir()
    library.write_text("def answer():\n    return 42\n")
    kernel = start(env={"PYTHONPATH": str(library.parent)})
    kernel.run("import installed")
    attach(kernel)
    code = "installed.answer()"
    debug(kernel, "dumpCell", code=code)
    placed = debug(kernel, "setBreakpoints", source={"path": str(library)}, breakpoints=[{"line": 2}])
    assert placed["breakpoints"][0]["verified"]
    request = kernel.submit(code)
    thread, frames = await_pause(kernel)
    assert [frame["name"] for frame in frames] == ["answer", "<module>"]
    debug(kernel, "stepOut", threadId=thread)
    assert await_pause(kernel)[1][0]["name"] == "<module>"
    debug(kernel, "next", threadId=thread)
    assert kernel.caused_by(request, "shell")["content"]["status"] == "ok"


def test_variables_are_shown_without_a_pause(shared):
    shared.run("table = {'row': [1, 'two']}")
    variables = {each["name"]: each for each in debug(shared, "inspectVariables")["variables"]}
    assert variables["table"]["type"] == "dict" and not {"In", "_ih", "__name__"} & set(variables)
    (row,) = debug(shared, "variables", variablesReference=variables["table"]["variablesReference"])["variables"]
    assert row["evaluateName"] == "table['row']"
    assert values(shared, row["variablesReference"]) == {"0": "1", "1": "'two'"}
    assert debug(shared, "richInspectVariables", variableName="table")["data"]["text/plain"] == "{'row': [1, 'two']}"
    assert "asyncio" in [each["name"] for each in debug(shared, "modules")["modules"]]


@pytest.mark.parametrize(
    ("command", "cause"), [("next", "been started"), ("dumpCell", "code"), ("attach", "been started")]
)
def test_bad_request_is_refused(shared, command, cause):
    response = respond(shared, command)
    assert response["success"] is False and cause in response["message"]


def test_quick_requests_each_have_their_busy_and_idle_in_turn(shared):
    content = {"type": "request", "seq": 1, "command": "modules"}
    requests = [shared.send("control", "debug_request", content) for _ in range(5)]
    seen = []
    while len(seen) < 10:
        status = shared.receive("iopub", lambda each: each["parent_header"].get("msg_id") in requests)
        seen.append((status["parent_header"]["msg_id"], status["content"]["execution_state"]))
    assert seen == list(itertools.product(requests, ["busy", "idle"]))


def test_run_by_line_as_vs_code_drives_it(start):
    """It prepares the cell between `attach` and `configurationDone`, steps in at each pause, and deletes the files."""
    kernel = start()
    version = kernel.run("import ipykernel; print(ipykernel.__version__)", store_history=False).text()
    assert int(re.fullmatch(r"(\d+)\.\d+\.\d+\n", version)[1]) >= 6
    debug(kernel, "initialize", clientID="vscode", adapterID="python", pathFormat="path", linesStartAt1=True)
    debug(kernel, "attach", request="attach", name="a.ipynb", justMyCode=True, __mode=0, __cellIndex=0)
    kernel.run("import debugpy; debugpy.debug_this_thread()", store_history=False)
    code = "a = 1\nb = a + 1\nprint(b)"
    path = debug(kernel, "dumpCell", code=code)["sourcePath"]
    debug(kernel, "setBreakpoints", source={"name": "a.ipynb", "path": path}, breakpoints=[{"line": 1}])
    debug(kernel, "configurationDone")
    request = kernel.submit(code)
    for line in 1, 2, 3:
        thread, frames = await_pause(kernel)
        assert (frames[0]["source"]["path"], frames[0]["line"]) == (path, line)
        debug(kernel, "stepIn", threadId=thread)
    assert kernel.finish(request).text() == "2\n"
    debug(kernel, "disconnect", restart=False)
    kernel.run(f"import os; os.remove({path!r})", store_history=False)
    assert debug(kernel, "dumpCell", code=code)["sourcePath"] == path and os.path.exists(path)
