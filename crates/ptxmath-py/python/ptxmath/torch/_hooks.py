"""The places where PyTorch and Triton are intercepted, for as long as a capture lasts."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
import triton
from torch._inductor.runtime.static_triton_launcher import StaticallyLaunchedCudaKernel
from torch._inductor.runtime.triton_heuristics import CachingAutotuner
from torch.utils._python_dispatch import (
    _disable_current_modes,
    _get_current_dispatch_mode_stack,
)
from torch.utils._pytree import tree_leaves
from triton.runtime.autotuner import Autotuner

from ._launches import Launches
from ._ledger import Ledger
from ._operators import Operators
from ._storage import generated_scopes, has_own_memory, storages, tensors_among, whole

# `torch.tensor([x])` and `print(x)` reach values through these, with the operators' hook set aside.
HOST_READS = [
    "__bool__",
    "__complex__",
    "__float__",
    "__index__",
    "__int__",
    "__repr__",
]
HOST_READS += ["__dlpack__", "item", "numpy", "tolist"]


@contextmanager
def intercepting(ledger: Ledger, arch: str) -> Iterator[None]:
    operators, launches = Operators(ledger, arch), Launches(ledger)

    def is_observed() -> bool:
        """False on other threads, and while PyTorch compiles."""
        return operators in _get_current_dispatch_mode_stack()

    launcher = triton.runtime.driver.active.launcher_cls
    launch = launcher.__call__

    def triton_launch(self: Any, *arguments: Any) -> None:
        if not is_observed():
            return launch(self, *arguments)  # type: ignore[no-any-return]
        with ledger.working_unobserved():
            launches.by_triton(self, arguments, lambda: launch(self, *arguments))

    def inductor_launcher(static: Any) -> Any:
        real = torch._C._StaticCudaLauncher

        def static_launch(*arguments: Any) -> None:
            with ledger.working_unobserved():
                launches.by_inductor(
                    static, arguments, lambda: real._launch_kernel(*arguments)
                )

        if not is_observed():
            return real
        others = {
            name: getattr(real, name) for name in dir(real) if name.endswith("_kernel")
        }
        return SimpleNamespace(**others | {"_launch_kernel": static_launch})

    def undone(benchmark: Callable[..., Any]) -> Any:
        """An autotuner's trials are no part of the run, so what they write is put back."""

        def run(*arguments: Any, **keywords: Any) -> Any:
            if not is_observed():
                return benchmark(*arguments, **keywords)
            with ledger.working_unobserved():
                values = [
                    getattr(v, "base", v) for v in tree_leaves((arguments, keywords))
                ]
                memory = [whole(s) for s in storages(filter(has_own_memory, values))]
                saved = [tensor.clone() for tensor in memory]
                try:
                    return benchmark(*arguments, **keywords)
                finally:
                    for tensor, contents in zip(memory, saved, strict=True):
                        tensor.copy_(contents)

        return torch.compiler.disable(run)

    def noted(name: str) -> Any:
        method = getattr(torch.Tensor, name)

        def read(tensor: torch.Tensor, *arguments: Any, **keywords: Any) -> Any:
            if not is_observed() or not tensors_among([tensor], ledger.device):
                return method(tensor, *arguments, **keywords)
            with _disable_current_modes(), ledger.working():
                ledger.add_read(name, [tensor])
                return method(tensor, *arguments, **keywords)

        return torch.compiler.disable(read)

    with ExitStack() as stack:
        replacements = [
            (launcher, "__call__", torch.compiler.disable(triton_launch)),
            # Compiled code has bound `run` already, but looks this up each time.
            (StaticallyLaunchedCudaKernel, "C_impl", property(inductor_launcher)),
            (Autotuner, "_bench", undone(Autotuner._bench)),
            (CachingAutotuner, "bench", undone(CachingAutotuner.bench)),
            *((torch.Tensor, name, noted(name)) for name in HOST_READS),
        ]
        for replacement in replacements:
            stack.enter_context(mock.patch.object(*replacement))
        stack.enter_context(_visible_allocations(ledger.device))
        stack.enter_context(ledger.foreign.listening(ledger.device))
        stack.enter_context(operators)
        yield


@contextmanager
def _visible_allocations(device: torch.device) -> Iterator[None]:
    """Compiled code allocates behind the operators' back, and would seem to make data up."""
    name, guards = f"empty_strided_{device.type}", torch._C._dynamo.guards
    hidden = getattr(guards, f"_{name}")

    def visible(shape: Any, strides: Any, dtype: torch.dtype) -> torch.Tensor:
        return torch.empty_strided(shape, strides, dtype=dtype, device=device.type)

    def swap(old: object, new: object) -> None:
        setattr(guards, f"_{name}", new)
        for scope in generated_scopes():
            if scope.get(name) is old:
                scope[name] = new

    swap(hidden, visible)
    try:
        yield
    finally:
        swap(visible, hidden)
