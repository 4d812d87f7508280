//! The host arrays that a kernel may reach.

use bytemuck::Pod;

use crate::Address;

/// Global memory: the caller's arrays, borrowed and updated in place.
///
/// To pass one array twice, or two views of it, map it once and use [`Address::offset`].
#[derive(Debug, Default)]
pub struct Memory<'a> {
    pub(crate) buffers: Vec<Buffer<'a>>,
    pub(crate) bindings: Vec<(String, usize)>,
}

#[derive(Debug)]
pub(crate) enum Buffer<'a> {
    ReadOnly(&'a [u8]),
    Writable(&'a mut [u8]),
}

impl<'a> Memory<'a> {
    /// Memory with no buffers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a buffer that kernels may read. Its address is aligned for every access.
    pub fn map<T: Pod>(&mut self, values: &'a [T]) -> Address {
        self.push(Buffer::ReadOnly(bytemuck::cast_slice(values)))
    }

    /// Adds a buffer that kernels may read and write.
    pub fn map_mut<T: Pod>(&mut self, values: &'a mut [T]) -> Address {
        self.push(Buffer::Writable(bytemuck::cast_slice_mut(values)))
    }

    /// Keeps the module's `.global` or `.const` variable `name` in `values`, which must be of its
    /// size. Any other variable starts each launch from its initialiser. Counts as a buffer.
    pub fn bind<T: Pod>(&mut self, name: &str, values: &'a mut [T]) {
        self.bindings.push((name.to_owned(), self.buffers.len()));
        self.map_mut(values);
    }

    fn push(&mut self, buffer: Buffer<'a>) -> Address {
        self.buffers.push(buffer);
        Address::of_buffer(self.buffers.len() - 1)
    }
}

impl Buffer<'_> {
    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::ReadOnly(bytes) => bytes,
            Self::Writable(bytes) => bytes,
        }
    }

    pub(crate) fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        match self {
            Self::ReadOnly(_) => None,
            Self::Writable(bytes) => Some(bytes),
        }
    }
}
