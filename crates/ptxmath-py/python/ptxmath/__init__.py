"""The exact bits that an NVIDIA GPU computes, on a CPU.

`ex2` and its siblings are the approximate instructions, `eval` is any instruction by name,
`Module` runs PTX, and `math_function` runs CUDA's math library.
"""

from ._approx import cos, ex2, lg2, rcp, rsqrt, sin, sqrt, tanh
from ._arch import Device, Target, devices, parse_arch_list
from ._arguments import Parameter, Struct
from ._check import Finding, Report
from ._cuda import MathFunction, compile_cuda, math_function
from ._device import EmulatedDevice, LoadedModule
from ._eval import eval as eval
from ._eval import get_num_threads, set_num_threads
from ._matmul import matmul
from ._module import Module
from ._native import VERSION as __version__
from ._native import (
    Arch,
    CaptureError,
    DeviceError,
    Instruction,
    KernelFault,
    KernelHazard,
    ToolkitError,
    UnsupportedPTX,
    convert_arch_list,
    instructions,
)
from ._replay import Capture, Mismatch, NamedTensor, Replay, Step, StepTensor
from ._tensor_map import TensorMap

# `eval` is left out, so that a star import does not hide the built-in.
__all__ = [
    "Arch",
    "Capture",
    "CaptureError",
    "Device",
    "DeviceError",
    "EmulatedDevice",
    "Finding",
    "Instruction",
    "KernelFault",
    "KernelHazard",
    "LoadedModule",
    "MathFunction",
    "Mismatch",
    "Module",
    "NamedTensor",
    "Parameter",
    "Replay",
    "Report",
    "Step",
    "StepTensor",
    "Struct",
    "Target",
    "TensorMap",
    "ToolkitError",
    "UnsupportedPTX",
    "__version__",
    "compile_cuda",
    "convert_arch_list",
    "cos",
    "devices",
    "ex2",
    "get_num_threads",
    "instructions",
    "lg2",
    "math_function",
    "matmul",
    "parse_arch_list",
    "rcp",
    "rsqrt",
    "set_num_threads",
    "sin",
    "sqrt",
    "tanh",
]
