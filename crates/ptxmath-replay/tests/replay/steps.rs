//! Each kind of step, in captures whose results are worked out by hand.

use ptxmath_replay::{Control, DType, Digest, Options, Tensor, Verdict};
use serde_json::{Value, json};

use crate::file::{File, assert_error, bytes};

/// Adds one to the word that its first argument points to, through its second.
const PTX: &str = ".version 8.0 .target sm_90 .address_size 64
    .entry next(.param .u64 from, .param .u64 to) {
        .reg .u64 a; .reg .u32 x;
        ld.param.u64 a, [from]; ld.global.u32 x, [a]; add.u32 x, x, 1;
        ld.param.u64 a, [to]; st.global.u32 [a], x;
    }";

pub(crate) fn launch(file: &mut File, arguments: Value) -> Value {
    let kernel = json!({"name": "next", "sha256": file.store(PTX.as_bytes()), "bytes": PTX.len(), "fmad": true});
    let kernel = file.push("kernels", kernel);
    json!({"launch": {
        "kernel": kernel, "grid": [1, 1, 1], "block": [1, 1, 1], "shared_bytes": 0, "arguments": arguments,
    }})
}

pub(crate) fn word(value: u32) -> Vec<u8> {
    bytes(&[value])
}

fn hashed(tensor: &Value, bytes: &[u8]) -> Value {
    json!({"tensor": tensor, "sha256": Digest::of(bytes)})
}

fn swapping(name: &str, value: u32) -> Options<'static> {
    let value = Tensor::new(DType::U32, vec![1], word(value)).unwrap();
    Options::new().swap(true).input(name, value).keep("y".into())
}

/// Steps of every kind. Only `t` reaches the trusted step, and only `h` the host.
pub(crate) fn of_every_kind() -> File {
    let mut file = File::empty();
    let [x, t, h] = ["x", "t", "h"].map(|name| file.input(name, "uint32", &[1], &word(5)));
    let [y, stored] = [(); 2].map(|()| file.tensor("uint32", &[1]));
    let (halves, sum) = (file.tensor("bfloat16", &[1, 1, 3]), file.tensor("float32", &[1, 1, 1]));
    let narrow = file.tensor("float16", &[1, 1, 1]);

    file.step(json!({"read": {"name": "item", "reads": [hashed(&h, &word(5))]}}), &[]);
    let op = launch(&mut file, json!([{"pointer": x}, {"pointer": y}]));
    file.step(op, &[(&y, &word(6))]);
    file.store(&word(9));
    let (reads, results) = ([hashed(&t, &word(5))], [hashed(&stored, &word(9))]);
    let op = json!({"trusted": {"name": "sin", "reads": reads, "results": results}});
    file.step(op, &[(&stored, &word(9))]);
    let op = json!({"fill": {"to": halves, "element": "003f"}});
    file.step(op, &[(&halves, &bytes(&[0x3f00u16; 3]))]);
    let mut column = halves.clone();
    (column["shape"], column["strides"]) = (json!([1, 3, 1]), json!([0, 1, 0]));
    let instruction = "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32";
    let op = json!({"matmul": {"a": halves, "b": column, "to": sum, "instruction": instruction}});
    file.step(op, &[(&sum, &bytes(&[0.75f32]))]);
    let op = json!({"copy": {"parts": [{"from": sum, "to": narrow}]}});
    file.step(op, &[(&narrow, &bytes(&[0x3a00u16]))]);
    file.output("y", &y, &word(6));
    file.step(json!({"read": {"name": "item", "reads": [hashed(&y, &word(6))]}}), &[]);
    file
}

#[test]
fn a_trusted_step_is_counted_and_refused_when_strict() {
    let report = of_every_kind().replay(Options::new()).unwrap();
    assert_eq!((report.verdict, report.recomputed, report.trusted), (Verdict::Agrees, 6, 1));
    assert!(report.to_string().contains("1 x sin") && !report.to_string().contains("Every bit"));
    assert_error(of_every_kind().replay(Options::new().strict(true)), "trusted steps: 2 (`sin`)");
}

#[test]
fn a_swap_is_refused_just_where_the_result_would_not_be_the_gpus() {
    let mut file = of_every_kind();
    assert_eq!(file.replay(swapping("x", 41)).unwrap().kept[&"y".into()].bytes(), word(42));
    assert_error(file.replay(swapping("t", 41)), "step 2 (`sin`) is trusted, and depends on");
    assert_error(file.replay(swapping("h", 41)), "at step 0 (`item`) the host read");
    // The last read could now have chosen the output.
    file.manifest["outputs"][0]["before"] = 7.into();
    assert_error(file.replay(swapping("x", 41)), "at step 6 (`item`) the host read");
    file.manifest["steps"][2]["op"]["trusted"]["reads"] = Value::Null;
    assert_error(file.replay(swapping("x", 41)), "may depend on what you swapped");
}

#[test]
fn an_input_that_no_step_is_given_is_warned_of() {
    let mut file = of_every_kind();
    file.input("idle", "uint32", &[1], &word(5));
    assert_eq!(
        file.replay(Options::new()).unwrap().warnings,
        ["no step is given the input `idle`"]
    );
}

