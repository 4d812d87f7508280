//! Python's buffers as Rust's slices.
//!
//! Holding a buffer keeps its memory alive and in place. As with NumPy's own functions, a program
//! must not change an array from another thread while a call uses it.

// This module is the foreign-call boundary to Python's memory.
#![allow(unsafe_code)]

use std::ops::Range;
use std::slice;

use ptxmath_exec::Storage;
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;

use crate::errors::value_error;

pub(crate) type Buffer = PyBuffer<u8>;

/// The host addresses of its bytes.
pub(crate) fn extent(buffer: &Buffer) -> PyResult<Range<usize>> {
    if !buffer.is_c_contiguous() {
        return Err(value_error("the buffer is not contiguous"));
    }
    // An empty buffer's pointer may be null or misaligned.
    let start = if buffer.len_bytes() == 0 { 8 } else { buffer.buf_ptr().expose_provenance() };
    Ok(start..start + buffer.len_bytes())
}

pub(crate) fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

fn pointer(bytes: &Range<usize>) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(bytes.start)
}

pub(crate) type Borrowed<'a> = (Vec<&'a [u8]>, Vec<&'a mut [u8]>);

/// Borrows the buffers, unless an output is read-only or overlaps any other.
pub(crate) fn borrow<'a>(
    inputs: &'a [Buffer],
    outputs: &'a mut [Buffer],
) -> PyResult<Borrowed<'a>> {
    let read = inputs.iter().map(extent).collect::<PyResult<Vec<_>>>()?;
    let written = outputs.iter().map(extent).collect::<PyResult<Vec<_>>>()?;
    for (index, (output, bytes)) in outputs.iter().zip(&written).enumerate() {
        if output.readonly()
            || read.iter().chain(&written[..index]).any(|other| overlap(bytes, other))
        {
            return Err(value_error("an output is read-only, or overlaps another array"));
        }
    }
    // SAFETY: the buffers are held for 'a, and each output is writable and overlaps nothing.
    unsafe {
        Ok((
            read.iter().map(|bytes| slice::from_raw_parts(pointer(bytes), bytes.len())).collect(),
            written
                .iter()
                .map(|bytes| slice::from_raw_parts_mut(pointer(bytes), bytes.len()))
                .collect(),
        ))
    }
}

/// A run of memory that one or more buffers cover.
pub(crate) enum Region<'a> {
    ReadOnly(&'a [u8]),
    Writable(&'a mut [u8]),
}

/// Regions that do not overlap, and for each buffer its region and its offset there.
pub(crate) type Regions<'a> = (Vec<Region<'a>>, Vec<(usize, usize)>);

/// Joins buffers that overlap, such as one array passed twice. Regions are in the order of their
/// first buffers, so that the addresses a kernel sees do not depend on the host's.
pub(crate) fn regions(buffers: &mut [Buffer]) -> PyResult<Regions<'_>> {
    let extents = buffers.iter().map(extent).collect::<PyResult<Vec<_>>>()?;
    let mut by_start: Vec<usize> = (0..buffers.len()).collect();
    by_start.sort_by_key(|&buffer| (extents[buffer].start, extents[buffer].end));
    let mut runs: Vec<(Range<usize>, Vec<usize>)> = Vec::new();
    for buffer in by_start {
        match runs.last_mut() {
            Some((bytes, members)) if overlap(&extents[buffer], bytes) => {
                bytes.end = bytes.end.max(extents[buffer].end);
                members.push(buffer);
            }
            _ => runs.push((extents[buffer].clone(), vec![buffer])),
        }
    }
    runs.sort_by_cached_key(|(_, members)| members.iter().copied().min());
    let (mut regions, mut places) = (Vec::new(), vec![(0, 0); buffers.len()]);
    for (bytes, members) in runs {
        for &member in &members {
            places[member] = (regions.len(), extents[member].start - bytes.start);
        }
        // SAFETY: overlapping buffers lie in one allocation, which they keep alive, and no two
        // regions overlap. A read-only view of memory that another view may write is writable memory.
        regions.push(unsafe {
            if members.iter().all(|&member| buffers[member].readonly()) {
                Region::ReadOnly(slice::from_raw_parts(pointer(&bytes), bytes.len()))
            } else {
                Region::Writable(slice::from_raw_parts_mut(pointer(&bytes), bytes.len()))
            }
        });
    }
    Ok((regions, places))
}

/// Memory that has no Python buffer, such as a tensor's storage. The Python half vouches that each
/// extent is writable, and stays alive until the call that was given it returns.
pub(crate) fn lent<'call>(extents: Vec<Range<usize>>) -> PyResult<Vec<&'call mut [u8]>> {
    let mut sorted = extents.clone();
    sorted.sort_by_key(|bytes| bytes.start);
    if sorted.first().is_some_and(|first| first.start == 0)
        || sorted.windows(2).any(|pair| pair[0].end > pair[1].start)
    {
        return Err(value_error("a region is null, or overlaps another"));
    }
    // SAFETY: the caller vouches for each, and none is null or overlaps another.
    let slice = |bytes| unsafe { slice::from_raw_parts_mut(pointer(bytes), Range::len(bytes)) };
    Ok(extents.iter().map(slice).collect())
}

/// A buffer that a device keeps. Its owner must see that no two of its own overlap.
pub(crate) struct Kept {
    buffer: Buffer,
    bytes: Range<usize>,
}

impl Kept {
    pub(crate) fn new(buffer: Buffer) -> PyResult<Self> {
        Ok(Self { bytes: extent(&buffer)?, buffer })
    }
}

impl Storage for Kept {
    fn bytes(&self) -> &[u8] {
        // SAFETY: the buffer is held for as long as `self`.
        unsafe { slice::from_raw_parts(pointer(&self.bytes), self.bytes.len()) }
    }

    fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        // SAFETY: as above; it is writable, and the device borrows nothing that overlaps it.
        (!self.buffer.readonly())
            .then(|| unsafe { slice::from_raw_parts_mut(pointer(&self.bytes), self.bytes.len()) })
    }
}
