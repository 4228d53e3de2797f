"""Times any library's GPU work twice at once: with nbprof, and between two CUDA events.

The events also count the time in which the GPU waits for the host: once at each end, and a few microseconds between
kernels. So the work is a run of kernels of some milliseconds each, and lasts long enough to bring that under 1%.
"""

import ctypes
import math
import timeit
from contextlib import nullcontext
from dataclasses import dataclass

import nbprof

TOLERANCE = 0.05
WORK_SECONDS = 0.3


def line(profile, start):
    """The one line that ran and that begins with these words."""
    [row] = [row for row in profile.lines if row.hits and row.source.strip().startswith(start)]
    return row


class Events:
    """Two events of the first GPU. They come from the driver, since JAX has none and each library has its own."""

    def __init__(self):
        self._driver = ctypes.CDLL("libcuda.so.1")
        self._start, self._end, context = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
        self._call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self._call("cuCtxSetCurrent", context)
        for event in self._start, self._end:
            self._call("cuEventCreate", ctypes.byref(event), 0)

    def _call(self, function, *arguments):
        if status := getattr(self._driver, function)(*arguments):
            raise OSError(f"{function} reports error {status}")

    def _record(self, event):
        self._call("cuEventRecord", event, None)
        self._call("cuEventSynchronize", event)

    def start(self):
        self._record(self._start)

    def stop(self):
        """Returns the nanoseconds since `start`. The work must have ended, as it may be on any stream."""
        self._record(self._end)
        elapsed_ms = ctypes.c_float()
        self._call("cuEventElapsedTime", ctypes.byref(elapsed_ms), self._start, self._end)
        return round(elapsed_ms.value * 1e6)


@dataclass
class Measured:
    profile: nbprof.Profile
    our_ns: int | None
    events_ns: int

    @property
    def agrees(self):
        return self.our_ns is not None and abs(self.our_ns - self.events_ns) <= TOLERANCE * self.events_ns


class Work:
    """Repeats `launch()`, which must not wait for the GPU. `wait` is given what the last one returned."""

    def __init__(self, launch, wait):
        self._launch, self.wait = launch, wait
        try:
            # The first calls compile, tune and capture.
            seconds = min(timeit.repeat(lambda: wait(launch()), number=1, repeat=5))
        except Exception as error:
            raise RuntimeError(f"the library fails even without nbprof: {error!r}") from error
        self.launches = math.ceil(WORK_SECONDS / seconds)

    def launch(self):
        for _ in range(self.launches):
            result = self._launch()
        return result

    def run(self):
        self.wait(self.launch())

    def profile(self, inner=nullcontext, **options):
        """Runs the work twice in one profile and times the second run, since CUPTI sets itself up during the first.

        Both runs are in `with inner():`.
        """
        events = Events()
        with nbprof.line_profile(quiet=True, **options) as profile, inner():
            self.run()
            events.start()
            launched = self.launch()
            self.wait(launched)
            events_ns = events.stop()
        return Measured(profile, line(profile, "launched =").device_ns, events_ns)
