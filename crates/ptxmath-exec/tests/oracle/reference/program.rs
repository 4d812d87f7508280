//! Loads a module: gives variables their addresses, flattens scopes and looks up names.

use std::collections::HashMap;
use std::iter::repeat_n;

use ptxmath_exec::Launch;
use ptxmath_syntax::{self as syntax, FunctionKind, Linkage, Type, Value, Variable};

use super::Result;
use super::memory::{Arena, Byte, Memory, Space};
use super::statement::{Operand, Statement};

/// The address of the module's first function. The others follow, a byte apart.
const FIRST_FUNCTION: u64 = 0xc0de_0000;

pub(super) struct Function<'a> {
    pub(super) parameters: Vec<Operand<'a>>,
    pub(super) results: Vec<Operand<'a>>,
    pub(super) code: Vec<Statement<'a>>,
    /// For each label, the place in `code` that follows it.
    pub(super) labels: Vec<usize>,
    pub(super) registers: usize,
    /// Its local memory as each call finds it.
    pub(super) frame: Arena,
}

pub(super) struct Program<'a> {
    functions: Vec<Function<'a>>,
    kernel: usize,
}

impl<'a> Program<'a> {
    pub(super) fn load(
        module: &'a syntax::Module,
        kernel: &str,
        launch: Launch,
        arguments: &[Vec<u8>],
        memory: &mut Memory,
    ) -> Result<Self> {
        let is_wanted = |function: &&syntax::Function| {
            function.body.is_some()
                && (function.kind == FunctionKind::Func || function.name == kernel)
        };
        let definitions: Vec<_> = module.functions.iter().filter(is_wanted).collect();
        let addresses = (definitions.iter().zip(FIRST_FUNCTION..))
            .map(|(function, address)| (function.name.clone(), Operand::Immediate(address)));
        let function = Function::empty(memory.padding);
        let mut loader = Loader { scopes: vec![addresses.collect()], function, launch, memory };
        for variable in &module.variables {
            loader.declare(variable)?;
        }
        let functions = definitions.iter().map(|function| loader.function(function, arguments));
        let kernel = definitions.iter().position(|function| function.name == kernel);
        Ok(Self {
            functions: functions.collect::<Result<_>>()?,
            kernel: kernel.ok_or("there is no such kernel")?,
        })
    }

    pub(super) fn kernel(&self) -> &Function<'a> {
        &self.functions[self.kernel]
    }

    pub(super) fn function_at(&self, address: u64) -> Result<&Function<'a>> {
        let function = self.functions.get(address.wrapping_sub(FIRST_FUNCTION) as usize);
        function.ok_or_else(|| format!("there is no function at {address:#x}"))
    }
}

impl Function<'_> {
    fn empty(padding: usize) -> Self {
        let frame = Arena::new(0, padding);
        Self {
            parameters: vec![],
            results: vec![],
            code: vec![],
            labels: vec![],
            registers: 0,
            frame,
        }
    }
}

struct Loader<'a, 'm> {
    /// The innermost is last.
    scopes: Vec<HashMap<String, Operand<'a>>>,
    function: Function<'a>,
    launch: Launch,
    memory: &'m mut Memory,
}

