"""Puts the driver in Triton's place, and takes it out again."""

import contextlib
import functools
import warnings
from collections.abc import Iterator
from typing import Any
from unittest import mock

import triton
from triton.runtime import driver as drivers

from .._arch import ArchLike
from .._arguments import Sanitize, resources
from . import _autotune, _gpus, _torch_cuda, _torch_tensors
from ._driver import Driver, patch_loading

TESTED_VERSIONS = ("3.6", "3.7", "3.8", "3.9")

_undo = contextlib.ExitStack()
_arguments: dict[str, Any] | None = None


@functools.cache
def _warn_once_if_untested(version: str) -> None:
    if ".".join(version.split(".")[:2]) not in TESTED_VERSIONS:
        warnings.warn(
            f"ptxmath was tested with Triton {', '.join(TESTED_VERSIONS)}, not {version}",
            stacklevel=3,
        )


def install(
    arch: ArchLike = "sm_90a",
    *,
    torch_cuda: bool = False,
    sanitize: Sanitize = False,
    sanitizer_bytes: int | None = None,
    multiprocessors: int | None = None,
    step_budget: int | None = None,
) -> None:
    """Make Triton compile for `arch`, and run its kernels on CPU tensors with that GPU's bits.

    `arch` is sm_80, sm_86, sm_89 or sm_90a. A second call replaces the first.

    With `torch_cuda`, `device="cuda"`, `.cuda()` and the usual queries of `torch.cuda` work on
    CPU memory. PyTorch's own operators still run on the CPU, with the CPU's bits.

    `sanitize`, `sanitizer_bytes` and `step_budget` are as for `Module.launch`. `multiprocessors`
    replaces the number that the GPU reports, by which some kernels split their work.
    """
    global _arguments
    arguments = dict(locals())
    gpu = _gpus.find(arch, multiprocessors)
    limits = resources(step_budget, None, sanitize, sanitizer_bytes)
    driver = Driver(gpu, torch_cuda, limits)
    if triton.knobs.runtime.interpret:
        raise RuntimeError("TRITON_INTERPRET is set, so Triton would use no driver")
    _warn_once_if_untested(triton.__version__)
    uninstall()
    # Triton's own setter cannot be undone on a machine with no GPU.
    _undo.enter_context(mock.patch.object(drivers, "_active", driver))
    _undo.enter_context(mock.patch.object(drivers, "_default", driver))
    _undo.enter_context(patch_loading())
    _undo.enter_context(_autotune.without_timing())
    if torch_cuda:
        _undo.enter_context(_torch_cuda.answering_as(gpu, driver.get_current_device()))
        _undo.enter_context(_torch_tensors.on_the_cpu())
    _arguments = arguments


def uninstall() -> None:
    """Undo `install`, if it was called. Triton then uses a real GPU, if there is one."""
    global _arguments
    _arguments = None
    _undo.close()


@contextlib.contextmanager
def installed(arch: ArchLike = "sm_90a", **options: Any) -> Iterator[None]:
    """`install` for the length of a `with` block. Whatever was installed before comes back."""
    before = _arguments
    install(arch, **options)
    try:
        yield
    finally:
        uninstall()
        if before is not None:
            install(**before)
