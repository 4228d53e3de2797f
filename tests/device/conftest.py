import functools

import pytest

from device import doubles
from support.client import Client


@pytest.fixture(scope="session")
def built_double(tmp_path_factory):
    @functools.cache
    def build(release):
        doubles.build(folder := tmp_path_factory.mktemp(f"cuda{release}-"), release)
        return folder

    return build


@pytest.fixture(scope="module", params=[12, 13], ids="cuda{}".format)
def cuda_double(request, built_double):
    """A folder with doubles of one CUDA release's libraries, and of other profilers."""
    return built_double(request.param)


def started(folder, source):
    with Client() as kernel:
        kernel.run(doubles.setup_cell(folder) + source)
        yield kernel


def checked(kernel):
    yield kernel
    assert kernel.evaluate("variable(cuda, 'gpu_violations').value") == 0


@pytest.fixture(scope="module")
def shared_kernel(cuda_double):
    """nbprof is CUPTI's only client, so it uses V2 where there is one."""
    yield from started(cuda_double, "cuda.synchronize()")


@pytest.fixture(scope="module")
def torch_kernel(cuda_double):
    """Kineto is loaded, and is a recent one that does not subscribe."""
    yield from started(cuda_double, "kineto(); cuda.synchronize()")


@pytest.fixture(scope="module")
def subscribed_kernel(cuda_double):
    """An idle Kineto holds the only subscription."""
    source = "kineto().kineto_subscribe(); kineto().kineto_start(0); cuda.synchronize(); kineto().kineto_stop(0)"
    yield from started(cuda_double, source)


@pytest.fixture
def alone(shared_kernel):
    yield from checked(shared_kernel)


@pytest.fixture
def with_torch(torch_kernel):
    yield from checked(torch_kernel)


@pytest.fixture(params=["with callbacks", "beside Kineto"])
def gpu(request, shared_kernel, subscribed_kernel):
    yield from checked(shared_kernel if request.param == "with callbacks" else subscribed_kernel)
