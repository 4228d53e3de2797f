"""nbprof show: print a saved profile's report."""

import argparse

from nbprof._cli import _flags
from nbprof._results import _profile, _report, _saving


def add_to(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "show", "print the report of a saved profile")
    parser.add_argument("file", metavar="FILE", help="a .nbprof file")
    parser.add_argument("--view", choices=_flags.VIEWS, help="Show this view alone.")
    _flags.add_options(parser, _flags.STYLE)
    parser.set_defaults(run=_show)


def _show(arguments: argparse.Namespace) -> None:
    style = _saving.style_of(_flags.options_of(arguments))
    _report.show(_profile.load(arguments.file)._data, arguments.view, style)
