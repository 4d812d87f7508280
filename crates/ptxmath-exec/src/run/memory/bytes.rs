//! Accesses of any length by one thread.

use ptxmath::Type;
use ptxmath::atomic::{Atomic, Space as AtomicSpace};

use super::target::Store;
use super::{BlockMemory, View};
use crate::ir::Space;
use crate::run::Step;
use crate::run::lanes::{little_endian, update};
use crate::sanitize::TouchKind;

/// Where one thread's access starts.
#[derive(Clone, Copy)]
pub(in crate::run) struct Pointer {
    pub(in crate::run) lane: usize,
    pub(in crate::run) space: Space,
    pub(in crate::run) address: u64,
    /// What the address must be a multiple of.
    pub(in crate::run) align: usize,
}

impl Pointer {
    pub(in crate::run) fn new(lane: usize, space: Space, address: u64, align: usize) -> Self {
        let address = if space.is_wide() { address } else { address & u64::from(u32::MAX) };
        Self { lane, space, address, align }
    }
}

/// How a bulk copy combines each element with what is there.
#[derive(Clone, Copy)]
pub(in crate::run) struct Reduction {
    atomic: Atomic,
    rules: AtomicSpace,
}

impl Reduction {
    /// Whatever the manual says, an f32 sum keeps subnormals, as an atomic in shared memory does,
    /// unless a tensor map has it flush them.
    pub(super) fn new(atomic: Atomic, flushes: bool) -> Self {
        let is_like_shared = atomic.ty() == Type::F32 && !flushes;
        Self {
            atomic,
            rules: if is_like_shared { AtomicSpace::Shared } else { AtomicSpace::Global },
        }
    }
}

impl BlockMemory {
    /// The memory that holds the bytes, and their offset in it.
    pub(super) fn locate(
        &self,
        noun: &str,
        pointer: Pointer,
        len: usize,
        view: &View,
    ) -> Step<(Store, usize)> {
        let target = self.target(pointer.space, pointer.address, view);
        let at = pointer.address.wrapping_sub(target.origin);
        if at.saturating_add(len as u64) > target.len as u64
            || !pointer.address.is_multiple_of(pointer.align as u64)
            || target.store == Store::Nothing
        {
            return Err(self.refusal(noun, pointer, len, view));
        }
        Ok((target.store, at as usize))
    }

    /// The bytes from there to the end of the memory that it aims at.
    pub(super) fn room(&self, pointer: Pointer, view: &View) -> usize {
        let target = self.target(pointer.space, pointer.address, view);
        (target.len as u64).saturating_sub(pointer.address.wrapping_sub(target.origin)) as usize
    }

    pub(in crate::run) fn read_bytes(&self, from: Pointer, to: &mut [u8], view: &mut View) -> Step {
        let (store, at) = self.locate("a read", from, to.len(), view)?;
        self.show(TouchKind::Read, from.lane, (store, at), to, view);
        let range = at..at + to.len();
        match (store, view) {
            (Store::Shared(rank), _) => to.copy_from_slice(&self.cluster.shared(rank)[range]),
            (Store::Stack | Store::Allocas, _) => {
                let stack = if store == Store::Stack { &self.stack } else { &self.allocas.stack };
                range
                    .zip(to.as_chunks_mut::<1>().0)
                    .for_each(|(at, to)| stack.read(from.lane, at, to));
            }
            (Store::Region(index), View::Ahead { regions, journal, .. })
                if regions[index].is_writable() =>
            {
                if journal.tracks_next_read(index) {
                    journal.read(index, regions[index].bytes(), at, to);
                    return journal.check_size();
                }
                to.copy_from_slice(&regions[index].bytes()[range.clone()]);
                journal.note_untracked_read(index, range);
            }
            (Store::Region(index), view) => {
                to.copy_from_slice(&view.regions()[index].bytes()[range])
            }
            (Store::Nothing, _) => unreachable!("nothing is located there"),
        }
        Ok(())
    }

    /// Writes to shared or global memory, or with a reduction combines the two element by element.
    pub(in crate::run) fn write_bytes(
        &mut self,
        to: Pointer,
        from: &[u8],
        reduction: Option<Reduction>,
        view: &mut View,
    ) -> Step {
        let (store, at) = self.locate("a write", to, from.len(), view)?;
        let kind = if reduction.is_some() { TouchKind::Reduce } else { TouchKind::Write };
        self.show(kind, to.lane, (store, at), from, view);
        let write = |memory: &mut [u8]| match reduction {
            None => memory[at..][..from.len()].copy_from_slice(from),
            Some(Reduction { atomic, rules }) => {
                let size = atomic.ty().bytes();
                for (to, from) in memory[at..].chunks_exact_mut(size).zip(from.chunks_exact(size)) {
                    update(to, |old| atomic.apply(rules, old, [little_endian(from), 0]));
                }
            }
        };
        match (store, &mut *view) {
            (Store::Shared(rank), _) => write(self.cluster.shared_mut(rank)),
            (Store::Region(index), View::InTurn(regions, _)) if regions[index].is_writable() => {
                write(regions.all_mut()[index].bytes_mut());
            }
            (Store::Region(index), View::Ahead { regions, journal, .. })
                if regions[index].is_writable() =>
            {
                match reduction {
                    None => journal.write(index, regions[index].bytes(), at, from),
                    Some(Reduction { atomic, rules }) if at.is_multiple_of(atomic.ty().bytes()) => {
                        let size = atomic.ty().bytes();
                        for (at, from) in (at..).step_by(size).zip(from.chunks_exact(size)) {
                            journal.reduce(index, at, (atomic, rules), little_endian(from));
                        }
                    }
                    Some(_) => view.require_turn()?,
                }
                view.check_journal()?;
            }
            _ => return Err(self.refusal("a write", to, from.len(), view)),
        }
        self.cluster.note_write(matches!(store, Store::Region(_)));
        Ok(())
    }
}
