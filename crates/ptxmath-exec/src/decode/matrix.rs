//! Moving fragments: `ldmatrix`, `stmatrix`, `movmatrix`, `wmma.load` and `wmma.store`.

use ptxmath::Type;
use ptxmath::matrix::{Element, Mma};

use super::fragments::{Layout, Role};
use super::multiply::{register_type, wmma_registers};
use super::{Decoded, Decoder, Modifiers};
use crate::Concern;
use crate::ir::{Access, Collective, Kind, Mark, MatrixOp, Reg, Space, Special, Width, packing};

impl Decoder<'_> {
    /// An `.aligned` instruction starts by waiting for the whole warp.
    pub(super) fn converge(&mut self) {
        let everyone = self.word(u32::MAX);
        self.join(Collective::WarpSync, vec![everyone], vec![]);
    }

    /// For an `.aligned` instruction that has no op of its own to fault if a warp takes it in part.
    pub(super) fn require_warp(&mut self) {
        self.converge();
        self.emit(Kind::Matrix(MatrixOp::RequireWarp), vec![], vec![]);
    }

    pub(super) fn move_matrix(&mut self, mut words: Modifiers) -> Decoded {
        words.require_all(&["sync", "aligned", "m8n8", "b16"])?;
        let (mnemonic, transposed) = (words.instruction.mnemonic(), words.flag("trans"));
        if mnemonic == "movmatrix" && transposed {
            let [to, from] = words.operands()?;
            let (from, to) = (self.source(from, Type::B32)?, self.destination(to, Type::B32)?);
            self.converge();
            self.emit(Kind::Matrix(MatrixOp::Transpose), vec![to], vec![from]);
            return Ok(());
        }
        let count =
            words.choice(&[("x1", 1), ("x2", 2), ("x4", 4)]).filter(|_| mnemonic != "movmatrix");
        let (count, space) = (count.ok_or_else(|| words.unsupported())?, words.space());
        let [first, second] = words.operands()?;
        let loads = mnemonic == "ldmatrix";
        let (address, fragments) = if loads { (second, first) } else { (first, second) };
        let (access, base) = self.address(address, Access::weak(space, Type::B32))?;
        if !matches!(access.space, Space::Shared | Space::Generic) {
            return Err(words.unsupported());
        }
        // The low half of a generic address is the address within shared memory.
        let (access, base) =
            (Access { space: Space::Shared, ..access }, self.resize(base, Width::B32));
        self.converge();
        if loads {
            let results = self.destinations(fragments, count, Type::B32.into())?;
            self.emit(Kind::Matrix(MatrixOp::Load { access, transposed }), results, vec![base]);
        } else {
            let operands = [vec![base], self.sources(fragments, count, Type::B32.into())?].concat();
            self.emit(Kind::Matrix(MatrixOp::Store { access, transposed }), vec![], operands);
        }
        Ok(())
    }

    /// `wmma.load` and `wmma.store`, as each lane's own accesses.
    pub(super) fn wmma_access(&mut self, mut words: Modifiers, loads: bool) -> Decoded {
        let (layout, is_along_lines, [lines, length]) = wmma_layout(&mut words, loads)?;
        let space = words.space();
        let (fragments, address, stride) = match (loads, words.finish()?) {
            (true, [fragments, address, stride @ ..])
            | (false, [address, fragments, stride @ ..])
                if stride.len() <= 1
                    && matches!(space, Space::Generic | Space::Global | Space::Shared) =>
            {
                (fragments, address, stride.first())
            }
            _ => return Err(words.wrong_operands()),
        };
        if self.source.arch.number() != 90 {
            let detail =
                "which thread holds which element of a `wmma` fragment was measured only on sm_90";
            self.notes.add(self.line, Concern::Assumed, detail);
        }
        let stride = match stride {
            Some(stride) => self.source(stride, Type::U32)?,
            None => self.word(if is_along_lines { length } else { lines } as u32),
        };
        let (element, expect) = (layout.element, register_type(layout.element));
        // Neighbours in a register are moved together if they are neighbours in memory.
        let order = |[line, position]: [usize; 2]| {
            if is_along_lines { [line, position] } else { [position, line] }
        };
        let is_packed = packing(element) == 1 || order(layout.lane_steps()[1])[0] == 0;
        let part = if is_packed {
            expect.width()
        } else {
            Width::with_bytes(element.bytes()).expect("a type")
        };
        let (access, base) = self.address(address, Access::weak(space, part.untyped()))?;
        let (base, bits) = (self.resize(base, Width::B64), element.bits() as usize);
        let pitch = self.pitch(stride, element);
        let own = self.lane_address(base, pitch, layout.lane_steps().map(order), bits);

        let count = wmma_registers(layout);
        let registers = match loads {
            true => self.destinations(fragments, count, expect)?,
            false => self.sources(fragments, count, expect)?,
        };
        self.require_warp();
        let mut loaded = Vec::new();
        for (index, &register) in registers.iter().enumerate().take(layout.registers()) {
            let parts = match loads {
                true => {
                    (0..expect.width().bytes() / part.bytes()).map(|_| self.fresh(part)).collect()
                }
                false => self.unpack(register, part),
            };
            for (number, &value) in parts.iter().enumerate() {
                let [major, minor] = order(layout.first_place(index * packing(element) + number));
                let major = self.literal(Width::B64, major as u64);
                let at = self.compute("mad.lo.u64", &[major, pitch, own]);
                let access = Access {
                    offset: access.offset.wrapping_add((minor * bits / 8) as i64),
                    ..access
                };
                match loads {
                    true => self.emit(Kind::Load(access), vec![value], vec![at]),
                    false => self.emit(Kind::Store(access), vec![], vec![at, value]),
                }
            }
            loaded.extend(loads.then(|| self.pack(parts)));
        }
        // An f16 fragment is padded with copies of itself.
        for (&register, &value) in registers.iter().zip(loaded.iter().cycle()) {
            self.emit(Kind::Move, vec![register], vec![value]);
        }
        self.mark(Mark::OrdersMemory);
        self.converge();
        Ok(())
    }

    /// The bytes from one line in memory to the next.
    fn pitch(&mut self, stride: Reg, element: Element) -> Reg {
        let [bits, three] = [element.bits(), 3].map(|number| self.word(number));
        let bits = self.compute("mul.wide.u32", &[stride, bits]);
        self.compute("shr.u64", &[bits, three])
    }

    /// Where a lane's first element lies. `steps` are in lines of memory, and in elements.
    fn lane_address(&mut self, base: Reg, pitch: Reg, steps: [[usize; 2]; 2], bits: usize) -> Reg {
        let lane = self.temporary(Kind::Special(Special::Lane), Width::B32, vec![]);
        let [two, three] = [2, 3].map(|number| self.word(number));
        let counts =
            [self.compute("shr.u32", &[lane, two]), self.compute("and.b32", &[lane, three])];
        counts.into_iter().zip(steps).fold(base, |address, (count, [major, minor])| {
            let [major, minor] =
                [major, minor * bits / 8].map(|n| self.literal(Width::B64, n as u64));
            let (step, count) = (
                self.compute("mad.lo.u64", &[major, pitch, minor]),
                self.resize(count, Width::B64),
            );
            self.compute("mad.lo.u64", &[count, step, address])
        })
    }
}

