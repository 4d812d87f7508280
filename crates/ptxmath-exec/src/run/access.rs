//! Loads, stores and atomics. Every byte goes through a bounds-checked slice.

use super::frame::Frame;
use super::globals::View;
use super::lanes::{Lanes, with_width};
use super::mask::Active;
use super::runs::Runs;
use super::stack::Stack;
use super::{Job, Step, Stop, fault, vectorised};
use crate::FaultKind;
use crate::address::Window;
use crate::ir::{Access, Op, Space, Update, Width};

/// The memory that a block has to itself, and room for the step at hand.
pub(super) struct Spaces<'a> {
    parameters: &'a [u8],
    pub(super) shared: Vec<u8>,
    pub(super) stack: Stack,
    /// What the running threads may reach of local memory.
    pub(super) local_bytes: u32,
    addresses: Vec<u64>,
    /// The vectors of a step, thread after thread.
    vectors: Lanes,
}

/// Evaluates `$body` with `$N` as a constant, so that each thread's copy is a single move.
macro_rules! with_size {
    ($size:expr, $N:ident => $body:expr) => {
        match $size {
            1 => {
                const $N: usize = 1;
                $body
            }
            2 => {
                const $N: usize = 2;
                $body
            }
            4 => {
                const $N: usize = 4;
                $body
            }
            8 => {
                const $N: usize = 8;
                $body
            }
            16 => {
                const $N: usize = 16;
                $body
            }
            _ => {
                const $N: usize = 32;
                $body
            }
        }
    };
}

impl<'a> Spaces<'a> {
    pub(super) fn new(job: &'a Job, lanes: usize) -> Self {
        let shared_bytes = job.program.data.shared_bytes + u64::from(job.launch.shared_bytes);
        let mut stack = Stack::new(lanes);
        stack.reach(job.program.entry().frame_bytes);
        Self {
            parameters: &job.parameters,
            shared: vec![0; shared_bytes as usize],
            stack,
            local_bytes: 0,
            addresses: vec![0; lanes],
            vectors: Lanes::new(Width::B64, 4 * lanes, 0),
        }
    }

    fn compute_addresses(&mut self, access: &Access, base: &Lanes, active: &Active) {
        let (addresses, offset) = (self.addresses[active.lanes()].iter_mut(), access.offset);
        vectorised(
            #[inline(always)]
            || {
                if base.width == Width::B64 {
                    for (to, base) in addresses.zip(&base.values::<u64>()[active.lanes()]) {
                        *to = base.wrapping_add_signed(offset);
                    }
                } else {
                    for (to, base) in addresses.zip(&base.values::<u32>()[active.lanes()]) {
                        *to = base.wrapping_add(offset as u32).into();
                    }
                }
            },
        );
    }

    /// The window that a thread aims at, and the address that the access would give its start.
    fn window(&self, access: &Access, lane: usize) -> (Window, u64) {
        match (access.space.window(), Window::nearest(self.addresses[lane])) {
            (Some(window), _) => (window, 0),
            (None, window @ Window::Global(_)) => (window, window.start()),
            (None, window) if access.space == Space::Generic => (window, window.start()),
            _ => (Window::Unmapped, 0),
        }
    }

    /// Any window but local memory, which is not one slice.
    fn readable<'s>(&'s self, window: Window, view: &'s View) -> Option<&'s [u8]> {
        match window {
            Window::Shared => Some(&self.shared),
            Window::Param => Some(self.parameters),
            Window::Const => Some(&view.globals().constants),
            Window::Global(allocation) => view.globals().bytes(allocation),
            Window::Local | Window::Code | Window::Unmapped => None,
        }
    }

