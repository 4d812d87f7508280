"""What a cached launch through ptxmath.triton costs beyond Triton's own work.

The peer is the same launch with a launcher that does nothing. Each figure is a median of runs that
alternate between the two, and includes running the kernel's one block.
"""

import statistics
import time
from typing import Any

import torch
import triton
import triton.language as tl

import ptxmath.triton

LAUNCHES, RUNS = 200, 51


@triton.jit  # type: ignore[untyped-decorator]
def add(x_ptr, y_ptr, out_ptr, n, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x, y = tl.load(x_ptr + at, at < n), tl.load(y_ptr + at, at < n)
    tl.store(out_ptr + at, x + y, at < n)


def microseconds(tensors: list[torch.Tensor], launcher: Any) -> float:
    add[(1,)](*tensors, 128, BLOCK=128)._run = launcher
    start = time.perf_counter()
    for _ in range(LAUNCHES):
        add[(1,)](*tensors, 128, BLOCK=128)
    return (time.perf_counter() - start) / LAUNCHES * 1e6


def main() -> None:
    ptxmath.triton.install("sm_90a")
    launcher = add[(1,)](*torch.zeros(3, 128), 128, BLOCK=128).run
    for size, count in [(128, 0), (1 << 27, 0), (128, 100_000)]:
        others = [torch.empty(1) for _ in range(count)]
        tensors = [torch.empty(size) for _ in range(3)]
        pairs = [
            (microseconds(tensors, lambda *_: None), microseconds(tensors, launcher))
            for _ in range(RUNS)
        ]
        own, whole = map(statistics.median, zip(*pairs))
        print(
            f"3 tensors of {size:>9} floats, {len(others):>6} others: "
            f"Triton {own:.1f} µs, and {whole - own:.1f} µs more"
        )


if __name__ == "__main__":
    main()
