import os
import pickle
import threading
import time
import tracemalloc

import ml_dtypes
import numpy as np
import pytest

import ptxmath

X = np.random.default_rng(1).uniform(-20, 20, (6, 10)).astype(np.float32)


def same(a, b):
    a, b = np.asarray(a), np.asarray(b)
    return (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes())


def one_by_one(function, array):
    return np.array([function(x) for x in array.flat], np.float32).reshape(array.shape)


def test_values_published_from_gpus():
    x = np.array([0xC1238D46, 0xC14B10E0], np.uint32)
    assert list(ptxmath.ex2(x.view(np.float32)).view(np.uint32)) == [
        0x3A5B7D5C,
        0x391E8128,
    ]
    assert same(ptxmath.eval("ex2.approx.f32", x), ptxmath.ex2(x.view(np.float32)))
    assert ptxmath.eval("div.full.f32", 4.6875, 0.9375).view(np.uint32) == 0x40A00001
    assert ptxmath.rsqrt(np.float64(2)).view(np.uint64) == 0x3FE6A09E667F3BCD


@pytest.mark.parametrize(
    ("function", "dtype", "digest"),
    [
        (ptxmath.ex2, np.float16, 0x1631F36756EC9663),
        (ptxmath.ex2, ml_dtypes.bfloat16, 0x9B4E0BA7F28E38D0),
        (ptxmath.tanh, np.float16, 0x68369AE20F7B5105),
        (ptxmath.tanh, ml_dtypes.bfloat16, 0x740EFB1DDAEFF19D),
    ],
)
def test_16_bit_floats_match_ptxv_on_a_gb300(function, dtype, digest):
    results = function(np.arange(65536, dtype=np.uint16).view(dtype))
    assert results.dtype == dtype
    fnv = 0xCBF29CE484222325
    for byte in results.view(np.uint16).astype("<u4").tobytes():
        fnv = (fnv ^ byte) * 0x100000001B3 % 2**64
    assert fnv == digest


def test_ftz_and_arch_choose_the_instruction():
    assert ptxmath.ex2(-140) == 2.0**-140 and ptxmath.ex2(-140, ftz=True) == 0
    assert ptxmath.sin(100.0, arch="sm_61") != ptxmath.sin(100.0, arch=(9, 0))
    assert ptxmath.sin(100.0, arch="sm_61") == ptxmath.sin(100.0, arch=[6, 1])


def test_scalars_stay_scalars():
    for x in (
        3,
        3.0,
        np.float32(3),
        np.float16(3),
        np.int8(3),
        np.array(3, np.float32),
    ):
        assert type(ptxmath.sqrt(x)) is np.float32 and ptxmath.sqrt(x) == ptxmath.sqrt(
            3
        )
    assert same(ptxmath.ex2([[1, 2.0]]), np.float32([[2, 4]]))
    # Rounded once: by way of float64 this would tie, and go down.
    assert ptxmath.eval("abs.f32", 2**60 + 2**36 + 1) == 2.0**60 + 2.0**37


LAYOUTS = {
    "transposed": X.T,
    "strided": X[::-2, 1::3],
    "big-endian": X.astype(">f4"),
    "misaligned": np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1),
    "broadcast": np.broadcast_to(X[0], (2, 10)),
    "empty": X[:0],
    "field": np.rec.fromarrays([X, X.astype(np.int8)])["f0"],
}


