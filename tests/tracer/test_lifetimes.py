"""The function view keeps nothing alive, and an address that is used again gives no wrong row."""

import os
import sys

import pytest

from support.shell import calls, function


@pytest.mark.parametrize("turns", [1, 30_000], ids=["timed", "hot"])
def test_dropped_code_is_freed_with_its_constants_and_globals(shell, turns):
    body = f"""
        import gc, weakref
        class Held: pass
        names, constant = {{"held": Held()}}, Held()
        exec("def leaf(): pass\\ndef loop():\\n    for _ in range({turns}): leaf()", names)
        loop = names["loop"]
        loop.__code__ = loop.__code__.replace(co_consts=(*loop.__code__.co_consts, constant))
        loop()
        watches = [weakref.ref(each) for each in (loop.__code__, names["leaf"].__code__, constant, names["held"])]
        del loop, names, constant
        gc.collect()
        alive = [watch() for watch in watches]
    """
    counts = calls(shell.profile("%%profile -q", body))
    assert shell.names["alive"] == [None] * 4
    assert (counts["loop"], counts["leaf"]) == (1, turns)


def test_code_with_one_name_file_and_line_is_one_row(shell):
    profile = shell.profile("%%profile -q", "for n in range(500):\n    eval(f'sum(k for k in [{n}])')")
    assert (function(profile, "<module>").calls, function(profile, "<genexpr>").calls) == (500, 500)
    assert len(profile._data.rows("call_paths")) < 10


def test_two_generator_expressions_on_a_line_stay_apart(shell):
    profile = shell.profile("%%profile -q", "sum(sum(k for k in range(n)) for n in range(3))")
    assert sorted(row.calls for row in profile.functions if row.name.endswith("<genexpr>")) == [1, 3]


@pytest.mark.skipif("NBPROF_SANITIZED" in os.environ, reason="the sanitizer does not reuse a freed address soon")
def test_code_at_a_freed_address_gets_its_own_row(shell):
    shell.run("""
import types
def template(): yield
addresses = []
def run(name):
    code = template.__code__.replace(co_qualname=name)
    addresses.append(id(code))
    made = types.FunctionType(code, {})
    for _ in range(300): list(made())
""")
    counts = calls(shell.profile("%%profile -q", "for n in range(90): run(f'made_{n % 3}')"))
    assert len(set(shell.names["addresses"])) < 30
    assert [counts[f"made_{n}"] for n in range(3)] == [9000] * 3


def test_code_is_freed_quietly_at_the_recursion_limit(shell):
    body = """
        made = [compile("0", "made", "eval") for _ in range(20)]
        for code in made: eval(code)
        def down():
            try: down()
            except RecursionError: del made[:]
        down()
    """
    assert calls(shell.profile("%%profile -q", body))["<module>"] == 20
    assert not shell.output.stderr


@pytest.mark.skipif(sys.version_info < (3, 12), reason="3.11 reports built-in functions only")
def test_a_native_callable_that_its_module_drops_is_freed(shell):
    body = """
        import ctypes, gc, weakref
        absolute = ctypes.CDLL(None)["abs"]
        absolute.__name__, absolute.__module__ = "absolute", __name__
        absolute(-1), absolute(-2)
        watch = weakref.ref(absolute)
        del absolute
        gc.collect()
        gone = not watch()
    """
    assert calls(shell.profile("%%profile -q", body))["__main__.absolute"] == 2
    assert shell.names["gone"]
