import re
import subprocess
import sys
import time
import warnings
import zlib

import numpy as np
import pytest
import sample_kernels as kernels
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import ptxmath
import ptxmath.triton

pytestmark = pytest.mark.usefixtures("hopper")


def random(*shape, dtype=torch.float32, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).to(dtype)


def test_a_quotient_has_the_gpus_bits_and_not_the_cpus():
    x, y, out = random(1000), random(1000, seed=1), torch.empty(1000)
    kernels.divide[(8,)](x, y, out, 1000, BLOCK=128)
    assert torch.equal(out, ptxmath.eval("div.full.f32", x, y))
    assert not torch.equal(out, x / y)


def test_each_architecture_gives_its_own_product():
    a, b = (
        random(64, 128, dtype=torch.float16),
        random(128, 64, dtype=torch.float16, seed=1),
    )
    results = {}
    for arch in ("sm_80", "sm_86", "sm_89", "sm_90a"):
        with ptxmath.triton.installed(arch):
            results[arch] = torch.empty(64, 64)
            compiled = kernels.product[(1,)](a, b, results[arch], 64, 128, 32)
        assert f".target {arch}" in compiled.asm["ptx"]
        assert 16 < compiled.n_regs < 256
        assert torch.equal(results[arch], ptxmath.matmul(a, b, arch=arch))
    assert not torch.equal(results["sm_80"], results["sm_90a"])


def test_each_architecture_has_its_own_shared_memory():
    a, c = random(128, 512, dtype=torch.float16), torch.empty(128, 128)
    with ptxmath.triton.installed("sm_80"):
        kernels.product[(1,)](a, a, c, 128, 512, 128, num_stages=3)
    with (
        ptxmath.triton.installed("sm_86"),
        pytest.raises(triton.OutOfResources, match="101376"),
    ):
        kernels.product[(1,)](a, a, c, 128, 512, 128, num_stages=3)


@pytest.mark.parametrize("arch", ["sm_75", "sm_100a", "hopper!"])
def test_another_architecture_is_refused_and_changes_nothing(arch):
    with pytest.raises(ValueError):
        ptxmath.triton.install(arch)
    assert triton.runtime.driver.active.get_current_target().arch == 90


def test_views_and_tensors_of_no_dimensions():
    x, y = torch.arange(100.0), torch.empty(16)
    kernels.copy[(1,)](x[3::5], y, 0, 5, 16)
    assert torch.equal(y, x[3::5][:16])
    kernels.copy[(1,)](x[50:], y, -2, -3, 16)
    assert y.tolist() == list(range(48, 0, -3))
    kernels.copy[(1,)](torch.tensor(7.0).expand(16), y, 0, 0, 16)
    assert y.tolist() == [7] * 16
    kernels.copy[(1,)](x[9], scalar := torch.tensor(0.0), 0, 0, 1)
    assert scalar == 9


def test_two_tensors_over_one_array_share_it():
    array = np.arange(48, dtype=np.float32)
    kernels.copy[(1,)](
        torch.from_numpy(array[:33]), torch.from_numpy(array[32:]), 0, 1, 16
    )
    assert array[32:].tolist() == list(range(16))


@pytest.mark.parametrize(
    "dtype",
    [
        "bool",
        "int8",
        "uint16",
        "int64",
        "float8_e4m3fn",
        "float8_e5m2",
        "bfloat16",
        "float64",
    ],
)
def test_dtypes(dtype):
    x = torch.arange(16).to(getattr(torch, dtype))
    kernels.copy[(1,)](x, y := torch.zeros_like(x), 0, 1, 16)
    assert torch.equal(x.view(torch.uint8), y.view(torch.uint8))


def test_a_reinterpreted_tensor():
    x, y = torch.tensor([0x3C], dtype=torch.int8), torch.zeros(1)
    kernels.copy[(1,)](triton.reinterpret(x, tl.float8e5), y, 0, 1, 1)
    assert y == 1


def test_numbers_tuples_and_none():
    @triton.jit
    def kernel(
        outs,
        absent,
        flag,
        big,
        half: tl.float16,
        brain: tl.bfloat16,
        double: tl.float64,
    ):
        tl.static_assert(absent is None)
        tl.store(outs[0], big + outs[1][0] + outs[1][2] + flag)
        tl.store(outs[1][1], half)
        tl.store(outs[1][1] + 1, brain)
        tl.store(outs[1][1] + 2, double)
        tl.store(outs[1][1] + 3, outs[2])

    whole, real = torch.zeros(1, dtype=torch.int64), torch.zeros(4, dtype=torch.float64)
    kernel[(1,)]((whole, (-5, real, 1), 1e60), None, True, 2**40, 0.1, 0.1, 0.1)
    assert whole == 2**40 - 3
    assert real.tolist() == [float(np.float16(0.1)), 0.099609375, 0.1, np.inf]


