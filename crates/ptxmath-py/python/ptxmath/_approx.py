"""The approximate instructions as functions of one array."""

from typing import Any

import numpy as np

from ._arch import ArchLike
from ._arrays import as_array, has_dtype
from ._eval import eval
from ._types import convert, float_type

# What PTX has besides f32: without .ftz, and with it. bf16's ex2 always flushes.
_OTHER_FORMS = {
    ("ex2", "f16"): ("ex2.approx.f16", None),
    ("ex2", "bf16"): ("ex2.approx.ftz.bf16", "ex2.approx.ftz.bf16"),
    ("tanh", "f16"): ("tanh.approx.f16", None),
    ("tanh", "bf16"): ("tanh.approx.bf16", None),
    ("tanh", "f32"): ("tanh.approx.f32", None),
    ("rcp", "f64"): (None, "rcp.approx.ftz.f64"),
    ("rsqrt", "f64"): ("rsqrt.approx.f64", "rsqrt.approx.ftz.f64"),
}


def _apply(name: str, x: Any, ftz: bool, arch: ArchLike | None, out: Any) -> Any:
    if not isinstance(ftz, (bool, np.bool_)):
        raise TypeError(
            f"ftz is True or False, not {ftz!r:.40}; give arch= and out= by name"
        )
    dtype = as_array(x).dtype if has_dtype(x) else np.dtype(np.float32)
    ty = float_type(dtype)
    if ty is None or (name, ty) not in _OTHER_FORMS:
        ty = "f32"
    if dtype.kind == "u" and dtype.itemsize == 4:
        # `eval` would take these for bits. Here they are values, which do not fit.
        convert(x, np.dtype(np.float32))
    forms = _OTHER_FORMS.get((name, ty))
    instruction = f"{name}.approx{'.ftz' if ftz else ''}.f32"
    if forms is not None:
        form = forms[bool(ftz)]
        if form is None and ftz:
            raise ValueError(f"{name}.approx.{ty} has no .ftz form")
        if form is None:
            raise TypeError(f"{name} of {dtype} needs ftz=True, or a float32 array")
        instruction = form
    return eval(instruction, x, arch=arch, out=out)


def rcp(
    x: Any, ftz: bool = False, arch: ArchLike | None = None, out: Any = None
) -> Any:
    """1 / x, as `rcp.approx.f32` computes it.

    float64 with `ftz` gives `rcp.approx.ftz.f64`. `ftz` flushes subnormals to zero.
    `x`, `arch` and `out` are as for `eval`.
    """
    return _apply("rcp", x, ftz, arch, out)


def sqrt(
    x: Any, ftz: bool = False, arch: ArchLike | None = None, out: Any = None
) -> Any:
    """The square root, as `sqrt.approx.f32` computes it.

    `ftz` flushes subnormals to zero. `x`, `arch` and `out` are as for `eval`.
    """
    return _apply("sqrt", x, ftz, arch, out)


def rsqrt(
    x: Any, ftz: bool = False, arch: ArchLike | None = None, out: Any = None
) -> Any:
    """1 / sqrt(x), as `rsqrt.approx.f32` computes it.

    float64 gives `rsqrt.approx.f64`. `ftz` flushes subnormals to zero. `x`, `arch` and
    `out` are as for `eval`.
    """
    return _apply("rsqrt", x, ftz, arch, out)


def sin(
    x: Any, ftz: bool = False, arch: ArchLike | None = None, out: Any = None
) -> Any:
    """The sine of radians, as `sin.approx.f32` computes it.

    `ftz` flushes subnormals to zero. `x`, `arch` and `out` are as for `eval`.
    """
    return _apply("sin", x, ftz, arch, out)


def cos(
    x: Any, ftz: bool = False, arch: ArchLike | None = None, out: Any = None
) -> Any:
    """The cosine of radians, as `cos.approx.f32` computes it.

    `ftz` flushes subnormals to zero. `x`, `arch` and `out` are as for `eval`.
    """
    return _apply("cos", x, ftz, arch, out)


def lg2(
    x: Any, ftz: bool = False, arch: ArchLike | None = None, out: Any = None
) -> Any:
    """The base-2 logarithm, as `lg2.approx.f32` computes it.

    `ftz` flushes subnormals to zero. `x`, `arch` and `out` are as for `eval`.
    """
    return _apply("lg2", x, ftz, arch, out)


def ex2(
    x: Any, ftz: bool = False, arch: ArchLike | None = None, out: Any = None
) -> Any:
    """2 ** x, as `ex2.approx.f32` computes it.

    float16 and bfloat16 give their own instructions, of which the second always
    flushes. `ftz` flushes subnormals to zero. `x`, `arch` and `out` are as for `eval`.
    """
    return _apply("ex2", x, ftz, arch, out)


def tanh(
    x: Any, ftz: bool = False, arch: ArchLike | None = None, out: Any = None
) -> Any:
    """The hyperbolic tangent, as `tanh.approx.f32` computes it.

    float16 and bfloat16 give their own instructions. PTX has no `ftz` form. `x`, `arch`
    and `out` are as for `eval`.
    """
    return _apply("tanh", x, ftz, arch, out)
