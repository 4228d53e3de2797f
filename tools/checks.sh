# The checks of memory and threads: fuzzing, sanitizers and the soak. docs/testing.md describes them.

# Takes a folder, a list of sanitizers, then more arguments for CMake.
configure_checked() {
  cmake -S . -B "$1" -G Ninja --log-level=WARNING -DCMAKE_C_FLAGS="-O1 -g" -DNBPROF_TESTS=ON \
    -DNBPROF_SANITIZE="$2" -DPython_EXECUTABLE="$venv/bin/python" "${@:3}" >/dev/null
}

# Takes the seconds for each target, then the names of some targets.
run_fuzz() {
  local seconds=${1:-60} names=("${@:2}") name folder options
  debian_packages clang libclang-rt-dev
  set_up_tests
  folder=$build/fuzz
  configure_checked "$folder" address,undefined -DCMAKE_C_COMPILER=clang -DNBPROF_FUZZ=ON
  ((${#names[@]})) || names=($(ls tests/fuzz/seeds))
  for name in "${names[@]}"; do
    cmake --build "$folder" --target "fuzz_$name"
    options=(-max_total_time="$seconds" -max_len=4096 -timeout=60 -artifact_prefix="$folder/$name-" -verbosity=0)
    [[ ! -f tests/fuzz/$name.dict ]] || options+=(-dict="tests/fuzz/$name.dict")
    say "fuzzing $name for $seconds seconds"
    mkdir -p "$folder/corpus/$name"
    "$folder/fuzz_$name" "${options[@]}" -print_final_stats=1 "$folder/corpus/$name" "tests/fuzz/seeds/$name"
  done
  echo "The fuzzers found nothing."
}

# Takes `address` or `thread` to run under that sanitizer, then arguments for the driver.
run_soak() {
  local driver=(bash -c 'PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}tests exec python -m soak.driver "$@"' soak)
  case ${1:-} in
    address)
      set_up_tests
      configure_units
      under_sanitizer "$build/units" libasan.so "${driver[@]}" "${@:2}"
      ;;
    thread)
      set_up_tests
      configure_checked "$build/threads" thread
      under_sanitizer "$build/threads" libtsan.so "${driver[@]}" "${@:2}"
      ;;
    *)
      set_up "" jupyter_client psutil
      "${driver[@]}" "$@"
      ;;
  esac
}

# Takes a build folder, its sanitizer's library, then a command. The command's Python imports that folder's
# extensions, and a report from any process fails it, even one from a kernel whose test went on to pass.
under_sanitizer() {
  local folder=$PWD/$1 status=0 common
  cmake --build "$1" --target _core _wire
  rm -rf "$folder/package" "$folder"/report.*
  cmake --install "$1" --prefix "$folder/package" >/dev/null
  cp -r python/nbprof "$folder/package"
  # Some tests crash the kernel on purpose, and Python does not free its memory at exit.
  common="log_path=$folder/report:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:allocator_may_return_null=1"
  # Older sanitizers cannot start under newer kernels' address randomisation. C++ libraries need their runtime early.
  setarch --addr-no-randomize env PYTHONPATH="$folder/package" PYTHONMALLOC=malloc NBPROF_SANITIZED=1 \
    ASAN_OPTIONS="$common:detect_leaks=0:quarantine_size_mb=16" UBSAN_OPTIONS="$common:print_stacktrace=1" \
    TSAN_OPTIONS="$common:$(thread_options)" \
    LD_PRELOAD="$(cc -print-file-name="$2") $(cxx_runtime)" "${@:3}" || status=$?
  if compgen -G "$folder/report.*" >/dev/null; then
    cat "$folder"/report.* >&2
    return 1
  fi
  return "$status"
}

# conda-forge's packages need their own, which is newer than the system's.
cxx_runtime() {
  local own
  own=$(python -c 'import sys; print(sys.base_prefix)')/lib/libstdc++.so.6
  if [[ -e $own ]]; then echo "$own"; else cc -print-file-name=libstdc++.so; fi
}

# Otherwise it lists the address of each suppressed race in libzmq, and searching that list comes to take most of a soak.
thread_options() {
  echo "suppress_equal_addresses=0:die_after_fork=0:suppressions=$PWD/tests/unit/thread_suppressions.txt"
}

# The threads of the kernel and of the sampler, first alone and then in a short soak.
run_quick_checks() {
  declare -p build &>/dev/null || set_up_tests
  configure_checked "$build/threads" thread
  cmake --build "$build/threads" --target threaded_units
  TSAN_OPTIONS=$(thread_options) setarch --addr-no-randomize \
    ctest --test-dir "$build/threads" --output-on-failure --label-regex threads
  under_sanitizer "$build/threads" libtsan.so python -m pytest -q tests/soak
}

# With arguments, runs only those Python tests, under AddressSanitizer and UBSan.
run_sanitize() {
  set_up_tests
  configure_units
  if (($# == 0)); then
    cmake --build "$build/units"
    ctest --test-dir "$build/units" --output-on-failure --parallel "$(nproc)"
    run_quick_checks
    # The flood takes minutes there, and the other tests of output run the same threads.
    under_sanitizer "$build/threads" libtsan.so python -m pytest -q tests/kernel/test_{output,interrupts,subshells}.py \
      -k "not flood"
  fi
  under_sanitizer "$build/units" libasan.so python -m pytest --numprocesses 2 --dist loadfile "$@"
  echo "The sanitizers found nothing."
}
