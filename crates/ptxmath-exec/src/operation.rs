//! The core's instructions, decoded once, together with how the PTX spelled them.

use std::collections::HashMap;
use std::sync::Arc;

use ptxmath::{Evaluator, Instruction, Type};
use ptxmath_arch::ArchId;

/// One register-to-register instruction.
pub(crate) struct Operation {
    /// Kept because ptxas treats `mul.f32` and `mul.rn.f32` differently.
    pub(crate) spelling: String,
    pub(crate) instruction: Instruction,
    pub(crate) evaluator: Evaluator,
}

impl Operation {
    pub(crate) fn mnemonic(&self) -> &str {
        self.spelling.split('.').next().unwrap_or_default()
    }

    pub(crate) fn has(&self, modifier: &str) -> bool {
        self.spelling.split('.').any(|word| word == modifier)
    }

    pub(crate) fn result(&self) -> Type {
        self.instruction.results()[0]
    }

    pub(crate) fn is_directed(&self) -> bool {
        ["rz", "rm", "rp"].iter().any(|mode| self.has(mode))
    }

    /// Float arithmetic that names no rounding mode, which leaves ptxas free to rearrange it.
    pub(crate) fn is_unrounded(&self) -> bool {
        is_float(self.result()) && !self.has("rn") && !self.is_directed()
    }
}

pub(crate) fn is_float(ty: Type) -> bool {
    matches!(ty, Type::F16 | Type::F16x2 | Type::Bf16 | Type::Bf16x2 | Type::F32 | Type::F64)
}

pub(crate) fn is_signed(ty: Type) -> bool {
    matches!(ty, Type::S8 | Type::S16 | Type::S32 | Type::S64)
}

/// The type that a word of an opcode names, for the instructions that only move bits.
pub(crate) fn type_named(word: &str) -> Option<Type> {
    use Type::*;
    Some(match word {
        "pred" => Pred,
        "b8" | "u8" => U8,
        "s8" => S8,
        "b16" => B16,
        "u16" => U16,
        "s16" => S16,
        "b32" => B32,
        "u32" => U32,
        "s32" => S32,
        "b64" => B64,
        "u64" => U64,
        "s64" => S64,
        "f16" => F16,
        "f16x2" => F16x2,
        "bf16" => Bf16,
        "bf16x2" => Bf16x2,
        "f32" => F32,
        "f64" => F64,
        _ => return None,
    })
}

/// The operations of one architecture, by spelling.
pub(crate) struct Operations {
    pub(crate) arch: ArchId,
    known: HashMap<String, Arc<Operation>>,
}

impl Operations {
    pub(crate) fn new(arch: ArchId) -> Self {
        Self { arch, known: HashMap::new() }
    }

    /// An instruction of the user's, or why it cannot run.
    pub(crate) fn find(&mut self, spelling: &str) -> Result<Arc<Operation>, String> {
        if let Some(operation) = self.known.get(spelling) {
            return Ok(operation.clone());
        }
        let instruction: Instruction = spelling.parse().map_err(|_| unsupported(spelling))?;
        let evaluator = instruction.on(self.arch).map_err(|error| error.to_string())?;
        let operation =
            Arc::new(Operation { spelling: spelling.to_owned(), instruction, evaluator });
        self.known.insert(spelling.to_owned(), operation.clone());
        Ok(operation)
    }

    /// An instruction that this crate writes itself, which the architecture need not have.
    pub(crate) fn helper(&mut self, spelling: &str) -> Arc<Operation> {
        self.find(spelling).unwrap_or_else(|_| Arc::new(builtin(spelling)))
    }
}

pub(crate) fn unsupported(name: &str) -> String {
    format!("`{name}` is not supported")
}

fn builtin(spelling: &str) -> Operation {
    let instruction: Instruction =
        spelling.parse().unwrap_or_else(|error| panic!("this crate wrote {spelling}: {error}"));
    let evaluator = instruction.on(ArchId::plain(90)).expect("sm_90 has what this crate writes");
    Operation { spelling: spelling.to_owned(), instruction, evaluator }
}

/// One value of an instruction that this crate names, whatever the host's floating-point state.
pub(crate) fn evaluate(spelling: &str, operands: &[u64]) -> u64 {
    builtin(spelling).evaluator.eval(operands).expect("this crate passes the right operands")[0]
}
