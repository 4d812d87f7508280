//! Random kernels that have one result on every machine.
//!
//! They are so by construction. Only registers that were written are read. Addresses never become
//! data, and data is masked before it becomes an index. A thread writes memory that is its own, or
//! that barriers hand over, or uses atomics that commute. Each loop and recursion counts down.
//!
//! Each thread folds the values that it is done with into `%sum`, which it stores when it ends.
//! A change to the text of any kernel needs a new recording from a GPU.

/// Adds a line to the module.
macro_rules! emit {
    ($generator:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $generator.lines.push(line);
    }};
}

mod arithmetic;
mod atomics;
mod barriers;
mod calls;
mod entry;
mod flow;
mod hopper;
mod memory;
mod plan;
mod registers;
mod warp;

use std::ops::Range;

use crate::case::Case;
use crate::random::Random;
use calls::Callee;
use flow::Escape;
use memory::Area;
use plan::Plan;
use registers::Registers;

/// How the blocks of a kernel share global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blocks {
    /// They may run in any order, as on a GPU.
    Independent,
    /// They read and overwrite each other's data, so the result is that of running them in order.
    Communicating,
    /// They form clusters, which may run in any order. They use tensor cores and copies too.
    Clustered,
}

pub(crate) struct Kernel {
    pub(crate) case: Case,
    pub(crate) blocks: Blocks,
    /// Runs of lines, counted from 0, that can go without causing a race or an endless loop.
    pub(crate) statements: Vec<Range<usize>>,
}

pub(crate) fn generate(blocks: Blocks, seed: usize) -> Kernel {
    let name = format!("{blocks:?} {seed}").to_lowercase();
    let mut random = Random::named(&name);
    let plan = Plan::new(&mut random, blocks);
    let body = Body::default();
    let mut generator = Generator { random, plan, body, lines: vec![], statements: vec![] };
    let (buffers, step) = generator.module();
    let case = Case::new(&name, generator.lines.join("\n") + "\n", buffers, vec![step]);
    Kernel { case, blocks, statements: generator.statements }
}

/// The threads that are known to come through a place in the code with each other.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Together {
    #[default]
    Nobody,
    /// Those of [`Body::members`].
    Lanes,
    Warp,
    Block,
}

struct Generator {
    random: Random,
    plan: Plan,
    body: Body,
    lines: Vec<String>,
    statements: Vec<Range<usize>>,
}

/// What holds at the end of the function that is being written.
#[derive(Default)]
struct Body {
    /// `None` in the kernel.
    callee: Option<Callee>,
    registers: Registers,
    areas: Vec<Area>,
    together: Together,
    /// The operand for the mask of warp instructions. It may name lanes that have exited.
    members: String,
    escapes: Vec<Escape>,
    /// How many constructs, and how many loops, are open.
    depth: usize,
    loops: usize,
    statements_left: usize,
    calls_left: usize,
}

/// A kind of statement.
#[derive(Clone, Copy)]
struct Kind {
    write: fn(&mut Generator),
    weight: usize,
    is_possible: fn(&Generator) -> bool,
}

const fn kind(
    write: fn(&mut Generator),
    weight: usize,
    is_possible: fn(&Generator) -> bool,
) -> Kind {
    Kind { write, weight, is_possible }
}

const KINDS: &[Kind] = {
    type G = Generator;
    &[
        kind(G::integer, 8, |_| true),
        kind(G::copy, 5, |_| true),
        kind(G::compare, 4, |_| true),
        kind(G::logic, 4, |_| true),
        kind(G::convert, 3, |_| true),
        kind(G::pack, 3, |_| true),
        kind(G::carry_chain, 2, |_| true),
        kind(G::float_chain, 2, |_| true),
        kind(G::vector_register, 1, |_| true),
        kind(G::load, 6, |_| true),
        kind(G::store, 7, |_| true),
        kind(G::through_pointer, 2, |_| true),
        kind(G::private_atomic, 2, |_| true),
        kind(G::tally, 2, |_| true),
        kind(G::critical_section, 1, G::may_lock),
        kind(G::wait_for_earlier_block, 1, |g| g.plan.publishes && g.body.callee.is_none()),
        kind(G::branch, 6, G::may_nest),
        kind(G::switch, 2, G::may_nest),
        kind(G::repeat, 4, G::may_loop),
        kind(G::tangle, 2, G::may_loop),
        kind(G::partly_defined, 2, G::may_nest),
        kind(G::shadow, 1, G::may_nest),
        kind(G::escape, 5, |g| !g.body.escapes.is_empty()),
        kind(G::exit, 2, |g| g.plan.exits),
        kind(G::call, 6, G::may_call),
        kind(G::return_early, 3, G::may_return),
        kind(G::warp_instruction, 8, |g| g.body.together >= Together::Lanes),
        kind(G::split_warp, 1, |g| g.body.together >= Together::Lanes && g.may_nest()),
        kind(G::sync_on_two_lines, 1, |g| g.body.together >= Together::Lanes && g.may_nest()),
        kind(G::exchange, 5, |g| g.body.together >= Together::Warp && g.plan.has_shared),
        kind(G::block_reduction, 2, |g| g.body.together == Together::Block),
        kind(G::read_tallies, 1, |g| g.body.together == Together::Block),
        kind(G::counted_barriers, 4, G::may_count_threads),
    ]
};

impl Generator {
    fn statement(&mut self) {
        self.body.statements_left = self.body.statements_left.saturating_sub(1);
        let kind = loop {
            let kind = self.random.pick(&self.plan.kinds);
            if (kind.is_possible)(self) {
                break kind;
            }
        };
        self.removable(kind.write);
        self.retire_some();
    }

    /// Lines that a reduced kernel may do without. Their scratch registers are free afterwards.
    fn removable(&mut self, write: impl FnOnce(&mut Self)) {
        let start = self.lines.len();
        self.with_scratch(write);
        self.statements.push(start..self.lines.len());
    }

    /// Up to `most` statements. The registers that they bring to life end with them.
    fn region(&mut self, most: usize) {
        self.body.depth += 1;
        self.with_own_registers(|g| {
            for _ in 0..(1 + g.random.below(most)).min(g.body.statements_left.max(1)) {
                g.statement();
            }
        });
        self.body.depth -= 1;
    }

    /// Writes code that fewer threads come through together.
    fn among(&mut self, together: Together, members: &str, write: impl FnOnce(&mut Self)) {
        let outer_together = std::mem::replace(&mut self.body.together, together);
        let outer_members = std::mem::replace(&mut self.body.members, members.to_owned());
        write(self);
        (self.body.together, self.body.members) = (outer_together, outer_members);
    }

    fn may_nest(&self) -> bool {
        self.body.depth < 4 && self.body.statements_left > 1
    }

    fn may_loop(&self) -> bool {
        self.may_nest() && self.body.loops < if self.body.callee.is_some() { 1 } else { 2 }
    }

    /// Names for `N` labels, which are unique if a line is written before the next are asked for.
    fn labels<const N: usize>(&self) -> [String; N] {
        std::array::from_fn(|index| format!("L{}_{index}", self.lines.len()))
    }

    fn word(&mut self, words: &'static str) -> &'static str {
        self.random.pick(&words.split(' ').collect::<Vec<_>>())
    }

    fn odd_number(&mut self) -> u32 {
        self.random.bits() as u32 | 1
    }
}
