//! Finds integer coefficients under bounds.

use std::sync::LazyLock;

/// How far from the least-squares estimate `B` and `C` are looked for.
const REACH: i64 = 8;

/// An inclusive range that a sum lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Bounds {
    pub(super) low: i64,
    pub(super) high: i64,
}

impl Bounds {
    /// Says nothing.
    pub(super) const NONE: Self = Self { low: i64::MIN / 2, high: i64::MAX / 2 };

    pub(super) fn and(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }
}

/// The hardware's squarer, row by row, and so apart from the core's shortcuts to it.
pub(super) fn square(t: usize, offset_bits: u32) -> i64 {
    static SQUARES: LazyLock<Vec<u16>> = LazyLock::new(|| {
        let row =
            |t: u32, j: u32| (t >> j & 1) * (((t % (1 << j)) >> (18 - j)) + (1 << (2 * j - 19)));
        (0..1 << 17).map(|t| (10..=16).map(|j| row(t, j)).sum::<u32>() as u16).collect()
    });
    SQUARES[t << (17 - offset_bits)].into()
}

pub(super) struct Segment {
    /// Every constant in this range gives the same outputs.
    constant: Bounds,
    pub(super) slope: i64,
    pub(super) curvature: i64,
}

impl Segment {
    pub(super) fn solve(sums: &[Bounds], offset_bits: u32) -> Option<Self> {
        let [slope, curvature] =
            least_squares(sums, offset_bits).map(|estimate| estimate.round() as i32);
        let mut steps: Vec<_> =
            (-REACH..=REACH).flat_map(|b| (-REACH..=REACH).map(move |c| (b, c))).collect();
        steps.sort_by_key(|&(b, c)| 4 * b.abs() + c.abs());
        steps.into_iter().find_map(|(b, c)| {
            let (slope, curvature) = (i64::from(slope) + b, i64::from(curvature) + c);
            let constant = sums.iter().enumerate().try_fold(Bounds::NONE, |room, (t, sum)| {
                let rest = slope * t as i64 + curvature * square(t, offset_bits);
                let room = room.and(Bounds { low: sum.low - rest, high: sum.high - rest });
                (room.low <= room.high).then_some(room)
            })?;
            Some(Self { constant, slope, curvature })
        })
    }

    /// The least `(A << shift) + bias` from the bottom of this segment's range.
    pub(super) fn first_constant(&self, shift: u32, bias: i64) -> i64 {
        self.constant.low + (bias - self.constant.low).rem_euclid(1 << shift)
    }
}

/// `B` and `C` for the middles of the bounds. Offset 0 is left out, as it may have none.
fn least_squares(sums: &[Bounds], offset_bits: u32) -> [f64; 2] {
    let points = sums.iter().enumerate().skip(1).map(|(t, sum)| {
        [t as f64, square(t, offset_bits) as f64, (sum.low + sum.high) as f64 / 2.0]
    });
    let total = points
        .clone()
        .fold([0.0; 3], |[t, s, y], point| [t + point[0], s + point[1], y + point[2]]);
    let mean = total.map(|total| total / (sums.len() - 1) as f64);
    let [mut tt, mut ts, mut ss, mut ty, mut sy] = [0.0; 5];
    for point in points {
        let [t, s, y] = [0, 1, 2].map(|axis| point[axis] - mean[axis]);
        (tt, ts, ss, ty, sy) = (tt + t * t, ts + t * s, ss + s * s, ty + t * y, sy + s * y);
    }
    let determinant = tt * ss - ts * ts;
    [(ty * ss - sy * ts) / determinant, (sy * tt - ty * ts) / determinant]
}

/// The hardware stores a narrow `A` and adds one rounding bias for the whole table. Finds the
/// largest shift, and then the least bias, with which every segment has a constant.
pub(super) fn shared_bias(segments: &[Segment]) -> Option<(u32, i64)> {
    let mut candidates =
        (8..=16).rev().flat_map(|shift| (0..1 << shift).map(move |bias| (shift, bias)));
    candidates.find(|&(shift, bias)| {
        segments.iter().all(|segment| segment.first_constant(shift, bias) <= segment.constant.high)
    })
}
