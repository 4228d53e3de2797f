"""Reads the cells that Jupyter would run from a notebook of format 4 or 3."""

import json
from typing import Any, NamedTuple


class Cell(NamedTuple):
    source: str
    may_fail: bool

    @property
    def title(self) -> str:
        """Its first line of code."""
        lines = [line.strip() for line in self.source.split("\n") if line.strip()]
        line = next((line for line in lines if not line.startswith("#")), lines[0])
        return "".join(letter if letter.isprintable() else " " for letter in line[:60])


def _language(notebook: dict[str, Any]) -> str:
    metadata = notebook.get("metadata") or {}
    stated = [
        (metadata.get("kernelspec") or {}).get("language"),
        (metadata.get("language_info") or {}).get("name"),
        metadata.get("language"),  # format 3
    ]
    return next(filter(None, (str(name or "").strip() for name in stated)), "python")


def _text(source: str | list[str], is_format_3: bool) -> str:
    """Early files of format 3 hold their lines without the line ends."""
    if is_format_3 and isinstance(source, list) and source and not source[0].endswith(("\n", "\r")):
        return "\n".join(source)
    return "".join(source)


def _cells(notebook: dict[str, Any]) -> list[Cell]:
    is_format_3 = "cells" not in notebook
    cells = []
    for sheet in notebook["worksheets"] if is_format_3 else [notebook]:
        for cell in (cell for cell in sheet["cells"] if cell["cell_type"] == "code"):
            source = _text(cell.get("input", "") if is_format_3 else cell["source"], is_format_3)
            tags = (cell.get("metadata") or {}).get("tags") or []
            if source.strip() and "skip-execution" not in tags:
                cells.append(Cell(source, "raises-exception" in tags))
    return cells


def read_cells(path: str) -> list[Cell]:
    try:
        with open(path, "rb") as file:
            notebook = json.load(file)
        language, cells = _language(notebook), _cells(notebook)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"cannot read {path}: it is not JSON ({error})") from None
    except (KeyError, TypeError, AttributeError):
        raise ValueError(f"cannot read {path}: it is not a notebook of format 4 or 3") from None
    if not language.lower().startswith(("python", "ipython")):
        raise ValueError(f"cannot run {path}: its language is {language}, not Python")
    if not cells:
        raise ValueError(f"{path} has no code to run")
    return cells
