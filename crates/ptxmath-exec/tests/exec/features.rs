//! PTX that compilers seldom write, against what a GPU made of it.

use ptxmath_exec::Launch;

use crate::case::Case;
use crate::random::Random;
use crate::{kernel_text, recording};

/// A name, what precedes the kernel, and its body. The body finds random words in `r0` to `r3`, and
/// `r4` to `r15` are stored after it.
const KERNELS: &[(&str, &str, &str)] = &[
    (
        "indexed_branch",
        "",
        "and.b32 r1, r0, 3; list: .branchtargets a, b, c, a; brx.idx r1, list;
         a: add.u32 r4, r0, 1; bra done; b: add.u32 r4, r0, 2; c: add.u32 r4, r4, 7;
         done: activemask.b32 r5;",
    ),
    (
        "reconvergence",
        "",
        "and.b32 r1, r0, 7; setp.lt.u32 p0, r1, 3; @p0 bra cold;
         again: add.u32 r4, r4, r2; sub.u32 r1, r1, 1; setp.gt.s32 p1, r1, 0; @p1 bra again;
         done: activemask.b32 r5; bra end;
         cold: st.volatile.global.u32 [to], r0; activemask.b32 r6; div.u32 r7, r2, 77; bra done; end:",
    ),
    (
        "shuffles",
        "",
        "shfl.sync.up.b32 r4|p0, r0, r1, 0x1800, -1; selp.u32 r5, 1, 0, p0;
         shfl.sync.down.b32 r6|p0, r0, r1, r2, -1; selp.u32 r7, 1, 0, p0;
         shfl.sync.bfly.b32 r8|p0, r0, r1, r2, -1; selp.u32 r9, 1, 0, p0;
         shfl.sync.idx.b32 r10|p0, r0, r1, r2, -1; selp.u32 r11, 1, 0, p0;
         shfl.sync.up.b32 r12, r0, r1, r2, -1;
         elect.sync r13|p0, -1; selp.u32 r14, 1, 0, p0;",
    ),
    (
        "barrier_from_two_branches",
        "",
        "and.b32 r1, r0, 1; setp.eq.u32 p0, r1, 0; @p0 bra other;
         shfl.sync.bfly.b32 r4, r2, 1, 31, -1; barrier.sync 1; bra done;
         other: shfl.sync.bfly.b32 r5, r3, 2, 31, -1; barrier.sync 1; done:",
    ),
    (
        "barrier_after_exits",
        "",
        "and.b32 r1, r0, 3; setp.eq.u32 p0, r1, 0; setp.ge.or.u32 p0, t, 160, p0; @p0 exit;
         setp.lt.s32 p1, r2, 0; vote.sync.ballot.b32 r4, !p1, -1; barrier.red.popc.u32 r5, 0, p1;
         match.all.sync.b32 r6|p2, 5, -1; redux.sync.and.b32 r7, r1, -1;",
    ),
    (
        "packing",
        "",
        ".reg .v2 .b32 pair; .reg .v4 .b16 quad; .reg .b8 byte<4>;
         mov.b64 d0, {r0, r1}; mov.b64 quad, d0; mov.b32 r4, {quad.w, quad.x};
         mov.b32 {byte0, byte1, byte2, byte3}, r2; mov.b32 r5, {byte3, byte0, byte2, byte1};
         ld.global.v2.b32 pair, [from+8]; mov.v2.b32 {r6, r7}, pair; mov.b64 {_, r8}, d0;
         ld.global.s8 r9, [from+1]; ld.global.s16 d1, [from+2]; mov.b64 {r10, r11}, d1;
         cvt.s32.s8 r12, r3; cvt.sat.s8.s32 r13, r3; cvt.u16.u32 r14, r3; st.global.u8 [to+1], d1;",
    ),
    (
        "predicate_pairs",
        "",
        "setp.lt.s32 p0, r0, 0; setp.lt.xor.u32 p1|p2, r1, r2, !p0; selp.u32 r4, 1, 0, p1; selp.u32 r5, 1, 0, p2;
         setp.gtu.and.f16x2 p1|p2, r1, r2, p0; selp.u32 r6, 1, 0, p1; selp.u32 r7, 1, 0, p2;
         @p0 setp.lt.f32 p0|p2, r2, r3; selp.u32 r8, 1, 0, p0; selp.u32 r9, 1, 0, p2;",
    ),
    (
        "carries",
        "",
        "add.cc.u32 r4, r0, r1; subc.cc.u32 r5, r2, r3; addc.cc.u32 r6, r0, r3; madc.hi.cc.u32 r7, r0, r1, r2;
         addc.u32 r8, 0, 0; sub.cc.u32 r9, r0, r1; subc.cc.u32 r10, r2, r3; subc.u32 r11, 0, 0;",
    ),
    (
        "float_atomics",
        ".shared .align 4 .b32 cells[128];",
        "mov.u32 r15, %tid.x; mov.u32 r14, cells; mad.lo.u32 r14, r15, 4, r14;
         and.b32 r12, r0, 0x80ffffff; and.b32 r13, r1, 0x80ffffff;
         st.global.b32 [to], r12; atom.global.add.f32 r4, [to], r13;
         st.shared.b32 [r14], r12; red.shared.add.f32 [r14], r13; ld.shared.b32 r5, [r14]; mov.u32 r14, 0;
         st.global.b32 [to+4], r2; atom.global.add.noftz.f16x2 r6, [to+4], r3; red.global.add.noftz.bf16x2 [to+4], r0;
         st.global.v2.b32 [to+8], {r12, r2}; atom.global.add.v2.f32 {r7, r8}, [to+8], {r13, r3};
         mov.b32 {h0, h1}, r2; atom.global.cas.b16 h2, [from+8], h0, h1; mov.b32 r9, {h2, h2};",
    ),
    (
        "matrix_moves",
        ".shared .align 16 .b8 tiles[2048];",
        "mov.u32 r15, %tid.x; xor.b32 r15, r15, 5; mov.u32 r14, tiles; mad.lo.u32 r14, r15, 16, r14;
         stmatrix.sync.aligned.m8n8.x4.shared.b16 [r14], {r0, r1, r2, r3}; bar.sync 0;
         ld.shared.v4.b32 {r4, r5, r6, r7}, [r14]; ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {r8}, [r14]; bar.sync 0;
         stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [r14], {r3, r0}; bar.sync 0;
         cvt.u64.u32 d0, r14; cvta.shared.u64 d0, d0; ldmatrix.sync.aligned.m8n8.x4.b16 {r9, r10, r11, r12}, [d0];
         mov.u32 r14, 0;",
    ),
    (
        "register_parameters",
        ".func (.reg .b32 low, .reg .b32 high) order(.reg .b32 a, .reg .b32 b) {
             .reg .pred p; setp.lt.u32 p, a, b; mov.b32 low, a; mov.b32 high, b; @p ret;
             mov.b32 low, b; mov.b32 high, a; ret; }",
        "call (r4, r5), order, (r0, r1); setp.lt.s32 p0, r2, 0; @p0 call (r6, r7), order, (r3, 0x80000000);",
    ),
    (
        "initialisers",
        ".const .f32 halves[4] = {0.5, -1.5, 0f7f800000};
         .global .s16 grid[2][2] = {{1, -2}, {3, 4}};
         .global .u64 links[2] = {generic(halves) + 4, generic(grid)};",
        "and.b32 r1, r0, 1; mov.u64 d0, links; mad.wide.u32 d0, r1, 8, d0; ld.global.u64 d0, [d0]; ld.u32 r4, [d0];
         ld.const.f32 r5, [halves+8]; ld.const.f32 r6, [halves+12]; ld.global.s16 r7, [grid+2];
         mov.u32 r8, %dynamic_smem_size; mov.u32 r9, %lanemask_gt; mov.u32 r10, %lanemask_eq;
         isspacep.global p0, from; selp.u32 r11, 1, 0, p0;",
    ),
];