@pytest.mark.parametrize("x", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout_gives_the_same_values(x):
    assert same(ptxmath.tanh(x), one_by_one(ptxmath.tanh, x))


def test_operands_broadcast():
    column = X[:, :1]
    assert same(ptxmath.eval("fma.rn.f32", column, 2, X[0]), 2 * column + X[0])
    assert same(ptxmath.eval("add.f32", X.T, column.T), X.T + column.T)
    with pytest.raises(ValueError, match="broadcast"):
        ptxmath.eval("add.f32", X, X.T)


def test_out_takes_any_layout_and_may_overlap():
    expected = ptxmath.cos(X)
    for out in (
        np.empty_like(X),
        np.empty((10, 12), "f4").T[::2],
        np.empty((6, 10), ">f4"),
    ):
        assert ptxmath.cos(X, out=out) is out and np.array_equal(out, expected)
    x = X.flatten()
    ptxmath.cos(x[:-1], out=x[1:])
    assert same(x[1:], expected.flatten()[:-1])
    assert same(ptxmath.ex2(1, out=np.empty(3, "f4")), np.float32([2, 2, 2]))


def test_pairs_are_neighbours_or_packed():
    halves = X.astype(np.float16)
    assert same(ptxmath.eval("tanh.approx.f16x2", halves), ptxmath.tanh(halves))
    packed = ptxmath.eval("add.f16x2", halves.view(np.uint32), 1)
    assert same(packed, (halves + np.float16(1)).view(np.uint32))

    fp8 = X.astype(ml_dtypes.float8_e4m3fn)
    assert same(ptxmath.eval("cvt.rn.f16x2.e4m3x2", fp8), fp8.astype(np.float16))
    out = np.empty_like(fp8)
    ptxmath.eval("cvt.rn.satfinite.e4m3x2.f32", X[:, 1::2], X[:, ::2], out=out)
    assert same(out, fp8)
    assert same(ptxmath.rcp(fp8), ptxmath.rcp(fp8.astype(np.float32)))


def test_a_python_number_fills_both_halves_of_an_integer_pair():
    assert same(ptxmath.eval("add.u16x2", np.uint16([1, 5]), 1), np.uint16([2, 6]))
    assert same(ptxmath.eval("add.s16x2", np.int16([1, 5]), -2), np.int16([-1, 3]))
    assert same(
        ptxmath.eval("add.u16x2", np.uint32([0x50001]), 1), np.uint32([0x60002])
    )


def test_integers_and_carries():
    total, carry = ptxmath.eval("addc.cc.u32", np.array([-1, 5]), 0, True)
    assert same(total, np.uint32([0, 6])) and same(carry, [True, False])
    assert same(ptxmath.eval("not.b64", [2**64 - 1, -2]), np.uint64([0, 1]))
    assert ptxmath.eval("shr.b32", np.float32(1), 23) == 127


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: ptxmath.ex2(X.astype(np.float64)), TypeError, "float64 does not fit"),
        (lambda: ptxmath.ex2(np.float64(1)), TypeError, "float64 does not fit"),
        (lambda: ptxmath.ex2([1.0, np.float64(1)]), TypeError, "float64 does not fit"),
        (lambda: ptxmath.ex2(np.uint32([1])), TypeError, "uint32 does not fit"),
        (lambda: ptxmath.ex2("1"), TypeError, "does not fit"),
        (lambda: ptxmath.ex2(np.ma.masked_less(X, 0)), TypeError, "mask"),
        (lambda: ptxmath.ex2([None]), TypeError, "does not fit"),
        (lambda: ptxmath.rcp(np.float64(1)), TypeError, "needs ftz=True"),
        (lambda: ptxmath.tanh(X, ftz=True), ValueError, "no .ftz form"),
        (lambda: ptxmath.ex2(X, "sm_61"), TypeError, "ftz is True or False"),
        (lambda: ptxmath.ex2(X, 61), TypeError, "ftz is True or False"),
        (lambda: ptxmath.ex2(X, arch=90.0), ValueError, "mean 9.0"),
        (lambda: ptxmath.eval("abs.f16x2", 0x3C003C00), OverflowError, "np.uint32"),
        (lambda: ptxmath.eval("abs.bf16x2", [0x3F803F80]), OverflowError, "np.uint32"),
        (lambda: ptxmath.eval("abs.f16x2", np.uint16([1, 2])), TypeError, "halves"),
        (lambda: ptxmath.eval("add.u16x2", 1, np.int64(1)), TypeError, "halves"),
        (lambda: ptxmath.tanh(X, arch=70), ValueError, "sm_75"),
        (lambda: ptxmath.ex2(X, arch="8.0a"), ValueError, "sm_90a"),
        (lambda: ptxmath.ex2(X, out=np.empty((6, 10))), TypeError, "out is float64"),
        (lambda: ptxmath.ex2(X, out=X[0].copy()), ValueError, "out has shape"),
        (lambda: ptxmath.ex2(1, out=LAYOUTS["broadcast"]), ValueError, "read-only"),
        (lambda: ptxmath.eval("ex2.aprox.f32", X), ValueError, "mean ex2.approx.f32"),
        (lambda: ptxmath.eval("add.f32", X), TypeError, r"takes \(f32, f32\)"),
        (
            lambda: ptxmath.eval("abs.bf16", X.astype("f2")),
            TypeError,
            "float16 does not",
        ),
        (lambda: ptxmath.eval("abs.f16x2", np.ones(3, "f2")), ValueError, "odd"),
        (
            lambda: ptxmath.eval("abs.s32", 2**31),
            OverflowError,
            "2147483648 is outside",
        ),
        (lambda: ptxmath.eval("abs.s32", 1.5), TypeError, "takes integers"),
    ],
)
def test_mistakes_are_ordinary_exceptions(call, error, text):
    with pytest.raises(error, match=text):
        call()


