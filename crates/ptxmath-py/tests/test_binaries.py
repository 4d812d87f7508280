import pickle
from pathlib import Path

import numpy as np
import pytest

import ptxmath

DATA = Path(__file__).parents[2] / "ptxmath-image/tests/image/data"


def stored(module, kernel, dtype=np.int32, rest=()):
    out = np.zeros(1, dtype)
    module.launch(kernel, 1, 1, [out, *rest])
    return out[0]


@pytest.mark.parametrize("packing", ["plain", "lz4", "zstd"])
def test_a_fatbin_gives_the_ptx_for_the_architecture(packing):
    path = DATA / f"{packing}.fatbin"
    assert stored(ptxmath.Module(path), "architecture") == 900
    module = ptxmath.Module(path.read_bytes(), "8.6")
    assert stored(module, "architecture") == 800
    assert ".target sm_80" in module.ptx


def test_kernels_have_their_cpp_names():
    module = ptxmath.Module(DATA / "zstd.fatbin")
    values, total = np.float32([1.5, 2]), np.zeros(1, np.float32)
    device = ptxmath.EmulatedDevice()
    arguments = [device.map(values), device.map(total)]
    device.load(module).launch("reduce<float>", 1, 1, arguments)
    assert total[0] == 3.5
    assert len(module.parameters("vectorAdd")) == 3
    with pytest.raises(ValueError, match=r"(?s)ambiguous.*<float>.*<unsigned int>"):
        module.parameters("reduce")


def test_one_of_several_modules_is_selected():
    path = DATA / "two-modules.elf"
    assert stored(ptxmath.Module(path, select="vectorAdd"), "which") == 1
    assert stored(ptxmath.Module(path, select=1), "which") == 2
    for select, message in [
        (None, "holds 2 PTX modules"),
        ("which", "in module 1"),
        (2, "no module 2"),
        (-1, "no module -1"),
    ]:
        with pytest.raises(ValueError, match=message):
            ptxmath.Module(path, select=select)


def test_a_binary_built_without_fmad_stays_so_when_pickled():
    rest = (1 + 2**-12, -1 - 2**-11)
    for name, wanted in [("fused.fatbin", 2**-24), ("unfused.fatbin", 0)]:
        module = pickle.loads(pickle.dumps(ptxmath.Module(DATA / name)))
        assert stored(module, "fused", np.float32, rest) == wanted


def test_a_file_without_ptx_says_what_it_has():
    with pytest.raises(ValueError, match="no PTX, only a cubin for sm_90a"):
        ptxmath.Module(DATA / "cuda13-host.elf")
    with pytest.raises(FileNotFoundError, match="absent"):
        ptxmath.Module(DATA / "absent")


def test_check_says_which_kernels_can_run():
    report = ptxmath.Module(
        """.version 8.0 .target sm_90 .address_size 64
        .func helper() { frobnicate; }
        .entry calls() { call helper; }
        .entry sums(.param .u64 p) {
            .reg .b64 a; ld.param.u64 a, [p]; red.global.add.f32 [a], 1.0;
        }"""
    ).check()
    assert report.runnable == ["sums"]
    assert "frobnicate" in report.refused["calls"]
    assert [finding[:3] for finding in report.findings] == [
        (2, "helper", "unsupported"),
        (5, "sums", "atomic-order"),
    ]
    assert "1 of 2 kernels can run" in repr(report)
