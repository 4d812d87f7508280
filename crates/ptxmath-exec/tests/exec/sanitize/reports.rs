//! What a report says, and how the sanitizer goes with the rest of a `Control`.

use std::sync::Mutex;

use ptxmath_exec::{Control, Device, Error, FaultKind, HazardKind, Launch, Memory, Module};
use serde_json::{Value, json};

use super::planted::{self, case};
use super::report;
use crate::case::Case;
use crate::{kernel_text, module_text};

const SANITIZE: Control = Control::new().sanitize(true);

#[test]
fn json_names_both_accesses_and_counts_the_repeats() {
    let body = ".loc 1 11 0\nst.shared.u32 [own], x;\nxor.b32 r2, own, 128;\n.loc 1 12 0\n\
                ld.shared.u32 r3, [r2];\nst.global.u32 [to], r3;";
    let mut case = case("json", body, Launch::linear(3, 64));
    case.ptx += ".file 1 \"swap.cu\"";
    let event = |action, thread, line, source_line| {
        json!({
            "action": action, "block": [0, 0, 0], "thread": [thread, 0, 0], "function": "k",
            "line": line, "origin": {"file": "swap.cu", "line": source_line}, "inlined_at": null,
        })
    };
    let hazard = json!({
        "kind": "race", "subject": "shared `s`", "argument": null, "offset": 128,
        "first": event("write", 32, 7, 11), "second": event("read", 0, 10, 12), "count": 192,
        "reaches": event("stored result", 0, 11, 12),
        "missing": "a barrier (`__syncthreads`, `tl.debug_barrier`), or an `mbarrier` that both threads use",
    });
    let json: Value = report(&case, false).unwrap().to_json().parse().unwrap();
    assert_eq!(json, json!({"version": 1, "kernel": "k", "hazards": [hazard], "fault": null}));
}

#[test]
fn reports_are_the_same_on_any_number_of_host_threads() {
    for planted in planted::all() {
        let on = |threads| planted.bug.run(SANITIZE.threads(threads));
        assert!(on(1) == on(3), "{}", planted.bug.name);
    }
}

#[test]
fn only_strict_checking_reports_races_that_change_nothing() {
    let bodies = [
        "st.shared.u32 [s], 7; ld.shared.u32 r3, [s]; st.global.u32 [to], r3;",
        "st.global.u32 [out], 7;",
        // Triton's update of a scalar, here one for each warp.
        "and.b32 r2, t, -32; mad.wide.u32 d0, r2, 64, in; ld.global.u32 r3, [d0]; st.global.u32 [to], r3; \
         setp.eq.u32 p0, r2, t; add.u32 r3, r3, 1; @p0 st.global.u32 [d0], r3;",
        // The first guess of a loop around a compare-and-swap.
        "ld.global.u32 r3, [out]; AGAIN: add.u32 r4, r3, 1; atom.global.cas.b32 r5, [out], r3, r4; \
         setp.ne.u32 p0, r5, r3; mov.u32 r3, r5; @p0 bra AGAIN;",
        "st.shared.u32 [own], x; xor.b32 r2, own, 128; ld.shared.u32 r3, [r2]; \
         setp.eq.u32 p0, x, 999; selp.b32 r3, r3, 1, p0; st.global.u32 [to], r3;",
    ];
    for body in bodies {
        let case = case("harmless", body, Launch::linear(2, 64));
        assert_eq!(report(&case, false), None, "{body}");
        assert_eq!(report(&case, true).expect(body).hazards[0].kind, HazardKind::Race);
    }
}

