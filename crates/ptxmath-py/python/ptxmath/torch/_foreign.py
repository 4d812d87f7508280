"""Learns the names of kernels that neither PyTorch's operators nor Triton launch, from CUPTI.

CUPTI serves one subscriber. While a profiler has it, such kernels are still noticed by what they
write, but have no name.
"""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.utils._python_dispatch import _get_current_dispatch_mode

DRIVER_DOMAIN, ENTERING = 1, 0
# CUPTI's numbers for cuLaunchKernel, cuLaunchCooperativeKernel, cuLaunchKernelEx and
# cuGraphLaunch, each with its form for per-thread streams.
KERNEL_LAUNCHES, GRAPH_LAUNCHES = (307, 442, 477, 478, 652, 653), (514, 515)
MOST_NAME_CHARACTERS = 250


class CallbackData(ctypes.Structure):
    """The start of `CUpti_CallbackData`."""

    _fields_ = (
        ("site", ctypes.c_int),
        ("function", ctypes.c_char_p),
        ("parameters", ctypes.c_void_p),
        ("result", ctypes.c_void_p),
        ("symbol", ctypes.c_char_p),
    )


Callback = ctypes.CFUNCTYPE(
    None, ctypes.c_void_p, ctypes.c_int, ctypes.c_uint32, ctypes.POINTER(CallbackData)
)


class ForeignKernels:
    def __init__(self) -> None:
        self._symbols: list[str] = []
        self._thread = threading.get_ident()
        # How many hooks are at work, each of which accounts for the launches within it.
        self.hooks = 0

    def take(self) -> str | None:
        """What was launched since the last call, as one name."""
        symbols, self._symbols = self._symbols, []
        names = ", ".join(map(torch._C._demangle, dict.fromkeys(symbols)))
        return names[:MOST_NAME_CHARACTERS] or None

    @contextmanager
    def outside_hooks(self) -> Iterator[None]:
        """Around code that a hook runs, but whose launches it cannot account for."""
        hooks, self.hooks = self.hooks, 0
        try:
            yield
        finally:
            self.hooks = hooks

    @contextmanager
    def listening(self, device: torch.device) -> Iterator[None]:
        if device.type != "cuda":
            yield
            return
        # PyTorch has loaded it already.
        cupti = ctypes.CDLL(f"libcupti.so.{str(torch.version.cuda).split('.')[0]}")
        subscriber, callback = ctypes.c_void_p(), Callback(self._on_launch)
        is_ours = cupti.cuptiSubscribe(ctypes.byref(subscriber), callback, None) == 0
        try:
            for call in KERNEL_LAUNCHES + GRAPH_LAUNCHES if is_ours else ():
                cupti.cuptiEnableCallback(1, subscriber, DRIVER_DOMAIN, call)
            yield
        finally:
            if is_ours:
                cupti.cuptiUnsubscribe(subscriber)

    def _on_launch(self, _user: object, _domain: int, call: int, data: Any) -> None:
        if self.hooks or data.contents.site != ENTERING:
            return
        # PyTorch sets the modes aside while it compiles, or prints a tensor.
        if (
            threading.get_ident() == self._thread
            and _get_current_dispatch_mode() is None
        ):
            return
        symbol = b"a CUDA graph" if call in GRAPH_LAUNCHES else data.contents.symbol
        self._symbols.append((symbol or b"a kernel").decode("ascii", "replace"))
