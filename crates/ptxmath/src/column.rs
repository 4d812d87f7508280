//! Slices of operands and results, by the width of their elements.

use core::ops::Range;

use bytemuck::{try_cast_slice, try_cast_slice_mut};

#[cfg(feature = "std")]
use crate::{simd::CacheLine, warp::LANES};

/// One operand's values, as bits, each at its type's own width.
#[derive(Clone, Copy, Debug)]
pub enum Column<'a> {
    /// Predicates and 8-bit integers.
    B8(&'a [u8]),
    /// 16-bit types.
    B16(&'a [u16]),
    /// 32-bit types.
    B32(&'a [u32]),
    /// 64-bit types.
    B64(&'a [u64]),
}

/// Where one result's values go, as bits, each at its type's own width.
#[derive(Debug)]
pub enum ColumnMut<'a> {
    /// Predicates and 8-bit integers.
    B8(&'a mut [u8]),
    /// 16-bit types.
    B16(&'a mut [u16]),
    /// 32-bit types.
    B32(&'a mut [u32]),
    /// 64-bit types.
    B64(&'a mut [u64]),
}

macro_rules! for_any_width {
    ($column:expr, $values:ident => $body:expr) => {
        match $column {
            Self::B8($values) => $body,
            Self::B16($values) => $body,
            Self::B32($values) => $body,
            Self::B64($values) => $body,
        }
    };
}

fn shape<T>(values: &[T]) -> (usize, usize) {
    (size_of::<T>(), values.len())
}

impl<'a> Column<'a> {
    /// Bytes in the host's order, as elements of `width` bytes. `None` unless the width is 1, 2,
    /// 4 or 8, and the bytes are aligned to it and make whole elements.
    #[inline]
    pub fn from_bytes(bytes: &'a [u8], width: usize) -> Option<Self> {
        match width {
            1 => Some(Self::B8(bytes)),
            2 => try_cast_slice(bytes).map(Self::B16).ok(),
            4 => try_cast_slice(bytes).map(Self::B32).ok(),
            8 => try_cast_slice(bytes).map(Self::B64).ok(),
            _ => None,
        }
    }

    /// Bytes in an element, and elements.
    #[inline]
    pub(crate) fn shape(&self) -> (usize, usize) {
        for_any_width!(self, values => shape(values))
    }

    pub(crate) fn slice(&self, range: Range<usize>) -> Column<'_> {
        match self {
            Self::B8(values) => Column::B8(&values[range]),
            Self::B16(values) => Column::B16(&values[range]),
            Self::B32(values) => Column::B32(&values[range]),
            Self::B64(values) => Column::B64(&values[range]),
        }
    }

    pub(crate) fn read(&self, range: Range<usize>, wide: &mut [u64]) {
        for_any_width!(self, values => {
            wide.iter_mut().zip(&values[range]).for_each(|(wide, value)| *wide = value.widen());
        });
    }

    /// Zero-extends every `step`th element from `first` into `wide`.
    #[inline]
    pub(crate) fn read_strided(&self, first: usize, step: usize, wide: &mut [u64]) {
        if step == 1 {
            return self.read(first..first + wide.len(), wide);
        }
        for_any_width!(self, values => {
            for (index, wide) in wide.iter_mut().enumerate() {
                *wide = values[first + index * step].widen();
            }
        });
    }
}

impl<'a> ColumnMut<'a> {
    /// As [`Column::from_bytes`].
    #[inline]
    pub fn from_bytes(bytes: &'a mut [u8], width: usize) -> Option<Self> {
        match width {
            1 => Some(Self::B8(bytes)),
            2 => try_cast_slice_mut(bytes).map(Self::B16).ok(),
            4 => try_cast_slice_mut(bytes).map(Self::B32).ok(),
            8 => try_cast_slice_mut(bytes).map(Self::B64).ok(),
            _ => None,
        }
    }

    /// Bytes in an element, and elements.
    #[inline]
    pub(crate) fn shape(&self) -> (usize, usize) {
        for_any_width!(self, values => shape(values))
    }

    pub(crate) fn slice(&mut self, range: Range<usize>) -> ColumnMut<'_> {
        match self {
            Self::B8(values) => ColumnMut::B8(&mut values[range]),
            Self::B16(values) => ColumnMut::B16(&mut values[range]),
            Self::B32(values) => ColumnMut::B32(&mut values[range]),
            Self::B64(values) => ColumnMut::B64(&mut values[range]),
        }
    }

    pub(crate) fn write(&mut self, range: Range<usize>, wide: &[u64]) {
        for_any_width!(self, values => {
            values[range].iter_mut().zip(wide).for_each(|(value, &wide)| *value = Word::narrow(wide));
        });
    }

    #[cfg(feature = "std")]
    pub(crate) fn chunks(&mut self, length: usize) -> Vec<ColumnMut<'_>> {
        match self {
            Self::B8(values) => values.chunks_mut(length).map(ColumnMut::B8).collect(),
            Self::B16(values) => values.chunks_mut(length).map(ColumnMut::B16).collect(),
            Self::B32(values) => values.chunks_mut(length).map(ColumnMut::B32).collect(),
            Self::B64(values) => values.chunks_mut(length).map(ColumnMut::B64).collect(),
        }
    }

    /// Cuts `wide` into every `step`th element from `first`.
    #[inline]
    pub(crate) fn write_strided(&mut self, first: usize, step: usize, wide: &[u64]) {
        if step == 1 {
            return self.write(first..first + wide.len(), wide);
        }
        for_any_width!(self, values => {
            for (index, &wide) in wide.iter().enumerate() {
                values[first + index * step] = Word::narrow(wide);
            }
        });
    }
}

impl<'a> From<&'a [f32]> for Column<'a> {
    fn from(floats: &'a [f32]) -> Self {
        Self::B32(crate::simd::as_bits(floats))
    }
}

impl<'a> From<&'a mut [f32]> for ColumnMut<'a> {
    fn from(floats: &'a mut [f32]) -> Self {
        Self::B32(crate::simd::as_bits_mut(floats))
    }
}

/// The element of a column, or `()` for an operand that an instruction does not have.
pub(crate) trait Word: Copy + 'static {
    /// Panics on a column of another width, which the evaluator has ruled out.
    fn view<'a>(column: Option<&Column<'a>>) -> &'a [Self];
    fn view_mut<'a>(column: &'a mut ColumnMut<'_>) -> &'a mut [Self];
    #[cfg(feature = "std")]
    fn warps(column: &[CacheLine]) -> &[[Self; LANES]];
    #[cfg(feature = "std")]
    fn warps_mut(column: &mut [CacheLine]) -> &mut [[Self; LANES]];
    fn widen(self) -> u64;
    fn narrow(wide: u64) -> Self;
}