def test_every_instruction_runs_with_its_own_types():
    for instruction in ptxmath.instructions():
        operands = [[[0, 1]] * 3] * len(instruction.operands)
        results = ptxmath.eval(instruction, *operands)
        results = results if isinstance(results, tuple) else (results,)
        assert [len(result) for result in results] == [3] * len(instruction.results)


@pytest.fixture
def large():
    threads = ptxmath.get_num_threads()
    yield np.resize(X, 1_000_003)
    ptxmath.set_num_threads(threads)


def test_threads_change_nothing(large):
    for threads in (1, 5):
        ptxmath.set_num_threads(threads)
        assert same(ptxmath.eval("mul.rn.f32", large, 3), large * np.float32(3))


def test_contiguous_arrays_are_not_copied(large):
    for x in (large, large[3:].reshape(1000, -1).T):
        out = np.empty_like(x)
        tracemalloc.start()
        ptxmath.eval("add.f32", x, 1, out=out)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < x.nbytes / 10


def test_the_gil_is_released(large):
    # Only while the call is under way can Python see one end of `out` written and not the other.
    ptxmath.set_num_threads(1)
    x, caught, deadline = large.astype(np.float64), False, time.monotonic() + 60
    while not caught and time.monotonic() < deadline:
        out = np.zeros_like(x)
        options = {"args": ("div.rz.f64", x, 3), "kwargs": {"out": out}}
        worker = threading.Thread(target=ptxmath.eval, **options)
        worker.start()
        while worker.is_alive():
            caught |= bool(out[0] != 0 and out[-1] == 0)
    assert caught


@pytest.mark.filterwarnings("ignore:.*fork")
def test_works_in_the_child_of_a_fork(large, posix):
    ptxmath.set_num_threads(4)
    square = np.ones((256, 256), np.float16)

    def work():
        return np.append(ptxmath.ex2(large), ptxmath.matmul(square, square))

    expected = work()
    if (child := os.fork()) == 0:
        os._exit(not same(work(), expected))
    assert os.waitpid(child, 0)[1] == 0


def test_instructions_describe_themselves():
    tanh = pickle.loads(pickle.dumps(ptxmath.Instruction("TANH.approx.f32")))
    assert (str(tanh), tanh.operands, tanh.is_approximate) == (
        "tanh.approx.f32",
        ["f32"],
        True,
    )
    assert (tanh.evidence(), tanh.evidence("sm_70")) == ("measured", "unavailable")
