"""IPython's own syntax, looked for only in cells that can have any."""

# IPython is only partly annotated, and these classes inherit from it.
# mypy: allow-untyped-calls

import re
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager

_ESCAPE = re.compile(r"[!?%]|^[^\w\n]*[,;/]", re.MULTILINE)
# Magics, pasted prompts, and the white space that IPython removes.
_UNTIDY = re.compile(r"%|>>>|\.\.\.|In \[|\A\s|[^\S\n]$", re.MULTILINE)
_STANDARD = TransformerManager()
_TIDIERS = [*_STANDARD.cleanup_transforms, *_STANDARD.line_transforms]


class Transformers(TransformerManager):
    def transform_cell(self, cell: str) -> str:
        """Passes over IPython's own steps while the text is one that they would leave as it is."""
        if not cell.endswith("\n"):
            cell += "\n"
        lines = cell.splitlines(keepends=True)
        tidy = None if _UNTIDY.search(cell) else lines.copy()
        transform: Any
        for transform in self.cleanup_transforms + self.line_transforms:
            if lines != tidy or transform not in _TIDIERS:
                lines = transform(lines)
        return "".join(self.do_token_transforms(lines))

    def do_token_transforms(self, lines: list[str]) -> list[str]:
        """Spares plain Python the tokenizer, which is slower than the compiler."""
        if self.token_transformers != _STANDARD.token_transformers or any(map(_ESCAPE.search, lines)):
            lines = super().do_token_transforms(lines)
        return lines
