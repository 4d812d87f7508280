//! The loops that carry an instruction's meaning over columns.
//!
//! A family defines each instruction once, as a function of zero-extended operands. [`Batch::each`]
//! runs any of them. Common instructions go through [`Batch::vectorised`] instead, where the same
//! function is inlined with constant modifiers and compiled for the back end.

use core::ops::Range;
use core::panic::{RefUnwindSafe, UnwindSafe};

use crate::column::Word;
use crate::simd::Kernel;
use crate::types::MAX_OPERANDS;
#[cfg(feature = "std")]
use crate::warp_loop::WarpLoop;
use crate::{Backend, Column, ColumnMut};

/// Zero-extended operands. Those that an instruction does not have are zero.
pub(crate) type Operands = [u64; MAX_OPERANDS];

/// Elements that a multi-pass instruction keeps on the stack at a time.
pub(crate) const CHUNK: usize = 128;

/// Columns whose number, widths and lengths fit the instruction.
pub(crate) struct Batch<'a, 'b> {
    pub(crate) operands: &'a [Column<'a>],
    pub(crate) results: &'a mut [ColumnMut<'b>],
    pub(crate) backend: Backend,
    /// If this is set, the columns are empty, and a vector loop is left here in place of running.
    #[cfg(feature = "std")]
    pub(crate) found: Option<&'a mut Option<WarpLoop>>,
}

/// What can be kept in a loop that any thread runs later.
pub(crate) trait Keepable:
    Copy + Send + Sync + RefUnwindSafe + UnwindSafe + 'static
{
}

impl<T: Copy + Send + Sync + RefUnwindSafe + UnwindSafe + 'static> Keepable for T {}

/// The widths of a loop's columns, written as a function type such as `fn(u32, u32) -> u8`.
pub(crate) trait Shape {
    type A: Word;
    type B: Word;
    type C: Word;
    type D: Word;
    type Result: Word;
}

macro_rules! shapes {
    ($(($($given:ident),*) => $a:ty, $b:ty, $c:ty, $d:ty;)*) => {$(
        impl<$($given: Word,)* R: Word> Shape for fn($($given),*) -> R {
            type A = $a;
            type B = $b;
            type C = $c;
            type D = $d;
            type Result = R;
        }
    )*};
}

shapes! {
    (A) => A, (), (), ();
    (A, B) => A, B, (), ();
    (A, B, C) => A, B, C, ();
    (A, B, C, D) => A, B, C, D;
}

type ChunkFunction<'a> = dyn Fn(&[[u64; CHUNK]; MAX_OPERANDS], &mut [[u64; CHUNK]; 2], usize) + 'a;

