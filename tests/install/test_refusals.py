"""Where nbprof cannot be installed, pip's output says why."""

import shutil
import subprocess

import pytest

PACKAGES = ["libjansson-dev", "libffi-dev", "zlib1g-dev", "libzmq3-dev", "libssl-dev", "libdw-dev"]


def test_a_source_build_names_every_package_that_it_lacks(new_environment, sdist, tmp_path):
    shown = new_environment().install(sdist, succeeds=False, PKG_CONFIG_LIBDIR=str(tmp_path), PKG_CONFIG_PATH="")
    assert f"apt-get install {' '.join(PACKAGES)}\n" in shown


@pytest.mark.parametrize(
    ("packages", "why"),
    [
        ("python=3.10", "requires a different Python"),
        ("python=3.13.*=*_cp313t", "free-threaded Python from 3.14 on"),
    ],
)
@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba, to get these Pythons from conda-forge")
def test_an_unsupported_python_is_refused(new_environment, wheel, sdist, tmp_path, packages, why):
    prefix = tmp_path / "python"
    subprocess.run(
        ["micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", *packages.split()], check=True
    )
    environment = new_environment(prefix / "bin/python")
    assert "not a supported wheel" in environment.install(wheel, succeeds=False)
    assert why in environment.install(sdist, succeeds=False)
