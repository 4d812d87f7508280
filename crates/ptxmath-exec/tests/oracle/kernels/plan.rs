//! The choices that hold for a whole module.

use std::iter::repeat_n;

use ptxmath_exec::Launch;

use super::atomics::Tally;
use super::calls::Callee;
use super::{Blocks, KINDS, Kind, hopper};
use crate::random::Random;

pub(super) struct Plan {
    pub(super) launch: Launch,
    pub(super) communicates: bool,
    /// Whether each block raises a flag for the next one to wait for.
    pub(super) publishes: bool,
    /// Whether threads end early, in which case no barrier can name a number of threads.
    pub(super) exits: bool,
    pub(super) has_shared: bool,
    pub(super) callees: Vec<Callee>,
    pub(super) global_tally: Tally,
    pub(super) shared_tally: Tally,
    /// Each kind of statement, as many times as its weight.
    pub(super) kinds: Vec<Kind>,
    /// One statement in so many has a guard.
    pub(super) guard_rarity: usize,
    /// About how many registers a region keeps alive.
    pub(super) pressure: usize,
}

impl Plan {
    pub(super) fn new(random: &mut Random, blocks: Blocks) -> Self {
        let communicates = blocks == Blocks::Communicating;
        // Kernels that lack some features and have much of others find more than a uniform mix.
        let mut kinds = vec![KINDS[0]];
        for &kind in KINDS {
            kinds.extend(repeat_n(kind, kind.weight * random.pick(&[0, 0, 1, 1, 1, 3])));
        }
        let mut plan = Self {
            launch: launch(random, communicates),
            communicates,
            publishes: communicates && random.one_in(4),
            exits: random.one_in(2),
            has_shared: !random.one_in(3),
            callees: if random.one_in(2) { Callee::several(random) } else { Vec::new() },
            global_tally: Tally::new(random),
            shared_tally: Tally::new(random),
            kinds,
            guard_rarity: random.pick(&[2, 3, 5, 12]),
            pressure: random.pick(&[2, 4, 8, 16]),
        };
        if blocks == Blocks::Clustered {
            plan.kinds.extend(hopper::KINDS.iter().flat_map(|&kind| repeat_n(kind, kind.weight)));
            let (cluster, threads) =
                (random.pick(&[1, 2, 2, 3, 4]), random.pick(&[20, 32, 32, 64, 96, 128, 128]));
            let threads = if cluster == 1 { 2 * threads } else { threads };
            let grid = [cluster, 1 + random.below(2) as u32, 1];
            plan.launch = Launch::new(grid, shape(random, threads)).with_cluster([cluster, 1, 1]);
            (plan.exits, plan.has_shared) = (random.one_in(6), true);
        }
        plan
    }

    /// Of one block.
    pub(super) fn threads(&self) -> usize {
        self.launch.block.iter().product::<u32>() as usize
    }

    pub(super) fn blocks(&self) -> usize {
        self.launch.grid.iter().product::<u32>() as usize
    }
}

fn launch(random: &mut Random, communicates: bool) -> Launch {
    let (threads, most_blocks) = match random.below(if communicates { 50 } else { 100 }) {
        0..20 => (1 + random.below(8), 24),
        20..40 => (9 + random.below(23), 5),
        40..70 => (33 + random.below(40), 2),
        70..85 => (random.pick(&[32, 32, 64, 64, 96, 128]), 2),
        85..97 => (65 + random.below(70), 1),
        97..99 => (129 + random.below(200), 2),
        _ => (random.pick(&[256, 257, 513, 1023, 1024]), 1),
    };
    let blocks = 1 + usize::from(communicates) + random.below(most_blocks);
    Launch::new(shape(random, blocks), shape(random, threads))
}

/// Three factors of `count`.
fn shape(random: &mut Random, count: usize) -> [u32; 3] {
    let mut factor = |of: usize| {
        let factors: Vec<_> =
            (1..=of.min(64)).filter(|&factor| of.is_multiple_of(factor)).collect();
        if random.one_in(2) { 1 } else { random.pick(&factors) }
    };
    let y = factor(count);
    let z = factor(count / y);
    [count / y / z, y, z].map(|length| length as u32)
}
