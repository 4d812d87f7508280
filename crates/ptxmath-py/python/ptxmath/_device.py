"""An emulated GPU, whose memory and modules outlive a launch."""

import math
import operator
from collections.abc import Sequence
from typing import Any, TextIO

import numpy as np
import numpy.typing as npt

from . import _native
from ._arguments import Sanitize, device_memory, map_function, prepare_launch, resources
from ._arrays import Array, as_array, has_dtype
from ._module import Module


def _unsigned(name: str, value: int) -> int:
    if not 0 <= operator.index(value) < 2**64:
        raise ValueError(f"the {name} is 0 to 2**64 - 1, not {value}")
    return operator.index(value)


class EmulatedDevice:
    """Buffers and modules that keep their addresses and values from one launch to the next.

    An address is an `int`, so it can be stored in memory or passed to a kernel. A device
    serves one Python thread at a time.
    """

    def __init__(self) -> None:
        self._device = _native.EmulatedDevice()

    def allocate(self, size: int) -> int:
        """The address of a new buffer of `size` zero bytes."""
        return self._device.allocate(_unsigned("size", size))

    def map(self, array: Any, address: int | None = None) -> int:
        """Keep a contiguous array or CPU tensor as a buffer, without a copy.

        It lies at `address` if that is given, which must be between 0 and 2**62. Kernels
        update it in place. The result is its address.
        """
        place = None if address is None else _unsigned("address", address)
        return self._device.map(device_memory(array), place)

    def free(self, address: int) -> None:
        """Drop the buffer that starts at `address`. A later access to it is a fault."""
        self._device.free(_unsigned("address", address))

    def read(
        self, address: int, dtype: npt.DTypeLike, shape: int | Sequence[int] = 1
    ) -> Array:
        """A copy of part of a buffer or variable."""
        sizes = [_unsigned("shape", n) for n in np.atleast_1d(shape).tolist()]
        size = _unsigned("size", math.prod(sizes) * np.dtype(dtype).itemsize)
        copied = self._device.read(_unsigned("address", address), size)
        return np.frombuffer(copied, dtype).reshape(sizes)

    def write(self, address: int, values: Any) -> None:
        """Copy an array, a NumPy scalar or bytes into a buffer or variable, in C order."""
        if isinstance(values, (bytes, bytearray)):
            values = np.frombuffer(values, np.uint8)
        if not has_dtype(values):
            raise TypeError(f"{values!r:.40} needs a size, as in np.int32(5)")
        source = device_memory(np.ascontiguousarray(as_array(values)))
        self._device.write(_unsigned("address", address), source)

    def load(self, module: Module) -> "LoadedModule":
        """Give the module's variables addresses and initial values. Each load has its own."""
        if not isinstance(module, Module):
            raise TypeError(f"load takes a Module, not {type(module).__name__}")
        return LoadedModule(self, module)


class LoadedModule:
    """A `Module` whose variables lie on an `EmulatedDevice`, from its `load`."""

    def __init__(self, device: EmulatedDevice, module: Module) -> None:
        self.device = device
        self.module = module
        self._device = device._device
        self._loaded = self._device.load(module._module)

    def variable(self, name: str) -> tuple[int, int]:
        """The address and size of a `.global` or `.const` variable."""
        return self._device.variable(self._loaded, name)

    def launch(
        self,
        entry: str,
        grid: int | Sequence[int],
        block: int | Sequence[int] | None,
        args: Sequence[Any],
        shared_bytes: int = 0,
        *,
        step_budget: int | None = None,
        cluster: int | Sequence[int] | None = None,
        print_to: TextIO | None = None,
        sanitize: Sanitize = False,
        sanitizer_bytes: int | None = None,
    ) -> None:
        """As `Module.launch`. A pointer is an address, a mapped array or a view of one."""
        launch = prepare_launch(
            self.module._module, entry, grid, block, args, shared_bytes, cluster
        )
        self._device.launch(
            self._loaded,
            entry,
            *launch,
            resources(step_budget, print_to, sanitize, sanitizer_bytes),
        )

    def call(
        self,
        function: str,
        *arrays: Any,
        dtype: npt.DTypeLike | None = None,
        step_budget: int | None = None,
        print_to: TextIO | None = None,
    ) -> Any:
        """As `Module.call`, with the device's memory and the module's variables in reach."""

        def run(inputs: list[Array], outputs: list[Array]) -> None:
            # The function may write to a mapped array that is also its argument.
            copies = [array.copy() for array in inputs]
            self._device.call(
                self._loaded,
                function,
                copies,
                outputs,
                resources(step_budget, print_to),
            )

        return map_function(self.module._module, function, arrays, dtype, run)

    def unload(self) -> None:
        """Drop the module's variables."""
        self._device.unload(self._loaded)
