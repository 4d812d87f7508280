//! Real kernels from Triton, PyTorch Inductor, CUB and nvcc, which `cargo xtask corpus` compiles
//! from the sources in `tests/corpus`.

use std::path::PathBuf;
use std::{env, fs};

use ptxmath_exec::{Argument, Launch};

use crate::case::{Case, Input, Step};
use crate::random::Random;
use crate::{described, recording};

pub(crate) fn path(file: &str) -> PathBuf {
    PathBuf::from(env::var_os("PTXMATH_CORPUS").expect("cargo sets PTXMATH_CORPUS")).join(file)
}

pub(crate) fn ptx(name: &str) -> String {
    fs::read_to_string(path(&format!("{name}.ptx"))).expect("run `cargo xtask corpus` first")
}

fn value(value: impl Into<Argument>) -> Input {
    Input::Value(value.into())
}

fn pointer(buffer: usize) -> Input {
    Input::Pointer(buffer, 0)
}

pub(crate) fn buffer(random: &mut Random, kind: &str, count: usize) -> Vec<u8> {
    match kind {
        "out" => vec![0; count],
        "bits" => random.bytes(count),
        // Finite, and below 2.
        "e4m3" | "e5m2" => random.bytes(count).into_iter().map(|byte| byte & 0xbf).collect(),
        _ => random.reals(kind, count),
    }
}

/// `arguments` has words such as `f32:100` for random reals, `bits:400` for random bytes, `out:400`
/// for bytes of zeros, and plain numbers.
fn single(name: &str, ptx: String, kernel: &str, launch: Launch, arguments: &str) -> Case {
    let mut random = Random::named(name);
    let mut buffers = Vec::new();
    let input = |word: &str| {
        let Some((kind, count)) = word.split_once(':') else {
            return word.parse::<i64>().map_or_else(|_| value(word.parse::<f64>().unwrap()), value);
        };
        let count = count.split('*').map(|factor| factor.parse::<usize>().unwrap()).product();
        buffers.push(buffer(&mut random, kind, count));
        pointer(buffers.len() - 1)
    };
    let inputs: Vec<_> = arguments.split(' ').map(input).collect();
    Case::new(name, ptx, buffers, vec![Step::new(kernel, launch, inputs)])
}

fn triton() -> Vec<Case> {
    let cases = [
        ("softmax", [300, 1], "out:4*300*1000 f32:300*1000 1000"),
        ("softmax_f16", [40, 1], "out:2*40*2000 f32:40*2000 2000"),
        ("layer_norm", [64, 1], "out:4*64*1300 f32:64*1300 f32:1300 f32:1300 1300 1e-5"),
        ("rms_norm", [64, 1], "out:4*64*777 f32:64*777 f32:777 777 1e-6"),
        ("rms_norm_bf16", [32, 1], "out:2*32*3584 bf16:32*3584 bf16:3584 3584 1e-6"),
        ("centre_33", [500, 1], "out:4*500*33 f32:500*33"),
        ("gelu_erf", [98, 1], "out:4*100003 f32:100003 100003"),
        ("gelu_tanh_f16", [98, 1], "out:2*100000 f16:100000 100000"),
        ("swiglu_bf16", [98, 1], "out:2*100000 bf16:100000 bf16:100000 100000"),
        ("rotary", [100, 1], "f32:100*8*128"),
        ("philox_sample", [48, 1], "out:4*48 out:4*48*1000 f32:48*1000 1000 1234 0.7"),
        ("cross_entropy", [100, 1], "out:4*100 f32:100*1500 1500"),
        ("top_p", [32, 1], "out:4*32*512 f32:32*512"),
        ("quantize_fp8", [100, 1], "out:100*512 out:4*100 bf16:100*512"),
        ("transpose_f16", [3, 3], "out:2*192*192 f16:192*192 192"),
        ("transpose_f32", [5, 5], "out:4*160*160 f32:160*160 160"),
        ("adam", [98, 1], "f32:50001 f32:50001 f32:50001 f32:50001 50001 0.001"),
        ("inductor_rms_norm", [64, 1], "bf16:64*4096 bf16:64*4096 bf16:4096 out:2*64*4096 64 4096"),
        ("inductor_layer_norm", [128, 1], "out:4*128*768 f32:128*768 f32:768 f32:768 128 768"),
        ("inductor_softcap", [196, 1], "f32:100000 f32:1000 out:4*100000 100000"),
    ];
    let case = |(name, [x, y], arguments): (&str, [u32; 2], &str)| {
        let ptx = ptx(name);
        let shared =
            ptx.lines().next().and_then(|line| line.rsplit(' ').next()?.parse().ok()).unwrap();
        let module: ptxmath_exec::Module = ptx.parse().unwrap();
        let kernel = module.kernel(module.kernel_names().next().unwrap()).unwrap();
        let launch =
            Launch::new([x, y, 1], kernel.required_block().unwrap()).with_shared_bytes(shared);
        single(name, ptx, kernel.name(), launch, arguments)
    };
    cases.map(case).into()
}