impl<'a> Loader<'a, '_> {
    fn function(
        &mut self,
        source: &'a syntax::Function,
        arguments: &[Vec<u8>],
    ) -> Result<Function<'a>> {
        self.scopes.push(HashMap::new());
        if source.kind == FunctionKind::Entry {
            for (parameter, bytes) in source.parameters.iter().zip(arguments) {
                let address = self.memory.param.upload(bytes);
                self.define(&parameter.name, Operand::Static { space: Space::Param, address });
            }
        } else {
            self.function.parameters = self.declare_all(&source.parameters)?;
            self.function.results = self.declare_all(&source.results)?;
        }
        self.scope(source.body.as_deref().unwrap_or_default())?;
        self.scopes.pop();
        Ok(std::mem::replace(&mut self.function, Function::empty(self.memory.padding)))
    }

    fn scope(&mut self, statements: &'a [syntax::Statement]) -> Result<()> {
        self.scopes.push(HashMap::new());
        // A label may be used before it stands.
        for statement in statements {
            if let syntax::Statement::Label(label) = statement {
                self.define(&label.name, Operand::Label(self.function.labels.len()));
                self.function.labels.push(0);
            }
        }
        for statement in statements {
            match statement {
                syntax::Statement::Variable(variable) => self.declare(variable)?,
                syntax::Statement::Scope(inner) => self.scope(inner)?,
                syntax::Statement::Label(label) => {
                    if let Operand::Label(index) = self.look_up(&label.name)? {
                        self.function.labels[index] = self.function.code.len();
                    }
                }
                syntax::Statement::Targets { label, targets } => {
                    let targets = targets.iter().map(|name| self.look_up(name));
                    self.define(&label.name, Operand::List(targets.collect::<Result<_>>()?));
                }
                syntax::Statement::Prototype { label, .. } => {
                    self.define(&label.name, Operand::Sink)
                }
                syntax::Statement::Instruction(source) => {
                    let guard = source
                        .guard
                        .as_ref()
                        .map(|guard| self.predicate(&guard.predicate, guard.negated));
                    let statement = Statement::new(
                        source,
                        guard.transpose()?,
                        self.operands(&source.operands)?,
                    );
                    self.function.code.push(statement);
                }
                other => return Err(format!("the reference does not know {other:?}")),
            }
        }
        self.scopes.pop();
        Ok(())
    }

    fn define(&mut self, name: &str, meaning: Operand<'a>) {
        self.scopes.last_mut().unwrap().insert(name.to_owned(), meaning);
    }

    fn declare_all(&mut self, variables: &'a [Variable]) -> Result<Vec<Operand<'a>>> {
        let declare = |variable| self.declare(variable).and_then(|()| self.look_up(&variable.name));
        variables.iter().map(declare).collect()
    }

    fn declare(&mut self, variable: &'a Variable) -> Result<()> {
        let names = match variable.count {
            Some(count) => (0..count).map(|index| format!("{}{index}", variable.name)).collect(),
            None => vec![variable.name.clone()],
        };
        for name in names {
            let meaning = self.allocate(variable)?;
            self.define(&name, meaning);
        }
        Ok(())
    }

    fn allocate(&mut self, variable: &'a Variable) -> Result<Operand<'a>> {
        let (align, mut bytes) = (variable.align as usize, variable.bytes() as usize);
        let (space, arena, first_value) = match variable.space {
            syntax::Space::Reg => return Ok(self.register(variable)),
            syntax::Space::Local | syntax::Space::Param => {
                let offset = self.function.frame.allocate(align, repeat_n(Byte::Unwritten, bytes));
                return Ok(Operand::Stack { offset, bytes });
            }
            syntax::Space::Shared => (Space::Shared, &mut self.memory.shared, Byte::Unwritten),
            syntax::Space::Global => (Space::Global, &mut self.memory.global, Byte::Value(0)),
            syntax::Space::Const => (Space::Const, &mut self.memory.constant, Byte::Value(0)),
            other => return Err(format!("the reference does not know {other}")),
        };
        if space == Space::Shared && variable.linkage == Linkage::Extern {
            bytes = self.launch.shared_bytes as usize;
        }
        let address = arena.allocate(align, repeat_n(first_value, bytes));
        for initial in &variable.initializer {
            let value = self.initial_value(&initial.value, variable.ty)?;
            let size = variable.ty.bytes() as usize;
            let arena = self.memory.arena(space, &mut self.function.frame);
            arena.store(address + initial.index * size as u64, size, value)?;
        }
        Ok(Operand::Static { space, address })
    }

    fn register(&mut self, variable: &Variable) -> Operand<'a> {
        let bits = if variable.ty == Type::Pred { 1 } else { 8 * variable.ty.bytes() };
        let first = self.function.registers;
        self.function.registers += variable.lanes as usize;
        let register = |index| Operand::Register { index, bits };
        match variable.lanes {
            1 => register(first),
            _ => Operand::List((first..self.function.registers).map(register).collect()),
        }
    }

    fn initial_value(&self, value: &'a Value, ty: Type) -> Result<u64> {
        match (value, ty) {
            (&Value::F32(bits), Type::F32) => Ok(bits.into()),
            (&Value::F64(bits), Type::F64) => Ok(bits),
            (&Value::Integer(bits), _) => Ok(bits as u64),
            (Value::Address { name, offset, generic, byte: None }, _) => {
                match self.look_up(name)? {
                    Operand::Static { space, address } => {
                        let window = if *generic { space.window() } else { 0 };
                        Ok((window + address).wrapping_add_signed(*offset))
                    }
                    Operand::Immediate(function) => Ok(function),
                    _ => Err(format!("`{name}` has no fixed address")),
                }
            }
            _ => Err(format!("the reference does not know {value:?} as a {ty}")),
        }
    }

    fn look_up(&self, name: &'a str) -> Result<Operand<'a>> {
        match self.scopes.iter().rev().find_map(|scope| scope.get(name)) {
            Some(meaning) => Ok(meaning.clone()),
            None if name.starts_with('%') => Ok(Operand::Special { name, axis: 0 }),
            None => Err(format!("`{name}` is not declared")),
        }
    }

    fn predicate(&self, name: &'a str, negated: bool) -> Result<Operand<'a>> {
        self.look_up(name).map(|plain| if negated { Operand::Not(plain.into()) } else { plain })
    }

    fn operands(&self, operands: &'a [syntax::Operand]) -> Result<Vec<Operand<'a>>> {
        operands.iter().map(|operand| self.operand(operand)).collect()
    }

    fn operand(&self, operand: &'a syntax::Operand) -> Result<Operand<'a>> {
        use syntax::Operand as Written;
        Ok(match operand {
            Written::Name(name) => self.look_up(name)?,
            Written::Not(name) => self.predicate(name, true)?,
            Written::Sink => Operand::Sink,
            Written::Integer(bits) => Operand::Immediate(*bits as u64),
            // A float literal is taken to have the instruction's own type.
            Written::F32(bits) => Operand::Immediate((*bits).into()),
            Written::F64(bits) => Operand::Immediate(*bits),
            Written::Pair(a, b) => Operand::List(vec![self.operand(a)?, self.operand(b)?]),
            Written::Vector(items) | Written::List(items) => Operand::List(self.operands(items)?),
            Written::Address { base: Some(name), offset } | Written::Offset(name, offset) => {
                Operand::Sum(self.look_up(name)?.into(), *offset)
            }
            Written::Component(name, selector) => {
                let axis = "xyzw".find(selector).ok_or("the reference knows only .x to .w")?;
                match self.look_up(name)? {
                    Operand::Special { name, .. } => Operand::Special { name, axis },
                    vector => vector.elements()[axis].clone(),
                }
            }
            other => return Err(format!("the reference does not know {other:?}")),
        })
    }
}
