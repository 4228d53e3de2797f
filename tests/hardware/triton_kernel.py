"""Triton wants a kernel at the top level of a module."""

import triton
import triton.language as tl


@triton.jit
def decay(values, rounds, BLOCK: tl.constexpr):
    block = values + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(block)
    for _ in range(rounds):
        value = value * 0.999 + 0.5
    tl.store(block, value)
