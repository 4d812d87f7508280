//! Reads an operand's bits, whatever its strides, with one lane for each of `N` rows.

use super::super::Matrix;
use super::pack::GROUP;
use crate::simd::{Wide, prefetch};

/// For each k of a group, the bits of `N` rows. A byte lies in the upper half of a `u16`.
pub(super) type Words<W, const N: usize> = [[W; N]; GROUP];

/// The rows from `line` of a matrix that has K along its rows. Past its ends there are zeros.
pub(super) struct Lines<'a, T> {
    pub(super) matrix: &'a Matrix<'a>,
    pub(super) elements: &'a [T],
    pub(super) line: usize,
}

impl<T: bytemuck::Pod> Lines<'_, T> {
    /// The group from `first`, in any layout.
    #[inline(always)]
    pub(super) fn read<W: Copy + Default, const N: usize>(
        &self,
        first: usize,
        widen: impl Fn(T) -> W,
        words: &mut Words<W, N>,
    ) {
        let (matrix, elements) = (self.matrix, self.elements);
        let lanes = N.min(matrix.shape[0] - self.line);
        for (words, k) in words.iter_mut().zip(first..) {
            if lanes < N || k >= matrix.shape[1] {
                *words = [W::default(); N];
            }
            if k < matrix.shape[1] {
                let start = matrix.index(self.line, k);
                for (lane, word) in words[..lanes].iter_mut().enumerate() {
                    *word = widen(elements[start + lane * matrix.strides[0]]);
                }
            }
        }
    }

    /// As [`Self::read`] for elements of one or two bytes, faster if one of the strides is 1.
    #[inline(always)]
    pub(super) fn read_narrow<V: Wide, const N: usize>(
        &self,
        v: V,
        first: usize,
        words: &mut Words<u16, N>,
    ) where
        T: Into<u16>,
    {
        let matrix = self.matrix;
        let is_inside = first + GROUP <= matrix.shape[1];
        if is_inside && matrix.strides[0] == 1 && self.line + N <= matrix.shape[0] {
            let (mut start, step) = (matrix.index(self.line, first), matrix.strides[1]);
            for words in words {
                prefetch(self.elements, start + 8 * N);
                let bytes = bytemuck::cast_slice(&self.elements[start..start + N]);
                let lanes = if size_of::<T>() == 1 { v.widen_8(bytes) << 8 } else { v.load(bytes) };
                lanes.store(words);
                start = start.wrapping_add(step);
            }
        } else if is_inside && matrix.strides[1] == 1 {
            self.transpose(v, first, words);
        } else {
            self.read(first, |bits| bits.into() << (16 - 8 * size_of::<T>()), words);
        }
    }

    /// A whole group from `first`, whose values of k are neighbours in memory.
    #[inline(always)]
    fn transpose<V: Wide, const N: usize>(&self, v: V, first: usize, words: &mut Words<u16, N>) {
        let (width, matrix) = (size_of::<T>(), self.matrix);
        // Rows a power of two apart evict each other from the cache, so each is read in one go.
        let mut rows = [[0; 2 * GROUP]; N];
        let (mut start, step) = (matrix.index(self.line, first), matrix.strides[0]);
        for row in rows.iter_mut().take(matrix.shape[0] - self.line) {
            prefetch(self.elements, start + 256 / width);
            let bytes = bytemuck::cast_slice(&self.elements[start..start + GROUP]);
            row[..bytes.len()].copy_from_slice(bytes);
            start = start.wrapping_add(step);
        }
        for half in 0..width {
            let eight = v.load_transposed(
                #[inline(always)]
                |row| rows[row].as_chunks().0[half],
            );
            for (index, lanes) in eight.into_iter().enumerate() {
                if width == 2 {
                    lanes.store(&mut words[8 * half + index]);
                } else {
                    ((lanes << 8) & 0xff00_ff00).store(&mut words[2 * index]);
                    (lanes & 0xff00_ff00).store(&mut words[2 * index + 1]);
                }
            }
        }
    }
}
