"""Tensor maps, clusters and printing."""

import io

import numpy as np
import pytest

import ptxmath

PTX = """.version 8.3 .target sm_90 .address_size 64
.extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 values);
.global .b8 text[] = {37, 100, 10, 0};
.func say(.reg .b32 x) {
    .local .b32 list; .reg .b64 a, b; .reg .b32 n;
    st.local.b32 [list], x; cvta.local.u64 b, list; cvta.global.u64 a, text;
    call (n), vprintf, (a, b);
}
.entry ranks(.param .u32 last) {
    .reg .b32 x; .reg .pred p;
    mov.u32 x, %cluster_ctarank; call say, (x);
    ld.param.u32 x, [last]; setp.eq.u32 p, x, 0; @p trap;
}
.func fetch(.reg .b64 map, .reg .b64 out) {
    .shared .align 128 .b8 tile[32]; .shared .b64 full; .reg .b32 x, y; .reg .pred p;
    mbarrier.init.shared.b64 [full], 1; mbarrier.arrive.expect_tx.shared.b64 _, [full], 32;
    mov.u32 x, 4; mov.u32 y, 2;
    cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes
        [tile], [map, {x, y}], [full];
    wait: mbarrier.try_wait.parity.shared.b64 p, [full], 0; @!p bra wait;
    cp.async.bulk.global.shared::cta.bulk_group [out], [tile], 32;
    cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;
}
.entry by_value(.param .align 64 .b8 map[128], .param .u64 out) {
    .reg .b64 a, b;
    mov.b64 a, map; cvta.param.u64 a, a; ld.param.u64 b, [out]; call fetch, (a, b);
}
.entry by_pointer(.param .u64 map, .param .u64 out) {
    .reg .b64 a, b;
    ld.param.u64 a, [map]; ld.param.u64 b, [out]; call fetch, (a, b);
}
"""
MODULE = ptxmath.Module(PTX)
X = np.arange(24, dtype=np.float32).reshape(3, 8)


def test_a_map_of_an_array_copies_its_box_and_fills_the_rest():
    out = np.ones((2, 4), np.float32)
    MODULE.launch("by_value", 1, 1, [ptxmath.TensorMap.of(X, (2, 4)), out])
    assert out.tolist() == [[20, 21, 22, 23], [0] * 4]
    filled = ptxmath.TensorMap("F32", X, [8, 3], [32], [4, 2], nan_fill=True)
    MODULE.launch("by_value", 1, 1, [filled, out])
    assert out[0, 0] == 20 and np.isnan(out[1]).all()


def test_a_map_can_lie_in_a_devices_memory():
    device = ptxmath.EmulatedDevice()
    place, out = device.allocate(128), device.allocate(32)
    device.write(
        place, bytes(ptxmath.TensorMap(7, device.map(X), [8, 3], [32], [4, 2]))
    )
    device.load(MODULE).launch("by_pointer", 1, 1, [place, out])
    assert device.read(out, np.float32, 4).tolist() == [20, 21, 22, 23]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ptxmath.TensorMap.of(X, (2, 3)), "multiple of 16 bytes, not 12"),
        (lambda: ptxmath.TensorMap.of(X, (4,)), "2 box sizes"),
        (lambda: ptxmath.TensorMap.of(X, (2, 4), swizzle=3), "swizzle is one of"),
        (lambda: ptxmath.TensorMap.of(X, (-2, 4)), "box sizes are 0 to"),
        (lambda: ptxmath.TensorMap.of(X.T, (2, 4)), "not in C order"),
        (lambda: ptxmath.TensorMap("f8", X, [8], [], [4]), "one of u8, u16"),
        (lambda: ptxmath.TensorMap(13, X, [8], [], [4]), "not 13"),
        (lambda: ptxmath.TensorMap("f32", 8, [8], [], [4]), "multiple of 16"),
    ],
)
def test_a_bad_map_names_its_rule(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_cluster_prints_to_standard_output_or_a_chosen_file(capsys):
    MODULE.launch("ranks", 4, 1, [1], cluster=2)
    assert capsys.readouterr().out == "0\n1\n0\n1\n"
    file = io.StringIO()
    ptxmath.EmulatedDevice().load(MODULE).launch(
        "ranks", 3, 1, [1], cluster=3, print_to=file
    )
    MODULE.call("say", np.int32([7, 8]), print_to=file)
    assert (file.getvalue(), capsys.readouterr().out) == ("0\n1\n2\n7\n8\n", "")
    with pytest.raises(ValueError, match="no multiple of the cluster"):
        MODULE.launch("ranks", 3, 1, [1], cluster=2)


def test_what_was_printed_before_a_fault_is_kept(capsys):
    with pytest.raises(ptxmath.KernelFault):
        MODULE.launch("ranks", 2, 1, [0])
    assert capsys.readouterr().out == "0\n"
