//! Mbarriers, clusters, 128-bit accesses and the heap, against what a GPU made of them.

use ptxmath_exec::{Concern, Control, Launch, Module};

use crate::case::Case;
use crate::features::with_words;
use crate::random::Random;
use crate::{kernel_text, recording};

/// `wait` gives up in the end, so that a mistake cannot hang a GPU.
const ITEMS: &str = ".shared .align 8 .b64 full, empty; .shared .align 16 .b32 cells[512];
    .extern .func (.param .b64 pointer) malloc(.param .b64 bytes); .extern .func free(.param .b64 pointer);
    .func wait(.reg .b32 mbarrier, .reg .b32 parity) { .reg .b32 tries; .reg .pred p; mov.u32 tries, 0;
        again: mbarrier.test_wait.parity.acquire.cluster.shared.b64 p, [mbarrier], parity;
        add.u32 tries, tries, 1; setp.lt.and.u32 p, tries, 1000000, !p; @p bra again; }";

/// Gives names to what most kernels need. `SYNC` stands for a barrier of the whole cluster.
const PROLOGUE: &str = ".reg .b32 own, rank, peer, cell, a, b, f, e, i; .reg .pred first;
    mov.u32 own, %tid.x; setp.eq.u32 first, own, 0; mov.u32 rank, %cluster_ctarank; xor.b32 peer, rank, 1;
    mov.u32 cell, cells; mad.lo.u32 cell, own, 16, cell; mov.u32 f, full; mov.u32 e, empty;";

