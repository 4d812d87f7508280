//! Takes each function through the passes once, and joins it to all that it can reach.

mod program;
mod shared;
mod signature;

use std::sync::{Arc, OnceLock};

pub(crate) use program::Program;

use crate::check::Notes;
use crate::decode::{self, Signature, Source, Uses};
use crate::ir::{Operations, Symbol};
use crate::optimise::{self, Code};
use crate::{Concern, Error, Finding, Options, flow, ptxas, sanitize};

/// A module's functions, each compiled on first use.
pub(crate) struct Library {
    pub(crate) source: Arc<Source>,
    options: Options,
    /// Whether it is compiled for the sanitizer.
    is_watched: bool,
    compiled: Vec<OnceLock<Compiled>>,
}

/// There is a routine unless a finding says that something is unsupported.
type Compiled = (Option<Arc<Routine>>, Vec<Finding>);

/// One compiled kernel or function.
pub(crate) struct Routine {
    /// Its place among the module's functions.
    pub(crate) index: usize,
    pub(crate) name: String,
    pub(crate) signature: Signature,
    pub(crate) code: Code,
    uses: Uses,
}

impl Routine {
    /// Whether its code mentions a variable or function.
    pub(crate) fn names(&self, symbol: Symbol) -> bool {
        self.uses.symbols.contains(&symbol)
    }
}

impl Library {
    pub(crate) fn new(source: Source, options: Options) -> Self {
        Self::of(Arc::new(source), options, false)
    }

    fn of(source: Arc<Source>, options: Options, is_watched: bool) -> Self {
        let compiled = source.syntax.functions.iter().map(|_| OnceLock::new()).collect();
        Self { source, options, is_watched, compiled }
    }

    pub(crate) fn check(self: &Arc<Self>) -> Vec<Finding> {
        let syntax = &self.source.syntax;
        let mut findings = Vec::new();
        for (index, _) in syntax.functions.iter().enumerate().filter(|(_, f)| f.body.is_some()) {
            findings.extend_from_slice(&self.compile(index).1);
            // Linking adds the limits on memory.
            if let Err(Error::Refused { function, line, reason, .. }) = Program::link(self, index) {
                let (function, concern) = (function.into(), Concern::Unsupported);
                findings.push(Finding { line, function, concern, detail: reason });
            }
        }
        for spelling in &syntax.nonstandard {
            let at = spelling.span.range().start;
            let holder = syntax.functions.iter().find(|f| f.span.range().contains(&at));
            findings.push(Finding {
                line: spelling.span.line,
                function: holder.map_or("", |function| &function.name).into(),
                concern: Concern::Nonstandard,
                detail: format!("ptxas refuses {}", spelling.description),
            });
        }
        findings.sort();
        findings.dedup();
        findings
    }

    fn routine(&self, index: usize) -> Result<&Arc<Routine>, Error> {
        let (routine, findings) = self.compile(index);
        match findings.iter().find(|finding| finding.concern == Concern::Unsupported) {
            Some(finding) => Err(self.refusal(index, finding.line, finding.detail.clone())),
            None => Ok(routine.as_ref().expect("nothing was unsupported")),
        }
    }

    fn refusal(&self, index: usize, line: u32, reason: String) -> Error {
        let function = self.source.syntax.functions[index].name.clone();
        let [origin, _] = self.source.origins(index, line);
        Error::Refused { function, line, reason, origin }
    }

    fn compile(&self, index: usize) -> &Compiled {
        self.compiled[index].get_or_init(|| {
            let function = &self.source.syntax.functions[index];
            let mut notes = Notes { function: function.name.as_str().into(), findings: Vec::new() };
            let routine = (self.run_passes(index, &mut notes))
                .map_err(|reason| notes.add(function.signature.line, Concern::Unsupported, reason));
            (routine.ok().map(Arc::new), notes.findings)
        })
    }

    fn run_passes(&self, index: usize, notes: &mut Notes) -> Result<Routine, String> {
        let (source, function) = (&*self.source, &self.source.syntax.functions[index]);
        let operations = &mut Operations::new(source.arch);
        let (mut body, mut signature, uses) =
            decode::function(source, index, self.is_watched, operations, notes)?;
        if self.is_watched {
            sanitize::mark_registers(&mut body);
        }
        flow::prepare(&mut body)?;
        signature::infer_types(&body, function.kind, &mut signature);
        // ptxas compiles a `debug` target as it is written.
        if !source.syntax.target_options.iter().any(|option| option == "debug") {
            ptxas::rewrite(&mut body, self.options.fmad, operations, notes);
        }
        let may_skip_ops = function.kind == ptxmath_syntax::FunctionKind::Entry && !self.is_watched;
        let code = optimise::code(body, operations, self.options.optimise, may_skip_ops)?;
        Ok(Routine { index, name: function.name.clone(), signature, code, uses })
    }
}
