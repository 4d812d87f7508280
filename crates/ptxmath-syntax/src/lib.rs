#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod error;
mod lexer;
mod module;
mod parser;
mod statement;
mod variable;

pub use error::{Error, ErrorKind};
pub use lexer::{Span, identifiers};
pub use module::{
    Alias, Directive, Function, FunctionKind, Linkage, Module, Nonstandard, SourceFile,
};
pub use statement::{Guard, Instruction, Label, Operand, Origin, Statement};
pub use variable::{Initial, Space, Type, Value, Variable};

/// The longest text that is read.
pub const MAX_BYTES: usize = 64 << 20;
/// The deepest nesting of scopes, brackets and operators.
pub const MAX_DEPTH: usize = 64;
/// The most declarations, statements, operands and initial values that a module may hold together.
pub const MAX_NODES: usize = 1 << 22;
