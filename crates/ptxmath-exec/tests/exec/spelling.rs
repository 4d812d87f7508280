//! Arithmetic runs in a kernel when it is spelled as ptxas spells it, and is refused when not.

use ptxmath::{ArchId, Instruction, Type};
use ptxmath_arch::CudaVersion;
use ptxmath_exec::{Concern, Control, Launch, Module};
use ptxmath_gen::Toolkit;

use crate::case::Case;
use crate::random::Random;
use crate::{HEADER, features, kernel_text, recording};

/// What ptxas refuses, and how our refusal ends.
const INVALID: [(&str, &str); 8] = [
    ("setp.NaN.f32 p0, r0, r1;", "as `setp.nan.f32`"),
    ("setp.NaN.f32 p0|p1, r0, r1;", "as `setp.nan.f32`"),
    ("set.NaN.u32.f32 r2, r0, r1;", "as `set.nan.u32.f32`"),
    ("min.nan.f32 r2, r0, r1;", "as `min.NaN.f32`"),
    ("vabsdiff4.u32.u32.u32 _, r0, r1, r2;", "these operands"),
    ("vabsdiff4.u32.u32.u32 r4, 5, r1, r2;", "these operands"),
    ("vabsdiff2.u32.u32.u32 r4, r0, 5, r2;", "these operands"),
    ("vabsdiff4.u32.u32.u32.add r4, r0, r1, 0;", "these operands"),
];

fn assert_refused(statement: &str, ending: &str) {
    let error = kernel_text("", statement).parse::<Module>().unwrap().kernel("k").unwrap_err();
    assert!(error.to_string().ends_with(ending), "{error}");
}

fn statement(instruction: Instruction) -> String {
    let register = |ty: &Type| match ty.bytes() {
        _ if *ty == Type::Pred => "p0",
        1 => "byte",
        2 => "h0",
        4 => "r0",
        _ => "d0",
    };
    // The core's last operand is the carry flag, which PTX leaves unnamed.
    let takes_carry = matches!(instruction.opcode(), "addc" | "subc" | "madc");
    let (results, operands) = (instruction.results(), instruction.operands());
    let named = results[..1].iter().chain(&operands[..operands.len() - usize::from(takes_carry)]);
    let mut names: Vec<_> = named.map(register).collect();
    if instruction.opcode() == "lop3" {
        names[4] = "0x96";
    }
    format!("{instruction} {};\n", names.join(", "))
}

fn every_instruction() -> String {
    let on_hopper = Instruction::all().filter(|one| one.on(ArchId::plain(90)).is_ok());
    let body: String = on_hopper.map(statement).collect();
    assert!(body.contains("setp.nan.f64") && body.contains("max.NaN.f32"));
    kernel_text("", &format!(".reg .b8 byte;\n{body}"))
        .replace(HEADER, ".version 8.8 .target sm_90")
}

#[test]
fn every_instruction_of_the_core_is_accepted() {
    let mut findings = every_instruction().parse::<Module>().unwrap().check();
    findings.retain(|found| matches!(found.concern, Concern::Unsupported | Concern::Nonstandard));
    assert!(findings.is_empty(), "{findings:#?}");
}

#[test]
fn what_is_invalid_is_refused_with_its_reason() {
    INVALID.iter().for_each(|(statement, ending)| assert_refused(statement, ending));
}

#[test]
fn a_kernel_can_test_for_nan() {
    let body = "ld.global.v2.b32 {r0, r1}, [from]; setp.nan.f32 p0|p1, r0, r1;
                selp.u32 r2, 1, 0, p0; selp.u32 r3, 1, 0, p1; set.nan.u32.f32 r4, r0, r1;
                st.global.v4.b32 [to], {r2, r3, r4, r4};";
    let (unordered, ordered) = ([1, 0, u32::MAX], [0, 1, 0]);
    for (pair, expected) in [
        ([f32::NAN, 1.0], unordered),
        ([1.0, f32::NAN], unordered),
        ([1.0, f32::INFINITY], ordered),
    ] {
        let input = pair.map(f32::to_le_bytes).concat();
        let case = Case::simple("nan", kernel_text("", body), Launch::linear(1, 1), input);
        let buffers = case.on_cpu(Control::new()).unwrap();
        assert_eq!(buffers[0][..12], expected.map(u32::to_le_bytes).concat());
    }
}

