"""nbprof diff: compares two saved profiles, and can fail a CI job on a slowdown."""

import argparse
import math
import sys
from functools import partial

from nbprof._cli import _flags
from nbprof._core.report import NOISE_PERCENT
from nbprof._results import _report
from nbprof._results._diff import Diff
from nbprof._results._profile import Profile, load


def add_to(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "diff", "show what became faster or slower between two saved profiles")
    parser.add_argument("before", metavar="BEFORE", help="a .nbprof file")
    parser.add_argument("after", metavar="AFTER", help="a .nbprof file")
    parser.add_argument("--view", choices=["lines", "functions", "layers"], help="Show this view alone.")
    _flags.add_options(parser, ["limit"])
    parser.add_argument(
        "--fail-over",
        type=_percentage,
        metavar="PERCENT",
        help="Exit with status 1 if the run became slower by more than this, such as 10%%. Bad input gives 2.",
    )
    parser.set_defaults(run=_run)


def _load(file: str, view: str | None) -> Profile:
    profile = load(file)
    if view and view not in profile._views:
        raise ValueError(f"{file} has no {view} to compare")
    return profile


def _percentage(text: str) -> float:
    try:
        percent = float(text.removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent < math.inf:
        raise argparse.ArgumentTypeError(f"expected a percentage such as 10%, not {text!r}")
    return percent


def _run(arguments: argparse.Namespace) -> int:
    allowed: float | None = arguments.fail_over
    # Whoever allows less than the usual noise has steadier runs than usual.
    noise = NOISE_PERCENT if allowed is None else min(allowed, NOISE_PERCENT)
    limit = _flags.options_of(arguments).limit
    compared = Diff(_load(arguments.before, arguments.view), _load(arguments.after, arguments.view), _noise=noise)
    _report.show_with(partial(compared._render, view=arguments.view, limit=limit))
    growth = 100 * (compared.after_ns - compared.before_ns) / max(compared.before_ns, 1)
    if allowed is None or compared.verdict != "slower" or growth <= allowed:
        return 0
    print(f"nbprof diff: {growth:.1f}% slower, which is over the {allowed:g}% allowed", file=sys.stderr)
    return 1
