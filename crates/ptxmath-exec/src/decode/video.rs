//! The SIMD video instructions that nvcc emits, for `__vabsdiffu4`, `__vsadu2` and their kin.

use ptxmath::Type;

use super::{Decoded, Decoder, Modifiers};
use crate::ir::Width;

impl Decoder<'_> {
    /// A `sad` of each unsigned byte or half, packed again, or with `.add` summed onto `c`.
    pub(super) fn absolute_differences(&mut self, mut words: Modifiers, lane: Width) -> Decoded {
        words.require_all(&["u32"; 3])?;
        let accumulates = words.flag("add");
        let [to, a, b, c] = words.operands()?;
        for operand in [to, a, b, c] {
            self.named_register(operand)?.ok_or_else(|| words.wrong_operands())?;
        }
        let [a, b, c] = [a, b, c].map(|operand| self.source(operand, Type::U32));
        let lanes = self.unpack(a?, lane).into_iter().zip(self.unpack(b?, lane));
        let (c, zero) = (c?, self.word(0));
        let sad = |decoder: &mut Self, (a, b), sum| {
            let [a, b] = [a, b].map(|part| decoder.resize(part, Width::B32));
            decoder.compute("sad.u32", &[a, b, sum])
        };
        let result = if accumulates {
            lanes.fold(c, |sum, pair| sad(self, pair, sum))
        } else {
            let difference = |pair| {
                let word = sad(self, pair, zero);
                self.resize(word, lane)
            };
            let differences = lanes.map(difference).collect();
            self.pack(differences)
        };
        self.assign(to, Type::U32, result)
    }
}
