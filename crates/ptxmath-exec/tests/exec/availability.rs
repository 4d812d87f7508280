//! An instruction runs from the very `.version` and `.target` from which ptxas takes it.

use ptxmath::ArchId;
use ptxmath_arch::CudaVersion;
use ptxmath_exec::Module;
use ptxmath_gen::Toolkit;

use crate::{HEADER, kernel_text};

const VERSIONS: [&str; 32] = [
    "2.3", "3.0", "3.1", "3.2", "4.0", "4.1", "4.2", "4.3", "5.0", "6.0", "6.1", "6.2", "6.3",
    "6.4", "6.5", "7.0", "7.1", "7.2", "7.3", "7.4", "7.5", "7.6", "7.7", "7.8", "8.0", "8.1",
    "8.2", "8.3", "8.4", "8.5", "8.6", "8.8",
];
const TARGETS: [u32; 15] = [20, 30, 32, 35, 50, 52, 53, 60, 61, 70, 72, 75, 80, 86, 90];

const INSTRUCTIONS: &str = "mad.lo.cc.u32 r4, r0, r1, r2
    add.cc.u64 d0, d1, d2
    shf.l.wrap.b32 r4, r0, r1, r2
    rsqrt.approx.ftz.f64 d0, d1
    vabsdiff4.u32.u32.u32 r4, r0, r1, r2
    lop3.b32 r4, r0, r1, r2, 5
    fns.b32 r4, r0, r1, r2
    dp4a.u32.u32 r4, r0, r1, r2
    add.f16 h0, h1, h2
    fma.rn.f16x2 r4, r0, r1, r2
    fma.rn.relu.f16 h0, h1, h2, h3
    neg.f16 h0, h1
    abs.f16x2 r4, r0
    min.f16 h0, h1, h2
    min.NaN.f32 r4, r0, r1
    max.xorsign.abs.f32 r4, r0, r1
    setp.lt.f16 p0, h0, h1
    set.lt.u32.f16 r4, h0, h1
    set.lt.f16.f32 h0, r0, r1
    fma.rn.bf16 h0, h1, h2, h3
    add.bf16 h0, h1, h2
    tanh.approx.f32 r4, r0
    ex2.approx.f16 h0, h1
    ex2.approx.ftz.bf16 h0, h1
    cvt.pack.sat.u16.s32 r4, r0, r1
    cvt.rn.bf16.f32 h0, r0
    cvt.f32.bf16 r4, h0
    cvt.rn.f16x2.f32 r4, r0, r1
    cvt.rna.tf32.f32 r4, r0
    cvt.rn.tf32.f32 r4, r0
    cvt.rn.satfinite.f16.f32 h0, r0
    cvt.rn.satfinite.bf16.f32 h0, r0
    bmsk.clamp.b32 r4, r0, r1
    szext.wrap.s32 r4, r0, r1
    add.u16x2 r4, r0, r1
    max.relu.s32 r4, r0, r1
    cvta.const.u64 d0, d1
    cvta.param.u64 d0, d1
    ld.global.nc.u32 r4, [from]
    ld.acquire.gpu.u32 r4, [from]
    ld.relaxed.cluster.u32 r4, [from]
    ld.weak.u32 r4, [from]
    ld.mmio.relaxed.sys.u32 r4, [from]
    ld.global.L1::evict_last.u32 r4, [from]
    ld.global.L2::128B.u32 r4, [from]
    ld.global.L2::256B.u32 r4, [from]
    ld.shared::cta.u32 r4, [r0]
    ld.param::entry.u64 d0, [k_in]
    alloca.u64 d0, 8
    ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r4}, [r0]
    stmatrix.sync.aligned.m8n8.x1.shared.b16 [r0], {r4}
    red.global.add.f64 [to], d0
    red.global.sys.add.u32 [to], r0
    red.global.max.u64 [to], d0
    red.global.add.noftz.f16 [to], h0
    red.global.add.noftz.f16x2 [to], r0
    red.global.add.noftz.bf16 [to], h0
    red.global.add.v2.f32 [to], {r0, r1}
    atom.global.cas.b16 h0, [to], h1, h2
    bar.cta.sync 0
    barrier.sync 0
    bar.warp.sync -1
    shfl.sync.up.b32 r4, r0, 1, 0, -1
    vote.sync.ballot.b32 r4, p0, -1
    match.any.sync.b32 r4, r0, -1
    activemask.b32 r4
    redux.sync.add.u32 r4, r0, -1
    elect.sync r4|p0, -1
    fence.sc.gpu
    fence.proxy.async
    nanosleep.u32 5
    griddepcontrol.wait
    cp.async.ca.shared.global [r0], [from], 4
    cp.async.wait_all
    cp.async.mbarrier.arrive.noinc.shared.b64 [r0]
    cp.async.bulk.global.shared::cta.bulk_group [to], [r0], 16
    cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [r0], [from], 16, [r1]
    cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [to], [r0], 16
    cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [to, {r0}], [r1]
    mbarrier.init.shared.b64 [r0], 1
    mbarrier.arrive.shared.b64 _, [r0]
    mbarrier.arrive.shared.b64 d0, [r0], 2
    mbarrier.arrive.relaxed.cta.shared.b64 d0, [r0]
    mbarrier.arrive.release.cta.shared.b64 d0, [r0]
    mbarrier.arrive.expect_tx.shared.b64 d0, [r0], 16
    mbarrier.test_wait.parity.shared.b64 p0, [r0], 1
    mbarrier.try_wait.shared.b64 p0, [r0], d0
    barrier.cluster.arrive
    barrier.cluster.arrive.relaxed
    mapa.u64 d0, d1, 1
    red.async.relaxed.cluster.mbarrier::complete_tx::bytes.add.u32 [d0], r0, [d1]
    st.async.mbarrier::complete_tx::bytes.u32 [d0], r0, [d1]
    movmatrix.sync.aligned.m8n8.trans.b16 r4, r0
    mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f16 {r0, r1, r2, r3}, {r4, r5}, {r6, r7}, {r0, r1, r2, r3}
    mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {r0, r1}, {r4, r5}, {r6}, {r0, r1}
    mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {r0, r1}, {r4}, {r6}, {r0, r1}
    mma.sync.aligned.m8n8k16.row.col.satfinite.s32.s8.s8.s32 {r0, r1}, {r4}, {r6}, {r0, r1}
    mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.xor.popc {r0, r1}, {r4}, {r6}, {r0, r1}
    mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {d0, d1}, {d2}, {d3}, {d0, d1}
    mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {r0, r1}, {r4, r5}, {r6, r7}, {r0, r1}, r8, 0
    wmma.load.c.sync.aligned.row.m16n16k16.f16 {r0, r1, r2, r3}, [from]
    wmma.load.a.sync.aligned.row.m16n16k16.s8 {r0, r1}, [from]
    { .reg .b128 x; ld.global.b128 x, [from]; } mov.u32 r0, 0
    mov.u32 r4, %clusterid.x
    mov.u64 d0, %globaltimer
    mov.u32 r4, %dynamic_smem_size
    mov.u32 r4, %aggr_smem_size
    mov.u32 r4, %reserved_smem_offset_begin";

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn needs_toolkit_each_instruction_starts_where_ptxas_says() {
    let toolkit = Toolkit::release(CudaVersion::new(13, 0)).unwrap();
    let mut failures = Vec::new();
    for instruction in INSTRUCTIONS.lines().map(str::trim) {
        let text = |version: usize, target: usize| {
            let header = format!(".version {} .target sm_{}", VERSIONS[version], TARGETS[target]);
            kernel_text("", &format!("{instruction};")).replace(HEADER, &header)
        };
        let runs = |ptx: &str| ptx.parse::<Module>().is_ok_and(|module| module.kernel("k").is_ok());
        let newest = VERSIONS.len() - 1;
        let target = (0..TARGETS.len()).find(|&at| runs(&text(newest, at))).expect(instruction);
        let version = (0..=newest).find(|&at| runs(&text(at, target))).unwrap();
        let earlier = [(version.saturating_sub(1), target), (newest, target.saturating_sub(1))];
        for (version, target) in earlier.into_iter().chain([(version, target)]) {
            let ptx = text(version, target);
            if toolkit.assemble(&ptx, ArchId::plain(90), &[]).is_ok() != runs(&ptx) {
                let (header, runs) = (ptx.lines().next().unwrap(), runs(&ptx));
                failures.push(format!("{instruction} under {header}: it runs here is {runs}"));
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}
