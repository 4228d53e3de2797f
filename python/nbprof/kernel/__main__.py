"""Binds the sockets before IPython is imported, so that clients connect while it loads."""

import gc
import os
import sys

_USAGE = "usage: python -m nbprof.kernel -f CONNECTION_FILE [IPython options]"


def _connection_file(arguments: list[str]) -> str | None:
    for argument, following in zip(arguments, [*arguments[1:], None], strict=False):
        if argument in ("-f", "--f"):
            return following
        if argument.startswith(("-f=", "--f=")):
            # VS Code quotes a path with spaces, although no shell reads it.
            return argument.partition("=")[2].strip('"')
    return None


def _main() -> int:
    # A user's random.py must not stand in for the standard one. IPython adds the folder back later.
    if not sys.flags.safe_path and sys.path[0] == os.getcwd():
        del sys.path[0]

    import faulthandler
    import signal

    from nbprof.kernel import _wire

    if {"-h", "--help"} & set(sys.argv):
        print(_USAGE)
        return 0
    if (path := _connection_file(sys.argv[1:])) is None:
        _wire.log(f"no connection file was given; {_USAGE}")
        return 2
    signal.signal(signal.SIGINT, lambda *_: None)
    try:
        faulthandler.enable(_wire.open(path))
    except (OSError, ValueError) as error:
        _wire.log(str(error))
        return 1

    # Importing IPython makes many objects and hardly any garbage, so collecting only slows the start.
    gc.disable()
    from nbprof._ipython import _internals

    if complaint := _internals.complaint(_internals.KERNEL):
        _wire.log(complaint)  # and carry on, since much may still work
    from nbprof.kernel._application import IPKernelApp

    gc.freeze()
    gc.enable()

    IPKernelApp.launch_instance(connection_file=os.path.abspath(path))
    return 0


if __name__ == "__main__":
    sys.exit(_main())
