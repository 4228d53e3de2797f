"""What is printed arrives whole, in order, and in the right cell."""

import time

import pytest


def test_python_native_and_child_output_keep_their_order(shared):
    code = """import ctypes, os, subprocess, sys
for n in range(3):
    print('py', end='')
    os.write(1, b'fd')
    ctypes.CDLL(None).printf(b'c')
    sys.stdout.buffer.write(b'buf')
    subprocess.run(['printf', 'child'], stdout=sys.stdout)
    print('orig', file=sys.__stdout__)"""
    assert shared.run(code).text() == "pyfdcbufchildorig\n" * 3


def test_the_two_streams_and_displays_interleave(shared):
    cell = shared.run(
        "import os, sys; os.write(2, b'1'); print(2); print(3, file=sys.stderr); os.write(1, b'4'); display(5)"
    )
    seen = [(each["name"], each["text"].strip()) for each in cell.contents("stream") if each["text"].strip()]
    assert seen == [("stderr", "1"), ("stdout", "2"), ("stderr", "3"), ("stdout", "4")]
    assert cell.output_types[-1] == "display_data"


def test_write_larger_than_the_pipe_with_the_gil_held(shared):
    cell = shared.run("import ctypes; data = '€'.encode() * 500_000; ctypes.PyDLL(None).write(1, data, len(data));")
    assert cell.text() == "€" * 500_000


def test_large_print_is_cut_between_characters(shared):
    assert shared.run("print('a' + '\U0001f600' * 300_000)").text() == "a" + "\U0001f600" * 300_000 + "\n"


def test_any_bytes(shared):
    assert shared.run("print('\\0', '\\ud800')").text() == "\0 \\ud800\n"
    expected = bytes(range(128)).decode() + "\ufffd" * 128
    assert shared.run("import os; os.write(1, bytes(range(256)));").text() == expected


def test_character_that_is_written_in_halves(shared):
    assert (
        shared.run(
            "import os; os.write(1, b'\\xc3'); display(); print(end='', flush=True); os.write(1, b'\\xa9');"
        ).text()
        == "é"
    )


def test_flood_of_prints_is_complete(shared):
    assert shared.run("for n in range(300_000): print(n)").text().split() == [str(n) for n in range(300_000)]


def test_flushes_are_batched(shared):
    start = time.monotonic()
    cell = shared.run("for n in range(5000): print(n, flush=True)")
    seconds = time.monotonic() - start
    assert cell.text().split() == [str(n) for n in range(5000)]
    # In each 10 ms, one flush is sent at once and one batch falls due.
    assert len(cell.contents("stream")) <= 5 + 2 * seconds / 0.01


def test_output_arrives_unflushed_while_the_cell_runs(shared):
    request = shared.submit("import time; print('early'); time.sleep(300)")
    shared.await_print("early")
    shared.manager.interrupt_kernel()
    assert shared.finish(request).error == "KeyboardInterrupt"


def test_forked_children_print_whole_lines(shared):
    code = """import multiprocessing
def work(n):
    for _ in range(200):
        print('child', n)
    display(n)
children = [multiprocessing.get_context('fork').Process(target=work, args=[n]) for n in range(3)]
[child.start() for child in children]; [child.join() for child in children];"""
    expected = [line for n in range(3) for line in [f"child {n}"] * 200 + [str(n)]]
    assert sorted(shared.run(code).text().splitlines()) == sorted(expected)


@pytest.mark.parametrize(
    ("end", "status"),
    [
        ("pass", 0),
        ("sys.exit()", 0),
        ("sys.exit(3)", 3),
        ("sys.exit('why')", 1),
        ("1 / 0", 1),
        ("exit(3)", 3),
        ("exit(); 1 / 0", 0),
        ("sys.stdout = None; sys.exit(0)", 0),
    ],
)
def test_forked_child_exits_as_from_a_script(shared, end, status):
    shared.run(f"import os, sys\nif not (child := os.fork()):\n    {end}\nelse:\n    ended = os.waitpid(child, 0)[1]")
    assert shared.evaluate("os.waitstatus_to_exitcode(ended)") == status


@pytest.mark.parametrize(
    "launch",
    [
        "threading.Thread(target=later).start()",
        "threading.Thread(target=lambda: threading.Timer(0, later).start()).start()",
        "task = asyncio.ensure_future(asyncio.to_thread(later))",
        "job = warm_pool.submit(later)",
    ],
)
def test_background_output_goes_to_the_cell_that_started_it(shared, launch):
    shared.run("import asyncio, threading\ndef later(): go.wait(); print('late'); display(1); done.set()")
    shared.run("import concurrent.futures as f; warm_pool = f.ThreadPoolExecutor(1); warm_pool.submit(int).result()")
    first = shared.submit(f"go, done = threading.Event(), threading.Event()\n{launch}")
    shared.finish(first)
    second = shared.submit("go.set(); await asyncio.to_thread(done.wait)")
    assert shared.caused_by(first, msg_type="stream")["content"]["text"].startswith("late")
    assert shared.caused_by(first, msg_type="display_data")
    assert shared.finish(second).text() == ""


