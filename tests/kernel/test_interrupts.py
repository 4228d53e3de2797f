import signal
import sys
import time

import pytest

# The loops allocate, since ThreadSanitizer holds a signal back until a call into libc.
SETUP = "import asyncio, subprocess, threading, time\nasync def spin():\n    print('begun')\n    while True: bytes(9)"
WAITS = {
    "sleep": "print('begun'); time.sleep(300)",
    "loop": "print('begun')\nwhile True: bytes(9)",
    "lock": "lock = threading.Lock(); lock.acquire(); print('begun'); lock.acquire()",
    "child": "subprocess.run('echo begun; sleep 300', shell=True)",
    "input": "print('begun'); input()",
    "await": "print('begun'); await asyncio.sleep(300)",
    "sleep after await": "await asyncio.sleep(0); print('begun'); time.sleep(300)",
    "awaited task that never yields": "await asyncio.gather(spin())",
    "await behind a callback that blocks": (
        "asyncio.get_running_loop().call_soon(lambda: [print('begun'), time.sleep(300)]); await asyncio.sleep(300)"
    ),
}


def interrupt(kernel, way):
    if way == "signal":
        kernel.manager.interrupt_kernel()
    else:
        assert kernel.ask("control", "interrupt_request") == {"status": "ok"}


@pytest.mark.parametrize("way", ["signal", "message"])
@pytest.mark.parametrize("wait", WAITS)
def test_interrupt_ends_the_cell(shared, wait, way):
    shared.run(SETUP)
    request = shared.submit(f"kept = '{wait}'\n{WAITS[wait]}", allow_stdin=True)
    shared.await_print("begun")
    interrupt(shared, way)
    cell = shared.finish(request)
    assert [cell.error] == [each["ename"] for each in cell.contents("error")] == ["KeyboardInterrupt"]
    assert shared.evaluate("kept") == wait


# No bytecode runs between the two calls, so Python does not look at its signals there.
RIGHT_BEFORE = """import ctypes, functools, operator, select, signal
def interrupt_right_before(*call):
    send = functools.partial(ctypes.CDLL(None)['raise'], signal.SIGINT)
    list(map(operator.call, [send, functools.partial(*call)]))
lock = threading.Lock(); lock.acquire()
"""


@pytest.mark.parametrize("before", ["pass", "await asyncio.sleep(0)"])
@pytest.mark.parametrize("call", ["time.sleep, 300", "lock.acquire", "select.select, [], [], []"])
def test_interrupt_right_before_a_blocking_call_is_not_lost(start, before, call):
    kernel = start()
    kernel.run(f"{SETUP}\n{RIGHT_BEFORE}")
    assert kernel.attempt(f"{before}\ninterrupt_right_before({call})").error == "KeyboardInterrupt"


@pytest.mark.parametrize("wait", ["signal.raise_signal(signal.SIGINT)", "interrupt_right_before(time.sleep, 300)"])
def test_interrupt_that_was_handled_cuts_no_later_call_short(start, wait):
    kernel = start()
    kernel.run(f"{SETUP}\n{RIGHT_BEFORE}")
    cell = kernel.run(f"try:\n    {wait}\nexcept KeyboardInterrupt:\n    print(ctypes.CDLL(None).usleep(300_000))")
    assert cell.text() == "0\n"


def test_cell_that_takes_sigurg_gets_none_from_an_interrupt(start):
    kernel = start()
    kernel.run("import signal, time; got = []; signal.signal(signal.SIGURG, lambda *_: got.append(1))")
    assert kernel.attempt("signal.raise_signal(signal.SIGINT)").error == "KeyboardInterrupt"
    assert kernel.run("time.sleep(0.2); got").result == "[]"


STRIKE = """import asyncio, signal
def strike_in_call_soon(times):
    loop = asyncio.get_running_loop()
    def struck(*arguments, **keywords):
        del loop.call_soon
        for _ in range(times):
            signal.raise_signal(signal.SIGINT)
        return loop.call_soon(*arguments, **keywords)
    loop.call_soon = struck
"""


