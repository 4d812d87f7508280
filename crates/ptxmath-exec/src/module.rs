//! A parsed PTX file.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};

use ptxmath_arch::ArchId;
use ptxmath_syntax::FunctionKind;

use crate::compile::{self, Program, Source};
use crate::{Error, Finding, Function, Kernel};

/// Which GPU and which ptxas settings to imitate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    arch: Option<ArchId>,
    fmad: bool,
}

impl Options {
    /// sm_90, or the module's own target if sm_90 cannot run it, and ptxas's defaults.
    pub const fn new() -> Self {
        Self { arch: None, fmad: true }
    }

    /// The GPU's architecture.
    pub const fn arch(self, arch: ArchId) -> Self {
        Self { arch: Some(arch), ..self }
    }

    /// Whether multiplies are fused into adds. `false` mirrors `ptxas --fmad=false`.
    pub const fn fmad(self, fmad: bool) -> Self {
        Self { fmad, ..self }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

/// A PTX file, ready to run. Threads may share it, and launches leave no state in it.
pub struct Module {
    source: Arc<Source>,
    programs: Mutex<HashMap<usize, Arc<Program>>>,
}

impl Module {
    /// Reads PTX. Its instructions are looked at only when a kernel or function is asked for.
    pub fn new(ptx: &str, options: Options) -> Result<Self, Error> {
        let syntax: ptxmath_syntax::Module = ptx.parse()?;
        let runs_on = |arch: ArchId| syntax.target.ptx_runs_on(arch.compute_capability());
        let default = ptxmath::DEFAULT_ARCH;
        let arch = match options.arch {
            Some(arch) => runs_on(arch).map(|()| arch)?,
            None => runs_on(default).map_or(syntax.target, |()| default),
        };
        let source = Arc::new(Source::new(syntax, arch, options.fmad));
        Ok(Self { source, programs: Mutex::default() })
    }

    /// The architecture whose results it gives.
    pub fn arch(&self) -> ArchId {
        self.source.arch
    }

    /// The names of its `.entry` kernels, in order.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.names(FunctionKind::Entry)
    }

    /// The names of the `.func` functions that it defines, in order.
    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        self.names(FunctionKind::Func)
    }

    /// A kernel, decoded on first use. Fails if it, or anything it calls, cannot run.
    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        self.program(name, FunctionKind::Entry, "kernel").map(Kernel)
    }

    /// A function, decoded on first use. Fails if it, or anything it calls, cannot run.
    pub fn function(&self, name: &str) -> Result<Function, Error> {
        self.program(name, FunctionKind::Func, "function").map(Function)
    }

    /// Every line that cannot run, or whose result is less than certain, in order.
    pub fn check(&self) -> Vec<Finding> {
        compile::check(&self.source)
    }

    fn names(&self, kind: FunctionKind) -> impl Iterator<Item = &str> {
        let functions = self.source.syntax.functions.iter();
        functions.filter(move |f| f.kind == kind && f.body.is_some()).map(|f| f.name.as_str())
    }

    fn program(
        &self,
        name: &str,
        kind: FunctionKind,
        noun: &'static str,
    ) -> Result<Arc<Program>, Error> {
        let (index, _) = (self.source.function(name))
            .filter(|(_, function)| function.kind == kind && function.body.is_some())
            .ok_or_else(|| Error::not_found(noun, name, self.names(kind)))?;
        let programs = || self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(program) = programs().get(&index) {
            return Ok(program.clone());
        }
        let program = Arc::new(compile::link(&self.source, index)?);
        programs().insert(index, program.clone());
        Ok(program)
    }
}

impl FromStr for Module {
    type Err = Error;

    fn from_str(ptx: &str) -> Result<Self, Error> {
        Self::new(ptx, Options::new())
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("arch", &self.arch()).finish_non_exhaustive()
    }
}