#[test]
fn what_triton_leaves_to_ptxas_is_let_by() {
    let half = "cvt.u16.u32 h0, x; mov.b32 r2, {h0, h1}; cvt.rn.satfinite.e5m2x2.f16x2 h2, r2;";
    let outcome =
        |body: &str, is_strict| report(&case("", body, Launch::linear(1, 128)), is_strict);
    assert_eq!(outcome(&format!("{half} st.global.u8 [to], h2;"), true), None);
    assert!(outcome(&format!("{half} st.global.u16 [to], h2;"), false).is_some());

    let sum = "TILES; wgmma.fence.sync.aligned; \
        wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {r4, r5, r6, r7}, d1, d1, 0, 1, 1, 0, 0; \
        add.f32 r8, r4, r5; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; \
        st.global.u32 [to], r8;";
    assert_eq!(outcome(sum, false), None);
    assert!(outcome(sum, true).is_some());
}

#[test]
fn tritons_copies_of_a_value_may_differ_within_a_warp_but_not_between_warps() {
    let is_reported = |variable: &str, stores: &str, is_strict| {
        let items = format!(".extern .shared .align 16 .b8 {variable}[];");
        let body = format!("mov.u32 r2, %laneid; mov.u32 r3, {variable}; {stores}");
        let launch = Launch::linear(1, 64).with_shared_bytes(16);
        let case = Case::simple("copies", kernel_text(&items, &body), launch, (0..128).collect());
        report(&case, is_strict).is_some()
    };
    assert!(!is_reported("global_smem", "st.shared.u32 [r3], r2;", false));
    assert!(is_reported("global_smem", "st.shared.u32 [r3], r2;", true));
    assert!(is_reported("global_smem", "st.shared.u32 [r3], t;", false));
    assert!(is_reported("global_smem", "st.shared.u32 [r3], 0; st.u32 [out], r2;", false));
    assert!(is_reported("tile", "st.shared.u32 [r3], r2;", false));

    // Both warps start with zeros, but of wide values lane 16's stays, and those differ.
    let wide = "sub.u32 r4, t, 16; set.lt.u32.u32 r4, r4, 16; st.shared.v2.u32 [r3], {r4, r4};";
    assert!(is_reported("global_smem", wide, false));
    let copy =
        "mad.wide.u32 d0, r2, 4, in; cp.async.ca.shared.global [r3], [d0], 4; cp.async.wait_all;";
    assert!(is_reported("global_smem", copy, false));

    let unset_but_in = |lane: u32| {
        format!(
            "setp.eq.u32 p0, r2, {lane}; selp.b32 r4, 7, r9, p0; setp.lt.u32 p1, t, 32; \
             @p1 st.shared.u32 [r3], r4; bar.sync 0; ld.shared.u32 r4, [r3]; st.u32 [to], r4;"
        )
    };
    assert!(!is_reported("global_smem", &unset_but_in(0), false));
    assert!(is_reported("global_smem", &unset_but_in(31), false));
}

#[test]
fn a_branch_between_paths_that_only_compute_counts_as_a_select() {
    // The second warp loads what the first updates in place, as in a tile that Triton replicates.
    let update = "and.b32 r2, x, 31; mad.wide.u32 d0, r2, 64, in; ld.global.u32 r3, [d0]; \
        mov.u32 r4, 5; setp.gt.s32 p1, r3, 0; @p1 bra JOIN; PATH JOIN: \
        setp.lt.u32 p0, x, 32; @p0 st.global.u32 [d0], r4;";
    let reached = |path, rest| {
        let case = case("", &(update.replace("PATH", path) + rest), Launch::linear(1, 64));
        report(&case, false).map(|report| report.hazards[0].reaches.clone().unwrap().action)
    };
    assert_eq!(reached("mov.u32 r4, 6;", ""), None);
    assert_eq!(reached("mov.u32 r4, 6;", "st.global.u32 [to], r4;"), Some("stored result"));
    assert_eq!(reached("st.global.u32 [to], 1;", ""), Some("branch"));
    assert_eq!(reached("setp.ne.u32 p2, x, 999; @p2 st.global.u32 [to], 1;", ""), Some("branch"));
}

fn kinds(body: &str, blocks: u32, threads: u32) -> Vec<HazardKind> {
    let report = report(&case("", body, Launch::linear(blocks, threads)), false);
    report.iter().flat_map(|report| &report.hazards).map(|hazard| hazard.kind).collect()
}

