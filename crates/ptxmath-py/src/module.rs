//! A module that runs on borrowed arrays.

use ptxmath_exec::{Address, Memory, Options, Parameter};
use pyo3::prelude::*;

use crate::arch::{Arch, ArchArgument};
use crate::buffers::{self, Buffer, Region};
use crate::errors::{from_exec, value_error};
use crate::launch::{Resources, Shape, Value, arguments, interruptible, launch};

#[pyclass(module = "ptxmath._native", frozen)]
pub(crate) struct Module(pub(crate) ptxmath_exec::Module);

/// Name, type (`None` for a struct) and size.
type Described = (String, Option<String>, usize);

fn describe(parameters: &[Parameter]) -> Vec<Described> {
    let describe = |parameter: &Parameter| {
        (
            parameter.name().to_owned(),
            parameter.value_type().map(|ty| ty.to_string()),
            parameter.bytes(),
        )
    };
    parameters.iter().map(describe).collect()
}

#[pymethods]
impl Module {
    #[new]
    fn new(py: Python<'_>, ptx: &str, arch: Option<ArchArgument>, fmad: bool) -> PyResult<Self> {
        let options = Options::new().fmad(fmad);
        let options = arch.map_or(options, |arch| options.arch(arch.0));
        py.detach(|| ptxmath_exec::Module::new(ptx, options)).map(Self).map_err(from_exec)
    }

    fn arch(&self) -> Arch {
        Arch(self.0.arch())
    }

    fn kernel_names(&self) -> Vec<&str> {
        self.0.kernel_names().collect()
    }

    fn function_names(&self) -> Vec<&str> {
        self.0.function_names().collect()
    }

    /// Its parameters, and the block that it requires.
    fn kernel(&self, name: &str) -> PyResult<(Vec<Described>, Option<[u32; 3]>)> {
        let kernel = self.0.kernel(name).map_err(from_exec)?;
        Ok((describe(kernel.parameters()), kernel.required_block()))
    }

    /// Its parameters and results.
    fn function(&self, name: &str) -> PyResult<(Vec<Described>, Vec<Described>)> {
        let function = self.0.function(name).map_err(from_exec)?;
        Ok((describe(function.parameters()), describe(function.results())))
    }

    /// The last buffers are the module's `variables`.
    #[expect(clippy::too_many_arguments, reason = "only the Python half calls it")]
    fn launch(
        &self,
        py: Python<'_>,
        name: &str,
        shape: Shape,
        values: Vec<Value>,
        mut buffers: Vec<Buffer>,
        variables: Vec<String>,
        resources: Resources,
    ) -> PyResult<()> {
        let kernel = self.0.kernel(name).map_err(from_exec)?;
        let (regions, places) = buffers::regions(&mut buffers)?;
        let (of_arguments, of_variables) =
            places.split_at(places.len().saturating_sub(variables.len()));
        let mut memory = Memory::new();
        for (index, region) in regions.into_iter().enumerate() {
            let variable =
                of_variables.iter().position(|place| place.0 == index).map(|at| &variables[at]);
            let is_alone = places.iter().filter(|place| place.0 == index).count() == 1;
            match (region, variable) {
                (Region::ReadOnly(bytes), None) => drop(memory.map(bytes)),
                (Region::Writable(bytes), None) => drop(memory.map_mut(bytes)),
                (Region::Writable(bytes), Some(name)) if is_alone => memory.bind(name, bytes),
                (_, Some(name)) => {
                    return Err(value_error(format!(
                        "variable `{name}` needs a writable array of its own"
                    )));
                }
            }
        }
        let addresses: Vec<Address> = of_arguments
            .iter()
            .map(|&(region, offset)| Address::of_buffer(region).offset(offset as i64))
            .collect();
        let arguments = arguments(values, &addresses)?;
        interruptible(py, resources, |control| {
            kernel.launch(launch(shape), &arguments, &mut memory, control)
        })
    }

    fn call(
        &self,
        py: Python<'_>,
        name: &str,
        arguments: Vec<Buffer>,
        mut results: Vec<Buffer>,
        resources: Resources,
    ) -> PyResult<()> {
        let function = self.0.function(name).map_err(from_exec)?;
        let (arguments, mut results) = buffers::borrow(&arguments, &mut results)?;
        interruptible(py, resources, |control| {
            function.call(&arguments, &mut results, &mut Memory::new(), control)
        })
    }
}
