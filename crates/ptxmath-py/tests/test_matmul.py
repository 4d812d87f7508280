import tracemalloc

import ml_dtypes
import numpy as np
import pytest

import ptxmath

BF16 = ml_dtypes.bfloat16
TF32 = "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"


def whole_numbers(*shape, dtype=BF16):
    """Their products have no rounding, so NumPy's are the right ones."""
    return np.random.default_rng(len(shape)).integers(0, 5, shape).astype(dtype)


def exact(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def test_the_architecture_and_the_instruction_choose_the_bits():
    a, b = np.array([1] + [2**-25] * 4, BF16), np.ones(5, BF16)
    assert ptxmath.matmul(a, b) == 1 + 2**-23
    assert ptxmath.matmul(a, b, arch="sm_80") == 1
    assert ptxmath.matmul([1 + 2**-11], [3], instruction=TF32) == 3
    a, b = np.array([256, 2**-9], "float8_e4m3fn"), np.ones(2, "float8_e4m3fn")
    assert ptxmath.matmul(a, b) == 256
    mma = "mma.m16n8k32.f32.e4m3.e4m3.f32"
    assert ptxmath.matmul(a, b, instruction=mma) == 256 + 2**-9


@pytest.mark.parametrize(
    "of_a, of_b, of_c, of_d",
    [
        ("float16", "float16", None, "float32"),
        (">f2", "float16", "float16", "float16"),
        ("float8_e4m3fn", "float8_e5m2", None, "float32"),
        ("int8", "uint8", None, "int32"),
        ("int4", "uint4", "int32", "int32"),
        ("float64", "float64", None, "float64"),
    ],
)
def test_dtypes_choose_the_instruction(of_a, of_b, of_c, of_d):
    a, b = whole_numbers(3, 40, dtype=of_a), whole_numbers(40, 5, dtype=of_b)
    d = ptxmath.matmul(a, b, of_c and np.zeros(5, of_c))
    assert d.dtype == of_d and np.array_equal(d, exact(a, b))


@pytest.mark.parametrize(
    "of_a, of_b",
    [
        ((7,), (7,)),
        ((7,), (2, 7, 3)),
        ((2, 3, 7), (7,)),
        ((2, 3, 7), (7, 4)),
        ((2, 1, 3, 7), (5, 7, 4)),
        ((0, 7), (7, 3)),
        ((3, 0), (0, 2)),
        ((0, 3, 7), (7, 2)),
    ],
)
def test_shapes_are_those_of_numpy(of_a, of_b):
    a, b = whole_numbers(*of_a), whole_numbers(*of_b)
    want = exact(a, b)
    whole = whole_numbers(*want.shape, dtype=np.float32)
    row = whole_numbers(*want.shape[-1:], dtype=np.float32)
    for c in (2, whole, row):
        got = ptxmath.matmul(a, b, c)
        assert got.shape == want.shape and np.array_equal(got, want + c)


def test_strides_and_threads_change_no_bit():
    x = np.random.default_rng(0).standard_normal((6, 200, 200)).astype(BF16)
    threads = ptxmath.get_num_threads()
    for a, b in [(x.swapaxes(1, 2), x[0].T), (x[::2, ::-1, ::2], x[:3, 100:, ::-3])]:
        pairs = zip(a, np.broadcast_to(b, (len(a), *b.shape[-2:])), strict=True)
        want = np.stack([ptxmath.matmul(p.copy(), q.copy()) for p, q in pairs])
        try:
            for count in (1, 4):
                ptxmath.set_num_threads(count)
                assert ptxmath.matmul(a, b).tobytes() == want.tobytes()
        finally:
            ptxmath.set_num_threads(threads)


@pytest.mark.parametrize(
    "of_a, of_b",
    [((10**5, 1, 2), (2, 1)), ((10**7, 0, 2), (2, 1)), ((2,), (200, 2, 900))],
)
def test_a_batch_takes_no_memory_beyond_its_result(of_a, of_b):
    a, b = whole_numbers(*of_a), whole_numbers(*of_b)
    want = exact(a, b)
    row = whole_numbers(want.shape[-1], dtype=np.float32)
    c = np.broadcast_to(row[::-1], want.shape)
    tracemalloc.start()
    try:
        got = ptxmath.matmul(a, b, c)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < got.nbytes + 100_000 and np.array_equal(got, want + c)


def test_split_k_adds_the_slices_and_then_c():
    a, b = np.random.default_rng(0).standard_normal((2, 96, 96)).astype(BF16)
    c = np.float32(0.1)
    parts = [ptxmath.matmul(a[:, k : k + 32], b[k : k + 32]) for k in (0, 32, 64)]
    got = ptxmath.matmul(a, b, c, split_k_depth=32)
    assert np.array_equal(got, sum(parts) + c)
    assert not np.array_equal(got, ptxmath.matmul(a, b, c))


def test_bits_and_sparse_matrices():
    a, b = np.array([True, True, False]), np.array([True, False, True])
    assert ptxmath.matmul(a, b, instruction="mma.m8n8k128.s32.b1.b1.s32.xor.popc") == 2
    sparse = "mma.sp.m16n8k32.f32.f16.f16.f32"
    assert ptxmath.matmul([1, 0, 0, 2], [3, np.inf, 5, 6], instruction=sparse) == 15
    with pytest.raises(ValueError, match="not sparse enough"):
        ptxmath.matmul([1, 1, 1, 0], [1, 1, 1, 1], instruction=sparse)


def test_errors_name_the_cause():
    x, single = whole_numbers(2, 2), np.ones((2, 2), np.float32)
    fp8 = x.astype("float8_e4m3fn")
    for operands, options, cause in [
        ((x, whole_numbers(3, 2)), {}, r"a has shape \(2, 2\) and b \(3, 2\)"),
        ((whole_numbers(2, 2, 2), whole_numbers(3, 2, 2)), {}, "do not broadcast"),
        ((x, x, np.ones(3, np.float32)), {}, r"c has shape \(3,\)"),
        ((x[0, 0], x), {}, "at least one axis"),
        ((single, single), {}, "name a tf32 instruction"),
        ((fp8, fp8), {"arch": "sm_80"}, "sm_80 has no tensor-core instruction"),
        ((x, x), {"arch": "sm_120"}, "no rule for tensor cores on sm_120"),
        ((x, x), {"instruction": "add.f32"}, "not a tensor-core instruction"),
        ((x, x), {"split_k_depth": 8}, "multiple of the instruction's K"),
        ((np.ones((2, 2)), x), {"instruction": TF32}, "a must be tf32"),
        ((np.ones((2, 2), np.int64), x), {}, "a is int64"),
        (([1], [1]), {}, "lists have no dtype"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            ptxmath.matmul(*operands, **options)