#[test]
fn such_a_branch_taints_the_local_memory_that_it_could_write() {
    for address in ["l", "d0"] {
        let body = format!(
            ".local .align 4 .b8 l[8]; st.local.u32 [l], 0; st.local.u32 [l+4], 0; \
             mov.u64 d0, l; shr.u32 r2, x, 8; mad.wide.u32 d0, r2, 4, d0; \
             st.shared.u32 [own], x; xor.b32 r2, own, 128; ld.shared.u32 r3, [r2]; \
             setp.ne.u32 p0, r3, 999; @p0 bra JOIN; st.local.u32 [{address}], 1; JOIN: \
             ld.local.u32 r4, [l]; st.global.u32 [to], r4;"
        );
        assert_eq!(kinds(&body, 1, 64), [HazardKind::Race], "{address}");
    }
}

#[test]
fn such_a_branch_on_an_unwritten_value_is_harmless_until_it_is_used() {
    let body = "setp.lt.u32 p0, x, 16; @p0 ld.global.u32 r3, [from]; mov.u32 r4, 5; \
        setp.gt.s32 p1, r3, 0; @p1 bra JOIN; mov.u32 r4, 6; JOIN: @p0 st.global.u32 [to], r4;";
    assert_eq!(kinds(body, 1, 32), []);
    assert_eq!(kinds(&body.replace("@p0 st", "st"), 1, 32), [HazardKind::Uninitialised]);
}

#[test]
fn one_thread_may_update_a_scalar_on_a_condition_that_all_of_them_test() {
    let body = "ld.global.u32 r3, [out]; setp.eq.u32 p1, r3, 999; @p1 bra JOIN; \
        setp.eq.u32 p0, x, 0; @p0 st.global.u32 [out], 7; JOIN:";
    assert_eq!(kinds(body, 1, 128), []);
    let by_another =
        body.replace("JOIN:", "setp.eq.u32 p2, x, 64; @p2 st.global.u32 [to], 1; JOIN:");
    assert_eq!(kinds(&by_another, 1, 128), [HazardKind::Race]);
}

#[test]
fn a_flag_serves_only_the_threads_that_meet_the_one_that_saw_it() {
    for acquire in ["", "membar.gl;"] {
        let body = format!(
            "setp.ne.u32 p0, x, 0; @p0 bra ENTER; \
             LOCK: atom.global.cas.b32 r2, [out], 0, 1; setp.ne.u32 p1, r2, 0; @p1 bra LOCK; {acquire} \
             ENTER: BARRIER mad.wide.u32 d0, x, 64, out; st.global.u32 [d0+4], t; bar.sync 0; \
             @p0 ret; membar.gl; atom.global.exch.b32 r2, [out], 0;"
        );
        assert_eq!(kinds(&body.replace("BARRIER", "bar.sync 0;"), 2, 64), []);
        assert_eq!(kinds(&body.replace("BARRIER", ""), 2, 64), [HazardKind::Race]);
    }
}

#[test]
fn a_load_after_the_last_compare_and_swap_is_no_guess() {
    let body = "ld.global.u32 r3, [out]; AGAIN: add.u32 r4, r3, 1; \
        atom.global.cas.b32 r5, [out], r3, r4; setp.ne.u32 p0, r5, r3; mov.u32 r3, r5; @p0 bra AGAIN; \
        BARRIER ld.global.u32 r3, [out]; st.global.u32 [to+4], r3;";
    assert_eq!(kinds(&body.replace("BARRIER", "bar.sync 0;"), 1, 64), []);
    assert_eq!(kinds(&body.replace("BARRIER", ""), 1, 64), [HazardKind::Race]);
    assert_eq!(kinds(&body.replace("BARRIER", "bar.sync 0;"), 2, 64), [HazardKind::Race]);
}

