//! Bad kernels and bad launches give errors that say where.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use ptxmath_exec::{Address, Argument, Control, Error, Launch, Memory, Module, limits};

use crate::case::Case;
use crate::{kernel_text, module_text};

/// The error of three blocks of 64 threads.
#[track_caller]
fn error(items: &str, body: &str) -> String {
    let case = Case::simple("", kernel_text(items, body), Launch::linear(3, 64), vec![0; 64 * 192]);
    case.on_cpu(Control::new().step_budget(100_000)).unwrap_err().to_string()
}

#[test]
fn a_bad_access_names_its_kernel_line_block_and_thread() {
    assert_eq!(
        error("", "ld.global.u32 r0, [from+128];\nst.global.u32 [to], r0;"),
        "`k`, line 6, block (2, 0, 0), thread (62, 0, 0): \
         out of bounds: a read of 4 bytes at offset 12288 of buffer 1, which has 12288"
    );
}

#[test]
fn every_space_checks_bounds_and_alignment() {
    let items = ".shared .b32 s[4]; .const .b32 c[2]; .global .b32 g[3];";
    for (body, message) in [
        ("st.global.u32 [to-4], 0;", "out of bounds: a write of 4 bytes at offset -4 of buffer 0"),
        ("st.global.u32 [to+2], 0;", "misaligned: a write of 4 bytes at offset 2 of buffer 0"),
        ("ld.global.v4.u32 {r0, r1, r2, r3}, [from+8];", "misaligned: a read of 16 bytes"),
        ("mov.u64 d0, 0; st.u8 [d0], 0;", "a write of 1 bytes at 0x0, which is in no buffer"),
        ("mov.u64 d0, -1; ld.u8 r0, [d0];", "which is in no buffer"),
        ("cvta.shared.u64 d0, s; st.global.u32 [d0], 0;", "which is in no buffer"),
        ("st.shared.u32 [s+16], 0;", "offset 16 of shared memory, which has 16"),
        ("ld.shared.u32 r0, [s+2];", "misaligned: a read of 4 bytes at offset 2 of shared memory"),
        ("ld.const.u32 r0, [c+8];", "offset 8 of constant memory, which has 8"),
        ("ld.global.u32 r0, [g+12];", "offset 12 of `g`, which has 12"),
        ("ld.param.u32 r0, [k_in+8];", "offset 16 of the parameters, which has 16"),
        (".local .b32 l[4]; mov.u64 d0, l; st.local.u32 [d0+16], 0;", "offset 16 of local memory"),
        (
            "cvta.const.u64 d0, c; st.u32 [d0], 0;",
            "not writable: a write of 4 bytes at offset 0 of const",
        ),
        ("red.global.add.v2.f32 [to+4], {r0, r1};", "misaligned: an atomic of 8 bytes"),
        ("red.global.add.u32 [to+1], 1;", "misaligned: an atomic of 4 bytes"),
        ("atom.shared.add.u64 d0, [s+16], 1;", "out of bounds: an atomic of 8 bytes"),
    ] {
        let error = error(items, &format!("{body}\nst.global.u32 [to], r0;"));
        assert!(error.contains(message) && error.contains("line 6, block (0"), "{body}: {error}");
    }
}

#[test]
fn what_would_hang_or_crash_is_an_error() {
    let endless = ".func f() { .local .b8 pad[16]; call f; }";
    let greedy = ".func f() { .local .b8 pad[200000]; call f; }";
    for (items, body, message) in [
        ("", "bar.sync 0, 96;", "thread (0, 0, 0): the barrier cannot complete"),
        ("", "shr.u32 r0, t, 5; bar.sync r0;", "the barrier cannot complete"),
        (
            "",
            "setp.lt.u32 p0, t, 5; @p0 bar.warp.sync -1; bar.sync 0;",
            "the warp instruction cannot",
        ),
        ("", "bar.warp.sync 3;", "thread (2, 0, 0): the member mask 0x00000003 leaves out"),
        ("", "bar.sync 16;", "there is no barrier 16"),
        ("", "spin: bra spin;", "the step budget of 100000 warp instructions is used up"),
        (
            "",
            "spin: ld.volatile.u32 r0, [in]; setp.eq.u32 p0, r0, t; @p0 bra spin;",
            "the wait for memory to change",
        ),
        ("", "setp.eq.u32 p0, t, 70; @p0 trap;", "block (1, 0, 0), thread (6, 0, 0): trap"),
        ("", "l: .branchtargets a; brx.idx t, l; a:", "thread (1, 0, 0): index 1 is past the list"),
        (
            "",
            "f: .callprototype _ (); call out, f;",
            "is not a function that takes these arguments",
        ),
        (endless, "call f;", "line 4 (in `f`), block (0, 0, 0), thread (0, 0, 0): stack overflow"),
        (".extern .func __assertfail();", "call __assertfail;", "an assertion failed"),
    ] {
        let error = error(items, body);
        assert!(error.contains(message), "{body}: {error}");
    }
    let case = Case::simple("", kernel_text(greedy, "call f;"), Launch::linear(1, 1), vec![]);
    assert!(case.on_cpu(Control::new()).unwrap_err().to_string().contains("stack overflow"));
}

