//! Global and constant memory for the length of a launch.

use std::borrow::Cow;

use super::journal::Journal;
use crate::address::Allocation;
use crate::compile::{Data, Program};
use crate::memory::Buffer;
use crate::{Error, Memory};

pub(crate) struct Globals<'a, 'm> {
    data: &'a Data,
    buffers: &'a mut [Buffer<'m>],
    /// Copied from the program when first written.
    variables: Vec<Cow<'a, [u8]>>,
    pub(super) constants: Cow<'a, [u8]>,
}

/// How a block reaches global memory.
pub(super) enum View<'v, 'a, 'm> {
    /// Every earlier block is done, and no other is running.
    InTurn(&'v mut Globals<'a, 'm>),
    /// It sees memory as it was before some earlier blocks, and its writes are kept for later.
    Ahead(&'v Globals<'a, 'm>, &'v mut Journal),
}

impl<'a, 'm> View<'_, 'a, 'm> {
    pub(super) fn globals(&self) -> &Globals<'a, 'm> {
        match self {
            Self::InTurn(globals) => globals,
            Self::Ahead(globals, _) => globals,
        }
    }
}

impl<'a, 'm> Globals<'a, 'm> {
    /// Sets memory up for `work`, and afterwards saves the variables that are bound to buffers.
    pub(crate) fn lend(
        program: &'a Program,
        memory: &'a mut Memory<'m>,
        work: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (data, Memory { buffers, bindings }) = (&program.data, memory);
        let mut variables: Vec<_> =
            data.globals.iter().map(|(_, bytes)| Cow::from(bytes)).collect();
        let mut constants = Cow::from(&data.constants);
        let mut saved = Vec::new();
        for (name, buffer) in bindings.iter() {
            let bytes = buffers[*buffer].bytes();
            let names =
                program.source.syntax.variables.iter().map(|variable| variable.name.as_str());
            let declared = program
                .source
                .variable(name)
                .ok_or_else(|| Error::not_found("variable", name, names))?;
            let place = data.constant_places.iter().find(|(known, _)| known == name);
            let index = data.globals.iter().position(|(known, _)| known == name);
            let target = match (place, index) {
                (Some((_, place)), _) => &mut constants.to_mut()[place.clone()],
                (None, Some(index)) => variables[index].to_mut(),
                (None, None) => continue,
            };
            if target.len() != bytes.len() {
                let reason =
                    format!("`{name}` has {} bytes, not {}", declared.bytes(), bytes.len());
                return Err(program.bad_arguments(reason));
            }
            target.copy_from_slice(bytes);
            saved.extend(index.filter(|_| place.is_none()).map(|index| (index, *buffer)));
        }
        let mut globals = Self { data, buffers, variables, constants };
        let outcome = work(&mut globals);
        for (index, buffer) in saved {
            if let Some(bytes) = globals.buffers[buffer].bytes_mut() {
                bytes.copy_from_slice(&globals.variables[index]);
            }
        }
        outcome
    }

    pub(super) fn bytes(&self, allocation: Allocation) -> Option<&[u8]> {
        match allocation {
            Allocation::Buffer(index) => self.buffers.get(index).map(Buffer::bytes),
            Allocation::Variable(index) => self.variables.get(index).map(|bytes| &**bytes),
        }
    }

    pub(super) fn bytes_mut(&mut self, allocation: Allocation) -> Option<&mut [u8]> {
        match allocation {
            Allocation::Buffer(index) => self.buffers.get_mut(index)?.bytes_mut(),
            Allocation::Variable(index) => Some(self.variables.get_mut(index)?.to_mut()),
        }
    }

    pub(super) fn is_writable(&self, allocation: Allocation) -> bool {
        match allocation {
            Allocation::Buffer(index) => {
                matches!(self.buffers.get(index), Some(Buffer::Writable(_)))
            }
            Allocation::Variable(index) => index < self.variables.len(),
        }
    }

    /// For an allocation that exists.
    pub(super) fn name(&self, allocation: Allocation) -> String {
        match allocation {
            Allocation::Buffer(index) => format!("buffer {index}"),
            Allocation::Variable(index) => format!("`{}`", self.data.globals[index].0),
        }
    }
}
