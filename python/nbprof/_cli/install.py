"""nbprof install: register this environment's kernel with a Jupyter that runs in another one."""

import argparse
import json
import os
import re
import sys

from nbprof._cli import _flags
from nbprof._core.profile import write_file
from nbprof._results import _saving


def add_to(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "install", "register this Python's nbprof kernel with Jupyter")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--user", action="store_true", help="For every Jupyter of this user. This is the default.")
    where.add_argument(
        "--sys-prefix", action="store_const", dest="prefix", const=sys.prefix, help="For this environment's Jupyter."
    )
    where.add_argument("--prefix", help="For the Jupyter that is installed under PREFIX.")
    parser.add_argument("--name", default="nbprof", help="The kernel's name. Default: nbprof.")
    parser.add_argument("--display-name", help="The name in Jupyter's menus.")
    parser.set_defaults(run=_install)


def _data_folder(prefix: str | None) -> str:
    if prefix is not None:
        return os.path.join(prefix, "share", "jupyter")
    return os.environ.get("JUPYTER_DATA_DIR") or os.path.join(
        os.environ.get("XDG_DATA_HOME") or "~/.local/share", "jupyter"
    )


def _install(arguments: argparse.Namespace) -> None:
    name = arguments.name.lower()
    if not re.fullmatch(r"[a-z0-9._-]+", name) or not name.strip("."):
        raise ValueError(f"a kernel's name has only letters, digits, '.', '_' and '-', unlike {arguments.name!r}")
    with open(os.path.join(os.path.dirname(__file__), "kernel.json"), encoding="utf-8") as template:
        spec = json.load(template)
    spec["argv"][0] = sys.executable
    if arguments.display_name or name != "nbprof":
        spec["display_name"] = arguments.display_name or f"{arguments.name} (nbprof)"
    folder = _saving.absolute(os.path.join(_data_folder(arguments.prefix), "kernels", name))
    os.makedirs(folder, exist_ok=True)
    write_file(os.path.join(folder, "kernel.json"), json.dumps(spec, indent=2).encode() + b"\n")
    print(f"Installed the kernel {name} in {folder}\nTo remove it: jupyter kernelspec remove {name}")
