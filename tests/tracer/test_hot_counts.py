"""The counts of hot code, against those that sys.setprofile gives for the same program."""

import collections
import functools
import inspect
import sys
import textwrap
import threading

import pytest

TURNS = 12_000

PROGRAMS = {
    "a callee that changes": """
        def double(n): return 2 * n
        class Twice:
            def __call__(self, n): return double(n)
        def main():
            callees = [double, abs, Twice(), str, functools.partial(double), hash, Twice().__call__]
            for n in range(TURNS):
                callees[n // 1000 % 7](n); callees[n % 7](n)
    """,
    "exceptions": """
        class Odd(list):
            def __len__(self): return 1 // self[0]
        def size(of): return len(of) + len([])
        def main():
            for n in range(TURNS):
                try: size(Odd([n % 2]) if n % 3 else n); abs(n)
                except (TypeError, ZeroDivisionError): id(n)
    """,
    "generators": """
        def inner():
            try: yield len("a"); yield abs(1)
            except OSError: yield id(0)
            finally: hash(1)
        def outer(): yield from inner()
        def main():
            for n in range(TURNS // 3):
                steps = outer(); next(steps)
                steps.throw(OSError) if n % 2 else sum(abs(each) for each in steps)
                steps.close()
    """,
    "recursion": """
        def left(n): return len("ab") if n < 2 else right(n - 1) + max(map(left, [n - 2]))
        def right(n): return abs(n) if n < 2 else right(n - 1) + left(n - 2)
        def main(): left(20)
    """,
    "threads": """
        def leaf(n): return abs(n)
        def work():
            for n in range(TURNS // 2):
                leaf(len("ab"))
                if n % 500 == 0: time.sleep(0)
        def main():
            team = [threading.Thread(target=work) for _ in "abc"]
            for each in team: each.start()
            for each in team: each.join()
    """,
    "a built-in that is rebound": """
        import builtins
        def mine(of): return 0
        def main():
            global len
            for n in range(TURNS):
                len("ab"); oct(n)
                if n == TURNS // 2: len = mine; original, builtins.oct = oct, abs
                if n == TURNS * 3 // 4: del len; builtins.oct = original
    """,
    "a method that is rebound": """
        class Box:
            def size(self, of): return 0
        class Sized(functools.partial): pass
        def main():
            box, sized = Box(), Sized(hash)
            for n in range(TURNS):
                box.size("ab"); sized(n)
                if n == TURNS // 2: Box.size = staticmethod(len); Sized.__call__ = lambda self, n: abs(n)
                if n == TURNS * 3 // 4: box.size = id
    """,
}

BUILTINS = {"abs", "hash", "id", "len", "max", "next", "oct", "sum"}


@functools.cache
def expected_counts(source):
    """Of the program's own functions, and of BUILTINS where they call those."""
    events, generators = [], set()

    def note(frame, event, callee):
        if frame.f_code.co_filename != "<program>":
            return
        if event == "c_call" and callee.__name__ in BUILTINS:
            events.append(f"builtins.{callee.__name__}")
        elif event == "call" and frame not in generators:
            events.append(frame.f_code.co_qualname)
            if frame.f_code.co_flags & inspect.CO_GENERATOR:
                generators.add(frame)

    program = compile(source, "<program>", "exec")
    threading.setprofile(note)
    sys.setprofile(note)
    try:
        exec(program, {})
    finally:
        sys.setprofile(None)
        threading.setprofile(None)
    return collections.Counter(name for name in events if name != "<module>")


def counts_in_own_code(profile):
    functions, paths = profile._data.rows("functions"), profile._data.rows("call_paths")
    counts = collections.Counter()
    for path in paths:
        function = functions[path["function"]]
        if function["name"].removeprefix("builtins.") in BUILTINS:
            counts[function["name"]] += path["calls"] * functions[paths[path["parent"]]["function"]]["is_own"]
        elif function["is_own"] and function["name"] != "<cell>":
            counts[function["name"]] += path["calls"]
    return +counts


@pytest.mark.parametrize("magics", ["%%profile -q", "%%profile -q\n%%line_profile -q"], ids=["alone", "stacked"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_counts_agree_with_setprofile(shell, magics, name):
    source = f"import functools, threading, time\nTURNS = {TURNS}\n{textwrap.dedent(PROGRAMS[name])}main()"
    expected = expected_counts(source)
    profile = shell.profile(magics, source)
    assert max(expected.values()) > TURNS / 4
    assert counts_in_own_code(profile) == expected


def test_hot_calls_stay_with_their_lines(shell):
    body = f"""
        def leaf(n): return n
        for n in range({TURNS}):
            leaf(abs(n))
            if n % 4 == 0: leaf(abs(n))
    """
    profile = shell.profile("%%profile -q\n%%line_profile -q", body)
    names = [row["name"] for row in profile._data.rows("functions")]
    for name in ("leaf", "builtins.abs"):
        paths = [row for row in profile._data.rows("call_paths") if names[row["function"]] == name]
        assert {profile.lines[row["line_row"]].line: row["calls"] for row in paths} == {5: TURNS, 6: TURNS // 4}
