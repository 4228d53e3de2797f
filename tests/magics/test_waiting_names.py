"""-f and -m import nothing and run nothing of the program's. They wait for it."""

import pytest

from support.shell import line

CORE = """import os
MODE = os.environ.get("NBPROF_TEST_MODE", "default")
def mode():
    return MODE
class Model:
    def fit(self):
        return "fitted"
mode()
"""
SETS_UP = "import os\nos.environ['NBPROF_TEST_MODE'] = 'chosen'\n{}\ndel os.environ['NBPROF_TEST_MODE']"


@pytest.fixture(autouse=True)
def package(tmp_path):
    (tmp_path / "tool").mkdir()
    (tmp_path / "tool/__init__.py").write_text("from tool.core import Model\n")
    (tmp_path / "tool/core.py").write_text(CORE)


@pytest.mark.parametrize(
    ("option", "statements"),
    [
        ("-f tool.core.mode", "import tool.core; got = tool.core.mode()"),
        ("-f c.mode", "import tool.core as c; got = c.mode()"),
        ("-f now", "from tool.core import (\n    mode as now,\n)\ngot = now()"),
        ("-m tool.core", "got = __import__('tool').core.mode()"),
        ("-m core", "from tool import core; got = core.mode()"),
    ],
)
def test_a_module_is_traced_from_the_cells_own_import(ipython, option, statements):
    profile = ipython.profile(f"%%line_profile {option}", SETS_UP.format(statements))
    assert (ipython.value("got"), line(profile, "return MODE").hits, profile.notes) == ("chosen", 2, [])


@pytest.mark.parametrize("option", ["-f tool.core.mode", "-m tool.core", "-m tool"])
def test_sampling_waits_too(ipython, tmp_path, option):
    module = "__init__" if option == "-m tool" else "core"
    (tmp_path / f"tool/{module}.py").write_text(CORE.replace("    return MODE", "    __import__('time').sleep(0.1)"))
    profile = ipython.profile(f"%%line_profile --sample {option}", "import tool")
    assert line(profile, "sleep(0.1)").self_ns > 0


@pytest.mark.parametrize("name", ["tool.Model", "tool.Model.fit", "model.fit", "models['a'].fit"])
def test_a_name_that_leads_there_later(ipython, name):
    body = "import tool\nmodel = tool.Model()\nmodels = {'a': model}\nmodel.fit()"
    assert line(ipython.profile(f"%%line_profile -f {name}", body), "fitted").hits == 1


def test_a_function_that_is_imported_and_never_called_has_zero_hits(ipython):
    assert line(ipython.profile("%%line_profile -f tool.Model.fit", "import tool"), "fitted").hits == 0


def test_a_function_that_ran_before_its_name_was_bound_has_no_count(ipython):
    profile = ipython.profile("%%line_profile -f alias", "import tool\nalias = tool.core.mode\nalias()")
    assert line(profile, "return MODE").hits is None
    assert "before its name was defined" in " ".join(profile.notes)


def test_a_folder_that_the_cell_adds_to_the_path(ipython, tmp_path):
    body = f"sys.path.append({str(tmp_path / 'tool')!r})\nimport core"
    assert line(ipython.profile("%%line_profile -f core.mode", body), "return MODE").hits == 1


@pytest.mark.parametrize("option", ["-f tool.core.mode", "-m tool"])
def test_a_name_that_never_appears_is_noted_and_not_imported(ipython, option):
    [note] = ipython.profile(f"%%line_profile {option}", "pass").notes
    assert option[3:] in note and "nothing of that name appeared" in note
    assert not ipython.value("'tool' in sys.modules")


@pytest.mark.parametrize(
    "option", ["-f nowhere", "-f nowhere.at_all", "-m nowhere", "-f os.nowhere", "-m importlib.nowhere"]
)
def test_a_name_that_cannot_appear_is_refused(ipython, option):
    assert "nowhere" in ipython.refusal(f"%%line_profile {option}\nimport importlib, os\nran = True")
    assert not ipython.value("'ran' in globals()")


def test_the_import_system_is_left_alone(ipython):
    state = "(list(sys.meta_path), list(sys.path_hooks), __import__)"
    ipython.run(f"before = {state}")
    ipython.profile("%%line_profile -m tool.core", f"same = before == {state}\nimport tool")
    assert ipython.value("[same, type(tool.core.__loader__).__name__]") == [True, "SourceFileLoader"]


@pytest.mark.parametrize("name", ["holder.by_property.fit", "holder.by_getattr.fit"])
def test_no_property_runs_ahead_of_the_cell(ipython, name):
    ipython.run("""import tool
asked = []
class Holder:
    by_property = property(lambda self: self.by_getattr)
    def __getattr__(self, name):
        asked.append(name)
        return tool.Model()
holder = Holder()""")
    profile = ipython.profile(f"%%line_profile -f {name}", f"early = len(asked)\n{name}()")
    assert (ipython.value("[early, len(asked)]"), line(profile, "fitted").hits) == ([0, 1], 1)


def test_a_lazy_module_is_not_woken(ipython):
    ipython.run("""import importlib.util as util
spec = util.find_spec("tool")
spec.loader = util.LazyLoader(spec.loader)
tool = sys.modules["tool"] = util.module_from_spec(spec)
spec.loader.exec_module(tool)""")
    profile = ipython.profile(
        "%%line_profile -f tool.Model.fit", "early = 'tool.core' in sys.modules\ntool.Model().fit()"
    )
    assert (ipython.value("early"), line(profile, "fitted").hits) == (False, 1)


@pytest.mark.parametrize("magic", ["%profile", "%line_profile"])
def test_a_line_magic_shows_a_functions_locals_to_nested_scopes(ipython, magic):
    ipython.run(f"""
def bump():
    global offset
    offset += 1
def scaled(xs, k=3):
    got = {magic} -q bump(); n = 2; [sum(x * k for x in xs), (lambda: k * n)(), [k + offset for _ in "a"]]
    return got
offset = 0
result = scaled([1, 2])""")
    assert ipython.value("result") == [9, 6, [4]]
    assert not ipython.value("'k' in globals() or 'n' in globals()")
    assert magic == "%profile" or ipython.value("nbprof.last().lines[0].hits") == 1
