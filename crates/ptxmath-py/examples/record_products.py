"""Compares matmul with Triton and with cuBLAS on a GPU, on the shapes of SmolLM2's linear layers.

It prints what differs, and saves digests of some of the GPU's results for replay_products.py.
"""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from numpy.typing import NDArray
from replay_products import RECORDING, digest, operands
from torch.nn.functional import linear

import ptxmath

# The sizes of the hidden state, of the keys and of the MLP.
MODELS = {
    "135M": (576, 192, 1536),
    "360M": (960, 320, 2560),
    "1.7B": (2048, 2048, 8192),
}
VOCABULARY = 49152
# N and K from elsewhere: two layers of Llama 3 8B, and GPT-2's odd vocabulary.
OTHER_LAYERS = [(4096, 4096), (4096, 14336), (50257, 768)]
TOKENS = (1, 4, 16, 64, 256, 1024)
TILE = 128


def tiled(
    x: tl.tensor,
    weight: tl.tensor,
    y: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    TILE: tl.constexpr,
) -> None:
    row = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    column = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for first in range(0, k, 64):
        ks = first + tl.arange(0, 64)
        a = tl.load(x + row % m * k + ks[None, :])
        b = tl.load(weight + column % n * k + ks[:, None])
        total = tl.dot(a, b, total)
    tl.store(y + row * n + column, total, mask=(row < m) & (column < n))


KERNEL = triton.jit(tiled, do_not_specialize=["m"])


def to_gpu(array: NDArray[Any]) -> torch.Tensor:
    return (
        torch.from_numpy(array.view(np.uint8))
        .cuda()
        .view(getattr(torch, array.dtype.name))
    )


def from_gpu(tensor: torch.Tensor, dtype: str) -> NDArray[Any]:
    return np.asarray(tensor.view(torch.uint8).cpu()).view(dtype)


def by_triton(x: NDArray[Any], weight: NDArray[Any]) -> NDArray[Any]:
    (m, k), n = x.shape, len(weight)
    y = torch.empty((m, n), device="cuda")
    grid = (triton.cdiv(m, TILE), triton.cdiv(n, TILE))
    KERNEL[grid](to_gpu(x), to_gpu(weight), y, m, n, k, TILE, num_warps=8)
    return from_gpu(y, "float32")


def split_that_gives(
    y: NDArray[Any], x: NDArray[Any], weight: NDArray[Any]
) -> int | None:
    def agrees(depth: int, rows: int | None) -> bool:
        ours = ptxmath.matmul(x[:rows], weight[:rows].T, split_k_depth=depth)
        return bool(ours.astype(y.dtype).tobytes() == y[:rows, :rows].tobytes())

    depths = range(32, x.shape[1], 32)
    return next(
        (depth for depth in depths if agrees(depth, 16) and agrees(depth, None)), None
    )


def compare(
    x: NDArray[Any], weight: NDArray[Any]
) -> list[tuple[str, str, int | None, str]]:
    """For each way to a product: its name, the verdict, its split of K and its digest."""
    ours, theirs = ptxmath.matmul(x, weight.T), by_triton(x, weight)
    verdict = "equal" if ours.tobytes() == theirs.tobytes() else "different"
    outcomes: list[tuple[str, str, int | None, str]] = [
        ("triton", verdict, None, digest(theirs))
    ]
    if x.itemsize == 2:
        theirs = from_gpu(linear(to_gpu(x), to_gpu(weight)), x.dtype.name)
        verdict, depth = "equal", None
        if ours.astype(x.dtype).tobytes() != theirs.tobytes():
            depth = split_that_gives(theirs, x, weight)
            verdict = "equal with split K" if depth else "different"
        outcomes.append(("linear", verdict, depth, digest(theirs)))
    return outcomes


def with_bias(x: NDArray[Any], weight: NDArray[Any]) -> str:
    # Small, so as not to hide the outputs that cancel.
    bias = (weight[:, 0].astype(np.float32) / 2**12).astype(x.dtype)
    theirs = from_gpu(linear(to_gpu(x), to_gpu(weight), to_gpu(bias)), x.dtype.name)
    ours = (ptxmath.matmul(x, weight.T) + bias.astype(np.float32)).astype(x.dtype)
    return "equal" if ours.tobytes() == theirs.tobytes() else "different"


def cases() -> Iterator[tuple[str, int, int, str]]:
    """A model, N, K and a dtype."""
    for model, (hidden, keys, mlp) in MODELS.items():
        layers = {(n, hidden) for n in (hidden, keys, mlp)} | {(hidden, mlp)}
        for (n, k), dtype in product(
            sorted(layers), ("bfloat16", "float16", "float8_e4m3fn")
        ):
            yield model, n, k, dtype
        yield model, VOCABULARY, hidden, "bfloat16"
    for n, k in OTHER_LAYERS:
        yield "other", n, k, "bfloat16"


def main() -> None:
    counts, recorded = Counter[tuple[str, ...]](), []
    for model, n, k, dtype in cases():
        inputs, weight = operands(max(TOKENS), n, k, dtype)
        for m in TOKENS:
            is_small = model == "135M" and n < VOCABULARY and m in (1, 64)
            is_recorded = is_small or (m, k, dtype) == (1, 8192, "bfloat16")
            x, w = operands(m, n, k, dtype) if is_recorded else (inputs[:m], weight)
            outcomes = compare(x, w)
            if is_recorded:
                recorded += [
                    [name, [m, n, k], dtype, *found] for name, _, *found in outcomes
                ]
            if dtype == "bfloat16":
                outcomes.append(("linear with bias", with_bias(x, w), None, ""))
            for source, verdict, depth, _ in outcomes:
                counts[source, dtype, model, verdict] += 1
                if verdict != "equal":
                    print(f"{source}, {dtype}, {m} x {n} x {k}: {verdict}", depth or "")
    for names, count in sorted(counts.items()):
        print(*names, count, sep=", ")

    versions = f"PyTorch {torch.__version__}, Triton {triton.__version__}"
    recorded_on = json.dumps(f"{torch.cuda.get_device_name()}, {versions}")
    products = ",\n".join(map(json.dumps, recorded))
    RECORDING.write_text(
        f'{{"recorded_on": {recorded_on}, "products": [\n{products}\n]}}\n'
    )


if __name__ == "__main__":
    main()
