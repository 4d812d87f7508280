//! The taints of shared and local memory.

use rustc_hash::FxHashMap;

use super::{Cause, Taint, low_bits};
use crate::run::{Probe, WARP, ones};
use crate::sanitize::history::Stamp;
use crate::sanitize::location::Home;
use crate::sanitize::{Location, Sanitizer};

#[derive(Default)]
pub(in crate::sanitize) struct Bytes {
    /// The tainted bits.
    pub(super) words: Vec<u32>,
    /// For the words that got theirs from a store. The others were never written.
    pub(super) causes: FxHashMap<usize, Cause>,
}

/// Where an aligned access starts.
#[derive(Clone, Copy)]
pub(in crate::sanitize) struct Place {
    pub(super) word: usize,
    /// To its next word. Local memory has those of all the threads in between.
    pub(super) stride: usize,
    pub(super) shift: usize,
}

impl Place {
    /// Each word of an access, with the bits that it takes of that.
    #[inline]
    fn words(self, size: usize) -> impl Iterator<Item = (usize, u32)> {
        let bits = (low_bits(size.min(4)) as u32) << self.shift;
        (0..size.div_ceil(4)).map(move |index| (self.word + index * self.stride, bits))
    }

    #[inline]
    fn in_shared(offset: usize) -> Self {
        Self { word: offset / 4, stride: 1, shift: offset % 4 * 8 }
    }
}

impl Bytes {
    pub(in crate::sanitize) fn reset(&mut self, words: usize) {
        self.words.clear();
        self.words.resize(words, u32::MAX);
        self.causes.clear();
    }

    pub(in crate::sanitize) fn bytes(&self) -> usize {
        size_of_val(&self.words[..]) + self.causes.capacity() * size_of::<(usize, Cause)>()
    }

    #[inline]
    fn is_trusted(&self, place: Place, size: usize) -> bool {
        place.words(size).fold(0, |any, (word, bits)| any | self.words[word] & bits) == 0
    }

    /// For a stretch of shared memory in whole words.
    pub(in crate::sanitize) fn trust(&mut self, offset: usize, len: usize) {
        self.words[offset / 4..(offset + len).div_ceil(4)].fill(0);
    }

    /// The tainted bits of up to 8 bytes, and their cause if they have been written.
    pub(super) fn read(&self, place: Place, size: usize) -> (u64, Option<Cause>) {
        let (mut all, mut cause) = (0, None);
        for (index, (word, bits)) in place.words(size).enumerate() {
            let tainted = self.words[word] & bits;
            all |= u64::from(tainted >> place.shift) << (32 * index);
            cause = cause.or_else(|| self.causes.get(&word).copied().filter(|_| tainted != 0));
        }
        (all, cause)
    }

    pub(in crate::sanitize) fn write(&mut self, place: Place, size: usize, taint: Taint) {
        for (index, (word, bits)) in place.words(size).enumerate() {
            let tainted = ((taint.bits >> (32 * index)) as u32) << place.shift & bits;
            self.words[word] = self.words[word] & !bits | tainted;
            if tainted != 0 {
                self.causes.insert(word, taint.cause);
            }
        }
    }
}

impl Sanitizer {
    /// `None` in global memory, which is all trusted.
    #[inline]
    pub(in crate::sanitize) fn bytes_at(
        &mut self,
        thread: usize,
        at: Location,
    ) -> Option<(&mut Bytes, Place)> {
        let locals = &mut self.block.locals;
        let own = Place {
            word: at.offset() / 4 * self.lanes + thread,
            stride: self.lanes,
            shift: at.offset() % 4 * 8,
        };
        match (at.rank(), at.home()) {
            (Some(rank), _) => {
                Some((&mut self.cluster.shared[rank], Place::in_shared(at.offset())))
            }
            (_, Home::Stack) => Some((&mut locals.stack, own)),
            (_, Home::Allocas) => Some((&mut locals.allocas, own)),
            _ => None,
        }
    }

    #[inline]
    pub(in crate::sanitize) fn is_trusted(
        &mut self,
        thread: usize,
        at: Location,
        size: usize,
    ) -> bool {
        self.bytes_at(thread, at).is_none_or(|(bytes, place)| bytes.is_trusted(place, size))
    }

    /// The located accesses that have a tainted bit.
    pub(in crate::sanitize) fn untrusted_reads(&mut self, size: usize) -> Vec<(usize, Location)> {
        let mut found = Vec::new();
        for (warp, word) in self.located.words(&self.located.shared) {
            for lane in ones(word) {
                let at = self.located.of_warp(warp)[lane];
                let bytes = &self.cluster.shared[at.rank().unwrap_or(0)];
                if !bytes.is_trusted(Place::in_shared(at.offset()), size) {
                    found.push((warp * WARP + lane, at));
                }
            }
        }
        if !self.located.local.is_empty() {
            for thread in { self.located.local }.lanes() {
                let at = self.located.of(thread);
                found.extend((!self.is_trusted(thread, at, size)).then_some((thread, at)));
            }
        }
        found
    }

    /// Clears the taints of the located accesses.
    pub(in crate::sanitize) fn trust_writes(&mut self, size: usize) {
        let clear = |bytes: &mut Bytes, place: Place| {
            place.words(size).for_each(|(word, bits)| bytes.words[word] &= !bits);
        };
        for (warp, word) in self.located.words(&self.located.shared) {
            for at in ones(word).map(|lane| self.located.of_warp(warp)[lane]) {
                clear(
                    &mut self.cluster.shared[at.rank().unwrap_or(0)],
                    Place::in_shared(at.offset()),
                );
            }
        }
        if !self.located.local.is_empty() {
            for thread in { self.located.local }.lanes() {
                let (bytes, place) = self.bytes_at(thread, self.located.of(thread)).expect("local");
                clear(bytes, place);
            }
        }
    }

    /// The taint that a read of up to 8 bytes gives.
    pub(in crate::sanitize) fn read_taint(
        &mut self,
        probe: &Probe,
        read: Stamp,
        at: Location,
        size: usize,
    ) -> Option<Taint> {
        let (bytes, place) = self.bytes_at(read.thread(), at)?;
        let (bits, cause) = Some(bytes.read(place, size)).filter(|found| found.0 != 0)?;
        let never_written = || {
            let mut at = at.add(bits.trailing_zeros() as usize / 8);
            let mut frames = probe.callers.iter().chain([&probe.site]);
            if let Home::Stack = at.home()
                && let Some(owner) = frames.rfind(|site| site.base as usize <= at.offset())
            {
                at = Location::in_frame(owner.routine, at.offset() as u32 - owner.base);
            }
            Cause { read, write: Stamp::default(), at }
        };
        Some(Taint { bits, cause: cause.unwrap_or_else(never_written) })
    }
}
