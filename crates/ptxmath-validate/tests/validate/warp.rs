//! `ptxmath::warp` against the real instructions, on every `b` and `c` that a shuffle tells apart.

use ptxmath::warp::{self, Shuffle};
use ptxmath_device::{Arg, Device, Launch};

/// One warp for each `b` up to 63, clamp and segment mask.
const WARPS: u32 = 64 * 32 * 32;
/// Each thread writes this many words.
const WORDS: usize = 17;

const KERNEL: &str = "
.version 7.8 .target sm_50 .address_size 64
.visible .entry warp(.param .u64 out) {
    .reg .b32 w, lane, b, c, t, bits, members, r<17>;
    .reg .pred p, q;
    .reg .b64 at;
    mov.u32 w, %ctaid.x; mov.u32 lane, %laneid;
    and.b32 b, w, 63; bfe.u32 c, w, 6, 5; bfe.u32 t, w, 11, 5; mad.lo.u32 c, t, 256, c;
    shfl.sync.up.b32 r0|q, lane, b, c, -1; selp.u32 r1, 1, 0, q;
    shfl.sync.down.b32 r2|q, lane, b, c, -1; selp.u32 r3, 1, 0, q;
    shfl.sync.bfly.b32 r4|q, lane, b, c, -1; selp.u32 r5, 1, 0, q;
    shfl.sync.idx.b32 r6|q, lane, b, c, -1; selp.u32 r7, 1, 0, q;
    mov.u32 r8, %lanemask_eq; mov.u32 r9, %lanemask_lt; mov.u32 r10, %lanemask_le;
    mov.u32 r11, %lanemask_gt; mov.u32 r12, %lanemask_ge;
    mul.lo.u32 bits, w, 0x9e3779b9; and.b32 t, bits, r8; setp.ne.u32 p, t, 0;
    and.b32 t, w, 31; shl.b32 members, -1, t; and.b32 t, members, r8; setp.eq.u32 q, t, 0;
    @q bra done;
    vote.sync.ballot.b32 r13, p, members;
    vote.sync.all.pred q, p, members; selp.u32 r14, 1, 0, q;
    vote.sync.any.pred q, p, members; selp.u32 r15, 1, 0, q;
    vote.sync.uni.pred q, p, members; selp.u32 r16, 1, 0, q;
    ld.param.u64 at, [out]; mad.lo.u32 t, w, 32, lane; mad.wide.u32 at, t, 68, at;
    @VOTES@
done:
    ld.param.u64 at, [out]; mad.lo.u32 t, w, 32, lane; mad.wide.u32 at, t, 68, at;
    @OTHERS@
}";

fn model() -> Vec<u32> {
    let (lanes, mut words) = (std::array::from_fn(|lane| lane as u32), Vec::new());
    for w in 0..WARPS {
        let (b, c) = (w % 64, w >> 6 & 31 | (w >> 11) << 8);
        let modes = [Shuffle::Up, Shuffle::Down, Shuffle::Butterfly, Shuffle::Index];
        let shuffles = modes.map(|mode| mode.apply(&lanes, &[b; 32], &[c; 32]));
        let (bits, members) = (w.wrapping_mul(0x9e37_79b9), u32::MAX << (w % 32));
        let [all, any, uni] =
            [warp::all, warp::any, warp::uni].map(|vote| u32::from(vote(bits, members)));
        for lane in lanes {
            for (values, in_range) in &shuffles {
                words.extend([values[lane as usize], in_range >> lane & 1]);
            }
            let masks = [
                warp::lanemask_eq,
                warp::lanemask_lt,
                warp::lanemask_le,
                warp::lanemask_gt,
                warp::lanemask_ge,
            ];
            words.extend(masks.map(|mask| mask(lane)));
            words.extend(if members >> lane & 1 == 1 {
                [warp::ballot(bits, members), all, any, uni]
            } else {
                [0; 4]
            });
        }
    }
    words
}

fn fnv(words: &[u32]) -> u64 {
    words.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &word| {
        (hash ^ u64::from(word)).wrapping_mul(0x100_0000_01b3)
    })
}

/// The hash of an H200's words, which the test below prints.
const RECORDED: u64 = 0x7ce4_9529_164e_ad7d;

#[test]
fn the_model_gives_the_recorded_words() {
    assert_eq!(fnv(&model()), RECORDED);
}

#[test]
#[ignore = "needs a GPU"]
fn needs_gpu_the_model_gives_the_live_words() {
    let stores = |words: std::ops::Range<usize>| -> String {
        words.map(|word| format!("st.global.u32 [at+{}], r{word};", 4 * word)).collect()
    };
    let ptx = KERNEL.replace("@VOTES@", &stores(13..WORDS)).replace("@OTHERS@", &stores(0..13));
    let device = Device::open(0).unwrap();
    let out = device.zeroed(WARPS as usize * 32 * WORDS * 4).unwrap();
    let kernel = device.load_ptx(&ptx).unwrap().kernel("warp").unwrap();
    kernel.launch(Launch::linear(WARPS, 32), &[Arg::buffer(&out)]).unwrap();
    let words = out.download::<u32>().unwrap();
    println!("{} gives {:#x}", device.info().name, fnv(&words));
    assert_eq!(words.iter().zip(model()).position(|(&gpu, model)| gpu != model), None);
}