fn numeric() -> Vec<Case> {
    let kernels = [
        ("float_library", "out:16*20000 f32:20000 20000"),
        ("double_library", "out:16*5000 f64:5000 5000"),
        ("half_pairs", "out:4*20000 f16:2*20000 20000"),
        ("bfloat_pairs", "out:4*20000 bf16:2*20000 20000"),
        ("mandelbrot", "out:8*5000 f32:2*5000 5000"),
        ("gravity", "out:16*301 f32:4*301 301"),
        ("welford_norm", "out:4*96*50 f32:96*50 4800"),
    ];
    let launch = Launch::linear(11, 160).with_shared_bytes(16 * 301);
    let cases = |file| {
        kernels.map(|(kernel, inputs)| {
            single(&format!("{file}/{kernel}"), ptx(file), kernel, launch, inputs)
        })
    };
    ["numeric", "numeric_fast", "numeric_debug"].into_iter().flat_map(cases).collect()
}

fn threads(file: &str) -> Vec<Case> {
    let case = |kernel, launch| {
        single(&format!("{file}/{kernel}"), ptx(file), kernel, launch, "out:16*2048 bits:4*2048")
    };
    let kernels =
        ["warp_functions", "barriers", "atomics", "spin_lock", "relay", "calls", "spaces"];
    let mut cases = Vec::from(kernels.map(|kernel| case(kernel, Launch::linear(8, 256))));
    let mut grid = case("grid_3d", Launch::new([2, 3, 2], [7, 5, 3]));
    let view: [u32; 8] = [14, 0, 0, 0, 3, 5, 7, 11];
    grid.steps[0].inputs[1] = Input::Struct(bytemuck::cast_slice(&view).to_vec(), vec![(8, 1)]);
    cases.push(grid);
    cases
}

fn in_groups(file: &str, kernel: &str) -> Case {
    let (name, launch) = (format!("{file}/{kernel}"), Launch::linear(8, 256));
    single(&name, ptx(file), kernel, launch, "out:16*2048 bits:4*2048")
}

fn groups(file: &str) -> Vec<Case> {
    let kernels = ["group_sync", "wide_tiles", "grid_barrier", "packed_result"];
    kernels.map(|kernel| in_groups(file, kernel)).into()
}

