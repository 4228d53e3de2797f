import sys

import IPython
import pytest


def test_messages_of_a_cell_come_in_order(shared):
    cell = shared.run("print('a'); display('b'); print('c'); 'd'")
    types = [message["msg_type"] for message in cell.messages]
    assert types == ["status", "execute_input", "stream", "display_data", "stream", "execute_result", "status"]
    counts = [cell.contents(kind)[0]["execution_count"] for kind in ("execute_input", "execute_result")]
    assert counts == [cell.reply["execution_count"]] * 2


@pytest.mark.parametrize("code", ["1 / 0", "import asyncio; await asyncio.sleep(0); 1 / 0"])
def test_error_has_one_traceback_without_the_kernels_frames(shared, code):
    cell = shared.attempt(code)
    (error,) = cell.contents("error")
    assert (cell.error, error["evalue"]) == ("ZeroDivisionError", "division by zero")
    assert error["traceback"] == cell.reply["traceback"]
    assert "nbprof/kernel" not in "".join(error["traceback"])


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("def f(:", "SyntaxError"),
        ("if 1:\n    a\n  b", "IndentationError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("import asyncio; await asyncio.sleep(0); raise SystemExit", "SystemExit"),
        ("import asyncio; raise asyncio.CancelledError", "CancelledError"),
        ("%no_such_magic", "UsageError"),
        ("class Shy:\n    def __repr__(self): 1 / 0\nShy()", "ZeroDivisionError"),
        ("class Odd(Exception):\n    def __str__(self): 1 / 0\nraise Odd", ("Odd", "ZeroDivisionError")),
        ("display({'application/json': object()}, raw=True)", "TypeError"),
        ("loop = []; loop.append(loop); display({'application/json': loop}, raw=True)", "RecursionError"),
    ],
)
def test_any_failure_is_a_reply_and_loses_nothing(shared, code, name):
    shared.run("kept = 7")
    assert shared.attempt(code).error in ((name,) if isinstance(name, str) else name)
    assert shared.evaluate("kept") == 7


@pytest.mark.parametrize(
    "code",
    [
        "asyncio.get_running_loop().stop()",
        "[task.cancel() for task in asyncio.all_tasks()]",
        "async def leave(): raise SystemExit\ntask = asyncio.ensure_future(leave())",
        "asyncio.set_event_loop(asyncio.new_event_loop())",
        "import sys; sys.stdout.close()",
    ],
)
def test_kernel_outlives_what_a_cell_does_to_its_loop(shared, code):
    shared.run(f"import asyncio\n{code}")
    assert shared.run("print(await asyncio.sleep(0, 'fine'))").text() == "fine\n"


def test_silent_and_unstored_cells_take_no_number(shared):
    first = shared.run("1").reply["execution_count"]
    assert [message["msg_type"] for message in shared.run("2", silent=True).messages] == ["status", "status"]
    assert shared.run("3", store_history=False).result == "3"
    assert shared.run("").reply["execution_count"] == first
    assert shared.run("4").reply["execution_count"] == first + 1


def test_user_expressions(shared):
    found = shared.run("n = 6", user_expressions={"good": "n * 7", "bad": "missing"}).reply["user_expressions"]
    assert (found["good"]["data"]["text/plain"], found["bad"]["ename"]) == ("42", "NameError")


def test_user_expression_that_cannot_be_sent_fails_alone(shared):
    code = "class Shown:\n    def __init__(self, a): self._repr_json_ = lambda: {'a': a}"
    cell = shared.run(code, user_expressions={"bad": "Shown(object())", "good": "Shown(iter([1, 2]))"})
    bad, good = (cell.reply["user_expressions"][key] for key in ("bad", "good"))
    assert (bad["status"], bad["ename"], cell.output_types) == ("error", "TypeError", [])
    assert good["data"]["application/json"] == {"a": [1, 2]}


@pytest.mark.parametrize(("stop_on_error", "status"), [(True, "aborted"), (False, "ok")])
def test_cells_behind_a_failure(shared, stop_on_error, status):
    shared.run("ran = False")
    failing = shared.submit("input(); 1 / 0", stop_on_error=stop_on_error, allow_stdin=True)
    behind, question = shared.submit("ran = True"), shared.channels.is_complete("1")
    shared.caused_by(failing, "stdin")
    shared.channels.input("")
    assert [shared.finish(each).reply["status"] for each in (failing, behind, question)] == [
        "error",
        status,
        "complete",
    ]
    assert shared.evaluate("ran") is not stop_on_error


def test_payloads(shared, tmp_path):
    (page,) = shared.run("zip?").reply["payload"]
    assert page["source"] == "page" and "tuple" in page["data"]["text/plain"]
    (tmp_path / "loaded.py").write_text("answer = 42\n")
    (load,) = shared.run(f"%load {tmp_path}/loaded.py").reply["payload"]
    assert (load["source"], load["replace"]) == ("set_next_input", True) and "answer = 42" in load["text"]
    assert "answer" in shared.run(f"%more {tmp_path}/loaded.py").reply["payload"][0]["data"]["text/plain"]
    assert shared.run(f"%edit {tmp_path}/loaded.py").reply["payload"][0]["filename"] == f"{tmp_path}/loaded.py"
    assert shared.run("1").reply["payload"] == []


