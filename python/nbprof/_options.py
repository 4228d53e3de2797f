"""ProfileOptions, and the ways from flags and keywords to one. The table itself is magics/options/table.c."""

import functools
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from nbprof._core import options as _native


class Option(NamedTuple):
    name: str
    kind: str
    short_flag: str | None
    long_flag: str | None
    placeholder: str | None
    choices: list[str]
    default: Any
    help: str
    shapes_report: bool
    magic_only: bool

    @property
    def flags(self) -> list[str]:
        return [flag for flag in (self.short_flag, self.long_flag) if flag]


TABLE = {row[0]: Option(*row) for row in _native.options()}
SETTINGS = {row[0]: Option(*row) for row in _native.settings()}
_ATTRIBUTES = [option for option in TABLE.values() if option.kind != "preset"]
_CONTAINERS = {"names": list, "ranks": list, "settings": dict}


def _as_list(value: object) -> list[Any]:
    if value is None:
        return []
    # A class or a model may be iterable, and is still one thing to trace.
    return list(value) if isinstance(value, Iterable) and not (isinstance(value, str) or callable(value)) else [value]


def _typed_settings(settings: object) -> dict[str, bool | int | str]:
    """Checks the types alone: the keys, and what each one takes, are checked when a profile starts."""
    if not isinstance(settings, Mapping):
        raise TypeError(f"advanced_configuration takes a dict, not {type(settings).__name__}")
    for key, value in settings.items():
        if not isinstance(key, str):
            raise TypeError(f"the keys of advanced_configuration are strings, not {key!r}")
        if not isinstance(value, int | str):
            raise TypeError(f"advanced setting {key} takes a bool, an int or a str, not {type(value).__name__}")
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            raise ValueError(f"advanced setting {key} does not fit in 64 bits")
    return dict(settings)


class UnknownOptionError(ValueError, TypeError, AttributeError):
    """A bad keyword is usually a TypeError and a bad attribute an AttributeError, and an option is either."""


def _checked(name: str, value: Any) -> Any:
    if name not in TABLE:
        raise UnknownOptionError(_native.explain_unknown(name))
    match TABLE[name].kind:
        case "names":
            return _as_list(value)
        case "ranks":
            return [_native.check(name, rank) for rank in _as_list(value)]
        case "settings":
            return _typed_settings(value)
        case "path" if isinstance(value, os.PathLike):
            _native.check(name, os.fspath(value))
            return value
        case "object":
            return value
        case "preset":
            raise ValueError("a ProfileOptions cannot hold another one")
    return _native.check(name, value)


def _default(option: Option) -> Any:
    return _CONTAINERS[option.kind]() if option.kind in _CONTAINERS else option.default


