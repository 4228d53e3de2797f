"""The program runs under --native as it does without."""

import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import nbprof
from support.client import Client
from support.forbidding import forbidding
from support.native import NATIVE, cpu_by_name
from support.shell import MS, function


@pytest.fixture
def script(subject, tmp_path):
    """Runs a program in a process of its own, and gives what it printed."""

    def run(text):
        start = f"import ctypes, nbprof, os, signal, sys, threading, time\nlib = ctypes.CDLL({subject!r})\n"
        saw = "def saw(profile, name='major_part'):\n    return name in {row.name for row in profile.functions}\n"
        (tmp_path / "program.py").write_text(start + saw + textwrap.dedent(text))
        command = [sys.executable, "-W", "error", tmp_path / "program.py"]
        return subprocess.check_output(command, text=True, stderr=subprocess.STDOUT, timeout=200).strip()

    return run


def handled_signals():
    """Those that a program may use. glibc handles one of its own from the process's first thread on."""
    row = next(row for row in Path("/proc/self/status").read_text().splitlines() if row.startswith("SigCgt"))
    return {number for number in signal.valid_signals() if int(row.split()[1], 16) >> (number - 1) & 1}


def test_no_system_call_is_interrupted(native):
    profile = native.profile(f"{NATIVE} --set sample_interval_us=100", "count = lib.count_interruptions(200)")
    assert native.value("count") == 0 and function(profile, "count_interruptions").cpu_ns > 50 * MS


def test_a_thread_that_blocks_signals_is_left_alone_with_a_note(native):
    profile = native.profile(NATIVE, "result = lib.solve_with_signals_blocked(300)")
    assert native.value("result") == 0 and "deaf_thread" not in cpu_by_name(profile)
    assert any("has no native frames" in note for note in profile.notes)


def test_the_setting_up_of_a_profile_is_not_sampled(script):
    """Once greenlets are in use, a profile searches the heap for them. That time hid the thread's from the note."""
    assert "has no native frames" in script("""
        import gc, greenlet
        gc.disable()
        greenlet.greenlet(int).switch()
        heap = [[] for _ in range(8_000_000)]
        with nbprof.profile(native=True, quiet=True) as profile:
            lib.solve_with_signals_blocked(70)
        print(profile.notes)
    """)


def test_nothing_is_left_behind(native):
    before = handled_signals()
    native.profile(NATIVE, "lib.solve_on_two_threads(30)")
    assert handled_signals() == before


def test_our_kernel_lends_its_signal_and_gets_it_back(subject):
    """readline, which a debugger imports, takes the other one."""
    with Client() as kernel:
        kernel.run(f"import ctypes, nbprof, signal\nlib, libc = ctypes.CDLL({subject!r}), ctypes.CDLL(None)")
        kernel.run("signal.signal(signal.SIGWINCH, print)\naction = ctypes.create_string_buffer(200)")
        handler = "[libc.sigaction(signal.SIGURG, None, action), action.raw[:8].hex()]"
        before = kernel.evaluate(handler)
        assert "major_part" in kernel.functions_listed("%%profile --native\nlib.solve(100)")
        request = kernel.submit("%%profile --native\nprint('waits', flush=True)\nwhile True: libc.pause()")
        kernel.await_print("waits")
        kernel.manager.interrupt_kernel()
        assert kernel.finish(request).error == "KeyboardInterrupt"
        assert kernel.evaluate(handler) == before


def test_a_profile_inside_another_gets_a_note(native):
    outer = native.profile(NATIVE, "with nbprof.line_profile(native=True, quiet=True) as inner:\n    lib.solve(100)")
    assert any("another profile" in note for note in native.value("inner").notes)
    assert outer is nbprof.last() and "major_part" in cpu_by_name(outer)


