"""Any instruction, by name, over arrays."""

import operator
import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from . import _native
from ._arch import ArchLike, cache_key
from ._arrays import Array, as_array, has_dtype, like_inputs, map_elements
from ._native import Arch, Instruction
from ._types import convert, dtype_of, float_type, lane_dtype, native, to_operand

_CORES = (
    len(os.sched_getaffinity(0))
    if hasattr(os, "sched_getaffinity")
    else os.cpu_count() or 1
)
_threads = _CORES


def get_num_threads() -> int:
    """How many threads a call may use: by default, one for each core."""
    return _threads


def chosen_threads() -> int:
    """The limit, or 0 if there is none, which lets a small launch stay on one thread."""
    return 0 if _threads == _CORES else _threads


def set_num_threads(count: int) -> None:
    """Limit the threads that a call uses. No result depends on it."""
    global _threads
    if not 1 <= operator.index(count) <= 4096:
        raise ValueError(f"the number of threads is 1 to 4096, not {count}")
    _threads = operator.index(count)


@lru_cache(maxsize=1024)
def _decode(
    instruction: str | Instruction, arch: Arch | None
) -> tuple[_native.Evaluator, list[str], list[str]]:
    if not isinstance(instruction, Instruction):
        instruction = Instruction(instruction)
    evaluator = _native.Evaluator(instruction, arch)
    return evaluator, instruction.operands, instruction.results


def _pack(lanes: Array, ty: str) -> Array:
    """Neighbours on the last axis as pairs. One value fills both halves."""
    if lanes.ndim == 0:
        lanes = np.repeat(lanes, 2)
    if lanes.shape[-1] % 2:
        raise ValueError(f"{ty} pairs up the last axis, whose length is odd")
    return np.ascontiguousarray(lanes).view(dtype_of(ty))


def _lanes(value: object, ty: str) -> Array | None:
    """`value` as the halves of pairs, unless it holds whole pairs."""
    dtype = lane_dtype(ty)
    if dtype is None:
        return None
    if has_dtype(value):
        array = native(value)
        if array.dtype == dtype:
            return array
        if array.itemsize != 2 * dtype.itemsize:
            raise TypeError(
                f"{ty} takes {dtype} halves or pairs packed in {dtype_of(ty)}, "
                f"not {array.dtype}"
            )
        return None
    if dtype.itemsize == 1:
        # Nothing here rounds a number to fp8, so only a pair's bits can be given.
        return None
    numbers = np.asarray(value)
    if numbers.dtype.kind in "iu" and (numbers > 0xFFFF).any():
        raise OverflowError(
            f"a Python number is one half of {ty}; pass packed bits as np.uint32"
            + (", or a value this large as a float" if float_type(dtype) else "")
        )
    return convert(value, dtype, takes_either_sign=dtype.kind == "u")


def _outputs(out: object, types: Sequence[str]) -> list[Array]:
    given = out if isinstance(out, tuple) else (out,)
    if len(given) != len(types):
        raise ValueError(f"out needs an array for each result: {', '.join(types)}")
    arrays = []
    for value, ty in zip(given, types, strict=True):
        if isinstance(value, np.generic) or not hasattr(value, "dtype"):
            raise TypeError(f"out must be an array, not {type(value).__name__}")
        array, dtype = as_array(value), dtype_of(ty)
        if (halves := lane_dtype(ty)) is not None and array.dtype == halves:
            array = array.view(dtype)
        elif array.dtype.str[1:] == f"u{dtype.itemsize}" or (
            array.dtype.str[1:] == f"i{dtype.itemsize}" and dtype.kind == "u"
        ):
            array = array.view(dtype.newbyteorder(array.dtype.byteorder))
        if array.dtype != dtype and array.dtype.newbyteorder() != dtype:
            raise TypeError(f"out is {array.dtype}, and the result {dtype}")
        arrays.append(array)
    return arrays


def eval(
    instruction: str | Instruction,
    *arrays: Any,
    arch: ArchLike | None = None,
    out: Any = None,
) -> Any:
    """Evaluate a PTX instruction, such as "fma.rz.ftz.f32", on each element.

    `arrays` are the source operands in PTX's order, then any carry-in. They broadcast, and
    may be NumPy arrays, CPU tensors, or Python numbers and lists, which are rounded to the
    operand's type. A narrower dtype is widened, and a wider float is a `TypeError`. Unsigned
    integers as wide as the operand are its bits.

    A pair such as f16x2 is either packed in an unsigned integer, or two neighbours on the
    last axis of an array of its halves. A Python number fills both 16-bit halves. Results are
    packed if any operand is.

    `arch` is the GPU to emulate, sm_90 by default. The result is an array, a scalar or a
    tensor, as the operands are, or a tuple of two with a carry-out. `out` receives it.
    """
    evaluator, operand_types, result_types = _decode(instruction, cache_key(arch))
    if len(arrays) != len(operand_types):
        expected = ", ".join(operand_types)
        raise TypeError(f"{instruction} takes ({expected}), and got {len(arrays)}")

    operands, has_lanes, has_packed = [], False, False
    for index, (value, ty) in enumerate(zip(arrays, operand_types, strict=True)):
        try:
            lanes = _lanes(value, ty)
            operands.append(
                to_operand(value, ty) if lanes is None else _pack(lanes, ty)
            )
        except (TypeError, OverflowError) as error:
            raise type(error)(f"operand {index} of {instruction}: {error}") from None
        has_lanes |= lanes is not None
        has_packed |= lanes is None and ty.endswith("x2")

    results = map_elements(
        lambda inputs, outputs: evaluator.run(inputs, outputs, _threads),
        operands,
        [dtype_of(ty) for ty in result_types],
        () if out is None else _outputs(out, result_types),
    )
    if out is not None:
        return out
    halves = lane_dtype(result_types[0]) if has_lanes and not has_packed else None
    if halves is not None:
        results = [np.ascontiguousarray(results[0]).view(halves)]
    wrapped = tuple(like_inputs(result, arrays) for result in results)
    return wrapped if len(wrapped) > 1 else wrapped[0]
