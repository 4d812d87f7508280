use std::fs;

use crate::{assert_error, json, output, ptxmath, root};

const REPLAY: &str = "replay docs/tiny.ptxcap";

fn prompt(text: &str, separator: &str) -> String {
    text.bytes().map(|byte| byte.to_string()).collect::<Vec<_>>().join(separator)
}

#[test]
fn json_counts_the_steps_that_the_list_has() {
    let (report, list) =
        (json(&format!("{REPLAY} --strict"), 0), json(&format!("{REPLAY} --list"), 0));
    assert_eq!((&report["verdict"], &report["trusted"]), (&"agrees".into(), &0.into()));
    assert_eq!(report["recomputed"], list["steps"].as_array().unwrap().len());
    assert_eq!((&report["outputs"], &report["capture"]), (&list["outputs"], &list["capture"]));

    let text = output(&mut ptxmath(&format!("{REPLAY} --list")), 0);
    assert!(text.contains("\ninput     prompt: int64 [16] in buffer "));
    assert!(text.contains("(head.weight)") && text.contains(" by strides ["));
    let place = format!("int64 [4] in buffer {}, before step 102\n", list["outputs"][1]["buffer"]);
    assert!(text.contains(&place), "{place}");
    assert!(text.contains("bytes shared: (#0, #1, #2, #3, #4, 0x10, 0x40, 0x0, 0x0)\n  2:0 "));
    assert!(output(&mut ptxmath(&format!("{REPLAY} --ptx 2")), 0).contains(".entry triton_"));
    assert_error(&format!("{REPLAY} --ptx 0"), "step 0 is no launch");
}

#[test]
fn a_saved_input_goes_back_in_and_another_needs_swap() {
    let folder = tempfile::tempdir().unwrap();
    let [input, logits] = ["in.npy", "logits.npy"].map(|name| folder.path().join(name));
    let other =
        format!("--input 'prompt=tensor([[{}]], device=cuda:0)'", prompt("Any other prompt", ", "));
    let save =
        format!("--save 'input:prompt={}' --save 'logits={}'", input.display(), logits.display());

    let text = output(&mut ptxmath(&format!("{REPLAY} {other} {save}")), 1);
    assert!(text.contains("input `prompt` differs") && text.contains("add --swap"), "{text}");
    assert!(!logits.exists());

    let from_file = format!("{REPLAY} --input 'prompt={}' --swap {save}", input.display());
    let report = json(&from_file, 0);
    assert_eq!(report["verdict"], "not-compared");
    let saved = fs::read(&logits).unwrap();
    let digest = ptxmath_replay::Digest::of(&saved[saved.len() - 19 * 256 * 2..]);
    assert_eq!(report["outputs"][0]["sha256"], digest.to_string());
}

#[test]
fn mistakes_are_errors_that_name_their_cause() {
    let cases = [
        ("--input prompt=1,2", "there are 2 values, and the capture needs 16"),
        ("--input prompt=1.5", "`1.5` is neither int64 nor an .npy file"),
        ("--input tokens=1", "no input `tokens`; it has `prompt`"),
        ("--input prompt", "it needs a name, `=` and a value"),
        ("--save logits=no/such/folder.npy", "cannot write"),
        ("--weights README.md", "not a safetensors file"),
        ("--save logits=README.md --weights ./README.md", "would overwrite README.md"),
        ("--max-memory 0", "MiB of memory"),
    ];
    for (options, message) in cases {
        assert_error(&format!("{REPLAY} {options}"), message);
    }
    assert_error("replay README.md", "not a valid capture");

    let folder = tempfile::tempdir().unwrap();
    let cut = folder.path().join("cut.ptxcap");
    fs::write(&cut, &fs::read(root().join("docs/tiny.ptxcap")).unwrap()[..9999]).unwrap();
    assert_error(&format!("replay '{}'", cut.display()), "cut short");
}