macro_rules! words {
    ($($word:ty => $variant:ident),*) => {$(
        impl Word for $word {
            #[inline(always)]
            fn view<'a>(column: Option<&Column<'a>>) -> &'a [Self] {
                let Some(Column::$variant(values)) = column else { unreachable!("checked width") };
                values
            }
            #[inline(always)]
            fn view_mut<'a>(column: &'a mut ColumnMut<'_>) -> &'a mut [Self] {
                let ColumnMut::$variant(values) = column else { unreachable!("checked width") };
                values
            }
            #[cfg(feature = "std")]
            #[inline(always)]
            fn warps(column: &[CacheLine]) -> &[[Self; LANES]] {
                bytemuck::cast_slice(column).as_chunks().0
            }
            #[cfg(feature = "std")]
            #[inline(always)]
            fn warps_mut(column: &mut [CacheLine]) -> &mut [[Self; LANES]] {
                bytemuck::cast_slice_mut(column).as_chunks_mut().0
            }
            #[inline(always)]
            fn widen(self) -> u64 {
                self.into()
            }
            #[inline(always)]
            fn narrow(wide: u64) -> Self {
                wide as Self
            }
        }
    )*};
}

words!(u8 => B8, u16 => B16, u32 => B32, u64 => B64);

impl Word for () {
    #[inline(always)]
    fn view<'a>(_: Option<&Column<'a>>) -> &'a [()] {
        &[(); usize::MAX]
    }
    fn view_mut<'a>(_: &'a mut ColumnMut<'_>) -> &'a mut [()] {
        &mut []
    }
    #[cfg(feature = "std")]
    #[inline(always)]
    fn warps(_: &[CacheLine]) -> &[[(); LANES]] {
        &[[(); LANES]; usize::MAX]
    }
    #[cfg(feature = "std")]
    fn warps_mut(_: &mut [CacheLine]) -> &mut [[(); LANES]] {
        &mut []
    }
    #[inline(always)]
    fn widen(self) -> u64 {
        0
    }
    fn narrow(_: u64) {}
}
