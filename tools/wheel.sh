# Builds an sdist, and from it a wheel that holds its libraries. Then tests each way to install, or makes a kit of it.

# Takes the folder to fill.
build_wheel() {
  local work=$1
  python_packages auditwheel build patchelf wheel
  rm -rf "$work"
  say "building the sdist and the wheel"
  python -m build --quiet --outdir "$work" .
  auditwheel repair --wheel-dir "$work/repaired" "$work"/*.whl
  wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl
  python tools/bundle_licences.py "$work"/unpacked/*
  rm "$work"/*.whl
  wheel pack --dest-dir "$work" "$work"/unpacked/*
}

run_wheel() {
  (($# == 0)) || use_python "$1"
  enter_venv pocl-opencl-icd
  python_packages tests/install/requirements-wheel.txt
  local work=$build/dist
  build_wheel "$work"
  NBPROF_DIST=$work python -m pytest tests/install
  mkdir -p dist
  cp -v "$work"/*.tar.gz "$work"/*.whl dist
}

# With --try, then runs the kit as the other machine would: in a new environment, with no network.
run_hardware-kit() {
  if [[ -n $* && $* != --try ]]; then
    usage >&2
    exit 2
  fi
  use_python 3.12
  enter_venv pocl-opencl-icd
  build_wheel "$build/dist"
  local kit=dist/hardware-kit size_mb
  rm -rf "$kit"
  mkdir -p "$kit/wheels"
  cp tests/hardware/{run,pytest.ini,*.py} "$kit"
  cp tests/bench/cuda.py "$kit/benchmark.py"
  cp "$build"/dist/*.whl "$kit/wheels"
  python -m pip download --quiet --only-binary :all: --platform any --dest "$kit/wheels" pytest
  size_mb=$(du --summarize --block-size=MB "$kit" | cut -d M -f 1)
  if ((size_mb >= 30)); then
    say "$kit has $size_mb MB, and must stay under 30"
    exit 1
  fi
  say "made $kit ($size_mb MB). Copy it to the machine to test, and start its script there: python3.12 run"
  if (($#)); then
    python -m venv --clear --without-pip "$build/bare"
    unshare --net --map-root-user "$build/bare/bin/python" "$kit/run"
  fi
}
