//! The interpolator's squarer: `S(t)`, about `t^2 / 2^19` for a 17-bit `t`.
//!
//! The hardware leaves out the 19 lowest columns of partial products. With `h` the top 7 bits of
//! `t` and `u` the next 8, what remains is
//!
//! ```text
//! S = 2 h^2 + sum over the set bits k of h of (u >> (6 - k))
//! ```

use crate::simd::Lanes;

/// The sum's rows in units of 1/64: the bits of `h` that each takes, and the bits of `u` that they
/// keep. Bit 0 can share bit 6's row, because what it should drop is less than one whole unit.
const ROWS: [(u32, u32); 2] = [
    (u32::from_le_bytes([0x41, 0x20, 0x10, 0x08]), u32::from_le_bytes([0xff, 0xfe, 0xfc, 0xf8])),
    (u32::from_le_bytes([0x04, 0x02, 0x00, 0x00]), u32::from_le_bytes([0xf0, 0xe0, 0x00, 0x00])),
];

/// Byte arithmetic within each lane, which lets a vector back end add four rows at once.
#[allow(dead_code, reason = "unused on processors with no vector back end")]
pub(crate) trait ByteLanes: Lanes {
    /// Each lane's byte number `byte`, in all four of its bytes.
    fn spread_byte(self, byte: u32) -> Self;
    /// `self` plus the four products of bytes. Those of `small` are below 128, and two neighbouring
    /// products total less than 2^15.
    fn add_byte_products(self, unsigned: Self, small: Self) -> Self;
}

/// The byte shuffle for [`ByteLanes::spread_byte`], whose indices repeat every 16 bytes.
#[allow(dead_code, reason = "unused on processors with no vector back end")]
#[inline(always)]
pub(crate) fn spread_order<const LANES: usize>(byte: u32) -> [u32; LANES] {
    core::array::from_fn(|lane| (lane as u32 % 4 * 4 + byte) * 0x0101_0101)
}

#[allow(dead_code, reason = "unused on processors with no vector back end")]
#[inline(always)]
pub(crate) fn by_bytes<V: ByteLanes>(t: V) -> V {
    let (h, u) = ((t >> 2).spread_byte(1), (t >> 2).spread_byte(0));
    // Four bytes give 4 h^2, and 2 h^2 is 128 h^2 units.
    let mut sum = t.splat(0).add_byte_products(h, h) << 5;
    for (bits_of_h, kept_of_u) in ROWS {
        sum = sum.add_byte_products(u & kept_of_u, h & bits_of_h);
    }
    sum >> 6
}

/// The whole product, less what the missing columns would have carried into it.
#[inline(always)]
pub(crate) fn by_table(t: u32) -> u32 {
    // (256 h) (256 h + 2 u) / 2^15 = 2 h^2 + h u / 64.
    let both = t >> 2;
    let whole = ((both & 0x7f00) * (both + (both & 0xff))) >> 15;
    whole - u32::from(LOST_CARRIES[both as usize / 256 % 64][both as usize % 64])
}

/// Only the low six bits of `h` and of `u` meet in the missing columns.
static LOST_CARRIES: [[u8; 64]; 64] = {
    let mut carries = [[0; 64]; 64];
    let mut index = 0;
    while index < 64 * 64 {
        let (h, u) = (index / 64, index % 64);
        let (mut lost, mut k) = (0, 0);
        while k < 6 {
            lost += (h >> k & 1) * ((u << k) % 64);
            k += 1;
        }
        carries[h][u] = (lost / 64) as u8;
        index += 1;
    }
    carries
};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Backend;
    use crate::simd::Kernel;

    #[derive(Clone, Copy)]
    struct Square;

    impl Kernel<1> for Square {
        #[inline(always)]
        fn apply<V: Lanes>(self, [t]: [V; 1]) -> V {
            t.truncated_square()
        }
    }

    /// Every partial product of `t * t` from column 19 up, with the two halves of the square folded.
    fn partial_products(t: u32) -> u32 {
        let pairs = (0..17).flat_map(|j| (0..=j).map(move |i| (i, j)));
        let set = pairs.filter(|(i, j)| t >> i & t >> j & 1 == 1);
        let columns = set.map(|(i, j)| i + j + u32::from(i != j));
        columns.filter(|&column| column >= 19).map(|column| 1 << (column - 19)).sum()
    }

    #[test]
    fn every_back_end_adds_the_columns_that_the_hardware_keeps() {
        let offsets: Vec<u32> = (0..1 << 17).collect();
        let want: Vec<u32> = offsets.iter().map(|&t| partial_products(t)).collect();
        for backend in Backend::available() {
            let mut got = offsets.clone();
            backend.map_in_place(Square, &mut got);
            assert!(got == want, "{backend}");
        }
    }
}
