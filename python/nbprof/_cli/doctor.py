"""nbprof doctor: which device back ends can start here, and with --check, whether their times are right."""

import argparse

from nbprof import _options
from nbprof._cli import _flags
from nbprof._core import device


def add_to(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "doctor", "say which device back ends can start here, and why not")
    parser.add_argument(
        "--check",
        nargs="?",
        const=True,
        choices=device.back_ends(),
        help="Run a small workload on this back end, or on each that can start, and compare nbprof's times with the "
        "device's own. The status is 1 if they are over 5%% apart, or if the back end named cannot start.",
    )
    _flags.add_options(parser, ["advanced_configuration"])
    parser.set_defaults(run=_examine)


def _examine(arguments: argparse.Namespace) -> int:
    from nbprof._cli import _check, _doctor  # slow to import

    options = _flags.options_of(arguments)
    if arguments.check:
        named = None if arguments.check is True else arguments.check
        return 0 if _check.passes(named, options.advanced_configuration) else 1
    print(_doctor.report(_options.setting(options, "cupti_path")))
    return 0
