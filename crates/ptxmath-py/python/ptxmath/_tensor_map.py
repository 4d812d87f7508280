"""Tensor maps, which tell the tensor memory accelerator what to copy."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._arguments import Struct, device_memory
from ._arrays import as_array

# In the order of `CUtensorMapDataType`.
_ELEMENTS = [
    "u8",
    "u16",
    "u32",
    "s32",
    "u64",
    "s64",
    "f16",
    "f32",
    "f64",
    "bf16",
    "f32_ftz",
    "tf32",
    "tf32_ftz",
]
_OF_DTYPE = {
    "int32": "s32",
    "int64": "s64",
    "float16": "f16",
    "float32": "f32",
    "float64": "f64",
    "bfloat16": "bf16",
}


def _numbers(name: str, values: Sequence[int], bits: int) -> list[int]:
    numbers = [operator.index(value) for value in values]
    if not all(0 <= number < 2**bits for number in numbers):
        raise ValueError(
            f"in a tensor map, the {name} are 0 to 2**{bits} - 1, not {numbers}"
        )
    return numbers


class TensorMap(Struct):
    """A `CUtensorMap` to pass to a kernel, from the arguments of `cuTensorMapEncodeTiled`.

    `element` is a name such as "bf16" or "tf32", or the driver's number. `tensor` is an array,
    or an address on an `EmulatedDevice`. Each list starts with the innermost dimension, and
    `strides` are in bytes and leave that one out. `interleave`, `swizzle` and `l2_promotion` are
    in bytes too. What the driver would refuse raises `ValueError`.

    With `corners`, the lower and the upper one of the bounding box, these are the arguments of
    `cuTensorMapEncodeIm2col`. `box` is then the channels of a pixel and the pixels of a column.
    """

    def __init__(
        self,
        element: str | int,
        tensor: Any,
        sizes: Sequence[int],
        strides: Sequence[int],
        box: Sequence[int],
        element_strides: Sequence[int] | None = None,
        interleave: int = 0,
        swizzle: int = 0,
        l2_promotion: int = 0,
        nan_fill: bool = False,
        corners: tuple[Sequence[int], Sequence[int]] | None = None,
    ) -> None:
        names = {name: number for number, name in enumerate(_ELEMENTS)}
        number = (
            names.get(element.strip(" .").lower())
            if isinstance(element, str)
            else element
        )
        if number not in names.values():
            raise ValueError(
                f"a tensor map's element is one of {', '.join(names)}, not {element!r}"
            )
        is_address = isinstance(tensor, (int, np.integer))
        if not is_address:
            device_memory(tensor)
        steps = [1] * len(sizes) if element_strides is None else element_strides
        encoded = _native.encode_tensor_map(
            int(number or 0),
            _numbers("addresses", [tensor if is_address else 0], 64)[0],
            (_numbers("sizes", sizes, 64), _numbers("strides", strides, 64)),
            (_numbers("box sizes", box, 32), _numbers("element strides", steps, 32)),
            _numbers("modes", [interleave, swizzle, l2_promotion], 32),
            bool(nan_fill),
            corners,
        )
        super().__init__(encoded[:8] if is_address else tensor, encoded[8:])

    @classmethod
    def of(
        cls, array: Any, box: Sequence[int], *, swizzle: int = 0, nan_fill: bool = False
    ) -> "TensorMap":
        """For the whole of an array in C order. `box` has the array's own order of axes."""
        view = as_array(array)
        if not view.flags.c_contiguous:
            raise ValueError("the array is not in C order; give TensorMap its strides")
        element = _OF_DTYPE.get(view.dtype.name, f"u{8 * view.itemsize}")
        sizes = view.shape[::-1]
        strides = (np.cumprod(sizes[:-1], dtype=np.int64) * view.itemsize).tolist()
        return cls(
            element,
            array,
            sizes,
            strides,
            box[::-1],
            swizzle=swizzle,
            nan_fill=nan_fill,
        )

    def __bytes__(self) -> bytes:
        """The 128 bytes, to keep in a device's memory."""
        address, rest = self._fields
        if not (isinstance(address, bytes) and isinstance(rest, bytes)):
            raise TypeError(
                "an array has no address until it is mapped; pass its address"
            )
        return address + rest
