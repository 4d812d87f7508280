//! Functions and calls. Any function may call any other, while `%depth` lasts.

use super::memory::{Area, Use};
use super::registers::list;
use super::{Body, Generator, Together};
use crate::random::Random;

/// The registers that a function gets from its caller, before any data.
const CONTEXT: [(&str, u32); 5] =
    [("%sum", 32), ("%result", 64), ("%depth", 32), ("%lent", 64), ("%members", 32)];

#[derive(Clone, PartialEq)]
enum Parameter {
    Register(u32),
    Scalar(u32),
    /// The widths of its fields, which are laid out as in C.
    Struct(Vec<u32>),
}

impl Parameter {
    /// Takes one or more widths off the front of `widths`.
    fn take(random: &mut Random, widths: &mut Vec<u32>, prefers_registers: bool) -> Self {
        match random.below(3) {
            _ if widths[0] >= 32 && prefers_registers => Self::Register(widths.remove(0)),
            0 if widths[0] >= 32 => Self::Register(widths.remove(0)),
            1 if widths[0] >= 32 => Self::Scalar(widths.remove(0)),
            _ => Self::Struct(widths.drain(..1 + random.below(widths.len())).collect()),
        }
    }

    /// The width and offset of each field.
    fn fields(&self) -> Vec<(u32, u32)> {
        let widths = match self {
            Self::Register(bits) | Self::Scalar(bits) => std::slice::from_ref(bits),
            Self::Struct(widths) => widths,
        };
        let place = |end: &mut u32, &bits: &u32| {
            *end = end.next_multiple_of(bits / 8) + bits / 8;
            Some((bits, *end - bits / 8))
        };
        widths.iter().scan(0, place).collect()
    }

    fn declaration(&self, name: &str) -> String {
        match self {
            Self::Register(bits) => format!(".reg .b{bits} {name}"),
            Self::Scalar(bits) => format!(".param .b{bits} {name}"),
            Self::Struct(_) => {
                let (bits, offset) = self.fields().pop().unwrap();
                format!(".param .align 8 .b8 {name}[{}]", (offset + bits / 8).next_multiple_of(8))
            }
        }
    }
}

/// Functions with one signature, any of which a pointer may name.
#[derive(Clone)]
pub(super) struct Callee {
    /// Of the table that lists them. Each has this and a number for its name.
    name: String,
    count: usize,
    parameters: Vec<Parameter>,
    /// Its first field is the function's `%sum`. With none, that is left at `%lent`.
    result: Option<Parameter>,
    /// Who must call it together.
    together: Together,
}

impl Callee {
    pub(super) fn several(random: &mut Random) -> Vec<Self> {
        ["f", "g"][..1 + random.below(2)].iter().map(|name| Self::new(random, name)).collect()
    }

    fn new(random: &mut Random, name: &str) -> Self {
        let (prefers_registers, mut parameters) = (random.one_in(3), Vec::new());
        let mut with_data = |first: &[u32]| {
            let data = (0..random.below(4)).map(|_| random.pick(&[8, 16, 32, 32, 64]));
            first.iter().copied().chain(data).collect::<Vec<_>>()
        };
        let (mut widths, mut result_widths) =
            (with_data(&CONTEXT.map(|(_, bits)| bits)), with_data(&[32]));
        while !widths.is_empty() {
            parameters.push(Parameter::take(random, &mut widths, prefers_registers));
        }
        let result = (!random.one_in(6))
            .then(|| Parameter::take(random, &mut result_widths, prefers_registers));
        let together = random.pick(&[
            Together::Nobody,
            Together::Nobody,
            Together::Nobody,
            Together::Lanes,
            Together::Block,
        ]);
        Self { name: name.into(), count: 1 + random.below(2), parameters, result, together }
    }

    fn names(&self) -> Vec<String> {
        (0..self.count).map(|index| format!("{}{index}", self.name)).collect()
    }

    /// With `_` for a name, that of a prototype.
    fn signature(&self, name: &str) -> String {
        let declare = |parameter: &Parameter, own_name: &str| {
            parameter.declaration(if name == "_" { name } else { own_name })
        };
        let parameters = self.parameters.iter().enumerate();
        let parameters: Vec<_> = parameters
            .map(|(index, parameter)| declare(parameter, &format!("in{index}")))
            .collect();
        let result = self.result.as_ref().map(|result| format!("({}) ", declare(result, "out")));
        format!("{}{name} ({})", result.unwrap_or_default(), list(&parameters))
    }
}

