//! Captures that are cut, altered, inconsistent or too large.

use ptxmath_replay::{Capture, Options};
use serde_json::{Value, json};

use crate::file::{File, TINY, assert_error};
use crate::steps::of_every_kind;

#[test]
fn a_file_that_is_no_whole_capture_is_refused() {
    let file = std::fs::read(TINY).unwrap();
    for length in [4, 100, file.len() / 2, file.len() - 1] {
        assert_error(Capture::from_bytes(file[..length].to_vec()), "cut short");
    }
    assert_error(Capture::from_bytes([&file[..], b"\n"].concat()), "something after its end");
    assert_error(Capture::from_bytes(Vec::new()), "does not begin as a .ptxcap file does");
    assert_error(Capture::open(env!("CARGO_MANIFEST_DIR")), "not a plain file");
}

#[test]
fn a_damaged_or_missing_part_is_named() {
    let tiny = File::tiny();
    for (item, name) in
        [("/inputs/0", "/name"), ("/weights/3", "/names/0"), ("/kernels/2", "/name")]
    {
        let entry = tiny.manifest.pointer(item).unwrap();
        let (name, digest) = (entry.pointer(name).unwrap(), entry["sha256"].as_str().unwrap());
        let damaged = format!("`{}` is damaged", name.as_str().unwrap());
        let mut file = tiny.clone();
        file.blobs.get_mut(digest).unwrap()[9] ^= 1;
        assert_error(file.open(), &damaged);
        file.blobs.get_mut(digest).unwrap().push(0);
        assert_error(file.open(), "bytes, and needs");
        file.blobs.remove(digest);
        assert_error(file.open(), &damaged);
    }
}

#[test]
fn a_manifest_that_unpacks_to_too_much_is_not_unpacked() {
    let mut file = of_every_kind().bytes();
    // The last entry of the index is the manifest's, and states its size at byte 24.
    let entry = file.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    file[entry + 24..][..4].copy_from_slice(&(1u32 << 30).to_le_bytes());
    assert_error(Capture::from_bytes(file), "too large: capture.json has 1073741824 bytes");
}

#[test]
fn each_rule_of_the_format_is_enforced() {
    const LAUNCH: &str = "/steps/1/op/launch";
    const PRODUCT: &str = "/steps/4/op/matmul";
    let cases: [(&str, &str, Value, &str); 31] = [
        ("", "version", json!(2), "version 2, and this release of ptxmath reads version 1"),
        ("", "path", json!("/etc/passwd"), "unknown field `path`"),
        ("", "steps", json!([]), "it has no steps"),
        ("", "\u{1b}[2J", json!(0), "unknown field `\\u{1b}[2J`"),
        (
            "/environment",
            "gpu",
            json!("H200\nEvery bit agrees."),
            "H200\\nEvery bit agrees.` is not",
        ),
        ("/environment", "gpu", json!("\u{202e}002H"), "is not a printable name"),
        ("/environment", "gpu", json!("x".repeat(1025)), "a name has 1025 bytes"),
        ("/inputs/0", "name", json!("t"), "two inputs are named `t`"),
        ("/outputs/0", "name", json!("1:0"), "holds `:` or `=`"),
        ("/outputs/0", "before", json!(99), "in output `y`, buffer 3 is used outside its life"),
        ("/inputs/0", "sha256", json!("../../x"), "in capture.json"),
        ("/kernels/0", "bytes", json!(1u64 << 30), "bytes of PTX"),
        (
            "/buffers/3",
            "bytes",
            json!(u64::MAX),
            "in buffer 3, 18446744073709551615 bytes are over",
        ),
        ("/buffers/3", "life", json!([2, 7]), "in step 1, buffer 3 is used outside its life"),
        ("/buffers/3", "life", json!([0, 8]), "buffer 3 lives from 0 to 8"),
        ("/buffers/3", "address", json!(0), "no GPU's address"),
        ("/inputs/0/tensor", "buffer", json!(99), "in `x`, there is no buffer 99"),
        ("/inputs/0/tensor", "offset", json!(4), "reaches past the 4 bytes of buffer 0"),
        ("/inputs/0/tensor", "strides", json!([]), "has 0 strides"),
        ("/inputs/0/tensor", "shape", json!(vec![1; 17]), "17 axes"),
        ("/steps/1/wrote/0", "buffer", json!(4), "buffer 4 is not the step's to write"),
        (LAUNCH, "kernel", json!(1), "there is no kernel 1"),
        (LAUNCH, "grid", json!([1 << 20, 1 << 10, 1]), "1073741824 blocks"),
        (LAUNCH, "arguments", json!([{"scratch": 1u64 << 50}]), "in step 1"),
        ("/steps/3/op/fill", "element", json!("00"), "is filled with 1 bytes"),
        ("/steps/5/op/copy/parts/0/to", "dtype", json!("int16"), "is copied to int16"),
        (PRODUCT, "instruction", json!("mma.m16n8k16.f32.f16.f16.f32"), "does not multiply"),
        (PRODUCT, "instruction", json!("\rfma.rn.f32"), "not a printable name"),
        (PRODUCT, "split_k_depth", json!(5), "in step 4"),
        ("/steps/4/op/matmul/b", "shape", json!([1, 2, 1]), "times bfloat16 [1, 2, 1] is not"),
        ("", "arch", json!("sm_52"), "in step 4"),
    ];
    for (object, field, value, message) in cases {
        let mut file = of_every_kind();
        file.manifest.pointer_mut(object).unwrap()[field] = value;
        assert_error(file.open(), message);
    }
}

#[test]
fn a_small_file_cannot_ask_for_much_memory() {
    let mut file = of_every_kind();
    file.manifest["buffers"][3]["bytes"] = json!(100u64 << 30);
    assert_error(file.replay(Options::new()), "it needs 102401 MiB of memory");

    // One element, over and over.
    let repeated = |file: &mut File, item: &str| {
        let tensor = &mut file.manifest.pointer_mut(item).unwrap()["tensor"];
        (tensor["shape"], tensor["strides"]) = (json!([1u64 << 33]), json!([0]));
    };
    let mut file = of_every_kind();
    repeated(&mut file, "/outputs/0");
    assert_error(file.replay(Options::new()), "MiB of memory");
    repeated(&mut file, "/inputs/0");
    assert_error(file.open(), "it unpacks to");
}
