//! Threads that wait for other threads, and blocks that wait for later blocks.

use ptxmath_exec::{Control, Error, FaultKind, Launch, Place, limits};

use crate::case::Case;
use crate::kernel_text;

/// The first word of each thread. `r1` is the block's number.
fn outcome(body: &str, launch: Launch, budget: u64) -> Result<Vec<u32>, Error> {
    let ptx = kernel_text("", &format!("mov.u32 r1, %ctaid.x;\n{body}"));
    let case = Case::simple("", ptx, launch, vec![0; 64]);
    let on = |threads| case.on_cpu(Control::new().threads(threads).step_budget(budget));
    let in_turn = on(1);
    assert!(on(3) == in_turn, "{body}");
    let first_word = |bytes: &[u8]| u32::from_le_bytes(bytes.as_chunks().0[0]);
    Ok(in_turn?[0].chunks(64).map(first_word).collect())
}

fn fault(outcome: Result<Vec<u32>, Error>) -> ptxmath_exec::Fault {
    let Err(Error::Fault(fault)) = outcome else { panic!("{outcome:?}") };
    *fault
}

/// Each thread adds one, and waits until all have. `extra` joins the loop.
fn grid_barrier(threads: u32, extra: &str) -> String {
    format!(
        "red.release.gpu.add.u32 [in], 1;
         wait: {extra} ld.acquire.gpu.u32 r2, [in]; setp.lt.u32 p0, r2, {threads}; @p0 bra wait;
         add.u32 r2, r2, r1; st.global.u32 [to], r2; st.global.u32 [to+4], r3;"
    )
}

#[test]
fn blocks_sleep_at_a_grid_wide_barrier() {
    // Far too small a budget for polling.
    let words = outcome(&grid_barrier(500 * 40, ""), Launch::linear(500, 40), 1000).unwrap();
    assert!((0..).zip(words).all(|(thread, word)| word == 500 * 40 + thread / 40));
}

#[test]
fn a_wait_that_counts_its_rounds_lets_other_blocks_run() {
    let body = grid_barrier(6 * 32, "add.u32 r3, r3, 1;");
    assert_eq!(outcome(&body, Launch::linear(6, 32), 1 << 22).unwrap()[5 * 32], 6 * 32 + 5);
}

#[test]
fn a_wait_may_read_many_flags_and_write_as_it_goes() {
    let scan = "mad.wide.u32 d0, r1, 4, in; st.volatile.u32 [d0], 1;
                wait: mov.u32 r2, 0; mov.u64 d0, in; add.u64 d1, in, 36;
                flag: ld.volatile.u32 r3, [d0]; add.u32 r2, r2, r3; add.u64 d0, d0, 4; setp.lt.u64 p0, d0, d1; @p0 bra flag;
                setp.lt.u32 p0, r2, 9; @p0 bra wait; st.global.u32 [to], r2;";
    assert_eq!(outcome(scan, Launch::linear(9, 1), 1 << 22).unwrap(), [9; 9]);
    let fenced =
        grid_barrier(3, "add.u32 r3, r3, 1; membar.gl;").replace("ld.acquire.gpu", "ld.cg");
    assert_eq!(outcome(&fenced, Launch::linear(3, 1), 1 << 22).unwrap(), [3, 4, 5]);
    let counted = grid_barrier(3, "red.global.add.u32 [in+8], 1;");
    assert_eq!(outcome(&counted, Launch::linear(3, 1), 1 << 23).unwrap(), [3, 4, 5]);
}

#[test]
fn blocks_that_read_a_flag_as_they_work_keep_their_order_and_their_own_budgets() {
    let body = |rounds| {
        format!(
            "work: ld.volatile.u32 r2, [in]; add.u32 r3, r3, 1; setp.lt.u32 p0, r3, {rounds};
             setp.eq.and.u32 p0, r2, 0, p0; @p0 bra work;
             atom.global.add.u32 r2, [in+4], 1; st.global.u32 [to], r2;"
        )
    };
    assert_eq!(outcome(&body(5000), Launch::linear(4, 1), 1 << 18).unwrap(), [0, 1, 2, 3]);
    // These are taken to be waiting, and together need several budgets.
    assert!(outcome(&body(70_000), Launch::linear(4, 1), 1 << 22).is_ok());
}

