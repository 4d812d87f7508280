//! Memory for the core's columns.

use bytemuck::{cast_slice, cast_slice_mut};
use ptxmath::{Column, ColumnMut};

/// Little-endian values of one width, kept in words so that every width is aligned.
pub(crate) struct Values {
    words: Vec<u64>,
    width: usize,
    count: usize,
}

impl Values {
    pub(crate) fn zeroed(width: usize, count: usize) -> Self {
        Self { words: vec![0; (count * width).div_ceil(8)], width, count }
    }

    /// For a count that no input's length vouches for. `None` if there is not the memory.
    pub(crate) fn try_zeroed(width: usize, count: usize) -> Option<Self> {
        let words = bytemuck::try_zeroed_vec(count.checked_mul(width)?.div_ceil(8)).ok()?;
        Some(Self { words, width, count })
    }

    pub(crate) fn from_bytes(width: usize, bytes: &[u8]) -> Self {
        let mut all = Self::zeroed(width, bytes.len() / width);
        all.bytes_mut().copy_from_slice(bytes);
        all
    }

    pub(crate) fn collect(width: usize, values: impl ExactSizeIterator<Item = u64>) -> Self {
        let mut all = Self::zeroed(width, values.len());
        for (slot, bits) in all.bytes_mut().chunks_exact_mut(width).zip(values) {
            slot.copy_from_slice(&bits.to_le_bytes()[..width]);
        }
        all
    }

    pub(crate) fn count(&self) -> usize {
        self.count
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &cast_slice(&self.words)[..self.count * self.width]
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        &mut cast_slice_mut(&mut self.words)[..self.count * self.width]
    }

    pub(crate) fn get(&self, index: usize) -> u64 {
        let bytes = &self.bytes()[index * self.width..][..self.width];
        bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    pub(crate) fn column(&self) -> Column<'_> {
        Column::from_bytes(self.bytes(), self.width).expect("words are aligned for any width")
    }

    pub(crate) fn column_mut(&mut self) -> ColumnMut<'_> {
        let width = self.width;
        ColumnMut::from_bytes(self.bytes_mut(), width).expect("words are aligned for any width")
    }
}