fn modern(file: &str) -> Vec<Case> {
    let words = "out:4*2048 bits:4*4096";
    let kernels = [
        ("wmma_f16", "out:2*16384 f16:16384 f16:16384"),
        ("wmma_bf16", "out:4*16384 bf16:16384 bf16:16384"),
        ("wmma_tf32", "out:4*16384 f32:16384 f32:16384"),
        ("wmma_s8", "out:4*16384 bits:16384 bits:16384"),
        ("pipeline", words),
        ("barrier", words),
        ("histogram", words),
        ("grid_sync", words),
        ("linked_list", words),
    ];
    let case = |(kernel, inputs)| {
        let launch = Launch::linear(8, 256);
        let launch = if kernel == "grid_sync" { launch.cooperative() } else { launch };
        single(&format!("{file}/{kernel}"), ptx(file), kernel, launch, inputs)
    };
    // With `-G`, an H200 lets most of a block's first warp fall behind `grid.sync()`.
    let is_sound = |(kernel, _): &(&str, _)| (file, *kernel) != ("modern_debug", "grid_sync");
    kernels.into_iter().filter(is_sound).map(case).collect()
}

fn cub() -> Vec<Case> {
    let kernels = [
        ("block_reduce", "out:4*20 f32:20*512"),
        ("block_scan", "f64:20*512"),
        ("block_radix_sort", "f32:20*512 out:4*20*512"),
        ("block_merge_sort", "bits:8*20*512"),
    ];
    let block_wide = |(kernel, inputs)| {
        single(&format!("cub/{kernel}"), ptx("cub"), kernel, Launch::linear(20, 128), inputs)
    };
    kernels
        .map(block_wide)
        .into_iter()
        .chain([device_reduce(), device_scan(), device_sort()])
        .collect()
}

/// These three launch what CUB's host code would, with its tile sizes for sm_90.
fn device_reduce() -> Case {
    let (count, blocks) = (200_003u32, 13u32);
    let share = [0, 0, 0, 0, 0, count, blocks, 0, 0, 0];
    let share = value(bytemuck::cast_slice::<u32, u8>(&share));
    let buffers =
        vec![Random::named("reduce").reals("f32", count as usize), vec![0; 4 * 13], vec![0; 4]];
    let steps = vec![
        Step::new(
            "DeviceReduceKernel",
            Launch::linear(blocks, 256),
            [pointer(0), pointer(1), value(count), share],
        ),
        Step::new(
            "DeviceReduceSingleTileKernel",
            Launch::linear(1, 256),
            [pointer(1), pointer(2), value(blocks)],
        ),
    ];
    Case::new("cub/device_reduce", ptx("cub"), buffers, steps)
}

fn device_scan() -> Case {
    let count = 200_003usize;
    let tiles = count.div_ceil(3072);
    let buffers =
        vec![Random::named("scan").bytes(4 * count), vec![0; 4 * count], vec![0; 8 * (tiles + 32)]];
    let inputs = [pointer(0), pointer(1), pointer(2), value(0), value(0), value(0), value(count)];
    let steps = vec![
        Step::new("DeviceScanInitKernel", Launch::linear(1, 128), [pointer(2), value(tiles)]),
        Step::new("DeviceScanKernel", Launch::linear(tiles as u32, 128), inputs),
    ];
    Case::new("cub/device_scan", ptx("cub"), buffers, steps)
}

fn device_sort() -> Case {
    let count = 50_001usize;
    let tiles = count.div_ceil(7680);
    let [keys, spare, bins, lookback, tickets] = [0, 1, 2, 3, 4];
    let mut buffers = vec![Random::named("sort").bytes(4 * count)];
    buffers.extend([4 * count, 4 * 1024, 4 * 1024 * tiles, 16].map(|bytes| vec![0; bytes]));
    let histogram = [pointer(bins), pointer(keys), value(count), value(0), value(32)];
    let mut steps = vec![
        Step::new("DeviceRadixSortHistogramKernel", Launch::linear(5, 128), histogram),
        Step::new("DeviceRadixSortExclusiveSumKernel", Launch::linear(4, 256), [pointer(bins)]),
    ];
    for pass in 0..4 {
        let part = |buffer, bytes: usize| Input::Pointer(buffer, pass * bytes as u64);
        let (to, from) = if pass % 2 == 0 { (spare, keys) } else { (keys, spare) };
        let state = [part(lookback, 1024 * tiles), part(tickets, 4), value(0), part(bins, 1024)];
        let data = [
            pointer(to),
            pointer(from),
            value(0),
            value(0),
            value(count),
            value(8 * pass),
            value(8),
        ];
        let launch = Launch::linear(tiles as u32, 384);
        steps.push(Step::new(
            "DeviceRadixSortOnesweepKernel",
            launch,
            [&state[..], &data].concat(),
        ));
    }
    Case::new("cub/device_sort", ptx("cub"), buffers, steps)
}

