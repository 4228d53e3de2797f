"""Adds to an unpacked wheel the licences of the libraries that auditwheel put in it, from their Debian packages."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

COMMON_LICENCES = Path("/usr/share/common-licenses")
PREFACE = """\
The libraries in nbprof.libs/ are the builds of these Debian or Ubuntu packages, changed only in their names and
search paths. Each package's licence is in the file of its name, and the texts that those cite are in common-licenses/.
`apt-get source SOURCE=VERSION` fetches a library's source. You may replace any of them with a build of your own.
libiberty.a is linked into nbprof/libunwinder.so. To replace it, build nbprof from its source with yours.

"""


def dpkg_query(*arguments: str) -> str:
    return subprocess.run(["dpkg-query", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def package_of(library: Path) -> str:
    """With its architecture, as in libzmq5:amd64."""
    original = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name, count=1)
    return dpkg_query("--search", f"*/lib/*-linux-gnu*/{original}").partition(": ")[0]


def cited_licences(text: str) -> set[Path]:
    cited = {COMMON_LICENCES / name.rstrip(".") for name in re.findall(r"common-licenses/([\w.-]+)", text)}
    if any(path.resolve().name == "LGPL-3" for path in cited):
        cited.add(COMMON_LICENCES / "GPL-3")  # which the LGPL 3 only amends
    return cited


def main(wheel: Path) -> None:
    if not shutil.which("dpkg-query"):
        sys.exit("The licences of the bundled libraries come from dpkg, so build the wheel on Debian or Ubuntu.")
    [info] = wheel.glob("*.dist-info")
    folder = info / "licenses" / "bundled"
    (folder / COMMON_LICENCES.name).mkdir(parents=True)
    index = PREFACE
    for library in [*sorted((wheel / "nbprof.libs").iterdir()), Path("libiberty.a")]:
        fields = dpkg_query(
            "--show", "--showformat=${Package} ${source:Package}=${source:Version}", package_of(library)
        )
        package, source = fields.split()
        licence = Path(shutil.copyfile(f"/usr/share/doc/{package}/copyright", folder / package))
        for cited in cited_licences(licence.read_text(errors="replace")):
            shutil.copyfile(cited, folder / COMMON_LICENCES.name / cited.name)
        index += f"{library.name}: package {package}, source {source}\n"
    (folder / "README").write_text(index)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
