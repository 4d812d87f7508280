//! Names: declaring them, laying out the frame, and looking them up.

use std::collections::HashMap;
use std::sync::Arc;

use ptxmath::Type;
use ptxmath_syntax::{self as syntax, Label, Statement, Variable};

use super::{Lowered, Lowering};
use crate::Parameter;
use crate::ir::{Kind, Reg, Slot, Width};
use crate::limits::{MAX_LOCAL_BYTES, MAX_PARAMETER_BYTES};
use crate::operation::{type_named, unsupported};

#[derive(Clone, Copy)]
pub(super) enum Symbol<'a> {
    /// With its number, if the declaration is of a run such as `%r<8>`.
    Register(&'a Variable, u32),
    /// A local variable, or a parameter of a function or a call.
    Frame(Slot),
    KernelParameter(Slot),
    /// Global, constant or shared.
    Static(&'a Variable),
    Label(usize),
    Targets(&'a [String]),
}

pub(in crate::compile) fn declared_type(variable: &Variable) -> Lowered<Type> {
    let spelling = variable.ty.to_string();
    type_named(&spelling[1..]).ok_or_else(|| unsupported(&format!("{spelling} {}", variable.name)))
}

impl<'a> Lowering<'a, '_> {
    /// Labels are known throughout their scope, before they are placed.
    pub(super) fn open_scope(&mut self, statements: &'a [Statement]) {
        let mut scope = HashMap::new();
        for statement in statements {
            match statement {
                Statement::Label(label) => {
                    scope.insert(Key::plain(&label.name), Symbol::Label(self.new_block()))
                }
                Statement::Targets { label, targets } => {
                    scope.insert(Key::plain(&label.name), Symbol::Targets(targets))
                }
                _ => None,
            };
        }
        self.scopes.push(scope);
    }

    pub(super) fn new_block(&mut self) -> usize {
        self.body.blocks.push(Vec::new());
        self.body.blocks.len() - 1
    }

    pub(super) fn place_label(&mut self, label: &Label) -> Lowered {
        self.line = label.span.line;
        let block = self.label(&label.name)?;
        if block == self.block || !self.body.blocks[block].is_empty() {
            return Err(format!("the label `{}` is defined twice", label.name));
        }
        self.emit_always(Kind::Jump(block), vec![], vec![]);
        self.block = block;
        Ok(())
    }

    pub(super) fn label(&self, name: &str) -> Lowered<usize> {
        match self.lookup(name) {
            Some(Symbol::Label(block)) => Ok(block),
            _ => Err(format!("`{name}` is not a label")),
        }
    }

    pub(super) fn declare(&mut self, variable: &'a Variable) -> Lowered {
        let symbol = match variable.space {
            syntax::Space::Reg => Symbol::Register(variable, 0),
            syntax::Space::Local | syntax::Space::Param => {
                Symbol::Frame(self.reserve(variable.bytes(), variable.align)?)
            }
            _ => Symbol::Static(variable),
        };
        self.define(variable, symbol)
    }

    fn define(&mut self, variable: &'a Variable, symbol: Symbol<'a>) -> Lowered {
        let scope = self.scopes.last_mut().expect("a function is a scope");
        let key = Key { name: &variable.name, is_run: variable.count.is_some() };
        if scope.contains_key(&key) {
            return Err(format!("`{}` is declared twice", variable.name));
        }
        scope.insert(key, symbol);
        Ok(())
    }

    pub(super) fn reserve(&mut self, bytes: u64, align: u32) -> Lowered<Slot> {
        let offset = u64::from(self.frame_top).next_multiple_of(align.max(4).into());
        let end = offset.saturating_add(bytes);
        if end > MAX_LOCAL_BYTES.into() {
            return Err(format!("local memory is past the limit of {} KiB", MAX_LOCAL_BYTES >> 10));
        }
        self.frame_top = end.next_multiple_of(4) as u32;
        self.frame_bytes = self.frame_bytes.max(self.frame_top);
        Ok(Slot { offset: offset as u32, bytes: bytes as u32 })
    }

    pub(super) fn declare_parameters(
        &mut self,
        function: &'a syntax::Function,
    ) -> Lowered<Vec<Parameter>> {
        let mut parameters = Vec::new();
        let mut end = 0u64;
        for variable in &function.parameters {
            let slot = if self.is_kernel {
                let offset = end.next_multiple_of(variable.align.into());
                end = offset.saturating_add(variable.bytes());
                if end > MAX_PARAMETER_BYTES {
                    return Err(format!(
                        "its parameters are past the limit of {MAX_PARAMETER_BYTES} bytes"
                    ));
                }
                let slot = Slot { offset: offset as u32, bytes: variable.bytes() as u32 };
                self.define(variable, Symbol::KernelParameter(slot))?;
                slot
            } else {
                let (slot, register) = self.declare_in_frame(variable)?;
                if let Some(register) = register {
                    self.emit(
                        Kind::LoadFrame(slot.offset, declared_type(variable)?),
                        vec![register],
                        vec![],
                    );
                }
                slot
            };
            parameters.push(describe(&self.notes.function, variable, slot)?);
        }
        Ok(parameters)
    }

    pub(super) fn declare_results(
        &mut self,
        function: &'a syntax::Function,
    ) -> Lowered<Vec<Parameter>> {
        let mut results = Vec::new();
        for variable in &function.results {
            let (slot, register) = self.declare_in_frame(variable)?;
            self.register_results.extend(register.map(|register| (register, slot.offset)));
            results.push(describe(&self.notes.function, variable, slot)?);
        }
        Ok(results)
    }

    /// Everything passes between functions in their frames, even what is declared as a register.
    fn declare_in_frame(&mut self, variable: &'a Variable) -> Lowered<(Slot, Option<Reg>)> {
        let slot = self.reserve(variable.bytes(), variable.align)?;
        if variable.space != syntax::Space::Reg {
            self.define(variable, Symbol::Frame(slot))?;
            return Ok((slot, None));
        }
        if variable.bytes() != variable.ty.bytes().into() {
            return Err(format!("the vector parameter `{}` is not supported", variable.name));
        }
        self.declare(variable)?;
        Ok((slot, Some(self.register(variable, 0, 0)?)))
    }

    pub(super) fn lookup(&self, name: &str) -> Option<Symbol<'a>> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
        let in_scope = |scope: &HashMap<Key<'a>, Symbol<'a>>| {
            let in_run = |at: usize| {
                let Symbol::Register(run, _) =
                    *scope.get(&Key { name: &name[..at], is_run: true })?
                else {
                    return None;
                };
                let number = name[at..].parse().ok().filter(|&number| Some(number) < run.count)?;
                Some(Symbol::Register(run, number))
            };
            let digits = stem.max(name.len().saturating_sub(10))..name.len();
            digits.into_iter().find_map(in_run).or_else(|| scope.get(&Key::plain(name)).copied())
        };
        let in_module = || self.linker.source.variable(name).map(Symbol::Static);
        self.scopes.iter().rev().find_map(in_scope).or_else(in_module)
    }

    pub(super) fn register(
        &mut self,
        variable: &'a Variable,
        number: u32,
        element: u32,
    ) -> Lowered<Reg> {
        if let Some(&reg) = self.registers.get(&(std::ptr::from_ref(variable), number, element)) {
            return Ok(reg);
        }
        let reg = self.fresh(Width::of(declared_type(variable)?));
        self.registers.insert((variable, number, element), reg);
        Ok(reg)
    }
}

/// `%r<8>` and `%r` are different declarations.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Key<'a> {
    name: &'a str,
    is_run: bool,
}

impl<'a> Key<'a> {
    fn plain(name: &'a str) -> Self {
        Self { name, is_run: false }
    }
}

fn describe(function: &Arc<str>, variable: &Variable, slot: Slot) -> Lowered<Parameter> {
    if slot.bytes == 0 {
        return Err(format!("the parameter `{}` has no size", variable.name));
    }
    Ok(Parameter {
        name: variable.name.clone(),
        function: function.clone(),
        line: variable.span.line,
        offset: slot.offset,
        bytes: slot.bytes,
        half: None,
        ty: declared_type(variable).ok().filter(|ty| ty.bytes() == slot.bytes as usize),
    })
}
