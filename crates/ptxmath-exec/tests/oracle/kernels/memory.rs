//! Loads and stores, and the many ways to write one address.

use super::registers::{Register, list};
use super::{Generator, Together};

/// What the thread may do with an area.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    /// Nobody writes it.
    Read,
    /// It is the thread's own, as with `ReadWrite`, but never loaded: blocks that only store take
    /// other paths through the executor.
    Write,
    /// No other thread of the block touches it.
    ReadWrite,
    /// All threads change it with one commutative operation.
    Tally,
}

/// `cells` runs of `cell_bytes`, whose starts are `stride` apart. Each is aligned to its size.
#[derive(Clone)]
pub(super) struct Area {
    /// Empty if the base is a generic address.
    pub(super) space: &'static str,
    /// A variable or a 64-bit register.
    pub(super) base: String,
    pub(super) cell_bytes: usize,
    pub(super) cells: usize,
    pub(super) stride: usize,
    pub(super) usage: Use,
}

impl Area {
    pub(super) fn contiguous(space: &'static str, base: &str, bytes: usize, usage: Use) -> Self {
        let cell_bytes = bytes.min(16);
        Self {
            space,
            base: base.into(),
            cell_bytes,
            cells: bytes / cell_bytes,
            stride: cell_bytes,
            usage,
        }
    }

    /// Whether other threads can see it, so that atomics and memory orders apply.
    pub(super) fn is_public(&self) -> bool {
        matches!(self.space, ".global" | ".shared")
    }
}

impl Generator {
    pub(super) fn area(&mut self, is_fit: impl Fn(&Area) -> bool) -> Option<Area> {
        let fit: Vec<_> = self.body.areas.iter().filter(|area| is_fit(area)).collect();
        (!fit.is_empty()).then(|| self.random.pick(&fit).clone())
    }

    /// A random place for `bytes` in an area: the space to name in the opcode, and the operand.
    pub(super) fn address(&mut self, area: &Area, bytes: usize) -> (&'static str, String) {
        let Area { space, ref base, cell_bytes, cells, stride, .. } = *area;
        let within_cell = (cell_bytes - 1) & !(bytes - 1);
        let offset = self.random.below(cell_bytes) & within_cell;
        if self.random.one_in(3) {
            return (space, format!("[{base}+{}]", self.random.below(cells) * stride + offset));
        }
        let pointer = self.scratch(64);
        emit!(self, "mov.u64 {pointer}, {base};");
        let (mask, scale, mut offset) = match self.random.below(2) {
            0 => (cells - 1, stride, offset as i64),
            _ => (within_cell, 1, (self.random.below(cells) * stride) as i64),
        };
        if mask > 0 {
            emit!(self, "mad.wide.u32 {pointer}, {}, {scale}, {pointer};", self.masked(mask));
        }
        let (space, pointer, bits) = match (self.random.below(6), space) {
            (_, "" | ".param") | (0..2, _) | (2, ".global") => (space, pointer, 64),
            (2, _) => {
                let narrow = self.scratch(32);
                emit!(self, "cvt.u32.u64 {narrow}, {pointer};");
                (space, narrow, 32)
            }
            (3, _) => {
                emit!(self, "cvta{space}.u64 {pointer}, {pointer};");
                emit!(self, "cvta.to{space}.u64 {pointer}, {pointer};");
                (space, pointer, 64)
            }
            _ => {
                emit!(self, "cvta{space}.u64 {pointer}, {pointer};");
                ("", pointer, 64)
            }
        };
        if self.random.one_in(6) {
            emit!(self, "add.u{bits} {pointer}, {pointer}, 48;");
            offset -= 48;
        }
        (space, format!("[{pointer}+{offset}]"))
    }

    /// The vector and type words of an access that fits a cell, the bits of its type, and its lanes.
    fn access_type(&mut self, area: &Area) -> (String, u32, usize) {
        loop {
            let (bits, lanes) =
                (self.random.pick(&[8, 16, 32, 32, 64]), self.random.pick(&[1, 1, 1, 2, 4]));
            if bits as usize / 8 * lanes <= area.cell_bytes {
                let vector = if lanes > 1 { format!(".v{lanes}") } else { String::new() };
                let kind = self.word(if bits < 32 { "b u s s" } else { "b u s s f" });
                return (format!("{vector}.{kind}{bits}"), bits, lanes);
            }
        }
    }

    fn register_width(&mut self, ty: &str, bits: u32) -> u32 {
        if ty.contains('f') { bits } else { self.at_least(bits) }
    }

    pub(super) fn load(&mut self) {
        // Half the time, what a store may have changed.
        let written =
            self.area(|area| area.usage == Use::ReadWrite).filter(|_| self.random.one_in(2));
        let area =
            written.or_else(|| self.area(|area| matches!(area.usage, Use::Read | Use::ReadWrite)));
        let guard = self.guard();
        self.load_from(&guard, &area.unwrap());
    }

