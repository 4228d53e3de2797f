# What ./dev needs before it can run anything: system libraries, a Python, packages and the build.
# Each step does nothing when its work is already done.

venv=${NBPROF_VENV:-.venv}
conda_python=$PWD/.venv-conda

say() { echo "dev: $*" >&2; }

debian_packages() {
  if ! command -v apt-get >/dev/null; then
    say "assuming that these Debian packages, or their like, are installed: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  say "installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Prints the first Python 3.N, for each N given, that can build an extension and make a venv.
find_python() {
  local minor python
  local check='import ensurepip, os, sys, sysconfig
sys.exit(not os.path.exists(sysconfig.get_path("include") + "/Python.h"))'
  for minor in "$@"; do
    for python in "python3.$minor" "${PYENV_ROOT:-$HOME/.pyenv}/versions/3.${minor%t}".*[0-9]"${minor//[0-9]/}"/bin/python; do
      if "$python" -c "$check" 2>/dev/null; then
        echo "$python"
        return
      fi
    done
  done
  say "found no Python with its headers and venv among versions ${*/#/3.}"
  return 1
}

# Prints a Python of the version given, such as 3.12 or the free-threaded 3.14t: one that is installed, or else conda-forge's.
get_python() {
  local prefix=$conda_python-$1 package="python=${1%t}.*=*_cp${1/./}"
  [[ $1 != 3.1[12] ]] || package=python=$1
  if find_python "${1#3.}" 2>/dev/null; then
    return
  elif [[ -x $prefix/bin/python ]] ||
    { command -v micromamba >/dev/null && micromamba create -y -q -p "$prefix" -c conda-forge "$package" >&2; }; then
    echo "$prefix/bin/python"
  else
    say "found no Python $1 with its headers and venv. Put python$1 on the PATH, or install it with pyenv, or install micromamba"
    return 1
  fi
}

# Makes the commands that follow use a Python of the version given, in an environment of its own.
use_python() {
  venv=.venv-$1
  [[ -x $venv/bin/pip ]] || NBPROF_PYTHON=$(get_python "$1")
}

make_venv() {
  if [[ -n ${NBPROF_PYTHON:-} ]]; then
    "$NBPROF_PYTHON" -m venv "$venv"
  elif command -v micromamba >/dev/null && micromamba create -y -q -p "$conda_python" -c conda-forge python=3.14; then
    # conda-forge has a torch without CUDA, though not yet for Python 3.15, that is a fifth of the size of PyPI's.
    "$conda_python/bin/python" -m venv --system-site-packages "$venv"
  else
    find_python 14 13 12 11 &>/dev/null || debian_packages python3-dev python3-venv
    local python
    python=$(find_python 14 13 12 11)
    "$python" -m venv "$venv"
  fi
}

# Takes package names and requirements files.
python_packages() {
  local each arguments=() stamp
  for each in "$@"; do
    if [[ -f $each ]]; then arguments+=(-r "$each"); else arguments+=("$each"); fi
  done
  stamp=$venv/installed-$({ echo "$*" && cat "$@" pyproject.toml 2>/dev/null || true; } | cksum | tr -d ' ')
  if [[ ! -e $stamp ]]; then
    say "installing Python packages"
    python -m pip install --quiet --no-compile "${arguments[@]}"
    touch "$stamp"
  fi
}

enter_venv() {
  debian_packages build-essential cmake ninja-build pkg-config libdw-dev libffi-dev libiberty-dev libjansson-dev libssl-dev libzmq3-dev zlib1g-dev "$@"
  if [[ ! -x $venv/bin/pip ]]; then
    say "making $venv"
    make_venv
  fi
  venv=$(realpath "$venv")
  build=build/$(basename "$venv")
  export PATH=$venv/bin:$PATH
  # Container images often set this, and then each kernel that a test starts compiles all its imports anew.
  unset PYTHONDONTWRITEBYTECODE
}

install_nbprof() {
  python_packages scikit-build-core "$@"
  say "building nbprof"
  python -m pip install --quiet --no-build-isolation --config-settings "build-dir=$build/wheel" .
}

# Takes one word of Debian packages, then what python_packages takes.
set_up() {
  enter_venv $1
  install_nbprof "${@:2}"
}

# All that the tests and the lint need, but for nbprof itself.
run_setup() {
  enter_venv clang-format clang-tidy libcmocka-dev $(sort -u tests/*/debian-packages.txt)
  if grep -qF "$conda_python" "$venv/pyvenv.cfg" && ! compgen -G "$conda_python/conda-meta/pytorch-*" >/dev/null; then
    say "installing torch"
    micromamba install -y -q -p "$conda_python" -c conda-forge 'pytorch=*=cpu_generic*'
  fi
  python_packages tests/requirements.txt tests/*/requirements.txt
}

set_up_tests() {
  run_setup
  install_nbprof
}

# Takes a folder, if not the usual one.
configure_units() {
  cmake -S . -B "${1:-$build/units}" -G Ninja --log-level=WARNING -DCMAKE_C_FLAGS="-O1 -g -Werror" \
    -DNBPROF_TESTS=ON -DNBPROF_SANITIZE=address,undefined -DPython_EXECUTABLE="$venv/bin/python" >/dev/null
}

parallel_pytest() { python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder "$@"; }
