//! Barriers, fences, and the instructions that the threads of a warp execute together.

use ptxmath::Type;
use ptxmath::atomic::{Atomic, Operation};
use ptxmath::warp::Shuffle;
use ptxmath_arch::PtxVersion;
use ptxmath_syntax::Operand;

use super::atomic::OPERATIONS;
use super::{Decoded, Decoder, Modifiers};
use crate::ir::{Collective, Fence, Kind, Mark, Order, Reg, Scope, Special, Vote, Width};

/// Where a collective's value and predicate go.
type Results<'a> = (Option<&'a Operand>, Option<&'a Operand>);

impl Decoder<'_> {
    pub(super) fn join(&mut self, collective: Collective, operands: Vec<Reg>, results: Vec<Reg>) {
        self.emit(Kind::Arrive(collective), vec![], operands);
        self.emit(Kind::Receive, results, vec![]);
    }

    /// `ty` is the type of the value.
    fn join_into(
        &mut self,
        collective: Collective,
        operands: Vec<Reg>,
        results: Results,
        ty: Type,
    ) -> Decoded {
        let results = match results {
            (None, None) => vec![],
            (Some(value), None) => vec![self.destination(value, ty)?],
            (value, Some(predicate)) => vec![
                self.destination(value.unwrap_or(&Operand::Sink), ty)?,
                self.destination(predicate, Type::Pred)?,
            ],
        };
        self.join(collective, operands, results);
        Ok(())
    }

    fn vote_of(&mut self, predicate: &Operand) -> Decoded<Reg> {
        let operands = [self.word(1), self.word(0), self.source(predicate, Type::Pred)?];
        Ok(self.compute("selp.b32", &operands))
    }

    pub(super) fn barrier(&mut self, mut words: Modifiers) -> Decoded {
        let is_bar = words.instruction.mnemonic() == "bar";
        if !is_bar && words.flag("cluster") {
            return self.cluster_barrier(words);
        }
        if is_bar && words.flag("warp") && words.flag("sync") {
            let [members] = words.operands()?;
            let members = self.source(members, Type::U32)?;
            self.mark(Mark::OrdersMemory);
            self.join(Collective::WarpSync, vec![members], vec![]);
            return Ok(());
        }
        words.flag("cta");
        if is_bar || words.flag("aligned") {
            self.mark(Mark::Aligned);
        }
        let action = words.one_of(&["sync", "arrive", "red"]).ok_or_else(|| words.unsupported())?;
        let reduction = (words.one_of(&["popc", "and", "or"]), words.one_of(&["u32", "pred"]));
        let (results, place, vote) = match (action, reduction, words.finish()?) {
            ("red", (Some("popc"), Some("u32")), [to, place @ .., vote]) => {
                ((Some(to), None), place, Some(vote))
            }
            ("red", (Some("and" | "or"), Some("pred")), [to, place @ .., vote]) => {
                ((None, Some(to)), place, Some(vote))
            }
            ("sync" | "arrive", (None, None), place) => ((None, None), place, None),
            _ => return Err(words.wrong_operands()),
        };
        let waits = action != "arrive";
        let (number, count) = match place {
            [_] | [_, Operand::Integer(0)] if !waits => {
                return Err(format!("`{}` needs a count of threads", words.instruction.opcode));
            }
            [Operand::Integer(number), ..] if !(0..16).contains(number) => {
                return Err(format!("there is no barrier {number}: numbers go to 15"));
            }
            [_, Operand::Integer(count)] if count % 32 != 0 => {
                return Err(format!("a barrier cannot count {count} threads: it counts by 32"));
            }
            [number] => (number, &Operand::Integer(0)),
            [number, count] => (number, count),
            _ => return Err(words.wrong_operands()),
        };
        let mut operands = vec![self.source(number, Type::U32)?, self.source(count, Type::U32)?];
        operands.extend(vote.map(|vote| self.vote_of(vote)).transpose()?);
        let vote = if reduction.0 == Some("and") { Vote::All } else { Vote::Any };
        self.join_into(Collective::Barrier { waits, vote }, operands, results, Type::U32)
    }

    pub(super) fn fence(&mut self, mut words: Modifiers) -> Decoded {
        use Order::{Acquire, AcquireRelease, Release, SequentiallyConsistent};
        let restrictions =
            ["mbarrier_init", "sync_restrict::shared::cta", "sync_restrict::shared::cluster"];
        let fence = if words.one_of(&restrictions).is_some() {
            _ = words.flag("proxy") && words.flag("async::generic");
            words
                .order(&[Acquire, Release])
                .filter(|_| words.flag("cluster"))
                .map(Fence::Restricted)
        } else if words.flag("proxy") {
            match words.one_of(&["alias", "async", "tensormap::generic"]) {
                Some("alias") => Some(Fence::AliasProxy),
                Some("async") => Some(Fence::AsyncProxy(words.space())),
                Some(_) => words
                    .order(&[Acquire, Release])
                    .and(words.scope())
                    .map(|_| Fence::TensorMapProxy),
                None => None,
            }
        } else if words.instruction.mnemonic() == "membar" {
            let levels = [("cta", Scope::Block), ("gl", Scope::Gpu), ("sys", Scope::System)];
            words.choice(&levels).map(|scope| Fence::Memory(SequentiallyConsistent, scope))
        } else {
            let order = words.order(&[SequentiallyConsistent, AcquireRelease, Acquire, Release]);
            words.scope().map(|scope| Fence::Memory(order.unwrap_or(AcquireRelease), scope))
        };
        let fence = fence.ok_or_else(|| words.unsupported())?;
        match (fence, words.finish()?) {
            (_, []) | (Fence::TensorMapProxy, [_, Operand::Integer(128)]) => {}
            _ => return Err(words.wrong_operands()),
        }
        self.emit(Kind::Fence(fence), vec![], vec![]);
        Ok(())
    }

    pub(super) fn warp(&mut self, mut words: Modifiers) -> Decoded {
        let mnemonic = words.instruction.mnemonic();
        let names_members = mnemonic != "activemask" && words.flag("sync");
        let ty = if mnemonic == "elect" { Type::B32 } else { words.ty()?.ty };
        let mode = words.take(Some).unwrap_or_default();
        let (to, sources, members) = match words.finish()? {
            [to, sources @ .., members] if names_members => {
                (to, sources, self.source(members, Type::U32)?)
            }
            // Before sm_70, the threads that happen to be together take part.
            [to, sources @ ..] if !names_members => {
                let syntax = &self.source.syntax;
                let is_old = syntax.target.number() < 70 || syntax.version < PtxVersion::new(6, 4);
                if !(mnemonic == "activemask" || is_old && matches!(mnemonic, "shfl" | "vote")) {
                    return Err(format!("`{}` needs `.sync` here", words.instruction.opcode));
                }
                let active = self.fresh(Width::B32);
                self.emit(Kind::Special(Special::ActiveMask), vec![active], vec![]);
                (to, sources, active)
            }
            _ => return Err(words.wrong_operands()),
        };
        let shuffle = |mode| Some(Collective::Shuffle(mode));
        let collective = match (mnemonic, mode, ty) {
            ("activemask", "", Type::B32) if sources.is_empty() => {
                return self.assign(to, ty, members);
            }
            ("shfl", "up", Type::B32) => shuffle(Shuffle::Up),
            ("shfl", "down", Type::B32) => shuffle(Shuffle::Down),
            ("shfl", "bfly", Type::B32) => shuffle(Shuffle::Butterfly),
            ("shfl", "idx", Type::B32) => shuffle(Shuffle::Index),
            ("vote", "all", Type::Pred) => Some(Collective::Vote(Vote::All)),
            ("vote", "any", Type::Pred) | ("vote", "ballot", Type::B32) => {
                Some(Collective::Vote(Vote::Any))
            }
            ("vote", "uni", Type::Pred) => Some(Collective::Vote(Vote::Uniform)),
            ("match", "any", Type::B32 | Type::B64) => Some(Collective::MatchAny),
            ("match", "all", Type::B32 | Type::B64) => Some(Collective::MatchAll),
            ("redux", _, Type::B32 | Type::U32 | Type::S32) => {
                reduction(mode, ty).map(Collective::Reduce)
            }
            ("elect", "", _) => Some(Collective::Elect),
            _ => None,
        };
        let collective = collective.ok_or_else(|| words.unsupported())?;
        let mut operands = vec![members];
        match (collective, sources) {
            (Collective::Shuffle(_), [_, _, _])
            | (Collective::Reduce(_), [_])
            | (Collective::Elect, []) => {
                for source in sources {
                    operands.push(self.source(source, ty)?);
                }
            }
            (Collective::Vote(_), [predicate]) => operands.push(self.vote_of(predicate)?),
            (Collective::MatchAny | Collective::MatchAll, [value]) => {
                let value = self.source(value, ty)?;
                operands.extend(self.unpack(value, Width::B32).into_iter().cycle().take(2));
            }
            _ => return Err(words.wrong_operands()),
        }
        let has_predicate =
            matches!(collective, Collective::Shuffle(_) | Collective::MatchAll | Collective::Elect);
        let results: Results = match to {
            Operand::Pair(value, predicate) if has_predicate => (Some(value), Some(predicate)),
            predicate if ty == Type::Pred => (None, Some(predicate)),
            value => (Some(value), None),
        };
        let value_type = if matches!(collective, Collective::Reduce(_)) { ty } else { Type::B32 };
        self.join_into(collective, operands, results, value_type)
    }
}

fn reduction(word: &str, ty: Type) -> Option<Atomic> {
    use Operation::{Add, And, Max, Min, Or, Xor};
    let &(_, operation) = OPERATIONS.iter().find(|(name, _)| *name == word)?;
    Atomic::new(operation, ty).filter(|_| matches!(operation, Add | Min | Max | And | Or | Xor))
}