impl<'a, 'b> Batch<'a, 'b> {
    #[inline]
    pub(crate) fn new(
        operands: &'a [Column<'a>],
        results: &'a mut [ColumnMut<'b>],
        backend: Backend,
    ) -> Self {
        Self {
            operands,
            results,
            backend,
            #[cfg(feature = "std")]
            found: None,
        }
    }

    pub(crate) fn chunks(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (_, length) = self.results[0].shape();
        (0..length).step_by(CHUNK).map(move |start| start..length.min(start + CHUNK))
    }

    /// For an instruction with one result. Bits above the result's width are dropped.
    pub(crate) fn each(self, function: impl Fn(Operands) -> u64) {
        self.each_with_carry(|operands| (function(operands), false));
    }

    /// The carry goes to a second result column, if there is one.
    pub(crate) fn each_with_carry(self, function: impl Fn(Operands) -> (u64, bool)) {
        self.each_chunk(&|operands, [values, carries], length| {
            for index in 0..length.min(CHUNK) {
                let (value, carry) = function(operands.each_ref().map(|column| column[index]));
                (values[index], carries[index]) = (value, carry.into());
            }
        });
    }

    fn each_chunk(self, function: &ChunkFunction<'_>) {
        let (mut operands, mut results) = ([[0; CHUNK]; MAX_OPERANDS], [[0; CHUNK]; 2]);
        for range in self.chunks() {
            for (column, wide) in self.operands.iter().zip(&mut operands) {
                column.read(range.clone(), wide);
            }
            function(&operands, &mut results, range.len());
            for (column, wide) in self.results.iter_mut().zip(&results) {
                column.write(range.clone(), wide);
            }
        }
    }

    /// `function` must be `#[inline(always)]`, or it is not compiled for the back end.
    #[inline(never)]
    pub(crate) fn vectorised<S: Shape>(self, function: impl Fn(Operands) -> u64 + Keepable) {
        #[cfg(feature = "std")]
        if let Some(found) = self.found {
            return *found = WarpLoop::of_function::<S>(self.backend, function);
        }
        self.one_of_several_passes::<S>(function);
    }

    /// As [`Self::vectorised`], for a loop that is only a part of its instruction.
    #[inline(always)]
    pub(crate) fn one_of_several_passes<S: Shape>(self, function: impl Fn(Operands) -> u64) {
        let results = S::Result::view_mut(&mut self.results[0]);
        let (a, b) = (S::A::view(self.operands.first()), S::B::view(self.operands.get(1)));
        let (c, d) = (S::C::view(self.operands.get(2)), S::D::view(self.operands.get(3)));
        self.backend.accelerate(
            #[inline(always)]
            move || {
                for ((((result, a), b), c), d) in results.iter_mut().zip(a).zip(b).zip(c).zip(d) {
                    *result = Word::narrow(function([a.widen(), b.widen(), c.widen(), d.widen()]));
                }
            },
        );
    }

    /// As [`Self::vectorised`], for a function that uses the host's float arithmetic.
    #[cfg(feature = "std")]
    pub(crate) fn on_host_floats<S: Shape>(self, function: impl Fn(Operands) -> u64 + Keepable) {
        crate::with_default_environment(|| self.vectorised::<S>(function));
    }

    /// For an instruction whose columns are all 32 bits wide.
    pub(crate) fn on_lanes<const N: usize>(self, kernel: impl Kernel<N>) {
        #[cfg(feature = "std")]
        if let Some(found) = self.found {
            return *found = Some(WarpLoop::of_kernel(self.backend, kernel));
        }
        let operands = core::array::from_fn(|index| u32::view(self.operands.get(index)));
        self.backend.map(kernel, operands, u32::view_mut(&mut self.results[0]));
    }

    /// For an instruction whose columns are all 16 bits wide: runs its form for pairs on them.
    pub(crate) fn in_pairs<const N: usize>(self, map: impl Fn(Backend, [&[u32]; N], &mut [u32])) {
        let (mut operands, mut results) = ([[0; CHUNK]; N], [0; CHUNK]);
        for (number, halves) in
            u16::view_mut(&mut self.results[0]).chunks_mut(2 * CHUNK).enumerate()
        {
            // The chunk's first half goes to the low bits of the lanes, and the rest to the high.
            let lanes = halves.len().div_ceil(2);
            for (words, column) in operands.iter_mut().zip(self.operands) {
                let (low, high) =
                    u16::view(Some(column))[number * 2 * CHUNK..][..halves.len()].split_at(lanes);
                words.iter_mut().zip(low).for_each(|(word, &low)| *word = low.into());
                words.iter_mut().zip(high).for_each(|(word, &high)| *word |= u32::from(high) << 16);
            }
            map(
                self.backend,
                operands.each_ref().map(|words| &words[..lanes]),
                &mut results[..lanes],
            );
            let (low, high) = halves.split_at_mut(lanes);
            low.iter_mut().zip(&results).for_each(|(low, &word)| *low = word as u16);
            high.iter_mut().zip(&results).for_each(|(high, &word)| *high = (word >> 16) as u16);
        }
    }
}

/// Returns after running `$batch` through a vector loop, if `$operation` is one of the constants.
/// Each row gives a [`Shape`] and the constants that have it. The operation's `apply` method is
/// its meaning.
macro_rules! specialise {
    ($batch:ident, $operation:expr; $($shape:ty: $($constant:expr),+;)*) => {$($(
        if $operation == const { $constant } {
            return $batch.vectorised::<$shape>(
                #[inline(always)]
                |operands| const { $constant }.apply(operands),
            );
        }
    )+)*};
}
pub(crate) use specialise;

/// Applies `element` to both halves of operands that are each `2 * bits` wide.
#[inline(always)]
pub(crate) fn pairwise(bits: u32, operands: Operands, element: impl Fn(Operands) -> u64) -> u64 {
    let mask = (1 << bits) - 1;
    let [a, b, c, d] = operands;
    let low = element([a & mask, b & mask, c & mask, d & mask]);
    low & mask | element([a >> bits, b >> bits, c >> bits, d >> bits]) << bits
}
