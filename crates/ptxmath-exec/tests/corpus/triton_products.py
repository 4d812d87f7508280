"""Matrix products and attention in Triton, and how each is launched."""

import triton
import triton.language as tl
from cases import Descriptor, Launch, Tensor


@triton.jit
def matmul(
    c, a, b, M, N, K, a_row, a_column, b_row, b_column,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
    SUMS: tl.constexpr = tl.float32, PRECISION: tl.constexpr = None,
):  # fmt: skip
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    sums = tl.zeros([BM, BN], SUMS)
    for start in range(0, K, BK):
        across, down = start + tl.arange(0, BK)[None, :], start + tl.arange(0, BK)[:, None]
        x = tl.load(a + rows * a_row + across * a_column, (rows < M) & (across < K), other=0.0)
        y = tl.load(b + down * b_row + columns * b_column, (down < K) & (columns < N), other=0.0)
        sums = tl.dot(x, y, sums, input_precision=PRECISION, out_dtype=SUMS)
    tl.store(c + rows * N + columns, sums, (rows < M) & (columns < N))


@triton.jit
def matmul_tma(c, a, b, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """B is stored transposed."""
    row, column = tl.program_id(0) * BM, tl.program_id(1) * BN
    sums = tl.zeros([BM, BN], tl.float32)
    for step in range(tl.cdiv(K, BK)):
        sums = tl.dot(a.load([row, step * BK]), b.load([column, step * BK]).T, sums)
    c.store([row, column], sums.to(c.dtype))


@triton.jit
def matmul_own_descriptors(
    c, a, b, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, WS: tl.constexpr
):
    """Persistent. It adds to C unless its warps are specialised."""
    a = tl.make_tensor_descriptor(a, [M, K], [K, 1], [BM, BK])
    b = tl.make_tensor_descriptor(b, [K, N], [N, 1], [BK, BN])
    c = tl.make_tensor_descriptor(c, [M, N], [N, 1], [BM, BN])
    across = tl.cdiv(N, BN)
    tiles = tl.cdiv(M, BM) * across
    for tile in tl.range(tl.program_id(0), tiles, tl.num_programs(0), warp_specialize=WS):
        row, column = tile // across * BM, tile % across * BN
        sums = tl.zeros([BM, BN], tl.float32)
        for start in range(0, K, BK):
            sums = tl.dot(a.load([row, start]), b.load([start, column]), sums)
        if WS:
            c.store([row, column], sums)
        else:
            c.atomic_add([row, column], sums)


@triton.jit
def rows_of(x, first, LENGTH: tl.constexpr, COUNT: tl.constexpr, D: tl.constexpr):
    rows = tl.program_id(1) * LENGTH + first + tl.arange(0, COUNT)
    return x + rows[:, None] * D + tl.arange(0, D)[None, :]


@triton.jit
def causal_scores(q, k, first_query, first_key, scale):
    queries, keys = first_query + tl.arange(0, q.shape[0]), first_key + tl.arange(0, k.shape[0])
    return tl.where(queries[:, None] >= keys[None, :], tl.dot(q, k.T) * scale, -float("inf"))


@triton.jit
def attention(out, lse, q, k, v, scale, L: tl.constexpr, D: tl.constexpr, B: tl.constexpr):
    """Causal, with an online softmax in base 2."""
    first = tl.program_id(0) * B
    query = tl.load(rows_of(q, first, L, B, D))
    top, total = tl.full([B], -float("inf"), tl.float32), tl.zeros([B], tl.float32)
    sums = tl.zeros([B, D], tl.float32)
    for start in range(0, first + B, B):
        scores = causal_scores(query, tl.load(rows_of(k, start, L, B, D)), first, start, scale)
        new_top = tl.maximum(top, tl.max(scores, 1))
        weights, fade = tl.exp2(scores - new_top[:, None]), tl.exp2(top - new_top)
        values = tl.load(rows_of(v, start, L, B, D))
        sums = tl.dot(weights.to(values.dtype), values, sums * fade[:, None])
        top, total = new_top, total * fade + tl.sum(weights, 1)
    tl.store(rows_of(out, first, L, B, D), sums / total[:, None])
    tl.store(lse + tl.program_id(1) * L + first + tl.arange(0, B), top + tl.log2(total))


@triton.jit
def score_gradients(
    out, lse, d_out, q, keys, values, first_query, first_key, scale,
    L: tl.constexpr, D: tl.constexpr, B: tl.constexpr,
):  # fmt: skip
    queries = tl.load(rows_of(q, first_query, L, B, D))
    upstream = tl.load(rows_of(d_out, first_query, L, B, D))
    shift = tl.load(lse + tl.program_id(1) * L + first_query + tl.arange(0, B))
    weights = tl.exp2(causal_scores(queries, keys, first_query, first_key, scale) - shift[:, None])
    mean = tl.sum(upstream.to(tl.float32) * tl.load(rows_of(out, first_query, L, B, D)), 1)
    d_scores = weights * (tl.dot(upstream, values.T) - mean[:, None]) * (scale * 0.6931471806)
    return queries, upstream, weights.to(keys.dtype), d_scores.to(keys.dtype)


@triton.jit
def attention_backward(
    dq, dk, dv, d_out, out, lse, q, k, v, scale, L: tl.constexpr, D: tl.constexpr, B: tl.constexpr
):
    own = tl.program_id(0) * B
    keys, values = tl.load(rows_of(k, own, L, B, D)), tl.load(rows_of(v, own, L, B, D))
    d_keys, d_values = tl.zeros([B, D], tl.float32), tl.zeros([B, D], tl.float32)
    for start in range(own, L, B):
        queries, upstream, weights, d_scores = score_gradients(
            out, lse, d_out, q, keys, values, start, own, scale, L, D, B
        )
        d_values = tl.dot(weights.T, upstream, d_values)
        d_keys = tl.dot(d_scores.T, queries, d_keys)
    tl.store(rows_of(dk, own, L, B, D), d_keys)
    tl.store(rows_of(dv, own, L, B, D), d_values)
    d_queries = tl.zeros([B, D], tl.float32)
    for start in range(0, own + B, B):
        keys, values = tl.load(rows_of(k, start, L, B, D)), tl.load(rows_of(v, start, L, B, D))
        gradients = score_gradients(out, lse, d_out, q, keys, values, own, start, scale, L, D, B)
        d_queries = tl.dot(gradients[3], keys, d_queries)
    tl.store(rows_of(dq, own, L, B, D), d_queries)


@triton.jit
def print_row(out, x):
    at = tl.program_id(0) * 32 + tl.arange(0, 32)
    tl.device_print("x", tl.load(x + at))
    tl.store(out + at, at)


def tiled(shape, tile):
    grid = [triton.cdiv(size, side) for size, side in zip(shape[:2], tile[:2], strict=True)]
    return grid, dict(zip(["BM", "BN", "BK"], tile, strict=True))


def product(types, layouts, shape, tile, **settings):
    """In `layouts`, `t` is for a factor that is stored transposed."""
    (m, n, k), (of_c, of_a, of_b), (grid, sides) = shape, types.split(), tiled(shape, tile)
    tensors = [Tensor(of_c, m, n, fill="out"), Tensor(of_a, m, k), Tensor(of_b, k, n)]
    strides = [
        *((1, m) if layouts[0] == "t" else (k, 1)),
        *((1, k) if layouts[1] == "t" else (n, 1)),
    ]
    return [Launch(matmul, grid, [*tensors, *shape, *strides], sides | settings)]


def through_tma(dtype, shape, tile, **settings):
    (m, n, k), (bm, bn, bk), (grid, sides) = shape, tile, tiled(shape, tile)
    c = Descriptor(Tensor("fp16", m, n, fill="out"), bm, bn)
    a, b = Descriptor(Tensor(dtype, m, k), bm, bk), Descriptor(Tensor(dtype, n, k), bn, bk)
    return [Launch(matmul_tma, grid, [c, a, b, k], sides | settings)]


def with_own_descriptors(shape, tile, **settings):
    m, n, k = shape
    tensors = [Tensor("fp32", m, n), Tensor("bf16", m, k), Tensor("bf16", k, n)]
    return [
        Launch(matmul_own_descriptors, [3], [*tensors, *shape], tiled(shape, tile)[1] | settings)
    ]


def attend(dtype, length, width, block, **settings):
    q, k, v, d_out = (Tensor(dtype, 2, length, width) for _ in range(4))
    out, dq, dk, dv = (Tensor(dtype, 2, length, width, fill="out") for _ in range(4))
    forward = [out, Tensor("fp32", 2, length, fill="out"), q, k, v, 0.05]
    grid, settings = [length // block, 2], {"L": length, "D": width, "B": block} | settings
    return [
        Launch(attention, grid, forward, settings),
        Launch(attention_backward, grid, [dq, dk, dv, d_out, *forward], settings),
    ]


EVEN, RAGGED = (256, 192, 320), (131, 77, 203)
CASES = {
    "f16_nn": product("fp16 fp16 fp16", "nn", EVEN, (128, 64, 64), num_stages=4),
    "f16_tt": product("fp32 fp16 fp16", "tt", EVEN, (64, 64, 32), num_stages=2),
    "f16_sums": product("fp16 fp16 fp16", "nt", EVEN, (64, 64, 16), SUMS=tl.float16),
    "f16_ragged": product("fp32 fp16 fp16", "nn", RAGGED, (64, 32, 32), num_stages=1),
    "f16_small": product("fp32 fp16 fp16", "tn", (48, 80, 96), (16, 32, 32), num_warps=2),
    "bf16_nt": product("bf16 bf16 bf16", "nt", EVEN, (128, 128, 64), num_warps=8),
    "bf16_tn": product("fp32 bf16 bf16", "tn", (144, 80, 208), (64, 64, 64), num_stages=5),
    "bf16_one_warp": product("fp32 bf16 bf16", "nt", RAGGED, (32, 16, 16), num_warps=1),
    "tf32": product("fp32 fp32 fp32", "nt", EVEN, (64, 64, 32)),
    "tf32x3": product("fp32 fp32 fp32", "nn", RAGGED, (32, 32, 16), PRECISION="tf32x3"),
    "f32": product("fp32 fp32 fp32", "nn", RAGGED, (32, 32, 16), PRECISION="ieee"),
    "f64": product("fp64 fp64 fp64", "nn", (64, 48, 80), (32, 16, 16), SUMS=tl.float64),
    "e4m3": product("fp32 fp8e4nv fp8e4nv", "nt", EVEN, (64, 64, 64)),
    "e5m2_e4m3": product("fp32 fp8e5 fp8e4nv", "nn", EVEN, (32, 32, 32)),
    "s8": product("i32 i8 i8", "nt", EVEN, (64, 64, 64), SUMS=tl.int32),
    "for_ampere": product("fp16 fp16 fp16", "nn", EVEN, (64, 64, 32), capability=80),
    "two_blocks": product("fp16 fp16 fp16", "nn", EVEN, (256, 64, 64), num_ctas=2),
    "tma": through_tma("fp16", (200, 136, 328), (64, 64, 64)),
    "tma_e4m3": through_tma("fp8e4nv", EVEN, (64, 32, 32), num_stages=2),
    "tma_two_blocks": through_tma("bf16", EVEN, (128, 128, 64), num_ctas=2),
    "tma_specialised": with_own_descriptors((384, 256, 512), (128, 64, 64), WS=True),
    "tma_own_descriptors": with_own_descriptors((200, 144, 176), (64, 64, 32), WS=False),
    "attention_f16": attend("fp16", 256, 64, 64),
    "attention_bf16": attend("bf16", 96, 32, 32, num_warps=2, num_stages=2),
    "print": [
        Launch(
            print_row, [2], [Tensor("i32", 64, fill="out"), Tensor("fp32", 64)], {"num_warps": 1}
        )
    ],
}
