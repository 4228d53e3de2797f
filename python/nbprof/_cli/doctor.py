"""nbprof doctor: which device back ends can start here."""

import argparse

from nbprof import _options
from nbprof._cli import _flags


def add_to(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "doctor", "say which device back ends can start here, and why not")
    _flags.add_options(parser, ["advanced_configuration"])
    parser.set_defaults(run=_examine)


def _examine(arguments: argparse.Namespace) -> None:
    from nbprof._cli import _doctor  # slow to import

    print(_doctor.report(_options.setting(_flags.options_of(arguments), "cupti_path")))