@pytest.mark.parametrize("times", [1, 2])
@pytest.mark.parametrize(
    ("before", "cell", "error"),
    [
        ("strike_in_call_soon({})", "await asyncio.sleep(300)", "KeyboardInterrupt"),
        ("", "strike_in_call_soon({}); await asyncio.sleep(0); await asyncio.sleep(300)", "KeyboardInterrupt"),
        ("", "strike_in_call_soon({}); await asyncio.sleep(0.01); await asyncio.sleep(300)", "KeyboardInterrupt"),
        ("", "await asyncio.sleep(0); strike_in_call_soon({})", None),
    ],
    ids=["begins", "yields", "wakes", "has ended"],
)
def test_interrupt_inside_asyncio_as_the_cell(start, before, cell, error, times):
    kernel = start()
    kernel.run(STRIKE + before.format(times))
    assert kernel.attempt(cell.format(times), timeout=20).error == error
    assert kernel.run("await asyncio.sleep(0.4); 6 * 7").result == "42"


@pytest.mark.skipif(sys.version_info < (3, 12), reason="Eager tasks came with Python 3.12")
def test_cell_that_awaits_under_an_eager_task_factory(start):
    kernel = start()
    kernel.run(f"{SETUP}\nasyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)")
    assert kernel.run("await asyncio.sleep(0); 6 * 7", timeout=20).result == "42"
    request = kernel.submit("await spin()")
    kernel.await_print("begun")
    interrupt(kernel, "signal")
    assert kernel.finish(request).error == "KeyboardInterrupt"


def test_idle_interrupt_spares_background_tasks(shared):
    shared.run(
        "import asyncio\nasync def tick():\n    while True: await asyncio.sleep(0)\ntask = asyncio.create_task(tick())"
    )
    for _ in range(5):
        interrupt(shared, "message")
    time.sleep(0.1)
    assert shared.evaluate("[task.done(), task.cancel()]") == [False, True]


@pytest.mark.parametrize(
    ("blocker", "cell", "result"),
    [
        ("task = asyncio.create_task(spin())", "type(task.exception()).__name__", "'KeyboardInterrupt'"),
        ("asyncio.get_running_loop().call_soon(lambda: [print('begun'), time.sleep(300)]);", "6 * 7", "42"),
    ],
    ids=["task that never yields", "callback that blocks"],
)
def test_interrupt_frees_a_cell_from_behind_background_work(shared, blocker, cell, result):
    shared.run(f"{SETUP}\n{blocker}")
    shared.await_print("begun")
    request = shared.submit(cell)
    time.sleep(0.3)
    interrupt(shared, "signal")
    assert shared.finish(request).result == result


def test_handler_that_a_cell_sets_ends_with_the_cell(shared):
    shared.run("import signal; signal.signal(signal.SIGINT, signal.SIG_DFL)")
    interrupt(shared, "message")
    assert shared.attempt("1").reply["status"] in ("ok", "error")
    assert shared.process.poll() is None


def test_every_request_is_answered_in_a_storm_of_interrupts(start):
    kernel = start()
    requests = [kernel.submit("for n in range(2000): pass", stop_on_error=False) for _ in range(300)]
    for request in requests:
        kernel.process.send_signal(signal.SIGINT)
        assert kernel.caused_by(request, "shell")["content"]["status"] in ("ok", "error")
    time.sleep(0.1)
    assert kernel.run("6 * 7").result == "42"


def test_interrupt_while_the_request_is_being_read_is_not_lost(shared):
    shared.run(SETUP)
    slow_to_read = {"code": "time.sleep(300)", "ballast": [[]] * 500_000}
    request = shared.send("shell", "execute_request", slow_to_read)
    shared.caused_by(request, msg_type="status")
    interrupt(shared, "signal")
    assert shared.finish(request).error == "KeyboardInterrupt"


@pytest.mark.parametrize(
    "entry",
    [
        "breakpoint()",
        "import pdb; pdb.set_trace()",
        "import pdb; pdb.run('x = 1')",
        "from IPython.core.debugger import set_trace; set_trace()",
    ],
)
def test_interrupt_leaves_pdb(start, entry):
    kernel = start()
    request = kernel.submit(f"{entry}\npass", allow_stdin=True)
    kernel.caused_by(request, "stdin")
    interrupt(kernel, "signal")
    assert "KeyboardInterrupt" in kernel.finish(request).text()
    assert kernel.run("6 * 7").result == "42"


def test_signal_handler_that_raises_between_cells(start):
    kernel = start()
    kernel.submit("""import signal, sys, threading, time
def expire(*_): raise TimeoutError('too late')
def ring_when_idle(main):
    while sys._current_frames()[main].f_code.co_name != 'select': time.sleep(0.01)
    signal.pthread_kill(main, signal.SIGALRM)
signal.signal(signal.SIGALRM, expire)
threading.Thread(target=ring_when_idle, args=[threading.get_ident()]).start()""")
    kernel.await_print("too late")
    assert kernel.run("6 * 7").result == "42"
