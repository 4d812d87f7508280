//! Results that others published from GPUs that we have not run. `docs/instructions.md` has the sources.

use ptxmath::approx::{Approx, Function};
use ptxmath::{ArchId, Column, ColumnMut, Evaluator, Evidence, Instruction};
use sha2::{Digest, Sha256};

fn published(name: &str, arch: u32) -> Evaluator {
    let (instruction, arch) = (name.parse::<Instruction>().unwrap(), ArchId::plain(arch));
    assert_eq!(instruction.evidence(arch), Evidence::Published, "{name}");
    instruction.on(arch).unwrap()
}

fn on_ada(function: Function, mut values: Vec<f32>) -> Vec<u32> {
    published(&format!("{function:?}.approx.f32"), 89);
    Approx::new(function, false, ArchId::plain(89)).unwrap().map_in_place(&mut values);
    values.into_iter().map(f32::to_bits).collect()
}

fn sha256(words: &[u32]) -> String {
    let mut hash = Sha256::new();
    for chunk in words.chunks(1024) {
        hash.update(chunk.iter().map(|word| word.to_le_bytes()).collect::<Vec<_>>().as_flattened());
    }
    format!("{:x}", hash.finalize())
}

#[test]
fn verity_on_an_rtx_4090() {
    let from_one = |count: u32| (0x3f80_0000..0x3f80_0000 + count).map(f32::from_bits).collect();
    let fractions = (0..1 << 23).map(|index| index as f32 / 8_388_608.0).collect();
    for (function, inputs, want) in [
        (
            Function::Rcp,
            from_one(1 << 23),
            "c408381446132e07fa5581e930dc33fb790bea7ec4276ef3621e322df2492a55",
        ),
        (
            Function::Ex2,
            fractions,
            "b2a42c4a626469c986e33e43f16f41bde9d84de94347cd9ceaa1bd68d36bcdf0",
        ),
        (
            Function::Rsqrt,
            from_one(1 << 24),
            "218fc04d271773269367dedf4cff9ff719081b1218c3d67d248d8d6126040246",
        ),
        (
            Function::Sqrt,
            from_one(1 << 24),
            "4e017678de306e0be8bed66193c2ebf09e9c60a9600cad56cd05bb7b6c3f266f",
        ),
    ] {
        assert_eq!(sha256(&on_ada(function, inputs)), want, "{function:?}");
    }
}

#[test]
#[ignore = "slow: hashes 512 MiB"]
fn slow_verity_tanh_on_an_rtx_4090() {
    let inputs = 0x3b80_0001..0x4100_0000;
    let mut words = vec![0; 1 << 27];
    for (input, result) in
        inputs.clone().zip(on_ada(Function::Tanh, inputs.map(f32::from_bits).collect()))
    {
        words[input as usize & 0x7ff_ffff] = result;
    }
    assert_eq!(sha256(&words), "4c25bacba332fda09d215e64dc5ca3ec9a7dfdc98a3ea7971f5422054b2943e0");
}

#[test]
fn ptxv_on_a_gb300() {
    let inputs: Vec<u16> = (0..=u16::MAX).collect();
    for (name, want) in [
        ("ex2.approx.f16", 0x1631_f367_56ec_9663),
        ("ex2.approx.ftz.bf16", 0x9b4e_0ba7_f28e_38d0),
        ("tanh.approx.f16", 0x6836_9ae2_0f7b_5105),
        ("tanh.approx.bf16", 0x740e_fb1d_daef_f19d),
    ] {
        let mut results = inputs.clone();
        published(name, 103)
            .eval_slices(&[Column::B16(&inputs)], &mut [ColumnMut::B16(&mut results)])
            .unwrap();
        let bytes = results.iter().flat_map(|&result| u32::from(result).to_le_bytes());
        let fnv = bytes.fold(0xcbf2_9ce4_8422_2325u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        assert_eq!(fnv, want, "{name}");
    }
}

#[test]
fn single_values_from_bug_reports() {
    let eval = |name, arch, operands: &[u64]| published(name, arch).eval(operands).unwrap()[0];
    assert_eq!(eval("ex2.approx.f32", 100, &[0xc123_8d46]), 0x3a5b_7d5c);
    assert_eq!(eval("ex2.approx.f32", 100, &[0xc14b_10e0]), 0x391e_8128);
    assert_eq!(
        eval("div.full.f32", 120, &[4.6875f32, 0.9375].map(|x| x.to_bits().into())),
        0x40a0_0001
    );
    assert_eq!(eval("rsqrt.approx.f64", 120, &[2f64.to_bits()]), 0x3fe6_a09e_667f_3bcd);
}
