"""The line view traces the current cell, and other code only when asked."""

import os
import sys
import time

import IPython
import pytest

from support.remote import Remote
from support.shell import hits, line

LIBRARY = """import functools

def helper(n):
    return n + 1

class Meter:
    @property
    def reading(self):
        return helper(1)

    @staticmethod
    @functools.cache
    def limit():
        return 99
"""


@pytest.fixture
def library(tmp_path):
    (tmp_path / "meters.py").write_text(LIBRARY)
    return tmp_path / "meters.py"


def test_a_twin_from_an_earlier_run_is_not_traced(shell):
    body = "def work():\n    return 1\nold = globals().setdefault('first', work)\nold()"
    assert hits(shell.profile("%%line_profile", body)) == {2: 1, 3: 1, 4: 1, 5: 1}
    assert hits(shell.profile("%%line_profile", body)) == {2: 1, 4: 1, 5: 1}


def test_f_adds_just_that_function_after_the_cell(ipython):
    ipython.run("before = 0\ndef earlier(n):\n    while n:\n        n -= 1\nafter = 0")
    profile = ipython.profile("%%line_profile -f earlier", "earlier(4)")
    assert [(row.line, row.source, row.hits) for row in profile.lines] == [
        (1, "%%line_profile -f earlier", 0),
        (2, "earlier(4)", 1),
        (2, "def earlier(n):", 0),
        (3, "    while n:", 5),
        (4, "        n -= 1", 4),
    ]


def test_f_may_name_a_function_of_the_cell_itself(ipython):
    assert hits(ipython.profile("%%line_profile -f later", "def later():\n    return 1\nlater()")) == {2: 1, 3: 1, 4: 1}


@pytest.mark.usefixtures("library")
def test_f_takes_a_class_that_the_cell_has_yet_to_import(ipython):
    profile = ipython.profile(
        "%%line_profile -f meters.Meter", "import meters\nmeters.Meter().reading, meters.Meter.limit()"
    )
    assert (line(profile, "helper(1)").hits, line(profile, "99").hits) == (1, 1)
    assert not [row for row in profile.lines if "n + 1" in row.source]


def test_m_adds_a_whole_module(ipython, library):
    profile = ipython.profile("%%line_profile -m meters", "import meters\nmeters.Meter().reading")
    rows = [row for row in profile.lines if row.file == str(library)]
    assert [row.source for row in rows] == LIBRARY.splitlines()
    assert {row.line: row.hits for row in rows if row.hits} == {1: 1, 3: 1, 4: 1, 6: 1, 8: 1, 9: 1, 13: 1}
    assert line(profile, "helper(1)").total_ns >= line(profile, "n + 1").total_ns


@pytest.mark.parametrize("option", ["-f meters.helper", "-m meters"])
def test_a_function_that_an_edit_has_only_moved_is_traced_where_it_now_stands(ipython, library, option):
    ipython.run("import meters")
    library.write_text("# moved\n" * 20 + LIBRARY)
    row = line(ipython.profile(f"%%line_profile {option}", "meters.helper(1)"), "n + 1")
    assert (row.line, row.hits) == (24, 1)


def test_an_edit_inside_the_function_is_refused_too(ipython, library):
    ipython.run("import meters")
    library.write_text(LIBRARY.replace("    return n + 1", "    n += 1\n    return n"))
    for option in ("-f meters.helper", "-m meters"):
        assert "changed" in ipython.refusal(f"%%line_profile {option}\n1")


@pytest.mark.parametrize("option", ["-f meters.helper", "-m meters"])
def test_a_reloaded_module_shows_its_new_source(ipython, library, option):
    ipython.profile(f"%%line_profile {option}", "import importlib, meters\nold = meters.helper")
    library.write_text(LIBRARY.replace("    return n + 1", "    n += 100\n    return n"))
    ipython.run("importlib.reload(meters)")
    assert line(ipython.profile(f"%%line_profile {option}", "meters.helper(1), old(1)"), "n += 100").hits == 1


FAMILY = """
def plain_decorator(function):
    def wrapper():
        return function()
    return wrapper
class Base:
    def __init__(self):
        self.made = True
    def fit(self):
        return "fitted"
class Child(Base):
    pass
@plain_decorator
def decorated():
    return "inside"
"""


@pytest.mark.parametrize(
    ("statement", "text"),
    [
        ("Child()", "self.made"),
        ("Child().fit()", "fitted"),
        ("-f Child Child().fit()", "fitted"),
        ("decorated()", "inside"),
    ],
)
def test_what_a_statement_names_is_found(ipython, statement, text):
    ipython.run(FAMILY)
    assert line(ipython.profile(f"%line_profile {statement}", ""), text).hits == 1


def test_a_called_function_without_source_gets_a_note(ipython):
    ipython.run("exec('def made_up(): return 1')")
    assert "made_up was not traced" in " ".join(ipython.profile("%line_profile made_up()", "").notes)


def test_a_method_of_the_cell_does_not_hide_its_namesake_from_f(ipython):
    ipython.run("def fit():\n    return 'outer'")
    profile = ipython.profile("%%line_profile -f fit", "class Model:\n    def fit(self):\n        pass\nfit()")
    assert line(profile, "outer").hits == 1


