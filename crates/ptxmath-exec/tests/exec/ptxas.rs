//! The rules for ptxas one by one, and what `check` says of them. `expressions` tests them against
//! a GPU; these say which rule broke.

use ptxmath_exec::{ArchId, Concern, Module, Options};

use crate::{kernel_text, module_text};

/// With these, a product that is fused into adding `c` leaves 2^-24, and one that is not leaves 0.
const A: f32 = 1.0 + 1.0 / 4096.0;
const C: f32 = -(1.0 + 1.0 / 2048.0);
const FUSED: f32 = 1.0 / 16_777_216.0;

fn evaluate(body: &str, fmad: bool, [a, c]: [f32; 2]) -> f32 {
    let text = module_text(&format!(
        ".global .f32 sink; .func (.reg .f32 y) f(.reg .f32 a, .reg .f32 c) {{
         .reg .f32 t, u; .reg .pred p; setp.lt.f32 p, a, 0.0; {body} }}"
    ));
    let function = Module::new(&text, Options::new().fmad(fmad)).unwrap().function("f").unwrap();
    function.map::<f32, f32>(&[&[a], &[c]]).unwrap()[0]
}

#[test]
fn a_multiply_is_fused_only_where_ptxas_can_delete_it() {
    for (body, wanted) in [
        ("mul.f32 t, a, a; add.f32 y, t, c;", FUSED),
        ("mul.f32 y, a, a; mov.f32 a, c; add.f32 y, y, a;", FUSED),
        ("mul.f32 t, a, a; neg.f32 t, t; sub.f32 y, c, t;", FUSED),
        ("mul.f32 t, a, a; add.f32 y, t, c; mul.f32 u, t, t;", FUSED),
        ("mul.f32 t, a, a; add.f32 y, t, c; add.f32 u, t, a; st.f32 [sink], u;", FUSED),
        ("mul.f32 t, a, 0f3F800800; @p st.f32 [sink], a; add.f32 y, t, c;", FUSED),
        ("mul.f32 t, a, a; @p st.f32 [sink], a; add.f32 y, t, c;", 0.0),
        ("mul.f32 t, a, a; add.f32 y, t, c; st.f32 [sink], t;", 0.0),
        ("mul.rn.f32 t, a, a; add.f32 y, t, c;", 0.0),
        ("mul.f32 t, a, a; add.rn.f32 y, t, c;", 0.0),
        ("mul.ftz.f32 t, a, a; add.f32 y, t, c;", 0.0),
    ] {
        assert_eq!(evaluate(body, true, [A, C]), wanted, "{body}");
        assert_eq!(evaluate(body, false, [A, C]), 0.0, "{body}");
    }
}

#[test]
fn approximate_instructions_of_constants_are_accurate() {
    for fmad in [true, false] {
        let x = f32::from_bits(0xc123_8d46);
        assert_eq!(evaluate("ex2.approx.f32 y, a;", fmad, [x, 0.0]).to_bits(), 0x3a5b_7d5c);
        assert_eq!(
            evaluate("ex2.approx.f32 y, 0fc1238d46;", fmad, [x, 0.0]).to_bits(),
            0x3a5b_7d5d
        );
        assert_ne!(evaluate("div.full.f32 y, a, c;", fmad, [1.0, 33.0]), 1.0 / 33.0);
        assert_eq!(
            evaluate("cvt.rn.f32.s32 t, 33; div.full.f32 y, a, t;", fmad, [1.0, 0.0]),
            1.0 / 33.0
        );
    }
}

#[test]
fn check_lists_each_doubtful_line() {
    let lines = [
        ("ld.global.v2.f32 {r0, r1}, [from]; mul.f32 r2, r0, r1;", None),
        ("add.f32 r3, r2, r0;", Some((Concern::Ptxas, "fuses the multiply of line 6"))),
        ("div.full.f32 r3, r3, 33.0;", Some((Concern::Ptxas, "by a constant"))),
        ("ex2.approx.f32 r4, 1.5;", Some((Concern::Ptxas, "accurately"))),
        ("fma.rn.f32 r3, r3, r4, r4; ex2.approx.f32 r3, r3; mov.u32 r5, 31; again:", None),
        ("add.f32 r3, r3, r6;", Some((Concern::Ptxas, "free to fuse"))),
        (
            "cvt.rn.f32.u32 r7, r5; div.full.f32 r6, r3, r7;",
            Some((Concern::Ptxas, "depends on no input")),
        ),
        ("add.u32 r5, r5, 1; setp.lt.u32 p0, r5, 35; @p0 bra again; red.add.u32 [out], 1;", None),
        ("red.add.f32 [out], r3;", Some((Concern::AtomicOrder, "thread order"))),
        ("mov.u32 r0, %clock;", Some((Concern::Varies, "`%clock`"))),
        ("wgmma.fence.sync.aligned;", Some((Concern::Unsupported, "`wgmma.fence.sync.aligned`"))),
    ];
    let module: Module = kernel_text("", &lines.map(|line| line.0).join("\n")).parse().unwrap();
    let findings = module.check();
    let wanted: Vec<_> =
        (6..).zip(lines).filter_map(|(line, (_, finding))| Some((line, finding?))).collect();
    assert_eq!(findings.len(), wanted.len(), "{findings:#?}");
    for (finding, (line, (concern, text))) in findings.iter().zip(wanted) {
        assert!(
            (finding.line, finding.concern) == (line, concern) && finding.detail.contains(text),
            "{finding:?}"
        );
    }
}

#[test]
fn check_lists_what_is_only_assumed_of_an_architecture() {
    let text =
        ".version 8.0 .target sm_75 .func (.reg .f32 y) f(.reg .f32 x) { tanh.approx.f32 y, x; }";
    let concerns = |number| {
        let findings =
            Module::new(text, Options::new().arch(ArchId::plain(number))).unwrap().check();
        findings.iter().map(|finding| finding.concern).collect::<Vec<_>>()
    };
    assert_eq!((concerns(75), concerns(90)), (vec![Concern::Assumed], vec![]));
}

/// A comment in an example that starts with one of these says that ptxas changes the line.
const CHANGES: [(&str, &str); 3] =
    [("// fused", "ptxas fuses"), ("// merged", "ptxas merges"), ("// dropped", "ptxas drops")];

#[test]
fn the_examples_in_the_docs_change_where_they_say() {
    let page = include_str!("../../../../docs/ptxas.md");
    let examples: Vec<_> =
        page.split("```ptx\n").skip(1).flat_map(|it| it.split("```").next()).collect();
    assert_eq!(examples.len(), 5);
    for example in examples {
        let text = module_text(&format!(
            ".global .f32 out; .func (.reg .f32 x, .reg .f32 y) f(.reg .f32 a, .reg .f32 b, .reg .f32 c) {{
             .reg .f32 t, u; .reg .pred p; setp.lt.f32 p, a, 0.0;\n{example}}}"
        ));
        let findings = text.parse::<Module>().unwrap().check();
        assert!(findings.iter().all(|finding| finding.concern == Concern::Ptxas), "{findings:?}");
        for (line, number) in text.lines().zip(1..) {
            for (comment, words) in CHANGES {
                let is_found =
                    findings.iter().any(|it| it.line == number && it.detail.starts_with(words));
                assert_eq!(is_found, line.contains(comment), "{line}: {findings:?}");
            }
        }
    }
}
