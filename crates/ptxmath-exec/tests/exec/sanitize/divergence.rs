//! Threads that write and exit while others wait for them, or seem to.

use ptxmath_exec::{HazardKind, Launch};

use super::planted::case;
use super::report;

/// Runs three rounds with a barrier as `MEET`, and again with a vote. `p0` is set in half of the
/// threads.
fn hazards(round: &str, after: &str) -> [Vec<HazardKind>; 2] {
    [("bar.sync 0", 64), ("vote.sync.ballot.b32 r3, p0, -1", 32)].map(|(meeting, threads)| {
        let body = format!(
            "mov.u32 r2, 0; setp.ge.u32 p0, x, {};
             LOOP: {} NEXT: add.u32 r2, r2, 1; setp.lt.u32 p1, r2, 3; @p1 bra LOOP; AFTER: {after}",
            threads / 2,
            round.replace("MEET", meeting)
        );
        let report = report(&case(meeting, &body, Launch::linear(1, threads)), false);
        report.iter().flat_map(|report| &report.hazards).map(|hazard| hazard.kind).collect()
    })
}

const STORE: &str = "st.global.u32 [to], r2;";

#[test]
fn an_early_return_may_store_its_result() {
    for round in [
        "MEET; @!p0 bra NEXT; st.global.u32 [to+4], x; ret;",
        "MEET; @!p0 bra NEXT; st.global.u32 [to+4], x; exit;",
        "@p0 bra OTHER; MEET; bra NEXT; OTHER: @p0 st.global.u32 [to+4], x; @p0 ret;",
    ] {
        assert_eq!(hazards(round, STORE), [[], []], "{round}");
    }
}

#[test]
fn a_break_goes_round_the_rounds_that_remain() {
    for check in ["", "setp.lt.u32 p2, x, 99; @p2 bra SOUND; trap; SOUND:"] {
        let round = format!("MEET; {check} @p0 bra AFTER;");
        assert_eq!(hazards(&round, STORE), [[HazardKind::Divergence]; 2], "{round}");
    }
}

#[test]
fn going_round_in_each_round_is_reported_with_no_write_after_the_loop() {
    let round = format!("@p0 bra SKIP; MEET; SKIP: {STORE}");
    assert_eq!(hazards(&round, ""), [[HazardKind::Divergence]; 2]);
}

/// Each half of a warp votes apart, and waits for its first lane, which votes on another line. The
/// lower half's comes only after the upper half has raised a flag behind the vote.
#[test]
fn lanes_that_only_another_mask_names_go_round_nothing() {
    let body = "st.volatile.shared.u32 [first], 0; bar.sync 0;
        setp.ge.u32 p0, x, 16; selp.b32 r2, 0xffff0000, 0xffff, p0;
        and.b32 r4, x, 15; setp.eq.u32 p1, r4, 0; @p1 bra LATE;
        vote.sync.ballot.b32 r3, p0, r2; st.volatile.shared.u32 [first], 1; ret;
        LATE: @p0 bra VOTE;
        SPIN: ld.volatile.shared.u32 r5, [first]; setp.eq.u32 p2, r5, 0; @p2 bra SPIN;
        VOTE: vote.sync.ballot.b32 r3, p0, r2;";
    let report = report(&case("halves", body, Launch::linear(1, 32)), false);
    assert_eq!(report.map(|report| report.to_string()), None);
}
