//! The digest of a block of results: a sum, so that any number of threads can share the work.

use ptxmath::Backend;

/// SplitMix64's increment.
pub(crate) const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
/// What a second result, which is always a predicate, adds to the first when it is true.
const FLAG: u64 = 0xd6e8_feb8_6659_fd93;

/// SplitMix64's finaliser. It is a bijection, so one wrong result always changes a digest.
#[inline(always)]
pub(crate) fn mix(mut x: u64) -> u64 {
    x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

pub(crate) fn sum(digests: impl IntoIterator<Item = u64>) -> u64 {
    digests.into_iter().fold(0, u64::wrapping_add)
}

/// The digest of `results` and, unless there are none, `flags`, for the inputs from `first`.
pub(crate) fn of<T: Copy + Into<u64>>(first: u64, results: &[T], flags: &[u8]) -> u64 {
    let start = first.wrapping_mul(GOLDEN);
    let add = |(sum, position): (u64, u64), value: u64| {
        (sum.wrapping_add(mix(position.wrapping_add(value))), position.wrapping_add(GOLDEN))
    };
    Backend::best().accelerate(
        #[inline(always)]
        || {
            let mut state = (0, start);
            if flags.is_empty() {
                for &result in results {
                    state = add(state, result.into());
                }
            }
            for (&result, &flag) in results.iter().zip(flags) {
                state = add(state, result.into().wrapping_add(FLAG * u64::from(flag != 0)));
            }
            state.0
        },
    )
}
