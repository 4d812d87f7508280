//! A parsed PTX file.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};

use ptxmath_arch::ArchId;
use ptxmath_syntax::FunctionKind;

use crate::decode::Source;
use crate::link::{Library, Program};
use crate::names::Name;
use crate::{Candidate, Error, Finding, Function, Kernel};

/// Which GPU and which ptxas settings to imitate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub(crate) arch: Option<ArchId>,
    pub(crate) fmad: bool,
    pub(crate) optimise: bool,
}

impl Options {
    /// sm_90, or the module's own target if sm_90 cannot run it, and ptxas's defaults.
    pub const fn new() -> Self {
        Self { arch: None, fmad: true, optimise: true }
    }

    /// The GPU's architecture.
    pub const fn arch(self, arch: ArchId) -> Self {
        Self { arch: Some(arch), ..self }
    }

    /// Whether multiplies are fused into adds. `false` mirrors `ptxas --fmad=false`.
    pub const fn fmad(self, fmad: bool) -> Self {
        Self { fmad, ..self }
    }

    /// Whether this crate's own optimiser runs. It changes no result, so `false` only serves to
    /// check that.
    pub const fn optimise(self, optimise: bool) -> Self {
        Self { optimise, ..self }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

/// A PTX file, ready to run. Threads and clones share it, and launches leave no state in it.
#[derive(Clone)]
pub struct Module {
    library: Arc<Library>,
    programs: Arc<Mutex<HashMap<usize, Arc<Program>>>>,
    /// What C++ names were found to mean, by noun, since a device asks at each launch.
    resolved: Arc<Mutex<HashMap<(&'static str, String), usize>>>,
}

impl Module {
    /// Reads PTX. Its instructions are looked at only when a kernel or function is asked for.
    pub fn new(ptx: &str, options: Options) -> Result<Self, Error> {
        // Decimals and constant expressions are computed with the host's floats.
        let syntax: ptxmath_syntax::Module = ptxmath::with_default_environment(|| ptx.parse())?;
        let runs_on = |arch: ArchId| syntax.target.ptx_runs_on(arch.compute_capability());
        let default = ptxmath::DEFAULT_ARCH;
        let arch = match options.arch {
            Some(arch) => runs_on(arch).map(|()| arch)?,
            None => runs_on(default).map_or(syntax.target, |()| default),
        };
        let library = Arc::new(Library::new(Source::new(syntax, arch), options));
        Ok(Self { library, programs: Arc::default(), resolved: Arc::default() })
    }

    /// The architecture whose results it gives.
    pub fn arch(&self) -> ArchId {
        self.source().arch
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
    ///
    /// `name` is its symbol, or as much of its C++ name as tells it from the others: `vectorAdd`,
    /// `reduce<float>`, `blas::scale(double*, int)`.
    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        self.program(name, FunctionKind::Entry).map(Kernel)
    }

    /// A function, named and decoded as a [`kernel`](Self::kernel) is.
    pub fn function(&self, name: &str) -> Result<Function, Error> {
        self.program(name, FunctionKind::Func).map(Function)
    }

    /// Whether `name` means a function and no kernel. Nothing is decoded.
    pub fn is_function(&self, name: &str) -> bool {
        !self.is_kernel(name) && self.defines(name, FunctionKind::Func)
    }

    /// Whether `name` means one kernel or several. Nothing is decoded.
    pub fn is_kernel(&self, name: &str) -> bool {
        let is_function_symbol = self.with_symbol(name, FunctionKind::Func).is_some();
        !is_function_symbol && self.defines(name, FunctionKind::Entry)
    }

    /// Each kernel's name, with the reason why it cannot run, if there is one.
    pub fn check_kernels(&self) -> impl Iterator<Item = (&str, Option<Error>)> {
        self.kernel_names().map(|name| (name, self.kernel(name).err()))
    }

    /// Every line that cannot run, or whose result is less than certain, in order.
    pub fn check(&self) -> Vec<Finding> {
        self.library.check()
    }

    pub(crate) fn source(&self) -> &Arc<Source> {
        &self.library.source
    }

    fn names(&self, kind: FunctionKind) -> impl Iterator<Item = &str> {
        let functions = self.source().syntax.functions.iter();
        functions.filter(move |f| f.kind == kind && f.body.is_some()).map(|f| f.name.as_str())
    }

    fn defines(&self, name: &str, kind: FunctionKind) -> bool {
        !matches!(self.resolve(name, kind), Err(Error::NotFound { .. }))
    }

    fn with_symbol(&self, symbol: &str, kind: FunctionKind) -> Option<usize> {
        let functions = &self.source().syntax.functions;
        (self.source().function_named(symbol))
            .filter(|&index| functions[index].kind == kind && functions[index].body.is_some())
    }

    /// The place among the module's functions of the one that `name` means.
    fn resolve(&self, name: &str, kind: FunctionKind) -> Result<usize, Error> {
        if let Some(index) = self.with_symbol(name, kind) {
            return Ok(index);
        }
        let noun = if kind == FunctionKind::Func { "function" } else { "kernel" };
        let key = (noun, name.to_owned());
        let resolved = || self.resolved.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&index) = resolved().get(&key) {
            return Ok(index);
        }
        let symbols = Name::new(name).select(self.names(kind).collect(), |symbol| symbol);
        if symbols.len() > 1 {
            let candidate = |symbol: &str| Candidate { symbol: symbol.to_owned(), module: None };
            let candidates = symbols.into_iter().map(candidate).collect();
            return Err(Error::Ambiguous { name: name.to_owned(), candidates });
        }
        let index = (symbols.first().and_then(|symbol| self.with_symbol(symbol, kind)))
            .ok_or_else(|| Error::not_found(noun, name, self.names(kind)))?;
        resolved().insert(key, index);
        Ok(index)
    }

    fn program(&self, name: &str, kind: FunctionKind) -> Result<Arc<Program>, Error> {
        let index = self.resolve(name, kind)?;
        let programs = || self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(program) = programs().get(&index) {
            return Ok(program.clone());
        }
        let program = Arc::new(Program::link(&self.library, index)?);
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
