"""The wheel holds all that it needs: libraries, their licences, and types."""

import re
import sys
import zipfile
from pathlib import Path

import pytest

from support.client import Client

# What every Linux has, by the manylinux policy.
ANYWHERE = re.compile(r"(ld-linux|lib(c|m|dl|rt|z|pthread|resolv|gcc_s|stdc\+\+)\.so)")
MAPPED = "sorted({line.split()[-1] for line in open('/proc/self/maps') if '.so' in line})"

PYZMQ = """
import zmq

with zmq.Context() as context, context.socket(zmq.PAIR) as server, context.socket(zmq.PAIR) as client:
    client.curve_serverkey, server.curve_secretkey = zmq.curve_keypair()
    client.curve_publickey, client.curve_secretkey = zmq.curve_keypair()
    server.curve_server = True
    client.connect(f"tcp://127.0.0.1:{server.bind_to_random_port('tcp://127.0.0.1')}")
    for number in range(100):
        client.send_json(number)
        print(server.recv_json(), flush=True)
"""


@pytest.fixture(scope="module")
def installed(new_environment, wheel):
    environment = new_environment()
    environment.install(wheel, "pyzmq")
    return environment


@pytest.fixture
def kernel(installed, tmp_path):
    installed.run("nbprof", "install", "--name", "wheel")
    with Client("wheel", cwd=tmp_path) as client:
        yield client


def test_the_modules_link_only_what_is_bundled_or_everywhere(installed):
    modules = list(installed.folder.glob("lib/*/site-packages/nbprof/**/*.so"))
    assert len(modules) == 3
    linked = [Path(path).resolve() for path in re.findall(r"=> (\S+)", installed.run("ldd", *modules))]
    assert [path for path in linked if not (path.is_relative_to(installed.folder) or ANYWHERE.match(path.name))] == []


def test_a_running_kernel_has_loaded_no_system_libzmq_or_jansson(installed, kernel):
    kernel.run("%profile sorted(range(9))")
    for name in "libzmq", "libjansson":
        [path] = [Path(path) for path in kernel.evaluate(MAPPED) if name in path]
        assert path.parent.name == "nbprof.libs" and path.is_relative_to(installed.folder)


def test_native_frames_load_the_bundled_elfutils_when_first_asked(kernel):
    kernel.run("import nbprof, math\n%profile sorted(range(9))")
    assert [path for path in kernel.evaluate(MAPPED) if "libdw" in path] == []
    assert "sin" in kernel.functions_listed("%%profile -q --native\nsum(map(math.sin, range(5_000_000)))")
    assert [Path(path).parent.name for path in kernel.evaluate(MAPPED) if "libdw" in path] == ["nbprof.libs"]


@pytest.mark.parametrize("scope", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_pyzmq_works_inside_the_kernel_with_its_own_libzmq(kernel, scope):
    kernel.run(f"import os, sys\nsys.setdlopenflags(os.RTLD_NOW | os.{scope})")
    assert kernel.run(f"%%profile -q{PYZMQ}").text().split() == list(map(str, range(100)))
    folders = [Path(path).parent.name for path in kernel.evaluate(MAPPED) if "libzmq" in path]
    assert folders == ["nbprof.libs", "pyzmq.libs"]


def test_each_bundled_library_has_its_licence(wheel):
    archive = zipfile.Path(wheel)
    [licences] = [folder / "licenses" for folder in archive.iterdir() if folder.name.endswith(".dist-info")]
    assert "the nbprof authors" in (licences / "LICENSE").read_text()
    packages = dict(re.findall(r"^(\S+): package (\S+),", (licences / "bundled/README").read_text(), re.MULTILINE))
    assert set(packages) == {"libiberty.a"} | {library.name for library in (archive / "nbprof.libs").iterdir()}
    for package in packages.values():
        text = (licences / "bundled" / package).read_text(errors="replace")
        assert "copyright" in text.lower()
        for cited in re.findall(r"common-licenses/[\w.-]*\w", text):
            assert (licences / "bundled" / cited).exists()


def test_a_type_checker_sees_the_types(installed, tmp_path):
    script = tmp_path / "user.py"
    script.write_text("import nbprof\nwith nbprof.profile() as p:\n    pass\nname: str = p.lines[0].hits\n")
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", installed.python]
    [error] = re.findall("error: .*", installed.run(*mypy, script, succeeds=False))
    assert 'expression has type "int | None"' in error
