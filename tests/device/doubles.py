"""Builds the doubles of CUDA's libraries and of their other clients, and runs scripts on them."""

import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

MS = 1_000_000
ROOT = Path(__file__).parents[2]
SOURCES = Path(__file__).with_name("cuda_double")
# What cuptiGetVersion gives for the oldest and the newest release.
RELEASE_OF_MAJOR = {12: 18, 13: 130501}


def wheel_folder(part):
    spec = find_spec("nvidia")
    found = [Path(folder, part) for folder in (spec.submodule_search_locations if spec else [])]
    return next((path for path in found if path.exists()), None) or pytest.skip(
        f"nvidia/{part} is missing: install tests/device/requirements.txt"
    )


def build(folder, release):
    """`release` is a major version of CUDA, or what cuptiGetVersion gives. Building checks our record layouts."""
    release = RELEASE_OF_MAJOR.get(release, release)
    major = 12 if release < 130000 else 13
    # CUDA 12's wheels lack crt/, whose few macros are the same in 13.
    includes = ["cuda_cupti/include", "cuda_runtime/include"] * (major == 12) + ["cu13/include"]
    real = wheel_folder("cuda_cupti/lib/libcupti.so.12")
    wheel_folder("cu13/include/crt")
    compiler = [os.environ.get("CC", "cc"), "-D_GNU_SOURCE", f'-DREAL_CUPTI="{real}"', f"-DRELEASE={release}"]
    compiler += [f"-I{ROOT}", "-Wall", "-Werror", *(f"-isystem{wheel_folder(part)}" for part in includes)]
    subprocess.run([*compiler, "-fsyntax-only", SOURCES / "layouts.c"], check=True)
    for sources, name, needs in [
        ("driver.c driver_work.c", "libcuda.so.1", []),
        ("runtime.c", f"libcudart.so.{major}", ["libcuda.so.1"]),
        ("cupti.c cupti_v2.c tracing.c", f"libcupti.so.{major}", ["libcuda.so.1"]),
        ("kineto.c", "libtorch_cpu.so", ["libcuda.so.1", f"libcupti.so.{major}"]),
        ("lookup_client.c", "xla_cuda_plugin.so", []),
        ("lookup_client.c", "libproton.so", []),
    ]:
        options = ["-shared", "-fPIC", "-pthread", f"-Wl,-soname,{name},-rpath,{folder}", "-o", folder / name]
        inputs = [*(SOURCES / source for source in sources.split()), *(folder / need for need in needs)]
        subprocess.run([*compiler, *options, *inputs, "-ldl"], check=True)


def cupti_in(folder):
    [library] = folder.glob("libcupti.so.*")
    return library


def setup_cell(folder):
    """Loads the runtime alone, so that nbprof must find libcupti beside it."""
    [runtime] = folder.glob("libcudart.so.*")
    return f"""
import ctypes, nbprof
MS = {MS}
cuda = ctypes.CDLL({str(runtime)!r})
def cupti(): return ctypes.CDLL({str(cupti_in(folder))!r})
def kineto(): return ctypes.CDLL({str(folder / "libtorch_cpu.so")!r})
def variable(library, name, kind=ctypes.c_int): return kind.in_dll(library, name)
def work(function, **options):
    with nbprof.profile(quiet=True, **options) as profile:
        function()
    return f"{{[op.device_ns for op in profile.device_ops]}} {{list(profile.notes)}}"
"""


def run_script(source, **variables):
    """What the script prints, in a process of its own."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "script.py")).write_text(source)
        command = [sys.executable, script]
        return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def run_with(folder, source, **variables):
    """Runs `source` after the setup cell. It must break none of the double's rules."""
    return run_script(f"{setup_cell(folder)}{source}\nassert not variable(cuda, 'gpu_violations').value", **variables)