def test_task_runs_and_prints_between_cells(shared):
    request = shared.submit(
        "import asyncio\nasync def later(): await asyncio.sleep(0.1); print('late')\nt = asyncio.create_task(later())"
    )
    assert shared.await_print("late")["parent_header"]["msg_id"] == request


def test_set_parent_takes_a_saved_message(shared):
    first = shared.submit("import copy; saved = copy.deepcopy(get_ipython().get_parent())")
    shared.finish(first)
    second = shared.submit("get_ipython().set_parent(saved); print('moved')")
    assert shared.await_print("moved")["parent_header"]["msg_id"] == first
    assert shared.finish(second).error is None


@pytest.mark.parametrize(
    "call",
    [
        "session.send(socket, 'stream', content, kernel.get_parent(), None, [b'x'], False, None, {'m': 1})",
        "session.send(socket, Session().msg('stream', content, metadata={'m': 1}), buffers=[b'x'])",
        "send_response(socket, 'stream', content, None, [b'x'], False, None, {'m': 1}, 'shell')",
        "send_response(socket, msg_or_type='stream', content=content, buffers=[b'x'], metadata={'m': 1})",
    ],
)
def test_libraries_publish_as_they_do_in_ipykernel(shared, call):
    shared.run("from jupyter_client.session import Session; content = {'name': 'stdout', 'text': 'z'}")
    cell = shared.run(f"kernel = get_ipython().kernel; socket = kernel.iopub_socket; kernel.{call}")
    [sent] = [message for message in cell.messages if message["msg_type"] == "stream"]
    assert (cell.text(), sent["metadata"], sent["buffers"]) == ("z", {"m": 1}, [b"x"])


def test_rewrapping_stdout_leaves_it_usable(shared):
    code = "import io, sys; io.TextIOWrapper(sys.stdout.buffer).write('a'); sys.stdout.buffer.write(b'b');"
    assert shared.run(code).text() == "ab"


def test_buffered_stream_in_place_of_stdout_is_flushed(shared):
    cell = shared.run(
        "import io, sys; ours = sys.stdout; sys.stdout = io.TextIOWrapper(ours.buffer); print(1); display(2); print(3)"
    )
    shared.run("sys.stdout = ours")
    assert (cell.text(), cell.output_types) == ("1\n3\n", ["stream", "display_data", "stream"])


def test_starting_a_thread_shows_nothing_of_the_kernel(shared):
    cell = shared.attempt("import inspect, threading; thread = threading.Thread(); thread.start(); thread.start()")
    assert cell.error == "RuntimeError" and "nbprof/kernel" not in "".join(cell.reply["traceback"])
    assert shared.evaluate("[thread.start.__name__, str(inspect.signature(thread.start))]") == ["start", "()"]


def test_unfinished_line_of_a_child_that_never_flushes(shared):
    code = """import os, sys
if not (child := os.fork()):
    sys.stdout.write('a'); os.write(1, b'b'); sys.stdout.write('c'); os._exit(0)
os.waitpid(child, 0);"""
    assert shared.run(code).text() == "abc"


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_pool_workers_print_before_their_job_returns(shared, method):
    code = f"""import multiprocessing
with multiprocessing.get_context('{method}').Pool(1) as pool:
    pool.apply(print, ['a']); pool.apply(print, ['b'], {{'end': ''}}); print('c')"""
    assert shared.run(code).text() == "a\nbc\n"


def test_thread_parent_is_set_and_reset(shared):
    first = shared.submit("shell = get_ipython(); saved = shell.get_parent()")
    shared.finish(first)
    second = shared.submit("t = shell.set_thread_parent(saved); print('away'); shell.reset_thread_parent(t); print(1)")
    assert shared.await_print("away")["parent_header"]["msg_id"] == first
    assert shared.finish(second).text() == "1\n"


def test_last_byte_that_could_begin_a_character_stays_in_its_cell(shared):
    assert shared.run("import os; os.write(1, 'café'.encode('latin-1'));").text() == "caf\ufffd"
    assert shared.run("os.write(1, b'next');").text() == "next"


def test_original_streams_keep_their_place(shared):
    assert shared.run("import sys; sys.__stdout__.write('a'); print('b')").text() == "ab\n"
