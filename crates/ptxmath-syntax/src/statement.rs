//! What a function's body holds.

use crate::{Span, Variable};

/// One item of a body. `.pragma` is dropped, and `.loc` becomes [`Instruction::origin`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Statement {
    /// A declaration. `.reg .b32 a, b;` gives two.
    Variable(Variable),
    /// `name:`
    Label(Label),
    /// An instruction.
    Instruction(Instruction),
    /// `{ ... }`, whose variables and labels hide those outside.
    Scope(Vec<Statement>),
    /// `name: .branchtargets a, b;` or `name: .calltargets f, g;`
    Targets {
        /// The list's name.
        label: Label,
        /// Its labels or functions.
        targets: Vec<String>,
    },
    /// `name: .callprototype (results) _ (parameters);`
    Prototype {
        /// The prototype's name.
        label: Label,
        /// What the callee returns.
        results: Vec<Variable>,
        /// What it takes.
        parameters: Vec<Variable>,
    },
}

/// A name followed by a colon.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Label {
    /// The name.
    pub name: String,
    /// Where the name stands.
    pub span: Span,
}

/// `@guard opcode operands;`
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Instruction {
    /// The predicate that it runs under.
    pub guard: Option<Guard>,
    /// The mnemonic with its modifiers and types: `ld.shared::cta.v2.f32`.
    pub opcode: String,
    /// Its operands, destinations included.
    pub operands: Vec<Operand>,
    /// The function's latest `.loc`.
    pub origin: Option<Origin>,
    /// Where the code at [`origin`](Self::origin) was inlined into the function's own source.
    pub inlined_at: Option<Origin>,
    /// From the guard to the semicolon.
    pub span: Span,
}

impl Instruction {
    /// The opcode up to its first dot: `ld`.
    pub fn mnemonic(&self) -> &str {
        self.opcode.split_once('.').map_or(&self.opcode, |(mnemonic, _)| mnemonic)
    }

    /// The rest of the opcode, without dots: `shared::cta`, `v2`, `f32`.
    pub fn modifiers(&self) -> impl Iterator<Item = &str> + Clone {
        self.opcode.split('.').skip(1)
    }
}

/// `@%p1` or `@!%p1`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guard {
    /// The predicate register.
    pub predicate: String,
    /// Whether the instruction runs where the predicate is false.
    pub negated: bool,
}

/// A place in the source that the PTX was compiled from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Origin {
    /// The [`SourceFile::index`](crate::SourceFile::index) of its file.
    pub file: u32,
    /// Its line; 0 for code that the compiler made up.
    pub line: u32,
    /// Its column.
    pub column: u32,
}

/// An operand as written, with constant expressions evaluated.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operand {
    /// A register, special register, variable, function or label: `%r1`, `%laneid`, `$L__BB0_2`.
    Name(String),
    /// A name and a selector without its dot: `%tid.x`, `v.w`, `a.b0`.
    Component(String, String),
    /// `_`, a result that is thrown away.
    Sink,
    /// An integer's 64 bits, whether it was signed or not. `WARP_SZ` is 32.
    Integer(i64),
    /// The bits of `0f3F800000`.
    F32(u32),
    /// The bits of `0d3FF0000000000000` or `1.0`, which an instruction converts to its own type.
    F64(u64),
    /// `!%p1`
    Not(String),
    /// `-a`, in video instructions.
    Negated(Box<Operand>),
    /// Two destinations: `%r1|%p1`.
    Pair(Box<Operand>, Box<Operand>),
    /// `{%r1, %r2}`
    Vector(Vec<Operand>),
    /// The results or arguments of a `call`: `(param0, param1)`.
    List(Vec<Operand>),
    /// `[%rd1+8]`, `[table]` or `[240]`.
    Address {
        /// A register or variable.
        base: Option<String>,
        /// In bytes.
        offset: i64,
    },
    /// A name and a number of bytes, without brackets: `table+8`.
    Offset(String, i64),
    /// An array and an index in elements: `table[2]`.
    Element(String, Box<Operand>),
    /// A texture, surface or tensor map with its coordinates: `[image, {%f1, %f2}]`.
    Coordinates(Vec<Operand>),
}
