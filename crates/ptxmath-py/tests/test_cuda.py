import ml_dtypes
import numpy as np
import pytest

import ptxmath

pytestmark = pytest.mark.usefixtures("needs_toolkit")


def test_expf_has_the_bits_reported_from_a_gpu():
    assert ptxmath.math_function("expf")(-4.75).view(np.uint32) == 0x3C0DBFD7


@pytest.mark.parametrize(
    "dtype", [np.float32, np.float64, np.float16, ml_dtypes.bfloat16]
)
def test_a_name_without_f_follows_the_dtype(dtype):
    x = np.linspace(-2, 2, 12).reshape(3, 4).astype(dtype)
    y = ptxmath.math_function("exp")(x)
    assert y.dtype == dtype
    np.testing.assert_allclose(y.astype(float), np.exp(x.astype(float)), rtol=1e-2)


def test_narrow_values_and_python_numbers():
    assert list(ptxmath.math_function("max")(np.int8([-5, 7]), -3)) == [-3, 7]
    assert list(ptxmath.math_function("isnan")(np.float32([1, np.nan]))) == [
        False,
        True,
    ]
    assert ptxmath.math_function("sqrt")(2) == np.sqrt(2)
    assert ptxmath.math_function("abs")(3 + 4j) == 5
    z = np.complex64([[1 + 2j], [3j]])
    assert np.array_equal(ptxmath.math_function("mul")(z, [2, 1j]), z * [2, 1j])


def test_c_names_have_cs_meaning():
    calls = [
        ("fmaxf", np.nan, 2),
        ("fminf", 2, np.nan),
        ("fmodf", 5, 3),
        ("remainder", 5, 3),
    ]
    assert [ptxmath.math_function(name)(a, b) for name, a, b in calls] == [2, 2, 2, -1]


def test_only_a_symbol_names_a_version_that_truncates():
    x = np.arange(4, dtype=np.int32)
    for name in ("sqrt", "exp", "floor", "fabs"):
        with pytest.raises(TypeError, match=r"not \(int32\)"):
            ptxmath.math_function(name)(x)
    assert list(ptxmath.math_function("___sqrti", [9, 0])(x)) == [0, 1, 1, 1]
    assert list(ptxmath.math_function("mod")(x, 3)) == [0, 1, 2, 0]


def test_modf_is_not_taken_for_fmodf():
    with pytest.raises(ValueError, match="fmodf"):
        ptxmath.math_function("modf")


def test_fast_math_is_the_approximate_instruction():
    x = np.linspace(-50, 50, 999, dtype=np.float32)
    fast = ptxmath.math_function("sinf", fast_math=True)(x)
    assert np.array_equal(fast, ptxmath.sin(x, ftz=True))
    assert not np.array_equal(fast, ptxmath.math_function("sinf")(x))


def test_a_lone_device_function_is_kept():
    ptx = ptxmath.compile_cuda(
        'extern "C" __device__ float f(float x) { return x / 3; }'
    )
    assert ptxmath.Module(ptx).call("f", 1) == np.float32(1) / np.float32(3)


@pytest.mark.parametrize("flag", ["-dlto", "--optix-ir"])
def test_a_flag_that_makes_no_ptx_is_refused(flag):
    with pytest.raises(ValueError, match="wrote no PTX"):
        ptxmath.compile_cuda("__global__ void k() {}", flags=[flag])


def test_mistakes_are_ordinary_exceptions(tmp_path):
    with pytest.raises(ValueError, match="undefined"):
        ptxmath.compile_cuda("__global__ void k() { nothing(); }")
    with pytest.raises(ValueError, match="expp"):
        ptxmath.math_function("expp")
    with pytest.raises(TypeError, match="float64 does not fit"):
        ptxmath.math_function("expf")(np.ones(3))
    with pytest.raises(ptxmath.ToolkitError):
        ptxmath.compile_cuda("", toolkit=tmp_path)