    pub(super) fn load_from(&mut self, guard: &str, area: &Area) {
        let (ty, bits, lanes) = self.access_type(area);
        let (space, address) = self.address(area, bits as usize / 8 * lanes);
        let opcode = match (self.random.below(8), space) {
            (0..3, ".global") if area.usage == Use::Read => "ld.global.nc".into(),
            (3, ".global") => format!("ld.global.{}", self.word("ca cg cs cv")),
            (4, _) if area.is_public() => {
                format!("ld.{}{space}", self.word("volatile relaxed.gpu acquire.cta"))
            }
            _ => format!("ld{space}"),
        };
        let width = self.register_width(&ty, bits);
        let targets = self.targets(guard, &vec![width; lanes]);
        emit!(self, "{guard}{opcode}{ty} {}, {address};", braced(&targets));
    }

    pub(super) fn store(&mut self) {
        if let Some(area) = self.area(|area| matches!(area.usage, Use::Write | Use::ReadWrite)) {
            let guard = self.guard();
            self.store_to(&guard, &area);
        }
    }

    pub(super) fn store_to(&mut self, guard: &str, area: &Area) {
        let (ty, bits, lanes) = self.access_type(area);
        let (space, address) = self.address(area, bits as usize / 8 * lanes);
        let order = if area.is_public() {
            self.word("     .volatile .relaxed.gpu .release.cta")
        } else {
            ""
        };
        let width = self.register_width(&ty, bits);
        let values = if lanes == 1 && width == bits && !ty.contains('f') {
            self.operand(bits)
        } else {
            // ptxas 13.0 converts a float's register to the narrower type of a store.
            let value = |_| if width > bits { self.opaque(width) } else { self.source(width) };
            braced(&(0..lanes).map(value).collect::<Vec<_>>())
        };
        emit!(self, "{guard}st{order}{space}{ty} {address}, {values};");
    }

    /// The generic address of 16 bytes that are the thread's own, in a space that may differ from
    /// lane to lane.
    pub(super) fn own_pointer(&mut self) -> Option<Register> {
        let pointer = self.scratch(64);
        for choice in 0..1 + self.random.below(3) {
            let area = self.area(|area| area.usage == Use::ReadWrite && area.cell_bytes == 16)?;
            let guard = if choice == 0 {
                String::new()
            } else {
                format!("@{} ", self.condition(Together::Nobody))
            };
            match area.space {
                "" => emit!(self, "{guard}mov.u64 {pointer}, {};", area.base),
                space => emit!(self, "{guard}cvta{space}.u64 {pointer}, {};", area.base),
            }
            if area.cells > 1 {
                emit!(
                    self,
                    "{guard}add.u64 {pointer}, {pointer}, {};",
                    self.random.below(area.cells) * area.stride
                );
            }
        }
        Some(pointer)
    }

    pub(super) fn through_pointer(&mut self) {
        let guard = self.guard();
        if self.random.one_in(3) {
            let (slot, pointer) = (self.masked(8), self.scratch(64));
            emit!(self, "mov.u64 {pointer}, pointers;");
            emit!(self, "mad.wide.u32 {pointer}, {slot}, 1, {pointer};");
            emit!(self, "ld.global.u64 {pointer}, [{pointer}];");
            return self
                .load_from(&guard, &Area::contiguous("", &pointer.to_string(), 32, Use::Read));
        }
        let Some(pointer) = self.own_pointer() else { return };
        let area = Area::contiguous("", &pointer.to_string(), 16, Use::ReadWrite);
        match self.random.below(5) {
            0..2 => self.store_to(&guard, &area),
            2..4 => self.load_from(&guard, &area),
            _ => {
                let space = self.word("global shared local");
                emit!(self, "{guard}isspacep.{space} {}, {pointer};", self.target(&guard, 1));
            }
        }
    }

    /// Writes every byte of an area.
    pub(super) fn fill(&mut self, guard: &str, area: &Area) {
        for (ty, address, lanes) in whole_cells(area) {
            let words = [self.word("%sum %noise"), "%thread", "%noise", "%sum"];
            emit!(self, "{guard}st{}{ty} {address}, {};", area.space, braced(&words[..lanes]));
        }
    }

    /// Folds every byte of an area into `%sum`.
    pub(super) fn inspect(&mut self, area: &Area) {
        for (ty, address, lanes) in whole_cells(area) {
            self.removable(|g| {
                let words: Vec<_> = (0..lanes).map(|_| g.scratch(32)).collect();
                emit!(g, "ld{}{ty} {}, {address};", area.space, braced(&words));
                words.into_iter().for_each(|word| g.fold("", word));
            });
        }
    }
}

/// For each cell, the type, address and lanes of one access to all of it through 32-bit registers.
fn whole_cells(area: &Area) -> impl Iterator<Item = (String, String, usize)> {
    (0..area.cells).map(|cell| {
        let lanes = area.cell_bytes.div_ceil(4);
        let ty =
            if lanes > 1 { format!(".v{lanes}.b32") } else { format!(".u{}", 8 * area.cell_bytes) };
        (ty, format!("[{}+{}]", area.base, cell * area.stride), lanes)
    })
}

fn braced(items: &[impl ToString]) -> String {
    if items.len() == 1 { list(items) } else { format!("{{{}}}", list(items)) }
}
