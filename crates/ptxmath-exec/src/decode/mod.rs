//! Turns a function's statements into blocks of ops. Whatever cannot run is refused here, by name.
//!
//! Each family of instructions has a file, and `Decoder::instruction` picks among them.

mod access;
mod address;
mod arithmetic;
mod atomic;
mod availability;
mod bits;
mod call;
mod cluster;
mod control;
mod copy;
mod fragments;
mod frame;
mod image;
mod matrix;
mod mbarrier;
mod modifiers;
mod moves;
mod multiply;
mod operand;
mod scope;
mod source;
mod special;
mod statics;
mod sync;
mod types;
mod video;
mod wide;

use std::collections::BTreeSet;
use std::sync::Arc;

use availability::Availability;
pub(crate) use frame::Signature;
use modifiers::Modifiers;
use ptxmath::matrix::Mma;
use ptxmath_syntax::{self as syntax, FunctionKind, Instruction, Operand, Statement};
use rustc_hash::{FxHashMap, FxHashSet};
use scope::Scope;
pub(crate) use source::Source;
pub(crate) use statics::{Home, Static, Statics};

use crate::Concern;
use crate::check::Notes;
use crate::ir::{Body, Guard, Kind, Mark, Multiply, Op, Operations, Reg, Symbol, Width};

/// The error is why the statement at hand cannot run.
type Decoded<T = ()> = Result<T, String>;

/// What a function needs of the rest of its module.
#[derive(Default)]
pub(crate) struct Uses {
    pub(crate) symbols: BTreeSet<Symbol>,
    pub(crate) indirect_calls: bool,
    pub(crate) reserved_shared: bool,
}

struct Decoder<'a> {
    source: &'a Source,
    function: &'a syntax::Function,
    operations: &'a mut Operations,
    notes: &'a mut Notes,
    availability: Availability,
    /// Opcodes that have passed it.
    available: FxHashSet<&'a str>,
    body: Body,
    uses: Uses,
    frame: frame::Layout,
    /// The block that is being filled.
    block: usize,
    scopes: Vec<Scope<'a>>,
    /// The next of the function's own among the module's statics.
    next_static: usize,
    /// By declaration, number in its run and element of its vector. Made on first use.
    registers: FxHashMap<(*const syntax::Variable, u32, u32), Reg>,
    /// Registers that a float instruction wrote last, in the order of the text.
    floats: FxHashSet<Reg>,
    /// A kernel repeats a few of them many times.
    multiplies: FxHashMap<(Mma, multiply::Immediates), Arc<Multiply>>,
    /// The flag that `add.cc` sets and `addc` reads.
    carry: Reg,
    /// Of the statement at hand.
    line: u32,
    guard: Option<Guard>,
    /// Ops that finish the instruction at hand, by widening its results.
    epilogue: Vec<Op>,
    /// Whether to keep marks and names for the sanitizer.
    is_watched: bool,
}

/// An instruction that cannot run is noted and left out, so that one pass finds them all.
pub(crate) fn function(
    source: &Source,
    index: usize,
    is_watched: bool,
    operations: &mut Operations,
    notes: &mut Notes,
) -> Decoded<(Body, Signature, Uses)> {
    let function = &source.syntax.functions[index];
    let availability = Availability::new(&source.syntax);
    availability::check_header(&source.syntax, function.kind)?;
    availability.check_directives(function)?;
    source.functions.check_definition(&function.name)?;
    let mut body = Body { blocks: vec![Vec::new()], ..Body::default() };
    let mut decoder = Decoder {
        source,
        function,
        operations,
        notes,
        availability,
        available: FxHashSet::default(),
        carry: body.registers.fresh(Width::B8),
        body,
        uses: Uses::default(),
        frame: frame::Layout::default(),
        block: 0,
        scopes: vec![Scope::default()],
        next_static: source.statics.first_own[index],
        registers: FxHashMap::default(),
        floats: FxHashSet::default(),
        multiplies: FxHashMap::default(),
        line: function.signature.line,
        guard: None,
        epilogue: Vec::new(),
        is_watched,
    };
    decoder.mark(Mark::Enter);
    decoder.prologue()?;
    decoder.scope(function.body.as_deref().unwrap_or_default());
    decoder.ret();
    Ok((decoder.body, decoder.frame.signature, decoder.uses))
}

fn unsupported(name: &str) -> String {
    format!("`{name}` is not supported")
}

