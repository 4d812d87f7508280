import pickle
import struct

import numpy as np
import pytest

import ptxmath


def test_arrays_are_updated_in_place(module):
    x = np.float32([1, 2, 3])
    for factor in (2, 2.0, np.float32(2), np.float16(2), struct.pack("f", 2)):
        out = np.zeros_like(x)
        module.launch("scale", 1, (3, 1), [out, x, factor])
        assert list(out) == [2, 4, 6]


def test_views_of_one_array_share_memory(module):
    x = np.float32([1, 2, 3, 4])
    module.launch("scale", 1, 3, [x[1:], x, 10])
    assert list(x) == [1, 10, 20, 30]


def test_a_transposed_array_is_its_memory(module):
    x = np.float32([[1, 2], [3, 4]])
    with pytest.warns(UserWarning, match="memory order"):
        module.launch("scale", 1, 2, [x.T, x.T, 10])
    assert x.tolist() == [[10, 20], [3, 4]]


def test_a_struct_holds_an_address(module):
    out = np.zeros(2, np.int32)
    module.launch(
        "unpack", 1, 1, [ptxmath.Struct(np.int16(-7), ptxmath.Struct(out[1:]))]
    )
    assert list(out) == [0, -7]


def test_a_variable_lives_in_an_array(module):
    counter = np.uint32([100])
    module.launch("count", (2, 3), 4, [], variables={"counter": counter})
    assert counter[0] == 124


def test_a_read_only_array_sets_a_constant():
    module = ptxmath.Module(""".version 8.0 .target sm_75 .address_size 64
    .const .u32 value;
    .entry get(.param .u64 out) {
        .reg .u32 x; .reg .u64 a;
        ld.const.u32 x, [value]; ld.param.u64 a, [out]; st.global.u32 [a], x;
    }""")
    out, value = np.zeros(1, np.uint32), np.frombuffer(b"\7\0\0\0", np.uint32)
    module.launch("get", 1, 1, [out], variables={"value": value})
    assert out[0] == 7


def test_call_broadcasts_and_fuses_as_ptxas_does(ptx):
    a = np.random.default_rng(1).random((50, 1), np.float32)
    x = a.T
    fused = pickle.loads(pickle.dumps(ptxmath.Module(ptx))).call("axpy", a, x, -0.25)
    apart = ptxmath.Module(ptx, fmad=False).call("axpy", a, x, -0.25)
    assert np.array_equal(fused, ptxmath.eval("fma.rn.f32", a, x, -0.25))
    assert np.array_equal(apart, a * x - np.float32(0.25))
    assert not np.array_equal(fused, apart)
    assert ptxmath.Module(ptx).call("axpy", a[:0], 1, 1).shape == (0, 1)


HALF_TWICE = """
.version 8.0 .target sm_75 .address_size 64
.visible .func (.param .b32 y) twice(.param .b32 x) {
    .reg .b16 h; .reg .b32 r;
    ld.param.u16 h, [x];
    add.f16 h, h, h;
    cvt.u32.u16 r, h;
    st.param.b32 [y], r;
    ret;
}"""


def test_call_takes_and_gives_halves_that_travel_in_32_bits():
    module = ptxmath.Module(HALF_TWICE)
    doubled = module.call("twice", np.array([1.5, -3], np.float16))
    assert doubled.dtype == np.float16 and doubled.tolist() == [3, -6]
    assert module.call("twice", 1) == 2
    assert module.call("twice", np.uint32(0x3C00), dtype=np.uint32) == 0x4000


def test_it_describes_itself(module):
    assert module.arch == ptxmath.Arch(90)
    assert (module.kernels[0], module.functions) == ("scale", ["axpy"])
    assert module.parameters("scale")[2] == ("factor", "f32", 4)


X = np.ones(4, np.float32)
FROZEN = np.frombuffer(X.tobytes(), np.float32)


@pytest.mark.parametrize(
    ("arguments", "error", "text"),
    [
        (("scale", 1, 5, [X, X, 1]), ptxmath.KernelFault, "line 10"),
        (("scale", 1, 1, [None, X, 1]), ptxmath.KernelFault, "line 13"),
        (("scale", 1, 1, [FROZEN, X, 1]), ptxmath.KernelFault, "not writable"),
        (("scale", 1, 1, [X, X]), TypeError, "takes 3 arguments"),
        (("scale", 1, 1, [X, X, X]), ValueError, "factor"),
        (("scale", 1, 1, [X, [1.0], 1]), TypeError, "not list"),
        (("scale", 1, 1, [X, X[::2], 1]), ValueError, "contiguous"),
        (("scale", 1, 1, [X, X.astype(">f4"), 1]), TypeError, "little-endian"),
        (("scale", -1, 1, [X, X, 1]), ValueError, "grid"),
        (("scale", 1, None, [X, X, 1]), ValueError, "block size"),
        (("scale", 1, 1, [X, np.array(6), 1]), TypeError, "`in` got an array with no"),
        (("unpack", 1, 1, [ptxmath.Struct(None, np.array(6))]), TypeError, "no axes"),
        (("scale", 1, 1, [X, X, 1], -1), ValueError, "shared_bytes"),
        (("scal", 1, 1, []), ValueError, "it has scale"),
    ],
)
def test_mistakes_are_ordinary_exceptions(module, arguments, error, text):
    with pytest.raises(error, match=text):
        module.launch(*arguments)


def test_a_file_name_is_not_ptx():
    for path in ("k.ptx", "libk.so", None):
        with pytest.raises(TypeError, match="pass the text"):
            ptxmath.Module(path)


def test_fmad_is_a_bool(ptx):
    with pytest.raises(TypeError, match="bool"):
        ptxmath.Module(ptx, 90, "false")


def test_bad_ptx_names_its_line():
    with pytest.raises(ValueError, match="3"):
        ptxmath.Module(".version 8.0\n.target sm_90\n.entry (")


def test_an_endless_kernel_runs_out_of_steps(module):
    with pytest.raises(ptxmath.KernelFault):
        module.launch("spin", 1, 1, [], step_budget=1000)
