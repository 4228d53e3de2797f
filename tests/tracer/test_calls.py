"""Which functions the function view lists, and how often they were called."""

import sys

import pytest

from support.shell import calls, function

needs_monitoring = pytest.mark.skipif(sys.version_info < (3, 12), reason="3.11 reports built-in functions only")


def test_a_resumption_is_no_call(shell):
    body = """
        def numbers():
            try:
                yield 1
            except OSError:
                yield 2
        async def nap():
            await asyncio.sleep(0); await asyncio.sleep(0)
        g = numbers(); next(g); g.throw(OSError); list(g)
        await nap()
    """
    counts = calls(shell.profile("%%profile -q", body))
    assert (counts["numbers"], counts["nap"], counts["<cell>"]) == (1, 1, 1)


def test_functions_with_one_name_stay_apart(shell):
    profile = shell.profile("%%profile -q", "first, second = (lambda: 1), (lambda: 2)\nfirst(), second(), second()")
    assert sorted(row.calls for row in profile.functions if row.name == "<lambda>") == [1, 2]


def test_names_are_qualified(shell):
    body = """
        class Stack(list):
            def push(self):
                self.append(abs(-1))
        Stack().push(); bound = [].append; bound(1); time.monotonic(); dict.fromkeys('a')
    """
    profile = shell.profile("%%profile -q", body)
    expected = {"Stack.push": 1, "list.append": 2, "builtins.abs": 1, "time.monotonic": 1, "dict.fromkeys": 1}
    assert expected.items() <= calls(profile).items()
    assert (function(profile, "Stack.push").line, function(profile, "time.monotonic").file) == (3, None)


@needs_monitoring
def test_ufuncs_and_native_types_are_listed_and_wrappers_are_not(shell):
    shell.run("import functools, numpy as np\n@functools.cache\ndef cached(): pass\na = np.ones(2)")
    counts = calls(
        shell.profile("%%profile -q", "np.sqrt(a), np.sqrt(a), set(a), cached(), functools.partial(cached)()")
    )
    assert counts == {"<cell>": 1, "numpy.sqrt": 2, "builtins.set": 1, "cached": 1, "functools.partial": 1}


def test_counts_stay_exact_when_hot_and_through_exceptions_and_threads(shell):
    body = """
        def leaf(n):
            return 1 // (n % 2)
        def work():
            for n in range(20_000):
                try: leaf(abs(n))
                except ZeroDivisionError: pass
        team = [threading.Thread(target=work) for _ in range(3)]
        for each in team: each.start()
        for each in team: each.join()
    """
    counts = calls(shell.profile("%%profile -q", body))
    assert (counts["work"], counts["leaf"], counts["builtins.abs"]) == (3, 60_000, 60_000)


def test_counts_stay_exact_with_more_hot_functions_than_shortcuts(shell):
    shell.run("many = eval('[' + 'lambda: 0,\\n' * 6000 + ']')\ndef run():\n    for each in many: each(), each()")
    profile = shell.profile("%%profile -q", "for _ in range(60): run()")
    assert [row.calls for row in profile.functions if row.name == "<lambda>"] == [120] * 6000


def test_own_code_is_listed_even_when_ipython_calls_it(kernel):
    kernel.run("class Shown:\n    def __repr__(self):\n        return 'shown'")
    assert kernel.functions_listed("%%profile -q\ndisplay(Shown());") == {"<cell>", "Shown.__repr__"}


def test_a_native_call_keeps_nothing_alive(shell):
    body = "import weakref\nitems = set(); watch = weakref.ref(items); add = items.add; add(1)\ndel items, add\ngone = not watch()"
    shell.profile("%%profile -q", body)
    assert shell.names["gone"]


@pytest.mark.skipif(sys.version_info < (3, 12), reason="3.11 reports no calls of ufuncs")
@pytest.mark.skipif("t" in sys.abiflags, reason="a free-threaded Python frees a function only in a collection")
def test_a_ufunc_that_is_freed_passes_its_name_on_to_no_other(shell):
    body = """
        import numpy as np, weakref
        def first(n): pass
        def second(n): pass
        for function in [first, second] * 50:
            np.frompyfunc(function, 1, 1)(np.sqrt(1))
        watch = weakref.ref(first)
        del first
        gone = not watch()
    """
    counts = calls(shell.profile("%%profile -q", body))
    assert [count for name, count in counts.items() if "vectorized" in name] == [50, 50]
    assert counts["numpy.sqrt"] == 100
    assert shell.names["gone"]


def test_endless_kinds_of_recursion_keep_exact_counts(shell):
    body = """
        def left(n):
            return n and left(n - 1) + right(n - 1)
        def right(n):
            return n and left(n - 1) + right(n - 1)
        left(17)
    """
    profile = shell.profile("%%profile -q", body)
    assert (calls(profile)["left"], calls(profile)["right"]) == (2**17, 2**17 - 1)
    assert len(profile._data.rows("call_paths")) < 40_000
    assert function(profile, "right").total_ns <= function(profile, "left").total_ns <= profile.wall_ns


def test_running_out_of_stack(shell):
    body = "def down():\n    down()\ntry: down()\nexcept RecursionError: pass\ndef after(): pass\nafter()"
    profile = shell.profile("%%profile -q\n%%line_profile -q", body)
    rows, names = profile._data.rows("call_paths"), [row["name"] for row in profile._data.rows("functions")]
    [after] = [row for row in rows if names[row["function"]] == "after"]
    assert names[rows[after["parent"]]["function"]] == "<cell>"
