//! Lanes of one store that write different values to one address. PTX does not say whose stays, but
//! a GPU always keeps the same one, and Triton's reductions depend on it.

use ptxmath_exec::{Control, Launch};

use crate::case::Case;
use crate::random::Random;
use crate::{kernel_text, recording};

const BLOCKS: usize = 8;
const THREADS: usize = 128;

/// A thread has its value in `r4` to `r7`, and its place in `r8`. Odd warps choose their places at
/// random, and even ones repeat some as a tile does. Each warp has 2 KiB at `d1` and `r10`.
const START: &str =
    "ld.global.v4.b32 {r0, r1, r2, r3}, [from]; ld.global.v4.b32 {r4, r5, r6, r7}, [from+16];
    mov.u32 r9, %laneid; and.b32 r8, t, 32; setp.eq.u32 p1, r8, 0; selp.b32 r8, r9, r0, p1;
    shfl.sync.idx.b32 r1, r1, 0, 31, -1; lop3.b32 r8, r8, r1, 31, 0x80; setp.lt.s32 p0, r2, 0;
    sub.u32 r10, t, r9; mad.wide.u32 d1, r10, 64, out;
    and.b32 r10, r10, 127; mov.u32 r11, tile; mad.lo.u32 r10, r10, 64, r11;
    mad.lo.u32 r11, r9, 16, r10; st.shared.v4.b32 [r11], {0, 0, 0, 0}; bar.sync 0;";

const COPY_OUT: &str = "bar.sync 0; ld.shared.v4.b32 {r4, r5, r6, r7}, [r11];
    mad.wide.u32 d1, r9, 16, d1; st.global.v4.b32 [d1], {r4, r5, r6, r7};";

fn case(name: &str, body: &str) -> Case {
    let ptx = kernel_text(".shared .align 16 .b8 tile[8192];", &format!("{START} {body}"));
    let input = Random::named(name).bytes(64 * BLOCKS * THREADS);
    Case::simple(name, ptx, Launch::linear(BLOCKS as u32, THREADS as u32), input)
}

/// Each with the bytes that a lane stores, and whether only some lanes do.
fn stores() -> Vec<(Case, usize, bool)> {
    let forms = [
        (1, "b8", "r4"),
        (2, "b16", "r4"),
        (4, "b32", "r4"),
        (8, "v2.b32", "{r4, r5}"),
        (16, "v4.b32", "{r4, r5, r6, r7}"),
    ];
    let mut stores = Vec::new();
    for (size, ty, value) in forms {
        for (lanes, guard) in [("all", ""), ("some", "@p0")] {
            let global =
                format!("mad.wide.u32 d2, r8, {size}, d1; {guard} st.global.{ty} [d2], {value};");
            let shared = format!(
                "mad.lo.u32 r8, r8, {size}, r10; {guard} st.shared.{ty} [r8], {value}; {COPY_OUT}"
            );
            for (space, body) in [("global", global), ("shared", shared)] {
                stores.push((
                    case(&format!("{space}_{size}_{lanes}"), &body),
                    size,
                    guard == "@p0",
                ));
            }
        }
    }
    stores
}

#[test]
fn the_lowest_lane_of_the_last_128_bytes_stays() {
    for (case, size, is_guarded) in stores() {
        let buffers = case.on_cpu(Control::new()).unwrap();
        for (warp, (found, input)) in
            buffers[0].chunks(2048).zip(buffers[1].chunks(2048)).enumerate()
        {
            let threads: Vec<_> = input.chunks(64).enumerate().collect();
            let mut expected = [0; 2048];
            for &(lane, own) in threads.chunks(128 / size).flat_map(|pass| pass.iter().rev()) {
                let choice = if warp % 2 == 0 { lane } else { own[0].into() };
                let place = choice & usize::from(input[4]) & 31;
                if !is_guarded || own[11] >= 128 {
                    expected[place * size..][..size].copy_from_slice(&own[16..][..size]);
                }
            }
            assert_eq!(found, expected, "warp {warp} of {}", case.name);
        }
    }
}

fn cases() -> Vec<Case> {
    let matrices = [("x1", "r4"), ("x2.trans", "r4, r5"), ("x4", "r4, r5, r6, r7")];
    let matrices = matrices.map(|(form, values)| {
        let store = format!("stmatrix.sync.aligned.m8n8.{form}.shared.b16 [r8], {{{values}}};");
        case(&format!("matrix_{form}"), &format!("mad.lo.u32 r8, r8, 16, r10; {store} {COPY_OUT}"))
    });
    stores().into_iter().map(|(case, ..)| case).chain(matrices).collect()
}

#[test]
fn every_kernel_gives_the_recorded_bits() {
    recording::replay(include_str!("../recordings/collisions.tsv"), &cases());
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn needs_gpu_every_kernel_gives_its_bits() {
    recording::record("collisions.tsv", &cases());
}
