//! Where each field lies in a map. The layout is that of Hopper and its driver, so a map that was
//! made on a GPU works here.

use std::ops::Range;

use super::TensorElement;

pub(crate) const MAP_BYTES: usize = 128;

/// A part of a map. Most take the dimension.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Field {
    Address,
    /// One less than the number of dimensions.
    Rank,
    Element,
    Interleave,
    Swizzle,
    Fill,
    Size(usize),
    Stride(usize),
    BoxSize(usize),
    ElementStride(usize),
    IsIm2col,
    /// In im2col mode, these take the place of all box sizes but the first.
    Pixels,
    /// A corner's offsets, packed as [`corner_bits`] says.
    LowerCorner,
    UpperCorner,
}

/// The bits that an im2col corner or offset has for each spatial dimension.
pub(crate) fn corner_bits(rank: usize) -> usize {
    16 / (rank - 2)
}

/// A map's bytes.
#[derive(Clone, Copy)]
pub(crate) struct Encoded(pub(crate) [u8; MAP_BYTES]);

const ROUNDS_TO_TF32: Range<usize> = 80..81;
pub(super) const L2_PROMOTION: Range<usize> = 81..83;
/// The driver notes these two, and a copy reads neither.
pub(super) const BOX_BYTES: Range<usize> = 512..544;
pub(super) const SWIZZLE_PERIOD: Range<usize> = 576..608;

impl Field {
    /// Its bits. A stride counts 16 bytes, and has four more elsewhere.
    fn place(self) -> Range<usize> {
        let (start, len) = match self {
            Self::Address => (0, 64),
            Self::IsIm2col => (64, 1),
            Self::Rank => (68, 3),
            Self::Element => (71, 4),
            Self::Interleave => (75, 2),
            Self::Swizzle => (77, 2),
            Self::Fill => (79, 1),
            Self::Stride(axis) => (96 + 32 * axis, 32),
            Self::Size(axis) => (256 + 32 * axis, 32),
            Self::ElementStride(axis) => (416 + 3 * axis, 3),
            Self::BoxSize(axis) => (440 + 8 * axis, 8),
            Self::LowerCorner => (448, 16),
            Self::UpperCorner => (464, 16),
            Self::Pixels => (480, 10),
        };
        start..start + len
    }
}

fn high_stride(axis: usize) -> Range<usize> {
    224 + 4 * axis..228 + 4 * axis
}

impl Encoded {
    fn window(&self, bits: &Range<usize>) -> (u128, u128) {
        let bytes = self.0[bits.start / 8..].first_chunk().expect("fields lie early");
        (u128::from_le_bytes(*bytes), ((1 << bits.len()) - 1) << (bits.start % 8))
    }

    fn bits(&self, bits: Range<usize>) -> u64 {
        let (window, mask) = self.window(&bits);
        ((window & mask) >> (bits.start % 8)) as u64
    }

    pub(super) fn set_bits(&mut self, bits: Range<usize>, value: u64) {
        let (window, mask) = self.window(&bits);
        let new = window & !mask | u128::from(value) << (bits.start % 8) & mask;
        self.0[bits.start / 8..][..16].copy_from_slice(&new.to_le_bytes());
    }

    pub(crate) fn get(&self, field: Field) -> u64 {
        let bits = self.bits(field.place());
        match field {
            Field::Stride(axis) => (self.bits(high_stride(axis)) << 32 | bits) << 4,
            Field::Size(_) | Field::BoxSize(_) | Field::ElementStride(_) | Field::Pixels => {
                bits + 1
            }
            Field::Element if matches!(bits, 7 | 8) => bits + 4 * self.bits(ROUNDS_TO_TF32),
            _ => bits,
        }
    }

    pub(crate) fn set(&mut self, field: Field, value: u64) {
        let bits = match field {
            Field::Stride(axis) => {
                self.set_bits(high_stride(axis), value >> 36);
                value >> 4
            }
            Field::Size(_) | Field::BoxSize(_) | Field::ElementStride(_) | Field::Pixels => {
                value.wrapping_sub(1)
            }
            // The GPU never clears this bit.
            Field::Element if value >= 11 => {
                self.set_bits(ROUNDS_TO_TF32, 1);
                value - 4
            }
            _ => value,
        };
        self.set_bits(field.place(), bits);
    }

    /// One dimension of [`Field::LowerCorner`] or [`Field::UpperCorner`], from 0 for the width.
    pub(crate) fn corner(&self, corner: Field, rank: usize, axis: usize) -> i64 {
        let bits = corner_bits(rank);
        (self.get(corner) << (64 - bits * (axis + 1))) as i64 >> (64 - bits)
    }

    pub(super) fn set_corner(&mut self, corner: Field, offsets: &[i32]) {
        let (start, bits) = (corner.place().start, corner_bits(offsets.len() + 2));
        for (axis, &offset) in offsets.iter().enumerate() {
            self.set_bits(start + bits * axis..start + bits * (axis + 1), offset as u64);
        }
    }

    pub(crate) fn element(&self) -> Option<TensorElement> {
        TensorElement::NUMBERED.get(self.get(Field::Element) as usize).copied()
    }
}
