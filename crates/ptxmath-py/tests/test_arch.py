import os
import subprocess
import sys

import numpy as np
import pytest

import ptxmath
from ptxmath import Arch, Target


def test_spellings_name_one_architecture():
    assert (
        len(
            {
                Arch(x)
                for x in ("sm_90", "9.0", np.int64(90), 9.0, (9, 0), Arch("Hopper"))
            }
        )
        == 1
    )
    arch = Arch("12.0f")
    assert (str(arch), arch.compute_capability, arch.min_ptx_version) == (
        "sm_120f",
        (12, 0),
        (8, 8),
    )
    assert arch.ptx_runs_on((12, 1)) and not Arch(89).cubin_runs_on(90)
    with pytest.raises(ValueError, match="sm_100f"):
        Arch("sm_90f")


def test_lists_are_read_and_converted():
    assert ptxmath.parse_arch_list("9.0a;121-virtual") == [
        Target(Arch("sm_90a"), cubin=True, ptx=False, lto=False),
        Target(Arch("sm_121"), cubin=False, ptx=True, lto=False),
    ]
    assert ptxmath.convert_arch_list("8.6 9.0+PTX", to="cmake") == "86-real;90"


def test_a_list_that_the_tool_rejects_gets_a_warning():
    with pytest.warns(UserWarning, match="PyTorch 2.11 rejects `10.0f`"):
        assert ptxmath.convert_arch_list("sm_100f", to="torch") == "10.0f"


def test_having_no_device_says_why():
    command = [sys.executable, "-c", "import ptxmath; ptxmath.devices()"]
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    errors = subprocess.run(
        command, env=hidden, capture_output=True, text=True, check=False
    ).stderr
    assert "DeviceError: no NVIDIA driver" in errors or "CUDA_VISIBLE_DEVICES" in errors


def test_needs_gpu_a_device_is_described():
    try:
        device = ptxmath.devices()[0]
    except ptxmath.DeviceError as error:
        pytest.skip(str(error))
    assert device.uuid.startswith("GPU-") and Arch(50).ptx_runs_on(
        device.compute_capability
    )
