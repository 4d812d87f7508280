//! Finds a function's `.param` variables, what touches each, and the calls that can be inlined.

use std::collections::HashMap;

use ptxmath_syntax::{
    Function, Instruction, Operand, Space, Statement, Type, Variable, identifiers,
};

use super::moves::Access;

pub(super) struct Scan<'a> {
    pub(super) function: &'a Function,
    /// The function's own results and parameters come first.
    pub(super) slots: Vec<Slot<'a>>,
    pub(super) calls: Vec<Call<'a>>,
    text: &'a str,
    callees: &'a HashMap<&'a str, Scan<'a>>,
    /// The variables in sight, each with its place in `slots` if it has one.
    scopes: Vec<HashMap<Name<'a>, (Type, Option<usize>)>>,
}

/// `x<4>` declares `x0` to `x3` and leaves `x` free, and `x` hides none of them.
#[derive(PartialEq, Eq, Hash)]
enum Name<'a> {
    Single(&'a str),
    Run(&'a str),
}

pub(super) struct Slot<'a> {
    pub(super) variable: &'a Variable,
    pub(super) accesses: Vec<Access<'a>>,
    /// Whether it must stay a `.param`, as for a call that is not inlined.
    pub(super) is_pinned: bool,
}

pub(super) struct Call<'a> {
    pub(super) instruction: &'a Instruction,
    pub(super) callee: &'a Scan<'a>,
    /// The results, then the arguments.
    pub(super) slots: Vec<usize>,
}

impl<'a> Scan<'a> {
    pub(super) fn of(
        text: &'a str,
        function: &'a Function,
        callees: &'a HashMap<&'a str, Scan<'a>>,
    ) -> Self {
        let scopes = vec![HashMap::new()];
        let mut scan =
            Scan { function, slots: Vec::new(), calls: Vec::new(), text, callees, scopes };
        for formal in function.results.iter().chain(&function.parameters) {
            scan.declare(formal, true);
        }
        scan.scope(function.body.as_deref().unwrap_or_default());
        scan
    }

    pub(super) fn formals(&self) -> &[Slot<'a>] {
        &self.slots[..self.function.results.len() + self.function.parameters.len()]
    }

    fn scope(&mut self, statements: &'a [Statement]) {
        self.scopes.push(HashMap::new());
        let mut previous = None;
        for statement in statements {
            match statement {
                Statement::Variable(variable) => {
                    self.declare(variable, variable.space == Space::Param);
                    // `.param .b32 a, b;` cannot be rewritten one name at a time.
                    if variable.space == Space::Param
                        && previous.replace(variable.span) == Some(variable.span)
                    {
                        self.slots.iter_mut().rev().take(2).for_each(|slot| slot.is_pinned = true);
                    }
                }
                Statement::Instruction(instruction) => self.instruction(instruction),
                Statement::Scope(inner) => self.scope(inner),
                _ => {}
            }
        }
        self.scopes.pop();
    }

    fn declare(&mut self, variable: &'a Variable, is_slot: bool) {
        let slot = is_slot.then_some(self.slots.len());
        if is_slot {
            let is_pinned = variable.space != Space::Param || variable.count.is_some();
            self.slots.push(Slot { variable, accesses: Vec::new(), is_pinned });
        }
        if let Some(scope) = self.scopes.last_mut() {
            let name = if variable.count.is_some() { Name::Run } else { Name::Single };
            scope.insert(name(&variable.name), (variable.ty, slot));
        }
    }

    /// `%r12` may have been declared as `%r<20>`.
    fn look_up(&self, name: &str) -> Option<(Type, Option<usize>)> {
        let run = name.trim_end_matches(|c: char| c.is_ascii_digit());
        self.scopes.iter().rev().find_map(|scope| {
            let in_run = scope.get(&Name::Run(run)).filter(|_| run != name);
            scope.get(&Name::Single(name)).or(in_run).copied()
        })
    }

    fn slot(&self, name: &str) -> Option<usize> {
        self.look_up(name)?.1
    }

    fn instruction(&mut self, instruction: &'a Instruction) {
        if let Some(call) = self.call(instruction) {
            self.calls.push(call);
        } else if let Some(access) = Access::read(instruction, |name| Some(self.look_up(name)?.0))
            && let Some(slot) = self.slot(access.name)
            && access.end <= self.slots[slot].variable.bytes()
        {
            self.slots[slot].accesses.push(access);
        } else {
            for (word, _) in identifiers(&self.text[instruction.span.range()]) {
                if let Some(slot) = self.slot(word) {
                    self.slots[slot].is_pinned = true;
                }
            }
        }
    }

    /// A call of a callee that passes each value in a distinct slot, made for it in the body.
    fn call(&self, instruction: &'a Instruction) -> Option<Call<'a>> {
        let ("call", [Operand::List(results), Operand::Name(name), Operand::List(arguments)]) =
            (instruction.mnemonic(), &instruction.operands[..])
        else {
            return None;
        };
        let callee = self.callees.get(&**name)?;
        let function = callee.function;
        if (results.len(), arguments.len()) != (function.results.len(), function.parameters.len()) {
            return None;
        }
        let mut slots = Vec::new();
        for (operand, formal) in results.iter().chain(arguments).zip(callee.formals()) {
            let Operand::Name(name) = operand else { return None };
            let slot = self.slot(name).filter(|&slot| slot >= self.formals().len())?;
            if slots.contains(&slot) || self.slots[slot].variable.bytes() != formal.variable.bytes()
            {
                return None;
            }
            slots.push(slot);
        }
        Some(Call { instruction, callee, slots })
    }
}
