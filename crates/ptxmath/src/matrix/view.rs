//! A matrix over a slice.

use core::ops::Range;

use super::{Element, Error};
use crate::Column;

/// A matrix over a slice of bits, each element at the width of [`Element::bytes`].
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a> {
    pub(super) elements: Column<'a>,
    /// Parallel to `elements`.
    stored: Option<&'a [bool]>,
    pub(super) start: usize,
    pub(super) shape: [usize; 2],
    pub(super) strides: [usize; 2],
}

impl<'a> Matrix<'a> {
    /// The matrix of `[rows, columns]` whose rows follow each other.
    ///
    /// # Errors
    /// If that is not the number of elements.
    pub fn row_major(elements: Column<'a>, shape: [usize; 2]) -> Result<Self, Error> {
        let (_, found) = elements.shape();
        if shape[0].checked_mul(shape[1]) != Some(found) {
            return Err(Error::Length { shape, found });
        }
        Self::strided(elements, shape, [shape[1], 1])
    }

    /// The matrix whose element `(i, j)` is at `i * strides[0] + j * strides[1]`. A stride of zero
    /// repeats a row or a column.
    ///
    /// # Errors
    /// If an element would lie past the end.
    pub fn strided(
        elements: Column<'a>,
        shape: [usize; 2],
        strides: [usize; 2],
    ) -> Result<Self, Error> {
        let (_, found) = elements.shape();
        let reach = |axis: usize| (shape[axis] - 1).saturating_mul(strides[axis]);
        if !shape.contains(&0) && reach(0).saturating_add(reach(1)) >= found {
            return Err(Error::Length { shape, found });
        }
        Ok(Self { elements, stored: None, start: 0, shape, strides })
    }

    /// The same elements, with rows for columns.
    #[must_use]
    pub fn transposed(self) -> Self {
        let swap = |[first, second]: [usize; 2]| [second, first];
        Self { shape: swap(self.shape), strides: swap(self.strides), ..self }
    }

    /// Says which elements of a sparse instruction's A its metadata selects, with one flag for each
    /// element of the slice. The others have no product. A dense instruction ignores this.
    ///
    /// Without it, each group stores its non-zero elements and then its first zeros. That choice
    /// shows only where B has an infinity or a NaN, which makes a NaN with a stored zero.
    ///
    /// # Errors
    /// If there are not as many flags as elements.
    pub fn with_stored(self, stored: &'a [bool]) -> Result<Self, Error> {
        if stored.len() != self.elements.shape().1 {
            return Err(Error::Length { shape: self.shape, found: stored.len() });
        }
        Ok(Self { stored: Some(stored), ..self })
    }

    pub(super) fn has_metadata(&self) -> bool {
        self.stored.is_some()
    }

    pub(super) fn of_one_row(elements: Column<'a>) -> Self {
        Self { elements, stored: None, start: 0, shape: [1, elements.shape().1], strides: [0, 1] }
    }

    #[inline(always)]
    pub(super) fn index(&self, row: usize, column: usize) -> usize {
        self.start + row * self.strides[0] + column * self.strides[1]
    }

    /// Zero past the last column.
    #[inline(always)]
    pub(super) fn get(&self, row: usize, column: usize) -> u64 {
        if column >= self.shape[1] {
            return 0;
        }
        let index = self.index(row, column);
        match self.elements {
            Column::B8(elements) => elements[index].into(),
            Column::B16(elements) => elements[index].into(),
            Column::B32(elements) => elements[index].into(),
            Column::B64(elements) => elements[index],
        }
    }

    pub(super) fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        let shape = [rows.len(), columns.len()];
        let start = if shape.contains(&0) { 0 } else { self.index(rows.start, columns.start) };
        Self { start, shape, ..self }
    }

    pub(super) fn check_width(&self, operand: char, expected: Element) -> Result<(), Error> {
        match self.elements.shape() {
            (found, _) if found != expected.bytes() => {
                Err(Error::Width { operand, expected, found })
            }
            _ => Ok(()),
        }
    }

    /// A bit for each element of the group from `first`, set if it is stored. `None` if more than
    /// half of them would have to be.
    #[inline]
    pub(super) fn stored_in_group(&self, row: usize, first: usize, ty: Element) -> Option<u8> {
        let size = sparse_group(ty);
        let mut mask = 0u8;
        for place in 0..size.min(self.shape[1].saturating_sub(first)) {
            let needed = match self.stored {
                Some(stored) => stored[self.index(row, first + place)],
                None => !ty.is_zero(self.get(row, first + place)),
            };
            mask |= u8::from(needed) << place;
        }
        let in_pairs = |mask: u8| if size == 8 { ((mask | mask >> 1) & 0x55) * 3 } else { mask };
        mask = in_pairs(mask);
        while self.stored.is_none() && (mask.count_ones() as usize) < size / 2 {
            mask = in_pairs(mask | (mask + 1));
        }
        (mask.count_ones() as usize <= size / 2).then_some(mask)
    }

    pub(super) fn check_sparse(&self, ty: Element) -> Result<(), Error> {
        let group = sparse_group(ty);
        for row in 0..self.shape[0] {
            for column in (0..self.shape[1]).step_by(group) {
                (self.stored_in_group(row, column, ty)).ok_or(Error::NotSparse {
                    row,
                    column,
                    group,
                })?;
            }
        }
        Ok(())
    }
}

/// The neighbours in a row of which a sparse instruction stores half. 4-bit types go in pairs.
pub(super) fn sparse_group(ty: Element) -> usize {
    match ty.bits() {
        32 => 2,
        4 => 8,
        _ => 4,
    }
}
