"""Calls back at each step of a torch optimizer."""

import importlib
import sys
from collections.abc import Callable
from types import FrameType


def _is_inside_another(step: FrameType) -> bool:
    """An optimizer that wraps another, or calls super().step(), runs the hooks twice for one step."""
    frame = step.f_back
    while frame and frame.f_code is not step.f_code:
        frame = frame.f_back
    return frame is not None


def watch_steps(on_step: Callable[[], None]) -> Callable[[], None]:
    """Returns the function that stops watching."""
    try:
        optimizers = importlib.import_module("torch.optim.optimizer")
    except ImportError as error:
        raise ValueError(f"step_on='optimizer' needs torch, which cannot be imported: {error}") from None

    def after_step(optimizer: object, args: object, kwargs: object) -> None:
        if not _is_inside_another(sys._getframe(1)):
            on_step()

    stop: Callable[[], None] = optimizers.register_optimizer_step_post_hook(after_step).remove
    return stop
