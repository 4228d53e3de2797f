"""Whether a profile that has ended left anything of its own switched on."""

import sys
from pathlib import Path

PF_EXITING = 4  # Linux lists a thread for a moment after it has been joined, with this flag
SAMPLERS = {
    "nbprof-sampler": "the sampler",
    "nbprof-stacks": "the sampler of stacks",
    "nbprof-native": "the sampler of native frames",
    "nbprof-workers": "the sampler of workers",
}


def probes_left_on(*functions):
    """Names what is still on: in the interpreter, and in the code of `functions`."""
    found = [hook.__name__ for hook in (sys.gettrace, sys.getprofile) if hook()]
    for tool in range(6) if hasattr(sys, "monitoring") else ():
        if name := sys.monitoring.get_tool(tool):
            found.append(f"tool {name}")
        if sys.monitoring.get_events(tool):
            found.append(f"events of tool {tool}")
        found += [each.__name__ for each in functions if sys.monitoring.get_local_events(tool, each.__code__)]
    for task in Path("/proc/self/task").iterdir():
        try:
            name, _, fields = (task / "stat").read_text().partition("(")[2].rpartition(")")
            if name in SAMPLERS and not int(fields.split()[6]) & PF_EXITING:
                found.append(SAMPLERS[name])
        except OSError:
            continue  # the thread has just ended
    return found
