"""The wheel, the sdist and the repository each give a kernel that runs the tour."""

import json
import re
import sys
from pathlib import Path

import pytest

from support.client import Client

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.timeout(1200)


def kernels(environment, jupyter="jupyter"):
    return json.loads(environment.run(jupyter, "kernelspec", "list", "--json", "--log-level=ERROR"))["kernelspecs"]


@pytest.mark.parametrize(("source", "ipython"), [("wheel", "7.34"), ("sdist", "8"), ("git", "9")])
def test_it_keeps_ipython_runs_the_tour_and_uninstalls(request, new_environment, source, ipython):
    environment = new_environment()
    environment.install(f"ipython=={ipython}.*", "nbclient", "numpy", "pyopencl")
    before = set(environment.run("pip", "freeze").splitlines())
    if source == "wheel":  # with no compiler on the PATH
        environment.install("--only-binary=:all:", request.getfixturevalue("wheel"), PATH=str(environment.bin))
    else:
        environment.install(f"git+{ROOT.as_uri()}" if source == "git" else request.getfixturevalue("sdist"))
    assert before < set(environment.run("pip", "freeze").splitlines())

    shown = environment.run("python", ROOT / "tools/run_notebook.py", ROOT / "notebooks/tour.ipynb")
    assert re.search(r"20,000 .* if word not in seen", shown) and re.search(r"settle +kernel from line 2", shown)
    assert Path(kernels(environment)["nbprof"]["resource_dir"]).is_relative_to(environment.folder)
    assert "Installed" in environment.run("nbprof", "install", "--sys-prefix")

    environment.run("pip", "uninstall", "--yes", "nbprof")
    assert "nbprof" not in kernels(environment)
    assert list(environment.folder.rglob("*nbprof*")) == []


def test_a_jupyter_elsewhere_starts_the_kernel_of_this_environment(new_environment, wheel, tmp_path):
    environment, jupyter = new_environment(), Path(sys.executable).with_name("jupyter")
    environment.install(wheel)
    environment.run("nbprof", "install", "--user", "--name", "myproject")
    with Client("myproject", cwd=tmp_path) as client:
        assert client.evaluate("__import__('sys').prefix") == str(environment.folder)
        assert client.run("from ipykernel.comm import Comm; made = Comm('target')").contents("comm_open")
        assert "sorted" in client.run("%profile sorted(range(9))").displays[0]["text/plain"]
    environment.run(jupyter, "kernelspec", "remove", "-y", "myproject")
    assert "myproject" not in kernels(environment, jupyter)