def test_a_method_of_the_cell_does_not_hide_a_module_of_its_name(ipython):
    body = "import random\nclass Deck:\n    def random(self): pass\nrandom.shuffle([1, 2])"
    assert line(ipython.profile("%%line_profile -f random.shuffle", body), "x[i], x[j] =").hits == 1


@pytest.mark.parametrize(("module", "call"), [("textwrap", "dedent(' a')"), ("posixpath", "isabs('/')")])
def test_m_traces_a_module_that_was_loaded_at_the_start(ipython, module, call):
    ipython.run(f"import {module}")
    profile = ipython.profile(f"%%line_profile -q -m {module}", f"{module}.{call}")
    assert any(row.hits for row in profile.lines if row.file.endswith(f"{module}.py"))


def test_m_finds_functions_that_no_name_leads_to_in_each_profile(ipython, tmp_path):
    (tmp_path / "table.py").write_text("def _():\n    return 'kept'\nHANDLERS = [_]\ndel _\n")
    ipython.run("import gc, table\ngc.freeze()")
    counts = [line(ipython.profile("%%line_profile -m table", "table.HANDLERS[0]()"), "kept").hits for _ in "12"]
    ipython.run("gc.unfreeze()")
    assert counts == [1, 1]


def test_code_that_one_profile_passed_over_is_found_by_the_next(ipython):
    ipython.run("def earlier():\n    return 'found'")
    ipython.profile("%%line_profile -m colorsys", "earlier()")
    assert line(ipython.profile("%%line_profile --follow", "earlier()"), "found").hits == 1


BODY = "def f(x: int):\n    return x + 41\n"
DECORATED = {
    "singledispatch": f"@functools.singledispatch\ndef g(x):\n    pass\n@g.register\n{BODY}f = g",
    "singledispatchmethod": "class K:\n    @functools.singledispatchmethod\n    def g(self, x):\n        pass\n"
    "    @g.register\n    def _(self, x: int):\n        return x + 41\nf = K\ncall = lambda x: K().g(x)",
    "class": "class D:\n    def __init__(self, g):\n        self.g = g\n"
    f"    def __call__(self, x):\n        return self.g(x)\n@D\n@D\n{BODY}",
    "slots": "class D:\n    __slots__ = ['g']\n    def __init__(self, g):\n        self.g = g\n"
    f"    def __call__(self, x):\n        return self.g(x)\n@D\n{BODY}",
    "of a class": "def made(kind):\n    return lambda x: kind(x)\n"
    "@made\nclass f:\n    def __init__(self, x):\n        self.y = x + 41",
}


@pytest.mark.parametrize("kind", DECORATED)
def test_f_reaches_what_was_decorated(ipython, kind):
    ipython.run(f"import functools\ncall = lambda x: f(x)\n{DECORATED[kind]}")
    assert line(ipython.profile("%%line_profile -f f", "call(1)"), "x + 41").hits == 1


EDITED = """import math


def edited(n):
    total = math.floor(n)
    return total + {}


class Shape:
    def area(self):
        return math.floor({})

    def untouched(self):
        return "same"
"""


needs_autoreload = pytest.mark.skipif(
    IPython.version_info < (8,) and sys.version_info >= (3, 12), reason="this autoreload needs the module imp"
)


@needs_autoreload
@pytest.mark.parametrize("options", ["-f mine.edited -f mine.Shape", "-m mine", "--follow"])
def test_an_edit_under_autoreload(kernel, tmp_path, options):
    ipython, module = Remote(kernel, tmp_path), tmp_path / "mine.py"
    module.write_text(EDITED.format(1, 1))
    ipython.run("%load_ext autoreload\n%autoreload 2\nimport mine")
    body = "mine.edited(1), mine.Shape().area(), mine.Shape().untouched()"
    ipython.profile(f"%%line_profile {options}", body)
    module.write_text(EDITED.format("(\n        200)  # two lines\n", "300"))
    os.utime(module, (time.time() + 5,) * 2)
    profile = ipython.profile(f"%%line_profile {options}", body)
    assert {row.line: row.hits for row in profile.lines if row.file == str(module) and row.hits} == {
        5: 1,
        6: 1,
        13: 1,
        16: 1,
    }
    assert not [note for note in profile.notes if "traced" in note or "replaced" in note]


@needs_autoreload
def test_sampled_lines_follow_an_edit_under_autoreload(kernel, tmp_path):
    ipython, module = Remote(kernel, tmp_path), tmp_path / "mine.py"
    module.write_text("def wait():\n    pass\n")
    ipython.run("%load_ext autoreload\n%autoreload 2\nimport mine")
    ipython.run("mine.wait()")
    module.write_text("def wait():\n    # a comment\n    __import__('time').sleep(0.2)\n")
    os.utime(module, (time.time() + 5,) * 2)
    slowest = max(ipython.profile("%%line_profile", "mine.wait()").inner_lines, key=lambda row: row.self_ns)
    assert slowest.line == 3 and "sleep" in slowest.source
