//! What the Triton driver needs: a kernel that is cheap to launch on memory that PyTorch owns.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use ptxmath_exec::{Address, Argument, Control, Kernel, Memory};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arch::ArchArgument;
use crate::buffers;
use crate::errors::{from_exec, value_error};
use crate::launch::{Resources, Shape, interruptible, launch, uninterrupted};
use crate::module::Module;

/// A launch this short is not worth the thread that would let Ctrl-C stop it.
const BRIEF: Duration = Duration::from_millis(1);

#[pyclass(module = "ptxmath._native", frozen)]
pub(crate) struct TritonKernel {
    kernel: Kernel,
    /// The blocks of the latest launch and the bytes that it could reach, if it was brief.
    brief: Mutex<Option<(u64, usize)>>,
}

#[pymethods]
impl TritonKernel {
    #[new]
    fn new(py: Python<'_>, module: &Module, name: &str) -> PyResult<Self> {
        let kernel = py.detach(|| module.0.kernel(name)).map_err(from_exec)?;
        Ok(Self { kernel, brief: Mutex::default() })
    }

    fn parameter_count(&self) -> usize {
        self.kernel.parameters().len()
    }

    /// Each value is an integer, or the bytes of a parameter. Each region is an address for the
    /// kernel, and the host address and size of memory that the caller keeps alive.
    fn launch(
        &self,
        py: Python<'_>,
        shape: Shape,
        values: Vec<Bound<'_, PyAny>>,
        regions: Vec<(u64, usize, usize)>,
        resources: Resources,
    ) -> PyResult<()> {
        let argument = |value: &Bound<'_, PyAny>| match value.cast::<PyBytes>() {
            Ok(bytes) => Ok(bytes.as_bytes().into()),
            Err(_) => value.extract().map(Argument::Integer),
        };
        let arguments = values.iter().map(argument).collect::<PyResult<Vec<_>>>()?;
        let extents = regions.iter().map(|&(_, start, len)| start..start + len);
        let mut memory = Memory::new();
        for (bytes, region) in buffers::lent(extents.collect())?.into_iter().zip(&regions) {
            memory.map_mut_at(Address::from_bits(region.0), bytes);
        }

        let brief = || self.brief.lock().unwrap_or_else(PoisonError::into_inner);
        let blocks = shape.0.into_iter().fold(1, |all: u64, size| all.saturating_mul(size.into()));
        let bytes = regions.iter().map(|region| region.2).sum();
        let is_brief = brief().is_some_and(|latest| blocks <= latest.0 && bytes <= latest.1);
        let work = |control: Control<'_>| {
            let start = Instant::now();
            let outcome = self.kernel.launch(launch(shape), &arguments, &mut memory, control);
            *brief() = (start.elapsed() < BRIEF).then_some((blocks, bytes));
            outcome
        };
        if is_brief {
            uninterrupted(py, resources, work)
        } else {
            interruptible(py, resources, work)
        }
    }
}

/// Those limits of an architecture that Triton and PyTorch report, by PyTorch's names.
#[pyfunction]
pub(crate) fn device_limits(arch: ArchArgument) -> PyResult<HashMap<&'static str, u32>> {
    let limits = arch.0.limits().ok_or_else(|| value_error("its limits are not known"))?;
    Ok(HashMap::from([
        ("warp_size", limits.warp_size),
        ("max_threads_per_block", limits.max_threads_per_block),
        ("max_threads_per_multi_processor", limits.max_threads_per_multiprocessor),
        ("regs_per_multiprocessor", limits.max_registers_per_multiprocessor),
        ("shared_memory_per_block", limits.max_shared_memory_per_block),
        ("shared_memory_per_block_optin", limits.max_shared_memory_per_block_optin),
        ("shared_memory_per_multiprocessor", limits.max_shared_memory_per_multiprocessor),
    ]))
}
