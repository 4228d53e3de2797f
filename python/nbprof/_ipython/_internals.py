"""All that nbprof relies on in IPython beyond its stable interface, and the check that it is there.

nbprof sets no upper bound on IPython's version. If a later one stopped calling something that we hook, nothing would
fail, and a profile would just be wrong. So a row can also name what a function must mention.
"""

import importlib
import inspect
import os
from operator import attrgetter
from typing import NamedTuple

import IPython
from IPython.core.error import UsageError


class Internal(NamedTuple):
    path: str
    """`module:attribute` under `IPython.core`, or `shell:attribute` of the running shell."""
    takes: str = ""
    """The names of a function's first parameters after `self`, with spaces between them."""
    uses: tuple[str, ...] = ()
    """Names and strings that the function's code must hold."""
    since: tuple[int, ...] = (0,)
    before: tuple[int, ...] | None = None

    def applies(self) -> bool:
        version = IPython.version_info[:2]
        return self.since <= version and (self.before is None or version < self.before)


class Feature(NamedTuple):
    consequence: str
    internals: tuple[Internal, ...]


_SHELL = "interactiveshell:InteractiveShell"

MAGICS = Feature(
    "nbprof's magics are turned off",
    (
        # The steps that _hooks follows, and that each one still leads to the next.
        Internal(f"{_SHELL}.transform_cell", uses=("input_transformer_manager",)),
        Internal("inputtransformer2:TransformerManager.transform_cell", uses=("cleanup_transforms",)),
        Internal("inputtransformer2:TransformerManager.check_complete", uses=("has_side_effects",)),
        Internal(f"{_SHELL}.run_cell_async", uses=("compile", "cache", "raw_code", "ast_parse", "run_ast_nodes")),
        Internal("compilerop:CachingCompiler.cache", takes="transformed_code number raw_code"),
        Internal("compilerop:CachingCompiler.ast_parse", takes="source filename symbol"),
        Internal(f"{_SHELL}._update_code_co_name", takes="code", before=(8,)),
        Internal("shell:input_transformers_cleanup"),
        Internal("shell:compile"),
        Internal("shell:compiler_class"),
        # _cell_run knows a cell's end by these frames, their `cell_name`, and the node of the last expression.
        Internal(
            f"{_SHELL}.run_ast_nodes", "nodelist cell_name", ("compiler", "Interactive", "run_code", "showtraceback")
        ),
        Internal(f"{_SHELL}.run_code", uses=("exec", "showtraceback")),
        Internal(f"{_SHELL}.showtraceback", takes="exc_tuple"),
        # _figures times the callbacks of an event.
        Internal(f"{_SHELL}.run_cell", uses=("post_execute",)),
        Internal("events:EventManager.trigger", uses=("callbacks",)),
        Internal("shell:events.callbacks"),
        # _translation does some of IPython's steps early.
        Internal("inputtransformer2:TransformerManager.do_token_transforms", takes="lines"),
        Internal("prefilter:PrefilterManager.prefilter_lines", takes="lines"),
        Internal("shell:prefilter_manager"),
        Internal("shell:builtin_trap"),
        # _magics and _direct_call.
        Internal(f"{_SHELL}.run_line_magic", uses=("needs_local_scope", "local_ns", "MAGIC_NO_VAR_EXPAND_ATTR")),
        Internal(f"{_SHELL}.transform_ast", takes="node"),
        Internal("shell:magics_manager.magics"),
        Internal("shell:strdispatchers"),
        # _sources finds an earlier cell as it was typed.
        Internal("history:HistoryManager.input_hist_parsed"),
        Internal("history:HistoryManager.input_hist_raw"),
    ),
)

