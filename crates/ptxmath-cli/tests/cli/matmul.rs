use std::fs;
use std::path::Path;

use crate::{assert_error, output, ptxmath};

fn save(path: &Path, descr: &str, shape: &str, data: &[u8]) {
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}\n");
    let start = [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes()].concat();
    fs::write(path, [&start, data].concat()).unwrap();
}

/// The values that a product prints, without their bits, with semicolons between rows.
fn values(folder: &Path, arguments: &str) -> String {
    let text = output(ptxmath(&format!("matmul {arguments}")).current_dir(folder), 0);
    let row = |line: &str| line.split_whitespace().skip(1).step_by(2).collect::<Vec<_>>().join(",");
    text.lines().map(row).collect::<Vec<_>>().join(";")
}

#[test]
fn typed_values_make_vectors_and_matrices() {
    for (arguments, result) in [
        ("1,2 3,4 --type bf16", "11.0"),
        ("-1,2 '3 4' -0.5 --type E4M3,e5m2", "4.5"),
        ("'1,2;3,4' '[[1, 0], [1, 1]]' 10,20 --type f16", "13.0,22.0;17.0,24.0"),
        ("'1,2\r\n3,4\r\n' '1,0;1,1' --transpose-b --type f64", "1.0,3.0;3.0,7.0"),
        ("'1,2;\r3,4\r5,6' 1,1 --type u8", "3;7;11"),
        ("'1,2;3,4' 1,1 10,20 --type u8", "13;27"),
        ("'1;2' '[ [3, 4]]' --type u8", "3,4;6,8"),
        ("0x1.007p0 1 --type tf32", "1.0009766"),
        ("-8,7 15,1 --type s4,u4", "-113"),
        ("1,1,0 1,0,1 --instruction mma.m8n8k128.s32.b1.b1.s32.xor.popc", "2"),
        ("2048,1 1,1 --type f16 --accumulator f16", "2048.0"),
        ("1,0x1p-25,0x1.8p-24 1,1,1 --type bf16", "1.0000001"),
        ("1,0x1p-25,0x1.8p-24 1,1,1 --type bf16 --arch 8.0", "1.0"),
    ] {
        assert_eq!(values(Path::new("."), arguments), result, "{arguments}");
    }
}

