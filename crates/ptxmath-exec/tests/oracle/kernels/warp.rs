//! Shuffles, votes and the other instructions of a warp.

use super::{Generator, Together};

impl Generator {
    pub(super) fn warp_instruction(&mut self) {
        let (mut guard, mut members) = (String::new(), self.body.members.clone());
        if self.random.one_in(self.plan.guard_rarity) {
            let condition = self.condition(Together::Nobody);
            members = self.members_with(Together::Lanes, &condition.to_string());
            guard = format!("@{condition} ");
        }
        match self.random.below(12) {
            0..5 => self.shuffle(&guard, &members),
            5..8 => {
                let (mode, bits) = self.random.pick(&[
                    ("all.pred", 1),
                    ("any.pred", 1),
                    ("uni.pred", 1),
                    ("ballot.b32", 32),
                    ("ballot.b32", 32),
                ]);
                let predicate = if self.random.one_in(2) {
                    self.source(1)
                } else {
                    self.condition(Together::Nobody)
                };
                let (not, target) = (self.word(" !"), self.target(&guard, bits));
                emit!(self, "{guard}vote.sync.{mode} {target}, {not}{predicate}, {members};");
            }
            8 => self.match_values(&guard, &members),
            9 | 10 => {
                let operation = self
                    .word("add.u32 add.s32 min.u32 min.s32 max.u32 max.s32 and.b32 or.b32 xor.b32");
                let (source, target) = (self.source(32), self.target(&guard, 32));
                emit!(self, "{guard}redux.sync.{operation} {target}, {source}, {members};");
            }
            _ => {
                let targets = self.targets(&guard, &[32, 1]);
                emit!(self, "{guard}elect.sync {}|{}, {members};", targets[0], targets[1]);
            }
        }
    }

    fn match_values(&mut self, guard: &str, members: &str) {
        let scope = self.random.pick(&[Together::Nobody, Together::Warp]);
        let (mut value, bits) = (self.uniform_value(scope), self.random.pick(&[32, 64]));
        emit!(self, "and.b32 {value}, {value}, 3;");
        if bits == 64 {
            let (low, high) = (self.masked(1), value);
            value = self.scratch(64);
            emit!(
                self,
                "mov.b64 {value}, {{{}, {high}}};",
                if self.random.one_in(2) { low } else { high }
            );
        }
        if self.random.one_in(2) {
            emit!(
                self,
                "{guard}match.any.sync.b{bits} {}, {value}, {members};",
                self.target(guard, 32)
            );
        } else {
            let targets = self.targets(guard, &[32, 1]);
            emit!(
                self,
                "{guard}match.all.sync.b{bits} {}|{}, {value}, {members};",
                targets[0],
                targets[1]
            );
        }
    }

    fn shuffle(&mut self, guard: &str, members: &str) {
        let (mode, width) = (self.word("up down bfly idx"), self.random.pick(&[32, 32, 16, 8, 2]));
        let segment_mask = 32 - width;
        let clamp = if self.random.one_in(5) {
            self.random.below(32)
        } else if mode == "up" {
            0
        } else {
            31
        };
        let (source, distance) = (self.source(32), self.masked(31));
        let lane = if self.random.one_in(2) {
            distance.to_string()
        } else {
            self.random.pick(&[1, 1, 2, 4, 16, 0, 7, 31]).to_string()
        };
        let operands = format!("{source}, {lane}, {}, {members}", segment_mask << 8 | clamp);
        let is_whole = self.body.together >= Together::Warp
            && !self.plan.exits
            && self.plan.threads().is_multiple_of(32);
        if is_whole && guard.is_empty() {
            return emit!(self, "shfl.sync.{mode}.b32 {}, {operands};", self.target("", 32));
        }

        // What comes from a lane that takes no part is undefined, and has to be replaced.
        let (from, present, is_absent) = (self.scratch(32), self.scratch(32), self.scratch(1));
        emit!(self, "mov.u32 {from}, %laneid;");
        match mode {
            "up" => emit!(self, "sub.u32 {from}, {from}, {lane};"),
            "down" => emit!(self, "add.u32 {from}, {from}, {lane};"),
            "bfly" => emit!(self, "xor.b32 {from}, {from}, {lane};"),
            _ => emit!(self, "lop3.b32 {from}, {from}, {lane}, {segment_mask}, 0xe4;"),
        }
        emit!(self, "mov.pred {is_absent}, 1;");
        emit!(self, "mov.b32 {present}, 0;");
        emit!(self, "{guard}vote.sync.ballot.b32 {present}, {is_absent}, {members};");
        emit!(self, "shr.u32 {present}, {present}, {from};");
        emit!(self, "and.b32 {present}, {present}, 1;");
        let targets = self.targets(guard, &[32, 1]);
        let (value, in_range) = (targets[0], targets[1]);
        emit!(self, "{guard}shfl.sync.{mode}.b32 {value}|{in_range}, {operands};");
        emit!(self, "setp.eq.and.u32 {is_absent}, {present}, 0, {in_range};");
        emit!(self, "@{is_absent} mov.b32 {value}, %noise;");
    }

    /// Groups of lanes run the same lines, each with a mask of its own.
    pub(super) fn split_warp(&mut self) {
        let mask = self.scratch(32);
        let key = if self.random.one_in(2) {
            self.masked(3)
        } else {
            emit!(self, "and.b32 {mask}, %thread, {};", self.word("16 24 1"));
            mask
        };
        emit!(self, "match.any.sync.b32 {mask}, {key}, {};", self.body.members);
        self.among(Together::Lanes, &mask.to_string(), |g| g.region(4));
    }

    /// Both sides of a divergent branch take part in one warp instruction or barrier.
    pub(super) fn sync_on_two_lines(&mut self) {
        let (condition, members) = (self.condition(Together::Nobody), self.body.members.clone());
        let at_barrier = self.body.together == Together::Block && self.random.one_in(2);
        let (opcode, bits) =
            self.random.pick(&[("vote.sync.ballot.b32", 1), ("redux.sync.add.u32", 32)]);
        let [otherwise, end] = self.labels();
        let side = |g: &mut Self| {
            g.among(Together::Nobody, "", |g| g.region(2));
            if at_barrier {
                // Not `barrier.red`: ptxas 13.0 can lose its result if the other line's is unused.
                return emit!(g, "barrier.sync 0;");
            }
            let (offer, result) = (g.scratch(bits), g.scratch(32));
            g.define("", offer);
            emit!(g, "{opcode} {result}, {offer}, {members};");
            g.fold("", result);
        };
        emit!(self, "@{condition} bra {otherwise};");
        side(self);
        emit!(self, "bra {end};");
        emit!(self, "{otherwise}:");
        side(self);
        emit!(self, "{end}:");
    }
}
