//! For each table: the input that reaches an argument, and what its output says about the sum.
//!
//! An argument is a segment's number followed by the offset's bits.

use super::solve::Bounds;

const ONE: u32 = 0x3f80_0000;
const HALF: u32 = 0x3f00_0000;
const TURNS_PER_RADIAN: f32 = f32::from_bits(0x3e22_f983);

/// For tanh's binades from 2^-8 up: the bits that choose a segment, and the sum's fraction bits. The
/// latter are as few as leave `B` and `C` whole and the sum's high part at least 24 bits long.
pub(super) const TANH_BINADES: [(u32, i32); 11] = [
    (0, 40),
    (0, 40),
    (0, 39),
    (1, 39),
    (1, 38),
    (2, 38),
    (2, 37),
    (2, 36),
    (3, 37),
    (4, 39),
    (3, 37),
];

pub(super) struct Unit {
    pub(super) name: &'static str,
    pub(super) instruction: &'static str,
    pub(super) segments: u32,
    pub(super) offset_bits: u32,
    pub(super) views: &'static [View],
}

pub(super) struct View {
    pub(super) input: fn(u32) -> u32,
    /// From the argument and the output.
    pub(super) bounds: fn(u32, u32) -> Bounds,
}

/// The integers, in units of `2^-fraction_bits`, that truncate to the magnitude of `output`.
fn truncating_to(output: u32, fraction_bits: i32) -> Bounds {
    let magnitude = f32::from_bits(output).abs();
    let units =
        |value: f32| (f64::from(value) * (1u64 << fraction_bits) as f64).ceil().min(1e15) as i64;
    Bounds { low: units(magnitude), high: units(magnitude.next_up()) - 1 }
}

/// The result for 1 is exact, and does not come from the table.
fn unless_one(argument: u32, bounds: Bounds) -> Bounds {
    if argument == 0 { Bounds::NONE } else { bounds }
}

/// lg2 drops the sum's last two bits.
fn with_two_more_bits(bounds: Bounds) -> Bounds {
    Bounds { low: 4 * bounds.low, high: 4 * bounds.high + 3 }
}

/// The input for one of tanh's arguments, and its binade's fraction bits.
fn tanh_input(mut argument: u32) -> (u32, i32) {
    let mut binade = 0;
    while argument >> 17 >= 1 << TANH_BINADES[binade].0 {
        argument -= 1 << (17 + TANH_BINADES[binade].0);
        binade += 1;
    }
    let (segment_bits, fraction_bits) = TANH_BINADES[binade];
    ((127 - 8 + binade as u32) << 23 | argument << (6 - segment_bits), fraction_bits)
}

pub(super) const UNITS: [Unit; 7] = [
    Unit {
        name: "rcp",
        instruction: "rcp.approx.ftz.f32",
        segments: 128,
        offset_bits: 16,
        views: &[View {
            input: |argument| ONE + argument,
            bounds: |_, output| truncating_to(output, 39),
        }],
    },
    Unit {
        name: "rsqrt",
        instruction: "rsqrt.approx.ftz.f32",
        segments: 128,
        offset_bits: 17,
        views: &[View {
            input: |argument| ONE + argument,
            bounds: |argument, output| unless_one(argument, truncating_to(output, 40)),
        }],
    },
    Unit {
        name: "sqrt",
        instruction: "sqrt.approx.ftz.f32",
        segments: 128,
        offset_bits: 17,
        views: &[View {
            input: |argument| ONE + argument,
            bounds: |_, output| truncating_to(output, 40),
        }],
    },
    Unit {
        name: "ex2",
        instruction: "ex2.approx.ftz.f32",
        segments: 64,
        offset_bits: 17,
        views: &[View {
            input: |argument| (argument as f32 / 8_388_608.0).to_bits(),
            bounds: |_, output| truncating_to(output, 38),
        }],
    },
    Unit {
        name: "lg2",
        instruction: "lg2.approx.ftz.f32",
        segments: 64,
        offset_bits: 17,
        // Results near zero show the most bits: those above 1 for small sums, below 1 for large ones.
        views: &[
            View {
                input: |argument| ONE + argument,
                bounds: |argument, output| {
                    unless_one(argument, with_two_more_bits(truncating_to(output, 36)))
                },
            },
            View {
                input: |argument| HALF + argument,
                bounds: |_, output| {
                    let (complement, ones) = (truncating_to(output, 36), (1 << 36) - 1);
                    with_two_more_bits(Bounds {
                        low: ones - complement.high,
                        high: ones - complement.low,
                    })
                },
            },
        ],
    },
    Unit {
        name: "sin",
        instruction: "sin.approx.ftz.f32",
        segments: 64,
        offset_bits: 17,
        views: &[View {
            // The middle of the radians that reduce to this many 2^-25 of a turn.
            input: |argument| {
                (((f64::from(argument) + 0.5) / 33_554_432.0 / f64::from(TURNS_PER_RADIAN)) as f32)
                    .to_bits()
            },
            bounds: |_, output| truncating_to(output, 37),
        }],
    },
    Unit {
        name: "tanh",
        instruction: "tanh.approx.f32",
        segments: 51,
        offset_bits: 17,
        views: &[View {
            input: |argument| tanh_input(argument).0,
            bounds: |argument, output| truncating_to(output, tanh_input(argument).1),
        }],
    },
];
