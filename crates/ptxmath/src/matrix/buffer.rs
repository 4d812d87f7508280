//! Working memory. With the `std` feature a thread keeps it for its next product, so that a caller
//! with many small ones allocates nothing. Otherwise it is on the stack.

use core::ops::{Deref, DerefMut, Range};
#[cfg(feature = "std")]
use std::{any::Any, cell::RefCell};

#[cfg(feature = "std")]
thread_local! {
    /// A `Vec` for each buffer that was in use at once. None is larger than a tile needs.
    static SPARE: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

/// A slice of values. Without `std` it can have at most `CAPACITY`, which tiles are sized to.
pub(super) struct Buffer<T: 'static, const CAPACITY: usize> {
    #[cfg(feature = "std")]
    #[expect(clippy::box_collection, reason = "the box is reused too, as a `dyn Any`")]
    values: Option<Box<Vec<T>>>,
    #[cfg(not(feature = "std"))]
    values: Option<[T; CAPACITY]>,
    range: Range<usize>,
}

impl<T: Copy, const CAPACITY: usize> Buffer<T, CAPACITY> {
    /// Each value is `value`, or one that an earlier buffer left.
    #[cfg(feature = "std")]
    pub(super) fn unspecified(value: &T, length: usize) -> Self {
        const CACHE_LINE: usize = 64;
        let spare = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            let index = spare.iter().position(|values| values.is::<Vec<T>>())?;
            spare.swap_remove(index).downcast().ok()
        });
        let mut values: Box<Vec<T>> = spare.ok().flatten().unwrap_or_default();
        let slack = CACHE_LINE / size_of::<T>();
        if let Some(missing @ 1..) = (length + slack).checked_sub(values.len()) {
            values.reserve_exact(missing);
            values.resize(length + slack, *value);
        }
        let start = values.as_ptr().align_offset(CACHE_LINE).min(slack);
        Self { values: Some(values), range: start..start + length }
    }

    #[cfg(not(feature = "std"))]
    #[inline]
    pub(super) fn unspecified(value: &T, length: usize) -> Self {
        Self { values: Some([*value; CAPACITY]), range: 0..length }
    }
}

#[cfg(feature = "std")]
impl<T, const CAPACITY: usize> Drop for Buffer<T, CAPACITY> {
    fn drop(&mut self) {
        if let Some(values) = self.values.take() {
            // A thread that is ending just frees it.
            let _ = SPARE.try_with(|spare| spare.borrow_mut().push(values));
        }
    }
}

impl<T, const CAPACITY: usize> Deref for Buffer<T, CAPACITY> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        self.values.as_ref().map_or(&[], |values| &values[self.range.clone()])
    }
}

impl<T, const CAPACITY: usize> DerefMut for Buffer<T, CAPACITY> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        self.values.as_mut().map_or(&mut [], |values| &mut values[self.range.clone()])
    }
}
