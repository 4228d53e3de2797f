# NVIDIA's own builds of libcupti, for tests/device/test_cuda_libraries.py. The newest of CUDA 12 and 13 are in
# tests/device/requirements.txt. Each other one is a download of about 13 MB.

# The oldest that nbprof supports, and one that overflows the stack.
telling_cupti=(12.1.105 13.2.86)
other_cupti=(12.2.142 12.3.101 12.4.127 12.5.82 12.6.80 12.8.90 13.0.48 13.0.85 13.1.75 13.1.115 13.2.23 13.2.75 13.3.35
  13.3.75 13.4.92)

# Takes versions, and keeps the library of each in the environment's folder cupti/.
fetch_cupti() {
  local version package unpacked=$venv/cupti-unpacked
  for version in "$@"; do
    [[ ! -d $venv/cupti/$version ]] || continue
    say "fetching CUPTI $version"
    package=nvidia-cuda-cupti
    [[ $version != 12.* ]] || package+=-cu12
    python -m pip install --quiet --no-deps --no-compile --upgrade --target "$unpacked" "$package==$version"
    install -D -t "$venv/cupti/$version" "$unpacked"/nvidia/*/lib/libcupti.so.*
    rm -r "$unpacked"
  done
}

run_cupti() {
  set_up_tests
  fetch_cupti "${telling_cupti[@]}" "${other_cupti[@]}"
  python -m pytest tests/device/test_cuda_libraries.py "$@"
}
