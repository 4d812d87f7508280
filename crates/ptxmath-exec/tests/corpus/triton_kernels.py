"""Kernels of the kinds that inference runs, as their authors write them in Triton."""

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def softmax(out, x, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + columns
    row = tl.load(x + at, mask=columns < width, other=-float("inf"))
    weights = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + at, weights / tl.sum(weights, axis=0), mask=columns < width)


@triton.jit
def layer_norm(out, x, weight, bias, width, eps, BLOCK: tl.constexpr):
    """Three passes over a row that is wider than the block."""
    x += tl.program_id(0) * width
    out += tl.program_id(0) * width
    total = tl.zeros([BLOCK], tl.float32)
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        total += tl.load(x + columns, mask=columns < width, other=0.0)
    mean = tl.sum(total, axis=0) / width
    squares = tl.zeros([BLOCK], tl.float32)
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        inside = columns < width
        centred = tl.where(inside, tl.load(x + columns, mask=inside, other=0.0) - mean, 0.0)
        squares += centred * centred
    scale = 1 / tl.sqrt(tl.sum(squares, axis=0) / width + eps)
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        inside = columns < width
        normal = (tl.load(x + columns, mask=inside) - mean) * scale
        y = normal * tl.load(weight + columns, mask=inside) + tl.load(bias + columns, mask=inside)
        tl.store(out + columns, y, mask=inside)


