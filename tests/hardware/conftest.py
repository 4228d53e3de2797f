"""Tests for real devices. Each assumes a new process, which `run` gives it, and imports its library only when it runs."""

import importlib.util
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from measuring import Work

SIZE = 8192


@pytest.fixture
def nvidia_gpu():
    """Asks the system and not nbprof, so that a GPU on which CUDA cannot start is a failure."""
    listed = shutil.which("nvidia-smi") and subprocess.run(["nvidia-smi", "-L"], capture_output=True).stdout
    if not (Path("/dev/nvidiactl").exists() or (listed and listed.startswith(b"GPU "))):
        pytest.skip("there is no NVIDIA GPU")


@pytest.fixture
def library(nvidia_gpu):
    """Imports a library. One that is missing skips the test, and one that is broken fails it."""

    def load(name):
        if not importlib.util.find_spec(name):
            pytest.skip(f"{name} is not installed")
        return importlib.import_module(name)

    return load


@pytest.fixture
def record(record_property):
    """Puts nbprof's time and the device's own in the table that `run` prints."""
    return lambda our_ns, own_ns, label="": record_property("times", json.dumps([label, our_ns, own_ns]))


@pytest.fixture
def assert_agrees(record):
    def check(measured):
        record(measured.our_ns, measured.events_ns)
        assert measured.agrees, (measured, measured.profile.notes, measured.profile.device_ops)

    return check


@pytest.fixture
def assert_measured(assert_agrees):
    """In two profiles, since CUPTI has faults that only a process's second one shows."""

    def check(work):
        for _ in range(2):
            measured = work.profile()
            assert_agrees(measured)
            assert not any(op.name.startswith("_Z") for op in measured.profile.device_ops)

    return check


@pytest.fixture
def torch(library):
    torch = library("torch")
    if not torch.version.cuda:
        pytest.skip("torch was built without CUDA")
    return torch


@pytest.fixture
def matrix(torch):
    return torch.randn(SIZE, SIZE, device="cuda")


@pytest.fixture
def work_on_torch(torch):
    return lambda launch: Work(launch, lambda _: torch.cuda.synchronize())


@pytest.fixture
def torch_work(work_on_torch, matrix):
    return work_on_torch(lambda: matrix @ matrix)


@pytest.fixture
def triton_work(library, torch, work_on_torch):
    library("triton")
    from triton_kernel import decay

    values = torch.zeros(1 << 24, device="cuda")
    return work_on_torch(lambda: decay[(len(values) // 1024,)](values, 10_000, BLOCK=1024))


@pytest.fixture
def jax(library):
    jax = library("jax")
    library("jax_plugins")
    jax.config.update("jax_platforms", "cuda")  # never the CPU in its stead
    jax.config.update("jax_default_matmul_precision", "highest")  # for kernels that are long
    return jax


@pytest.fixture
def jax_work(jax):
    square, matrix = jax.jit(lambda x: x @ x), jax.numpy.ones((SIZE, SIZE))
    return Work(lambda: square(matrix), jax.block_until_ready)
