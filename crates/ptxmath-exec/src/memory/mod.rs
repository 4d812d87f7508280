//! The host arrays that a kernel may reach.

mod heap;
mod regions;
mod variables;

use bytemuck::Pod;
pub(crate) use heap::{Allocator, Heap};
pub(crate) use regions::{Buffer, Regions, check_place};
pub(crate) use variables::Variables;

use crate::address::Placement;
use crate::link::Program;
use crate::{Address, Error};

/// Global memory: the caller's arrays, borrowed and updated in place. A [`Device`](crate::Device)
/// owns its memory instead.
///
/// To pass one array twice, or two views of it, map it once and use [`Address::offset`].
#[derive(Debug, Default)]
pub struct Memory<'a> {
    buffers: Vec<(Address, Buffer<'a>)>,
    bindings: Vec<(String, usize)>,
}

impl<'a> Memory<'a> {
    /// Memory with no buffers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a buffer that kernels may read. Its address is aligned for every access.
    pub fn map<T: Pod>(&mut self, values: &'a [T]) -> Address {
        self.map_at(Address::of_buffer(self.buffers.len()), values)
    }

    /// Adds a buffer that kernels may read and write.
    pub fn map_mut<T: Pod>(&mut self, values: &'a mut [T]) -> Address {
        self.map_mut_at(Address::of_buffer(self.buffers.len()), values)
    }

    /// As [`map`](Self::map), at an address of the caller's choice, so that pointers stored in
    /// memory find it. A launch refuses buffers that overlap, or reach 0 or 2^62.
    pub fn map_at<T: Pod>(&mut self, address: Address, values: &'a [T]) -> Address {
        self.buffers.push((address, Buffer::ReadOnly(bytemuck::cast_slice(values))));
        address
    }

    /// As [`map_at`](Self::map_at), for a buffer that kernels may write.
    pub fn map_mut_at<T: Pod>(&mut self, address: Address, values: &'a mut [T]) -> Address {
        self.buffers.push((address, Buffer::Writable(bytemuck::cast_slice_mut(values))));
        address
    }

    /// Keeps the module's `.global` or `.const` variable `name` in `values`, which must be of its
    /// size. Any other variable starts each launch from its initialiser. Counts as a buffer.
    pub fn bind<T: Pod>(&mut self, name: &str, values: &'a mut [T]) {
        self.bindings.push((name.to_owned(), self.buffers.len()));
        self.map_mut(values);
    }

    /// Loads the module afresh for `work`, and afterwards saves the variables that are bound.
    pub(crate) fn lend(
        &mut self,
        program: &Program,
        work: impl FnOnce(Regions<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut variables = Variables::new(program.source().clone(), Placement::FIRST);
        let mut bound = Vec::new();
        for (name, buffer) in &self.bindings {
            let Some((address, size)) = variables.find(name)? else { continue };
            let given = self.buffers[*buffer].1.bytes();
            if given.len() != size {
                let reason = format!("`{name}` has {size} bytes, not {}", given.len());
                return Err(program.bad_arguments(reason));
            }
            variables.bytes_mut(address, size).expect("just found").copy_from_slice(given);
            bound.push((address, size, *buffer));
        }
        let buffers = self.buffers.iter_mut().map(|(address, buffer)| (*address, buffer.lend()));
        let outcome =
            work(Regions::new(buffers, Placement::FIRST, [&mut variables], &mut Heap::default())?);
        for (address, size, buffer) in bound {
            if let Buffer::Writable(bytes) = &mut self.buffers[buffer].1 {
                bytes.copy_from_slice(variables.bytes(address, size).expect("found before"));
            }
        }
        outcome
    }
}
