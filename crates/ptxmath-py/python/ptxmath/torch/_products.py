"""Finds the recipe by which cuBLAS computed a product.

Equal results on the captured values prove little: rounding to 16 bits hides the order of most
sums. So the same call is also made on values that show the order, and a recipe must fit them all.
"""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
import torch

from .._eval import eval as evaluate
from .._matmul import matmul
from .._native import TensorCore
from ._file import Json
from ._storage import raw, shares_memory

Operands: TypeAlias = dict[str, torch.Tensor]

# What each operator calls A, B and the bias.
PRODUCTS = {
    "mm": {"a": "self", "b": "mat2"},
    "bmm": {"a": "self", "b": "mat2"},
    "addmm": {"a": "mat1", "b": "mat2", "bias": "self"},
    "baddbmm": {"a": "batch1", "b": "batch2", "bias": "self"},
}
FMA = "fma.rn.f32"
CHAINS = {
    torch.bfloat16: ["m16n8k16.row.col.f32.bf16.bf16", "m16n8k8.row.col.f32.bf16.bf16"],
    torch.float16: ["m16n8k16.row.col.f32.f16.f16", "m16n8k8.row.col.f32.f16.f16"],
    torch.float32: ["m16n8k8.row.col.f32.tf32.tf32"],
}
# cuBLAS cuts K at whole tiles, which are multiples of this.
SPLIT_STEP = 32
# How many results a recipe must get right among the trials of each kind, in at most so many calls.
LEAST_RESULTS, MOST_TRIALS = 1024, 64
# cuBLAS chooses a kernel by its operands' alignment, up to this.
ALIGNMENT = 256


class Products:
    def __init__(self, arch: str) -> None:
        self._arch = arch
        self._recipes: dict[object, Json | None] = {}

    def explain(
        self, operator: Any, arguments: Json, to: torch.Tensor
    ) -> tuple[Operands, Json] | None:
        """The tensors and the recipe of a `matmul` step that gives `to`, if there is one."""
        roles = PRODUCTS[operator._opname]
        given = {role: arguments[name] for role, name in roles.items()}
        is_scaled = arguments.get("alpha", 1) != 1 or arguments.get("beta", 1) != 1
        is_in_place = shares_memory(to, given.values())
        are_floats = all(tensor.dtype in CHAINS for tensor in [*given.values(), to])
        if is_scaled or is_in_place or not are_floats or not given["a"].numel():
            return None
        layouts = [
            (t.dtype, t.shape, t.stride(), t.data_ptr() % ALIGNMENT)
            for t in [*given.values(), to]
        ]
        key = operator, *layouts, torch.backends.cuda.matmul.fp32_precision
        if key not in self._recipes:
            self._recipes[key] = self._search(list(_trials(operator, arguments, to)))
        recipe, tensors = self._recipes[key], _batched(given, to)
        return (tensors, recipe) if recipe and self._fits(recipe, tensors) else None

    def _search(self, trials: list[Operands]) -> Json | None:
        first = trials[0]
        corner = {role: tensor[:1, :8, :64] for role, tensor in first.items()}
        corner |= {"a": first["a"][:1, :8], "b": first["b"][:1, :, :64]}
        for recipe in self._candidates(first["a"]):
            if all(self._fits(recipe, trial) for trial in [corner, *trials]):
                return recipe
        return None

    def _candidates(self, a: torch.Tensor) -> Iterator[Json]:
        names = [f"mma.sync.aligned.{chain}.f32" for chain in CHAINS[a.dtype]]
        names = [name for name in names if self._has(name)]
        for name in [FMA, *names] if a.dtype == torch.float32 else [*names, FMA]:
            yield {"instruction": name}
        for name in names:
            for depth in range(SPLIT_STEP, a.shape[2], SPLIT_STEP):
                yield {"instruction": name, "split_k_depth": depth}

    def _has(self, instruction: str) -> bool:
        try:
            TensorCore(instruction, self._arch)
        except ValueError:
            return False
        return True

    def _fits(self, recipe: Json, tensors: Operands) -> bool:
        a, b, to = tensors["a"].cpu(), tensors["b"].cpu(), tensors["to"]
        if recipe["instruction"] == FMA:
            a, b, sums = (
                a.float(),
                b.float(),
                torch.zeros(to.shape, dtype=torch.float32, device="cpu"),
            )
            for k in range(a.shape[2]):
                sums = evaluate(
                    FMA, a[:, :, k, None], b[:, None, k], sums, arch=self._arch
                )
        else:
            sums = matmul(a, b, arch=self._arch, **recipe)
        # On the device, for its NaNs.
        sums = sums.to(to.device)
        if "bias" in tensors:
            sums += tensors["bias"].float()
        return np.array_equal(raw(sums.to(to.dtype)), raw(to))


def _batched(given: Mapping[str, torch.Tensor], to: torch.Tensor) -> Operands:
    tensors = dict(given, to=to)
    if "bias" in tensors:
        tensors["bias"] = tensors["bias"].expand(to.shape)
    return {role: t if t.dim() == 3 else t[None] for role, t in tensors.items()}


def _trials(operator: Any, arguments: Json, to: torch.Tensor) -> Iterator[Operands]:
    """The same call on random values, and on values whose exact sums are zero."""
    roles = PRODUCTS[operator._opname]
    generator = torch.Generator(to.device).manual_seed(0)

    def random(like: torch.Tensor) -> torch.Tensor:
        settings = {"generator": generator, "device": to.device}
        exponents = torch.randint(-3, 3, like.shape, **settings)
        return torch.randn(like.shape, **settings) * 2.0**exponents

    for _ in range(min(-(-LEAST_RESULTS // to.numel()), MOST_TRIALS)):
        for cancels in True, False:
            values = {role: random(arguments[name]) for role, name in roles.items()}
            if cancels:
                a, b = values["a"], values["b"]
                order = torch.randperm(
                    a.shape[-1], generator=generator, device=to.device
                )
                half = len(order) // 2
                first, second = order[:half], order[half : 2 * half]
                a[..., second], b[..., second, :] = a[..., first], -b[..., first, :]
                if half:
                    a[..., order[2 * half :]] *= 2.0**-12
                if "bias" in values:
                    values["bias"] *= 2.0**-12
            given = {
                r: _laid_out(values[r], arguments[name]) for r, name in roles.items()
            }
            changed = arguments | {name: given[role] for role, name in roles.items()}
            if "out" in changed:
                changed["out"] = _laid_out(to, to)
            positional = [
                a.name for a in operator._schema.arguments if not a.kwarg_only
            ]
            result = operator(*[changed.pop(name) for name in positional], **changed)
            yield _batched(given, result)


def _laid_out(values: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """`values` with the type, strides and alignment of `like`."""
    offset = like.data_ptr() % ALIGNMENT // like.element_size()
    steps = zip(like.shape, like.stride(), strict=True)
    extent = 1 + sum((length - 1) * stride for length, stride in steps)
    tensor = like.new_zeros(offset + extent).as_strided(
        like.shape, like.stride(), offset
    )
    # An axis that repeats one element takes only one.
    once = tuple(slice(None if stride else 1) for stride in like.stride())
    tensor[once] = values[once]
    return tensor
