"""What torch.compile has done to Python code. It imports nothing, and a torch without these names has done nothing."""

import sys
from types import CodeType


def original_of(code: CodeType) -> CodeType | None:
    """For the code that torch.compile runs instead of a function's own."""
    originals = getattr(sys.modules.get("torch._dynamo.utils"), "orig_code_map", None)
    return None if originals is None else originals.get(code)


def is_continuation(code: CodeType) -> bool:
    """The rest of a function after a graph break."""
    return code.co_name.startswith("torch_dynamo_resume_in")


def has_compiled(code: CodeType) -> bool:
    frames = getattr(sys.modules.get("torch._dynamo"), "eval_frame", None)
    entries_of = getattr(frames, "_debug_get_cache_entry_list", None)
    return bool(entries_of and entries_of(code))


def has_compiled_anything() -> bool:
    return bool(getattr(getattr(sys.modules.get("torch._dynamo.convert_frame"), "output_codes", None), "seen", None))
