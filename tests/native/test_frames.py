"""What --native records, on code whose times are known."""

import os
import pstats
import re
import subprocess
import sys
from pathlib import Path

import pytest

import nbprof
from support.native import NATIVE, cpu_by_name, hottest_stack, stacks
from support.shell import HAS_GIL, MS, function, line


@pytest.mark.parametrize("flags", ["", "--sample"])
def test_the_parts_of_a_native_call_share_its_time(native, subject, flags):
    profile = native.profile(f"{NATIVE} {flags}", "def caller():\n    lib.solve(600)\ncaller()")
    for name, share in ("major_part", 0.6), ("middle_part", 0.3), ("minor_part", 0.1):
        row = function(profile, name)
        assert row.cpu_ns == pytest.approx(share * 600 * MS, abs=60 * MS)
        assert (row.file, row.line, row.calls) == (subject, None, None)
    assert re.fullmatch(r"<cell>;caller;([^;]*;)?solve;major_part", hottest_stack(profile))
    # The time has moved, and is not there twice.
    total_ns = function(profile, "<cell>").total_ns
    assert sum(ns for stack, ns in stacks(profile).items() if stack.startswith("<cell>")) == pytest.approx(
        total_ns, rel=0.02
    )
    assert function(profile, "solve").total_ns > 0.8 * total_ns
    for row in profile.functions:
        assert row.cpu_ns is None or row.cpu_ns <= row.self_ns - row.gil_ns - row.blocked_ns + 2


def test_without_the_flag_there_are_no_native_figures(native):
    profile = native.profile("%%profile -q\n%%line_profile -q", "lib.solve(30)")
    assert not cpu_by_name(profile) and line(profile, "solve").native_ns is None


def test_a_wait_stays_with_the_python_call(native):
    profile = native.profile(NATIVE, "lib.nap_and_solve(300)")
    called = [row for row in profile.functions if row.calls] if HAS_GIL else [function(profile, "<cell>")]
    assert sum(row.blocked_ns or 0 for row in called) > 240 * MS
    assert function(profile, "solve").total_ns < function(profile, "<cell>").total_ns - 240 * MS


def test_a_lines_time_is_split_between_python_and_native_code(native):
    body = "lib.solve(200)\nend = time.thread_time() + 0.2\nwhile time.thread_time() < end: sum(range(20_000))"
    profile = native.profile("%%line_profile --native", body)
    compiled, interpreted = line(profile, "solve"), line(profile, "while")
    assert compiled.native_ns > 0.9 * compiled.cpu_ns and interpreted.native_ns < 0.2 * interpreted.cpu_ns
    table = str(profile).partition("CPU time in Python and in native code")[2]
    assert re.search(r"lib\.solve\(200\)\n.*↳ major_part +libsubject\.so\n.*↳ middle_part", table)


def test_an_inner_line_has_its_own_split(native):
    native.run("def earlier():\n    lib.solve(100)")
    profile = native.profile(NATIVE, "earlier()")
    [inner] = [row for row in profile.inner_lines if "solve" in row.source]
    assert inner.native_ns > 0.8 * inner.cpu_ns > 0


@pytest.mark.parametrize("flags", ["", "--sample"])
def test_a_librarys_threads_stand_under_the_line_that_waited(native, flags):
    body = "time.sleep(0.02)\nlib.solve_on_two_threads(250)\ntime.sleep(0.02)"
    profile = native.profile(f"{NATIVE} {flags}\n%%line_profile -q", body)
    assert function(profile, "pool_thread").cpu_ns == pytest.approx(500 * MS, rel=0.15)
    [stack] = [stack for stack in stacks(profile) if stack.endswith("pool_thread")]
    assert re.fullmatch(r"<cell>;([^;]*;)?<library threads>;pool_thread", stack)
    [row] = [row for row in profile._data.rows("native_lines") if row["name"] == "pool_thread"]
    assert (row["line"], row["cpu_ns"]) == (line(profile, "two_threads").line, 0)
    assert function(profile, "<cell>").total_ns <= profile.wall_ns


def test_a_python_thread_has_its_own_native_frames(native):
    body = "def work():\n    lib.solve(200)\nthread = threading.Thread(target=work)\nthread.start()\nthread.join()"
    [stack] = [stack for stack in stacks(native.profile(NATIVE, body)) if stack.endswith("major_part")]
    assert ";work;" in stack and "<cell>" not in stack and "<library threads>" not in stack


def test_a_callback_has_only_the_frames_below_itself(native):
    body = "def callback():\n    return lib.solve(150)\nlib.call_back(ctypes.CFUNCTYPE(ctypes.c_int)(callback), 100)"
    profile = native.profile(NATIVE, body)
    assert function(profile, "call_back").cpu_ns == pytest.approx(100 * MS, rel=0.35)
    [stack] = [stack for stack in stacks(profile) if stack.endswith("major_part")]
    assert ";callback;" in stack and ";call_back;" not in stack


def test_the_interpreter_and_the_probes_have_no_rows(native):
    profile = native.profile(NATIVE, "import math\ndef tiny(n): return math.isqrt(n)\nfor n in range(700_000): tiny(n)")
    libraries = {os.path.basename(row.file) for row in profile.functions if row.file and row.line is None}
    assert not [name for name in libraries if "python" in name]
    assert sum(cpu_by_name(profile).values()) < 0.2 * function(profile, "<cell>").total_ns