#[test]
fn files_state_their_types_and_the_result_is_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    // 1, 2, 3 and 4, as ml_dtypes saves bfloat16 and float8_e5m2.
    let bf16 = [0x80, 0x3f, 0x00, 0x40, 0x40, 0x40, 0x80, 0x40];
    save(&folder.join("a.npy"), "<V2", "(2, 1, 2)", &bf16);
    save(&folder.join("b.npy"), "<V2", "(2, 2)", &bf16);
    save(&folder.join("e5m2.npy"), "<f1", "(4,)", &[0x3c, 0x40, 0x42, 0x44]);
    save(&folder.join("e4m3.npy"), "<V1", "(4,)", &[0x38, 0x40, 0x44, 0x48]);
    save(&folder.join("eight.npy"), "|u1", "(1,)", &[8]);
    save(&folder.join("unsigned.npy"), "|u1", "(1,)", &[0xff]);
    save(&folder.join("empty.npy"), "<f2", "(2, 0)", &[]);
    save(&folder.join("bytes.npy"), "|i1", "(1,)", &[0xf0]);
    assert_eq!(values(folder, "a.npy b.npy -o d.npy"), "");
    let d = fs::read(folder.join("d.npy")).unwrap();
    assert!(d.ends_with(&[7f32, 10.0, 15.0, 22.0].map(f32::to_le_bytes).concat()));
    assert_eq!(values(folder, "a.npy b.npy d.npy"), "14.0,20.0;30.0,44.0");
    assert_eq!(values(folder, "b.npy 1,1"), "3.0;7.0");
    assert_eq!(values(folder, "e5m2.npy e5m2.npy"), "30.0");
    assert_eq!(values(folder, "e4m3.npy e5m2.npy --type e4m3,e5m2"), "30.0");
    assert_eq!(values(folder, "eight.npy 2 --type u4"), "16");
    let bits = output(ptxmath("matmul eight.npy 64 --type e4m3").current_dir(folder), 0);
    assert!(bits.contains("0x3f800000"), "{bits}");
    assert_eq!(values(folder, "empty.npy empty.npy 5 --transpose-b"), "5.0,5.0;5.0,5.0");

    for (arguments, cause) in [
        ("d.npy 1,1", "name a tf32 instruction"),
        ("b.npy a.npy", "B needs one axis or two"),
        ("e4m3.npy e4m3.npy", "name the type with --type"),
        ("b.npy b.npy --type f16", "b.npy holds bf16, which is not f16"),
        ("1 1 b.npy --type f16 --accumulator f16", "b.npy holds bf16, which is not f16"),
        ("e5m2.npy e5m2.npy --type e4m3", "e5m2.npy holds e5m2, which is not e4m3"),
        ("e4m3.npy e4m3.npy --type e5m2", "e4m3.npy holds void8, which is not e5m2"),
        ("e4m3.npy e4m3.npy --type s8", "e4m3.npy holds void8, which is not s8"),
        ("unsigned.npy 1 --type s8", "unsigned.npy holds uint8, which is not s8"),
        ("unsigned.npy 1 --type s4", "does not fit s4"),
        ("eight.npy 1 --type s4", "does not fit s4"),
        ("a.npy b.npy --type f16,s8", "no tensor-core instruction that multiplies f16 by s8"),
        ("d.npy 1,1 --type bf16", "d.npy holds float32, which is not bf16"),
        ("bytes.npy 1 --type u8", "bytes.npy holds int8, which is not u8"),
        ("bytes.npy 1 --type s4", "does not fit s4"),
    ] {
        let error =
            output(ptxmath(&format!("matmul {arguments} -o no.npy")).current_dir(folder), 2);
        assert!(error.contains(cause) && !folder.join("no.npy").exists(), "{arguments}: {error}");
    }
}

#[test]
fn a_result_that_is_too_large_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    save(&folder.path().join("a.npy"), "<f2", "(1000000000, 0)", &[]);
    for (option, cause) in [
        ("", "too large to print"),
        ("--explain", "at most"),
        ("-o d.npy", "memory"),
        // A bad path is found before any work.
        ("-o none/d.npy", "cannot write"),
    ] {
        let mut command = ptxmath(&format!("matmul a.npy a.npy --transpose-b {option}"));
        assert!(output(command.current_dir(&folder), 2).contains(cause));
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn bad_arguments_are_named() {
    assert_error("matmul 1,2 1,2,3 --type f16", "A has shape [2] and B [3]");
    assert_error("matmul 1,2 1,2 1,2 --type f16", "C has shape [2], and the product []");
    assert_error("matmul '1,2;3' 1,2 --type f16", "differ in length");
    assert_error("matmul 1,,2 1,2 --type f16", "a value is missing");
    assert_error("matmul '1;2\n3;4' 1 --type f16", "semicolons and new lines both end a row");
    assert_error("matmul '' 1 --type f16", "an operand is empty");
    assert_error("matmul 1,x 1,2 --type e4m3", "cannot read `x` as e4m3");
    assert_error("matmul -1 1 --type u8", "it is negative");
    assert_error("matmul [[1,2]] [[3,4]] --type f16", "A has shape [1, 2] and B [1, 2]");
    assert_error("matmul [[[1]]] 1 --type f16", "more than two axes");
    assert_error("matmul 8 1 --type s4", "cannot read `8` as s4");
    assert_error("matmul 1 1 --type e4m3 --arch 80", "sm_80 has no tensor-core instruction");
    assert_error("matmul 1 1 --type f16 --split-k-depth 5", "multiple of the instruction's K, 16");
    assert_error("matmul none.npy 1", "cannot read none.npy");
    assert_error("eval mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 1 2 3", "`ptxmath matmul");
}
