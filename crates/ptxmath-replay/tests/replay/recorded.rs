//! The capture that an H200 made.

use std::sync::atomic::{AtomicBool, Ordering};

use ptxmath_replay::{Capture, DType, Digest, Error, Options, Selection, Tensor, Verdict};
use serde_json::json;

use crate::file::{File, TINY, assert_error, bytes};

/// What the same GPU gave for this prompt, which `capture_tiny.py` prints.
const OTHER_PROMPT: &[u8] = b"Any other prompt";
const OTHER_LOGITS: &str = "5504d5b2f882730b7dd4460847c89b708e1418f884dfa16a0b161350428e6d7e";

fn prompt(text: &[u8]) -> Tensor {
    let tokens: Vec<i64> = text.iter().map(|&byte| byte.into()).collect();
    Tensor::new(DType::I64, vec![text.len()], bytes(&tokens)).unwrap()
}

/// The first step that is given the buffer which began as `name`.
fn first_use(capture: &Capture, name: &str) -> usize {
    let is_it = |tensor: &ptxmath_replay::StepTensor| tensor.origin.as_deref() == Some(name);
    capture.steps().position(|step| step.tensors.iter().any(is_it)).unwrap()
}

#[test]
fn every_bit_agrees_on_any_number_of_threads() {
    let capture = Capture::open(TINY).unwrap();
    assert_eq!(capture.listing().environment["gpu"], "NVIDIA H200");
    for kind in ["launch", "matmul", "copy", "fill"] {
        assert!(capture.steps().any(|step| step.kind == kind), "{kind}");
    }
    for threads in [1, 3] {
        let report = capture.replay(&Options::new().strict(true).threads(threads)).unwrap();
        assert_eq!((report.verdict, report.trusted), (Verdict::Agrees, 0));
        assert_eq!(report.recomputed, capture.steps().len());
        assert_eq!(report.outputs, capture.listing().outputs);
    }
}

#[test]
fn it_is_small_and_holds_nothing_of_the_math_library() {
    assert!(std::fs::metadata(TINY).unwrap().len() < 2_000_000);
    let capture = Capture::open(TINY).unwrap();
    let launches = capture.steps().enumerate().filter(|(_, step)| step.kind == "launch");
    for (index, _) in launches {
        let ptx = capture.ptx(index).unwrap();
        assert!(!ptx.contains("__nv_") && !ptx.contains("__cudart"), "step {index}");
    }
}

#[test]
fn another_prompt_gives_the_gpus_logits_but_only_when_swapped() {
    let capture = Capture::open(TINY).unwrap();
    let options = Options::new().input("prompt", prompt(OTHER_PROMPT)).keep("logits".into());
    let report = capture.replay(&options).unwrap();
    assert_eq!((report.verdict, report.recomputed), (Verdict::Differs, 0));

    let report = capture.replay(&options.swap(true)).unwrap();
    assert_eq!(
        (report.verdict, &report.swapped[..]),
        (Verdict::NotCompared, &["prompt".into()][..])
    );
    assert_eq!(Digest::of(report.kept[&"logits".into()].bytes()).to_string(), OTHER_LOGITS);
    assert!(report.to_string().contains("Nothing was compared"));
}

#[test]
fn a_swap_that_changes_nothing_is_still_compared() {
    let options = Options::new().input("prompt", prompt(b"The exact bits: ")).swap(true);
    assert_eq!(File::tiny().replay(options).unwrap().verdict, Verdict::Agrees);
}

#[test]
fn a_flipped_bit_in_a_given_input_is_located() {
    let options = Options::new().input("prompt", prompt(b"The exact bitr: "));
    let report = File::tiny().replay(options).unwrap();
    let message = "input `prompt` differs from the captured one, first at element 13";
    assert_eq!(report.mismatches[0].message, message);
}

