"""CUDA source and CUDA's math functions, compiled to PTX by NVRTC."""

import importlib.util
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _native
from ._arch import ArchLike, cache_key
from ._arrays import Array, has_dtype, like_inputs, named_dtype
from ._module import Module
from ._types import convert, native

Folder: TypeAlias = str | Path


# Where C's name differs from the one in the math modules.
_C_NAMES = {
    "fabs": "abs",
    "fmax": "max",
    "fmin": "min",
    "fmod": "mod",
    "remainder": "rem",
}

# These compute in integers. The others' integer versions go through float and truncate.
_INTEGER_NAMES = re.compile(
    "add|sub|mul|div|mod|rem|abs|min|max|[lg][te]|n?eq|and|or|not|bit.+|mk.",
    re.IGNORECASE,
)


class Options(NamedTuple):
    arch: ArchLike | None
    fast_math: bool
    ftz: bool
    fmad: bool
    flags: Sequence[str] = ()


class _Overload(NamedTuple):
    symbol: str
    parameters: list[str]
    result: str


@cache
def _toolkit(root: Folder | None) -> _native.Toolkit:
    """The one named, or else CUDA_HOME, this Python's wheels, or the machine's."""
    if root is None and not (
        os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH")
    ):
        wheels = importlib.util.find_spec("nvidia")
        for folder in (wheels and wheels.submodule_search_locations) or ():
            with suppress(_native.ToolkitError):
                return _native.Toolkit(Path(folder).parent)
    return _native.Toolkit(root)


def compile_cuda(
    source: str,
    arch: ArchLike | None = None,
    *,
    fast_math: bool = False,
    ftz: bool = False,
    fmad: bool = True,
    flags: Sequence[str] = (),
    toolkit: Folder | None = None,
) -> str:
    """Compile CUDA C++ to PTX for a `Module`, with nvcc's defaults and no GPU.

    Declare kernels and functions `extern "C"` to keep their names. A device function that no
    kernel calls is kept only if the source has no kernel, or with the flag "-rdc=true".

    It needs NVRTC: `pip install 'ptxmath[cuda]'`, CUDA_HOME, or a folder in `toolkit`.
    """
    flags = flags.split() if isinstance(flags, str) else list(flags)
    if "__global__" not in source and not any("-rdc" in flag for flag in flags):
        flags.append("-rdc=true")
    return _toolkit(toolkit).compile(source, Options(arch, fast_math, ftz, fmad, flags))


def _named(name: str) -> list[_Overload]:
    found = [_Overload(*f) for f in _native.math_functions(_C_NAMES.get(name, name))]
    if len(found) == 1 or _INTEGER_NAMES.fullmatch(name):
        return found
    return [overload for overload in found if "int" not in overload.parameters[0]]


def _overloads(name: str) -> list[_Overload]:
    if name.strip().lower() == "modf":
        raise ValueError("C's modf is not available; the remainder is fmodf")
    try:
        return _named(name.strip())
    except ValueError:
        # As in C, a final f names the float32 version.
        with suppress(ValueError):
            overloads = _named(name.strip().removesuffix("f"))
            if floats := [o for o in overloads if set(o.parameters) == {"float32"}]:
                return floats
        raise


def _promote(array: Array) -> Array:
    """Narrow values are passed in 32 bits, and floats among them as their bits."""
    if array.itemsize >= 4:
        return array
    bits = array if array.dtype.kind in "biu" else array.view(np.uint16)
    return bits.astype(np.int32).view(np.uint32)


class MathFunction:
    """A function of CUDA's math library, to call on arrays. `math_function` makes one."""

    def __init__(self, name: str, options: Options, toolkit: Folder | None) -> None:
        self._name, self._options, self._toolkit = name, options, toolkit
        self._overloads = _overloads(name)
        self._modules: dict[str, Module] = {}

    def __repr__(self) -> str:
        return f"math_function({self._name!r})"

    def _choose(self, arrays: Sequence[Any]) -> _Overload:
        fitting = [o for o in self._overloads if len(o.parameters) == len(arrays)]
        if len(fitting) == 1:
            return fitting[0]
        # Python's numbers go with the arrays beside them, and alone are float64 or complex128.
        typed = [native(x).dtype.name if has_dtype(x) else None for x in arrays]
        is_complex = any(np.iscomplexobj(x) for x in arrays if not has_dtype(x))
        default = next(filter(None, typed), "complex128" if is_complex else "float64")
        wanted = [name or default for name in typed]
        for overload in fitting:
            if overload.parameters == wanted:
                return overload
        known = ", ".join(f"({', '.join(o.parameters)})" for o in self._overloads)
        raise TypeError(f"{self._name} takes {known}, not ({', '.join(wanted)})")

    def __call__(self, *arrays: Any) -> Any:
        """Apply it to each element. The first call for a dtype compiles it."""
        symbol, parameters, result = self._choose(arrays)
        pairs = zip(arrays, parameters, strict=True)
        operands = [_promote(convert(x, named_dtype(name))) for x, name in pairs]
        if symbol not in self._modules:
            ptx = _toolkit(self._toolkit).generate(symbol, self._options)
            self._modules[symbol] = Module(ptx, self._options.arch, self._options.fmad)

        # As bits, so that the types which the PTX suggests do not matter.
        bits = [
            x if x.dtype.kind == "c" else x.view(f"u{x.itemsize}") for x in operands
        ]
        dtype = named_dtype(result)
        passed = dtype if dtype.itemsize >= 4 else np.dtype(np.uint32)
        values = np.asarray(self._modules[symbol].call(symbol, *bits, dtype=passed))
        if passed != dtype:
            values = values.astype(f"u{dtype.itemsize}").view(dtype)
        return like_inputs(values, arrays)


@lru_cache(maxsize=256)
def _cached_function(name: str, toolkit: Folder | None, *settings: Any) -> MathFunction:
    return MathFunction(name, Options(*settings), toolkit)


def math_function(
    name: str,
    arch: ArchLike | None = None,
    *,
    fast_math: bool = False,
    ftz: bool = False,
    fmad: bool = True,
    toolkit: Folder | None = None,
) -> MathFunction:
    """A function of CUDA's math library, with the GPU's results: `math_function("expf")(x)`.

    `name` is C's float name such as "expf", a name for every dtype such as "exp", or a symbol
    of `ptxmath gen-ptx`. Only a symbol names an integer version that truncates a float
    result, such as "___sqrti". The other arguments are those of `compile_cuda`.
    """
    return _cached_function(name, toolkit, cache_key(arch), fast_math, ftz, fmad)
