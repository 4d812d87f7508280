"""Prints the nanoseconds that Triton's interpreter takes for an element of the corpus's softmax."""

import os
import sys
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

os.environ["TRITON_INTERPRET"] = "1"
sys.path.append(str(Path(__file__).parents[1] / "tests" / "corpus"))


class Tensor:
    """As much of a PyTorch tensor as the interpreter asks for, with no copying."""

    dtype = "float32"

    def __init__(self, array: NDArray[np.float32]) -> None:
        self.array = array

    def data_ptr(self) -> int:
        return int(self.array.ctypes.data)

    def itself(self, *_: object, **__: object) -> "Tensor":
        return self

    untyped_storage = cpu = new_empty = set_ = storage_offset = size = stride = copy_ = itself


def main() -> None:
    from triton_kernels import softmax  # type: ignore[import-not-found]

    x = np.random.default_rng(0).standard_normal((200, 1000), dtype=np.float32)
    y = np.zeros_like(x)
    times = []
    for _ in range(3):
        start = time.perf_counter_ns()
        softmax[(len(x),)](Tensor(y), Tensor(x), 1000, BLOCK=1024)
        times.append(time.perf_counter_ns() - start)
    np.testing.assert_allclose(y.sum(axis=1), 1, rtol=1e-5)
    print(min(times) / x.size)


if __name__ == "__main__":
    main()