impl<'a> Decoder<'a> {
    fn scope(&mut self, statements: &'a [Statement]) {
        let top = self.frame.top();
        self.open_scope(statements);
        for statement in statements {
            let decoded = match statement {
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
                Statement::Targets { .. } | Statement::Prototype { .. } => Ok(()),
                _ => Err("this kind of statement is not supported".to_owned()),
            };
            if let Err(reason) = decoded {
                self.notes.add(self.line, Concern::Unsupported, reason);
            }
        }
        self.scopes.pop();
        self.frame.release(top);
    }

    fn guarded(&mut self, instruction: &'a Instruction) -> Decoded {
        self.line = instruction.span.line;
        if let Some(guard) = &instruction.guard {
            let mut predicate = self.predicate(&guard.predicate)?;
            // With two destinations, the first could change the guard of the second.
            if let [Operand::Pair(..), ..] = instruction.operands[..] {
                predicate = self.copy(predicate);
            }
            self.guard = Some(Guard { predicate, negated: guard.negated });
        }
        let decoded = self.instruction(instruction);
        self.body.blocks[self.block].append(&mut self.epilogue);
        self.guard = None;
        decoded?;
        if !self.available.contains(instruction.opcode.as_str()) {
            self.availability.check_opcode(&instruction.opcode)?;
            self.available.insert(&instruction.opcode);
        }
        Ok(())
    }

    fn instruction(&mut self, instruction: &'a Instruction) -> Decoded {
        let words = Modifiers::new(instruction);
        match instruction.mnemonic() {
            "mov" | "atom" if words.has("b128") => self.wide(words),
            "st" | "red" if words.has("async") => self.async_store(words),
            "mov" => self.mov(words),
            "cvta" => self.convert_address(words),
            "isspacep" => self.test_address(words),
            "ld" | "ldu" => self.load(words),
            "st" => self.store(words),
            "alloca" | "stacksave" | "stackrestore" => self.stack(words),
            "prefetch" | "prefetchu" | "applypriority" | "createpolicy" | "discard" => {
                self.cache_hint(words)
            }
            "atom" | "red" => self.atomic(words),
            "ldmatrix" | "stmatrix" | "movmatrix" => self.move_matrix(words),
            "mma" | "wmma" | "wgmma" => self.tensor_core(words),
            "cp" => self.async_copy(words),
            "tensormap" => self.tensor_map(words),
            "mbarrier" => self.mbarrier(words),
            "mapa" | "getctarank" => self.map_address(words),
            "bar" | "barrier" => self.barrier(words),
            "fence" | "membar" => self.fence(words),
            "shfl" | "vote" | "match" | "redux" | "elect" | "activemask" => self.warp(words),
            "bra" | "brx" | "ret" | "exit" | "trap" | "brkpt" => self.control(words),
            "call" => self.call(words),
            "fns" => self.find_nth_bit(words),
            "vabsdiff2" => self.absolute_differences(words, Width::B16),
            "vabsdiff4" => self.absolute_differences(words, Width::B8),
            "nanosleep" | "griddepcontrol" | "pmevent" | "setmaxnreg" => self.timing_hint(words),
            _ => self.arithmetic(instruction),
        }
    }

    fn is_kernel(&self) -> bool {
        self.function.kind == FunctionKind::Entry
    }

    fn op(&self, kind: Kind, results: Vec<Reg>, operands: Vec<Reg>) -> Op {
        Op { guard: self.guard, ..Op::new(kind, results, operands, self.line) }
    }

    /// Adds an op under the guard of the instruction at hand.
    fn emit(&mut self, kind: Kind, results: Vec<Reg>, operands: Vec<Reg>) {
        let op = self.op(kind, results, operands);
        self.body.blocks[self.block].push(op);
    }

    fn mark(&mut self, mark: Mark) {
        if self.is_watched {
            self.emit(Kind::Mark(mark), vec![], vec![]);
        }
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

    fn copy(&mut self, reg: Reg) -> Reg {
        self.temporary(Kind::Move, self.width(reg), vec![reg])
    }

    /// A step of arithmetic that the instruction at hand implies.
    fn compute(&mut self, name: &str, operands: &[Reg]) -> Reg {
        let operation = self.operations.helper(name);
        let width = Width::of(operation.result);
        self.temporary(Kind::Eval(operation), width, operands.to_vec())
    }

    fn fresh(&mut self, width: Width) -> Reg {
        self.body.registers.fresh(width)
    }

    fn literal(&mut self, width: Width, bits: u64) -> Reg {
        self.body.registers.literal(width, bits)
    }

    fn word(&mut self, value: u32) -> Reg {
        self.literal(Width::B32, value.into())
    }

    fn width(&self, reg: Reg) -> Width {
        self.body.registers.width(reg)
    }
}
