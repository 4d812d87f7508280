//! Barriers, and the instructions that the threads of a warp execute together.

use ptxmath::Type;
use ptxmath::warp::Shuffle;
use ptxmath_syntax::Operand;

use super::{Lowered, Lowering, Modifiers};
use crate::ir::{Combine, Kind, Meeting, Reg, Special, Tally, Width};

/// Where a meeting's value and predicate go.
type Outcome<'a> = (Option<&'a Operand>, Option<&'a Operand>);

/// `d` or `d|p`
fn value_and_predicate(operand: &Operand) -> Outcome<'_> {
    match operand {
        Operand::Pair(value, predicate) => (Some(value), Some(predicate)),
        value => (Some(value), None),
    }
}

impl Lowering<'_, '_> {
    pub(super) fn meet(&mut self, meeting: Meeting, operands: Vec<Reg>, results: Vec<Reg>) {
        self.emit(Kind::Arrive(meeting), vec![], operands);
        self.emit(Kind::Resume, results, vec![]);
    }

    fn meet_into(&mut self, meeting: Meeting, operands: Vec<Reg>, outcome: Outcome) -> Lowered {
        let results = match outcome {
            (None, None) => vec![],
            (Some(value), None) => vec![self.destination(value, Type::B32)?],
            (value, Some(predicate)) => vec![
                self.destination(value.unwrap_or(&Operand::Sink), Type::B32)?,
                self.destination(predicate, Type::Pred)?,
            ],
        };
        self.meet(meeting, operands, results);
        Ok(())
    }

    fn vote_of(&mut self, predicate: &Operand) -> Lowered<Reg> {
        let operands = [self.word(1), self.word(0), self.source(predicate, Type::Pred)?];
        Ok(self.compute("selp.b32", &operands))
    }

    pub(super) fn barrier(&mut self, mut words: Modifiers) -> Lowered {
        if words.flag("warp") {
            words.flag("sync");
            let [members] = words.operands()?;
            let members = self.source(members, Type::B32)?;
            return self.meet_into(Meeting::Converge, vec![members], (None, None));
        }
        words.flag("cta");
        words.flag("aligned");
        let action = words.one_of(&["sync", "arrive", "red"]).ok_or_else(|| words.unsupported())?;
        let reduction = words.one_of(&["popc", "and", "or"]);
        words.one_of(&["u32", "pred"]);
        let (outcome, place, vote) = match (action, reduction, words.finish()?) {
            ("red", Some("popc"), [to, place @ .., vote]) => ((Some(to), None), place, Some(vote)),
            ("red", Some(_), [to, place @ .., vote]) => ((None, Some(to)), place, Some(vote)),
            ("sync" | "arrive", None, place) => ((None, None), place, None),
            _ => return Err(words.wrong_operands()),
        };
        let (number, count) = match place {
            [number] => (number, &Operand::Integer(0)),
            [number, count] => (number, count),
            _ => return Err(words.wrong_operands()),
        };
        let mut operands = vec![self.source(number, Type::U32)?, self.source(count, Type::U32)?];
        operands.extend(vote.map(|vote| self.vote_of(vote)).transpose()?);
        let tally = if reduction == Some("and") { Tally::All } else { Tally::Any };
        self.meet_into(Meeting::Barrier { waits: action != "arrive", tally }, operands, outcome)
    }

    pub(super) fn warp(&mut self, mut words: Modifiers) -> Lowered {
        let mnemonic = words.instruction.mnemonic();
        let names_members = words.flag("sync");
        let ty = if mnemonic == "elect" { Type::B32 } else { words.ty()? };
        let mode = words.take(Some).unwrap_or_default();
        let (to, sources, members) = match words.finish()? {
            [to, sources @ .., members] if names_members => {
                (to, sources, self.source(members, Type::B32)?)
            }
            // Before sm_70, the threads that happen to be together take part.
            [to, sources @ ..] if !names_members => {
                let active = self.fresh(Width::B32);
                self.emit(Kind::Special(Special::ActiveMask), vec![active], vec![]);
                (to, sources, active)
            }
            _ => return Err(words.wrong_operands()),
        };
        let shuffle = |mode| Some(Meeting::Shuffle(mode));
        let meeting = match (mnemonic, mode, ty, sources.len()) {
            ("activemask", "", Type::B32, 0) => return self.assign(to, ty, members),
            ("shfl", "up", Type::B32, 3) => shuffle(Shuffle::Up),
            ("shfl", "down", Type::B32, 3) => shuffle(Shuffle::Down),
            ("shfl", "bfly", Type::B32, 3) => shuffle(Shuffle::Butterfly),
            ("shfl", "idx", Type::B32, 3) => shuffle(Shuffle::Index),
            ("vote", "all", Type::Pred, 1) => Some(Meeting::Vote(Tally::All)),
            ("vote", "any", Type::Pred, 1) | ("vote", "ballot", Type::B32, 1) => {
                Some(Meeting::Vote(Tally::Any))
            }
            ("vote", "uni", Type::Pred, 1) => Some(Meeting::Vote(Tally::Uniform)),
            ("match", "any", Type::B32 | Type::B64, 1) => Some(Meeting::MatchAny),
            ("match", "all", Type::B32 | Type::B64, 1) => Some(Meeting::MatchAll),
            ("redux", _, Type::B32 | Type::U32 | Type::S32, 1) => {
                Combine::named(mode, ty).map(Meeting::Reduce)
            }
            ("elect", "", _, 0) => Some(Meeting::Elect),
            _ => None,
        };
        let meeting = meeting.ok_or_else(|| words.unsupported())?;
        let mut operands = vec![members];
        for source in sources {
            match meeting {
                Meeting::Vote(_) => operands.push(self.vote_of(source)?),
                Meeting::MatchAny | Meeting::MatchAll => {
                    let value = self.source(source, ty)?;
                    operands.extend(if ty == Type::B64 {
                        self.halves(value)
                    } else {
                        [value, value]
                    });
                }
                _ => operands.push(self.source(source, Type::B32)?),
            }
        }
        let outcome = if ty == Type::Pred { (None, Some(to)) } else { value_and_predicate(to) };
        self.meet_into(meeting, operands, outcome)
    }
}
