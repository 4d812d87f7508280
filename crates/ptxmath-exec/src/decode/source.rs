//! A module's statements, indexed by name.

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;

use ptxmath_arch::ArchId;
use ptxmath_syntax::{self as syntax, FunctionKind, Operand, Origin};

use super::Decoded;
use super::statics::Statics;
use crate::SourceLine;
use crate::ir::Symbol;

pub(crate) struct Source {
    pub(crate) syntax: syntax::Module,
    pub(crate) arch: ArchId,
    pub(crate) statics: Statics,
    pub(super) functions: Functions,
    pointed_to: OnceLock<BTreeSet<usize>>,
}

/// The names of kernels and functions.
pub(super) struct Functions(HashMap<String, Declared>);

struct Declared {
    /// The place of its definition, or else of its first prototype.
    index: usize,
    /// The byte of the text from which it may be used.
    from: usize,
    /// Why device code can neither call it nor take its address.
    problem: Option<String>,
    /// Why it cannot even be launched.
    conflict: Option<String>,
}

impl Functions {
    fn new(syntax: &syntax::Module) -> Self {
        let mut names: HashMap<String, Declared> = HashMap::new();
        for (index, function) in syntax.functions.iter().enumerate() {
            let (name, from) = (&function.name, function.span.range().start);
            let first = Declared { index, from, problem: None, conflict: None };
            let declared = names.entry(name.clone()).or_insert(first);
            let known = &syntax.functions[declared.index];
            if declared.index != index && known.body.is_some() && function.body.is_some() {
                declared.conflict = Some(format!("`{name}` is defined twice"));
            } else if shape(known) != shape(function) {
                declared.conflict = Some(format!("the declarations of `{name}` differ"));
            }
            if function.body.is_some() {
                declared.index = index;
            }
        }
        for alias in &syntax.aliases {
            if let Some(&Declared { index, from, .. }) = names.get(&alias.target) {
                let own = Declared { index, from, problem: None, conflict: None };
                names.entry(alias.name.clone()).or_insert(own).index = index;
            }
        }
        for (name, declared) in &mut names {
            let function = &syntax.functions[declared.index];
            declared.problem = match (function.kind, &function.body) {
                (_, None) => Some(format!("`{name}` is not defined in this module")),
                (FunctionKind::Entry, _) => {
                    Some(format!("using the kernel `{name}` from device code is not supported"))
                }
                (FunctionKind::Func, _) => None,
            };
        }
        Self(names)
    }

    /// The function that device code means by `name`, at byte `at` of the text.
    pub(super) fn callable(&self, name: &str, at: usize) -> Decoded<usize> {
        match self.0.get(name).filter(|declared| declared.from <= at) {
            None if self.0.contains_key(name) => Err(used_early(name)),
            None => Err(format!("`{name}` is not declared")),
            Some(Declared { index, problem, .. }) => problem.clone().map_or(Ok(*index), Err),
        }
    }

    pub(super) fn check_definition(&self, name: &str) -> Decoded {
        self.0[name].conflict.clone().map_or(Ok(()), Err)
    }
}

pub(super) fn used_early(name: &str) -> String {
    format!("`{name}` is used before it is declared")
}

/// What the declarations of one function must agree on.
fn shape(function: &syntax::Function) -> impl PartialEq {
    let sizes = |list: &[syntax::Variable]| list.iter().map(|v| v.bytes()).collect::<Vec<_>>();
    (function.kind, sizes(&function.parameters), sizes(&function.results))
}

impl Source {
    pub(crate) fn new(syntax: syntax::Module, arch: ArchId) -> Self {
        let functions = Functions::new(&syntax);
        let statics = Statics::new(&syntax, &functions);
        Self { syntax, arch, statics, functions, pointed_to: OnceLock::new() }
    }

    pub(crate) fn function_named(&self, name: &str) -> Option<usize> {
        self.functions.0.get(name).map(|declared| declared.index)
    }

    /// The functions whose addresses are taken anywhere in the module.
    pub(crate) fn pointed_to(&self) -> &BTreeSet<usize> {
        self.pointed_to.get_or_init(|| {
            let all = self.syntax.functions.iter().flat_map(syntax::Function::instructions);
            let moved = all.filter(|instruction| instruction.mnemonic() == "mov");
            let in_code = moved.filter_map(|instruction| match &instruction.operands[..] {
                [_, Operand::Name(name)] => self.functions.callable(name, usize::MAX).ok(),
                _ => None,
            });
            let in_data = self.statics.iter().flat_map(|(_, variable)| variable.image.symbols());
            let function = |symbol| if let Symbol::Function(at) = symbol { Some(at) } else { None };
            in_code.chain(in_data.filter_map(function)).collect()
        })
    }

    /// What a PTX line of a function was compiled from, and where that was inlined.
    pub(crate) fn origins(&self, function: usize, line: u32) -> [Option<SourceLine>; 2] {
        let mut instructions = self.syntax.functions[function].instructions();
        let found = instructions.find(|instruction| instruction.span.line == line);
        let named = |origin: Origin| {
            let file = self.syntax.files.iter().find(|file| file.index == origin.file)?;
            (origin.line != 0).then(|| SourceLine { file: file.path.clone(), line: origin.line })
        };
        found.map_or([None; 2], |found| [found.origin, found.inlined_at]).map(|o| o.and_then(named))
    }
}
