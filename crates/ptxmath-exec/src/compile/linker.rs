//! Gives addresses to the functions and variables that a program reaches, as it reaches them.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use ptxmath::Type;
use ptxmath_syntax::{self as syntax, Initial, Linkage, Value, Variable};

use super::Source;
use super::lower::{Literal, declared_type};
use crate::address::{Allocation, Window};
use crate::ir::Space;
use crate::limits::{MAX_CONST_BYTES, MAX_GLOBAL_BYTES};
use crate::operation::{Operations, unsupported};

/// Far more than any GPU has: the launch applies the architecture's own limit.
const MAX_SHARED_BYTES: u64 = 1 << 20;

/// The variables of a program, as each launch finds them.
#[derive(Default)]
pub(crate) struct Data {
    pub(crate) globals: Vec<(String, Vec<u8>)>,
    pub(crate) constants: Vec<u8>,
    pub(crate) constant_places: Vec<(String, Range<usize>)>,
    /// Static shared memory, padded to where the dynamic part starts.
    pub(crate) shared_bytes: u64,
}

pub(super) struct Linker<'a> {
    pub(super) source: &'a Source,
    pub(super) operations: Operations,
    /// For each routine, its index among the source's functions.
    pub(super) reached: Vec<usize>,
    routines: HashMap<usize, usize>,
    addresses: HashMap<*const Variable, u64>,
    /// Variables that have an address and await their initial values.
    blank: Vec<(&'a Variable, u64)>,
    /// Not forgotten with the layout, so that checking many functions reads a table once.
    initialized: HashSet<*const Variable>,
    global_bytes: u64,
    dynamic_align: u64,
    data: Data,
}

impl<'a> Linker<'a> {
    pub(super) fn new(source: &'a Source) -> Self {
        Self {
            source,
            operations: Operations::new(source.arch),
            reached: Vec::new(),
            routines: HashMap::new(),
            addresses: HashMap::new(),
            blank: Vec::new(),
            initialized: HashSet::new(),
            global_bytes: 0,
            dynamic_align: 1,
            data: Data::default(),
        }
    }

    /// Starts on another program, for which the limits on memory hold afresh.
    pub(super) fn forget_layout(&mut self) {
        (self.addresses, self.global_bytes, self.data) = Default::default();
    }

    pub(super) fn into_data(mut self) -> Data {
        self.data.shared_bytes = self.data.shared_bytes.next_multiple_of(self.dynamic_align);
        self.data
    }

    /// The routine that the source's function `index` will be.
    pub(super) fn routine(&mut self, index: usize) -> usize {
        *self.routines.entry(index).or_insert_with(|| {
            self.reached.push(index);
            self.reached.len() - 1
        })
    }

    pub(super) fn callee(&mut self, name: &str) -> Result<(usize, &'a syntax::Function), String> {
        match self.source.function(name) {
            None => Err(format!("`{name}` is not declared")),
            Some((_, function)) if function.body.is_none() => {
                Err(format!("`{name}` is not defined in this module"))
            }
            Some((_, function)) if function.kind == syntax::FunctionKind::Entry => {
                Err(format!("using the kernel `{name}` from device code is not supported"))
            }
            Some((index, function)) => Ok((self.routine(index), function)),
        }
    }

    pub(super) fn function_pointer(&mut self, name: &str) -> Result<u64, String> {
        Ok(Window::Code.start() + self.callee(name)?.0 as u64)
    }

    /// A variable's space and its address there. Dynamic shared memory has none until the launch.
    pub(super) fn address(
        &mut self,
        variable: &'a Variable,
    ) -> Result<(Space, Option<u64>), String> {
        let placed = self.place(variable);
        while let Some((variable, address)) = self.blank.pop() {
            self.initialize(variable, address).inspect_err(|_| self.blank.clear())?;
        }
        placed
    }

    fn place(&mut self, variable: &'a Variable) -> Result<(Space, Option<u64>), String> {
        let (name, bytes, align) = (&variable.name, variable.bytes(), u64::from(variable.align));
        let space = match variable.space {
            syntax::Space::Global => Space::Global,
            syntax::Space::Const => Space::Const,
            syntax::Space::Shared => Space::Shared,
            other => return Err(unsupported(&format!("{other} {name}"))),
        };
        if let Some(&address) = self.addresses.get(&std::ptr::from_ref(variable)) {
            return Ok((space, Some(address)));
        }
        let end_within = |start: u64, limit: u64| {
            let past = || format!("`{name}` takes {} memory past {limit} bytes", variable.space);
            start.checked_add(bytes).filter(|&end| end <= limit).ok_or_else(past)
        };
        let address = match space {
            Space::Shared if variable.linkage == Linkage::Extern => {
                self.dynamic_align = self.dynamic_align.max(align);
                return Ok((space, None));
            }
            _ if variable.linkage == Linkage::Extern => {
                return Err(format!("`{name}` is not defined in this module"));
            }
            Space::Shared => {
                let start = self.data.shared_bytes.next_multiple_of(align);
                self.data.shared_bytes = end_within(start, MAX_SHARED_BYTES)?;
                start
            }
            Space::Const => {
                let start = (self.data.constants.len() as u64).next_multiple_of(align);
                let end = end_within(start, MAX_CONST_BYTES)? as usize;
                self.data.constants.resize(end, 0);
                self.data.constant_places.push((name.clone(), start as usize..end));
                start
            }
            _ => {
                self.global_bytes = end_within(self.global_bytes, MAX_GLOBAL_BYTES)?;
                self.data.globals.push((name.clone(), vec![0; bytes as usize]));
                Window::Global(Allocation::Variable(self.data.globals.len() - 1)).start()
            }
        };
        self.addresses.insert(variable, address);
        if space != Space::Shared && self.initialized.insert(variable) {
            self.blank.push((variable, address));
        }
        Ok((space, Some(address)))
    }

    fn initialize(&mut self, variable: &'a Variable, address: u64) -> Result<(), String> {
        for Initial { index, value } in &variable.initializer {
            let ty = declared_type(variable)?;
            let bits = self.initial_bits(value, ty)?.to_le_bytes();
            let bytes = match Window::nearest(address) {
                Window::Global(Allocation::Variable(index)) => &mut self.data.globals[index].1,
                _ => &mut self.data.constants[address as usize..],
            };
            bytes[*index as usize * ty.bytes()..][..ty.bytes()]
                .copy_from_slice(&bits[..ty.bytes()]);
        }
        Ok(())
    }

    fn initial_bits(&mut self, value: &Value, ty: Type) -> Result<u64, String> {
        match *value {
            Value::Integer(value) => Literal::Integer(value).bits(ty),
            Value::F32(bits) => Literal::F32(bits).bits(ty),
            Value::F64(bits) => Literal::F64(bits).bits(ty),
            Value::Address { ref name, offset, generic, byte } => {
                let address = match self.source.variable(name).map(|v| self.place(v)).transpose()? {
                    None => self.function_pointer(name)?,
                    Some((Space::Const, Some(at))) if generic => Window::Const.start() + at,
                    Some((Space::Const | Space::Global, Some(at))) => at,
                    Some(_) => return Err(format!("the address of `{name}` is no constant")),
                };
                Ok(address.wrapping_add_signed(offset) >> (8 * byte.unwrap_or(0).min(7)))
            }
            _ => Err(unsupported("this initialiser")),
        }
    }
}
