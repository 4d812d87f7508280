//! Sees through copies, constants and dead code, without changing the function.
//!
//! The model of ptxas decides on this view, because ptxas does. The optimiser makes it the code.

use std::collections::HashMap;

use crate::ir::{Body, Effect, Kind, Op, Opcode, Operation, Reg, Registers};

/// What a view may assume.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    /// Whether an operation on constants counts as a constant.
    pub(crate) folds: fn(&Operation) -> bool,
    /// Whether a load that nothing uses is dead, although its address may be bad.
    pub(crate) drops_loads: bool,
}

/// What is known of the values that a walk through the ops has passed.
pub(crate) struct Values {
    rules: Rules,
    /// For the registers from before the walk: whether one write gives it its only value.
    single: Vec<bool>,
    /// For the same registers: the earliest one that always holds the same.
    aliases: Vec<Reg>,
    /// The halves that a register was packed from, and the register that halves were unpacked from.
    halves: HashMap<Reg, [Reg; 2]>,
    wholes: HashMap<[Reg; 2], Reg>,
}

impl Values {
    pub(crate) fn new(body: &Body, rules: Rules) -> Self {
        let mut writes = vec![0u8; body.registers.len()];
        body.unset.iter().for_each(|reg| writes[reg.index()] = 2);
        for op in body.ops() {
            for reg in &op.results {
                let count = &mut writes[reg.index()];
                *count = count.saturating_add(1 + u8::from(op.guard.is_some()));
            }
        }
        let single = writes.iter().map(|&count| count <= 1).collect();
        let aliases = (0..writes.len() as u32).map(Reg).collect();
        Self { rules, single, aliases, halves: HashMap::new(), wholes: HashMap::new() }
    }

    /// Whether `reg` means the same wherever it can be read.
    pub(crate) fn is_single(&self, reg: Reg) -> bool {
        self.single.get(reg.index()).is_none_or(|&single| single)
    }

    /// The op, reading each value from where it first arose.
    pub(crate) fn resolve(&self, op: &Op) -> Op {
        let mut op = op.clone();
        op.reads_mut().for_each(|reg| *reg = *self.aliases.get(reg.index()).unwrap_or(reg));
        op
    }

    /// Takes in a resolved op. If it need not run, gives the registers that its results equal.
    pub(crate) fn learn(&mut self, op: &Op, registers: &mut Registers) -> Option<Vec<Reg>> {
        let equals = self.fold(op, registers).or_else(|| self.copied(op, registers));
        for (&result, &equal) in op.results.iter().zip(equals.iter().flatten()) {
            if self.is_single(result) && self.is_single(equal) {
                self.aliases[result.index()] = equal;
            }
        }
        if equals.is_none() && op.results.iter().chain(&op.operands).all(|&reg| self.is_single(reg))
        {
            match (&op.kind, &op.results[..], &op.operands[..]) {
                (Kind::Pack, &[whole], &[low, high]) => _ = self.halves.insert(whole, [low, high]),
                (Kind::Unpack, &[low, high], &[whole]) => {
                    _ = self.wholes.insert([low, high], whole)
                }
                _ => {}
            }
        }
        equals
    }

    fn fold(&self, op: &Op, registers: &mut Registers) -> Option<Vec<Reg>> {
        let values: Vec<u64> =
            op.operands.iter().map(|&reg| registers.bits(reg)).collect::<Option<_>>()?;
        let bits = |reg| registers.width(reg).bits();
        let results = match (&op.kind, &values[..]) {
            (Kind::Pack, &[low, high]) => vec![low | high << bits(op.operands[0])],
            (Kind::Unpack, &[whole]) => vec![whole, whole >> bits(op.results[0])],
            (Kind::Eval(operation), _) if (self.rules.folds)(operation) => {
                operation.evaluator.eval(&values).ok()?.to_vec()
            }
            _ => return None,
        };
        let literal = |(&reg, bits)| registers.literal(registers.width(reg), bits);
        Some(op.results.iter().zip(results).map(literal).collect())
    }

    fn copied(&self, op: &Op, registers: &Registers) -> Option<Vec<Reg>> {
        let same = match (&op.kind, &op.operands[..]) {
            (Kind::Move, &[source]) => source,
            (Kind::Pack, &[low, high]) => *self.wholes.get(&[low, high])?,
            (Kind::Unpack, [whole]) => return self.halves.get(whole).map(|halves| halves.to_vec()),
            (_, &[a, b, _]) if op.has_opcode(Opcode::Select) && a == b => a,
            (_, &[a, b, choice]) if op.has_opcode(Opcode::Select) => {
                [b, a][registers.bits(choice)? as usize & 1]
            }
            _ => return None,
        };
        Some(vec![same])
    }
}

/// The ops that have effects and those that they need, resolved, each with its position.
pub(crate) fn essential_ops(body: &mut Body, values: &mut Values) -> Vec<(usize, Op)> {
    let mut ops = Vec::new();
    for (position, op) in body.blocks.iter().flatten().enumerate() {
        let op = values.resolve(op);
        match values.learn(&op, &mut body.registers) {
            None => ops.push((position, op)),
            Some(equals) => ops.extend(op.results.iter().zip(equals).map(|(&result, equal)| {
                let copy = Op::new(Kind::Move, vec![result], vec![equal], op.line);
                (position, Op { guard: op.guard, ..copy })
            })),
        }
    }
    let can_drop = |op: &Op| match op.effect() {
        Effect::None => true,
        Effect::Read => values.rules.drops_loads,
        Effect::Ordered | Effect::Write | Effect::Synchronize | Effect::Control => false,
        Effect::Mark => false,
    };
    let mut writers: Vec<Vec<&Op>> = vec![Vec::new(); body.registers.len()];
    let mut pending = Vec::new();
    for (_, op) in &ops {
        match can_drop(op) {
            true => op.results.iter().for_each(|reg| writers[reg.index()].push(op)),
            false => pending.extend(op.reads()),
        }
    }
    let mut needed = vec![false; writers.len()];
    while let Some(reg) = pending.pop() {
        if !std::mem::replace(&mut needed[reg.index()], true) {
            pending.extend(writers[reg.index()].iter().flat_map(|op| op.reads()));
        }
    }
    ops.retain_mut(|(_, op)| {
        let is_needed = op.results.iter().any(|reg| needed[reg.index()]);
        if matches!(op.kind, Kind::Atomic(..)) && !is_needed {
            op.results.clear();
        }
        is_needed || !can_drop(op)
    });
    ops
}
