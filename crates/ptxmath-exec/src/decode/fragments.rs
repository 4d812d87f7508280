//! Which elements of a matrix each lane holds.
//!
//! Nearly every fragment is made of tiles of eight lines. Lane `l` has a few neighbouring elements
//! of line `l / 4`, and the four lanes of a quad have the whole of the tile's width between them.
//! The manual has the layouts of `mma` and `wgmma`. Those of `wmma` were read from an H200.

use ptxmath::matrix::Element;
use ptxmath::warp::LANES;

use crate::ir::{Fragment, packing};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    A,
    B,
    Accumulator,
}

/// One warp's part of a matrix.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    role: Role,
    pub(super) element: Element,
    lines: usize,
    length: usize,
    /// The tiles' lines are columns, as in the accumulator of `m8n32k16`.
    is_across: bool,
}

impl Layout {
    pub(super) fn new(role: Role, element: Element, lines: usize, length: usize) -> Self {
        let is_across = role == Role::Accumulator && lines == 8 && length > 8;
        Self { role, element, lines, length, is_across }
    }

    pub(super) fn registers(self) -> usize {
        self.lines * self.length / LANES / packing(self.element)
    }

    pub(super) fn is_f16_factor(self) -> bool {
        self.element == Element::F16 && self.role != Role::Accumulator
    }

    /// The neighbouring elements that a lane has in each tile.
    fn run(self) -> usize {
        if self.role == Role::Accumulator { 2 } else { packing(self.element) }
    }

    /// How far the line and the position move with `l / 4`, and with `l % 4`.
    pub(super) fn lane_steps(self) -> [[usize; 2]; 2] {
        if self.is_across { [[0, 1], [self.run(), 0]] } else { [[1, 0], [0, self.run()]] }
    }

    /// The line and position of an element of lane 0.
    pub(super) fn first_place(self, element: usize) -> [usize; 2] {
        let (tile, part) = (element / self.run(), element % self.run());
        if self.is_across {
            return [part, 8 * tile];
        }
        let (down, across) = (self.lines / 8, self.length / (4 * self.run()));
        let (line, position) = match self.role {
            Role::Accumulator => (tile % down, tile / down),
            Role::A | Role::B if across == 1 => (tile, 0),
            Role::A | Role::B if down == 1 || self.role == Role::B && down == 2 => {
                (tile / across, tile % across)
            }
            Role::A | Role::B => (tile % 2 + tile / (2 * across) * 2, tile / 2 % across),
        };
        [8 * line, 4 * self.run() * position + part]
    }

    pub(super) fn fragment(self) -> Fragment {
        let [by_quad, in_quad] = self.lane_steps();
        fragment(self.element, self.registers(), |lane, element| {
            let first = self.first_place(element);
            let [line, position] = [0, 1]
                .map(|axis| first[axis] + lane / 4 * by_quad[axis] + lane % 4 * in_quad[axis]);
            line * self.length + position
        })
    }
}

/// `m8n8k4` on f16, in which lanes `4p..4p + 4` and the four 16 later compute product number `p`.
pub(super) fn quad_pair(role: Role, element: Element, transposed: bool) -> Fragment {
    let length = if role == Role::Accumulator { 8 } else { 4 };
    fragment(element, length / packing(element), |lane, i| {
        let (line, position) = match element {
            Element::F32 => (lane & 1 | i & 2, i & 5 | lane & 2),
            _ if transposed => (i, lane % 4),
            _ => (lane % 4, i),
        };
        (lane / 4 % 4 * 8 + lane / 16 * 4 + line) * length + position
    })
}

/// `place` takes a lane and the number of one of its elements.
fn fragment(element: Element, registers: usize, place: impl Fn(usize, usize) -> usize) -> Fragment {
    let parts = packing(element);
    let places = (0..registers * LANES * parts).map(|index| {
        let (word, part) = (index / parts, index % parts);
        place(word % LANES, word / LANES * parts + part) as u16
    });
    Fragment { element, registers, places: places.collect() }
}
