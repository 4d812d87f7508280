//! `barrier.cluster`, and addresses in another block's shared memory.
//!
//! As on a GPU, a shared address has its block's rank in its top byte.

use ptxmath::Type;
use ptxmath_syntax::Operand;

use super::{Decoded, Decoder, Modifiers};
use crate::address::RANK_SHIFT;
use crate::ir::{ClusterBarrier, Guard, Kind, Order, Reg, Space, Special, Width};

impl Decoder<'_> {
    pub(super) fn cluster_barrier(&mut self, mut words: Modifiers) -> Decoded {
        words.flag("aligned");
        let arrives = words
            .choice(&[("arrive", true), ("wait", false)])
            .ok_or_else(|| words.unsupported())?;
        let orders: &[Order] =
            if arrives { &[Order::Release, Order::Relaxed] } else { &[Order::Acquire] };
        let order = words.order(orders).unwrap_or(orders[0]);
        let [] = words.operands()?;
        if arrives {
            self.emit(Kind::ClusterBarrier(ClusterBarrier::Arrive(order)), vec![], vec![]);
            return Ok(());
        }
        // A loop that only waits, so the threads sleep in it.
        let (start, is_over, always) =
            (self.new_block(), self.fresh(Width::B8), self.literal(Width::B8, 1));
        self.emit_always(Kind::Jump(start), vec![], vec![]);
        self.block = start;
        self.emit_always(Kind::Move, vec![is_over], vec![always]);
        self.emit(Kind::ClusterBarrier(ClusterBarrier::Test), vec![is_over], vec![]);
        self.guard = Some(Guard { predicate: is_over, negated: true });
        self.leave(Kind::Jump(start), vec![]);
        Ok(())
    }

    /// `mapa` and `getctarank`.
    pub(super) fn map_address(&mut self, mut words: Modifiers) -> Decoded {
        let (space, ty) = (words.space(), words.ty()?.ty);
        if !matches!(
            (space, ty),
            (Space::Cluster, Type::U32) | (Space::Cluster | Space::Generic, Type::U64)
        ) {
            return Err(words.unsupported());
        }
        let [start, bits] = [RANK_SHIFT, 8].map(|number| self.word(number));
        match (words.instruction.mnemonic(), words.finish()?) {
            ("mapa", [to, address, rank]) => {
                let (address, rank) =
                    (self.shared_address(address, ty)?, self.source(rank, Type::U32)?);
                let rank = self.resize(rank, Width::of(ty));
                let mapped = self
                    .compute(&format!("bfi.b{}", 8 * ty.bytes()), &[rank, address, start, bits]);
                self.assign(to, ty, mapped)
            }
            ("getctarank", [to, address]) => {
                let address = self.shared_address(address, ty)?;
                let address = self.resize(address, Width::B32);
                let rank = self.compute("shr.u32", &[address, start]);
                self.assign(to, Type::U32, rank)
            }
            _ => Err(words.wrong_operands()),
        }
    }

    fn shared_address(&mut self, operand: &Operand, ty: Type) -> Decoded<Reg> {
        if self.is_variable(operand) {
            self.address_value(operand, ty.into())
        } else {
            self.source(operand, ty)
        }
    }

    /// The address at which the block's own shared memory starts.
    pub(super) fn shared_base(&mut self) -> Reg {
        let operands = [
            self.temporary(Kind::Special(Special::Rank), Width::B32, vec![]),
            self.word(RANK_SHIFT),
        ];
        self.compute("shl.b32", &operands)
    }
}
