//! Whatever the number of host threads, the result is that of running the blocks one by one.

use std::sync::Mutex;

use ptxmath::matrix::{Element, Matrix, TensorCore};
use ptxmath::{Column, ColumnMut, DEFAULT_ARCH};
use ptxmath_exec::{Control, Error, Launch};

use crate::case::Case;
use crate::kernel_text;
use crate::random::Random;

const BLOCKS: u32 = 1500;

/// Each block first idles, so that a launch has many chunks, and has its number in `r1`.
fn outcome(body: &str) -> Result<Vec<Vec<u8>>, Error> {
    let idle = "mov.u32 r0, 150; idle: sub.u32 r0, r0, 1; setp.ne.u32 p0, r0, 0; @p0 bra idle; mov.u32 r1, %ctaid.x;";
    let input = Random::named(body).reals("f32", 16 * 32 * BLOCKS as usize);
    let case = Case::simple(
        "",
        kernel_text("", &format!("{idle} {body}")),
        Launch::linear(BLOCKS, 32),
        input,
    );
    let in_turn = case.on_cpu(Control::new().threads(1));
    for threads in [2, 7] {
        assert!(
            case.on_cpu(Control::new().threads(threads)) == in_turn,
            "{threads} threads: {body}"
        );
    }
    in_turn
}

fn word(buffers: &[Vec<u8>], index: usize) -> u32 {
    u32::from_le_bytes(buffers[0].as_chunks().0[index])
}

#[test]
fn the_last_block_wins_a_race_to_write() {
    assert_eq!(word(&outcome("st.global.u32 [out], r1;").unwrap(), 0), BLOCKS - 1);
}

#[test]
fn a_block_sees_the_plain_writes_of_earlier_blocks() {
    let count = "ld.global.u32 r2, [out]; add.u32 r2, r2, 1; st.global.u32 [out], r2;";
    assert_eq!(word(&outcome(count).unwrap(), 0), BLOCKS);
    // Too seldom for any chunk to meet its own write.
    let seldom = format!("rem.u32 r3, r1, 300; setp.ne.u32 p0, r3, 299; @p0 ret; {count}");
    assert_eq!(word(&outcome(&seldom).unwrap(), 0), BLOCKS / 300);
}

#[test]
fn a_block_sees_its_own_writes() {
    let buffers =
        outcome("st.global.u32 [to], t; ld.global.u32 r2, [to]; st.global.u32 [to+4], r2;")
            .unwrap();
    assert_eq!(word(&buffers, 16 * 40_000 + 1), 40_000);
}

#[test]
fn tickets_go_in_thread_order() {
    let buffers = outcome("atom.global.add.u32 r2, [out+4], 1; st.global.u32 [to], r2;").unwrap();
    assert!((0..32 * BLOCKS).all(|thread| word(&buffers, 16 * thread as usize) == thread));
}

#[test]
fn float_atomics_add_in_thread_order() {
    let buffers = outcome("ld.global.f32 r2, [from]; atom.global.add.f32 r3, [out], r2;").unwrap();
    let terms = buffers[1].as_chunks().0.iter().step_by(16).map(|&bytes| f32::from_le_bytes(bytes));
    assert_eq!(word(&buffers, 0), terms.fold(0.0, |sum, term| sum + term).to_bits());
}

#[test]
fn a_block_may_wait_for_the_one_before() {
    let body = "wait: ld.acquire.gpu.u32 r2, [out]; setp.ne.u32 p0, r2, r1; @p0 bra wait;
                bar.sync 0; add.u32 r2, r2, 1; st.release.gpu.u32 [out], r2;";
    assert_eq!(word(&outcome(body).unwrap(), 0), BLOCKS);
}

#[test]
fn the_first_bad_block_is_reported() {
    let error = outcome("setp.ge.u32 p0, r1, 777; @p0 trap;").unwrap_err();
    assert!(error.to_string().contains("block (777, 0, 0)"), "{error}");
}