/// As Triton writes a wait.
#[test]
fn waits_that_hold_a_barrier_cost_little_of_the_budget() {
    let body = "next: add.u32 r4, r4, 2 * 128; red.release.gpu.add.u32 [in], 1;
                wait: ld.acquire.gpu.u32 r2, [in]; setp.lt.u32 p0, r2, r4; bar.red.or.pred p0, 0, p0; @p0 bra wait;
                setp.lt.u32 p0, r4, 200 * 2 * 128; @p0 bra next; st.global.u32 [to], r4;";
    assert_eq!(outcome(body, Launch::linear(2, 128), 1 << 22).unwrap(), [200 * 2 * 128; 256]);
}

#[test]
fn a_baton_can_pass_from_the_last_block_to_the_first() {
    let body =
        "sub.u32 r3, 39, r1; wait: ld.volatile.u32 r2, [in]; setp.ne.u32 p0, r2, r3; @p0 bra wait;
                bar.sync 0; add.u32 r2, r2, 1; st.volatile.u32 [in], r2; st.global.u32 [to], r2;";
    let words = outcome(body, Launch::linear(40, 64), 100_000).unwrap();
    assert!((0..).zip(words).all(|(thread, word)| word == 40 - thread / 64));
}

#[test]
fn a_sleeping_thread_wakes_when_another_of_its_block_writes() {
    let body = ".shared .u32 flag; setp.eq.u32 p1, t, 63; @p1 bra work;
                wait: ld.volatile.shared.u32 r2, [flag]; setp.eq.u32 p0, r2, 0; @p0 bra wait; bra done;
                work: add.u32 r2, r2, 1; setp.lt.u32 p0, r2, 1000; @p0 bra work;
                st.volatile.shared.u32 [flag], r2; done: st.global.u32 [to], r2;";
    assert_eq!(outcome(body, Launch::linear(1, 64), 6000).unwrap(), [1000; 64]);
}

/// As in a warp-specialised kernel whose consumers use libcu++'s barrier, which reads the time.
#[test]
fn a_spin_on_shared_memory_lets_the_block_run_that_a_sleeping_thread_awaits() {
    let body = ".shared .b64 full; mov.u32 r5, full; mapa.shared::cluster.u32 r6, r5, 0;
        setp.eq.u32 p1, t, 0; @p1 mbarrier.init.shared.b64 [r5], 1; barrier.cluster.arrive; barrier.cluster.wait;
        setp.eq.u32 p0, r1, 3; @p0 st.volatile.u32 [in], 7; setp.eq.u32 p0, t, PRODUCER; @p0 bra produce; @!p1 exit;
        spin: add.u32 r3, r3, 1; mbarrier.try_wait.parity.shared.b64 p0, [r5], 0; @!p0 bra spin;
        ld.volatile.u32 r2, [in]; st.global.v2.u32 [to], {r2, r3}; exit;
        produce: ld.volatile.u32 r2, [in]; setp.eq.u32 p0, r2, 0; @p0 bra produce;
        mbarrier.arrive.shared::cluster.b64 _, [r6];";
    let launch = Launch::linear(4, 64);
    for (producer, launch) in [("32", launch), ("64", launch.with_cluster([2, 1, 1]))] {
        assert_eq!(outcome(&body.replace("PRODUCER", producer), launch, 1 << 22).unwrap()[0], 7);
    }
}

#[test]
fn a_wait_that_nothing_can_end_is_a_fault_of_the_first_block() {
    let first = Place::Thread { block: [0; 3], thread: [0; 3] };
    let asleep = fault(outcome(&grid_barrier(999, ""), Launch::linear(5, 32), u64::MAX));
    assert!(matches!(asleep.kind, FaultKind::Deadlock(_)) && asleep.place == first, "{asleep}");
    let body = grid_barrier(9999, "add.u32 r3, r3, 1;");
    let spinning = fault(outcome(&body, Launch::linear(50, 32), 1 << 22));
    assert_eq!((spinning.kind, spinning.place), (FaultKind::StepBudget(1 << 22), first));
}

#[test]
fn only_so_many_blocks_can_wait_at_once() {
    let most = limits::MAX_RESIDENT_BLOCKS as u32;
    let run = |blocks| outcome(&grid_barrier(blocks, ""), Launch::linear(blocks, 1), 1000);
    assert_eq!(run(most).unwrap()[0], most);
    assert_eq!(fault(run(most + 1)).kind, FaultKind::TooManyWaitingBlocks);
}