/// Also gives whether a line's elements are neighbours in memory, and the lines and their length.
fn wmma_layout(words: &mut Modifiers, loads: bool) -> Decoded<(Layout, bool, [usize; 2])> {
    words.require_all(&["sync"])?;
    words.flag("aligned");
    let roles =
        [("a", Role::A), ("b", Role::B), ("c", Role::Accumulator), ("d", Role::Accumulator)];
    let role = words.choice(if loads { &roles[..3] } else { &roles[3..] });
    let by_rows = words.choice(&[("row", true), ("col", false)]);
    let element = words.require(|word| word.parse::<Element>().ok())?;
    let name = words.require(|word| word.starts_with('m').then_some(word))?;
    let ((role, by_rows), unsupported) =
        (role.zip(by_rows).ok_or_else(|| words.unsupported())?, words.unsupported());
    let has_it = |mma: &Mma| {
        let [m, n, k] = mma.shape();
        mma.opcode() == "wmma"
            && mma.operands()[role as usize] == element
            && name == format!("m{m}n{n}k{k}")
    };
    let [m, n, k] = Mma::all().find(has_it).ok_or_else(|| unsupported.clone())?.shape();
    let ([lines, length], is_along_lines) = match role {
        Role::A => ([m, k], by_rows),
        Role::B => ([n, k], !by_rows),
        Role::Accumulator => ([m, n], by_rows),
    };
    if element.bits() < 8 && !is_along_lines {
        return Err(unsupported);
    }
    Ok((Layout::new(role, element, lines, length), is_along_lines, [lines, length]))
}
