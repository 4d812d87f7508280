//! The core's instructions. Their names are read here, once, so that no pass looks at text.

use std::collections::HashMap;
use std::sync::Arc;

use ptxmath::approx::Function;
use ptxmath::warp_loop::WarpLoop;
use ptxmath::{DEFAULT_ARCH, Evaluator, Instruction, Type, Types};
use ptxmath_arch::ArchId;

use super::{Dependence, Derivation};

/// The opcodes that some pass has a rule for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Opcode {
    Add,
    Sub,
    Mul,
    /// `fma` or `mad`.
    MulAdd,
    Div,
    Rem,
    Neg,
    Abs,
    MinOrMax,
    Select,
    Convert,
    /// One that the special function unit has a table for, approximate or not.
    Function(Function),
    Other,
}

/// What an instruction's name says of its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    /// Nothing, which leaves ptxas free to rearrange it.
    Unnamed,
    Nearest,
    Directed,
    Approx,
    Full,
}

/// One register-to-register instruction.
pub(crate) struct Operation {
    pub(crate) evaluator: Evaluator,
    pub(crate) warp_loop: Option<WarpLoop>,
    pub(crate) opcode: Opcode,
    pub(crate) operands: Types,
    pub(crate) result: Type,
    pub(crate) rounding: Rounding,
    pub(crate) ftz: bool,
    pub(crate) saturates: bool,
    pub(crate) dependence: Dependence,
    pub(crate) derivation: Derivation,
}

impl Operation {
    fn new(evaluator: Evaluator) -> Self {
        let instruction = evaluator.instruction();
        let opcode = match instruction.opcode() {
            "add" => Opcode::Add,
            "sub" => Opcode::Sub,
            "mul" => Opcode::Mul,
            "fma" | "mad" => Opcode::MulAdd,
            "div" => Opcode::Div,
            "rem" => Opcode::Rem,
            "neg" => Opcode::Neg,
            "abs" => Opcode::Abs,
            "min" | "max" => Opcode::MinOrMax,
            "selp" => Opcode::Select,
            "cvt" => Opcode::Convert,
            "rcp" => Opcode::Function(Function::Rcp),
            "sqrt" => Opcode::Function(Function::Sqrt),
            "rsqrt" => Opcode::Function(Function::Rsqrt),
            "sin" => Opcode::Function(Function::Sin),
            "cos" => Opcode::Function(Function::Cos),
            "lg2" => Opcode::Function(Function::Lg2),
            "ex2" => Opcode::Function(Function::Ex2),
            "tanh" => Opcode::Function(Function::Tanh),
            _ => Opcode::Other,
        };
        let (operands, result) = (instruction.operands(), instruction.results()[0]);
        let (rounding, ftz, saturates) = (Rounding::Unnamed, false, false);
        let (dependence, derivation) = (Dependence::of(instruction), Derivation::of(instruction));
        let mut operation = Self {
            evaluator,
            warp_loop: evaluator.warp_loop(),
            opcode,
            operands,
            result,
            rounding,
            ftz,
            saturates,
            dependence,
            derivation,
        };
        for word in instruction.to_string().split('.') {
            match word {
                "rn" => operation.rounding = Rounding::Nearest,
                "rz" | "rm" | "rp" => operation.rounding = Rounding::Directed,
                "approx" => operation.rounding = Rounding::Approx,
                "full" => operation.rounding = Rounding::Full,
                "ftz" => operation.ftz = true,
                "sat" => operation.saturates = true,
                // These make an operation of their own, which no rule is about.
                "NaN" | "xorsign" => operation.opcode = Opcode::Other,
                _ => {}
            }
        }
        operation
    }

    pub(crate) fn instruction(&self) -> Instruction {
        self.evaluator.instruction()
    }

    pub(crate) fn is_approximate(&self) -> bool {
        matches!(self.rounding, Rounding::Approx | Rounding::Full)
    }
}

/// The operations of one architecture, by name.
pub(crate) struct Operations {
    arch: ArchId,
    known: HashMap<String, Arc<Operation>>,
}

impl Operations {
    pub(crate) fn new(arch: ArchId) -> Self {
        Self { arch, known: HashMap::new() }
    }

    pub(crate) fn find(&mut self, name: &str) -> Result<Arc<Operation>, ptxmath::Error> {
        if let Some(operation) = self.known.get(name) {
            return Ok(operation.clone());
        }
        let operation = Arc::new(Operation::new(name.parse::<Instruction>()?.on(self.arch)?));
        self.known.insert(name.to_owned(), operation.clone());
        Ok(operation)
    }

    /// An instruction that this crate writes itself, which the architecture need not have.
    pub(crate) fn helper(&mut self, name: &str) -> Arc<Operation> {
        self.find(name).unwrap_or_else(|_| Arc::new(Operation::new(builtin(name))))
    }
}

pub(crate) fn builtin(name: &str) -> Evaluator {
    let evaluator = name.parse::<Instruction>().and_then(|found| found.on(DEFAULT_ARCH));
    evaluator.unwrap_or_else(|error| panic!("this crate wrote {name}: {error}"))
}

/// One value of an instruction that this crate names, whatever the host's floating-point state.
pub(crate) fn evaluate(name: &str, operands: &[u64]) -> u64 {
    builtin(name).eval(operands).expect("this crate passes the right operands")[0]
}
