//! What blocks that run ahead of their turn have read from global memory, and mean to write.

mod commit;
mod page;

use std::ops::Range;

pub(super) use commit::commit;
use page::{Key, PAGE_BYTES, Page, Reduction, strided_words};
use ptxmath::atomic::{Atomic, Space};
use rustc_hash::FxHashMap;

use super::{Step, Stop};

/// The lowest and the highest of some offsets.
#[derive(Clone, Copy)]
struct Span {
    start: usize,
    end: usize,
}

impl Span {
    const EMPTY: Self = Self { start: usize::MAX, end: 0 };

    #[inline]
    fn include(&mut self, start: usize, end: usize) {
        (self.start, self.end) = (self.start.min(start), self.end.max(end));
    }

    fn is_empty(self) -> bool {
        self.start >= self.end
    }

    fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }
}

/// Most reads are of inputs that nothing writes, and tracking them byte by byte would cost more
/// than making them. So until a region is written, only a span is kept of its later reads.
#[derive(Clone, Copy)]
#[repr(align(128))]
struct RegionUse {
    tracked_reads_left: u32,
    untracked: Span,
    tracked: Span,
    written: Span,
}

/// It and its `uses` change at every access, so they share no cache line with another thread's.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Journal {
    uses: Vec<RegionUse>,
    pages: Vec<Page>,
    places: FxHashMap<Key, usize>,
    latest: usize,
    /// The keys and places of `pages`, in order, once the journal is closed.
    sorted: Vec<(Key, usize)>,
    /// Only `used_slots` are in use. The rest are kept so that they need not be made again.
    slots: Vec<[u8; PAGE_BYTES]>,
    used_slots: usize,
    reductions: usize,
    max_bytes: usize,
}

/// The parts of some bytes of a region, page by page: its key, and their place in it and in them.
#[inline]
fn pieces(
    region: usize,
    start: usize,
    len: usize,
) -> impl Iterator<Item = (Key, Range<usize>, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let (first, at) = (done, (start + done) % PAGE_BYTES);
        done = len.min(done + PAGE_BYTES - at);
        (first < len).then(|| (Key::new(region, start + first), at..at + done - first, first..done))
    })
}

/// The place in its page of the first of so many elements, and how many of them lie in that page.
#[inline]
fn in_page(at: usize, stride: usize, elements: usize) -> (usize, usize) {
    let first = at % PAGE_BYTES;
    let all_fit = first + (elements - 1) * stride < PAGE_BYTES;
    (first, if all_fit { elements } else { (PAGE_BYTES - first).div_ceil(stride) })
}

impl Journal {
    /// Takes, for each region, how many reading steps to track although it is not written.
    pub(super) fn open(&mut self, tracked_reads: impl Iterator<Item = u32>, max_bytes: usize) {
        let [untracked, tracked, written] = [Span::EMPTY; 3];
        let unused =
            |tracked_reads_left| RegionUse { tracked_reads_left, untracked, tracked, written };
        self.uses.clear();
        self.uses.extend(tracked_reads.map(unused));
        self.pages.clear();
        self.places.clear();
        (self.used_slots, self.reductions, self.max_bytes) = (0, 0, max_bytes);
    }

    pub(super) fn close(&mut self) {
        self.sorted.clear();
        self.sorted.extend(self.pages.iter().map(|page| page.key).zip(0..));
        self.sorted.sort_unstable();
    }

    pub(super) fn wrote(&self, region: usize) -> bool {
        !self.uses[region].written.is_empty()
    }

    /// The host memory that it holds on to between uses.
    pub(super) fn capacity(&self) -> usize {
        self.slots.capacity() * PAGE_BYTES + self.pages.capacity() * size_of::<Page>()
    }

    #[inline]
    pub(super) fn check_size(&self) -> Step {
        let bytes = self.used_slots * PAGE_BYTES
            + size_of_val(&*self.pages)
            + self.reductions * size_of::<Reduction>();
        if bytes > self.max_bytes { Err(Box::new(Stop::OutOfTurn)) } else { Ok(()) }
    }

    /// Whether a step must go through `read`, as opposed to `note_untracked_read`.
    #[inline]
    pub(super) fn tracks_next_read(&mut self, region: usize) -> bool {
        let RegionUse { tracked_reads_left: left, written, .. } = &mut self.uses[region];
        let tracks = *left > 0 || !written.is_empty();
        *left = left.saturating_sub(1);
        tracks
    }

    #[inline]
    pub(super) fn note_untracked_read(&mut self, region: usize, span: Range<usize>) {
        self.uses[region].untracked.include(span.start, span.end);
    }

    /// Reads `memory`, which is the region, as the journal's own writes have left it.
    #[inline]
    pub(super) fn read(&mut self, region: usize, memory: &[u8], at: usize, to: &mut [u8]) {
        self.uses[region].tracked.include(at, at + to.len());
        to.copy_from_slice(&memory[at..at + to.len()]);
        for (key, range, part) in pieces(region, at, to.len()) {
            let place = self.page_for(key, range.clone(), memory);
            let page = &mut self.pages[place];
            page.note_read(range.clone());
            if let Some(slot) = page.slot {
                page.written.each_run(range.clone(), |run| {
                    let to = &mut to[part.start + run.start - range.start..][..run.len()];
                    to.copy_from_slice(&self.slots[slot][run]);
                });
            }
        }
    }

    #[inline]
    pub(super) fn write(&mut self, region: usize, memory: &[u8], at: usize, bytes: &[u8]) {
        self.uses[region].written.include(at, at + bytes.len());
        for (key, range, part) in pieces(region, at, bytes.len()) {
            let place = self.page_for(key, range.clone(), memory);
            let slot = self.slot(place);
            self.slots[slot][range.clone()].copy_from_slice(&bytes[part]);
            self.pages[place].written.insert(range);
        }
    }

