"""Running PTX kernels and functions on the CPU."""

import operator
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from . import _native
from ._arch import ArchLike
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
from ._eval import get_num_threads
from ._native import Arch
from ._types import convert, dtype_of, native, to_operand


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
        self._bytes = bytearray()
        self._pointers: list[tuple[int, object]] = []
        self._alignment = 1
        for field in fields:
            self._append(field)
        self._align(self._alignment)

    def _align(self, alignment: int) -> int:
        self._alignment = max(self._alignment, alignment)
        self._bytes += bytes(-len(self._bytes) % alignment)
        return len(self._bytes)

    def _append(self, field: object) -> None:
        if field is None or _is_array(field):
            offset = self._align(8)
            self._bytes += bytes(8)
            if field is not None:
                self._pointers.append((offset, field))
        elif isinstance(field, Struct):
            offset = self._align(field._alignment)
            self._bytes += field._bytes
            self._pointers += [(offset + at, array) for at, array in field._pointers]
        elif isinstance(field, np.generic):
            self._align(field.dtype.alignment)
            self._bytes += np.asarray(field).tobytes()
        elif isinstance(field, (bytes, bytearray)):
            self._bytes += field
        else:
            raise TypeError(f"the field {field!r:.40} needs a size, as in np.int32(5)")


def _is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or is_tensor(value)


def _device_memory(value: object) -> Array:
    if not _is_array(value):
        raise TypeError(f"device memory is an array, not {type(value).__name__}")
    array = as_array(value)
    if array.dtype.hasobject or not array.dtype.isnative:
        raise TypeError(f"device memory holds little-endian numbers, not {array.dtype}")
    # A transposed array is as dense as its original, and a kernel sees the same bytes.
    array = array.transpose(np.argsort(array.strides)[::-1])
    if not array.flags.c_contiguous:
        raise ValueError("device memory is contiguous; pass the whole array, or a copy")
    return flat_bytes(array)


def _argument(value: Any, parameter: Parameter, buffers: list[Array]) -> object:
    """`value` as the native half takes it. Arrays are appended to `buffers`."""

    def buffer(array: object) -> int:
        memory = _device_memory(array)
        if as_array(array).ndim == 0:
            raise TypeError(
                f"`{parameter.name}` got an array with no axes; pass .item() for its "
                "value, or .reshape(1) for its address"
            )
        buffers.append(memory)
        return len(buffers) - 1

    if value is None or _is_array(value):
        return (None if value is None else buffer(value),)
    if isinstance(value, Struct):
        return bytes(value._bytes), [(at, buffer(x)) for at, x in value._pointers]
    if isinstance(value, (bytes, bytearray)):
        return bytes(value), []
    if isinstance(value, np.generic) and value.dtype.kind not in "biu":
        array, ty = np.asarray(value), parameter.type
        is_untyped = ty is None or ty == f"b{8 * array.itemsize}"
        if is_untyped or not is_float(array.dtype) or array.dtype == dtype_of(str(ty)):
            return array.tobytes(), []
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


