# Builds an sdist, and from it a wheel that holds its libraries. Then tests each way to install, or makes a kit of it.

# Debian's libraries need its own glibc, so a wheel is built with conda-forge's, against the glibc of RHEL 8.
manylinux=$PWD/.venv-manylinux
manylinux_glibc=2.28
# Later builds of libzmq need a libstdc++ that RHEL 8 lacks.
bundled_packages=(elfutils jansson libffi openssl=3 zeromq=4.3.4 zlib)
# Not bundled for their own sake: elfutils' pkg-config files name them.
bundled_packages+=(bzip2 liblzma-devel zstd)

set_up_manylinux() {
  local platform=linux-64
  [[ $(uname -m) == x86_64 ]] || platform=linux-$(uname -m)
  local compiler=("gcc_impl_$platform=14" "sysroot_$platform=$manylinux_glibc")
  local wanted="${compiler[*]} ${bundled_packages[*]}"
  [[ $(cat "$manylinux/packages" 2>/dev/null) != "$wanted" ]] || return 0
  if ! command -v micromamba >/dev/null; then
    say "a wheel is built with conda-forge's compiler and libraries, so install micromamba first"
    return 1
  fi
  say "installing the compiler and libraries for glibc $manylinux_glibc"
  rm -rf "$manylinux"
  micromamba create -y -q -p "$manylinux/compiler" -c conda-forge "${compiler[@]}"
  # libcrypto reads its settings from under its prefix, which must not be a folder of the machine that built the wheel.
  micromamba create -y -q -p "$manylinux/libraries" --relocate-prefix /opt/nbprof -c conda-forge "${bundled_packages[@]}"
  sed -i "s|/opt/nbprof|$manylinux/libraries|" "$manylinux"/libraries/lib/pkgconfig/*.pc
  echo "$wanted" >"$manylinux/packages"
}

# Takes the folder to fill.
build_wheel() {
  local work=$1 machine libraries=$manylinux/libraries
  machine=$(uname -m)
  set_up_manylinux
  python_packages auditwheel build patchelf wheel
  rm -rf "$work"
  mkdir -p "$work"
  say "building the sdist and the wheel"
  # Only Debian has libiberty's headers, and its Python keeps one outside its own folder. Neither brings in its glibc.
  CC=$manylinux/compiler/bin/$machine-conda-linux-gnu-gcc CFLAGS="-idirafter /usr/include" \
    PKG_CONFIG_LIBDIR=$libraries/lib/pkgconfig PKG_CONFIG_PATH= \
    CMAKE_LIBRARY_PATH=/usr/lib/$machine-linux-gnu python -m build --outdir "$work" . &>"$work.log" ||
    { cat "$work.log" >&2 && return 1; }
  # It fails if a module or a bundled library needs a symbol that the platform lacks.
  AUDITWHEEL_LD_LIBRARY_PATH=$libraries/lib auditwheel repair --only-plat \
    --plat "manylinux_${manylinux_glibc/./_}_$machine" --wheel-dir "$work/repaired" "$work"/*.whl
  wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl
  python tools/bundle_licences.py "$work"/unpacked/* "$libraries"
  rm "$work"/*.whl
  wheel pack --dest-dir "$work" "$work"/unpacked/*
}

build_and_test_wheel() {
  enter_venv pocl-opencl-icd
  python_packages tests/install/requirements-wheel.txt
  local work=$build/dist
  build_wheel "$work"
  NBPROF_DIST=$work NBPROF_MANYLINUX=$manylinux python -m pytest tests/install
  mkdir -p dist
  cp -v "$work"/*.tar.gz "$work"/*.whl dist
}

# Takes versions of Python, or `all`. With none, builds for the usual environment's.
run_wheel() {
  [[ $* != all ]] || set -- "${matrix_pairs[@]%:*}"
  (($#)) || build_and_test_wheel
  for version in "$@"; do
    (
      use_python "$version"
      build_and_test_wheel
    )
  done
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