/// A name and a body, as for the kernels of `features`. Eight blocks of 64 run in clusters of 2 x 2.
const KERNELS: &[(&str, &str)] = &[
    (
        "cluster_registers",
        "mov.u32 r4, %clusterid.x; mov.u32 r5, %nclusterid.x; mov.u32 r6, %cluster_ctaid.x; mov.u32 r7, %cluster_ctaid.y;
         mov.u32 r8, %cluster_nctaid.y; mov.u32 r9, rank; mov.u32 r10, %cluster_nctarank; mov.u32 r11, %nclusterid.y;
         mov.pred p0, %is_explicit_cluster; selp.u32 r12, 1, 2, p0; mov.u32 r13, %cluster_nctaid.z;
         mov.u32 r14, %reserved_smem_offset_begin; mov.u32 r15, %reserved_smem_offset_1;",
    ),
    (
        "cluster_addresses",
        "mapa.shared::cluster.u32 a, cell, peer; sub.u32 r4, a, cell; getctarank.shared::cluster.u32 r5, a;
         getctarank.shared::cluster.u32 r6, cell; shr.u32 r7, cell, 24;
         cvt.u64.u32 d0, cell; cvta.shared.u64 d0, d0; mapa.u64 d1, d0, peer; getctarank.u64 r8, d1;
         isspacep.shared p0, d1; selp.u32 r9, 1, 2, p0; isspacep.shared::cluster p0, d1; selp.u32 r10, 1, 2, p0;
         isspacep.shared p0, d0; selp.u32 r11, 1, 2, p0; isspacep.global p0, d1; selp.u32 r12, 1, 2, p0;
         cvta.to.shared::cluster.u64 d2, d1; cvt.u32.u64 r13, d2; sub.u32 r13, r13, a;
         cvt.u64.u32 d3, a; cvta.shared::cluster.u64 d3, d3; sub.u64 d3, d3, d1; cvt.u32.u64 r14, d3;",
    ),
    (
        "distributed_shared_memory",
        "st.shared.v4.b32 [cell], {r0, r1, r2, r3}; SYNC mapa.shared::cluster.u32 a, cell, peer;
         ld.shared::cluster.v2.b32 {r4, r5}, [a]; atom.shared::cluster.max.s32 r6, [a+8], r0; SYNC
         cvt.u64.u32 d0, cell; cvta.shared.u64 d0, d0; xor.b32 b, rank, 3; mapa.u64 d0, d0, b; st.u16 [d0+2], r2;
         mapa.shared::cluster.u32 a, cell, 2; red.relaxed.cluster.shared::cluster.add.u32 [a+12], r1;
         barrier.cluster.arrive.release.aligned; add.u32 r7, r0, r1; barrier.cluster.wait.acquire.aligned;
         ld.shared.v4.b32 {r8, r9, r10, r11}, [cell];",
    ),
    (
        "cluster_barrier_after_exits",
        "st.shared.b32 [cell], r0; setp.ge.u32 p0, own, 40; setp.eq.or.u32 p0, rank, 3, p0; @p0 exit;
         barrier.cluster.arrive; barrier.cluster.wait; mapa.shared::cluster.u32 a, cell, 1;
         ld.shared::cluster.b32 r4, [a]; barrier.cluster.arrive.relaxed; barrier.cluster.wait;",
    ),
    (
        "phases",
        "@!first exit; mbarrier.init.shared.b64 [f], 5; mbarrier.arrive.noComplete.shared.b64 d0, [f], 2;
         mbarrier.pending_count.b64 r4, d0; mbarrier.test_wait.shared.b64 p0, [f], d0; selp.u32 r5, 1, 2, p0;
         mbarrier.test_wait.parity.shared.b64 p0, [f], 1; selp.u32 r6, 1, 2, p0;
         mbarrier.arrive_drop.noComplete.shared.b64 d1, [f], 1; mbarrier.pending_count.b64 r7, d1;
         mbarrier.arrive.shared.b64 _, [f], 2; mbarrier.try_wait.shared.b64 p0, [f], d0, 100; selp.u32 r8, 1, 2, p0;
         cvta.shared.u64 d3, full; mbarrier.arrive.noComplete.b64 d2, [d3], 3; mbarrier.pending_count.b64 r9, d2;
         mbarrier.test_wait.b64 p0, [d3], d2; selp.u32 r10, 1, 2, p0; mbarrier.arrive_drop.b64 _, [d3];
         mbarrier.test_wait.b64 p0, [d3], d2; selp.u32 r11, 1, 2, p0; mbarrier.inval.shared.b64 [f];
         mbarrier.init.b64 [d3], 1; mbarrier.test_wait.parity.b64 p0, [d3], 0; selp.u32 r12, 1, 2, p0;",
    ),
    (
        "transaction_counts",
        "@!first exit; mbarrier.init.shared.b64 [f], 2; mbarrier.expect_tx.relaxed.cta.shared.b64 [f], 100;
         mbarrier.arrive.expect_tx.shared.b64 d0, [f], 28; mbarrier.arrive.shared.b64 _, [f];
         mbarrier.test_wait.shared.b64 p0, [f], d0; selp.u32 r4, 1, 2, p0;
         mbarrier.complete_tx.relaxed.cta.shared.b64 [f], 127; mbarrier.test_wait.shared.b64 p0, [f], d0; selp.u32 r5, 1, 2, p0;
         mbarrier.complete_tx.shared.b64 [f], 1; call wait, (f, 0); mbarrier.test_wait.shared.b64 p0, [f], d0; selp.u32 r6, 1, 2, p0;
         mbarrier.complete_tx.shared.b64 [f], 64; mbarrier.arrive.shared.b64 _, [f];
         mbarrier.arrive_drop.expect_tx.shared.b64 d0, [f], 64; call wait, (f, 1);
         mbarrier.test_wait.shared.b64 p0, [f], d0; selp.u32 r7, 1, 2, p0;
         mbarrier.arrive.shared.b64 d0, [f]; mbarrier.test_wait.shared.b64 p0, [f], d0; selp.u32 r8, 1, 2, p0;",
    ),
    (
        "producer_and_consumer",
        "@first mbarrier.init.shared.b64 [f], 32; @first mbarrier.init.shared.b64 [e], 32; bar.sync 0;
         mov.u32 i, 0; setp.lt.u32 p0, own, 32; @p0 bra consume;
         produce: not.b32 a, i; and.b32 a, a, 1; call wait, (e, a); mad.lo.u32 r0, r0, r1, i; st.shared.b32 [cell], r0;
         mbarrier.arrive.shared.b64 _, [f]; add.u32 i, i, 1; setp.lt.u32 p1, i, 9; @p1 bra produce; bra done;
         consume: and.b32 a, i, 1; call wait, (f, a); ld.shared.b32 r5, [cell+512]; mad.lo.u32 r4, r4, 3, r5;
         mbarrier.arrive.shared.b64 _, [e]; add.u32 i, i, 1; setp.lt.u32 p1, i, 9; @p1 bra consume; done:",
    ),
    (
        "arrival_after_copies",
        "@first mbarrier.init.shared.b64 [f], 64; @first mbarrier.init.shared.b64 [e], 64; bar.sync 0;
         cp.async.ca.shared.global [cell], [from+16], 8; cp.async.mbarrier.arrive.noinc.shared.b64 [f]; call wait, (f, 0);
         cp.async.ca.shared.global [cell+8], [from+32], 8; cp.async.mbarrier.arrive.shared.b64 [e];
         mbarrier.arrive.shared.b64 _, [e]; call wait, (e, 0);
         mov.u32 a, cells; xor.b32 b, own, 33; mad.lo.u32 a, b, 16, a; ld.shared.v4.b32 {r4, r5, r6, r7}, [a];",
    ),
    (
        "asynchronous_stores",
        "@first mbarrier.init.shared.b64 [f], 1; st.shared.v4.b32 [cell], {r0, r1, r2, r3};
         fence.mbarrier_init.release.cluster; SYNC @first mbarrier.arrive.expect_tx.shared.b64 _, [f], 1024;
         mapa.shared::cluster.u32 a, cell, peer; mapa.shared::cluster.u32 b, f, peer;
         st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.b32 [a], {r3, r2}, [b];
         red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [a+8], r0, [b];
         red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.min.s32 [a+12], r1, [b];
         call wait, (f, 0); ld.shared.v4.b32 {r4, r5, r6, r7}, [cell]; SYNC",
    ),
    (
        "remote_arrival",
        "@first mbarrier.init.shared.b64 [f], 64; SYNC mapa.shared::cluster.u32 a, cell, peer;
         st.shared::cluster.b32 [a], r0; mapa.shared::cluster.u32 b, f, peer;
         mbarrier.arrive.release.cluster.shared::cluster.b64 _, [b]; call wait, (f, 0); ld.shared.b32 r4, [cell]; SYNC",
    ),
    (
        "multicast",
        "@first mbarrier.init.shared.b64 [f], 1; st.shared.v4.b32 [cell], {r0, r1, r2, r3}; fence.proxy.async; SYNC
         setp.eq.u32 p1, rank, 2; selp.u32 a, 0, 1024, p1; @first mbarrier.arrive.expect_tx.shared.b64 _, [f], a;
         setp.eq.and.u32 p0, rank, 1, first; mov.b16 h0, 11;
         @p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [cell], [from], 1024, [f], h0;
         call wait, (f, 0); ld.shared.v4.b32 {r4, r5, r6, r7}, [cell]; SYNC",
    ),
    (
        "copy_to_a_peer",
        "@first mbarrier.init.shared.b64 [f], 1; st.shared.v4.b32 [cell], {r0, r1, r2, r3}; fence.proxy.async; SYNC
         @first mbarrier.arrive.expect_tx.shared.b64 _, [f], 1024;
         mapa.shared::cluster.u32 a, cell, peer; mapa.shared::cluster.u32 b, f, peer;
         @first cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [a+1024], [cell], 1024, [b];
         call wait, (f, 0); ld.shared.v4.b32 {r4, r5, r6, r7}, [cell+1024]; SYNC",
    ),
    (
        "wide_registers",
        ".reg .b128 x, y, z; ld.global.b128 x, [from+16]; mov.b64 d0, {r0, r1}; mov.b64 d1, {r2, r3}; mov.b128 y, {d0, d1};
         st.relaxed.gpu.b128 [to], x; atom.global.cas.b128 z, [to], y, y; atom.global.cas.b128 z, [to], z, y;
         mov.b128 {d2, d3}, z; mov.b64 {r4, r5}, d2; mov.b64 {r6, r7}, d3;
         st.shared.b128 [cell], y; atom.shared.exch.b128 z, [cell], x; mov.b128 {_, d3}, z; mov.b64 {r8, r9}, d3;
         ld.shared.b128 y, [cell]; mov.b128 z, y; mov.b128 {d2, _}, z; mov.b64 {r10, r11}, d2;",
    ),
    (
        "heap",
        "and.b32 a, r0, 127; mad.wide.u32 d1, a, 1, 8; call (d0), malloc, (d1); st.v2.b32 [d0], {r1, r2};
         call (d2), malloc, (64); st.b32 [d2], r3; ld.b32 r4, [d0+4]; ld.global.b32 r5, [d2];
         cvt.u32.u64 r6, d0; and.b32 r6, r6, 15; call free, (d0); call free, (d2); call free, (0);
         call (d0), malloc, (0x40000000); cvt.u32.u64 r7, d0; griddepcontrol.launch_dependents; griddepcontrol.wait;",
    ),
];

