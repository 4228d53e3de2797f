"""nbprof diff: compares two saved profiles, and can fail a CI job on a slowdown or a higher peak of memory."""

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
    parser.add_argument(
        "--fail-over-memory",
        type=_percentage,
        metavar="PERCENT",
        help="The same for the peak of memory. Both runs need --memory.",
    )
    parser.set_defaults(run=_run)


def _load(file: str, arguments: argparse.Namespace) -> Profile:
    profile = load(file)
    if arguments.view and arguments.view not in profile._views:
        raise ValueError(f"{file} has no {arguments.view} to compare")
    if arguments.fail_over_memory is not None and profile.memory is None:
        raise ValueError(f"{file} has no peak of memory to compare: record it with --memory")
    return profile


def _percentage(text: str) -> float:
    try:
        percent = float(text.removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent < math.inf:
        raise argparse.ArgumentTypeError(f"expected a percentage such as 10%, not {text!r}")
    return percent


def _is_over(before: int | None, after: int | None, allowed: float | None, wording: str) -> bool:
    growth = 100 * ((after or 0) - (before or 0)) / max(before or 0, 1)
    if allowed is None or growth <= allowed:
        return False
    print(f"nbprof diff: {growth:.1f}% {wording}, which is over the {allowed:g}% allowed", file=sys.stderr)
    return True


def _run(arguments: argparse.Namespace) -> int:
    allowances = [each for each in (arguments.fail_over, arguments.fail_over_memory) if each is not None]
    # Whoever allows less than the usual noise has steadier runs than usual.
    noise = min([NOISE_PERCENT, *allowances])
    limit = _flags.options_of(arguments).limit
    diff = Diff(_load(arguments.before, arguments), _load(arguments.after, arguments), _noise=noise)
    _report.show_with(partial(diff._render, view=arguments.view, limit=limit))
    is_slower = diff.verdict == "slower" and _is_over(diff.before_ns, diff.after_ns, arguments.fail_over, "slower")
    is_larger = diff.peak_bytes_verdict == "more" and _is_over(
        diff.before_peak_bytes, diff.after_peak_bytes, arguments.fail_over_memory, "more memory at the peak"
    )
    return int(is_slower or is_larger)