KERNEL = Feature(
    "The nbprof kernel may fail",
    (
        Internal(f"{_SHELL}.run_cell_async", uses=("transformed_cell", "preprocessing_exc_tuple")),
        Internal(f"{_SHELL}.should_run_async", uses=("transformed_cell", "preprocessing_exc_tuple")),
        Internal(f"{_SHELL}._showtraceback", takes="etype evalue stb"),
        Internal(f"{_SHELL}._run_cell"),
        Internal(f"{_SHELL}._tee", takes="channel", since=(9, 1)),
        Internal(f"{_SHELL}.init_environment"),
        Internal(f"{_SHELL}.init_virtualenv"),
        Internal(f"{_SHELL}.init_history"),
        Internal(f"{_SHELL}.init_hooks"),
        Internal(f"{_SHELL}.init_magics"),
        Internal("async_helpers:_asyncio_runner"),
        Internal("autocall:ZMQExitAutocall"),
        Internal("compilerop:CachingCompiler.get_code_name", takes="raw_code transformed_code number"),
        Internal("displayhook:DisplayHook.exec_result"),
        Internal("displayhook:DisplayHook.start_displayhook"),
        Internal("displayhook:DisplayHook.write_output_prompt"),
        Internal("displayhook:DisplayHook.compute_format_data", takes="result"),
        Internal("displayhook:DisplayHook.write_format_data", takes="format_dict md_dict"),
        Internal("displayhook:DisplayHook.finish_displayhook"),
        Internal("displaypub:DisplayPublisher._validate_data", takes="data metadata"),
        Internal("history:HistoryManager.writeout_cache", takes="conn"),
        Internal("history:HistoryManager.store_inputs"),
        Internal("history:HistoryManager.store_output", takes="line_num"),
        Internal("history:HistoryManager.db_log_output"),
        Internal("inputtransformer2:leading_empty_lines"),
        Internal(
            "inputtransformer2:TransformerManager.transform_cell",
            uses=("cleanup_transforms", "line_transforms", "do_token_transforms"),
        ),
    ),
)

KERNEL_SHELL = Feature(
    KERNEL.consequence,
    (
        Internal("shell:trio_runner"),
        Internal("shell:loop_runner"),
        Internal("shell:configurables"),
        Internal("shell:payload_manager"),
        Internal("shell:input_transformer_manager.token_transformers"),
    ),
)

NOTEBOOK_RUN = Feature(
    "nbprof cannot run a notebook",
    (
        *MAGICS.internals,
        Internal(f"{_SHELL}.run_cell_async", uses=("transform_ast",)),
        Internal(f"{_SHELL}._showtraceback", takes="etype evalue stb"),
        Internal("shell:displayhook_class"),
        Internal("shell:loop_runner"),
        Internal("shell:loop_runner_map"),
        Internal("shell:atexit_operations"),
    ),
)

# IPython may import the modules of these only when they are used, so they are checked then.
UNDER_TIME = Feature(
    "nbprof cannot profile a cell with %%time",
    (
        Internal(
            "magics.execution:ExecutionMagics.time",
            uses=("transform_cell", "compile", "ast_parse", "<timed exec>", "<timed eval>"),
        ),
    ),
)
EDIT = Feature(
    "%edit does not work in the nbprof kernel",
    (Internal("magics.code:CodeMagics._find_edit_target"), Internal("magics.code:MacroToEdit")),
)
PDB = Feature("An interrupt may not end pdb", (Internal("debugger:InterruptiblePdb"), Internal("debugger:set_trace")))


def _lack(internal: Internal, shell: object) -> str | None:
    """What is missing of `internal`, if anything."""
    module, _, attribute = internal.path.partition(":")
    name = f"shell.{attribute}" if module == "shell" else f"IPython.core.{module}.{attribute}"
    try:
        found = attrgetter(attribute)(shell if module == "shell" else importlib.import_module(f"IPython.core.{module}"))
    except (ImportError, AttributeError):
        return name
    code = getattr(inspect.unwrap(found), "__code__", None) if internal.takes or internal.uses else None
    # Another extension may have wrapped the function, and its wrapper tells nothing of IPython.
    if code is None or not code.co_filename.startswith(os.path.dirname(IPython.__file__) + os.sep):
        return None
    wanted = tuple(internal.takes.split())
    if code.co_varnames[1 : code.co_argcount][: len(wanted)] != wanted:
        return f"{name}({', '.join(wanted)})"
    # The keywords of a call are one constant, a tuple.
    keywords = [each for constant in code.co_consts if isinstance(constant, tuple) for each in constant]
    held = {*code.co_names, *code.co_varnames, *code.co_consts, *keywords}
    unused = [each for each in internal.uses if each not in held]
    return f"the use of {' and '.join(unused)} in {name}" if unused else None


def complaint(feature: Feature, shell: object = None) -> str | None:
    """What to tell the user, or None if this IPython has all that `feature` needs."""
    lacks = [lack for each in feature.internals if each.applies() and (lack := _lack(each, shell))]
    if not lacks:
        return None
    return (
        f"{feature.consequence}, because IPython {IPython.__version__} lacks {'; '.join(lacks)}. "
        "Upgrade nbprof, or install an earlier IPython."
    )


def require(feature: Feature) -> None:
    if problem := complaint(feature):
        raise UsageError(problem)
