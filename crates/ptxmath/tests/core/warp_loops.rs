//! The executor's bound loops give what the portable back end gives.

use ptxmath::warp::LANES;
use ptxmath::warp_loop::{CacheLine, Warps};
use ptxmath::{Backend, DEFAULT_ARCH, Instruction, with_default_environment};

use crate::{Values, awkward_operands, eval_slices};

/// The first of them is left out.
const WARPS: usize = 8;

fn lines(values: &[u64], bytes: usize) -> Vec<CacheLine> {
    let bytes: Vec<u8> =
        values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(bytes)).collect();
    bytes.chunks(size_of::<CacheLine>()).map(bytemuck::pod_read_unaligned).collect()
}

#[test]
fn every_warp_loop_agrees_with_the_portable_back_end() {
    let mut count = 0;
    for constant in [None, Some(0), Some(1), Some(2), Some(3)] {
        let mut operands: [Vec<u64>; 4] = awkward_operands()
            .map(|column| column.into_iter().cycle().take(WARPS * LANES).collect());
        let mut masks = [usize::MAX; 4];
        if let Some(at) = constant {
            operands[at].fill(0xbff1_2345_3eaa_0007);
            masks[at] = 0;
        }
        let values = operands.each_ref().map(|column| Values::new(column));
        for (instruction, backend) in
            Instruction::all().flat_map(|one| Backend::available().map(move |on| (one, on)))
        {
            let evaluator = instruction.on(DEFAULT_ARCH).unwrap();
            let Some(warp_loop) = evaluator.with_backend(backend).warp_loop() else { continue };
            let (types, bytes) = (instruction.operands(), instruction.results()[0].bytes());
            let order = if warp_loop.swaps_operands { [1, 0, 2, 3] } else { [0, 1, 2, 3] };
            let columns =
                order.map(|at| lines(&operands[at], types.get(at).map_or(1, |ty| ty.bytes())));
            let warps = Warps {
                columns: columns.each_ref().map(|column| &column[..]),
                masks: order.map(|at| masks[at]),
                range: 1..WARPS,
            };
            let mut got = lines(&[0; WARPS * LANES], bytes);
            with_default_environment(|| warp_loop.run(&warps, &mut got));

            let plain = &eval_slices(&evaluator.with_backend(Backend::PORTABLE), &values)[0];
            let want = |lane| if lane < LANES { 0 } else { plain.written(lane) };
            let want = lines(&(0..WARPS * LANES).map(want).collect::<Vec<_>>(), bytes);
            let [got, want] = [&got, &want].map(|lines| bytemuck::cast_slice::<_, u8>(lines));
            assert!(got == want, "{instruction} on {backend}, with constant {constant:?}");
            count += 1;
        }
    }
    assert!(count > 1000 || Backend::best() == Backend::PORTABLE, "only {count} loops");
}