#[test]
fn what_a_trusted_step_read_is_compared() {
    let mut file = of_every_kind();
    file.forge("/inputs/1", |bytes| bytes[0] ^= 1);
    let mismatch = file.replay(Options::new()).unwrap().mismatches.remove(0);
    assert_eq!((mismatch.step, mismatch.tensor), (Some(2), Some(0)));
}

#[test]
fn an_input_needs_the_captured_name_type_and_shape() {
    assert_error(of_every_kind().replay(swapping("z", 1)), "no input `z`; it has `x`, `t`, `h`");
    for (dtype, shape) in [(DType::I32, vec![1]), (DType::U32, vec![1, 1])] {
        let options = Options::new().input("x", Tensor::new(dtype, shape, word(5)).unwrap());
        assert_error(of_every_kind().replay(options), "the capture needs uint32 [1]");
    }
    assert_error(Tensor::new(DType::U32, vec![2], word(5)), "4 bytes do not make uint32 [2]");
}

#[test]
fn a_kernel_reaches_only_the_buffers_that_its_step_names() {
    let mut file = File::empty();
    let (x, y) = (file.input("x", "uint32", &[1], &word(5)), file.tensor("uint32", &[1]));
    file.manifest["buffers"][0]["address"] = json!(0x7f00_0000_0000u64);
    let op = launch(&mut file, json!([{"bytes": "00000000007f0000"}, {"pointer": y}]));
    file.step(op, &[(&y, &word(6))]);
    assert_error(file.replay(Options::new()), "step 0: `next`, line 4");
    file.manifest["steps"][0]["op"]["launch"]["reaches"] = json!([x]);
    assert_eq!(file.replay(Options::new()).unwrap().verdict, Verdict::Agrees);
}

#[test]
fn the_sanitizer_reports_a_kernel_once_and_the_replay_goes_on() {
    let mut file = File::empty();
    let y = file.tensor("uint32", &[1]);
    let mut op = launch(&mut file, json!([{"pointer": y}, {"pointer": y}]));
    op["launch"]["grid"] = json!([2, 1, 1]);
    file.step(op.clone(), &[(&y, &word(2))]);
    file.step(op, &[(&y, &word(4))]);
    assert_eq!(file.replay(Options::new()).unwrap().hazards, []);
    let report = file.replay(Options::new().control(Control::new().sanitize(true))).unwrap();
    assert_eq!((report.verdict, report.recomputed), (Verdict::Agrees, 2));
    assert!(report.hazards.iter().all(|hazard| hazard.step == 0));
    assert!(report.hazards[0].kind.contains("race"), "{report}");
}

#[test]
fn scratch_is_zeros() {
    let mut file = File::empty();
    let y = file.tensor("uint32", &[1]);
    let op = launch(&mut file, json!([{"scratch": 4}, {"pointer": y}]));
    file.step(op, &[(&y, &word(1))]);
    assert_eq!(file.replay(Options::new()).unwrap().verdict, Verdict::Agrees);
}

#[test]
fn each_recipe_sums_in_its_own_order() {
    // In units of 2^-26: 1 and two terms of 6 in the first block, and then 32 terms of 1. A block cuts
    // each term to 2 units if the 1 is in it, and its sum to 8. An `fma` rounds each sum to 8.
    let mut a = [0u16; 80];
    a[..3].copy_from_slice(&[0x3f80, 0x33c0, 0x33c0]);
    a[48..].fill(0x3280);
    let mma = "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32";
    let ulps = |count: f32| 1.0 + count * f32::EPSILON;
    let recipes = [
        (json!({"instruction": mma}), ulps(1.0)),
        (json!({"instruction": "fma.rn.f32"}), ulps(2.0)),
        (json!({"instruction": mma, "split_k_depth": 48}), ulps(5.0)),
    ];
    for (mut product, sum) in recipes {
        let mut file = File::empty();
        product["a"] = file.input("a", "bfloat16", &[1, 1, 80], &bytes(&a));
        product["b"] = file.input("b", "bfloat16", &[1, 80, 1], &bytes(&[0x3f80u16; 80]));
        product["bias"] = file.input("bias", "float32", &[1, 1, 1], &bytes(&[-1f32]));
        let to = file.tensor("float32", &[1, 1, 1]);
        product["to"] = to.clone();
        file.step(json!({"matmul": product}), &[(&to, &bytes(&[sum - 1.0]))]);
        assert_eq!(file.replay(Options::new()).unwrap().verdict, Verdict::Agrees, "{product}");
    }
}

#[test]
fn buffers_count_against_the_limit_only_while_they_live() {
    let mut file = File::empty();
    for step in 0..8 {
        let to = file.tensor("uint8", &[1 << 20]);
        file.step(json!({"fill": {"to": to, "element": "00"}}), &[]);
        file.manifest["buffers"][step]["life"][0] = json!(step);
    }
    assert_error(file.replay(Options::new().max_memory(4 << 20)), "it needs 10 MiB");
    for step in 0..8 {
        file.manifest["buffers"][step]["life"][1] = json!(step);
    }
    assert_eq!(file.replay(Options::new().max_memory(4 << 20)).unwrap().verdict, Verdict::Agrees);
}