def test_kernel_magics(shared):
    assert shared.manager.connection_file in shared.run("%connect_info").text()
    assert f"pid: {shared.process.pid}" in shared.run("%subshell").text()
    assert shared.run("%clear").output_types == ["stream", "clear_output"]
    assert shared.run("%autosave 2").displays[0]["application/javascript"].endswith("(2000)")
    assert "whole number of seconds" in shared.attempt("%autosave often").text("stderr")
    assert shared.run("get_ipython().set_next_input(text='x')").reply["payload"][0]["text"] == "x"
    assert "no wx event loop" in shared.attempt("%gui wx").text("stderr")


@pytest.mark.parametrize("code", ["x = !echo a b\nprint(*x)", ",print a b", ";print a b", "/print 'a' 'b'"])
def test_ipythons_escapes(shared, code):
    if "!" in code and sys.version_info >= (3, 12) and IPython.version_info < (8,):
        pytest.skip("IPython 7 itself cannot read `x = !command` with the tokenizer of Python 3.12")
    assert shared.run(f"pass\n{code}").text() == "a b\n"


def test_display_is_updated_and_cleared(shared):
    cell = shared.run("import IPython.display as d\nd.display(1, display_id='x').update(2)\nd.clear_output(wait=True)")
    assert cell.output_types == ["display_data", "update_display_data", "clear_output"]
    assert cell.contents("update_display_data")[0]["transient"] == {"display_id": "x"}
    assert cell.contents("clear_output") == [{"wait": True}]


def test_values_beyond_json_are_converted(shared):
    cell = shared.run(
        "import datetime, fractions\n"
        "odd = [b'hi', float('nan'), 10**30, {1: None, None: 0.1}, {2}, fractions.Fraction(1, 2),\n"
        "       datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC), '\\U0001f600\"\\\\\\x01']\n"
        "display({'application/json': odd}, raw=True)"
    )
    expected = ["aGk=", "nan", 10**30, {"1": None, "null": 0.1}, [2], 0.5, "2020-01-02T00:00:00Z", '\U0001f600"\\\x01']
    assert cell.displays == [{"application/json": expected}]


def test_display_hook_can_swallow_a_message(shared):
    code = "pub, seen = get_ipython().display_pub, []\npub.register_hook(seen.append)\ndisplay(1)\n"
    cell = shared.run(code + "pub.unregister_hook(seen.append)\ndisplay(seen[0]['content']['data']['text/plain'])")
    assert cell.displays == [{"text/plain": "'1'"}]


def test_context_variables_last_from_cell_to_cell(shared):
    shared.run("import asyncio, contextvars; variable = contextvars.ContextVar('v'); variable.set(1)")
    shared.run("await asyncio.sleep(0); variable.set(variable.get() + 1)")
    assert shared.evaluate("variable.get()") == 2


def test_python_is_the_environments_own(shared):
    assert shared.evaluate("__import__('sys').executable") == sys.executable


def test_input_and_password(shared):
    request = shared.submit("import getpass; print('first'); input(5) + getpass.getpass()", allow_stdin=True)
    for prompt, answer in [
        ({"prompt": "5", "password": False}, "ü"),
        ({"prompt": "Password: ", "password": True}, "!"),
    ]:
        assert shared.caused_by(request, "stdin")["content"] == prompt
        shared.channels.input(answer)
    assert shared.finish(request).result == "'ü!'"


def test_input_that_cannot_be_answered(shared):
    assert shared.attempt("input()").error == "StdinNotImplementedError"
    request = shared.submit("input()", allow_stdin=True)
    shared.caused_by(request, "stdin")
    shared.channels.input("\x04")
    assert shared.finish(request).error == "EOFError"


def test_input_after_set_parent_with_a_copy_of_the_request(shared):
    code = "ip = get_ipython(); ip.set_parent(dict(ip.get_parent())); "
    code += "print(ip.get_parent()['content']['code'], input())"
    request = shared.submit(code, allow_stdin=True)
    shared.caused_by(request, "stdin")
    shared.channels.input("answer")
    assert shared.finish(request).text() == f"{code} answer\n"


def test_answer_to_an_earlier_prompt_is_not_taken(shared):
    request = shared.submit("input(); input()", allow_stdin=True)
    first = shared.caused_by(request, "stdin")
    shared.channels.input("one")
    second = shared.caused_by(request, "stdin")
    for prompt, value in [(first, "stale"), (second, "two")]:
        shared.session.send(shared.channels.stdin_channel.socket, "input_reply", {"value": value}, parent=prompt)
    assert shared.finish(request).result == "'two'"


@pytest.mark.parametrize("entry", ["breakpoint()\n    return", "1 / 0"])
def test_pdb(shared, entry):
    shared.run(f"def inner(secret):\n    {entry}")
    code = "inner(40)"
    if "breakpoint" not in entry:
        shared.attempt(code)
        code = "%debug"
    request = shared.submit(code, allow_stdin=True)
    for command in ("p secret + 9000", "continue"):
        assert "ipdb>" in shared.caused_by(request, "stdin")["content"]["prompt"]
        shared.channels.input(command)
    assert "9040" in shared.finish(request).text()


def test_cells_that_never_run_still_get_the_count(shared):
    failing = shared.submit("input(); 1 / 0", allow_stdin=True)
    behind = shared.submit("1")
    shared.caused_by(failing, "stdin")
    shared.channels.input("")
    count = shared.finish(failing).reply["execution_count"]
    assert shared.finish(behind).reply == {"status": "aborted", "execution_count": count}
    assert shared.ask("shell", "execute_request", code=1)["execution_count"] == count
