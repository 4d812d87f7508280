"""Lets a program put tensors on "cuda" while they stay in the CPU's memory.

A storage is marked when it is made for "cuda", or computed from one that is. Its tensors tell the
program that they are on cuda:0, and tell PyTorch's own code the truth.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._device import _device_constructors

from . import _torch_operators
from ._torch_cuda import is_called_by_torch

_CUDA, _CPU = torch.device("cuda:0"), torch.device("cpu")
_MARK = "_ptxmath_is_cuda"
_Tensor = torch.Tensor
_ANSWERS = {
    _Tensor.device.__get__: _CUDA,
    _Tensor.is_cuda.__get__: True,
    _Tensor.is_cpu.__get__: False,
    _Tensor.get_device: 0,
}
_PRODUCTS = (torch.mm, torch.bmm, torch.addmm, torch.baddbmm)


def _storage(value: object) -> Any:
    try:
        return value.untyped_storage() if isinstance(value, _Tensor) else None
    except (RuntimeError, NotImplementedError):
        return None  # It is sparse, or only stands for a tensor.


def _any_is_marked(values: Any) -> bool:
    return any(
        _any_is_marked(value[:1])
        if type(value) in (list, tuple)
        else hasattr(_storage(value), _MARK)
        for value in values
    )


def _mark(result: object, keep: object) -> None:
    """`keep` is an operand, which is where it was even if it is also the result."""
    for value in result if isinstance(result, (list, tuple)) else (result,):
        if not isinstance(value, _Tensor):
            return
        storage = _storage(value)
        if storage is not None and storage is not _storage(keep):
            setattr(storage, _MARK, True)


def _names_cuda(device: Any) -> bool:
    if isinstance(device, int):
        return True
    return isinstance(device, (str, torch.device)) and str(device).startswith("cuda")


def _destination(func: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """The device to which a method moves a tensor, if it is one that does."""
    if func is _Tensor.cuda or func is _Tensor.cpu:
        return _CUDA if func is _Tensor.cuda else _CPU
    if func is not _Tensor.to and func is not _Tensor.type_as:
        return None
    named = options.get("device", options.get("other"))
    target = arguments[1] if named is None and len(arguments) > 1 else named
    if isinstance(target, _Tensor):
        return _CUDA if _any_is_marked([target]) else target.device
    return None if isinstance(target, torch.dtype) else target


def _move(
    func: Any, arguments: tuple[Any, ...], options: dict[str, Any], to_cuda: bool
) -> torch.Tensor:
    """Copies a tensor if it changes sides, and only then."""
    tensor, rest = arguments[0], arguments[1:]
    if func is _Tensor.cuda or func is _Tensor.cpu:
        moved = tensor.to(
            memory_format=options.get("memory_format", torch.preserve_format)
        )
    elif options.get("device") is not None:
        moved = func(*arguments, **{**options, "device": _CPU})
    elif not rest or isinstance(rest[0], _Tensor):
        moved = func(*arguments, **options)
    else:
        moved = func(tensor, _CPU, *rest[1:], **options)
    if moved is tensor and to_cuda != _any_is_marked([tensor]):
        moved = tensor.clone()
    if to_cuda:
        _mark(moved, None)
    return moved


class _CudaOnTheCpu(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, in_backward: bool = False) -> None:
        super().__init__()
        self._in_backward = in_backward

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        arguments: tuple[Any, ...] = (),
        options: dict[str, Any] | None = None,
    ) -> Any:
        options = dict(options or ())
        if torch.compiler.is_compiling():
            return func(*arguments, **options)
        if func is torch._C._nn._parse_to:
            # It reads the arguments of `Module.to`, which can be a tensor to match.
            device, *rest = func(*arguments, **options)
            return _CUDA if _any_is_marked(arguments) else device, *rest
        if func in _ANSWERS:
            # PyTorch computes gradients out of our sight, so they have no marks.
            is_cuda = self._in_backward or _any_is_marked(arguments)
            return (
                _ANSWERS[func]
                if is_cuda and not is_called_by_torch()
                else func(*arguments)
            )
        if func is _Tensor.pin_memory:
            return arguments[0].clone()
        if func is _Tensor.record_stream:
            return None
        if (device := _destination(func, arguments, options)) is not None:
            if _names_cuda(device) or torch.device(device) == _CPU:
                return _move(func, arguments, options, _names_cuda(device))
            return func(*arguments, **options)

        if func in _PRODUCTS and (dtype := options.pop("out_dtype", None)):
            # Only PyTorch's CUDA code has this. Widening the operands is exact.
            arguments = tuple(
                _move(_Tensor.to, (x, _CPU, dtype), {}, True) for x in arguments
            )
        options.pop("pin_memory", None)
        device = options.get("device")
        if device is None and func in _device_constructors():
            device = _default_device()
        if device is None:
            is_cuda = self._in_backward or _any_is_marked(
                [*arguments, *options.values()]
            )
        elif is_cuda := _names_cuda(device):
            options["device"] = _CPU
        if is_cuda and not types and (op := _torch_operators.defined_in_python(func)):
            # The mode is off while it takes a call, and the operator's body needs it.
            with self:
                result = _torch_operators.call(op, arguments, options)
        else:
            result = func(*arguments, **options)
        if device is not None and func in (torch.as_tensor, torch.asarray):
            # These share the memory of an array or a tensor, which a GPU and a CPU cannot.
            result = result if is_cuda == _any_is_marked([result]) else result.clone()
        if is_cuda:
            _mark(result, arguments[0] if arguments else None)
        return result


def _default_device() -> Any:
    return torch.utils._device.CURRENT_DEVICE


def _restore(storage: Any, location: str) -> Any:
    """For `torch.load`, which tries its own ways if this gives None."""
    if not _names_cuda(location):
        return None
    setattr(storage, _MARK, True)
    return storage


@contextlib.contextmanager
def on_the_cpu() -> Iterator[None]:
    run_backward = torch.autograd._engine_run_backward
    enter, leave = torch.autocast.__enter__, torch.autocast.__exit__
    create = torch.autocast.__init__

    def backward(outputs: Any, *arguments: Any, **options: Any) -> Any:
        # A mode is off while a call that it took is running, and `backward` is such a call.
        with _CudaOnTheCpu(in_backward=_any_is_marked([outputs])):
            return run_backward(outputs, *arguments, **options)

    def create_autocast(
        self: Any, device_type: str, *arguments: Any, **options: Any
    ) -> None:
        self._for_the_cpu = None
        if device_type != "cuda":
            return create(self, device_type, *arguments, **options)  # type: ignore[no-any-return]
        # Without these two, PyTorch would warn that it has no GPU, and switch it off.
        with (
            mock.patch("torch.cuda.amp.common.amp_definitely_not_available", bool),
            mock.patch("torch.cuda.is_bf16_supported", lambda: True),
        ):
            create(self, device_type, *arguments, **options)
        self._for_the_cpu = torch.autocast("cpu", self.fast_dtype, self._enabled)

    def enter_autocast(self: Any) -> Any:
        if getattr(self, "_for_the_cpu", None):
            enter(self._for_the_cpu)
        return enter(self)

    def leave_autocast(self: Any, *error: Any) -> Any:
        leave(self, *error)
        if getattr(self, "_for_the_cpu", None):
            leave(self._for_the_cpu, *error)
        return False

    loaders = [
        (0, lambda storage: None, _restore),
        *torch.serialization._package_registry,
    ]
    with (
        mock.patch.object(torch.serialization, "_package_registry", loaders),
        mock.patch.object(torch.autograd, "_engine_run_backward", backward),
        mock.patch.multiple(
            torch.autocast,
            __init__=create_autocast,
            __enter__=enter_autocast,
            __exit__=leave_autocast,
        ),
        _CudaOnTheCpu(),
    ):
        yield
