//! `ldmatrix` and `stmatrix`, which Triton uses to change layouts even where nothing is multiplied.
//!
//! Lane `8 * m + r` gives the address of row `r` of the 8x8 matrix `m`. Lane `l` holds elements
//! `2 * (l % 4)` and the next of row `l / 4` of each matrix, or with `.trans` of column `l / 4`.
//! So each is a shuffle of addresses and then plain accesses.

use ptxmath::Type;
use ptxmath::warp::Shuffle;

use super::{Decoded, Decoder, Modifiers};
use crate::ir::{Access, Collective, Kind, Reg, Space, Special, Width};

impl Decoder<'_> {
    pub(super) fn matrix(&mut self, mut words: Modifiers) -> Decoded {
        if !["sync", "aligned", "m8n8", "b16"].into_iter().all(|word| words.flag(word)) {
            return Err(words.unsupported());
        }
        let counts = [("x1", 1), ("x2", 2), ("x4", 4)];
        let count = words.choice(&counts).ok_or_else(|| words.unsupported())?;
        let (transposed, space) = (words.flag("trans"), words.space());
        let loads = words.instruction.mnemonic() == "ldmatrix";
        let [first, second] = words.operands()?;
        let (address, fragments) = if loads { (second, first) } else { (first, second) };
        let ty = if transposed { Type::B16 } else { Type::B32 };
        let (access, base) = self.address(address, Access::weak(space, ty))?;
        if !matches!(access.space, Space::Shared | Space::Generic) {
            return Err(words.unsupported());
        }
        // The low half of a generic address is the address within shared memory.
        let base = self.resize(base, Width::B32);
        let base = self.copy(base);
        let access = Access { space: Space::Shared, ..access };
        let fragments = match loads {
            true => self.destinations(fragments, count, Type::B32.into())?,
            false => self.sources(fragments, count, Type::B32.into())?,
        };
        for (matrix, fragment) in (0..).zip(fragments) {
            let addresses = self.element_addresses(base, matrix, transposed);
            let parts = match (transposed, loads) {
                (false, _) => vec![fragment],
                (true, true) => vec![self.fresh(Width::B16), self.fresh(Width::B16)],
                (true, false) => self.unpack(fragment, Width::B16),
            };
            for (&part, address) in parts.iter().zip(addresses) {
                match loads {
                    true => self.emit(Kind::Load(access), vec![part], vec![address]),
                    false => self.emit(Kind::Store(access), vec![], vec![address, part]),
                }
            }
            if transposed && loads {
                self.emit(Kind::Pack, vec![fragment], parts);
            }
        }
        // No lane goes on until every lane's access is done.
        let everyone = self.word(u32::MAX);
        self.join(Collective::WarpSync, vec![everyone], vec![]);
        Ok(())
    }

    /// One address for a lane's pair of elements, or with `.trans` one for each.
    fn element_addresses(&mut self, base: Reg, matrix: u32, transposed: bool) -> Vec<Reg> {
        let lane = self.temporary(Kind::Special(Special::Lane), Width::B32, vec![]);
        let [two, three, four, last, everyone] = [2, 3, 4, 31, u32::MAX].map(|n| self.word(n));
        let (quad, within) =
            (self.compute("shr.u32", &[lane, two]), self.compute("and.b32", &[lane, three]));
        let (rows, column, stride) = if transposed {
            let rows = [0, 1].map(|k| self.word(8 * matrix + k));
            (
                rows.map(|first| self.compute("mad.lo.u32", &[within, two, first])).to_vec(),
                quad,
                two,
            )
        } else {
            let first = self.word(8 * matrix);
            (vec![self.compute("add.u32", &[quad, first])], within, four)
        };
        let address = |row| {
            let start = self.fresh(Width::B32);
            self.join(
                Collective::Shuffle(Shuffle::Index),
                vec![everyone, base, row, last],
                vec![start],
            );
            self.compute("mad.lo.u32", &[column, stride, start])
        };
        rows.into_iter().map(address).collect()
    }
}
