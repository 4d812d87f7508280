//! Parameters, and the values that are converted to fit them.

use std::sync::Arc;

use ptxmath::Type;

use crate::ir::evaluate;
use crate::{Address, Error};

/// One parameter or result of a kernel or function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub(crate) name: String,
    pub(crate) function: Arc<str>,
    pub(crate) line: u32,
    /// In the kernel's parameter space, or in the function's frame.
    pub(crate) offset: u32,
    pub(crate) bytes: u32,
    pub(crate) ty: Option<Type>,
    /// `F16` or `Bf16`, in the low bytes of a parameter of 32 bits.
    pub(crate) half: Option<Type>,
}

/// A value for a [`Parameter`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Argument {
    /// A pointer, for a parameter of 8 bytes.
    Address(Address),
    /// For an integer parameter that can hold it, signed or not, or rounded for a float parameter.
    Integer(i128),
    /// Rounded to the type of a float parameter.
    Float(f64),
    /// The parameter's exact bytes, such as a struct.
    Bytes(Vec<u8>),
    /// The bits of a value of this type. One narrower than 32 bits is widened for an integer
    /// parameter of 32, as the calling convention does.
    Scalar(Type, u64),
    /// Fields, laid out as C would: addresses, scalars, structs, and bytes, which are not aligned.
    Struct(Vec<Argument>),
}

impl Argument {
    /// The same, with each address replaced: for running it on other memory.
    pub fn relocate(&self, new: &impl Fn(Address) -> Address) -> Self {
        match self {
            &Self::Address(address) => Self::Address(new(address)),
            Self::Struct(fields) => Self::Struct(fields.iter().map(|f| f.relocate(new)).collect()),
            other => other.clone(),
        }
    }

    /// Its bytes, without padding at the end, and its alignment. A bare number has neither.
    fn layout(&self) -> Option<(Vec<u8>, usize)> {
        match self {
            Self::Address(address) => Self::Scalar(Type::U64, address.bits()).layout(),
            Self::Scalar(ty, bits) => Some((bits.to_le_bytes()[..ty.bytes()].to_vec(), ty.bytes())),
            Self::Bytes(bytes) => Some((bytes.clone(), 1)),
            Self::Struct(fields) => {
                let (mut bytes, mut widest) = (Vec::new(), 1);
                for field in fields {
                    let (field, align) = field.layout()?;
                    bytes.resize(bytes.len().next_multiple_of(align), 0);
                    bytes.extend(field);
                    bytes.resize(bytes.len().next_multiple_of(align), 0);
                    widest = widest.max(align);
                }
                Some((bytes, widest))
            }
            Self::Integer(_) | Self::Float(_) => None,
        }
    }
}

impl Parameter {
    /// Its name in the PTX.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its size.
    pub fn bytes(&self) -> usize {
        self.bytes as usize
    }

    /// Its type, of the same size; `None` for a struct.
    ///
    /// Compilers declare most parameters of functions as bare bits, so this is the type with which
    /// the code uses the value. It is `B16`, `B32` or `B64` only where the code does not say.
    pub fn ty(&self) -> Option<Type> {
        self.ty
    }

    /// As [`ty`](Self::ty), but `F16` or `Bf16` for a function that passes one in the low half of
    /// 32 bits. Numbers are converted to this type.
    pub fn value_type(&self) -> Option<Type> {
        self.half.or(self.ty)
    }

    /// The bytes that `argument` gives this parameter.
    pub fn encode(&self, argument: &Argument) -> Result<Vec<u8>, Error> {
        let size = self.bytes();
        let float = match self.value_type() {
            Some(Type::F16) => Some("cvt.rn.f16.f64"),
            Some(Type::Bf16) => Some("cvt.rn.bf16.f64"),
            Some(Type::F32) => Some("cvt.rn.f32.f64"),
            Some(Type::F64) => Some("cvt.f64.f64"),
            _ => None,
        };
        let rounded = |name, double| if size == 8 { double } else { evaluate(name, &[double]) };
        let bits = match (argument, float) {
            (&Argument::Scalar(ty, bits), _)
                if ty.bytes() < 4 && matches!(self.ty, Some(Type::U32 | Type::S32)) =>
            {
                let spare = 64 - 8 * ty.bytes();
                let top = bits << spare;
                if ty.is_signed() { (top as i64 >> spare) as u64 } else { top >> spare }
            }
            // C++ gives an empty struct one byte.
            (Argument::Struct(fields), _) if fields.is_empty() && size == 1 => 0,
            (Argument::Bytes(_) | Argument::Scalar(..) | Argument::Struct(_), _) => {
                let typeless = || self.refuse("a field with no type");
                let (mut bytes, align) = argument.layout().ok_or_else(typeless)?;
                // A packed struct has no padding at its end.
                if bytes.len() != size {
                    bytes.resize(bytes.len().next_multiple_of(align), 0);
                }
                return match bytes.len() {
                    given if given == size => Ok(bytes),
                    given => Err(self.refuse(&format!("{given} bytes"))),
                };
            }
            (Argument::Address(address), None) if size == 8 => address.bits(),
            (Argument::Address(_), _) => return Err(self.refuse("an array")),
            (Argument::Float(value), Some(name)) => rounded(name, value.to_bits()),
            (Argument::Float(value), None) if matches!(self.ty, Some(Type::B32 | Type::B64)) => {
                rounded("cvt.rn.f32.f64", value.to_bits())
            }
            (Argument::Float(value), None) => return Err(self.refuse(&format!("{value:?}"))),
            (&Argument::Integer(value), Some(name)) if value.unsigned_abs() <= u64::MAX.into() => {
                let sign = u64::from(value < 0) << 63;
                rounded(name, sign | evaluate("cvt.rn.f64.u64", &[value.unsigned_abs() as u64]))
            }
            (&Argument::Integer(value), None)
                if (1..=8).contains(&size)
                    && (-1 << (8 * size - 1)..1 << (8 * size)).contains(&value) =>
            {
                value as u64
            }
            (Argument::Integer(value), _) => return Err(self.refuse(&value.to_string())),
        };
        Ok(bits.to_le_bytes()[..size].to_vec())
    }

    pub(crate) fn refuse(&self, given: &str) -> Error {
        let wanted = match self.ty {
            Some(ty) => format!("{ty} ({} bytes)", self.bytes),
            None => format!("a struct of {} bytes", self.bytes),
        };
        let reason = format!("`{}` is {wanted} and cannot take {given}", self.name);
        Error::Arguments { function: self.function.to_string(), line: self.line, reason }
    }
}

macro_rules! conversions {
    ($($variant:ident: $($source:ty)*;)*) => {$($(
        impl From<$source> for Argument {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}

conversions! {
    Address: Address;
    Integer: bool i8 i16 i32 i64 u8 u16 u32 u64;
    Float: f64;
    Bytes: Vec<u8> &[u8];
}

impl From<f32> for Argument {
    fn from(value: f32) -> Self {
        // The host's own conversion would lose a subnormal under denormals-are-zero.
        Self::Float(f64::from_bits(evaluate("cvt.f64.f32", &[value.to_bits().into()])))
    }
}

impl From<usize> for Argument {
    fn from(value: usize) -> Self {
        Self::Integer(value as i128)
    }
}
