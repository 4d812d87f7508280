//! A cell for each few bytes that a launch has touched, with the accesses that still count.
//!
//! Cells come in pages. A page's cells are as wide as its narrowest access, up to 16 bytes.

use rustc_hash::FxHashMap;

use super::sets::{Lists, Set};
use crate::memory::Regions;
use crate::run::ones;
use crate::sanitize::{Located, Location};

pub(in crate::sanitize) const PAGE_BYTES: usize = 512;
const WIDEST_CELL: usize = 16;
const RECENT_PAGES: usize = 256;
/// Its entries in the table and the list of pages, which both grow by doubling.
const PAGE_OVERHEAD: usize = 2 * (size_of::<Page>() + size_of::<(Location, usize)>());

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Cell {
    pub(super) writes: Set,
    pub(super) reads: Set,
}

struct Page {
    start: Location,
    /// A cell has `1 << shift` bytes.
    shift: u32,
    cells: Box<[Cell]>,
    /// Global memory as it was before the launch, once that has written to it.
    original: Option<Box<[u8]>>,
}

/// Those of one page, with the lists that they name.
pub(super) struct Cells<'s> {
    pub(super) cells: &'s mut [Cell],
    pub(super) shift: u32,
    pub(super) lists: &'s mut Lists,
}

#[derive(Default)]
pub(in crate::sanitize) struct Shadow {
    pages: Vec<Page>,
    places: FxHashMap<Location, usize>,
    /// Guesses at a page's place, by the low bits of its number.
    recent: Vec<usize>,
    pub(super) lists: Lists,
    page_bytes: usize,
}

impl Shadow {
    #[inline]
    fn place(&mut self, at: Location, shift: u32) -> usize {
        let (start, slot) = (at.round_down(PAGE_BYTES), at.offset() / PAGE_BYTES % RECENT_PAGES);
        match self.recent.get(slot) {
            Some(&place) if self.pages[place].start == start => place,
            _ => self.find(start, slot, shift),
        }
    }

    fn find(&mut self, start: Location, slot: usize, shift: u32) -> usize {
        let place = *self.places.entry(start).or_insert_with(|| {
            let cells = vec![Cell::default(); PAGE_BYTES >> shift].into_boxed_slice();
            self.page_bytes += PAGE_OVERHEAD + size_of_val(&cells[..]);
            self.pages.push(Page { start, shift, cells, original: None });
            self.pages.len() - 1
        });
        self.recent.resize(RECENT_PAGES, 0);
        self.recent[slot] = place;
        place
    }

    /// The page that holds `at`. `grain` is a multiple of the width of its cells.
    #[inline]
    pub(super) fn page(&mut self, at: Location, grain: usize) -> Cells<'_> {
        let shift = (grain | WIDEST_CELL).trailing_zeros();
        let place = self.place(at, shift);
        if self.pages[place].shift > shift {
            self.split(place, shift);
        }
        let page = &mut self.pages[place];
        Cells { cells: &mut page.cells, shift: page.shift, lists: &mut self.lists }
    }

    #[cold]
    fn split(&mut self, place: usize, shift: u32) {
        let page = &mut self.pages[place];
        let parts = 1 << (page.shift - shift);
        let mut cells = Vec::with_capacity(PAGE_BYTES >> shift);
        for &cell in &page.cells {
            cells.push(cell);
            cells.extend((1..parts).map(|_| Cell {
                writes: self.lists.duplicate(cell.writes),
                reads: self.lists.duplicate(cell.reads),
            }));
        }
        self.page_bytes += size_of_val(&cells[..]) - size_of_val(&page.cells[..]);
        (page.cells, page.shift) = (cells.into(), shift);
    }

    /// Keeps a copy of global memory that is about to be written.
    #[inline]
    pub(in crate::sanitize) fn preserve(&mut self, at: Location, len: usize, regions: &Regions) {
        let Some(region) = at.region() else { return };
        let shift = (at.offset() | len | WIDEST_CELL).trailing_zeros();
        for page in at.offset() / PAGE_BYTES..(at.offset() + len).div_ceil(PAGE_BYTES) {
            let place = self.place(Location::global(region, page * PAGE_BYTES), shift);
            self.pages[place].original.get_or_insert_with(|| {
                let bytes = &regions[region].bytes()[page * PAGE_BYTES..];
                self.page_bytes += PAGE_BYTES;
                bytes[..bytes.len().min(PAGE_BYTES)].into()
            });
        }
    }

    pub(in crate::sanitize) fn preserve_each(
        &mut self,
        to: &Located,
        size: usize,
        regions: &Regions,
    ) {
        let mut latest = Location::default();
        for (warp, word) in to.words(&to.global) {
            for at in ones(word).map(|lane| to.of_warp(warp)[lane]) {
                if at.round_down(PAGE_BYTES) != latest {
                    latest = at.round_down(PAGE_BYTES);
                    self.preserve(at, size, regions);
                }
            }
        }
    }

    /// Undoes the launch's writes.
    pub(in crate::sanitize) fn restore(&self, regions: &mut Regions) {
        for Page { start, original, .. } in &self.pages {
            if let (Some(region), Some(original)) = (start.region(), original) {
                let bytes = &mut regions.all_mut()[region].bytes_mut()[start.offset()..];
                bytes[..original.len()].copy_from_slice(original);
            }
        }
    }

    /// Drops the accesses to memory that is freed.
    pub(in crate::sanitize) fn forget(&mut self, start: Location, len: usize) {
        for at in (0..len).step_by(WIDEST_CELL).map(|offset| start.add(offset)) {
            if let Some(&place) = self.places.get(&at.round_down(PAGE_BYTES)) {
                let Page { cells, shift, .. } = &mut self.pages[place];
                for cell in
                    &mut cells[(at.offset() % PAGE_BYTES) >> *shift..][..WIDEST_CELL >> *shift]
                {
                    self.lists.clear(&mut cell.writes);
                    self.lists.clear(&mut cell.reads);
                }
            }
        }
    }

    pub(in crate::sanitize) fn bytes(&self) -> usize {
        self.page_bytes + self.lists.bytes()
    }
}