impl Generator {
    pub(super) fn functions(&mut self) {
        let callees = self.plan.callees.clone();
        for callee in &callees {
            for name in callee.names() {
                emit!(self, ".func {};", callee.signature(&name));
            }
            emit!(
                self,
                ".global .u64 {}_table[{}] = {{{}}};",
                callee.name,
                callee.count,
                list(&callee.names())
            );
        }
        for callee in &callees {
            for name in callee.names() {
                emit!(self, ".func {} {{", callee.signature(&name));
                let members =
                    if callee.together == Together::Lanes { "%members" } else { "-1" }.into();
                let (together, callee) = (callee.together, Some(callee.clone()));
                let body = Body {
                    callee,
                    together,
                    members,
                    statements_left: 7,
                    calls_left: 1,
                    ..Body::default()
                };
                self.function(body, Self::function_body);
            }
        }
    }

    fn function_body(&mut self) {
        emit!(self, ".reg .b32 %depth, %members; .reg .b64 %lent;");
        self.body.areas.push(Area::contiguous("", "%lent", 16, Use::ReadWrite));
        let (callee, mut context) = (self.body.callee.clone().unwrap(), CONTEXT.iter());
        let mut data = Vec::new();
        for (index, parameter) in callee.parameters.iter().enumerate() {
            for field in parameter.fields() {
                match context.next() {
                    Some((register, _)) => {
                        self.receive("", register, parameter, &format!("in{index}"), field)
                    }
                    None => data.push((parameter, format!("in{index}"), field)),
                }
            }
        }
        emit!(self, "mov.b32 %noise, %sum;");
        emit!(self, "add.u32 %uniform, %depth, {};", self.odd_number());
        let local = self.random.one_in(2).then(|| self.local_area());
        self.with_own_registers(|g| {
            for (parameter, name, field) in data {
                let target = g.target("", field.0);
                g.receive("", &target.to_string(), parameter, &name, field);
            }
            g.region(3);
            if g.may_call() && g.random.one_in(2) {
                g.removable(Self::call);
            }
            g.region(3);
        });
        local.iter().for_each(|area| self.inspect(area));
        self.set_result();
        if !self.random.one_in(4) {
            emit!(self, "ret;");
        }
    }

    fn receive(
        &mut self,
        guard: &str,
        register: &str,
        parameter: &Parameter,
        name: &str,
        (bits, offset): (u32, u32),
    ) {
        match parameter {
            Parameter::Register(_) => emit!(self, "{guard}mov.b{bits} {register}, {name};"),
            _ => emit!(self, "{guard}ld.param.b{bits} {register}, [{name}+{offset}];"),
        }
    }

    /// `values` has one for each field, or more.
    fn send(
        &mut self,
        parameter: &Parameter,
        name: &str,
        values: &mut impl Iterator<Item = String>,
    ) {
        for ((bits, offset), value) in parameter.fields().into_iter().zip(values) {
            match parameter {
                Parameter::Register(_) => emit!(self, "mov.b{bits} {name}, {value};"),
                _ => emit!(self, "st.param.b{bits} [{name}+{offset}], {value};"),
            }
        }
    }

    fn set_result(&mut self) {
        let Some(result) = self.body.callee.clone().unwrap().result else {
            return emit!(self, "st.u32 [%lent], %sum;");
        };
        self.with_own_registers(|g| {
            let data: Vec<_> =
                result.fields()[1..].iter().map(|field| g.operand(field.0)).collect();
            g.send(&result, "out", &mut std::iter::once("%sum".into()).chain(data));
        });
    }

    pub(super) fn may_return(&self) -> bool {
        self.body.callee.as_ref().is_some_and(|callee| callee.together == Together::Nobody)
    }

    pub(super) fn return_early(&mut self) {
        let (returns, [stays]) = (self.condition(Together::Nobody), self.labels());
        if let Some(Parameter::Register(_)) | None = self.body.callee.as_ref().unwrap().result {
            self.set_result();
            return emit!(self, "@{returns} ret;");
        }
        emit!(self, "@!{returns} bra {stays};");
        self.set_result();
        emit!(self, "ret;");
        emit!(self, "{stays}:");
    }

    fn callable(&self) -> Vec<&Callee> {
        self.plan.callees.iter().filter(|callee| callee.together <= self.body.together).collect()
    }

    pub(super) fn may_call(&self) -> bool {
        let most_loops = usize::from(self.body.callee.is_none());
        self.body.calls_left > 0 && self.body.loops <= most_loops && !self.callable().is_empty()
    }

