"""Times the peers of `matmul.rs`: for each line that it reads, it prints one time in seconds.

A line is `numpy M N K LAYOUT`, with NumPy's letter for the layout of B, or `mmasim`. The time
is NaN if that is not installed.
"""

import importlib.util
import math
import sys
import timeit
from collections.abc import Callable
from functools import cache, partial

import numpy as np


def numpy_product(m: int, n: int, k: int, is_transposed: bool) -> Callable[[], object]:
    random = np.random.default_rng(1)
    a, b = (random.standard_normal(shape, np.float32) for shape in [(m, k), (k, n)])
    b = np.asfortranarray(b) if is_transposed else b
    return partial(np.matmul, a, b, out=np.empty((m, n), np.float32))


def mmasim_instruction() -> Callable[[], object]:
    """Its largest for bf16 on Hopper."""
    import torch
    from mmasim.nv_ptx import WGMMA

    torch.set_num_threads(1)
    a, b = torch.randn(64, 16).bfloat16(), torch.randn(16, 256).bfloat16()
    return partial(WGMMA("Hopper", "m64n256k16.f32.bf16.bf16"), a, b, torch.randn(64, 256))


@cache
def prepare(request: str) -> Callable[[], object] | None:
    match request.split():
        case ["numpy", m, n, k, layout]:
            return numpy_product(int(m), int(n), int(k), layout == "F")
        case _:
            return mmasim_instruction() if importlib.util.find_spec("mmasim") else None


if __name__ == "__main__":
    for line in sys.stdin:
        work = prepare(line)
        print(min(timeit.repeat(work, number=1, repeat=2)) if work else math.nan, flush=True)
