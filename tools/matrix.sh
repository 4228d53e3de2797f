# The core tests on the supported versions of Python and IPython. A pair is written PYTHON:IPYTHON.

# Each version is in some pair. 3.12:7.34 is Colab's, and a t means free-threaded.
matrix_pairs=(3.11:7.34 3.12:7.34 3.13:8 3.14:9 3.15:9 3.14t:9 3.15t:9)

# Takes a pair, then arguments for pytest.
test_pair() {
  if [[ ! $1 =~ ^3\.[0-9]+t?:[0-9.]+$ ]]; then
    say "a pair is PYTHON:IPYTHON, such as 3.13:8, unlike $1"
    exit 2
  fi
  use_python "${1%:*}"
  if [[ $1 == *t:* ]]; then set_up "" tests/requirements-short.txt nbformat pexpect; else set_up "" tests/requirements-matrix.txt; fi
  # Not through python_packages, which would remember a pin that another pair has since replaced.
  python -m pip install --quiet --no-compile "ipython==${1#*:}.*"
  say "testing on $(python --version) with IPython $(python -m IPython --version)"
  local on_every_build=(tests/memory tests/always/test_{cells,status,live,checkpoints}.py tests/native/test_frames.py tests/workers/test_processes.py)
  if [[ $1 == *t:* ]]; then
    parallel_pytest "${@:2}" "${on_every_build[@]}" tests/tracer/test_{free_threading,causes,sampling}.py \
      tests/kernel/test_{execute,syntax,requests,output,interrupts,thread_output,subshells,floods}.py \
      tests/jobs/test_endings.py::test_sigterm_saves_whatever_the_program_is_doing
    PYTHON_GIL=1 parallel_pytest "${@:2}" tests/tracer/test_{hits_property,hits,calls,quiet_sites}.py
    return
  fi
  parallel_pytest "${@:2}" "${on_every_build[@]}" tests/tracer tests/cpython tests/magics tests/options tests/jobs/test_{session,run,as_python,endings,notebook_run}.py \
    tests/kernel/test_{execute,syntax,requests,output,interrupts}.py
}

# Takes a version of Python, then arguments for pytest.
run_cpython() {
  use_python "${1:-3.13}"
  set_up "" tests/requirements-matrix.txt
  # Without its tests there is nothing to compare, which must not pass.
  python -c 'import test.test_generators'
  NBPROF_ALL_MODULES=1 python -m pytest tests/cpython "${@:2}"
}

# A Python's headers hold both configurations, so this needs no free-threaded interpreter. It compiles only the files
# that include them, and runs nothing.
compile_free_threaded() {
  local folder=$build/free-threaded objects
  say "compiling for the free-threaded build of $(python --version)"
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DCMAKE_C_FLAGS="-Werror -DPy_GIL_DISABLED=1" \
    -DPython_EXECUTABLE="$venv/bin/python" >/dev/null
  objects=$(ninja -C "$folder" -t targets all | grep -oE '^CMakeFiles/_(core|wire)\.dir/.*\.o')
  ninja -C "$folder" --quiet $objects
}

# What depends on the version of Python, in a run that is short enough for CI.
run_newest() {
  use_python 3.15
  set_up "" tests/requirements-short.txt
  compile_free_threaded
  parallel_pytest "$@" tests/tracer/test_{hits_property,hits,opcodes,jit,calls,quiet_sites,sampling,greenlets,forks}.py tests/tracer/test_other_tools.py::test_beside_coverage_hits_are_right_or_have_a_note \
    tests/magics/test_lazy_imports.py tests/kernel/test_execute.py \
    tests/memory/test_safety.py::test_raw_memory_under_mimalloc
}

run_oldest() { test_pair "${matrix_pairs[0]}" "$@"; }

run_matrix() {
  (($#)) || set -- "${matrix_pairs[@]}"
  if (($# == 1)); then
    test_pair "$1"
    return
  fi
  local pair failed=()
  for pair in "$@"; do
    # A process of its own keeps `set -e` in force, and lets the other pairs run after a failure.
    ./dev matrix "$pair" || failed+=("$pair")
  done
  if ((${#failed[@]})); then
    say "failed, or could not run: ${failed[*]}"
    return 1
  fi
  say "passed: $*"
}