def test_deep_recursion_counts_once(native):
    profile = native.profile(NATIVE, "lib.even(100, 150)")
    assert function(profile, "even").total_ns == pytest.approx(function(profile, "solve").total_ns, rel=0.1)
    assert hottest_stack(profile).count(";") < 40


def test_under_a_very_deep_python_stack(native):
    body = "def down(n):\n    return down(n - 1) if n else lib.solve(150)\nsys.setrecursionlimit(3000)\ndown(1500)"
    assert cpu_by_name(native.profile(NATIVE, body)).most_common(1)[0][0] == "major_part"


def test_unusual_frames(native):
    assert hottest_stack(native.profile(NATIVE, "lib.realign(300)")).endswith(";realign;solve;major_part")
    assert hottest_stack(native.profile(NATIVE, "lib.hoard(300)")).endswith(";<unknown callers>;hoard;solve;major_part")


AT_THE_STACKS_END = """
import ctypes, sys, nbprof
library = ctypes.CDLL(sys.argv[1])
with nbprof.profile(quiet=True, native=True) as profile:
    assert library.run() == 0
profile.save(sys.argv[2])
"""


def test_a_frame_at_the_very_end_of_the_stack_has_its_callers(build, tmp_path):
    path = build("libstack_end.so", source=Path(__file__).with_name("stack_end.c"))
    (script := tmp_path / "script.py").write_text(AT_THE_STACKS_END)
    subprocess.run([sys.executable, script, path, tmp_path / "run.nbprof"], check=True)
    assert hottest_stack(nbprof.load(tmp_path / "run.nbprof")).endswith(";run;descend_to;at_the_end")


def test_code_without_call_frame_information_keeps_its_own_time(native, build):
    path = build("libbare.so", "-fno-asynchronous-unwind-tables")
    profile = native.profile(NATIVE, f"ctypes.CDLL({path!r}).solve(300)")
    assert hottest_stack(profile).endswith(";<unknown callers>;major_part")


def test_a_stripped_library_gives_a_row_by_library(native, build):
    path = build("libstripped.so", "-s")
    profile = native.profile(NATIVE, f"ctypes.CDLL({path!r}).solve(300)")
    assert hottest_stack(profile).endswith(";solve;[libstripped.so]")
    assert function(profile, "[libstripped.so]").file == path


def test_a_library_that_was_rebuilt_does_not_get_the_new_files_names(native, build):
    native.run(f"old = ctypes.CDLL({build('librebuilt.so')!r})")
    build("librebuilt.so", "-Dmajor_part=renamed")
    profile = native.profile(NATIVE, "old.solve(100)")
    assert hottest_stack(profile).endswith(";[librebuilt.so]") and "<unknown callers>" not in hottest_stack(profile)


def test_a_library_that_takes_anothers_place_has_its_own_names(native, build):
    paths = [build(f"lib{name}.so", f"-Dmajor_part={name}") for name in ("first", "other")]
    body = f"""
        import _ctypes
        for path in {paths}:
            loaded = ctypes.CDLL(path)
            loaded.solve(200)
            time.sleep(0.1)
            _ctypes.dlclose(loaded._handle)
    """
    times = cpu_by_name(native.profile(NATIVE, body))
    assert times["first"] > 60 * MS and times["other"] > 60 * MS


def test_it_is_saved_exported_and_compared(native, tmp_path):
    profile = native.profile(f"{NATIVE}\n%%line_profile -q", "lib.solve(100)\nlib.solve_on_two_threads(50)")
    profile.save(tmp_path / "run.nbprof")
    loaded = nbprof.load(tmp_path / "run.nbprof")
    assert (loaded.functions, loaded.lines, str(loaded)) == (profile.functions, profile.lines, str(profile))
    loaded.export(tmp_path / "run.prof")
    assert "major_part" in {name for _, _, name in pstats.Stats(str(tmp_path / "run.prof")).stats}
    loaded.export(tmp_path / "run.folded")
    assert re.search(r";solve[^;]*;major_part", (tmp_path / "run.folded").read_text())
    loaded.export(tmp_path / "run.html")
    assert "major_part" in (tmp_path / "run.html").read_text().partition("Flame graph")[2]
    assert "major_part" in {row.name for row in nbprof.diff(profile, loaded).functions}


def test_a_live_report_leaves_the_result_whole(kernel, subject):
    kernel.run(f"import ctypes, nbprof, time\nlib = ctypes.CDLL({subject!r})")
    cell = kernel.run("%%profile --native --live\nlib.solve(200)\ntime.sleep(1.5)\nlib.solve(100)")
    assert sum("major_part" in shown["data"]["text/plain"] for shown in cell.contents("update_display_data")) >= 2
    [row] = [row for row in kernel.evaluate("nbprof.last().functions") if row["name"] == "major_part"]
    assert row["cpu_ns"] == pytest.approx(180 * MS, rel=0.3)


def test_a_cell_too_short_for_a_sample_says_so(kernel):
    """In a new process, since one with many libraries and threads takes long enough to start a profile."""

    def notes():
        kernel.run(f"{NATIVE}\npass")
        return kernel.evaluate("__import__('nbprof').last().notes")

    assert any("too briefly" in note for _ in range(50) for note in notes())
