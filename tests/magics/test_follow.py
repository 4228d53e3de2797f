"""--follow traces all own code that runs, and nothing that is installed."""

import json
import zipfile

import pytest

from support.shell import line

EARLIER = """def first():
    return "first"
def unused():
    return "unused"
def last():
    import mine
    for n in range(3):
        mine.dump(n)
    return first()
"""


@pytest.fixture
def earlier(ipython, tmp_path):
    (tmp_path / "mine.py").write_text("import json\ndef dump(x):\n    return json.dumps(x)\n")
    ipython.run(EARLIER)


@pytest.mark.usefixtures("earlier")
def test_what_runs_is_listed_in_the_order_of_its_text(ipython):
    profile = ipython.profile("%%line_profile --follow\n%%profile", "last()")
    assert [(row.line, row.hits) for row in profile.lines[3:]] == [
        *[(1, 0), (2, 1), (5, 0), (6, 1), (7, 4), (8, 3), (9, 1)],
        *[(1, 1), (2, 1), (3, 3)],
    ]
    assert not profile.notes


@pytest.mark.usefixtures("earlier")
def test_calls_stay_under_their_line_when_rows_are_put_in_order(ipython):
    profile = ipython.profile("%%line_profile --follow\n%%profile", "last()")
    saved = json.loads(profile._data.to_json())
    [path] = [path for path in saved["call_paths"] if saved["functions"][path["function"]]["name"] == "dump"]
    assert saved["lines"][path["line_row"]]["source"].strip() == "mine.dump(n)"


@pytest.mark.usefixtures("earlier")
def test_the_default_is_the_cell_alone(ipython):
    assert len(ipython.profile("%%line_profile", "last()").lines) == 2


def test_threads_that_enter_the_same_code_at_once_are_all_counted(ipython):
    ipython.run(
        "gate = threading.Barrier(8)\ndef work():\n    return 'worked'\ndef run():\n    gate.wait()\n    work()"
    )
    body = "threads = [threading.Thread(target=run) for _ in range(8)]\n[t.start() for t in threads]\n[t.join() for t in threads]"
    assert line(ipython.profile("%%line_profile --follow", body), "worked").hits == 8


def test_a_thread_that_was_already_running(ipython):
    ipython.run("""ready, go = threading.Event(), threading.Event()
def work():
    ready.set(), go.wait()
    return "woken"
thread = threading.Thread(target=work)
thread.start(), ready.wait()""")
    profile = ipython.profile("%%line_profile --follow", "go.set(), thread.join()")
    assert (line(profile, "go.wait()").hits, line(profile, "woken").hits) == (0, 1)


def test_own_code_is_what_is_not_installed(ipython, tmp_path):
    def write(name, text=None):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text or f"def f():\n    return '{name}'\n")

    write("user/site-packages/a.py")
    write("system/dist-packages/b.py")
    write("target/c/__init__.py")
    write("target/c-1.dist-info/RECORD", "c/__init__.py,,\nc-1.dist-info/RECORD,,\n")
    write("target/c_mine.py")
    write("editable/e.py")
    write("editable/e.egg-info/PKG-INFO", "Name: e")
    for archive, name in ("own.zip", "z.py"), ("lib.egg", "y.py"):
        with zipfile.ZipFile(tmp_path / archive, "w") as file:
            file.writestr(name, f"def f():\n    return '{archive}'\n")
    entries = ["user/site-packages/", "system/dist-packages", "target", "editable", "own.zip", "lib.egg"]
    ipython.run(f"sys.path += {[f'{tmp_path}/{entry}' for entry in entries]}\nimport a, b, c, c_mine, e, y, z")
    profile = ipython.profile("%%line_profile --follow\n%%profile", "for each in a, b, c, c_mine, e, y, z: each.f()")
    own = {f"{tmp_path}/{name}" for name in ("target/c_mine.py", "editable/e.py", "own.zip/z.py")}
    assert {row.file for row in profile.lines[3:] if row.hits} == own
    saved = json.loads(profile._data.to_json())
    assert {row["file"] for row in saved["functions"] if row["name"] == "f" and row.get("is_own")} == own


def test_a_warning_is_not_shown_again_because_a_source_was_read(ipython, tmp_path):
    (tmp_path / "mine.py").write_text("def f():\n    return 1 is 1\n")
    ipython.run("import warnings\nwith warnings.catch_warnings(action='ignore'):\n    import mine")
    body = """
        with warnings.catch_warnings(record=True, action="default") as shown:
            for _ in range(2):
                warnings.warn("once")
                mine.f()
    """
    assert line(ipython.profile("%%line_profile --follow", body), "1 is 1").hits == 2
    assert ipython.value("[str(each.message) for each in shown]") == ["once"]


@pytest.mark.parametrize("flag, count", [("", 2000), (" --sample", 12_000)])
def test_reading_a_source_is_not_the_programs_time(ipython, tmp_path, flag, count):
    (tmp_path / "long.py").write_text("".join(f"def f{n}():\n    return {n}\n" for n in range(count)))
    ipython.run("import sys; sys.modules.pop('long', None); import long")
    profile = ipython.profile("%%line_profile --follow" + flag, "long.f1()")
    assert sum(row.self_ns or 0 for row in profile.lines + profile.inner_lines) < profile.overhead_ns / 2


def test_own_code_without_source_gets_a_note(ipython, tmp_path):
    ipython.run(f"exec(compile('def lost(): pass', {str(tmp_path / 'gone.py')!r}, 'exec'))")
    assert "lost ran, and was not traced" in " ".join(ipython.profile("%%line_profile --follow", "lost()").notes)
