"""Running PTX kernels and functions on the CPU."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy.typing as npt

from . import _native
from ._arch import ArchLike
from ._arguments import Parameter, device_memory, map_function, prepare_launch, resources
from ._arrays import Array
from ._native import Arch


class Module:
    """PTX, ready to run on the CPU with a GPU's exact results.

    `arch` is the GPU to emulate: by default sm_90, or the PTX's own target if sm_90 cannot
    run it. `fmad=False` mirrors `ptxas --fmad=false`. Malformed PTX raises `ValueError` with
    its line, and a kernel or function that cannot be run exactly raises `UnsupportedPTX`.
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
        shape, values, buffers = prepare_launch(self._module, entry, grid, block, args, shared_bytes)
        variables = variables or {}
        buffers += [device_memory(array) for array in variables.values()]
        self._module.launch(entry, shape, values, buffers, list(variables), resources(step_budget))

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

        def run(inputs: list[Array], outputs: list[Array]) -> None:
            self._module.call(function, inputs, outputs, resources(step_budget))

        return map_function(self._module, function, arrays, dtype, run)
