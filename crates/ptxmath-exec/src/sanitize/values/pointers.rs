//! Which shared or local variable a pointer was derived from, so that it can be held to that.

use rustc_hash::FxHashMap;

use super::columns::POINTS;
use super::{Columns, Locals};
use crate::decode::Home as Storage;
use crate::ir::{Constant, Derivation, Kind, Reg, Symbol};
use crate::link::Program;
use crate::optimise::Role;
use crate::run::{Mask, Probe, WARP, lanes_where, ones};
use crate::sanitize::findings::Subject;
use crate::sanitize::history::{Action, Engine, Manner, Stamp};
use crate::sanitize::location::Home;
use crate::sanitize::{HazardKind, Location, Sanitizer, Touch, TouchKind};
use crate::{Launch, source_name};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Provenance {
    /// From more than one variable, so it may point anywhere.
    #[default]
    Mixed,
    /// By its place among the shared variables.
    Shared(usize),
    /// A routine, its frame's start, and the variable's place among its names.
    Local(usize, u32, usize),
}

pub(in crate::sanitize) struct Variable {
    /// In words.
    pub(in crate::sanitize) name: String,
    pub(in crate::sanitize) start: usize,
    bytes: usize,
}

pub(in crate::sanitize) struct SharedVariables {
    /// By rising address.
    all: Vec<Variable>,
    places: FxHashMap<Symbol, usize>,
    /// There is only the one that Triton declares, in which its compiler chooses every address.
    pub(in crate::sanitize) are_tritons: bool,
}

impl SharedVariables {
    pub(in crate::sanitize) fn new(program: &Program, launch: Launch) -> Self {
        let end = crate::address::SHARED_START as usize
            + program.shared.static_bytes as usize
            + launch.shared_bytes as usize;
        let mut placed: Vec<_> = program
            .shared
            .addresses
            .iter()
            .map(|(&symbol, &start)| (start as usize, symbol))
            .collect();
        placed.retain(|&(_, symbol)| program.routines.iter().any(|routine| routine.names(symbol)));
        placed.sort_unstable();
        let variable = |&(start, symbol): &(usize, Symbol)| {
            let Symbol::Variable(index) = symbol else { unreachable!("it has a shared address") };
            let declared = &program.source().statics[index];
            let is_dynamic = declared.home == Ok(Storage::DynamicShared);
            let bytes =
                if is_dynamic { end.saturating_sub(start) } else { declared.bytes as usize };
            Variable { name: format!("shared `{}`", source_name(&declared.name)), start, bytes }
        };
        let places = placed.iter().map(|&(_, symbol)| symbol).zip(0..).collect();
        let all: Vec<_> = placed.iter().map(variable).collect();
        let are_tritons = matches!(&all[..], [only] if only.name == "shared `global_smem`");
        Self { all, places, are_tritons }
    }

    pub(in crate::sanitize) fn holding(&self, address: usize) -> Option<&Variable> {
        self.all.iter().find(|variable| address.wrapping_sub(variable.start) < variable.bytes)
    }

    pub(super) fn pointed_to(&self, role: Role) -> Option<Provenance> {
        let Role::Constant(Constant::Address(symbol)) = role else { return None };
        self.places.get(&symbol).copied().map(Provenance::Shared)
    }
}

impl Columns {
    fn pointer(&self, reg: Reg) -> Option<&(Provenance, Mask)> {
        (self.flags[reg.index()] & POINTS != 0).then(|| &self.all[reg.index()].pointer)
    }

    pub(super) fn point(&mut self, reg: Reg, to: Provenance, threads: Mask) {
        let others = self.pointer(reg).filter(|old| old.0 == to).map(|old| old.1);
        self.all[reg.index()].pointer = (to, others.map_or(threads, |others| others | threads));
        self.flags[reg.index()] |= POINTS;
    }
}

impl Locals {
    pub(super) fn forget_pointers(&mut self, row: usize, threads: &Mask) {
        if let Some((_, holders)) = self.pointers.get_mut(&row) {
            *holders = *holders - *threads;
        }
    }

