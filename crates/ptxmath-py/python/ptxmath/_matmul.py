"""Matrix products with the bits of a tensor core."""

import operator
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ._arch import ArchLike, cache_key
from ._arrays import Array, flat_bytes, has_dtype, like_inputs, named_dtype
from ._eval import get_num_threads
from ._native import Arch, TensorCore
from ._types import convert, native

# The length and the stride, in elements, of each axis.
_Layout: TypeAlias = list[tuple[int, int]]

_DTYPE_NAMES = {
    "f16": "float16",
    "bf16": "bfloat16",
    "tf32": "float32",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "s8": "int8",
    "u8": "uint8",
    "s4": "int4",
    "u4": "uint4",
    "b1": "bool",
    "f64": "float64",
    "f32": "float32",
    "s32": "int32",
}
_TYPES = {name: ty for ty, name in _DTYPE_NAMES.items() if ty != "tf32"}
_FOUR_BITS = {"s4": (-8, 7), "u4": (0, 15)}


def _type_of(name: str, value: object) -> str | None:
    """None for Python's numbers, which take the type that they are given to."""
    if value is None or not has_dtype(value):
        return None
    dtype = native(value).dtype
    if dtype.name not in _TYPES:
        raise TypeError(f"{name} is {dtype}, which no tensor core takes")
    return _TYPES[dtype.name]


_named = lru_cache(maxsize=256)(TensorCore)
_for_types = lru_cache(maxsize=256)(TensorCore.for_types)


def _default(a: object, b: object, c: object, arch: Arch | None) -> TensorCore:
    of_a, of_b = _type_of("a", a), _type_of("b", b)
    either = of_a or of_b
    if either is None:
        raise TypeError("lists have no dtype; pass arrays, or name an instruction")
    return _for_types(of_a or either, of_b or either, _type_of("c", c), arch)


def _operand(name: str, value: object, ty: str) -> Array:
    try:
        if ty not in _FOUR_BITS:
            return convert(value, named_dtype(_DTYPE_NAMES[ty]))
        if has_dtype(value) and native(value).dtype.name == _DTYPE_NAMES[ty]:
            return native(value)
        array, (low, high) = convert(value, np.dtype(np.int8)), _FOUR_BITS[ty]
        if array.size and not low <= array.min() <= array.max() <= high:
            raise OverflowError(f"a value is outside {low} to {high}")
        return array
    except (TypeError, OverflowError) as error:
        raise type(error)(f"{name} must be {ty}: {error}") from None


def _flatten(array: Array, shape: tuple[int, ...]) -> tuple[Array, _Layout]:
    """The memory of `array`, and how it makes a batch of `shape` when broadcast."""
    size = array.itemsize
    if not array.flags.aligned or any(
        step < 0 or step % size for step in array.strides
    ):
        # An axis that only repeats is copied once.
        array = array[
            tuple(slice(None if step else 1) for step in array.strides)
        ].copy()
    array = np.broadcast_to(array, shape)
    strides = (step // size if array.size else 0 for step in array.strides)
    layout = list(zip(shape, strides, strict=True))
    span = 1 + sum((length - 1) * step for length, step in layout)
    memory = as_strided(array.view(f"u{size}"), (span if array.size else 0,), (size,))
    return flat_bytes(memory), layout


def _multiply(core: TensorCore, a: Array, b: Array, c: Array | None) -> Array:
    shapes = f"a has shape {a.shape} and b {b.shape}"
    if a.ndim == 0 or b.ndim == 0:
        raise ValueError(f"{shapes}: each needs at least one axis")
    # A vector is one row of a or one column of b, and the result lacks that axis.
    missing = (-2,) * (a.ndim == 1) + (-1,) * (b.ndim == 1)
    a, b = np.atleast_2d(a), b[:, None] if b.ndim == 1 else b
    (rows, depth), columns = a.shape[-2:], b.shape[-1]
    if depth != b.shape[-2]:
        raise ValueError(f"{shapes}: a needs as many columns as b has rows")
    try:
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except ValueError:
        raise ValueError(f"{shapes}: their batches do not broadcast") from None

    d = np.empty((*batch, rows, columns), _DTYPE_NAMES[core.types[3]])
    result = d.squeeze(missing)
    operands = [
        _flatten(a, (*batch, rows, depth)),
        _flatten(b, (*batch, depth, columns)),
    ]
    if c is not None:
        try:
            c = np.broadcast_to(c, result.shape)
        except ValueError:
            raise ValueError(
                f"c has shape {c.shape}, and the product {result.shape}"
            ) from None
        operands.append(_flatten(np.expand_dims(c, missing), d.shape))
    buffers, layouts = zip(*operands, strict=True)
    core.run(buffers, layouts, flat_bytes(d), get_num_threads())
    return result


def matmul(
    a: Any,
    b: Any,
    c: Any = None,
    *,
    instruction: str | None = None,
    arch: ArchLike | None = None,
    split_k_depth: int | None = None,
) -> Any:
    """`a @ b + c` as a GPU gives it, by chaining a tensor-core instruction along K from `c`.

    The operands are NumPy arrays or CPU tensors, and broadcast as in `np.matmul`: two vectors
    give their dot product. K is padded with zeros.

    `instruction` is an `mma`, `wmma` or `wgmma` in PTX's spelling. By default it is the one
    that Triton uses for large tiles of these dtypes on `arch`, which is by default sm_90.
    float32 needs a tf32 instruction to be named. The result has the instruction's accumulator
    type, or else `c`'s, or else float32 (int32 for integers, and float64 for float64).

    With `split_k_depth`, each slice of that many products is chained from zero, as cuBLAS does
    for some shapes. Their results, and then `c`, are added in order. A K of at most that
    is not split.
    """
    if instruction is None:
        core = _default(a, b, c, cache_key(arch))
    else:
        core = _named(instruction, cache_key(arch))
    if split_k_depth is not None:
        if operator.index(split_k_depth) < 0:
            raise ValueError(f"split_k_depth is {split_k_depth}, and must be positive")
        core = core.with_split_k(split_k_depth)
    of_a, of_b, of_c, _ = core.types
    start = None if c is None else _operand("c", c, of_c)
    result = _multiply(core, _operand("a", a, of_a), _operand("b", b, of_b), start)
    return like_inputs(result, (a, b, c))
