import subprocess
from pathlib import Path

import pytest

SUBJECT = Path(__file__).with_name("subject.c")


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Compiles a shared library as wheels are built: optimised, and without frame pointers."""
    folder = tmp_path_factory.mktemp("libraries")

    def build(name, *flags, source=SUBJECT, compiler="cc"):
        usual = ["-O2", "-D_GNU_SOURCE", "-fomit-frame-pointer", "-shared", "-fPIC", "-pthread"]
        subprocess.run([compiler, *usual, *flags, "-o", folder / name, source], check=True)
        return str(folder / name)

    return build


@pytest.fixture(scope="session")
def subject(build):
    return build("libsubject.so")


@pytest.fixture
def native(shell, subject):
    """A shell in which `lib` is subject.c."""
    shell.run(f"import ctypes, os, signal\nlib = ctypes.CDLL({subject!r})")
    return shell
