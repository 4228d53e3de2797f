"""The nbprof command. Each module here is one subcommand: its `add_to` adds a parser whose `run` default does the work.

`run` returns the exit status, or None for 0. An OSError or a ValueError from it is bad input: it is shown as one
line, and the status is 2. That leaves 1 for work that was done and came out badly.
"""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from nbprof._cli import _flags, diff, doctor, export, install, merge, run, show, status

_COMMANDS = (run, show, export, merge, diff, status, doctor, install)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *unused: object, **more: object) -> None:
        from importlib.metadata import version  # slow to import

        print(f"nbprof {version('nbprof')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="nbprof", description="Show where the time of a script or notebook went.", allow_abbrev=False)
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        command.add_to(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments, unknown = parser.parse_known_args(argv)
    if unknown:
        parser.exit(2, f"nbprof {arguments.command}: {_flags.complaint(unknown[0], arguments.command)}\n")
    try:
        return arguments.run(arguments) or 0
    except BrokenPipeError:
        # As after `| head`. Python flushes again when it exits, and must not complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (OSError, ValueError) as error:
        print(f"nbprof {arguments.command}: {_flags.describe(error)}", file=sys.stderr)
        return 2
