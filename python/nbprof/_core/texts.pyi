def keep(cell: tuple[str, str, int, bytes], /) -> None:
    """Let C quote this cell. See `CellText` in _sources/_cell_texts.py."""
