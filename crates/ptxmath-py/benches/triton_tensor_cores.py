"""Triton's matrix product and attention on the executor, beside `ptxmath.matmul`, on one thread.

Each time is the least of runs that alternate between the two. Words on the command line choose the
benchmarks whose names hold one of them.
"""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch

import ptxmath
import ptxmath.triton

sys.path.insert(0, str(Path(__file__).parents[2] / "ptxmath-exec/tests/corpus"))
import triton_products as kernels  # type: ignore[import-not-found]

Work = Callable[[], object]
RUNS = 15


def product(tile: int, warps: int) -> tuple[Work, Work]:
    side = 512
    a, b = torch.randn(2, side, side).bfloat16()
    c = torch.empty(side, side)

    def kernel() -> None:
        launch = kernels.matmul[(side // tile,) * 2]
        launch(
            c, a, b, side, side, side, side, 1, side, 1, tile, tile, 64, num_warps=warps
        )

    kernel()
    assert torch.equal(c, ptxmath.matmul(a, b))
    return kernel, lambda: ptxmath.matmul(a, b)


def attention() -> tuple[Work, Work]:
    """It is causal, so the peer multiplies only the 17 in 32 of its tiles that the kernel does."""
    tokens, width, tile = 1024, 64, 64
    q, k, v, out = torch.randn(4, tokens, width).bfloat16()
    rows = (tokens + tile) // 2
    weights, sums = torch.rand(rows, tokens).bfloat16(), torch.empty(tokens)
    launch = kernels.attention[tokens // tile, 1]
    return (
        lambda: launch(out, sums, q, k, v, 0.18, tokens, width, tile),
        lambda: (ptxmath.matmul(q[:rows], k.T), ptxmath.matmul(weights, v)),
    )


def seconds(work: Work) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def benchmarks() -> Iterator[tuple[str, Callable[[], tuple[Work, Work]]]]:
    yield "product in tiles of 128, by wgmma", lambda: product(128, 8)
    yield "product in tiles of 64, by wgmma", lambda: product(64, 4)
    yield "product in tiles of 32, by mma.sync", lambda: product(32, 4)
    yield "attention", attention


def main() -> None:
    ptxmath.triton.install("sm_90a")
    ptxmath.set_num_threads(1)
    torch.set_num_threads(1)
    for name, prepare in benchmarks():
        if all(word not in name for word in sys.argv[1:] or [""]):
            continue
        pair = prepare()
        times = [[seconds(work) for work in pair] for _ in range(RUNS)]
        ours, peer = map(min, zip(*times))
        print(
            f"{name:<36}{ours * 1e3:7.2f} ms, matmul {peer * 1e3:.2f} ms: {ours / peer:.2f} of its time"
        )


if __name__ == "__main__":
    main()
