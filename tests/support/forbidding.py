"""Code after which its thread, and those that it starts, may not read memory as the sampler does."""

FORBID_SAMPLING = """
import ctypes, platform, struct
# A seccomp filter under which process_vm_readv fails with EPERM.
number = {"x86_64": 310, "aarch64": 270}[platform.machine()]
rules = [(0x20, 0, 0, 0), (0x15, 0, 1, number), (0x06, 0, 0, 0x50001), (0x06, 0, 0, 0x7FFF0000)]
program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
prctl = ctypes.CDLL(None).prctl
prctl.argtypes = [ctypes.c_int, ctypes.c_ulong, ctypes.c_char_p, ctypes.c_ulong, ctypes.c_ulong]
assert prctl(38, 1, None, 0, 0) == prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(program)), 0, 0) == 0
"""
