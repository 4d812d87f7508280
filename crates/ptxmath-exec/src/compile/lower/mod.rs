//! Turns a function's statements into blocks of ops. Each family of instructions has a file, and
//! `Lowering::instruction` picks among them.

mod access;
mod arithmetic;
mod atomic;
mod control;
mod matrix;
mod meeting;
mod modifiers;
mod operand;
mod scope;

use std::collections::HashMap;

use modifiers::Modifiers;
pub(super) use operand::Literal;
use ptxmath_syntax::{self as syntax, FunctionKind, Instruction, Operand, Statement};
pub(super) use scope::declared_type;
use scope::{Key, Symbol};

use super::{Code, Linker, Routine};
use crate::Concern;
use crate::check::Notes;
use crate::ir::{Body, Guard, Kind, Op, Reg, Width};
use crate::operation::unsupported;

/// The error is why the instruction at hand cannot run.
type Lowered<T = ()> = Result<T, String>;

struct Lowering<'a, 'l> {
    linker: &'l mut Linker<'a>,
    notes: &'l mut Notes,
    is_kernel: bool,
    body: Body,
    /// The block that is being filled.
    block: usize,
    scopes: Vec<HashMap<Key<'a>, Symbol<'a>>>,
    /// By declaration, number in its run and element of its vector. Made on first use.
    registers: HashMap<(*const syntax::Variable, u32, u32), Reg>,
    /// The flag that `add.cc` sets and `addc` reads.
    carry: Reg,
    /// Results that were declared as registers, and their offsets in the frame.
    register_results: Vec<(Reg, u32)>,
    frame_top: u32,
    frame_bytes: u32,
    /// Of the instruction at hand.
    line: u32,
    guard: Option<Guard>,
    /// Ops that finish the instruction at hand, by widening its results.
    epilogue: Vec<Op>,
}

/// The routine has everything but its code. An instruction that cannot run is noted and left out.
pub(super) fn function<'a>(
    linker: &mut Linker<'a>,
    function: &'a syntax::Function,
    notes: &mut Notes,
) -> Lowered<(Body, Routine)> {
    let is_cluster = |name: &str| name.contains("cluster");
    if let Some(directive) = function.directives.iter().find(|d| is_cluster(&d.name)) {
        return Err(unsupported(&format!(".{}", directive.name)));
    }
    let mut body = Body { blocks: vec![Vec::new()], ..Body::default() };
    let mut lowering = Lowering {
        linker,
        notes,
        is_kernel: function.kind == FunctionKind::Entry,
        carry: body.registers.fresh(Width::B8),
        body,
        block: 0,
        scopes: vec![HashMap::new()],
        registers: HashMap::new(),
        register_results: Vec::new(),
        frame_top: 0,
        frame_bytes: 0,
        line: function.signature.line,
        guard: None,
        epilogue: Vec::new(),
    };
    let parameters = lowering.declare_parameters(function)?;
    let parameter_bytes = lowering.frame_top;
    let results = lowering.declare_results(function)?;
    lowering.scope(function.body.as_deref().unwrap_or_default());
    lowering.ret();
    let (name, frame_bytes) = (function.name.clone(), lowering.frame_bytes);
    let code = Code::default();
    Ok((lowering.body, Routine { name, parameters, results, parameter_bytes, frame_bytes, code }))
}

impl<'a> Lowering<'a, '_> {
    fn scope(&mut self, statements: &'a [Statement]) {
        let frame_top = self.frame_top;
        self.open_scope(statements);
        for statement in statements {
            let lowered = match statement {
                Statement::Variable(variable) => {
                    self.line = variable.span.line;
                    self.declare(variable)
                }
                Statement::Label(label) => self.place_label(label),
                Statement::Instruction(instruction) => self.guarded(instruction),
                Statement::Scope(inner) => {
                    self.scope(inner);
                    Ok(())
                }
                _ => Ok(()),
            };
            if let Err(reason) = lowered {
                self.notes.add(self.line, Concern::Unsupported, reason);
            }
        }
        self.scopes.pop();
        self.frame_top = frame_top;
    }

    fn guarded(&mut self, instruction: &'a Instruction) -> Lowered {
        self.line = instruction.span.line;
        if let Some(guard) = &instruction.guard {
            let mut predicate = self.predicate(&guard.predicate)?;
            // With two destinations, the first could change the guard of the second.
            if let [Operand::Pair(..), ..] = instruction.operands[..] {
                predicate = self.temporary(Kind::Move, Width::B8, vec![predicate]);
            }
            self.guard = Some(Guard { predicate, negated: guard.negated });
        }
        let lowered = self.instruction(instruction);
        self.body.blocks[self.block].append(&mut self.epilogue);
        self.guard = None;
        lowered
    }

    fn instruction(&mut self, instruction: &'a Instruction) -> Lowered {
        let words = Modifiers::new(instruction);
        match instruction.mnemonic() {
            "mov" => self.mov(words),
            "cvta" => self.convert_address(words),
            "isspacep" => self.test_address(words),
            "ld" | "ldu" => self.load(words),
            "st" => self.store(words),
            "atom" | "red" => self.atomic(words),
            "ldmatrix" | "stmatrix" => self.matrix(words),
            "bar" | "barrier" => self.barrier(words),
            "shfl" | "vote" | "match" | "redux" | "elect" | "activemask" => self.warp(words),
            "bra" | "brx" | "call" | "ret" | "exit" | "trap" => self.control(words),
            "fence" | "membar" => {
                self.emit(Kind::Fence, vec![], vec![]);
                Ok(())
            }
            // These concern caches and timing alone, and launches never overlap.
            "nanosleep" | "prefetch" | "prefetchu" | "griddepcontrol" | "pmevent" => Ok(()),
            "createpolicy" => self.cache_policy(words),
            _ => self.arithmetic(instruction),
        }
    }

    fn op(&self, kind: Kind, results: Vec<Reg>, operands: Vec<Reg>) -> Op {
        Op { guard: self.guard, ..Op::new(kind, results, operands, self.line) }
    }

    /// Adds an op under the guard of the instruction at hand.
    fn emit(&mut self, kind: Kind, results: Vec<Reg>, operands: Vec<Reg>) {
        let op = self.op(kind, results, operands);
        self.body.blocks[self.block].push(op);
    }

    /// Adds an op that runs whatever the guard says.
    fn emit_always(&mut self, kind: Kind, results: Vec<Reg>, operands: Vec<Reg>) {
        self.body.blocks[self.block].push(Op::new(kind, results, operands, self.line));
    }

    fn temporary(&mut self, kind: Kind, width: Width, operands: Vec<Reg>) -> Reg {
        let result = self.fresh(width);
        self.emit_always(kind, vec![result], operands);
        result
    }

    /// A step of arithmetic that the instruction at hand implies.
    fn compute(&mut self, spelling: &str, operands: &[Reg]) -> Reg {
        let operation = self.linker.operations.helper(spelling);
        let width = Width::of(operation.result());
        self.temporary(Kind::Eval(operation), width, operands.to_vec())
    }

    fn fresh(&mut self, width: Width) -> Reg {
        self.body.registers.fresh(width)
    }

    fn constant(&mut self, width: Width, bits: u64) -> Reg {
        self.body.registers.constant(width, bits)
    }

    fn word(&mut self, value: u32) -> Reg {
        self.constant(Width::B32, value.into())
    }

    fn width(&self, reg: Reg) -> Width {
        self.body.registers.width(reg)
    }
}
