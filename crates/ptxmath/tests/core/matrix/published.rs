//! Results that Faizan Khattak and Mantas Mikaitis measured on eight GPUs, for "Accurate Models of
//! NVIDIA Tensor Cores" (arXiv 2512.07004). They are in the folder `model_validation` of
//! github.com/north-numerical-computing/MATLAB-tensor-core, under the BSD 2-Clause licence.

use std::path::{Path, PathBuf};

use ptxmath::matrix::Element::{self, *};

use super::{core, dot};
use crate::eval;

const GPUS: [(&str, u32); 8] = [
    ("V100", 70),
    ("A100", 80),
    ("A2", 86),
    ("L40S", 89),
    ("Ada", 89),
    ("H100", 90),
    ("H200", 90),
    ("B200", 100),
];
const INPUTS: [(&str, Element); 5] =
    [("fp16", F16), ("bf16", Bf16), ("tf32", Tf32), ("E4M3", E4m3), ("E5M2", E5m2)];

/// The instruction that they ran, and whether it read C.
fn instruction(arch: u32, input: Element, result: Element) -> (String, bool) {
    match input {
        F16 => (format!("wmma.m16n16k16.{result}.{result}"), true),
        Bf16 => ("wmma.m16n16k16.f32.bf16.bf16.f32".into(), true),
        Tf32 => ("wmma.m16n16k8.f32.tf32.tf32.f32".into(), true),
        _ if arch == 90 && result == F32 => (format!("wgmma.m64n8k32.f32.{input}.{input}"), false),
        _ => (format!("mma.m16n8k32.{result}.{input}.{input}.{result}"), true),
    }
}

#[test]
fn quoted_results_match_their_own_generation_and_not_another() {
    // The architecture, the types, an architecture that differs, A and B, C, and D.
    #[rustfmt::skip]
    let quoted = [
        // V100, line 5.
        (70, F16, F32, 100, [
            "bd85 bd37 b0e6 b5d0",
            "b0d1 3e6d 4065 b8e3",
        ], 0x3f4c6b1f, 0xbf99ee40),
        // A100, line 18.
        (80, F16, F32, 100, [
            "b143 3cbd 372f 3ec8 3044 3b0c 3a07 af14",
            "3087 402f 2f95 2ebc bd80 c0f1 bd8f b8db",
        ], 0x3f6a6da4, 0x3e865e58),
        // A100, line 1.
        (80, F16, F16, 70, [
            "3bd5 3c3e b534 3df8 b9e8 356e 3c05 3f47",
            "38ca b935 36bf 34ec bf9a 3797 be0b bc83",
        ], 0x3a85, 0xbbca),
        // A100, line 2.
        (80, Tf32, F32, 100, [
            "be87e000 3e40c000 bf244000 bc9f2000",
            "3f852000 3f36a000 3f702000 bd766000",
        ], 0x3eda7c1c, 0xbea19c0c),
        // Ada, line 3.
        (89, Bf16, F32, 100, [
            "bf0c bf97 3ee2 3ff5 bf9b bdbf beed 3df9",
            "bee9 bfa6 3f71 3f27 bece bdad beaf bc1d",
        ], 0x3f1f8a8e, 0x4096fc48),
        // Ada, line 1.
        (89, E4m3, F32, 100, [
            "37 38 aa 3b b3 2a 38 3e 36 35 b8 2b f 29 38 35 b8 37 3 ba ae a6 3a 3d 92 26 b0 af b3 33 42 2d",
            "31 b2 2d 29 bf 2f bc b9 1b b3 b5 40 87 41 21 aa b7 3f b2 31 ad 9d b8 3a 3d 3b 9b 86 bc ac 12 83",
        ], 0x3e93ca5a, 0x40827800),
        // H100, line 1.
        (90, Bf16, F32, 89, [
            "3f7a 3f87 bea6 3fbf bf3d 3ead 3f80 3fe8 3f62 3f5d bf8c 3eb3 3cf1 3e9c 3f86 3f59",
            "3f19 bf26 3ed7 3e9d bff3 3ef2 bfc1 bf90 3dbf bf31 bf52 400e bc71 401e 3e1c bea4",
        ], 0x3f342579, 0x3f3cc4dd),
        // B200, line 1.
        (100, E4m3, F32, 89, [
            "37 38 aa 3b b3 2a 38 3e 36 35 b8 2b f 29 38 35 b8 37 3 ba ae a6 3a 3d 92 26 b0 af b3 33 42 2d",
            "31 b2 2d 29 bf 2f bc b9 1b b3 b5 40 87 41 21 aa b7 3f b2 31 ad 9d b8 3a 3d 3b 9b 86 bc ac 12 83",
        ], 0x3f66b81c, 0x4096153c),
        // B200, line 5.
        (100, F16, F32, 89, [
            "bd85 bd37 b0e6 b5d0 3b97 3d03 b898 b894 be3b bd8f b43e 3d38 bca3 b966 3fda 2d3e",
            "b0d1 3e6d 4065 b8e3 37d4 4091 bcd1 bd3e bd10 3c3f 3c37 3d67 3c1c b7c4 30a8 b0e6",
        ], 0x3f07c56d, 0x4095e4c9),
    ];
    for (arch, input, result, other, factors, c, d) in quoted {
        let (name, _) = instruction(arch, input, result);
        let bits = |word| u64::from_str_radix(word, 16).unwrap();
        let [a, b] = factors.map(|words| words.split(' ').map(bits).collect::<Vec<_>>());
        assert_eq!(dot(core(&name, arch), &a, &b, c), d, "{name} on sm_{arch}");
        assert_ne!(dot(core(&name, other), &a, &b, c), d, "{name} on sm_{other}");
    }
}

/// Their files hold every value as an f32.
fn read(path: &Path, radix: u32, ty: Element) -> Vec<Vec<u64>> {
    let narrow = |word| {
        let bits = u64::from_str_radix(word, radix).unwrap();
        match ty {
            F32 | Tf32 => bits,
            F16 | Bf16 => eval(&format!("cvt.rn.{ty}.f32"), &[bits]),
            _ => eval(&format!("cvt.rn.satfinite.{ty}x2.f32"), &[0, bits]),
        }
    };
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().map(|line| line.split_whitespace().map(narrow).collect()).collect()
}

#[test]
#[ignore = "needs the folder `model_validation`, named by PTXMATH_PUBLISHED"]
fn needs_published_results_all_of_them_match() {
    let root = PathBuf::from(std::env::var_os("PTXMATH_PUBLISHED").expect("PTXMATH_PUBLISHED"));
    let (mut files, mut matched) = (0, 0);
    for (gpu, arch) in GPUS {
        for (folder, input) in INPUTS {
            let path = |letter, ty| root.join(format!("{gpu}/{folder}/{letter}_{gpu}_{ty}.txt"));
            for (suffix, result) in [("fp32", F32), ("fp16", F16)] {
                if !path('d', suffix).exists() {
                    continue;
                }
                let (name, reads_c) = instruction(arch, input, result);
                let [a, b] = ['a', 'b'].map(|letter| read(&path(letter, folder), 16, input));
                let [c, d] =
                    [path('c', "fp32"), path('d', suffix)].map(|path| read(&path, 2, result));
                for (row, d) in d.iter().enumerate() {
                    let c = if reads_c { c[row][0] } else { 0 };
                    let got = dot(core(&name, arch), &a[row], &b[row], c);
                    assert_eq!(got, d[0], "{name} on {gpu}, line {}", row + 1);
                }
                (files, matched) = (files + 1, matched + d.len());
            }
        }
    }
    assert_eq!((files, matched), (48, 240_000));
}
