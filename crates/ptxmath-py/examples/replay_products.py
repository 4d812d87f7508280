"""Computes on the CPU the products whose digests record_products.py took on a GPU."""

import hashlib
import json
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (it gives NumPy the names of its types)
import numpy as np
from numpy.typing import NDArray

import ptxmath

RECORDING = Path(__file__).with_name("products.json")


def operands(m: int, n: int, k: int, dtype: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """A linear layer's input and weight. Every other output has an exact sum of zero.

    Such an output is nothing but rounding error, so it shows the order of the sum even in bf16.
    """
    # NumPy keeps this generator's stream the same in every release.
    random = np.random.RandomState(1)
    x, weight = (
        random.standard_normal((rows, k)).astype(np.float32) for rows in (m, n)
    )
    half, order = k // 2, random.permutation(k // 2)
    x[:, -half:] = x[:, order]
    weight[::2, -half:] = -weight[::2, order]
    return x.astype(dtype), weight.astype(dtype)


def digest(array: NDArray[Any]) -> str:
    return hashlib.sha256(array.tobytes()).hexdigest()[:16]


def main() -> None:
    recording = json.loads(RECORDING.read_text())
    for source, (m, n, k), dtype, depth, wanted in recording["products"]:
        x, weight = operands(m, n, k, dtype)
        y = ptxmath.matmul(x, weight.T, split_k_depth=depth)
        got = digest(y if source == "triton" else y.astype(dtype))
        assert got == wanted, (source, m, n, k, dtype)
    print(
        f"All {len(recording['products'])} products equal those of {recording['recorded_on']}"
    )


if __name__ == "__main__":
    main()
