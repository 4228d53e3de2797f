"""NVIDIA's own builds of libcupti, each in a child process. None can start without a GPU, and none may crash."""

import ctypes
import re
import sys
from pathlib import Path

import pytest

from device.doubles import run_script, wheel_folder

# tools/cupti.sh fetches these. Any others that it has fetched are tested too.
FETCHED = Path(sys.prefix, "cupti")
VERSIONS = sorted({"12.1.105", "13.2.86", *(folder.name for folder in FETCHED.glob("*"))})
INSTALLED = {"12.newest": "cuda_cupti/lib", "13.newest": "cu13/lib"}

pytestmark = pytest.mark.parametrize("version", [*VERSIONS, *INSTALLED])


@pytest.fixture
def library(version):
    folder = wheel_folder(INSTALLED[version]) if version in INSTALLED else FETCHED / version
    return next(folder.glob("libcupti.so.*"), None) or pytest.skip(f"run ./dev cupti to fetch CUPTI {version}")


def attempts(library, driver="", work="pass"):
    """What the doctor says, then a profile's notes, then the error of one that asks for CUDA."""
    source = f"""import ctypes, nbprof
from nbprof._cli._doctor import report
{driver}
settings = {{"cupti_path": {str(library)!r}}}
with nbprof.profile(quiet=True, advanced_configuration=settings) as profile:
    {work}
print(report(settings["cupti_path"]).splitlines()[0])
print(profile.notes)
try:
    with nbprof.profile(quiet=True, device="cuda", advanced_configuration=settings):
        print("it started")
except OSError as error:
    print(error)"""
    return run_script(source).splitlines()


def test_with_no_driver(library):
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        doctor, said, refusal = attempts(library, f"ctypes.CDLL({str(library)!r})")
    else:
        pytest.skip("this machine has an NVIDIA driver")
    assert "cannot start: there is no NVIDIA driver" in doctor and said == "[]" and "no NVIDIA driver" in refusal


def with_double(cuda_double, library, driver_version):
    driver = f"""cuda = ctypes.CDLL({str(cuda_double / "libcudart.so.13")!r})
ctypes.c_int.in_dll(cuda, "gpu_driver_version").value = {driver_version}"""
    doctor, said, refusal = attempts(library, driver, "cuda.fill(1)")
    assert "cannot start" in doctor and "CUDA work was not measured" in said and "cannot start" in refusal
    return doctor, said, refusal


@pytest.mark.parametrize("cuda_double", [13], indirect=True)
def test_with_a_driver_that_is_too_old(cuda_double, library, version):
    answers = with_double(cuda_double, library, 11080 if version < "13" else 12040)
    assert all(re.search(f"driver is too old: .* needs CUDA {version[:2]}", answer) for answer in answers)


@pytest.mark.parametrize("cuda_double", [13], indirect=True)
def test_with_a_driver_that_it_cannot_use(cuda_double, library, version):
    answers = with_double(cuda_double, library, 13050)
    reason = "cuptiSubscribe failed" if version < "13.2" else "would crash" if version < "13.3" else "does not start"
    assert all(reason in answer for answer in answers)
    if version < "13.2" and version in VERSIONS:
        assert re.search(rf"\(driver for CUDA 13\.5, CUPTI (12\.0 or )?{version[:4]}", answers[0])
