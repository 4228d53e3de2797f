"""The lazy imports of Python 3.15. A profile loads nothing that the program does not, and waits for what it does."""

import sys

import pytest

from support.client import Client
from support.shell import hits, line

pytestmark = pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports came with Python 3.15")

MODULE = """import time
time.sleep(0.3)
def double(n):
    return 2 * n
"""


@pytest.fixture(autouse=True)
def modules(tmp_path):
    (tmp_path / "slow.py").write_text(MODULE)
    (tmp_path / "front.py").write_text("lazy from slow import double\n")


@pytest.mark.parametrize("flags", ["", "--follow"])
def test_the_import_is_found_on_the_line_that_first_uses_it(ipython, flags):
    profile = ipython.profile(f"%%line_profile {flags}", "lazy import slow\nn = 1\nslow.double(n)\nslow.double(n)")
    assert [row.hits for row in profile.lines[1:5]] == [1, 1, 1, 1]
    assert line(profile, "lazy import").total_ns < profile.lines[3].total_ns >= 0.29e9
    assert profile.findings[0].cause == "import"


WAYS = [
    ("lazy import slow", "-f slow.double", "slow.double"),
    ("lazy import slow as s", "-f s.double", "s.double"),
    ("lazy import slow as s", "-m s", "s.double"),
    ("lazy from slow import double", "-f double", "double"),
    ("lazy from slow import double", "-m slow", "double"),
    ("import front", "-f front.double", "front.double"),
]


@pytest.mark.parametrize(("statement", "option", "name"), WAYS)
@pytest.mark.parametrize("is_earlier", [True, False])
def test_a_lazy_name_is_traced_from_its_first_use(ipython, statement, option, name, is_earlier):
    ipython.run(f"for name in 'slow', 's', 'double', 'front': globals().pop(name, None)\n{statement * is_earlier}")
    body = f"{'pass' if is_earlier else statement}\nwas_loaded = 'slow' in sys.modules\n{name}(1); {name}(2)"
    profile = ipython.profile(f"%%line_profile {option}", body)
    assert (ipython.value("was_loaded"), line(profile, "return 2").hits, profile.notes) == (False, 2, [])


def test_a_statement_traces_the_lazy_function_that_it_calls(shell, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "slow", raising=False)
    shell.run("lazy from slow import double\n%line_profile double(1)")
    del sys.modules["slow"]
    assert line(shell.value("nbprof.last()"), "return 2").hits == 1


def test_a_name_that_is_never_used_stays_unloaded(ipython):
    ipython.run("lazy from slow import double")
    profile = ipython.profile("%%line_profile --follow -f double", "n = 1")
    assert (ipython.value("'slow' in sys.modules"), hits(profile)) == (False, {2: 1})
    assert "double was not traced" in profile.notes[0]


def test_the_kernel_and_the_magics_work_when_every_import_is_lazy(tmp_path):
    with Client(cwd=tmp_path, env={"PYTHON_LAZY_IMPORTS": "all"}) as kernel:
        cell = kernel.run("%%profile\n%%line_profile\nimport slow\nfor n in range(3):\n    print(slow.double(n))")
        assert (cell.error, cell.text(), cell.text("stderr")) == (None, "0\n2\n4\n", "")
        shown = "import nbprof; last = nbprof.last(); [row.hits for row in last.lines[2:]], last.findings[0].cause"
        assert kernel.run(shown).result == "([1, 4, 3], 'import')"
