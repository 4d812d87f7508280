//! Lays out a function's part of local memory, and its parameters.
//!
//! Everything passes between functions in their frames, even what is declared as a register.

use ptxmath_syntax::{self as syntax, Variable};

use super::scope::{Name, declared_type, shape};
use super::{Decoded, Decoder};
use crate::Parameter;
use crate::ir::{Kind, Reg, Slot, Stack, Width};
use crate::limits::{MAX_LOCAL_BYTES, MAX_PARAMETER_BYTES};

/// What a caller needs to know of a function.
#[derive(Default)]
pub(crate) struct Signature {
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) results: Vec<Parameter>,
    /// A frame starts with a function's parameters, which the caller fills. The rest starts as zero.
    pub(crate) parameter_bytes: u32,
    pub(crate) frame_bytes: u32,
    pub(crate) frame_align: u32,
}

#[derive(Default)]
pub(super) struct Layout {
    pub(super) signature: Signature,
    top: u32,
    /// The end of the latest `.local` variable. A pointer to one may outlive its scope.
    floor: u32,
    /// Results that were declared as registers, and their offsets.
    register_results: Vec<(Reg, u32)>,
    /// The stack pointer on entry, if the function uses `alloca`.
    saved_stack: Option<Reg>,
}

impl Layout {
    pub(super) fn top(&self) -> u32 {
        self.top
    }

    /// Frees the parameters of calls that lie above `top`.
    pub(super) fn release(&mut self, top: u32) {
        self.top = top.max(self.floor);
    }

    pub(super) fn reserve_for(&mut self, variable: &Variable) -> Decoded<Slot> {
        let slot = self.reserve(variable.bytes(), variable.align)?;
        if variable.space == syntax::Space::Local {
            self.floor = self.top;
        }
        Ok(slot)
    }

    pub(super) fn reserve(&mut self, bytes: u64, align: u32) -> Decoded<Slot> {
        let offset = u64::from(self.top).next_multiple_of(align.max(4).into());
        let end = offset.saturating_add(bytes);
        if end.max(align.into()) > MAX_LOCAL_BYTES.into() {
            return Err(format!("local memory is past the limit of {} KiB", MAX_LOCAL_BYTES >> 10));
        }
        self.top = end.next_multiple_of(4) as u32;
        self.signature.frame_bytes = self.signature.frame_bytes.max(self.top);
        self.signature.frame_align = self.signature.frame_align.max(align);
        Ok(Slot { offset: offset as u32, bytes: bytes as u32 })
    }
}

impl<'a> Decoder<'a> {
    pub(super) fn prologue(&mut self) -> Decoded {
        let function = self.function;
        let mut end = 0;
        for variable in &function.parameters {
            let slot = if self.is_kernel() {
                self.declare_kernel_parameter(variable, &mut end)?
            } else {
                let (slot, registers) = self.declare_in_frame(variable)?;
                for (reg, offset) in registers {
                    let load = Kind::LoadFrame(offset, declared_type(variable)?.ty);
                    self.emit(load, vec![reg], vec![]);
                }
                slot
            };
            let parameter = self.describe(variable, slot)?;
            self.frame.signature.parameters.push(parameter);
        }
        self.frame.signature.parameter_bytes = self.frame.top;
        if self.is_kernel() && !function.results.is_empty() {
            return Err("a kernel cannot have results".to_owned());
        }
        for variable in &function.results {
            let (slot, registers) = self.declare_in_frame(variable)?;
            self.frame.register_results.extend(registers);
            let result = self.describe(variable, slot)?;
            self.frame.signature.results.push(result);
        }
        if function.instructions().any(|instruction| instruction.mnemonic() == "alloca") {
            let saved = self.temporary(Kind::Stack(Stack::Save), Width::B32, vec![]);
            self.frame.saved_stack = Some(saved);
        }
        Ok(())
    }

    pub(super) fn ret(&mut self) {
        for (reg, offset) in self.frame.register_results.clone() {
            self.emit(Kind::StoreFrame(offset, self.width(reg).untyped()), vec![], vec![reg]);
        }
        if let Some(saved) = self.frame.saved_stack {
            self.emit(Kind::Stack(Stack::Restore), vec![], vec![saved]);
        }
        self.leave(Kind::Return, vec![]);
    }

    fn declare_kernel_parameter(&mut self, variable: &'a Variable, end: &mut u64) -> Decoded<Slot> {
        let offset = end.next_multiple_of(variable.align.into());
        *end = offset.saturating_add(variable.bytes());
        if *end > MAX_PARAMETER_BYTES {
            return Err(format!(
                "its parameters are past the limit of {MAX_PARAMETER_BYTES} bytes"
            ));
        }
        if variable.space != syntax::Space::Param {
            return Err(format!("the kernel's parameter `{}` must be a .param", variable.name));
        }
        let slot = Slot { offset: offset as u32, bytes: variable.bytes() as u32 };
        self.define(variable, Name::KernelParameter(variable, slot))?;
        Ok(slot)
    }

    /// Also gives the elements of one that is declared as a register, each with its offset.
    fn declare_in_frame(&mut self, variable: &'a Variable) -> Decoded<(Slot, Vec<(Reg, u32)>)> {
        let slot = self.frame.reserve(variable.bytes(), variable.align)?;
        if variable.space != syntax::Space::Reg {
            self.define(variable, Name::Frame(variable, slot))?;
            return Ok((slot, Vec::new()));
        }
        self.declare(variable)?;
        let (length, ty) = shape(variable);
        let element = |at| Ok((self.register(variable, 0, at)?, slot.offset + at * ty.bytes()));
        Ok((slot, (0..length).map(element).collect::<Decoded<_>>()?))
    }

    fn describe(&self, variable: &Variable, slot: Slot) -> Decoded<Parameter> {
        if slot.bytes == 0 {
            return Err(format!("the parameter `{}` has no size", variable.name));
        }
        let ty = declared_type(variable).ok().map(|declared| declared.ty);
        Ok(Parameter {
            name: variable.name.clone(),
            function: self.notes.function.clone(),
            line: variable.span.line,
            offset: slot.offset,
            bytes: slot.bytes,
            half: None,
            ty: ty.filter(|ty| ty.bytes() == slot.bytes as usize),
        })
    }
}
