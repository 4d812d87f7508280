//! What each instruction does to the thread that runs it.

use super::memory::{Memory, Space};
use super::statement::{Arithmetic, Operand, Statement};
use super::thread::{RANK_SHIFT, State, Thread};
use super::{Result, truncate};

impl Thread<'_> {
    pub(super) fn execute(&mut self, statement: &Statement, memory: &mut Memory) -> Result<()> {
        if let Some(arithmetic) = &statement.arithmetic {
            return self.compute(statement, arithmetic);
        }
        let window = || statement.space.map(Space::window).ok_or("it needs a state space");
        match (statement.mnemonic, &statement.operands[..]) {
            ("mov", [to, from]) => self.mov(statement, to, from),
            ("ld" | "ldu", [to, address]) => self.load(statement, to, address, memory),
            ("st", [address, from]) => self.store(statement, address, from, memory),
            ("st", [address, from, mbarrier]) => {
                self.store(statement, address, from, memory)?;
                let bytes = statement.scalar()?.bytes() * from.elements().len();
                self.signal(mbarrier, 0, -(bytes as i64), memory).map(drop)
            }
            ("cp", _) => self.copy(statement, memory),
            ("mbarrier", _) => self.mbarrier(statement, memory),
            ("mapa", [to, from, rank]) => {
                self.write(to, self.read(from)? | (self.read(rank)? + 1) << RANK_SHIFT)
            }
            ("barrier", []) if statement.has("wait") => self.enter(State::WaitsForCluster),
            ("mma" | "ldmatrix" | "stmatrix" | "movmatrix", _) => {
                self.enter(State::WaitsForAll(32))
            }
            ("wgmma", [_, _, ..]) => self.enter(State::WaitsForAll(128)),
            ("barrier", []) | ("wgmma", _) => Ok(()),
            ("atom", [to, address, values @ ..]) => {
                let old = self.atomic(statement, address, values, memory)?;
                self.write(to, old)
            }
            ("red", [address, values @ ..]) => {
                self.atomic(statement, address, values, memory).map(drop)
            }
            ("cvta", [to, from]) if statement.has("to") => {
                self.write(to, self.read(from)?.wrapping_sub(window()?))
            }
            ("cvta", [to, from]) => self.write(to, self.read(from)?.wrapping_add(window()?)),
            ("isspacep", [to, from]) => {
                let (space, _) = Space::resolve(self.read(from)?);
                self.write(to, (Some(space) == statement.space).into())
            }
            // With one thread at a time, every access is already in order.
            ("fence" | "membar" | "nanosleep", _) => Ok(()),
            ("bra", [target]) => self.jump(target),
            ("brx", [index, targets]) => {
                let target = targets.elements().get(self.read(index)? as usize);
                self.jump(target.ok_or("the index is out of range")?)
            }
            ("call", _) => self.call(statement),
            ("ret", []) => self.return_to_caller(),
            ("exit", []) => self.enter(State::Exited),
            ("trap", []) => Err("it traps".into()),
            ("bar", [mask]) if statement.has("warp") => self.wait_for_lanes(mask),
            ("shfl" | "vote" | "match" | "redux" | "elect", [.., mask]) => {
                self.wait_for_lanes(mask)
            }
            ("bar" | "barrier", operands) => {
                let barrier = self.read(&operands[usize::from(statement.has("red"))])?;
                self.enter(State::WaitsForWarp(barrier as usize))
            }
            _ => Err("the reference does not know this instruction".into()),
        }
    }

    fn enter(&mut self, state: State) -> Result<()> {
        self.state = state;
        Ok(())
    }

    fn wait_for_lanes(&mut self, mask: &Operand) -> Result<()> {
        self.enter(State::WaitsForLanes(self.read(mask)? as u32))
    }

    fn compute(&mut self, statement: &Statement, arithmetic: &Arithmetic) -> Result<()> {
        let (to, sources) = (&statement.operands[0], &statement.operands[1..]);
        let mut values = [0; 5];
        for (index, ty) in arithmetic.operands.iter().enumerate() {
            values[index] = match sources.get(index) {
                Some(source) => truncate(self.read(source)?, 8 * ty.bytes() as u32),
                None => self.carry.ok_or("the carry is uninitialised")?,
            };
        }
        let values = &values[..arithmetic.operands.len()];
        let results = arithmetic.evaluator.eval(values).map_err(|error| error.to_string())?;
        if statement.mnemonic == "setp" {
            // `q` is about the upper halves of a pair, and otherwise the opposite comparison.
            let mut truths = [results[0], results.get(1).copied().unwrap_or(results[0] ^ 1)];
            if let Some(other) = sources.get(2) {
                let (logic, other) = (statement.which(&["and", "or", "xor"])?, self.read(other)?);
                truths = truths.map(|truth| combine(logic, truth, other, false));
            }
            return self.write_pair(to, truths.map(Some));
        }
        if let Some(&carry) = results.get(1) {
            self.carry = Some(carry);
        }
        self.write(to, arithmetic.result.map_or(results[0], |scalar| scalar.extend(results[0])))
    }

    fn mov(&mut self, statement: &Statement, to: &Operand, from: &Operand) -> Result<()> {
        let bits = statement.scalar()?.bits;
        match (to.elements(), from.elements()) {
            ([to], parts) => {
                let width = bits / parts.len() as u32;
                let mut whole = 0;
                for (part, index) in parts.iter().zip(0..) {
                    whole |= truncate(self.read(part)?, width) << (index * width);
                }
                self.write(to, whole)
            }
            (parts, [from]) => {
                let (whole, width) = (self.read(from)?, bits / parts.len() as u32);
                let mut parts = parts.iter().zip(0..);
                parts.try_for_each(|(part, index)| self.write(part, whole >> (index * width)))
            }
            (to, from) => {
                let values = from.iter().map(|from| self.read(from)).collect::<Result<Vec<_>>>()?;
                to.iter().zip(values).try_for_each(|(to, value)| self.write(to, value))
            }
        }
    }

    fn load(
        &mut self,
        statement: &Statement,
        to: &Operand,
        address: &Operand,
        memory: &mut Memory,
    ) -> Result<()> {
        let (scalar, elements) = (statement.scalar()?, to.elements());
        let (space, start) = self.locate(statement, address, scalar.bytes() * elements.len())?;
        for (element, address) in elements.iter().zip((start..).step_by(scalar.bytes())) {
            let value = memory.arena(space, &mut self.local).load(address, scalar.bytes())?;
            self.write(element, scalar.extend(value))?;
        }
        Ok(())
    }

    fn store(
        &mut self,
        statement: &Statement,
        address: &Operand,
        from: &Operand,
        memory: &mut Memory,
    ) -> Result<()> {
        let (bytes, elements) = (statement.scalar()?.bytes(), from.elements());
        let (space, start) = self.locate(statement, address, bytes * elements.len())?;
        if matches!(space, Space::Const | Space::Param) {
            return Err(format!("{space:?} memory is read-only"));
        }
        for (element, address) in elements.iter().zip((start..).step_by(bytes)) {
            let value = self.read(element)?;
            memory.arena(space, &mut self.local).store(address, bytes, value)?;
        }
        Ok(())
    }

    /// Gives the old value.
    fn atomic(
        &mut self,
        statement: &Statement,
        address: &Operand,
        values: &[Operand],
        memory: &mut Memory,
    ) -> Result<u64> {
        const OPERATIONS: [&str; 10] =
            ["add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"];
        let scalar = statement.scalar()?;
        let (space, address) = self.locate(statement, address, scalar.bytes())?;
        let arena = match space {
            Space::Global => &mut memory.global,
            Space::Shared => &mut memory.shared,
            _ => return Err(format!("{space:?} memory has no atomics")),
        };
        let old = arena.load(address, scalar.bytes())?;
        let value = truncate(self.read(&values[0])?, scalar.bits);
        let float_sum =
            |opcode| Arithmetic::named(opcode).unwrap().evaluator.eval(&[old, value]).unwrap()[0];
        let new = match statement.which(&OPERATIONS)? {
            "add" if statement.has("f64") => float_sum("add.rn.f64"),
            "add" if statement.has("f32") && space == Space::Global => float_sum("add.rn.ftz.f32"),
            "add" if statement.has("f32") => float_sum("add.rn.f32"),
            _ if statement.has("f16") => {
                return Err("the reference has no atomics on halves".into());
            }
            "inc" if old >= value => 0,
            "inc" => old + 1,
            "dec" if old == 0 || old > value => value,
            "dec" => old - 1,
            "exch" => value,
            "cas" if old == value => self.read(&values[1])?,
            "cas" => old,
            other => combine(other, scalar.extend(old), scalar.extend(value), scalar.signed),
        };
        arena.store(address, scalar.bytes(), new)?;
        Ok(old)
    }
}

/// One step of a reduction, on integers that were extended to 64 bits.
pub(super) fn combine(operation: &str, a: u64, b: u64, signed: bool) -> u64 {
    let less = if signed { (a as i64) < b as i64 } else { a < b };
    match (operation, less) {
        ("add" | "popc", _) => a.wrapping_add(b),
        ("and", _) => a & b,
        ("or", _) => a | b,
        ("xor", _) => a ^ b,
        ("min", true) | ("max", false) => a,
        ("min", false) | ("max", true) => b,
        _ => unreachable!("{operation} is no reduction"),
    }
}