#[test]
fn bytes_and_halves_give_their_absolute_differences() {
    let body = "ld.global.v4.b32 {r0, r1, r2, _}, [from];
                vabsdiff4.u32.u32.u32 r4, r0, r1, r2; vabsdiff4.u32.u32.u32.add r5, r0, r1, r2;
                vabsdiff2.u32.u32.u32 r6, r0, r1, r2; vabsdiff2.u32.u32.u32.add r7, r0, r1, r2;
                st.global.v4.b32 [to], {r4, r5, r6, r7};";
    let input = [0xff00_1080, 0x01ff_207f, u32::MAX, 0].map(u32::to_le_bytes).concat();
    let case = Case::simple("sad", kernel_text("", body), Launch::linear(1, 1), input);
    let expected = [0xfeff_1001, 0xfe + 0xff + 0x10 + 1 - 1, 0xfd01_0fff, 0xfd01 + 0xfff - 1];
    let buffers = case.on_cpu(Control::new()).unwrap();
    assert_eq!(buffers[0][..16], expected.map(u32::to_le_bytes).concat());
}

#[test]
fn signed_saturating_and_selecting_differences_are_refused_by_name() {
    for (statement, name) in [
        ("vabsdiff4.s32.s32.s32 r4, r0, r1, r2;", "`vabsdiff4.s32.s32.s32`"),
        ("vabsdiff4.u32.u32.u32.sat r4, r0, r1, r2;", "`vabsdiff4.u32.u32.u32.sat`"),
        ("vabsdiff4.u32.u32.u32 r4.b0, r0, r1, r2;", "`.b0`"),
        ("vabsdiff2.u32.u32.u32.add r4, r0.h00, r1, r2;", "`.h00`"),
    ] {
        assert_refused(statement, &format!("{name} is not supported"));
    }
}

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn needs_toolkit_ptxas_takes_and_refuses_the_same() {
    let toolkit = Toolkit::release(CudaVersion::new(13, 0)).unwrap();
    let assemble = |ptx: &str| toolkit.assemble(ptx, ArchId::plain(90), &[]);
    assemble(&every_instruction()).unwrap();
    cases().iter().for_each(|case| _ = assemble(&case.ptx).unwrap());
    for (statement, _) in INVALID {
        assert!(assemble(&kernel_text("", statement)).is_err(), "{statement}");
    }
}

/// In about half of the threads, the top of `r1` is that of a NaN in every format.
fn cases() -> Vec<Case> {
    let bodies = [
        (
            "nan_tests",
            "setp.nan.f32 p0, r0, r1; selp.u32 r4, 1, 0, p0; set.nan.f32.f32 r5, r1, r0;
             mov.b64 d0, {r0, r1}; mov.b64 d1, {r2, r3}; setp.nan.f64 p0|p1, d0, d1;
             selp.u32 r6, 1, 0, p0; selp.u32 r7, 1, 0, p1; set.nan.u32.f16x2 r8, r0, r1;
             setp.nan.bf16x2 p0|p1, r0, r1; selp.u32 r9, 1, 0, p0; selp.u32 r10, 1, 0, p1;",
        ),
        (
            "pairs_into_one_predicate",
            "setp.lt.f16x2 p0, r0, r1; selp.u32 r4, 1, 0, p0;
             setp.geu.bf16x2 p1, r2, r1; selp.u32 r5, 1, 0, p1;
             setp.gt.xor.ftz.f16x2 p2, r2, r3, !p0; selp.u32 r6, 1, 0, p2;
             @p0 setp.le.and.bf16x2 p0, r0, r3, p1; selp.u32 r7, 1, 0, p0;",
        ),
        (
            "absolute_differences",
            "vabsdiff4.u32.u32.u32 r4, r0, r1, r2; vabsdiff4.u32.u32.u32.add r5, r0, r1, r2;
             vabsdiff2.u32.u32.u32 r6, r0, r1, r2; vabsdiff2.u32.u32.u32.add r7, r0, r1, r2;
             mov.u32 r9, 0xffffff80; vabsdiff4.u32.u32.u32.add r8, r2, r3, r9;
             @p0 vabsdiff2.u32.u32.u32.add r9, r9, r0, r9;",
        ),
    ];
    let case = |(name, body): (&str, &str)| {
        let body = format!("setp.lt.s32 p0, r3, 0; @p0 or.b32 r1, r1, 0x7ff80000; {body}");
        let ptx = kernel_text("", &features::with_words(&body));
        Case::simple(name, ptx, Launch::linear(1, 96), Random::named(name).bytes(64 * 96))
    };
    bodies.map(case).into()
}

#[test]
fn each_case_gives_the_recorded_bits() {
    recording::replay(include_str!("../recordings/spelling.tsv"), &cases());
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn needs_gpu_each_case_gives_its_bits() {
    recording::record("spelling.tsv", &cases());
}
