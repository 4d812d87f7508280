//! Lane masks, shuffles, votes and reductions, as pure functions over the 32 lanes of a warp.
//!
//! A set of lanes is a `u32` with bit `i` for lane `i`. Lane numbers are taken modulo 32.
//!
//! ```
//! use ptxmath::warp::{self, Shuffle};
//!
//! // A butterfly reduction, as `__shfl_xor_sync` does it.
//! let mut sums: [u32; 32] = core::array::from_fn(|lane| lane as u32);
//! for step in [16, 8, 4, 2, 1] {
//!     let (others, _) = Shuffle::Butterfly.apply(&sums, &[step; 32], &[31; 32]);
//!     sums = core::array::from_fn(|lane| sums[lane] + others[lane]);
//! }
//! assert_eq!(sums, [496; 32]);
//! assert_eq!(warp::lanemask_lt(3), 0b111);
//! ```

use crate::atomic::{Atomic, Space};

/// The number of lanes in a warp.
pub const LANES: usize = 32;

/// `%lanemask_eq`: this lane alone.
pub const fn lanemask_eq(lane: u32) -> u32 {
    1 << (lane % 32)
}

/// `%lanemask_lt`: the lanes below this one.
pub const fn lanemask_lt(lane: u32) -> u32 {
    lanemask_eq(lane) - 1
}

/// `%lanemask_le`: this lane and those below.
pub const fn lanemask_le(lane: u32) -> u32 {
    lanemask_lt(lane) | lanemask_eq(lane)
}

/// `%lanemask_gt`: the lanes above this one.
pub const fn lanemask_gt(lane: u32) -> u32 {
    !lanemask_le(lane)
}

/// `%lanemask_ge`: this lane and those above.
pub const fn lanemask_ge(lane: u32) -> u32 {
    !lanemask_lt(lane)
}

/// The mode of `shfl.sync`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shuffle {
    /// `.up`: reads the lane `b` below.
    Up,
    /// `.down`: reads the lane `b` above.
    Down,
    /// `.bfly`: reads the lane whose number differs in the bits of `b`.
    Butterfly,
    /// `.idx`: reads lane `b` of its segment.
    Index,
}

impl Shuffle {
    /// The lane that `lane` reads, or `None` if that is out of range, when it keeps its own value.
    ///
    /// `b` and `c` are the instruction's operands: bits 0 to 4 of `c` bound the source lane, and
    /// bits 8 to 12 mask the lane bits that name its segment.
    #[inline]
    pub const fn source(self, lane: u32, b: u32, c: u32) -> Option<u32> {
        let (lane, b) = ((lane % 32) as i32, (b % 32) as i32);
        let (clamp, segment) = ((c % 32) as i32, ((c >> 8) % 32) as i32);
        let bound = lane & segment | clamp & !segment;
        let source = match self {
            Self::Up => lane - b,
            Self::Down => lane + b,
            Self::Butterfly => lane ^ b,
            Self::Index => lane & segment | b & !segment,
        };
        let in_range = if matches!(self, Self::Up) { source >= bound } else { source <= bound };
        if in_range { Some(source as u32) } else { None }
    }

    /// What each lane of a full warp reads from `a`, and the lanes whose source was in range.
    pub fn apply<T: Copy>(
        self,
        a: &[T; LANES],
        b: &[u32; LANES],
        c: &[u32; LANES],
    ) -> ([T; LANES], u32) {
        let (mut values, mut in_range) = (*a, 0);
        for (lane, value) in values.iter_mut().enumerate() {
            if let Some(source) = self.source(lane as u32, b[lane], c[lane]) {
                *value = a[source as usize];
                in_range |= 1 << lane;
            }
        }
        (values, in_range)
    }
}

/// `vote.sync.ballot`: the `members` whose predicate is true.
pub const fn ballot(predicates: u32, members: u32) -> u32 {
    predicates & members
}

/// `vote.sync.all`: whether the predicate is true in each of `members`.
pub const fn all(predicates: u32, members: u32) -> bool {
    ballot(predicates, members) == members
}

/// `vote.sync.any`: whether the predicate is true in one of `members`.
pub const fn any(predicates: u32, members: u32) -> bool {
    ballot(predicates, members) != 0
}

/// `vote.sync.uni`: whether the predicate is the same in each of `members`.
pub const fn uni(predicates: u32, members: u32) -> bool {
    all(predicates, members) || !any(predicates, members)
}

/// `match.any.sync`: the `members` whose value equals that of `lane`.
pub fn match_any<T: PartialEq>(values: &[T; LANES], lane: u32, members: u32) -> u32 {
    let own = &values[lane as usize % LANES];
    let equal = (0..).zip(values).map(|(other, value)| u32::from(value == own) << other);
    equal.fold(0, |lanes, lane| lanes | lane) & members
}

/// `match.all.sync`: whether all `members` have one value.
pub fn match_all<T: PartialEq>(values: &[T; LANES], members: u32) -> bool {
    match_any(values, members.trailing_zeros(), members) == members
}

/// `redux.sync`: the values of `members`, combined as an atomic would. `None` if there are none.
pub fn reduce(operation: Atomic, values: &[u32; LANES], members: u32) -> Option<u32> {
    let chosen = (0..).zip(values).filter(|&(lane, _)| members & lanemask_eq(lane) != 0);
    let combine = |total: u32, value: u32| {
        operation.apply(Space::Shared, total.into(), [value.into(), 0]) as u32
    };
    chosen.map(|(_, &value)| value).reduce(combine)
}

/// `elect.sync`: the lane that is elected among `members`. `None` if there are none.
pub const fn elect(members: u32) -> Option<u32> {
    if members == 0 { None } else { Some(members.trailing_zeros()) }
}
