import numpy as np
import pytest

import ptxmath

torch = pytest.importorskip("torch", reason="`cargo xtask python --torch` installs it")


def bits(tensor):
    return tensor.contiguous().view(torch.uint8).numpy().tobytes()


@pytest.mark.parametrize("name", ["float32", "float16", "bfloat16"])
def test_a_tensor_gives_a_tensor(name):
    x = (
        torch.linspace(-9, 9, 60)
        .to(getattr(torch, name))
        .reshape(6, 10)
        .requires_grad_()
        .T
    )
    y = ptxmath.ex2(x)
    assert (y.dtype, y.shape) == (x.dtype, x.shape)
    assert bits(y) == ptxmath.ex2(x.detach().float().numpy().astype(name)).tobytes()
    out = torch.empty_like(y)
    assert ptxmath.ex2(x, out=out) is out and bits(out) == bits(y)


def test_fp8_and_scalar_tensors():
    x = torch.tensor([1.25, -448]).to(torch.float8_e4m3fn)
    assert ptxmath.eval("cvt.rn.f16x2.e4m3x2", x).tolist() == [1.25, -448]
    assert torch.equal(ptxmath.ex2(torch.tensor(3.0)), torch.tensor(8.0))


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float8_e4m3fn"])
def test_a_product_of_tensors_is_a_tensor(name):
    x = torch.linspace(-9, 9, 60).reshape(6, 10).to(getattr(torch, name))
    y, array = ptxmath.matmul(x, x.T), x.float().numpy().astype(name)
    assert y.dtype == torch.float32
    assert bits(y) == ptxmath.matmul(array, array.T).tobytes()


def test_a_kernel_updates_a_tensor(module):
    x = torch.ones(3)
    module.launch("scale", 1, 3, [x, x, 5])
    assert x.tolist() == [5, 5, 5]


def test_other_devices_and_float64_are_refused():
    with pytest.raises(TypeError, match="cpu"):
        ptxmath.ex2(torch.empty(3, device="meta"))
    with pytest.raises(TypeError, match="float64"):
        ptxmath.ex2(torch.ones(3, dtype=torch.float64))


def test_set_flush_denormal_changes_nothing():
    x = torch.from_numpy(np.float32([-140, -130.5]))
    expected = bits(ptxmath.ex2(x))
    assert torch.set_flush_denormal(True)
    try:
        assert bits(ptxmath.ex2(x)) == expected != bytes(8)
    finally:
        torch.set_flush_denormal(False)
