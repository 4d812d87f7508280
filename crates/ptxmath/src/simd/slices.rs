//! Runs a kernel over slices of any length and alignment.

use super::{Backend, Lanes};
use crate::batch::Keepable;

/// A computation on `N` vectors, lane by lane, for any back end.
pub(crate) trait Kernel<const N: usize>: Keepable {
    fn apply<V: Lanes>(self, operands: [V; N]) -> V;
}

/// Every back end's lane count divides this.
const GROUP: usize = 32;

/// Raw, so that one compiled loop serves both separate and in-place results.
#[derive(Clone, Copy)]
pub(super) struct Pointers<const N: usize> {
    operands: [*const u32; N],
    /// Each is ANDed with a vector's number, so 0 repeats an operand's first vector.
    masks: [usize; N],
    results: *mut u32,
    count: usize,
}

impl<const N: usize> Pointers<N> {
    /// # Safety
    /// `count` is a multiple of [`GROUP`], and each pointer is valid for that many words, or if
    /// its mask is 0 for one group.
    #[inline(always)]
    pub(super) unsafe fn run<V: Lanes>(self, witness: V, kernel: impl Kernel<N>) {
        let lanes = size_of::<V>() / size_of::<u32>();
        for vector in 0..self.count / lanes {
            let mut operands = [witness; N];
            for ((operand, pointer), mask) in operands.iter_mut().zip(self.operands).zip(self.masks)
            {
                // SAFETY: in bounds by the caller's promise, and a vector is nothing but its lanes.
                *operand = unsafe { pointer.cast::<V>().add(vector & mask).read_unaligned() };
            }
            let result = kernel.apply(operands);
            // SAFETY: as for the operands.
            unsafe { self.results.cast::<V>().add(vector).write_unaligned(result) };
        }
    }
}

impl Backend {
    /// Panics if the lengths differ.
    pub(crate) fn map<const N: usize>(
        self,
        kernel: impl Kernel<N>,
        operands: [&[u32]; N],
        results: &mut [u32],
    ) {
        let count = results.len();
        assert!(operands.iter().all(|operand| operand.len() == count), "slices differ in length");
        let pointers = Pointers {
            operands: operands.map(<[u32]>::as_ptr),
            masks: [usize::MAX; N],
            results: results.as_mut_ptr(),
            count,
        };
        // SAFETY: every slice has `count` words.
        unsafe { self.map_pointers(kernel, pointers) }
    }

    pub(crate) fn map_in_place(self, kernel: impl Kernel<1>, values: &mut [u32]) {
        let (count, results) = (values.len(), values.as_mut_ptr());
        // SAFETY: the slice has `count` words.
        unsafe {
            self.map_pointers(
                kernel,
                Pointers { operands: [results], masks: [usize::MAX], results, count },
            )
        }
    }

    /// Computes some groups, in the caller's floating-point environment. An operand whose mask is 0
    /// has the same value in every lane. Panics if a slice is too short.
    #[cfg(feature = "std")]
    #[inline(always)]
    pub(crate) fn map_groups<const N: usize>(
        self,
        kernel: impl Kernel<N>,
        operands: [(&[[u32; GROUP]], usize); N],
        results: &mut [[u32; GROUP]],
        groups: core::ops::Range<usize>,
    ) {
        let start = |(operand, mask): (&[[u32; GROUP]], usize)| {
            let last = groups.end.wrapping_sub(1) & mask;
            assert!(matches!(mask, 0 | usize::MAX) && last < operand.len());
            operand.as_ptr().wrapping_add(groups.start & mask).cast()
        };
        let results = results[groups.clone()].as_flattened_mut();
        let pointers = Pointers {
            operands: operands.map(start),
            masks: operands.map(|(_, mask)| mask),
            results: results.as_mut_ptr(),
            count: results.len(),
        };
        // SAFETY: each slice has the last group that is read or written.
        unsafe { self.run(kernel, pointers) }
    }

    /// # Safety
    /// Each pointer is valid for `count` words.
    unsafe fn map_pointers<const N: usize>(self, kernel: impl Kernel<N>, pointers: Pointers<N>) {
        let _environment = super::guard::DefaultEnvironment::enter();
        let rest = pointers.count % GROUP;
        let whole = pointers.count - rest;
        // SAFETY: whole groups, within the caller's words.
        unsafe { self.run(kernel, Pointers { count: whole, ..pointers }) };
        if rest == 0 {
            return;
        }
        let (mut operands, mut results) = ([[0; GROUP]; N], [0; GROUP]);
        for (padded, pointer) in operands.iter_mut().zip(pointers.operands) {
            // SAFETY: the caller's last `rest` words, into a longer local array.
            unsafe { pointer.add(whole).copy_to_nonoverlapping(padded.as_mut_ptr(), rest) };
        }
        let operands = operands.each_ref().map(|padded| padded.as_ptr());
        // SAFETY: the local arrays hold one group, and `rest` words follow the caller's `whole`.
        unsafe {
            self.run(
                kernel,
                Pointers { operands, results: results.as_mut_ptr(), count: GROUP, ..pointers },
            );
            pointers.results.add(whole).copy_from_nonoverlapping(results.as_ptr(), rest);
        }
    }
}

/// The executor's columns are made of these, so that no vector load straddles two.
#[cfg(feature = "std")]
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct CacheLine([u8; 64]);

#[cfg(feature = "std")]
// SAFETY: it is 64 bytes of plain data, with no padding.
unsafe impl bytemuck::Zeroable for CacheLine {}
#[cfg(feature = "std")]
// SAFETY: as for `Zeroable`.
unsafe impl bytemuck::Pod for CacheLine {}

pub(crate) fn as_bits(floats: &[f32]) -> &[u32] {
    // SAFETY: f32 and u32 have one size and alignment, and every bit pattern is valid for both.
    unsafe { core::slice::from_raw_parts(floats.as_ptr().cast(), floats.len()) }
}

pub(crate) fn as_bits_mut(floats: &mut [f32]) -> &mut [u32] {
    // SAFETY: as for `as_bits`, and the borrow stays exclusive.
    unsafe { core::slice::from_raw_parts_mut(floats.as_mut_ptr().cast(), floats.len()) }
}
