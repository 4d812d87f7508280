//! Tensor copies in tiled mode, through maps of every rank, type and swizzle.

use ptxmath_exec::{Address, Launch, TensorElement, TensorMap};

use super::copies::awkward;
use super::{copy_shared, wait, with_parameter};
use crate::case::{Case, Input};
use crate::random::Random;

/// Of shared memory, in which the tile starts within the first 1,024.
const BYTES: usize = 17 << 10;

/// A map whose box may reach past the tensor, and where the box starts.
pub(super) fn layout(
    random: &mut Random,
    element: TensorElement,
    rank: usize,
    swizzle: u32,
) -> (TensorMap, Vec<i32>) {
    let per_chunk = 16 / element.bytes();
    let chunks = match swizzle as usize / 16 {
        0 => 1 + random.below(8),
        most => [most, most, 1 + random.below(most)][random.below(3)],
    };
    let side = [1, 100, 11, 5, 3][rank - 1];
    let mut box_sizes = vec![chunks * per_chunk];
    box_sizes.extend((1..rank).map(|_| side - random.below(side.min(2 + side / 2))));
    let sizes: Vec<u64> =
        box_sizes.iter().map(|&size| (size + random.below(size + 1)) as u64).collect();
    let mut strides = Vec::new();
    for &size in &sizes[..rank - 1] {
        let packed = size * strides.last().map_or(element.bytes() as u64, |&stride| stride);
        strides.push(packed.next_multiple_of(16) + 16 * random.below(2) as u64);
    }
    let mut start: Vec<i32> =
        box_sizes.iter().map(|&size| random.below(size) as i32 - size as i32 / 4).collect();
    start[0] -= start[0] % per_chunk as i32;
    let box_sizes: Vec<u32> = box_sizes.into_iter().map(|size| size as u32).collect();
    let mut map = TensorMap::new(element, Address::from_bits(16), &sizes, &strides, &box_sizes);
    map.swizzle_bytes = swizzle;
    map.fills_with_nan = element as usize >= TensorElement::F16 as usize && random.one_in(2);
    map.element_strides[1..].fill_with(|| random.pick(&[1, 1, 1, 2, 3]));
    (map, start)
}

/// The kernel has the map's address in `d0`, the tile's in `r5`, and the coordinates from `r0` on.
pub(super) fn copy(name: &str, map: &TensorMap, start: &[i32], body: &str) -> Case {
    let (mut random, size) = (Random::named(name), map.element.bytes());
    let bytes =
        map.sizes.last().unwrap() * map.strides.last().map_or(size as u64, |&stride| stride);
    // Neither the first dimension nor a column of pixels gets shorter with a stride.
    let steps =
        map.element_strides[1..].iter().map(|&step| if map.corners.is_some() { 1 } else { step });
    let rows = map.box_sizes[1..].iter().zip(steps).map(|(size, step)| size.div_ceil(step));
    let mut numbers = [0; 8];
    numbers[..start.len()].copy_from_slice(start);
    numbers[5] = 128 * [0, random.below(8) as i32][random.below(2)];
    numbers[6] = (rows.product::<u32>() * map.box_sizes[0]) as i32 * size as i32;
    let buffers = vec![
        ("tensor", awkward(&mut random, size, 32 + bytes.next_multiple_of(16) as usize)),
        ("local", awkward(&mut random, size, BYTES)),
        ("numbers", bytemuck::cast_slice(&numbers).to_vec()),
        ("spare", vec![0; 128]),
    ];
    let [before, after] = [true, false].map(|is_inwards| copy_shared("local", BYTES, is_inwards));
    let body = format!(
        "{before}mov.b64 d0, map; cvta.param.u64 d0, d0; setp.eq.u32 p1, t, 0;
         ld.global.v4.b32 {{r0, r1, r2, r3}}, [numbers]; ld.global.v4.b32 {{r4, r5, r6, r7}}, [numbers+16];
         add.u32 r5, r5, tile; @p1 prefetch.tensormap [d0];\n{body}\n{after}"
    );
    let launch = Launch::linear(1, 32).with_shared_bytes(BYTES as u32 + 256);
    with_parameter(
        name,
        launch,
        Some((".align 64 .b8 map[128]", Input::map(map, 0))),
        buffers,
        &body,
    )
}

