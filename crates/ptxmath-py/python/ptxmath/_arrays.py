"""NumPy arrays and torch tensors as the flat buffers that the native half takes."""

import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]
DType: TypeAlias = np.dtype[Any]

# NumPy lacks these, and ml_dtypes and torch both know them by these names.
EXTRA_FLOATS = ("bfloat16", "float8_e4m3fn", "float8_e5m2")


@cache
def named_dtype(name: str) -> DType:
    if name in EXTRA_FLOATS:
        import ml_dtypes

        extra: DType = np.dtype(getattr(ml_dtypes, name))
        return extra
    return np.dtype(name)


def is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or dtype.type.__name__ in EXTRA_FLOATS


def is_tensor(value: object) -> bool:
    # Nobody has a tensor without having imported torch.
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def has_dtype(value: object) -> bool:
    """False for Python's numbers and lists of them, which take the type they are given to."""
    if isinstance(value, (list, tuple)):
        return not {int, float}.issuperset(map(type, value)) and any(
            map(has_dtype, value)
        )
    return hasattr(value, "dtype") or not isinstance(
        value, (int, float, complex, range)
    )


def as_array(value: Any) -> Array:
    """The same memory as an array, where `value` has memory."""
    if isinstance(value, np.ndarray) and hasattr(value, "filled"):
        raise TypeError("the mask would be lost; pass the array's .filled() or .data")
    if not is_tensor(value):
        return np.asarray(value)
    if value.device.type != "cpu":
        raise TypeError(f"the tensor is on {value.device}; copy it with .cpu()")
    tensor, name = value.detach(), str(value.dtype).removeprefix("torch.")
    if name not in EXTRA_FLOATS:
        return np.asarray(tensor.numpy())
    bits = getattr(sys.modules["torch"], f"int{8 * tensor.element_size()}")
    return np.asarray(tensor.view(bits).numpy()).view(named_dtype(name))


def as_tensor(array: Array) -> Any:
    torch = sys.modules["torch"]
    if array.dtype.name not in EXTRA_FLOATS:
        return torch.from_numpy(array)
    bits = torch.from_numpy(array.view(f"i{array.itemsize}"))
    return bits.view(getattr(torch, array.dtype.name))


def like_inputs(result: Array, inputs: Sequence[object]) -> Any:
    """A tensor if any input was one, and otherwise an array or, with no axes, a scalar."""
    if any(map(is_tensor, inputs)):
        return as_tensor(result)
    return result if result.ndim else result[()]


def flat_bytes(array: Array) -> Array:
    """The memory of a C-contiguous array."""
    return array.reshape(-1).view(np.uint8)


def _is_plain(array: Array, fortran: bool) -> bool:
    flags = array.flags
    return flags.aligned and (flags.f_contiguous if fortran else flags.c_contiguous)


def map_elements(
    run: Callable[[list[Array], list[Array]], None],
    operands: Sequence[Array],
    dtypes: Sequence[DType],
    outs: Sequence[Array] = (),
) -> Sequence[Array]:
    """Broadcast the operands, and have `run` fill one array for each dtype.

    `run` gets flat buffers, of which an operand's may hold one value for every element.
    Nothing is copied unless it is strided, misaligned or broadcast, or overlaps an output.
    """
    shapes = {array.shape for array in (*operands, *outs)}
    shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    for out in outs:
        if out.shape != shape:
            raise ValueError(f"out has shape {out.shape}, and the result {shape}")
        if not out.flags.writeable:
            raise ValueError("out is read-only")

    # Any order of the elements will do, if every array has it.
    whole = [array for array in operands if array.shape == shape]
    fortran = (
        len(shape) > 1 and bool(whole) and all(a.flags.f_contiguous for a in whole)
    )

    def flat(array: Array) -> Array:
        return flat_bytes(array.T if fortran else array)

    def plain(array: Array) -> Array:
        if array.size != 1 and array.shape != shape:
            array = np.broadcast_to(array, shape)
        if _is_plain(array, fortran):
            return array
        return array.copy("F" if fortran else "C")

    operands = [plain(array) for array in operands]
    results: list[Array] = []
    for index, dtype in enumerate(dtypes):
        given = outs[index] if outs else None
        if (
            given is not None
            and given.dtype == dtype
            and _is_plain(given, fortran)
            and not any(np.may_share_memory(given, x) for x in (*operands, *results))
        ):
            results.append(given)
        else:
            results.append(np.empty(shape, dtype, "F" if fortran else "C"))

    run([flat(array) for array in operands], [flat(array) for array in results])
    for out, result in zip(outs, results, strict=False):
        if out is not result:
            out[...] = result
    return outs or results
