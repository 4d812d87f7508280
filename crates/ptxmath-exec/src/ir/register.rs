//! Registers, and the constants that stand where a register can.

use std::collections::HashMap;

use ptxmath::Type;

/// The size of a register. A predicate is a byte, 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Width {
    B8,
    B16,
    B32,
    B64,
}

impl Width {
    pub(crate) const ALL: [Self; 4] = [Self::B8, Self::B16, Self::B32, Self::B64];

    pub(crate) fn with_bytes(bytes: usize) -> Option<Self> {
        Self::ALL.into_iter().find(|width| width.bytes() == bytes)
    }

    pub(crate) fn of(ty: Type) -> Self {
        Self::with_bytes(ty.bytes()).expect("the core's types fit a register")
    }

    pub(crate) fn bytes(self) -> usize {
        1 << self as usize
    }

    pub(crate) fn bits(self) -> usize {
        8 * self.bytes()
    }

    /// The type of a value that is only moved. The core has no `b8`.
    pub(crate) fn untyped(self) -> Type {
        [Type::U8, Type::B16, Type::B32, Type::B64][self as usize]
    }

    pub(crate) fn truncate(self, bits: u64) -> u64 {
        bits & (u64::MAX >> (64 - self.bits()))
    }
}

/// A register or a constant. After allocation it is the index of a column in the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reg(pub(crate) u32);

impl Reg {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Something of the module whose address is known only at the launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Symbol {
    /// By its place among the module's statics. The address is within its own state space.
    Variable(usize),
    /// By its place among the module's functions.
    Function(usize),
    /// The generic address of the module's constant memory.
    ConstantBank,
}

/// A value that every thread has from the start, and that nothing writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Constant {
    Bits(u64),
    Address(Symbol),
}

/// What each [`Reg`] of a function is.
#[derive(Default)]
pub(crate) struct Registers {
    all: Vec<(Width, Option<Constant>)>,
    constants: HashMap<(Width, Constant), Reg>,
}

impl Registers {
    pub(crate) fn fresh(&mut self, width: Width) -> Reg {
        self.all.push((width, None));
        Reg(self.all.len() as u32 - 1)
    }

    pub(crate) fn literal(&mut self, width: Width, bits: u64) -> Reg {
        self.holding(width, Constant::Bits(width.truncate(bits)))
    }

    pub(crate) fn holding(&mut self, width: Width, constant: Constant) -> Reg {
        *self.constants.entry((width, constant)).or_insert_with(|| {
            self.all.push((width, Some(constant)));
            Reg(self.all.len() as u32 - 1)
        })
    }

    pub(crate) fn width(&self, reg: Reg) -> Width {
        self.all[reg.index()].0
    }

    pub(crate) fn constant(&self, reg: Reg) -> Option<Constant> {
        self.all[reg.index()].1
    }

    /// Its value, if that is known already.
    pub(crate) fn bits(&self, reg: Reg) -> Option<u64> {
        match self.constant(reg)? {
            Constant::Bits(bits) => Some(bits),
            Constant::Address(_) => None,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }
}