pub(super) fn load(rank: usize) -> String {
    let tensor = format!("[d0, {}]", super::vector("r", rank));
    format!(
        "add.u32 r7, tile, {BYTES}; @p1 mbarrier.init.shared.b64 [r7], 1; fence.proxy.async; bar.sync 0;
         @p1 cp.async.bulk.prefetch.tensor.{rank}d.L2.global {tensor};
         @p1 mbarrier.arrive.expect_tx.shared.b64 _, [r7], r6;
         @p1 cp.async.bulk.tensor.{rank}d.shared::cluster.global.mbarrier::complete_tx::bytes [r5], {tensor}, [r7];
         {} selp.u32 r6, 1, 2, p0; st.global.u32 [numbers+28], r6;",
        wait("r7")
    )
}

pub(super) fn store(rank: usize, reduction: &str) -> String {
    let opcode = if reduction.is_empty() { "cp" } else { "cp.reduce" };
    format!(
        "@p1 {opcode}.async.bulk.tensor.{rank}d.global.shared::cta{reduction}.tile.bulk_group [d0, {}], [r5];
         cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;",
        super::vector("r", rank)
    )
}

/// Builds the map from zeros in shared memory, as Triton does, and loads through that.
fn replacing(map: &TensorMap) -> String {
    use TensorElement::*;
    let numbered = [U8, U16, U32, S32, U64, S64, F16, F32, F32Ftz, F64, Bf16, Tf32, Tf32Ftz];
    let mut fields = vec![
        ("global_address", "d1".to_owned()),
        ("rank", (map.sizes.len() - 1).to_string()),
        ("elemtype", numbered.iter().position(|&known| known == map.element).unwrap().to_string()),
        ("interleave_layout", "0".to_owned()),
        ("swizzle_mode", (map.swizzle_bytes / 32).min(3).to_string()),
        ("fill_mode", u8::from(map.fills_with_nan).to_string()),
    ];
    for (axis, size) in map.sizes.iter().enumerate() {
        fields.push(("global_dim", format!("{axis}, {size}")));
        fields.push(("box_dim", format!("{axis}, {}", map.box_sizes[axis])));
        fields.push(("element_stride", format!("{axis}, {}", map.element_strides[axis])));
        fields.extend(
            map.strides.get(axis).map(|stride| ("global_stride", format!("{axis}, {stride}"))),
        );
    }
    let replace = |(field, value): (&str, String)| {
        let bits = if matches!(field, "global_address" | "global_stride") { 64 } else { 32 };
        format!("@p1 tensormap.replace.tile.{field}.shared::cta.b1024.b{bits} [r8], {value};\n")
    };
    format!(
        "add.u32 r8, tile, {BYTES} + 128; mad.lo.u32 r9, t, 4, r8; st.shared.u32 [r9], 0; bar.sync 0;
         add.u64 d1, tensor, 16;\n{} bar.sync 0;
         tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [spare], [r8], 128;
         fence.proxy.tensormap::generic.acquire.gpu [spare], 128; bar.sync 0; mov.b64 d0, spare;
         {} bar.sync 0; @p1 st.global.u64 [spare], 0;",
        fields.into_iter().map(replace).collect::<String>(),
        load(map.sizes.len())
    )
}

pub(super) fn cases() -> Vec<Case> {
    use TensorElement::*;
    let (mut cases, mut random) = (Vec::new(), Random::named("tensors"));
    let from_zero = |start: &[i32]| start.iter().map(|&at| at.max(0)).collect::<Vec<_>>();
    for (element, rank) in
        TensorElement::ALL.into_iter().flat_map(|element| (1..=5).map(move |rank| (element, rank)))
    {
        for swizzle in [0, 32, 64, 128] {
            let (map, start) = layout(&mut random, element, rank, swizzle);
            let name = |action| format!("{action}/{element:?}/{rank}d/{swizzle}");
            cases.push(copy(&name("load"), &map, &start, &load(rank)));
            cases.push(copy(&name("store"), &map, &from_zero(&start), &store(rank, "")));
            if random.one_in(6) {
                cases.push(copy(&name("replace"), &map, &start, &replacing(&map)));
            }
        }
    }
    let reductions: [(&str, &[TensorElement]); 4] = [
        (".add", &[U32, S32, U64, F16, Bf16, F32, F32Ftz, F64]),
        (".min .max", &[U32, S32, U64, S64, F16, Bf16]),
        (".inc .dec", &[U32]),
        (".and .or .xor", &[U32, S32, U64]),
    ];
    for (operations, elements) in reductions {
        for (operation, &element) in
            operations.split(' ').flat_map(|word| elements.iter().map(move |of| (word, of)))
        {
            let (rank, swizzle) = (2 + random.below(2), random.pick(&[0, 128]));
            let (map, start) = layout(&mut random, element, rank, swizzle);
            cases.push(copy(
                &format!("reduce{operation}/{element:?}"),
                &map,
                &from_zero(&start),
                &store(rank, operation),
            ));
        }
    }
    cases
}
