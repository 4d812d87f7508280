//! From statements to a program.
//!
//! Each function is lowered to blocks of ops, put in the order in which divergent threads should
//! run (`flow`), given one register for each value (`webs`), rewritten as ptxas would, and packed
//! into the columns of a frame (`allocate`).

mod allocate;
mod flow;
mod linker;
mod lower;
mod signature;
mod webs;

use std::collections::HashMap;
use std::sync::Arc;

pub(crate) use allocate::{Code, Role};
pub(crate) use linker::Data;
use linker::Linker;
use ptxmath_arch::ArchId;
use ptxmath_syntax as syntax;

use crate::check::Notes;

use crate::limits::MAX_FLOW_VISITS;
use crate::{Concern, Error, Finding, Parameter, ptxas};

/// A module's statements, indexed by name, and the settings to compile them with.
pub(crate) struct Source {
    pub(crate) syntax: syntax::Module,
    pub(crate) arch: ArchId,
    fmad: bool,
    functions: HashMap<String, usize>,
    variables: HashMap<String, usize>,
}

impl Source {
    pub(crate) fn new(syntax: syntax::Module, arch: ArchId, fmad: bool) -> Self {
        let mut functions = HashMap::new();
        for (index, function) in syntax.functions.iter().enumerate() {
            if function.body.is_some() || !functions.contains_key(&function.name) {
                functions.insert(function.name.clone(), index);
            }
        }
        for alias in &syntax.aliases {
            if let Some(&index) = functions.get(&alias.target) {
                functions.insert(alias.name.clone(), index);
            }
        }
        let variables = syntax.variables.iter().map(|v| v.name.clone()).zip(0..).collect();
        Self { syntax, arch, fmad, functions, variables }
    }

    pub(crate) fn function(&self, name: &str) -> Option<(usize, &syntax::Function)> {
        self.functions.get(name).map(|&index| (index, &self.syntax.functions[index]))
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&syntax::Variable> {
        self.variables.get(name).map(|&index| &self.syntax.variables[index])
    }
}

/// A kernel or function together with everything that it can reach.
pub(crate) struct Program {
    pub(crate) source: Arc<Source>,
    /// The entry's index among the source's functions.
    declaration: usize,
    /// The entry first.
    pub(crate) routines: Vec<Routine>,
    pub(crate) data: Data,
}

/// One compiled kernel or function.
pub(crate) struct Routine {
    pub(crate) name: String,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) results: Vec<Parameter>,
    /// A frame starts with a function's parameters, which the caller fills. The rest starts as zero.
    pub(crate) parameter_bytes: u32,
    pub(crate) frame_bytes: u32,
    pub(crate) code: Code,
}

impl Program {
    pub(crate) fn entry(&self) -> &Routine {
        &self.routines[0]
    }

    pub(crate) fn declaration(&self) -> &syntax::Function {
        &self.source.syntax.functions[self.declaration]
    }

    pub(crate) fn bad_arguments(&self, reason: String) -> Error {
        let declaration = self.declaration();
        let (function, line) = (declaration.name.clone(), declaration.signature.line);
        Error::Arguments { function, line, reason }
    }

    pub(crate) fn check_count(&self, noun: &str, wanted: usize, given: usize) -> Result<(), Error> {
        if wanted == given {
            return Ok(());
        }
        Err(self.bad_arguments(format!("the number of {noun} is {given}, and must be {wanted}")))
    }
}

/// Compiles the function at `index` and all that it can reach.
pub(crate) fn link(source: &Arc<Source>, index: usize) -> Result<Program, Error> {
    let mut linker = Linker::new(source);
    linker.routine(index);
    let mut routines = Vec::new();
    while let Some(&next) = linker.reached.get(routines.len()) {
        let (routine, findings) = compile(&mut linker, &source.syntax.functions[next]);
        let refusal = findings.into_iter().find(|finding| finding.concern == Concern::Unsupported);
        if let Some(Finding { function, line, detail: reason, .. }) = refusal {
            return Err(Error::Refused { function: function.to_string(), line, reason });
        }
        routines.extend(routine);
    }
    let data = linker.into_data();
    Ok(Program { source: source.clone(), declaration: index, routines, data })
}

pub(crate) fn check(source: &Source) -> Vec<Finding> {
    let mut linker = Linker::new(source);
    let mut findings = Vec::new();
    for function in source.syntax.functions.iter().filter(|function| function.body.is_some()) {
        linker.forget_layout();
        findings.extend(compile(&mut linker, function).1);
    }
    findings.sort();
    findings.dedup();
    findings
}

/// There is a routine unless a finding says that something is unsupported.
fn compile<'a>(
    linker: &mut Linker<'a>,
    function: &'a syntax::Function,
) -> (Option<Routine>, Vec<Finding>) {
    let mut notes = Notes { function: function.name.as_str().into(), findings: Vec::new() };
    let routine = run_passes(linker, function, &mut notes)
        .map_err(|reason| notes.add(function.signature.line, Concern::Unsupported, reason));
    (routine.ok(), notes.findings)
}

fn run_passes<'a>(
    linker: &mut Linker<'a>,
    function: &'a syntax::Function,
    notes: &mut Notes,
) -> Result<Routine, String> {
    let (mut body, mut routine) = lower::function(linker, function, notes)?;
    let mut effort = Effort(0);
    flow::arrange(&mut body, &mut effort)?;
    webs::rename(&mut body, &mut effort)?;
    signature::infer_types(&body, function.kind, &mut routine);
    let source = linker.source;
    let settings = ptxas::Settings {
        fmad: source.fmad,
        debug: source.syntax.target_options.iter().any(|option| option == "debug"),
    };
    ptxas::rewrite(&mut body, settings, &mut linker.operations, notes);
    routine.code = allocate::columns(body)?;
    Ok(routine)
}

/// Counts visits to blocks, which a tangled function could make quadratic in its length.
struct Effort(usize);

impl Effort {
    fn spend(&mut self, visits: usize) -> Result<(), String> {
        self.0 += visits;
        if self.0 > MAX_FLOW_VISITS {
            return Err(format!("its control flow takes over {MAX_FLOW_VISITS} visits to analyse"));
        }
        Ok(())
    }
}
