"""Launches one compiled kernel."""

import functools
import re
from collections.abc import Mapping
from typing import Any

from triton import knobs
from triton.runtime import _allocation
from triton.runtime import driver as drivers

from .. import _native
from .._eval import chosen_threads
from .._module import Module
from . import _errors
from ._memory import Pointers
from ._parameters import Encoder, encoders

# What in Triton's IR can reach memory that no argument points into, and what can see an address.
_MAKES_POINTERS = re.compile(r"tt\.int_to_ptr|!tt\.ptr<!tt\.ptr|inline_asm.*\[ *\$")
_SHOWS_POINTERS = "tt.ptr_to_int"
_UNFUSED = re.compile(r"-fmad[= ]false|(-O|--opt-level[= ]) ?0")

_print = functools.partial(print, end="")


class Launcher:
    """Triton's `launcher_cls`. `compiled` is set before the first call."""

    compiled: Mapping[str, Any]

    def __init__(self, source: Any, metadata: Any) -> None:
        self._metadata = metadata
        self._arch = drivers.active.gpu.arch
        self._encoders: list[tuple[int, Encoder]] = encoders(source, metadata)
        # A kernel that was compiled from IR has no Python.
        self._file = source.fn.fn.__code__.co_filename if hasattr(source, "fn") else ""
        self._argument_count = len(source.signature)

    @functools.cached_property
    def _kernel(self) -> _native.TritonKernel:
        metadata = self._metadata
        fuses = (
            metadata.enable_fp_fusion
            and not knobs.nvidia.disable_ptxas_opt
            and not _UNFUSED.search(metadata.ptx_options or "")
        )
        # With TRITON_STORE_BINARY_ONLY there is only the cubin.
        ptx = self.compiled.get("ptx")
        code = _errors.without_stray_lines(ptx) if ptx else self.compiled["cubin"]
        try:
            module = Module(code, self._arch, fmad=fuses)
            return _native.TritonKernel(module._module, metadata.name)
        except _native.UnsupportedPTX as error:
            raise _errors.at_its_source(error, metadata.name, self._file) from None

    @functools.cached_property
    def _addressing(self) -> tuple[bool, bool]:
        """Whether it needs the host's own addresses, and whether it follows stored pointers."""
        ir = self.compiled.get("ttgir")
        follows = ir is None or bool(_MAKES_POINTERS.search(ir))
        return follows or _SHOWS_POINTERS in (ir or ""), follows

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: int,
        function: int,
        packed_metadata: tuple[int, ...],
        launch_metadata: object,
        enter_hook: Any,
        exit_hook: Any,
        *arguments: Any,
    ) -> None:
        if len(arguments) != self._argument_count:
            raise TypeError(
                f"`{self._metadata.name}` takes {self._argument_count} arguments, "
                f"constexprs included, not {len(arguments)}"
            )
        if enter_hook is not None:
            enter_hook(launch_metadata)
        # Triton launches nothing for a grid with no blocks, or a negative number of them.
        if x * y * z > 0:
            self._launch(x, y, z, stream, arguments)
        if exit_hook is not None:
            exit_hook(launch_metadata)

    def _launch(
        self, x: int, y: int, z: int, stream: int, arguments: tuple[Any, ...]
    ) -> None:
        metadata, driver, kernel = self._metadata, drivers.active, self._kernel
        cluster = metadata.num_ctas
        grid = (x * cluster, y, z)
        if min(grid) < 0 or max(grid) >= 2**31:
            raise ValueError(f"no GPU has a grid of {(x, y, z)}")
        pointers = Pointers()
        for index, encode in self._encoders:
            encode(arguments[index], pointers)
        if metadata.global_scratch_size or metadata.profile_scratch_size:
            self._add_scratch(x * y * z * cluster, stream, pointers)
        else:
            pointers.values += (0, 0)
        regions = pointers.place(*self._addressing)

        if metadata.ir_override:
            # A GPU ignores the scratch pointers that an older Triton's PTX does not declare.
            del pointers.values[
                max(kernel.parameter_count(), len(pointers.values) - 2) :
            ]

        block = (32 * metadata.num_warps, 1, 1)
        shape = (grid, block, metadata.shared, (cluster, 1, 1) if cluster > 1 else None)
        try:
            kernel.launch(
                shape,
                pointers.values,
                regions,
                (chosen_threads(), driver.step_budget, _print, driver.sanitizing),
            )
        except _native.KernelFault as fault:
            _errors.name_tensors(fault, pointers, regions)
            raise _errors.at_its_source(fault, metadata.name, self._file) from None

    def _add_scratch(self, blocks: int, stream: int, pointers: Pointers) -> None:
        metadata = self._metadata
        scratch = profile = None
        if size := metadata.global_scratch_size:
            allocate = _allocation._allocator.get()
            scratch = allocate(blocks * size, metadata.global_scratch_align, stream)
        if size := metadata.profile_scratch_size:
            allocate = _allocation._profile_allocator.get()
            profile = allocate(blocks * size, metadata.profile_scratch_align, stream)
        pointers.add("the scratch memory", scratch)
        pointers.add("the profiler's memory", profile)
