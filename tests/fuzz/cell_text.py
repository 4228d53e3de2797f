"""What must hold for any cell on its way through the magics' header and the line map. No cell is run."""

import ast
import re
import warnings

from IPython.core.inputtransformer2 import TransformerManager

from nbprof._sources import _cell_text

HEADERS = ["%%profile\n", "\n  \n%%line_profile -q\r\n\n%%profile # why\n"]
# IPython ends a line at these and Python does not, so outside a string the two disagree on what a cell says.
ODD_LINE_ENDS = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")
# IPython's dedent takes these for one blank line and Python for several, so its own tracebacks are off after them.
BLANK_LINES_IN_ONE = re.compile(r"(?m)^\s*\r(?!\n)\s*$")


def numbered(text):
    """Each `@` becomes a name that tells which line it was typed on."""
    return "".join(line.replace("@", f"line_{at}_") for at, line in enumerate(_cell_text.split(text), 1))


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
    lines = _cell_text.split(text)
    assert "".join(lines) == text
    assert [line.encode() for line in lines] == text.encode().splitlines(keepends=True)
    with warnings.catch_warnings(action="ignore"):
        translation = _cell_text.translate(shell, text if text.endswith("\n") else f"{text}\n", 0)
    assert all(f"%%{magic.name}" in text for magic in translation.magics)
    assert translation.python.count(f"{_cell_text.MARKER} %%") >= len(translation.magics)


def check_earlier_cell(shell, body):
    """The map for a cell that ran without the magics, as -f needs it."""
    text = numbered(body)
    python, tree = parsed(shell, text)
    if tree:
        numbers = _cell_text.line_numbers(_cell_text.split(python), _cell_text.split(text))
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
    if "line_" not in text.replace("line_profile", "") and _cell_text.MARKER not in text:
        check_earlier_cell(shell, text)
        check_profiled_cell(shell, HEADERS[len(data) % len(HEADERS)], text)
