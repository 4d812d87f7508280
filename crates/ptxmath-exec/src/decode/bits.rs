//! `fns`, with which a `coalesced_group` finds the lane of a rank.

use ptxmath::Type;

use super::{Decoded, Decoder, Modifiers};
use crate::ir::Reg;

impl Decoder<'_> {
    /// A search downwards is one upwards in the mirror image.
    pub(super) fn find_nth_bit(&mut self, mut words: Modifiers) -> Decoded {
        words.require_all(&["b32"])?;
        let [to, mask, base, offset] = words.operands()?;
        let (mask, base) = (self.source(mask, Type::B32)?, self.source(base, Type::U32)?);
        let offset = self.source(offset, Type::S32)?;
        let [zero, one, last, ones] = [0, 1, 31, u32::MAX].map(|number| self.word(number));

        let mirrored = self.compute("brev.b32", &[mask]);
        let mask = self.compute("slct.b32.s32", &[mask, mirrored, offset]);
        let mirror = self.compute("slct.b32.s32", &[zero, last, offset]);
        let base = self.compute("xor.b32", &[base, mirror]);

        // An offset of 0 looks only at the base.
        let stays = self.compute("setp.eq.s32", &[offset, zero]);
        let reach = self.compute("selp.b32", &[one, ones, stays]);
        let reach = self.compute("shl.b32", &[reach, base]);
        let mask = self.compute("and.b32", &[mask, reach]);
        let distance = self.compute("abs.s32", &[offset]);
        let count = self.compute("max.u32", &[distance, one]);

        let position = self.nth_lowest_bit(mask, count);
        let position = self.compute("xor.b32", &[position, mirror]);
        let total = self.compute("popc.b32", &[mask]);
        let is_missing = self.compute("setp.lt.u32", &[total, count]);
        let result = self.compute("selp.b32", &[ones, position, is_missing]);
        self.assign(to, Type::B32, result)
    }

    /// By bisection, the last position with fewer than `count` bits set below it.
    fn nth_lowest_bit(&mut self, mask: Reg, count: Reg) -> Reg {
        let zero = self.word(0);
        [16, 8, 4, 2, 1].map(|step| self.word(step)).into_iter().fold(zero, |position, step| {
            let further = self.compute("add.u32", &[position, step]);
            let below = self.compute("bfe.u32", &[mask, zero, further]);
            let passed = self.compute("popc.b32", &[below]);
            let is_short = self.compute("setp.lt.u32", &[passed, count]);
            self.compute("selp.b32", &[further, position, is_short])
        })
    }
}