def test_the_programs_own_timers_and_handlers_keep_working(script):
    shown = script("""
        heard = []
        for number in signal.SIGPROF, signal.SIGVTALRM, signal.SIGALRM, signal.SIGURG, signal.SIGRTMIN:
            signal.signal(number, lambda number, _: heard.append(signal.Signals(number).name))
        with nbprof.profile(native=True, quiet=True) as profile:
            for timer in signal.ITIMER_PROF, signal.ITIMER_VIRTUAL, signal.ITIMER_REAL:
                signal.setitimer(timer, 0.02)
            lib.solve(200)
            signal.raise_signal(signal.SIGURG)
        print(*sorted(heard), saw(profile))
    """)
    assert shown == "SIGALRM SIGPROF SIGURG SIGVTALRM True"


def test_the_program_may_take_or_reset_the_signal_meanwhile(script):
    shown = script("""
        heard = []
        with nbprof.profile(native=True, quiet=True) as profile:
            for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
                signal.signal(number, signal.SIG_DFL)
            lib.solve(50)
            signal.signal(signal.SIGURG, lambda *_: heard.append(1))
            time.sleep(0.5)
            heard.clear()
            lib.solve_on_two_threads(100)
        signal.raise_signal(signal.SIGURG)
        print(heard, saw(profile, "pool_thread"))
    """)
    assert shown == "[1] True"


def test_without_a_free_signal_a_note_says_so(script):
    shown = script("""
        for number in signal.SIGURG, signal.SIGWINCH:
            signal.signal(number, lambda *_: print("heard"))
        with nbprof.profile(native=True, quiet=True) as profile:
            lib.solve(30)
        print(*profile.notes)
    """)
    assert shown == "Native frames were not recorded: they need SIGURG or SIGWINCH, and the program handles both."


@pytest.mark.parametrize(
    ("number", "expected"),
    [
        (298, "True"),
        (222, "False Native frames were not recorded: this system gave the threads no timers"),
        (310, "False Native frames were not recorded: this system forbids process_vm_readv"),
    ],
    ids=["perf_event_open", "timer_create", "process_vm_readv"],
)
def test_where_a_system_call_is_forbidden(script, number, expected):
    work = """
        with nbprof.profile(native=True, quiet=True) as profile:
            lib.solve(100)
        print(saw(profile), *[note for note in profile.notes if "Native" in note])
    """
    shown = script(forbidding(number) + textwrap.dedent(work))
    assert shown.startswith(expected)


def test_while_threads_load_and_unload_libraries(script, build):
    paths = [build(f"libchurn{n}.so", f"-Dminor_part=part{n}").encode() for n in range(3)]
    shown = script(f"""
        from concurrent.futures import ThreadPoolExecutor
        with nbprof.profile(native=True, quiet=True) as profile, ThreadPoolExecutor() as pool:
            failures = sum(pool.map(lambda path: lib.churn(path, 1000), {paths}))
        print(failures, saw(profile, "churn"), saw(profile, "dlopen"))
    """)
    assert shown == "0 True True"


def test_across_fork_and_exec(script):
    """Warnings are errors here, such as that of a fork beside another thread."""
    shown = script("""
        def child(number):
            lib.solve(10)
            if number % 2:
                os.execv("/bin/true", ["true"])
            with nbprof.profile(native=True, quiet=True) as own:
                lib.solve(100)
            os._exit(not saw(own))

        with nbprof.profile(native=True, quiet=True, workers=False) as profile:
            statuses = [os.waitpid(os.fork() or child(number), 0)[1] for number in range(4)]
            lib.solve(100)
        print(statuses, saw(profile))
    """)
    assert shown == "[0, 0, 0, 0] True"


def test_the_unwinder_is_loaded_only_for_the_flag(script):
    shown = script("""
        for native in False, True:
            with nbprof.profile(native=native, quiet=True):
                pass
            print("libunwinder" in __import__("pathlib").Path("/proc/self/maps").read_text())
    """)
    assert shown.split() == ["False", "True"]
