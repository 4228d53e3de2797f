"""An IPython that lacks something is named, with what it lacks. Each row of the table is taken away in turn."""

import importlib
import inspect
import subprocess
import sys
from operator import attrgetter

import IPython
import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell

import nbprof
from nbprof._ipython import _internals
from support.notebook import Notebook

FEATURES = {name: each for name, each in vars(_internals).items() if isinstance(each, _internals.Feature)}
ROWS = [(name, row) for name, feature in FEATURES.items() for row in feature.internals if row.applies()]


class Without:
    """`owner`, as if it had no attribute at `path`."""

    def __init__(self, owner, path):
        self._owner, self._path = owner, path

    def __getattr__(self, name):
        if [name] == self._path:
            raise AttributeError(name)
        found = getattr(self._owner, name)
        return Without(found, self._path[1:]) if name == self._path[0] else found


def rename_in(function, name, monkeypatch):
    def renamed(names):
        return tuple(renamed(each) if isinstance(each, tuple) else "other" if each == name else each for each in names)

    function = inspect.unwrap(function)
    parts = {part: renamed(getattr(function.__code__, part)) for part in ("co_names", "co_varnames", "co_consts")}
    monkeypatch.setattr(function, "__code__", function.__code__.replace(**parts))


def test_this_ipython_lacks_nothing(shell):
    assert [_internals.complaint(feature, shell.ipython) for feature in FEATURES.values()] == [None] * len(FEATURES)


def test_each_missing_internal_is_named(shell):
    for feature, row in ROWS:
        module, _, path = row.path.partition(":")
        owner = shell.ipython if module == "shell" else importlib.import_module(f"IPython.core.{module}")
        with pytest.MonkeyPatch.context() as patch:
            if module != "shell":
                *way, last = path.split(".")
                patch.delattr(attrgetter(*way)(owner) if way else owner, last)
            lacking = Without(owner, path.split(".")) if module == "shell" else shell.ipython
            complaint = _internals.complaint(FEATURES[feature], lacking)
        assert path in complaint and f"IPython {IPython.__version__}" in complaint
        for name in (*row.takes.split(), *row.uses):
            with pytest.MonkeyPatch.context() as patch:
                rename_in(attrgetter(path)(owner), name, patch)
                complaint = _internals.complaint(FEATURES[feature], shell.ipython)
            assert path in complaint and name in complaint


def test_another_extensions_wrapper_is_no_lack(shell, monkeypatch):
    original = InteractiveShell.run_code
    monkeypatch.setattr(InteractiveShell, "run_code", lambda *given, **named: original(*given, **named))
    assert _internals.complaint(_internals.MAGICS, shell.ipython) is None


def test_the_magics_refuse_and_other_cells_run(shell, monkeypatch):
    shell.run("%unload_ext nbprof")
    rename_in(InteractiveShell.run_ast_nodes, "cell_name", monkeypatch)
    shell.run("%load_ext nbprof")
    assert "run_ast_nodes(nodelist, cell_name)" in shell.output.stderr
    for cell in ("%%profile\nran = 1", "%line_profile ran = 1"):
        with pytest.raises(UsageError, match=r"magics are turned off.*cell_name"):
            shell.run(cell)
    assert shell.run("'ran' in globals()").result is False


@pytest.mark.parametrize("header", ["%%time\n%%line_profile", "%%line_profile\n%%time"])
def test_a_changed_time_magic_stops_only_cells_with_it(shell, monkeypatch, header):
    rename_in(
        importlib.import_module("IPython.core.magics.execution").ExecutionMagics.time, "<timed exec>", monkeypatch
    )
    with pytest.raises(UsageError, match="<timed exec>"):
        shell.run(f"{header}\nran = 1")
    assert "ran" not in shell.names
    shell.run("%%line_profile\nn = 1")
    assert nbprof.last().lines[1].hits == 1


def test_our_kernel_runs_plain_cells_without_the_magics(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "from IPython.core.inputtransformer2 import TransformerManager\ndel TransformerManager.check_complete\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    with Notebook("nbprof", cwd=tmp_path) as notebook:
        assert notebook.run("6 * 7").result == "42"
        assert notebook.attempt("%%profile\nn = 1").error == "UsageError"


def test_loading_and_plain_cells_leave_the_profiler_unimported():
    script = """
import sys
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
for cell in ("%load_ext nbprof", "profile = 1", "%%time\\nprofile += 1", "%%capture\\nprofile += 1"):
    shell.run_cell(cell).raise_error()
assert shell.user_ns["profile"] == 3 and "nbprof._core" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
