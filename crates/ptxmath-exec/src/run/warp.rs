//! What a warp instruction gives its members.

use ptxmath::warp::Shuffle;

use super::WARP;
use super::mask::{blend, lanes_where, ones};
use crate::ir::{Meeting, Tally, Width};

/// The results of each thread's latest meeting.
#[derive(Clone, Default)]
pub(super) struct Outcome {
    pub(super) values: [u32; WARP],
    pub(super) predicates: u32,
}

impl Tally {
    pub(super) fn holds(self, has_aye: bool, has_no: bool) -> bool {
        match self {
            Self::All => !has_no,
            Self::Any => has_aye,
            Self::Uniform => !(has_aye && has_no),
        }
    }
}

impl Outcome {
    pub(super) fn uniform(value: u32, holds: bool) -> Self {
        Self { values: [value; WARP], predicates: if holds { u32::MAX } else { 0 } }
    }

    /// Sets the results of `members`, from the operands that follow the member mask.
    pub(super) fn hold(&mut self, meeting: Meeting, members: u32, [a, b, c]: [&[u32; WARP]; 3]) {
        let first = members.trailing_zeros() as usize;
        let equal_to = |lane: usize| {
            members & lanes_where(|other| (a[other] == a[lane]) & (b[other] == b[lane]))
        };
        let Self { values, predicates } = match meeting {
            Meeting::Converge | Meeting::Barrier { .. } => return,
            Meeting::Shuffle(mode) => {
                // PTX leaves the value from a thread that is no member undefined.
                let mut offered = [0; WARP];
                blend(members, &mut offered, a);
                let (values, predicates) = mode.apply(&offered, b, c);
                Self { values, predicates }
            }
            Meeting::Vote(tally) => {
                let ayes = members & lanes_where(|lane| a[lane] != 0);
                Self::uniform(ayes, tally.holds(ayes != 0, ayes != members))
            }
            Meeting::MatchAny => Self { values: std::array::from_fn(equal_to), predicates: 0 },
            Meeting::MatchAll if equal_to(first) == members => Self::uniform(members, true),
            Meeting::MatchAll => Self::uniform(0, false),
            Meeting::Reduce(combine) => {
                let values = ones(members).map(|lane| u64::from(a[lane]));
                Self::uniform(
                    values.reduce(|x, y| combine.apply(Width::B32, x, y)).unwrap_or(0) as u32,
                    false,
                )
            }
            Meeting::Elect => Self { values: [first as u32; WARP], predicates: 1 << first },
        };
        blend(members, &mut self.values, &values);
        self.predicates = self.predicates & !members | predicates & members;
    }
}

/// A shuffle whose lane operands are constants, worked out once for all warps.
pub(super) struct Route {
    sources: [u32; WARP],
    in_range: u32,
}

impl Route {
    pub(super) fn new(mode: Shuffle, b: u32, c: u32) -> Self {
        let source = |lane: usize| mode.source(lane as u32, b, c);
        super::vectorised(
            #[inline(always)]
            || {
                let mut sources = [0; WARP];
                for (lane, to) in sources.iter_mut().enumerate() {
                    *to = source(lane).unwrap_or(lane as u32);
                }
                Self { sources, in_range: lanes_where(|lane| source(lane).is_some()) }
            },
        )
    }

    /// For a warp whose lanes are all members.
    pub(super) fn apply(&self, values: &[u32; WARP], outcome: &mut Outcome) {
        for (to, &source) in outcome.values.iter_mut().zip(&self.sources) {
            *to = values[source as usize % WARP];
        }
        outcome.predicates = self.in_range;
    }
}
