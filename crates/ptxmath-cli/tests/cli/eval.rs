use std::fs;

use serde_json::json;

use crate::execute::write_npy;
use crate::{assert_error, json, output, ptxmath};

fn bits(line: &str) -> Vec<String> {
    let evaluations = json(line, 0);
    let results =
        evaluations.as_array().unwrap().iter().flat_map(|one| one["results"].as_array().unwrap());
    results.map(|result| result["bits"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn gives_values_published_from_gpus() {
    assert_eq!(bits("eval ex2.approx.f32 0fc1238d46 0xc14b10e0"), ["0x3a5b7d5c", "0x391e8128"]);
    assert_eq!(bits("eval div.full.f32 4.6875 0x1.ep-1"), ["0x40a00001"]);
}

#[test]
fn negative_values_mix_with_options() {
    let line = "eval EX2.approx.f32 -inf, -1 --arch 8.6 -0x1p1 -NaN";
    assert_eq!(bits(line), ["0x00000000", "0x3f000000", "0x3e800000", "0x7fffffff"]);
}

#[test]
fn an_error_is_given_where_there_is_one() {
    assert_eq!(json("eval div.full.f32 4.6875 0.9375", 0)[0]["ulps"], json!([1.0]));
    assert_eq!(json("eval lg2.approx.f32 -1", 0)[0]["ulps"], json!([null]));
    assert_eq!(json("eval add.cc.u32 -1 2", 0)[0]["ulps"], json!([]));
    assert_eq!(bits("eval add.cc.u32 -1 2"), ["0x00000001", "0x01"]);
}

#[test]
fn maps_npy_files_beside_scalars() {
    let directory = tempfile::tempdir().unwrap();
    let run = |line: &str, status| output(ptxmath(line).current_dir(&directory), status);
    run("eval neg.f32 1 2 4 -o x.npy", 0);
    run("eval div.rn.f32 1 x.npy -o y.npy", 0);
    let file = fs::read(directory.path().join("y.npy")).unwrap();
    assert!(file.ends_with(&[-1.0f32, -0.5, -0.25].map(f32::to_le_bytes).concat()));
    assert_eq!(run("eval abs.f32 y.npy", 0).lines().count(), 3);

    run("eval neg.f32 1 -o one.npy", 0);
    assert!(run("eval add.f32 x.npy one.npy", 2).contains("one.npy has shape [1], and x.npy [3]"));
    assert!(
        run("eval neg.f64 x.npy -o z.npy", 2)
            .contains("x.npy: it holds float32, and f64 needs float64")
    );
    assert!(!directory.path().join("z.npy").exists());
}

#[test]
fn two_results_are_written_both_or_neither() {
    let directory = tempfile::tempdir().unwrap();
    let run = |line: &str, status| output(ptxmath(line).current_dir(&directory), status);
    assert!(run("eval add.cc.u32 -1 3 -o r.npy -o ./r.npy", 2).contains("for two outputs"));
    assert!(run("eval add.cc.u32 -1 3 -o r.npy -o no/c.npy", 2).contains("cannot write no/c.npy"));
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
    run("eval add.cc.u32 -1 3 -o r.npy -o c.npy", 0);
    let read = |name| fs::read(directory.path().join(name)).unwrap();
    assert!(read("r.npy").ends_with(&[2, 0, 0, 0]) && read("c.npy").ends_with(&[1]));
}

#[test]
fn an_array_with_no_axes_stands_for_every_element() {
    let directory = tempfile::tempdir().unwrap();
    let run = |line: &str| output(ptxmath(line).current_dir(&directory), 0);
    let header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (), }\n";
    let file = [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header, &8f32.to_le_bytes()];
    fs::write(directory.path().join("z.npy"), file.concat()).unwrap();
    run("eval abs.f32 1 2 -o x.npy");
    assert_eq!(run("eval sub.f32 z.npy x.npy"), run("eval sub.f32 8 1 8 2"));
    assert_eq!(run("eval sub.f32 z.npy 1"), run("eval sub.f32 8 1"));
}

#[test]
fn a_file_that_holds_something_else_is_called_so() {
    let directory = tempfile::tempdir().unwrap();
    let run = |line: &str, status| output(ptxmath(line).current_dir(&directory), status);
    for (name, message) in [("x.npz", "an .npz archive"), ("x.csv", "not an .npy file")] {
        fs::write(directory.path().join(name), "").unwrap();
        assert!(run(&format!("eval neg.f32 {name}"), 2).contains(message));
    }
    run("eval add.u32 1 2 -o u.npy", 0);
    let notes = ptxmath("eval neg.f32 u.npy").current_dir(&directory).unwrap().stderr;
    assert!(String::from_utf8(notes).unwrap().contains("u.npy as the bits of f32"));
}

#[test]
fn raw_data_is_only_what_numpy_cannot_name_or_the_user_does() {
    let directory = tempfile::tempdir().unwrap();
    let run = |line: &str, status| output(ptxmath(line).current_dir(&directory), status);
    write_npy(&directory.path().join("raw.npy"), "<V2", "(1,)", &[0x80, 0x3f]);
    assert!(run("eval cvt.f32.bf16 raw.npy", 0).starts_with("1.0 "));
    assert!(run("eval cvt.f32.f16 float16:raw.npy", 0).starts_with("1.875 "));
    assert!(run("eval cvt.f32.f16 raw.npy", 2).contains("raw data"));
    assert!(run("eval add.u16 raw.npy 1", 2).contains("write `u16:`"));
    assert!(run("eval cvt.f32.f16 bf16:raw.npy", 2).contains("given as bf16, not as f16"));

    write_npy(&directory.path().join("fp8.npy"), "<f1", "(2,)", &[0x3c, 0x40]);
    assert!(run("eval cvt.f32.f16 fp8.npy", 2).contains("it holds float8_e5m2"));
}

#[test]
fn mistakes_are_named() {
    assert_error("eval ex2.aprox.f32 1", "ex2.approx.f32");
    assert_error("eval fma.rn.f32 1 2", "takes the operands (f32, f32, f32), and got 2");
    assert_error("eval ex2.approx.f32 1,5", "decimal point");
    assert_error("eval tanh.approx.f32 1 --arch 70", "sm_75");
}
