"""Libraries that were written for ipykernel, and look for it, import it or reach into it."""

import datetime
import importlib.metadata

import pytest

LOADED = "sorted({'ipykernel', 'jupyter_client', 'tornado', 'zmq'} & set(sys.modules))"


def test_ipykernel_seems_imported_and_loads_only_when_it_is_used(start):
    kernel = start()
    kernel.run("import argparse, sys; argparse.ArgumentParser().parse_args([] if 'ipykernel' in sys.modules else None)")
    kernel.run("argparse.ArgumentParser().parse_args([] if sys.argv[0].endswith('ipykernel_launcher.py') else None)")
    kernel.run("import ipykernel, ipywidgets; assert not hasattr(ipykernel, '__warningregistry__')")
    assert kernel.evaluate("ipykernel.__version__") == importlib.metadata.version("ipykernel")
    assert kernel.evaluate(LOADED) == ["ipykernel"]
    assert kernel.evaluate("ipykernel.get_connection_file()") == kernel.manager.connection_file
    assert kernel.attempt("ipykernel.missing").error == "AttributeError"

    kernel.run("early = ipywidgets.IntSlider(); import ipykernel.ipkernel, ipykernel.kernelapp")
    assert kernel.run("ipywidgets.Button();").contents("comm_open")
    update = {"method": "update", "state": {"value": 3}}
    kernel.send("shell", "comm_msg", {"comm_id": kernel.evaluate("early.model_id"), "data": update})
    assert kernel.evaluate("early.value") == 3
    kernel.run("from ipykernel.zmqshell import ZMQDisplayPublisher, ZMQInteractiveShell; shell = get_ipython()")
    for claim in [
        "isinstance(shell, ipykernel.zmqshell.ZMQInteractiveShell)",
        "isinstance(shell.kernel, ipykernel.ipkernel.IPythonKernel)",
        "ipykernel.kernelbase.Kernel.instance() is shell.kernel",
        "ipykernel.kernelapp.IPKernelApp.instance().kernel is shell.kernel",
    ]:
        assert kernel.evaluate(claim) is True, claim