def test_an_empty_grid_runs_nothing():
    out = torch.ones(1)
    kernels.divide[(0,)](torch.empty(0), torch.empty(0), out, 1000, BLOCK=128)
    assert out == 1


@triton.jit
def follow(table, out, LEVELS: tl.constexpr):
    address = tl.load(table + tl.program_id(0))
    for _ in tl.static_range(LEVELS):
        address = tl.load(address.to(tl.pointer_type(tl.int64)))
    tl.store(out + tl.program_id(0), address)


def test_pointers_stored_in_tensors():
    values = [torch.tensor([10 * i, 10 * i + 1]) for i in range(3)]
    table = torch.tensor([value.data_ptr() + 8 for value in values])
    follow[(3,)](table, out := torch.zeros(3, dtype=torch.int64), 1)
    assert out.tolist() == [1, 11, 21]
    follow[(1,)](torch.tensor([table[2:].data_ptr()]), out, 2)
    assert out[0] == 21


def test_a_pointer_passed_as_a_number_and_one_that_a_kernel_stores():
    @triton.jit
    def kernel(address, out):
        tl.store(address.to(tl.int64).to(tl.pointer_type(tl.int64)), out.to(tl.int64))

    target, other = torch.zeros(1, dtype=torch.int64), torch.zeros(1)
    kernel[(1,)](target.data_ptr(), other)
    assert target == other.data_ptr()


@pytest.mark.parametrize("arch", ["sm_80", "sm_90a"])
def test_descriptors_from_the_host_and_from_the_kernel(arch):
    @triton.jit
    def kernel(source, out, rows):
        target = tl.make_tensor_descriptor(out, [rows, 32], [32, 1], [16, 32])
        target.store(
            [16 * tl.program_id(0), 0], source.load([16 * tl.program_id(0), 8])
        )

    sizes = []
    triton.set_allocator(
        lambda size, *_: sizes.append(size) or torch.empty(size, dtype=torch.int8)
    )
    x, out = (
        random(24, 32, dtype=torch.bfloat16),
        torch.ones(32, 32, dtype=torch.bfloat16),
    )
    with ptxmath.triton.installed(arch):
        kernel[(2,)](TensorDescriptor.from_tensor(x, [16, 32]), out, 32)
    assert torch.equal(out, torch.nn.functional.pad(x[:, 8:], (0, 8, 0, 8)))
    assert sizes == ([256] if arch == "sm_90a" else [])


def test_clusters():
    a, c = random(128, 128, dtype=torch.float16), torch.empty(128, 128)
    compiled = kernels.product[(1,)](a, a, c, 128, 128, 32, num_ctas=2)
    assert ".reqnctapercluster 2" in compiled.asm["ptx"]
    assert torch.equal(c, ptxmath.matmul(a, a))


def test_fusion_can_be_switched_off():
    @triton.jit
    def kernel(x_ptr, out):
        x = tl.load(x_ptr + tl.arange(0, 128))
        tl.store(out + tl.arange(0, 128), x * x - 1.0)

    x, fused, unfused = random(128), torch.empty(128), torch.empty(128)
    kernel[(1,)](x, fused)
    kernel[(1,)](x, unfused, enable_fp_fusion=False)
    assert torch.equal(fused, ptxmath.eval("fma.rn.f32", x, x, -1))
    assert torch.equal(unfused, x * x - 1) and not torch.equal(fused, unfused)


def test_overriding_with_ptx_that_has_no_scratch_pointer(tmp_path):
    @triton.jit
    def kernel(out):
        tl.store(out, 1234)

    out = torch.zeros(1, dtype=torch.int32)
    ptx = kernel[(1,)](out).asm["ptx"].replace("1234;", "4321;")
    ptx, removed = re.subn(r",\s*\.param .* kernel_param_2", "", ptx)
    (tmp_path / "older.ptx").write_text(ptx)
    kernel[(1,)](out, ir_override=str(tmp_path / "older.ptx"))
    assert (removed, out) == (1, 4321)


