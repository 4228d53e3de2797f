import os
import sys

if __name__ == "__main__":
    # As for the installed command. A token.py in the current folder must not stand in for the standard one.
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(sys.executable)
    from nbprof._cli import main

    sys.exit(main())
