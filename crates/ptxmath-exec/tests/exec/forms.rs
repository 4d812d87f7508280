//! Forms of the language that compilers seldom write. Each does what a GPU does, or is refused.
//!
//! In `tests/forms`, a form starts with `== NAME`, which any header and kernel directives follow.
//! Then come the module's other items and a line of `--`, if it has any, and the kernel's body.

use ptxmath_device::Device;
use ptxmath_exec::{Concern, Control, Error, Launch, Module};

use crate::case::Case;
use crate::random::Random;
use crate::{HEADER, features, kernel_text, recording};

const CHAPTERS: [&str; 6] = [
    include_str!("../forms/syntax.txt"),
    include_str!("../forms/variables.txt"),
    include_str!("../forms/operands.txt"),
    include_str!("../forms/calls.txt"),
    include_str!("../forms/special.txt"),
    include_str!("../forms/directives.txt"),
];

/// Valid forms that are refused, each with what the refusal must say.
const UNSUPPORTED: &str = include_str!("../forms/unsupported.tsv");

/// In a recording, for what the driver does not compile, and for what was not launched.
const INVALID: &str = "invalid";
const VALID: &str = "valid";

fn form(title: &str, items: &str, body: &str) -> Case {
    let (name, directives) = title.split_once(' ').unwrap_or((title, ""));
    let body = format!(".reg .f32 f<2>; .reg .f64 g<2>; {}", features::with_words(body));
    let ptx = kernel_text(items, &body);
    let ptx = match directives.starts_with(".version") {
        true => ptx.replace(HEADER, directives),
        false => ptx.replace("k_in) {", &format!("k_in) {directives} {{")),
    };
    let launch = Launch::linear(1, 32).with_shared_bytes(48);
    Case::simple(name, ptx, launch, Random::named(name).bytes(64 * 32))
}

fn written_forms() -> impl Iterator<Item = Case> {
    CHAPTERS.iter().flat_map(|chapter| chapter.split("\n== ").skip(1)).map(|text| {
        let text = text.lines().collect::<Vec<_>>().join("\n");
        let (title, rest) = text.split_once('\n').unwrap();
        let (items, body) = rest.split_once("\n--\n").unwrap_or(("", rest));
        form(title, items, body)
    })
}

/// Each kind of operand, as a register `x` of each type.
fn operand_types() -> impl Iterator<Item = Case> {
    const TYPES: [(&str, u32); 15] = [
        ("b8", 8),
        ("u8", 8),
        ("b16", 16),
        ("s16", 16),
        ("f16", 16),
        ("b32", 32),
        ("u32", 32),
        ("s32", 32),
        ("f32", 32),
        ("f16x2", 32),
        ("b64", 64),
        ("u64", 64),
        ("s64", 64),
        ("f64", 64),
        ("pred", 1),
    ];
    const USES: [(&str, &str); 24] = [
        ("ld_s8", "ld.global.s8 x, [from+16];"),
        ("ld_b16", "ld.global.b16 x, [from+16];"),
        ("ld_s32", "ld.global.s32 x, [from+16];"),
        ("ld_f32", "ld.global.f32 x, [from+16];"),
        ("ld_f64", "ld.global.f64 x, [from+16];"),
        ("ld_vector", "ld.global.v2.s16 {x, _}, [from+16];"),
        ("st_u8", "st.global.u8 [to+8], x;"),
        ("st_b16", "st.global.b16 [to+8], x;"),
        ("st_b32", "st.global.b32 [to+8], x;"),
        ("st_f32", "st.global.f32 [to+8], x;"),
        ("cvt_from_s8", "cvt.s32.s8 r4, x;"),
        ("cvt_from_f16", "cvt.f32.f16 r4, x;"),
        ("cvt_from_f32", "cvt.rzi.s32.f32 r4, x;"),
        ("cvt_to_s16", "cvt.s16.s32 x, r1;"),
        ("cvt_to_f16", "cvt.rn.f16.f32 x, r1;"),
        ("cvt_to_bf16", "cvt.rn.bf16.f32 x, r1;"),
        ("cvt_to_f32", "cvt.rn.f32.s32 x, r1;"),
        ("add_s32", "add.s32 x, x, r1;"),
        ("add_f32", "add.rn.f32 x, x, r1;"),
        ("add_f16x2", "add.rn.f16x2 x, x, r1;"),
        ("xor_b32", "xor.b32 x, x, r1;"),
        ("shift_count", "shl.b32 r4, r1, x;"),
        ("mov_u32", "mov.u32 x, r1;"),
        ("pack", "mov.b64 d0, {x, r1}; mov.b64 {r4, r5}, d0;"),
    ];
    USES.into_iter().flat_map(|(name, instruction)| {
        TYPES.map(|(ty, bits)| {
            let [load, store] = match bits {
                1 => ["setp.lt.s32 x, r0, 0;".into(), "selp.u32 r15, 1, 2, x;".into()],
                _ => {
                    [format!("ld.global.b{bits} x, [from];"), format!("st.global.b{bits} [to], x;")]
                }
            };
            form(
                &format!("{name}_with_{ty}"),
                "",
                &format!(".reg .{ty} x; {load} {instruction} {store}"),
            )
        })
    })
}

