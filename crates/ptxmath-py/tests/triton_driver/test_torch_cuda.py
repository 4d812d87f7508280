import copy

import kernels
import numpy as np
import pytest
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
    ]
    assert [(y.device, y.is_cuda) for y in on_cuda] == [(CUDA, True)] * len(on_cuda)
    on_host = [
        x.cpu(),
        x.to(host),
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
