"""No result depends on the process's rounding mode, flush-to-zero or denormals-are-zero."""

import ctypes
import platform
from contextlib import contextmanager

import numpy as np
import pytest

import ptxmath

pytestmark = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"),
    reason="sets MXCSR through the fenv_t of x86-64 Linux",
)

FLUSH, DOWN, UP, TOWARD_ZERO = 0x8040, 0x2000, 0x4000, 0x6000


@contextmanager
def mxcsr(bits):
    libm = ctypes.CDLL("libm.so.6")
    before = (ctypes.c_uint32 * 8)()
    libm.fegetenv(before)
    libm.fesetenv((ctypes.c_uint32 * 8)(*before[:7], before[7] | bits))
    try:
        yield
    finally:
        libm.fesetenv(before)


BITS = np.random.default_rng(1).integers(0, 2**32, 300_000, np.uint32)
BITS[::3] &= 0x80FFFFFF
X, Y = BITS.view(np.float32), BITS[::-1].view(np.float32)
NUMBERS = [0.1, -0.1, 1e-40, -1e-40, 16777217, 1e-310]
TINY = np.float32(1e-40)


def everything(module):
    """The host's own arithmetic comes first, as evidence that the setting took hold."""
    with np.errstate(all="ignore"):
        yield X * Y
    for function in (ptxmath.ex2, ptxmath.rcp, ptxmath.sin, ptxmath.lg2, ptxmath.sqrt):
        yield function(X)
        yield function(NUMBERS)
        yield function(TINY)
    for name in (
        "mul.rn.f32",
        "add.rp.f32",
        "div.full.f32",
        "div.rn.f32",
        "mul.rn.f64",
    ):
        yield ptxmath.eval(name, X, Y)
    for name in ("neg.f16", "neg.bf16", "neg.f64"):
        yield ptxmath.eval(name, NUMBERS)
    yield module.call("axpy", X[:5000], Y[:5000], 1e-40)
    for factor in (0.1, 1e-40, TINY):
        out = np.zeros(512, np.float32)
        module.launch("scale", 1, 512, [out, X, factor])
        yield out


@pytest.mark.parametrize("bits", [FLUSH, DOWN, UP, TOWARD_ZERO | FLUSH])
def test_results_do_not_change(module, bits):
    host, *expected = [result.tobytes() for result in everything(module)]
    with mxcsr(bits):
        changed_host, *got = [result.tobytes() for result in everything(module)]
    assert changed_host != host
    assert [
        index for index, bytes_ in enumerate(got) if bytes_ != expected[index]
    ] == []