class ProfileOptions:
    """What to record and how to show it. Each option is an attribute and a keyword; docs/options.md lists them."""

    __slots__ = ("__dict__", "_chosen")

    functions: list[Any]
    modules: list[Any]
    follow: bool
    sort: str | None
    limit: int | None
    quiet: bool
    live: bool
    return_profile: bool
    dump: str | os.PathLike[str] | None
    text_file: str | os.PathLike[str] | None
    device: str
    sample: bool
    workers: bool
    cluster: Any
    memory: bool
    native: bool
    timeline: bool
    layers: bool
    depth: int | None
    min_share: float | None
    enable: bool
    ranks: list[int]
    all_ranks: bool
    step_start: int | None
    step_end: int | None
    step_on: str | None
    save_path: str | os.PathLike[str] | None
    advanced_configuration: dict[str, bool | int | str]

    # The options that a magic set, rather than took from the defaults. Only these can conflict.
    _chosen: frozenset[str]

    def __init__(self, **options: Any) -> None:
        object.__setattr__(self, "_chosen", frozenset())
        vars(self).update({option.name: _default(option) for option in _ATTRIBUTES})
        for name, value in options.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = _checked(name, value)

    def _changed(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value != _default(TABLE[name])}

    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other) if isinstance(other, ProfileOptions) else NotImplemented

    def __repr__(self) -> str:
        return f"ProfileOptions({', '.join(f'{name}={value!r}' for name, value in self._changed().items())})"

    def __getstate__(self) -> dict[str, Any]:
        return dict(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        ProfileOptions.__init__(self, **state)


options = ProfileOptions()


def _defaults() -> ProfileOptions:
    """`nbprof.options`, which the user may have replaced rather than changed."""
    current = getattr(sys.modules["nbprof"], "options", options)
    if not isinstance(current, ProfileOptions):
        raise TypeError(f"nbprof.options must be a ProfileOptions, not {type(current).__name__}")
    return current


def parse(line: str, *, statement: bool) -> tuple[dict[str, Any], str]:
    """The options on a magic's line and, if `statement`, the code after them as typed. Raises ValueError."""
    items, rest = _native.parse(statement, line)
    given: dict[str, Any] = {}
    for name, key, value in items:
        if key is not None:
            given.setdefault(name, {})[key] = value
        elif TABLE[name].kind in _CONTAINERS:
            given.setdefault(name, []).append(value)
        else:
            given[name] = value
    return given, rest


def _variable(flag: str, given: object, namespace: Mapping[str, Any]) -> Any:
    """What a dotted name stands for. Any other object stands for itself."""
    if not isinstance(given, str):
        return given
    first, *attributes = given.split(".")
    try:
        return functools.reduce(getattr, attributes, namespace[first])
    except (KeyError, AttributeError):
        raise ValueError(f"{flag} {given}: there is no such variable") from None


def _preset(preset: object, namespace: Mapping[str, Any]) -> ProfileOptions:
    found = _variable("--options", preset, namespace)
    if not isinstance(found, ProfileOptions):
        raise ValueError(f"--options takes a ProfileOptions, but {preset!r} is of type {type(found).__name__}")
    return found


def _check_start(resolved: ProfileOptions) -> None:
    for key, value in resolved.advanced_configuration.items():
        _native.check_setting(key, value)
    if resolved.cluster is not None and not resolved.workers:
        raise ValueError("--cluster measures workers, and --no-workers turns that off: leave out one of them")
    start, end = resolved.step_start or 0, resolved.step_end
    if end is not None and end <= start:
        raise ValueError(f"the step window {start}:{end} is empty: step_end must be greater than step_start")


def resolve(given: Mapping[str, Any], namespace: Mapping[str, Any] | None = None) -> ProfileOptions:
    """A copy of the defaults, or of the `options` that `given` names, with `given` on top.

    It is checked as a whole, so a profile can start from it. Raises ValueError or TypeError.
    """
    given = dict(given)
    preset = given.pop("options", None)
    base = _defaults() if preset is None else _preset(preset, namespace or {})
    resolved = ProfileOptions(**vars(base) | given)
    resolved.advanced_configuration = base.advanced_configuration | resolved.advanced_configuration
    resolved.cluster = _variable("--cluster", resolved.cluster, namespace or {})
    for name in "dump", "text_file", "save_path":  # the profiled code may change directory
        if path := getattr(resolved, name):
            setattr(resolved, name, os.path.abspath(os.path.expanduser(path)))
    chosen = {*given, *(() if preset is None else base._changed())}
    object.__setattr__(resolved, "_chosen", frozenset(chosen))
    _check_start(resolved)
    return resolved


def _agreed(name: str, first: Any, second: Any) -> Any:
    if first != second:
        raise ValueError(f"the stacked magics share one recording, but set {name} to both {first!r} and {second!r}")
    return first


def merge(stacked: Sequence[ProfileOptions]) -> ProfileOptions:
    """The options of the one recording that stacked magics share, from what `resolve` gave for each.

    Functions, modules and settings add up; two values for any other recording option are a ValueError.
    The options that shape a report are the first magic's: show each view with its own magic's options.
    """
    if len(stacked) == 1:
        return stacked[0]
    chosen: dict[str, Any] = {}
    for own in stacked:
        for name in sorted(own._chosen):
            option, value = TABLE[name], getattr(own, name)
            if option.shapes_report:
                continue
            if option.kind == "names":
                earlier = chosen.get(name, [])
                chosen[name] = earlier + [item for item in value if item not in earlier]
            elif option.kind == "settings":
                settings = chosen.setdefault(name, {})
                for key, item in value.items():
                    if item != _defaults().advanced_configuration.get(key):
                        settings[key] = _agreed(key, settings.get(key, item), item)
            else:
                label = f"{name} ({option.long_flag})" if option.long_flag else name
                chosen[name] = _agreed(label, chosen.get(name, value), value)
    return resolve(chosen | {"options": stacked[0]})


def setting(resolved: ProfileOptions, key: str) -> Any:
    """An advanced setting's value, or its default."""
    return resolved.advanced_configuration.get(key, SETTINGS[key].default)


_SUMMARIES = {
    "profile": "Show where the time went, by function.",
    "line_profile": "Show where the time went, line by line.",
}


def help_text(magic_name: str) -> str:
    """What `%%profile?` shows."""
    name = magic_name.lstrip("%")
    return (
        f"{_SUMMARIES[name]}\n\n"
        f"Usage:\n  %%{name} [options]\n  code...\n\n  %{name} [options] statement\n\n"
        "%%profile and %%line_profile may be stacked, for both views of one run.\n"
        f"nbprof.last() returns the result.\n\n{_native.help()}"
    )


def completions(magic_name: str, line_so_far: str) -> list[str]:
    """The flags or values that can complete the last word of a magic's line. Both magics take the same ones."""
    *earlier, word = line_so_far.replace("\t", " ").split(" ")
    previous = next((text for text in reversed(earlier) if text), "")
    option = next((option for option in TABLE.values() if previous in option.flags and option.placeholder), None)
    if option:
        words = [f"{key}=" for key in SETTINGS] if option.kind == "settings" else option.choices
    else:
        words = [flag for option in TABLE.values() for flag in option.flags] if word.startswith("-") else []
    return [candidate for candidate in words if candidate.startswith(word)]