    pub(super) fn call(&mut self) {
        self.body.calls_left -= 1;
        let callable: Vec<_> = self.callable().into_iter().cloned().collect();
        let (callee, depth, skips) =
            (self.random.pick(&callable), self.scratch(32), self.scratch(1));
        // The depth stays small, since a GPU gives a thread 1 KiB of stack.
        if self.body.callee.is_some() {
            emit!(self, "sub.s32 {depth}, %depth, 1;");
        } else if callee.together == Together::Nobody && self.random.one_in(2) {
            emit!(self, "sub.s32 {depth}, {}, 1;", self.masked(3));
        } else {
            emit!(self, "mov.s32 {depth}, {};", self.random.below(3));
        }
        emit!(self, "setp.lt.s32 {skips}, {depth}, 0;");
        let lent = self.own_pointer().expect("a function that calls has local or lent memory");
        let (target, prototype) = self.call_target(&callee);
        // The executor refuses a literal as an argument of an indirect call.
        let is_direct = prototype.is_empty();
        let members = self.scratch(32).to_string();
        let mask = if callee.together == Together::Lanes { &self.body.members } else { "0" };
        emit!(self, "mov.b32 {members}, {mask};");
        let mut values =
            vec!["%sum".into(), "%result".into(), depth.to_string(), lent.to_string(), members];
        for (bits, _) in callee.parameters.iter().flat_map(Parameter::fields).skip(CONTEXT.len()) {
            values.push(if is_direct { self.operand(bits) } else { self.source(bits).to_string() });
        }

        // `ld.param` and `st.param` cannot have a guard, so a call that needs them is jumped over.
        let [end] = self.labels();
        let in_registers = callee
            .parameters
            .iter()
            .chain(&callee.result)
            .all(|p| matches!(p, Parameter::Register(_)));
        let guard = if in_registers { format!("@!{skips} ") } else { String::new() };
        if !in_registers {
            emit!(self, "@{skips} bra {end};");
        }
        emit!(self, "{{");
        let (mut values, mut arguments) = (values.into_iter(), Vec::new());
        for (index, parameter) in callee.parameters.iter().enumerate() {
            if let Parameter::Register(_) = parameter {
                arguments.extend(values.next());
                continue;
            }
            arguments.push(format!("argument{index}"));
            emit!(self, "{};", parameter.declaration(&arguments[index]));
            self.send(parameter, &arguments[index], &mut values);
        }
        if let Some(result) = &callee.result {
            emit!(self, "{};", result.declaration("returned"));
        }
        let uni = if callee.together == Together::Block { self.word(" .uni") } else { "" };
        let returned = if callee.result.is_some() { "(returned), " } else { "" };
        emit!(self, "{guard}call{uni} {returned}{target}, ({}){prototype};", list(&arguments));
        if let Some(result) = &callee.result {
            let values: Vec<_> =
                result.fields().iter().map(|field| self.scratch(field.0)).collect();
            for (value, field) in values.iter().zip(result.fields()) {
                self.receive(&guard, &value.to_string(), result, "returned", field);
            }
            values.into_iter().for_each(|value| self.fold(&guard, value));
        }
        emit!(self, "}}");
        emit!(self, "{end}:");
    }

    /// A function or a pointer to one, and what follows the arguments of a call to it.
    fn call_target(&mut self, callee: &Callee) -> (String, String) {
        let names = callee.names();
        if !self.random.one_in(3) {
            return (self.random.pick(&names), String::new());
        }
        let scope =
            if callee.together == Together::Nobody { Together::Nobody } else { Together::Block };
        let (pointer, second) = (self.scratch(64), self.condition(scope));
        if self.random.one_in(2) {
            emit!(self, "mov.u64 {pointer}, {};", names[0]);
            emit!(self, "@{second} mov.u64 {pointer}, {};", names[callee.count - 1]);
        } else {
            emit!(self, "mov.u64 {pointer}, {}_table;", callee.name);
            emit!(self, "@{second} add.u64 {pointer}, {pointer}, {};", 8 * (callee.count - 1));
            emit!(self, "ld.global.u64 {pointer}, [{pointer}];");
        }
        let [label] = self.labels();
        if self.random.one_in(2) {
            emit!(self, "{label}: .calltargets {};", list(&names));
        } else {
            emit!(self, "{label}: .callprototype {};", callee.signature("_"));
        }
        (pointer.to_string(), format!(", {label}"))
    }
}
