"""A cell's text on its way through IPython: its profiling magics, and which line became which."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

VIEWS = {"profile": "functions", "line_profile": "lines"}

# Starts the Python that `translate` makes. A user who comments a magic out writes something else.
MARKER = "#nbprof"

_MAGIC = re.compile(r"%%(profile|line_profile)(?:\s+(.*))?", re.DOTALL)
_OPTIONS = re.compile(r"""(?:\s*-[^\s"'(\[]+(?:\s+(?:[^\s"'(\[#-][^\s"'(\[]*|"[^"]*"|'[^']*')(?!\S))?)*""")
_VARIABLE = re.compile(r"\$(\w+)|\$?\{(\w+)\}|'[^']*'")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class Magic(NamedTuple):
    name: str
    line: str


class Translation(NamedTuple):
    """Python for the whole or the end of a cell, with each statement on the line where it was typed."""

    python: str
    magics: list[Magic]
    other_magic: str | None
    """The cell magic below ours. The Python is then one call to it."""
    magics_below: tuple[Magic, ...] = ()
    """Ours under a %%time, which runs its body once and hides no output. They share the recording of `magics`."""


def expand(line: str, namespace: Mapping[str, Any]) -> str:
    """Fill in `$name` and `{name}` in the options that `line` starts with. A statement after them stays as it is."""

    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        return re.sub(r"""[ "'\\#]""", r"\\\g<0>", str(namespace[name])) if name and name in namespace else found[0]

    options = _OPTIONS.match(line)
    end = options.end() if options else 0
    return _VARIABLE.sub(value, line[:end]) + line[end:]


def split(text: str) -> list[str]:
    """Lines with their ends. `str.splitlines` would also split at a form feed, where Python does not."""
    return _LINE.findall(text)


def typed_lines(text: str) -> list[str]:
    return [line.rstrip("\r\n") for line in split(text)]


def first_line(text: str) -> str:
    return text.lstrip()[:200].partition("\n")[0]


def _blank_top(lines: list[str]) -> int:
    return next((at for at, line in enumerate(lines) if line.strip()), len(lines))


def without_blank_top(text: str) -> str:
    lines = split(text)
    return "".join(lines[_blank_top(lines) :])


def lines_before(body: str, cell: str) -> int | None:
    """How many lines of `cell` stand above the first of `body` that is not blank, if a cell magic was given that."""
    if not first_line(cell).startswith("%%"):
        return None
    tail, whole = ([line.strip() for line in split(text.rstrip())] for text in (without_blank_top(body), cell))
    above = len(whole) - len(tail)
    return above if tail and above > 0 and whole[above:] == tail else None


def line_numbers(python: list[str], typed: list[str], *, is_whole: bool = False) -> list[int]:
    """The typed line of each line of Python. IPython joins a continued `!`, and drops blank lines at the top.

    `is_whole` says that it has dropped none.
    """
    if python and python[0].startswith(MARKER):
        return list(range(1, len(python) + 1))
    numbers = []
    at = 0 if is_whole else _blank_top(typed)
    for line in python:
        numbers.append(at + 1)
        if not line.endswith("\\\n"):
            while at + 1 < len(typed) and typed[at].endswith("\\\n"):
                at += 1
        at += 1
    return numbers


def _cleaned(shell: "InteractiveShell", lines: list[str]) -> list[str]:
    """Without the indentation and prompts of pasted code, which IPython looks for at the top of a cell only."""
    for transform in shell.input_transformers_cleanup:
        if getattr(transform, "__module__", "").startswith("IPython."):
            lines = transform(lines)
    return split("".join(lines))


def _as_python(shell: "InteractiveShell", lines: list[str]) -> list[str]:
    """Does now what IPython would do otherwise for a cell with our comments on top, or with other line numbers."""
    if len(lines) > 1 and not any(line.endswith("\\\n") for line in lines):
        return lines
    try:
        python = shell.input_transformer_manager.do_token_transforms(lines)
        if len(python) == 1 and shell.prefilter_manager:
            with shell.builtin_trap:
                return [shell.prefilter_manager.prefilter_lines(python[0]).rstrip("\n") + "\n"]
    except Exception:
        return lines  # IPython meets the same error next, and reports it
    placed: list[str] = []
    for line, number in zip(python, line_numbers(python, lines, is_whole=True), strict=True):
        placed += ["\n"] * (number - len(placed) - 1) + [line]
    return placed


def translate(shell: "InteractiveShell", text: str, lines_above: int) -> Translation:
    """Turn the profiling magics at the top of `text` into comments."""
    top, magics, lines = ["\n"] * lines_above, [], split(text)
    while True:
        blank = _blank_top(lines)
        top += ["\n"] * blank
        lines = lines[blank:]
        if not (lines and _MAGIC.fullmatch(lines[0].rstrip())):  # the body is cleaned by itself, as it would be alone
            lines = _cleaned(shell, lines)
        if not (found := lines and _MAGIC.fullmatch(lines[0].rstrip())):
            break
        magics.append(Magic(found[1], found[2] or ""))
        top.append(f"{MARKER} {lines.pop(0)}")
    if not top or not top[0].startswith(MARKER):
        top[:1] = [f"{MARKER}\n"]
    other_magic = None
    magics_below: tuple[Magic, ...] = ()
    if not lines and magics:
        # IPython's own complaint about an empty body.
        return Translation(f"get_ipython().run_cell_magic({magics[-1].name!r}, '', '')\n", [], None)
    if lines and lines[0].startswith("%%") and not re.match(r"%%\w+\?", lines[0]):
        other_magic, _, line = lines[0][2:].rstrip().partition(" ")
        if magics and other_magic == "time":
            body = translate(shell, "".join(lines[1:]), 0)
            magics_below = (*body.magics, *body.magics_below)
        lines = [f"get_ipython().run_cell_magic({other_magic!r}, {line!r}, {''.join(lines[1:])!r})\n"]
    elif all(line.lstrip()[:1] in ("", "#") for line in lines):
        lines.append("pass\n")  # something to run, so that the options are checked and there is a report
    else:
        lines = _as_python(shell, lines)
    return Translation("".join(top + lines), magics, other_magic, magics_below)
