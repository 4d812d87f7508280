//! Loads and stores.

use std::ops::Range;

use super::runs::{Runs, rises_by};
use super::target::{Store, Target};
use super::{BlockMemory, View};
use crate::ir::{Access, Op, Width};
use crate::run::Step;
use crate::run::frame::Frame;
use crate::run::lanes::{Lanes, little_endian, with_width};
use crate::run::mask::Active;

/// Calls a method with the size of an access as a constant, so that each copy is a single move.
macro_rules! with_size {
    ($size:expr, $self:ident.$method:ident $arguments:tt) => {
        match $size {
            1 => $self.$method::<1> $arguments,
            2 => $self.$method::<2> $arguments,
            4 => $self.$method::<4> $arguments,
            8 => $self.$method::<8> $arguments,
            16 => $self.$method::<16> $arguments,
            32 => $self.$method::<32> $arguments,
            size => unreachable!("the decoder refuses an access of {size} bytes"),
        }
    };
}

impl BlockMemory {
    pub(in crate::run) fn load(
        &mut self,
        access: &Access,
        op: &Op,
        frame: &mut Frame,
        active: &Active,
        view: &mut View,
    ) -> Step {
        let size = access.ty.bytes() * op.results.len();
        if let Some(bytes) = self.broadcast(access, frame.constant(op.operands[0]), size, view) {
            for (&reg, element) in op.results.iter().zip(bytes.chunks_exact(access.ty.bytes())) {
                frame.fill(reg, active, little_endian(element));
            }
            return Ok(());
        }
        if let [reg] = op.results[..]
            && let Some((region, span)) =
                self.span(access, &frame[op.operands[0]], size, active, view)
            && (matches!(view, View::InTurn(..)) || !view.regions()[region].is_writable())
            && let Some(bytes) = view.regions()[region].bytes().get(span)
        {
            let start = active.lanes().start * size;
            frame.write(reg, active, |_, to| {
                to.values_mut()[start..][..bytes.len()].copy_from_slice(bytes)
            });
            return Ok(());
        }
        self.compute_addresses(access, &frame[op.operands[0]], active);
        if let [reg] = op.results[..] {
            return frame.write(reg, active, |_, to| {
                with_size!(size, self.gather(access, to.values_mut(), active, view))
            });
        }
        let mut vectors = std::mem::replace(&mut self.vectors, Lanes::new(Width::B8, 0, 0));
        let outcome = with_size!(size, self.gather(access, vectors.values_mut(), active, view));
        for (first, &reg) in op.results.iter().enumerate() {
            frame.scatter(reg, active, &vectors, first, op.results.len());
        }
        self.vectors = vectors;
        outcome
    }

    /// The 16 bytes that each active lane points to, by lane.
    pub(in crate::run) fn load_rows(
        &mut self,
        access: &Access,
        base: &Lanes,
        active: &Active,
        view: &mut View,
    ) -> Step<&[[u8; 16]]> {
        self.compute_addresses(access, base, active);
        let mut vectors = std::mem::replace(&mut self.vectors, Lanes::new(Width::B8, 0, 0));
        let outcome = self.gather::<16>(access, vectors.values_mut(), active, view);
        self.vectors = vectors;
        outcome.map(|()| self.vectors.values())
    }

    /// `fill` sets the 16 bytes that each active lane stores.
    pub(in crate::run) fn store_rows(
        &mut self,
        access: &Access,
        base: &Lanes,
        active: &Active,
        fill: impl FnOnce(&mut [[u8; 16]]),
        view: &mut View,
    ) -> Step {
        self.compute_addresses(access, base, active);
        let mut vectors = std::mem::replace(&mut self.vectors, Lanes::new(Width::B8, 0, 0));
        fill(vectors.values_mut());
        let outcome = self.scatter::<16>(access, vectors.values(), active, view);
        self.vectors = vectors;
        outcome
    }

