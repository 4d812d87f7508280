"""Decides which memory a launch can reach, and at which addresses.

A kernel may touch the whole storage of each tensor that it is given, as it could on a GPU.
"""

from typing import Any, NamedTuple

import torch

from . import _stored_pointers

# The address for the kernel, the host's address, and the size.
Region = tuple[int, int, int]

# Storages lie this far apart, so that no index strays from one into another.
_SPACING = 1 << 40
_FIRST_ADDRESS = 16 * _SPACING
# Triton compiles a kernel for how its pointers are aligned to this.
_ALIGNMENT = 16
_CPU = torch.device("cpu")


class Pointer(NamedTuple):
    """A parameter that starts with an address."""

    start: int
    end: int
    address: int
    parameter: int
    name: str
    tensor: Any
    rest: bytes


class Pointers:
    """The values of a launch's parameters, in which `place` fills in the addresses."""

    __slots__ = ("_kept", "empty", "given", "values")

    def __init__(self) -> None:
        self.values: list[int | bytes] = []
        self.given: list[Pointer] = []
        self.empty: list[str] = []
        self._kept: list[torch.UntypedStorage] = []

    def add(self, name: str, given: Any, rest: bytes = b"") -> None:
        """Appends a pointer: a tensor, a wrapper of one, anything else with a `data_ptr`, an
        address or None. `rest` follows the address in the parameter."""
        if given is None:
            self.values.append(bytes(8) + rest if rest else 0)
            return
        address = start = end = 0
        tensor = (
            given if isinstance(given, torch.Tensor) else getattr(given, "base", None)
        )
        if isinstance(tensor, torch.Tensor):
            storage = tensor.untyped_storage()
            if storage.device != _CPU:
                raise ValueError(
                    f"{name} is on {storage.device}; ptxmath needs CPU tensors"
                )
            address, start = given.data_ptr(), storage.data_ptr()
            end = start + storage.nbytes()
        else:
            address = given if isinstance(given, int) else given.data_ptr()
            for storage in _stored_pointers.storages_at([address]):
                self._kept.append(storage)
                start = storage.data_ptr()
                end = start + storage.nbytes()
        if start < end and address:
            fields = start, end, address, len(self.values), name, tensor, rest
            # The class's own constructor takes twice as long.
            self.given.append(tuple.__new__(Pointer, fields))
        elif tensor is not None:
            self.empty.append(name)
        self.values.append(address.to_bytes(8, "little") + rest if rest else address)

    def place(self, as_on_the_host: bool, follows_pointers: bool) -> list[Region]:
        """Gives each storage its address. Those that overlap, as two from one array can, join."""
        extents = sorted([pointer[:2] for pointer in self.given])
        if follows_pointers:
            numbers = [value for value in self.values if isinstance(value, int)]
            tensors = [pointer.tensor for pointer in self.given]
            self._kept += _stored_pointers.reachable(numbers, tensors)
            extents += [(s.data_ptr(), s.data_ptr() + s.nbytes()) for s in self._kept]
            extents.sort()
        joined: dict[int, list[int]] = {}
        run = [0, 0]
        for start, end in extents:
            if start >= run[1]:
                run = [start, end]
            elif end > run[1]:
                run[1] = end
            joined[start] = run
        if as_on_the_host:
            return [
                (at, at, end - at) for at, (start, end) in joined.items() if at == start
            ]

        # In the order of the arguments, so that the host's addresses change nothing.
        regions: dict[int, Region] = {}
        for own_start, _, address, parameter, _, _, rest in self.given:
            start, end = joined[own_start]
            if start not in regions:
                at = _FIRST_ADDRESS + _SPACING * len(regions) + start % _ALIGNMENT
                regions[start] = (at, start, end - start)
            address += regions[start][0] - start
            self.values[parameter] = (
                address.to_bytes(8, "little") + rest if rest else address
            )
        return list(regions.values())