fn forms() -> impl Iterator<Item = Case> {
    written_forms().chain(operand_types())
}

/// Says what is wrong with the executor's answer, given the GPU's.
fn disagreement(case: &Case, on_gpu: &str) -> Option<String> {
    let mut listed = UNSUPPORTED.lines().filter_map(|line| line.split_once('\t'));
    let reason = listed.find(|entry| entry.0 == case.name).map(|entry| entry.1);
    let is_flagged = || {
        let findings = case.ptx.parse::<Module>().unwrap().check();
        findings.iter().any(|finding| finding.concern == Concern::Nonstandard)
    };
    let outcome = case.on_cpu(Control::new().step_budget(100_000));
    let is_right = match (&outcome, reason) {
        (Err(error @ (Error::Syntax(_) | Error::Refused { .. })), Some(reason)) => {
            on_gpu != INVALID && error.to_string().contains(reason)
        }
        (Err(Error::Syntax(_) | Error::Refused { .. }), None) => on_gpu == INVALID,
        (Ok(_), None) if on_gpu == INVALID => is_flagged(),
        (Ok(buffers), None) => format!("{:016x}", recording::digest(buffers)) == on_gpu,
        _ => false,
    };
    let ours = outcome.map_or_else(|error| error.to_string(), |_| "it runs".to_owned());
    (!is_right).then(|| format!("{}: the GPU says {on_gpu}, but here: {ours}", case.name))
}

#[test]
fn each_gives_the_recorded_bits_or_is_refused_by_name() {
    let recorded =
        |case: &Case| recording::entry(include_str!("../recordings/forms.tsv"), &case.name);
    let failures: Vec<_> =
        forms().filter_map(|case| disagreement(&case, recorded(&case))).collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn needs_gpu_each_does_what_it_does_there() {
    let device = Device::open(0).unwrap();
    let (mut entries, mut failures) = (Vec::new(), Vec::new());
    for case in forms() {
        let entry = match device.load_ptx(&case.ptx) {
            Err(_) => INVALID.to_owned(),
            // Only what runs cleanly here is sure not to fault there.
            Ok(_) if case.on_cpu(Control::new().step_budget(100_000)).is_err() => VALID.to_owned(),
            Ok(loaded) => {
                let on_gpu = case.on_gpu(&device, &loaded);
                failures.extend(recording::difference(&case, &on_gpu));
                format!("{:016x}", recording::digest(&on_gpu))
            }
        };
        failures.extend(disagreement(&case, &entry));
        entries.push((case.name, entry));
    }
    recording::save("forms.tsv", &device, &entries);
    assert!(failures.is_empty(), "{failures:#?}");
}