#[test]
fn a_race_that_also_crosses_warps_asks_for_a_blocks_barrier() {
    let body = "st.shared.u32 [own], x; add.u32 r2, x, 1; and.b32 r2, r2, 63; \
        mad.lo.u32 r2, r2, 4, first; ld.shared.u32 r3, [r2]; st.global.u32 [to], r3;";
    let report = report(&case("", body, Launch::linear(1, 64)), false).unwrap();
    assert!(report.hazards[0].missing.starts_with("a barrier"), "{report}");
}

#[test]
fn two_races_that_meet_in_one_value_are_both_reported() {
    let body = "st.shared.u32 [own], x;\nst.shared.u32 [own+256], x;\nxor.b32 r2, own, 128;\n\
                ld.shared.u32 r3, [r2];\nld.shared.u32 r4, [r2+256];\n\
                add.u32 r3, r3, r4; st.global.u32 [to], r3;";
    let report = report(&case("two", body, Launch::linear(1, 64)), false).unwrap();
    assert_eq!(report.hazards.iter().map(|hazard| hazard.second.line).collect::<Vec<_>>(), [9, 10]);
}

#[test]
fn a_fault_comes_with_the_hazards_before_it() {
    let body = "ld.shared.u64 d0, [s]; st.global.u32 [d0], 1;";
    let report = report(&case("null", body, Launch::linear(1, 1)), false).unwrap();
    assert_eq!(report.hazards[0].second.action, "address");
    assert!(matches!(report.fault.unwrap().kind, FaultKind::OutOfBounds(_)));
    let outcome = case("trap", "trap;", Launch::linear(1, 1)).on_cpu(SANITIZE);
    assert!(matches!(outcome, Err(Error::Fault(_))));
}

#[test]
fn a_second_run_prints_and_allocates_nothing_more() {
    let module: Module = module_text(
        ".extern .func (.param .b32 n) vprintf(.param .b64 f, .param .b64 a);
        .extern .func (.param .b64 p) malloc(.param .b64 n);
        .global .b8 text[3] = {104, 105}; .global .u32 count; .global .u64 given;
        .entry k() { .reg .b32 x, v; .reg .b64 d; .reg .pred p;
            mov.u32 x, %tid.x; ld.global.u32 v, [count]; setp.ne.u32 p, x, 0; @p ret;
            add.u32 v, v, 1; st.global.u32 [count], v;
            call (d), malloc, (16); st.global.u64 [given], d;
            cvta.global.u64 d, text; call (v), vprintf, (d, 0); }",
    )
    .parse()
    .unwrap();
    let run = |sanitizes| {
        let (mut device, printed) = (Device::new(), Mutex::new(String::new()));
        let (loaded, keep) =
            (device.load(&module).unwrap(), |text: &str| *printed.lock().unwrap() += text);
        let control = Control::new().sanitize(sanitizes).print_to(&keep);
        device.launch(&loaded, "k", Launch::linear(1, 64), &[], control).unwrap();
        let value =
            |name| device.read::<u32>(device.variable(&loaded, name).unwrap().0, 1).unwrap();
        (value("count"), value("given"), printed.into_inner().unwrap())
    };
    assert_eq!(run(true), run(false));
}

#[test]
fn it_stops_at_its_limit_and_refuses_a_function() {
    let case = case("large", "st.global.u8 [to], 1;", Launch::linear(64, 256));
    let error = case.on_cpu(SANITIZE.sanitizer_bytes(1 << 20)).unwrap_err();
    assert!(error.to_string().contains("more than the limit of 1048576 bytes"), "{error}");
    // The stated factor for single bytes, over the 1 MiB of the buffer.
    assert!(case.on_cpu(SANITIZE.sanitizer_bytes(18 << 20)).is_ok());

    let module: Module = module_text(".func f() { ret; }").parse().unwrap();
    let outcome = module.function("f").unwrap().call(&[], &mut [], &mut Memory::new(), SANITIZE);
    assert!(outcome.unwrap_err().to_string().contains("only a kernel can be sanitized"));
}
