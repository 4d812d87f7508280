"""Times the Python functions against Rust's slice form, on a million floats and one thread.

usage: against_rust.py PATH/TO/libptxmath.so

The C library's array functions are that slice form behind one call.
"""

import ctypes
import sys
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np

import ptxmath


def compare(*functions: Callable[[], object]) -> tuple[float, list[float]]:
    """The first function's time, and the others' as ratios to it.

    Each ratio is the median over rounds of neighbouring calls, which a change in the
    machine's speed hits alike.
    """
    rounds = np.array(
        [[timeit.timeit(f, number=1) for f in functions] for _ in range(101)]
    )
    ratios = np.median(rounds[:, 1:] / rounds[:, :1], axis=0)
    return float(np.median(rounds[:, 0])), list(ratios)


def main() -> None:
    library = ctypes.CDLL(sys.argv[1])
    x = np.random.default_rng(1).uniform(0.01, 8, 1_000_000).astype(np.float32)
    out = np.empty_like(x)
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in (x, out)]
    ptxmath.set_num_threads(1)

    print("function  Rust ns/value  Python with out=  Python allocating")
    for name in ("rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2", "tanh"):
        in_c, in_python = (
            getattr(library, f"ptxmath_{name}_array"),
            getattr(ptxmath, name),
        )
        rust, (with_out, allocating) = compare(
            partial(in_c, *pointers, ctypes.c_size_t(x.size)),
            partial(in_python, x, out=out),
            partial(in_python, x),
        )
        ratios = f"{with_out:15.2f}x  {allocating:16.2f}x"
        print(f"{name:8}  {rust * 1e9 / x.size:13.3f}  {ratios}")


if __name__ == "__main__":
    main()