#[test]
fn what_cannot_run_is_refused_by_name_before_it_starts() {
    for (items, body, message) in [
        ("", "tcgen05.fence::before_thread_sync;", "`tcgen05.fence::before_thread_sync` is not"),
        ("", "setmaxnreg.inc.sync.aligned.u32 64;", "needs `.target sm_90a`"),
        ("", "tex.1d.v4.f32.s32 {r0, r1, r2, r3}, [d0, {r4}];", "`tex.1d.v4.f32.s32` is not"),
        ("", "mov.u32 r0, %pm0;", "`%pm0` is not supported"),
        ("", "add.u32 r0, r1;", "`add.u32` does not take these operands"),
        ("", "add.u64 d0, d1, r0;", "`r0` cannot be"),
        ("", "add.u32 r0, r1, r16;", "`r16` is not declared"),
        ("", "bra nowhere;", "`nowhere` is not a label"),
        (".extern .func absent();", "call absent;", "`absent` is not defined in this module"),
        (".func f(.param .b32 x) {}", "call f;", "does not match the parameters of `f`"),
        (".global .b8 huge[1099511627776];", "st.global.u8 [huge], 0;", "past 1073741824 bytes"),
        ("", ".local .b8 huge[1000000];", "local memory is past the limit of 512 KiB"),
    ] {
        // It would trap if it started.
        let error = error(items, &format!("trap; {body}"));
        assert!(error.starts_with("`k`, line 6: ") && error.contains(message), "{body}: {error}");
    }
}

#[test]
fn an_unsupported_instruction_fails_only_what_reaches_it() {
    let items = ".func bad() { wgmma.fence.sync.aligned; }\n.entry caller() { call bad; }\n.entry good() {}";
    let module: Module = module_text(items).parse().unwrap();
    module.kernel("good").unwrap();
    let error = module.kernel("caller").unwrap_err();
    assert_eq!(
        error.to_string(),
        "`bad`, line 4: `wgmma.fence.sync.aligned` needs `.target sm_90a`"
    );
    let error = module.kernel("Good").unwrap_err();
    assert_eq!(error.to_string(), "the module has no kernel `Good`; it has good");
}

#[test]
fn static_shared_memory_past_48_kib_needs_a_specific_target() {
    let (items, body) = (".shared .b8 s[49153];", "st.shared.u8 [s], 1;");
    assert!(error(items, body).contains("`s` takes .shared memory past 49152 bytes"));
    let specific: Module = kernel_text(items, body).replace("sm_90", "sm_90a").parse().unwrap();
    specific.kernel("k").unwrap();
}

#[test]
fn too_many_registers_are_refused() {
    let count = limits::MAX_REGISTERS + 1;
    let stores: String = (0..count).map(|n| format!("st.u32 [to], {n};")).collect();
    assert!(error("", &stores).contains("more than the limit of 65536 registers"));
}

