"""The commands that read saved files, and `install`."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import nbprof
from nbprof import _options
from support.client import Client

SAMPLE = Path(__file__).parents[1] / "files" / "format_1.nbprof"


def test_show_takes_a_view_and_the_style_flags(cli):
    assert "import time" in cli("show", SAMPLE).stdout
    shown = cli("show", SAMPLE, "--view", "functions", "-s", "calls", "-l", "1").stdout
    assert "fib" in shown and "import time" not in shown and "work.py" not in shown


def test_export(cli, tmp_path):
    cli("export", SAMPLE, "run.csv", "--view", "steps")
    cli("export", SAMPLE, "-o", "stacks", "--format", "folded")
    assert "fib" in cli("export", SAMPLE, "-", "--format", "text", "-s", "calls", "-l", "1").stdout
    assert (tmp_path / "run.csv").read_text().splitlines()[1] == "2,0,40000000"
    assert "time.sleep 40000000\n" in (tmp_path / "stacks").read_text()


@pytest.mark.parametrize("target", ["-", "/dev/stdout"])
def test_export_to_standard_output_adds_to_a_log(tmp_path, target):
    (tmp_path / "log").write_text("earlier\n")
    with open(tmp_path / "log", "a") as log:
        command = [sys.executable, "-m", "nbprof", "export", SAMPLE, target, "--format", "csv", "--view", "steps"]
        subprocess.run(command, stdout=log, cwd=tmp_path, check=True)
    earlier, _, first_step, _ = (tmp_path / "log").read_text().splitlines()
    assert (earlier, first_step) == ("earlier", "2,0,40000000")


def test_merge_takes_a_folder_or_all_that_is_in_it(cli, tmp_path):
    document = json.loads(SAMPLE.read_bytes())
    for rank, wall_ms in enumerate([101, 300, 120]):
        (tmp_path / f"prof_rank_{rank}.nbprof").write_text(
            json.dumps(document | {"rank": rank, "wall_ns": wall_ms * 10**6})
        )
        nbprof.load(SAMPLE).export(tmp_path / f"prof_rank_{rank}.json.gz")
    shown = cli("merge", *tmp_path.iterdir(), "-o", "all.nbprof", "-o", "all.json.gz").stdout
    assert "of 3 ranks was rank 1" in shown and all(column in shown for column in ("Min", "Mean", "Max"))
    assert shown == cli("merge", ".").stdout == cli("show", "all.nbprof").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("show cut.nbprof", "cut.nbprof: it is truncated"),
        ("merge good.nbprof cut.nbprof", "cut.nbprof: it is truncated"),
        ("diff good.nbprof cut.nbprof --fail-over 10%", "cut.nbprof: it is truncated"),
        ("diff good.nbprof good.nbprof -l 0", "from 1"),
        ("diff bare.nbprof good.nbprof --view layers", "bare.nbprof has no layers"),
        ("show missing.nbprof", "missing.nbprof: No such file"),
        ("show good.nbprof -s totl", "did you mean 'total'"),
        ("export good.nbprof", "name one file"),
        ("export good.nbprof out.xyz", "cannot tell the format"),
        ("export good.nbprof out.csv -s total", "only to html and text"),
        ("export good.nbprof out.txt --format folded -l 3", "not to the folded format"),
        ("", "required: COMMAND; see nbprof --help"),
        ("shwo", "invalid choice"),
        ("show", "nbprof show: the following arguments are required: FILE"),
        ("diff good.nbprof good.nbprof --fail-over much", "expected a percentage"),
        ("run", "name a script"),
        ("run --sortt calls s.py", "did you mean --sort?"),
        ("run missing.py", "missing.py: No such file"),
        ("run -m missing.module", "missing.module"),
        ("run good.ipynb", "not a notebook"),
        ("install --name ../up --prefix .", "only letters"),
    ],
)
def test_bad_input_gets_one_line(cli, tmp_path, arguments, message):
    shutil.copy(SAMPLE, tmp_path / "good.nbprof")
    shutil.copy(SAMPLE, tmp_path / "good.ipynb")
    (tmp_path / "bare.nbprof").write_text('{"format": 1, "views": 1}')
    (tmp_path / "cut.nbprof").write_bytes(SAMPLE.read_bytes()[:500])
    done = cli(*arguments.split(), status=2)
    [line] = done.stderr.splitlines()
    assert message in line


def test_help_has_the_commands_and_the_tables_flags(cli):
    assert {"run", "show", "export", "merge", "diff", "doctor", "install"} <= set(cli("--help").stdout.split())
    shown = cli("run", "--help").stdout
    options = [option for option in _options.TABLE.values() if option.long_flag and not option.magic_only]
    assert [option.name for option in options if option.long_flag not in shown] == []


def test_doctor_names_each_back_end(cli):
    assert {"cuda", "opencl"} <= {line.split()[0] for line in cli("doctor").stdout.splitlines()}


def test_an_installed_kernel_starts_with_this_python(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    cli("install", "--name", "Mine")
    with Client("mine", cwd=tmp_path) as client:
        assert client.evaluate("__import__('sys').executable") == sys.executable
    cli("install", "--prefix", "other", "--display-name", "Other one")
    spec = json.loads((tmp_path / "other/share/jupyter/kernels/nbprof/kernel.json").read_text())
    assert (spec["argv"][0], spec["display_name"]) == (sys.executable, "Other one")