fn case(name: &str, body: &str) -> Case {
    let body = body.replace("SYNC", "barrier.cluster.arrive; barrier.cluster.wait;");
    // The blocks of the second row have threads 256 and up.
    let body = format!(
        "mov.u32 r0, %ctaid.y; mad.wide.u32 to, r0, 16384, to; mad.wide.u32 from, r0, 16384, from; {PROLOGUE} {}",
        with_words(&body)
    );
    let input = Random::named(name).bytes(64 * 512);
    let mut case = Case::simple(name, kernel_text(ITEMS, &body), Launch::linear(8, 64), input);
    case.steps[0].launch = Launch::new([4, 2, 1], [64, 1, 1]).with_cluster([2, 2, 1]);
    case
}

pub(crate) fn cases() -> Vec<Case> {
    KERNELS.iter().map(|(name, body)| case(name, body)).collect()
}

#[test]
fn every_kernel_gives_the_recorded_bits() {
    recording::replay(include_str!("../recordings/cooperation.tsv"), &cases());
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn needs_gpu_every_kernel_gives_its_bits() {
    recording::record("cooperation.tsv", &cases());
}

#[test]
fn a_misuse_is_a_fault_with_its_line() {
    const START: &str = "@first mbarrier.init.shared.b64 [f], 1; bar.sync 0;";
    const BULK: &str = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes";
    const TENSOR: &str =
        "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes";
    const WGMMA: &str =
        "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {r4, r5}, d0, d0, 1, 1, 1, 0, 0";
    for (body, message) in [
        ("spin: mbarrier.try_wait.parity.shared.b64 p0, [f], 0; @!p0 bra spin;", "cannot complete"),
        ("mbarrier.arrive.shared.b64 _, [e];", "has not been initialised"),
        ("mbarrier.arrive.shared.b64 _, [f], 2;", "2 more arrive at an mbarrier that awaits 1"),
        ("mbarrier.init.shared.b64 [e], 0;", "not 0"),
        ("mbarrier.init.b64 [to], 1;", "must lie in shared memory"),
        (
            "@first barrier.cluster.arrive; @first barrier.cluster.wait; bar.sync 0;",
            "cannot complete",
        ),
        ("mapa.shared::cluster.u32 a, cell, 4; st.shared::cluster.b32 [a], 0;", "out of bounds"),
        ("xor.b32 a, cell, 0x1000000; st.shared.b32 [a], 0;", "out of bounds"),
        (&format!("{BULK} [cell], [from], 24, [f];"), "a multiple of 16 bytes"),
        (&format!("{BULK} [cell], [from], 4096, [f];"), "out of bounds"),
        (&format!("{BULK} [cell], [from+8], 16, [f];"), "misaligned"),
        (
            &format!("mov.b16 h0, 16; {BULK}.multicast::cluster [cell], [from], 16, [f], h0;"),
            "outside a cluster of 4",
        ),
        (&format!("{TENSOR} [cell], [out, {{r0}}], [f];"), "a bad tensor map"),
        ("mov.u32 a, 5; cp.async.ca.shared.global [cell], [from], 4, a;", "cannot read 5"),
        ("@first movmatrix.sync.aligned.m8n8.trans.b16 r4, r0;", "only part of the warp"),
        ("@!first exit; movmatrix.sync.aligned.m8n8.trans.b16 r4, r0;", "only part of the warp"),
        (&format!("mov.b64 d0, 64; {WGMMA};"), "only part of the warpgroup"),
        ("@first wgmma.commit_group.sync.aligned;", "only part of the warp"),
        ("@first setmaxnreg.dec.sync.aligned.u32 24;", "only part of the warp"),
        ("call free, (to);", "did not come from malloc"),
    ] {
        let mut case = case("", &format!("{START}\n{body} // here"));
        case.ptx = case.ptx.replace("sm_90", "sm_90a");
        let line = 1 + case.ptx.lines().position(|line| line.contains("// here")).unwrap();
        let error = case.on_cpu(Control::new()).unwrap_err().to_string();
        assert!(
            error.contains(message) && error.contains(&format!("line {line},")),
            "{body}: {error}"
        );
    }
}

#[test]
fn a_cluster_that_the_driver_would_refuse_is_refused() {
    for (directive, cluster, message) in [
        (".explicitcluster", None, "demands a cluster size"),
        (".reqnctapercluster 2", Some([4, 1, 1]), "demands [2, 1, 1]"),
        (".maxclusterrank 2", Some([4, 1, 1]), "may have 1 to 2 blocks"),
        ("", Some([3, 1, 1]), "is no multiple of the cluster"),
        ("", Some([0, 1, 1]), "may have 1 to"),
    ] {
        let mut case = case("", "");
        case.ptx = case.ptx.replace("k_in) {", &format!("k_in) {directive} {{"));
        case.steps[0].launch.cluster = cluster;
        let error = case.on_cpu(Control::new()).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn time_and_placement_are_deterministic_and_flagged() {
    let body =
        "mov.u32 r4, %clock; mov.u64 d0, %globaltimer; cvt.u32.u64 r5, d0; mov.u32 r6, %smid;
        mov.u32 r7, %nsmid; mov.u32 r8, %warpid; mov.u32 r9, %clock;";
    let case = case("", body);
    let [alone, together] =
        [1, 3].map(|threads| case.on_cpu(Control::new().threads(threads)).unwrap());
    assert!(alone == together);
    for (thread, words) in
        bytemuck::pod_collect_to_vec::<u8, [u32; 16]>(&alone[0]).iter().enumerate()
    {
        assert!(
            words[4] < words[9] && words[6] < words[7] && words[8] as usize == thread % 64 / 32
        );
    }
    let findings = case.ptx.parse::<Module>().unwrap().check();
    assert!(
        findings
            .iter()
            .any(|finding| finding.concern == Concern::Varies && finding.detail.contains("%smid"))
    );
}
