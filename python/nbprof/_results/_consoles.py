"""Tells a console, such as `jupyter console` or qtconsole, from a notebook. Consoles ignore update_display_data.

No message says whether a client shows updates. But only a console sends is_complete_request, which asks whether Enter
should run the input. JupyterLab's console does so too, and shows updates: it is known by its cells' ids.
"""

import sys
from typing import Any

_sessions: set[str] = set()


def _current_request() -> dict[str, Any]:
    shell = sys.modules["IPython"].get_ipython()
    return getattr(getattr(shell, "kernel", None), "get_parent", dict)() or {}


def note_request() -> None:
    header = _current_request().get("header", {})
    if header.get("msg_type") == "is_complete_request" and isinstance(header.get("session"), str):
        _sessions.add(header["session"])


def sent_this_cell() -> bool:
    """Several clients may share a kernel, so this goes by the running cell's request."""
    request = _current_request() if _sessions else {}
    session = request.get("header", {}).get("session")
    return isinstance(session, str) and session in _sessions and "cellId" not in (request.get("metadata") or {})
