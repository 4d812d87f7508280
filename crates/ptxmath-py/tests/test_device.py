import gc

import numpy as np
import pytest

import ptxmath

GATHER = """
.version 8.0
.target sm_90
.address_size 64
.global .u32 bias = 5;

// Each thread adds the bias to what its entry of the table points to.
.entry gather(.param .u64 table) {
    .reg .u32 i, x, b; .reg .u64 a;
    mov.u32 i, %tid.x;
    ld.param.u64 a, [table]; mad.wide.u32 a, i, 8, a; ld.global.u64 a, [a];
    ld.global.u32 x, [a]; ld.global.u32 b, [bias]; add.u32 x, x, b; st.global.u32 [a], x;
}

.func (.reg .u32 y) biased(.reg .u32 x) {
    ld.global.u32 y, [bias]; add.u32 y, y, x;
}
"""


@pytest.fixture
def device():
    return ptxmath.EmulatedDevice()


def test_variables_last_from_launch_to_launch_and_each_load_has_its_own(device, module):
    first, second = device.load(module), device.load(module)
    for _ in range(3):
        first.launch("count", 2, 4, [])
    counters = [one.variable("counter") for one in (first, second)]
    assert [size for _, size in counters] == [4, 4]
    assert [device.read(at, np.uint32)[0] for at, _ in counters] == [29, 5]
    first.unload()
    with pytest.raises(ValueError, match="not loaded"):
        first.launch("count", 1, 1, [])


def test_pointers_stored_in_memory_find_arrays_at_chosen_addresses(device):
    x, y = np.uint32([1, 2]), np.uint32([10])
    assert device.map(x, 0x7F00_0000_0000) == 0x7F00_0000_0000
    table = np.uint64([0x7F00_0000_0004, device.map(y)])
    device.map(table)
    device.load(ptxmath.Module(GATHER)).launch("gather", 1, 2, [table])
    assert (list(x), list(y)) == ([1, 7], [15])


def test_a_call_sees_what_the_host_wrote_to_a_variable(device):
    loaded = device.load(ptxmath.Module(GATHER))
    device.write(loaded.variable("bias")[0], np.uint32(100))
    assert list(loaded.call("biased", np.uint32([1, 2]))) == [101, 102]


def test_the_device_keeps_an_array_alive_until_it_is_freed(device, module):
    x = device.map(np.float32([1, 2, 3]))
    out = device.allocate(12)
    gc.collect()
    loaded = device.load(module)
    loaded.launch("scale", 1, 3, [out, x, 2])
    assert list(device.read(out, np.float32, 3)) == [2, 4, 6]
    device.free(x)
    with pytest.raises(ptxmath.KernelFault) as caught:
        loaded.launch("scale", 1, 3, [out, x, 2])
    assert (caught.value.kind, caught.value.address) == ("out-of-bounds", x)


def test_misuse_is_a_clear_error(device, module):
    loaded, at = device.load(module), device.map(np.zeros(4, np.uint8), 4096)
    for misuse, message in [
        (lambda: device.map(np.zeros(4, np.uint8), 4098), "overlap"),
        (lambda: device.read(at, np.uint32, 2), "holds 8 bytes"),
        (lambda: device.write(at + 1, np.uint32(1)), "holds 4 bytes"),
        (lambda: device.free(at + 1), "no buffer starts"),
        (lambda: device.allocate(-1), "size is 0 to"),
        (lambda: device.allocate(2**60), "bytes"),
        (lambda: loaded.variable("nothing"), "nothing"),
        (lambda: loaded.launch("scale", 1, 1, [np.zeros(1), at, 1]), "map"),
    ]:
        with pytest.raises(ValueError, match=message):
            misuse()