#[test]
fn wrong_arguments_and_shapes_are_refused() {
    let items = ".entry k(.param .u64 p, .param .s32 n, .param .align 4 .b8 s[12]) .maxntid 128 { st.u8 [p], 0; }";
    let module: Module =
        module_text(&items.replace("st.u8 [p]", ".reg .b64 a; ld.param.u64 a, [p]; st.u8 [a]"))
            .parse()
            .unwrap();
    let kernel = module.kernel("k").unwrap();
    let error = |launch, arguments: &[Argument]| {
        let mut memory = Memory::new();
        memory.map(&[0u8]);
        kernel.launch(launch, arguments, &mut memory, Control::new()).unwrap_err().to_string()
    };
    let good = || [Address::of_buffer(0).into(), 1.into(), vec![0; 12].into()];
    let one = Launch::linear(1, 1);
    assert_eq!(error(one, &[]), "`k`, line 4: the number of arguments is 0, and must be 3");
    assert!(
        error(one, &good())
            .ends_with("not writable: a write of 1 bytes at offset 0 of buffer 0, which has 1")
    );
    for (index, argument, message) in [
        (1, Address::NULL.into(), "`n` is s32 (4 bytes) and cannot take an array"),
        (1, 1.5.into(), "cannot take 1.5"),
        (1, (1u64 << 32).into(), "cannot take 4294967296"),
        (2, vec![0; 8].into(), "`s` is a struct of 12 bytes and cannot take 8 bytes"),
    ] {
        let mut arguments = good();
        arguments[index] = argument;
        assert!(error(one, &arguments).contains(message), "{message}");
    }
    for (launch, message) in [
        (Launch::linear(0, 1), "the grid is [0, 1, 1]"),
        (Launch::new([1, 70_000, 1], [1; 3]), "the grid is [1, 70000, 1]"),
        (Launch::new([1; 3], [64, 2, 2]), "the block has 256 threads, and the most is 128"),
        (one.with_shared_bytes(u32::MAX), "shared memory, and the most is 232448"),
    ] {
        assert!(error(launch, &good()).contains(message), "{message}");
    }
}

#[test]
fn another_thread_can_cancel_a_launch() {
    // An endless block, and an endless grid of empty ones.
    for (body, blocks) in [("spin: bra spin;", 1), ("", i32::MAX as u32)] {
        let module: Module = module_text(&format!(".entry k() {{ {body} }}")).parse().unwrap();
        let flag = AtomicBool::new(false);
        let control = Control::new().step_budget(u64::MAX).cancel_on(&flag);
        let launch = Launch::new([blocks, 65535, 65535], [32, 1, 1]);
        let outcome = thread::scope(|scope| {
            let running = scope
                .spawn(|| module.kernel("k")?.launch(launch, &[], &mut Memory::new(), control));
            thread::sleep(std::time::Duration::from_millis(20));
            flag.store(true, Ordering::Relaxed);
            running.join().unwrap()
        });
        assert_eq!(outcome, Err(Error::Cancelled));
    }
}

#[test]
fn a_fault_is_data_that_names_the_source_line() {
    let items = r#".file 1 "softmax.py" .file 2 "standard.py" .section .debug_str { name: .b8 0 }"#;
    let body =
        ".loc 1 12 4\n.loc 2 7 2, function_name name, inlined_at 1 12 4\nst.global.u32 [to+66], 1;";
    let case = Case::simple("", kernel_text(items, body), Launch::linear(1, 1), vec![]);
    let Err(Error::Fault(fault)) = case.on_cpu(Control::new()) else { panic!() };
    assert_eq!((fault.line, fault.kind.name()), (8, "out-of-bounds"));
    assert_eq!(fault.address, Some(Address::of_buffer(0).offset(66)));
    let origin = fault.origin.as_ref().unwrap();
    assert_eq!((&*origin.file, origin.line), ("standard.py", 7));
    assert!(
        fault.to_string().starts_with("`k`, line 8 (standard.py:7, inlined at softmax.py:12), ")
    );
}

#[test]
fn what_crashes_ptxas_is_refused() {
    for body in [".reg .v2 .u32 v; mov.u32 r4, v.z;", ".reg .f32 f; add.f32 r4, f + 1, f;"] {
        assert!(error("", body).starts_with("`k`, line 6: "), "{body}");
    }
}

#[test]
fn alloca_is_bounded() {
    for (body, message) in [
        (
            "alloca.u64 d0, 8; st.local.u32 [d0+8], 1;",
            "offset 8 of the memory from alloca, which has 8",
        ),
        ("again: alloca.u64 d0, 4096; bra again;", "stack overflow"),
        ("stackrestore.u64 to;", "is not from a stacksave"),
    ] {
        let error = error("", body);
        assert!(error.contains(message), "{body}: {error}");
    }
}