    pub(super) fn keep_pointer(&mut self, row: usize, to: Provenance, threads: Mask) {
        let kept = self.pointers.entry(row).or_default();
        *kept = (to, if kept.0 == to { kept.1 | threads } else { threads });
    }
}

impl Sanitizer {
    /// What the first result of an op on registers points into, and for which threads.
    pub(super) fn derive_pointer(&mut self, probe: &Probe) -> Option<(Provenance, Mask)> {
        let (op, columns) = (probe.op, &*self.columns(probe));
        let of = |index: usize| {
            let &(to, threads) = columns.pointer(*op.operands.get(index)?)?;
            Some((to, threads & probe.active.mask)).filter(|found| !found.1.is_empty())
        };
        let mixed = Some((Provenance::Mixed, probe.active.mask));
        let derivation = match &op.kind {
            Kind::Move | Kind::Pack | Kind::Unpack => Derivation::From(0),
            Kind::Eval(operation) => operation.derivation,
            _ => Derivation::None,
        };
        match (derivation, of(0), of(1)) {
            (Derivation::From(index), ..) => of(index),
            (Derivation::Sum, Some(_), Some(_)) => mixed,
            (Derivation::Sum, first, second) => first.or(second),
            (Derivation::Difference, first, None) => first,
            (Derivation::Difference, Some(a), Some(b))
                if a.0 == b.0 && a.0 != Provenance::Mixed =>
            {
                None
            }
            (Derivation::Difference, ..) => mixed,
            // A mask that keeps the upper bits aligns a pointer. Any other gives a number.
            (Derivation::Mask, first, None) => first
                .filter(|_| probe.constant(op.operands[1]).is_some_and(|mask| mask >> 31 & 1 == 1)),
            (Derivation::Choice, Some(a), Some(b)) if a.0 == b.0 => Some((a.0, a.1 & b.1)),
            (Derivation::Choice, None, None) | (Derivation::Mask | Derivation::None, ..) => None,
            (Derivation::Choice, ..) => mixed,
        }
    }

    pub(in crate::sanitize) fn frame_address(&mut self, probe: &Probe, offset: u32) {
        self.trust_results(probe);
        let locals = &self.program.routines[probe.site.routine].code.names.locals;
        if let Some(index) = locals.iter().rposition(|(slot, _)| slot.offset == offset) {
            let to = Provenance::Local(probe.site.routine, probe.site.base, index);
            self.columns(probe).point(probe.op.results[0], to, probe.active.mask);
        }
    }

    pub(super) fn load_pointer(&mut self, probe: &Probe, reg: Reg, row: usize, threads: &Mask) {
        if let Some(&(to, holders)) = self.block.locals.pointers.get(&row)
            && probe.width(reg).bytes() >= 4
            && !(holders & *threads).is_empty()
        {
            self.columns(probe).point(reg, to, holders & *threads);
        }
    }

    pub(super) fn store_pointer(&mut self, probe: &Probe, reg: Reg, row: usize, threads: &Mask) {
        if let Some(&(to, holders)) = self.columns(probe).pointer(reg) {
            self.block.locals.keep_pointer(row, to, holders & *threads);
        }
    }

    /// The row of the stack at which all the located local accesses start, if they agree.
    fn common_row(&self) -> Option<usize> {
        let mut locations = self.located.each(&self.located.local).map(|(_, at)| at);
        let first = locations.next().filter(|at| matches!(at.home(), Home::Stack))?;
        locations.all(|at| at == first).then_some(first.offset() / 4)
    }

    pub(in crate::sanitize) fn load_pointers(
        &mut self,
        probe: &Probe,
        registers: &[Reg],
        size: usize,
    ) {
        if !self.block.locals.pointers.is_empty()
            && let Some(first) = self.common_row()
        {
            for (index, &reg) in registers.iter().enumerate() {
                self.load_pointer(probe, reg, first + index * size / 4, &{ self.located.local });
            }
        }
    }