pub(crate) fn cases() -> Vec<Case> {
    let (threads, groups) =
        (["threads", "threads_debug"].map(threads), ["groups", "groups_debug"].map(groups));
    let modern = ["modern", "modern_debug"].map(modern).concat();
    [triton(), numeric(), threads.concat(), groups.concat(), cub(), modern, described::cases()]
        .concat()
}

mod needs_toolkit {
    use ptxmath_exec::Control;

    use super::*;

    fn words(bytes: &[u8]) -> Vec<u32> {
        bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }

    #[test]
    #[ignore = "needs `cargo xtask corpus`"]
    fn every_kernel_gives_the_recorded_bits() {
        recording::replay(include_str!("../recordings/corpus.tsv"), &cases());
    }

    #[test]
    #[ignore = "needs `cargo xtask corpus`"]
    fn an_assertion_gives_its_own_text_file_and_line() {
        let source = include_str!("../corpus/groups.cu");
        let line = 1 + source.lines().position(|line| line.contains("assert(")).unwrap() as u32;
        for file in ["groups", "groups_debug"] {
            let outcome = in_groups(file, "checked").on_cpu(Control::new());
            let Err(ptxmath_exec::Error::Fault(fault)) = outcome else { panic!("{file}") };
            assert!(fault.to_string().contains("block (1, 0, 0), thread (44, 0, 0)"), "{fault}");
            let assertion = fault.assertion.unwrap();
            assert!(assertion.text == "thread() != 300" && assertion.function.contains("checked"));
            // With `-G`, the call is in a helper that has no `.loc`.
            assert_eq!(fault.origin.is_some(), file == "groups");
            for origin in fault.origin.into_iter().chain([assertion.origin]) {
                assert!(origin.file.ends_with("groups.cu") && origin.line == line, "{origin}");
            }
        }
    }

    /// A recording of a launch that was set up wrongly would prove little.
    #[test]
    #[ignore = "needs `cargo xtask corpus`"]
    fn the_device_wide_algorithms_sort_and_scan() {
        let sort = device_sort();
        let mut sorted = words(&sort.buffers[0]);
        sorted.sort_unstable();
        assert!(words(&sort.on_cpu(Control::new()).unwrap()[0]) == sorted);

        let scan = device_scan().on_cpu(Control::new()).unwrap();
        let sums = words(&scan[0]).into_iter().scan(0u32, |sum, word| {
            *sum = sum.wrapping_add(word);
            Some(*sum)
        });
        assert!(sums.eq(words(&scan[1])));
    }
}

mod needs_gpu {
    use super::*;

    #[test]
    #[ignore = "needs an sm_90 GPU and `cargo xtask corpus`"]
    fn every_kernel_gives_the_gpus_bits() {
        recording::record("corpus.tsv", &cases());
    }

    #[test]
    #[ignore = "needs an sm_90 GPU and `cargo xtask corpus`"]
    fn tritons_own_ptxas_gives_the_same_bits() {
        let device = ptxmath_device::Device::open(0).unwrap();
        let difference = |case: &Case| {
            let cubin = fs::read(path(&format!("{}.cubin", case.name))).unwrap();
            recording::difference(case, &case.on_gpu(&device, &device.load_cubin(&cubin).unwrap()))
        };
        let failures: Vec<_> = triton().iter().filter_map(difference).collect();
        assert!(failures.is_empty(), "{failures:#?}");
    }
}
