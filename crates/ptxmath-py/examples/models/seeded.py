"""Weights and tokens that are the same bytes on every machine, since only integers make them."""

import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ml_dtypes import bfloat16
from numpy.typing import NDArray

import ptxmath


def weight(name: str, shape: Sequence[int]) -> NDArray[Any]:
    """bfloat16s: a norm's scales from 1 to 1.25, and others of either sign from 1/256 to 1/16."""
    count = int(np.prod(shape))
    words = np.random.PCG64(zlib.crc32(name.encode())).random_raw(count // 4 + 1)
    bits: NDArray[Any] = words.view(np.uint16)[:count].reshape(shape)
    is_scale = len(shape) == 1 and name.endswith("weight")
    bits = bits & 0x1F | 0x3F80 if is_scale else (bits & 0x81FF) + 0x3B80
    return np.asarray(bits.view(bfloat16))


def tokens(seed: int, count: int, vocabulary: int) -> NDArray[np.int64]:
    words = np.random.PCG64(seed).random_raw((1, count))
    return (words % vocabulary).astype(np.int64)


def save(weights: Iterable[ptxmath.NamedTensor], folder: Path) -> None:
    """Writes a capture's weights, in two shards."""
    from safetensors.numpy import save_file

    weights = list(weights)
    for shard in range(2):
        tensors = {w.name: weight(w.name, w.shape) for w in weights[shard::2]}
        save_file(tensors, folder / f"model-{shard + 1}-of-2.safetensors")
