import json
from pathlib import Path

import numpy as np
import pytest

import ptxmath

RACY = (Path(__file__).parent / "../../../docs/reverse.ptx").read_text()
SOUND = RACY.replace(".loc 1 5 5", "bar.sync 0;")


def test_a_race_raises_a_kernel_fault_with_its_report():
    out = np.zeros(256, np.uint32)
    with pytest.raises(ptxmath.KernelFault, match="missing: a barrier") as caught:
        ptxmath.Module(RACY).launch("reverse", 1, 256, [out], sanitize=True)
    error = caught.value
    assert isinstance(error, ptxmath.KernelHazard)
    assert (error.kind, error.line, error.origin) == ("race", 19, ("reverse.cu", 5))
    assert (error.block, error.address) == ((0, 0, 0), None)
    (hazard,) = error.hazards
    assert (hazard["first"]["line"], hazard["count"]) == (16, 256)
    assert json.loads(error.json)["hazards"] == error.hazards
    assert out.tolist() == list(range(255, -1, -1))


def test_it_is_off_unless_asked_for_and_passes_a_sound_kernel():
    out = np.zeros(256, np.uint32)
    ptxmath.Module(RACY).launch("reverse", 1, 256, [out])
    ptxmath.Module(SOUND).launch("reverse", 2, 256, [out], sanitize=True)
    with pytest.raises(ptxmath.KernelHazard, match="argument 0"):
        ptxmath.Module(SOUND).launch("reverse", 2, 256, [out], sanitize="strict")


def test_a_loaded_module_takes_the_same_options():
    device = ptxmath.EmulatedDevice()
    loaded, out = device.load(ptxmath.Module(RACY)), device.allocate(1024)
    with pytest.raises(ptxmath.KernelHazard):
        loaded.launch("reverse", 1, 256, [out], sanitize=True)
    with pytest.raises(ptxmath.KernelFault, match="limit of 100 bytes"):
        loaded.launch("reverse", 9, 256, [out], sanitize=True, sanitizer_bytes=100)
    with pytest.raises(ValueError, match="sanitize is False, True or"):
        loaded.launch("reverse", 1, 256, [out], sanitize="yes")
