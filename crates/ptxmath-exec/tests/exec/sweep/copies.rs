//! `cp.async`, and bulk copies and reductions.

use ptxmath_exec::Launch;

use super::{case, copy_shared, wait};
use crate::case::Case;
use crate::random::Random;

const BYTES: usize = 4096;
/// The mbarrier follows the data.
const LAUNCH: Launch = Launch::linear(1, 64).with_shared_bytes(BYTES as u32 + 16);

/// Any bits, with many subnormal, tiny, huge and special floats of `size` bytes among them.
pub(super) fn awkward(random: &mut Random, size: usize, bytes: usize) -> Vec<u8> {
    let mut data = random.bytes(bytes);
    for value in data.chunks_exact_mut(size) {
        let top = value[size - 1];
        value[size - 1] =
            random.pick(&[top, top & 0x80, top & 0x80, top | 0x7f, top & 0x81 | 0x3e]);
        if size > 1 && random.one_in(4) {
            let next = random.pick(&[0, 0x80, 0xf0]);
            value[..size - 1].fill(0);
            value[size - 2] = next;
        }
    }
    data
}

/// Shared memory starts as the buffer `local`, and ends there.
fn copy(name: &str, size: usize, body: &str) -> Case {
    let mut random = Random::named(name);
    let buffers = ["local", "far"].map(|buffer| (buffer, awkward(&mut random, size, BYTES)));
    let [before, after] = [true, false].map(|is_inwards| copy_shared("local", BYTES, is_inwards));
    case(name, LAUNCH, buffers.into(), &format!("{before}{body}\n{after}"))
}

fn small_copies() -> Vec<Case> {
    let mut cases = Vec::new();
    for (level, size) in [("ca", 4), ("ca", 8), ("ca", 16), ("cg", 16)] {
        for limit in ["", ", r1", ", 2", ", p0", ", !p0"] {
            let (opcode, operands) =
                (format!("cp.async.{level}.shared.global"), format!("{size}{limit}"));
            let body = format!(
                "xor.b32 r0, t, 21; mad.lo.u32 r0, r0, 48, tile; mad.wide.u32 at, t, 32, far;
                 rem.u32 r1, t, {}; setp.lt.u32 p0, r1, 3; setp.ne.u32 p1, r1, 1;
                 {opcode} [r0], [at], {operands}; cp.async.commit_group;
                 @p1 {opcode}.L2::128B [r0+16], [at+16], {operands}; cp.async.wait_group 1; cp.async.wait_all;",
                size + 1
            );
            cases.push(copy(&format!("{opcode} {operands}"), 1, &body));
        }
    }
    cases
}

/// Makes one copy of 2,000 bytes, which signals an mbarrier.
fn into_shared(opcode: &str, size: usize, from: &str) -> Case {
    let body = format!(
        "setp.eq.u32 p1, t, 0; add.u32 r0, tile, {BYTES}; @p1 mbarrier.init.shared.b64 [r0], 1;
         fence.proxy.async; bar.sync 0; @p1 mbarrier.arrive.expect_tx.shared.b64 _, [r0], 2000;
         @p1 {opcode} [tile+32], [{from}+2080], 2000, [r0]; {} @!p0 exit;",
        wait("r0")
    );
    let mut case = copy(opcode, size, &body);
    case.steps[0].launch = LAUNCH.with_cluster([1; 3]);
    case
}

fn into_global(opcode: &str, size: usize) -> Case {
    let body = format!(
        "setp.eq.u32 p1, t, 0; @p1 {opcode} [far+16], [tile+48], 4000; cp.async.bulk.commit_group;
         cp.async.bulk.wait_group.read 0; cp.async.bulk.wait_group 0;"
    );
    copy(opcode, size, &body)
}

pub(super) fn cases() -> Vec<Case> {
    const SIGNAL: &str = "mbarrier::complete_tx::bytes";
    const TO_GLOBAL: &str = "add.u32 add.s32 add.u64 add.f32 add.f64 add.noftz.f16 add.noftz.bf16 \
        min.u32 min.s32 min.u64 min.s64 min.f16 min.bf16 max.u32 max.s32 max.u64 max.s64 max.f16 \
        max.bf16 inc.u32 dec.u32 and.b32 and.b64 or.b32 or.b64 xor.b32 xor.b64";
    const TO_SHARED: &str = "add.u32 add.s32 add.u64 min.u32 min.s32 max.u32 max.s32 inc.u32 dec.u32 and.b32 or.b32 xor.b32";
    let size = |reduction: &str| reduction[reduction.len() - 2..].parse::<usize>().unwrap() / 8;
    let mut cases = small_copies();
    cases.extend([
        into_shared(&format!("cp.async.bulk.shared::cta.global.{SIGNAL}"), 1, "far"),
        into_shared(&format!("cp.async.bulk.shared::cluster.global.{SIGNAL}"), 1, "far"),
        into_shared(&format!("cp.async.bulk.shared::cluster.shared::cta.{SIGNAL}"), 1, "tile"),
        into_global("cp.async.bulk.global.shared::cta.bulk_group", 1),
    ]);
    cases.extend(TO_GLOBAL.split(' ').map(|reduction| {
        into_global(
            &format!("cp.reduce.async.bulk.global.shared::cta.bulk_group.{reduction}"),
            size(reduction),
        )
    }));
    cases.extend(TO_SHARED.split(' ').map(|reduction| {
        let opcode =
            format!("cp.reduce.async.bulk.shared::cluster.shared::cta.{SIGNAL}.{reduction}");
        into_shared(&opcode, size(reduction), "tile")
    }));
    cases
}
