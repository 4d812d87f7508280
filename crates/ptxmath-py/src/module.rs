//! A module that runs on borrowed arrays.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use ptxmath_exec::{Address, Error, Finding, Memory, ModuleFile, Options, Parameter};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arch::{Arch, ArchArgument};
use crate::buffers::{self, Buffer, Region};
use crate::errors::{from_exec, value_error};
use crate::launch::{Resources, Shape, Value, abandonable, arguments, interruptible, launch};

#[pyclass(module = "ptxmath._native", frozen)]
pub(crate) struct Module(pub(crate) Arc<ptxmath_exec::Module>, Compiled);

/// The names of the kernels and functions that take no time to look up again.
type Compiled = Mutex<HashSet<String>>;

impl Module {
    /// Looks up a kernel or function, which compiles it the first time. Ctrl-C ends the wait.
    pub(crate) fn compiled<T: Send + 'static>(
        &self,
        py: Python<'_>,
        name: &str,
        look_up: fn(&ptxmath_exec::Module, &str) -> Result<T, Error>,
    ) -> PyResult<T> {
        let names = || self.1.lock().unwrap_or_else(PoisonError::into_inner);
        if names().contains(name) {
            return look_up(&self.0, name).map_err(from_exec);
        }
        let (module, own_name) = (self.0.clone(), name.to_owned());
        let found = abandonable(py, move || look_up(&module, &own_name))?.map_err(from_exec)?;
        names().insert(name.to_owned());
        Ok(found)
    }
}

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

fn options(arch: Option<ArchArgument>, fmad: bool) -> Options {
    let options = Options::new().fmad(fmad);
    arch.map_or(options, |arch| options.arch(arch.0))
}

#[derive(FromPyObject)]
enum Choice {
    Index(usize),
    Name(String),
}

/// Line, function, concern and detail.
type Found = (u32, String, String, String);

/// A kernel, and the reason why it cannot run.
type Verdict = (String, Option<String>);

#[pymethods]
impl Module {
    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf) -> PyResult<Bound<'_, PyBytes>> {
        Ok(PyBytes::new(py, &py.detach(|| ModuleFile::read(&path))?))
    }

    /// The text of one module of a file, and whether its multiplies are fused.
    #[staticmethod]
    fn extract(
        py: Python<'_>,
        file: &[u8],
        arch: Option<ArchArgument>,
        fmad: bool,
        choice: Option<Choice>,
    ) -> PyResult<(String, bool)> {
        let extracted = py.detach(|| {
            let file = ModuleFile::new(file, options(arch, fmad))?;
            let index = match choice {
                Some(Choice::Index(index)) => index,
                Some(Choice::Name(name)) => file.find(&name)?,
                None => file.only()?,
            };
            Ok((file.text(index)?.into_owned(), file.fmad(index)))
        });
        extracted.map_err(|error| match error {
            Error::SeveralModules(_) | Error::Ambiguous { .. } => value_error(format!(
                "{error}\nPass select= with a module's number, or a name that only it defines."
            )),
            Error::UnreadableModule { .. } => {
                value_error(format!("{error}\nPass select= with another module's number."))
            }
            other => from_exec(other),
        })
    }

    #[new]
    fn new(py: Python<'_>, ptx: String, arch: Option<ArchArgument>, fmad: bool) -> PyResult<Self> {
        let options = options(arch, fmad);
        let module = abandonable(py, move || ptxmath_exec::Module::new(&ptx, options))?;
        Ok(Self(Arc::new(module.map_err(from_exec)?), Compiled::default()))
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

    fn is_function(&self, name: &str) -> bool {
        self.0.is_function(name)
    }

    fn check(&self, py: Python<'_>) -> PyResult<(Vec<Verdict>, Vec<Found>)> {
        let found = |Finding { line, function, concern, detail, .. }| {
            (line, function.to_string(), concern.to_string(), detail)
        };
        let module = self.0.clone();
        abandonable(py, move || {
            let verdict = |(name, why): (&str, Option<Error>)| {
                (name.to_owned(), why.as_ref().map(Error::to_string))
            };
            let kernels = module.check_kernels().map(verdict).collect();
            (kernels, module.check().into_iter().map(found).collect())
        })
    }

    /// Its parameters, and the block that it requires.
    fn kernel(&self, py: Python<'_>, name: &str) -> PyResult<(Vec<Described>, Option<[u32; 3]>)> {
        let kernel = self.compiled(py, name, ptxmath_exec::Module::kernel)?;
        Ok((describe(kernel.parameters()), kernel.required_block()))
    }

    /// Its parameters and results.
    fn function(&self, py: Python<'_>, name: &str) -> PyResult<(Vec<Described>, Vec<Described>)> {
        let function = self.compiled(py, name, ptxmath_exec::Module::function)?;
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
                        "variable `{name}` needs an array of its own"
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
