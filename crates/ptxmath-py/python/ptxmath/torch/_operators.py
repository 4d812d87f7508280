"""Turns each of PyTorch's own operators into a step: a copy, a fill, a product, or a trusted one."""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

import torch
from torch._C import DispatchKey
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from .._native import CaptureError
from ._file import Json
from ._ledger import Ledger
from ._products import PRODUCTS, Products
from ._storage import (
    dtype_name,
    has_own_memory,
    is_plain_type,
    raw,
    shares_memory,
    storages,
    whole,
)

Tensors: TypeAlias = list[torch.Tensor]

ALLOCATIONS = {"empty", "empty_like", "empty_strided", "empty_permuted"}
ALLOCATIONS |= {"new_empty", "new_empty_strided"}
FILLS = {"fill_", "zero_", "scalar_tensor", "full", "ones", "zeros"}
FILLS |= {"full_like", "ones_like", "zeros_like", "new_full", "new_ones", "new_zeros"}
COPIES = {"copy_", "_to_copy", "clone", "lift_fresh_copy", "cat", "stack"}
CONVERSIONS = [{"float32", "bfloat16"}, {"float32", "float16"}, {"int32", "int64"}]


class Call:
    """An operator and its arguments."""

    def __init__(self, operator: Any, args: Sequence[Any], kwargs: Json) -> None:
        self.operator, self.args, self.kwargs = operator, args, kwargs
        self.schema = operator._schema.arguments
        names = [argument.name for argument in self.schema]
        self.named: Json = dict(zip(names, args, strict=False)) | kwargs
        self.name = operator._opname if operator.namespace == "aten" else str(operator)

    def run(self) -> Any:
        return self.operator(*self.args, **self.kwargs)

    def mutated(self) -> list[Any]:
        written = [a for a in self.schema if a.alias_info and a.alias_info.is_write]
        return [self.named.get(argument.name) for argument in written]

    def read(self) -> list[Any]:
        # These take only the shape of `self`, or overwrite it.
        ignored = "self" if self.name in FILLS or self.name == "copy_" else None
        read = [a.name for a in self.schema if not a.is_out and a.name != ignored]
        return [self.named.get(name) for name in read]


