//! `mbarrier`, and the stores and reductions that signal one.

use ptxmath::Type;
use ptxmath::atomic::Atomic;
use ptxmath_syntax::Operand;

use super::atomic::OPERATIONS;
use super::copy::ON_MBARRIER;
use super::{Decoded, Decoder, Modifiers};
use crate::ir::{
    Access, COUNT_BITS, Kind, Mark, MbarrierOp, Order, PENDING_SHIFT, PHASE_BIT, Reg, Scope, Space,
    Width,
};

impl Decoder<'_> {
    pub(super) fn mbarrier(&mut self, mut words: Modifiers) -> Decoded {
        words.require_all(&["b64"])?;
        let action = words.one_of(&["arrive", "arrive_drop", "test_wait", "try_wait"]);
        let action = action.map_or_else(|| words.require(Some), Ok)?;
        let usual = if action.ends_with("wait") { Order::Acquire } else { Order::Release };
        let (order, scope) = (words.order(&[usual, Order::Relaxed]), words.scope());
        let access = Access {
            order: order.unwrap_or(usual),
            scope: scope.unwrap_or(Scope::Block),
            ..Access::weak(words.space(), Type::B64)
        };
        let may_be_remote = action.starts_with("arrive") || action.ends_with("_tx");
        if !(matches!(access.space, Space::Generic | Space::Shared)
            || may_be_remote && access.space == Space::Cluster)
        {
            return Err(words.unsupported());
        }
        let expects = action.starts_with("arrive") && words.flag("expect_tx");
        let needs_count = expects || action.starts_with("arrive") && words.flag("noComplete");
        let by_parity = action.ends_with("wait") && words.flag("parity");
        let one = &Operand::Integer(1);
        let (operation, result, address, value) = match (action, words.finish()?) {
            ("pending_count", [to, state]) => {
                let count = self.field(state, PENDING_SHIFT, COUNT_BITS)?;
                return self.assign(to, Type::U32, count);
            }
            ("init", [address, count]) => (MbarrierOp::Init, None, address, count),
            ("inval", [address]) => (MbarrierOp::Invalidate, None, address, one),
            ("expect_tx", [address, bytes]) => (MbarrierOp::ExpectBytes, None, address, bytes),
            ("complete_tx", [address, bytes]) => (MbarrierOp::CompleteBytes, None, address, bytes),
            ("arrive" | "arrive_drop", [state, address, count @ ..])
                if (usize::from(needs_count)..=1).contains(&count.len()) =>
            {
                let opcode = &words.instruction.opcode;
                if *state == Operand::Sink {
                    self.availability.check_operands(opcode, "arrival_without_state")?;
                }
                if count.len() > usize::from(needs_count) {
                    self.availability.check_operands(opcode, "arrival_with_count")?;
                }
                let state = Some((state, Type::B64)).filter(|_| *state != Operand::Sink);
                (
                    MbarrierOp::Arrive { drops: action == "arrive_drop" },
                    state,
                    address,
                    count.first().unwrap_or(one),
                )
            }
            // The last operand is how long to wait.
            ("test_wait", [to, address, phase])
            | ("try_wait", [to, address, phase] | [to, address, phase, _]) => {
                (MbarrierOp::Test, Some((to, Type::Pred)), address, phase)
            }
            _ => return Err(words.wrong_operands()),
        };
        let mut value = match operation == MbarrierOp::Test && !by_parity {
            true => self.field(value, PHASE_BIT, 1)?,
            false => self.source(value, Type::U32)?,
        };
        let (access, base) = self.address(address, access)?;
        if expects {
            self.emit(Kind::Mbarrier(access, MbarrierOp::ExpectBytes), vec![], vec![base, value]);
            value = self.word(1);
        }
        let result = result.map(|(to, ty)| self.destination(to, ty)).transpose()?;
        self.emit(
            Kind::Mbarrier(access, operation),
            result.into_iter().collect(),
            vec![base, value],
        );
        Ok(())
    }

    /// Some bits of the state that an arrival gave.
    fn field(&mut self, state: &Operand, start: u32, bits: u32) -> Decoded<Reg> {
        let operands = [self.source(state, Type::B64)?, self.word(start), self.word(bits)];
        let field = self.compute("bfe.u64", &operands);
        Ok(self.resize(field, Width::B32))
    }

    /// `cp.async.mbarrier.arrive`. Unless it is `.noinc`, it adds the arrival that it then makes.
    pub(super) fn arrive_after_copies(&mut self, mut words: Modifiers) -> Decoded {
        words.require_all(&["arrive", "b64"])?;
        let (counts, space) = (words.flag("noinc"), words.space());
        let [address] = words.operands()?;
        let access =
            Access { order: Order::Release, scope: Scope::Block, ..Access::weak(space, Type::B64) };
        let ((access, base), count) = (self.address(address, access)?, self.word(counts.into()));
        let operation =
            if counts { MbarrierOp::Arrive { drops: false } } else { MbarrierOp::ExpectBytes };
        self.mark(Mark::AfterCopies);
        self.emit(Kind::Mbarrier(access, operation), vec![], vec![base, count]);
        Ok(())
    }

    /// `st.async` and `red.async`, on the shared memory of the cluster.
    pub(super) fn async_store(&mut self, mut words: Modifiers) -> Decoded {
        words.require_all(&["async", ON_MBARRIER])?;
        let is_store = words.instruction.mnemonic() == "st";
        let order = if is_store { Order::Weak } else { Order::Relaxed };
        _ = (words.order(&[order]), words.flag("cluster"));
        let (space, length, expect) = (words.space(), words.vector(), words.ty()?);
        let (ty, bytes) = (expect.ty, expect.ty.bytes() * length);
        let atomic = words.choice(&OPERATIONS[..8]).map(|operation| Atomic::new(operation, ty));
        let access = Access { order, scope: Scope::Cluster, ..Access::weak(space, ty) };
        let [to, from, mbarrier] = words.operands()?;
        let (access, base) = self.address(to, access)?;
        let kind = match atomic {
            _ if !matches!(space, Space::Generic | Space::Cluster)
                || ty.bytes() < 4
                || bytes > 16 =>
            {
                None
            }
            None if is_store => Some(Kind::Store(access)),
            Some(Some(atomic)) if !is_store && length == 1 && !ty.is_float() => {
                Some(Kind::Atomic(access, atomic))
            }
            _ => None,
        };
        let operands = [vec![base], self.sources(from, length, expect)?].concat();
        self.mark(Mark::AsyncStore);
        self.emit(kind.ok_or_else(|| words.unsupported())?, vec![], operands);
        let signal = Access {
            order: Order::Release,
            scope: Scope::Cluster,
            ..Access::weak(space, Type::B64)
        };
        let ((signal, base), bytes) = (self.address(mbarrier, signal)?, self.word(bytes as u32));
        self.emit(Kind::Mbarrier(signal, MbarrierOp::CompleteBytes), vec![], vec![base, bytes]);
        Ok(())
    }
}