def test_the_kernel_runs_where_ipykernel_was_removed(start, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['ipykernel'] = None")
    kernel = start(env={"PYTHONPATH": str(tmp_path)})
    assert kernel.attempt("import ipykernel").error == "ModuleNotFoundError"
    assert kernel.run("import comm; made = comm.create_comm('target')").contents("comm_open")


def test_ipykernels_comm_works_both_ways(shared):
    """As in Bokeh and Panel. ipywidgets before 8.0.5 also send nothing through a comm that has no kernel."""
    opened = shared.run(
        "from ipykernel.comm import Comm; old = Comm('plot', {'a': 1}); old.on_msg(lambda m: print(m['content']['data']))"
    )
    [content] = opened.contents("comm_open")
    assert (content["target_name"], content["data"]) == ("plot", {"a": 1})
    cell = shared.run("assert old.kernel is get_ipython().kernel; old.send({'b': 2}, {'m': 3}, [b'x'])")
    [sent] = [message for message in cell.messages if message["msg_type"] == "comm_msg"]
    assert (sent["content"]["data"], sent["metadata"], sent["buffers"]) == ({"b": 2}, {"m": 3}, [b"x"])
    shared.send("shell", "comm_msg", {"comm_id": content["comm_id"], "data": {"back": 4}})
    assert shared.await_print("{'back': 4}")

    shared.run(
        "get_ipython().kernel.comm_manager.register_target('old', lambda made, _: print(isinstance(made, Comm)))"
    )
    request = shared.send("shell", "comm_open", {"comm_id": "theirs", "target_name": "old", "data": {}})
    assert shared.caused_by(request, msg_type="stream")["content"]["text"].startswith("True")


def test_matplotlib_notebook(start):
    cell = start().run("%matplotlib notebook\nimport matplotlib.pyplot as plt\nplt.plot([1, 2]);")
    assert [content["target_name"] for content in cell.contents("comm_open")] == ["matplotlib"]


def test_wurlitzer(start):
    kernel = start()
    kernel.run("%load_ext wurlitzer\nimport ctypes, wurlitzer; puts = ctypes.CDLL(None).puts")
    cell = kernel.run("print('a'); puts(b'b'); print('c')")
    assert (cell.text(), cell.output_types.count("error"), cell.text("stderr")) == ("a\nb\nc\n", 0, "")
    kernel.run("%unload_ext wurlitzer")
    assert kernel.run("with wurlitzer.sys_pipes('utf8'): puts(b'shown')").text() == "shown\n"
    assert kernel.run("with wurlitzer.pipes() as (out, _): puts(b'kept')\nout.read()").result == r"'kept\n'"


@pytest.mark.parametrize(("enter", "poll"), [("with", "poll(5)"), ("async with", "await poll(5)")])
def test_jupyter_ui_poll_waits_for_a_click_while_later_cells_queue(shared, enter, poll):
    shared.run(
        "import ipywidgets, jupyter_ui_poll, time; clicks = []; button = ipywidgets.Button(); button.on_click(clicks.append)"
    )
    click = {"comm_id": shared.evaluate("button.model_id"), "data": {"method": "custom", "content": {"event": "click"}}}
    waiting = shared.submit(
        f"{enter} jupyter_ui_poll.ui_events() as poll:\n    {poll}; print('waiting', flush=True)\n"
        f"    while not clicks: {poll}; time.sleep(0.01)\nprint('clicked')"
    )
    shared.await_print("waiting")
    later = shared.submit("len(clicks)")
    shared.send("shell", "comm_msg", click)
    assert shared.finish(waiting).text().strip() == "clicked"
    cell = shared.finish(later)
    assert (cell.result, cell.text("stderr")) == ("1", "")


def test_the_kernels_log_is_not_the_cell(shared):
    cell = shared.run("log = get_ipython().kernel.log; log.debug('detail'); log.warning('%d left', 3)")
    assert cell.output_types == [] and shared.log[-1].endswith("3 left") and "detail" not in "".join(shared.log)
    assert shared.run("log.setLevel('DEBUG'); log.debug('wanted')").output_types == []
    assert shared.log[-1].endswith("wanted")


def test_a_message_is_made_and_then_sent(shared):
    shared.run("kernel = get_ipython().kernel; session = kernel.session")
    cell = shared.run(
        "made = session.msg('stream', {'name': 'stdout', 'text': 'z'}, kernel.get_parent())\n"
        "assert session.send(kernel.iopub_socket, made) is made"
    )
    [header] = [message["header"] for message in cell.messages if message["msg_type"] == "stream"]
    assert shared.evaluate("[made['msg_id'], session.session]") == [header["msg_id"], header["session"]]
    cell = shared.run("session.send(None, 'odd', header={'msg_id': 'a\"b', 'msg_type': 'odd'});")
    assert 'a"b' in [message["msg_id"] for message in cell.messages]


@pytest.mark.parametrize(
    "header",
    [
        "get_ipython().parent_header['header']",
        "get_ipython().kernel._parent_header['header']",  # ipywidgets 7's Output
        "__import__('sys').stdout.parent_header",
        "get_ipython().display_pub.parent_header",
    ],
)
def test_a_parents_date_is_a_datetime(shared, header):
    cell = shared.run(f"print({header}['date'].isoformat())")
    assert datetime.datetime.fromisoformat(cell.text().strip()) == cell.messages[0]["parent_header"]["date"]


def test_a_date_that_is_none_stays_as_it_came(shared):
    message = shared.session.msg("execute_request", {"code": "get_ipython().parent_header['header']['date']"})
    message["header"]["date"] = "today"
    shared.channels.shell_channel.send(message)
    assert shared.finish(message["msg_id"]).result == "'today'"


def test_a_streams_parent_can_be_assigned(shared):
    first = shared.submit("import sys; saved = sys.stdout.parent_header")
    shared.finish(first)
    shared.submit("sys.stdout.parent_header = saved; print('assigned')")
    assert shared.await_print("assigned")["parent_header"]["msg_id"] == first


def test_io_loop_runs_a_callback_from_another_thread(shared):
    shared.run("import threading\ndef where(): print('on', threading.current_thread().name, end='')")
    shared.submit("threading.Thread(target=lambda: get_ipython().kernel.io_loop.add_callback(where)).start()")
    assert shared.await_print("MainThread")
    assert shared.evaluate("get_ipython().kernel.io_loop is __import__('tornado.ioloop').ioloop.IOLoop.current()")
