//! `expf`, `logf`, `sinf`, `tanhf` and `erff` on every float: the executor against a GPU.

use bytemuck::{cast_slice, cast_slice_mut};
use ptxmath_device::{Arg, Device, Launch};
use ptxmath_exec::{Control, Memory};
use ptxmath_gen::{Function, Library};
use rayon::prelude::*;

use crate::recording::{GOLDEN_RATIO, Recording, digest};
use crate::variant::Variant;
use crate::{Faults, cpu, gpu};

const SYMBOLS: [&str; 5] = ["___exps", "___logs", "___sins", "___tanhs", "___erfs"];
const NAME: &str = "cuda_13_0_sm_90_every_float";
const BLOCK_BITS: u32 = 22;
const BLOCKS: u32 = 1 << (32 - BLOCK_BITS);

fn library(symbol: &str) -> Library {
    let function: Function = symbol.parse().unwrap();
    let variant = Variant { name: "cuda_13_0_sm_90", ..Variant::new("13.0", 90) };
    variant.library(function.group()).select(&[function]).unwrap()
}

fn key(block: u32) -> String {
    format!("{:08x}", block << BLOCK_BITS)
}

/// Each thread digests 1,024 consecutive inputs and adds that to its block's digest.
fn digests_on_gpu(device: &Device, symbol: &str) -> Vec<u64> {
    let library = library(symbol);
    let kernel = format!(
        ".visible .entry sweep(.param .u64 digests) {{
            .reg .b32 input, thread, result, low;
            .reg .b64 sum, x, shifted, address;
            .reg .pred more;
            .param .b32 argument;
            .param .b32 returned;
            mov.u32 input, %ctaid.x;
            mov.u32 thread, %tid.x;
            mad.lo.u32 input, input, 256, thread;
            shl.b32 input, input, 10;
            shr.u32 low, input, {BLOCK_BITS};
            ld.param.u64 address, [digests];
            mad.wide.u32 address, low, 8, address;
            mov.b64 sum, 0;
        next:
            st.param.b32 [argument], input;
            call (returned), {symbol}, (argument);
            ld.param.b32 result, [returned];
            cvt.u64.u32 x, input;
            cvt.u64.u32 shifted, result;
            mad.lo.u64 x, x, {GOLDEN_RATIO}, shifted;
            shr.u64 shifted, x, 30; xor.b64 x, x, shifted; mul.lo.u64 x, x, 0xbf58476d1ce4e5b9;
            shr.u64 shifted, x, 27; xor.b64 x, x, shifted; mul.lo.u64 x, x, 0x94d049bb133111eb;
            shr.u64 shifted, x, 31; xor.b64 x, x, shifted;
            add.u64 sum, sum, x;
            add.u32 input, input, 1;
            and.b32 low, input, 1023;
            setp.ne.u32 more, low, 0;
            @more bra next;
            red.add.u64 [address], sum;
            ret;
        }}"
    );
    let ptx = library.paste_into(&(gpu::header(&library) + &kernel)).unwrap();
    let digests = device.zeroed(8 * BLOCKS as usize).unwrap();
    let kernel = device.load_ptx(&ptx).unwrap().kernel("sweep").unwrap();
    kernel.launch(Launch::linear(1 << 14, 256), &[Arg::buffer(&digests)]).unwrap();
    digests.download().unwrap()
}

fn compare(recording: &Recording, blocks: &[u32]) {
    const CHUNK: u32 = 1 << 16;
    let faults = Faults::default();
    for (column, symbol) in SYMBOLS.into_iter().enumerate() {
        let function = cpu::load(&library(symbol)).function(symbol).unwrap();
        blocks.par_iter().with_max_len(1).for_each(|&block| {
            let (mut inputs, mut results) = (vec![0; CHUNK as usize], vec![0_u32; CHUNK as usize]);
            let mut sum = 0_u64;
            for start in
                (0..1 << BLOCK_BITS).step_by(CHUNK as usize).map(|i| block << BLOCK_BITS | i)
            {
                (0..).zip(&mut inputs).for_each(|(i, input): (u32, _)| *input = start + i);
                let (from, to) = (cast_slice(&inputs), cast_slice_mut(&mut results));
                let control = Control::new().threads(1);
                function.call(&[from], &mut [to], &mut Memory::new(), control).unwrap();
                sum = sum.wrapping_add(digest(start.into(), &results));
            }
            if sum != recording.get(&key(block), column) {
                faults.note(symbol, Err(format!("the block from {} is not the GPU's", key(block))));
            }
        });
    }
    faults.assert_none();
}

#[test]
#[ignore = "needs a GPU"]
fn needs_gpu() {
    let device = Device::open(0).unwrap();
    let columns = SYMBOLS.map(|symbol| digests_on_gpu(&device, symbol));
    let row = |block: u32| (key(block), columns.iter().map(|c| c[block as usize]).collect());
    let recording: Recording = (0..BLOCKS).map(row).collect();
    recording.save_if_asked(NAME, device.info(), &format!("first input\t{}", SYMBOLS.join("\t")));
    compare(&recording, &Vec::from_iter(0..BLOCKS));
}

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn needs_toolkit_replay() {
    // From 0.5 to 0.75 tanh changes its method, and from 98,304 up sin its range reduction.
    compare(&Recording::load(NAME), &[0.5_f32, 98_304.0].map(|x| x.to_bits() >> BLOCK_BITS));
}

#[test]
#[ignore = "slow, and needs `cargo xtask toolkit`"]
fn slow_replay() {
    compare(&Recording::load(NAME), &Vec::from_iter(0..BLOCKS));
}
