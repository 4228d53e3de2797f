"""What the subcommands share: flags from the option table, and the wording of errors."""

import argparse
import shlex
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from nbprof import _options
from nbprof._options import ProfileOptions
from nbprof._results import _export, _saving

if TYPE_CHECKING:
    Commands: TypeAlias = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = Any

STYLE = ("sort", "limit", "depth", "min_share")
VIEWS = ("lines", "functions", "layers", "summary")


class _Collect(argparse.Action):
    """Keeps the flag for the C parser, which reads its value as it does a magic's."""

    def __call__(self, parser: object, arguments: argparse.Namespace, value: Any, flag: str | None = None) -> None:
        flag = self.option_strings[-1]
        arguments.table_flags = [*arguments.table_flags, flag if self.nargs == 0 else f"{flag}={shlex.quote(value)}"]


def add_command(commands: Commands, name: str, summary: str, **more: Any) -> argparse.ArgumentParser:
    return commands.add_parser(
        name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False, **more
    )


def add_options(parser: argparse.ArgumentParser, names: Iterable[str], *, taken: Iterable[str] = ()) -> None:
    """Add these rows of the option table, without the flags that the command has `taken` for itself."""
    parser.set_defaults(table_flags=[])
    for option in map(_options.TABLE.__getitem__, names):
        words = option.help
        if option.choices:
            words += f" One of: {', '.join(option.choices)}."
        elif option.kind == "settings":
            words += f" The keys are: {', '.join(_options.SETTINGS)}."
        parser.add_argument(
            *(flag for flag in option.flags if flag not in taken),
            action=_Collect,
            nargs=None if option.placeholder else 0,
            metavar=option.placeholder,
            help=words.replace("%", "%%"),
        )


def options_of(arguments: argparse.Namespace) -> ProfileOptions:
    return _options.resolve(_options.parse(" ".join(arguments.table_flags), statement=False)[0])


def add_outputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        metavar="FILE",
        help="Save the profile as FILE.nbprof, or export it by the suffix of FILE. May be repeated.",
    )


def outputs_of(arguments: argparse.Namespace) -> list[str]:
    """The files of -o, checked before the work, as absolute paths."""
    for output in arguments.output:
        _export.choose_format(output, None, None)
        _saving.check_file(output)
    return [_saving.absolute(output) for output in arguments.output]


def complaint(word: str, command: str) -> str:
    if command == "run":
        try:
            _options.parse(word, statement=True)
        except ValueError as error:
            if "needs a value" not in str(error):
                return f"{error} (see nbprof run --help)"
    return f"unexpected argument {word}; see nbprof {command} --help"


def describe(error: Exception) -> str:
    return f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
