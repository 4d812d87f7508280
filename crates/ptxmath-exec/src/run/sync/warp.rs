//! What a warp instruction gives its members.

use ptxmath::warp::{self, Shuffle};

use crate::ir::{Collective, Vote};
use crate::run::mask::{blend, lanes_where};
use crate::run::{WARP, vectorised};

/// The results of each thread's latest collective.
#[derive(Clone, Default)]
pub(super) struct Outcome {
    pub(super) values: [u32; WARP],
    pub(super) predicates: u32,
}

impl Outcome {
    pub(super) fn uniform(value: u32, predicate: bool) -> Self {
        Self { values: [value; WARP], predicates: if predicate { u32::MAX } else { 0 } }
    }

    /// Sets the results of `members`, from the operands that follow the member mask.
    pub(super) fn compute(
        &mut self,
        collective: Collective,
        members: u32,
        [a, b, c]: [&[u32; WARP]; 3],
    ) {
        let pairs = || std::array::from_fn(|lane| u64::from(a[lane]) << 32 | u64::from(b[lane]));
        let Self { values, predicates } = match collective {
            Collective::WarpSync | Collective::Warpgroup | Collective::Barrier { .. } => return,
            Collective::Shuffle(mode) => {
                // PTX leaves the value from a thread that is no member undefined.
                let mut offered = [0; WARP];
                blend(members, &mut offered, a);
                let (values, predicates) = mode.apply(&offered, b, c);
                Self { values, predicates }
            }
            Collective::Vote(vote) => {
                let predicates = lanes_where(|lane| a[lane] != 0);
                let result = match vote {
                    Vote::All => warp::all(predicates, members),
                    Vote::Any => warp::any(predicates, members),
                    Vote::Uniform => warp::uni(predicates, members),
                };
                Self::uniform(warp::ballot(predicates, members), result)
            }
            Collective::MatchAny => {
                let pairs = pairs();
                let matches = |lane| warp::match_any(&pairs, lane as u32, members);
                Self { values: std::array::from_fn(matches), predicates: 0 }
            }
            Collective::MatchAll if warp::match_all(&pairs(), members) => {
                Self::uniform(members, true)
            }
            Collective::MatchAll => Self::uniform(0, false),
            Collective::Reduce(operation) => {
                Self::uniform(warp::reduce(operation, a, members).unwrap_or_default(), false)
            }
            Collective::Elect => {
                let leader = warp::elect(members).unwrap_or_default();
                Self { values: [leader; WARP], predicates: 1 << leader }
            }
        };
        blend(members, &mut self.values, &values);
        self.predicates = self.predicates & !members | predicates & members;
    }
}

/// A shuffle whose lane operands are constants, worked out once for all warps.
pub(super) enum Route {
    /// Across the whole warp, by a power of two: a step of nearly every reduction.
    Butterfly(u32),
    Other {
        sources: [u32; WARP],
        in_range: u32,
    },
}

impl Route {
    pub(super) fn new(mode: Shuffle, b: u32, c: u32) -> Self {
        if mode == Shuffle::Butterfly && c == 31 && b < 32 && b.is_power_of_two() {
            return Self::Butterfly(b);
        }
        let source = |lane: usize| mode.source(lane as u32, b, c);
        vectorised(
            #[inline(always)]
            || {
                let mut sources = [0; WARP];
                for (lane, to) in sources.iter_mut().enumerate() {
                    *to = source(lane).unwrap_or(lane as u32);
                }
                Self::Other { sources, in_range: lanes_where(|lane| source(lane).is_some()) }
            },
        )
    }

    /// For a warp whose lanes are all members.
    pub(super) fn apply(&self, values: &[u32; WARP], outcome: &mut Outcome) {
        fn crossed<const DISTANCE: usize>(values: &[u32; WARP]) -> [u32; WARP] {
            std::array::from_fn(|lane| values[lane ^ DISTANCE])
        }
        (outcome.values, outcome.predicates) = match *self {
            Self::Butterfly(1) => (crossed::<1>(values), u32::MAX),
            Self::Butterfly(2) => (crossed::<2>(values), u32::MAX),
            Self::Butterfly(4) => (crossed::<4>(values), u32::MAX),
            Self::Butterfly(8) => (crossed::<8>(values), u32::MAX),
            Self::Butterfly(_) => (crossed::<16>(values), u32::MAX),
            Self::Other { ref sources, in_range } => {
                (sources.map(|source| values[source as usize % WARP]), in_range)
            }
        };
    }
}
