import runpy
import shutil
import traceback

import pytest
import sample_kernels as kernels
import torch
import triton
import triton.language as tl

import ptxmath

pytestmark = pytest.mark.usefixtures("hopper")


def last_lines(error, count=1):
    return [frame.line for frame in traceback.extract_tb(error.__traceback__)[-count:]]


@pytest.mark.parametrize(
    ("sizes", "first", "message", "line"),
    [
        (
            (15, 16),
            0,
            "read 4 bytes past the end of `x_ptr`, at offset 60 of a",
            "tl.load",
        ),
        ((16, 16), -1, "read 4 bytes before the start of `x_ptr`", "tl.load"),
        ((16, 16), 2**27, "read 4 bytes past the end of `x_ptr`", "tl.load"),
        ((16, 15), 0, "wrote 4 bytes past the end of `y_ptr`", "tl.store"),
    ],
)
def test_a_bad_access_names_its_tensor_and_its_line(sizes, first, message, line):
    with pytest.raises(ptxmath.KernelFault, match=message) as caught:
        kernels.copy[(1,)](*map(torch.zeros, sizes), first, 1, 16)
    assert line in last_lines(caught.value)[0]
    assert f"`{caught.value.tensor}`" in message
    pointed_at = [
        text for text in str(caught.getrepr()).splitlines() if text.startswith(">")
    ]
    assert line in pointed_at[-1]


def test_a_fault_in_a_function_shows_the_call_too():
    @triton.jit
    def outer(pair):
        kernels.copy(pair[0], pair[1], 0, 1, 16)

    with pytest.raises(
        ptxmath.KernelFault, match=r"past the end of `pair\[1\]`"
    ) as caught:
        outer[(1,)]((torch.zeros(16), torch.zeros(8)))
    if "inlined_at" not in outer.warmup((torch.zeros(1),) * 2, grid=(1,)).asm["ptx"]:
        pytest.skip("this Triton does not say where a function was inlined")
    assert last_lines(caught.value, 2) == [
        "kernels.copy(pair[0], pair[1], 0, 1, 16)",
        "tl.store(y_ptr + at, values)",
    ]


def test_a_failed_assertion():
    @triton.jit(debug=True)
    def kernel(x):
        tl.device_assert(tl.load(x) > 0, "x is positive")

    kernel[(1,)](torch.ones(1))
    with pytest.raises(ptxmath.KernelFault, match="x is positive") as caught:
        kernel[(1,)](torch.zeros(1))
    assert "tl.device_assert" in last_lines(caught.value)[0]
    assert "device-side assert triggered" in str(caught.value)


def test_unsupported_ptx_names_its_line():
    @triton.jit
    def kernel(out):
        read: tl.constexpr = "mov.u32 $0, %pm0;"
        count = tl.inline_asm_elementwise(read, "=r", [], tl.int32, False, 1)
        tl.store(out, count)

    with pytest.raises(ptxmath.UnsupportedPTX, match="%pm0") as caught:
        kernel[(1,)](torch.zeros(1))
    assert "inline_asm_elementwise" in last_lines(caught.value)[0]


def test_a_pointer_to_a_tensor_that_is_gone_is_a_fault():
    @triton.jit
    def kernel(table):
        tl.store(tl.load(table).to(tl.pointer_type(tl.float32)), 1.0)

    target = torch.zeros(1 << 20)
    kernel[(1,)](table := torch.tensor([target.data_ptr() + 4000]))
    assert target[1000] == 1
    del target
    with pytest.raises(ptxmath.KernelFault, match="out of bounds"):
        kernel[(1,)](table)


def test_a_tensor_with_no_memory_is_refused():
    with pytest.raises(ValueError, match="`x_ptr` is on meta"):
        kernels.copy[(1,)](torch.zeros(16, device="meta"), torch.zeros(16), 0, 1, 16)


def test_an_access_to_an_empty_tensor_names_it():
    with pytest.raises(ptxmath.KernelFault, match="stands for the empty `y_ptr`"):
        kernels.copy[(1,)](torch.zeros(16), torch.zeros(0), 0, 1, 16)


def test_timing_is_refused():
    with pytest.raises(RuntimeError, match="nothing can be timed"):
        triton.testing.do_bench(lambda: None)


def test_a_copy_of_a_cached_kernel_points_at_its_own_file(tmp_path):
    kernels.copy[(1,)](torch.zeros(16), torch.zeros(16), 0, 1, 16)
    file = shutil.copy(kernels.__file__, tmp_path)
    with pytest.raises(ptxmath.KernelFault) as caught:
        runpy.run_path(file, run_name="kernels")["copy"][(1,)](
            torch.zeros(8), torch.zeros(16), 0, 1, 16
        )
    assert traceback.extract_tb(caught.tb)[-1].filename == file


def test_a_race_names_its_tensor_if_it_is_looked_for():
    @triton.jit
    def kernel(unused, count):
        tl.store(count, tl.load(count) + 1)

    kernel[(2,)](None, torch.zeros(1))
    with (
        ptxmath.triton.installed(sanitize=True),
        pytest.raises(ptxmath.KernelHazard, match="race: `count`, byte 0") as caught,
    ):
        kernel[(2,)](None, torch.zeros(1))
    assert caught.value.tensor == "count" and "tl.load" in last_lines(caught.value)[0]