def test_printing(capsys):
    @triton.jit
    def kernel(x):
        tl.device_print("x", tl.load(x + tl.program_id(0)))

    for _ in range(3):  # A brief kernel's later launches take another path.
        kernel[(2,)](torch.tensor([5, 6]), num_warps=1)
        lines = capsys.readouterr().out.splitlines()
        assert (
            lines
            == ["pid (0, 0, 0) idx () x: 5"] * 32 + ["pid (1, 0, 0) idx () x: 6"] * 32
        )


def test_autograd():
    class Halve(torch.autograd.Function):
        @staticmethod
        def forward(_, x):
            out = torch.empty_like(x)
            kernels.divide[(1,)](
                x.contiguous(), torch.full_like(x, 2), out, len(x), BLOCK=128
            )
            return out

        backward = forward

    x = torch.ones(5, requires_grad=True)
    (Halve.apply(x) * torch.arange(5)).sum().backward()
    assert x.grad.tolist() == [0, 0.5, 1, 1.5, 2]


def test_launch_hooks_are_called():
    names = []

    def hook(metadata):
        names.append(metadata.get()["name"])

    triton.knobs.runtime.launch_exit_hook.add(hook)
    kernels.copy[(1,)](torch.ones(16), torch.ones(16), 0, 1, 16)
    triton.knobs.runtime.launch_exit_hook.remove(hook)
    assert names == ["copy"]


def test_ctrl_c_stops_a_launch(interrupt_when):
    @triton.jit
    def kernel(out, turns):
        x = tl.load(out)
        for _ in range(turns):
            x = x * x - 1.5
        tl.store(out, x)

    with ptxmath.triton.installed(step_budget=2**60):
        kernel.warmup(torch.ones(1), 2**40, grid=(1,))
        soon = time.monotonic() + 0.5
        with interrupt_when(lambda: time.monotonic() > soon):
            kernel[(1,)](torch.ones(1), 2**40)


def test_uninstalling_leaves_triton_as_it_was():
    ptxmath.triton.uninstall()
    before = (
        triton.runtime.driver._active,
        triton.runtime.Autotuner.run,
        torch.cuda.is_available,
    )
    with ptxmath.triton.installed("8.6", torch_cuda=True, multiprocessors=3):
        utilities = triton.runtime.driver.active.utils
        assert utilities.get_device_properties(0)["multiprocessor_count"] == 3
    assert before == (
        triton.runtime.driver._active,
        triton.runtime.Autotuner.run,
        torch.cuda.is_available,
    )


def test_the_cache_holds_just_what_a_compilation_for_a_gpu_writes(tmp_path):
    @triton.autotune(
        [triton.Config({"BLOCK": size}) for size in (16, 32)], ["n"], cache_results=True
    )
    @triton.jit
    def kernel(out, n, BLOCK: tl.constexpr):
        tl.store(out, n + BLOCK)

    def contents(folder):
        files = (tmp_path / folder).glob("*/[!_]*")
        return {
            file.relative_to(tmp_path / folder): file.read_bytes() for file in files
        }

    with triton.knobs.cache.scope():
        triton.knobs.cache.dir = str(tmp_path / "ours")
        compiled = kernel[(1,)](torch.zeros(1), 5)
        ptxmath.triton.uninstall()
        triton.knobs.cache.dir = str(tmp_path / "plain")
        triton.compile(
            compiled.src, compiled.metadata.target, {"instrumentation_mode": ""}
        )
    assert contents("ours") == contents("plain") != {}
    assert kernel.cache == {}


def test_an_untested_version_is_mentioned_once(monkeypatch):
    monkeypatch.setattr(triton, "__version__", "9.1.0")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ptxmath.triton.install()
        ptxmath.triton.install()
    assert ["not 9.1.0" in str(warning.message) for warning in caught] == [True]


def test_importing_ptxmath_imports_neither_torch_nor_triton():
    code = "import sys, ptxmath; assert not {'torch', 'triton'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_sum_that_lanes_round_differently_is_the_gpus_and_is_no_race():
    x, y, out = 1 / torch.arange(3, 67), 1 / torch.arange(101, 133), torch.empty(16)
    with ptxmath.triton.installed(sanitize=True):
        kernels.dots[(1,)](x, y, out)
    assert zlib.crc32(out.numpy()) == 0x0ADFF18E  # On an H200, with Triton 3.6.
