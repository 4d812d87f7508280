"""Turns a kernel's arguments into its parameters, as Triton's own launcher does."""

import ctypes
import operator
import struct
from collections.abc import Callable, Iterator
from typing import Any

from .._tensor_map import TensorMap
from ._memory import Pointers

Encoder = Callable[[Any, Pointers], None]

_FLOATS: dict[str, Callable[[float], bytes]] = {
    "fp16": struct.Struct("<e").pack,
    # Triton cuts a bf16 argument short, and does not round it.
    "bf16": lambda value: bytes(ctypes.c_float(value))[2:],
    "fp32": lambda value: bytes(ctypes.c_float(value)),
    "f32": lambda value: bytes(ctypes.c_float(value)),
    "fp64": struct.Struct("<d").pack,
}
# Triton numbers a tensor map's elements as PTX does, which differs from the driver in these.
_ELEMENTS: dict[int, str] = {8: "f32_ftz", 9: "f64", 10: "bf16"}


def encoders(source: Any, metadata: Any) -> list[tuple[int, Encoder]]:
    """One for each argument that the kernel does not have compiled in, with its position."""
    layouts = iter(getattr(metadata, "tensordesc_meta", None) or ())
    named = [
        (f"`{name}`" if isinstance(name, str) else f"argument {name}", ty)
        for name, ty in source.signature.items()
    ]
    return _of_each(named, layouts)


def _of_each(
    named: list[tuple[str, Any]], layouts: Iterator[Any]
) -> list[tuple[int, Encoder]]:
    return [
        (index, _encoder(name, ty, layouts))
        for index, (name, ty) in enumerate(named)
        if ty != "constexpr"
    ]


def _encoder(name: str, ty: Any, layouts: Iterator[Any]) -> Encoder:
    if isinstance(ty, tuple):
        stem = name.strip("`")
        fields = _of_each(
            [(f"`{stem}[{at}]`", of) for at, of in enumerate(ty)], layouts
        )

        def encode_tuple(values: Any, pointers: Pointers) -> None:
            for index, encode in fields:
                encode(values[index], pointers)

        return encode_tuple
    if ty.startswith("*"):
        return lambda tensor, pointers: pointers.add(name, tensor)
    if ty.startswith("tensordesc"):
        layout = next(layouts, None)
        return lambda descriptor, pointers: _descriptor(
            name, descriptor, layout, pointers
        )
    convert = _FLOATS.get(ty, operator.index)
    return lambda number, pointers: pointers.values.append(convert(number))


def _descriptor(name: str, descriptor: Any, layout: Any, pointers: Pointers) -> None:
    shape, strides = descriptor.shape, descriptor.strides
    fills_with_nan = descriptor.padding == "nan"
    # Triton 3.6 has no such field, and no parameter for it.
    rounds = getattr(descriptor, "round_f32_to_tf32", None)
    if layout is None:
        # Before Hopper, a descriptor is its fields.
        pointers.add(name, descriptor.base)
        pointers.values += [*shape, *strides, fills_with_nan]
        pointers.values += [] if rounds is None else [rounds]
    else:
        is_im2col = layout.get("is_im2col")
        steps = descriptor.element_strides if is_im2col else None
        tensor_map = TensorMap(
            "tf32"
            if rounds
            else _ELEMENTS.get(layout["elem_type"], layout["elem_type"]),
            descriptor.base.data_ptr(),
            shape[::-1],
            [stride * layout["elem_size"] for stride in strides[-2::-1]],
            layout["block_size"][::-1],
            element_strides=steps and steps[::-1],
            swizzle=[0, 32, 64, 128][layout["swizzle"]],
            l2_promotion=128,
            nan_fill=fills_with_nan,
            corners=_corners(descriptor) if is_im2col else None,
        )
        pointers.add(name, descriptor.base, rest=bytes(tensor_map)[8:])
    pointers.values += [*shape, *strides]


def _corners(descriptor: Any) -> tuple[list[int], list[int]]:
    return (
        descriptor.pixel_box_lower_corner[::-1],
        descriptor.pixel_box_upper_corner[::-1],
    )
