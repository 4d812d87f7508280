"""Unchanged Triton kernels on CPU tensors, with a GPU's bits.

    import ptxmath.triton
    ptxmath.triton.install("sm_90a")
    kernel[grid](x, y)

It needs `pip install 'ptxmath[triton]'`.
"""

try:
    from ._autotune import choices, each_config, pin
except ModuleNotFoundError as error:
    if error.name not in ("torch", "triton"):
        raise
    raise ModuleNotFoundError(
        f"ptxmath.triton needs {error.name}; run `pip install 'ptxmath[triton]'`",
        name=error.name,
    ) from None

from ._choices import Choice, load_choices, save_choices
from ._install import install, installed, uninstall

__all__ = [
    "Choice",
    "choices",
    "each_config",
    "install",
    "installed",
    "load_choices",
    "pin",
    "save_choices",
    "uninstall",
]
