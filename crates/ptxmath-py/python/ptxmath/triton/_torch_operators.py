"""Runs the operators that a program defines with `torch.library` as they run for CUDA tensors."""

import warnings
from typing import Any

import torch
from torch._ops import OpOverload, OpOverloadPacket


def defined_in_python(func: object) -> OpOverload | None:
    if isinstance(func, OpOverloadPacket):
        func = getattr(func, "default", None) if len(func.overloads()) == 1 else None
    return func if isinstance(func, OpOverload) and func._defined_in_python else None


def call(op: OpOverload, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Goes straight to the dispatcher, so that a mode can stay on while the operator runs.

    The dispatcher sees CPU tensors, so for this call any CUDA implementation is the CPU's.
    """
    with torch.library._scoped_library(op.namespace, "IMPL") as library:
        if op.has_kernel_for_dispatch_key(torch.DispatchKey.CUDA):
            for_cuda = torch.library.get_kernel(op, "CUDA").call_boxed
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # That it hides another.
                library.impl(op, for_cuda, "CPU", with_keyset=True, allow_override=True)
        return torch._C._dispatch_call_boxed(op._handle, *arguments, **options)
