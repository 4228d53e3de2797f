"""What must hold for any cell on its way through the magics' header and the line map. No cell is run."""

import ast
import random
import re
import warnings
from pathlib import Path

import pytest
from IPython.core.inputtransformer2 import TransformerManager

from nbprof._core import cell
from nbprof._ipython._translation import translate

SEEDS = sorted((Path(__file__).parents[1] / "fuzz" / "seeds" / "cell_text").iterdir())
# `... ` comes only below `>>> `: IPython 7 and 8 strip a lone one from line 2 but not line 1, so a header shows.
STARTS = ["", "", "", "", "  ", ">>> ", ">>> if @:\n...     ", "In [1]: ", "   ...: "]
LINES = [
    *("@ = 1", "@", "if @:", "@ = (@,", "@)", "@ = 1 + \\", "@ = '''", "'''", "# why", "", "\f", "@ = '\u2028'"),
    *("!a \\", "%pwd", "pwd", "@ = %pwd \\", ",f a \\", "f?", "%%time", "%%profile", "%%line_profile -q"),
]
# A lone \r is left to the seeds: IPython swallows the line before one if `f?` follows, and the map cannot know.
ENDS = ["\n", "\n", "\n", "\r\n"]
HEADERS = ["%%profile\n", "\n  \n%%line_profile -q\r\n\n%%profile # why\n"]
# IPython ends a line at these and Python does not, so outside a string the two disagree on what a cell says.
ODD_LINE_ENDS = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")
# IPython's dedent takes these for one blank line and Python for several, so its own tracebacks are off after them.
BLANK_LINES_IN_ONE = re.compile(r"(?m)^\s*\r(?!\n)\s*$")


def numbered(text):
    """Each `@` becomes a name that tells which line it was typed on."""
    return "".join(line.replace("@", f"line_{at}_") for at, line in enumerate(cell.split(text), 1))


def parsed(shell, text):
    """The Python that IPython would run, and its tree. None where it would report an error instead."""
    with warnings.catch_warnings(action="ignore"):
        try:
            python = shell.transform_cell(text)
            return python, ast.parse(python)
        except Exception:
            return None, None


def typed_and_parsed_lines(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and (typed := re.fullmatch(r"line_(\d+)_", node.id)):
            yield int(typed[1]), node.lineno


def is_clean_at_once(body):
    """Whether one pass takes off all pasted prompts and indentation. Under the magics, there are several passes."""
    passes = [body if body.endswith("\n") else f"{body}\n"]
    for _ in range(2):
        lines = passes[-1].splitlines(keepends=True)
        for transform in TransformerManager().cleanup_transforms:
            lines = transform(lines)
        passes.append("".join(lines))
    return passes[1] == passes[2]


def check_header(shell, text):
    lines = cell.split(text)
    assert "".join(lines) == text
    assert [line.encode() for line in lines] == text.encode().splitlines(keepends=True)
    with warnings.catch_warnings(action="ignore"):
        translation = translate(shell, text if text.endswith("\n") else f"{text}\n", [], [])
    if translation:
        assert all(f"%%{magic.name}" in text for magic in translation.magics)
        assert translation.python.count(f"{cell.MARKER} %%") >= len(translation.magics)


def check_earlier_cell(shell, body):
    """The map for a cell that ran without the magics, as -f needs it."""
    text = numbered(body)
    python, tree = parsed(shell, text)
    if tree:
        numbers = cell.line_numbers(cell.split(python), cell.split(text))
        assert all(numbers[line - 1] == typed for typed, line in typed_and_parsed_lines(tree))


def check_profiled_cell(shell, header, body):
    """Each name stays on its line, and the statements are those of the body alone."""
    _, tree = parsed(shell, numbered(header + body))
    if tree:
        assert all(line == typed for typed, line in typed_and_parsed_lines(tree))
    body = body.replace("@", "name")
    _, alone = parsed(shell, body)
    if alone and alone.body and is_clean_at_once(body):
        _, profiled = parsed(shell, header + body)
        assert profiled and ast.dump(profiled) == ast.dump(alone)


def check(shell, data):
    """`shell` is IPython's, with the magics loaded."""
    text = data.decode(errors="replace")
    check_header(shell, text)
    text = ODD_LINE_ENDS.sub(r'\n"\g<0>"\n', text)
    text = BLANK_LINES_IN_ONE.sub("", text)
    if "line_" not in text.replace("line_profile", "") and cell.MARKER not in text:
        check_earlier_cell(shell, text)
        check_profiled_cell(shell, HEADERS[len(data) % len(HEADERS)], text)


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: seed.name)
def test_the_fuzzers_seeds(shell, seed):
    check(shell.ipython, seed.read_bytes())


def test_generated_cells(shell):
    choose = random.Random(0)
    for _ in range(1000):
        lines = ("".join(map(choose.choice, (STARTS, LINES, ENDS))) for _ in range(choose.randint(1, 5)))
        check(shell.ipython, "".join(lines).encode())
