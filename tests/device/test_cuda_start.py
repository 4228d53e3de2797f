"""When CUPTI is attached, which libcupti that is, and what `nbprof doctor` says of it."""

import shutil

import pytest

from device.doubles import cupti_in, run_script, run_with, wheel_folder

LOADED = "sorted({line.split()[-1] for line in open('/proc/self/maps') if '/libcupti.so' in line and 'site-packages' not in line})"


def test_cuda_that_is_loaded_inside_the_profile(cuda_double):
    [runtime] = cuda_double.glob("libcudart.so.*")
    printed = run_script(
        f"""import ctypes, nbprof, sys
with nbprof.line_profile(quiet=True) as profile:
    ctypes.CDLL({str(runtime)!r}).launch(b"first", 1234)
print([(op.line, op.device_ns) for op in profile.device_ops], profile.notes, "IPython" in sys.modules)""",
    )
    assert printed == "[(3, 1234)] [] False\n"


def test_a_child_forked_during_a_profile_can_have_its_own(cuda_double):
    source = """import os
with nbprof.profile(quiet=True):
    if not os.fork():
        with nbprof.profile(quiet=True) as own:
            cuda.fill(5)
        print([op.device_ns for op in own.device_ops], own.notes, flush=True)
        os._exit(0)
    os.wait()"""
    assert run_with(cuda_double, source) == "[5] []\n"


def test_a_cell_that_uses_no_gpu_loads_no_cupti_and_leaves_the_driver_uninitialised(cuda_double):
    source = f"""
with nbprof.line_profile(quiet=True) as profile:
    cuda.cuInit, cuda.cuGetProcAddress_v2
print({{row.device_ns for row in profile.lines}}, profile.notes, cuda.cuDeviceGetCount(ctypes.byref(ctypes.c_int())), {LOADED})"""
    assert run_with(cuda_double, source) == "{None} [] 3 []\n"


def test_importing_torch_attaches_nothing(cuda_double):
    source = """
print(work(kineto), work(lambda: None), variable(cupti(), "cupti_sessions").value)
print(work(lambda: cuda.fill(5)), variable(cupti(), "cupti_sessions").value)"""
    assert run_with(cuda_double, source) == "[] [] [] [] 0\n[5] [] 1\n"


@pytest.mark.parametrize(
    ("before", "inside"),
    [
        ("", "cuda.synchronize()"),
        ("", "cuda.cuInit(0)"),
        ("", "cuda.initialise_through_import()"),
        ("", "thread = __import__('threading').Thread(target=cuda.synchronize); thread.start(); thread.join()"),
        ("work(lambda: cuda.cuInit)", "cuda.cuInit(0)"),
        ("cuda.cuInit(0)", "pass"),
        ("cuda.synchronize()", "pass"),
    ],
    ids=["cuGetProcAddress", "dlsym", "import", "thread", "earlier profile", "initialised", "earlier context"],
)
def test_the_first_launch_is_measured_however_cuda_was_initialised(cuda_double, before, inside):
    source = f"{before}\ndef cell():\n    {inside}\n    cuda.launch_without_runtime(b'first', 7)\nprint(work(cell))"
    assert run_with(cuda_double, source) == "[7] []\n"


@pytest.mark.parametrize("cuda_double", [12], indirect=True)
def test_an_initialisation_that_was_not_seen_is_said(cuda_double):
    source = """init = cuda.cuInit
print(work(lambda: (init(0), cuda.launch_without_runtime(b"first", 7))), work(lambda: cuda.fill(8)))"""
    printed = run_with(cuda_double, source)
    assert printed.startswith("[] ['CUDA work was not measured: CUDA was initialised in a way") and "[8] []" in printed


def test_nvidia_s_runtime_is_seen_to_initialise_the_driver(cuda_double):
    folder = "cu13" if cupti_in(cuda_double).suffix == ".13" else "cuda_runtime"
    [real] = wheel_folder(f"{folder}/lib").glob("libcudart.so.*")
    source = f"""cupti()
real = ctypes.CDLL({str(real)!r})
print(work(lambda: (real.cudaGetDeviceCount(ctypes.byref(ctypes.c_int())), cuda.launch_without_runtime(b"first", 7))))"""
    assert run_with(cuda_double, source) == "[7] []\n"


