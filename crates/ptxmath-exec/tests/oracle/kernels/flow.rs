//! Branches, loops and jumps.

use super::registers::{Register, WIDTHS, list, untyped};
use super::{Generator, Together};

/// A label that a thread may jump to from inside a construct.
#[derive(Clone)]
pub(super) struct Escape {
    label: String,
    /// The jumps that are left, if this one may go backwards.
    fuel: Option<Register>,
}

impl Generator {
    /// Who stays together inside a new construct.
    fn narrower(&mut self) -> Together {
        use Together::{Block, Lanes, Nobody, Warp};
        self.random
            .pick(&[Nobody, Nobody, Nobody, Lanes, Lanes, Warp, Block])
            .min(self.body.together)
    }

    /// The mask for the threads in which `predicate` holds, if they are to use one.
    pub(super) fn members_with(&mut self, inner: Together, predicate: &str) -> String {
        if inner != Together::Lanes {
            return self.body.members.clone();
        }
        let mask = self.scratch(32);
        emit!(self, "vote.sync.ballot.b32 {mask}, {predicate}, {};", self.body.members);
        mask.to_string()
    }

    fn uni(&mut self, inner: Together) -> &'static str {
        if inner >= Together::Warp { self.word(" .uni") } else { "" }
    }

    /// Only a thread that nobody waits for may skip code.
    fn with_escapes(
        &mut self,
        labels: &[String],
        fuel: Option<Register>,
        write: impl FnOnce(&mut Self),
    ) {
        let outer = self.body.escapes.len();
        if self.body.together == Together::Nobody {
            self.body
                .escapes
                .extend(labels.iter().map(|label| Escape { label: label.clone(), fuel }));
        }
        write(self);
        self.body.escapes.truncate(outer);
    }

    pub(super) fn escape(&mut self) {
        let Escape { label, fuel } = self.random.pick(&self.body.escapes);
        let jumps = self.condition(Together::Nobody);
        if let Some(fuel) = fuel {
            emit!(self, "@{jumps} sub.s32 {fuel}, {fuel}, 1;");
            emit!(self, "setp.ge.and.s32 {jumps}, {fuel}, 0, {jumps};");
        }
        emit!(self, "@{jumps} bra {label};");
    }

    pub(super) fn branch(&mut self) {
        let inner = self.narrower();
        let (condition, uni) = (self.condition(inner), self.uni(inner));
        let members = self.members_with(inner, &condition.to_string());
        if self.random.one_in(2) {
            let [end] = self.labels();
            emit!(self, "@!{condition} bra{uni} {end};");
            self.among(inner, &members, |g| g.region(4));
            return emit!(self, "{end}:");
        }
        let others = self.members_with(inner, &format!("!{condition}"));
        let (bits, [otherwise, end]) = (self.random.pick(&WIDTHS), self.labels());
        // It gets its first value on two paths.
        let merged = self.scratch(bits);
        emit!(self, "@!{condition} bra{uni} {otherwise};");
        self.define("", merged);
        self.among(inner, &members, |g| g.region(4));
        emit!(self, "bra{} {end};", self.word(" .uni"));
        emit!(self, "{otherwise}:");
        self.among(inner, &others, |g| g.region(4));
        self.define("", merged);
        emit!(self, "{end}:");
        self.fold("", merged);
    }

    pub(super) fn switch(&mut self) {
        let inner = self.narrower();
        let (index, count) = (self.uniform_value(inner), 2 + self.random.below(4));
        emit!(self, "rem.u32 {index}, {index}, {count};");
        let mut members = self.body.members.clone();
        if inner == Together::Lanes {
            let same_index = self.scratch(32);
            emit!(self, "match.any.sync.b32 {same_index}, {index}, {members};");
            members = same_index.to_string();
        }
        let [table, labels @ ..] = self.labels::<5>();
        let targets: Vec<_> = (0..count).map(|_| self.random.pick(&labels)).collect();
        let guard = if inner == Together::Nobody { self.guard() } else { String::new() };
        emit!(self, "{table}: .branchtargets {};", list(&targets));
        emit!(self, "{guard}brx.idx{} {index}, {table};", self.uni(inner));
        let [cases @ .., end] = &labels;
        for case in cases {
            emit!(self, "{case}:");
            self.among(inner, &members, |g| g.region(2));
            if !self.random.one_in(3) {
                emit!(self, "bra {end};");
            }
        }
        emit!(self, "{end}:");
    }

    pub(super) fn repeat(&mut self) {
        let inner = self.narrower();
        let (left, goes_on, uni) = (self.uniform_value(inner), self.scratch(1), self.uni(inner));
        if self.random.one_in(4) {
            emit!(self, "mov.u32 {left}, {};", 2 + self.random.below(2));
        } else {
            emit!(self, "and.b32 {left}, {left}, 3;");
        }
        let mut members = self.body.members.clone();
        if inner == Together::Lanes {
            let remaining = self.scratch(32);
            emit!(self, "mov.b32 {remaining}, {members};");
            members = remaining.to_string();
        }
        // It passes from one turn to the next, and has no value before the first.
        let bits = self.random.pick(&WIDTHS);
        let carried = self.random.one_in(3).then(|| (self.scratch(bits), self.scratch(1)));
        if let Some((_, has_value)) = carried {
            emit!(self, "mov.pred {has_value}, 0;");
        }
        let ([top, next, end], tests_first) = (self.labels(), self.random.one_in(2));
        let test = |g: &mut Self| {
            emit!(g, "sub.s32 {left}, {left}, 1;");
            emit!(g, "setp.ge.s32 {goes_on}, {left}, {};", u32::from(!tests_first));
            if inner == Together::Lanes {
                emit!(g, "vote.sync.ballot.b32 {members}, {goes_on}, {members};");
            }
        };
        emit!(self, "{top}:");
        if tests_first {
            test(self);
            emit!(self, "@!{goes_on} bra{uni} {end};");
        }
        if let Some((value, has_value)) = carried {
            self.with_scratch(|g| g.fold(&format!("@{has_value} "), value));
            self.define("", value);
            emit!(self, "mov.pred {has_value}, 1;");
        }
        self.body.loops += 1;
        self.among(inner, &members, |g| {
            g.with_escapes(&[next.clone(), end.clone()], None, |g| g.region(5))
        });
        self.body.loops -= 1;
        emit!(self, "{next}:");
        if inner == Together::Block {
            emit!(self, "mad.lo.u32 %uniform, %uniform, 5, 3;");
        }
        if tests_first {
            emit!(self, "bra {top};");
        } else {
            test(self);
            emit!(self, "@{goes_on} bra{uni} {top};");
        }
        emit!(self, "{end}:");
    }

    /// Pieces of code with jumps from any to any, which make loops with several entries.
    pub(super) fn tangle(&mut self) {
        let (fuel, labels) = (self.scratch(32), self.labels::<6>());
        let labels = &labels[..3 + self.random.below(4)];
        emit!(self, "mov.u32 {fuel}, {};", 2 + self.random.below(3));
        self.body.loops += 1;
        self.among(Together::Nobody, "", |g| {
            g.with_escapes(labels, Some(fuel), |g| {
                for (index, label) in labels.iter().enumerate() {
                    if index > 0 {
                        g.region(2);
                    }
                    g.with_own_registers(|g| g.removable(Self::escape));
                    emit!(g, "{label}:");
                }
            });
        });
        self.body.loops -= 1;
    }

    /// A register that only some threads write, and only those read.
    pub(super) fn partly_defined(&mut self) {
        let (bits, condition) = (self.random.pick(&WIDTHS), self.condition(Together::Nobody));
        let (value, mut guard) = (self.scratch(bits), format!("@{condition} "));
        self.define(&guard, value);
        self.region(3);
        if self.random.one_in(2) {
            self.define(&format!("@!{condition} "), value);
            guard.clear();
        }
        self.fold(&guard, value);
    }

    /// A scope that declares the name of a live register again.
    pub(super) fn shadow(&mut self) {
        let bits = self.random.pick(&WIDTHS);
        let register = self.source(bits);
        emit!(self, "{{ .reg .{} {register};", untyped(bits));
        self.define("", register);
        self.region(3);
        self.fold("", register);
        emit!(self, "}}");
    }

    pub(super) fn exit(&mut self) {
        let scope = self.random.pick(&[Together::Nobody, Together::Nobody, Together::Warp]);
        let (ends, also) = (self.condition(scope), self.condition(scope));
        emit!(self, "and.pred {ends}, {ends}, {also};");
        let opcode = if self.body.callee.is_some() { "exit" } else { self.word("exit ret") };
        if self.random.one_in(2) {
            emit!(self, "@{ends} st.global.u32 [%result], %sum;");
            return emit!(self, "@{ends} {opcode};");
        }
        let [stays] = self.labels();
        emit!(self, "@!{ends} bra {stays};");
        emit!(self, "st.global.u32 [%result], %sum;");
        emit!(self, "{opcode};");
        emit!(self, "{stays}:");
    }
}
