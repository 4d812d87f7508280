//! Working memory: from the heap with the `std` feature, and otherwise from the stack.

use core::ops::{Deref, DerefMut};

/// A slice of values. Without `std` it can have at most `CAPACITY`, which tiles are sized to.
pub(super) struct Buffer<T, const CAPACITY: usize> {
    #[cfg(feature = "std")]
    values: Vec<T>,
    #[cfg(not(feature = "std"))]
    values: [T; CAPACITY],
    length: usize,
}

impl<T: Copy, const CAPACITY: usize> Buffer<T, CAPACITY> {
    #[inline]
    pub(super) fn filled(value: T, length: usize) -> Self {
        #[cfg(feature = "std")]
        let values = vec![value; length];
        #[cfg(not(feature = "std"))]
        let values = [value; CAPACITY];
        Self { values, length }
    }
}

impl<T, const CAPACITY: usize> Deref for Buffer<T, CAPACITY> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.values[..self.length]
    }
}

impl<T, const CAPACITY: usize> DerefMut for Buffer<T, CAPACITY> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[..self.length]
    }
}
