//! Products whose results can be worked out by hand, and operands that make none.

use ptxmath::matrix::{Error, Matrix};
use ptxmath::{Backend, Column, ColumnMut};

use super::{core, dot};

const BF16: &str = "mma.m16n8k16.f32.bf16.bf16.f32";
const ONE: u64 = 0x3f80;

/// `2^exponent` in bf16.
fn power(exponent: i64) -> u64 {
    ((127 + exponent) << 7) as u64
}

fn matrix(elements: &[u16], shape: [usize; 2]) -> Matrix<'_> {
    Matrix::row_major(Column::B16(elements), shape).unwrap()
}

#[test]
fn terms_are_cut_toward_zero_before_they_cancel() {
    let (minus, hopper) = (0x8000, core(BF16, 90));
    let after_cancelling = |small| dot(hopper, &[ONE, ONE | minus, small], &[ONE; 3], 0);
    assert_eq!(after_cancelling(power(-25)), power(-25) << 16);
    assert_eq!(after_cancelling(power(-26)), 0);
    assert_eq!(after_cancelling(power(-26) | minus), 0);
}

#[test]
fn special_values_arise_as_in_ieee_arithmetic() {
    let (infinity, hopper) = (0x7f80, core(BF16, 90));
    assert_eq!(dot(hopper, &[infinity], &[0], 0), 0x7fff_ffff);
    assert_eq!(dot(hopper, &[infinity], &[ONE], 0xff80_0000), 0x7fff_ffff);
    assert_eq!(dot(hopper, &[power(127)], &[power(1)], 0), 0x7f80_0000);
    assert_eq!(dot(hopper, &[0x8000], &[ONE], 0x8000_0000), 0);
}

#[test]
fn integers_wrap_or_saturate_once_in_each_instruction() {
    let (a, b, most) = ([1, 0xff], [5, 3], 0x7fff_ffff);
    assert_eq!(dot(core("mma.m16n8k32.s32.s8.u8.s32", 80), &a, &b, most), 0x8000_0001);
    let saturating = core("mma.m16n8k32.satfinite.s32.s8.u8.s32", 80);
    assert_eq!(dot(saturating, &a, &b, most), most);
    assert_eq!(dot(saturating, &a, &b, most - 3), most - 1);
    let bits = |name| dot(core(name, 80), &[0, 1, 1, 0], &[1, 1, 0, 0], 10);
    assert_eq!(bits("mma.m8n8k128.s32.b1.b1.s32.and.popc"), 11);
    assert_eq!(bits("mma.m8n8k128.s32.b1.b1.s32.xor.popc"), 12);
}

#[test]
fn slices_of_k_are_added_to_nearest() {
    let mut a = [0; 17];
    // 1 + 0.75 ulp.
    (a[0], a[16]) = (ONE, power(-24) | 0x40);
    let hopper = core(BF16, 90);
    assert_eq!(dot(hopper, &a, &[ONE; 17], 0), 0x3f80_0000);
    assert_eq!(dot(hopper.with_split_k(16).unwrap(), &a, &[ONE; 17], 0), 0x3f80_0001);
    for depth in [0, 24] {
        assert!(matches!(hopper.with_split_k(depth), Err(Error::SplitDepth { .. })));
    }
}

#[test]
fn empty_matrices_work() {
    for backend in Backend::available() {
        let hopper = core(BF16, 90).with_backend(backend).with_threads(2);
        let mut d = [7u32; 2];
        let (a, b) = (matrix(&[], [2, 0]), matrix(&[], [0, 1]));
        hopper.matmul(a, b, None, ColumnMut::B32(&mut d)).unwrap();
        assert_eq!(d, [0, 0]);
        let c = Matrix::row_major(Column::B32(&[5, 0x8000_0000]), [2, 1]).unwrap();
        hopper.matmul(a, b, Some(c), ColumnMut::B32(&mut d)).unwrap();
        assert_eq!(d, [5, 0x8000_0000]);
        let (a, b) = (matrix(&[], [0, 2]), matrix(&[0; 6], [2, 3]));
        assert_eq!(hopper.matmul(a, b, None, ColumnMut::B32(&mut [])), Ok(()));
    }
}

#[test]
fn operands_that_make_no_product_are_named_and_leave_d_alone() {
    let (ones, mut d) = (matrix(&[0x3f80; 8], [2, 4]), [7u32; 4]);
    let mut error = |name, b, c, count: usize| {
        core(name, 90).matmul(ones, b, c, ColumnMut::B32(&mut d[..count])).unwrap_err().to_string()
    };
    let (b, c) = (ones.transposed(), Matrix::row_major(Column::B32(&[0; 2]), [1, 2]).ok());
    for (error, cause) in [
        (error(BF16, ones, None, 4), "a is 2 x 4 and b is 2 x 4"),
        (error(BF16, b, c, 4), "c is 1 x 2, but the product is 2 x 2"),
        (error(BF16, b, Some(ones), 4), "c needs 4-byte elements for f32, not 2-byte ones"),
        (error(BF16, b, None, 3), "3 elements do not make a 2 x 2 matrix"),
        (error("mma.sp.m16n8k16.f32.bf16.bf16.f32", b, None, 4), "not sparse enough: in row 0"),
    ] {
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(d, [7; 4]);
    assert!(Matrix::strided(Column::B8(&[0; 4]), [2, 2], [usize::MAX, 1]).is_err());
    assert!(Matrix::row_major(Column::B8(&[]), [1 << (usize::BITS - 1), 2]).is_err());
}