class Module:
    """PTX, ready to run on the CPU with a GPU's exact results.

    `arch` is the GPU to emulate: by default sm_90, or the PTX's own target if sm_90 cannot
    run it. `fmad=False` mirrors `ptxas --fmad=false`. PTX that is malformed, or that cannot
    be run exactly, raises `ValueError` with its line.
    """

    def __init__(
        self, ptx_text: str | bytes, arch: ArchLike | None = None, fmad: bool = True
    ) -> None:
        text = (
            ptx_text.decode(errors="replace")
            if isinstance(ptx_text, bytes)
            else ptx_text
        )
        if not isinstance(text, str) or re.fullmatch(r"(?i).*\.ptx", text):
            raise TypeError(
                f"pass the text of the PTX, as Path.read_text gives it, not {text!r:.60}"
            )
        self._source = (text, arch, fmad)
        self._module = _native.Module(text, arch, fmad)

    def __reduce__(self) -> tuple[Any, ...]:
        return Module, self._source

    @property
    def arch(self) -> Arch:
        """The architecture whose results it gives."""
        return self._module.arch()

    @property
    def kernels(self) -> list[str]:
        """The names that `launch` takes."""
        return self._module.kernel_names()

    @property
    def functions(self) -> list[str]:
        """The names that `call` takes."""
        return self._module.function_names()

    def parameters(self, name: str) -> list[Parameter]:
        """The parameters of a kernel or function."""
        lookup = (
            self._module.function if name in self.functions else self._module.kernel
        )
        return [Parameter(*fields) for fields in lookup(name)[0]]

    def launch(
        self,
        entry: str,
        grid: int | Sequence[int],
        block: int | Sequence[int] | None,
        args: Sequence[Any],
        shared_bytes: int = 0,
        *,
        variables: Mapping[str, Any] | None = None,
        step_budget: int | None = None,
    ) -> None:
        """Run a kernel to its end. Ctrl-C stops it, and a fault raises `KernelFault`.

        `grid` and `block` have one to three sizes. A `block` of None is the one that the
        kernel requires, which every Triton kernel states.

        In `args`, an array or CPU tensor is device memory, updated in place. A number is
        converted to the parameter's type, and None is a null pointer. `bytes` or a `Struct`
        is passed by value.

        `variables` keeps the module's `.global` and `.const` variables in arrays, by name.
        `step_budget` bounds the warp instructions of each block, against endless loops.
        """
        described, required_block = self._module.kernel(entry)
        parameters = [Parameter(*fields) for fields in described]
        if _is_array(args):
            raise TypeError("args is a list of arguments; write [array]")
        _check_count(entry, parameters, len(args))
        if block is None and required_block is None:
            raise ValueError(f"`{entry}` requires no block size, so give one")
        block_size = _extent("block", required_block if block is None else block)
        for name, count, bits in (
            ("shared_bytes", shared_bytes, 32),
            ("step_budget", step_budget or 0, 64),
        ):
            if not 0 <= operator.index(count) < 2**bits:
                raise ValueError(f"{name} is 0 to 2**{bits} - 1, not {count}")

        buffers: list[Array] = []
        pairs = zip(args, parameters, strict=True)
        values = [_argument(value, parameter, buffers) for value, parameter in pairs]
        variables = variables or {}
        self._module.launch(
            entry,
            (_extent("grid", grid), block_size, shared_bytes),
            values,
            buffers + [_device_memory(array) for array in variables.values()],
            list(variables),
            (get_num_threads(), step_budget),
        )

    def call(
        self,
        function: str,
        *arrays: Any,
        dtype: npt.DTypeLike | None = None,
        step_budget: int | None = None,
    ) -> Any:
        """Call a `.func` on each element of the arrays, which are converted as for `eval`.

        PTX often leaves a result's type unsaid. It is then unsigned bits, or raw bytes for a
        struct, unless `dtype` names a type of the same size.
        """
        parameters, results = (
            [Parameter(*fields) for fields in group]
            for group in self._module.function(function)
        )
        _check_count(function, parameters, len(arrays))
        dtypes = [
            dtype_of(r.type) if r.type else np.dtype(f"V{r.size}") for r in results
        ]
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
        resources = (get_num_threads(), step_budget)
        outputs = map_elements(
            lambda inputs, outputs: self._module.call(
                function, inputs, outputs, resources
            ),
            [_elements(*pair) for pair in zip(arrays, parameters, strict=True)],
            passed,
        )
        narrowed = (
            x if x.dtype == own else x.astype(f"u{own.itemsize}").view(own)
            for x, own in zip(outputs, dtypes, strict=True)
        )
        wrapped = tuple(like_inputs(output, arrays) for output in narrowed)
        return wrapped[0] if len(wrapped) == 1 else wrapped or None
