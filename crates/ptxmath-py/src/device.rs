//! An emulated device, which keeps its buffers and its modules' variables between launches.

use std::ops::Range;

use ptxmath_exec::{Address, Device};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::buffers::{self, Buffer, Kept, extent, overlap};
use crate::errors::{from_exec, value_error};
use crate::launch::{Resources, Shape, Value, arguments, interruptible, launch};
use crate::module::Module;

#[pyclass(module = "ptxmath._native")]
#[derive(Default)]
pub(crate) struct EmulatedDevice {
    device: Device,
    /// The host addresses of each mapped array.
    arrays: Vec<(Address, Range<usize>)>,
}

#[pyclass(module = "ptxmath._native", frozen)]
pub(crate) struct LoadedModule(ptxmath_exec::LoadedModule);

impl EmulatedDevice {
    fn check_unmapped(&self, bytes: &Range<usize>) -> PyResult<()> {
        match self.arrays.iter().find(|(_, mapped)| overlap(mapped, bytes)) {
            Some((address, _)) => Err(value_error(format!(
                "the array shares memory with the one mapped at {:#x}",
                address.bits()
            ))),
            None => Ok(()),
        }
    }

    /// For a mapped array, or a view of one. Nothing can be reached through an empty one.
    fn address_of(&self, buffer: &Buffer) -> PyResult<Address> {
        let bytes = extent(buffer)?;
        let holds = |mapped: &Range<usize>| mapped.start <= bytes.start && bytes.end <= mapped.end;
        match self.arrays.iter().find(|(_, mapped)| holds(mapped)) {
            Some((address, mapped)) => Ok(address.offset((bytes.start - mapped.start) as i64)),
            None if bytes.is_empty() => Ok(Address::NULL),
            None => Err(value_error("an array is not on the device; give it to `map` first")),
        }
    }
}

#[pymethods]
impl EmulatedDevice {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn allocate(&mut self, size: usize) -> PyResult<u64> {
        self.device.allocate(size).map(Address::bits).map_err(from_exec)
    }

    fn map(&mut self, buffer: Buffer, address: Option<u64>) -> PyResult<u64> {
        let bytes = extent(&buffer)?;
        self.check_unmapped(&bytes)?;
        let address = match address.map(Address::from_bits) {
            Some(address) => self.device.map_at(address, Kept::new(buffer)?),
            None => self.device.map(Kept::new(buffer)?),
        };
        let address = address.map_err(from_exec)?;
        self.arrays.push((address, bytes));
        Ok(address.bits())
    }

    fn free(&mut self, address: u64) -> PyResult<()> {
        self.arrays.retain(|(start, _)| start.bits() != address);
        self.device.free(Address::from_bits(address)).map_err(from_exec)
    }

    fn read<'py>(
        &self,
        py: Python<'py>,
        address: u64,
        size: usize,
    ) -> PyResult<Bound<'py, PyByteArray>> {
        let bytes = self.device.bytes(Address::from_bits(address), size).map_err(from_exec)?;
        Ok(PyByteArray::new(py, bytes))
    }

    /// The source is copied first, since it may be part of a mapped array.
    fn write(&mut self, py: Python<'_>, address: u64, buffer: Buffer) -> PyResult<()> {
        self.device.write(Address::from_bits(address), &buffer.to_vec(py)?).map_err(from_exec)
    }

    fn load(&mut self, module: &Module) -> PyResult<LoadedModule> {
        self.device.load(&module.0).map(LoadedModule).map_err(from_exec)
    }

    fn unload(&mut self, module: &LoadedModule) -> PyResult<()> {
        self.device.unload(&module.0).map_err(from_exec)
    }

    fn variable(&self, module: &LoadedModule, name: &str) -> PyResult<(u64, usize)> {
        let (address, size) = self.device.variable(&module.0, name).map_err(from_exec)?;
        Ok((address.bits(), size))
    }

    #[expect(clippy::too_many_arguments, reason = "only the Python half calls it")]
    fn launch(
        &mut self,
        py: Python<'_>,
        module: &LoadedModule,
        name: &str,
        shape: Shape,
        values: Vec<Value>,
        buffers: Vec<Buffer>,
        resources: Resources,
    ) -> PyResult<()> {
        let addresses = buffers.iter().map(|buffer| self.address_of(buffer));
        let arguments = arguments(values, &addresses.collect::<PyResult<Vec<_>>>()?)?;
        interruptible(py, resources, |control| {
            self.device.launch(&module.0, name, launch(shape), &arguments, control)
        })
    }

    fn call(
        &mut self,
        py: Python<'_>,
        module: &LoadedModule,
        name: &str,
        arguments: Vec<Buffer>,
        mut results: Vec<Buffer>,
        resources: Resources,
    ) -> PyResult<()> {
        arguments.iter().chain(&results).try_for_each(|one| self.check_unmapped(&extent(one)?))?;
        let (arguments, mut results) = buffers::borrow(&arguments, &mut results)?;
        interruptible(py, resources, |control| {
            self.device.call(&module.0, name, &arguments, &mut results, control)
        })
    }
}
