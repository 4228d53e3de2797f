"""Measures the workers of a dask.distributed cluster: each samples itself, and hands its log over at the end."""

import os
import socket
import time
import uuid
from collections.abc import Callable
from typing import Any

from nbprof._core.workers import Watch
from nbprof._sources import _origins
from nbprof._status import _record

_TIMEOUT_SECONDS = 15
_MOST_NAMED = 3

_watches: dict[str, Watch] = {}  # in a worker, one for each profile


def _identity() -> list[Any]:
    return [_record.machine(), os.getpid()]


def _start_in_worker(key: str, caller: list[Any], interval_ns: int, max_events: int) -> dict[str, Any] | None:
    """None where the process is measured already: it is the profiled one, or holds another worker too."""
    if key in _watches or list(caller) == _identity():
        return None
    watch = Watch(is_wanted=True, max_events=max_events, origins=_origins.rules())
    watch.start_alone(interval_ns)
    _watches[key] = watch
    return {"identity": _identity(), "host": socket.gethostname()}


def _stop_in_worker(key: str) -> str | None:
    return _watches.pop(key).stop_alone() if key in _watches else None


def _reason(error: BaseException) -> str:
    if "ModuleNotFoundError" in repr(error) and "nbprof" in str(error):  # dask may pass on only its text
        return "nbprof is missing there, or is an earlier release"
    if isinstance(error, TimeoutError):
        return f"no answer in {_TIMEOUT_SECONDS} seconds"
    return f"{type(error).__name__}: {error}"[:200]


class Cluster:
    """Raises ValueError if `client` is not a client that can be used."""

    def __init__(
        self, client: Any, watch: Watch, note: Callable[[str], None], interval_ns: int, max_events: int
    ) -> None:
        if not any(
            each.__name__ == "Client" and each.__module__ == "distributed.client" for each in type(client).__mro__
        ):
            raise ValueError(f"--cluster takes a dask.distributed Client, not {type(client).__name__}")
        if client.asynchronous or client.status != "running":
            state = "asynchronous" if client.asynchronous else client.status
            raise ValueError(f"--cluster takes a running, synchronous Client, and this one is {state}")
        self._client, self._watch, self._note = client, watch, note
        self._settings = interval_ns, max_events
        self._key, self._owner = uuid.uuid4().hex, os.getpid()
        self._is_started = False
        self._asked: set[str] = set()
        self._hosts: dict[str, str] = {}  # of the workers that sample, by address
        self._start_ns = 0

    def _run(self, function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
        """Each worker's answer or exception. If the scheduler fails, there is a note and no answer."""
        import asyncio  # dask has imported it, and a profile without a cluster should not

        async def ask(address: str) -> Any:
            answers = self._client.run(function, *arguments, workers=[address], on_error="return")
            return (await asyncio.wait_for(answers, _TIMEOUT_SECONDS)).get(address)

        async def ask_all() -> dict[str, Any]:
            """Each on its own, so that one that hangs does not cost the others' answers."""
            addresses = list(await asyncio.wait_for(self._client.nthreads(), _TIMEOUT_SECONDS))
            return dict(zip(addresses, await asyncio.gather(*map(ask, addresses), return_exceptions=True), strict=True))

        try:
            answers: dict[str, Any] = self._client.sync(ask_all)
        except Exception as error:  # dask has no class of its own for a lost connection
            self._note(f"The cluster was not measured, because it did not answer ({_reason(error)}).")
            self._hosts.clear()
            return {}
        return answers

    def _note_failures(self, reasons: dict[str, str]) -> None:
        for reason in dict.fromkeys(reasons.values()):
            addresses = [address for address in reasons if reasons[address] == reason]
            more = f" and {len(addresses) - _MOST_NAMED} more" * (len(addresses) > _MOST_NAMED)
            self._note(f"Not measured in the cluster: {', '.join(addresses[:_MOST_NAMED])}{more} ({reason}).")

    def start(self) -> None:
        own, failures = _identity(), {}
        self._start_ns = time.monotonic_ns()
        self._is_started = True  # first, so that an interrupted start is stopped too
        for address, answer in self._run(_start_in_worker, self._key, own, *self._settings).items():
            self._asked.add(address)
            if isinstance(answer, BaseException):
                failures[address] = _reason(answer)
            elif answer:
                machine, process_id = answer["identity"]
                self._watch.expect_cluster(process_id if machine == own[0] else 0)
                self._hosts[address] = answer["host"]
        self._start_ns = (self._start_ns + time.monotonic_ns()) // 2
        self._note_failures(failures)

    def stop(self) -> None:
        """Adds the workers' logs to the watch. It does nothing a second time, or in a forked child."""
        was_started, self._is_started = self._is_started, False
        if not was_started or os.getpid() != self._owner:
            return
        answers = self._run(_stop_in_worker, self._key)
        failures = dict.fromkeys(sorted(answers.keys() - self._asked), "joined after the profile began")
        for address, host in self._hosts.items():
            log = answers.get(address)
            try:
                if isinstance(log, str):
                    self._watch.add_log(log, host, self._start_ns)
                elif isinstance(log, TimeoutError):
                    failures[address] = _reason(log)
                else:
                    failures[address] = "died or left during the profile"
            except ValueError as error:
                failures[address] = str(error)
        self._note_failures(failures)
