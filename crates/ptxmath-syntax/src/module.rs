//! A module and its functions.

use ptxmath_arch::{ArchId, PtxVersion};

use crate::{Instruction, Span, Statement, Variable};

/// A PTX file. Get one with [`str::parse`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Module {
    /// Its `.version`.
    pub version: PtxVersion,
    /// The architecture in its `.target`.
    pub target: ArchId,
    /// The other words in its `.target`, such as `debug`.
    pub target_options: Vec<String>,
    /// Its `.address_size`: 64, or 32, which is also PTX's default.
    pub address_size: u32,
    /// Whether it has an `.address_size`. A driver takes a module without one as 64-bit.
    pub has_address_size: bool,
    /// From `.version` to the end of `.target` or `.address_size`.
    pub header: Span,
    /// Variables outside functions, in order.
    pub variables: Vec<Variable>,
    /// Kernels, functions and prototypes, in order. A name may be declared and later defined.
    pub functions: Vec<Function>,
    /// Its `.alias` directives.
    pub aliases: Vec<Alias>,
    /// Its `.file` directives.
    pub files: Vec<SourceFile>,
    /// The spellings that were read although ptxas refuses them, in order.
    pub nonstandard: Vec<Nonstandard>,
}

/// A spelling with one plain meaning that is not PTX, such as `[a-4]` for `[a+-4]`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Nonstandard {
    /// What it is, and what to write instead.
    pub description: &'static str,
    /// Where it stands.
    pub span: Span,
}

impl Module {
    /// The definition of a kernel or function, or its prototype if the module has no more.
    pub fn function(&self, name: &str) -> Option<&Function> {
        let named = self.functions.iter().filter(|function| function.name == name);
        named.min_by_key(|function| function.body.is_none())
    }
}

/// Who can see a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Linkage {
    /// No directive: this module alone.
    Internal,
    /// `.visible`
    Visible,
    /// `.extern`: defined elsewhere, or dynamic shared memory.
    Extern,
    /// `.weak`
    Weak,
    /// `.common`
    Common,
}

/// How a function is started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FunctionKind {
    /// `.entry`: a kernel, launched on a grid.
    Entry,
    /// `.func`: called by other PTX.
    Func,
}

/// A kernel, a function, or the prototype of one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Function {
    /// Its symbol.
    pub name: String,
    /// Kernel or function.
    pub kind: FunctionKind,
    /// Who can see it.
    pub linkage: Linkage,
    /// What it returns.
    pub results: Vec<Variable>,
    /// What it takes.
    pub parameters: Vec<Variable>,
    /// What stands between the parameters and the body, such as `.reqntid 128`.
    pub directives: Vec<Directive>,
    /// Its statements; `None` for a prototype.
    pub body: Option<Vec<Statement>>,
    /// From `.func` or `.entry` to the end of the parameters.
    pub signature: Span,
    /// All of it, from the linkage to the closing brace or semicolon.
    pub span: Span,
}

impl Function {
    /// Its instructions in the order of the text, those of nested scopes included.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        let mut scopes = vec![self.body.as_deref().unwrap_or_default().iter()];
        std::iter::from_fn(move || {
            loop {
                match scopes.last_mut()?.next() {
                    Some(Statement::Instruction(instruction)) => return Some(instruction),
                    Some(Statement::Scope(scope)) => scopes.push(scope.iter()),
                    Some(_) => {}
                    None => drop(scopes.pop()),
                }
            }
        })
    }
}

/// A function's directive, such as `.maxntid 256, 1, 1` or `.noreturn`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Directive {
    /// Its name, without the dot.
    pub name: String,
    /// Its numbers.
    pub values: Vec<u64>,
}

/// `.alias name, target;`
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Alias {
    /// The second name.
    pub name: String,
    /// The function that it stands for.
    pub target: String,
}

/// `.file 1 "softmax.py"`
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFile {
    /// The number by which an [`Origin`](crate::Origin) names it.
    pub index: u32,
    /// The text between the quotes, escapes as written.
    pub path: String,
}
