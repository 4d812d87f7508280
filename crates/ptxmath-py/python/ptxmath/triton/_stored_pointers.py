"""Finds the tensors behind addresses that reach a kernel as plain numbers.

Nothing tells us when a tensor is made, so an address that is new sends us through the objects that
the garbage collector knows, the youngest first. Those that were found are remembered.
"""

import bisect
import gc
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import torch

_LOWEST_ADDRESS, _HIGHEST_ADDRESS = 1 << 16, 1 << 57
_ADDRESS_TYPES = (torch.int64, torch.uint64)

_found: weakref.WeakValueDictionary[int, torch.UntypedStorage] = (
    weakref.WeakValueDictionary()
)
# Those of the storages found that can hold addresses themselves.
_tables: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()


def _holds(storage: torch.UntypedStorage, address: int) -> bool:
    return bool(0 <= address - storage.data_ptr() < storage.nbytes())


def _live_tensors() -> Iterator[torch.Tensor]:
    for generation in range(len(gc.get_count())):
        # No name holds all the objects, among which is this generator: that would be a cycle that
        # kept them alive. isinstance would ask a proxy for its class, which can run any code.
        yield from [
            candidate
            for candidate in gc.get_objects(generation)
            if issubclass(type(candidate), torch.Tensor)
        ]


def storages_at(addresses: Iterable[int]) -> list[torch.UntypedStorage]:
    """The storages of live CPU tensors that hold any of the addresses."""
    storages, missing = [], []
    for address in addresses:
        storage = _found.get(address)
        if storage is not None and _holds(storage, address):
            storages.append(storage)
        elif _LOWEST_ADDRESS <= address < _HIGHEST_ADDRESS:
            missing.append(address)
    missing.sort()
    with torch._C.DisableTorchFunction():
        for tensor in _live_tensors() if missing else ():
            try:
                storage = tensor.untyped_storage()
                start = storage.data_ptr() if storage.device.type == "cpu" else 0
            except (RuntimeError, NotImplementedError):
                continue  # It is sparse, or only stands for a tensor.
            first = bisect.bisect_left(missing, start)
            last = bisect.bisect_left(missing, start + storage.nbytes())
            if start and first < last:
                storages.append(storage)
                _found.update(dict.fromkeys(missing[first:last], storage))
                if tensor.dtype in _ADDRESS_TYPES:
                    _tables.add(storage)
                del missing[first:last]
                if not missing:
                    break
    return storages


def _addresses_in(storage: torch.UntypedStorage) -> list[int]:
    words = torch.empty(0, dtype=torch.int64, device="cpu")
    words = words.set_(storage, 0, (storage.nbytes() // 8,))
    plausible = words[(words >= _LOWEST_ADDRESS) & (words < _HIGHEST_ADDRESS)]
    return list(plausible.unique().tolist())


def reachable(numbers: list[int], tensors: list[Any]) -> list[torch.UntypedStorage]:
    """What a kernel can reach through these integers, and the 64-bit integers of these tensors."""
    with torch._C.DisableTorchFunction():
        tables = {
            tensor.untyped_storage()
            for tensor in tensors
            if tensor is not None and tensor.dtype in _ADDRESS_TYPES
        }
        storages = set(tables)
        while tables or numbers:
            addresses = [
                *numbers,
                *(at for table in tables for at in _addresses_in(table)),
            ]
            new = set(storages_at(addresses)) - storages
            storages |= new
            numbers, tables = [], {storage for storage in new if storage in _tables}
    return list(storages)
