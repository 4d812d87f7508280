"""The memory behind tensors: its bytes, and a quick way to see whether they have changed."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from torch._inductor.codecache import PyCodeCache

from .._arrays import Array

Storage: TypeAlias = torch.UntypedStorage
Fingerprint: TypeAlias = tuple[int, ...]

CHUNK_WORDS = 1 << 22

# The types of the format. Any other is described as unsigned integers of its width.
DTYPES = {
    *("bool", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64"),
    *("float8_e4m3fn", "float8_e5m2", "float16", "bfloat16", "float32", "float64"),
    *("complex64", "complex128"),
}


def dtype_name(tensor: torch.Tensor) -> str:
    name = str(tensor.dtype).removeprefix("torch.")
    return name if name in DTYPES else f"uint{8 * tensor.element_size()}"


def is_plain_type(kind: Any) -> bool:
    """True for `Tensor` and `Parameter`, and false for a subclass that stands for other tensors."""
    return (
        issubclass(kind, torch.Tensor)
        and kind.__torch_dispatch__ is torch.Tensor.__torch_dispatch__
    )


def has_own_memory(value: object) -> bool:
    """False for such a subclass, and for a sparse tensor."""
    return (
        is_plain_type(type(value))
        and torch._C._has_storage(value)
        and not torch._is_functional_tensor(value)
    )


def whole(storage: Storage) -> torch.Tensor:
    return torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)


def over(storage: Storage, like: torch.Tensor) -> torch.Tensor:
    """The bytes of the elements that `like` would have in `storage`, on one more axis."""
    width = like.element_size()
    strides = [stride * width for stride in like.stride()]
    offset = like.storage_offset() * width
    return whole(storage).as_strided((*like.shape, width), (*strides, 1), offset)


def raw(tensor: torch.Tensor) -> Array:
    """Its elements' bytes in row-major order, on the host."""
    elements = over(tensor.untyped_storage(), tensor).contiguous()
    # A storage that NumPy has shared can never be resized again.
    return np.asarray(elements.to("cpu", copy=True).numpy()).reshape(-1)


def storages(tensors: Iterable[torch.Tensor]) -> list[Storage]:
    """Each once. PyTorch keeps one Python object for a storage as long as that lives."""
    every = (tensor.untyped_storage() for tensor in tensors)
    return list({id(storage): storage for storage in every}.values())


def shares_memory(tensor: torch.Tensor, others: Iterable[torch.Tensor]) -> bool:
    return any(tensor.untyped_storage() is other.untyped_storage() for other in others)


def tensors_among(values: Iterable[Any], device: torch.device) -> list[torch.Tensor]:
    return [v for v in values if has_own_memory(v) and v.device == device]


def generated_scopes() -> list[dict[str, Any]]:
    """The globals of each module that Inductor has written."""
    prefix = "torch._inductor.runtime.compile_tasks."
    named = [m for name, m in list(sys.modules.items()) if name.startswith(prefix)]
    return [vars(module) for module in [*PyCodeCache.modules, *named]]


class Fingerprints:
    """Sums of a storage's words times random odd numbers, made where the storage lies.

    A change is missed about once in 2^32, and a replay would then report a mismatch.
    """

    def __init__(self, device: torch.device) -> None:
        random = np.random.default_rng(0).integers(-(2**63), 2**63, CHUNK_WORDS)
        self._factors = torch.from_numpy(random | 1).to(device)

    def of(self, all_storages: Sequence[Storage]) -> list[Fingerprint]:
        if self._factors.is_cuda:
            # Work on any stream counts.
            torch.cuda.synchronize(self._factors.device)
        groups = [self._sums(storage) for storage in all_storages]
        flat = [one for group in groups for one in group]
        sums = iter(torch.stack(flat).tolist() if flat else ())
        return [tuple(next(sums) for _ in group) for group in groups]

    @staticmethod
    def of_zeros(storage: Storage) -> Fingerprint:
        return (0,) * len(_chunks(storage))

    def _sums(self, storage: Storage) -> list[torch.Tensor]:
        return [(part * self._factors[: len(part)]).sum() for part in _chunks(storage)]


def _chunks(storage: Storage) -> Sequence[torch.Tensor]:
    words = whole(storage)
    if storage.nbytes() % 4 == 0 and storage.data_ptr() % 4 == 0 and len(words):
        words = words.view(torch.int32)
    return list(words.split(CHUNK_WORDS)) if len(words) > CHUNK_WORDS else [words]