    pub(super) fn load(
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
                let value = little_endian(element);
                frame.write(reg, active, |_, to| to.fill_with(active.lanes(), |_| value));
            }
            return Ok(());
        }
        self.compute_addresses(access, &frame[op.operands[0]], active);
        if let [reg] = op.results[..] {
            return frame.write(reg, active, |_, to| {
                with_size!(size, N => self.gather::<N>(access, to.values_mut(), active, view))
            });
        }
        let mut vectors = std::mem::replace(&mut self.vectors, Lanes::new(Width::B8, 0, 0));
        let outcome =
            with_size!(size, N => self.gather::<N>(access, vectors.values_mut(), active, view));
        for (first, &reg) in op.results.iter().enumerate() {
            frame.scatter(reg, active, &vectors, first, op.results.len());
        }
        self.vectors = vectors;
        outcome
    }

    /// The bytes at a fixed, valid address outside global memory, which every thread reads alike.
    fn broadcast<'s>(
        &'s self,
        access: &Access,
        base: Option<u64>,
        size: usize,
        view: &'s View,
    ) -> Option<&'s [u8]> {
        let offset = usize::try_from(base?.wrapping_add_signed(access.offset)).ok()?;
        self.readable(access.space.window()?, view)?
            .get(offset..)?
            .get(..size)
            .filter(|_| offset % size == 0)
    }

    fn gather<const N: usize>(
        &self,
        access: &Access,
        to: &mut [[u8; N]],
        active: &Active,
        view: &mut View,
    ) -> Step {
        let mut runs = Runs::<N>::new(&self.addresses, active);
        while let Some(lane) = runs.first_left() {
            let (window, origin) = self.window(access, lane);
            let span = if window == Window::Local {
                runs.each_lane(origin, self.local_bytes as usize, |lane, at| {
                    self.stack.read(lane, at, &mut to[lane])
                })
            } else {
                let from = self.readable(window, view).unwrap_or_default();
                let elements = from.as_chunks::<N>().0;
                runs.each(origin, from.len(), |lane, at, count| match count {
                    1 => to[lane] = elements[at / N],
                    _ => to[lane..][..count].copy_from_slice(&elements[at / N..][..count]),
                })
            };
            if runs.first_left() == Some(lane) {
                return self.refuse("a read", access, lane, N, view);
            }
            if let (Window::Global(allocation), View::Ahead(globals, journal)) =
                (window, &mut *view)
                && globals.is_writable(allocation)
            {
                // It may be waiting for an earlier block, whose write it would never see.
                if access.polls {
                    return Err(Box::new(Stop::OutOfTurn));
                }
                journal.note_reads(span)?;
            }
        }
        Ok(())
    }

    pub(super) fn store(
        &mut self,
        access: &Access,
        op: &Op,
        frame: &Frame,
        active: &Active,
        view: &mut View,
    ) -> Step {
        let (count, size) = (op.operands.len() - 1, access.ty.bytes() * (op.operands.len() - 1));
        self.compute_addresses(access, &frame[op.operands[0]], active);
        if let [_, reg] = op.operands[..] {
            return with_size!(size, N => self.scatter::<N>(access, frame[reg].values(), active, view));
        }
        let mut vectors = std::mem::replace(&mut self.vectors, Lanes::new(Width::B8, 0, 0));
        for (first, &reg) in op.operands[1..].iter().enumerate() {
            with_width!(frame[reg].width, T => {
                let to = vectors.values_mut::<T>()[active.lanes().start * count..].chunks_exact_mut(count);
                to.zip(&frame[reg].values::<T>()[active.lanes()]).for_each(|(to, &value)| to[first] = value);
            });
        }
        let outcome =
            with_size!(size, N => self.scatter::<N>(access, vectors.values(), active, view));
        self.vectors = vectors;
        outcome
    }

    fn scatter<const N: usize>(
        &mut self,
        access: &Access,
        from: &[[u8; N]],
        active: &Active,
        view: &mut View,
    ) -> Step {
        let mut runs = Runs::<N>::new(&self.addresses, active);
        while let Some(lane) = runs.first_left() {
            let (window, origin) = self.window(access, lane);
            let mut copy_to = |bytes: &mut [u8]| {
                let (len, elements) = (bytes.len(), bytes.as_chunks_mut::<N>().0);
                runs.each(origin, len, |lane, at, count| match count {
                    1 => elements[at / N] = from[lane],
                    _ => elements[at / N..][..count].copy_from_slice(&from[lane..][..count]),
                });
            };
            match (window, &mut *view) {
                (Window::Shared, _) => copy_to(&mut self.shared),
                (Window::Global(allocation), View::InTurn(globals)) => {
                    copy_to(globals.bytes_mut(allocation).unwrap_or_default());
                }
                (Window::Global(allocation), View::Ahead(globals, journal))
                    if globals.is_writable(allocation) =>
                {
                    let len = globals.bytes(allocation).map_or(0, <[u8]>::len);
                    let span = runs.each(origin, len, |lane, at, count| {
                        journal.store(origin + at as u64, from[lane..][..count].as_flattened());
                    });
                    journal.note_writes(span)?;
                }
                (Window::Local, _) => {
                    let stack = &mut self.stack;
                    runs.each_lane(origin, self.local_bytes as usize, |lane, at| {
                        stack.write(lane, at, &from[lane])
                    });
                }
                _ => {}
            }
            if runs.first_left() == Some(lane) {
                return self.refuse("a write", access, lane, N, view);
            }
        }
        Ok(())
    }

    /// Thread by thread, in order.
    pub(super) fn atomic(
        &mut self,
        access: &Access,
        update: &Update,
        op: &Op,
        frame: &mut Frame,
        active: &Active,
        view: &mut View,
    ) -> Step {
        self.compute_addresses(access, &frame[op.operands[0]], active);
        let (width, size) = (Width::of(access.ty), access.ty.bytes());
        let can_wait = op.results.is_empty() && op.operands.len() == 2;
        for lane in active.mask.lanes() {
            let (window, origin) = self.window(access, lane);
            let address = self.addresses[lane];
            let at = usize::try_from(address.wrapping_sub(origin)).unwrap_or(usize::MAX);
            let place = at..at.saturating_add(size);
            let operands =
                [1, op.operands.len() - 1].map(|index| frame[op.operands[index]].get(lane));
            let memory = match (window, &mut *view) {
                _ if at % size != 0 => None,
                (Window::Shared, _) => Some(&mut self.shared[..]),
                (Window::Global(allocation), View::InTurn(globals)) => {
                    globals.bytes_mut(allocation)
                }
                (Window::Global(allocation), View::Ahead(globals, journal)) => {
                    let exists =
                        globals.bytes(allocation).and_then(|bytes| bytes.get(place)).is_some();
                    if !(can_wait && exists && globals.is_writable(allocation)) {
                        return Err(Box::new(Stop::OutOfTurn));
                    }
                    journal.reduce(address, update, &operands[0].to_le_bytes()[..size]);
                    journal.note_writes(address..address + size as u64)?;
                    continue;
                }
                _ => None,
            };
            let Some(bytes) = memory.and_then(|bytes| bytes.get_mut(place)) else {
                return self.refuse("an atomic", access, lane, size, view);
            };
            self.vectors.values_mut()[lane] =
                apply_update(update, width, window != Window::Shared, bytes, operands);
        }
        if let [reg] = op.results[..] {
            frame.write(reg, active, |_, to| {
                to.fill_with(active.lanes(), |lane| self.vectors.get(lane))
            });
        }
        Ok(())
    }

    /// Says why a thread's access failed.
    #[cold]
    fn refuse(&self, noun: &str, access: &Access, lane: usize, size: usize, view: &View) -> Step {
        let (address, (window, origin)) = (self.addresses[lane], self.window(access, lane));
        let (name, len) = match (window, self.readable(window, view).map(<[u8]>::len)) {
            (Window::Local, _) => ("local memory".to_owned(), self.local_bytes as usize),
            (Window::Shared, Some(len)) => ("shared memory".to_owned(), len),
            (Window::Const, Some(len)) => ("constant memory".to_owned(), len),
            (Window::Param, Some(len)) => ("the parameters".to_owned(), len),
            (Window::Global(allocation), Some(len)) => (view.globals().name(allocation), len),
            _ => {
                let text = format!("{noun} of {size} bytes at {address:#x}, which is in no buffer");
                return fault(lane, FaultKind::OutOfBounds(text));
            }
        };
        let offset = address.wrapping_sub(origin) as i64;
        let text = format!("{noun} of {size} bytes at offset {offset} of {name}, which has {len}");
        let kind = match offset {
            _ if !(0..=len as i64 - size as i64).contains(&offset) => FaultKind::OutOfBounds,
            _ if offset % size as i64 != 0 => FaultKind::Misaligned,
            _ => FaultKind::NotWritable,
        };
        fault(lane, kind(text))
    }
}

#[inline]
fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// Updates `memory`, and gives its old value.
pub(super) fn apply_update(
    update: &Update,
    width: Width,
    is_global: bool,
    memory: &mut [u8],
    [b, c]: [u64; 2],
) -> u64 {
    let old = little_endian(memory);
    let new = match update {
        Update::Exchange => b,
        Update::CompareAndSwap if old == b => c,
        Update::CompareAndSwap => old,
        Update::Increment if old >= b => 0,
        Update::Increment => old + 1,
        Update::Decrement if old == 0 || old > b => b,
        Update::Decrement => old - 1,
        Update::Integer(combine) => combine.apply(width, old, b),
        Update::Float { global, shared } => {
            let operation = if is_global { global } else { shared };
            operation.evaluator.eval(&[old, b]).expect("both have its width")[0]
        }
    };
    memory.copy_from_slice(&new.to_le_bytes()[..memory.len()]);
    old
}
