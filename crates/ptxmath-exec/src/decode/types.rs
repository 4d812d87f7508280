//! Which registers and literals may stand for an operand of a type. The rules are ptxas's.

use std::sync::LazyLock;

use ptxmath::{Evaluator, Type};
use ptxmath_syntax as syntax;

use super::Decoded;
use crate::ir::{Width, builtin};

/// What an instruction wants of one operand.
#[derive(Clone, Copy)]
pub(super) struct Expect {
    pub(super) ty: Type,
    /// It is only bits, whatever `ty` says. The core has no `b8`.
    pub(super) is_untyped: bool,
    /// A wider register will do, as for `ld`, `st` and `cvt`.
    pub(super) takes_wider: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Predicate,
    Bits,
    Integer,
    Float,
}

impl Class {
    pub(super) fn of_register(declared: syntax::Type) -> Self {
        use syntax::Type::*;
        match declared {
            Pred => Self::Predicate,
            U8 | U16 | U32 | U64 | S8 | S16 | S32 | S64 => Self::Integer,
            F16 | F16x2 | Bf16 | Bf16x2 | F32 | F64 => Self::Float,
            _ => Self::Bits,
        }
    }
}

impl From<Type> for Expect {
    fn from(ty: Type) -> Self {
        let is_untyped = matches!(ty, Type::B16 | Type::B32 | Type::B64);
        Self { ty, is_untyped, takes_wider: false }
    }
}

impl Expect {
    pub(super) fn named(word: &str) -> Option<Self> {
        match word {
            "b8" => Some(Self::untyped(Width::B8)),
            _ => Type::from_name(word).filter(|ty| ty.name() == word).map(Self::from),
        }
    }

    pub(super) fn declared(ty: syntax::Type) -> Option<Self> {
        Self::named(&ty.to_string()[1..])
    }

    pub(super) fn untyped(width: Width) -> Self {
        Self { is_untyped: true, ..width.untyped().into() }
    }

    pub(super) fn or_wider(self) -> Self {
        Self { takes_wider: true, ..self }
    }

    pub(super) fn width(self) -> Width {
        Width::of(self.ty)
    }

    pub(super) fn accepts(self, declared: syntax::Type) -> bool {
        let (wanted, given) = (self.ty.bytes(), declared.bytes() as usize);
        let has_room = given == wanted || given > wanted && self.takes_wider;
        match Class::of_register(declared) {
            Class::Predicate => self.ty == Type::Pred,
            _ if self.ty == Type::Pred || !has_room => false,
            _ if self.is_untyped => true,
            Class::Bits => true,
            Class::Integer => !self.ty.is_float(),
            Class::Float if declared == syntax::Type::F16x2 && !self.ty.is_float() => true,
            Class::Float => Self::declared(declared).is_some_and(|own| own.ty == self.ty),
        }
    }
}

/// A number in the text.
#[derive(Clone, Copy)]
pub(super) enum Literal {
    Integer(i64),
    F32(u32),
    F64(u64),
}

impl Literal {
    pub(super) fn bits(self, expect: Expect) -> Decoded<u64> {
        static NARROW: LazyLock<Evaluator> = LazyLock::new(|| builtin("cvt.rn.f32.f64"));
        Ok(match (self, expect.ty) {
            (Self::Integer(value), Type::Pred) => (value != 0).into(),
            (Self::Integer(value), ty) if ty.is_float() => {
                return Err(format!("the integer {value} cannot be a {ty}: write a float literal"));
            }
            (Self::Integer(value), _) => value as u64,
            // ptxas does not convert it to f64, although the manual says so.
            (Self::F32(bits), Type::F32 | Type::B32 | Type::F64) => bits.into(),
            (Self::F64(bits), Type::F64 | Type::B64) => bits,
            (Self::F64(bits), Type::F32) => NARROW.eval(&[bits]).expect("it takes an f64")[0],
            (_, ty) => return Err(format!("this floating-point literal cannot be a {ty}")),
        })
    }
}