@triton.jit
def rms_norm(out, x, weight, width, eps, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    at = tl.program_id(0) * width + columns
    row = tl.load(x + at, mask=inside, other=0.0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(row * row, axis=0) / width + eps)
    tl.store(out + at, row * scale * tl.load(weight + columns, mask=inside), mask=inside)


@triton.jit
def centre_33(out, x):
    """Divides by a constant for which the GPU's reciprocal is not the nearest float."""
    columns = tl.arange(0, 64)
    at = tl.program_id(0) * 33 + columns
    row = tl.load(x + at, mask=columns < 33, other=0.0)
    tl.store(out + at, (row - tl.sum(row, axis=0) / 33) / 33, mask=columns < 33)


@triton.jit
def gelu(out, x, count, TANH: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + at, mask=at < count).to(tl.float32)
    if TANH:
        gate = libdevice.tanh(0.7978845608 * (v + 0.044715 * v * v * v))
    else:
        gate = tl.erf(v * 0.7071067812)
    tl.store(out + at, 0.5 * v * (1 + gate), mask=at < count)


@triton.jit
def swiglu(out, gate, up, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    g = tl.load(gate + at, mask=at < count).to(tl.float32)
    activated = (g * tl.sigmoid(g)).to(out.dtype.element_ty)
    tl.store(out + at, activated * tl.load(up + at, mask=at < count), mask=at < count)


@triton.jit
def rotary(x, HEADS: tl.constexpr, HALF: tl.constexpr):
    """In place, with angles large enough for the slow argument reduction."""
    pairs = tl.arange(0, HALF)
    angle = (tl.program_id(0) * 4099) * libdevice.pow(10000.0, -pairs.to(tl.float32) / HALF)
    cos, sin = tl.cos(angle)[None, :], tl.sin(angle)[None, :]
    at = x + (tl.program_id(0) * HEADS + tl.arange(0, HEADS)[:, None]) * 2 * HALF + pairs[None, :]
    first, second = tl.load(at), tl.load(at + HALF)
    tl.store(at, first * cos - second * sin)
    tl.store(at + HALF, second * cos + first * sin)


@triton.jit
def philox_sample(token, noise, logits, width, seed, temperature, BLOCK: tl.constexpr):
    """Gumbel-max sampling, and normal deviates from the same generator."""
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    at = tl.program_id(0) * width + columns
    gumbel = -tl.log(-tl.log(tl.rand(seed, at)))
    score = tl.load(logits + at, mask=inside, other=-float("inf")) / temperature + gumbel
    tl.store(token + tl.program_id(0), tl.argmax(score, axis=0))
    tl.store(noise + at, tl.randn(seed + 1, at), mask=inside)


@triton.jit
def cross_entropy(loss, logits, width, BLOCK: tl.constexpr):
    """An online log-sum-exp."""
    logits += tl.program_id(0) * width
    top = -float("inf")
    total = 0.0
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        part = tl.load(logits + columns, mask=columns < width, other=-float("inf"))
        new_top = tl.maximum(top, tl.max(part, axis=0))
        total = total * tl.exp(top - new_top) + tl.sum(tl.exp(part - new_top), axis=0)
        top = new_top
    tl.store(loss + tl.program_id(0), top + tl.log(total) - tl.load(logits + tl.program_id(0)))


@triton.jit
def top_p(out, x, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.cumsum(tl.exp(tl.sort(tl.load(x + at), descending=True)), axis=0))


@triton.jit
def quantize_fp8(out, scales, x, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    row = tl.load(x + at).to(tl.float32)
    scale = tl.max(tl.abs(row), axis=0) / 448.0
    tl.store(scales + tl.program_id(0), scale)
    tl.store(out + at, (row / scale).to(tl.float8e4nv))


@triton.jit
def transpose(out, x, side, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    tile = tl.load(x + rows[:, None] * side + columns[None, :])
    tl.store(out + columns[:, None] * side + rows[None, :], tl.trans(tile))


@triton.jit
def adam(weight, mean, variance, gradient, count, rate, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < count
    g = tl.load(gradient + at, mask=inside)
    m = 0.9 * tl.load(mean + at, mask=inside) + 0.1 * g
    tl.store(mean + at, m, mask=inside)
    v = 0.999 * tl.abs(tl.load(variance + at, mask=inside)) + 0.001 * g * g
    tl.store(variance + at, v, mask=inside)
    step = rate * (m / 0.19) / (tl.sqrt(v / 0.002) + 1e-8)
    tl.store(weight + at, tl.load(weight + at, mask=inside) * 0.9999 - step, mask=inside)


# name: (kernel, types of its run-time parameters, constants). A trailing `:16` promises a
# multiple of 16, as Triton's launcher does when it sees one.
VARIANTS = {
    "softmax": (softmax, "*fp32:16 *fp32:16 i32", {"BLOCK": 1024}),
    "softmax_f16": (softmax, "*fp16:16 *fp32:16 i32:16", {"BLOCK": 2048}),
    "layer_norm": (layer_norm, "*fp32:16 " * 4 + "i32 fp32", {"BLOCK": 512}),
    "rms_norm": (rms_norm, "*fp32:16 " * 3 + "i32 fp32", {"BLOCK": 1024}),
    "rms_norm_bf16": (rms_norm, "*bf16:16 " * 3 + "i32:16 fp32", {"BLOCK": 4096}),
    "centre_33": (centre_33, "*fp32:16 *fp32:16", {}),
    "gelu_erf": (gelu, "*fp32:16 *fp32:16 i32", {"TANH": False, "BLOCK": 1024}),
    "gelu_tanh_f16": (gelu, "*fp16:16 *fp16:16 i32:16", {"TANH": True, "BLOCK": 1024}),
    "swiglu_bf16": (swiglu, "*bf16:16 " * 3 + "i32:16", {"BLOCK": 1024}),
    "rotary": (rotary, "*fp32:16", {"HEADS": 8, "HALF": 64}),
    "philox_sample": (philox_sample, "*i32:16 *fp32:16 *fp32:16 i32 i32 fp32", {"BLOCK": 1024}),
    "cross_entropy": (cross_entropy, "*fp32:16 *fp32:16 i32", {"BLOCK": 512}),
    "top_p": (top_p, "*fp32:16 *fp32:16", {"BLOCK": 512}),
    "quantize_fp8": (quantize_fp8, "*fp8e4nv:16 *fp32:16 *bf16:16", {"BLOCK": 512}),
    "transpose_f16": (transpose, "*fp16:16 *fp16:16 i32:16", {"BLOCK": 64}),
    "transpose_f32": (transpose, "*fp32:16 *fp32:16 i32:16", {"BLOCK": 32}),
    "adam": (adam, "*fp32:16 " * 4 + "i32 fp32", {"BLOCK": 512}),
}
