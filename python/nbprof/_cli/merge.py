"""nbprof merge: one report from the profiles of a job's ranks."""

import argparse

from nbprof._cli import _flags
from nbprof._results import _profile, _report, _saving


def add_to(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "merge", "print one report for the saved profiles of a job's ranks")
    parser.add_argument("files", nargs="+", metavar="FILE", help="a rank's .nbprof file, or a folder of them")
    _flags.add_outputs(parser)
    parser.add_argument("--view", choices=_flags.VIEWS, help="Show this view alone.")
    _flags.add_options(parser, (*_flags.STYLE, "quiet"))
    parser.set_defaults(run=_merge)


def _without_traces(files: list[str]) -> list[str]:
    """`merge traces/*` also names the Chrome trace that was saved beside each profile."""
    named = set(files)
    return [
        file for file in files if f"{file.removesuffix('.json.gz')}.nbprof" not in named or file.endswith(".nbprof")
    ]


def _merge(arguments: argparse.Namespace) -> None:
    options = _flags.options_of(arguments)
    outputs = _flags.outputs_of(arguments)
    style = _saving.style_of(options)
    merged = _profile.merge(_without_traces(arguments.files))
    for output in outputs:
        merged._write(output, None, None, style)
    if not options.quiet:
        _report.show(merged._data, arguments.view, style)
