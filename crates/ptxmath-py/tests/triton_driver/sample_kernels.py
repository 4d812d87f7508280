"""Kernels that several tests launch."""

import triton
import triton.language as tl


@triton.jit
def copy(x_ptr, y_ptr, first, stride, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    values = tl.load(x_ptr + first + at * stride)
    tl.store(y_ptr + at, values)


@triton.jit
def divide(x_ptr, y_ptr, out_ptr, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x, y = tl.load(x_ptr + at, at < n), tl.load(y_ptr + at, at < n)
    tl.store(out_ptr + at, x / y, at < n)


@triton.jit
def product(a_ptr, b_ptr, c_ptr, N: tl.constexpr, K: tl.constexpr, STEP: tl.constexpr):
    rows, steps = tl.arange(0, N), tl.arange(0, STEP)
    total = tl.zeros((N, N), tl.float32)
    for k in range(0, K, STEP):
        a = tl.load(a_ptr + rows[:, None] * K + k + steps[None, :])
        b = tl.load(b_ptr + (k + steps[:, None]) * N + rows[None, :])
        total = tl.dot(a, b, total)
    tl.store(c_ptr + rows[:, None] * N + rows[None, :], total)


@triton.jit
def dots(x_ptr, y_ptr, out_ptr):
    """Lanes round their copies of a sum differently, and then store them to one address."""
    a, b, c = tl.arange(0, 2), tl.arange(0, 4), tl.arange(0, 8)
    at = b[:, None] * 8 + c[None, :]
    x = tl.load(x_ptr + a[:, None, None] * 32 + at[None])
    sums = tl.sum(x * tl.load(y_ptr + at)[None], 1)
    tl.store(out_ptr + a[:, None] + c[None, :] * 2, sums)
