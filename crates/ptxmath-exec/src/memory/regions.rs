//! All that the blocks of one launch have in common: buffers, variables, constants and parameters.

use std::ops::{Index, Range};
use std::sync::OnceLock;

use super::variables::{Segment, Variables};
use super::{Allocator, Heap};
use crate::address::{
    BLAME_BYTES, HEAP_WINDOW, PARAMETER_WINDOW, Placement, RESERVED, WORKSPACE_WINDOW,
};
use crate::limits::HEAP_BYTES;
use crate::{Address, Error};

#[derive(Debug)]
pub(crate) enum Buffer<'a> {
    ReadOnly(&'a [u8]),
    Writable(&'a mut [u8]),
}

impl Buffer<'_> {
    pub(super) fn bytes(&self) -> &[u8] {
        match self {
            Self::ReadOnly(bytes) => bytes,
            Self::Writable(bytes) => bytes,
        }
    }

    pub(super) fn lend(&mut self) -> Buffer<'_> {
        match self {
            Self::ReadOnly(bytes) => Buffer::ReadOnly(bytes),
            Self::Writable(bytes) => Buffer::Writable(bytes),
        }
    }
}

/// Consecutive addresses that hold bytes.
pub(crate) struct Region<'a> {
    pub(crate) start: u64,
    pub(crate) len: usize,
    contents: Contents<'a>,
}

enum Contents<'a> {
    Buffer(Buffer<'a>),
    Parameters(Vec<u8>),
    Heap(&'a mut Heap),
    /// Cooperative groups keep a size and a counter there.
    Workspace([u8; 8]),
    Segment(Segment<'a>, &'a mut OnceLock<Vec<u8>>),
}

impl Region<'_> {
    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        match &self.contents {
            Contents::Buffer(buffer) => buffer.bytes(),
            Contents::Parameters(bytes) => bytes,
            Contents::Heap(heap) => heap.bytes(),
            Contents::Workspace(bytes) => bytes,
            Contents::Segment(segment, cell) => match segment.image() {
                Some(image) if cell.get().is_none() => image,
                _ => cell.get_or_init(|| segment.initial_bytes()),
            },
        }
    }

    pub(crate) fn is_writable(&self) -> bool {
        match &self.contents {
            Contents::Buffer(buffer) => matches!(buffer, Buffer::Writable(_)),
            Contents::Parameters(_) => false,
            Contents::Heap(_) | Contents::Workspace(_) => true,
            Contents::Segment(segment, _) => segment.name().is_some(),
        }
    }

    /// Empty unless it is writable.
    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        match &mut self.contents {
            Contents::Buffer(Buffer::Writable(bytes)) => bytes,
            Contents::Segment(segment, cell) if segment.name().is_some() => {
                cell.get_or_init(|| segment.initial_bytes());
                cell.get_mut().expect("just made")
            }
            Contents::Heap(heap) => heap.bytes_mut(),
            Contents::Workspace(bytes) => bytes,
            _ => &mut [],
        }
    }

    fn name(&self, buffers: usize) -> String {
        // A number past those of all the buffers comes from an address that the caller chose.
        let index = Address::from_bits(self.start).buffer_index().filter(|&index| index < buffers);
        match (&self.contents, index) {
            (Contents::Buffer(_), Some(index)) => format!("buffer {index}"),
            (Contents::Buffer(_), None) => format!("the buffer at {:#x}", self.start),
            (Contents::Parameters(_), _) => "the parameters".to_owned(),
            (Contents::Heap(_), _) => "the heap".to_owned(),
            (Contents::Workspace(_), _) => "the grid's workspace".to_owned(),
            (Contents::Segment(segment, _), _) => {
                segment.name().map_or_else(|| "constant memory".to_owned(), |n| format!("`{n}`"))
            }
        }
    }
}

/// By rising address.
pub(crate) struct Regions<'a> {
    all: Vec<Region<'a>>,
    /// Of the module whose code runs.
    pub(crate) placement: Placement,
    pub(crate) constants: usize,
    pub(crate) parameters: usize,
}