def copy_of(cuda_double, folder, pattern):
    folder.mkdir(parents=True)
    [library] = cuda_double.glob(pattern)
    return shutil.copy(library, folder)


def test_the_one_libcupti_is_that_of_pip_s_target_folder(cuda_double, tmp_path):
    """The runtime has no libcupti beside it, and this environment and the toolkit have others."""
    runtime = copy_of(cuda_double, tmp_path / "runtime", "libcudart.so.*")
    copy_of(cuda_double, tmp_path / "toolkit/lib64", "libcupti.so.*")
    wheel = "cu13" if cupti_in(cuda_double).suffix == ".13" else "cuda_cupti"
    installed = copy_of(cuda_double, tmp_path / f"target/nvidia/{wheel}/lib", "libcupti.so.*")
    source = f"""import ctypes, nbprof
with nbprof.profile(quiet=True) as profile:
    ctypes.CDLL({runtime!r}).fill(5)
ctypes.CDLL({installed!r})  # as torch does
print([op.device_ns for op in profile.device_ops], {LOADED})"""
    printed = run_script(source, PYTHONPATH=tmp_path / "target", CUDA_HOME=tmp_path / "toolkit")
    assert printed == f"[5] [{installed!r}]\n"


def test_cupti_path_adds_no_second_libcupti(cuda_double, tmp_path):
    second = copy_of(cuda_double, tmp_path / "other", "libcupti.so.*")
    source = (
        f"cupti()\nprint(work(lambda: cuda.fill(5), advanced_configuration={{'cupti_path': {second!r}}}), {LOADED})"
    )
    printed = run_with(cuda_double, source)
    assert "cannot have a second libcupti" in printed and second not in printed


DOCTOR = "print(__import__('nbprof._cli._doctor')._cli._doctor.report().splitlines()[0])"


@pytest.mark.parametrize(
    ("cuda_double", "versions", "faults"),
    [
        (12, "12.9, CUPTI 12.0 or 12.1", ["full queue", "wrong launch"]),
        (130000, ", CUPTI 13.0", ["wrong launch", "lose kernels' times", "deadlock"]),
        (130201, ", CUPTI 13.2 Update 1", ["child process"]),
        (13, ", CUPTI 13.5 Update 1", []),
    ],
    indirect=["cuda_double"],
)
def test_the_doctor_names_the_gpus_the_versions_and_their_faults(cuda_double, versions, faults):
    line, is_idle = run_with(cuda_double, f"{DOCTOR}\nprint(cupti().cupti_is_idle())").splitlines()
    found, *said = line.split(". Known fault: ")
    assert f"can start: Double A (cuda:0), Double B (cuda:1), with {cupti_in(cuda_double)}" in found.replace("/./", "/")
    assert "(driver for CUDA 1" in found and found.endswith(f"{versions})") and is_idle == "1"
    assert all(fault in sentence for fault, sentence in zip(faults, said, strict=True))


@pytest.mark.parametrize(
    ("prelude", "reason"),
    [
        ("variable(cupti(), 'reported_version').value = 17", "version 17"),
        ("cupti(); variable(cuda, 'gpu_driver_version').value = 11080", "too old: it serves CUDA 11.8"),
        ("cupti().cuptiSubscribe(ctypes.byref(ctypes.c_void_p()), cuda.gpu_now_ns, None)", "another profiler"),
    ],
)
def test_a_cupti_that_cannot_be_used_gives_a_note_and_fails_the_doctor(cuda_double, prelude, reason):
    ours, doctor = run_with(cuda_double, f"{prelude}\nprint(work(lambda: cuda.fill(1)))\n{DOCTOR}").splitlines()
    assert reason in ours and reason in doctor and "cannot start" in doctor
