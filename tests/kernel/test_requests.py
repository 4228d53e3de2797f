"""The requests other than execute."""

import os

import psutil
import pytest
import zmq


@pytest.mark.parametrize("channel", ["shell", "control"])
def test_kernel_info(shared, channel):
    info = shared.ask(channel, "kernel_info_request")
    assert (info["status"], info["implementation"], info["language_info"]["name"]) == ("ok", "nbprof", "python")
    assert info["supported_features"] == ["kernel subshells", "debugger"]


def test_completion_counts_characters_and_gives_types(shared):
    shared.run("def unusual_name(): pass")
    reply = shared.ask("shell", "complete_request", code="'\U0001f600'; unusual_n + 1", cursor_pos=14)
    assert (reply["matches"], reply["cursor_start"], reply["cursor_end"]) == (["unusual_name"], 5, 14)
    assert reply["metadata"]["_jupyter_types_experimental"][0]["type"] == "function"


def test_inspect(shared):
    shared.run("def documented():\n    'Some words.'\n    return 12345")
    brief, full = (
        shared.ask("shell", "inspect_request", code="documented(", cursor_pos=99, detail_level=n) for n in (0, 1)
    )
    assert "Some words." in brief["data"]["text/plain"] and "12345" not in brief["data"]["text/plain"]
    assert "12345" in full["data"]["text/plain"]
    assert shared.ask("shell", "inspect_request", code="undefined_name", cursor_pos=3)["found"] is False


def test_is_complete_gives_the_indent(shared):
    assert shared.ask("shell", "is_complete_request", code="if 1:") == {"status": "incomplete", "indent": "    "}


def test_history(shared):
    number = shared.run("'a needle'").reply["execution_count"]
    for query in ({"n": 1}, {"pattern": "*a needle*"}, {"start": number, "stop": number + 1}):
        kind = {"n": "tail", "pattern": "search", "start": "range"}[next(iter(query))]
        rows = shared.ask("shell", "history_request", hist_access_type=kind, raw=True, **query)["history"]
        assert [row[1:] for row in rows] == [[number, "'a needle'"]]
    assert "sideways" in shared.ask("shell", "history_request", hist_access_type="sideways")["evalue"]


def test_comm_from_open_to_close_with_buffers(shared):
    shared.run(
        "import comm\n"
        "def opened(channel, _):\n"
        "    reverse = lambda buffers: [each.tobytes()[::-1] for each in buffers]\n"
        "    channel.on_msg(lambda m: channel.send(m['content']['data'], buffers=reverse(m['buffers'])))\n"
        "comm.get_comm_manager().register_target('mirror', opened)"
    )
    shared.send("shell", "comm_open", {"comm_id": "c1", "target_name": "mirror", "data": {}})
    assert shared.ask("shell", "comm_info_request", target_name="mirror")["comms"] == {"c1": {"target_name": "mirror"}}
    large, data = os.urandom(1 << 20), {"big": 10**20, "nul\0": 1}
    request = shared.send("shell", "comm_msg", {"comm_id": "c1", "data": data}, buffers=[b"", b"\0\xff", large])
    echo = shared.caused_by(request, msg_type="comm_msg")
    assert (echo["content"]["data"], [bytes(each) for each in echo["buffers"]]) == (data, [b"", b"\xff\0", large[::-1]])
    shared.send("shell", "comm_close", {"comm_id": "c1", "data": {}})
    assert shared.ask("shell", "comm_info_request", target_name="mirror")["comms"] == {}


def test_comm_for_an_unknown_target_is_closed(shared):
    request = shared.send("shell", "comm_open", {"comm_id": "c2", "target_name": "nobody", "data": {}})
    assert shared.caused_by(request, msg_type="comm_close")["content"]["comm_id"] == "c2"


def test_usage_agrees_with_psutil(shared):
    usage, process = shared.ask("control", "usage_request"), psutil.Process(shared.process.pid)
    resident = sum(each.memory_info().rss for each in [process, *process.children(recursive=True)])
    assert (usage["pid"], usage["cpu_count"]) == (process.pid, psutil.cpu_count())
    assert usage["kernel_memory"] == pytest.approx(resident, rel=0.1)
    assert usage["host_virtual_memory"]["total"] == psutil.virtual_memory().total
    shared.run("import time; end = time.process_time() + 0.1\nwhile time.process_time() < end: pass")
    assert shared.ask("control", "usage_request")["kernel_cpu"] > 0


@pytest.mark.parametrize("topic", ["", "status"])
def test_each_subscriber_is_welcomed(shared, topic):
    with shared.manager.context.socket(zmq.SUB) as socket:
        socket.rcvtimeo = 30_000
        socket.connect(f"tcp://{shared.manager.ip}:{shared.manager.iopub_port}")
        socket.subscribe(topic)
        _, message = shared.session.clone().recv(socket, mode=0)
    assert (message["msg_type"], message["content"]) == ("iopub_welcome", {"subscription": topic})


def test_control_and_heartbeat_answer_while_a_cell_holds_the_gil(shared, tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    request = shared.submit(
        f"import ctypes, os\ngate = os.open('{gate}', os.O_RDONLY)\nlibc = ctypes.PyDLL(None)\n"
        "libc.write(1, b'holding', 7); libc.read(gate, ctypes.create_string_buffer(1), 1); os.close(gate)"
    )
    with open(gate, "w"), shared.manager.connect_hb() as heart:
        shared.await_print("holding")
        heart.rcvtimeo = 30_000
        heart.send(b"ping")
        assert heart.recv() == b"ping"
        for msg_type in ("kernel_info_request", "usage_request", "list_subshell_request"):
            assert shared.ask("control", msg_type)["status"] == "ok"
    assert shared.finish(request).error is None


def test_public_names_of_the_kernel_object(shared):
    sending = {"get_parent", "set_parent", "send_response", "session", "iopub_socket", "comm_manager"}
    facts = {"execution_count", "shell", "connection_file", "implementation", "kernel_info"}
    public = {name for name in shared.evaluate("dir(get_ipython().kernel)") if not name.startswith("_")}
    doing = {"do_complete", "do_inspect", "do_is_complete", "do_one_iteration", "do_shutdown", "raw_input", "getpass"}
    assert public == sending | facts | doing | {"io_loop", "log", "shell_handlers"}
