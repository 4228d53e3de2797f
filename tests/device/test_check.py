"""`nbprof doctor --check`, on whatever OpenCL device there is, and on the double of a machine with two GPUs."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from device.doubles import cupti_in

CUDA_WORK = ["graph", "kernel", "copy", "fill", "graph again"]


def check(*arguments, status, prelude="", cwd=None, **variables):
    program = f"import sys\nfrom nbprof._cli import _check, main\n{prelude}\nsys.exit(main())"
    command = [sys.executable, "-P", "-c", program, "doctor", "--check", *arguments]
    done = subprocess.run(command, env=os.environ | variables, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def rows(output, verdict):
    """The work, nbprof's milliseconds and the device's own."""
    pattern = rf"^  (\w[\w ]*?) +([\d.]+) ms +([\d.]+) ms +\S+%  {verdict}$"
    return [(work, float(ours), float(own)) for work, ours, own in re.findall(pattern, output, re.MULTILINE)]


def names(output, verdict):
    return [work for work, _, _ in rows(output, verdict)]


@pytest.fixture
def check_cuda(cuda_double):
    cupti = cupti_in(cuda_double)
    return lambda **more: check("cuda", "--set", f"cupti_path={cupti}", LD_LIBRARY_PATH=str(cuda_double), **more)


one_version = pytest.mark.parametrize("cuda_double", [13], indirect=True)


def test_opencl_on_any_rank_and_in_any_folder(tmp_path):
    (tmp_path / "json.py").write_text("raise SystemExit('a file of the user was imported')")
    output = check("opencl", status=0, cwd=tmp_path, RANK="1", WORLD_SIZE="2")
    assert names(output, "ok")[:4] == ["kernel", "copy", "fill", "kernel again"]
    assert all(ours == own > 0 for _, ours, own in rows(output, "ok"))
    assert "opencl passed" in output and "cuda" not in output


def test_a_back_end_that_cannot_start_fails_only_if_it_was_named(tmp_path):
    no_cuda = ["--set", "cupti_path=absent.so"]
    assert "cuda cannot start: " in check("cuda", *no_cuda, status=1)
    assert re.search("(?s)cuda cannot start.*opencl passed", check(*no_cuda, status=0))
    assert check(*no_cuda, status=0, OCL_ICD_VENDORS=str(tmp_path)).endswith("Nothing was checked.\n")
    check("vulkan", status=2)


# 130001 is the CUPTI of torch 2.11, which ties a graph to the wrong launch in a second profile.
@pytest.mark.parametrize("cuda_double", [12, 130001, 13], indirect=True)
def test_cuda_on_each_gpu_though_the_host_is_slow_to_launch(check_cuda):
    output = check_cuda(status=0, GPU_LAUNCH_DELAY_MS="5")
    assert re.findall("^On (.*):", output, re.MULTILINE) == ["Double A (cuda:0)", "Double B (cuda:1)"]
    assert [(work, ours) for work, ours, _ in rows(output, "ok")] == 2 * list(
        zip(CUDA_WORK, [40, 40, 1.79, 1.79, 40], strict=True)
    )


@one_version
@pytest.mark.parametrize(("percent", "status", "verdict"), [("4", 0, "ok"), ("6", 1, "wrong"), ("-6", 1, "wrong")])
def test_the_limit_is_five_percent(check_cuda, percent, status, verdict):
    assert names(check_cuda(status=status, GPU_EVENT_PERCENT=percent), verdict) == 2 * CUDA_WORK


@one_version
def test_a_late_launch_is_tried_again_but_never_excused(check_cuda):
    output = check_cuda(status=1, GPU_LAUNCH_DELAY_MS="120")
    assert names(output, "the host launched it late").count("copy") == 4
    assert names(output, "wrong") == ["copy", "copy"]


@one_version
@pytest.mark.parametrize(
    ("fault", "prelude", "reason"),
    [
        ("fails", "", "cuMemAlloc_v2 reports"),
        ("crashes", "", "the check crashed (Segmentation fault)"),
        ("hangs", "_check.TIME_LIMIT_SECONDS = 1", "the check had not ended after 1 s"),
    ],
)
def test_a_fault_in_the_driver_is_reported(check_cuda, fault, prelude, reason):
    assert f"cuda failed: {reason}" in check_cuda(status=1, prelude=prelude, GPU_ALLOCATION=fault)


@one_version
@pytest.mark.skipif(not shutil.which("ptxas"), reason="needs ptxas, from the CUDA toolkit")
def test_the_kernel_compiles(check_cuda, tmp_path):
    check_cuda(status=1, GPU_PTX_FILE=str(tmp_path / "spin.ptx"), GPU_ALLOCATION="fails")
    for gpu in "sm_75", "sm_90":
        subprocess.run(["ptxas", "--warning-as-error", f"--gpu-name={gpu}", "spin.ptx"], cwd=tmp_path, check=True)