#[test]
fn a_flipped_bit_in_a_stored_tensor_is_located_at_its_first_use() {
    let tiny = File::tiny();
    let capture = tiny.open().unwrap();
    let weight = capture.listing().weights.iter().position(|w| w.name == "layers.1.up.weight");
    let weight = format!("/weights/{}", weight.unwrap());
    for (item, name) in [(&*weight, "layers.1.up.weight"), ("/inputs/0", "prompt")] {
        let mut forged = tiny.clone();
        forged.forge(item, |bytes| bytes[40] ^= 0x10);
        let report = forged.replay(Options::new()).unwrap();
        let (step, mismatch) = (first_use(&capture, name), &report.mismatches[0]);
        assert_eq!((report.verdict, mismatch.step), (Verdict::Differs, Some(step)), "{name}");
        let tensor = capture.steps().nth(step).unwrap().tensors.remove(mismatch.tensor.unwrap());
        assert!(tensor.written && tensor.buffer == mismatch.buffer);
    }
}

#[test]
fn a_flipped_bit_in_a_kernels_constant_is_located_at_its_first_launch() {
    // log2(e), by which the softmax scales.
    const CONSTANT: &str = "0f3FB8AA3B";
    let mut file = File::tiny();
    let capture = file.open().unwrap();
    let has_it = |&step: &usize| capture.ptx(step).is_ok_and(|ptx| ptx.contains(CONSTANT));
    let step = (0..capture.steps().len()).find(has_it).unwrap();
    let at = capture.ptx(step).unwrap().find(CONSTANT).unwrap();
    let kernel = format!("/kernels/{}", file.manifest["steps"][step]["op"]["launch"]["kernel"]);
    file.forge(&kernel, |ptx| ptx[at..][..CONSTANT.len()].copy_from_slice(b"0f3FB9AA3B"));
    let report = file.replay(Options::new()).unwrap();
    assert_eq!((report.mismatches[0].step, report.recomputed), (Some(step), step + 1));
    assert!(report.mismatches[0].name.contains("softmax"));
}

#[test]
fn an_author_cannot_hide_a_write_or_claim_another_output() {
    let mut file = File::tiny();
    let step = first_use(&file.open().unwrap(), "prompt");
    file.manifest["steps"][step]["wrote"] = json!([]);
    let mismatch = file.replay(Options::new()).unwrap().mismatches.remove(0);
    assert_eq!((mismatch.step, mismatch.expected), (Some(step), None));

    let mut file = File::tiny();
    file.manifest["outputs"][1]["sha256"] = json!(Digest::of(b"other tokens"));
    let mismatch = file.replay(Options::new()).unwrap().mismatches.remove(0);
    assert_eq!((mismatch.kind, &*mismatch.name), ("output", "tokens"));
}

#[test]
fn any_tensor_can_be_kept() {
    let capture = Capture::open(TINY).unwrap();
    let step = capture.steps().position(|step| step.kind == "matmul").unwrap();
    let product = Selection::from(&*format!("{step}:3"));
    let wanted = [product.clone(), "logits".into(), "input:prompt".into()];
    let kept =
        capture.replay(&wanted.into_iter().fold(Options::new(), Options::keep)).unwrap().kept;
    assert_eq!(kept[&product].shape(), [1, 16, 256]);
    assert!(kept[&"logits".into()].bytes().starts_with(kept[&product].bytes()));
    assert_eq!(kept[&Selection::Input("prompt".into())], prompt(b"The exact bits: "));

    let keeping = |text: &str| capture.replay(&Options::new().keep(text.into()));
    assert_error(keeping("logit"), "no output `logit`; it has `logits`, `tokens`");
    assert_error(keeping("9999:0"), "there is no step 9999");
    assert_error(keeping(&format!("{step}:4")), "has 4 tensors");
}

#[test]
fn progress_is_told_and_a_replay_can_be_cancelled() {
    let cancel = AtomicBool::new(false);
    let progress = |done: usize, total: usize| {
        assert!(done <= 3 && total > 3);
        cancel.store(done == 3, Ordering::Relaxed);
    };
    let result = File::tiny().replay(Options::new().progress(&progress).cancel_on(&cancel));
    assert!(matches!(result, Err(Error::Cancelled)));
}