    /// The bytes at a fixed, valid address outside global memory, which every thread reads alike.
    #[inline]
    fn broadcast<'s>(
        &'s self,
        access: &Access,
        base: Option<u64>,
        size: usize,
        view: &'s View,
    ) -> Option<&'s [u8]> {
        let address = base.filter(|_| !access.space.is_wide())?.wrapping_add_signed(access.offset);
        let target = self.target(access.space, address, view);
        let bytes = match target.store {
            Store::Shared(rank) => self.cluster.shared(rank),
            Store::Region(index) => view.regions()[index].bytes(),
            Store::Stack | Store::Allocas | Store::Nothing => return None,
        };
        let offset = usize::try_from(address.wrapping_sub(target.origin)).ok()?;
        bytes.get(offset..)?.get(..size).filter(|_| address & (size as u64 - 1) == 0)
    }

    /// The region and the bytes of a weak, valid access by whole warps to consecutive elements of
    /// global memory, which is then one copy.
    #[inline]
    fn span(
        &self,
        access: &Access,
        base: &Lanes,
        size: usize,
        active: &Active,
        view: &View,
    ) -> Option<(usize, Range<usize>)> {
        let is_plain = access.space.is_wide() && !access.is_strong() && base.width == Width::B64;
        let bases = (is_plain && active.is_whole_warps).then(|| &base.values()[active.lanes()]);
        let bases = bases.filter(|bases| rises_by(bases, size as u64))?;
        let address = bases[0].wrapping_add_signed(access.offset);
        let Target { store: Store::Region(region), origin, len } =
            self.target(access.space, address, view)
        else {
            return None;
        };
        let start = usize::try_from(address.checked_sub(origin)?).ok()?;
        let end = start.checked_add(bases.len() * size).filter(|&end| end <= len)?;
        (address & (size as u64 - 1) == 0).then_some((region, start..end))
    }

    pub(super) fn gather<const N: usize>(
        &self,
        access: &Access,
        to: &mut [[u8; N]],
        active: &Active,
        view: &mut View,
    ) -> Step {
        let mut runs = Runs::<N, false>::new(&self.addresses, active);
        while let Some(lane) = runs.first_left() {
            let Target { store, origin, len } =
                self.target(access.space, self.addresses[lane], view);
            match (store, &mut *view) {
                (Store::Shared(rank), _) => drop(runs.read(origin, self.cluster.shared(rank), to)),
                (Store::Stack | Store::Allocas, _) => {
                    let stack =
                        if store == Store::Stack { &self.stack } else { &self.allocas.stack };
                    runs.each_lane(origin, len, |lane, at| stack.read(lane, at, &mut to[lane]));
                }
                (Store::Region(index), View::Ahead { regions, journal, .. })
                    if regions[index].is_writable() =>
                {
                    let memory = regions[index].bytes();
                    if journal.tracks_next_read(index) {
                        runs.each_stride(origin, len, |lanes, at, stride| {
                            journal.read_elements(index, memory, at, stride, &mut to[lanes]);
                        });
                        journal.check_size()?;
                    } else {
                        journal.note_untracked_read(index, runs.read(origin, memory, to));
                    }
                }
                (Store::Region(index), view) => {
                    runs.read(origin, view.regions()[index].bytes(), to);
                }
                (Store::Nothing, _) => {}
            }
            if runs.first_left() == Some(lane) {
                return Err(self.refusal("a read", self.pointer(access, lane, N), N, view));
            }
        }
        Ok(())
    }

    pub(in crate::run) fn store(
        &mut self,
        access: &Access,
        op: &Op,
        frame: &Frame,
        active: &Active,
        view: &mut View,
    ) -> Step {
        let (count, size) = (op.operands.len() - 1, access.ty.bytes() * (op.operands.len() - 1));
        if let ([base, reg], View::InTurn(..)) = (&op.operands[..], &view)
            && let Some((region, span)) = self.span(access, &frame[*base], size, active, view)
            && let View::InTurn(regions, _) = view
            && let Some(bytes) = regions.all_mut()[region].bytes_mut().get_mut(span)
        {
            bytes.copy_from_slice(
                &frame[*reg].values()[active.lanes().start * size..][..bytes.len()],
            );
            self.cluster.note_write(true);
            return Ok(());
        }
        self.compute_addresses(access, &frame[op.operands[0]], active);
        if let [_, reg] = op.operands[..] {
            return with_size!(size, self.scatter(access, frame[reg].values(), active, view));
        }
        let mut vectors = std::mem::replace(&mut self.vectors, Lanes::new(Width::B8, 0, 0));
        for (first, &reg) in op.operands[1..].iter().enumerate() {
            with_width!(frame[reg].width, T => {
                let to = vectors.values_mut::<T>()[active.lanes().start * count..].chunks_exact_mut(count);
                to.zip(&frame[reg].values::<T>()[active.lanes()]).for_each(|(to, &value)| to[first] = value);
            });
        }
        let outcome = with_size!(size, self.scatter(access, vectors.values(), active, view));
        self.vectors = vectors;
        outcome
    }

    pub(super) fn scatter<const N: usize>(
        &mut self,
        access: &Access,
        from: &[[u8; N]],
        active: &Active,
        view: &mut View,
    ) -> Step {
        let mut runs = Runs::<N, true>::new(&self.addresses, active);
        while let Some(lane) = runs.first_left() {
            let Target { store, origin, len } =
                self.target(access.space, self.addresses[lane], view);
            match (store, &mut *view) {
                (Store::Shared(rank), _) => runs.write(origin, self.cluster.shared_mut(rank), from),
                (Store::Stack | Store::Allocas, _) => {
                    let stack = if store == Store::Stack {
                        &mut self.stack
                    } else {
                        &mut self.allocas.stack
                    };
                    runs.each_lane(origin, len, |lane, at| stack.write(lane, at, &from[lane]));
                }
                (Store::Region(index), View::InTurn(regions, _)) => {
                    runs.write(origin, regions.all_mut()[index].bytes_mut(), from);
                }
                (Store::Region(index), View::Ahead { regions, journal, .. })
                    if regions[index].is_writable() =>
                {
                    let memory = regions[index].bytes();
                    runs.each_stride(origin, len, |lanes, at, stride| {
                        journal.write_elements(index, memory, at, stride, &from[lanes]);
                    });
                    journal.check_size()?;
                }
                (Store::Region(_) | Store::Nothing, _) => {}
            }
            if runs.first_left() == Some(lane) {
                return Err(self.refusal("a write", self.pointer(access, lane, N), N, view));
            }
            if !matches!(store, Store::Stack | Store::Allocas) {
                self.cluster.note_write(matches!(store, Store::Region(_)));
            }
        }
        Ok(())
    }
}