    /// As `read`, for elements that lie `stride` bytes apart. Each page is looked up once.
    #[inline]
    pub(super) fn read_elements<const N: usize>(
        &mut self,
        region: usize,
        memory: &[u8],
        mut at: usize,
        stride: usize,
        mut to: &mut [[u8; N]],
    ) {
        if stride == N && to.len() > 1 || !at.is_multiple_of(N) {
            let whole = if stride == N { to.len() } else { 1 };
            let parts = to.chunks_mut(whole).zip((at..).step_by(stride));
            return parts.for_each(|(to, at)| self.read(region, memory, at, to.as_flattened_mut()));
        }
        self.uses[region].tracked.include(at, at + (to.len() - 1) * stride + N);
        while !to.is_empty() {
            let (first, count) = in_page(at, stride, to.len());
            let range = first..first + (count - 1) * stride + N;
            let place = self.page_for(Key::new(region, at), range.clone(), memory);
            let (page, to) = (&mut self.pages[place], to.split_off_mut(..count).expect("no more"));
            let from = &memory[at..at + range.len()];
            for (k, to) in to.iter_mut().enumerate() {
                to.copy_from_slice(&from[k * stride..][..N]);
            }
            if let Some(slot) = page.slot.filter(|_| page.written.touches(range)) {
                for (to, start) in to.iter_mut().zip((first..).step_by(stride)) {
                    page.written.each_run(start..start + N, |run| {
                        to[run.start - start..][..run.len()]
                            .copy_from_slice(&self.slots[slot][run]);
                    });
                }
            }
            strided_words::<N>(first, stride, count, |word, bits| page.note_read_bits(word, bits));
            at += count * stride;
        }
    }

    /// As `write`, for elements that lie `stride` bytes apart.
    #[inline]
    pub(super) fn write_elements<const N: usize>(
        &mut self,
        region: usize,
        memory: &[u8],
        mut at: usize,
        stride: usize,
        mut from: &[[u8; N]],
    ) {
        if stride == N && from.len() > 1 || !at.is_multiple_of(N) {
            let whole = if stride == N { from.len() } else { 1 };
            let parts = from.chunks(whole).zip((at..).step_by(stride));
            return parts
                .for_each(|(from, at)| self.write(region, memory, at, from.as_flattened()));
        }
        self.uses[region].written.include(at, at + (from.len() - 1) * stride + N);
        while !from.is_empty() {
            let (first, count) = in_page(at, stride, from.len());
            let range = first..first + (count - 1) * stride + N;
            let place = self.page_for(Key::new(region, at), range, memory);
            let slot = self.slot(place);
            let (to, written) = (&mut self.slots[slot], &mut self.pages[place].written);
            for (k, from) in from.split_off(..count).expect("no more").iter().enumerate() {
                to[first + k * stride..][..N].copy_from_slice(from);
            }
            strided_words::<N>(first, stride, count, |word, bits| written.insert_bits(word, bits));
            at += count * stride;
        }
    }

    /// Puts off an atomic, so that it does not count as a read. `at` is a multiple of its size.
    #[inline]
    pub(super) fn reduce(
        &mut self,
        region: usize,
        at: usize,
        (atomic, rules): (Atomic, Space),
        operand: u64,
    ) {
        self.uses[region].written.include(at, at + atomic.ty().bytes());
        let reduction = Reduction { at: (at % PAGE_BYTES) as u16, atomic, rules, operand };
        let place = self.page(Key::new(region, at));
        self.pages[place].reduced.insert(reduction.place());
        self.pages[place].reductions.push(reduction);
        self.reductions += 1;
    }

    #[inline]
    fn page(&mut self, key: Key) -> usize {
        if self.pages.get(self.latest).is_none_or(|page| page.key != key) {
            self.latest = *self.places.entry(key).or_insert_with(|| {
                self.pages.push(Page::new(key));
                self.pages.len() - 1
            });
        }
        self.latest
    }

    /// A page in which no reduction of these bytes is pending.
    #[inline]
    fn page_for(&mut self, key: Key, range: Range<usize>, memory: &[u8]) -> usize {
        let place = self.page(key);
        let page = &self.pages[place];
        if !page.reductions.is_empty() && page.reduced.touches(range) {
            self.make_reductions(place, memory);
        }
        place
    }

    #[cold]
    fn make_reductions(&mut self, place: usize, memory: &[u8]) {
        let (slot, page) = (self.slot(place), &mut self.pages[place]);
        let (key, reductions) = (page.key, std::mem::take(&mut page.reductions));
        page.reduced = Default::default();
        self.reductions -= reductions.len();
        for reduction in reductions {
            let (range, mut old) = (reduction.place(), [0; 8]);
            let old = &mut old[..range.len()];
            self.read(key.region(), memory, key.offset() + range.start, old);
            self.write(key.region(), memory, key.offset() + range.start, old);
            reduction.apply(&mut self.slots[slot]);
        }
    }

    #[inline]
    fn slot(&mut self, place: usize) -> usize {
        *self.pages[place].slot.get_or_insert_with(|| {
            if self.used_slots == self.slots.len() {
                self.slots.push([0; PAGE_BYTES]);
            }
            self.used_slots += 1;
            self.used_slots - 1
        })
    }

    /// Of a closed journal.
    fn pages_in(&self, keys: &Range<Key>) -> impl Iterator<Item = &Page> {
        let [first, end] = [keys.start, keys.end]
            .map(|bound| self.sorted.partition_point(|&(key, _)| key < bound));
        self.sorted[first..end].iter().map(|&(_, place)| &self.pages[place])
    }
}
