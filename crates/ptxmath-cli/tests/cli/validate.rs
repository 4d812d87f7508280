//! `validate`, `record` and `fit`.

use std::fs;

use crate::{assert_error, json, output, ptxmath, root};

const SMALL_RECORDING: &str = "crates/ptxmath-validate/tests/validate/version-1.json";

/// What a command prints on a machine whose GPU, if it has one, is hidden.
fn without_gpu(line: &str, status: i32) -> String {
    output(ptxmath(line).env("CUDA_VISIBLE_DEVICES", ""), status)
}

#[test]
fn with_no_gpu_it_uses_the_recording_and_names_the_card() {
    let report = without_gpu("validate TANH.approx.f16,ex2.bf16 fma.rz.f32", 0);
    assert!(report.contains("Recording: NVIDIA H"), "{report}");
    let row = |name| {
        report
            .lines()
            .find(|line| line.starts_with(name))
            .unwrap()
            .split_whitespace()
            .collect::<Vec<_>>()
    };
    assert_eq!(row("ex2"), ["ex2.approx.ftz.bf16", "all", "inputs", "65,536", "0", "pass"]);
    assert_eq!(row("fma"), ["fma.rz.f32", "sampled", "1,048,576", "0", "pass"]);
    assert!(report.contains("3 pass") && report.contains("1,179,648 inputs checked"), "{report}");
}

#[test]
fn tensor_cores_have_a_recording_too() {
    let report = without_gpu("validate wgmma.bf16 add.f32 --quick", 0);
    assert!(
        report.contains("wgmma.mma_async.sp.sync.aligned.m64n128k32.f32.bf16.bf16"),
        "{report}"
    );
    assert!(report.contains("98,304") && report.contains("3 pass"), "{report}");
    assert_error("validate wgmma --arch sm_80", "it needs sm_90a");
    let ptx = without_gpu("validate mma.tf32 --emit-ptx --target sm_80", 0);
    assert!(ptx.contains("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {"), "{ptx}");
}

#[test]
fn a_quick_run_says_that_it_is_a_sample() {
    assert!(without_gpu("validate add.f32 --quick", 0).contains("only a sample"));
    let report = json("validate add.f32 --quick --against recorded --backend Portable", 0);
    assert_eq!(report["quick"], true);
    assert_eq!(report["backend"], "portable");
    assert_eq!(report["against"], "recorded");
    assert_eq!(report["results"][0]["inputs"], 4096);
    assert_eq!(report["results"][0]["coverage"], "sampled");
}

#[test]
fn another_architecture_is_assumed() {
    let report = without_gpu("validate ex2.approx.f16 --arch 12.0", 0);
    assert!(
        report.contains("1 assumed: sm_120 has no recording of its own")
            && !report.contains("1 pass"),
        "{report}"
    );
    assert_error(
        "validate sin.approx.ftz.f32 --arch sm_61",
        "no recording covers sin.approx.ftz.f32 on sm_61",
    );
    assert_error("validate --arch sm_35", "needs sm_50 or newer");
    assert_error("validate tanh --arch sm_70", "needs sm_75 or newer");
}

#[test]
fn a_recording_file_passes_fails_or_is_refused() {
    let (folder, text) =
        (tempfile::tempdir().unwrap(), fs::read_to_string(root().join(SMALL_RECORDING)).unwrap());
    let validate = |contents: &[u8], status| {
        let path = folder.path().join("my gpu.json");
        fs::write(&path, contents).unwrap();
        output(ptxmath("validate ex2.approx.f16 --recording").arg(path), status)
    };
    assert!(validate(text.as_bytes(), 0).contains("1 pass"));
    let utf16: Vec<u8> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(validate(&utf16, 0).contains("1 pass"));

    let digest = &text[text.find("\"all\":\"").unwrap() + 7..][..16];
    let report = validate(text.replace(digest, "0123456789abcdef").as_bytes(), 1);
    assert!(
        report.contains("MISMATCH in ex2.approx.f16") && report.contains("0x0..0x10000"),
        "{report}"
    );
    assert!(
        validate(&text.as_bytes()[..1000], 2)
            .contains("my gpu.json: not a usable recording: it is truncated")
    );
    assert_error("validate --recording no-such-file.json", "cannot read no-such-file.json");
}

#[test]
fn a_mismatch_outlives_a_closed_pipe() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = fs::read_to_string(root().join(SMALL_RECORDING)).unwrap();
    fs::write(&file, text.replace("f57cdd3b5778ecb8", "0123456789abcdef")).unwrap();
    for format in [None, Some("--json")] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_ptxmath"));
        command.args(["validate", "ex2.approx.f16", "--recording"]).arg(file.path()).args(format);
        let output = command.stdout(writer).output().unwrap();
        assert!(output.status.code() == Some(1) && output.stderr.is_empty(), "{output:?}");
    }
}

#[test]
fn bad_arguments_are_named() {
    assert_error("validate '' --against recorded", "the instruction's name is empty");
    assert_error(
        &format!("validate cvt.rn.f16.f32 --exhaustive --recording {SMALL_RECORDING}"),
        "`ptxmath record --exhaustive` makes one",
    );
    assert_error(
        "validate ex2.aprox.f32 --against recorded",
        "`ex2.aprox.f32` is not an instruction",
    );
    assert_error(
        "validate --against gpu --arch sm_90",
        "--arch and --recording for `--against recorded`",
    );
    assert_error("validate --backend mmx", "`mmx` is not a back end");
}

#[test]
fn what_needs_a_gpu_says_why_there_is_none() {
    for line in ["validate --against gpu", "validate --device 0", "record", "fit --out tables"] {
        let error = without_gpu(line, 2);
        assert!(error.contains("no NVIDIA driver") || error.contains("no GPU"), "{line}: {error}");
    }
}

#[test]
fn the_compared_code_can_be_read_without_a_gpu() {
    let ptx = without_gpu("validate sin.approx.f32 --emit-ptx --target sm_61", 0);
    assert!(ptx.contains(".target sm_61") && ptx.contains(".entry sin_approx_f32("), "{ptx}");
}
