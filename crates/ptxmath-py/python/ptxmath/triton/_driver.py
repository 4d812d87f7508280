"""What Triton asks of a GPU's driver.

Triton compiles exactly as it does for a GPU, down to the cubin, so its cache suits both.
"""

import re
import subprocess
import tempfile
from contextlib import AbstractContextManager
from typing import Any, NoReturn
from unittest import mock

import torch
from triton import knobs
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.backends.nvidia.driver import ty_to_cpp
from triton.compiler import CompiledKernel

from .._arguments import Resources
from ._gpus import Gpu
from ._launcher import Launcher


class _DeviceZero(int):
    """Triton files kernels and limits under the device's number. This is 0, with a hash for each
    architecture, so that none of them meets those of another or of a real GPU."""

    number: int

    def __hash__(self) -> int:
        return -self.number


class _Utilities:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu

    def get_device_properties(self, device: int) -> dict[str, int]:
        gpu, limits = self._gpu, self._gpu.limits
        return {
            "max_shared_mem": limits["shared_memory_per_block_optin"],
            "max_num_regs": limits["regs_per_multiprocessor"],
            "multiprocessor_count": gpu.multiprocessors,
            "warpSize": limits["warp_size"],
            "sm_clock_rate": gpu.clock,
            "mem_clock_rate": gpu.memory_clock,
            "mem_bus_width": gpu.memory_bus_bits,
        }

    def load_binary(
        self, name: str, cubin: bytes, shared: int, device: int
    ) -> tuple[int, int, int, int, int]:
        """Two handles, the registers, the spilled words and the most threads of a block."""
        with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
            file.write(cubin)
            file.flush()
            command = [knobs.nvidia.cuobjdump.path, "--dump-resource-usage", file.name]
            usage = subprocess.check_output(command, text=True)
        pattern = rf"Function {re.escape(name)}:\s*REG:(\d+) STACK:(\d+)"
        ((registers, stack),) = re.findall(pattern, usage)
        threads = self._gpu.limits["max_threads_per_block"]
        return id(cubin), id(cubin), int(registers), int(stack) // 4, threads

    def unload_module(self, module: int) -> None:
        """Only a real GPU's kernels come here. Their module goes when the process ends."""

    def set_printf_fifo_size(self, size: int) -> None:
        """The executor has a limit of its own."""


def _refuse_timing(*arguments: object, **options: object) -> NoReturn:
    raise RuntimeError(
        "ptxmath gives a GPU's results, not its times: nothing can be timed"
    )


class Driver(DriverBase):  # type: ignore[misc]
    def __init__(self, gpu: Gpu, torch_cuda: bool, limits: Resources) -> None:
        _, self.step_budget, _, self.sanitizing = limits
        self.utils = _Utilities(gpu)
        self.launcher_cls = Launcher
        self.gpu = gpu
        self._torch_device = torch.device("cuda:0" if torch_cuda else "cpu")
        self._device = _DeviceZero()
        self._device.number = gpu.number

    @classmethod
    def is_active(cls) -> bool:
        return False

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("cuda", self.gpu.number, 32)

    def get_current_device(self) -> int:
        return self._device

    def set_current_device(self, device: int) -> None:
        if device != 0:
            raise ValueError(f"there is only device 0, not {device}")

    def get_device_capability(self, device: int | None = None) -> tuple[int, int]:
        return self.gpu.capability

    def get_current_stream(self, device: int | None = None) -> int:
        return 0

    def get_active_torch_device(self) -> torch.device:
        return self._torch_device

    def get_device_interface(self) -> Any:
        return torch.cuda if self._torch_device.type == "cuda" else torch.cpu

    def map_python_to_cpp_type(self, ty: str) -> str:
        return str(ty_to_cpp(ty))

    def get_benchmarker(self) -> Any:
        return _refuse_timing

    get_empty_cache_for_benchmark = _refuse_timing


def patch_loading() -> AbstractContextManager[object]:
    """Triton gives a driver only the cubin, whose copy of the PTX has no source lines."""
    load = CompiledKernel._init_handles

    def load_with_ptx(kernel: CompiledKernel) -> None:
        if kernel.module is None:
            load(kernel)
            kernel._run.compiled = kernel.asm
            # Or Triton would hand our handle to whichever driver is active when the kernel goes.
            kernel._module_pid = None

    return mock.patch.object(CompiledKernel, "_init_handles", load_with_ptx)
