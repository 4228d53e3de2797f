"""Changes to IPython that can be undone, and that stay out of the user's tracebacks."""

import os
from contextlib import ExitStack

_OUR_FOLDER = os.path.dirname(__file__) + os.sep


def patch(owner: object, name: str, ours: object, undo: ExitStack) -> None:
    """Replace an attribute until `undo` closes. A later replacement by someone else stays."""
    original, was_own = getattr(owner, name), name in vars(owner)

    @undo.callback
    def restore() -> None:
        if vars(owner).get(name) is ours:
            setattr(owner, name, original) if was_own else delattr(owner, name)

    setattr(owner, name, ours)


def drop_our_frames(error: BaseException) -> None:
    """For a handler that ends in a bare `raise`, which adds no frame back."""
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_code.co_filename.startswith(_OUR_FOLDER):
        traceback = traceback.tb_next
    error.__traceback__ = traceback
