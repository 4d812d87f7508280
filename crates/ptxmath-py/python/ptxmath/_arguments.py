"""The arguments of kernels and functions, as the native half takes them."""

import operator
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TextIO, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _native
from ._arrays import (
    Array,
    as_array,
    flat_bytes,
    has_dtype,
    is_float,
    is_tensor,
    like_inputs,
    map_elements,
)
from ._eval import chosen_threads
from ._types import convert, dtype_of, native, to_operand

Shape: TypeAlias = tuple[list[int], list[int], int, list[int] | None]
Resources: TypeAlias = tuple[
    int, int | None, Callable[[str], object], tuple[bool, bool, int | None]
]
Sanitize: TypeAlias = bool | Literal["strict"]


class Parameter(NamedTuple):
    """A parameter of a kernel or function. `type` is PTX's name, or None for a struct."""

    name: str
    type: str | None
    size: int


class Struct:
    """A struct to pass by value, laid out as C would.

    A field is an array (its address), None (a null pointer), a NumPy scalar such as
    `np.int32(5)`, a nested `Struct`, or bytes, which are not aligned.
    """

    def __init__(self, *fields: object) -> None:
        for field in fields:
            sized = isinstance(field, (Struct, np.generic, bytes, bytearray))
            if not (sized or field is None or _is_array(field)):
                raise TypeError(
                    f"the field {field!r:.40} needs a size, as in np.int32(5)"
                )
        self._fields = [bytes(x) if isinstance(x, bytearray) else x for x in fields]


def _is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or is_tensor(value)


def device_memory(value: object) -> Array:
    if not _is_array(value):
        raise TypeError(f"device memory is an array, not {type(value).__name__}")
    array = as_array(value)
    if array.dtype.hasobject or not array.dtype.isnative:
        raise TypeError(f"device memory holds little-endian numbers, not {array.dtype}")
    # A transposed array is as dense as its original, and a kernel sees the same bytes.
    dense = array.transpose(np.argsort(array.strides)[::-1])
    if not dense.flags.c_contiguous:
        raise ValueError("device memory is contiguous; pass the whole array, or a copy")
    # Those who pass tensors know this from the GPU.
    if not array.flags.c_contiguous and not is_tensor(value):
        warnings.warn(
            "an array is transposed or in Fortran order, and the kernel sees it in memory "
            "order; pass np.ascontiguousarray(x) for C order, or x.ravel('K') if this is meant",
            stacklevel=2,
        )
    return flat_bytes(dense)


def _argument(value: Any, parameter: Parameter, buffers: list[Array]) -> object:
    """`value` as the native half takes it. Arrays are appended to `buffers`."""

    def buffer(array: object) -> int:
        memory = device_memory(array)
        if as_array(array).ndim == 0:
            raise TypeError(
                f"`{parameter.name}` got an array with no axes; pass .item() for its "
                "value, or .reshape(1) for its address"
            )
        buffers.append(memory)
        return len(buffers) - 1

    def field(value: object) -> object:
        if isinstance(value, Struct):
            return [field(x) for x in value._fields]
        if isinstance(value, np.generic):
            return np.asarray(value).tobytes(), value.dtype.alignment
        if isinstance(value, (bytes, bytearray)):
            return bytes(value), 1
        return (None if value is None else buffer(value),)

    if (
        value is None
        or _is_array(value)
        or isinstance(value, (Struct, bytes, bytearray))
    ):
        return field(value)
    if isinstance(value, np.generic) and value.dtype.kind not in "biu":
        array, ty = np.asarray(value), parameter.type
        is_untyped = ty is None or ty == f"b{8 * array.itemsize}"
        if is_untyped or not is_float(array.dtype) or array.dtype == dtype_of(str(ty)):
            return array.tobytes(), 1
        return float(convert(array, np.dtype(np.float64)))
    if isinstance(value, (int, np.integer, np.bool_)):
        if abs(int(value)) >= 2**64:
            raise OverflowError(f"{value} does not fit `{parameter.name}`")
        return int(value)
    if isinstance(value, float):
        return value
    raise TypeError(
        f"`{parameter.name}` takes an array, a number, None, bytes or a Struct, "
        f"not {type(value).__name__}"
    )


def _extent(name: str, size: Any) -> list[int]:
    sizes = [operator.index(n) for n in (size if np.ndim(size) else [size])]
    if not 1 <= len(sizes) <= 3 or not all(0 <= n < 2**32 for n in sizes):
        raise ValueError(f"the {name} is one to three positive sizes, not {size}")
    return sizes + [1] * (3 - len(sizes))


def _check_count(name: str, parameters: Sequence[Parameter], given: int) -> None:
    if len(parameters) != given:
        types = ", ".join(p.type or f"{p.size} bytes" for p in parameters)
        raise TypeError(
            f"`{name}` takes {len(parameters)} arguments ({types}), not {given}"
        )


