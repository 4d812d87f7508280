"""`torch.compile`, set so that nothing is left to cuBLAS or cuDNN."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch._inductor.choices import InductorChoices
from torch._inductor.virtualized import V

ONLY_TRITON = {
    "max_autotune_gemm": True,
    "max_autotune_gemm_backends": "TRITON",
    "max_autotune_conv_backends": "TRITON",
    # Splitting K, and padding operands where that times better, would each call cuBLAS.
    "triton.num_decompose_k_splits": 0,
    "shape_padding": False,
}
# A larger tile replays no faster on one thread, and leaves too few blocks for many.
MOST_TILE_SIDE = 64
# Operands of up to this many elements a tile fit the shared memory of every GPU.
MOST_TILE_ELEMENTS = 3 * (128 + 128) * 64


class LargeTiles(InductorChoices):  # type: ignore[misc]
    """Takes the largest tile within those limits for each product, so nothing needs timing."""

    def _finalize_template_configs(self, *args: Any, **kwargs: Any) -> list[Any]:
        choices: list[Any] = super()._finalize_template_configs(*args, **kwargs)
        tiled = [choice for choice in choices if _merit(choice)]
        return [max(tiled, key=_merit)] if tiled else choices


def _merit(choice: Any) -> tuple[int, ...]:
    settings = choice.params.to_kwargs()
    m, n, k = (settings.get(f"BLOCK_{axis}", 0) for axis in "MNK")
    stages, warps = settings.get("num_stages", 1), settings.get("num_warps", 0)
    width = choice.inputs.dtype().itemsize // 2 or 1
    fits = 0 < width * stages * (m + n) * k <= MOST_TILE_ELEMENTS
    fits = fits and max(m, n) <= MOST_TILE_SIDE
    return (m * n, k, warps, -stages) if fits else ()


def compile(
    model: Callable[..., Any],
    *,
    autotune: bool = False,
    options: Mapping[str, Any] | None = None,
) -> Any:
    """A model or a function, compiled whole and for fixed shapes, so that only Triton kernels run.

    A model from transformers needs `attn_implementation="eager"`. Each product gets one fixed tile,
    unless `autotune` has Inductor time them all: that compiles and replays more slowly, but runs
    faster on the GPU. `options` are further settings of Inductor's.
    """
    settings = ONLY_TRITON | dict(options or {})
    if autotune:
        return torch.compile(model, fullgraph=True, dynamic=False, options=settings)

    def backend(graph: Any, example_inputs: list[Any]) -> Any:
        from torch._inductor.compile_fx import compile_fx

        # The setting keeps Inductor's caches apart. It is read only once, so the handler is set too.
        patches = settings | {"inductor_choices_class": LargeTiles}
        with V.set_choices_handler(LargeTiles()):
            return compile_fx(graph, example_inputs, config_patches=patches)

    return torch.compile(model, fullgraph=True, dynamic=False, backend=backend)
