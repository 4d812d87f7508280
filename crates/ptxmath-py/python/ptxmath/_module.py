"""Running PTX kernels and functions on the CPU."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, TextIO

import numpy.typing as npt

from . import _native
from ._arch import ArchLike
from ._arguments import (
    Parameter,
    Sanitize,
    device_memory,
    map_function,
    prepare_launch,
    resources,
)
from ._arrays import Array
from ._check import Finding, Report
from ._native import Arch


def _checked_text(text: str) -> str:
    if re.fullmatch(r"(?i).*\.(ptx|cubin|fatbin|so|o)", text) or os.path.isfile(text):
        raise TypeError(
            f"pass the text of the PTX, or a pathlib.Path, not {text!r:.60}"
        )
    return text


def _contents(source: object) -> bytes:
    if isinstance(source, os.PathLike):
        path = os.fsdecode(source)
        try:
            return _native.Module.read(path)
        except OSError as error:
            raise type(error)(f"cannot read {path}: {error}") from None
    if isinstance(source, str):
        return _checked_text(source).encode()
    if isinstance(source, (bytes, bytearray, memoryview)):
        return bytes(source)
    raise TypeError(
        f"pass the text of the PTX, bytes or a pathlib.Path, not {source!r:.60}"
    )


class Module:
    """PTX, ready to run on the CPU with a GPU's exact results.

    It takes the text, or the bytes or `Path` of a file: PTX, or a fatbin, program, library
    or cubin that holds some. Of several modules in one binary, `select` chooses by number
    or by the name of a kernel or function. A C++ kernel may be named as in its source, such
    as `reduce<float>`, wherever that is unambiguous.

    `arch` is the GPU to emulate: by default sm_90, or the PTX's own target if sm_90 cannot
    run it. `fmad=False` mirrors `ptxas --fmad=false`. Malformed PTX raises `ValueError` with
    its line, and a kernel or function that cannot be run exactly raises `UnsupportedPTX`.
    """

    def __init__(
        self,
        ptx_text: str | bytes | os.PathLike[str],
        arch: ArchLike | None = None,
        fmad: bool = True,
        *,
        select: str | int | None = None,
    ) -> None:
        if isinstance(select, int) and not 0 <= select < 2**32:
            raise ValueError(f"there is no module {select}: they are numbered from 0")
        if isinstance(ptx_text, str) and select is None:
            text = _checked_text(ptx_text)
        else:
            text, fmad = _native.Module.extract(_contents(ptx_text), arch, fmad, select)
        self._source = (text, arch, fmad)
        self._module = _native.Module(text, arch, fmad)

    def __reduce__(self) -> tuple[Any, ...]:
        return Module, self._source

    @property
    def arch(self) -> Arch:
        """The architecture whose results it gives."""
        return self._module.arch()

    @property
    def ptx(self) -> str:
        """The text, to which line numbers refer."""
        return self._source[0]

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
        is_function = self._module.is_function(name)
        lookup = self._module.function if is_function else self._module.kernel
        return [Parameter(*fields) for fields in lookup(name)[0]]

    def check(self) -> Report:
        """Which kernels can run, and which results are less than certain. Nothing runs."""
        kernels, findings = self._module.check()
        return Report(
            runnable=[name for name, reason in kernels if reason is None],
            refused={name: reason for name, reason in kernels if reason is not None},
            findings=[Finding(*fields) for fields in findings],
        )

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
        cluster: int | Sequence[int] | None = None,
        print_to: TextIO | None = None,
        sanitize: Sanitize = False,
        sanitizer_bytes: int | None = None,
    ) -> None:
        """Run a kernel to its end. Ctrl-C stops it, and a fault raises `KernelFault`.

        `grid` and `block` have one to three sizes. A `block` of None is the one that the
        kernel requires, which every Triton kernel states.

        In `args`, an array or CPU tensor is device memory, updated in place. A number is
        converted to the parameter's type, and None is a null pointer. `bytes`, a `Struct` or
        a `TensorMap` is passed by value.

        `variables` keeps the module's `.global` and `.const` variables in arrays, by name.
        A read-only array only sets its variable's first value.
        `step_budget` bounds the warp instructions of each block, against endless loops.
        `cluster` is the size of a cluster, if the PTX does not say; `grid` still counts blocks.
        What the kernel prints goes to the file `print_to`, or else to standard output.

        `sanitize=True` looks for races, uninitialised values and other hazards, and raises
        `KernelHazard` if there are any. "strict" adds the races that change no result.
        `sanitizer_bytes` replaces the limit of 8 GiB on the host memory that this takes.
        """
        shape, values, buffers = prepare_launch(
            self._module, entry, grid, block, args, shared_bytes, cluster
        )
        variables = variables or {}
        for memory in map(device_memory, variables.values()):
            buffers.append(memory if memory.flags.writeable else memory.copy())
        self._module.launch(
            entry,
            shape,
            values,
            buffers,
            list(variables),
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
        """Call a `.func` on each element of the arrays, which are converted as for `eval`.

        PTX often leaves a result's type unsaid. It is then unsigned bits, or raw bytes for a
        struct, unless `dtype` names a type of the same size.
        """

        def run(inputs: list[Array], outputs: list[Array]) -> None:
            self._module.call(
                function, inputs, outputs, resources(step_budget, print_to)
            )

        return map_function(self._module, function, arrays, dtype, run)
