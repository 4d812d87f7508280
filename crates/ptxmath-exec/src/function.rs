//! Mapping a `.func` over arrays.

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

use crate::link::Program;
use crate::memory::Regions;
use crate::{Control, Error, Memory, Parameter, run};

/// A function of a [`Module`](crate::Module), decoded. Clones share it.
#[derive(Clone)]
pub struct Function(pub(crate) Arc<Program>);

impl Function {
    /// Its name in the PTX.
    pub fn name(&self) -> &str {
        &self.0.entry().name
    }

    /// What it takes.
    pub fn parameters(&self) -> &[Parameter] {
        &self.0.entry().signature.parameters
    }

    /// What it returns: one value or none, unless the PTX was written by hand.
    pub fn results(&self) -> &[Parameter] {
        &self.0.entry().signature.results
    }

    /// Calls a function whose parameters all have one size, and which has one result, on each
    /// element of the arrays, using every core.
    pub fn map<A: Pod, R: Pod>(&self, arguments: &[&[A]]) -> Result<Vec<R>, Error> {
        let sizes = [(self.parameters(), size_of::<A>()), (self.results(), size_of::<R>())];
        for (parameters, size) in sizes {
            if let Some(parameter) = parameters.iter().find(|parameter| parameter.bytes() != size) {
                return Err(parameter.refuse(&format!("elements of {size} bytes")));
            }
        }
        let count = arguments.iter().map(|values| values.len()).find(|&count| count != 1);
        let mut results = vec![R::zeroed(); count.unwrap_or(1)];
        let arguments: Vec<&[u8]> = arguments.iter().map(|a| bytemuck::cast_slice(a)).collect();
        let outputs = &mut [bytemuck::cast_slice_mut(&mut results)];
        self.call(&arguments, outputs, &mut Memory::new(), Control::new())?;
        Ok(results)
    }

    /// Calls it on each element of the arrays, given as bytes.
    ///
    /// Each array holds the same number of values, of its [`Parameter::bytes`] each, except that an
    /// argument with one value serves every element. `memory` is what pointer arguments reach.
    /// The elements run as the threads of one-dimensional blocks of 1024.
    pub fn call(
        &self,
        arguments: &[&[u8]],
        results: &mut [&mut [u8]],
        memory: &mut Memory<'_>,
        control: Control<'_>,
    ) -> Result<(), Error> {
        memory.lend(&self.0, |regions| self.call_on(arguments, results, regions, control))
    }

    pub(crate) fn call_on(
        &self,
        arguments: &[&[u8]],
        results: &mut [&mut [u8]],
        mut regions: Regions<'_>,
        control: Control<'_>,
    ) -> Result<(), Error> {
        let program = &*self.0;
        if control.sanitizes {
            let reason = "only a kernel can be sanitized, and this is a function";
            return Err(program.bad_arguments(reason.to_owned()));
        }
        program.check_count("arguments", self.parameters().len(), arguments.len())?;
        program.check_count("results", self.results().len(), results.len())?;
        let outputs = self.results().iter().zip(results.iter().map(|bytes| bytes.len()));
        let inputs = self.parameters().iter().zip(arguments.iter().map(|bytes| bytes.len()));
        let mut count = None;
        for (parameter, bytes) in outputs.chain(inputs.filter(|(p, bytes)| p.bytes() != *bytes)) {
            let count = *count.get_or_insert(bytes / parameter.bytes());
            if count.checked_mul(parameter.bytes()) != Some(bytes) {
                return Err(parameter.refuse(&format!("{bytes} bytes for {count} elements")));
            }
        }
        run::map(program, count.unwrap_or(1), arguments, results, &mut regions, control)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Function").field(&self.name()).finish()
    }
}
