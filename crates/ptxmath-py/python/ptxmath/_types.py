"""PTX's types as dtypes, and the conversions of operands to them.

Floats are converted by the library's own `cvt`, because the host's conversions obey the
process's rounding mode and flush-to-zero setting.
"""

from functools import cache

import numpy as np

from . import _native
from ._arrays import (
    Array,
    DType,
    as_array,
    flat_bytes,
    has_dtype,
    is_float,
    named_dtype,
)

_FLOATS = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"}
_PTX_NAMES = {name: ptx for ptx, name in _FLOATS.items()}
_LANES = {
    "f16x2": "float16",
    "bf16x2": "bfloat16",
    "e4m3x2": "float8_e4m3fn",
    "e5m2x2": "float8_e5m2",
    "u16x2": "uint16",
    "s16x2": "int16",
}


@cache
def dtype_of(ty: str) -> DType:
    """The dtype of a PTX type. A pair is packed in an unsigned integer."""
    if ty in _LANES:
        return np.dtype("u2" if ty.startswith("e") else "u4")
    if ty[0] in "bus" and ty[1:].isdigit():
        return np.dtype(f"{'int' if ty[0] == 's' else 'uint'}{ty[1:]}")
    return named_dtype({"pred": "bool", "tf32": "float32", **_FLOATS}[ty])


def lane_dtype(ty: str) -> DType | None:
    """The dtype of each half of a pair."""
    return named_dtype(_LANES[ty]) if ty in _LANES else None


def float_type(dtype: DType) -> str | None:
    """PTX's name for a float dtype."""
    return _PTX_NAMES.get(dtype.type.__name__)


@cache
def _conversion(name: str) -> _native.Evaluator:
    return _native.Evaluator(_native.Instruction(name), None)


def _cvt(name: str, array: Array, dtype: DType) -> Array:
    result = np.empty(array.shape, dtype)
    source = np.require(array, requirements=("C", "A"))
    _conversion(name).run([flat_bytes(source)], [flat_bytes(result)], 1)
    return result


def _round(array: Array, dtype: DType) -> Array:
    """Round an array that was made from Python's numbers."""
    if array.dtype.kind == "O":
        # Integers beyond 64 bits.
        array = array.astype(np.float64)
    source = {"b": "u8", "i": "s64", "u": "u64", "f": "f64"}[array.dtype.kind]
    if source == "f64" and dtype == np.float64:
        return array
    array = array.astype(dtype_of(source), copy=False)
    return _cvt(f"cvt.rn.{float_type(dtype)}.{source}", array, dtype)


def _widen(array: Array, dtype: DType) -> Array:
    # Only f32 and bf16 have values that the host would take for subnormal.
    if dtype == np.float64 and is_float(array.dtype):
        return _cvt("cvt.f64.f32", array.astype(np.float32, copy=False), dtype)
    return array.astype(dtype)


def _to_integers(array: Array, dtype: DType, takes_either_sign: bool) -> Array:
    low, high = (
        (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    )
    if takes_either_sign:
        low = -(high + 1) // 2
    for value in (int(array.min()), int(array.max())) if array.size else ():
        if not low <= value <= high:
            raise OverflowError(f"{value} is outside {low} to {high}")
    if array.dtype.kind == "O":
        array = np.asarray(array & (2**64 - 1), np.uint64)
    return array.astype(dtype)


def native(value: object) -> Array:
    """`value` as an array in the host's byte order."""
    array = as_array(value)
    if array.dtype.isnative:
        return array
    return array.byteswap().view(array.dtype.newbyteorder())


def convert(value: object, dtype: DType, takes_either_sign: bool = False) -> Array:
    """`value` as `dtype`. Python's numbers are rounded, and nothing else loses anything."""
    if not has_dtype(value) and dtype.kind in "biu":
        # NumPy would make floats of a list that spans both int64 and uint64.
        array = np.array(value, dtype=object)
        if not all(isinstance(item, int) for item in array.flat):
            raise TypeError(f"{dtype} takes integers, not {value!r:.40}")
        return _to_integers(array, dtype, takes_either_sign)

    array = native(value)
    source = array.dtype
    if source == dtype:
        return array
    is_integer = source.kind in "biu"
    if dtype.kind in "biu" and is_integer:
        return _to_integers(array, dtype, takes_either_sign)
    if dtype.kind == "c" and source.kind in "biufc":
        part = np.finfo(dtype).dtype
        parts = [array.real, array.imag]
        halves = [convert(p if has_dtype(value) else p.tolist(), part) for p in parts]
        return np.stack(halves, axis=-1).view(dtype)[..., 0]
    is_real = is_integer or is_float(source)
    if source.kind == "O":
        is_real = all(isinstance(item, (int, float)) for item in array.flat)
    if float_type(dtype) and is_real and not has_dtype(value):
        return _round(array, dtype)
    if float_type(dtype) and is_real and source.itemsize < dtype.itemsize:
        return _widen(array, dtype)
    raise TypeError(
        f"{source} does not fit {dtype}; convert it with .astype, if you mean to"
    )


def to_operand(value: object, ty: str) -> Array:
    """`value` as an operand of a PTX type. Unsigned integers of its width are its bits."""
    dtype = dtype_of(ty)
    if type(value) is np.ndarray and value.dtype == dtype:
        return value
    is_untyped = ty[0] == "b" and ty[1:].isdigit()
    if has_dtype(value):
        array = native(value)
        kind = array.dtype.kind
        is_bits = kind == "u" or kind == "i" and dtype.kind == "u" or is_untyped
        if is_bits and array.itemsize == dtype.itemsize and ty != "pred":
            return array.view(dtype)
        value = array
    return convert(value, dtype, takes_either_sign=dtype.kind == "u")
