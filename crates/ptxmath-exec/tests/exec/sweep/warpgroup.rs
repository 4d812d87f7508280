//! `wgmma`, with each way in which a descriptor can lay a matrix out.

use ptxmath::matrix::{Element, Mma};
use ptxmath_exec::Launch;

use super::{NUMBER_THREADS, Registers, case, copy_shared, elements, metadata, selectors};
use crate::case::Case;
use crate::random::Random;

/// Each has descriptors of its own: two for each swizzle of B.
const BLOCKS: usize = 8;
const THREADS: usize = 128 * BLOCKS;
const A_BYTES: usize = 16 << 10;
const B_BYTES: usize = 40 << 10;

/// A ragged one has offsets that are multiples of 16 alone, and a base offset.
fn descriptor(random: &mut Random, start: usize, swizzle: usize, is_ragged: bool) -> u64 {
    let width = [16, 128, 64, 32][swizzle];
    let unit = if is_ragged { 16 } else { 8 * width };
    let [first, leading, stride] =
        [0, 1, 1].map(|least| unit * (least + random.below(1024 / unit)));
    let along_k = 64 * random.below(width.div_ceil(64));
    let base = if is_ragged { random.below(8) } else { 0 };
    let fields = [
        ((start + first + along_k) / 16, 0),
        (leading / 16, 16),
        (stride / 16, 32),
        (base, 49),
        (swizzle, 62),
    ];
    fields.into_iter().map(|(value, shift)| (value as u64) << shift).sum()
}

fn product(listed: Mma, is_a_shared: bool, transposed: [u8; 2], is_ragged: bool) -> Case {
    let place = if is_a_shared { "shared" } else { "registers" };
    let layout = format!("{place}/{transposed:?}{}", if is_ragged { "/ragged" } else { "" });
    let mut random = Random::named(&format!("{listed}/{layout}"));
    let mut widths = std::iter::repeat_with(|| 8 + 8 * random.below(32).min(random.below(40)));
    let mma: Mma = widths
        .find_map(|n| listed.to_string().replace("n128", &format!("n{n}")).parse().ok())
        .unwrap();
    let ([m, n, k], [of_a, of_b, _]) = (mma.shape(), mma.operands());
    let a = Registers::holding("a", of_a, (m * k / 128) >> usize::from(mma.is_sparse()));
    let c = Registers::holding("c", mma.result(), m * n / 128);

    let mut operands =
        vec![c.vector(), if is_a_shared { "d0".into() } else { a.vector() }, "d1".into()];
    if mma.is_sparse() {
        operands.extend(["r0".into(), random.below(selectors(mma)).to_string()]);
    }
    operands.push("p0".into());
    if mma.result() != Element::S32 {
        operands.extend([0; 2].map(|_| random.pick(&["1", "-1"]).into()));
    }
    if of_a.bits() == 16 {
        operands.extend(transposed[usize::from(!is_a_shared)..].iter().map(u8::to_string));
    }
    let mut descriptors = Vec::new();
    for block in 0..BLOCKS {
        descriptors.push(descriptor(&mut random, 0, (block + block / 4) % 4, is_ragged));
        descriptors.push(descriptor(&mut random, A_BYTES, block % 4, is_ragged));
    }
    let body = [
        &(a.declare() + &c.declare()),
        NUMBER_THREADS,
        &copy_shared("matrices", A_BYTES + B_BYTES, true),
        &(a.access("in_a", true) + &c.access("sums", true)),
        "mad.wide.u32 at, r15, 4, sparsity; ld.global.b32 r0, [at];
         mov.u32 r1, %ctaid.x; mad.wide.u32 at, r1, 16, descriptors; ld.global.v2.b64 {d0, d1}, [at];
         shr.u32 r2, tile, 4; mad.wide.u32 d0, r2, 1, d0; mad.wide.u32 d1, r2, 1, d1;
         setp.ne.u32 p0, r1, 5; wgmma.fence.sync.aligned;\n",
        &format!("{mma} {};\n", operands.join(", ")),
        "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;\n",
        &c.access("sums", false),
    ];
    let buffers = vec![
        ("sums", elements(&mut random, c.element, c.bytes(THREADS))),
        ("in_a", elements(&mut random, of_a, a.bytes(THREADS))),
        (
            "matrices",
            [elements(&mut random, of_a, A_BYTES), elements(&mut random, of_b, B_BYTES)].concat(),
        ),
        ("sparsity", metadata(&mut random, mma, true, THREADS)),
        ("descriptors", bytemuck::cast_slice(&descriptors).to_vec()),
    ];
    let launch = Launch::linear(BLOCKS as u32, 128).with_shared_bytes((A_BYTES + B_BYTES) as u32);
    case(&format!("{mma}/{layout}"), launch, buffers, &body.concat())
}

pub(super) fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for mma in Mma::all().filter(|mma| mma.opcode() == "wgmma") {
        let ways = [
            (false, [0, 0]),
            (true, [0, 0]),
            (false, [0, 1]),
            (true, [0, 1]),
            (true, [1, 0]),
            (true, [1, 1]),
        ];
        let is_half = mma.operands()[0].bits() == 16;
        for &(is_a_shared, transposed) in &ways[..if is_half { 6 } else { 2 }] {
            cases.push(product(mma, is_a_shared, transposed, false));
            if is_a_shared && mma.operands()[0] == mma.operands()[1] {
                cases.push(product(mma, is_a_shared, transposed, true));
            }
        }
    }
    cases
}