#[test]
fn nothing_is_left_over_from_other_blocks() {
    let body = ".shared .b32 s; .local .b32 l; ld.shared.u32 r2, [s]; ld.local.u32 r3, [l];
                st.global.v4.u32 [to], {r2, r3, r4, r4}; bar.sync 0;
                st.shared.u32 [s], 1; st.local.u32 [l], 1; mov.u32 r4, 1;";
    assert!(outcome(body).unwrap()[0].iter().all(|&byte| byte == 0));
}

/// Each thread makes accesses of every kind and size, near its own bytes or anywhere.
#[test]
fn random_traffic_has_one_result() {
    for seed in 0..12 {
        let mut random = Random::named(&format!("traffic {seed}"));
        // The rarer the far accesses, the more of each wave is committed.
        let far_blocks = random.pick(&[3, 100, 700, 5000]);
        let mut body = format!(
            "ld.global.u32 r2, [from]; rem.u32 r3, r1, {far_blocks}; setp.eq.u32 p1, r3, 2;"
        );
        for _ in 0..2 + random.below(6) {
            let (access, size) = random.pick(&[
                ("ld.global.u8 r3, [d0]; add.u32 r2, r2, r3", 1),
                ("ld.global.v2.u32 {r3, r4}, [d0]; mad.lo.u32 r2, r2, r3, r4", 8),
                ("ld.volatile.u32 r3, [d0]; xor.b32 r2, r2, r3", 4),
                ("st.global.u8 [d0], r2", 1),
                ("st.global.u16 [d0], t", 2),
                ("st.global.v4.u32 [d0], {r2, t, r1, r2}", 16),
                ("red.global.add.f32 [d0], r2", 4),
                ("red.global.max.u64 [d0], to", 8),
                ("atom.global.exch.b32 r2, [d0], r2", 4),
                ("atom.global.cas.b32 r3, [d0], 0, t; add.u32 r2, r2, r3", 4),
            ]);
            let (offset, places) =
                (random.below(32 / size) * size, 64 * 32 * BLOCKS as usize / size);
            let near = match random.one_in(3) {
                true => format!(
                    "mul.wide.u32 d0, r1, 2048; add.u64 d0, d0, out; mov.u32 r3, %tid.x; mad.wide.u32 d0, r3, {size}, d0;"
                ),
                false => format!("add.u64 d0, to, {offset};"),
            };
            let far = format!(
                "mul.hi.u32 r3, r2, 77777; rem.u32 r3, r3, {places}; @p1 mad.wide.u32 d0, r3, {size}, out;"
            );
            body += &format!("{near} {} {access};", if random.one_in(2) { &far } else { "" });
        }
        outcome(&format!("{body} st.global.u32 [to+60], r2;")).unwrap();
    }
}

#[test]
fn a_stale_read_cannot_hang_a_block() {
    // Out of turn, a block reads 0 and would count through all of 2^32.
    let body = "ld.global.u32 r2, [out]; add.u32 r3, r1, 1; bar.sync 0; st.global.u32 [out], r3;
                count: setp.ne.u32 p0, r2, r1; sub.u32 r2, r2, 1; @p0 bra count;";
    assert_eq!(word(&outcome(body).unwrap(), 0), BLOCKS);
}

/// Rayon has a thread that waits for another pool run further jobs of its own meanwhile.
#[test]
fn a_job_of_the_callers_pool_is_not_interrupted_by_the_next() {
    let ptx = kernel_text("", "st.global.u32 [to], t;");
    let case = Case::simple("", ptx, Launch::linear(64, 32), vec![]);
    let (ones, lock) = (vec![0x3c00u16; 256 * 256], Mutex::new(()));
    let core = TensorCore::for_types([Element::F16; 2], None, DEFAULT_ARCH).unwrap();
    let job = || {
        let _held = lock.try_lock().expect("no other job is in progress");
        case.on_cpu(Control::new().threads(2)).unwrap();
        let (a, mut d) =
            (Matrix::strided(Column::B16(&ones), [256; 2], [256, 1]).unwrap(), vec![0; 256 * 256]);
        core.with_threads(4).matmul(a, a, None, ColumnMut::B32(&mut d)).unwrap();
        assert!(d.iter().all(|&sum| sum == 256f32.to_bits()));
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.scope(|scope| (0..8).for_each(|_| scope.spawn(|_| job())));
}
