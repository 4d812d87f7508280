//! One register of every thread of a block.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use ptxmath::warp_loop::CacheLine;
use ptxmath::{Column, ColumnMut};

use crate::ir::Width;

pub(super) struct Lanes {
    pub(super) width: Width,
    pub(super) lines: Box<[CacheLine]>,
}

/// Evaluates `$body` with `$T` as the unsigned integer of a width.
macro_rules! with_width {
    ($width:expr, $T:ident => $body:expr) => {
        match $width {
            $crate::ir::Width::B8 => {
                type $T = u8;
                $body
            }
            $crate::ir::Width::B16 => {
                type $T = u16;
                $body
            }
            $crate::ir::Width::B32 => {
                type $T = u32;
                $body
            }
            $crate::ir::Width::B64 => {
                type $T = u64;
                $body
            }
        }
    };
}
pub(super) use with_width;

impl Lanes {
    pub(super) fn new(width: Width, count: usize, bits: u64) -> Self {
        let mut line = CacheLine::zeroed();
        with_width!(width, T => bytemuck::cast_slice_mut(std::slice::from_mut(&mut line)).fill(bits as T));
        Self {
            width,
            lines: vec![line; (count * width.bytes()).div_ceil(size_of::<CacheLine>())].into(),
        }
    }

    #[inline]
    pub(super) fn values<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self.lines)
    }

    #[inline]
    pub(super) fn values_mut<T: Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.lines)
    }

    #[allow(clippy::useless_conversion, reason = "of one width in four")]
    pub(super) fn get(&self, lane: usize) -> u64 {
        with_width!(self.width, T => self.values::<T>()[lane].into())
    }

    pub(super) fn fill_with(&mut self, lanes: Range<usize>, value: impl Fn(usize) -> u64) {
        with_width!(self.width, T => {
            let places = self.values_mut::<T>()[lanes.clone()].iter_mut();
            places.zip(lanes).for_each(|(place, lane)| *place = value(lane) as T);
        });
    }

    #[inline]
    pub(super) fn column(&self, lanes: Range<usize>) -> Column<'_> {
        let size = self.width.bytes();
        let bytes = &self.values()[lanes.start * size..lanes.end * size];
        Column::from_bytes(bytes, size).expect("lanes are aligned")
    }

    #[inline]
    pub(super) fn column_mut(&mut self, lanes: Range<usize>) -> ColumnMut<'_> {
        let size = self.width.bytes();
        let bytes = &mut self.values_mut()[lanes.start * size..lanes.end * size];
        ColumnMut::from_bytes(bytes, size).expect("lanes are aligned")
    }
}

/// The value of 1, 2, 4 or 8 bytes.
#[inline]
#[allow(clippy::useless_conversion, reason = "of one width in four")]
pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    let width = Width::with_bytes(bytes.len()).expect("the size of a register");
    with_width!(width, T => T::from_le(bytemuck::pod_read_unaligned(bytes)).into())
}

/// Replaces such a value, and gives the old and the new.
#[inline]
pub(super) fn update(bytes: &mut [u8], change: impl FnOnce(u64) -> u64) -> [u64; 2] {
    let width = Width::with_bytes(bytes.len()).expect("the size of a register");
    let old = little_endian(bytes);
    let new = change(old);
    with_width!(width, T => bytes.copy_from_slice(&(new as T).to_le_bytes()));
    [old, new]
}
