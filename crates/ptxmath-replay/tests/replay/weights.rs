//! Weights in the caller's safetensors files.

use std::fs;
use std::path::Path;

use ptxmath_replay::{Digest, Options, Verdict};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::json;

use crate::file::{File, assert_error};
use crate::steps::{launch, word};

fn save(path: &Path, tensors: &[(&str, u32)]) {
    let words: Vec<_> = tensors.iter().map(|&(name, value)| (name, word(value))).collect();
    let view = |bytes| TensorView::new(Dtype::U32, vec![1], bytes).unwrap();
    let views = words.iter().map(|(name, bytes)| (name, view(bytes)));
    fs::write(path, safetensors::serialize(views, None).unwrap()).unwrap();
}

/// `y` is one more than a weight of 5 that has two names. Another, of 7, is given to no step.
fn capture(embedded: bool) -> File {
    let mut file = File::empty();
    let [tied, other, y] = [(); 3].map(|()| file.tensor("uint32", &[1]));
    for (names, tensor, value) in
        [(json!(["embed", "head"]), &tied, 5), (json!(["other"]), &other, 7)]
    {
        let sha256 = if embedded { file.store(&word(value)) } else { Digest::of(&word(value)) };
        file.push(
            "weights",
            json!({"names": names, "tensor": tensor, "sha256": sha256, "embedded": embedded}),
        );
    }
    let op = launch(&mut file, json!([{"pointer": tied}, {"pointer": y}]));
    file.step(op, &[(&y, &word(6))]);
    file.output("y", &y, &word(6));
    file
}

#[test]
fn shards_in_a_folder_give_a_tied_weight_by_either_name() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = ["1.safetensors", "2.SafeTensors"].map(|name| folder.path().join(name));
    fs::write(folder.path().join("config.json"), "{}").unwrap();
    fs::write(folder.path().join("._1.safetensors"), "macOS").unwrap();
    save(&second, &[("other", 7), ("spare\u{1b}", 0)]);
    for tied in [&[("embed", 5)][..], &[("head", 5)], &[("embed", 5), ("head", 5)]] {
        save(&first, tied);
        let report = capture(false).replay(Options::new().weights(folder.path())).unwrap();
        assert_eq!((report.verdict, report.weights_from_files), (Verdict::Agrees, 2));
        assert_eq!(report.unused_weights, ["other", "spare\\u{1b}"]);
    }
    save(&first, &[("embed", 5), ("head", 4)]);
    let result = capture(false).replay(Options::new().weights(first).weights(second).swap(true));
    assert_error(result, "`embed` and `head` are one tensor in the capture, and differ");
}

#[test]
fn wrong_weights_are_named_before_anything_runs_even_if_the_capture_has_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("weights");
    let options = Options::new().weights(&path).keep("y".into());
    for file in [capture(false), capture(true)] {
        save(&path, &[("head", 4), ("other", 6)]);
        let report = file.replay(options.clone()).unwrap();
        let names: Vec<&str> = report.mismatches.iter().map(|wrong| &*wrong.name).collect();
        assert_eq!((report.verdict, report.recomputed), (Verdict::Differs, 0));
        assert_eq!(names, ["head", "other"]);

        let report = file.replay(options.clone().swap(true)).unwrap();
        assert_eq!(report.verdict, Verdict::NotCompared);
        assert_eq!(report.kept[&"y".into()].bytes(), word(5));

        save(&path, &[("head", 5)]);
        assert_error(file.replay(options.clone()), "the weights that you gave lack `other`");
    }
    assert_error(capture(false).replay(Options::new()), "with the weights `embed`, `other`");
}

#[test]
fn a_checked_weight_cannot_be_buried_or_quietly_changed() {
    let mut file = capture(true);
    let input = json!({"name": "x", "tensor": file.manifest["weights"][0]["tensor"], "sha256": file.store(&word(9))});
    file.push("inputs", input);
    assert_error(file.replay(Options::new()), "`embed` shares its memory with other values");

    let mut file = capture(true);
    let other = file.manifest["weights"][1]["tensor"].clone();
    let step = &mut file.manifest["steps"][0];
    (step["op"]["launch"]["arguments"][1]["pointer"], step["wrote"]) = (other, json!([]));
    assert_error(file.replay(Options::new()), "not writable");
}

#[test]
fn a_capture_that_brings_its_weights_as_constants_does_not_pass_for_yours() {
    let folder = tempfile::tempdir().unwrap();
    save(&folder.path().join("model.safetensors"), &[("head", 4), ("other", 7)]);
    let mut file = capture(true);
    let weight = file.manifest["weights"].as_array_mut().unwrap().remove(0);
    file.push(
        "constants",
        json!({"name": "c", "tensor": weight["tensor"], "sha256": weight["sha256"]}),
    );
    assert_error(file.replay(Options::new().weights(folder.path())), "uses none of your weights");
}

#[test]
fn bad_files_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("weights");
    let replay = |options: Options<'_>| capture(false).replay(options.weights(&path));
    assert_error(replay(Options::new()), "cannot read");
    assert_error(replay(Options::new().weights(folder.path())), "holds no .safetensors file");

    save(&path, &[("head", 5), ("other", 7)]);
    assert_error(replay(Options::new().weights(&path)), "is in both");
    let good = fs::read(&path).unwrap();
    let retyped = String::from_utf8(good.clone()).unwrap().replace("U32", "F32");
    let cases: [(&[u8], _); 5] = [
        (b"", "not a safetensors file"),
        (b"{\"weight_map\": {}}", "for shards, name their folder"),
        (&good[..20], "header is damaged"),
        (&good[..good.len() - 1], "and its header says"),
        (retyped.as_bytes(), "weight `head` is float32 [1] in"),
    ];
    for (contents, message) in cases {
        fs::write(&path, contents).unwrap();
        assert_error(replay(Options::new()), message);
    }
}