impl<'a> Regions<'a> {
    pub(crate) fn new(
        buffers: impl Iterator<Item = (Address, Buffer<'a>)>,
        placement: Placement,
        modules: impl IntoIterator<Item = &'a mut Variables>,
        heap: &'a mut Heap,
    ) -> Result<Self, Error> {
        let region = |(address, buffer): (Address, Buffer<'a>)| Region {
            start: address.bits(),
            len: buffer.bytes().len(),
            contents: Contents::Buffer(buffer),
        };
        let mut all: Vec<Region> = buffers.map(region).collect();
        all.sort_by_key(|region| (region.start, region.len));
        let mut before = 0..0;
        for region in &all {
            before = check_place(region.start, region.len, [before])?;
        }
        let parameters = all.len();
        all.push(Region {
            start: PARAMETER_WINDOW,
            len: 0,
            contents: Contents::Parameters(vec![]),
        });
        all.push(Region { start: HEAP_WINDOW, len: HEAP_BYTES, contents: Contents::Heap(heap) });
        all.push(Region { start: WORKSPACE_WINDOW, len: 8, contents: Contents::Workspace([0; 8]) });
        for (segment, cell) in modules.into_iter().flat_map(Variables::segments) {
            let (start, len) = (segment.start(), segment.len());
            all.push(Region { start, len, contents: Contents::Segment(segment, cell) });
        }
        let constants = all.partition_point(|region| region.start < placement.constants());
        Ok(Self { all, placement, constants, parameters })
    }

    pub(crate) fn set_parameters(&mut self, bytes: Vec<u8>) {
        let region = &mut self.all[self.parameters];
        (region.len, region.contents) = (bytes.len(), Contents::Parameters(bytes));
    }

    pub(crate) fn heap_index(&self) -> usize {
        self.parameters + 1
    }

    pub(crate) fn heap(&self) -> &Allocator {
        match &self.all[self.heap_index()].contents {
            Contents::Heap(heap) => &heap.allocator,
            _ => unreachable!("it follows the parameters"),
        }
    }

    pub(crate) fn heap_mut(&mut self) -> &mut Allocator {
        let index = self.heap_index();
        match &mut self.all[index].contents {
            Contents::Heap(heap) => &mut heap.allocator,
            _ => unreachable!("it follows the parameters"),
        }
    }

    /// The region that holds an address, or else one close enough to take the blame.
    #[inline]
    pub(crate) fn nearest(&self, address: u64) -> Option<usize> {
        let above = self.all.partition_point(|region| region.start <= address);
        let past_end = |at: usize| {
            let region = &self.all[at];
            ((address - region.start).saturating_sub(region.len as u64), at)
        };
        let before_start = self.all.get(above).map(|region| (region.start - address, above));
        let nearest = above.checked_sub(1).map(past_end).into_iter().chain(before_start).min();
        nearest.filter(|&(distance, _)| distance < BLAME_BYTES && address != 0).map(|(_, at)| at)
    }

    pub(crate) fn name(&self, index: usize) -> String {
        self.all[index].name(self.parameters)
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    pub(crate) fn all_mut(&mut self) -> &mut [Region<'a>] {
        &mut self.all
    }
}

impl<'a> Index<usize> for Regions<'a> {
    type Output = Region<'a>;

    fn index(&self, index: usize) -> &Region<'a> {
        &self.all[index]
    }
}

/// The addresses that a buffer takes, unless it may not lie there or overlaps one of `others`.
pub(crate) fn check_place(
    start: u64,
    len: usize,
    others: impl IntoIterator<Item = Range<u64>>,
) -> Result<Range<u64>, Error> {
    let refuse = |why| Error::Memory(format!("a buffer of {len} bytes at {start:#x} {why}"));
    let end = start.checked_add(len as u64).filter(|&end| start != 0 && end < RESERVED);
    let end = end.ok_or_else(|| refuse("is not between addresses 0 and 2^62".to_owned()))?;
    match others.into_iter().find(|other| other.start < end && start < other.end) {
        Some(other) => Err(refuse(format!("overlaps the one at {:#x}", other.start))),
        None => Ok(start..end),
    }
}
