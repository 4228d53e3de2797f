"""The latest profiles of this process."""

from collections import deque

from nbprof._results._profile import Profile

_KEPT = 10
_latest: deque[Profile] = deque(maxlen=_KEPT)


def remember(profile: Profile) -> None:
    if last() is not profile:
        _latest.append(profile)


def last() -> Profile | None:
    """The latest profile, or None if there has been none."""
    return _latest[-1] if _latest else None


def history() -> list[Profile]:
    """The latest ten profiles, oldest first."""
    return list(_latest)
