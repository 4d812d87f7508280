//! An instruction as it was written, with its names looked up.

use ptxmath::{DEFAULT_ARCH, Evaluator, Types};
use ptxmath_syntax as syntax;

use super::memory::Space;
use super::{Result, sign_extend, truncate};

#[derive(Clone, Debug)]
pub(super) enum Operand<'a> {
    Register {
        index: usize,
        bits: u32,
    },
    /// `%tid.y` has the axis 1.
    Special {
        name: &'a str,
        axis: usize,
    },
    Immediate(u64),
    /// A variable with one address for the whole launch.
    Static {
        space: Space,
        address: u64,
    },
    /// A `.local` variable, or a `.param` of a call, at an offset in its function's frame.
    Stack {
        offset: u64,
        bytes: usize,
    },
    Label(usize),
    Not(Box<Self>),
    /// `[base+offset]`, with or without the brackets.
    Sum(Box<Self>, i64),
    /// `{a, b}`, `(a, b)`, `a|b`, a vector register or a list of targets.
    List(Vec<Self>),
    Sink,
}

impl Operand<'_> {
    /// A scalar counts as a list of one.
    pub(super) fn elements(&self) -> &[Self] {
        match self {
            Self::List(elements) => elements,
            scalar => std::slice::from_ref(scalar),
        }
    }
}

/// What moving a value needs to know of its type.
#[derive(Clone, Copy)]
pub(super) struct Scalar {
    pub(super) bits: u32,
    pub(super) signed: bool,
}

impl Scalar {
    pub(super) fn named(name: &str) -> Option<Self> {
        let bits = if name == "pred" { 1 } else { name.get(1..)?.parse().ok()? };
        Some(Self { bits, signed: name.starts_with('s') })
    }

    pub(super) fn bytes(self) -> usize {
        self.bits as usize / 8
    }

    /// As a register wider than the type receives it.
    pub(super) fn extend(self, value: u64) -> u64 {
        if self.signed { sign_extend(value, self.bits) } else { truncate(value, self.bits) }
    }
}

/// An instruction of the core.
pub(super) struct Arithmetic {
    pub(super) evaluator: Evaluator,
    pub(super) operands: Types,
    pub(super) result: Option<Scalar>,
}

impl Arithmetic {
    pub(super) fn named(opcode: &str) -> Option<Self> {
        let instruction: ptxmath::Instruction = opcode.parse().ok()?;
        Some(Self {
            evaluator: instruction.on(DEFAULT_ARCH).ok()?,
            operands: instruction.operands(),
            result: Scalar::named(instruction.results()[0].name()),
        })
    }
}

pub(super) struct Statement<'a> {
    pub(super) source: &'a syntax::Instruction,
    pub(super) guard: Option<Operand<'a>>,
    pub(super) mnemonic: &'a str,
    pub(super) modifiers: Vec<&'a str>,
    pub(super) operands: Vec<Operand<'a>>,
    /// `None` means a generic address.
    pub(super) space: Option<Space>,
    pub(super) arithmetic: Option<Arithmetic>,
    scalar: Option<Scalar>,
}

impl<'a> Statement<'a> {
    pub(super) fn new(
        source: &'a syntax::Instruction,
        guard: Option<Operand<'a>>,
        operands: Vec<Operand<'a>>,
    ) -> Self {
        let (mnemonic, modifiers) = (source.mnemonic(), source.modifiers().collect::<Vec<_>>());
        let arithmetic = match (mnemonic, &modifiers[..]) {
            ("ld" | "st" | "mov" | "bra", _) => None,
            // The comparison alone, since `p|q` combines it with the last operand in two ways.
            ("setp", [comparison, "and" | "or" | "xor", rest @ ..]) => {
                Arithmetic::named(&format!("setp.{comparison}.{}", rest.join(".")))
            }
            _ => Arithmetic::named(&source.opcode),
        };
        let space = modifiers.iter().find_map(|modifier| Space::named(modifier));
        let scalar = modifiers.last().and_then(|name| Scalar::named(name));
        Self { source, guard, mnemonic, modifiers, operands, space, arithmetic, scalar }
    }

    pub(super) fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }

    /// The first of `choices` that is among its modifiers.
    pub(super) fn which(&self, choices: &[&'static str]) -> Result<&'static str> {
        let found = choices.iter().copied().find(|choice| self.has(choice));
        found.ok_or_else(|| format!("it needs one of {choices:?}"))
    }

    /// The type that ends its opcode.
    pub(super) fn scalar(&self) -> Result<Scalar> {
        self.scalar.ok_or_else(|| "the reference does not know its type".into())
    }
}
