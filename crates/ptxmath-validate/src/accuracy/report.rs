//! What a sweep found.

use super::Deviation;

/// The input with the largest error of one kind.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Worst {
    /// The error's magnitude.
    pub error: f64,
    /// The bits of the swept operand.
    pub input: u64,
    /// The bits of the result.
    pub result: u64,
    /// The exact value, rounded to f64.
    pub exact: f64,
}

/// The errors of one kind over some inputs.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Extent {
    /// The lowest signed error.
    pub least: f64,
    /// The highest signed error.
    pub most: f64,
    /// The error farthest from zero. Of equals, one whose exact value is near 1.
    pub worst: Worst,
}

/// The errors over a run of neighbouring inputs. A kind is absent if no input has such an error.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Bin {
    /// The lowest input.
    pub start: f64,
    /// The highest input.
    pub end: f64,
    /// How many inputs were tried.
    pub inputs: u64,
    /// How many of them have an error to measure; see [`Reference::deviations`](super::Reference::deviations).
    pub measured: u64,
    /// How many gave a number where the function has none or overflows, or the other way round.
    pub wrong_kind: u64,
    /// See [`Deviation::ulps`].
    pub ulps: Option<Extent>,
    /// See [`Deviation::relative`].
    pub relative: Option<Extent>,
    /// See [`Deviation::absolute`].
    pub absolute: Option<Extent>,
}

/// What a [`Sweep`](super::Sweep) found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// Whether every input of the range was tried. For f64 it is the first and the last input with
    /// each upper word.
    pub exhaustive: bool,
    /// The whole range.
    pub total: Bin,
    /// The range in a few hundred parts, in rising order.
    pub bins: Vec<Bin>,
    /// Whether the bins are equally wide. Otherwise they hold equally many inputs.
    pub linear: bool,
}

impl Extent {
    #[inline(always)]
    fn record(extent: &mut Option<Self>, error: f64, input: u64, result: u64, exact: f64) {
        let worst = Worst { error: error.abs(), input, result, exact };
        let seen = extent.get_or_insert(Self { least: error, most: error, worst });
        if error < seen.least || error > seen.most {
            (seen.least, seen.most) = (seen.least.min(error), seen.most.max(error));
            if worst.error > seen.worst.error {
                seen.worst = worst;
            }
        }
    }

    fn merge(earlier: Option<Self>, later: Option<Self>) -> Option<Self> {
        let (Some(earlier), Some(later)) = (earlier, later) else { return earlier.or(later) };
        // Errors repeat in every binade, and a witness near 1 is the easiest to read.
        let rank = |worst: Worst| (worst.error, -worst.exact.abs().max(1.0 / worst.exact.abs()));
        Some(Self {
            least: earlier.least.min(later.least),
            most: earlier.most.max(later.most),
            worst: if rank(later.worst) >= rank(earlier.worst) {
                later.worst
            } else {
                earlier.worst
            },
        })
    }
}

impl Bin {
    #[inline(always)]
    pub(super) fn record(&mut self, input: u64, result: u64, deviation: Deviation) {
        self.measured += 1;
        Extent::record(&mut self.ulps, deviation.ulps, input, result, deviation.exact);
        Extent::record(&mut self.absolute, deviation.absolute, input, result, deviation.exact);
        if let Some(relative) = deviation.relative {
            Extent::record(&mut self.relative, relative, input, result, deviation.exact);
        }
    }

    /// Joins this bin to the one that follows it.
    pub(super) fn merge(self, next: Self) -> Self {
        Self {
            start: self.start,
            end: next.end,
            inputs: self.inputs + next.inputs,
            measured: self.measured + next.measured,
            wrong_kind: self.wrong_kind + next.wrong_kind,
            ulps: Extent::merge(self.ulps, next.ulps),
            relative: Extent::merge(self.relative, next.relative),
            absolute: Extent::merge(self.absolute, next.absolute),
        }
    }
}
