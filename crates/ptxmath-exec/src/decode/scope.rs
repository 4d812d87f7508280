//! Names: declaring them and looking them up.

use ptxmath_syntax::{self as syntax, Label, Statement, Variable};
use rustc_hash::FxHashMap;

use super::statics::is_static;
use super::types::Expect;
use super::{Decoded, Decoder, unsupported};
use crate::ir::{Kind, Reg, Slot};

/// What a name stands for.
#[derive(Clone, Copy)]
pub(super) enum Name<'a> {
    /// With its number, if the declaration is of a run such as `%r<8>`.
    Register(&'a Variable, u32),
    /// A local variable, or a parameter of a function or a call.
    Frame(&'a Variable, Slot),
    KernelParameter(&'a Variable, Slot),
    /// By its place among the module's statics.
    Static(usize),
    Label(usize),
    /// Labels or functions.
    Targets(&'a [String]),
    /// Results and parameters.
    Prototype(&'a [Variable], &'a [Variable]),
}

/// By name, and whether that is a run's: `%r<8>` and `%r` are different declarations.
pub(super) type Scope<'a> = FxHashMap<(&'a str, bool), Name<'a>>;

impl<'a> Decoder<'a> {
    /// Labels are known throughout their scope, before they are placed.
    pub(super) fn open_scope(&mut self, statements: &'a [Statement]) {
        let mut scope = Scope::default();
        for statement in statements {
            let (label, meaning) = match statement {
                Statement::Label(label) => (label, Name::Label(self.new_block())),
                Statement::Targets { label, targets } => (label, Name::Targets(targets)),
                Statement::Prototype { label, results, parameters } => {
                    (label, Name::Prototype(results, parameters))
                }
                _ => continue,
            };
            scope.insert((&label.name, false), meaning);
        }
        self.scopes.push(scope);
    }

    pub(super) fn new_block(&mut self) -> usize {
        self.body.blocks.push(Vec::new());
        self.body.blocks.len() - 1
    }

    pub(super) fn place_label(&mut self, label: &Label) -> Decoded {
        self.line = label.span.line;
        let block = self.label(&label.name)?;
        if block == self.block || !self.body.blocks[block].is_empty() {
            return Err(format!("the label `{}` is defined twice", label.name));
        }
        self.emit_always(Kind::Jump(block), vec![], vec![]);
        self.block = block;
        Ok(())
    }

    pub(super) fn label(&self, name: &str) -> Decoded<usize> {
        match self.lookup(name) {
            Some(Name::Label(block)) => Ok(block),
            _ => Err(format!("`{name}` is not a label")),
        }
    }

    pub(super) fn declare(&mut self, variable: &'a Variable) -> Decoded {
        let Variable { name, space, .. } = variable;
        let meaning = if is_static(variable) {
            self.next_static += 1;
            Name::Static(self.next_static - 1)
        } else if !variable.initializer.is_empty() {
            return Err(format!("the {space} variable `{name}` cannot have an initial value"));
        } else if *space != syntax::Space::Reg {
            let slot = self.frame.reserve_for(variable)?;
            if self.is_watched && *space == syntax::Space::Local {
                self.body.names.locals.push((slot, name.clone()));
            }
            Name::Frame(variable, slot)
        } else if variable.dimensions.is_empty() {
            Name::Register(variable, 0)
        } else {
            return Err(format!("the register `{name}` cannot be an array"));
        };
        self.define(variable, meaning)
    }

    pub(super) fn define(&mut self, variable: &'a Variable, meaning: Name<'a>) -> Decoded {
        let Variable { name, space, count, .. } = variable;
        if count.is_some() && !matches!(meaning, Name::Register(..)) {
            return Err(unsupported(&format!("{space} {name}<>")));
        }
        let scope = self.scopes.last_mut().expect("a function is a scope");
        match scope.insert((name, count.is_some()), meaning) {
            Some(_) => Err(format!("`{name}` is declared twice")),
            None => Ok(()),
        }
    }

    /// Gives `None` too for a variable that is declared only after the function.
    pub(super) fn lookup(&self, name: &str) -> Option<Name<'a>> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let number = name[stem.len()..].parse::<u32>().ok();
        let in_scope = |scope: &Scope<'a>| {
            let in_run = match scope.get(&(stem, true)) {
                Some(&Name::Register(run, _)) => {
                    number.filter(|&n| Some(n) < run.count).map(|n| Name::Register(run, n))
                }
                _ => None,
            };
            scope.get(&(name, false)).copied().or(in_run)
        };
        let in_module = || self.outside(name)?.ok().map(Name::Static);
        self.scopes.iter().rev().find_map(in_scope).or_else(in_module)
    }

    /// Why [`lookup`](Self::lookup) found nothing.
    pub(super) fn undeclared(&self, name: &str) -> String {
        let early = self.outside(name).and_then(Result::err);
        // The `a1` of `.global .u32 a<3>`.
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let numbered = || self.source.statics[self.outside(stem)?.ok()?].home.clone().err();
        early.or_else(numbered).unwrap_or_else(|| format!("`{name}` is not declared"))
    }

    fn outside(&self, name: &str) -> Option<Decoded<usize>> {
        self.source.statics.outside(name, self.function.span.range().start)
    }

    pub(super) fn register(&mut self, variable: &Variable, number: u32, at: u32) -> Decoded<Reg> {
        let width = declared_type(variable)?.width();
        let key = (std::ptr::from_ref(variable), number, at);
        Ok(*self.registers.entry(key).or_insert_with(|| {
            let reg = self.body.registers.fresh(width);
            if self.is_watched {
                let number = variable.count.map(|_| number.to_string()).unwrap_or_default();
                self.body.names.registers.insert(reg, format!("{}{number}", variable.name));
            }
            reg
        }))
    }
}

pub(super) fn declared_type(variable: &Variable) -> Decoded<Expect> {
    let refuse = || unsupported(&format!("{} {}", variable.ty, variable.name));
    Expect::declared(shape(variable).1).ok_or_else(refuse)
}

/// How many elements it has, and of what type. A `.b128` is held as two halves.
pub(super) fn shape(variable: &Variable) -> (u32, syntax::Type) {
    match variable.ty {
        syntax::Type::B128 => (2 * variable.lanes, syntax::Type::B64),
        ty => (variable.lanes, ty),
    }
}
