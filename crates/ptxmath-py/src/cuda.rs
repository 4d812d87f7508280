//! Compiling CUDA source and math functions to PTX.

use std::path::PathBuf;

use ptxmath_gen::{Function, Options};
use pyo3::prelude::*;

use crate::arch::ArchArgument;
use crate::errors::from_gen;

#[pyclass(module = "ptxmath._native", frozen)]
pub(crate) struct Toolkit(ptxmath_gen::Toolkit);

/// The attributes of `_cuda.Options`.
#[derive(FromPyObject)]
struct Settings {
    arch: Option<ArchArgument>,
    fast_math: bool,
    ftz: bool,
    fmad: bool,
    flags: Vec<String>,
}

impl From<Settings> for Options {
    fn from(settings: Settings) -> Self {
        let mut options = Self::new(ArchArgument::or_default(settings.arch));
        (options.fast_math, options.ftz, options.fmad) =
            (settings.fast_math, settings.ftz, settings.fmad);
        options.extra_flags = settings.flags;
        options
    }
}

#[pymethods]
impl Toolkit {
    #[new]
    fn new(py: Python<'_>, root: Option<PathBuf>) -> PyResult<Self> {
        let open = || root.map_or_else(ptxmath_gen::Toolkit::find, ptxmath_gen::Toolkit::at);
        py.detach(open).map(Self).map_err(from_gen)
    }

    fn compile(&self, py: Python<'_>, source: &str, settings: Settings) -> PyResult<String> {
        py.detach(|| self.0.compile("source.cu", source, &settings.into())).map_err(from_gen)
    }

    fn generate(&self, py: Python<'_>, symbol: &str, settings: Settings) -> PyResult<String> {
        let generate = || Ok(self.0.generate(&[symbol.parse()?], &settings.into())?.to_string());
        py.detach(generate).map_err(from_gen)
    }
}

/// The symbol, parameter types and result type of each function that `name` may mean.
#[pyfunction]
pub(crate) fn math_functions(
    name: &str,
) -> PyResult<Vec<(&'static str, Vec<&'static str>, &'static str)>> {
    let describe = |function: Function| {
        let parameters = function.parameters().iter().map(|&ty| dtype(ty)).collect();
        (function.symbol(), parameters, dtype(function.result()))
    };
    Ok(Function::matching(name).map_err(from_gen)?.into_iter().map(describe).collect())
}

/// The type's name in NumPy.
fn dtype(ty: ptxmath_gen::Type) -> &'static str {
    use ptxmath_gen::Type;
    match ty {
        Type::F32 => "float32",
        Type::F64 => "float64",
        Type::C32 => "complex64",
        Type::C64 => "complex128",
        Type::I32 => "int32",
        Type::U32 => "uint32",
        Type::I8 => "int8",
        Type::U8 => "uint8",
        Type::I64 => "int64",
        Type::U64 => "uint64",
        Type::F16 => "float16",
        Type::Bf16 => "bfloat16",
        Type::Bool => "bool",
        _ => "void",
    }
}