    pub(in crate::sanitize) fn store_pointers(
        &mut self,
        probe: &Probe,
        registers: &[Reg],
        size: usize,
    ) {
        let (threads, rows) = (self.located.local, (registers.len() * size).div_ceil(4));
        if threads.is_empty() {
            return;
        }
        match self.common_row() {
            Some(first) => {
                (first..first + rows)
                    .for_each(|row| self.block.locals.forget_pointers(row, &threads));
                for (index, &reg) in registers.iter().enumerate().filter(|_| size >= 4) {
                    self.store_pointer(probe, reg, first + index * size / 4, &threads);
                }
            }
            None => {
                self.block.locals.pointers.values_mut().for_each(|kept| kept.1 = kept.1 - threads)
            }
        }
    }

    /// The variable's first byte and its size.
    fn bounds(&self, to: Provenance) -> Option<(usize, usize)> {
        match to {
            Provenance::Mixed => None,
            Provenance::Shared(index) => {
                self.shared_variables.all.get(index).map(|it| (it.start, it.bytes))
            }
            Provenance::Local(routine, base, index) => {
                let (slot, _) = self.program.routines[routine].code.names.locals[index];
                Some(((base + slot.offset) as usize, slot.bytes as usize))
            }
        }
    }

    /// Holds the located accesses to the variable that their addresses came from.
    pub(in crate::sanitize) fn check_variable(
        &mut self,
        probe: &Probe,
        base: Reg,
        size: usize,
        stamp: Stamp,
    ) {
        let Some(&(to, holders)) = self.columns(probe).pointer(base) else { return };
        let Some((start, bytes)) = self.bounds(to) else { return };
        let is_shared = matches!(to, Provenance::Shared(_));
        let threads = holders & if is_shared { self.located.shared } else { self.located.local };
        let starts = (bytes + 1).saturating_sub(size);
        for warp in self.located.warps.clone().filter(|&warp| threads.0[warp] != 0) {
            let locations = self.located.of_warp(warp);
            let outside =
                lanes_where(|lane| locations[lane].offset().wrapping_sub(start) >= starts);
            for thread in ones(threads.0[warp] & outside).map(|lane| warp * WARP + lane) {
                self.report_outside(to, self.located.of(thread), stamp.by(thread));
            }
        }
    }

    pub(in crate::sanitize) fn check_copy_variable(
        &mut self,
        probe: &Probe,
        base: Reg,
        touch: &Touch,
    ) {
        if let Some(at) = touch.location.filter(|at| at.rank().is_some())
            && let Some(&(to @ Provenance::Shared(_), holders)) = self.columns(probe).pointer(base)
            && let Some((start, bytes)) = self.bounds(to).filter(|_| holders.contains(touch.thread))
            && (at.offset() < start || at.offset() + touch.len > start + bytes)
        {
            let action = if touch.kind == TouchKind::Read { Action::Read } else { Action::Store };
            let stamp = self.stamp(probe, Manner::weak(action, Engine::Bulk)).by(touch.thread);
            let outside =
                if at.offset() < start { 0 } else { (start + bytes).saturating_sub(at.offset()) };
            self.report_outside(to, at.add(outside), stamp);
        }
    }

    fn report_outside(&mut self, to: Provenance, at: Location, stamp: Stamp) {
        let (start, bytes) = self.bounds(to).expect("it has been left");
        let name = match to {
            Provenance::Local(routine, _, index) => {
                format!("local `{}`", self.program.routines[routine].code.names.locals[index].1)
            }
            Provenance::Shared(index) => self.shared_variables.all[index].name.clone(),
            Provenance::Mixed => return,
        };
        let offset = at.offset() as i64 - start as i64;
        let subject = || Subject::Named(format!("{name} of {bytes} bytes"), Some(offset));
        let missing = "a bound that keeps the access within its variable";
        self.report(HazardKind::OutOfVariable, [Stamp::default(), stamp], missing, subject);
    }
}
