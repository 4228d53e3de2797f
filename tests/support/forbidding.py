"""Code that forbids a system call to its thread, and to those that it starts, as a sandbox would."""

import platform

PROCESS_VM_READV = {"x86_64": 310, "aarch64": 270}[platform.machine()]


def forbidding(number, unless_first_argument=None):
    """Installs a seccomp filter under which that call fails with EPERM. The exception is a Python expression."""
    # Classic BPF over struct seccomp_data. 0x20 loads a word, 0x15 skips ahead on equal or unequal, and 6 returns.
    exception = f"(0x20, 0, 0, 16), (0x15, 1, 0, {unless_first_argument}), " if unless_first_argument else ""
    rules = f"(0x20, 0, 0, 0), (0x15, 0, {3 if exception else 1}, {number}), {exception}"
    return f"""
import ctypes, struct
rules = [{rules}(6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000)]
program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
prctl = ctypes.CDLL(None).prctl
prctl.argtypes = [ctypes.c_int, ctypes.c_ulong, ctypes.c_char_p, ctypes.c_ulong, ctypes.c_ulong]
assert prctl(38, 1, None, 0, 0) == prctl(22, 2, struct.pack("HP", len(rules), ctypes.addressof(program)), 0, 0) == 0
"""


FORBID_SAMPLING = forbidding(PROCESS_VM_READV)
