//! The corners that `docs/instructions.md` describes, each of which the Hopper recording covers.

use crate::{eval, evaluator};

#[test]
fn the_gpus_answer_where_the_manual_gives_none_or_another() {
    const NAN: u64 = 0x7fff_ffff;
    for (name, operands, want) in [
        ("add.f32", &[0xffc1_2345, 0][..], NAN),
        ("abs.f32", &[0xffc1_2345], NAN),
        ("cvt.f32.f32", &[0xff81_2345], 0xff81_2345),
        ("cvt.f32.bf16", &[0xff81], 0xff81_0000),
        ("mul.f64", &[0x7ff0_0000_0000_0001, 0], 0x7ff8_0000_0000_0001),
        ("mul.f64", &[0x7ff0_0000_0000_0000, 0], 0xfff8_0000_0000_0000),
        ("cvt.rzi.s32.f32", &[NAN], 0),
        ("cvt.rzi.u32.f64", &[u64::MAX], 0x8000_0000),
        ("cvt.rna.tf32.f32", &[0x7f80_0001], 0x7f80_0000),
        // Just below the smallest normal: it rounds up as a subnormal, but not at full precision.
        ("mul.f32", &[0x3f7f_ffff, 0x0080_0000], 0x0080_0000),
        ("mul.ftz.f32", &[0x3f7f_ffff, 0x0080_0000], 0),
        ("cvt.rp.ftz.f16.f32", &[1], 1),
        ("cvt.rp.ftz.bf16.f32", &[1], 0),
        ("div.u32", &[7, 0], 0xffff_ffff),
        ("rem.s64", &[7, 0], u64::MAX),
        ("div.s32", &[0x8000_0000, 0xffff_ffff], 0x8000_0000),
        ("bfe.u32", &[0xf0, 0x104, 4], 0xf),
        ("bfe.u64", &[0xf0, 0x104, 4], 0),
        ("shr.s32", &[0x8000_0000, 99], 0xffff_ffff),
        ("fma.rn.oob.f16", &[0x7ff7, 0x3c00, 0x3c00], 0),
    ] {
        assert_eq!(eval(name, operands), want, "{name} {operands:x?}");
    }
}

#[test]
fn subtraction_gives_and_takes_a_borrow() {
    assert_eq!(*evaluator("sub.cc.u32").eval(&[0, 1]).unwrap(), [0xffff_ffff, 1]);
    assert_eq!(*evaluator("subc.cc.u32").eval(&[5, 1, 1]).unwrap(), [3, 0]);
}