class Operators(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, ledger: Ledger, arch: str) -> None:
        super().__init__()
        self._ledger, self._products = ledger, Products(arch)
        self._backend = getattr(DispatchKey, ledger.device.type.upper())

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Compiled code stays compiled, and shows only the operators that it still calls."""
        return True

    def __torch_dispatch__(
        self,
        operator: Any,
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: Json | None = None,
    ) -> Any:
        if not all(map(is_plain_type, types)):
            # The subclass comes back with the plain tensors that it stands for.
            return NotImplemented
        with self._ledger.working():
            return self._dispatch(Call(operator, args, kwargs or {}))

    def _dispatch(self, call: Call) -> Any:
        operator, args = call.operator, call.args
        if _is_composite(operator, self._backend):
            # Only under `inference_mode` does one such as `linear` arrive whole.
            with self:
                return operator._op_dk(
                    DispatchKey.CompositeImplicitAutograd, *args, **call.kwargs
                )
        if call.name == "lift_fresh":
            self._ledger.note_existing(self._tensors(args))
        is_view = operator.is_view or torch.Tag.inplace_view in operator.tags
        if is_view or call.name == "_unsafe_view":
            return call.run()
        if call.name in ALLOCATIONS:
            result = call.run()
            for storage in storages(self._tensors(result)):
                self._ledger.note_blank(storage)
            return result
        if operator.namespace != "aten" and self._tensors(call.read()):
            return self._custom(call)
        return self._builtin(call)

    def _tensors(self, values: Any) -> Tensors:
        """Those on the captured device."""
        device, found = self._ledger.device, []
        for value in tree_leaves(values):
            if not isinstance(value, torch.Tensor) or value.device.type != device.type:
                continue
            if value.device != device or not has_own_memory(value):
                raise CaptureError(
                    f"a capture holds dense tensors on {device}, "
                    f"and this one is {value.layout} on {value.device}"
                )
            found.append(value)
        return found

    def _custom(self, call: Call) -> Any:
        """Looks inside a library's operator, which may well launch Triton kernels."""
        ledger, tensors = self._ledger, self._tensors(list(call.named.values()))
        ledger.prepare(tensors)
        # A trusted step stores whole storages, so it depends on all that they held.
        given = [whole(storage) for storage in storages(tensors)]
        start, reads = ledger.time, [ledger.hashed(tensor) for tensor in given]
        backend = torch._C.DispatchKeySet(self._backend)
        with self, ledger.suspecting(call.name), ledger.foreign.outside_hooks():
            result = call.operator.redispatch(backend, *call.args, **call.kwargs)
        is_opaque = ledger.time == start
        if is_opaque:
            ledger.foreign.take()
        with ledger.suspecting(call.name), ledger.working():
            cause = (reads, given) if is_opaque else None
            ledger.prepare(tensors + self._tensors(result), cause)
        if ledger.time == start:
            # It changed nothing this time, but might for other inputs.
            ledger.add_trusted(call.name, reads, given, [])
        return result

    def _builtin(self, call: Call) -> Any:
        ledger = self._ledger
        mutated, read = self._tensors(call.mutated()), self._tensors(call.read())
        is_plain = call.name in FILLS | COPIES or call.name in PRODUCTS
        leaves_reads = is_plain and not any(shares_memory(t, read) for t in mutated)
        # Of a tensor that is wholly overwritten, what an earlier run left need not be stored.
        kept = [
            tensor
            for tensor in mutated
            if not (
                leaves_reads
                and _fills_its_storage(tensor)
                and ledger.forget(tensor.untyped_storage())
            )
        ]
        ledger.prepare(kept + read)
        # Only a trusted step needs these, so they are put off where that is safe.
        reads = None if leaves_reads else [ledger.hashed(tensor) for tensor in read]

        result = call.run()

        results = list({id(t): t for t in mutated + self._tensors(result)}.values())
        new = [t for t in results if not ledger.knows(t.untyped_storage())]
        if call.name == "_to_copy" and not read:
            ledger.note_existing(new)
            return result
        ledger.admit(new)
        is_simple = is_plain and len(results) == 1 and all(map(_fills_its_storage, new))
        if is_simple and self._explain(call, read, results[0]):
            return result
        reads = reads or [ledger.hashed(tensor) for tensor in read]
        name = str(call.operator)
        if written := self._written(read, mutated, new):
            ledger.add_trusted(name, reads, read, written)
        elif result is not None and _has_values(read) and not _has_values(results):
            # The result is a number on the host, or the fact that a selection is empty.
            ledger.add_read(name, read)
        return result

    def _written(self, read: Tensors, mutated: Tensors, new: Tensors) -> Tensors:
        """What a trusted step has to store."""
        written = [tensor for tensor in mutated if not shares_memory(tensor, new)]
        written += [
            t if _fills_its_storage(t) else whole(t.untyped_storage()) for t in new
        ]
        # Some operators, such as a batch norm, change an argument without saying so.
        changed = [whole(storage) for storage, _ in self._ledger.changed(read)]
        changed = [tensor for tensor in changed if not shares_memory(tensor, written)]
        written += [tensor for tensor in read if shares_memory(tensor, changed)]
        return [tensor for tensor in written if tensor.numel()]

    def _explain(self, call: Call, read: Tensors, to: torch.Tensor) -> bool:
        """Adds a step that recomputes `to`, if there is one."""
        ledger = self._ledger
        if to.numel() == 0:
            return True
        if any(tensor.is_conj() or tensor.is_neg() for tensor in [*read, to]):
            return False
        if call.name in PRODUCTS:
            product = self._products.explain(call.operator, call.named, to)
            if product is None:
                return False
            tensors, recipe = product
            views = {role: ledger.view(tensor) for role, tensor in tensors.items()}
            ledger.add_step({"matmul": views | recipe}, list(tensors.values()))
        elif not read and call.name in FILLS:
            element = raw(to[(0,) * to.dim()]).tobytes().hex()
            ledger.add_step({"fill": {"to": ledger.view(to), "element": element}}, [to])
        elif not read:
            ledger.copy_in("constants", "from the host", to)
        else:
            pairs = _pairs(call, read, to)
            if not all(_converts(*pair) for pair in pairs):
                return False
            parts = [{"from": ledger.view(a), "to": ledger.view(b)} for a, b in pairs]
            ledger.add_step(
                {"copy": {"parts": parts}}, [t for pair in pairs for t in pair]
            )
        return True


@cache
def _is_composite(operator: Any, backend: DispatchKey) -> bool:
    """Whether it only calls other operators."""
    name, has = operator.name(), torch._C._dispatch_has_kernel_for_dispatch_key
    if not torch._C._dispatch_has_kernel(name):
        return False
    return has(name, DispatchKey.CompositeImplicitAutograd) and not has(name, backend)


def _pairs(
    call: Call, read: Tensors, to: torch.Tensor
) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """What a copy takes, and where it puts each part."""
    axis = call.named.get("dim", 0)
    if call.name == "stack":
        return list(zip(read, to.unbind(axis), strict=True))
    if call.name == "cat":
        parts = [part for part in read if part.numel()]
        places = to.split([part.shape[axis] for part in parts], axis)
        return list(zip(parts, places, strict=True))
    return [(read[0].expand(to.shape), to)]


def _has_values(tensors: Tensors) -> bool:
    return any(tensor.numel() for tensor in tensors)


def _converts(source: torch.Tensor, to: torch.Tensor) -> bool:
    return (
        source.dtype == to.dtype or {dtype_name(source), dtype_name(to)} in CONVERSIONS
    )


def _fills_its_storage(tensor: torch.Tensor) -> bool:
    is_dense: bool = torch._prims_common.is_non_overlapping_and_dense_or_false(tensor)
    return is_dense and tensor.nbytes == tensor.untyped_storage().nbytes()
