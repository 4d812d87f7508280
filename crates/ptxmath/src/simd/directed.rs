//! Directed rounding of an f32 fused multiply-add on a host that rounds to nearest.

use crate::binary32::SIGN;
use crate::soft::Rounding;

#[inline(always)]
pub(super) fn fma<const N: usize>([mut a, b, c]: [[u32; N]; 3], rounding: Rounding) -> [u32; N] {
    for lane in 0..N {
        a[lane] = one_lane(a[lane], b[lane], c[lane], rounding);
    }
    a
}

/// Branch-free, so that the loop over lanes becomes vector code.
#[inline(always)]
fn one_lane(a: u32, b: u32, c: u32, rounding: Rounding) -> u32 {
    // Rounding down is rounding the negation up, which also gives an exact zero its minus sign.
    let mirror = if rounding == Rounding::Down { SIGN } else { 0 };
    let widen = |bits| f64::from(f32::from_bits(bits));
    let (product, addend) = (widen(a ^ mirror) * widen(b), widen(c ^ mirror));

    // Knuth's two-sum: product + addend = sum + lost, exactly.
    let sum = product + addend;
    let addend_part = sum - product;
    let lost = (product - (sum - addend_part)) + (addend - addend_part);

    // A neighbour of the exact value, and a number with the sign of what it lacks.
    let neighbour = sum as f32;
    let shortfall = (sum - f64::from(neighbour)) + lost;

    let bits = neighbour.to_bits();
    let (short, negative) = (u32::from(shortfall > 0.0), bits >> 31);
    let rounded = if rounding == Rounding::Zero {
        let over = u32::from(shortfall < 0.0);
        bits.wrapping_sub((short & negative) | (over & !negative))
    } else {
        bits.wrapping_add(short).wrapping_sub(2 * (short & negative))
    };
    rounded ^ mirror
}
