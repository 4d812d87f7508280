import copy
import functools
import io

import numpy as np
import pytest
import sample_kernels as kernels
import torch

import ptxmath.triton

CUDA = torch.device("cuda:0")


@pytest.fixture(autouse=True)
def cuda():
    with ptxmath.triton.installed("sm_89", torch_cuda=True):
        yield


def test_queries():
    assert torch.cuda.is_available() and torch.cuda.device_count() == 1
    assert torch.cuda.get_device_capability() == (8, 9)
    properties = torch.cuda.get_device_properties(torch.cuda.current_device())
    assert (properties.multi_processor_count, properties.name) == (142, "NVIDIA L40S")
    assert properties.shared_memory_per_block_optin == 101376
    with torch.cuda.device(0), torch.cuda.stream(stream := torch.cuda.Stream()):
        stream.wait_stream(torch.cuda.current_stream())
        torch.cuda.synchronize()
    assert isinstance(stream, torch.cuda.Stream)


def test_a_tensor_is_where_it_was_put():
    x, host = torch.ones(3, device="cuda"), torch.ones(3)
    on_cuda = [
        x + 1,
        x[1:],
        torch.cat([x, x]),
        x.sort()[1],
        host.to(x),
        host.to(0),
        host.cuda(),
    ]
    on_cuda += [
        torch.empty_like(x),
        x.new_zeros(2),
        host.to("cuda", torch.half),
        copy.deepcopy(x),
        host.type_as(other=x),
        torch.nn.Linear(1, 1).to(x).weight,
    ]
    assert [(y.device, y.is_cuda) for y in on_cuda] == [(CUDA, True)] * len(on_cuda)
    on_host = [
        x.cpu(),
        x.to(host),
        torch.as_tensor(x, device="cpu"),
        torch.empty_like(x, device="cpu"),
        host.copy_(x),
        host,
    ]
    assert [y.device.type for y in on_host] == ["cpu"] * len(on_host)


def test_a_move_copies_and_staying_does_not():
    array = np.ones(3)
    for x in (torch.from_numpy(array).cuda(), torch.as_tensor(array, device="cuda")):
        assert x.to("cuda") is x and x.cuda() is x
        x.cpu().zero_()
        x += 1
        assert x.tolist() == [2, 2, 2] and array.tolist() == [1, 1, 1]


def test_the_default_device_and_generators():
    with torch.device("cuda"):
        assert torch.zeros(1).is_cuda and torch.nn.Linear(1, 1).weight.is_cuda
        assert torch.get_default_device() == CUDA
    draws = [
        torch.rand(2, device="cuda", generator=torch.Generator("cuda").manual_seed(1))
        for _ in range(2)
    ]
    assert torch.equal(*draws) and isinstance(torch.default_generator, torch.Generator)


def test_training_a_module_with_a_kernel_in_its_backward():
    class Copy(torch.autograd.Function):
        @staticmethod
        def forward(_, x):
            assert x.is_cuda
            y = torch.empty(16, device="cuda")
            kernels.copy[(1,)](x, y, 0, x.stride(0), 16)
            return y

        backward = forward

    model = torch.nn.Linear(1, 16).cuda()
    optimiser, before = torch.optim.Adam(model.parameters(), lr=1), model.bias.clone()
    Copy.apply(model(torch.ones(1, device="cuda"))).sum().backward()
    optimiser.step()
    assert model.bias.grad.is_cuda
    torch.testing.assert_close(model.bias, before - 1)


def test_autocast():
    x = torch.ones(2, 2, device="cuda")
    with torch.autocast("cuda", torch.bfloat16):
        assert (x @ x).dtype == torch.bfloat16 and torch.is_autocast_enabled("cuda")
    assert (x @ x).dtype == torch.float32


def test_a_product_with_a_wider_result():
    x = torch.full((1, 1), 2047, dtype=torch.half, device="cuda")
    assert torch.mm(x, x, out_dtype=torch.float32) == 2047**2
    total = torch.ones(1, 1, device="cuda")
    assert torch.addmm(total, x, x, out_dtype=torch.float32, out=total).is_cuda
    assert total == 2047**2 + 1


def test_custom_fwd_casts_its_inputs():
    class Same(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float32)
        def forward(_, x):
            return x @ x

    with torch.autocast("cuda"):
        assert Same.apply(torch.ones(2, 2).half().cuda()).dtype == torch.float32


@pytest.mark.parametrize(
    ("name", "define"),
    [
        ("anywhere", torch.library.custom_op),
        ("cuda_only", functools.partial(torch.library.custom_op, device_types="cuda")),
        ("traced", torch.library.triton_op),
    ],
)
def test_a_kernel_within_an_operator(name, define):
    @define(f"ptxmath_test::{name}", mutates_args=())
    def op(x: torch.Tensor, *, first: int = 0) -> torch.Tensor:
        assert x.is_cuda
        y = torch.empty(16, device="cuda")
        torch.library.wrap_triton(kernels.copy)[(1,)](x, y, first, x.stride(0), 16)
        return y

    op.register_autograd(lambda _, gradient: op(gradient))
    x = torch.arange(16.0, device="cuda", requires_grad=True)
    y = getattr(torch.ops.ptxmath_test, name)(x)
    y.backward(2 * y.detach())
    assert y.is_cuda and torch.equal(y, x) and torch.equal(x.grad, 2 * x)
    assert torch.equal(op(torch.arange(17.0).cuda(), first=1), x + 1)


@pytest.mark.filterwarnings("error")
def test_an_operator_runs_the_implementation_for_its_tensors_device():
    @torch.library.custom_op("ptxmath_test::both", mutates_args=(), device_types="cpu")
    def op(x: torch.Tensor) -> torch.Tensor:
        return x + 1

    op.register_kernel("cuda", lambda x: x + 2)
    places = ["cuda", "cpu", "cuda", "cpu"]
    assert [op(torch.zeros(1, device=place)) for place in places] == [2, 1, 2, 1]


def test_loading_onto_cuda():
    torch.save(torch.arange(3), file := io.BytesIO())
    for place in ("cuda", "cpu"):
        x = torch.load(io.BytesIO(file.getvalue()), map_location=place)
        assert (x.device.type, x.tolist()) == (place, [0, 1, 2])


def test_forking_the_generator():
    with torch.random.fork_rng(devices=[0]):
        torch.cuda.manual_seed(7)
        assert torch.cuda.initial_seed() == 7
    assert torch.cuda.initial_seed() != 7


def test_graphs_are_refused():
    for capture in (torch.cuda.CUDAGraph, lambda: torch.cuda.graph(None)):
        with pytest.raises(RuntimeError, match="does not capture"):
            capture()
