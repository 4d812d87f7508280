//! An `ld.param` or `st.param`, said again as moves from or to 32-bit registers.

use ptxmath_syntax::{Instruction, Operand, Type};

use crate::edit::Edit;

pub(super) struct Access<'a> {
    instruction: &'a Instruction,
    /// The `.param` variable.
    pub(super) name: &'a str,
    /// The offset after its last byte.
    pub(super) end: u64,
    /// One for each element, with [`RUN`] for the name of the variable's registers.
    moves: Vec<String>,
}

/// No PTX token contains it.
const RUN: &str = "#";

impl<'a> Access<'a> {
    /// `None` for any other instruction, and for an access that does not line up with the words.
    pub(super) fn read(
        instruction: &'a Instruction,
        type_of: impl Fn(&str) -> Option<Type>,
    ) -> Option<Self> {
        instruction.modifiers().find(|modifier| modifier.starts_with("param"))?;
        let (is_load, address, values) = match (instruction.mnemonic(), &instruction.operands[..]) {
            ("ld", [values, address]) => (true, address, values),
            ("st", [address, values]) => (false, address, values),
            _ => return None,
        };
        let Operand::Address { base: Some(name), offset } = address else { return None };
        let values = match values {
            Operand::Vector(values) => values,
            value => std::slice::from_ref(value),
        };
        let ty = instruction.modifiers().last()?;
        let bits =
            ty.get(1..)?.parse::<u8>().ok().filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?;
        let (mut end, mut moves) = (u64::try_from(*offset).ok()?, Vec::new());
        for value in values {
            let (value, register) = match value {
                Operand::Name(name) => (name.clone(), Some(type_of(name)?)),
                Operand::Integer(integer) => (integer.to_string(), None),
                Operand::F32(bits) => (format!("0f{bits:08X}"), None),
                Operand::F64(bits) => (format!("0d{bits:016X}"), None),
                _ => return None,
            };
            let (word, next) = (format!("{RUN}{}", end / 4), format!("{RUN}{}", end / 4 + 1));
            let guard = super::guard(instruction, false);
            let fits = register.is_none_or(|register| 8 * register.bytes() == bits.into());
            let sign = if ty.starts_with('s') { 's' } else { 'u' };
            // `cvt` extends into, or cuts down, a wider register just as `ld` and `st` do.
            moves.push(match (is_load, bits) {
                _ if end % 4 != 0 => return None,
                (true, 64) if fits => format!("{guard}mov.b64 {value}, {{{word}, {next}}};"),
                (true, 32) if fits => format!("{guard}mov.b32 {value}, {word};"),
                (false, 32) if fits => format!("{guard}mov.{ty} {word}, {value};"),
                (false, 64) if fits => format!(
                    "{{ .reg .b64 ___wide$; mov.{ty} ___wide$, {value}; \
                     {guard}mov.b64 {{{word}, {next}}}, ___wide$; }}"
                ),
                _ if ty.starts_with('f') || register.is_some_and(is_float) => return None,
                (true, ..=32) => format!("{guard}cvt.{sign}{bits}.u32 {value}, {word};"),
                (false, 32) => format!("{guard}cvt.u32.u32 {word}, {value};"),
                _ => return None,
            });
            end += u64::from(bits / 8);
        }
        Some(Access { instruction, name, end, moves })
    }

    pub(super) fn to_moves(&self, run: &str) -> Edit {
        (self.instruction.span.range(), self.moves.join(" ").replace(RUN, run))
    }
}

fn is_float(ty: Type) -> bool {
    matches!(ty, Type::F16 | Type::F16x2 | Type::Bf16 | Type::Bf16x2 | Type::F32 | Type::F64)
}
