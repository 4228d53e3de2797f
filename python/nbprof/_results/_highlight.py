"""Finds the tokens of Python source with Pygments, for the renderers to colour."""

from functools import cache
from typing import Any

# The first family that a token belongs to gives its kind; magics/report/writers/tokens.h names the letters.
_KINDS = {
    "Token.Keyword": "k",
    "Token.Operator.Word": "k",
    "Token.Literal.String": "s",
    "Token.Literal.Number": "n",
    "Token.Comment": "c",
    "Token.Name.Function": "d",
    "Token.Name.Class": "d",
    "Token.Name.Decorator": "d",
    "Token.Name.Builtin": "b",
    "Token.Name.Exception": "b",
}


def spans(source: str) -> list[tuple[str, int]]:
    """Runs that cover `source` in order, each as its kind (a space for plain text) and its UTF-8 size."""
    try:
        tokens = _lexer().get_tokens_unprocessed(source)
    except ImportError:  # Pygments comes with IPython, which a script can do without
        return []
    return [(_kind(token), len(text.encode())) for _, token, text in tokens]


@cache
def _lexer() -> Any:
    from pygments.lexers.python import PythonLexer  # type: ignore[import-untyped, unused-ignore]

    return PythonLexer()


@cache
def _kind(token: object) -> str:
    return next((kind for family, kind in _KINDS.items() if str(token).startswith(family)), " ")
