"""nbprof export: write a saved profile in another tool's format."""

import argparse

from nbprof._cli import _flags
from nbprof._results import _export, _profile, _saving


def add_to(commands: _flags.Commands) -> None:
    formats = "\n".join(
        f"  {own.name:<11} {' '.join(own.suffixes[:1]):<17} {own.help}" for own in _export.FORMATS.values()
    )
    parser = _flags.add_command(
        commands,
        "export",
        "write a saved profile for another tool",
        epilog=f"formats, with their suffixes (add .gz to compress any):\n{formats}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("file", metavar="FILE", help="a .nbprof file")
    parser.add_argument("target", nargs="?", metavar="OUTPUT", help="the file to write, or - for standard output")
    parser.add_argument("-o", "--output", help="The same as OUTPUT.")
    parser.add_argument("--format", help="Use this format, whatever the suffix.")
    parser.add_argument("--view", help="Write this view, such as lines, functions or layers.")
    _flags.add_options(parser, _flags.STYLE)
    parser.set_defaults(run=_write)


def _write(arguments: argparse.Namespace) -> None:
    if (arguments.target is None) == (arguments.output is None):
        raise ValueError("name one file to write, as in: nbprof export run.nbprof run.html")
    style = _saving.style_of(_flags.options_of(arguments))
    target = arguments.target or arguments.output
    target = "/dev/stdout" if target == "-" else target
    chosen = _export.choose_format(target, arguments.format, arguments.view)
    if (style.sort or style.limit) and chosen.name not in _export.REPORTS:
        raise ValueError(f"-s and -l apply only to {' and '.join(_export.REPORTS)}, not to the {chosen.name} format")
    _profile.load(arguments.file)._write(target, arguments.format, arguments.view, style)
