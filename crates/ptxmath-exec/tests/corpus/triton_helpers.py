"""Stands in for the module of Inductor's that `llama_kernels.py` imports."""

import triton
import triton.language as tl


@triton.jit
def larger(a, b):
    return tl.maximum(a, b, propagate_nan=tl.PropagateNan.ALL)


@triton.jit
def max2(x, axis: tl.constexpr):
    return tl.reduce(x, axis, larger)
