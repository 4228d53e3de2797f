"""The wheel suits RHEL 8: auditwheel says so, and it runs on that system's glibc."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.client import Client

CELL = """%%line_profile -q --memory
import time
for _ in range(3):
    kept = bytearray(20_000_000); time.sleep(0.02)
"""


def test_auditwheel_agrees_with_the_name(wheel):
    assert "-manylinux_2_28_" in wheel.name
    shown = subprocess.check_output([sys.executable, "-m", "auditwheel", "show", wheel], text=True)
    assert int(re.search(r'consistent\s+with\s+the\s+following\s+platform\s+tag:\s+"manylinux_2_(\d+)', shown)[1]) <= 28


def test_the_bundled_libraries_name_no_folder_of_this_machine(wheel):
    with zipfile.ZipFile(wheel) as archive:
        libraries = [name for name in archive.namelist() if name.startswith("nbprof.libs/lib")]
        assert libraries and [name for name in libraries if b".venv-manylinux" in archive.read(name)] == []


def test_the_kernel_profiles_on_glibc_2_28(new_environment, wheel, tmp_path):
    """The compiler's sysroot holds a whole glibc, with a loader that can start Python."""
    tools = Path(os.environ["NBPROF_MANYLINUX"])
    [loader] = tools.glob("compiler/*/sysroot/lib64/ld-2.28.so")
    old = [str(loader), "--library-path", f"{loader.parent}:{tools}/libraries/lib"]
    if subprocess.run([*old, sys.executable, "-c", "import sqlite3"], capture_output=True).returncode:
        pytest.skip("this Python needs a newer glibc; conda-forge's does not")
    environment = new_environment()
    environment.install(wheel)
    spec = tmp_path / "data/jupyter/kernels/old/kernel.json"
    spec.parent.mkdir(parents=True)
    argv = [*old, str(environment.python), "-m", "nbprof.kernel", "-f", "{connection_file}"]
    spec.write_text(json.dumps({"argv": argv, "display_name": "old", "language": "python"}))
    with Client("old", cwd=tmp_path) as kernel:
        kernel.run("import nbprof, os")
        assert kernel.evaluate("os.confstr('CS_GNU_LIBC_VERSION')") == "glibc 2.28"
        assert kernel.evaluate("nbprof.__file__").startswith(str(environment.folder))
        kernel.run(CELL)
        row = kernel.evaluate("nbprof.last().lines[-1]")
        assert row["hits"] == 3 and row["self_ns"] >= 50_000_000 and row["retained_bytes"] >= 20_000_000
        assert "sin" in kernel.functions_listed(
            "%%profile -q --native\nimport math; sum(map(math.sin, range(5_000_000)))"
        )