/// Loads `r0` to `r3` before a kernel's body, and stores `r4` to `r15` after it.
pub(crate) fn with_words(body: &str) -> String {
    let zeros: String = (4..16).map(|n| format!("mov.u32 r{n}, 0; ")).collect();
    let store = |n: usize| {
        let [a, b, c, d] = [n, n + 1, n + 2, n + 3];
        format!("st.global.v4.b32 [to+{}], {{r{a}, r{b}, r{c}, r{d}}}; ", 4 * n)
    };
    let stores = [4, 8, 12].map(store).concat();
    format!("ld.global.v4.b32 {{r0, r1, r2, r3}}, [from]; {zeros}\n{body}\n{stores}")
}

pub(crate) fn cases() -> Vec<Case> {
    let case = |&(name, items, body): &(&str, &str, &str)| {
        let body = with_words(body);
        let launch = Launch::linear(2, 96).with_shared_bytes(48);
        Case::simple(name, kernel_text(items, &body), launch, Random::named(name).bytes(64 * 192))
    };
    KERNELS.iter().map(case).collect()
}

#[test]
fn every_kernel_gives_the_recorded_bits() {
    recording::replay(include_str!("../recordings/features.tsv"), &cases());
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn needs_gpu_every_kernel_gives_its_bits() {
    recording::record("features.tsv", &cases());
}
