"""Answers the usual questions to `torch.cuda` as one GPU would.

PyTorch's own code gets the true answers, so that it never reaches for a driver.
"""

import contextlib
import functools
import sys
import time
import types
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch

from ._gpus import Gpu

# These only ask on the program's behalf: for `custom_fwd(cast_inputs=)` and `get_default_device`.
_ASK_FOR_THE_PROGRAM = ("_cast", "_get_device_with_index")


def is_called_by_torch() -> bool:
    """Of the function that asks. A mode that only passes the call on does not count."""
    caller = sys._getframe(2)
    while caller.f_code.co_name == "__torch_function__" and caller.f_back:
        caller = caller.f_back
    if caller.f_code.co_name in _ASK_FOR_THE_PROGRAM:
        return False
    module = caller.f_globals.get("__name__") or ""
    return module == "torch" or module.startswith("torch.")


def _nothing(*arguments: object, **options: object) -> None:
    return None


def _always(answer: object) -> Callable[..., object]:
    return lambda *arguments, **options: answer


class _Stream(contextlib.nullcontext[None]):
    """Each launch ends before the next starts, so there is nothing to wait for."""

    cuda_stream = 0
    device = torch.device("cuda:0")
    query = _always(True)
    synchronize = wait_event = wait_stream = _nothing

    def __init__(self, *arguments: object, **options: object) -> None:
        super().__init__()

    def record_event(self, event: "_Event | None" = None) -> "_Event":
        event = event or _Event()
        event.record()
        return event


class _Event:
    """Its times are the CPU's."""

    query = _always(True)
    synchronize = wait = _nothing

    def __init__(self, *arguments: object, **options: object) -> None:
        self.record()

    def record(self, stream: object = None) -> None:
        self._seconds = time.perf_counter()

    def elapsed_time(self, end: "_Event") -> float:
        return 1000 * (end._seconds - self._seconds)


def _refuse_graphs(*arguments: object, **options: object) -> None:
    raise RuntimeError("ptxmath does not capture CUDA graphs")


def _get_rng_state(device: object = None) -> torch.Tensor:
    return torch.get_rng_state()


def _set_rng_state(new_state: torch.Tensor, device: object = None) -> None:
    torch.set_rng_state(new_state)


def _properties(gpu: Gpu) -> types.SimpleNamespace:
    return types.SimpleNamespace(
        name=gpu.name,
        major=gpu.capability[0],
        minor=gpu.capability[1],
        multi_processor_count=gpu.multiprocessors,
        total_memory=gpu.memory_gib << 30,
        L2_cache_size=gpu.l2_mib << 20,
        clock_rate=gpu.clock,
        memory_clock_rate=gpu.memory_clock,
        memory_bus_width=gpu.memory_bus_bits,
        gcnArchName=gpu.name,
        is_integrated=0,
        is_multi_gpu_board=0,
        **gpu.limits,
    )


def _functions(gpu: Gpu, device: int) -> dict[str, Callable[..., object]]:
    nowhere = _always(contextlib.nullcontext())
    answers: dict[str, Callable[..., object]] = {
        "is_available is_initialized is_bf16_supported is_tf32_supported": _always(
            True
        ),
        "is_current_stream_capturing": _always(False),
        "device_count": _always(1),
        "current_device": _always(device),
        "get_device_name": _always(gpu.name),
        "get_device_capability": _always(gpu.capability),
        "get_device_properties": _always(_properties(gpu)),
        "get_arch_list": _always([f"sm_{gpu.number}"]),
        "mem_get_info": _always((gpu.memory_gib << 30,) * 2),
        "memory_allocated max_memory_allocated": _always(0),
        "memory_reserved max_memory_reserved": _always(0),
        "init set_device set_stream synchronize empty_cache ipc_collect": _nothing,
        "reset_peak_memory_stats reset_max_memory_allocated": _nothing,
        "reset_accumulated_memory_stats set_per_process_memory_fraction": _nothing,
        "current_stream default_stream": _always(_Stream()),
        "stream": nowhere,
        "manual_seed manual_seed_all": torch.default_generator.manual_seed,
        "initial_seed": torch.initial_seed,
    }
    return {name: answer for names, answer in answers.items() for name in names.split()}


def _for_others(real: Callable[..., object], ours: Callable[..., object]) -> Any:
    @functools.wraps(real)
    def choose(*arguments: object, **options: object) -> object:
        return (real if is_called_by_torch() else ours)(*arguments, **options)

    return choose


def _class_for_others(real: type, ours: Callable[..., object]) -> type:
    """It stays a class, since annotations and `isinstance` name these."""

    class Choose(type(real)):  # type: ignore[misc]
        def __call__(cls, *arguments: object, **options: object) -> object:
            return (real if is_called_by_torch() else ours)(*arguments, **options)

        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(
                instance, (real, ours) if isinstance(ours, type) else real
            )

    return Choose(real.__name__, (real,), {"__module__": real.__module__})


@contextlib.contextmanager
def answering_as(gpu: Gpu, device: int) -> Iterator[None]:
    real_generator = torch.Generator
    classes: list[tuple[Any, str, Callable[..., object]]] = [
        (torch.cuda, "device", _always(contextlib.nullcontext())),
        (torch.cuda, "Stream", _Stream),
        (torch.cuda, "Event", _Event),
        (torch.cuda, "CUDAGraph", _refuse_graphs),
        (torch.cuda, "graph", _refuse_graphs),
        (torch, "Generator", lambda device=None: real_generator()),
    ]
    with contextlib.ExitStack() as undo:
        # PyTorch's own `fork_rng` needs these too.
        undo.enter_context(
            mock.patch.multiple(
                torch.cuda, get_rng_state=_get_rng_state, set_rng_state=_set_rng_state
            )
        )
        for name, ours in _functions(gpu, device).items():
            choose = _for_others(getattr(torch.cuda, name), ours)
            undo.enter_context(mock.patch.object(torch.cuda, name, choose))
        for module, name, ours in classes:
            choose = _class_for_others(getattr(module, name), ours)
            undo.enter_context(mock.patch.object(module, name, choose))
        yield