def _is_padded(parameter: Parameter) -> bool:
    """Whether it is a 16-bit float that a function passes in the low half of 32 bits."""
    return parameter.type in ("f16", "bf16") and parameter.size == 4


def _elements(value: object, parameter: Parameter) -> Array:
    if _is_padded(parameter):
        if has_dtype(value) and native(value).dtype == np.uint32:
            return native(value)
        return to_operand(value, str(parameter.type)).view(np.uint16).astype(np.uint32)
    if parameter.type is not None:
        is_untyped = parameter.type in ("b32", "b64")
        if is_untyped and not has_dtype(value) and native(value).dtype.kind == "f":
            return convert(value, np.dtype(f"f{parameter.size}"))
        return to_operand(value, parameter.type)
    array = native(value)
    if array.itemsize != parameter.size or array.dtype.hasobject:
        raise TypeError(
            f"`{parameter.name}` has {parameter.size} bytes, unlike {array.dtype}"
        )
    return array


def resources(
    step_budget: int | None,
    print_to: TextIO | None,
    sanitize: Sanitize = False,
    sanitizer_bytes: int | None = None,
) -> Resources:
    if sanitize not in (False, True, "strict"):
        raise ValueError(f'sanitize is False, True or "strict", not {sanitize!r:.40}')
    if not 0 <= operator.index(sanitizer_bytes or 0) < 2**64:
        raise ValueError(f"sanitizer_bytes is 0 to 2**64 - 1, not {sanitizer_bytes}")
    if not 0 <= operator.index(step_budget or 0) < 2**64:
        raise ValueError(f"step_budget is 0 to 2**64 - 1, not {step_budget}")
    if print_to is not None and not hasattr(print_to, "write"):
        raise TypeError(f"print_to is an open text file, not {print_to!r:.40}")
    file = sys.stdout if print_to is None else print_to
    sanitizing = bool(sanitize), sanitize == "strict", sanitizer_bytes
    return (
        chosen_threads(),
        step_budget,
        lambda text: print(text, end="", file=file),
        sanitizing,
    )


def prepare_launch(
    module: _native.Module,
    entry: str,
    grid: int | Sequence[int],
    block: int | Sequence[int] | None,
    args: Sequence[Any],
    shared_bytes: int,
    cluster: int | Sequence[int] | None,
) -> tuple[Shape, list[object], list[Array]]:
    """The shape, the values, and the buffers that the values name."""
    described, required_block = module.kernel(entry)
    parameters = [Parameter(*fields) for fields in described]
    if _is_array(args):
        raise TypeError("args is a list of arguments; write [array]")
    _check_count(entry, parameters, len(args))
    if block is None and required_block is None:
        raise ValueError(f"`{entry}` requires no block size, so give one")
    block_size = _extent("block", required_block if block is None else block)
    if not 0 <= operator.index(shared_bytes) < 2**32:
        raise ValueError(f"shared_bytes is 0 to 2**32 - 1, not {shared_bytes}")

    buffers: list[Array] = []
    pairs = zip(args, parameters, strict=True)
    values = [_argument(value, parameter, buffers) for value, parameter in pairs]
    blocks = None if cluster is None else _extent("cluster", cluster)
    return (_extent("grid", grid), block_size, shared_bytes, blocks), values, buffers


def map_function(
    module: _native.Module,
    function: str,
    arrays: Sequence[Any],
    dtype: npt.DTypeLike | None,
    run: Callable[[list[Array], list[Array]], None],
) -> Any:
    """Has `run` fill the function's results from its arguments, and gives them their types."""
    parameters, results = (
        [Parameter(*fields) for fields in group] for group in module.function(function)
    )
    _check_count(function, parameters, len(arrays))
    dtypes = [dtype_of(r.type) if r.type else np.dtype(f"V{r.size}") for r in results]
    if dtype is not None:
        wanted = np.dtype(dtype)
        fits = len(results) == 1 and wanted.itemsize in (
            results[0].size,
            dtypes[0].itemsize,
        )
        if not fits or wanted.hasobject:
            raise TypeError(f"`{function}` does not return one value like {wanted}")
        dtypes = [wanted.newbyteorder("=")]

    passed = [
        np.dtype(np.uint32) if _is_padded(result) else own
        for result, own in zip(results, dtypes, strict=True)
    ]
    outputs = map_elements(
        run,
        [_elements(*pair) for pair in zip(arrays, parameters, strict=True)],
        passed,
    )
    narrowed = (
        x if x.dtype == own else x.astype(f"u{own.itemsize}").view(own)
        for x, own in zip(outputs, dtypes, strict=True)
    )
    wrapped = tuple(like_inputs(output, arrays) for output in narrowed)
    return wrapped[0] if len(wrapped) == 1 else wrapped or None
