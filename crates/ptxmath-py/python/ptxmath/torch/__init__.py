"""Captures what PyTorch and Triton run on a GPU, for `ptxmath replay`.

`capture` records a block of code, and `compile` leaves a model nothing but Triton kernels.
"""

from ._capture import Recording, capture
from ._compile import compile as compile

# `compile` is left out, so that a star import does not hide the built-in.
__all__ = ["Recording", "capture"]
