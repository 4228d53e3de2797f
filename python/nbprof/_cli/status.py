"""nbprof status: say where each of this user's kernels is."""

import argparse
import sys

from nbprof._cli import _flags
from nbprof._status import _record, _wording

_MOST_KILLED = 5


def add_to(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "status", "show the cell and line that each running kernel is on")
    parser.set_defaults(run=_status)


def _status(_: argparse.Namespace) -> None:
    running, killed, elsewhere = [], [], 0
    for found in _record.find():
        if (status := found.status) is None:
            print(f"nbprof status: {found.path} is damaged", file=sys.stderr)
        elif (resident_bytes := found.resident_bytes) is not None:
            running.append((status["started"], _wording.running(status, resident_bytes)))
        elif not found.is_here and "was_out_of_memory" not in status:
            elsewhere += 1
        elif status["cells"]:
            words = _wording.killed(status, was_out_of_memory=_record.was_out_of_memory(found))
            killed.append((status["written_ns"], words))
    parts = [words for _, words in sorted(running)] or [
        f"No running kernel has a record in {_record.folder()}.\n"
        "A kernel has none if it does not sample its cells, or if that folder is full or read-only."
    ]
    parts += [words for _, words in sorted(killed, reverse=True)[:_MOST_KILLED]]
    if elsewhere:
        parts.append(f"Records from another machine or container, or from before a reboot, are left out: {elsewhere}.")
    encoding = sys.stdout.encoding or "utf-8"
    print("\n\n".join(parts).encode(encoding, "replace").decode(encoding))
