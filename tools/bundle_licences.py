"""Adds to an unpacked wheel the licences of the libraries in it: bundle_licences.py WHEEL_FOLDER CONDA_PREFIX"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

COMMON_LICENCES = Path("/usr/share/common-licenses")
PREFACE = """\
The libraries in nbprof.libs/ are the builds of these conda-forge packages, changed only in their names and search
paths. Each package's licence is in the file of its name, and the texts that those cite are in common-licenses/.
A package's recipe, in its info/recipe/, names the source. You may replace any of them with a build of your own.

"""
LIBIBERTY = """
Debian's libiberty is linked into nbprof/libunwinder.so. `apt-get source SOURCE=VERSION` fetches its source. To replace
it, build nbprof from its own source with yours.
"""


def package_of(library: Path, packages: list[dict]) -> dict:
    original = "lib/" + re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name, count=1)
    for package in packages:
        if original in package["files"]:
            return package
    sys.exit(f"{library.name} came from outside conda-forge's packages, so its licence is not known.")


def licence_of(package: dict) -> str:
    folder = Path(package["extracted_package_dir"], "info/licenses")
    texts = [path.read_text(errors="replace") for path in sorted(folder.rglob("*")) if path.is_file()]
    if not texts:
        sys.exit(f"{folder} is gone from micromamba's cache. Remove .venv-manylinux, and build again.")
    if "LGPL-3" in package["license"]:
        texts.append("The LGPL 3 only amends the GPL 3, which is in common-licenses/GPL-3.\n")
    return "\n".join(texts)


def add_licence(folder: Path, package: str, text: str) -> None:
    (folder / package).write_text(text)
    for name in {name.rstrip(".") for name in re.findall(r"common-licenses/([\w.-]+)", text)}:
        shutil.copyfile(COMMON_LICENCES / name, folder / COMMON_LICENCES.name / name)


def main(wheel: Path, prefix: Path) -> None:
    if not shutil.which("dpkg-query"):
        sys.exit("Some of the licences come from Debian's packages, so build the wheel on Debian or Ubuntu.")
    [info] = wheel.glob("*.dist-info")
    folder = info / "licenses" / "bundled"
    (folder / COMMON_LICENCES.name).mkdir(parents=True)
    packages = [json.loads(path.read_text()) for path in prefix.glob("conda-meta/*.json")]
    index = PREFACE
    for library in sorted((wheel / "nbprof.libs").iterdir()):
        package = package_of(library, packages)
        add_licence(folder, package["name"], licence_of(package))
        index += f"{library.name}: package {package['name']}, version {package['version']}, build {package['build']}\n"
    query = ["dpkg-query", "--show", "--showformat=${source:Package}=${source:Version}", "libiberty-dev"]
    add_licence(folder, "libiberty-dev", Path("/usr/share/doc/libiberty-dev/copyright").read_text(errors="replace"))
    index += f"{LIBIBERTY}libiberty.a: package libiberty-dev, source {subprocess.check_output(query, text=True)}\n"
    (folder / "README").write_text(index)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
